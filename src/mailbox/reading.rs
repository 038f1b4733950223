//! Fetching mail, and looking at it without fetching.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, ToSql, named_params, params};
use serde::Serialize;

use super::{ClientName, Letter, Mailbox, letter};
use crate::{ledger::Version, model::Problem};

/// SQL: the row of `mail` is meant for `:reader`.
const ADDRESSED: &str = "(recipient = :reader OR recipient IS NULL AND sender != :reader)";
/// SQL: `:reader` has yet to fetch it.
const UNREAD: &str = "NOT EXISTS (SELECT 1 FROM mail_reads WHERE mail_reads.mail = mail.id
    AND (reader = :reader OR read_at < :since))";
/// A new client gets what others fetched this long before its first fetch, but not their whole past.
const CATCH_UP: Duration = Duration::from_secs(24 * 60 * 60);

/// How much to give at once. The first message is given whatever its size.
#[derive(Clone, Copy)]
pub struct FetchLimit {
    pub messages: usize,
    /// Of the messages as JSON.
    pub bytes: usize,
}

/// Fetched mail on its way to its reader. Unless it is [`FetchedMail::delivered`], it becomes unread again.
pub struct FetchedMail {
    pub letters: Vec<Letter>,
    mailbox: Mailbox,
    reader: ClientName,
    marked: Vec<i64>,
}

#[derive(Debug, Serialize)]
pub struct MailOverview {
    pub total: i64,
    /// For the reader, or with none, fetched by nobody.
    pub unread: i64,
    /// The oldest few of those, a line each.
    pub preview: Vec<String>,
}

/// A row of `mail_readers`.
struct MailReader<'a> {
    name: &'a str,
    since: String,
    read_to: i64,
    announced_to: i64,
    /// Whether the row has yet to be written.
    is_new: bool,
}

impl Mailbox {
    /// Takes `reader`'s oldest unread mail, waiting for some until `patience` ends. A `key` that took some
    /// before gives the same again.
    pub async fn fetch(
        &self,
        reader: &ClientName,
        limit: FetchLimit,
        key: Option<&str>,
        patience: impl Future<Output = ()>,
    ) -> Result<FetchedMail, Problem> {
        tokio::pin!(patience);
        loop {
            let (seen, fetched) = (self.version()?, self.fetch_now(reader, limit, key)?);
            if !fetched.letters.is_empty() {
                return Ok(fetched);
            }
            tokio::select! {
                biased;
                () = &mut patience => return Ok(fetched),
                changed = self.ledger.changed(seen) => changed?,
            };
        }
    }

    fn fetch_now(
        &self,
        reader: &ClientName,
        limit: FetchLimit,
        key: Option<&str>,
    ) -> Result<FetchedMail, Problem> {
        self.take(reader, key, |ledger, reader| {
            let condition =
                "id IN (SELECT mail FROM mail_reads WHERE reader = :reader AND key = :key) ORDER BY id";
            let values = named_params! { ":reader": reader.name, ":key": key };
            let again = key.map(|_| select(ledger, condition, values, FetchLimit::ALL)).transpose()?;
            if let Some(again) = again.filter(|again| !again.is_empty()) {
                return Ok(again);
            }
            let letters = reader.unread(ledger, reader.read_to, limit)?;
            reader.read_to = letters.last().map_or(reader.read_to, |last| last.id);
            Ok(letters)
        })
    }

    /// As [`Mailbox::history`], for the mail meant for `reader`, which it marks as read.
    pub fn fetch_again(
        &self,
        reader: &ClientName,
        after: Option<i64>,
        limit: FetchLimit,
    ) -> Result<FetchedMail, Problem> {
        self.take(reader, None, |ledger, reader| history(ledger, Some(reader.name), after, limit))
    }

    /// The messages that follow the id `after`, or else the latest, oldest first. Nothing is marked.
    pub fn history(&self, after: Option<i64>, limit: FetchLimit) -> Result<Vec<Letter>, Problem> {
        self.ledger.read(|ledger| history(ledger, None, after, limit))
    }

