//! A run's time.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use crate::ledger::Spent;

/// Divides a run's time into working, and waiting for a person.
#[derive(Clone)]
pub struct Clock(Arc<Mutex<ClockState>>);

struct ClockState {
    spent: Spent,
    read_at: Instant,
    waits: usize,
}

/// While this lives, time counts as waiting.
pub struct Wait(Clock);

impl Clock {
    pub fn new(spent: Spent) -> Self {
        Self(Arc::new(Mutex::new(ClockState { spent, read_at: Instant::now(), waits: 0 })))
    }

    pub fn spent(&self) -> Spent {
        self.advance(0)
    }

    pub fn wait(&self) -> Wait {
        self.advance(1);
        Wait(self.clone())
    }

    fn advance(&self, waits: isize) -> Spent {
        let state = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        *if state.waits > 0 { &mut state.spent.waited } else { &mut state.spent.worked } +=
            now - state.read_at;
        (state.read_at, state.waits) = (now, state.waits.saturating_add_signed(waits));
        state.spent
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        self.0.advance(-1);
    }
}
