//! Which files a turn changed. The folder is compared, because an agent's events miss what its commands do.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    time::SystemTime,
};

use ignore::WalkBuilder;

use crate::process;

/// In a larger folder the changes are left unknown.
const FILES: usize = 200_000;
const LISTING_BYTES: usize = 64 << 20;

/// The size and the time of each file, by its path in the folder.
pub(super) struct FileStamps(BTreeMap<PathBuf, (u64, Option<SystemTime>)>);

impl FileStamps {
    pub(super) async fn take(folder: &Path, run: &str) -> Option<Self> {
        let (paths, folder) = (project_files(folder, run).await?, folder.to_owned());
        let look = move || {
            let stamp = |path: PathBuf| {
                let file = folder.join(&path).symlink_metadata().ok()?;
                Some((path, (file.len(), file.modified().ok())))
            };
            Self(paths.into_iter().filter_map(stamp).collect())
        };
        tokio::task::spawn_blocking(look).await.ok()
    }

    /// The files that were added, changed or removed.
    pub(super) fn changes_since(&self, before: &Self) -> Vec<String> {
        let paths: BTreeSet<_> = self.0.keys().chain(before.0.keys()).collect();
        let changed = paths.into_iter().filter(|path| self.0.get(*path) != before.0.get(*path));
        changed.map(|path| path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")).collect()
    }
}

/// The files in `folder` that git does not ignore, relative to it. `None` if there are too many.
pub async fn project_files(folder: &Path, run: &str) -> Option<Vec<PathBuf>> {
    let (listed, folder) = (known_to_git(folder, run).await, folder.to_owned());
    let paths = tokio::task::spawn_blocking(move || listed.unwrap_or_else(|| walk(&folder))).await.ok()?;
    (paths.len() <= FILES).then_some(paths)
}

async fn known_to_git(folder: &Path, run: &str) -> Option<Vec<PathBuf>> {
    let mut git = process::git(folder).ok()?;
    git.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    let output = process::output(git, run, &[], LISTING_BYTES).await.ok()?;
    let listing = String::from_utf8_lossy(&output.stdout);
    // A folder that its repository ignores has no files here.
    (output.status.success() && !listing.is_empty())
        .then(|| listing.split_terminator('\0').map(PathBuf::from).collect())
}

fn walk(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkBuilder::new(folder)
        .standard_filters(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let files = entries.flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.filter_map(|file| Some(file.path().strip_prefix(folder).ok()?.into())).take(FILES + 1).collect()
}
