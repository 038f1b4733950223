//! The SQLite file that records runs, turns, requests and mail. Every view is read from it, and other
//! processes approve and reply through it.
//!
//! Every write survives the death of the process. Those that must also survive a power cut, such as the
//! record of a turn about to be sent, go through [`Ledger::write_durably`].

mod columns;
mod owner;
mod recalls;
mod remarks;
mod report;
mod requests;
mod run_end;
mod runs;
mod search;
mod texts;
mod turns;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

pub use owner::{Ownership, OwnershipLock};
pub use report::ReportCursor;
pub use run_end::{RunEnd, Unrecorded};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior, config::DbConfig};
use rusqlite_migration::{M, Migrations};
pub use search::{Hit, Passage};
pub use texts::TextIds;
pub use turns::{Recorded, Spent};

use crate::{config::Home, model::Problem};

const FILE: &str = "relay.db";
/// A released step is never edited: a change of format is a new step.
const FORMATS: &[M] = &[
    M::up(concat!(include_str!("ledger/runs.sql"), include_str!("ledger/mail.sql"))),
    M::up(include_str!("ledger/format-2.sql")),
];

/// How often a process that waits on another looks at the ledger.
pub const POLL: Duration = Duration::from_millis(25);

/// The longest wait for another process's lock.
const PATIENCE: Duration = Duration::from_secs(60);
/// How often a wait for a lock asks whether to give up.
const LOCK_TICK: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub struct Ledger {
    home: Home,
    /// Given how long a lock has been waited for, says whether to give up.
    gives_up: Arc<dyn Fn(Duration) -> bool + Send + Sync>,
    connection: Arc<Mutex<Connection>>,
}

/// A value that differs after any write, by any process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Version(i64, u64);

impl Ledger {
    /// Opens the ledger, making or upgrading it if need be.
    pub fn open(home: &Home) -> Result<Self, Problem> {
        Self::open_until(home, |_| false)
    }

    /// As [`Ledger::open`], for a caller that would rather do without the ledger than wait for it.
    pub fn open_briefly(home: &Home) -> Result<Self, Problem> {
        Self::open_until(home, |waited| waited > Duration::from_millis(50))
    }

    /// As [`Ledger::open`] and then [`Ledger::until`].
    pub fn open_until(
        home: &Home,
        gives_up: impl Fn(Duration) -> bool + Send + Sync + 'static,
    ) -> Result<Self, Problem> {
        let (path, known) = (home.path().join(FILE), FORMATS.len());
        // Changing the journal mode does not wait for other connections, so processes make a ledger in turn.
        let is_new = !path.metadata().is_ok_and(|about| about.len() > 0);
        let mut lock = is_new.then(|| OwnershipLock::take(home, &gives_up)).transpose()?;
        // Closing any handle drops this process's SQLite locks, so a ledger that exists is left to SQLite.
        if !path.exists() {
            home.file(FILE)?;
        }
        let connection = Connection::open(&path).map_err(|error| explain(home, &error))?;
        let ledger = Self {
            home: home.clone(),
            gives_up: Arc::new(gives_up),
            connection: Arc::new(Mutex::new(connection)),
        };
        let format: u32 = ledger.when_unlocked(|connection| {
            let format = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
            // Otherwise SQLite compiles a statement anew for each value that is bound to it.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
            connection.set_prepared_statement_cache_capacity(64);
            // Before any upgrade, so that no text which that moves is left behind in a free page.
            connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON").map(|()| format)
        })?;
        if format as usize > known {
            let message =
                format!("{} was written by a newer relay (format {format}, not {known})", path.display());
            return Err(Problem::new(message).help("update relay, or set RELAY_HOME to another folder"));
        }
        if (format as usize) < known {
            lock = Some(lock.map_or_else(|| ledger.lock_ownership(), Ok)?);
            ledger.upgrade(format)?;
        }
        drop(lock);
        ledger.read(|connection| connection.execute_batch("PRAGMA synchronous = NORMAL"))?;
        Ok(ledger)
    }

