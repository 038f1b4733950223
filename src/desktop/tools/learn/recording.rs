//! What a window did with one probe.

use super::flat_tree::FlatTree;
use crate::{
    config::app::desktop::SubmitKey,
    desktop::platform::{Element, Role},
};

/// A way to send.
#[derive(Clone)]
pub enum SendMethod {
    Button(Element),
    Key(SubmitKey),
}

pub struct Recording {
    pub prompt: String,
    pub composer: Element,
    pub before: FlatTree,
    /// With the prompt in the composer.
    pub typed: FlatTree,
    /// What sent it, unless the person did.
    pub send_method: Option<SendMethod>,
    /// The page's elements, again and again from the sending to the end of the reply.
    pub frames: Vec<Vec<Element>>,
    pub after: FlatTree,
    /// The window's title afterwards.
    pub title: String,
}

impl Recording {
    /// The pages on which the app was not at work.
    pub fn idle(&self) -> [&FlatTree; 3] {
        [&self.before, &self.typed, &self.after]
    }
}

/// How much text there is among `elements`.
pub fn size(elements: &[Element]) -> usize {
    elements.iter().filter(|element| element.role == Role::Text).map(|element| element.name.len()).sum()
}
