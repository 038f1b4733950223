//! What has appeared around the thread during a turn: beside the composer, or in a panel.

use std::collections::HashSet;

use crate::desktop::{
    Chat, WindowError, WindowResult,
    platform::{Node, Tree},
};

/// The elements that lay beside the composer, and beside each of its ancestors, before the prompt.
pub struct Surroundings(HashSet<String>);

#[derive(Default)]
pub struct Additions {
    pub by_composer: Vec<Tree>,
    pub elsewhere: Vec<Tree>,
}

impl Surroundings {
    pub fn read(chat: &Chat, to_composer: &[Node]) -> WindowResult<Self> {
        let mut keys = HashSet::new();
        for holder in to_composer.iter().rev().skip(1) {
            keys.extend(chat.reader.children(holder)?.iter().map(|node| node.key().to_owned()));
        }
        Ok(Self(keys))
    }

    /// What is there now and was not then, outside the thread that holds `reply`.
    pub fn additions(&self, chat: &Chat, reply: &Node) -> WindowResult<Additions> {
        let Some(composer) = chat.composer()? else { return Ok(Additions::default()) };
        let (to_reply, mut additions) = (chat.path(reply)?, Additions::default());
        for pair in chat.path_in_page(&composer.node)?.windows(2) {
            let mut siblings = chat.reader.children(&pair[0])?;
            // Where thread and composer part ways, all on the thread's side of the composer may be messages.
            if to_reply.contains(&pair[0]) && !to_reply.contains(&pair[1]) {
                let composer = siblings.iter().position(|node| *node == pair[1]).ok_or(WindowError::Gone)?;
                siblings.drain(..composer);
                if siblings.iter().any(|node| to_reply.contains(node)) {
                    continue;
                }
            }
            let trees = if to_reply.contains(&pair[0]) {
                &mut additions.elsewhere
            } else {
                &mut additions.by_composer
            };
            for node in siblings.iter().filter(|node| **node != pair[1] && !self.0.contains(node.key())) {
                trees.push(chat.reader.tree(node)?);
            }
        }
        Ok(additions)
    }
}
