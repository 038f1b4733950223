use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{FileInfo, JobKind, Origin, Problem, Remedy, Request, RouteKind, Seat, Turn, Usage};

named_enum! {
    Ending {
        Finished = "finished",
        WrappedUp = "wrapped_up",
        Failed = "failed",
        Limit = "limit",
        Stopped = "stopped",
        Interrupted = "interrupted",
    }
}

named_enum! {
    /// Why a run failed.
    Cause {
        Script = "script",
        Assertion = "assertion",
        Blocked = "blocked",
        App = "app",
        /// The ledger could not be written.
        Ledger = "ledger",
    }
}

/// How a run ended, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub ending: Ending,
    pub cause: Option<Cause>,
    pub reason: Problem,
}

/// A run without its turns: a row of `relay runs`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    #[serde(rename = "run")]
    pub id: String,
    /// `None` while the run is live.
    pub ending: Option<Ending>,
    pub cause: Option<Cause>,
    /// `problem` as a shell is told it.
    pub reason: Option<String>,
    /// Why it ended, with the next step as data.
    #[serde(skip)]
    pub problem: Option<Problem>,
    pub waiting_for: Vec<Request>,
    #[serde(default)]
    pub job: JobKind,
    /// The script's name, or `send`.
    pub script: String,
    pub topic: Option<String>,
    #[serde(default)]
    pub files: Vec<FileInfo>,
    /// The run that this one follows up.
    pub continues: Option<String>,
    pub origin: Origin,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub seats: Vec<Seat>,
    pub transcript: Option<PathBuf>,
}

/// All that the ledger knows of a run. As JSON it is what `--json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    #[serde(flatten)]
    pub run: Run,
    /// The seed that shuffles rankings.
    pub seed: u32,
    /// The script's turns, in order. A turn that was ordered again stands once for each attempt.
    pub turns: Vec<Turn>,
    pub entries: Vec<Entry>,
    /// Every request, answered or not.
    pub requests: Vec<Request>,
    /// The total of every turn, the summary's included.
    pub usage: Usage,
    pub summary: Option<Summary>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// A seat, or `relay` for a digest.
    pub by: String,
    pub text: String,
    /// Why no seat wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// How to get one from a seat instead, if that can be done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Remedy>,
    /// The turn that asked for it, answered or not.
    pub turn: Option<Turn>,
}

/// Something in a transcript that is not a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The number of the turn that it follows; 0 before the first.
    pub after: u32,
    #[serde(flatten)]
    pub kind: EntryKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EntryKind {
    /// From the script.
    Note {
        text: String,
    },
    /// From relay.
    Notice {
        text: String,
    },
    /// From a person, to every seat.
    Remark {
        text: String,
    },
    Approval {
        question: String,
        approved: bool,
    },
    /// Each ballot is a seat and its choice, `None` where it abstained.
    Vote {
        question: String,
        ballots: Vec<(String, Option<String>)>,
        winner: Option<String>,
    },
    /// Each place is a reply's author and its score from 0 to 1, best first.
    Ranking {
        criterion: String,
        places: Vec<(String, f64)>,
        abstained: Vec<String>,
        #[serde(default)]
        ballots: Vec<Ballot>,
    },
}

/// One judge's part in a ranking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ballot {
    pub judge: String,
    /// The replies' authors, in the order of this judge's letters.
    pub shown: Vec<String>,
    /// The authors, best first. `None` if the judge gave no ranking that could be read.
    pub order: Option<Vec<String>>,
}

/// What a later run is told of an earlier one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recalled {
    pub run: String,
    pub topic: String,
    /// As in `2026-04-30`, in the local time zone.
    pub date: String,
    pub summary: String,
}

impl Run {
    /// Whether stand-ins filled the seats.
    pub fn is_rehearsal(&self) -> bool {
        self.seats.iter().any(|seat| seat.route == RouteKind::StandIn)
    }

    pub fn is_private(&self, seat: &str) -> bool {
        self.seats.iter().any(|each| each.name == seat && each.options.private)
    }
}

impl Report {
    /// The turn that asked for the summary, if one did.
    pub fn summary_turn(&self) -> Option<&Turn> {
        self.summary.as_ref()?.turn.as_ref()
    }

    /// Every turn, with the summary's last.
    pub fn every_turn(&self) -> impl Iterator<Item = &Turn> {
        self.turns.iter().chain(self.summary_turn())
    }

    /// The last attempt at each of the script's turns.
    pub fn last_attempts(&self) -> Vec<&Turn> {
        BTreeMap::from_iter(self.turns.iter().map(|turn| (turn.number, turn))).into_values().collect()
    }
}

impl Summary {
    pub const ENGINE: &str = "relay";

    /// Whether relay wrote it, with no model.
    pub fn is_digest(&self) -> bool {
        self.reason.is_some()
    }
}

impl Outcome {
    pub fn new(ending: Ending, reason: Problem) -> Self {
        Self { ending, cause: None, reason }
    }

    pub fn failed(cause: Cause, reason: Problem) -> Self {
        Self { ending: Ending::Failed, cause: Some(cause), reason }
    }
}
