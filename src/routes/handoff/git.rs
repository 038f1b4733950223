//! A handoff folder on the upstream of the checked-out branch.
//!
//! Each commit is built on the upstream's tip in an index of its own, so it can hold none of the user's
//! changes and its push can carry none of their commits. A push that loses a race is built again.

mod program;

use std::{collections::BTreeMap, path::Path, time::Duration};

pub use program::GitError;
use tokio::time::{Instant, sleep};

use self::program::GitProgram;
use crate::model::{Problem, text};

/// How long a push goes on trying while the remote is out of reach or others push first.
const PATIENCE: Duration = Duration::from_secs(60);

/// The blob of each file, by its path within the handoff folder.
pub type GitFiles = BTreeMap<String, String>;

/// A path within the handoff folder, and its new blob or none.
pub type Edit = (String, Option<String>);

pub struct Git {
    program: GitProgram,
    /// The handoff folder within the repository: empty, or ending in a slash.
    prefix: String,
    branch: String,
    remote: String,
    upstream: String,
    tip: String,
    pub files: GitFiles,
    /// The files of the checked-out commit, which may be behind.
    pub checked_out: GitFiles,
    /// Why the working tree could not follow the upstream.
    pub conflict: Option<String>,
}

impl Git {
    pub async fn open(dir: &Path, run: &str) -> Result<Self, Problem> {
        let existing = dir.ancestors().find(|folder| folder.is_dir()).unwrap_or(dir);
        let mut program = GitProgram::new(existing, run);
        let help = "use a folder in a clone, on a branch that has been pushed with `git push -u`";
        let unfit = |what: &str| Problem::new(format!("{} {what}", dir.display())).help(help);
        let place = program.ask(&["rev-parse", "--show-toplevel", "--show-prefix"]).await?;
        let place = place.ok_or_else(|| unfit("is not in a git working tree"))?;
        let (top, prefix) = place.split_once('\n').unwrap_or((&place, ""));
        let missing = dir.strip_prefix(existing).into_iter().flatten();
        let prefix = missing.fold(prefix.to_owned(), |path, part| format!("{path}{}/", part.display()));
        program.move_to(Path::new(top)).await?;
        let branch =
            program.ask(&["symbolic-ref", "-q", "HEAD"]).await?.ok_or_else(|| unfit("is on no branch"))?;
        let format = "--format=%(upstream:remotename) %(upstream:remoteref)";
        let upstream = program.ask(&["for-each-ref", format, &branch]).await?.unwrap_or_default();
        let upstream = upstream.split_once(' ').filter(|(remote, _)| !["", "."].contains(remote));
        let (remote, upstream) = upstream.ok_or_else(|| unfit("is on a branch with no upstream"))?;
        let (remote, upstream) = (remote.into(), upstream.into());
        let (tip, files, checked_out, conflict) = Default::default();
        let mut git = Self { program, prefix, branch, remote, upstream, tip, files, checked_out, conflict };
        git.checked_out = git.list("HEAD").await.map_err(GitError::problem)?;
        Ok(git)
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.remote, self.upstream.trim_start_matches("refs/heads/"))
    }

    pub async fn remote_tip(&self) -> Result<String, GitError> {
        let listed = self.program.run(&["ls-remote", "--", &self.remote, &self.upstream], b"").await?;
        let tip = listed.lines().find_map(|line| line.strip_suffix(&self.upstream)?.strip_suffix('\t'));
        let gone = || Problem::new(format!("{} does not exist", self.name())).help("push the branch first");
        tip.map(String::from).ok_or_else(|| GitError::Lasting(gone()))
    }

    pub async fn fetch(&mut self) -> Result<(), GitError> {
        let tip = self.remote_tip().await?;
        if tip == self.tip {
            return Ok(());
        }
        let fetch = ["fetch", "-q", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--"];
        let fetched = self.program.run(&[&fetch[..], &[&self.remote, &self.upstream]].concat(), b"").await;
        // Another fetch may hold the tracking branch's lock, but only the objects are needed.
        self.advance(&tip).await.map_err(|error| fetched.err().unwrap_or(error))
    }

    async fn advance(&mut self, tip: &str) -> Result<(), GitError> {
        self.files = self.list(tip).await?;
        self.tip = tip.into();
        self.follow().await?;
        self.checked_out = self.list("HEAD").await?;
        Ok(())
    }

    /// Brings the user's branch up to the tip, if that changes nothing but the handoff folder. Otherwise the
    /// working tree is left alone: files put there would block the user's next `git pull`.
    async fn follow(&mut self) -> Result<(), GitError> {
        let changed =
            self.program.run(&["diff-tree", "-r", "-z", "--name-only", "HEAD", &self.tip], b"").await?;
        let is_mail = |path: &str| {
            path.strip_prefix(&self.prefix)
                .is_some_and(|path| path.starts_with("to_") || path.starts_with("done/"))
        };
        let branch = self.program.ask(&["symbolic-ref", "-q", "HEAD"]).await.map_err(GitError::Lasting)?;
        if !changed.is_empty()
            && changed.split_terminator('\0').all(is_mail)
            && branch.as_ref() == Some(&self.branch)
            && self.contains("HEAD").await?
        {
            let merged =
                self.program.run(&["merge", "-q", "--ff-only", "--no-autostash", &self.tip], b"").await;
            let conflict =
                merged.err().map(GitError::problem).filter(|problem| !problem.message.contains(".lock"));
            self.conflict = conflict.map(|problem| {
                format!(
                    "A local change conflicts with {}, so the working tree stays behind: {}",
                    self.name(),
                    problem.message
                )
            });
        }
        Ok(())
    }

    async fn contains(&self, commit: &str) -> Result<bool, GitError> {
        let answer = self.program.ask(&["merge-base", "--is-ancestor", commit, &self.tip]).await;
        Ok(answer.map_err(GitError::Lasting)?.is_some())
    }

    async fn list(&self, commit: &str) -> Result<GitFiles, GitError> {
        let folder = if self.prefix.is_empty() { "." } else { &self.prefix };
        let listed = self.program.run(&["ls-tree", "-r", "-z", commit, "--", folder], b"").await?;
        let file = |entry: &str| {
            // Modes that start otherwise are links and submodules.
            let (details, path) = entry.split_once('\t').filter(|_| entry.starts_with("100"))?;
            Some((path.strip_prefix(&self.prefix)?.to_owned(), details.rsplit(' ').next()?.to_owned()))
        };
        Ok(listed.split_terminator('\0').filter_map(file).collect())
    }

    pub async fn read(&self, path: &str, blob: &str) -> Result<String, Problem> {
        text::read_from(&self.program.bytes(&["cat-file", "blob", blob]).await?[..], path, text::INPUT_BYTES)
    }

    pub async fn store(&self, text: &str) -> Result<String, GitError> {
        self.program.run(&["hash-object", "-w", "--stdin"], text.as_bytes()).await
    }

    /// Pushes the edits that `plan` makes of the upstream's files, and says whether it asked for any. If
    /// several clones plan the same edit, exactly one of them gets `true`.
    pub async fn push(
        &mut self,
        title: &str,
        plan: impl Fn(&GitFiles) -> Vec<Edit>,
    ) -> Result<bool, GitError> {
        let (start, mut attempts) = (Instant::now(), Vec::new());
        loop {
            let error = match self.attempt(title, &plan, &mut attempts).await {
                Ok(pushed) => return Ok(pushed),
                Err(GitError::Passing(_)) if start.elapsed() < PATIENCE => {
                    let pause =
                        (start.elapsed() / 2).clamp(Duration::from_millis(50), Duration::from_secs(5));
                    sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
                    continue;
                }
                Err(error) => error,
            };
            return Err(if attempts.is_empty() { error } else { GitError::Unsure(error.problem()) });
        }
    }

    /// `attempts` holds the commits whose push may have arrived unseen.
    async fn attempt(
        &mut self,
        title: &str,
        plan: &impl Fn(&GitFiles) -> Vec<Edit>,
        attempts: &mut Vec<String>,
    ) -> Result<bool, GitError> {
        self.fetch().await?;
        for commit in attempts.iter() {
            if self.contains(commit).await? {
                return Ok(true);
            }
        }
        let edits = plan(&self.files);
        if edits.is_empty() {
            return Ok(false);
        }
        let commit = self.commit(title, &edits).await?;
        let target = format!("{commit}:{}", self.upstream);
        let push = ["push", "-q", "--no-follow-tags", "--recurse-submodules=no", "--", &self.remote, &target];
        match self.program.run(&push, b"").await {
            Ok(_) => {
                // The push stands, whether or not this clone can follow it.
                let _ = self.advance(&commit).await;
                Ok(true)
            }
            Err(error) => {
                attempts.extend(matches!(error, GitError::Passing(_)).then_some(commit));
                Err(error)
            }
        }
    }

    async fn commit(&self, title: &str, edits: &[Edit]) -> Result<String, GitError> {
        let scratch = tempfile::tempdir().map_err(|error| {
            GitError::Lasting(Problem::new(format!("cannot make a temporary folder: {error}")))
        })?;
        let program = self.program.with_index(&scratch.path().join("index"));
        let entry = |(path, blob): &Edit| match blob {
            Some(blob) => format!("100644 {blob}\t{}{path}\0", self.prefix),
            None => format!("0 {}\t{}{path}\0", "0".repeat(self.tip.len()), self.prefix),
        };
        program.run(&["read-tree", &self.tip], b"").await?;
        let entries: String = edits.iter().map(entry).collect();
        program.run(&["update-index", "-z", "--index-info"], entries.as_bytes()).await?;
        let tree = program.run(&["write-tree"], b"").await?;
        // Without the random line, two clones could make the very same commit, and both think it theirs.
        let message = format!(
            "{title}\n\nRelay-Push: {:016x}\n",
            getrandom::u64().unwrap_or_else(|_| fastrand::u64(..))
        );
        program.run(&["commit-tree", "-p", &self.tip, &tree], message.as_bytes()).await
    }
}
