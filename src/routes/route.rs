//! What every route is to the engine.
//!
//! Only the engine calls a route. It sends a turn in two steps, [`Route::deliver`] and [`Route::reply`],
//! and writes to the ledger between them. It enforces every deadline itself: at a stop or a limit it drops
//! the step's future and calls [`Route::cancel`]. It also masks secrets in whatever a route gives back.

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::Value;

use crate::{
    config::{Config, Home},
    guard::Cleared,
    ledger::Ledger,
    model::{Attachment, Exchange, Facts, Failure, MediaSupport, Problem, SeatOptions, Status, TurnObserver},
};

/// One seat's connection to its app, held for the whole run.
#[async_trait]
pub trait Route: Send {
    fn capabilities(&self) -> Capabilities;

    /// Checks, sending nothing, that the app could take a prompt, and says in a few words what was found.
    /// It is called once, before the seat is filled.
    async fn ready(&mut self) -> Result<String, Problem>;

    /// As [`Route::ready`], for `relay doctor` and the lists of apps, with any check too slow for every run.
    async fn check_up(&mut self) -> Result<String, Problem> {
        self.ready().await
    }

    /// Starts whatever is slow to start, without waiting for it. Every seat's is called before the first turn.
    async fn warm_up(&mut self) {}

    async fn deliver(&mut self, prompt: &Prompt<'_>) -> Result<Delivery, Failure>;

    /// Waits for the whole reply. On a route that outlives relay, a resumed run calls this without `deliver`.
    async fn reply(&mut self, prompt: &Prompt<'_>) -> Result<WholeReply, Failure>;

    /// The whole text of the last reply, if it has grown since it was taken. An app that shows no sign of work can
    /// pause for longer than relay waits.
    async fn grown(&mut self) -> Option<String> {
        None
    }

    /// Ends the work of an abandoned turn, and names what it could not end. Another turn may follow.
    async fn cancel(&mut self) -> Option<String> {
        None
    }

    /// Names what has come from the app since its last turn and answers nothing, such as a late reply. It is asked
    /// as the run ends.
    async fn late_arrivals(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// Removes what was left open for a person to read or for a resume. It comes before [`Route::close`], when a run
    /// in the background has ended for good.
    async fn tidy_up(&mut self) {}

    /// Releases everything at the end of the run.
    async fn close(&mut self) {}
}

/// What the engine must know about a route.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capabilities {
    /// A person can see the app, so any step that fails can be handed to them.
    pub by_hand: bool,
    /// It pastes into a composer, and presses Send only where the submit mode allows.
    pub composer: bool,
    /// The app goes on without relay, so `reply` can be awaited again after a crash.
    pub outlives: bool,
    /// It passes on the seat's role by itself. Otherwise the role leads the seat's first prompt.
    pub takes_role: bool,
    /// It sends the history with every prompt, which counts when tokens are estimated.
    pub resends_history: bool,
    /// The app cannot exceed the seat's access.
    pub enforces_access: bool,
    /// Known only after `ready`, where it depends on the model or the host.
    pub media: MediaSupport,
}

/// What a route is opened with.
#[derive(Clone)]
pub struct Seating {
    pub run: String,
    pub seat: String,
    pub options: SeatOptions,
    /// The run's working folder.
    pub folder: PathBuf,
    /// Where the route may keep files, under the seat's name. It is the same after a resume.
    pub scratch: PathBuf,
    /// The last session that the seat's turns recorded, when it continues a conversation.
    pub session: Option<String>,
    /// Whether the seat has had a turn already, before a resume or on another machine.
    pub continued: bool,
    /// Whether no turn follows the first, as in `relay send`.
    pub is_single: bool,
    /// Whether it will be given an image or a PDF, so that `ready` must find out which of them the app takes.
    pub has_media: bool,
    /// The file of `--trace`, which all of a run's seats share.
    pub trace: Option<PathBuf>,
    pub config: Arc<Config>,
    pub ledger: Ledger,
}

impl Seating {
    /// The seat's `dir` on this machine, or else the run's working folder.
    pub fn dir(&self) -> PathBuf {
        Home::resolve_in(&self.folder, self.options.dir.as_deref().unwrap_or("".as_ref()))
    }
}

/// One attempt at one turn.
pub struct Prompt<'a> {
    /// Unique to the attempt, the same after a resume, and safe in a file name.
    pub id: String,
    pub text: &'a Cleared,
    /// The part of `text` that the script or the person wrote.
    pub instruction: &'a str,
    /// The images and PDFs that go with it, on a route that takes them. `text` names them, and holds the text files.
    pub media: &'a [Attachment],
    /// The seat's earlier turns.
    pub history: &'a [Exchange],
    /// Whether the submit mode allows relay to press Send.
    pub submit: bool,
    /// How long the engine will wait, for a far side that keeps its own deadline.
    pub time_left: Duration,
    pub reply_bytes: usize,
    /// The last [`TurnEvent::Bookmark`] of this attempt, when a resumed run awaits it again.
    pub bookmark: Option<Value>,
    /// A well-formed verdict, where the prompt asks for one.
    pub sample: Option<&'a str>,
    pub watch: Arc<dyn TurnObserver>,
}

pub enum Delivery {
    Sent,
    /// The prompt sits in the composer. `reply` sees the person send it, and signals `Submitted`.
    Pasted {
        /// Such as `the tab "Claude"`.
        place: String,
    },
    /// The person must paste and send it, for this reason. `reply` still watches for it and its answer.
    ByHand(Problem),
}

/// A whole reply.
#[derive(Debug, Default)]
pub struct WholeReply {
    pub text: String,
    pub status: Status,
    pub facts: Facts,
}
