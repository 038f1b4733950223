//! Prompts as a transcript shows them: a long reply that stands elsewhere in it is named, not repeated.

use std::collections::HashMap;

use crate::model::{Message, PartKind, Turn};

/// A shorter reply reads better than a reference to it.
const SHORTEST: usize = 1000;

/// The long replies of a run, by their length.
#[derive(Default)]
pub struct QuotedReplies<'a>(HashMap<usize, Vec<&'a Turn>>);

impl<'a> QuotedReplies<'a> {
    pub fn of(turns: &'a [Turn]) -> Self {
        let mut replies = Self::default();
        for turn in turns {
            if let Some(reply) = turn.answer().filter(|reply| reply.len() >= SHORTEST) {
                replies.0.entry(reply.len()).or_default().push(turn);
            }
        }
        replies
    }

    pub fn shorten(&self, prompt: &Message) -> String {
        let mut prompt = prompt.clone();
        for part in prompt.parts.iter_mut().filter(|part| part.kind == PartKind::Quote) {
            let mut turns = self.0.get(&part.text.len()).into_iter().flatten();
            // Seats may give the same reply, and the label says whose this is.
            let is_same = |turn: &&&Turn| turn.answer() == Some(&part.text);
            let is_labelled =
                |turn: &&&Turn| part.before.starts_with(&format!("{} (round {}", turn.seat, turn.round));
            if let Some(turn) =
                turns.clone().filter(is_labelled).find(is_same).or_else(|| turns.find(is_same))
            {
                part.text = format!(
                    "[the whole reply of {} in round {}, turn {}]",
                    turn.seat, turn.round, turn.number
                )
                .into();
            }
        }
        prompt.to_string()
    }
}
