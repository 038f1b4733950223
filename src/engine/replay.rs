//! Resuming is running the stored script again, with the ledger answering every turn that it can.

use std::collections::BTreeMap;

use super::{error::ActionError, limits::Used};
use crate::{
    ledger::Recorded,
    model::{Ending, Outcome, Problem, Seat, Turn, TurnState},
};

/// What a person has decided about the turns whose fate is in doubt.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Choice {
    Resend,
    Skip,
    /// The person will bring the reply.
    Paste,
}

/// What to do about a turn that the script has reached.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReplayStep {
    Send,
    /// The app has the prompt, and its reply can still be read.
    Await,
    Skip,
    AskPerson,
    /// The ledger has its result.
    Recorded,
}

/// What the ledger holds of a run. For a new one, nothing.
#[derive(Default)]
pub struct Replay {
    /// How the run had ended.
    pub outcome: Option<Outcome>,
    pub choice: Option<Choice>,
    /// Whether the script is run only to bring the summarizer up to date.
    pub only_summary: bool,
    seats: Vec<Seat>,
    all: Vec<Recorded>,
    /// Where in `all` each turn's last attempt is, by whether it is a summary and by number.
    latest: BTreeMap<(bool, u32), usize>,
}

impl Replay {
    pub fn new(outcome: Outcome, seats: Vec<Seat>, all: Vec<Recorded>) -> Self {
        let latest = all
            .iter()
            .enumerate()
            .map(|(index, each)| ((each.is_summary, each.turn.number), index))
            .collect();
        Self { outcome: Some(outcome), choice: None, only_summary: false, seats, all, latest }
    }

    /// The turns that cannot go on without a person's choice.
    pub fn in_doubt(&self) -> impl Iterator<Item = &Turn> {
        let latest = self.latest.values().map(|&index| &self.all[index]);
        latest
            .filter(|each| !each.is_summary && !each.can_be_read() && each.turn.state.is_in_doubt())
            .map(|each| &each.turn)
    }

    pub(super) fn seat(&self, name: &str) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.name == name)
    }

    pub(super) fn used(&self) -> Used {
        let mut used = Used::default();
        self.all.iter().for_each(|each| used.add(&each.turn.facts));
        used
    }

    pub(super) fn turns_of(&self, seat: &str) -> impl Iterator<Item = &Turn> {
        self.all.iter().map(|each| &each.turn).filter(move |turn| turn.seat == seat)
    }

    /// Whether any prompt may have reached the seat's app.
    pub(super) fn reached(&self, seat: &str) -> bool {
        self.turns_of(seat).any(|turn| match turn.state {
            TurnState::Skipped => !turn.milestones.is_empty(),
            state => state != TurnState::Failed,
        })
    }

    /// Whether the ledger has a turn of the script after turn `number`.
    pub(super) fn reaches_past(&self, number: u32) -> bool {
        self.latest.contains_key(&(false, number + 1))
    }

    /// Whether the ledger has the answer to the script's turn `number`, which is then never sent again.
    pub(super) fn has_answer(&self, number: u32) -> bool {
        self.latest.get(&(false, number)).is_some_and(|&index| self.all[index].turn.answer().is_some())
    }

    /// Ends the script where the ledger does, when only the summary is wanted.
    pub(super) fn check_may_send(&self) -> Result<(), Outcome> {
        self.outcome.clone().filter(|_| self.only_summary).map_or(Ok(()), Err)
    }

    /// Decides about `drafted`, and replaces it with the ledger's turn where that one stands.
    /// `last_of_call` is the number of the last turn of the same call.
    pub(super) fn step(&self, drafted: &mut Recorded, last_of_call: u32) -> Result<ReplayStep, ActionError> {
        let Some(earlier) = self.earlier(drafted) else { return Ok(ReplayStep::Send) };
        if !is_same(&earlier.turn, &drafted.turn) {
            let message =
                format!("on replay, turn {} has another prompt than the ledger has", earlier.turn.number);
            let help = "nothing was sent; restore the config that the run had, or start a new run";
            return Err(ActionError::Refusal(Problem::new(message).help(help)));
        }
        // A failure that the script went on from, or was about to, is part of its history.
        let ending = self.outcome.as_ref().map(|outcome| outcome.ending);
        let stands = ending == Some(Ending::Interrupted) || self.reaches_past(last_of_call);
        Ok(match earlier.turn.state {
            _ if self.only_summary => adopt(drafted, earlier, ReplayStep::Recorded),
            TurnState::Failed if stands => adopt(drafted, earlier, ReplayStep::Recorded),
            TurnState::Failed if ending == Some(Ending::Failed) && self.choice == Some(Choice::Skip) => {
                adopt(drafted, earlier, ReplayStep::Skip)
            }
            _ => self.go_on(drafted, earlier),
        })
    }

    /// As [`Replay::step`]. An earlier summary counts only if nothing has happened since it was asked for.
    pub(super) fn summary_step(&self, drafted: &mut Recorded, has_news: bool) -> ReplayStep {
        let last_turn =
            self.all.iter().filter(|each| !each.is_summary).filter_map(|each| each.turn.ended_at).max();
        let is_stale = |earlier: &Turn| {
            has_news
                || (&earlier.seat, earlier.remarks) != (&drafted.turn.seat, drafted.turn.remarks)
                || Some(earlier.started_at) < last_turn
        };
        match self.earlier(drafted) {
            None => ReplayStep::Send,
            Some(earlier) if is_stale(&earlier.turn) => again(drafted, earlier),
            Some(earlier) if self.only_summary && earlier.turn.answer().is_none() => again(drafted, earlier),
            Some(earlier) => self.go_on(drafted, earlier),
        }
    }

    fn go_on(&self, drafted: &mut Recorded, earlier: &Recorded) -> ReplayStep {
        let step = match (earlier.turn.state, &self.choice) {
            (TurnState::Answered | TurnState::Skipped, _) => ReplayStep::Recorded,
            (TurnState::Failed, _) => return again(drafted, earlier),
            (state, _) if !state.is_in_doubt() => ReplayStep::Await,
            (_, Some(Choice::Resend)) => return again(drafted, earlier),
            (_, Some(Choice::Skip)) => ReplayStep::Skip,
            (_, Some(Choice::Paste)) => ReplayStep::AskPerson,
            (_, None) if earlier.can_be_read() => ReplayStep::Await,
            (_, None) => ReplayStep::Recorded,
        };
        adopt(drafted, earlier, step)
    }

    fn earlier(&self, drafted: &Recorded) -> Option<&Recorded> {
        self.latest.get(&(drafted.is_summary, drafted.turn.number)).map(|&index| &self.all[index])
    }
}

/// Whether the script asked the same. Relay's own words do not count, so that rewording them strands no run.
/// Format 1 recorded some of those in front of a ranking's criterion.
fn is_same(earlier: &Turn, drafted: &Turn) -> bool {
    earlier.seat == drafted.seat && earlier.instruction.ends_with(&drafted.instruction)
}

fn adopt(drafted: &mut Recorded, earlier: &Recorded, step: ReplayStep) -> ReplayStep {
    *drafted = earlier.clone();
    step
}

fn again(drafted: &mut Recorded, earlier: &Recorded) -> ReplayStep {
    drafted.turn.attempt = earlier.turn.attempt + 1;
    ReplayStep::Send
}
