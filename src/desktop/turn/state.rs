//! What is known of a turn in flight, and the part of that which outlives a crash.

use serde::{Deserialize, Serialize};

use crate::{
    desktop::{
        Chat, WindowResult,
        platform::Element,
        text_match::{self, PasteChange, TextMatch, digest},
        thread::{baseline::Baseline, reply::ShownReply, tracker::Tracker},
        window::compose::Pasted,
    },
    model::{Problem, TurnEvent},
};

/// What finds a turn's reply after a crash.
#[derive(Serialize, Deserialize)]
pub struct Bookmark {
    pub session: String,
    baseline: Baseline,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The person is to paste it.
    Unpasted,
    Pasted,
    /// Relay has pressed Send, and has not yet seen the effect.
    Pressed,
    Sent,
}

/// A turn in flight.
pub struct WindowTurn {
    pub tracker: Tracker,
    pub stage: Stage,
    /// The prompt as pasted, while the tracker's follows the person's edits.
    pasted: String,
    /// The Stop button, while it is known to belong to this turn.
    pub stop: Option<Element>,
    /// Why relay would not send what it pasted.
    pub refusal: Option<Problem>,
    /// Whether an earlier process began it, and may have died between paste and submit.
    pub is_resumed: bool,
    /// The reply's text in the window when it was taken.
    pub shown: String,
    /// The reply as it was taken, for as long as it is the seat's last.
    pub taken: Option<String>,
}

impl WindowTurn {
    pub fn new(tracker: Tracker, stage: Stage) -> Self {
        let (pasted, shown) = (tracker.prompt.text().into(), String::new());
        Self { tracker, stage, pasted, stop: None, refusal: None, is_resumed: false, shown, taken: None }
    }

    pub fn resume(prompt: &str, bookmark: Bookmark) -> Self {
        Self { is_resumed: true, ..Self::new(Tracker::resume(prompt, bookmark.baseline), bookmark.stage) }
    }

    /// Records a paste. This comes before any submit, so that after a crash a prompt that may have gone is looked for.
    pub fn record(&mut self, chat: &Chat, pasted: &Pasted) {
        let note = |note: &str| chat.tell(TurnEvent::Note(note.into()));
        match pasted {
            Pasted::Reformatted(_) => {
                note("The app's editor changed the prompt's blank lines, spacing or markup, but no word.")
            }
            Pasted::Attached(labels) => {
                note("The app turned the prompt into an attachment.");
                self.tracker.baseline.attachment = Some(labels.iter().map(|label| digest(label)).collect());
            }
            Pasted::Exact | Pasted::Garbled => {}
        }
        self.stage = Stage::Pasted;
        self.bookmark(chat);
    }

    pub fn is_sent(&self) -> bool {
        matches!(self.stage, Stage::Pressed | Stage::Sent)
    }

    /// The composer's last content is the best record of what the person goes on to send.
    pub fn follow_edits(&mut self, chat: &Chat) -> WindowResult<()> {
        self.tracker.may_differ = !self.is_sent();
        let Some(composer) = chat.composer()?.filter(|_| !self.is_sent()) else { return Ok(()) };
        let draft = chat.draft(&composer)?;
        if !draft.is_empty() {
            self.stage = Stage::Pasted;
            self.tracker.prompt = TextMatch::new(&draft);
        }
        Ok(())
    }

    pub fn confirm_sent(&mut self, chat: &Chat, reply: &ShownReply) {
        if !self.is_sent() {
            let tracker = &mut self.tracker;
            let text = reply.edited.clone().unwrap_or_else(|| tracker.prompt.text().into());
            tracker.prompt = TextMatch::new(&text);
            let is_edited = text_match::paste_change(&self.pasted, &text) == PasteChange::Different;
            chat.tell(TurnEvent::Submitted(is_edited.then_some(text)));
        }
        if std::mem::replace(&mut self.stage, Stage::Sent) != Stage::Sent {
            self.bookmark(chat);
        }
    }

    pub fn bookmark(&self, chat: &Chat) {
        let baseline = self.tracker.baseline.clone();
        let bookmark = Bookmark { session: chat.window.session(), baseline, stage: self.stage };
        chat.tell(TurnEvent::Bookmark(serde_json::json!(bookmark)));
    }
}
