//! The state of a discussion, and the plain acts that a script can do at it.

use std::{collections::BTreeSet, rc::Rc, sync::Arc};

use super::{
    ActionError, Bounds, Event, Frontend, Replay, SeatId,
    context::Context,
    door::Call,
    journal::Journal,
    meter::{Clock, Used},
    seats::Seated,
    unrecorded,
};
use crate::{
    config::Config,
    guard::Guard,
    ledger::Ledger,
    model::{
        Budget, Cause, Ending, Entry, EntryKind, Job, Outcome, Plan, Problem, SingleSend, Status, Turn,
        TurnState, text,
    },
};

const MOST_ENTRIES: u32 = 1000;
const MOST_ENTRY_BYTES: usize = 4 << 20;

/// What the runner gives the engine.
pub struct Setup {
    pub run: String,
    /// With its secrets, if it has any. The ledger's copy is masked.
    pub plan: Plan,
    pub seed: u32,
    pub config: Arc<Config>,
    pub ledger: Ledger,
    pub front: Frontend,
    /// Whether relay may press Send, and if not, why.
    pub leave: Result<(), &'static str>,
    /// Why the stop hotkey does not work, if it does not.
    pub no_hotkey: Option<Problem>,
    pub replay: Replay,
}

pub struct Discussion {
    pub(super) setup: Setup,
    pub(super) context: Arc<Context>,
    pub(super) bounds: Bounds,
    pub(super) used: Used,
    pub(super) seats: Vec<Seated>,
    pub(super) summarizer: (SeatId, Option<String>),
    pub(super) round: u32,
    pub(super) turns: u32,
    /// Every reply that may be forwarded, in order.
    pub(super) said: Vec<Rc<Reply>>,
    pub(super) inputs_read: BTreeSet<String>,
    pub(super) approvals: usize,
    pub(super) is_warm: bool,
    /// `None` until the run has begun.
    pub(super) journal: Option<Journal>,
    entries: (u32, usize),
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
    /// A ranking names replies by labels of its own, so only the summarizer is shown it.
    pub(super) is_ranking: bool,
}

impl Reply {
    /// A reply from `seat` for a script that is only checked.
    pub fn blank(seat: &str, choice: Option<String>) -> Self {
        Self { seat: seat.into(), choice, ..Self::default() }
    }

    pub(super) fn new(turn: &Turn, is_ranking: bool) -> Self {
        let missing = if turn.state == TurnState::Skipped { Status::Skipped } else { Status::Failed };
        Self {
            text: turn.answer().unwrap_or_default().into(),
            seat: turn.seat.clone(),
            round: turn.round,
            model: turn.facts.model.observed.clone(),
            status: turn.status.filter(|_| turn.answer().is_some()).unwrap_or(missing),
            choice: turn.choice.clone(),
            exit_code: turn.facts.exit_code,
            is_ranking,
        }
    }
}

impl Discussion {
    pub(super) fn new(setup: Setup) -> Result<Self, Problem> {
        let context = Arc::new(Context {
            run: setup.run.clone(),
            ledger: setup.ledger.clone(),
            guard: Guard::new(&setup.config.safety),
            front: setup.front.clone(),
            clock: Clock::new(setup.ledger.spent(&setup.run)?),
        });
        let (bounds, warnings) = Bounds::new(&setup.config.safety.limits, setup.plan.budget);
        warnings.iter().for_each(|warning| context.warn(warning));
        Ok(Self {
            used: setup.replay.used(),
            setup,
            context,
            bounds,
            seats: Vec::new(),
            summarizer: (SeatId::FIRST, None),
            round: 0,
            turns: 0,
            said: Vec::new(),
            inputs_read: BTreeSet::new(),
            approvals: 0,
            is_warm: false,
            journal: None,
            entries: (0, 0),
        })
    }

    /// What ends the run before its next act, if anything does.
    pub(super) fn interruption(&self) -> Option<Outcome> {
        if let Err(stop) = self.context.check_stop() {
            return Some(stop);
        }
        // A replay costs nothing, and a summary needs all of it.
        if self.setup.replay.reaches_past(self.turns) {
            return None;
        }
        if self.context.front.switch.is_wrapping_up() {
            return Some(Outcome::new(Ending::WrappedUp, Problem::new("a person asked to wrap up")));
        }
        self.bounds.check_time(self.context.clock.spent()).err()
    }

    /// A refusal leaves no record, so it is open only to a new run that has not begun, or a resumed one that
    /// has sent nothing.
    pub(super) fn can_be_refused(&self) -> bool {
        if self.setup.replay.outcome.is_some() { !self.is_warm } else { self.journal.is_none() }
    }

