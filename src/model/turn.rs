use std::ops::Add;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Access, Attachment, Message, RouteKind};

named_enum! {
    /// How far a turn is known to have got.
    TurnState {
        Sending = "sending",
        Pasted = "pasted",
        Delivered = "delivered",
        Answered = "answered",
        Partial = "partial",
        Failed = "failed",
        Unknown = "unknown",
        Skipped = "skipped",
    }
}

named_enum! {
    /// What a script reads as a reply's `.status`.
    #[derive(Default)]
    Status {
        #[default]
        Done = "done",
        /// The app needs an answer before it can go on.
        Question = "question",
        Aborted = "aborted",
        /// The app was denied a permission.
        Blocked = "blocked",
        /// A verifier exited with an error, or one seat of several gave no reply.
        Failed = "failed",
        Skipped = "skipped",
    }
}

/// One prompt to one seat, and its reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// Counted from 1 in call order.
    pub number: u32,
    /// Counted from 1. It grows only when a person orders the prompt again.
    pub attempt: u32,
    pub round: u32,
    pub seat: String,
    pub app: String,
    pub route: RouteKind,
    pub state: TurnState,
    /// What was really sent.
    pub prompt: Message,
    /// What relay pasted, where a person edited it before sending.
    pub planned_prompt: Option<String>,
    /// The script's own part of the prompt, without the replies forwarded in it.
    pub instruction: String,
    /// The whole reply; for a `partial` turn, as much as arrived.
    pub reply: Option<String>,
    pub status: Option<Status>,
    /// The verdict read from the reply to `choose` or `vote`.
    pub choice: Option<String>,
    /// Why the turn has no reply, or why it was only pasted.
    pub problem: Option<String>,
    /// The number of the first turn of the same call, for turns that ran side by side.
    pub batch: Option<u32>,
    /// How many of the run's remarks the seat has had, with this prompt.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub remarks: usize,
    pub access: Access,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    #[serde(flatten)]
    pub facts: Facts,
    /// Every change that relay made to the text, and whatever else a reader should know.
    pub notes: Vec<String>,
    pub milestones: Vec<Milestone>,
}

/// What a route knows about a turn. Whatever the app did not report stays `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub model: Setting,
    pub effort: Setting,
    pub usage: Usage,
    pub access_enforced: Option<bool>,
    /// Which login or key paid for it.
    pub login: Option<String>,
    /// Whether that is billed by the token, as an API key is and a subscription is not.
    #[serde(rename = "metered", skip_serializing_if = "std::ops::Not::not")]
    pub is_metered: bool,
    pub host: Option<String>,
    pub folder: Option<String>,
    pub session: Option<String>,
    pub exit_code: Option<i32>,
    pub files_changed: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub requested: Option<String>,
    pub observed: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: Option<u64>,
    /// The part of `input_tokens` that was read from a cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// In US dollars.
    pub cost: Option<f64>,
    /// Whether relay worked out a token count from the text, because the app gave none.
    pub estimated: bool,
}

/// A step on a turn's way, such as `delivered` or `pushed`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    pub what: String,
    pub at: Timestamp,
}

/// An answered turn, as a seat remembers it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub prompt: Message,
    /// The images and PDFs that went with the prompt.
    #[serde(default)]
    pub media: Vec<Attachment>,
    pub reply: String,
}

impl TurnState {
    /// Whether the turn is still on its way.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Sending | Self::Pasted | Self::Delivered)
    }

    /// Whether the app may have acted on the prompt without giving a whole reply.
    pub fn is_in_doubt(self) -> bool {
        matches!(self, Self::Unknown | Self::Partial)
    }
}

impl Milestone {
    pub const HANDED_OVER: &str = "handed to a person";
}

impl Turn {
    /// Whether the last that happened was that a person was asked for the reply.
    pub fn is_handed_over(&self) -> bool {
        self.milestones.last().is_some_and(|last| last.what == Milestone::HANDED_OVER)
    }

    /// The reply, if it is whole.
    pub fn answer(&self) -> Option<&str> {
        self.reply.as_deref().filter(|_| self.state == TurnState::Answered)
    }

    pub fn seconds(&self) -> Option<f64> {
        self.ended_at.map(|end| end.duration_since(self.started_at).as_secs_f64())
    }
}

impl Usage {
    /// The sum over turns, leaving out those that were never sent.
    pub fn total(used: impl Iterator<Item = Self>) -> Self {
        used.filter(|usage| *usage != Self::default()).reduce(Add::add).unwrap_or_default()
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.unwrap_or(0).saturating_add(self.output_tokens.unwrap_or(0))
    }
}

/// A total is unknown as soon as one of its parts is. Only apps that have a cache count cached tokens.
impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let tokens = |a: Option<u64>, b| a.zip(b).map(|(a, b)| a.saturating_add(b));
        Self {
            input_tokens: tokens(self.input_tokens, other.input_tokens),
            cached_tokens: self
                .cached_tokens
                .into_iter()
                .chain(other.cached_tokens)
                .reduce(u64::saturating_add),
            output_tokens: tokens(self.output_tokens, other.output_tokens),
            cost: self.cost.zip(other.cost).map(|(a, b)| a + b),
            estimated: self.estimated || other.estimated,
        }
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
