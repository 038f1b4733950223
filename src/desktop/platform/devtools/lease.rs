//! Keeping a tab to one seat at a time, among all relay processes.

use std::{
    env,
    fs::{self, File},
    path::PathBuf,
};

use crate::model::Problem;

/// Released when dropped, or when the process ends in any way.
pub struct TabLock {
    path: PathBuf,
    _file: File,
}

impl TabLock {
    /// `None` if another seat has the tab.
    pub fn take(target: &str) -> Result<Option<Self>, Problem> {
        // Cron gives a process another `TMPDIR` than the login's, and each process may have its own `RELAY_HOME`.
        let folder = if cfg!(unix) { "/tmp".into() } else { env::temp_dir() };
        let path =
            folder.join(format!("relay-tab-{}", target.replace(|each: char| !each.is_alphanumeric(), "")));
        let file = File::options().create(true).append(true).read(true).open(&path).map_err(|error| {
            Problem::new(format!("cannot lock the tab with {}: {error}", path.display()))
                .help("check that folder's permissions and free space")
        })?;
        Ok(file.try_lock().is_ok().then(|| Self { path, _file: file }))
    }
}

impl Drop for TabLock {
    fn drop(&mut self) {
        // A file that stays behind is not locked, so it counts for nothing.
        let _ = fs::remove_file(&self.path);
    }
}
