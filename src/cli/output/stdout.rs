//! Standard output. A result waits for its reader as long as it takes, but not past a stop.

use std::{
    borrow::Cow,
    io::{self, Write},
    sync::{OnceLock, mpsc},
    thread,
    time::Duration,
};

use super::stderr;
use crate::runner::KillSwitch;

/// After a stop, a reader must take [`PIECE_BYTES`] in this time.
const PATIENCE: Duration = Duration::from_secs(1);
const PIECE_BYTES: usize = 64 << 10;

static SWITCH: OnceLock<KillSwitch> = OnceLock::new();

/// Lets `switch` end a write that is stalled. Until this is called, a signal does that by ending the process.
pub fn give_up_at(switch: &KillSwitch) {
    SWITCH.get_or_init(|| switch.clone());
}

/// Writes text that is safe already, with a closing line break.
pub fn write(text: Cow<str>) -> io::Result<()> {
    // On one terminal, the result follows the progress.
    stderr::flush();
    let Some(switch) = SWITCH.get() else { return write_pieces(&text, || {}) };
    let ((sender, progress), text) = (mpsc::channel(), text.into_owned());
    thread::spawn(move || sender.send(Some(write_pieces(&text, || drop(sender.send(None))))));
    loop {
        let is_stopped = switch.stopped_by().is_some();
        match progress.recv_timeout(PATIENCE) {
            Ok(Some(written)) => return written,
            Err(_) if is_stopped => return Err(io::Error::other("nothing is reading it")),
            _ => {}
        }
    }
}

fn write_pieces(text: &str, on_piece: impl Fn()) -> io::Result<()> {
    let (mut output, mut rest) = (io::stdout().lock(), text);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        output.write_all(piece.as_bytes())?;
        on_piece();
    }
    output.write_all(if text.ends_with('\n') { b"" } else { b"\n" }).and_then(|()| output.flush())
}
