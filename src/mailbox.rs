//! Mail between clients, kept in the ledger.
//!
//! A message goes to its recipient, or with none to every client but its sender. Each client gets it once,
//! oldest first. Only [`Mailbox::clear`] deletes mail: a full box refuses the send instead.

mod import;
mod letter;
mod names;
mod reading;
mod seats;

pub use letter::Letter;
pub use reading::{FetchLimit, FetchedMail};
use rusqlite::{Connection, named_params};
pub use seats::PromptProgress;

pub use crate::config::app::mailbox::ClientName;
use crate::{
    config::Safety,
    guard::Guard,
    ledger::Ledger,
    model::{Problem, text},
};

/// The most messages that may wait with nobody having fetched them, and their size together.
const FULL_MESSAGES: i64 = 10_000;
const FULL_BYTES: i64 = 64 << 20;

#[derive(Clone)]
pub struct Mailbox {
    ledger: Ledger,
}

/// A message to send.
pub struct Draft<'a> {
    pub sender: &'a ClientName,
    pub recipient: Option<&'a ClientName>,
    /// The message that this answers. Its sender is then the default recipient.
    pub reply_to: Option<i64>,
    pub message: &'a str,
}

/// A new row of `mail`.
#[derive(Default)]
struct NewMail<'a> {
    sender: &'a str,
    recipient: Option<&'a str>,
    /// Now, if not given.
    sent_at: Option<&'a str>,
    reply_to: Option<i64>,
    run: Option<&'a str>,
    turn: Option<&'a str>,
    notes: Option<&'a str>,
    imported: Option<&'a str>,
    fetched: bool,
    message: &'a str,
}

/// The outcome of a transaction that can refuse, as well as fail.
type CheckedMail<T> = rusqlite::Result<Result<T, Problem>>;

impl Mailbox {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger }
    }

    /// Gives the message's id once it is on the disk.
    pub fn send(&self, safety: &Safety, draft: &Draft) -> Result<i64, Problem> {
        let (bytes, limit) = (draft.message.len(), safety.limits.reply_bytes);
        if bytes > limit {
            let message =
                format!("the message is {bytes} bytes, over the limit of {}", text::size(limit as u64));
            return Err(Problem::new(message).help("split it, or raise `limits.reply_bytes` in safety.json"));
        }
        let guard = Guard::new(safety);
        for name in [Some(draft.sender), draft.recipient].into_iter().flatten() {
            refuse_secrets(&guard, "the client's name", name)?;
        }
        let original = draft.reply_to.map(|id| self.letter(id)).transpose()?;
        if let Some(prompt) = original.as_ref().filter(|letter| letter.run.is_some()) {
            return self.answer(prompt, draft.sender, &guard.mask("the reply", draft.message));
        }
        refuse_secrets(&guard, "the message", draft.message)?;
        let row = NewMail {
            sender: draft.sender,
            recipient: draft
                .recipient
                .map(|name| &**name)
                .or(original.as_ref().map(|letter| &*letter.sender)),
            reply_to: draft.reply_to,
            message: draft.message,
            ..NewMail::default()
        };
        self.ledger.write_durably(|ledger| insert(ledger, &row))?
    }

    /// Deletes all mail but the prompts and replies of runs that may still need them, and counts it.
    pub fn clear(&self) -> Result<usize, Problem> {
        let sql = format!("DELETE FROM mail WHERE NOT {}", letter::RUN_GOES_ON);
        self.ledger.write_durably(|ledger| {
            ledger.execute(&format!("{sql} AND recipient = 'relay'"), [])?;
            ledger.execute(&sql, [])
        })
    }
}

fn refuse_secrets(guard: &Guard, what: &str, text: &str) -> Result<(), Problem> {
    let help = "remove it; if it is no secret, add it to `secrets.allow` in safety.json";
    guard.clear(what, text).map(drop).map_err(|problem| problem.help(help))
}

fn insert(ledger: &Connection, row: &NewMail) -> CheckedMail<i64> {
    let bytes = row.message.len() as i64;
    let sql = "SELECT count(*), coalesce(sum(bytes), 0) FROM mail WHERE NOT fetched";
    let (waiting, held): (i64, i64) = ledger.prepare_cached(sql)?.query_row([], |row| row.try_into())?;
    if !row.fetched && waiting > 0 && (waiting >= FULL_MESSAGES || held + bytes > FULL_BYTES) {
        let message = format!("the mailbox is full: {waiting} messages ({held} bytes) have not been fetched");
        return Ok(Err(Problem::new(message).help("fetch or clear them, then send this again")));
    }
    let sql = "INSERT INTO mail VALUES (NULL, :sender, :recipient, :sent_at, :reply_to, :run, :turn, :notes,
        :imported, :fetched, :bytes, :message)";
    let id = ledger.prepare_cached(sql)?.insert(named_params! {
        ":sender": row.sender, ":recipient": row.recipient, ":sent_at": row.sent_at.unwrap_or(&letter::now()),
        ":reply_to": row.reply_to, ":run": row.run, ":turn": row.turn, ":notes": row.notes,
        ":imported": row.imported, ":fetched": row.fetched, ":bytes": bytes, ":message": row.message,
    })?;
    Ok(Ok(id))
}
