//! What can be read from a script's syntax tree.

use std::collections::{HashMap, HashSet};

use rhai::{AST, ASTNode, Dynamic, Expr, FnCallExpr, Position, Stmt};

use super::api;

/// A call of a function, wherever it stands in the script.
pub struct CallSite {
    pub name: String,
    /// Each argument's value, where it is written out.
    pub literals: Vec<Option<Dynamic>>,
    pub is_method: bool,
    pub position: Position,
}

/// The call that `node` is, whether it is a method's, and where it stands.
fn as_call<'a>(node: &ASTNode<'a>) -> Option<(&'a FnCallExpr, bool, Position)> {
    match *node {
        ASTNode::Stmt(Stmt::FnCall(call, position)) | ASTNode::Expr(Expr::FnCall(call, position)) => {
            Some((call, false, *position))
        }
        ASTNode::Expr(Expr::MethodCall(call, position)) => Some((call, true, *position)),
        _ => None,
    }
}

pub fn calls(tree: &AST) -> Vec<CallSite> {
    let mut calls = Vec::new();
    tree.walk(&mut |path| {
        let Some((call, is_method, position)) = path.last().and_then(as_call) else { return true };
        if !call.is_operator_call() {
            let literals = call.args.iter().map(|argument| argument.get_literal_value(None)).collect();
            calls.push(CallSite { name: call.name.to_string(), literals, is_method, position });
        }
        true
    });
    calls
}

/// The calls of `seat` that stand below a turn which is always taken. Blank replies may never lead to them.
pub fn late_seats(tree: &AST) -> Vec<Position> {
    let (mut first_turn, mut late) = (None, Vec::new());
    let mut visit = |path: &[ASTNode]| {
        let Some((call, _, position)) = path.last().and_then(as_call) else { return true };
        if api::takes_a_turn(&call.name) && !path.windows(2).any(is_branch) {
            first_turn.get_or_insert(position);
        }
        // A turn's own arguments are worked out before it.
        let is_outside = |turn| path.iter().filter_map(as_call).all(|(.., outer)| outer != turn);
        late.extend(
            (matches!(call.name.as_str(), "seat" | "optional_seat") && first_turn.is_some_and(is_outside))
                .then_some(position),
        );
        true
    };
    for statement in tree.statements() {
        statement.walk(&mut Vec::new(), &mut visit);
    }
    late
}

/// Whether this step down the tree leads into code that may be passed over.
fn is_branch(step: &[ASTNode]) -> bool {
    matches!(step, [ASTNode::Stmt(Stmt::If(..)), ASTNode::Stmt(_)] | [ASTNode::Stmt(Stmt::Switch(..)), _])
}

/// The names under which a map might hold a closure: every key, property and string.
pub fn possible_keys(tree: &AST) -> HashSet<String> {
    let mut keys = HashSet::new();
    tree.walk(&mut |path| {
        match path.last() {
            Some(ASTNode::Expr(Expr::Map(map, _))) => {
                keys.extend(map.0.iter().map(|(key, _)| key.name.to_string()))
            }
            Some(ASTNode::Expr(Expr::Property(property, _))) => keys.extend([property.2.to_string()]),
            Some(ASTNode::Expr(Expr::StringConstant(text, _))) => keys.extend([text.to_string()]),
            _ => {}
        }
        true
    });
    keys
}

/// The calls that are a whole statement, unless that gives a block its value, as in `${…}` or `let x = if …`.
pub fn statement_calls(tree: &AST) -> HashSet<Position> {
    let mut positions = HashSet::new();
    tree.walk(&mut |path| {
        let (Some(ASTNode::Stmt(statement)), false) = (path.last(), gives_value(path)) else { return true };
        match statement {
            Stmt::FnCall(_, position) => positions.extend([*position]),
            Stmt::Expr(expression) => {
                let mut last = &**expression;
                while let Expr::Dot(chain, ..) | Expr::Index(chain, ..) = last {
                    last = &chain.rhs;
                }
                positions.insert(last.position());
            }
            _ => {}
        }
        true
    });
    positions
}

/// Whether the statement at the end of `path` is the last of a block that is used as a value.
fn gives_value(path: &[ASTNode]) -> bool {
    let [outer @ .., ASTNode::Stmt(statement)] = path else { return false };
    let closes = |block: &[Stmt]| block.last().is_some_and(|last| std::ptr::eq(last, *statement));
    match outer {
        // A `switch` keeps each arm's block as an expression.
        [.., ASTNode::Stmt(Stmt::Switch(..)), ASTNode::Expr(Expr::Stmt(block))] => {
            closes(block.statements()) && gives_value(&outer[..outer.len() - 1])
        }
        [.., ASTNode::Expr(Expr::Stmt(block))] => closes(block.statements()),
        [.., ASTNode::Stmt(Stmt::Block(block))] => closes(block.statements()) && gives_value(outer),
        [.., ASTNode::Stmt(Stmt::If(flow, _))] => {
            (closes(flow.body.statements()) || closes(flow.branch.statements())) && gives_value(outer)
        }
        _ => false,
    }
}

/// Each string that holds `${name…}`, where `name` is a variable there or a function that is called.
pub fn placeholders(tree: &AST) -> Vec<(Position, String)> {
    let parameters: HashSet<&str> = tree.iter_functions().flat_map(|function| function.params).collect();
    let (mut declared, mut replaced, mut found) = (HashMap::new(), HashSet::new(), Vec::new());
    tree.walk(&mut |path| {
        match path.last() {
            Some(ASTNode::Stmt(Stmt::Var(variable, ..))) => {
                declared.entry(variable.0.name.clone()).or_insert(variable.0.pos);
            }
            Some(ASTNode::Stmt(Stmt::For(names, _))) => {
                declared.extend([&names.0].into_iter().chain(&names.1).map(|each| (each.name.clone(), each.pos)));
            }
            Some(ASTNode::Expr(Expr::StringConstant(text, position))) => {
                let is_being_declared = |at: &Position| {
                    path.iter().any(|node| matches!(node, ASTNode::Stmt(Stmt::Var(variable, ..)) if variable.0.pos == *at))
                };
                for (inside, _) in text.split("${").skip(1).filter_map(|rest| rest.split_once('}')) {
                    let name = inside.trim().split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
                    if parameters.contains(name)
                        || declared.get(name).is_some_and(|at| !is_being_declared(at))
                        || api::has_function(name) && inside.contains('(')
                    {
                        found.push((*position, format!("${{{inside}}}")));
                    }
                }
            }
            _ => {}
        }
        if let Some((call, ..)) = path.last().and_then(as_call).filter(|(call, ..)| call.name == "replace") {
            replaced.extend(call.args.first().and_then(|old| old.get_literal_value(None)).map(|old| old.to_string()));
        }
        true
    });
    // A script may fill a template of its own.
    found.retain(|(_, placeholder)| !replaced.contains(placeholder));
    found
}
