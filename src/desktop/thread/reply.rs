//! What an app has answered to one prompt.

use super::{
    markdown,
    section::{self, ElementKind, Piece, Section},
};
use crate::desktop::{
    Chat,
    platform::{Element, Node, Role, Selector, Tree},
};

/// One message of a reply. An app that works with tools may answer in several.
#[derive(Clone)]
pub struct ShownMessage {
    pub message: Tree,
    /// The Copy buttons in it and after it.
    pub copies: Vec<Element>,
    /// The runs of text and the buttons between it and the next message, or the composer.
    pub after: Vec<Element>,
    /// The buttons that stand in one row with its last Copy button.
    pub row: Vec<Node>,
}

#[derive(Clone, Default)]
pub struct ShownReply {
    pub parts: Vec<ShownMessage>,
    /// What was sent, if it is not what relay pasted.
    pub edited: Option<String>,
    /// Whether another prompt has come between this one and the last reply.
    pub overtaken: bool,
}

impl ShownReply {
    pub fn text(&self) -> String {
        self.parts.iter().flat_map(|part| markdown::runs(&part.message)).collect()
    }
}

/// The replies in `sections`, the first of which starts within the prompt's `message`.
pub fn shown_reply(chat: &Chat, sections: &[Section], message: &[ElementKind]) -> ShownReply {
    let is_prompt = |piece: &Piece| {
        section::is_built_like(piece.tree, message)
            && !piece.tree.walk().any(|tree| section::is_reply(&tree.element, &chat.profile.reply))
    };
    let unchecked = usize::from(!message.iter().any(ElementKind::is_distinctive));
    let between = sections[..sections.len() - 1].iter().enumerate().skip(unchecked);
    let next_prompt =
        between.filter(|(_, section)| section.after.iter().any(is_prompt)).map(|(place, _)| place).next();
    let own = &sections[1..next_prompt.map_or(sections.len(), |place| place + 1)];
    ShownReply { parts: parts(chat, own), edited: None, overtaken: next_prompt.is_some() }
}

pub fn parts(chat: &Chat, sections: &[Section]) -> Vec<ShownMessage> {
    let part = |section: &Section| {
        let mut message = section.reply.clone()?;
        let trees = message
            .walk()
            .chain(section.after.iter().map(|piece| piece.tree))
            .collect::<Vec<_>>()
            .into_iter();
        let is_copy = |element: &&Element| element.is_control_named(&chat.profile.copy);
        let copies: Vec<Element> = trees
            .clone()
            .map(|tree| &tree.element)
            .filter(is_copy)
            .filter(|button| !section::is_on_code(&message, button))
            .cloned()
            .collect();
        let row = copies.last().map(|copy| row_of(copy, trees, &section.after)).unwrap_or_default();
        drop_labels(&mut message, &chat.profile.label);
        let is_shown = |piece: &&Piece| {
            !piece.in_title && (piece.run().is_some() || piece.tree.element.role == Role::Button)
        };
        let excused = [chat.profile.label.0.as_slice(), &chat.profile.harmless].concat();
        // An alert is judged as a notice, which may be an earlier turn's.
        let excused = [excused, vec![Selector::roles(&[Role::Alert])]].concat();
        let excused = section.after.iter().filter(|piece| piece.tree.element.matches_any(&excused));
        let excused: Vec<_> =
            excused.flat_map(|piece| piece.tree.walk()).map(|tree| &tree.element.node).collect();
        let after = section.after.iter().filter(is_shown).filter(|piece| !excused.contains(&piece.node()));
        Some(ShownMessage {
            message,
            copies,
            row,
            after: after.map(|piece| piece.tree.element.clone()).collect(),
        })
    };
    sections.iter().filter_map(part).collect()
}

/// The buttons of the innermost of `trees` that holds `copy` and another button. Each may have a wrapper of its own.
fn row_of<'a>(
    copy: &Element,
    trees: impl DoubleEndedIterator<Item = &'a Tree>,
    after: &[Piece],
) -> Vec<Node> {
    let is_button = |tree: &&Tree| tree.element.role == Role::Button;
    let node = |tree: &Tree| tree.element.node.clone();
    let holders = trees.rev().filter(|tree| tree.holds(&copy.node));
    let mut rows = holders
        .filter(|tree| tree.element.role != Role::Button)
        .map(|tree| tree.walk().filter(is_button).map(node).collect::<Vec<_>>());
    let innermost = rows.next();
    // With no element around the row, it is all that follows the message.
    let loose = || after.iter().map(|piece| piece.tree).filter(is_button).map(node).collect();
    innermost.iter().cloned().chain(rows).find(|row| row.len() > 1).or(innermost).unwrap_or_else(loose)
}

/// Removes what fits `labels` from both ends of `message`. What lies between its words is always kept.
pub fn drop_labels(message: &mut Tree, labels: &[Selector]) {
    /// Says whether it came upon any words.
    fn trim(tree: &mut Tree, labels: &[Selector], from_end: bool) -> bool {
        if tree.children.is_empty() || markdown::is_control(&tree.element) {
            return !markdown::runs(tree).is_empty();
        }
        let trim_child = |child: &mut Tree| {
            if child.element.matches_any(labels) {
                *child = Tree::leaf(Element::new(child.element.node.clone(), Role::Group));
            }
            trim(child, labels, from_end)
        };
        if from_end {
            tree.children.iter_mut().rev().any(trim_child)
        } else {
            tree.children.iter_mut().any(trim_child)
        }
    }
    if !labels.is_empty() {
        trim(message, labels, false);
        trim(message, labels, true);
    }
}
