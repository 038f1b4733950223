//! Standard error, written by a thread of its own, so that a reader that has stopped holds nothing up.
//!
//! At a terminal, the lines that stay have a live part beneath them, which is drawn again and again.

use std::{
    collections::VecDeque,
    io::{self, Write},
    sync::{Condvar, Mutex, MutexGuard, Once, PoisonError},
    thread,
    time::{Duration, Instant},
};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// How long relay waits for a reader before it goes on without one.
const PATIENCE: Duration = Duration::from_secs(2);
/// While this much is unwritten, further lines are dropped.
const BACKLOG_BYTES: usize = 16 << 20;

static BACKLOG: Mutex<Backlog> =
    Mutex::new(Backlog { updates: VecDeque::new(), bytes: 0, writing_since: None, is_awaited: false });
static CHANGED: Condvar = Condvar::new();

pub enum ScreenUpdate {
    /// A line that stays. It is printable already.
    Line(String),
    Live(String),
    EndLive,
    BracketedPaste(bool),
}

struct Backlog {
    updates: VecDeque<ScreenUpdate>,
    /// The size of the lines among them.
    bytes: usize,
    writing_since: Option<Instant>,
    /// Whether [`flush`] has been called, and so may need waking.
    is_awaited: bool,
}

/// Queues an update. It never blocks.
pub fn send(update: ScreenUpdate) {
    static WRITER: Once = Once::new();
    WRITER.call_once(|| drop(thread::spawn(write_all)));
    let mut backlog = backlog();
    match &update {
        ScreenUpdate::Line(_) if backlog.bytes > BACKLOG_BYTES => return,
        ScreenUpdate::Line(line) => backlog.bytes += line.len(),
        _ => {}
    }
    // A live part that was never drawn is out of date.
    if matches!(update, ScreenUpdate::Live(_)) {
        backlog.updates.pop_back_if(|last| matches!(last, ScreenUpdate::Live(_)));
    }
    backlog.updates.push_back(update);
    // A writer that is busy looks for more by itself.
    if backlog.writing_since.is_none() {
        CHANGED.notify_all();
    }
}

/// Waits until all is written, for at most [`PATIENCE`], counting the time that the reader has been stalled.
pub fn flush() {
    let (start, mut backlog) = (Instant::now(), backlog());
    backlog.is_awaited = true;
    while backlog.writing_since.is_some() || !backlog.updates.is_empty() {
        let waited = backlog.writing_since.map_or(start, |since| since.min(start)).elapsed();
        let Some(left) = PATIENCE.checked_sub(waited) else { return };
        backlog = CHANGED.wait_timeout(backlog, left).unwrap_or_else(PoisonError::into_inner).0;
    }
}

fn backlog() -> MutexGuard<'static, Backlog> {
    BACKLOG.lock().unwrap_or_else(PoisonError::into_inner)
}

fn next_update() -> ScreenUpdate {
    let mut backlog = backlog();
    backlog.writing_since = None;
    if backlog.is_awaited {
        CHANGED.notify_all();
    }
    loop {
        if let Some(update) = backlog.updates.pop_front() {
            if let ScreenUpdate::Line(line) = &update {
                backlog.bytes -= line.len();
            }
            backlog.writing_since = Some(Instant::now());
            return update;
        }
        backlog = CHANGED.wait(backlog).unwrap_or_else(PoisonError::into_inner);
    }
}

/// A stream that has closed needs nothing written, so errors are ignored.
fn write_all() {
    let mut live: Option<ProgressBar> = None;
    loop {
        match next_update() {
            ScreenUpdate::Line(line) => {
                let write = || drop(io::stderr().write_all(format!("{line}\n").as_bytes()));
                live.as_ref().map_or_else(write, |live| live.suspend(write));
            }
            ScreenUpdate::Live(text) => live.get_or_insert_with(live_part).set_message(text),
            ScreenUpdate::EndLive => live.take().iter().for_each(ProgressBar::finish_and_clear),
            ScreenUpdate::BracketedPaste(true) => {
                drop(crossterm::execute!(io::stderr(), EnableBracketedPaste))
            }
            ScreenUpdate::BracketedPaste(false) => {
                drop(crossterm::execute!(io::stderr(), DisableBracketedPaste))
            }
        }
    }
}

/// Whether a live part would be seen.
pub fn is_live() -> bool {
    !ProgressDrawTarget::stderr().is_hidden()
}

fn live_part() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
    ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr()).with_style(style)
}
