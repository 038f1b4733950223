//! The Linux back end: windows and keys through X11, the tree through AT-SPI.

mod atspi;
mod bus;
#[cfg(debug_assertions)]
mod filter;
mod input;
mod roles;
mod x11;

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    env,
    rc::Rc,
    time::Duration,
};

use zbus::block_on;

use self::{atspi::Accessible, bus::Bus, input::FrozenKeyboard, x11::X11};
use super::{
    Element, Key, Node, Point, Reader, Rect, Selector, System, Tree, Window, WindowId, keyboard::KeyboardLoan,
};
use crate::desktop::{WindowError, WindowResult};

pub fn connect() -> WindowResult<Rc<dyn System>> {
    let linux = Linux::connect()?;
    #[cfg(debug_assertions)]
    if env::var_os("RELAY_TEST_UIA").is_some() {
        return Ok(Rc::new(filter::Filter::new(linux)));
    }
    Ok(Rc::new(linux))
}

struct Linux {
    x11: X11,
    bus: OnceCell<Bus>,
    /// The tops of trees that were found while their window had the focus, which is the only sure way.
    frames: RefCell<HashMap<WindowId, Node>>,
}

impl Linux {
    fn connect() -> WindowResult<Self> {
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
        Ok(Self { x11: X11::connect()?, bus: OnceCell::new(), frames: RefCell::default() })
    }

    fn bus(&self) -> WindowResult<&Bus> {
        match self.bus.get() {
            Some(bus) => Ok(bus),
            None => block_on(Bus::connect()).map(|bus| self.bus.get_or_init(|| bus)),
        }
    }

    fn accessible<'a>(&'a self, node: &Node) -> WindowResult<Accessible<'a>> {
        Ok(Accessible::of(self.bus()?, node))
    }
}

impl System for Linux {
    fn focused_window(&self) -> WindowResult<Option<WindowId>> {
        self.x11.focused_window()
    }

    fn activate(&self, window: WindowId) -> WindowResult<()> {
        self.x11.activate(window)
    }

    fn focus(&self, node: &Node) -> WindowResult<()> {
        block_on(self.accessible(node)?.focus())
    }

    fn press(&self, node: &Node) -> WindowResult<()> {
        block_on(self.accessible(node)?.press())
    }

    fn reveal(&self, node: &Node) -> WindowResult<Rect> {
        block_on(self.accessible(node)?.reveal())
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

impl Reader for Linux {
    fn windows(&self) -> WindowResult<Vec<Window>> {
        self.x11.windows()
    }

    fn root(&self, window: &Window) -> WindowResult<Option<Node>> {
        // A desktop with no accessibility bus has no trees.
        let Ok(bus) = self.bus() else { return Ok(None) };
        let (is_focused, mut frames) = (self.focused_window()? == Some(window.id), self.frames.borrow_mut());
        if !is_focused && let Some(known) = frames.get(&window.id) {
            return Ok(Some(known.clone()));
        }
        let frame = block_on(atspi::frame(bus, window, is_focused))?;
        frames.extend(frame.clone().filter(|_| is_focused).map(|frame| (window.id, frame)));
        Ok(frame)
    }

    fn find(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>> {
        block_on(atspi::find(self.bus()?, scopes, selectors, last.unwrap_or(usize::MAX)))
    }

    fn element(&self, node: &Node) -> WindowResult<Element> {
        block_on(self.accessible(node)?.element())
    }

    fn parent(&self, node: &Node) -> WindowResult<Option<Node>> {
        block_on(self.accessible(node)?.parent())
    }

    fn children(&self, node: &Node) -> WindowResult<Vec<Node>> {
        Ok(block_on(self.accessible(node)?.children())?.iter().map(Accessible::node).collect())
    }

    fn tree(&self, node: &Node) -> WindowResult<Tree> {
        block_on(self.accessible(node)?.tree())
    }

    fn value(&self, node: &Node) -> WindowResult<String> {
        block_on(self.accessible(node)?.value())
    }

    fn changed(&self, root: &Node, timeout: Duration) -> WindowResult<bool> {
        self.bus()?.changed(root.handle(), timeout)
    }

    fn provider(&self, window: &Window) -> String {
        let toolkit = || block_on(self.accessible(&self.root(window)?.ok_or(WindowError::Gone)?)?.toolkit());
        format!("AT-SPI; {}", toolkit().unwrap_or("no tree".into()))
    }
}
