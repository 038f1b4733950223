//! Telling relay's own input from the person's, which the system counts alike.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use crate::desktop::WindowResult;

/// When this process last made input that the system counts as the person's activity.
static OWN_INPUT: Mutex<Option<Instant>> = Mutex::new(None);

/// Notes who made the input that the system has just seen.
pub fn note(is_own: bool) {
    if let Ok(mut own) = OWN_INPUT.lock() {
        *own = is_own.then(Instant::now);
    }
}

/// How long ago the person last typed or pointed, given a way to ask when anything did.
pub fn person_idle(system_idle: impl FnOnce() -> WindowResult<Duration>) -> WindowResult<Duration> {
    /// Windows counts time in steps of 16 ms.
    const STEP: Duration = Duration::from_millis(20);
    let own = OWN_INPUT.lock().ok().and_then(|own| *own).map(|own| own.elapsed());
    let idle = system_idle()?;
    Ok(if own.is_some_and(|own| own <= idle.saturating_add(STEP)) { Duration::MAX } else { idle })
}
