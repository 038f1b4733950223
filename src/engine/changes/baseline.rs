//! A folder as it was when a run began, kept in a git directory of relay's own.
//!
//! The project's repository is only read, so its index, stash and branches stay as they are, the project need not
//! have one, and an agent that commits hides nothing.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use crate::{
    model::{Problem, text},
    process,
    routes::project_files,
};

const FOLDER_BYTES: u64 = 2 << 30;
const OUTPUT_BYTES: usize = 64 << 20;
/// Files are kept byte for byte, and no attribute of the project's names a program to run on them.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding !diff\n";

pub struct FolderSnapshot {
    pub folder: PathBuf,
    pub store: PathBuf,
    pub run: String,
}

impl FolderSnapshot {
    pub fn exists(&self) -> bool {
        self.store.join("complete").exists()
    }

    pub async fn take(&self) -> Result<(), Problem> {
        // An earlier attempt may have been cut short.
        self.discard();
        self.write("info/attributes", ATTRIBUTES)?;
        self.in_store(&["init", "--quiet", "--template="], "").await?;
        // What is committed already need not be copied.
        if let Ok(objects) = self.git(&["rev-parse", "--git-path", "objects"], "").await {
            self.write("objects/info/alternates", &self.folder.join(objects.trim_end()).to_string_lossy())?;
        }
        let ignored = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        self.write("ignored", &self.git(&ignored, "").await.unwrap_or_default())?;
        self.save_as("before").await?;
        self.write("complete", "")
    }

    /// What has changed since, in the form that `format` asks of `git diff-tree`.
    pub async fn compare(&self, format: &str) -> Result<String, Problem> {
        self.save_as("after").await?;
        self.in_store(&["diff-tree", "-r", "--find-renames", format, "before", "after", "--"], "").await
    }

    /// Takes back what the last comparison found. Git refuses if one of those files has changed again.
    pub fn undo_command(&self) -> String {
        format!("git --git-dir \"{}\" read-tree -m -u after before", self.store.display())
    }

    pub fn discard(&self) {
        // `relay forget` removes what is left.
        let _ = fs::remove_dir_all(&self.store);
    }

    async fn save_as(&self, tag: &str) -> Result<(), Problem> {
        // A git that was cut short leaves its lock, and only the run's owner uses the store.
        let _ = fs::remove_file(self.store.join("index.lock"));
        // The files of the last time come first, so that those which are gone are dropped.
        let mut paths = self.in_store(&["ls-files", "-z"], "").await?;
        paths.extend(self.files().await?.iter().map(|path| format!("{}\0", path.display())));
        self.in_store(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &paths).await?;
        let tree = self.in_store(&["write-tree"], "").await?;
        self.in_store(&["update-ref", &format!("refs/tags/{tag}"), tree.trim()], "").await.map(drop)
    }

    /// The project's files, with those of the repositories inside it.
    async fn files(&self) -> Result<Vec<PathBuf>, Problem> {
        let too_large = || Problem::new("the folder has too many files, or more than 2 GiB of them");
        // A file that was ignored at the start must never look new, or the undo would delete it.
        let ignored = fs::read_to_string(self.store.join("ignored")).unwrap_or_default();
        let ignored: HashSet<&Path> = ignored.split_terminator('\0').map(Path::new).collect();
        let (mut files, mut folders, mut bytes) = (Vec::new(), vec![PathBuf::new()], 0);
        while let Some(inner) = folders.pop() {
            for path in project_files(&self.folder.join(&inner), &self.run).await.ok_or_else(too_large)? {
                // A stop is noticed only at an await.
                tokio::task::yield_now().await;
                let path = inner.join(path);
                let Ok(file) = self.folder.join(&path).symlink_metadata() else { continue };
                if path.ancestors().any(|outer| ignored.contains(outer)) || path == inner {
                    continue;
                }
                if file.is_dir() {
                    folders.push(path);
                } else if file.is_file() || file.is_symlink() {
                    bytes += file.len();
                    files.push(path);
                }
            }
        }
        if bytes > FOLDER_BYTES { Err(too_large()) } else { Ok(files) }
    }

    async fn in_store(&self, arguments: &[&str], input: &str) -> Result<String, Problem> {
        let store = self.store.to_string_lossy();
        let no_hooks = format!("core.hooksPath={store}/hooks");
        self.git(&[&["--git-dir", &store, "--work-tree", ".", "-c", &no_hooks], arguments].concat(), input)
            .await
    }

    async fn git(&self, arguments: &[&str], input: &str) -> Result<String, Problem> {
        let mut git = process::git(&self.folder)?;
        git.args(["-c", "core.quotePath=false"]).args(arguments);
        let output = process::output(git, &self.run, input.as_bytes(), OUTPUT_BYTES).await?;
        if !output.status.success() {
            return Err(Problem::new(format!("git failed: {}", text::excerpt(&output.stderr, 300))));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn write(&self, name: &str, content: &str) -> Result<(), Problem> {
        let path = self.store.join(name);
        let written =
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, content));
        written.map_err(|error| Problem::unwritable(&path, &error))
    }
}
