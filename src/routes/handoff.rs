//! The `handoff` route: a request is a Markdown file in the reader's inbox, and the reply is one in ours.

pub mod compose;
pub mod folder;
pub mod git;
pub mod message;
#[cfg(test)]
mod tests;
mod watcher;

use std::{collections::HashSet, path::PathBuf, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;

use self::{
    compose::Envelope,
    folder::{DONE, HandoffFile, HandoffFolder, done_path, name_of, paths_in},
    git::{Git, GitError},
    message::{END, HandoffMessage, HeaderKey},
};
use super::route::{Capabilities, Delivery, Prompt, Route, Seating, WholeReply};
use crate::{
    config::app::handoff::{FolderSync, HandoffSettings, Language, Party},
    model::{Facts, Failure, Problem, Setting, TurnEvent, text},
};

const WITHDRAWN: &str = "-withdrawn";
/// How long a stop waits for git to take a request back.
const WITHDRAW_WAIT: Duration = Duration::from_secs(6);
/// How long an answer waits for git to move its files to `done/`.
const TIDY_WAIT: Duration = Duration::from_secs(15);
/// The most notes that one seat makes about files that are not its replies.
const MOST_NOTES: usize = 20;

struct HandoffRoute {
    dir: PathBuf,
    uses_git: bool,
    asker: Party,
    reader: Party,
    language: Language,
    seating: Seating,
    folder: Option<HandoffFolder>,
    open: Option<HandoffBookmark>,
    /// The ids of this seat's requests that want no reply any more.
    closed: Vec<String>,
    /// The hashes of the replies that were taken.
    taken: HashSet<String>,
    /// The last reply that was taken, with its path in the inbox.
    last_reply: Option<(String, HandoffMessage)>,
    notes: HashSet<String>,
}

/// How far a request has got.
#[derive(Clone, Default, Serialize, Deserialize)]
struct HandoffBookmark {
    id: String,
    path: String,
    posted: bool,
    picked_up: bool,
    /// The reply's path, recorded before it moves to `done/`.
    reply: Option<String>,
}

pub(super) fn open(
    name: &str,
    settings: &HandoffSettings,
    seating: Seating,
) -> Result<Box<dyn Route>, Problem> {
    let party = |given: &Option<Party>, default: &str| {
        let unfit = |error: String| Problem::new(error).help("set `to` in the app's entry");
        given.clone().map_or_else(|| default.parse().map_err(unfit), Ok)
    };
    let (asker, reader) = (party(&settings.from, "relay")?, party(&settings.to, name)?);
    if asker.inbox() == reader.inbox() {
        let message = format!("`{name}` would send its requests to itself");
        return Err(Problem::new(message).help("give `from` and `to` different names"));
    }
    Ok(Box::new(HandoffRoute {
        dir: seating.config.home.resolve(&settings.dir),
        uses_git: settings.sync == FolderSync::Git,
        asker,
        reader,
        language: settings.language,
        seating,
        folder: None,
        open: None,
        closed: Vec::new(),
        taken: HashSet::new(),
        last_reply: None,
        notes: HashSet::new(),
    }))
}

#[async_trait]
impl Route for HandoffRoute {
    fn capabilities(&self) -> Capabilities {
        Capabilities { outlives: true, ..Capabilities::default() }
    }

    async fn ready(&mut self) -> Result<String, Problem> {
        let mut found = self.dir.join(self.reader.inbox()).display().to_string();
        if let Some(git) = self.check().await? {
            git.remote_tip().await.map_err(GitError::problem)?;
            found += &format!(", on {}", git.name());
        }
        let inbox = self.asker.inbox();
        match paths_in(&self.dir, &inbox).filter(|path| !is_readme(path)).count() {
            0 => Ok(found),
            count => {
                Ok(format!("{found}; {inbox}/ holds {} that no turn has taken", text::count(count, "file")))
            }
        }
    }

    async fn deliver(&mut self, prompt: &Prompt<'_>) -> Result<Delivery, Failure> {
        // A person may answer this turn by hand, and the last reply's continuation would then replace theirs.
        self.last_reply = None;
        let Seating { run, seat, options, ledger, .. } = &self.seating;
        let topic = ledger.run(run).map_err(Failure::NotSent)?.topic;
        let envelope = Envelope {
            asker: self.asker.clone(),
            reader: self.reader.clone(),
            id: prompt.id.clone(),
            subject: compose::subject(prompt.instruction, topic.as_deref()),
            target: options.dir.as_ref().map_or("-".into(), |dir| dir.display().to_string()),
            language: self.language,
        };
        let draft = envelope.request(&format!("{run}/{seat}"), options, prompt.text);
        let path = self.folder().await.map_err(Failure::NotSent)?.path_for(&draft);
        if prompt.watch.stopped() {
            return Err(Failure::Stopped);
        }
        self.open =
            Some(HandoffBookmark { id: prompt.id.clone(), path: path.clone(), ..HandoffBookmark::default() });
        self.mark(prompt, |_| {});
        let written = || prompt.watch.signal(TurnEvent::Milestone("written".into()));
        match self.folder().await.map_err(Failure::NotSent)?.post(&path, &draft.text, true, written).await {
            Ok(()) => self.mark(prompt, |bookmark| bookmark.posted = true),
            Err(GitError::Unsure(problem)) => return Err(Failure::Unknown(problem)),
            Err(error) => {
                self.open = None;
                return Err(Failure::NotSent(error.problem()));
            }
        };
        if self.uses_git {
            prompt.watch.signal(TurnEvent::Milestone("pushed".into()));
        }
        Ok(Delivery::Sent)
    }

    async fn reply(&mut self, prompt: &Prompt<'_>) -> Result<WholeReply, Failure> {
        if self.open.as_ref().is_none_or(|open| open.id != prompt.id) {
            let bookmark = prompt.bookmark.clone().and_then(|bookmark| serde_json::from_value(bookmark).ok());
            self.open = Some(
                bookmark.ok_or_else(|| Failure::NotSent(Problem::new("the request was never written")))?,
            );
        }
        prompt.watch.signal(TurnEvent::Progress(format!("waiting for a reply in {}/", self.asker.inbox())));
        loop {
            let folder = self.folder().await.map_err(Failure::Unknown)?;
            let (synced, conflict) = (folder.sync().await, folder.conflict());
            conflict.into_iter().for_each(|conflict| self.note(prompt, conflict));
            match synced {
                Ok(()) => self.track(prompt)?,
                Err(GitError::Passing(problem)) => {
                    self.note(prompt, format!("Still trying: {}", problem.message))
                }
                Err(error) => return Err(Failure::Unknown(error.problem())),
            }
            if let Some(answer) = self.collect(prompt).await? {
                return Ok(answer);
            }
            let folder = self.folder().await.map_err(Failure::Unknown)?;
            if let Some(file) = folder.unfinished().find(|file| file.answers(&prompt.id)) {
                let progress = format!("{} does not end with {END} yet, so its writer may go on", file.path);
                prompt.watch.signal(TurnEvent::Progress(progress));
            }
            folder.wait().await;
        }
    }

    async fn grown(&mut self) -> Option<String> {
        let (folder, (path, reply)) = (self.folder.as_mut()?, self.last_reply.as_mut()?);
        let files = folder.files(&self.asker.inbox()).await;
        let file = files.iter().chain(folder.unfinished()).find(|file| file.path == *path)?.clone();
        let whole = reply.continued_by(file.readable()?)?;
        // A file that stayed would be added again at the next look.
        folder.tidy(&[file], None).await.ok()?;
        *reply = whole;
        Some(reply.body.clone())
    }

    async fn late_arrivals(&mut self) -> Vec<String> {
        let Some(folder) = &mut self.folder else { return Vec::new() };
        let mut files = folder.files(&self.asker.inbox()).await;
        files.extend(folder.unfinished().cloned());
        files.iter().filter_map(|file| self.lateness(file)).take(MOST_NOTES).collect()
    }

    async fn cancel(&mut self) -> Option<String> {
        let HandoffBookmark { id, path, .. } = self.open.take()?;
        self.closed.push(id);
        let (reader, folder) = (&self.reader, self.folder.as_mut()?);
        match timeout(WITHDRAW_WAIT, folder.withdraw(&path, WITHDRAWN)).await {
            Ok(Ok(true)) => None,
            Ok(Ok(false)) => {
                Some(format!("`{reader}` may have picked up {path}, and may still be working on it"))
            }
            Ok(Err(error)) => Some(format!("{path} could not be taken back: {}", error.problem().message)),
            Err(_) => {
                Some(format!("{path} could not be taken back in time, so `{reader}` may still act on it"))
            }
        }
    }
}

impl HandoffRoute {
    /// Changes nothing on the disk, so that `relay doctor` can ask.
    async fn check(&self) -> Result<Option<Git>, Problem> {
        // Only the last part is made, so that a misspelt path or a missing drive is noticed.
        if !self.dir.is_dir()
            && (self.dir.exists() || !self.dir.parent().is_some_and(|parent| parent.is_dir()))
        {
            let message = format!("there is no folder {}", self.dir.display());
            return Err(Problem::new(message).help("make it, or correct the app's `dir`"));
        }
        Ok(if self.uses_git { Some(Git::open(&self.dir, &self.seating.run).await?) } else { None })
    }

    async fn folder(&mut self) -> Result<&mut HandoffFolder, Problem> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => HandoffFolder::open(
                &self.dir,
                &[self.asker.inbox(), self.reader.inbox()],
                self.check().await?,
            )?,
        };
        Ok(self.folder.insert(folder))
    }

    fn mark(&mut self, prompt: &Prompt, change: impl FnOnce(&mut HandoffBookmark)) {
        if let Some(bookmark) = &mut self.open {
            change(bookmark);
            prompt.watch.signal(TurnEvent::Bookmark(json!(bookmark)));
        }
    }

    /// Looks at where the request is.
    fn track(&mut self, prompt: &Prompt) -> Result<(), Failure> {
        let (Some(folder), Some(open)) = (&self.folder, &self.open) else { return Ok(()) };
        let filed = |suffix| folder.has(&done_path(&open.path, suffix, |_| false), true);
        if open.picked_up || open.reply.is_some() || folder.has(&open.path, true) {
            return Ok(());
        }
        let fault = match () {
            () if filed(WITHDRAWN) => {
                Failure::Failed(Problem::new("the request was taken back before it was picked up"))
            }
            () if open.posted || filed("") => {
                prompt.watch.signal(TurnEvent::Milestone("picked up".into()));
                self.mark(prompt, |bookmark| bookmark.picked_up = true);
                return Ok(());
            }
            () => Failure::Unknown(Problem::new(format!(
                "relay ended while it posted {}, which is not there",
                open.path
            ))),
        };
        self.open = None;
        Err(fault)
    }

    /// Takes the reply, if it has come, and deals with whatever else is in the inbox.
    async fn collect(&mut self, prompt: &Prompt<'_>) -> Result<Option<WholeReply>, Failure> {
        let (inbox, open) = (self.asker.inbox(), self.open.clone().unwrap_or_default());
        let folder = self.folder().await.map_err(Failure::Unknown)?;
        let mut files = Vec::new();
        if let Some(path) = &open.reply {
            files.extend(folder.filed_reply(path, &prompt.id).await);
        }
        files.extend(folder.files(&inbox).await);
        let (mut answer, mut handled) = (None, Vec::new());
        for file in files {
            if let Some(message) = file.readable().filter(|_| answer.is_none() && file.answers(&prompt.id)) {
                answer = Some(self.take(prompt, &file, message));
            } else if let Some(note) = self.lateness(&file) {
                self.note(prompt, note);
            } else {
                self.explain(prompt, &file).into_iter().for_each(|note| self.note(prompt, note));
                continue;
            }
            handled.extend((!file.path.starts_with(DONE)).then_some(file));
        }
        let request = answer.is_some().then_some(&*open.path);
        let tidied =
            timeout(TIDY_WAIT, self.folder().await.map_err(Failure::Unknown)?.tidy(&handled, request)).await;
        let tidied = tidied.map_err(|_| "git took too long".into());
        if let Err(why) = tidied.and_then(|tidied| tidied.map_err(|error| error.problem().message)) {
            self.note(prompt, format!("Handled files could not be moved to {DONE}/: {why}"));
        }
        self.open.take_if(|_| answer.is_some());
        Ok(answer)
    }

    fn take(&mut self, prompt: &Prompt, file: &HandoffFile, message: &HandoffMessage) -> WholeReply {
        if self.open.as_ref().is_some_and(|open| open.reply.is_none()) {
            self.mark(prompt, |bookmark| bookmark.reply = Some(file.path.clone()));
            prompt.watch.signal(TurnEvent::Milestone("answered".into()));
        }
        self.closed.push(prompt.id.clone());
        self.taken.insert(message.hash());
        self.last_reply = Some((file.path.clone(), message.clone()));
        let model = Setting {
            requested: self.seating.options.model.clone(),
            observed: message.field(HeaderKey::Model).map(Into::into),
        };
        WholeReply {
            // A bare "done" says all that it has to say in its header.
            text: if message.body.is_empty() { &message.text } else { &message.body }.clone(),
            status: message.status().unwrap_or_default(),
            facts: Facts { model, folder: Some(self.dir.display().to_string()), ..Facts::default() },
        }
    }

    /// What to say of a file that names a request of this seat which wants no reply any more.
    fn lateness(&self, file: &HandoffFile) -> Option<String> {
        let message = file.readable().filter(|message| self.closed.iter().any(|id| message.names(id)))?;
        let what = if self.taken.contains(&message.hash()) { "a duplicate" } else { "a late reply" };
        Some(format!("{} is {what}, and answers nothing.", file.path))
    }

    /// Why a file stays in the inbox, unless another seat or run may be waiting for it.
    fn explain(&self, prompt: &Prompt, file: &HandoffFile) -> Option<String> {
        let why = match &*file.message {
            Err(problem) => problem.to_string(),
            Ok(_) if is_readme(&file.path) => return None,
            Ok(message) if message.names(&prompt.id) => {
                format!("its kind is `{}`, not done, question or aborted", message.kind().unwrap_or_default())
            }
            Ok(message) => match message.id() {
                Some(id) if self.is_awaited(&id) => return None,
                Some(id) => format!("it is late or unmatched: nothing here waits for the request `{id}`"),
                None => "it is unmatched: it gives no request ID".into(),
            },
        };
        Some(format!("{} was not taken as a reply: {why}.", file.path))
    }

    fn is_awaited(&self, id: &str) -> bool {
        let ledger = &self.seating.ledger;
        let runs = ledger.unended_runs().unwrap_or_default().into_iter().filter(|run| id.starts_with(run));
        let mut turns = runs.flat_map(|run| ledger.turns(&run).unwrap_or_default());
        turns.any(|turn| {
            turn.turn.state.is_open() && turn.bookmark.is_some_and(|bookmark| bookmark["id"] == id)
        })
    }

    fn note(&mut self, prompt: &Prompt, note: String) {
        if self.notes.len() < MOST_NOTES && self.notes.insert(note.clone()) {
            prompt.watch.signal(TurnEvent::Progress(note.clone()));
            prompt.watch.signal(TurnEvent::Note(note));
        }
    }
}

fn is_readme(path: &str) -> bool {
    name_of(path).to_lowercase().starts_with("readme")
}
