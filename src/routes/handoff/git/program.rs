//! Runs the user's `git`, and tells the failures worth waiting out from the rest.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::time::timeout;

use crate::{
    model::{Problem, text},
    process::{self, Output},
};

const COMMAND_WAIT: Duration = Duration::from_secs(120);
const OUTPUT_BYTES: usize = 64 << 20;
/// The clone's hooks are for the user's own work. One that runs the tests would run them for every message.
const SETTINGS: [&str; 4] =
    ["core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false", "core.splitIndex=false"];
const VARIABLES: [(&str, &str); 4] = [
    ("LC_ALL", "C"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("GIT_LITERAL_PATHSPECS", "1"),
];

const LOGIN_FAILURES: [&str; 7] = [
    "Permission denied",
    "Authentication failed",
    "could not read Username",
    "could not read Password",
    "Host key verification failed",
    "returned error: 40",
    "Permission to",
];
/// Someone else pushed first.
const RACES: [&str; 6] = [
    "fetch first",
    "non-fast-forward",
    "cannot lock ref",
    "failed to update ref",
    "stale info",
    "incorrect old value",
];
const REFUSALS: [&str; 3] =
    ["failed to push some refs", "does not appear to be a git repository", "not found"];
const BREAKS: [&str; 4] = ["hung up", "disconnect", "Connection", "RPC failed"];

#[derive(Clone, Debug)]
pub enum GitError {
    /// Trying again may help.
    Passing(Problem),
    Lasting(Problem),
    /// A push may have arrived.
    Unsure(Problem),
}

impl GitError {
    pub fn problem(self) -> Problem {
        let (Self::Passing(problem) | Self::Lasting(problem) | Self::Unsure(problem)) = self;
        problem
    }
}

#[derive(Clone)]
pub struct GitProgram {
    folder: PathBuf,
    run: String,
    index: Option<PathBuf>,
    /// Whether git knows whose name to put on a commit.
    has_identity: bool,
}

impl GitProgram {
    pub fn new(folder: &Path, run: &str) -> Self {
        Self { folder: folder.into(), run: run.into(), index: None, has_identity: true }
    }

    pub async fn move_to(&mut self, top: &Path) -> Result<(), Problem> {
        self.folder = top.into();
        self.has_identity = self.ask(&["var", "GIT_COMMITTER_IDENT"]).await?.is_some();
        Ok(())
    }

    pub fn with_index(&self, index: &Path) -> Self {
        Self { index: Some(index.into()), ..self.clone() }
    }

    /// What a command prints, or `None` where it says no by failing.
    pub async fn ask(&self, arguments: &[&str]) -> Result<Option<String>, Problem> {
        let output = self.output(arguments, b"").await?;
        if output.stderr.contains("safe.directory") && !output.status.success() {
            let advice = output.stderr.lines().map(str::trim).find(|line| line.starts_with("git config"));
            let message = format!("git refuses the clone at {}: another user owns it", self.folder.display());
            return Err(Problem::new(message).help(format!(
                "if you trust it, run `{}`",
                advice.unwrap_or("git config --global --add safe.directory FOLDER")
            )));
        }
        Ok(output.status.success().then(|| printed(&output)))
    }

    pub async fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>, Problem> {
        let output = self.output(arguments, b"").await?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(explain(arguments[0], &output).problem())
        }
    }

    pub async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<String, GitError> {
        let output = self.output(arguments, input).await.map_err(GitError::Passing)?;
        if output.status.success() { Ok(printed(&output)) } else { Err(explain(arguments[0], &output)) }
    }

    async fn output(&self, arguments: &[&str], input: &[u8]) -> Result<Output, Problem> {
        let mut command = process::git(&self.folder)?;
        let identity =
            ["user.name=relay", "user.email=relay@localhost"].into_iter().filter(|_| !self.has_identity);
        command
            .args(SETTINGS.into_iter().chain(identity).flat_map(|setting| ["-c", setting]))
            .args(arguments);
        command.envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index))).envs(VARIABLES);
        let late =
            |_| Problem::new(format!("`git {}` did not finish", arguments[0])).help("check the network");
        timeout(COMMAND_WAIT, process::output(command, &self.run, input, OUTPUT_BYTES)).await.map_err(late)?
    }
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into()
}

fn explain(command: &str, output: &Output) -> GitError {
    let says = |signs: &[&str]| signs.iter().any(|sign| output.stderr.contains(sign));
    let lines: Vec<_> = output.stderr.lines().filter(|line| !line.starts_with("hint:")).collect();
    let said = text::excerpt(&lines.join(" "), 400);
    let failed = Problem::new(format!("`git {command}` failed: {said}"));
    let uses_network = ["ls-remote", "fetch", "push"].contains(&command);
    match () {
        () if uses_network && says(&LOGIN_FAILURES) => GitError::Lasting(
            Problem::new(format!("git could not log in to the remote: {said}"))
                .help("`git push` must work in that clone with no question asked"),
        ),
        () if says(&REFUSALS) && !says(&RACES) && !says(&BREAKS) => GitError::Lasting(
            failed.help("check the remote's address, and that the branch takes direct pushes"),
        ),
        () => GitError::Passing(failed.help("check the network and the clone")),
    }
}
