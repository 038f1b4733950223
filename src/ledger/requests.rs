//! Requests to a person. Each is answered once, by whichever process gets there first.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};

use super::{Ledger, Recorded, columns::to_json, texts::Texts, turns};
use crate::model::{Answered, Problem, Request, Response, Summary};

impl Ledger {
    /// Records a request about `subject`, and gives its id. Its prompt, if it has one, is that of `about`.
    pub fn open_request(
        &self,
        run: &str,
        subject: &str,
        request: &Request,
        about: Option<&Recorded>,
    ) -> Result<u32, Problem> {
        self.write(|ledger| {
            let (texts, sql) =
                (Texts::new(ledger, run), "SELECT coalesce(max(id), 0) + 1 FROM requests WHERE run = ?");
            let id = ledger.query_row(sql, [run], |row| row.get(0))?;
            let carried = about.filter(|_| request.prompt.is_some());
            let turn = carried.map(|about| turns::find(&texts, &about.turn, about.is_summary)).transpose()?;
            let stored = texts.store_json(&Request { id, prompt: None, ..request.clone() })?;
            let values = params![run, id, subject, stored, turn.map(|(id, _)| id)];
            ledger.execute("INSERT INTO requests VALUES (?, ?, ?, NULL, ?, ?)", values).map(|_| id)
        })
    }

    /// Answers a request, and says whether it was still open.
    pub fn answer_request(&self, run: &str, id: u32, answered: &Answered) -> Result<bool, Problem> {
        let sql = "UPDATE requests SET answered = ? WHERE run = ? AND id = ? AND answered IS NULL";
        self.write_durably(|ledger| {
            Ok(ledger.execute(sql, params![Texts::new(ledger, run).store_json(answered)?, run, id])? > 0)
        })
    }

    pub fn withdraw_request(&self, run: &str, id: u32) -> Result<(), Problem> {
        self.answer_request(run, id, &withdrawn()).map(drop)
    }

    /// What a person answered about `subject`, now or before a resume.
    pub fn answer_about(&self, run: &str, subject: &str) -> Result<Option<Answered>, Problem> {
        let sql = "SELECT answered FROM requests WHERE run = ? AND subject = ? AND answered ->> 'response' != 'withdrawn'";
        self.read(|ledger| {
            let answered = |row: &Row| Texts::new(ledger, run).load_json(row, "answered");
            ledger.prepare_cached(sql)?.query_row([run, subject], answered).optional()
        })
    }
}

pub(super) fn open(texts: &mut Texts) -> rusqlite::Result<Vec<Request>> {
    let sql = "SELECT * FROM requests WHERE run = ? AND answered IS NULL ORDER BY id";
    texts.ledger.prepare_cached(sql)?.query_map([texts.run], |row| request(texts, row))?.collect()
}

pub(super) fn after(texts: &mut Texts, id: u32) -> rusqlite::Result<Vec<Request>> {
    let (run, sql) = (texts.run, "SELECT * FROM requests WHERE run = ? AND id > ? ORDER BY id");
    texts.ledger.prepare_cached(sql)?.query_map(params![run, id], |row| request(texts, row))?.collect()
}

fn request(texts: &mut Texts, row: &Row) -> rusqlite::Result<Request> {
    let mut request =
        Request { answered: texts.load_json(row, "answered")?, ..texts.load_json(row, "request")? };
    if let Some(turn) = turns::referred_to(texts, row)? {
        request.prompt = Some(turn.planned_prompt.unwrap_or_else(|| turn.prompt.to_string()));
    }
    Ok(request)
}

pub(super) fn withdraw_all(texts: &Texts) -> rusqlite::Result<()> {
    let sql = "UPDATE requests SET answered = ? WHERE run = ? AND answered IS NULL";
    texts.ledger.execute(sql, [&to_json(&withdrawn())?, texts.run]).map(drop)
}

fn withdrawn() -> Answered {
    Answered {
        response: Response::Withdrawn,
        by: Summary::ENGINE.into(),
        how: "engine".into(),
        at: Timestamp::now(),
    }
}