    pub fn letter(&self, id: i64) -> Result<Letter, Problem> {
        let found =
            self.ledger.read(|ledger| select(ledger, "id = :id", &[(":id", &id)], FetchLimit::ALL))?.pop();
        found.ok_or_else(|| {
            Problem::new(format!("there is no message {id}"))
                .help("it may have been cleared, or taken back by a run that stopped; check the id")
        })
    }

    pub fn version(&self) -> Result<Version, Problem> {
        self.ledger.version()
    }

    pub fn status(&self, reader: Option<&ClientName>) -> Result<MailOverview, Problem> {
        self.ledger.read(|ledger| {
            let sql = "SELECT count(*) FROM mail WHERE recipient IS NOT 'relay'";
            let total = ledger.query_row(sql, [], |row| row.get(0))?;
            let (unread, preview) = match reader.map(|name| MailReader::load(ledger, name)).transpose()? {
                Some(reader) => reader
                    .with_unread(reader.read_to, |unread, values| count_and_preview(ledger, unread, values)),
                None => count_and_preview(ledger, "NOT fetched", &[]),
            }?;
            Ok(MailOverview { total, unread, preview })
        })
    }

    /// Counts and previews the unread mail that no process has yet told the person about.
    pub fn announce(&self, reader: &ClientName) -> Result<(i64, Vec<String>), Problem> {
        let news = |ledger: &Connection, reader: &MailReader| {
            let after = reader.read_to.max(reader.announced_to);
            reader.with_unread(after, |unread, values| count_and_preview(ledger, unread, values))
        };
        if self.ledger.read(|ledger| news(ledger, &MailReader::load(ledger, reader)?))?.0 == 0 {
            return Ok((0, Vec::new()));
        }
        self.ledger.write(|ledger| {
            let mut reader = MailReader::load(ledger, reader)?;
            let news = news(ledger, &reader)?;
            reader.announced_to =
                ledger.query_row("SELECT coalesce(max(id), 0) FROM mail", [], |row| row.get(0))?;
            reader.save(ledger).map(|()| news)
        })
    }

    /// Chooses and marks in one transaction, so that two readers of one name never get the same message.
    fn take(
        &self,
        name: &ClientName,
        key: Option<&str>,
        choose: impl FnOnce(&Connection, &mut MailReader) -> rusqlite::Result<Vec<Letter>>,
    ) -> Result<FetchedMail, Problem> {
        let (letters, marked) = self.ledger.write_durably(|ledger| {
            let mut reader = MailReader::load(ledger, name)?;
            let letters = choose(ledger, &mut reader)?;
            let (now, mut marked) = (letter::now(), Vec::new());
            for letter in &letters {
                if mark(ledger, letter.id, name, &now, key)? {
                    marked.push(letter.id);
                }
            }
            if !marked.is_empty() || reader.is_new {
                reader.save(ledger)?;
            }
            Ok((letters, marked))
        })?;
        Ok(FetchedMail { letters, mailbox: self.clone(), reader: name.clone(), marked })
    }
}

impl FetchLimit {
    const ALL: Self = Self::of(usize::MAX);

    /// So many messages, of any size.
    pub const fn of(messages: usize) -> Self {
        Self { messages, bytes: usize::MAX }
    }
}

impl FetchedMail {
    pub fn delivered(mut self) {
        self.marked.clear();
    }
}

impl Drop for FetchedMail {
    fn drop(&mut self) {
        let (reader, Some(first)) = (&*self.reader, self.marked.first()) else { return };
        // If this fails too, the mail is still in the history.
        let _ = self.mailbox.ledger.write_durably(|ledger| {
            for id in &self.marked {
                ledger.execute("DELETE FROM mail_reads WHERE mail = ? AND reader = ?", params![id, reader])?;
                let sql = "UPDATE mail SET fetched = EXISTS (SELECT 1 FROM mail_reads WHERE mail = ?1) WHERE id = ?1";
                ledger.execute(sql, [id])?;
            }
            let sql = "UPDATE mail_readers SET read_to = min(read_to, ? - 1) WHERE name = ?";
            ledger.execute(sql, params![first, reader])
        });
    }
}

