//! Standard input: what a command asks for there, and what is piped to it unasked.

use std::{
    io::{self, BufRead, IsTerminal, Read},
    path::Path,
    sync::mpsc,
    thread,
    time::Duration,
};

use super::output;
use crate::{
    config::Home,
    model::{Attachment, Job, MEDIA_BYTES, Plan, Problem, text},
    runner,
};

const NAME: &str = "standard input";
/// Many programs leave their children a pipe that they never write to, and never close.
const PATIENCE: Duration = Duration::from_secs(3);

/// Gives `plan` whatever is piped: as its script's one missing input, or else as a file.
pub async fn add_to(mut plan: Plan, home: &Home) -> Result<Plan, Problem> {
    let Some(piped) = read_unasked()? else { return Ok(plan) };
    if matches!(plan.job, Job::Script { .. }) && piped.is_text() {
        let mut missing = runner::check(home, plan.clone()).await?.inputs;
        missing.retain(|(name, default)| default.is_none() && !plan.inputs.contains_key(name));
        if let [(name, _)] = &missing[..] {
            plan.inputs.insert(name.clone(), piped.content.trim_end_matches('\n').into());
            return Ok(plan);
        }
    }
    plan.files.push(piped);
    Ok(plan)
}

pub fn read_unasked() -> Result<Option<Attachment>, Problem> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let (sender, has_text) = mpsc::channel();
    thread::spawn(move || sender.send(io::stdin().lock().fill_buf().is_ok_and(|start| !start.is_empty())));
    match has_text.recv_timeout(PATIENCE) {
        Ok(true) => read_file(),
        Ok(false) => Ok(None),
        Err(_) => {
            output::warn(&format!(
                "standard input was silent for {} s, so relay goes on without it; --file -, --set NAME=@- and a send with no TEXT wait for it",
                PATIENCE.as_secs()
            ));
            Ok(None)
        }
    }
}

/// The text of `file`, or else of standard input, with LF line endings and without those that close it.
pub fn read_input(file: Option<&Path>) -> Result<String, Problem> {
    let text = match file {
        Some(file) => text::read(file, text::INPUT_BYTES)?,
        None => read_as_written(text::INPUT_BYTES)?.replace("\r\n", "\n"),
    };
    Ok(text.trim_end_matches('\n').into())
}

pub fn read_as_written(limit: u64) -> Result<String, Problem> {
    if io::stdin().is_terminal() {
        output::say(&format!(
            "Type or paste the text, then press {}.",
            if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" }
        ));
    }
    text::read_as_written(&read_bytes(limit)?[..], NAME, limit)
}

/// All of standard input unless that is blank.
pub fn read_file() -> Result<Option<Attachment>, Problem> {
    Ok(Some(Attachment::new(NAME, &read_bytes(MEDIA_BYTES)?)?).filter(|file| !file.content.trim().is_empty()))
}

/// All of standard input, or enough of it to be refused as larger than `limit`.
fn read_bytes(limit: u64) -> Result<Vec<u8>, Problem> {
    let (mut bytes, is_piped) = (Vec::new(), !io::stdin().is_terminal());
    let read = io::stdin().lock().take(limit + 1).read_to_end(&mut bytes);
    read.map_err(|error| Problem::new(format!("cannot read {NAME}: {error}")).help("give a file instead"))?;
    return_to_terminal();
    if is_piped {
        refuse_garbled(&bytes)?;
    }
    Ok(bytes)
}

/// Windows PowerShell 5 pipes ASCII alone, with `?` for every other character, and ends each line with CRLF.
fn refuse_garbled(piped: &[u8]) -> Result<(), Problem> {
    let Some(text) = str::from_utf8(piped).ok().filter(|text| text.is_ascii() && text.ends_with("\r\n"))
    else {
        return Ok(());
    };
    // `??` among other words is an operator in several languages, and a mark in `git status`.
    let is_garbled = |line: &str| line.contains("???") || line.trim() == "??";
    let Some((number, line)) = (1..).zip(text.lines()).find(|(_, line)| is_garbled(line)) else {
        return Ok(());
    };
    let marks = line.matches('?').count();
    Err(Problem::new(format!(
        "{NAME} looks garbled: line {number} has {marks} question marks, which is what PowerShell 5 makes of Japanese"
    ))
    .help(
        "set `$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new()` and try again; \
         if the marks are meant, give the text as a file or an argument",
    ))
}

/// Puts the terminal in the place of a pipe that has been read, so that the person has the run's keys and questions.
fn return_to_terminal() {
    if !io::stderr().is_terminal() {
        return;
    }
    #[cfg(unix)]
    // SAFETY: both descriptors are open, and standard input stays a valid one.
    unsafe {
        if libc::fcntl(libc::STDERR_FILENO, libc::F_GETFL) & libc::O_ACCMODE == libc::O_RDWR {
            libc::dup2(libc::STDERR_FILENO, libc::STDIN_FILENO);
        }
    }
    #[cfg(windows)]
    if let Ok(console) = std::fs::File::options().read(true).write(true).open("CONIN$") {
        use std::os::windows::io::IntoRawHandle;

        use windows::Win32::{
            Foundation::HANDLE,
            System::Console::{STD_INPUT_HANDLE, SetStdHandle},
        };
        // SAFETY: the handle is open, and is never closed.
        let _ = unsafe { SetStdHandle(STD_INPUT_HANDLE, HANDLE(console.into_raw_handle())) };
    }
}
