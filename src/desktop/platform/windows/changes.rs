//! Waking when an app's tree changes.
//!
//! These are WinEvents, which Chromium and the standard controls raise beside UI Automation's own events. The
//! system delivers them, so neither subscribing nor leaving calls into an app that may be hung.

use std::{
    cell::Cell,
    sync::mpsc::{self, Receiver, Sender, SyncSender, TryRecvError},
    thread,
    time::Duration,
};

use windows::Win32::{
    Foundation::HWND,
    UI::{
        Accessibility::{HWINEVENTHOOK, SetWinEventHook, UnhookWinEvent},
        WindowsAndMessaging::{
            DispatchMessageW, EVENT_OBJECT_CREATE, EVENT_OBJECT_LIVEREGIONCHANGED, EVENT_OBJECT_NAMECHANGE,
            EVENT_OBJECT_STATECHANGE, MSG, MsgWaitForMultipleObjects, OBJID_CARET, OBJID_CURSOR, PM_REMOVE,
            PeekMessageW, QS_ALLINPUT, WINEVENT_OUTOFCONTEXT,
        },
    },
};

/// Ranges of events. The one between them, a change of location, comes with every scroll and animation.
const EVENTS: [(u32, u32); 2] = [
    (EVENT_OBJECT_CREATE, EVENT_OBJECT_STATECHANGE),
    (EVENT_OBJECT_NAMECHANGE, EVENT_OBJECT_LIVEREGIONCHANGED),
];

thread_local! {
    /// The callback has no argument of ours, and runs on the thread that set the hook.
    static SEEN: Cell<bool> = Cell::default();
}

/// A thread that listens to one process until this is dropped.
pub struct ChangeListener {
    pub pid: u32,
    seen: Receiver<()>,
    _listening: Sender<()>,
}

impl ChangeListener {
    pub fn watch(pid: u32) -> Self {
        let (tell, seen) = mpsc::sync_channel(1);
        let (listening, dropped) = mpsc::channel();
        thread::spawn(move || listen(pid, &tell, &dropped));
        Self { pid, seen, _listening: listening }
    }

    pub fn wait(&self, timeout: Duration) -> bool {
        self.seen.recv_timeout(timeout).is_ok()
    }
}

fn listen(pid: u32, tell: &SyncSender<()>, dropped: &Receiver<()>) {
    // A hook that could not be set leaves the driver's polling.
    // SAFETY: the callback has the required signature, and out of context no module is needed.
    let hooks = EVENTS.map(|(first, last)| unsafe {
        SetWinEventHook(first, last, None, Some(note), pid, 0, WINEVENT_OUTOFCONTEXT)
    });
    while dropped.try_recv() == Err(TryRecvError::Empty) {
        pump_messages(Duration::from_millis(500));
        if SEEN.take() {
            // A full channel already says that something changed.
            let _ = tell.try_send(());
        }
    }
    for hook in hooks {
        // SAFETY: this thread set the hook.
        let _ = unsafe { UnhookWinEvent(hook) };
    }
}

extern "system" fn note(
    _: HWINEVENTHOOK,
    _event: u32,
    _: HWND,
    object: i32,
    _child: i32,
    _thread: u32,
    _time: u32,
) {
    if object != OBJID_CARET.0 && object != OBJID_CURSOR.0 {
        SEEN.set(true);
    }
}

/// Waits up to `timeout` for messages to this thread, and delivers them. Hooks and hotkeys both depend on it.
pub fn pump_messages(timeout: Duration) {
    let mut message = MSG::default();
    // SAFETY: they use only `message` and this thread's own queue.
    unsafe {
        MsgWaitForMultipleObjects(None, false, timeout.as_millis() as u32, QS_ALLINPUT);
        while PeekMessageW(&raw mut message, None, 0, 0, PM_REMOVE).as_bool() {
            DispatchMessageW(&raw const message);
        }
    }
}

#[cfg(test)]
mod tests {
    use windows::Win32::UI::{
        Accessibility::NotifyWinEvent,
        WindowsAndMessaging::{EVENT_OBJECT_REORDER, GetDesktopWindow, OBJID_CLIENT},
    };

    use super::*;

    #[test]
    fn an_event_of_the_watched_process_ends_the_wait() {
        let changes = ChangeListener::watch(std::process::id());
        // The hook is set on another thread, so the first events may be missed.
        let woken = (0..600).any(|_| {
            // SAFETY: they take no pointer.
            unsafe { NotifyWinEvent(EVENT_OBJECT_REORDER, GetDesktopWindow(), OBJID_CLIENT.0, 0) };
            changes.wait(Duration::from_millis(100))
        });
        assert!(woken);
    }
}
