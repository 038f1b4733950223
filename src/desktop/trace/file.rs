//! The file that traces are added to.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
    sync::Arc,
};

use super::entry::{TraceEntry, TraceLine};
use crate::model::Problem;

/// How every line begins.
const OPENING: &[u8] = b"{\"seat\":";

/// One seat's share of the file. Each line is added in one write, so seats do not get in each other's way.
#[derive(Clone)]
pub struct TraceFile {
    file: Arc<File>,
    seat: String,
}

impl TraceFile {
    /// Makes the file, or goes on with one that holds a trace. Any other file is left alone.
    pub fn open(path: &Path, seat: &str) -> Result<Self, Problem> {
        let refused = |cause: &dyn std::fmt::Display| {
            Problem::new(format!("cannot write a trace to {}: {cause}", path.display()))
                .help("give --trace the name of a new file, in a folder that exists")
        };
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)
            .map_err(|error| refused(&error))?;
        let mut start = Vec::new();
        if file.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            (&file).take(OPENING.len() as u64).read_to_end(&mut start).map_err(|error| refused(&error))?;
        }
        if !OPENING.starts_with(&start) {
            return Err(refused(&"it holds something else"));
        }
        Ok(Self { file: Arc::new(file), seat: seat.into() })
    }

    pub(super) fn write(&self, ms: u64, entry: TraceEntry) -> io::Result<()> {
        let mut line = serde_json::to_vec(&TraceLine { seat: self.seat.clone(), ms, entry })?;
        line.push(b'\n');
        (&*self.file).write_all(&line)
    }
}
