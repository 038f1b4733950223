//! The class names and ids that the templates share.

use crate::model::{Run, Turn};

/// The class that gives a seat its colour.
pub fn hue(run: &Run, seat: &str) -> String {
    format!("hue-{}", run.seats.iter().position(|each| each.name == seat).unwrap_or(0))
}

/// The class that gives a run's standing its colour.
pub fn tone(run: &Run) -> &'static str {
    match run.ending {
        Some(ending) => ending.name(),
        None if run.waiting_for.is_empty() => "running",
        None => "waiting",
    }
}

pub fn anchor(turn: &Turn) -> String {
    format!("turn-{}-{}", turn.number, turn.attempt)
}
