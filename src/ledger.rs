//! The SQLite file that records runs, turns, requests and mail. Every view is read from it, and other
//! processes stop, approve and reply through it.
//!
//! Every write survives the death of the process. Those that must also survive a power cut, such as the
//! record of a turn about to be sent, go through [`Ledger::write_durably`].

mod columns;
mod owner;
mod report;
mod requests;
mod runs;
mod search;
mod texts;
mod turns;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

pub use owner::{Ownership, OwnershipLock};
pub use report::ReportCursor;
pub use runs::{Order, Spent};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
pub use search::Hit;
pub use turns::Recorded;

use crate::{config::Home, model::Problem};

const FILE: &str = "relay.db";
/// A released step is never edited: a change of format is a new step.
const FORMATS: &[M] = &[
    M::up(concat!(include_str!("ledger/runs.sql"), include_str!("ledger/mail.sql"))),
    M::up(include_str!("ledger/format-2.sql")),
];

/// How often a process that waits on another looks at the ledger.
pub const POLL: Duration = Duration::from_millis(25);

#[derive(Clone)]
pub struct Ledger {
    home: Home,
    connection: Arc<Mutex<Connection>>,
}

/// A value that differs after any write, by any process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Version(i64, u64);

impl Ledger {
    /// Opens the ledger, making or upgrading it if need be.
    pub fn open(home: &Home) -> Result<Self, Problem> {
        let path = home.path().join(FILE);
        // Changing the journal mode does not wait for other connections, so processes open it in turn.
        let _gate = OwnershipLock::enter(home)?;
        // Closing any handle drops this process's SQLite locks, so a ledger that exists is left to SQLite.
        if !path.exists() {
            home.file(FILE)?;
        }
        let connection = Connection::open(path).map_err(|error| explain(home, &error))?;
        let ledger = Self { home: home.clone(), connection: Arc::new(Mutex::new(connection)) };
        ledger.prepare()?;
        Ok(ledger)
    }

    fn prepare(&self) -> Result<(), Problem> {
        let format: u32 = self.read(|connection| {
            connection.busy_timeout(Duration::from_secs(60))?;
            connection.pragma_query_value(None, "user_version", |row| row.get(0))
        })?;
        let (path, known) = (self.home.path().join(FILE), FORMATS.len());
        if format as usize > known {
            let message =
                format!("{} was written by a newer relay (format {format}, not {known})", path.display());
            return Err(Problem::new(message).help("update relay, or set RELAY_HOME to another folder"));
        }
        // Before any upgrade, so that no text which that moves is left behind in a free page.
        self.read(|connection| {
            connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        })?;
        if (format as usize) < known {
            // A new ledger has nothing to lose, so it is laid out without waiting for the disk. Its pages are small
            // because a page of the usual 4 KiB that holds one reply of 2 KB is half empty.
            let new = "PRAGMA page_size = 1024; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL";
            self.read(|connection| connection.execute_batch(if format == 0 { new } else { "" }))?;
            Migrations::from_slice(FORMATS).to_latest(&mut self.connection()).map_err(
                |error| match error {
                    rusqlite_migration::Error::RusqliteError { err, .. } => explain(&self.home, &err),
                    other => Problem::new(format!("cannot upgrade the ledger {}: {other}", path.display())),
                },
            )?;
        }
        self.read(|connection| connection.execute_batch("PRAGMA synchronous = NORMAL"))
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
        transact(&mut self.connection(), work).map_err(|error| explain(&self.home, &error))
    }

    /// As [`Ledger::write`], and returns only once this write and all before it are on the disk.
    pub(crate) fn write_durably<T>(
        &self,
        work: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, Problem> {
        let mut connection = self.connection();
        let result = connection
            .execute_batch("PRAGMA synchronous = FULL")
            .and_then(|()| transact(&mut connection, work));
        let restored = connection.execute_batch("PRAGMA synchronous = NORMAL");
        result.and_then(|value| restored.map(|()| value)).map_err(|error| explain(&self.home, &error))
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn transact<T>(
    connection: &mut Connection,
    work: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    // Taking the write lock first makes a busy ledger a wait, never an error.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = work(&transaction)?;
    transaction.commit().map(|()| value)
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
