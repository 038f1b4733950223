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

use std::{
    cell::{OnceCell, RefCell},
    time::Duration,
};

use windows::Win32::UI::HiDpi::{DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2, SetProcessDpiAwarenessContext};
use windows_version::OsVersion;

pub use self::changes::pump_messages;
use self::{automation::Client, changes::Changes, key_buffer::KeyBuffer, session::Awake};
use super::{
    Element, Key, Node, Point, Reader, Rect, Selector, System, Tree, Window, WindowId,
    keyboard::{self, KeyboardLoan},
    uia::Uia,
};
use crate::desktop::{WindowError, WindowResult};

pub struct Windows {
    automation: OnceCell<uiautomation::Result<Uia<Client>>>,
    changes: RefCell<Option<Changes>>,
    _awake: Awake,
}

impl Windows {
    pub fn connect() -> Self {
        // Otherwise a scaled display gives relay scaled coordinates, while the tree's are in real pixels. It fails
        // only when it has been set already.
        // SAFETY: it takes no pointer.
        let _ = unsafe { SetProcessDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2) };
        Self { automation: OnceCell::new(), changes: RefCell::new(None), _awake: Awake::keep() }
    }

    fn start(&self) -> &uiautomation::Result<Uia<Client>> {
        let start =
            || Client::start().inspect_err(|error| log::warn!("UI Automation did not start: {error}"));
        self.automation.get_or_init(|| start().map(Uia))
    }

    fn started(&self) -> Option<&Uia<Client>> {
        self.start().as_ref().ok()
    }

    /// Every node comes from UI Automation, so it is there whenever a node is.
    fn automation(&self) -> WindowResult<&Uia<Client>> {
        self.started().ok_or(WindowError::Gone)
    }
}

impl System for Windows {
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
            && let Some(root) = self.started().and_then(|automation| automation.0.window(window).ok())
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
        keyboard::person_idle(input::idle)
    }
}

impl Reader for Windows {
    fn windows(&self) -> WindowResult<Vec<Window>> {
        top_level::list()
    }

    fn root(&self, window: &Window) -> WindowResult<Option<Node>> {
        top_level::responding(window.id)?;
        let Some(automation) = self.started() else { return Ok(None) };
        // Chromium builds a page's tree once a client has read a name or a role from the page.
        for page in top_level::greet_chromium(window.id) {
            let _ = automation.0.page(page);
        }
        automation.0.window(window.id).map(Some)
    }

    fn find(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>> {
        self.automation()?.find(scopes, selectors, last)
    }

    fn element(&self, node: &Node) -> WindowResult<Element> {
        self.automation()?.element(node)
    }

    fn parent(&self, node: &Node) -> WindowResult<Option<Node>> {
        self.automation()?.parent(node)
    }

    fn children(&self, node: &Node) -> WindowResult<Vec<Node>> {
        self.automation()?.children(node)
    }

    fn siblings(&self, parent: &Node, child: &Node, earlier: usize) -> WindowResult<(Vec<Node>, Vec<Node>)> {
        self.automation()?.siblings(parent, child, earlier)
    }

    fn tree(&self, node: &Node) -> WindowResult<Tree> {
        self.automation()?.tree(node)
    }

    fn value(&self, node: &Node) -> WindowResult<String> {
        self.automation()?.value(node)
    }

    fn changed(&self, root: &Node, timeout: Duration) -> WindowResult<bool> {
        let pid = automation::process(root)?;
        let mut changes = self.changes.borrow_mut();
        changes.take_if(|changes| changes.pid != pid);
        Ok(changes.get_or_insert_with(|| Changes::watch(pid)).wait(timeout))
    }

    fn is_locked(&self) -> bool {
        session::is_locked()
    }

    fn provider(&self, window: &Window) -> String {
        let provider = match self.start() {
            Ok(Uia(client)) => {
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
