//! Taking a finished reply's exact Markdown through its Copy button.

use std::time::Duration;

use crate::desktop::{
    Chat, Hold, WindowResult,
    platform::{Role, Tree},
    text_match::{TextMatch, skeleton},
    thread::{
        markdown,
        reply::{ShownMessage, ShownReply},
        tracker::Tracker,
    },
};

/// Each part's text, where a button gave it.
type Copied = Vec<Option<String>>;

/// How a copied text compares with the message on the screen.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Fit {
    /// Something else, such as what the person has just copied.
    Foreign,
    /// Only a piece of it, such as one code block.
    Piece,
    /// Most of it. The rest may be the model's reasoning, a formula or a caption.
    Most,
    Whole,
}

impl Chat {
    /// `None` if the last part has no button, or has changed meanwhile.
    pub(in crate::desktop) fn copy_reply(
        &self,
        tracker: &mut Tracker,
        reply: &ShownReply,
    ) -> WindowResult<Option<Copied>> {
        let asked = self.now();
        let hold = self.hold()?;
        if self.since(asked) < Duration::from_millis(500) {
            self.copy_parts(&hold, tracker, reply)
        } else {
            let again = self.look_again(tracker, reply, Duration::ZERO, 0);
            again.and_then(|now| now.map_or(Ok(None), |now| self.copy_parts(&hold, tracker, &now)))
        }
    }

    fn copy_parts(
        &self,
        hold: &Hold,
        tracker: &mut Tracker,
        reply: &ShownReply,
    ) -> WindowResult<Option<Copied>> {
        let copy_all = |reply: &ShownReply| reply.parts.iter().map(|part| self.copy_part(part)).collect();
        let copied: WindowResult<Copied> = copy_all(reply);
        let (copied, Some(last)) = (copied?, reply.parts.last()) else { return Ok(None) };
        if copied.last().is_some_and(Option::is_some) {
            return Ok(Some(copied));
        }
        self.hover(hold, &last.message)?;
        let hovered = self.look_again(tracker, reply, Duration::from_secs(1), last.copies.len() + 1);
        let hovered = hovered.and_then(|now| now.as_ref().map(copy_all).transpose());
        if let Some(copied) = hovered? {
            return Ok(Some(copied));
        }
        // The buttons that did nothing may have been replaced along with the text.
        Ok(self.look_again(tracker, reply, Duration::ZERO, 1)?.map(|_| copied))
    }

    /// The reply as it is now, once its last part has this many buttons, if it is still finished and the same.
    fn look_again(
        &self,
        tracker: &mut Tracker,
        reply: &ShownReply,
        patience: Duration,
        buttons: usize,
    ) -> WindowResult<Option<ShownReply>> {
        let is_same = |now: &ShownReply| {
            now.text() == reply.text() && now.parts.last().is_some_and(|last| last.copies.len() >= buttons)
        };
        self.until(patience, || {
            let snapshot = tracker.look(self)?;
            Ok(snapshot.reply.filter(|now| snapshot.signs.stop.is_none() && is_same(now)))
        })
    }

    /// Presses the part's Copy buttons, from the last, until one gives the whole message.
    pub(in crate::desktop) fn copy_part(&self, part: &ShownMessage) -> WindowResult<Option<String>> {
        let mut best = None;
        for button in part.copies.iter().rev().take(4) {
            let Some(text) = self.copy(&button.node, |text| fit(text, &part.message) != Fit::Foreign)? else {
                continue;
            };
            match fit(&text, &part.message) {
                Fit::Whole => return Ok(Some(text)),
                Fit::Most if best.as_ref().is_none_or(|best: &String| text.len() > best.len()) => {
                    best = Some(text)
                }
                _ => {}
            }
        }
        Ok(best)
    }
}

fn fit(copied: &str, message: &Tree) -> Fit {
    let (copy, shown) = (TextMatch::new(copied), markdown::runs(message));
    let is_bare_code = |tree: &Tree| tree.element.tag == "code" && tree.text().trim() == copied.trim();
    let share = copy.share(&shown);
    if share < 0.5 && !shown.iter().any(|run| skeleton(run).contains(&skeleton(copied)))
        || copied.trim().is_empty()
    {
        return Fit::Foreign;
    }
    // Outside its blocks a message may show labels, such as the model's name or a time.
    let is_content = |tree: &&Tree| {
        matches!(tree.element.role, Role::Paragraph | Role::Listitem | Role::Cell)
            || tree.element.tag == "pre"
    };
    let mut content: Vec<&str> = message.walk().filter(is_content).flat_map(markdown::runs).collect();
    content.extend(shown.iter().max_by_key(|run| run.len()).filter(|_| content.is_empty()));
    let size = |runs: &mut dyn Iterator<Item = &&str>| runs.map(|run| skeleton(run).len()).sum::<usize>();
    let (all, missing) = (size(&mut content.iter()), size(&mut copy.lacking(&content).iter()));
    // A formula is shown as something other than its source.
    let is_all_shown = share >= 0.95 || copied.contains(['$', '\\']);
    match missing {
        _ if message.walk().any(is_bare_code) => Fit::Piece,
        0 => Fit::Whole,
        _ if is_all_shown && missing * 2 < all && content.last().is_some_and(|last| copy.has(last)) => {
            Fit::Most
        }
        _ => Fit::Piece,
    }
}
