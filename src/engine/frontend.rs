//! What passes between the engine and whoever started the run.

use std::sync::{Arc, OnceLock};

use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::{
    model::{Ending, EntryKind, Outcome, Problem, Request, Seat, Turn},
    orders::{Order, Orders},
};

#[derive(Clone)]
pub struct Frontend {
    pub audience: Audience,
    pub switch: KillSwitch,
    events: mpsc::UnboundedSender<RunEvent>,
}

/// Who can answer a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Audience {
    Terminal,
    /// The run is detached, and a person answers from another process.
    Elsewhere,
    Nobody,
}

pub enum RunEvent {
    Seated {
        seat: Seat,
        found: String,
    },
    /// Nothing can refuse the run any more.
    Begun {
        run: String,
    },
    /// A turn has started, moved on or ended.
    Turn {
        turn: Box<Turn>,
        is_summary: bool,
    },
    /// The end of what a seat has written so far, or else what it is doing.
    Live {
        seat: String,
        text: String,
    },
    /// A route's word on what is going on.
    Progress {
        seat: String,
        text: String,
    },
    Entry(EntryKind),
    Warning(String),
    Asked(Request),
    /// The request with this id needs no answer any more.
    Settled(u32),
    Question(Question),
}

/// Something that only the person at the terminal can settle, before the run goes on.
pub struct Question {
    pub text: String,
    /// The keys that answer it. With none, the answer is a line of text.
    pub keys: &'static str,
    pub answer: oneshot::Sender<String>,
}

/// The kill switch and wrap-up of one run, usable from any thread.
#[derive(Clone, Default)]
pub struct KillSwitch {
    stop: CancellationToken,
    stopped_by: Arc<OnceLock<String>>,
    wrap_up: CancellationToken,
}

impl Frontend {
    /// A front, and the events that the run will send it. They may be dropped unread.
    pub fn new(audience: Audience) -> (Self, mpsc::UnboundedReceiver<RunEvent>) {
        let (events, receiver) = mpsc::unbounded_channel();
        (Self { audience, switch: KillSwitch::default(), events }, receiver)
    }

    pub fn show(&self, event: RunEvent) {
        match &event {
            RunEvent::Seated { seat, .. } => log::debug!("`{}` is {} ({})", seat.name, seat.app, seat.route),
            RunEvent::Begun { run } => log::debug!("run {run} has begun"),
            RunEvent::Turn { turn, .. } => {
                let bytes = turn.reply.as_ref().map_or(0, String::len);
                log::debug!("turn {} of `{}` is {}, with {bytes} bytes", turn.number, turn.seat, turn.state);
            }
            RunEvent::Asked(request) => log::debug!("request {} ({}) is open", request.id, request.kind),
            RunEvent::Settled(request) => log::debug!("request {request} is settled"),
            _ => {}
        }
        let _ = self.events.send(event);
    }

    /// Puts a question to the person at the terminal. `None` if nobody is there.
    pub async fn ask(&self, text: String, keys: &'static str) -> Option<String> {
        if self.audience != Audience::Terminal {
            return None;
        }
        let (answer, answered) = oneshot::channel();
        self.show(RunEvent::Question(Question { text, keys, answer }));
        self.switch.stop.run_until_cancelled(answered).await?.ok()
    }
}

impl KillSwitch {
    /// `by` completes "stopped by".
    pub fn stop(&self, by: &str) {
        self.stopped_by.get_or_init(|| by.into());
        self.stop.cancel();
    }

    /// Takes in any order that another process has given.
    pub fn obey(&self, orders: &Orders) {
        match orders.given() {
            Some(Order::Stop) => {
                self.stop("an order from outside (`relay stop`, the hotkey, MCP or the page)")
            }
            Some(Order::WrapUp) => self.wrap_up(),
            None => {}
        }
    }

    pub fn stopped_by(&self) -> Option<&str> {
        self.stopped_by.get().map(String::as_str)
    }

    /// Fails once the switch has been used.
    pub fn check(&self) -> Result<(), Outcome> {
        let stopped = |by| Outcome::new(Ending::Stopped, Problem::new(format!("stopped by {by}")));
        self.stopped_by().map(stopped).map_or(Ok(()), Err)
    }

    pub async fn stopped(&self) {
        self.stop.cancelled().await;
    }

    pub fn wrap_up(&self) {
        self.wrap_up.cancel();
    }

    pub fn is_wrapping_up(&self) -> bool {
        self.wrap_up.is_cancelled()
    }
}