type Values<'a> = &'a [(&'a str, &'a dyn ToSql)];

impl<'a> MailReader<'a> {
    fn load(ledger: &Connection, name: &'a str) -> rusqlite::Result<Self> {
        let sql = "SELECT since, read_to, announced_to FROM mail_readers WHERE name = ?";
        let known = ledger.prepare_cached(sql)?.query_row([name], |row| row.try_into()).optional()?;
        let is_new = Option::is_none(&known);
        let (since, read_to, announced_to) =
            known.unwrap_or_else(|| (letter::stamp(Timestamp::now() - CATCH_UP), 0, 0));
        Ok(Self { name, since, read_to, announced_to, is_new })
    }

    fn save(&self, ledger: &Connection) -> rusqlite::Result<()> {
        let values = params![self.name, self.since, self.read_to, self.announced_to];
        ledger.prepare_cached("REPLACE INTO mail_readers VALUES (?, ?, ?, ?)")?.execute(values).map(drop)
    }

    /// Runs `query` with the condition for this reader's unread mail past the id `after`.
    fn with_unread<T>(&self, after: i64, query: impl FnOnce(&str, Values) -> T) -> T {
        let values = named_params! { ":after": after, ":reader": self.name, ":since": self.since };
        query(&format!("id > :after AND {ADDRESSED} AND {UNREAD}"), values)
    }

    fn unread(&self, ledger: &Connection, after: i64, limit: FetchLimit) -> rusqlite::Result<Vec<Letter>> {
        self.with_unread(after, |unread, values| {
            select(ledger, &format!("{unread} ORDER BY id"), values, limit)
        })
    }
}

/// Records that `reader` has a message, and says whether that is new.
pub(super) fn mark(
    ledger: &Connection,
    id: i64,
    reader: &str,
    at: &str,
    key: Option<&str>,
) -> rusqlite::Result<bool> {
    ledger.prepare_cached("UPDATE mail SET fetched = 1 WHERE id = ? AND NOT fetched")?.execute([id])?;
    let sql = "INSERT OR IGNORE INTO mail_reads VALUES (?, ?, ?, ?)";
    Ok(ledger.prepare_cached(sql)?.execute(params![id, reader, at, key])? > 0)
}

fn history(
    ledger: &Connection,
    reader: Option<&str>,
    after: Option<i64>,
    limit: FetchLimit,
) -> rusqlite::Result<Vec<Letter>> {
    let order = if after.is_some() { "ASC" } else { "DESC" };
    let condition = format!("id > :after AND (:reader IS NULL OR {ADDRESSED}) ORDER BY id {order}");
    let values = named_params! { ":after": after.unwrap_or(0), ":reader": reader };
    let mut letters = select(ledger, &condition, values, limit)?;
    letters.sort_by_key(|letter| letter.id);
    Ok(letters)
}

/// Counts the mail that meets `condition`, and previews the oldest.
fn count_and_preview(
    ledger: &Connection,
    condition: &str,
    values: Values,
) -> rusqlite::Result<(i64, Vec<String>)> {
    let sql = format!("SELECT count(*) FROM mail WHERE {condition}");
    let count = ledger.prepare_cached(&sql)?.query_row(values, |row| row.get(0))?;
    let oldest = select(ledger, &format!("{condition} ORDER BY id"), values, FetchLimit::of(5))?;
    Ok((count, oldest.iter().map(|letter| letter.preview(120)).collect()))
}

fn select(
    ledger: &Connection,
    condition: &str,
    values: Values,
    limit: FetchLimit,
) -> rusqlite::Result<Vec<Letter>> {
    let mut statement = ledger.prepare_cached(&Letter::query(condition))?;
    let (mut letters, mut bytes) = (Vec::new(), 0);
    for letter in statement.query_map(values, Letter::read)?.take(limit.messages) {
        let letter = letter?;
        bytes += serde_json::to_vec(&letter).map_or(0, |json| json.len());
        if bytes > limit.bytes && !letters.is_empty() {
            break;
        }
        letters.push(letter);
    }
    Ok(letters)
}
