//! Runs: their plans, seats, entries and endings.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use rusqlite::{Connection, Row, ffi, params};

use super::{
    Ledger,
    columns::{json, named, to_json},
    requests,
    search::{self, Passage},
    texts::Texts,
    turns::Spent,
};
use crate::model::{Entry, Job, JobKind, Plan, Problem, Remedy, Run, Seat, diff, text};

impl Ledger {
    pub fn create_run(&self, id: &str, plan: &Plan, seed: u32) -> Result<(), Problem> {
        let (job, script, continues) = match &plan.job {
            Job::Script { name, .. } => (JobKind::Script, name.as_str(), None),
            Job::Send(_) => (JobKind::Send, JobKind::Send.name(), None),
            Job::FollowUp { run, .. } => (JobKind::FollowUp, JobKind::FollowUp.name(), Some(run)),
        };
        let topic = plan
            .topic()
            .map(Cow::from)
            .or_else(|| plan.inputs.values().find_map(|input| diff::title(input)).map(Cow::from));
        let files: Vec<_> = plan.files.iter().map(|file| &file.about).collect();
        let (topic, now) = (topic.map(|topic| text::excerpt(&topic, 200)), Timestamp::now().to_string());
        self.write(|ledger| {
            ledger.execute(
                "INSERT INTO runs (id, key, job, script, topic, origin, seed, started_at, files, continues)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    id,
                    plan.key,
                    job.name(),
                    script,
                    topic,
                    plan.origin.name(),
                    seed,
                    now,
                    to_json(&files)?,
                    continues
                ],
            )?;
            save_plan(&Texts::new(ledger, id), plan)
        })
    }

    pub fn plan(&self, run: &str) -> Result<Plan, Problem> {
        self.read(|ledger| {
            let plan = |row: &Row| Texts::new(ledger, run).load_json(row, "plan");
            ledger.query_row("SELECT plan FROM plans WHERE run = ?", [run], plan)
        })
    }

    /// Adds an input that came from the person or a default to the run's plan.
    pub fn add_input(&self, run: &str, name: &str, value: &str, is_masked: bool) -> Result<(), Problem> {
        let mut plan = self.plan(run)?;
        plan.is_masked |= is_masked;
        plan.inputs.insert(name.into(), value.into());
        self.write(|ledger| {
            if name == "topic" {
                ledger.execute(
                    "UPDATE runs SET topic = coalesce(topic, ?) WHERE id = ?",
                    [&text::excerpt(value, 200), run],
                )?;
            }
            save_plan(&Texts::new(ledger, run), &plan)
        })
    }

    pub fn set_seats(&self, run: &str, seats: &[&Seat]) -> Result<(), Problem> {
        self.write(|ledger| {
            ledger.execute("UPDATE runs SET seats = ? WHERE id = ?", [&to_json(&seats)?, run]).map(drop)
        })
    }

    pub fn set_transcript(&self, run: &str, path: Option<&Path>) -> Result<(), Problem> {
        let path = path.map(Path::to_string_lossy);
        self.write(|ledger| {
            ledger.execute("UPDATE runs SET transcript = ? WHERE id = ?", params![path, run]).map(drop)
        })
    }

    pub fn transcript(&self, run: &str) -> Result<Option<PathBuf>, Problem> {
        self.read(|ledger| {
            ledger
                .query_row("SELECT transcript FROM runs WHERE id = ?", [run], |row| named(row, "transcript"))
        })
    }

    /// Adds an entry, unless a replay has reached a `position` that is filled already.
    pub fn add_entry(&self, run: &str, position: Option<u32>, entry: &Entry) -> Result<bool, Problem> {
        self.write(|ledger| add_entry(&Texts::new(ledger, run), position, entry))
    }

    pub fn spent(&self, run: &str) -> Result<Spent, Problem> {
        self.read(|ledger| {
            ledger.query_row("SELECT worked_ms, waited_ms FROM runs WHERE id = ?", [run], |row| {
                let time =
                    |column| row.get(column).map(|time: i64| Duration::from_millis(time.unsigned_abs()));
                Ok(Spent { worked: time(0)?, waited: time(1)? })
            })
        })
    }

    /// Makes an ended run live again.
    pub fn reopen_run(&self, run: &str) -> Result<(), Problem> {
        self.write(|ledger| {
            let sql =
                "UPDATE runs SET ending = NULL, cause = NULL, reason = NULL, ended_at = NULL WHERE id = ?";
            ledger.execute(sql, [run])?;
            ledger.execute("DELETE FROM summaries WHERE run = ?", [run]).map(drop)
        })
    }

    /// Deletes all of a run but its id. Its words can still be found in the files until [`Ledger::purge`].
    pub fn empty_run(&self, run: &str) -> Result<(), Problem> {
        self.write(|ledger| {
            let number: i64 =
                ledger
                    .query_row("DELETE FROM runs WHERE id = ? RETURNING number", [run], |row| row.get(0))?;
            let sql = "INSERT INTO runs (number, id, job, script, origin, seed, started_at, ending)
                VALUES (?, ?, 'send', '(being forgotten)', 'command', 0, ?, 'finished')";
            ledger.execute(sql, params![number, run, Timestamp::now().to_string()]).map(drop)
        })
    }

    pub fn delete_run(&self, run: &str) -> Result<(), Problem> {
        self.write(|ledger| ledger.execute("DELETE FROM runs WHERE id = ?", [run]).map(drop))
    }

    /// Rewrites the file and empties its log. SQLite overwrites a deleted row, but not the copies that it left in
    /// other pages when it moved that row earlier.
    pub fn purge(&self) -> Result<(), Problem> {
        let ledger = self.until(|waited| waited > Duration::from_secs(10));
        ledger.when_unlocked(|connection| connection.execute_batch("VACUUM"))?;
        ledger.when_unlocked(|connection| {
            // Writers are held off for as long as this waits for readers.
            connection.busy_timeout(Duration::from_millis(200))?;
            let is_busy = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
            if is_busy {
                Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_BUSY), None))
            } else {
                Ok(())
            }
        })
    }

    /// The id of the run that `name` means: an id, the start of one, or `last`.
    pub fn find_run(&self, name: &str) -> Result<String, Problem> {
        let start = name.trim().to_lowercase();
        let found = match start.as_str() {
            "" => Vec::new(),
            "last" => self.ids("SELECT id FROM runs ORDER BY number DESC LIMIT 1", &[])?,
            _ => self.ids("SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || '~' LIMIT 5", &[&start])?,
        };
        match &found[..] {
            [id] => Ok(id.clone()),
            [] if start == "last" => Err(Problem::new("there are no runs yet").remedy(Remedy::StartRun)),
            [] => Err(Problem::new(format!("no run is named `{name}`")).remedy(Remedy::ListRuns)),
            _ => {
                Err(Problem::new(format!("`{name}` could be {}", found.join(" or ")))
                    .help("give more of the id"))
            }
        }
    }

    pub fn run_with_key(&self, key: &str) -> Result<Option<String>, Problem> {
        Ok(self.ids("SELECT id FROM runs WHERE key = ?", &[key])?.pop())
    }

    /// The runs that have no ending, whether or not their owner still lives.
    pub fn unended_runs(&self) -> Result<Vec<String>, Problem> {
        self.ids("SELECT id FROM runs WHERE ending IS NULL ORDER BY number", &[])
    }

    pub fn is_unended(&self, run: &str) -> Result<bool, Problem> {
        Ok(!self.ids("SELECT id FROM runs WHERE id = ? AND ending IS NULL", &[run])?.is_empty())
    }

    fn ids(&self, sql: &str, values: &[&str]) -> Result<Vec<String>, Problem> {
        let values = rusqlite::params_from_iter(values);
        self.read(|ledger| ledger.prepare_cached(sql)?.query_map(values, |row| row.get(0))?.collect())
    }

    pub fn run(&self, id: &str) -> Result<Run, Problem> {
        self.read(|ledger| ledger.query_row("SELECT * FROM runs WHERE id = ?", [id], |row| run(ledger, row)))
    }

    /// The newest `limit` runs and every live one, newest first.
    pub fn runs(&self, limit: u32) -> Result<Vec<Run>, Problem> {
        let sql = "SELECT * FROM runs WHERE number IN (
            SELECT number FROM (SELECT number FROM runs ORDER BY number DESC LIMIT ?)
            UNION SELECT number FROM runs WHERE ending IS NULL) ORDER BY number DESC";
        self.read(|ledger| ledger.prepare_cached(sql)?.query_map([limit], |row| run(ledger, row))?.collect())
    }
}

