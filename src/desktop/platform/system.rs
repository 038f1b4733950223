//! What each operating system provides for the accessibility back end.

use std::{rc::Rc, time::Duration};

use super::{Key, KeyboardLoan, Node, Point, Rect, TreeReader, Window, WindowId, WindowReader};
use crate::desktop::WindowResult;

pub trait System: WindowReader {
    fn reader(&self) -> Rc<dyn TreeReader>;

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

    /// Starts to hold the person's keys back. `None` while they hold a modifier, or a menu or lock screen has the keyboard.
    fn borrow_keyboard(&self) -> WindowResult<Option<KeyboardLoan>>;

    /// Whether what is on the clipboard was put there by the window's program.
    fn has_copied(&self, window: &Window) -> WindowResult<bool>;

    /// Presses and releases the key in whichever window has the focus.
    fn key(&self, key: Key) -> WindowResult<()>;

    /// How long ago the person last pressed a key or moved the pointer.
    fn idle(&self) -> WindowResult<Duration>;
}
