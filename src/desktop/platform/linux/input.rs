//! The keyboard and the pointer on X11.

use std::{thread, time::Duration};

use x11rb::{
    CURRENT_TIME,
    connection::Connection,
    errors::ConnectionError,
    protocol::{
        screensaver::ConnectionExt as _,
        xproto::{
            ConnectionExt, EventMask, GetInputFocusReply, GrabMode, GrabStatus, KEY_PRESS_EVENT,
            KEY_RELEASE_EVENT, KeyButMask, KeyPressEvent, MOTION_NOTIFY_EVENT, ScreenSaver,
        },
        xtest::ConnectionExt as _,
    },
};

use super::x11::X11;
use crate::desktop::{
    WindowError, WindowResult,
    platform::{HeldKeys, Key, Point, WindowId, own_input},
};

/// A synchronous grab. The server queues the keys itself, so relay never sees them, and they are delivered even if
/// relay is killed.
pub struct FrozenKeyboard {
    x11: X11,
    focus: GetInputFocusReply,
    window: Option<WindowId>,
}

impl FrozenKeyboard {
    pub fn take() -> WindowResult<Option<Self>> {
        let x11 = X11::connect()?;
        let X11 { connection, root, .. } = &x11;
        let busy = KeyButMask::SHIFT
            | KeyButMask::CONTROL
            | KeyButMask::MOD1
            | KeyButMask::MOD4
            | KeyButMask::BUTTON1;
        if connection.query_pointer(*root)?.reply()?.mask.intersects(busy) {
            return Ok(None);
        }
        let grab = connection.grab_keyboard(false, *root, CURRENT_TIME, GrabMode::ASYNC, GrabMode::SYNC)?;
        if grab.reply()?.status != GrabStatus::SUCCESS {
            return Ok(None);
        }
        let (focus, window) = (connection.get_input_focus()?.reply()?, x11.focused_window()?);
        Ok(Some(Self { x11, focus, window }))
    }
}

impl HeldKeys for FrozenKeyboard {
    fn wait(&mut self, span: Duration) {
        thread::sleep(span);
    }

    fn return_focus(&mut self) {
        let Self { x11, focus, window } = self;
        let request = x11.connection.set_input_focus(focus.revert_to, focus.focus, CURRENT_TIME);
        // Only the window manager can go back to another virtual desktop.
        if request.is_ok_and(|request| request.check().is_err()) {
            // The window may have been closed.
            let _ = window.map(|window| x11.activate(window));
        }
    }
}

impl Drop for FrozenKeyboard {
    fn drop(&mut self) {
        // Disconnecting ends the grab too, but the next one could come before the server has noticed.
        let _ = self.x11.connection.ungrab_keyboard(CURRENT_TIME).map(|request| request.check());
    }
}

impl X11 {
    pub fn move_pointer(&self, to: Point) -> WindowResult<Point> {
        let from = self.connection.query_pointer(self.root)?.reply()?;
        let (x, y) = (to.x as i16, to.y as i16);
        self.connection
            .xtest_fake_input(MOTION_NOTIFY_EVENT, 0, CURRENT_TIME, self.root, x, y, 0)?
            .check()?;
        own_input::note(true);
        Ok(Point { x: from.root_x.into(), y: from.root_y.into() })
    }

    /// Sends the key straight to the focused window. One faked through XTEST would wait behind the person's.
    pub fn key(&self, key: Key) -> WindowResult<()> {
        const BACKSPACE: u32 = 0xff08;
        const RETURN: u32 = 0xff0d;
        let (state, symbol) = match key {
            Key::Paste => (KeyButMask::CONTROL, 'v' as u32),
            Key::SelectAll => (KeyButMask::CONTROL, 'a' as u32),
            Key::Backspace => (KeyButMask::default(), BACKSPACE),
            Key::Enter => (KeyButMask::default(), RETURN),
            Key::CtrlEnter => (KeyButMask::CONTROL, RETURN),
        };
        let Self { connection, root, .. } = self;
        let (first, last) = (connection.setup().min_keycode, connection.setup().max_keycode);
        let map = connection.get_keyboard_mapping(first, last - first + 1)?.reply()?;
        let place = map.keysyms.chunks(map.keysyms_per_keycode.into()).position(|key| key.contains(&symbol));
        let place = place.ok_or_else(|| {
            WindowError::new(
                "the keyboard layout lacks a key that relay presses",
                "add a Latin keyboard layout",
            )
        })?;
        // A sent key does not keep the screen from locking, as a real one would.
        if self.system_idle()? > Duration::from_secs(10) {
            connection.force_screen_saver(ScreenSaver::RESET)?.check()?;
            own_input::note(true);
        }
        let window = connection.get_input_focus()?.reply()?.focus;
        let (detail, root) = (first + place as u8, *root);
        let event =
            KeyPressEvent { detail, state, root, event: window, same_screen: true, ..Default::default() };
        for response_type in [KEY_PRESS_EVENT, KEY_RELEASE_EVENT] {
            connection.send_event(
                false,
                window,
                EventMask::NO_EVENT,
                KeyPressEvent { response_type, ..event },
            )?;
        }
        connection.get_input_focus()?.reply()?;
        Ok(())
    }

    pub fn idle(&self) -> WindowResult<Duration> {
        own_input::person_idle(|| self.system_idle())
    }

    /// A server without the screen saver extension counts as long idle.
    fn system_idle(&self) -> WindowResult<Duration> {
        match self.connection.screensaver_query_info(self.root) {
            Err(ConnectionError::UnsupportedExtension) => Ok(Duration::MAX),
            asked => Ok(Duration::from_millis(asked?.reply()?.ms_since_user_input.into())),
        }
    }
}
