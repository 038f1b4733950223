//! `RELAY_LOG`: a log of what relay does, for finding faults.
//!
//! A record names runs, seats, apps, states and sizes. It never holds the text of a prompt or a reply, so the
//! records of libraries, which may, are left out.

use std::{
    env,
    fs::File,
    io::{self, Seek, SeekFrom, Write},
    panic,
    sync::{Mutex, PoisonError},
};

use log::LevelFilter;

use crate::{config::Home, model::Problem};

const VARIABLE: &str = "RELAY_LOG";

static RUN_LOG: Mutex<RunLog> = Mutex::new(RunLog { run: None, file: None, unwritten: Vec::new() });

/// The log of a detached run. Its file is made for the first record, once the run has an id.
struct RunLog {
    run: Option<(Home, String)>,
    file: Option<File>,
    unwritten: Vec<u8>,
}

/// Passes each record to a function, or with none to [`RUN_LOG`].
struct LogWriter(Option<fn(&str)>);

/// Starts logging through `show`. A detached run has nowhere to show anything, so it passes `None`: its records
/// then go to the file of [`write_to_run`], and its warnings and crashes do so even without `RELAY_LOG`.
pub fn start(show: Option<fn(&str)>) -> Result<(), Problem> {
    let level = match env::var(VARIABLE).unwrap_or_default().trim() {
        "" if show.is_some() => return Ok(()),
        "" => LevelFilter::Warn,
        level => level.parse().map_err(|_| {
            Problem::new(format!("{VARIABLE} is `{level}`, which is not a level"))
                .help("set it to off, error, warn, info, debug or trace")
        })?,
    };
    env_logger::Builder::new()
        .filter_module(env!("CARGO_CRATE_NAME"), level)
        .format_timestamp_millis()
        .target(env_logger::Target::Pipe(Box::new(LogWriter(show))))
        .init();
    if show.is_none() {
        // A panic's message may quote a text.
        panic::set_hook(Box::new(|panic| {
            log::error!("relay crashed at {}", panic.location().map(ToString::to_string).unwrap_or_default());
        }));
    }
    log::debug!("relay {} on {}, process {}", env!("CARGO_PKG_VERSION"), env::consts::OS, std::process::id());
    Ok(())
}

/// Puts a detached run's log, from its first record on, in the folder that `relay forget` removes.
pub fn write_to_run(home: &Home, run: &str) {
    let mut log = RUN_LOG.lock().unwrap_or_else(PoisonError::into_inner);
    log.run = Some((home.clone(), run.into()));
    // There is nowhere to report that the log cannot be written.
    let _ = log.append(&[]);
}

impl RunLog {
    fn append(&mut self, record: &[u8]) -> io::Result<()> {
        self.unwritten.extend(record);
        let Some((home, run)) = self.run.as_ref().filter(|_| !self.unwritten.is_empty()) else {
            return Ok(());
        };
        let records = std::mem::take(&mut self.unwritten);
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(home.file(home.scratch(run).join("relay.log")).map_err(io::Error::other)?),
        };
        file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(&records))
    }
}

impl Write for LogWriter {
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        match self.0 {
            Some(show) => show(String::from_utf8_lossy(record).trim_end()),
            None => RUN_LOG.lock().unwrap_or_else(PoisonError::into_inner).append(record)?,
        }
        Ok(record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
