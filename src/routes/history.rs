//! A seat's earlier turns as text, for an app that does not remember them.

use std::sync::Arc;

use crate::model::{Exchange, text};

/// What goes before the new prompt, in pieces that share the texts that the prompts quote.
pub fn history_before(history: &[Exchange]) -> impl Iterator<Item = Arc<str>> {
    let pieces = history.iter().flat_map(|Exchange { prompt, reply, .. }| {
        let fence = text::fence_for(&prompt.to_string());
        let opening = format!("Earlier you were asked:\n{fence}\n");
        let closing = format!("\n{fence}\nYou replied:\n{}\n\n", text::fenced(reply));
        [opening.into()].into_iter().chain(prompt.pieces()).chain([closing.into()])
    });
    pieces.chain(history.first().map(|_| "Now answer this:\n\n".into()))
}
