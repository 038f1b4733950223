//! What a script's calls of `recall` found.

use rusqlite::{OptionalExtension, params};

use super::{Ledger, texts::Texts};
use crate::model::{Problem, Recalled};

impl Ledger {
    pub fn recalled(&self, run: &str, number: u32) -> Result<Option<Vec<Recalled>>, Problem> {
        let sql = "SELECT found FROM recalls WHERE run = ? AND number = ?";
        self.read(|ledger| {
            ledger
                .query_row(sql, params![run, number], |row| Texts::new(ledger, run).load_json(row, "found"))
                .optional()
        })
    }

    pub fn save_recalled(&self, run: &str, number: u32, found: &[Recalled]) -> Result<(), Problem> {
        self.write(|ledger| {
            let found = Texts::new(ledger, run).store_json(&found)?;
            ledger.execute("INSERT INTO recalls VALUES (?, ?, ?)", params![run, number, found]).map(drop)
        })
    }
}
