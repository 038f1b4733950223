//! Windows through the window manager's hints (EWMH), and input through XTEST.

use std::{fs, io::IoSlice, time::Duration};

use x11rb::{
    CURRENT_TIME, NONE,
    connection::{Connection, RequestConnection},
    errors::{ConnectionError, ReplyError},
    protocol::{
        xproto::{
            Atom, AtomEnum, ClientMessageEvent, ConnectionExt, EventMask, GetPropertyReply, KEY_PRESS_EVENT,
            KEY_RELEASE_EVENT, KeyButMask, MOTION_NOTIFY_EVENT, MapState,
        },
        xtest::ConnectionExt as _,
    },
    rust_connection::RustConnection,
};

use crate::desktop::{
    WindowError, WindowResult,
    platform::{Key, Point, Rect, Window, WindowId},
};

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        _NET_CLIENT_LIST_STACKING, _NET_ACTIVE_WINDOW, _NET_WM_NAME, _NET_WM_PID, _NET_WM_STATE, _NET_WM_STATE_HIDDEN,
        _NET_WM_STATE_SKIP_TASKBAR, _NET_WM_WINDOW_TYPE, _NET_WM_WINDOW_TYPE_NORMAL,
    }
}

pub struct X11 {
    connection: RustConnection,
    root: u32,
    atoms: Atoms,
}

impl From<ConnectionError> for WindowError {
    fn from(error: ConnectionError) -> Self {
        Self::new(
            format!("lost the connection to the display: {error}"),
            "check that the desktop is still running",
        )
    }
}

impl From<ReplyError> for WindowError {
    fn from(error: ReplyError) -> Self {
        match error {
            ReplyError::ConnectionError(error) => error.into(),
            ReplyError::X11Error(_) => Self::Gone,
        }
    }
}

impl X11 {
    pub fn connect() -> WindowResult<Self> {
        let (connection, screen) = x11rb::connect(None).map_err(|error| {
            WindowError::new(format!("cannot open the display: {error}"), "check DISPLAY and XAUTHORITY")
        })?;
        let (root, atoms) = (connection.setup().roots[screen].root, Atoms::new(&connection)?.reply()?);
        Ok(Self { connection, root, atoms })
    }

    pub fn windows(&self) -> WindowResult<Vec<Window>> {
        let stack = self.numbers(self.root, self.atoms._NET_CLIENT_LIST_STACKING)?;
        stack
            .into_iter()
            .rev()
            .map(|id| self.window(id))
            .filter(|window| *window != Err(WindowError::Gone))
            .collect()
    }

    fn window(&self, id: u32) -> WindowResult<Window> {
        let atoms = &self.atoms;
        let size = self.connection.get_geometry(id)?;
        let corner = self.connection.translate_coordinates(id, self.root, 0, 0)?;
        let mapped = self.connection.get_window_attributes(id)?.reply()?.map_state == MapState::VIEWABLE;
        let (size, corner) = (size.reply()?, corner.reply()?);
        let (left, top) = (i32::from(corner.dst_x), i32::from(corner.dst_y));
        let mut title = self.property(id, atoms._NET_WM_NAME)?.value;
        if title.is_empty() {
            title = self.property(id, AtomEnum::WM_NAME.into())?.value;
        }
        let pid = self.numbers(id, atoms._NET_WM_PID)?.first().copied().unwrap_or_default();
        let (state, kinds) =
            (self.numbers(id, atoms._NET_WM_STATE)?, self.numbers(id, atoms._NET_WM_WINDOW_TYPE)?);
        Ok(Window {
            id: WindowId(id.into()),
            title: String::from_utf8_lossy(&title).into_owned(),
            pid,
            path: fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default().display().to_string(),
            bounds: Rect {
                left,
                top,
                right: left + i32::from(size.width),
                bottom: top + i32::from(size.height),
            },
            minimised: !mapped || state.contains(&atoms._NET_WM_STATE_HIDDEN),
            overlay: state.contains(&atoms._NET_WM_STATE_SKIP_TASKBAR)
                || kinds.first().is_some_and(|kind| *kind != atoms._NET_WM_WINDOW_TYPE_NORMAL),
            elevated: false,
        })
    }

