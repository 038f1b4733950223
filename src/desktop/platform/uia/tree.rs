//! Joining a subtree's elements into a tree, and working out from its shape what UI Automation does not say.

use std::collections::{HashMap, HashSet};

use super::{Automation, Direction, SubtreeElement, Uia};
use crate::desktop::{
    WindowError, WindowResult,
    platform::{Element, Node, Role, Tree},
};

/// Ends the key of a caption: a run of text that Chromium hides, because the element above it has the same name.
const CAPTION: &str = ".text";
/// Chromium cuts a value at the last whole character within 10,000 bytes.
const MAY_BE_CUT: usize = 9_996;

type Branches = HashMap<String, SubtreeElement>;

impl<A: Automation> Uia<A> {
    /// An editor is read from its tree, since its value is cut short and doubles the breaks between paragraphs.
    /// The Text pattern comes last, because asking for it makes Chromium track every line box from then on.
    pub(super) fn text_in(&self, node: &Node) -> WindowResult<String> {
        let mut branches = self.branches(node)?;
        let SubtreeElement { properties, value, children } =
            branches.get(node.key()).ok_or(WindowError::Gone)?;
        if !properties.aria_role.is_empty() && !children.is_empty() {
            let texts =
                branches.values().filter(|branch| branch.children.is_empty()).map(|leaf| &leaf.properties);
            let mut texts = texts.filter(|text| !text.name.trim().is_empty());
            // What a style sheet draws in an editor cannot be edited.
            let is_placeholder =
                properties.enabled && !properties.is_read_only() && texts.all(|text| text.is_read_only());
            return Ok(if is_placeholder { String::new() } else { join(node, &mut branches)?.text() });
        }
        let text = match value.clone() {
            Some(value) if value.len() < MAY_BE_CUT => Some(value),
            value => self.ask(|app| app.text(node))?.or(value),
        };
        let text = text.ok_or_else(|| {
            WindowError::new("the element holds no text", "check that `composer` names the message box")
        })?;
        // Native boxes end lines with CR LF or a bare CR, and an empty one may hold an object marker.
        Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{fffc}', ""))
    }

    pub(super) fn branches(&self, top: &Node) -> WindowResult<Branches> {
        let found = self.ask(|app| app.subtree(top))?;
        let listed: HashSet<&str> = found.iter().flat_map(|branch| &branch.children).map(Node::key).collect();
        let nodes = found.iter().map(|branch| &branch.properties.node);
        let unlisted: Vec<Node> =
            nodes.filter(|node| *node != top && !listed.contains(node.key())).cloned().collect();
        let mut branches: Branches =
            found.into_iter().map(|branch| (branch.properties.node.key().into(), branch)).collect();
        for node in unlisted {
            let parent =
                self.walk(&node, Direction::Parent)?.and_then(|parent| branches.get_mut(parent.key()));
            parent.ok_or(WindowError::Gone)?.children.push(node);
        }
        Ok(branches)
    }
}

pub fn is_caption(node: &Node) -> bool {
    node.key().ends_with(CAPTION)
}

/// The node that UI Automation knows: for a caption the element above it, and otherwise `node` itself.
pub fn owner(node: &Node) -> Node {
    node.with_key(node.key().trim_end_matches(CAPTION))
}

pub fn caption(owner: &Element) -> Element {
    let node = owner.node.with_key(&format!("{}{CAPTION}", owner.node.key()));
    Element { name: owner.name.clone(), ..Element::new(node, Role::Text) }
}

/// Fails with [`WindowError::Gone`] if a part went meanwhile, because the rest would be a text that never was.
pub fn join(node: &Node, branches: &mut Branches) -> WindowResult<Tree> {
    let SubtreeElement { properties, value, children } =
        branches.remove(node.key()).ok_or(WindowError::Gone)?;
    let mut children =
        children.iter().map(|child| join(child, branches)).collect::<WindowResult<Vec<_>>>()?;
    let is_generic = properties.aria_role == "group";
    let mut element = properties.element();
    let is_bare = element.name.is_empty() && element.class.is_empty() && element.id.is_empty();
    match (element.role, children.as_slice()) {
        // Chromium calls `mark`, `sub` and `sup` text, though their text is in their children.
        (Role::Text, [_, ..]) => element.role = Role::Other,
        // `input` and `textarea` hide what they hold.
        (Role::Textbox, [_, ..]) => element.tag = "div".into(),
        // A formula is a plain group that hides what it holds. Other empty ones are mostly left out of the tree.
        (Role::Group, []) if is_generic && is_bare => element.tag = "math".into(),
        (Role::Group, [code]) if code.element.tag == "code" && code.text().contains('\n') => {
            element.tag = "pre".into();
        }
        (Role::Link, []) => children.push(Tree::leaf(caption(&element))),
        _ => {}
    }
    if element.role == Role::Link {
        element.url = value.unwrap_or_default();
    }
    if element.role != Role::Textbox {
        let in_line =
            element.role == Role::Heading || ["strong", "em", "del"].contains(&element.tag.as_str());
        mark_spans(&mut children, in_line, element.role == Role::Listitem);
    }
    Ok(Tree { element, children })
}

/// A `span` is a plain group, as a `div` is. It is known by the line of text that goes on around it.
fn mark_spans(siblings: &mut [Tree], in_line: bool, has_marker: bool) {
    for place in 0..siblings.len() {
        let inline_text = |place: usize| siblings.get(place).filter(|tree| !tree.is_block()).map(Tree::text);
        let tree = &siblings[place];
        if tree.element.role != Role::Group
            || !tree.element.tag.is_empty()
            || tree.children.iter().any(Tree::is_block)
        {
            continue;
        }
        let before = place.checked_sub(1).filter(|before| !has_marker || *before > 0).and_then(inline_text);
        // A space beside a block would have been dropped.
        let is_span = match (before, inline_text(place + 1)) {
            (Some(_), Some(_)) => true,
            (Some(before), None) => before.ends_with(' '),
            (None, Some(after)) => after.starts_with([' ', '.', ',', '。', '、']),
            (None, None) => false,
        };
        if is_span || in_line {
            siblings[place].element.tag = "span".into();
        }
    }
}
