//! Mail from the database of mcp-relay.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::{ClientName, Mailbox, NewMail, insert, reading::mark};
use crate::{config::Safety, guard::Guard, model::Problem};

/// The only clients that mcp-relay knows.
const CLIENTS: [&str; 2] = ["desktop", "code"];

struct ImportedMail {
    id: i64,
    sender: String,
    message: String,
    timestamp: String,
    read_at: [Option<String>; 2],
}

impl Mailbox {
    /// Copies the messages that are not here yet, with their times and read marks, and leaves the file as it is.
    /// Gives their number, and a note for each secret that was masked.
    pub fn import(&self, safety: &Safety, path: &Path) -> Result<(usize, Vec<String>), Problem> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Problem::new(format!("cannot import {}: {cause}", path.display()))
                .help("give the path of mcp-relay's `.relay_buffer.db`")
        };
        let messages = read(path).map_err(|error| unreadable(&error))?;
        let (guard, mut count, mut notes) = (Guard::new(safety), 0, Vec::new());
        for old in &messages {
            let sender: ClientName = old.sender.parse().map_err(|error| unreadable(&error))?;
            let message = guard.mask(&format!("message {}", old.id), &old.message);
            if self.import_one(old, &sender, &message)? {
                count += 1;
                notes.extend(message.notes);
            }
        }
        Ok((count, notes))
    }

    fn import_one(&self, old: &ImportedMail, sender: &str, message: &str) -> Result<bool, Problem> {
        let source = format!("{} {}", old.id, old.timestamp);
        let row = NewMail {
            sender,
            message,
            sent_at: Some(&old.timestamp),
            imported: Some(&source),
            ..NewMail::default()
        };
        // mcp-relay also marks a sender's own messages, which says nothing of whether they arrived.
        let reads = CLIENTS.iter().zip(&old.read_at).filter(|(reader, _)| **reader != sender);
        self.ledger.write_durably(|ledger| {
            if ledger.prepare_cached("SELECT 1 FROM mail WHERE imported = ?")?.exists([&source])? {
                return Ok(Ok(false));
            }
            let inserted = insert(ledger, &row)?;
            for (reader, at) in reads {
                if let (Ok(id), Some(at)) = (&inserted, at) {
                    mark(ledger, *id, reader, at, None)?;
                }
            }
            Ok(inserted.map(|_| true))
        })?
    }
}

fn read(path: &Path) -> rusqlite::Result<Vec<ImportedMail>> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut statement = database.prepare("SELECT * FROM messages ORDER BY id")?;
    let rows = statement.query_map([], |row| {
        Ok(ImportedMail {
            id: row.get("id")?,
            sender: row.get("sender")?,
            message: row.get("message")?,
            timestamp: row.get("timestamp")?,
            // Its first versions have no such columns.
            read_at: CLIENTS.map(|client| row.get(&*format!("read_by_{client}_at")).unwrap_or_default()),
        })
    })?;
    rows.collect()
}
