//! Reading all of a run, and then only what changes in it.

use std::collections::BTreeMap;

use rusqlite::{OptionalExtension, Row, params};

use super::{Ledger, Recorded, requests, runs, texts::Texts, turns};
use crate::model::{Entry, Problem, Report, Summary, Usage};

/// A run's report, and how far it has been read.
pub struct ReportCursor {
    pub report: Report,
    /// The lowest turn number at or after which the last look found a new or changed turn or entry.
    pub changed_from: Option<u32>,
    revision: i64,
    last_entry: i64,
    /// What each attempt at a summary used.
    summaries: BTreeMap<(u32, u32), Usage>,
}

impl Ledger {
    pub fn report(&self, id: &str) -> Result<Report, Problem> {
        Ok(self.catch_up(id, None)?.report)
    }

    /// Reads what has been written to a run since an `earlier` look at it, or else all of it.
    pub fn catch_up(&self, id: &str, earlier: Option<ReportCursor>) -> Result<ReportCursor, Problem> {
        self.read(|connection| {
            // One snapshot, so that the ending agrees with the turns.
            let ledger = &connection.unchecked_transaction()?;
            let mut row = ledger.prepare_cached("SELECT * FROM runs WHERE id = ?")?;
            let (run, seed) = row.query_row([id], |row| Ok((runs::run(ledger, row)?, row.get("seed")?)))?;
            let texts = &mut Texts::new(ledger, id);
            let mut row = ledger.prepare_cached("SELECT * FROM summaries WHERE run = ?")?;
            let summary = row.query_row([id], |row| summary(texts, row)).optional()?;
            let mut cursor = match earlier {
                Some(earlier) => ReportCursor {
                    report: Report { run, summary, ..earlier.report },
                    changed_from: None,
                    ..earlier
                },
                None => {
                    let (turns, entries, requests, usage) = Default::default();
                    let report = Report { run, seed, turns, entries, requests, usage, summary };
                    ReportCursor {
                        report,
                        changed_from: None,
                        revision: 0,
                        last_entry: 0,
                        summaries: BTreeMap::new(),
                    }
                }
            };
            cursor.add_turns(texts)?;
            cursor.add_entries(texts)?;
            cursor.add_requests(texts)?;
            Ok(cursor)
        })
    }
}

fn summary(texts: &mut Texts, row: &Row) -> rusqlite::Result<Summary> {
    let summary: Summary = texts.load_json(row, "summary")?;
    Ok(Summary { turn: turns::referred_to(texts, row)?.or(summary.turn), ..summary })
}

impl ReportCursor {
    fn add_turns(&mut self, texts: &mut Texts) -> rusqlite::Result<()> {
        let sql = "SELECT * FROM turns WHERE run = ? AND revision > ? ORDER BY revision";
        let mut statement = texts.ledger.prepare_cached(sql)?;
        let mut rows = statement.query(params![texts.run, self.revision])?;
        while let Some(row) = rows.next()? {
            let Recorded { turn, is_summary, .. } = turns::recorded(texts, row)?;
            let (key, turns) = ((turn.number, turn.attempt), &mut self.report.turns);
            match turns.binary_search_by_key(&key, |turn| (turn.number, turn.attempt)) {
                _ if is_summary => drop(self.summaries.insert(key, turn.facts.usage)),
                Ok(index) => turns[index] = turn,
                Err(index) => turns.insert(index, turn),
            }
            self.revision = row.get("revision")?;
            self.note_change(key.0);
        }
        let used =
            self.report.turns.iter().map(|turn| turn.facts.usage).chain(self.summaries.values().copied());
        self.report.usage = Usage::total(used);
        Ok(())
    }

    fn add_entries(&mut self, texts: &mut Texts) -> rusqlite::Result<()> {
        let sql = "SELECT id, entry FROM entries WHERE run = ? AND id > ? ORDER BY id";
        let mut statement = texts.ledger.prepare_cached(sql)?;
        let mut rows = statement.query(params![texts.run, self.last_entry])?;
        while let Some(row) = rows.next()? {
            let entry: Entry = texts.load_json(row, "entry")?;
            self.last_entry = row.get("id")?;
            self.note_change(entry.after);
            self.report.entries.push(entry);
        }
        Ok(())
    }

    /// A request never changes once it is answered.
    fn add_requests(&mut self, texts: &mut Texts) -> rusqlite::Result<()> {
        let known = &mut self.report.requests;
        known.truncate(known.iter().take_while(|request| request.answered.is_some()).count());
        known.extend(requests::after(texts, known.last().map_or(0, |request| request.id))?);
        Ok(())
    }

    fn note_change(&mut self, turn: u32) {
        self.changed_from = Some(self.changed_from.map_or(turn, |from| from.min(turn)));
    }
}