    /// The last moment at which the run can be refused: its seats are filled, and nothing has been sent.
    pub(super) fn begin(&mut self) -> Result<(), ActionError> {
        if self.journal.is_some() {
            return Ok(());
        }
        self.journal = Some(Journal::open(&self.context, &self.setup).map_err(ActionError::Unfit)?);
        if self.setup.plan.is_masked {
            self.notice(
                "The run was resumed from its stored script and inputs, in which a secret is masked.",
            )?;
        }
        self.context.front.show(Event::Begun { run: self.context.run.clone() });
        Ok(())
    }

    pub(super) async fn close(&mut self) {
        futures_util::future::join_all(self.seats.iter_mut().map(|seated| seated.route.close())).await;
        // A ledger that fails here fails again at the run's end, which reports it.
        let _ = self.context.ledger.set_spent(&self.context.run, self.context.clock.spent());
    }

    /// Sends `text` and nothing else to each seat.
    pub async fn ask(&mut self, seats: &[SeatId], text: &str) -> Result<Vec<Rc<Reply>>, ActionError> {
        self.send(seats.iter().map(|&seat| Call::plain(seat, text)).collect()).await
    }

    /// Sends each seat what it has not seen, then `instruction`.
    pub async fn respond(
        &mut self,
        seats: &[SeatId],
        instruction: &str,
    ) -> Result<Vec<Rc<Reply>>, ActionError> {
        self.send(seats.iter().map(|&seat| self.catching_up(seat, instruction, false)).collect()).await
    }

    /// The whole of a single send.
    pub(super) async fn send_one(&mut self, send: &SingleSend) -> Result<(), ActionError> {
        let seat = self.fill(&send.app, std::slice::from_ref(&send.app), send.options.clone()).await?;
        self.ask(&[seat], &send.text).await.map(drop)
    }

    pub(super) fn single_send(&self) -> Option<&SingleSend> {
        match &self.setup.plan.job {
            Job::Send(send) => Some(send),
            Job::Script { .. } => None,
        }
    }

    pub fn name_summarizer(&mut self, seat: SeatId, instruction: Option<String>) -> Result<(), ActionError> {
        instruction
            .iter()
            .try_for_each(|instruction| self.screen("the summary's prompt", instruction).map(drop))?;
        self.summarizer = (seat, instruction);
        Ok(())
    }

    pub fn lower_limits(&mut self, budget: Budget) {
        self.bounds.lower_by_script(budget);
    }

    pub fn note(&mut self, text: &str) -> Result<(), ActionError> {
        let text = self.entry_text(text)?;
        self.enter(EntryKind::Note { text })
    }

    pub fn assert(&self, condition: bool, message: &str) -> Result<(), ActionError> {
        let problem = || Problem::new(format!("assertion failed: {}", text::excerpt(message, 2000)));
        if condition { Ok(()) } else { Err(Outcome::failed(Cause::Assertion, problem()).into()) }
    }

    /// A script's words as the record may hold them: without secrets, and within the limit.
    pub(super) fn entry_text(&mut self, text: &str) -> Result<String, Outcome> {
        self.entries.1 += text.len();
        if self.entries.0 >= MOST_ENTRIES || self.entries.1 > MOST_ENTRY_BYTES {
            let size = text::size(MOST_ENTRY_BYTES as u64);
            let message = format!(
                "the script passed the limit of {MOST_ENTRIES} notes, votes and approvals, or {size}"
            );
            return Err(Outcome::new(Ending::Limit, Problem::new(message)));
        }
        Ok(self.context.guard.scrub(text))
    }

    /// Records something that the script did. A replay does not record it again.
    pub(super) fn enter(&mut self, kind: EntryKind) -> Result<(), ActionError> {
        self.entries.0 += 1;
        Ok(self.record(Some(self.entries.0), kind)?)
    }

    /// Records something that relay has to say.
    pub(super) fn notice(&mut self, text: &str) -> Result<(), Outcome> {
        self.record(None, EntryKind::Notice { text: self.context.guard.scrub(text) })
    }

    fn record(&mut self, position: Option<u32>, kind: EntryKind) -> Result<(), Outcome> {
        let entry = Entry { after: self.turns, kind };
        if self.context.ledger.add_entry(&self.context.run, position, &entry).map_err(unrecorded)? {
            self.journal.iter_mut().for_each(|journal| journal.add_entry(&entry));
            self.context.front.show(Event::Entry(entry.kind));
        }
        Ok(())
    }
}
