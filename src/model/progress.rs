//! What an app's side tells the engine while a turn is under way, and when it fails.

use serde_json::Value;

use super::{Facts, Problem};

/// The engine's side of a turn in flight. It can be used from any thread.
pub trait TurnObserver: Send + Sync {
    /// Whether the kill switch has been used or the turn abandoned. Ask just before every paste and submit.
    fn stopped(&self) -> bool;

    /// All but `Text`, `Draft` and `Progress` are written to the ledger before this returns. If a bookmark
    /// cannot be before the prompt has gone, `stopped` turns true.
    fn signal(&self, signal: TurnEvent);

    /// Whether the person has asked, since the last call, to be shown the window that waits for them.
    fn wants_raising(&self) -> bool {
        false
    }
}

pub enum TurnEvent {
    /// More of the reply, for the live view.
    Text(String),
    /// The reply so far, for the live view.
    Draft(String),
    /// What is going on, such as a tool call or a retry.
    Progress(String),
    /// Something that the record should say, such as a change made to the text.
    Note(String),
    Milestone(String),
    /// Replaces what is known of the turn. Send it as soon as there is a session, so that a crash keeps it.
    Facts(Box<Facts>),
    /// Whatever the route needs to find this turn's reply after a crash.
    Bookmark(Value),
    /// A pasted prompt has been sent. It carries the text that went, if the person had changed it.
    Submitted(Option<String>),
    /// A person must do this in the app. The engine makes it a request, and the time counts as waiting.
    NeedsPerson(String),
    /// The person has done it.
    CarriesOn,
}

/// Why a turn has no answer.
#[derive(Debug)]
pub enum Failure {
    /// The app certainly never got the prompt.
    NotSent(Problem),
    /// The app refused the prompt, or ended with an error.
    Failed(Problem),
    /// There is no telling whether the prompt arrived or the work finished.
    Unknown(Problem),
    /// The reply was cut off after `text`.
    Partial { text: String, problem: Problem },
    /// The reply outgrew `reply_bytes` after `text`.
    Oversize { text: String },
    /// [`TurnObserver::stopped`] turned true before the prompt was sent.
    Stopped,
}
