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

use super::message::{END, HandoffMessage};

/// The last thing that happened to a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Touch {
    /// Its writer has yet to close it. Only Linux reports that.
    Open,
    /// It got its name by a rename, which is how careful writers finish.
    Renamed,
    Other,
}

#[derive(Default)]
struct Shared {
    wake: Notify,
    touches: Mutex<HashMap<OsString, Touch>>,
}

pub struct Arrivals {
    shared: Arc<Shared>,
    /// Where events cannot be had, the caller's time-out does the work.
    _watcher: Option<RecommendedWatcher>,
}

impl Arrivals {
    pub fn watch(dir: &Path) -> Self {
        let shared = Arc::new(Shared::default());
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

    pub fn touch(&self, name: &str) -> Touch {
        let touches = self.shared.touches.lock().unwrap_or_else(PoisonError::into_inner);
        touches.get(Path::new(name).as_os_str()).copied().unwrap_or(Touch::Other)
    }
}

impl Shared {
    fn record(&self, event: &Event) {
        let touch = match event.kind {
            EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => Touch::Open,
            EventKind::Modify(ModifyKind::Name(RenameMode::To | RenameMode::Both)) => Touch::Renamed,
            EventKind::Access(AccessKind::Close(AccessMode::Write)) => Touch::Other,
            // Relay's own reading must not wake it.
            EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_)) => return,
            _ => Touch::Other,
        };
        if let Some(name) = event.paths.last().and_then(|path| path.file_name()) {
            let mut touches = self.touches.lock().unwrap_or_else(PoisonError::into_inner);
            match touch {
                Touch::Other => touches.remove(name),
                _ => touches.insert(name.into(), touch),
            };
        }
        self.wake.notify_one();
    }
}

/// How long a file must stay as it is before it counts as finished. `text` is `None` if it cannot be read.
pub fn quiet_needed(text: Option<&str>, touch: Touch) -> Duration {
    let seconds = match (text, touch) {
        (Some(text), _) if text.trim_end().ends_with(END) && fences_are_closed(text) => 0.0,
        (_, Touch::Open) => 60.0,
        (Some(text), _) if HandoffMessage::read("", text).body.is_empty() => 10.0,
        (Some(_), Touch::Renamed) => 0.0,
        (Some(text), _) if text.ends_with('\n') && fences_are_closed(text) => 2.0,
        _ => 5.0,
    };
    Duration::from_secs_f64(seconds)
}

fn fences_are_closed(text: &str) -> bool {
    let fences = text.lines().map(|line| line.trim_start().bytes().take_while(|byte| *byte == b'`').count());
    let close = |open: usize, fence: usize| {
        if open == 0 {
            fence
        } else if fence >= open {
            0
        } else {
            open
        }
    };
    fences.filter(|length| *length >= 3).fold(0, close) == 0
}
