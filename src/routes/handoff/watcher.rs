//! Wakes on file events, and tells a finished file from one that is still being written.

use std::{
    collections::HashMap,
    ffi::OsString,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use notify::{
    Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher,
    event::{AccessKind, AccessMode, ModifyKind, RenameMode},
};
use tokio::{sync::Notify, time::timeout};

use super::message::HandoffMessage;

/// A file with no closing mark may be all that its writer meant to write, or the start of it.
const UNMARKED_WAIT: Duration = Duration::from_secs(10);
/// For a file that shows signs of being only a start.
const UNFINISHED_WAIT: Duration = Duration::from_secs(60);
/// This only guards against the loss of the event that tells of the closing.
const OPEN_WAIT: Duration = Duration::from_secs(10 * 60);

/// The last thing that happened to a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LastEvent {
    /// Its writer has yet to close it. Only Linux reports that.
    Open,
    /// It got its name by a rename, which is how careful writers finish.
    Renamed,
    Other,
}

#[derive(Default)]
struct FileEvents {
    wake: Notify,
    last_events: Mutex<HashMap<OsString, LastEvent>>,
}

pub struct FolderWatcher {
    shared: Arc<FileEvents>,
    /// Where events cannot be had, the caller's time-out does the work.
    _watcher: Option<RecommendedWatcher>,
}

impl FolderWatcher {
    pub fn watch(dir: &Path) -> Self {
        let shared = Arc::new(FileEvents::default());
        let sink = shared.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            event.into_iter().for_each(|event| sink.record(&event));
        });
        let watcher =
            watcher.and_then(|mut watcher| watcher.watch(dir, RecursiveMode::Recursive).map(|()| watcher));
        Self { shared, _watcher: watcher.ok() }
    }

    pub async fn wait(&self, at_most: Duration) {
        let _ = timeout(at_most, self.shared.wake.notified()).await;
    }

    pub fn last_event(&self, name: &str) -> LastEvent {
        let last_events = self.shared.last_events.lock().unwrap_or_else(PoisonError::into_inner);
        last_events.get(Path::new(name).as_os_str()).copied().unwrap_or(LastEvent::Other)
    }
}

impl FileEvents {
    fn record(&self, event: &Event) {
        let last_event = match event.kind {
            EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => LastEvent::Open,
            EventKind::Modify(ModifyKind::Name(RenameMode::To | RenameMode::Both)) => LastEvent::Renamed,
            EventKind::Access(AccessKind::Close(AccessMode::Write)) => LastEvent::Other,
            // Relay's own reading must not wake it.
            EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_)) => return,
            _ => LastEvent::Other,
        };
        if let Some(name) = event.paths.last().and_then(|path| path.file_name()) {
            let mut last_events = self.last_events.lock().unwrap_or_else(PoisonError::into_inner);
            match last_event {
                LastEvent::Other => last_events.remove(name),
                _ => last_events.insert(name.into(), last_event),
            };
        }
        self.wake.notify_one();
    }
}

/// How long a file must stay as it is before it counts as finished. `message` is `None` if it cannot be read, and
/// `has_paused` says that its writer has gone on after a pause before.
pub fn quiet_needed(message: Option<&HandoffMessage>, last_event: LastEvent, has_paused: bool) -> Duration {
    match message {
        Some(message) if message.is_marked() && fences_are_closed(&message.text) => Duration::ZERO,
        _ if last_event == LastEvent::Open => OPEN_WAIT,
        Some(message) if has_paused || message.body.is_empty() => UNFINISHED_WAIT,
        Some(_) if last_event == LastEvent::Renamed => Duration::ZERO,
        Some(message) if !fences_are_closed(&message.text) => UNFINISHED_WAIT,
        _ => UNMARKED_WAIT,
    }
}

fn fences_are_closed(text: &str) -> bool {
    let fences = text.lines().map(|line| line.trim_start().bytes().take_while(|byte| *byte == b'`').count());
    // A fence closes the open block only if it is as long as the one that opened it.
    let step = |open: Option<usize>, fence| open.map_or(Some(fence), |open| (fence < open).then_some(open));
    fences.filter(|length| *length >= 3).fold(None, step).is_none()
}
