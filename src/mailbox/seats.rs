//! The mail of a run: a seat's prompt, and the one reply that names it.

use rusqlite::OptionalExtension;

use super::{
    ClientName, Letter, Mailbox, NewMail, insert,
    letter::{self, UNANSWERED},
    reading::mark,
};
use crate::{guard::Cleared, model::Problem};

/// How far a prompt has got.
pub enum PromptProgress {
    Waiting,
    TakenBack,
    Fetched,
    Answered { text: String, notes: Vec<String> },
}

impl Mailbox {
    /// Leaves the prompt of the attempt `turn` for `client` to fetch.
    pub fn ask(&self, client: &ClientName, run: &str, turn: &str, prompt: &Cleared) -> Result<(), Problem> {
        let row = NewMail {
            sender: ClientName::ENGINE,
            recipient: Some(client),
            run: Some(run),
            turn: Some(turn),
            message: prompt,
            ..NewMail::default()
        };
        self.ledger.write_durably(|ledger| insert(ledger, &row))?.map(drop)
    }

    /// `None` if there is no such prompt.
    pub fn progress(&self, run: &str, turn: &str) -> Result<Option<PromptProgress>, Problem> {
        let sql =
            "SELECT prompt.recipient = 'relay', prompt.fetched, reply.message, coalesce(reply.notes, '')
            FROM mail AS prompt LEFT JOIN mail AS reply ON reply.reply_to = prompt.id
            WHERE prompt.run = ? AND prompt.turn = ?";
        let found: Option<(bool, bool, Option<String>, String)> = self.ledger.read(|ledger| {
            ledger.prepare_cached(sql)?.query_row([run, turn], |row| row.try_into()).optional()
        })?;
        Ok(found.map(|found| match found {
            (.., Some(text), notes) => {
                PromptProgress::Answered { text, notes: notes.lines().map(Into::into).collect() }
            }
            (true, ..) => PromptProgress::TakenBack,
            (_, true, ..) => PromptProgress::Fetched,
            (_, false, ..) => PromptProgress::Waiting,
        }))
    }

    /// Takes a prompt back unless it has been fetched, and says whether it did.
    pub fn take_back(&self, run: &str, turn: &str) -> Result<bool, Problem> {
        let sql =
            "UPDATE mail SET recipient = 'relay', fetched = 1 WHERE run = ? AND turn = ? AND NOT fetched";
        self.ledger.write_durably(|ledger| Ok(ledger.execute(sql, [run, turn])? > 0))
    }

    /// A run that was cut short still gets its reply, which it finds if it is resumed.
    pub(super) fn answer(
        &self,
        prompt: &Letter,
        sender: &ClientName,
        reply: &Cleared,
    ) -> Result<i64, Problem> {
        let (id, asked) = (prompt.id, prompt.recipient.as_deref().unwrap_or_default());
        if !sender.eq_ignore_ascii_case(asked) {
            let message = format!("request {id} was put to `{asked}`, not to `{sender}`");
            return Err(Problem::new(message).help("only that client can answer it"));
        }
        if reply.trim().is_empty() {
            return Err(Problem::new("the reply is empty").help("send the whole reply as the message"));
        }
        let row = NewMail {
            sender,
            recipient: Some(ClientName::ENGINE),
            reply_to: Some(id),
            run: prompt.run.as_deref(),
            notes: Some(&reply.notes.join("\n")),
            fetched: true,
            message: reply,
            ..NewMail::default()
        };
        self.ledger.write_durably(|ledger| {
            let sql = format!(
                "SELECT 1 FROM mail JOIN runs ON runs.id = run
                 WHERE mail.id = ? AND {UNANSWERED} AND coalesce(ending, '') NOT IN ('finished', 'wrapped_up')"
            );
            if !ledger.prepare_cached(&sql)?.exists([id])? {
                let message = format!("request {id} takes no reply: it has one, or its run has finished");
                return Ok(
                    Err(Problem::new(message).help("do not send it again; fetch for the next prompt")),
                );
            }
            mark(ledger, id, sender, &letter::now(), None)?;
            insert(ledger, &row)
        })?
    }
}
