//! Turns, and the drafts of those under way.

use std::time::Duration;

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Ledger,
    columns::json,
    search::{self, Passage},
    texts::{TextIds, Texts},
};
use crate::model::{Message, Problem, Turn, TurnState};

/// A turn, with what the ledger keeps beside it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recorded {
    pub turn: Turn,
    pub is_summary: bool,
    pub bookmark: Option<Value>,
    /// What the script got of a reply that grew afterwards. A replay gives it the same.
    pub given: Option<String>,
}

impl Recorded {
    /// Whether a turn in doubt may yet turn out to have a reply. One that is known to be cut off will not.
    pub fn can_be_read(&self) -> bool {
        self.bookmark.is_some() && self.turn.state != TurnState::Partial
    }
}

/// The time that a run has used.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spent {
    pub worked: Duration,
    pub waited: Duration,
}

impl Spent {
    pub fn total(self) -> Duration {
        self.worked + self.waited
    }
}

impl Ledger {
    /// Records turns that are about to be sent: all of them or none, and on the disk. A search finds their
    /// instructions if a person wrote those.
    pub fn begin_turns(
        &self,
        run: &str,
        turns: &[&Recorded],
        by_person: bool,
        known: &mut TextIds,
    ) -> Result<(), Problem> {
        let written = self.write_durably(|ledger| {
            let texts = Texts::new(ledger, run);
            for Recorded { turn, is_summary, .. } in turns {
                let sql = "INSERT INTO turns (run, is_summary, number, attempt, revision, instruction, message, turn)
                    VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
                let (revision, instruction) = (next_revision(&texts)?, texts.store(&turn.instruction)?);
                let (message, rest) = (texts.store_message(&turn.prompt, known)?, store_the_rest(&texts, turn)?);
                let values = params![run, is_summary, turn.number, turn.attempt, revision, instruction, message, rest];
                let id = ledger.prepare_cached(sql)?.insert(values)?;
                if by_person && !is_summary {
                    search::add_once(&texts, instruction, Some(id), Passage::Prompt)?;
                }
            }
            Ok(())
        });
        // The texts of a write that failed are not there.
        written.inspect_err(|_| *known = TextIds::default())
    }

    /// Records how far a turn has got, and the time that the run has used.
    pub fn update_turn(&self, run: &str, recorded: &Recorded, spent: Spent) -> Result<(), Problem> {
        self.write(|ledger| {
            update(&Texts::new(ledger, run), recorded).and_then(|()| save_spent(ledger, run, spent))
        })
    }

    /// Every attempt at every turn, in order, with those for summaries last.
    pub fn turns(&self, run: &str) -> Result<Vec<Recorded>, Problem> {
        let sql = "SELECT * FROM turns WHERE run = ? ORDER BY is_summary, number, attempt";
        self.read(|ledger| {
            let mut texts = Texts::new(ledger, run);
            ledger.prepare_cached(sql)?.query_map([run], |row| recorded(&mut texts, row))?.collect()
        })
    }

    pub fn set_draft(&self, run: &str, seat: &str, text: &str) -> Result<(), Problem> {
        self.write(|ledger| {
            ledger.execute("INSERT OR REPLACE INTO drafts VALUES (?, ?, ?)", [run, seat, text]).map(drop)
        })
    }

    /// Each seat that has a turn under way, with the end of what it has written, or else what it is doing.
    pub fn drafts(&self, run: &str) -> Result<Vec<(String, String)>, Problem> {
        let sql = "SELECT seat, text FROM drafts WHERE run = ?";
        self.read(|ledger| ledger.prepare_cached(sql)?.query_map([run], |row| row.try_into())?.collect())
    }
}

pub(super) fn update(texts: &Texts, recorded: &Recorded) -> rusqlite::Result<()> {
    let (Texts { ledger, run, .. }, Recorded { turn, is_summary, bookmark, given }) = (texts, recorded);
    let (id, earlier_reply) = find(texts, turn, *is_summary)?;
    let store = |text: &Option<String>| text.as_deref().map(|text| texts.store(text)).transpose();
    let (reply, bookmark) = (store(&turn.reply)?, bookmark.as_ref().map(Value::to_string));
    let edited = turn
        .planned_prompt
        .as_ref()
        .map(|_| texts.store_message(&turn.prompt, &mut TextIds::default()))
        .transpose()?;
    let sql = "UPDATE turns SET revision = ?, reply = ?, given = ?, message = coalesce(?, message), turn = ?, bookmark = ?
        WHERE id = ?";
    let values = params![
        next_revision(texts)?,
        reply,
        store(given)?,
        edited,
        store_the_rest(texts, turn)?,
        bookmark,
        id
    ];
    ledger.prepare_cached(sql)?.execute(values)?;
    if let Some(reply) = reply.filter(|_| reply != earlier_reply) {
        let passage = if *is_summary { Passage::Summary } else { Passage::Reply };
        search::replace(texts, earlier_reply, reply, id, passage)?;
    }
    if !turn.state.is_open() {
        ledger
            .prepare_cached("DELETE FROM drafts WHERE run = ? AND seat = ?")?
            .execute([run, turn.seat.as_str()])?;
    }
    Ok(())
}

/// The id of a turn's row, and that of its reply's text.
pub(super) fn find(texts: &Texts, turn: &Turn, is_summary: bool) -> rusqlite::Result<(i64, Option<i64>)> {
    let sql = "SELECT id, reply FROM turns WHERE run = ? AND is_summary = ? AND number = ? AND attempt = ?";
    let key = params![texts.run, is_summary, turn.number, turn.attempt];
    texts.ledger.prepare_cached(sql)?.query_row(key, |row| row.try_into())
}

/// The turn that another row refers to in its column `turn`, if it refers to one.
pub(super) fn referred_to(texts: &mut Texts, row: &Row) -> rusqlite::Result<Option<Turn>> {
    let Some(id) = row.get::<_, Option<i64>>("turn")? else { return Ok(None) };
    let mut statement = texts.ledger.prepare_cached("SELECT * FROM turns WHERE id = ?")?;
    statement.query_row([id], |row| Ok(Some(recorded(texts, row)?.turn)))
}

pub(super) fn save_spent(ledger: &Connection, run: &str, spent: Spent) -> rusqlite::Result<()> {
    let values = params![spent.worked.as_millis() as i64, spent.waited.as_millis() as i64, run];
    ledger
        .prepare_cached("UPDATE runs SET worked_ms = ?, waited_ms = ? WHERE id = ?")?
        .execute(values)
        .map(drop)
}

fn next_revision(texts: &Texts) -> rusqlite::Result<i64> {
    let sql = "SELECT coalesce(max(revision), 0) + 1 FROM turns WHERE run = ?";
    texts.ledger.prepare_cached(sql)?.query_row([texts.run], |row| row.get(0))
}

pub(super) fn recorded(texts: &mut Texts, row: &Row) -> rusqlite::Result<Recorded> {
    let turn = Turn {
        prompt: texts.load_message(row, "message")?,
        instruction: texts.load_column(row, "instruction")?.unwrap_or_default(),
        reply: texts.load_column(row, "reply")?,
        ..texts.load_json(row, "turn")?
    };
    let given = texts.load_column(row, "given")?;
    Ok(Recorded { turn, is_summary: row.get("is_summary")?, bookmark: json(row, "bookmark")?, given })
}

/// All of a turn that has no column of its own.
fn store_the_rest(texts: &Texts, turn: &Turn) -> rusqlite::Result<String> {
    texts.store_json(&Turn {
        prompt: Message::default(),
        instruction: String::new(),
        reply: None,
        ..turn.clone()
    })
}
