//! Noticing a document that came with a reply and is not in its text. The real answer is often there.

use super::{
    coverage::{Coverage, is_prose},
    markdown,
    reply::ShownMessage,
    wording,
};
use crate::desktop::{
    Chat, WindowResult,
    platform::{Element, Node, Role, Selector, Tree},
    text_match::skeleton,
};

/// The title of a panel among `trees`, which are new on the page. `is_known` accounts for a run of text.
pub fn in_panel(trees: &[&Tree], is_known: impl Fn(&Element) -> bool) -> Option<String> {
    if let Some(frame) =
        trees.iter().flat_map(|tree| tree.walk()).find(|tree| is_unreadable(tree) && !is_known(&tree.element))
    {
        return Some(frame.element.name.clone());
    }
    let mut elements = Vec::new();
    trees.iter().for_each(|tree| outside_links_and_notices(tree, &mut elements));
    let title = elements.iter().find(|element| element.role == Role::Heading || is_frame(element))?;
    let mut runs = elements.iter().filter(|run| run.name != title.name && !is_known(run));
    runs.any(|run| is_prose(run)).then(|| title.name.clone())
}

/// The opening of an editor, a frame or a headed passage within the message.
pub fn in_message(message: &ShownMessage, coverage: &Coverage) -> Option<String> {
    let is_left_out = |tree: &&Tree| match &tree.element {
        _ if is_unreadable(tree) => true,
        element if is_frame(element) => {
            tree.text().lines().any(|line| wording::is_sentence(line) && !coverage.holds(line))
        }
        element => {
            let is_within = |run: &&Element| coverage.within.contains(run) && !coverage.holds(&run.name);
            element.role == Role::Heading
                && markdown::runs_and_buttons(tree).iter().any(|run| run.role == Role::Text && is_within(run))
        }
    };
    message
        .message
        .walk()
        .find(is_left_out)
        .map(|tree| if is_unreadable(tree) { tree.element.name.clone() } else { tree.text() })
}

/// The title on a card after the reply. A card gives a title and a kind, on its button or before it.
pub fn on_card(
    message: &ShownMessage,
    coverage: &Coverage,
    is_known: impl Fn(&Element) -> bool,
) -> Option<String> {
    let has_two_lines = |button: &&Tree| {
        let lines = button.children.iter().flat_map(markdown::runs);
        coverage.after.contains(&&button.element) && lines.filter(|line| skeleton(line).len() > 2).count() > 1
    };
    let is_card = |three: &&[&Element]| {
        let is_title =
            |run: &Element| wording::word_count(&run.name) > 1 && !run.name.contains(char::is_numeric);
        three.iter().map(|element| element.role).eq([Role::Text, Role::Text, Role::Button])
            && is_title(three[0])
            && !three.iter().any(|element| is_known(element) || message.copies.contains(element))
    };
    let button = extra_buttons(message, coverage)
        .filter(|button| !is_known(&button.element))
        .find(has_two_lines)
        .map(|button| &button.element);
    button.or_else(|| Some(coverage.after.windows(3).find(is_card)?[0])).map(|title| title.name.clone())
}

/// A heading in `controls` that a button in the message names: a panel that was open already, and has been rewritten.
pub fn named_by_button(
    chat: &Chat,
    message: &ShownMessage,
    coverage: &Coverage,
    controls: &[Node],
) -> WindowResult<Option<String>> {
    let is_long = |name: &str| wording::word_count(name) > 1;
    let buttons: Vec<_> =
        extra_buttons(message, coverage).filter(|button| is_long(&button.element.name)).collect();
    let scopes = if buttons.is_empty() { &[] } else { controls };
    let headings = chat.reader.find(scopes, &[Selector::roles(&[Role::Heading])], None)?;
    Ok(headings.into_iter().map(|heading| heading.name).find(|title| {
        is_long(title) && buttons.iter().any(|button| button.element.name.starts_with(title.trim()))
    }))
}

fn extra_buttons<'a>(message: &'a ShownMessage, coverage: &Coverage) -> impl Iterator<Item = &'a Tree> {
    message.message.walk().filter(|Tree { element, .. }| {
        element.role == Role::Button
            && !message.copies.contains(element)
            && !coverage.before.contains(&element)
    })
}

/// Whether it is a frame whose content is out of relay's sight, and so could be anything.
fn is_unreadable(tree: &Tree) -> bool {
    tree.element.role == Role::Document && tree.children.is_empty()
}

fn is_frame(element: &Element) -> bool {
    matches!(element.role, Role::Textbox | Role::Document)
}

fn outside_links_and_notices<'a>(tree: &'a Tree, into: &mut Vec<&'a Element>) {
    use Role::{Alert, Button, Dialog, Link, Menu, Status};
    if !matches!(tree.element.role, Alert | Button | Dialog | Link | Menu | Status) {
        into.push(&tree.element);
        tree.children.iter().for_each(|child| outside_links_and_notices(child, into));
    }
}
