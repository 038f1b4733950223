//! What an app has answered to one prompt.

use super::{
    markdown,
    stretch::{self, Kind, Piece, Stretch},
};
use crate::desktop::{
    Chat,
    platform::{Element, Role, Selector, Tree},
};

/// One message of a reply. An app that works with tools may answer in several.
pub struct Part {
    pub message: Tree,
    /// The Copy buttons in it and after it.
    pub copies: Vec<Element>,
}

#[derive(Default)]
pub struct Exchange {
    pub parts: Vec<Part>,
    /// What was sent, if it is not what relay pasted.
    pub edited: Option<String>,
    /// Whether another prompt has come between this one and the last reply.
    pub overtaken: bool,
}

impl Exchange {
    pub fn text(&self) -> String {
        self.parts.iter().flat_map(|part| markdown::runs(&part.message)).collect()
    }
}

/// The replies in `stretches`, the first of which starts within the prompt's `message`.
pub fn exchange(chat: &Chat, stretches: &[Stretch], message: &[Kind]) -> Exchange {
    let is_prompt = |piece: &Piece| {
        stretch::is_built_like(piece.tree, message)
            && !piece.tree.walk().any(|tree| stretch::is_reply(&tree.element, &chat.profile.reply))
    };
    let unchecked = usize::from(!message.iter().any(Kind::is_distinctive));
    let between = stretches[..stretches.len() - 1].iter().enumerate().skip(unchecked);
    let next_prompt =
        between.filter(|(_, stretch)| stretch.after.iter().any(is_prompt)).map(|(place, _)| place).next();
    let own = &stretches[1..next_prompt.map_or(stretches.len(), |place| place + 1)];
    Exchange { parts: parts(chat, own), edited: None, overtaken: next_prompt.is_some() }
}

pub fn parts(chat: &Chat, stretches: &[Stretch]) -> Vec<Part> {
    let part = |stretch: &Stretch| {
        let mut message = stretch.reply.clone()?;
        let trees = message.walk().chain(stretch.after.iter().map(|piece| piece.tree));
        let is_copy =
            |element: &&Element| element.role != Role::Text && element.matches_any(&chat.profile.copy);
        let copies = trees
            .map(|tree| &tree.element)
            .filter(is_copy)
            .filter(|button| !stretch::is_on_code(&message, button))
            .cloned()
            .collect();
        drop_labels(&mut message, &chat.profile.label);
        Some(Part { message, copies })
    };
    stretches.iter().filter_map(part).collect()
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
                *child = Tree {
                    element: Element::new(child.element.node.clone(), Role::Group),
                    children: Vec::new(),
                };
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
