//! The Linux back end: windows and keys through X11, the tree through AT-SPI.

mod atspi;
mod bus;
#[cfg(debug_assertions)]
mod filter;
mod input;
mod roles;
mod x11;

use std::{cell::RefCell, collections::HashMap, env, rc::Rc, time::Duration};

use zbus::block_on;

pub use self::x11::hidden_window;
use self::{atspi::Atspi, input::FrozenKeyboard, x11::X11};
use super::{
    Key, KeyboardLoan, Node, Point, Rect, System, SystemClock, TreeReader, Window, WindowId, WindowReader,
    poll,
};
use crate::desktop::{WindowError, WindowResult};

pub struct Linux {
    x11: X11,
    atspi: Rc<Atspi>,
    #[cfg(debug_assertions)]
    filter: Option<Rc<super::uia::Uia<filter::Filter>>>,
    /// The tops of trees that were found while their window had the focus, which is the only sure way.
    frames: RefCell<HashMap<WindowId, Node>>,
}

impl Linux {
    pub fn connect() -> WindowResult<Self> {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        if is_set("WAYLAND_DISPLAY") {
            return Err(WindowError::new(
                "this is a Wayland session, which does not let relay find windows or press keys in them",
                "use a chat in the browser, such as `claude-web`, an agent or api app, or an X11 session",
            ));
        }
        if !is_set("DISPLAY") {
            return Err(WindowError::new(
                "there is no desktop here: DISPLAY is not set",
                "run relay on the desktop that shows the app, or fill the seat with an agent or api app",
            ));
        }
        let atspi = Rc::<Atspi>::default();
        Ok(Self {
            x11: X11::connect()?,
            #[cfg(debug_assertions)]
            filter: is_set("RELAY_TEST_UIA")
                .then(|| Rc::new(super::uia::Uia(filter::Filter::new(atspi.clone())))),
            atspi,
            frames: RefCell::default(),
        })
    }
}

impl System for Linux {
    fn reader(&self) -> Rc<dyn TreeReader> {
        #[cfg(debug_assertions)]
        if let Some(filter) = &self.filter {
            return filter.clone();
        }
        self.atspi.clone()
    }

    fn focused_window(&self) -> WindowResult<Option<WindowId>> {
        self.x11.focused_window()
    }

    fn activate(&self, window: WindowId) -> WindowResult<()> {
        self.x11.activate(window)
    }

    fn focus(&self, node: &Node) -> WindowResult<()> {
        block_on(self.atspi.accessible(node)?.focus())
    }

    fn press(&self, node: &Node) -> WindowResult<()> {
        block_on(self.atspi.accessible(node)?.press())
    }

    fn reveal(&self, node: &Node) -> WindowResult<Rect> {
        block_on(self.atspi.accessible(node)?.reveal())
    }

    fn move_pointer(&self, to: Point) -> WindowResult<Point> {
        self.x11.move_pointer(to)
    }

    fn borrow_keyboard(&self) -> WindowResult<Option<KeyboardLoan>> {
        KeyboardLoan::start(FrozenKeyboard::take)
    }

    fn has_copied(&self, window: &Window) -> WindowResult<bool> {
        self.x11.has_copied(window.id)
    }

    fn key(&self, key: Key) -> WindowResult<()> {
        self.x11.key(key)
    }

    fn idle(&self) -> WindowResult<Duration> {
        self.x11.idle()
    }
}

impl WindowReader for Linux {
    fn windows(&self) -> WindowResult<Vec<Window>> {
        self.x11.windows()
    }

    fn root(&self, window: &Window) -> WindowResult<Option<Node>> {
        // A desktop with no accessibility bus has no trees.
        let Ok(bus) = self.atspi.bus() else { return Ok(None) };
        let (is_focused, mut frames) = (self.focused_window()? == Some(window.id), self.frames.borrow_mut());
        if !is_focused && let Some(known) = frames.get(&window.id) {
            return Ok(Some(known.clone()));
        }
        // Twins in one place differ only in the focus, which their app reports a moment late.
        let mut likeliest = Vec::new();
        poll(&SystemClock, Duration::from_secs(is_focused.into()), || {
            likeliest = block_on(atspi::frames(bus, window, is_focused))?;
            Ok((likeliest.len() < 2).then_some(()))
        })?;
        let frame = likeliest.into_iter().next();
        frames.extend(frame.clone().filter(|_| is_focused).map(|frame| (window.id, frame)));
        Ok(frame)
    }

    fn changed(&self, root: &Node, timeout: Duration) -> WindowResult<bool> {
        self.atspi.bus()?.changed(root.handle(), timeout)
    }

    #[cfg(debug_assertions)]
    fn is_locked(&self) -> bool {
        self.filter.is_some() && filter::fault("locked").is_some()
    }

    fn provider(&self, window: &Window) -> String {
        #[cfg(debug_assertions)]
        if let Some(filter) = &self.filter {
            return filter.0.counts();
        }
        let toolkit =
            || block_on(self.atspi.accessible(&self.root(window)?.ok_or(WindowError::Gone)?)?.toolkit());
        format!("AT-SPI; {}", toolkit().unwrap_or("no tree".into()))
    }
}
