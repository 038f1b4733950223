//! A handoff folder: the files on this disk and, with git, those on the upstream.

use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;

use super::{
    compose::HandoffDraft,
    git::{Git, GitError, GitFiles},
    message::{HandoffMessage, hash},
    watcher::{FolderWatcher, quiet_needed},
};
use crate::model::{Problem, text};

pub const DONE: &str = "done";
/// Network shares report no file events.
const DISK_POLL: Duration = Duration::from_secs(2);
/// One write can take several steps, but no longer than this.
const PAUSE: Duration = Duration::from_secs(1);
/// Fetches follow a change closely, and then thin out.
const FETCH_PAUSES: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(10));

/// A message file, as it was read.
#[derive(Clone)]
pub struct HandoffFile {
    /// Within the handoff folder, with a slash.
    pub path: String,
    /// Its blob, if it is on the upstream.
    pub blob: Option<String>,
    pub message: Arc<Result<HandoffMessage, Problem>>,
}

impl HandoffFile {
    fn new(path: &str, blob: Option<String>, text: Result<String, Problem>) -> Self {
        Self {
            path: path.into(),
            blob,
            message: text.map(|text| HandoffMessage::read(name_of(path), &text)).into(),
        }
    }

    pub fn readable(&self) -> Option<&HandoffMessage> {
        (*self.message).as_ref().ok()
    }

    pub fn answers(&self, id: &str) -> bool {
        self.readable().is_some_and(|message| message.names(id) && message.is_reply())
    }

    pub fn place(&self) -> (&str, Option<&str>) {
        (&self.path, self.blob.as_deref())
    }
}

/// A file on this disk as it was last read.
struct DiskFile {
    file: HandoffFile,
    stamp: (u64, Option<SystemTime>),
    since: Instant,
    /// Whether an earlier state of it had stood for a while.
    has_paused: bool,
    is_finished: bool,
}

pub struct HandoffFolder {
    dir: PathBuf,
    pub git: Option<Git>,
    watcher: FolderWatcher,
    on_disk: HashMap<String, DiskFile>,
    blobs: HashMap<String, HandoffFile>,
    next_look: Instant,
    next_fetch: Instant,
    active_at: Instant,
    synced: Result<(), GitError>,
}

impl HandoffFolder {
    /// Makes the folders that are missing.
    pub fn open(dir: &Path, inboxes: &[String], git: Option<Git>) -> Result<Self, Problem> {
        for name in inboxes.iter().map(String::as_str).chain(["to_human", DONE]) {
            let path = dir.join(spelling(dir, name));
            fs::create_dir_all(&path).map_err(|error| Problem::unwritable(&path, &error))?;
        }
        let (now, watcher, (on_disk, blobs)) =
            (Instant::now(), FolderWatcher::watch(dir), Default::default());
        Ok(Self {
            dir: dir.into(),
            git,
            watcher,
            on_disk,
            blobs,
            next_look: now,
            next_fetch: now,
            active_at: now,
            synced: Ok(()),
        })
    }

    /// Waits until something may have changed.
    pub async fn wait(&self) {
        let next = if self.git.is_some() { self.next_look.min(self.next_fetch) } else { self.next_look };
        self.watcher.wait(next.saturating_duration_since(Instant::now())).await;
    }

    /// Fetches, if it is time to, and says how the last fetch went.
    pub async fn sync(&mut self) -> Result<(), GitError> {
        let Some(git) = self.git.as_mut().filter(|_| self.next_fetch <= Instant::now()) else {
            return self.synced.clone();
        };
        self.synced = git.fetch().await;
        self.next_fetch =
            Instant::now() + (self.active_at.elapsed() / 5).clamp(FETCH_PAUSES.0, FETCH_PAUSES.1);
        self.synced.clone()
    }

    /// Why the working tree could not follow the upstream, once.
    pub fn conflict(&mut self) -> Option<String> {
        self.git.as_mut()?.conflict.take()
    }