pub(super) fn add_entry(texts: &Texts, position: Option<u32>, entry: &Entry) -> rusqlite::Result<bool> {
    let sql = "INSERT OR IGNORE INTO entries (run, position, entry) VALUES (?, ?, ?)";
    Ok(texts.ledger.execute(sql, params![texts.run, position, texts.store_json(entry)?])? > 0)
}

fn save_plan(texts: &Texts, plan: &Plan) -> rusqlite::Result<()> {
    // A follow-up's one input is the earlier run's topic.
    for (name, value) in plan.inputs.iter().filter(|_| !matches!(plan.job, Job::FollowUp { .. })) {
        let passage = if name == "topic" { Passage::Topic } else { Passage::Input };
        search::add_once(texts, texts.store(value)?, None, passage)?;
    }
    texts.ledger.execute("REPLACE INTO plans VALUES (?, ?)", [texts.run, &texts.store_json(plan)?]).map(drop)
}

pub(super) fn run(ledger: &Connection, row: &Row) -> rusqlite::Result<Run> {
    let (id, ending): (String, Option<_>) = (row.get("id")?, named(row, "ending")?);
    let problem: Option<Problem> = json(row, "reason")?;
    Ok(Run {
        waiting_for: if ending.is_none() {
            requests::open(&mut Texts::new(ledger, &id))?
        } else {
            Vec::new()
        },
        id,
        ending,
        cause: named(row, "cause")?,
        reason: problem.as_ref().map(Problem::to_string),
        problem,
        job: named(row, "job")?,
        script: row.get("script")?,
        topic: row.get("topic")?,
        files: json(row, "files")?,
        continues: row.get("continues")?,
        origin: named(row, "origin")?,
        started_at: named(row, "started_at")?,
        ended_at: named(row, "ended_at")?,
        seats: json(row, "seats")?,
        transcript: named(row, "transcript")?,
    })
}
