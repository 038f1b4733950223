//! The schedules as files in `RELAY_HOME/schedules`, one each.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::timing::Timing;
use crate::{
    config::Home,
    model::{Job, Problem, text},
};

pub const FOLDER: &str = "schedules";

#[derive(Clone, Serialize, Deserialize)]
pub struct Schedule {
    pub id: String,
    pub timing: Timing,
    /// `None` once it has ended.
    pub next: Option<Timestamp>,
    /// How many of its times have been used.
    pub starts: u32,
    pub last: Option<LastStart>,
    /// The script as it was when the schedule was added.
    pub job: Job,
    /// The working folder of its runs.
    pub folder: PathBuf,
    pub request: Value,
    /// Stands for the confirm token, which is not stored. A run gets the token only while `safety.json` has the same.
    pub token_hash: Option<Vec<u8>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LastStart {
    pub due: Timestamp,
    pub run: Option<String>,
    /// Why there is no run.
    pub problem: Option<String>,
}

/// The right to change the schedules, which one process has at a time.
pub struct ScheduleStore {
    folder: PathBuf,
    _lock: File,
}

/// Every schedule, the next first. One that cannot be read does not hide the others.
pub fn list(home: &Home) -> Result<Vec<Result<Schedule, Problem>>, Problem> {
    let read = |path: &PathBuf| {
        serde_json::from_str(&text::read(path, 8 * text::INPUT_BYTES)?).map_err(|error| {
            Problem::new(format!("cannot read the schedule {}: {error}", path.display()))
                .help("remove it, and add it again")
        })
    };
    let mut schedules: Vec<Result<Schedule, Problem>> =
        files(&home.folder(FOLDER)?)?.iter().map(read).collect();
    schedules.sort_by_key(|schedule| {
        schedule.as_ref().ok().and_then(|schedule| schedule.next).unwrap_or(Timestamp::MAX)
    });
    Ok(schedules)
}

fn files(folder: &Path) -> Result<Vec<PathBuf>, Problem> {
    let paths = folder
        .read_dir()
        .map_err(|error| Problem::unwritable(folder, &error))?
        .flatten()
        .map(|file| file.path());
    Ok(paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect())
}

impl ScheduleStore {
    pub fn lock(home: &Home) -> Result<Self, Problem> {
        let (folder, lock) = (home.folder(FOLDER)?, home.lock_file(FOLDER)?);
        lock.lock().map_err(|error| Problem::unwritable(&folder, &error))?;
        Ok(Self { folder, _lock: lock })
    }

    /// The one id that is or starts with `start`.
    pub fn find(&self, start: &str) -> Result<String, Problem> {
        let ids =
            files(&self.folder)?.into_iter().filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()));
        let mut ids: Vec<String> =
            ids.filter(|id| !start.is_empty() && id.starts_with(&start.to_lowercase())).collect();
        let how_many = if ids.is_empty() { "no" } else { "more than one" };
        ids.pop().filter(|_| ids.is_empty()).ok_or_else(|| {
            Problem::new(format!("{how_many} schedule is named `{start}`"))
                .help("`relay schedule list` lists them")
        })
    }

    /// Returns once it is on the disk, whole.
    pub fn save(&self, schedule: &Schedule) -> Result<(), Problem> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec_pretty(schedule)?)?;
            file.as_file().sync_all()?;
            file.persist(self.path(&schedule.id)).map(drop).map_err(io::Error::from)
        };
        write().map_err(|error| Problem::unwritable(&self.folder, &error))
    }

    pub fn delete(&self, id: &str) -> Result<(), Problem> {
        fs::remove_file(self.path(id)).map_err(|error| Problem::unwritable(&self.folder, &error))
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }
}
