//! What a server remembers between its starts: the pending request, and the runs of each thread.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    config::app::handoff::Party,
    ledger::Ledger,
    model::{Exchange, Problem, SingleSend},
    routes::handoff::{compose::Envelope, folder::write_whole, message::hash},
};

/// A request that is owed a reply. It is noted before the request is taken, so that no crash can lose it.
#[derive(Serialize, Deserialize)]
pub struct PendingRequest {
    pub envelope: Envelope,
    pub path: String,
    /// A reply goes back the way that its request came.
    pub upstream: bool,
    pub wants_reply: bool,
    /// The key of its run.
    pub key: String,
    pub thread: Option<String>,
}

pub struct ServerState {
    dir: PathBuf,
    ledger: Ledger,
    _lock: File,
}

impl ServerState {
    pub fn open(ledger: &Ledger, folder: &Path, name: &Party) -> Result<Self, Problem> {
        let inbox = folder.canonicalize().unwrap_or(folder.into()).join(name.inbox());
        let (home, name) = (ledger.home(), hash(&inbox.to_string_lossy()));
        let lock = home.lock_file(&format!("handoff-{name}"))?;
        lock.try_lock().map_err(|_| {
            Problem::new(format!("another relay is answering {}", inbox.display()))
                .help("end it with `relay stop`")
        })?;
        Ok(Self { dir: home.folder(Path::new("handoff").join(name))?, ledger: ledger.clone(), _lock: lock })
    }

    pub fn pending(&self) -> Option<PendingRequest> {
        serde_json::from_slice(&fs::read(self.dir.join("in-hand.json")).ok()?).ok()?
    }

    pub fn set_pending(&self, request: Option<&PendingRequest>) -> Result<(), Problem> {
        self.write("in-hand.json", &serde_json::json!(request).to_string())
    }

    /// The conversation that a request in `thread` continues. Runs that were forgotten are left out.
    pub fn conversation(&self, thread: Option<&str>) -> SingleSend {
        let runs = self.runs(thread);
        let turns = runs.iter().filter_map(|run| self.ledger.report(run).ok()?.turns.pop());
        turns.fold(
            SingleSend { first_run: runs.first().cloned(), ..SingleSend::default() },
            |mut send, turn| {
                let reply = turn.answer().map(String::from);
                send.history.extend(reply.map(|reply| Exchange {
                    prompt: turn.prompt,
                    media: Vec::new(),
                    reply,
                }));
                SingleSend { session: turn.facts.session.or(send.session), ..send }
            },
        )
    }

    pub fn remember(&self, thread: &str, run: &str) -> Result<(), Problem> {
        let mut runs = self.runs(Some(thread));
        runs.push(run.into());
        runs.dedup();
        self.write(&hash(thread), &runs.join("\n"))
    }

    fn runs(&self, thread: Option<&str>) -> Vec<String> {
        let runs = thread.and_then(|thread| fs::read_to_string(self.dir.join(hash(thread))).ok());
        runs.unwrap_or_default().lines().map(String::from).collect()
    }

    fn write(&self, name: &str, text: &str) -> Result<(), Problem> {
        write_whole(&self.dir.join(name), text).map_err(|error| Problem::unwritable(&self.dir, &error))
    }
}
