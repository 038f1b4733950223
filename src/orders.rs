//! How a stop reaches a run from another process.
//!
//! Whatever can be stopped keeps three empty files in `RELAY_HOME/live`. An order deletes one of them, which needs no
//! lock, no ledger and no free space, and which still holds when a suspended process wakes.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
    time::SystemTime,
};

use crate::{
    config::Home,
    model::{Problem, named_enum},
};

const FOLDER: &str = "live";
/// The ending of the file that is locked for as long as its process lives.
const HELD: &str = "held";
/// The ending of the file that asks for a waiting window to be brought to the front. It is no way to stop anything.
const RAISE: &str = "raise";
/// An empty file, whose time is that of the last stop of every run.
const LAST_STOP: &str = "last-stop";

named_enum! {
    /// What another process can tell a live run, from weaker to stronger.
    Order {
        WrapUp = "wrap_up",
        Stop = "stop",
    }
}

/// The files of one run or server.
#[derive(Clone, Debug)]
pub struct Orders {
    home: Home,
    pub name: String,
}

impl Orders {
    pub fn of(home: &Home, name: &str) -> Self {
        Self { home: home.clone(), name: name.into() }
    }

    /// Those of everything that is live or has died, oldest first.
    pub fn all(home: &Home) -> Result<Vec<Self>, Problem> {
        let folder = home.path().join(FOLDER);
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|error| unusable(&folder, &error))?,
        };
        let named = entries.flatten().filter_map(|entry| {
            let name = entry.file_name().to_str()?.strip_suffix(HELD)?.strip_suffix('.')?.to_owned();
            Some((
                entry.metadata().and_then(|about| about.modified()).unwrap_or(SystemTime::UNIX_EPOCH),
                name,
            ))
        });
        let mut named: Vec<_> = named.collect();
        named.sort();
        Ok(named.into_iter().map(|(_, name)| Self { home: home.clone(), name }).collect())
    }

    /// Makes the files. They count as live until the result is dropped.
    pub fn open(&self) -> Result<File, Problem> {
        self.home.file(self.path(Order::Stop.name()))?;
        self.home.file(self.path(Order::WrapUp.name()))?;
        let held = self.home.file(self.path(HELD))?;
        held.lock().map_err(|error| unusable(&self.path(HELD), &error)).map(|()| held)
    }

    pub fn close(&self) {
        // Files that are left behind are not locked, so they count for nothing.
        for ending in [HELD, RAISE, Order::Stop.name(), Order::WrapUp.name()] {
            let _ = fs::remove_file(self.path(ending));
        }
    }

    pub fn is_live(&self) -> bool {
        File::open(self.path(HELD)).is_ok_and(|held| held.try_lock_shared().is_err())
    }

    pub fn give(&self, order: Order) -> Result<(), Problem> {
        let path = self.path(order.name());
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unusable(&path, &error)),
            _ => Ok(()),
        }
    }

    /// The strongest order that has been given. A file that cannot be found counts as one, whatever the cause.
    pub fn given(&self) -> Option<Order> {
        [Order::Stop, Order::WrapUp].into_iter().find(|order| !self.path(order.name()).exists())
    }

    pub fn ask_to_raise(&self) -> Result<(), Problem> {
        self.home.file(self.path(RAISE)).map(drop)
    }

    /// True once for each [`Orders::ask_to_raise`].
    pub fn take_raise(&self) -> bool {
        fs::remove_file(self.path(RAISE)).is_ok()
    }

    fn path(&self, ending: &str) -> PathBuf {
        self.home.path().join(FOLDER).join(format!("{}.{ending}", self.name))
    }
}

/// Leaves word of a stop of every run for those that are only getting ready, and have no files yet: one may be
/// reading a slow pipe, or waiting for a lock.
pub fn note_stop_of_all(home: &Home) {
    // Where not even an empty file can be made, no run can be either.
    let _ = home.lock_file(LAST_STOP).map(|file| file.set_modified(SystemTime::now()));
}

pub fn were_all_stopped_since(home: &Home, since: SystemTime) -> bool {
    let stopped_at = fs::metadata(home.lock_path(LAST_STOP)).and_then(|about| about.modified());
    // One in the future is from before the system's clock was set back.
    stopped_at.is_ok_and(|at| (since..=SystemTime::now()).contains(&at))
}

fn unusable(path: &std::path::Path, error: &io::Error) -> Problem {
    Problem::new(format!("cannot use {}, through which runs are stopped: {error}", path.display()))
        .help("check its permissions; Ctrl-C in a run's terminal, or ending its process, also stops it")
}
