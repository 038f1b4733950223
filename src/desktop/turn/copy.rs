//! Taking a finished reply's Markdown through each message's own Copy button.

use std::time::Duration;

use crate::desktop::{
    Chat, WindowResult,
    thread::{
        coverage::Coverage,
        markdown,
        reply::{ShownMessage, ShownReply},
        tracker::Tracker,
    },
};

/// What became of copying one message.
#[derive(Clone, PartialEq)]
pub enum Copied {
    Text(String),
    /// It has a button of its own, which gave nothing of it.
    Nothing,
    NoButton,
}

/// The reply as it was when copied, and each message's result. `None` if the reply has changed meanwhile.
pub fn copy_reply(
    chat: &Chat,
    tracker: &mut Tracker,
    reply: &ShownReply,
) -> WindowResult<Option<(ShownReply, Vec<Copied>)>> {
    let asked = chat.now();
    let hold = chat.hold()?;
    let is_fresh = chat.since(asked) < Duration::from_millis(500);
    let mut look_again = |patience: Duration, buttons: usize| {
        let is_same = |now: &ShownReply| {
            now.text() == reply.text() && now.parts.last().is_some_and(|last| last.copies.len() >= buttons)
        };
        chat.until(patience, || {
            let snapshot = tracker.look(chat)?;
            Ok(snapshot.reply.filter(|now| snapshot.signs.stop.is_none() && is_same(now)))
        })
    };
    let copy_all = |reply: ShownReply| {
        let copied =
            reply.parts.iter().map(|part| copy_message(chat, part)).collect::<WindowResult<Vec<_>>>();
        copied.map(|copied| (reply, copied))
    };
    let current = if is_fresh { Some(reply.clone()) } else { look_again(Duration::ZERO, 0)? };
    let Some((reply, copied)) = current.map(copy_all).transpose()? else { return Ok(None) };
    let Some(last) = reply.parts.last().filter(|_| !matches!(copied.last(), Some(Copied::Text(_)))) else {
        return Ok(Some((reply, copied)));
    };
    chat.hover(&hold, &last.message)?;
    if let Some(hovered) = look_again(Duration::from_secs(1), last.copies.len() + 1)? {
        return copy_all(hovered).map(Some);
    }
    // The buttons that did nothing may have been replaced along with the text.
    Ok(look_again(Duration::ZERO, 0)?.map(|_| (reply, copied)))
}

/// Presses the message's Copy buttons, from the last, until one proves to be its own.
pub fn copy_message(chat: &Chat, message: &ShownMessage) -> WindowResult<Copied> {
    let mut result = Copied::NoButton;
    for button in message.copies.iter().rev().take(4) {
        match chat.copy(&button.node, |text| Coverage::new(text, message).is_related())? {
            Some(text) if Coverage::new(&text, message).is_own(button) => return Ok(Copied::Text(text)),
            // An app that copies plain text gives a message of nothing but code as its block's button would.
            Some(text) if markdown::runs(&message.message).concat().trim() != text.trim() => {}
            _ => result = Copied::Nothing,
        }
    }
    Ok(result)
}
