//! Checking that a seat's own tab still shows its conversation. The person may have opened another chat in it.

use crate::{
    desktop::{
        Chat, WindowError, WindowResult,
        text_match::TextMatch,
        thread::{
            markdown, section,
            tracker::Tracker,
            view::{ReadFrom, view_of_end},
        },
        window::chat::PATIENCE,
    },
    model::Exchange,
};

/// How many of the seat's last exchanges are looked for. The very last may have been answered by hand.
pub const EXCHANGES: usize = 4;
/// Shorter runs of text, and fewer bytes of a reply, may be in any chat.
const TELLING_RUN: usize = 30;
const TELLING_BYTES: f64 = 100.0;

/// `last_turn` is known only if this process sent it. After a resume there is only `history`.
pub fn check(chat: &Chat, mut last_turn: Option<&mut Tracker>, history: &[Exchange]) -> WindowResult<()> {
    let is_shown = || {
        let seen = last_turn.as_mut().map(|tracker| tracker.look(chat)).transpose()?;
        Ok(seen.is_some_and(|seen| seen.reply.is_some()) || shows_any(chat, history)?)
    };
    if chat.within(PATIENCE / 2, is_shown)? {
        return Ok(());
    }
    let cause = format!("the tab of `{}` no longer shows the seat's conversation", chat.name);
    Err(WindowError::new(cause, "go back to that conversation"))
}

/// A prompt alone proves nothing, since other seats and earlier runs are given the same.
fn shows_any(chat: &Chat, history: &[Exchange]) -> WindowResult<bool> {
    let view = view_of_end(chat, EXCHANGES * 2, ReadFrom::Nowhere)?;
    let sections = section::sections(&view.thread, &chat.profile.reply);
    let all: Vec<&str> = view.thread.iter().flat_map(markdown::runs).collect();
    // Another seat's chat quotes this one's replies in its prompts.
    let replies = match chat.profile.thread.is_empty() {
        true => sections.iter().flat_map(|section| &section.reply).flat_map(markdown::runs).collect(),
        false => all.clone(),
    };
    let telling: Vec<&str> = replies.iter().copied().filter(|run| run.len() >= TELLING_RUN).collect();
    Ok(history.iter().any(|Exchange { prompt, reply, .. }| {
        let text = TextMatch::new(reply);
        text.share(&telling) * reply.len() as f64 >= TELLING_BYTES
            || text.share(&replies) >= 0.5 && TextMatch::new(&prompt.to_string()).share(&all) >= 0.5
    }))
}
