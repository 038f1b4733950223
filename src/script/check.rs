//! Finding a script's faults without sending anything: by a dry run, and by reading every call in its tree.

use std::collections::BTreeMap;

use rhai::{AST, ASTNode, Dynamic, Expr, FnCallExpr, Position, Stmt};

use super::{
    api,
    compiled::Script,
    dry_run::{Checked, DryRun},
    errors, values,
};
use crate::{
    config::Config,
    engine::{Bounds, check_overrides, late_seat},
    model::{Budget, Origin, Problem},
};

/// Functions that Rhai handles in its evaluator, so that they are in no list.
const KEYWORDS: &[&str] =
    &["print", "debug", "type_of", "Fn", "call", "curry", "is_shared", "is_def_var", "is_def_fn"];

/// Nobody reads more, and finding a suggestion for each takes time.
const MOST_PROBLEMS: usize = 20;

/// Checks a script as it would run with these inputs and `--seat` overrides. It needs [`super::STACK_BYTES`].
pub fn check(
    name: &str,
    source: &str,
    config: &Config,
    inputs: BTreeMap<String, String>,
    overrides: BTreeMap<String, String>,
) -> Result<Checked, Problem> {
    let script = Script::compile(name, source)?;
    let bounds = Bounds::new(&config.safety.limits, Budget::default(), Origin::Command).0;
    script.host.dry_run.replace(Some(DryRun::new(bounds, inputs, overrides)));
    let error = script.rhai.run_ast(&script.tree).err();
    let mut dry = script.host.dry_run.take().expect("only this function takes the dry run");

    let (source, calls, native) = (&script.host.source, calls(&script.tree), errors::functions(&script.rhai));
    let bad_inputs: Vec<_> = calls.iter().filter_map(|call| read_literals(call, &mut dry)).collect();
    let unknown_functions = calls.iter().filter_map(|call| unknown_function(&script, &native, call));
    let unknown_apps = dry.apps.iter().filter_map(|(app, at)| Some((*at, config.app(app).err()?)));
    let late_seats = late_seats(&script.tree).into_iter().chain(dry.late_seat).map(|at| (at, late_seat()));
    let mut problems: Vec<Problem> = Vec::new();
    for (position, problem) in unknown_functions.chain(unknown_apps).chain(bad_inputs).chain(late_seats) {
        let problem = source.at(position, problem);
        if !problems.contains(&problem) {
            problems.push(problem);
        }
        if problems.len() == MOST_PROBLEMS {
            break;
        }
    }
    if problems.is_empty() {
        problems.extend(match dry.turns {
            0 => error.map(|error| source.outcome(&error, &script.rhai).reason),
            _ => check_overrides(&dry.overrides, &dry.checked.seat_names(), Origin::Command).err(),
        });
    }
    Ok(Checked { problems, ..dry.checked })
}

/// Takes note of an `input` or a `seat` that the dry run may not have reached. Gives an input's fault.
fn read_literals(call: &CallSite, dry: &mut DryRun) -> Option<(Position, Problem)> {
    let [Some(name), rest @ ..] = &call.literals[..] else { return None };
    let name = name.to_string();
    match (call.name.as_str(), rest) {
        ("seat", [Some(apps), ..]) if !dry.overrides.contains_key(&name) => {
            dry.apps.extend(values::apps(apps.clone()).ok()?.into_iter().map(|app| (app, call.position)));
            None
        }
        ("input", [] | [Some(_)]) => {
            let default = rest.first().and_then(Option::as_ref);
            dry.checked.add_input(&name, default);
            Some((call.position, values::input(&name, dry.inputs.get(&name)?, default?).err()?))
        }
        _ => None,
    }
}

/// A call of a function, wherever it stands in the script.
struct CallSite {
    name: String,
    /// Each argument's value, where it is written out.
    literals: Vec<Option<Dynamic>>,
    is_method: bool,
    position: Position,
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

fn calls(tree: &AST) -> Vec<CallSite> {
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

fn unknown_function(
    script: &Script,
    native: &[(String, usize)],
    CallSite { name, literals, is_method, position }: &CallSite,
) -> Option<(Position, Problem)> {
    let count = literals.len();
    let is_known = KEYWORDS.contains(&name.as_str())
        || native.iter().any(|(other, parameters)| other == name && *parameters == count + usize::from(*is_method))
        || script.tree.iter_functions().any(|function| function.name == name && function.params.len() == count)
        // A map's property may hold a closure.
        || *is_method && script.host.source.text.contains(&format!("{name}:"));
    (!is_known)
        .then(|| (*position, errors::unknown_function(&format!("{name} (with {count})"), &script.rhai)))
}

/// The calls of `seat` that stand below a turn which is always taken. Blank replies may never lead to them.
fn late_seats(tree: &AST) -> Vec<Position> {
    let (mut first_turn, mut late) = (None, Vec::new());
    let mut visit = |path: &[ASTNode]| {
        let Some((call, _, position)) = path.last().and_then(as_call) else { return true };
        if api::takes_a_turn(&call.name) && !path.windows(2).any(is_branch) {
            first_turn.get_or_insert(position);
        }
        // A turn's own arguments are worked out before it.
        let is_outside = |turn| path.iter().filter_map(as_call).all(|(.., outer)| outer != turn);
        late.extend((call.name == "seat" && first_turn.is_some_and(is_outside)).then_some(position));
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