    fn upgrade(&self, format: u32) -> Result<(), Problem> {
        // A new ledger has nothing to lose, so it is laid out without waiting for the disk. Its pages are small
        // because a page of the usual 4 KiB that holds one reply of 2 KB is half empty.
        let new = "PRAGMA page_size = 1024; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL";
        self.read(|connection| connection.execute_batch(if format == 0 { new } else { "" }))?;
        Migrations::from_slice(FORMATS).to_latest(&mut self.connection()).map_err(|error| match error {
            rusqlite_migration::Error::RusqliteError { err, .. } => explain(&self.home, &err),
            other => {
                Problem::new(format!("cannot upgrade the ledger in {}: {other}", self.home.path().display()))
            }
        })
    }

    /// The same ledger, on which a wait for another process's lock fails once `gives_up`, given its length, says so.
    pub fn until(&self, gives_up: impl Fn(Duration) -> bool + Send + Sync + 'static) -> Self {
        Self { gives_up: Arc::new(gives_up), ..self.clone() }
    }

    pub fn lock_ownership(&self) -> Result<OwnershipLock, Problem> {
        OwnershipLock::take(&self.home, &*self.gives_up)
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn version(&self) -> Result<Version, Problem> {
        self.read(|connection| {
            let others = connection.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?;
            Ok(Version(others, connection.total_changes()))
        })
    }

    /// Waits until the ledger is no longer at `seen`.
    pub async fn changed(&self, seen: Version) -> Result<Version, Problem> {
        loop {
            match self.version()? {
                version if version == seen => tokio::time::sleep(POLL).await,
                version => return Ok(version),
            }
        }
    }

    pub(crate) fn read<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Problem> {
        work(&self.connection()).map_err(|error| explain(&self.home, &error))
    }

    /// Runs `work` as one transaction.
    pub(crate) fn write<T>(
        &self,
        work: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, Problem> {
        self.transact("PRAGMA synchronous = NORMAL", work)
    }

    /// As [`Ledger::write`], and returns only once this write and all before it are on the disk.
    pub(crate) fn write_durably<T>(
        &self,
        work: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, Problem> {
        self.transact("PRAGMA synchronous = FULL", work)
    }

    fn transact<T>(
        &self,
        durability: &str,
        work: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, Problem> {
        let mut work = Some(work);
        self.when_unlocked(|connection| {
            connection.execute_batch(durability)?;
            // Taking the write lock first means that only this step can find the ledger busy.
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work.take().ok_or(rusqlite::Error::InvalidQuery)?(&transaction)?;
            transaction.commit().map(|()| value)
        })
    }

    /// Repeats `attempt` while another process has the ledger locked. Other threads can read meanwhile.
    fn when_unlocked<T>(
        &self,
        mut attempt: impl FnMut(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Problem> {
        let start = Instant::now();
        loop {
            let result = {
                let connection = &mut *self.connection();
                let result = connection.busy_timeout(LOCK_TICK).and_then(|()| attempt(connection));
                connection.busy_timeout(PATIENCE).and(result)
            };
            let is_busy = result
                .as_ref()
                .is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy));
            if !is_busy || start.elapsed() > PATIENCE || (self.gives_up)(start.elapsed()) {
                return result.map_err(|error| explain(&self.home, &error));
            }
            std::thread::sleep(LOCK_TICK / 10);
        }
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn explain(home: &Home, error: &rusqlite::Error) -> Problem {
    const CORRUPT: &str =
        "it is corrupt: move it aside to start a new one, or restore a backup; transcripts are unaffected";
    let help = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => "free some disk space, then try again",
        Some(
            ErrorCode::DatabaseCorrupt
            | ErrorCode::NotADatabase
            | ErrorCode::Unknown
            | ErrorCode::ConstraintViolation,
        ) => CORRUPT,
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => "close the program that has it locked",
        // SQLite gives a code for all that the system refuses, so an error without one is about what was read.
        None => CORRUPT,
        _ => "check its permissions and the free disk space",
    };
    Problem::new(format!("cannot use the ledger {}: {error}", home.path().join(FILE).display())).help(help)
}
