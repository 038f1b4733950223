//! The Markdown transcript on disk. It grows turn by turn, and is written whole when the run ends. One that holds
//! something which the ledger lacks is never replaced.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use jiff::tz::TimeZone;

use super::context::{Context, RunSetup};
use crate::{
    model::{Entry, Job, Origin, Problem, Report, Run, Turn},
    transcript::markdown,
};

pub(super) struct TranscriptFile {
    context: Arc<Context>,
    /// `None` once a write has failed.
    file: Option<(PathBuf, File)>,
    round: u32,
}

impl TranscriptFile {
    /// Starts the transcript. An error refuses a new run; a resumed one goes on with the ledger alone.
    pub fn open(context: &Arc<Context>) -> Result<Self, Problem> {
        let report = context.ledger.report(&context.run)?;
        let path = match report.run.transcript.clone() {
            Some(path) => path,
            None => folder(context)?.join(file_name(&report.run)),
        };
        context.ledger.set_transcript(&context.run, Some(&path))?;
        let mut transcript = Self { context: context.clone(), file: None, round: 0 };
        match create(&path) {
            Ok(file) => transcript.file = Some((path, file)),
            Err(error) if context.replay.outcome.is_none() => return Err(unwritable(&path, &error)),
            Err(error) => context.warn(&unwritable(&path, &error).to_string()),
        }
        transcript.append(&markdown::heading(&report.run));
        let mut entries = report.entries.iter().peekable();
        for turn in report.turns.iter().filter(|turn| !turn.state.is_open()) {
            while let Some(entry) = entries.next_if(|entry| entry.after < turn.number) {
                transcript.add_entry(entry);
            }
            transcript.add_turn(turn);
        }
        entries.for_each(|entry| transcript.add_entry(entry));
        Ok(transcript)
    }

    pub fn add_turn(&mut self, turn: &Turn) {
        let opens_round = std::mem::replace(&mut self.round, turn.round) != turn.round;
        self.append(&markdown::turn(turn, opens_round));
    }

    pub fn add_entry(&mut self, entry: &Entry) {
        self.append(&markdown::entry(entry));
    }

    fn append(&mut self, text: &str) {
        if let Some((path, file)) = &mut self.file
            && let Err(error) = file.write_all(text.as_bytes())
        {
            self.context.warn(&unwritable(path, &error).to_string());
            self.file = None;
        }
    }
}

/// Replaces an ended run's transcript with its final form.
pub fn rewrite(report: &Report) -> Result<(), Problem> {
    let Some(path) = &report.run.transcript else { return Ok(()) };
    let temporary = path.with_extension("tmp");
    let written = create(&temporary).and_then(|mut file| {
        file.write_all(markdown::render(report).as_bytes())?;
        // This saves `keep_if_richer` a comparison, so it may fail.
        let _ = end_time(&report.run).map(|end| file.set_modified(end));
        Ok(())
    });
    written.and_then(|()| fs::rename(&temporary, path)).map_err(|error| {
        let _ = fs::remove_file(&temporary);
        unwritable(path, &error)
    })
}

/// As [`rewrite`], for a run whose process has died. `as_left` is the ledger's report from before it got its ending.
pub fn complete(as_left: &Report, report: &Report) {
    // The ledger has it all, so a transcript that cannot be written hides nothing.
    if !is_richer(as_left, report) {
        let _ = rewrite(report);
    } else if let (Some(path), Some(summary)) = (&report.run.transcript, &report.summary) {
        let file = File::options().append(true).open(path);
        let _ = file.and_then(|mut file| write!(file, "\n{}", markdown::summary(summary)));
    }
}

/// Moves a transcript aside if a resumed run would write a poorer one, and says where to.
pub fn keep_if_richer(report: &Report) -> Option<PathBuf> {
    let path = report.run.transcript.as_ref()?;
    // A file that bears the time of the ending in the ledger was written from the ledger, and has not changed since.
    let modified = fs::metadata(path).and_then(|about| about.modified()).ok()?;
    if end_time(&report.run) == Some(modified) || !is_richer(report, report) {
        return None;
    }
    let kept = (1..).map(|number| kept_path(path, number)).find(|kept| !kept.exists())?;
    fs::rename(path, &kept).ok().map(|()| kept)
}

fn end_time(run: &Run) -> Option<SystemTime> {
    Some(SystemTime::UNIX_EPOCH + run.ended_at?.as_duration().unsigned_abs())
}

/// Whether the file has a line that is neither in the live form of `as_left` nor in the final form of `report`.
fn is_richer(as_left: &Report, report: &Report) -> bool {
    let Some(Ok(bytes)) = report.run.transcript.as_ref().map(fs::read) else { return false };
    let (written, known) = (
        String::from_utf8_lossy(&bytes),
        markdown::heading(&as_left.run) + markdown::render(report).as_str(),
    );
    let known: HashSet<&str> = known.lines().collect();
    written.lines().any(|line| !known.contains(line))
}

fn kept_path(transcript: &Path, number: u32) -> PathBuf {
    transcript.with_extension(format!("kept-{number}.md"))
}

/// Where a run's end waits, if neither the ledger nor its own disk could take it.
pub fn unrecorded_path(transcript: &Path) -> PathBuf {
    transcript.with_extension("unrecorded.json")
}

/// A transcript, and every file that relay may have put beside it.
pub fn with_companions(transcript: &Path) -> Vec<PathBuf> {
    let kept = (1..).map(|number| kept_path(transcript, number)).take_while(|kept| kept.exists());
    kept.chain([transcript.with_extension("tmp"), unrecorded_path(transcript), transcript.into()]).collect()
}

fn folder(setup: &RunSetup) -> Result<PathBuf, Problem> {
    let plan = &setup.plan;
    let is_default = plan.out.is_none();
    if is_default && (plan.origin != Origin::Command || matches!(plan.job, Job::Send(_))) {
        return setup.config.home.folder("transcripts");
    }
    let folder = plan.folder.join(plan.out.as_deref().unwrap_or("transcripts".as_ref()));
    if !folder.exists() {
        // A discussion should not end up in a commit by accident.
        let ignore = || if is_default { fs::write(folder.join(".gitignore"), "*\n") } else { Ok(()) };
        fs::create_dir_all(&folder).and_then(|()| ignore()).map_err(|error| unwritable(&folder, &error))?;
    }
    Ok(folder)
}

fn file_name(run: &Run) -> String {
    let stem = Path::new(&run.script).file_stem().unwrap_or_default().to_string_lossy();
    let script: String = stem.chars().filter(|character| character.is_alphanumeric()).take(30).collect();
    format!(
        "{}-{script}-{}.md",
        run.started_at.to_zoned_datetime(TimeZone::system()).strftime("%Y%m%d-%H%M"),
        run.id
    )
}

/// Makes a file that only its owner can read.
pub fn create(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

fn unwritable(path: &Path, error: &io::Error) -> Problem {
    Problem::new(format!("cannot write the transcript to {}: {error}", path.display()))
        .help("choose another folder with --out; `relay show` prints a run's transcript from the ledger")
}
