//! Windows, through the window manager's hints (EWMH).

use std::{error::Error, fs, time::Duration};

use x11rb::{
    CURRENT_TIME, NONE,
    connection::Connection,
    errors::{ConnectionError, ReplyError},
    protocol::xproto::{
        Atom, AtomEnum, ClientMessageEvent, ConnectionExt, CreateWindowAux, EventMask, GetPropertyReply,
        MapState, WindowClass,
    },
    rust_connection::RustConnection,
};

use crate::desktop::{
    WindowError, WindowResult,
    platform::{Rect, SystemClock, Window, WindowId, poll},
};

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        _NET_CLIENT_LIST_STACKING, _NET_ACTIVE_WINDOW, _NET_WM_NAME, _NET_WM_PID, _NET_WM_STATE, _NET_WM_STATE_HIDDEN,
        _NET_WM_STATE_SKIP_TASKBAR, _NET_WM_WINDOW_TYPE, _NET_WM_WINDOW_TYPE_NORMAL,
        _NET_CURRENT_DESKTOP, _NET_WM_DESKTOP, CLIPBOARD,
    }
}

pub struct X11 {
    pub(super) connection: RustConnection,
    pub(super) root: u32,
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

/// A connection with an invisible window, as a client needs to own a selection or to receive one.
pub fn hidden_window() -> Result<(RustConnection, u32), Box<dyn Error + Send + Sync>> {
    let (connection, screen) = x11rb::connect(None)?;
    let (window, root) = (connection.generate_id()?, connection.setup().roots[screen].root);
    let events = CreateWindowAux::new().event_mask(EventMask::PROPERTY_CHANGE);
    connection.create_window(0, window, root, 0, 0, 1, 1, 0, WindowClass::INPUT_ONLY, 0, &events)?;
    Ok((connection, window))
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
            ..Window::default()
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
        const EVERY_DESKTOP: u32 = u32::MAX;
        let (window, atoms) = (window.0 as u32, &self.atoms);
        let current = self.numbers(self.root, atoms._NET_CURRENT_DESKTOP)?;
        let desktop = self.numbers(window, atoms._NET_WM_DESKTOP)?.pop();
        let Some(desktop) = desktop.filter(|desktop| *desktop != EVERY_DESKTOP && current != [*desktop])
        else {
            return self.ask_manager(window, atoms._NET_ACTIVE_WINDOW, PAGER);
        };
        // Some only flash a window that is on another virtual desktop.
        self.ask_manager(self.root, atoms._NET_CURRENT_DESKTOP, desktop)?;
        self.ask_manager(window, atoms._NET_ACTIVE_WINDOW, PAGER)?;
        // The focus moves before the other desktop's windows are hidden. This hint changes afterwards.
        let is_done = || Ok((self.numbers(self.root, atoms._NET_ACTIVE_WINDOW)? == [window]).then_some(()));
        poll(&SystemClock, Duration::from_secs(1), is_done).map(drop)
    }

    fn ask_manager(&self, window: u32, request: Atom, argument: u32) -> WindowResult<()> {
        let message = ClientMessageEvent::new(32, window, request, [argument, CURRENT_TIME, 0, 0, 0]);
        let mask = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        Ok(self.connection.send_event(false, self.root, mask, message)?.check()?)
    }

    /// The ids of one client's windows differ only in their low bits.
    pub fn has_copied(&self, window: WindowId) -> WindowResult<bool> {
        let owner = self.connection.get_selection_owner(self.atoms.CLIPBOARD)?.reply()?.owner;
        Ok((owner ^ window.0 as u32) & !self.connection.setup().resource_id_mask == 0)
    }

    fn property(&self, window: u32, name: Atom) -> WindowResult<GetPropertyReply> {
        Ok(self.connection.get_property(false, window, name, AtomEnum::ANY, 0, 1 << 16)?.reply()?)
    }

    fn numbers(&self, window: u32, name: Atom) -> WindowResult<Vec<u32>> {
        Ok(self.property(window, name)?.value32().into_iter().flatten().collect())
    }
}
