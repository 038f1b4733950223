//! The one entry, for each `RELAY_HOME`, by which cron or Task Scheduler calls `relay schedule tick`.

use std::{
    env, fs,
    io::{self, Write},
    path::Path,
    process::{Command, Output, Stdio},
};

use askama::Template;

use super::store::FOLDER;
use crate::{
    config::{Home, SEAT_VARIABLES},
    guard::Guard,
    model::{Problem, named_enum, text},
};

named_enum! {
    Scheduler {
        Cron = "cron",
        Tasks = "Task Scheduler",
    }
}

#[derive(Template)]
#[template(path = "schedule/task.xml")]
struct TaskDefinition {
    command: String,
}

/// The command that a scheduler must run every minute.
pub fn tick_command(home: &Home) -> String {
    let program = env::current_exe().unwrap_or("relay".into());
    format!(
        "{} schedule tick --home {}",
        quoted(&program.to_string_lossy()),
        quoted(&home.path().to_string_lossy())
    )
}

pub fn register(home: &Home, guard: &Guard) -> Result<Scheduler, Problem> {
    let folder = home.folder(FOLDER)?;
    let write =
        |path: &Path, bytes: &[u8]| fs::write(path, bytes).map_err(|error| Problem::unwritable(path, &error));
    if cfg!(windows) {
        let (path, task) =
            (folder.join("task.xml"), format!("\u{feff}{}", TaskDefinition { command: tick_command(home) }));
        write(&path, &task.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>())?;
        run(
            Command::new("schtasks").args(["/Create", "/F", "/TN", &entry_name(home), "/XML"]).arg(path),
            b"",
        )?;
        return Ok(Scheduler::Tasks);
    }
    // cron has next to no environment.
    let variables =
        ["PATH", "TZ", "LANG"].into_iter().chain(SEAT_VARIABLES.split_whitespace()).filter_map(|name| {
            // A proxy's address may hold a password.
            let value = env::var(name).ok().filter(|value| guard.clear(name, value).is_ok())?;
            Some(format!("export {name}={}\n", quoted(&value)))
        });
    let path = folder.join("environment");
    write(&path, variables.collect::<String>().as_bytes())?;
    let command = format!(". {} && {}", quoted(&path.to_string_lossy()), tick_command(home));
    // cron reads these as a line break and as an escape, even within quotes.
    if command.contains(['\n', '%']) {
        return Err(Problem::new("cron cannot take a path that holds `%` or a line break"));
    }
    set_cron_entry(home, Some(&format!("* * * * * {command} >/dev/null 2>&1"))).map(|_| Scheduler::Cron)
}

/// Gives the scheduler, if it had the entry.
pub fn unregister(home: &Home) -> Result<Option<Scheduler>, Problem> {
    if cfg!(windows) {
        let deleted = run(Command::new("schtasks").args(["/Delete", "/F", "/TN", &entry_name(home)]), b"");
        return Ok(deleted.ok().map(|_| Scheduler::Tasks));
    }
    Ok((which::which("crontab").is_ok() && set_cron_entry(home, None)?).then_some(Scheduler::Cron))
}

fn entry_name(home: &Home) -> String {
    format!("relay-{}", text::hex_digest(home.path().as_os_str().as_encoded_bytes(), 4))
}

/// Replaces relay's line in the user's crontab, and leaves every other as it is. Says whether anything changed.
fn set_cron_entry(home: &Home, entry: Option<&str>) -> Result<bool, Problem> {
    let before = match run(Command::new("crontab").arg("-l"), b"") {
        // Vixie cron, cronie and macOS say the first, and BusyBox the second. Any other failure may hide lines.
        Err(problem)
            if ["no crontab for", "can't open"].iter().any(|empty| problem.message.contains(empty)) =>
        {
            Vec::new()
        }
        listed => listed?,
    };
    let mark = format!(" # {}", entry_name(home));
    let lines = before.split_inclusive(|byte| *byte == b'\n');
    let mut after =
        lines.filter(|line| !line.trim_ascii_end().ends_with(mark.as_bytes())).collect::<Vec<_>>().concat();
    if let Some(entry) = entry {
        after.extend(after.last().filter(|last| **last != b'\n').map(|_| b'\n'));
        after.extend(format!("{entry}{mark}\n").bytes());
    }
    if after != before {
        run(Command::new("crontab").arg("-"), &after)?;
    }
    Ok(after != before)
}

fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, Problem> {
    let program = command.get_program().display().to_string();
    let child = command
        .env("LC_ALL", "C")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let output: io::Result<Output> = child.and_then(|mut child| {
        // A program that has refused reads nothing, and says why below.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
        child.wait_with_output()
    });
    match output.map_err(|error| Problem::new(format!("cannot run `{program}`: {error}")))? {
        Output { status, stdout, .. } if status.success() => Ok(stdout),
        Output { stderr, .. } => Err(Problem::new(format!(
            "`{program}` failed: {}",
            text::excerpt(&String::from_utf8_lossy(&stderr), 300)
        ))),
    }
}

fn quoted(word: &str) -> String {
    if cfg!(windows) {
        format!("\"{}\"", word.trim_end_matches('\\'))
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
