//! A reply as it grows: its text, and whether something has happened that may have cut it off.

use super::end_detector::Observation;
use crate::{
    desktop::{
        Chat, WindowError,
        thread::{
            markdown,
            reply::ShownReply,
            tracker::{Snapshot, Tracker},
            wording,
        },
    },
    model::{Failure, TurnEvent},
};

#[derive(Default)]
pub struct ReplySoFar {
    pub text: String,
    /// Whether it stands where other prose stood earlier in the turn.
    pub has_replaced_text: bool,
    /// Why it may have been cut off. Seeing the app at work on it again clears this.
    pub interrupted: Option<&'static str>,
}

impl ReplySoFar {
    /// Notices when the page is reloaded or the reply replaced.
    pub fn check_continuity(&mut self, tracker: &mut Tracker, snapshot: &Snapshot, seen: &Observation) {
        let page = &snapshot.view.page.node;
        if tracker.page.replace(page.clone()).is_some_and(|earlier| earlier != *page) {
            self.interrupted = Some("its page was reloaded");
        } else if snapshot.replaced {
            self.interrupted = Some("its reply was replaced, or is another chat's");
        }
        if seen.stop || seen.locked {
            self.interrupted = None;
        }
    }

    /// Takes the text that is shown now, unless that may be another reply's.
    pub fn update(&mut self, chat: &Chat, reply: &ShownReply) {
        let parts: Vec<_> = reply.parts.iter().map(|part| markdown::rebuild(&part.message)).collect();
        let text = parts.join("\n\n");
        if text != self.text && (self.interrupted.is_none() || self.text.is_empty()) {
            chat.tell(TurnEvent::Draft(text.clone()));
            self.has_replaced_text |= wording::word_count(&self.text) > 3
                && !text.contains(&self.text[..self.text.floor_char_boundary(8)]);
            self.text = text;
        }
    }

    pub fn failure(&self, error: impl Into<WindowError>) -> Failure {
        match error.into() {
            WindowError::Stopped => Failure::Stopped,
            error if self.text.is_empty() => Failure::Unknown(error.into()),
            error => Failure::Partial { text: self.text.clone(), problem: error.into() },
        }
    }
}
