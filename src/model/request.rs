use jiff::Timestamp;
use serde::{Deserialize, Serialize};

named_enum! {
    RequestKind {
        /// Say yes or no.
        Approve = "approve",
        /// Carry the prompt to the app, and bring back its reply.
        Paste = "paste",
        /// The app has the prompt: bring back its reply.
        Reply = "reply",
        /// Do something in the app, such as pressing Send. Relay sees it done; a reply is accepted too.
        Act = "act",
    }
}

/// Something that a run needs from a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Counted from 1 within the run.
    pub id: u32,
    pub kind: RequestKind,
    /// What to do and why, or the question to approve.
    pub question: String,
    pub seat: Option<String>,
    pub turn: Option<u32>,
    /// The text to carry, for a `paste`.
    pub prompt: Option<String>,
    pub asked_at: Timestamp,
    pub answered: Option<Answered>,
}

/// Who answered a request, how and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answered {
    pub response: Response,
    pub by: String,
    /// `terminal`, `clipboard`, `command` or `page`.
    pub how: String,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Approved(bool),
    Reply {
        text: String,
        /// What the guard masked in it.
        notes: Vec<String>,
    },
    /// The turn that broke is to be sent again.
    Resend,
    /// The run is to go on without the turn that broke.
    Skip,
    /// The run no longer needs an answer.
    Withdrawn,
}
