//! A run's last write, which also makes up for earlier ones that failed.

use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{
    Ledger,
    columns::to_json,
    requests, runs,
    texts::Texts,
    turns::{self, Recorded, Spent},
};
use crate::model::{Entry, Outcome, Problem, Report, Summary};

#[derive(Debug, Serialize, Deserialize)]
pub struct RunEnd {
    pub outcome: Outcome,
    pub summary: Option<Summary>,
    pub spent: Spent,
    pub unrecorded: Unrecorded,
}

/// What could not be written when it happened, because the disk was full or the ledger locked.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unrecorded {
    pub turns: Vec<Recorded>,
    /// Each with its position among the script's own.
    pub entries: Vec<(Option<u32>, Entry)>,
}

impl Unrecorded {
    pub fn lay_over(&self, report: &mut Report) {
        for Recorded { turn, .. } in self.turns.iter().filter(|each| !each.is_summary) {
            let same = report
                .turns
                .iter_mut()
                .find(|known| (known.number, known.attempt) == (turn.number, turn.attempt));
            same.into_iter().for_each(|known| known.clone_from(turn));
        }
        report.entries.extend(self.entries.iter().map(|(_, entry)| entry.clone()));
    }
}

impl RunEnd {
    /// Makes `report` what it would be if the ledger had taken this.
    pub fn lay_over(&self, report: &mut Report) {
        self.unrecorded.lay_over(report);
        let (run, Outcome { ending, cause, reason }) = (&mut report.run, self.outcome.clone());
        (run.ending, run.cause, run.reason, run.problem) =
            (Some(ending), cause, Some(reason.to_string()), Some(reason));
        (run.ended_at, run.waiting_for) = (Some(Timestamp::now()), Vec::new());
        report.summary.clone_from(&self.summary);
    }
}

impl Ledger {
    pub fn end_run(
        &self,
        run: &str,
        RunEnd { outcome, summary, spent, unrecorded }: &RunEnd,
    ) -> Result<(), Problem> {
        let (cause, now) = (outcome.cause.map(|cause| cause.name()), Timestamp::now().to_string());
        self.write(|ledger| {
            let texts = Texts::new(ledger, run);
            unrecorded.turns.iter().try_for_each(|turn| turns::update(&texts, turn))?;
            unrecorded
                .entries
                .iter()
                .try_for_each(|(position, entry)| runs::add_entry(&texts, *position, entry).map(drop))?;
            turns::save_spent(ledger, run, *spent)?;
            ledger.execute(
                "UPDATE runs SET ending = ?, cause = ?, reason = ?, ended_at = ? WHERE id = ?",
                params![outcome.ending.name(), cause, to_json(&outcome.reason)?, now, run],
            )?;
            if let Some(summary) = summary {
                let turn = summary.turn.as_ref().map(|turn| turns::find(&texts, turn, true)).transpose()?;
                let stored = texts.store_json(&Summary { turn: None, ..summary.clone() })?;
                ledger.execute(
                    "REPLACE INTO summaries VALUES (?, ?, ?)",
                    params![run, stored, turn.map(|(id, _)| id)],
                )?;
            }
            ledger.execute("DELETE FROM drafts WHERE run = ?", [run])?;
            requests::withdraw_all(&texts)
        })
    }
}
