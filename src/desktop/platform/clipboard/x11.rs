//! The X11 clipboard, saved and put back byte for byte in every format.
//!
//! arboard is not used here: it restores one format only, and abandons a large transfer after a 10 ms pause.

#[path = "keeper.rs"]
pub mod keeper;

use std::{
    error::Error,
    thread,
    time::{Duration, Instant},
};

use x11rb::{
    CURRENT_TIME, NONE,
    connection::Connection,
    protocol::{
        Event,
        xproto::{
            Atom, AtomEnum, ConnectionExt, EventMask, GetPropertyReply, PropMode, Property,
            SELECTION_NOTIFY_EVENT, SelectionNotifyEvent, SelectionRequestEvent, Window,
        },
    },
    rust_connection::RustConnection,
    wrapper::ConnectionExt as _,
};

use crate::desktop::platform::linux::hidden_window;

type ClipboardResult<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// The bytes in each format.
pub type ClipboardContent = Vec<(Atom, Vec<u8>)>;

/// How long the owner of the clipboard may take over each answer.
const PATIENCE: Duration = Duration::from_secs(2);

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        CLIPBOARD, TARGETS, INCR, UTF8_STRING, MULTIPLE, TIMESTAMP, SAVE_TARGETS, DELETE,
        PLAIN: b"text/plain;charset=utf-8",
        HTML: b"text/html",
        HISTORY_HINT: b"x-kde-passwordManagerHint",
    }
}

pub struct SystemClipboard {
    connection: RustConnection,
    window: Window,
    atoms: Atoms,
}

impl SystemClipboard {
    pub fn open() -> ClipboardResult<Self> {
        let (connection, window) = hidden_window()?;
        let atoms = Atoms::new(&connection)?.reply()?;
        Ok(Self { connection, window, atoms })
    }

    pub fn text(&mut self) -> Option<String> {
        String::from_utf8(self.read(self.atoms.UTF8_STRING).ok()??).ok()
    }

    pub fn put(&mut self, text: &str, html: Option<&str>) -> ClipboardResult<()> {
        let Atoms { UTF8_STRING, PLAIN, HTML, HISTORY_HINT, .. } = self.atoms;
        let formats =
            [(UTF8_STRING, Some(text)), (PLAIN, Some(text)), (HTML, html), (HISTORY_HINT, Some("secret"))];
        Self::offer(formats.into_iter().filter_map(|(format, text)| Some((format, text?.into()))).collect())
    }

    pub fn save(&mut self) -> ClipboardContent {
        let Atoms { TARGETS, MULTIPLE, TIMESTAMP, SAVE_TARGETS, DELETE, .. } = self.atoms;
        let listed = self.read(TARGETS).ok().flatten().unwrap_or_default();
        let formats = listed.as_chunks().0.iter().map(|bytes| Atom::from_ne_bytes(*bytes));
        // An image editor offers dozens of formats, the best first, and converts to each on demand.
        let start = Instant::now();
        formats
            .filter(|format| ![TARGETS, MULTIPLE, TIMESTAMP, SAVE_TARGETS, DELETE].contains(format))
            .take_while(|_| start.elapsed() < PATIENCE)
            .filter_map(|format| Some((format, self.read(format).ok()??)))
            .collect()
    }

    pub fn restore(&mut self, content: ClipboardContent) -> ClipboardResult<()> {
        if content.is_empty() {
            return Ok(self
                .connection
                .set_selection_owner(NONE, self.atoms.CLIPBOARD, CURRENT_TIME)?
                .check()?);
        }
        keeper::start(&content).or_else(|_| Self::offer(content))
    }

    /// Offers `content` from a thread, until something else is copied.
    fn offer(content: ClipboardContent) -> ClipboardResult<()> {
        let owner = Self::own()?;
        thread::spawn(move || owner.serve(&content));
        Ok(())
    }

    fn own() -> ClipboardResult<Self> {
        let system = Self::open()?;
        system
            .connection
            .set_selection_owner(system.window, system.atoms.CLIPBOARD, CURRENT_TIME)?
            .check()?;
        Ok(system)
    }

    fn serve(&self, content: &ClipboardContent) -> ClipboardResult<()> {
        loop {
            match self.connection.wait_for_event()? {
                Event::SelectionClear(_) => return Ok(()),
                Event::SelectionRequest(request) => {
                    let SelectionRequestEvent { time, requestor, selection, target, .. } = request;
                    let property = self.answer(&request, content).map_or(NONE, |()| request.property);
                    let response_type = SELECTION_NOTIFY_EVENT;
                    let notice = SelectionNotifyEvent {
                        response_type,
                        sequence: 0,
                        time,
                        requestor,
                        selection,
                        target,
                        property,
                    };
                    self.connection.send_event(false, requestor, EventMask::NO_EVENT, notice)?;
                    // The server drops what it has not yet read from a client that closes, as this one may next.
                    self.connection.sync()?;
                }
                _ => {}
            }
        }
    }

    fn answer(&self, request: &SelectionRequestEvent, content: &ClipboardContent) -> ClipboardResult<()> {
        let SelectionRequestEvent { requestor, property, target, .. } = *request;
        if target == self.atoms.TARGETS {
            let formats: Vec<_> = content.iter().map(|(format, _)| *format).chain([target]).collect();
            self.connection.change_property32(
                PropMode::REPLACE,
                requestor,
                property,
                AtomEnum::ATOM,
                &formats,
            )?;
            return Ok(());
        }
        let (_, bytes) = content.iter().find(|(format, _)| *format == target).ok_or("no such format")?;
        self.connection.change_property8(PropMode::REPLACE, requestor, property, target, &[])?;
        // One request has a size limit, but a property has none.
        for piece in bytes.chunks(1 << 17) {
            self.connection.change_property8(PropMode::APPEND, requestor, property, target, piece)?;
        }
        Ok(())
    }

    fn read(&self, format: Atom) -> ClipboardResult<Option<Vec<u8>>> {
        let clipboard = self.atoms.CLIPBOARD;
        self.connection.convert_selection(self.window, clipboard, format, clipboard, CURRENT_TIME)?;
        let property = self.await_event(|event| match event {
            Event::SelectionNotify(notice) if notice.target == format => Some(notice.property),
            _ => None,
        })?;
        if property == NONE {
            return Ok(None);
        }
        let first = self.take_property()?;
        if first.type_ != self.atoms.INCR {
            return Ok(Some(first.value));
        }
        let mut bytes = Vec::new();
        loop {
            self.await_event(|event| {
                matches!(event, Event::PropertyNotify(change) if change.state == Property::NEW_VALUE)
                    .then_some(())
            })?;
            match self.take_property()?.value {
                piece if piece.is_empty() => return Ok(Some(bytes)),
                piece => bytes.extend(piece),
            }
        }
    }

    fn take_property(&self) -> ClipboardResult<GetPropertyReply> {
        let property = self.atoms.CLIPBOARD;
        Ok(self
            .connection
            .get_property(true, self.window, property, AtomEnum::ANY, 0, u32::MAX / 4)?
            .reply()?)
    }

    fn await_event<T>(&self, wanted: impl Fn(Event) -> Option<T>) -> ClipboardResult<T> {
        self.connection.flush()?;
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            match self.connection.poll_for_event()?.map(&wanted) {
                Some(Some(found)) => return Ok(found),
                Some(None) => {}
                None => thread::sleep(Duration::from_micros(200) + start.elapsed() / 10),
            }
        }
        Err("the app that owns the clipboard does not answer".into())
    }
}
