//! Copies of a user's login that last only while a relay uses them, even if that relay is killed.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::{
    config::Home,
    model::{Problem, text},
};

/// Holds a list of paths for each folder with copies. The relay that uses them has the list locked.
const LISTS: &str = "locks/copies";

/// The files are removed when this is dropped, or else by the next relay that starts.
pub(super) struct LoginCopies {
    paths: Vec<PathBuf>,
    _list: File,
}

impl LoginCopies {
    /// Call it before the files are written.
    pub(super) fn new(home: &Home, folder: &Path, names: &[&str]) -> Result<Self, Problem> {
        let paths: Vec<PathBuf> = names.iter().map(|name| folder.join(name)).collect();
        let name = text::hex_digest(folder.as_os_str().as_encoded_bytes(), 8);
        let mut list = home.file(Path::new(LISTS).join(name))?;
        let inside = paths.iter().filter_map(|path| path.strip_prefix(home.path()).ok());
        let lines: String = inside.map(|path| format!("{}\n", path.display())).collect();
        list.lock()
            .and_then(|()| list.write_all(lines.as_bytes()))
            .map_err(|error| Problem::unwritable(home.path(), &error))?;
        Ok(Self { paths, _list: list })
    }
}

impl Drop for LoginCopies {
    fn drop(&mut self) {
        self.paths.iter().for_each(|path| drop(fs::remove_file(path)));
    }
}

/// Removes the copies that no running relay uses.
pub fn remove_left_logins(home: &Home) {
    for entry in fs::read_dir(home.path().join(LISTS)).into_iter().flatten().flatten() {
        let Some(list) = File::open(entry.path()).ok().filter(|list| list.try_lock().is_ok()) else {
            continue;
        };
        let lines = io::read_to_string(&list).unwrap_or_default();
        lines.lines().for_each(|path| drop(fs::remove_file(home.path().join(path))));
        // An empty list is about to be locked and filled.
        if !lines.is_empty() {
            let _ = fs::remove_file(entry.path());
        }
    }
}