    /// Asks the server, because the window manager's `_NET_ACTIVE_WINDOW` lags behind it.
    pub fn focused_window(&self) -> WindowResult<Option<WindowId>> {
        let managed = self.numbers(self.root, self.atoms._NET_CLIENT_LIST_STACKING)?;
        let mut window = self.connection.get_input_focus()?.reply()?.focus;
        while window != NONE && !managed.contains(&window) {
            window = self.connection.query_tree(window)?.reply().map_or(NONE, |tree| tree.parent);
        }
        Ok((window != NONE).then(|| WindowId(window.into())))
    }

    pub fn activate(&self, window: WindowId) -> WindowResult<()> {
        // Window managers obey a pager, where they may refuse an application.
        const PAGER: u32 = 2;
        let message = ClientMessageEvent::new(
            32,
            window.0 as u32,
            self.atoms._NET_ACTIVE_WINDOW,
            [PAGER, CURRENT_TIME, 0, 0, 0],
        );
        let mask = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        Ok(self.connection.send_event(false, self.root, mask, message)?.check()?)
    }

    pub fn move_pointer(&self, to: Point) -> WindowResult<Point> {
        let from = self.connection.query_pointer(self.root)?.reply()?;
        let (x, y) = (to.x as i16, to.y as i16);
        self.connection
            .xtest_fake_input(MOTION_NOTIFY_EVENT, 0, CURRENT_TIME, self.root, x, y, 0)?
            .check()?;
        Ok(Point { x: from.root_x.into(), y: from.root_y.into() })
    }

    pub fn modifier_held(&self) -> WindowResult<bool> {
        let modifiers = KeyButMask::SHIFT | KeyButMask::CONTROL | KeyButMask::MOD1 | KeyButMask::MOD4;
        Ok(self.connection.query_pointer(self.root)?.reply()?.mask.intersects(modifiers))
    }

    pub fn key(&self, key: Key) -> WindowResult<()> {
        const CONTROL: u32 = 0xffe3;
        const RETURN: u32 = 0xff0d;
        let symbols: &[u32] = match key {
            Key::Paste => &[CONTROL, 'v' as u32],
            Key::SelectAll => &[CONTROL, 'a' as u32],
            Key::Backspace => &[0xff08],
            Key::Enter => &[RETURN],
            Key::CtrlEnter => &[CONTROL, RETURN],
        };
        let (first, last) = (self.connection.setup().min_keycode, self.connection.setup().max_keycode);
        let map = self.connection.get_keyboard_mapping(first, last - first + 1)?.reply()?;
        let code = |symbol| {
            let position =
                map.keysyms.chunks(map.keysyms_per_keycode.into()).position(|key| key.contains(symbol));
            position.map(|position| first + position as u8).ok_or_else(|| {
                WindowError::new(
                    "the keyboard layout lacks a key that relay presses",
                    "add a Latin keyboard layout",
                )
            })
        };
        let codes = symbols.iter().map(code).collect::<WindowResult<Vec<_>>>()?;
        let presses = codes.iter().map(|code| (KEY_PRESS_EVENT, code));
        for (event, code) in presses.chain(codes.iter().rev().map(|code| (KEY_RELEASE_EVENT, code))) {
            self.connection.xtest_fake_input(event, *code, CURRENT_TIME, NONE, 0, 0, 0)?;
        }
        self.connection.get_input_focus()?.reply()?;
        Ok(())
    }

    /// The screen saver extension's `QueryInfo`. A server without it counts as long idle.
    pub fn idle(&self) -> WindowResult<Duration> {
        let Some(extension) = self.connection.extension_information("MIT-SCREEN-SAVER")? else {
            return Ok(Duration::MAX);
        };
        let request =
            [&[extension.major_opcode, 1][..], &2u16.to_ne_bytes(), &self.root.to_ne_bytes()].concat();
        let cookie = self.connection.send_request_with_reply::<u8>(&[IoSlice::new(&request)], Vec::new())?;
        let milliseconds =
            cookie.raw_reply()?.as_chunks().0.get(4).map_or(u32::MAX, |bytes| u32::from_ne_bytes(*bytes));
        Ok(Duration::from_millis(milliseconds.into()))
    }

    fn property(&self, window: u32, name: Atom) -> WindowResult<GetPropertyReply> {
        Ok(self.connection.get_property(false, window, name, AtomEnum::ANY, 0, 1 << 16)?.reply()?)
    }

    fn numbers(&self, window: u32, name: Atom) -> WindowResult<Vec<u32>> {
        Ok(self.property(window, name)?.value32().into_iter().flatten().collect())
    }
}
