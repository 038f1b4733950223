use std::{
    env,
    fs::{DirBuilder, File, OpenOptions},
    io,
    path::{self, Path, PathBuf},
};

use super::environment::path_variable;
use crate::model::Problem;

/// `RELAY_HOME`: the one folder that holds config, the ledger and locks.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub const VARIABLE: &str = "RELAY_HOME";

    pub fn find() -> Result<Self, Problem> {
        let chosen = path_variable(Self::VARIABLE);
        let missing =
            || Problem::new("cannot find your home folder").help("set RELAY_HOME to a folder for relay");
        Self::at(&chosen.or_else(|| Some(env::home_dir()?.join(".relay"))).ok_or_else(missing)?)
    }

    pub fn at(path: &Path) -> Result<Self, Problem> {
        path::absolute(path).map(Self).map_err(|error| unwritable(path, &error))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn apps_file(&self) -> PathBuf {
        self.0.join("config").join("apps.json")
    }

    pub fn safety_file(&self) -> PathBuf {
        self.0.join("config").join("safety.json")
    }

    /// A path from the config: `~` is the user's home folder, and a relative path starts here.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        Self::resolve_in(&self.0, path)
    }

    /// As [`Home::resolve`], with relative paths starting at `base`.
    pub fn resolve_in(base: &Path, path: &Path) -> PathBuf {
        let expanded = path.strip_prefix("~").ok().and_then(|rest| Some(env::home_dir()?.join(rest)));
        expanded.unwrap_or_else(|| base.join(path)).components().collect()
    }

    /// Makes a folder in here that only its owner can open.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf, Problem> {
        let path: PathBuf = self.0.join(name).components().collect();
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&path).map_err(|error| unwritable(&path, &error))?;
        Ok(path)
    }

    /// Opens a file in here for writing, making it and its folder for their owner alone if they are new.
    pub fn file(&self, name: impl AsRef<Path>) -> Result<File, Problem> {
        let path = self.0.join(name);
        self.folder(path.parent().unwrap_or(&self.0))?;
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.read(true).write(true).create(true).open(&path).map_err(|error| unwritable(&path, &error))
    }

    /// Opens the file that stands for the lock `name`, for [`File::lock`] or [`File::try_lock`].
    pub fn lock_file(&self, name: &str) -> Result<File, Problem> {
        self.file(self.lock_path(name))
    }

    pub fn lock_path(&self, name: &str) -> PathBuf {
        self.0.join("locks").join(name)
    }

    /// Where a run's routes keep their files. It stays put across `resume`, and goes with `forget`.
    pub fn scratch(&self, run: &str) -> PathBuf {
        self.0.join("scratch").join(run)
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Problem {
    Problem::new(format!("cannot write to {}: {error}", path.display()))
        .help("check its permissions and the free disk space, or set RELAY_HOME to another folder")
}
