//! What each operating system provides for the accessibility back end, besides reading.

use std::time::Duration;

use super::{Key, Node, Point, Reader, Rect, WindowId};
use crate::desktop::WindowResult;

pub trait System: Reader {
    /// The window that key presses would reach at this moment.
    fn focused_window(&self) -> WindowResult<Option<WindowId>>;

    /// Asks for the window to be restored, raised and focused. The caller checks whether it was.
    fn activate(&self, window: WindowId) -> WindowResult<()>;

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
}
