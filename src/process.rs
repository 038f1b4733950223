//! The one supervisor of child processes.
//!
//! A [`Child`] stands for a program and everything that it starts. That whole tree ends when the program
//! exits, when the `Child` is dropped, and when relay dies, however it dies. No task runs in the background:
//! input is written and output is read only while [`Child::read`] is awaited, which can be cancelled at any
//! point without losing anything.

mod lines;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::{
    collections::VecDeque,
    env, io,
    path::Path,
    process::{ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

pub use lines::Lines;
pub use tokio::process::Command;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{ChildStderr, ChildStdin, ChildStdout},
    time::{Instant, sleep_until},
};
#[cfg(unix)]
use unix::ProcessTree;
#[cfg(unix)]
pub use unix::end_trees;
#[cfg(windows)]
use windows::ProcessTree;
#[cfg(windows)]
pub use windows::is_in_job;

use crate::{
    config::Home,
    model::{Problem, RUN_VARIABLE, text},
};

/// How much of the end of standard error is kept.
const STDERR_BYTES: usize = 16 << 10;
/// How long output may pause after the program has exited. A helper such as `tee` can still be passing it
/// on, while a server left in the background would hold the pipe open for ever.
const LINGER: Duration = Duration::from_millis(500);
/// Output that still flows this long after the exit, or outgrows `LATE_BYTES`, is no helper's.
const LONGEST_LINGER: Duration = Duration::from_secs(2);
const LATE_BYTES: usize = 8 << 20;
/// Output that comes this soon after the exit is the program's own in any case.
const OWN_OUTPUT: Duration = Duration::from_millis(20);

/// Finds `program` and prepares to run it. A bare name is looked up on `PATH`, with `PATHEXT` on Windows, and
/// never in the working folder. Any other relative path starts at `base`.
pub fn command(program: &str, base: &Path) -> Result<Command, Problem> {
    #[cfg(windows)]
    windows::complete_environment();
    let path = Path::new(program);
    let found = if path.components().count() > 1 {
        let path = Home::resolve_in(base, path);
        which::which(&path).map_err(|_| format!("{} is missing or not executable", path.display()))
    } else {
        let all = env::var_os("PATH").unwrap_or_default();
        let folders = env::join_paths(env::split_paths(&all).filter(|folder| folder.is_absolute()));
        let mut found = which::which_in_all(path, folders.ok(), base).into_iter().flatten();
        found.find(|found| !opens_a_window(found)).ok_or_else(|| format!("`{program}` is not on PATH"))
    };
    found.map(Command::new).map_err(|message| Problem::new(message).help("install it, or give its full path"))
}

/// The user's `git`, for the repository that holds `folder`.
pub fn git(folder: &Path) -> Result<Command, Problem> {
    let mut git = command("git", folder)?;
    // A repository's own config could otherwise name a program to run.
    git.args(["-c", "core.fsmonitor=false"]).current_dir(folder);
    // When a git hook has started relay, these name that hook's repository.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"] {
        git.env_remove(name);
    }
    Ok(git)
}

/// On Windows, Claude Desktop takes Claude Code's name for an alias of its own, which often comes first on `PATH`.
fn opens_a_window(program: &Path) -> bool {
    program.to_string_lossy().to_lowercase().ends_with(r"\microsoft\windowsapps\claude.exe")
}

/// Runs `command` to its end with `input`, keeping at most `limit` bytes of its standard output.
pub async fn output(command: Command, run: &str, input: &[u8], limit: usize) -> Result<Output, Problem> {
    let mut child = Child::spawn(command, run)?;
    child.send(input);
    child.close_input();
    let mut stdout = Vec::new();
    loop {
        match child.read().await? {
            Event::Stdout(bytes) if stdout.len() + bytes.len() > limit => {
                let limit = text::size(limit as u64);
                return Err(Problem::new(format!("`{}` printed more than {limit}", child.name)));
            }
            Event::Stdout(bytes) => stdout.extend(bytes),
            Event::Stderr(_) => {}
            Event::Exited(status) => return Ok(Output { status, stdout, stderr: child.stderr() }),
        }
    }
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    /// The end of standard error.
    pub stderr: String,
}

/// How a process ended, to follow its name in a sentence.
pub fn ending(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with code {code}"),
        None => format!("was killed ({status})"),
    }
}

pub enum Event {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    /// All output has been read and the tree has ended. Every later read gives this again.
    Exited(ExitStatus),
}

struct Pipes {
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
}

pub struct Child {
    name: String,
    /// Declared before the pipes, so that on a drop the program dies before it can take the end of its input
    /// for the end of a prompt.
    tree: ProcessTree,
    pipes: Pipes,
    input: Input,
    input_is_complete: bool,
    stderr: Tail,
    exit: Option<Exited>,
}

/// What is still to be written to a program.
#[derive(Default)]
struct Input {
    pieces: VecDeque<Arc<[u8]>>,
    /// How much of the first has been written.
    written: usize,
}

/// A program that has exited, while something that it started may still hold its pipes.
struct Exited {
    status: ExitStatus,
    at: Instant,
    last_output: Instant,
    /// Standard output since the exit, held back until it is known whose it is.
    output: Vec<u8>,
    /// How much of that came within `OWN_OUTPUT`.
    own: Option<usize>,
    left_a_writer: bool,
}

