//! What to learn, and how much the person can help.

use std::time::Duration;

use crate::{config::app::desktop::Desktop, desktop::trace::TraceFile};

/// How long the person gets for a step that learning cannot go on without.
pub const WAIT_FOR_PERSON: Duration = Duration::from_secs(600);

pub struct LearnOptions {
    pub name: String,
    /// The window's title, or a part of it.
    pub title: String,
    /// The app's profile so far. What still holds in it is kept.
    pub known: Desktop,
    /// Whether the submit mode gives leave to press Send.
    pub submit: bool,
    /// Whether someone is there to answer a question that learning could do without.
    pub attended: bool,
    pub trace: Option<TraceFile>,
}
