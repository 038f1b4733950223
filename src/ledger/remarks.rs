//! A person's words to all seats of a live run. Any process adds them, and the run's owner reads them.

use super::{
    Ledger, runs,
    search::{self, Passage},
    texts::Texts,
};
use crate::model::{Entry, EntryKind, Problem};

impl Ledger {
    /// Adds a remark, unless the run has ended or is being summed up. Says whether it did.
    pub fn add_remark(&self, run: &str, text: &str) -> Result<bool, Problem> {
        self.write_durably(|ledger| {
            let sql = "SELECT coalesce(max(number) FILTER (WHERE NOT is_summary), 0),
                (SELECT ending IS NULL FROM runs WHERE id = ?1)
                AND NOT count(*) FILTER (WHERE is_summary AND turn ->> 'ended_at' IS NULL) FROM turns WHERE run = ?1";
            let (after, has_prompts_to_come) = ledger.query_row(sql, [run], |row| row.try_into())?;
            if has_prompts_to_come {
                let texts = Texts::new(ledger, run);
                runs::add_entry(&texts, None, &Entry { after, kind: EntryKind::Remark { text: text.into() } })?;
                search::add_once(&texts, texts.store(text)?, None, Passage::Remark)?;
            }
            Ok(has_prompts_to_come)
        })
    }

    /// A run's remarks in order, without the first `skipped`.
    pub fn remarks(&self, run: &str, skipped: usize) -> Result<Vec<Entry>, Problem> {
        let sql =
            "SELECT entry FROM entries WHERE run = ? AND position IS NULL AND entry ->> 'kind' = 'remark'
            ORDER BY id LIMIT -1 OFFSET ?";
        self.read(|ledger| {
            let (mut texts, values) = (Texts::new(ledger, run), rusqlite::params![run, skipped as i64]);
            ledger.prepare_cached(sql)?.query_map(values, |row| texts.load_json(row, "entry"))?.collect()
        })
    }
}