impl Child {
    /// Starts `command` for the run `run`, with all three streams piped and no terminal.
    pub fn spawn(mut command: Command, run: &str) -> Result<Self, Problem> {
        let name = Path::new(command.as_std().get_program()).display().to_string();
        if let Some(folder) = command.as_std().get_current_dir().filter(|folder| !folder.is_dir()) {
            let message = format!("cannot start `{name}`: there is no folder {}", folder.display());
            return Err(Problem::new(message).help("make the folder, or correct its path"));
        }
        command.env(RUN_VARIABLE, run).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (tree, pipes) = ProcessTree::spawn(command).map_err(|error| {
            Problem::new(format!("cannot start `{name}`: {error}")).help("check that it runs in a terminal")
        })?;
        let stderr = Tail::new(STDERR_BYTES);
        Ok(Self { name, tree, pipes, input: Input::default(), input_is_complete: false, stderr, exit: None })
    }

    /// Queues input, which is written as fast as the program takes it during [`Child::read`].
    pub fn send(&mut self, bytes: &[u8]) {
        self.send_shared(bytes.into());
    }

    /// As [`Child::send`], without a copy.
    pub fn send_shared(&mut self, bytes: Arc<[u8]>) {
        self.input.pieces.extend((!bytes.is_empty()).then_some(bytes));
    }

    /// Closes standard input once what is queued has been written.
    pub fn close_input(&mut self) {
        self.input_is_complete = true;
    }

    /// The end of what has been read from standard error.
    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Whether something that the program started went on printing after it, and that output was left out.
    pub fn left_a_writer(&self) -> bool {
        self.exit.as_ref().is_some_and(|exit| exit.left_a_writer)
    }

    /// Waits for the next piece of output, or for the end.
    pub async fn read(&mut self) -> Result<Event, Problem> {
        loop {
            match self.advance().await {
                Ok(Some(event)) => return Ok(event),
                Ok(None) => {}
                Err(error) => return Err(Problem::new(format!("lost touch with `{}`: {error}", self.name))),
            }
        }
    }

    async fn advance(&mut self) -> io::Result<Option<Event>> {
        let Pipes { stdin, stdout, stderr } = &mut self.pipes;
        if self.input_is_complete && self.input.pieces.is_empty() {
            *stdin = None;
        }
        let Some(exit) = &mut self.exit else {
            return tokio::select! {
                biased;
                () = write(stdin, &mut self.input) => Ok(None),
                status = self.tree.wait() => {
                    let (status, at) = (status?, Instant::now());
                    self.exit = Some(Exited { status, at, last_output: at, output: Vec::new(), own: None, left_a_writer: false });
                    Ok(None)
                }
                bytes = read(stdout) => Ok(bytes?.map(Event::Stdout)),
                bytes = read(stderr) => Ok(bytes?.inspect(|bytes| self.stderr.push(bytes)).map(Event::Stderr)),
            };
        };
        if stdout.is_none() && !exit.output.is_empty() {
            return Ok(Some(Event::Stdout(std::mem::take(&mut exit.output))));
        }
        if stdout.is_none() && stderr.is_none() {
            self.tree.end();
            return Ok(Some(Event::Exited(exit.status)));
        }
        let (quiet, longest) = (exit.last_output + LINGER, exit.at + LONGEST_LINGER);
        // What is already in the pipe is read before any timer counts, however late relay looks.
        tokio::select! {
            biased;
            bytes = read(stdout), if exit.output.len() < LATE_BYTES => {
                exit.output.extend(bytes?.unwrap_or_default());
                exit.last_output = Instant::now();
            }
            () = sleep_until(exit.at + OWN_OUTPUT), if exit.own.is_none() => exit.own = Some(exit.output.len()),
            () = sleep_until(quiet.min(longest)) => {
                let own = exit.own.unwrap_or(0);
                exit.left_a_writer = own < exit.output.len() && (longest < quiet || exit.output.len() >= LATE_BYTES);
                exit.output.truncate(if exit.left_a_writer { own } else { usize::MAX });
                self.tree.end();
                (*stdout, *stderr) = (None, None);
            }
            bytes = read(stderr) => return Ok(bytes?.inspect(|bytes| self.stderr.push(bytes)).map(Event::Stderr)),
        }
        Ok(None)
    }
}

/// Writes some of `input`. A program may close its input unread, so a failure only discards the rest.
async fn write(pipe: &mut Option<ChildStdin>, input: &mut Input) {
    let (Some(open), Some(piece)) = (pipe.as_mut(), input.pieces.front()) else {
        return std::future::pending().await;
    };
    match open.write(&piece[input.written..]).await {
        Ok(written @ 1..) if input.written + written < piece.len() => input.written += written,
        Ok(1..) => {
            input.pieces.pop_front();
            input.written = 0;
        }
        _ => *pipe = None,
    }
}

/// Reads some bytes, or closes the pipe at its end.
async fn read(pipe: &mut Option<impl AsyncRead + Unpin>) -> io::Result<Option<Vec<u8>>> {
    let Some(open) = pipe else { return std::future::pending().await };
    let mut bytes = Vec::with_capacity(32 << 10);
    if open.read_buf(&mut bytes).await? == 0 {
        *pipe = None;
        return Ok(None);
    }
    Ok(Some(bytes))
}

/// The last bytes of a stream of any length.
pub struct Tail {
    bytes: VecDeque<u8>,
    limit: usize,
    /// How many earlier bytes have been let go.
    pub dropped: usize,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self { bytes: VecDeque::new(), limit, dropped: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let excess = self.bytes.len().saturating_sub(self.limit);
        self.bytes.drain(..excess);
        self.dropped += excess;
    }

    /// The bytes as plain text, without colour codes. It never starts in the middle of a word, which could be
    /// a key that the guard would then miss.
    pub fn text(&self) -> String {
        let bytes: Vec<u8> = self
            .bytes
            .iter()
            .copied()
            .skip_while(|byte| self.dropped > 0 && byte.is_ascii_graphic())
            .collect();
        console::strip_ansi_codes(&String::from_utf8_lossy(&bytes)).trim().replace("\r\n", "\n")
    }
}
