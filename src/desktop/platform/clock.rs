//! Time as the driver sees it, which a recorded trace can stand in for.

use std::{
    thread,
    time::{Duration, Instant},
};

use crate::desktop::{WindowError, WindowResult};

pub trait Clock {
    fn now(&self) -> Instant;

    fn sleep(&self, span: Duration);
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn sleep(&self, span: Duration) {
        thread::sleep(span);
    }
}

/// Asks `condition` until it gives a value, or `patience` runs out. What vanishes meanwhile counts as "not yet".
pub fn poll<T>(
    clock: &dyn Clock,
    patience: Duration,
    mut condition: impl FnMut() -> WindowResult<Option<T>>,
) -> WindowResult<Option<T>> {
    let start = clock.now();
    loop {
        match condition() {
            Ok(None) | Err(WindowError::Gone) => {}
            outcome => return outcome,
        }
        let waited = clock.now() - start;
        if waited >= patience {
            return Ok(None);
        }
        clock.sleep((waited / 10).clamp(Duration::from_millis(5), Duration::from_millis(200)));
    }
}
