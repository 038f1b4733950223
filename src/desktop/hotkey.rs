//! The global stop hotkey.
//!
//! The system gives a hotkey to one process. That one also holds a file lock, which is how the others know that
//! it is a relay that will stop their runs too, and not some other program. They take over when it ends.

use std::{
    env,
    fs::{File, TryLockError},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError},
    thread,
    time::Duration,
};

use global_hotkey::{Error, GlobalHotKeyEvent, GlobalHotKeyManager, HotKeyState, hotkey::HotKey};

use crate::{config::Home, model::Problem};

/// How soon a process notices that the holder has ended.
const RETRY: Duration = Duration::from_millis(50);
/// How soon the holder notices that it should let go. A press wakes it at once.
const RELEASE_CHECK: Duration = Duration::from_millis(500);

/// Holds the hotkey until it is dropped.
pub struct Hotkey {
    _holding: Sender<()>,
}

impl Hotkey {
    /// Calls `pressed` from another thread at each press. If another relay process holds the hotkey, this one
    /// takes it over when that process ends. An error means that no relay process can hold it.
    pub fn hold(
        home: &Home,
        keys: &str,
        pressed: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self, Problem> {
        let display = display().map_err(Problem::new)?;
        let hotkey: HotKey = keys.parse().map_err(|error| Problem::new(format!("{error}")))?;
        let claim =
            HotkeyClaim { hotkey, home: home.clone(), lock: format!("hotkey-{}-{display}", hotkey.id()) };
        let (report, first_attempt) = mpsc::channel();
        let (holding, dropped) = mpsc::channel();
        // Windows delivers a hotkey to the thread that registered it.
        thread::spawn(move || claim.keep(&report, &dropped, pressed));
        first_attempt.recv().unwrap_or_else(|_| Err(Problem::new("its thread crashed")))?;
        Ok(Self { _holding: holding })
    }
}

struct HotkeyClaim {
    hotkey: HotKey,
    home: Home,
    /// The name of the lock that the holder has.
    lock: String,
}

struct HeldHotkey {
    _manager: GlobalHotKeyManager,
    _lock: File,
}

impl HotkeyClaim {
    fn keep(&self, report: &Sender<Result<(), Problem>>, dropped: &Receiver<()>, pressed: impl Fn()) {
        let mut held = match self.attempt() {
            Ok(held) => held,
            Err(problem) => return drop(report.send(Err(problem))),
        };
        let _ = report.send(Ok(()));
        while held.is_none() && dropped.recv_timeout(RETRY) == Err(RecvTimeoutError::Timeout) {
            held = self.attempt().ok().flatten();
        }
        while dropped.try_recv() == Err(TryRecvError::Empty) {
            if next_event().is_some_and(|event| event.state == HotKeyState::Pressed) {
                pressed();
            }
        }
    }

    /// `None` while another relay process has the hotkey.
    fn attempt(&self) -> Result<Option<HeldHotkey>, Problem> {
        let unlockable = |error| Problem::new(format!("cannot lock a file in RELAY_HOME: {error}"));
        // Attempts take turns, so that nobody takes one that is about to fail for a holder. The locks are released
        // by closing them, because `File::unlock` fails under Wine.
        let turn = self.home.lock_file(&format!("{}-turn", self.lock))?;
        turn.lock().map_err(unlockable)?;
        let lock = self.home.lock_file(&self.lock)?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(HeldHotkey { _manager: self.register().map_err(refusal)?, _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(unlockable(error)),
        }
    }

    fn register(&self) -> Result<GlobalHotKeyManager, Error> {
        let manager = GlobalHotKeyManager::new()?;
        // A holder that has just died loses its file lock a moment before its hotkey.
        let mut retries = 0..4;
        loop {
            match manager.register(self.hotkey) {
                Err(Error::AlreadyRegistered(_)) if retries.next().is_some() => thread::sleep(RETRY),
                outcome => return outcome.map(|()| manager),
            }
        }
    }
}

fn refusal(error: Error) -> Problem {
    match error {
        Error::AlreadyRegistered(_) => {
            Problem::new("another program has it, or a relay with another RELAY_HOME")
                .help("choose another `stop_hotkey` in safety.json")
        }
        error => Problem::new(error.to_string()),
    }
}

#[cfg(windows)]
fn next_event() -> Option<GlobalHotKeyEvent> {
    let events = GlobalHotKeyEvent::receiver();
    if events.is_empty() {
        super::platform::pump_messages(RELEASE_CHECK);
    }
    events.try_recv().ok()
}

#[cfg(not(windows))]
fn next_event() -> Option<GlobalHotKeyEvent> {
    GlobalHotKeyEvent::receiver().recv_timeout(RELEASE_CHECK).ok()
}

/// A name for the keyboard that this process would listen to, or why there is none.
fn display() -> Result<String, String> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if cfg!(windows) {
        return Ok("windows".into());
    }
    if cfg!(not(target_os = "linux")) {
        return Err("relay has no global hotkey on this operating system".into());
    }
    // Through XWayland it would register, and then fire only over some of the windows.
    if variable("WAYLAND_DISPLAY").is_some() {
        return Err("Wayland does not let a program listen for keys in other windows".into());
    }
    let display = variable("DISPLAY").ok_or("there is no display")?;
    // The library reports success when it cannot reach the display.
    #[cfg(target_os = "linux")]
    x11rb::connect(None).map_err(|error| format!("cannot reach the display {display}: {error}"))?;
    Ok(display.replace(|character: char| !character.is_ascii_alphanumeric(), "_"))
}
