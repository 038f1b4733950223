//! What a script asks of a seat, and what it gets back.

use std::sync::Arc;

use crate::model::{Status, Turn, TurnState};

/// A seat's place in the order in which the seats were filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeatId(pub(super) usize);

impl SeatId {
    pub const FIRST: Self = Self(0);
}

/// What to say to one seat.
pub struct Call {
    pub seat: SeatId,
    pub briefing: Briefing,
    /// The script's own words, which are all that a replay compares.
    pub instruction: String,
    pub asks_for: Expected,
}

/// What a seat is told before the instruction.
pub enum Briefing {
    Nothing,
    /// The topic if the seat lacks it, and the replies that it has not seen.
    News,
    /// As `News`, for the summary of a discussion that ran to its end or did not.
    Summary {
        is_finished: bool,
    },
    /// The topic if the seat lacks it, and these texts, each under its label.
    Texts(Vec<(String, Arc<str>)>),
}

/// The form of answer that a call asks for.
#[derive(Clone, Default)]
pub enum Expected {
    #[default]
    Prose,
    Verdict(Vec<String>),
    /// A ranking of replies by these authors, in the order of their letters.
    Ranking(Vec<String>),
}

impl Call {
    pub fn new(seat: SeatId, briefing: Briefing, instruction: &str) -> Self {
        Self { seat, briefing, instruction: instruction.into(), asks_for: Expected::Prose }
    }
}

/// A reply as a script sees it.
#[derive(Debug, Default)]
pub struct Reply {
    pub text: String,
    pub seat: String,
    pub round: u32,
    pub model: Option<String>,
    pub status: Status,
    pub choice: Option<String>,
    pub exit_code: Option<i32>,
}

impl Reply {
    /// A reply from `seat` for a script that is only checked.
    pub fn blank(seat: &str, choice: Option<String>) -> Self {
        Self { seat: seat.into(), choice, ..Self::default() }
    }

    pub(super) fn new(turn: &Turn) -> Self {
        let missing = if turn.state == TurnState::Skipped { Status::Skipped } else { Status::Failed };
        Self {
            text: turn.answer().unwrap_or_default().into(),
            seat: turn.seat.clone(),
            round: turn.round,
            model: turn.facts.model.observed.clone(),
            status: turn.status.filter(|_| turn.answer().is_some()).unwrap_or(missing),
            choice: turn.choice.clone(),
            exit_code: turn.facts.exit_code,
        }
    }
}
