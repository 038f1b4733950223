//! What two relays say over `ssh`: a greeting, then a line of JSON for each message.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::{
    Attachment, Exchange, Facts, MediaSupport, Problem, Report, SeatOptions, Status, TurnState,
};

/// Followed by the version and the ledger's name. It must never change, so that any two versions can tell
/// that they differ.
pub const GREETING: &str = "relay-remote ";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const LINE_BYTES: usize = 256 << 20;

/// An app and the seat that it fills.
#[derive(Clone, Serialize, Deserialize)]
pub struct Placement {
    pub app: String,
    pub entry: Map<String, Value>,
    pub options: SeatOptions,
    /// The run's working folder on the near side.
    pub folder: PathBuf,
    #[serde(default)]
    pub has_media: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RemoteWork {
    pub placement: Placement,
    pub text: String,
    pub media: Vec<Attachment>,
    pub history: Vec<Exchange>,
    pub session: Option<String>,
    pub first_run: Option<String>,
    pub time_left: Duration,
}

/// A message to the host. After one about a turn, the host reports on that turn until it has `Ended`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToHost {
    Check(Box<Placement>),
    /// Starts the turn, unless its id is known.
    Start {
        id: String,
        work: Box<RemoteWork>,
    },
    /// The host records an id that it does not know as closed, so that no turn can start under it later.
    Follow {
        id: String,
    },
    Stop {
        id: String,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromHost {
    Ready { found: String, resends_history: bool, enforces_access: bool, media: MediaSupport },
    NotReady(Problem),
    Accepted { id: String, run: String },
    Draft { id: String, text: String },
    Ended { id: String, outcome: Box<RemoteResult> },
}

/// What became of a turn that one relay ran for another.
#[derive(Serialize, Deserialize)]
pub struct RemoteResult {
    /// `None` if the app certainly never got the prompt.
    pub state: Option<TurnState>,
    pub text: String,
    pub status: Status,
    /// Why there is no whole reply.
    pub problem: Problem,
    pub facts: Facts,
    pub notes: Vec<String>,
}

impl RemoteResult {
    fn unsent(problem: Problem) -> Self {
        let (text, status, facts, notes) = Default::default();
        Self { state: None, text, status, problem, facts, notes }
    }

    pub(super) fn unknown(problem: Problem) -> Self {
        Self { state: Some(TurnState::Unknown), ..Self::unsent(problem) }
    }

    /// The outcome of a run of one turn that has ended.
    pub fn of(mut report: Report) -> Self {
        let reason = report.run.reason.unwrap_or_default();
        let Some(turn) = report.turns.pop() else { return Self::unsent(Problem::new(reason)) };
        Self {
            state: Some(turn.state),
            text: turn.reply.unwrap_or_default(),
            status: turn.status.unwrap_or_default(),
            problem: Problem::new(turn.problem.unwrap_or(reason)),
            facts: turn.facts,
            notes: turn.notes,
        }
    }
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    // Only a path that is not Unicode fails. The other side refuses the empty line.
    let mut line = serde_json::to_vec(message).unwrap_or_default();
    line.push(b'\n');
    line
}
