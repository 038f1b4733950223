//! A run's owner is the process that holds its file lock, which the system releases however that process ends.

use std::{
    fs::{self, File, TryLockError},
    thread,
    time::{Duration, Instant},
};

use crate::{config::Home, model::Problem};

/// Held briefly by whoever tests or takes a run's lock, so that one who only looks is never taken for its owner.
pub struct OwnershipLock {
    home: Home,
    _lock: File,
}

pub struct Ownership {
    home: Home,
    run: String,
    lock: Option<File>,
}

impl OwnershipLock {
    pub(super) fn take(home: &Home, gives_up: &dyn Fn(Duration) -> bool) -> Result<Self, Problem> {
        let (lock, start) = (home.lock_file("ledger")?, Instant::now());
        while !try_lock(home, &lock)? {
            if gives_up(start.elapsed()) || start.elapsed() > Duration::from_secs(120) {
                let problem =
                    Problem::new("another relay holds the lock on starting runs, and may be suspended");
                return Err(problem.help("bring it to the foreground, or end it"));
            }
            thread::sleep(Duration::from_millis(1));
        }
        Ok(Self { home: home.clone(), _lock: lock })
    }

    /// Takes the run, unless a live process has it.
    pub fn own(&self, run: &str) -> Result<Option<Ownership>, Problem> {
        let lock = self.home.lock_file(&lock_name(run))?;
        Ok(try_lock(&self.home, &lock)?.then(|| Ownership {
            home: self.home.clone(),
            run: run.into(),
            lock: Some(lock),
        }))
    }

    /// Lets go of a run that was taken only to look at it, before anyone else can find it taken.
    pub fn release(self, mut ownership: Ownership) {
        ownership.remove_file();
    }
}

impl Ownership {
    fn remove_file(&mut self) {
        if self.lock.take().is_some() {
            // A file left behind is only untidy.
            let _ = fs::remove_file(self.home.lock_path(&lock_name(&self.run)));
        }
    }
}

/// The file is removed only under the lock, or two processes could each lock a file of that name.
impl Drop for Ownership {
    fn drop(&mut self) {
        let briefly = |waited| waited > Duration::from_millis(20);
        if let Some(Ok(_lock)) = self.lock.is_some().then(|| OwnershipLock::take(&self.home, &briefly)) {
            self.remove_file();
        }
    }
}

fn try_lock(home: &Home, file: &File) -> Result<bool, Problem> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => {
            Err(Problem::new(format!("cannot lock a file in {}: {error}", home.path().display()))
                .help("set RELAY_HOME to a folder on a local disk"))
        }
    }
}

fn lock_name(run: &str) -> String {
    format!("run-{run}")
}
