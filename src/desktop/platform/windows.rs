//! Windows: Win32 for windows, keys and change events, and UI Automation for the tree.
//!
//! The two halves are independent. Where UI Automation cannot start, every window simply has no tree, and relay
//! can still raise one and paste into it.

mod automation;
mod changes;
mod input;
mod key_buffer;
mod process;
mod session;
mod top_level;

use std::{cell::RefCell, rc::Rc, time::Duration};

use windows::Win32::UI::HiDpi::{DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2, SetProcessDpiAwarenessContext};
use windows_version::OsVersion;

pub use self::changes::pump_messages;
use self::{automation::LazyClient, changes::ChangeListener, key_buffer::KeyBuffer, session::Awake};
use super::{
    HeldKeys, Key, KeyboardLoan, Node, Point, Rect, System, TreeReader, Window, WindowId, WindowReader,
    own_input, uia::Uia,
};
use crate::desktop::{WindowError, WindowResult};

pub struct Windows {
    automation: Rc<Uia<LazyClient>>,
    changes: RefCell<Option<ChangeListener>>,
    _awake: Awake,
}

impl Windows {
    pub fn connect() -> Self {
        // Otherwise a scaled display gives relay scaled coordinates, while the tree's are in real pixels. It fails
        // only when it has been set already.
        // SAFETY: it takes no pointer.
        let _ = unsafe { SetProcessDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2) };
        Self {
            automation: Rc::new(Uia(LazyClient::default())),
            changes: RefCell::new(None),
            _awake: Awake::keep(),
        }
    }

    fn started(&self) -> Option<&automation::UiaClient> {
        self.automation.0.start().as_ref().ok()
    }
}

impl System for Windows {
    fn reader(&self) -> Rc<dyn TreeReader> {
        self.automation.clone()
    }

    fn focused_window(&self) -> WindowResult<Option<WindowId>> {
        Ok(top_level::focused())
    }

    fn activate(&self, window: WindowId) -> WindowResult<()> {
        top_level::restore(window)?;
        if top_level::bring_forward(window) {
            return Ok(());
        }
        // The foreground lock yields to the process that made the last input.
        input::claim_last_input();
        if !top_level::bring_forward(window)
            && let Some(root) = self.started().and_then(|automation| automation.window(window).ok())
        {
            // UI Automation has its own way past the lock. The caller checks whether that worked.
            let _ = automation::focus(&root);
        }
        Ok(())
    }

    fn focus(&self, node: &Node) -> WindowResult<()> {
        automation::focus(node)
    }

    fn press(&self, node: &Node) -> WindowResult<()> {
        automation::press(node)
    }

    fn reveal(&self, node: &Node) -> WindowResult<Rect> {
        automation::reveal(node)
    }

    fn move_pointer(&self, to: Point) -> WindowResult<Point> {
        input::move_pointer(to)
    }

    fn borrow_keyboard(&self) -> WindowResult<Option<KeyboardLoan>> {
        KeyboardLoan::start(KeyBuffer::take)
    }

    fn has_copied(&self, window: &Window) -> WindowResult<bool> {
        Ok(top_level::clipboard_owner() == Some(window.pid))
    }

    fn key(&self, key: Key) -> WindowResult<()> {
        input::press(key)
    }

    fn idle(&self) -> WindowResult<Duration> {
        own_input::person_idle(input::idle)
    }
}

impl WindowReader for Windows {
    fn windows(&self) -> WindowResult<Vec<Window>> {
        top_level::list()
    }

    fn root(&self, window: &Window) -> WindowResult<Option<Node>> {
        top_level::responding(window.id)?;
        let Some(automation) = self.started() else { return Ok(None) };
        // Chromium builds a page's tree once a client has read a name or a role from the page.
        for page in top_level::greet_chromium(window.id) {
            let _ = automation.page(page);
        }
        automation.window(window.id).map(Some)
    }

    fn changed(&self, root: &Node, timeout: Duration) -> WindowResult<bool> {
        let pid = automation::process(root)?;
        let mut changes = self.changes.borrow_mut();
        changes.take_if(|changes| changes.pid != pid);
        Ok(changes.get_or_insert_with(|| ChangeListener::watch(pid)).wait(timeout))
    }

    fn is_locked(&self) -> bool {
        session::is_locked()
    }

    fn provider(&self, window: &Window) -> String {
        let provider = match self.automation.0.start() {
            Ok(client) => {
                let page = top_level::greet_chromium(window.id).pop().map(|page| client.page(page));
                let top = page.unwrap_or_else(|| client.window(window.id));
                top.and_then(|top| automation::provider(&top)).unwrap_or_else(|error| error.to_string())
            }
            Err(error) => format!("UI Automation did not start: {error}"),
        };
        let OsVersion { major, minor, build, .. } = OsVersion::current();
        let version = process::version(&window.path).unwrap_or("unknown".into());
        format!("Windows {major}.{minor}.{build}; app version {version}; {provider}")
    }
}

/// For a Win32 call that fails only when relay's desktop is not the one on the screen.
fn no_desktop(step: &str, error: impl std::fmt::Display) -> WindowError {
    WindowError::new(
        format!("Windows would not let relay {step}: {error}"),
        "unlock the screen, keep any Remote Desktop window open, and run relay in your own desktop session",
    )
}