    /// The finished files in `inbox`, in the order of their names.
    pub async fn files(&mut self, inbox: &str) -> Vec<HandoffFile> {
        self.read_disk(inbox);
        let finished = self.on_disk.values().filter(|seen| seen.is_finished);
        let mut files: Vec<HandoffFile> = finished.map(|seen| seen.file.clone()).collect();
        if let Some(git) = &self.git {
            let mut known = std::mem::take(&mut self.blobs);
            for (path, blob) in git.files.iter().filter(|(path, _)| is_message_in(inbox, path)) {
                let file = match known.remove(path).filter(|file| file.blob.as_ref() == Some(blob)) {
                    Some(file) => file,
                    None => HandoffFile::new(path, Some(blob.clone()), git.read(path, blob).await),
                };
                files.push(file.clone());
                self.blobs.insert(path.clone(), file);
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }

    /// The files that the last call of [`Self::files`] left out, because their writers may go on.
    pub fn unfinished(&self) -> impl Iterator<Item = &HandoffFile> {
        self.on_disk.values().filter(|seen| !seen.is_finished).map(|seen| &seen.file)
    }

    fn read_disk(&mut self, inbox: &str) {
        let (now, mut known) = (Instant::now(), std::mem::take(&mut self.on_disk));
        self.next_look = now + DISK_POLL;
        let is_tracked = |path: &String| {
            self.git
                .as_ref()
                .is_some_and(|git| git.files.contains_key(path) || git.checked_out.contains_key(path))
        };
        for path in paths_in(&self.dir, inbox).filter(|path| !is_tracked(path)) {
            // A link could lead to any file of the user's.
            let Some(details) = self.dir.join(&path).symlink_metadata().ok().filter(fs::Metadata::is_file)
            else {
                continue;
            };
            let stamp = (details.len(), details.modified().ok());
            let read = || HandoffFile::new(&path, None, text::read(&self.dir.join(&path), text::INPUT_BYTES));
            let (file, since, has_paused) = match known.remove(&path) {
                None => (read(), now, false),
                Some(last) if last.stamp != stamp => {
                    (read(), now, last.has_paused || last.stamp.0 > 0 && now - last.since > PAUSE)
                }
                // Windows may refuse to open a file for as long as its writer has it.
                Some(last) if last.file.message.is_err() => (read(), last.since, last.has_paused),
                Some(last) => (last.file, last.since, last.has_paused),
            };
            let finished =
                since + quiet_needed(file.readable(), self.watcher.last_event(name_of(&path)), has_paused);
            if finished > now {
                self.next_look = self.next_look.min(finished);
            }
            self.on_disk
                .insert(path, DiskFile { file, stamp, since, has_paused, is_finished: finished <= now });
        }
    }

    /// The reply to the request `id` that has been moved from `path` to `done/`.
    pub async fn filed_reply(&self, path: &str, id: &str) -> Option<HandoffFile> {
        let name = name_of(path);
        let stem = format!("{DONE}/{}", name.rsplit_once('.').map_or(name, |(stem, _)| stem));
        let on_disk = paths_in(&self.dir, DONE).filter(|path| path.starts_with(&stem));
        let read = |path: String| {
            HandoffFile::new(&path, None, text::read(&self.dir.join(&path), text::INPUT_BYTES))
        };
        let mut files: Vec<HandoffFile> = on_disk.map(read).collect();
        if let Some(git) = &self.git {
            for (path, blob) in git.files.iter().filter(|(path, _)| path.starts_with(&stem)) {
                files.push(HandoffFile::new(path, None, git.read(path, blob).await));
            }
        }
        files.into_iter().find(|file| file.answers(id))
    }

    /// Whether a file is at `path`, on the upstream or else on this disk.
    pub fn has(&self, path: &str, upstream: bool) -> bool {
        match self.git.as_ref().filter(|_| upstream) {
            Some(git) => git.files.contains_key(path),
            None => self.dir.join(path).exists(),
        }
    }

    /// Where `draft` will go. An inbox that exists keeps its letter case.
    pub fn path_for(&self, draft: &HandoffDraft) -> String {
        let upstream =
            self.git.iter().flat_map(|git| git.files.keys()).filter_map(|path| path.split('/').next());
        let inbox = upstream.map(String::from).find(|folder| folder.to_lowercase() == draft.inbox);
        format!("{}/{}", inbox.unwrap_or_else(|| spelling(&self.dir, &draft.inbox)), draft.name)
    }

    /// Puts a whole file at `path`, unless one of that name is there or in `done/` already. `written` is
    /// called once the text is stored on this machine.
    pub async fn post(
        &mut self,
        path: &str,
        text: &str,
        upstream: bool,
        written: impl FnOnce(),
    ) -> Result<(), GitError> {
        let handled = format!("{DONE}/{}", name_of(path));
        self.fetch_soon();
        let Some(git) = self.git.as_mut().filter(|_| upstream) else {
            let target = self.dir.join(path);
            if !target.exists() && !self.dir.join(handled).exists() {
                write_whole(&target, text)
                    .map_err(|error| GitError::Lasting(Problem::unwritable(&target, &error)))?;
            }
            written();
            return Ok(());
        };
        let blob = git.store(text).await?;
        written();
        let add = |files: &GitFiles| {
            let is_new = !files.contains_key(path) && !files.contains_key(&handled);
            Vec::from_iter(is_new.then(|| (path.to_owned(), Some(blob.clone()))))
        };
        git.push(&format!("Add {path}"), add).await.map(drop)
    }

    /// Moves each file to `done/`, with `suffix` added to its name, and says whether any was there to move.
    /// A file on the upstream is moved only if it still has the blob that is given for it.
    pub async fn move_to_done(
        &mut self,
        files: &[(&str, Option<&str>)],
        suffix: &str,
    ) -> Result<bool, GitError> {
        self.fetch_soon();
        let mut moved = false;
        for (path, _) in files.iter().filter(|(_, blob)| blob.is_none()) {
            let target = self.dir.join(done_path(path, suffix, |path| self.dir.join(path).exists()));
            // Git removes a folder when its last file goes.
            moved |= fs::create_dir_all(self.dir.join(DONE))
                .and_then(|()| claim(&self.dir.join(path), &target))
                .map_err(|error| GitError::Lasting(Problem::unwritable(&target, &error)))?;
        }
        let tracked = || files.iter().filter_map(|(path, blob)| Some((*path, (*blob)?)));
        let (Some(git), Some((first, _))) = (&mut self.git, tracked().next()) else { return Ok(moved) };
        let moves = |files: &GitFiles| {
            let present =
                tracked().filter(|(path, blob)| files.get(*path).is_some_and(|found| found == blob));
            let edits = present.flat_map(|(path, blob)| {
                [
                    (path.into(), None),
                    (done_path(path, suffix, |path| files.contains_key(path)), Some(blob.into())),
                ]
            });
            edits.collect()
        };
        Ok(git.push(&format!("Move {first} to {DONE}/"), moves).await? || moved)
    }

    /// Moves one of relay's own requests to `done/`, and says whether it was still waiting to be picked up.
    pub async fn withdraw(&mut self, path: &str, suffix: &str) -> Result<bool, GitError> {
        if let Some(git) = &mut self.git {
            git.fetch().await?;
        }
        let Some(blob) = self.blob_of(path) else { return Ok(false) };
        self.move_to_done(&[(path, blob.as_deref())], suffix).await
    }

    /// Moves `replies` to `done/`, with the request that they answer if its reader left it behind.
    pub async fn tidy(&mut self, replies: &[HandoffFile], request: Option<&str>) -> Result<(), GitError> {
        let request = request.and_then(|path| Some((path, self.blob_of(path)?)));
        let request = request.as_ref().map(|(path, blob)| (*path, blob.as_deref()));
        let files: Vec<_> = replies.iter().map(HandoffFile::place).chain(request).collect();
        if files.is_empty() { Ok(()) } else { self.move_to_done(&files, "").await.map(drop) }
    }

    /// The blob of a request of relay's, where it needs one, or `None` if the upstream has no such file.
    fn blob_of(&self, path: &str) -> Option<Option<String>> {
        self.git.as_ref().map_or(Some(None), |git| git.files.get(path).cloned().map(Some))
    }

    fn fetch_soon(&mut self) {
        self.active_at = Instant::now();
        self.next_fetch = self.next_fetch.min(self.active_at + FETCH_PAUSES.0);
    }
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A place in `done/` that overwrites nothing.
pub fn done_path(path: &str, suffix: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let (stem, extension) = name_of(path).rsplit_once('.').unwrap_or((name_of(path), "md"));
    let mut place = format!("{DONE}/{stem}{suffix}.{extension}");
    while is_taken(&place) {
        place = format!("{DONE}/{stem}{suffix}-{}.{extension}", &hash(&place)[..6]);
    }
    place
}

/// Moves a file, unless another party does. Windows renames through a handle, so two that try at once both succeed
/// unless a lock keeps them apart.
fn claim(file: &Path, target: &Path) -> io::Result<bool> {
    let held = fs::File::open(file);
    if held.as_ref().is_ok_and(|held| matches!(held.try_lock(), Err(fs::TryLockError::WouldBlock))) {
        return Ok(false);
    }
    match fs::rename(file, target) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        renamed => renamed.map(|()| true),
    }
}

/// Writes a file so that no reader sees a part of it, even after a power cut.
pub fn write_whole(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_file_name(format!(".{:016x}.tmp", fastrand::u64(..)));
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = fs::File::create_new(&draft)?;
    let written = file.write_all(text.as_bytes()).and_then(|()| file.sync_all());
    drop(file);
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// The paths of the message files in `inbox` on this disk.
pub fn paths_in(dir: &Path, inbox: &str) -> impl Iterator<Item = String> {
    let folders = names_in(dir).filter(move |folder| folder.to_lowercase() == inbox);
    let paths =
        folders.flat_map(|folder| names_in(&dir.join(&folder)).map(move |name| format!("{folder}/{name}")));
    paths.filter(|path| is_message_in(inbox, path))
}

fn is_message_in(inbox: &str, path: &str) -> bool {
    let Some((folder, name)) = path.split_once('/') else { return false };
    let is_text = [".md", ".markdown", ".txt"].iter().any(|ending| name.to_lowercase().ends_with(ending));
    folder.to_lowercase() == inbox && is_text && !name.starts_with(['.', '~']) && !name.contains('/')
}

fn names_in(dir: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(dir).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok())
}

fn spelling(dir: &Path, folder: &str) -> String {
    names_in(dir).find(|name| name.to_lowercase() == folder).unwrap_or_else(|| folder.into())
}
