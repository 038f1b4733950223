//! A run's owner is the process that holds its file lock, which the system releases however that process ends.

use std::fs::{self, File, TryLockError};

use crate::{config::Home, model::Problem};

/// Held briefly by whoever tests or takes a run's lock, so that one who only looks is never taken for its owner.
pub struct OwnershipLock {
    home: Home,
    _lock: File,
}

pub struct Ownership {
    run: String,
    _lock: File,
}

impl OwnershipLock {
    pub fn enter(home: &Home) -> Result<Self, Problem> {
        let lock = home.lock_file("ledger")?;
        lock.lock().map_err(|error| no_locks(home, &error))?;
        Ok(Self { home: home.clone(), _lock: lock })
    }

    /// Takes the run, unless a live process has it.
    pub fn own(&self, run: &str) -> Result<Option<Ownership>, Problem> {
        let lock = self.home.lock_file(&lock_name(run))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Ownership { run: run.into(), _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(no_locks(&self.home, &error)),
        }
    }

    pub fn release(&self, ownership: Ownership) {
        let path = self.home.lock_path(&lock_name(&ownership.run));
        drop(ownership);
        // A file left behind is only untidy.
        let _ = fs::remove_file(path);
    }
}

fn lock_name(run: &str) -> String {
    format!("run-{run}")
}

fn no_locks(home: &Home, error: &std::io::Error) -> Problem {
    Problem::new(format!("cannot lock a file in {}: {error}", home.path().display()))
        .help("set RELAY_HOME to a folder on a local disk")
}
