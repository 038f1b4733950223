//! Changing one of a client's files: backed up first, and replaced whole or not at all.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::model::{Problem, text};

/// Claude Code keeps its history in the same file as its servers.
pub const SETTINGS_BYTES: u64 = 64 << 20;

pub struct FileChange {
    pub path: PathBuf,
    /// What the change is about: "the server `relay`".
    pub subject: &'static str,
    /// `None` for no file.
    before: Option<String>,
    after: Option<String>,
}

impl FileChange {
    /// Works out what `edit` makes of the file, and writes nothing. Both texts have LF line endings.
    pub fn plan(
        path: &Path,
        subject: &'static str,
        edit: impl FnOnce(Option<&str>) -> Result<Option<String>, Problem>,
    ) -> Result<Self, Problem> {
        // A link is followed, so that a file kept among someone's dotfiles stays there.
        let path = if path.is_symlink() { fs::canonicalize(path) } else { Ok(path.into()) }
            .map_err(|error| unwritable(path, &error))?;
        let exists = path.try_exists().map_err(|error| unwritable(&path, &error))?;
        let before = exists.then(|| text::read(&path, SETTINGS_BYTES)).transpose()?;
        let change = Self { after: edit(before.as_deref())?, path, subject, before };
        if change.is_needed() && fs::metadata(&change.path).is_ok_and(|file| file.permissions().readonly()) {
            return Err(unwritable(&change.path, &io::ErrorKind::PermissionDenied.into()));
        }
        Ok(change)
    }

    pub fn is_needed(&self) -> bool {
        self.before != self.after
    }

    /// Makes the change, and gives the path of the backup if there was a file.
    pub fn apply(&self) -> Result<Option<PathBuf>, Problem> {
        if self.app_is_running() {
            let problem =
                format!("the app that keeps {} is running, and would undo the change", self.path.display());
            return Err(Problem::new(problem).help("quit it from its icon in the tray, then run this again"));
        }
        self.replace().map_err(|error| unwritable(&self.path, &error))
    }

    /// On Windows an Electron app, such as Claude Desktop, holds this file beside its settings while it runs.
    fn app_is_running(&self) -> bool {
        const SHARING_VIOLATION: i32 = 32;
        let open = || fs::File::options().write(true).open(self.path.with_file_name("lockfile"));
        cfg!(windows) && open().is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
    }

    fn replace(&self) -> io::Result<Option<PathBuf>> {
        let folder = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder)?;
        let original = self.before.as_ref().map(|_| fs::read(&self.path)).transpose()?;
        let backup = original.as_ref().map(|_| self.back_up()).transpose()?;
        let Some(after) = &self.after else { return fs::remove_file(&self.path).map(|()| backup) };
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        let newline =
            if original.as_ref().is_some_and(|bytes| bytes.contains(&b'\r')) { "\r\n" } else { "\n" };
        file.write_all(after.replace('\n', newline).as_bytes())?;
        if original.is_some() {
            file.as_file().set_permissions(fs::metadata(&self.path)?.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(backup)
    }

    /// An earlier backup is never overwritten. The copy has the file's own permissions.
    fn back_up(&self) -> io::Result<PathBuf> {
        let mut backup = self.path.with_added_extension("relay.bak");
        for number in 2.. {
            if backup.symlink_metadata().is_err() {
                break;
            }
            backup = self.path.with_added_extension(format!("relay-{number}.bak"));
        }
        fs::copy(&self.path, &backup).map(|_| backup)
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Problem {
    Problem::new(format!("cannot change {}: {error}", path.display()))
        .help("check its permissions and the free disk space")
}

pub fn wrong_type(key: &str, expected: &str) -> Problem {
    Problem::new(format!("`{key}` is not {expected}")).help("correct or remove it, then run this again")
}

pub fn in_file(path: &Path, problem: Problem) -> Problem {
    Problem { message: format!("in {}, {}", path.display(), problem.message), ..problem }
}
