//! The thin layer between the driver and an operating system's windows, accessibility tree and keyboard.
//!
//! A back end reports and acts, and never judges. It is made and used on one thread that is not the runtime's, so
//! its calls may block, but each must give up with [`WindowError::Hung`] after about [`CALL_TIMEOUT`].

mod element;
#[cfg(target_os = "linux")]
mod linux;
mod window;
#[cfg(windows)]
mod windows;

use std::time::Duration;

#[cfg(windows)]
pub(super) use self::windows::pump_messages;
pub use self::{
    element::{Element, Node, Tree},
    window::{Point, Rect, Window, WindowId},
};
#[cfg(not(any(target_os = "linux", windows)))]
use super::WindowError;
use super::WindowResult;
pub use crate::config::app::desktop::{Key, Role, Selector};

/// How long one call into another process may take.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(10);

pub trait Platform {
    /// The top-level windows, minimised ones included, frontmost first.
    fn windows(&self) -> WindowResult<Vec<Window>>;

    /// The window that key presses would reach at this moment.
    fn focused_window(&self) -> WindowResult<Option<WindowId>>;

    /// Asks for the window to be restored, raised and focused. The driver checks whether it was.
    fn activate(&self, window: WindowId) -> WindowResult<()>;

    /// The top of the window's tree, or `None` if it has none. Each call nudges an app that builds its tree lazily.
    fn root(&self, window: &Window) -> WindowResult<Option<Node>>;

    /// The elements in `scopes`, themselves included, that match any of `selectors`: scope by scope, in document
    /// order. With `last`, only that many from the end. Narrow the search natively, then let [`Element::matches`]
    /// decide. A scope or element that vanishes meanwhile is left out.
    fn find(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>>;

    /// The element as it is now, never from a cache.
    fn element(&self, node: &Node) -> WindowResult<Element>;

    /// `None` at the top. It may lead above [`Platform::root`]; the driver stops there.
    fn parent(&self, node: &Node) -> WindowResult<Option<Node>>;

    fn children(&self, node: &Node) -> WindowResult<Vec<Node>>;

    /// The element and everything below it. Text is in the names of [`Role::Text`] leaves.
    fn tree(&self, node: &Node) -> WindowResult<Tree>;

    /// What a text box holds, with a line break between paragraphs.
    fn value(&self, node: &Node) -> WindowResult<String>;

    /// Gives the element the keyboard focus within its window.
    fn focus(&self, node: &Node) -> WindowResult<()>;

    /// Performs the element's default action, with no key press or pointer movement.
    fn press(&self, node: &Node) -> WindowResult<()>;

    /// Scrolls the element into view and says where it is on the screen.
    fn reveal(&self, node: &Node) -> WindowResult<Rect>;

    /// Moves the pointer without clicking, and returns where it was.
    fn move_pointer(&self, to: Point) -> WindowResult<Point>;

    /// Whether Shift, Ctrl, Alt or the logo key is down, which would change the meaning of a key press.
    fn modifier_held(&self) -> WindowResult<bool>;

    /// Presses and releases the key in whichever window has the focus.
    fn key(&self, key: Key) -> WindowResult<()>;

    /// The time since the last key press or pointer movement, relay's own included.
    fn idle(&self) -> WindowResult<Duration>;

    /// Blocks until the tree under `root` may have changed since the last call, or for `timeout`, and says which.
    /// The first call subscribes. False alarms and missed changes are both tolerated, because the driver also polls.
    fn changed(&self, root: &Node, timeout: Duration) -> WindowResult<bool>;
}

/// Connects to this machine's desktop. Call it on the thread that will use the result.
pub fn connect() -> WindowResult<Box<dyn Platform>> {
    #[cfg(target_os = "linux")]
    return Ok(Box::new(linux::Linux::connect()?));
    #[cfg(windows)]
    return Ok(Box::new(windows::Windows::connect()));
    #[cfg(not(any(target_os = "linux", windows)))]
    Err(WindowError::new(
        "relay cannot drive windows on this operating system",
        "carry the text by hand, or fill the seat with an agent, api or mailbox app",
    ))
}
