//! Standard output. A result waits for its reader as long as it takes, but not past a stop.

use std::{
    io::{self, BufWriter, Write},
    sync::{OnceLock, mpsc},
    thread,
    time::Duration,
};

use serde::Serialize;

use super::stderr;
use crate::{model::text, runner::KillSwitch};

/// After a stop, a reader must take [`PIECE_BYTES`] in this time.
const PATIENCE: Duration = Duration::from_secs(1);
const PIECE_BYTES: usize = 64 << 10;

static SWITCH: OnceLock<KillSwitch> = OnceLock::new();

/// Lets `switch` end a write that is stalled. Until this is called, a signal does that by ending the process.
pub fn give_up_at(switch: &KillSwitch) {
    SWITCH.get_or_init(|| switch.clone());
}

/// Writes `text` made printable, with a closing line break.
pub fn write_text(text: &str) -> io::Result<()> {
    let end = if text.ends_with('\n') { "" } else { "\n" };
    write(|output| write!(output, "{}{end}", text::printable(text)))
}

/// Writes JSON as it is made, since a run's prompts together can be many times the size of all that it holds.
pub fn write_json(value: &impl Serialize) -> io::Result<()> {
    write(|output| {
        serde_json::to_writer_pretty(EscapedJson(output), value)?;
        writeln!(output)
    })
}

fn write(produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // On one terminal, the result follows the progress.
    stderr::flush();
    let output: Box<dyn Write> = match SWITCH.get() {
        Some(switch) => Box::new(StoppableOutput::open(switch)),
        None => Box::new(io::stdout()),
    };
    let mut output = BufWriter::with_capacity(PIECE_BYTES, output);
    let written = produce(&mut output).and_then(|()| output.flush());
    // Dropping it whole would try a failed write again.
    drop(output.into_parts());
    written
}

/// Escapes the control characters that JSON itself allows. It is given whole characters.
struct EscapedJson<'a>(&'a mut dyn Write);

impl Write for EscapedJson<'_> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        if !json.iter().any(text::may_act_on_terminal) {
            return self.0.write_all(json).map(|()| json.len());
        }
        let mut rest = str::from_utf8(json).map_err(io::Error::other)?;
        while let Some((at, character)) = text::find_acting_on_terminal(rest) {
            write!(self.0, "{}\\u{:04x}", &rest[..at], u32::from(character))?;
            rest = &rest[at + character.len_utf8()..];
        }
        self.0.write_all(rest.as_bytes()).map(|()| json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Has another thread write each piece, so that the wait for it can be given up.
struct StoppableOutput {
    switch: &'static KillSwitch,
    pieces: mpsc::Sender<Vec<u8>>,
    results: mpsc::Receiver<io::Result<()>>,
}

impl StoppableOutput {
    fn open(switch: &'static KillSwitch) -> Self {
        let ((pieces, waiting), (done, results)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        thread::spawn(move || {
            let mut output = io::stdout().lock();
            for piece in waiting {
                let _ = done.send(output.write_all(&piece).and_then(|()| output.flush()));
            }
        });
        Self { switch, pieces, results }
    }
}

impl Write for StoppableOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = bytes.len().min(PIECE_BYTES);
        self.pieces.send(bytes[..length].into()).map_err(io::Error::other)?;
        loop {
            let is_stopped = self.switch.stopped_by().is_some();
            match self.results.recv_timeout(PATIENCE) {
                Ok(written) => return written.map(|()| length),
                Err(_) if is_stopped => return Err(io::Error::other("nothing is reading it")),
                Err(_) => {}
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
