//! Prompts as a transcript shows them: a long reply that stands elsewhere in it is named, not repeated.

use std::collections::HashMap;

use crate::model::{Message, PartKind, Turn};

/// A shorter reply reads better than a reference to it.
const SHORTEST: usize = 1000;

/// The long replies of a run.
#[derive(Default)]
pub struct QuotedReplies<'a> {
    /// By the start of the label under which a prompt quotes them.
    by_label: HashMap<String, Vec<&'a Turn>>,
    /// For a quotation whose label hides who spoke.
    by_length: HashMap<usize, Vec<&'a Turn>>,
}

impl<'a> QuotedReplies<'a> {
    pub fn of(turns: &'a [Turn]) -> Self {
        let mut replies = Self::default();
        for turn in turns {
            if let Some(reply) = turn.answer().filter(|reply| reply.len() >= SHORTEST) {
                replies
                    .by_label
                    .entry(format!("{} (round {}", turn.seat, turn.round))
                    .or_default()
                    .push(turn);
                replies.by_length.entry(reply.len()).or_default().push(turn);
            }
        }
        replies
    }

    pub fn shorten(&self, prompt: &Message) -> String {
        let mut prompt = prompt.clone();
        for part in prompt.parts.iter_mut().filter(|part| part.kind == PartKind::Quote) {
            // Seats may give the same reply, and the label says whose this is.
            let label = part.before.split([',', ')']).next().unwrap_or_default();
            let mut turns =
                self.by_label.get(label).into_iter().chain(self.by_length.get(&part.text.len())).flatten();
            if let Some(Turn { seat, round, number, .. }) =
                turns.find(|turn| turn.answer() == Some(&part.text))
            {
                part.text = format!("[the whole reply of {seat} in round {round}, turn {number}]").into();
            }
        }
        prompt.to_string()
    }
}
