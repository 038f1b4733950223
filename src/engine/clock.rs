//! A run's time.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use super::limits::Deadline;
use crate::{ledger::Spent, model::Outcome};

/// A run reads its clock many times a second, so a longer gap means that its process was suspended. That time does
/// not count, or a reply that arrived meanwhile would be thrown away as late.
const LONGEST_GAP: Duration = Duration::from_millis(500);

/// Divides a run's time into working, and waiting for a person.
#[derive(Clone)]
pub struct RunClock(Arc<Mutex<ClockState>>);

struct ClockState {
    spent: Spent,
    read_at: Instant,
    waits: usize,
    /// The nearest time limit, for the waits that know nothing of turns and summaries: for the ledger and the guard.
    deadline: Option<Deadline>,
}

/// While this lives, time counts as waiting.
pub struct WaitTimer(RunClock);

impl RunClock {
    pub fn new(spent: Spent) -> Self {
        Self(Arc::new(Mutex::new(ClockState { spent, read_at: Instant::now(), waits: 0, deadline: None })))
    }

    pub fn spent(&self) -> Spent {
        self.advance(0)
    }

    pub fn set_deadline(&self, deadline: Option<Deadline>) {
        self.state().deadline = deadline;
    }

    /// Fails once the deadline has passed.
    pub fn check(&self) -> Result<(), Outcome> {
        let spent = self.spent();
        self.state().deadline.map_or(Ok(()), |deadline| deadline.check(spent))
    }

    fn state(&self) -> MutexGuard<'_, ClockState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wait(&self) -> WaitTimer {
        self.advance(1);
        WaitTimer(self.clone())
    }

    fn advance(&self, waits: isize) -> Spent {
        let state = &mut *self.state();
        let now = Instant::now();
        *if state.waits > 0 { &mut state.spent.waited } else { &mut state.spent.worked } +=
            Some(now - state.read_at).filter(|gap| *gap < LONGEST_GAP).unwrap_or_default();
        (state.read_at, state.waits) = (now, state.waits.saturating_add_signed(waits));
        state.spent
    }
}

impl Drop for WaitTimer {
    fn drop(&mut self) {
        self.0.advance(-1);
    }
}
