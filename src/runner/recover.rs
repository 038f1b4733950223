//! Looking at runs. One whose process has died gets its ending and its digest from whoever looks first.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use crate::{
    engine::{digest, transcript_file},
    ledger::{Ledger, Ownership, OwnershipLock, POLL, ReportCursor, RunEnd, Unrecorded},
    model::{Ending, JobKind, Outcome, Problem, Remedy, Report, Run, TurnState},
    orders::Orders,
};

const DIED: &str = "relay's process died before the run ended";
const LETTING_GO: Duration = Duration::from_secs(10);

/// The report of `run`: an id, the start of one, or `last`.
pub fn look(ledger: &Ledger, run: &str) -> Result<Report, Problem> {
    Ok(follow(ledger, run, None)?.report)
}

/// As [`look`], reading only what has changed since an `earlier` look at the same run.
pub fn follow(ledger: &Ledger, run: &str, earlier: Option<ReportCursor>) -> Result<ReportCursor, Problem> {
    let run = ledger.find_run(run)?;
    let is_live = is_live(ledger, &run)?;
    let mut cursor = ledger.catch_up(&run, earlier.filter(|earlier| earlier.report.run.id == run))?;
    // The ledger could not take the end of this dead run, so it is only shown.
    if !is_live && cursor.report.run.ending.is_none() && !Orders::of(ledger.home(), &run).is_live() {
        cursor = ledger.catch_up(&run, None)?;
        end_of_dead(ledger, &cursor.report)?.lay_over(&mut cursor.report);
    }
    Ok(cursor)
}

/// The newest `limit` runs and every live one, newest first.
pub fn runs(ledger: &Ledger, limit: u32) -> Result<Vec<Run>, Problem> {
    let mut dead = ledger.unended_runs()?;
    dead.retain(|run| is_live(ledger, run) == Ok(false));
    let mut runs = ledger.runs(limit)?;
    for run in runs.iter_mut().filter(|run| dead.contains(&run.id)) {
        run.ending.get_or_insert(Ending::Interrupted);
    }
    Ok(runs)
}

/// Whether a process is still running the run with this id. If its process has died, the run gets its ending.
pub fn is_live(ledger: &Ledger, run: &str) -> Result<bool, Problem> {
    if !ledger.is_unended(run)? {
        return Ok(false);
    } else if Orders::of(ledger.home(), run).is_live() {
        return Ok(true);
    }
    let ledger = &ledger.until(|waited| waited > Duration::from_secs(2));
    let lock = ledger.lock_ownership()?;
    let Some(ownership) = lock.own(run)? else { return Ok(true) };
    if let Err(problem) = mark_interrupted(ledger, run) {
        log::warn!("run {run} is dead, and cannot be ended yet: {problem}");
    }
    Orders::of(ledger.home(), run).close();
    lock.release(ownership);
    Ok(false)
}

/// Takes a run, with the lock still held, unless a live process has it. A run's ending shows before its owner has
/// written the transcript and let go, so that is waited for.
pub(super) fn take_over(ledger: &Ledger, run: &str) -> Result<Option<(OwnershipLock, Ownership)>, Problem> {
    let start = Instant::now();
    loop {
        let lock = ledger.lock_ownership()?;
        if let Some(ownership) = lock.own(run)? {
            return Ok(Some((lock, ownership)));
        }
        drop(lock);
        if ledger.is_unended(run)? || start.elapsed() > LETTING_GO {
            return Ok(None);
        }
        thread::sleep(POLL / 5);
    }
}

/// Ends a run that has no ending. The caller owns it, so its last owner is dead.
pub(super) fn mark_interrupted(ledger: &Ledger, run: &str) -> Result<(), Problem> {
    if !ledger.is_unended(run)? {
        return Ok(());
    }
    let as_left = ledger.report(run)?;
    ledger.end_run(run, &end_of_dead(ledger, &as_left)?)?;
    let report = ledger.report(run)?;
    // Its owner knew no more than it left there.
    if places_to_wait(ledger, run).iter().filter(|path| fs::remove_file(path).is_ok()).count() > 0 {
        let _ = transcript_file::rewrite(&report);
    } else {
        transcript_file::complete(&as_left, &report);
    }
    Ok(())
}

/// The end that a dead run left in a file, or else one that says that it was interrupted.
fn end_of_dead(ledger: &Ledger, as_left: &Report) -> Result<RunEnd, Problem> {
    let run = &as_left.run.id;
    if let Some(end) =
        places_to_wait(ledger, run).iter().find_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok())
    {
        return Ok(end);
    }
    let mut turns = ledger.turns(run)?;
    // With a bookmark, the app still has the prompt and its reply can be read.
    turns.retain(|each| {
        each.turn.state.is_open() && (each.turn.state == TurnState::Sending || each.bookmark.is_none())
    });
    let drafts = ledger.drafts(run)?;
    for turn in turns.iter_mut().map(|each| &mut each.turn) {
        let shown = drafts.iter().filter(|(seat, text)| *seat == turn.seat && !text.is_empty());
        turn.notes.extend(shown.map(|(_, text)| format!("The last that was seen of this turn: {text}")));
        turn.problem = Some(format!("relay's process died while this turn was `{}`", turn.state));
        turn.state = TurnState::Unknown;
    }
    let (unrecorded, mut report) = (Unrecorded { turns, entries: Vec::new() }, as_left.clone());
    unrecorded.lay_over(&mut report);
    let outcome =
        Outcome::new(Ending::Interrupted, Problem::new(DIED).remedy(Remedy::Resume { run: run.clone() }));
    let summary =
        (report.run.job != JobKind::Send).then(|| digest::write(&report, &outcome, Problem::new(DIED)));
    Ok(RunEnd { outcome, summary, spent: ledger.spent(run)?, unrecorded })
}

/// Writes an end that the ledger could not take wherever there is room, and says where.
pub(super) fn keep_for_later(ledger: &Ledger, run: &str, end: &RunEnd) -> Option<PathBuf> {
    let (bytes, _) = (serde_json::to_vec(end).ok()?, ledger.home().folder(ledger.home().scratch(run)));
    places_to_wait(ledger, run).into_iter().find(|path| {
        let written = transcript_file::create(path).and_then(|mut file| file.write_all(&bytes));
        written.inspect_err(|_| drop(fs::remove_file(path))).is_ok()
    })
}

/// The transcript is often on another disk than the ledger.
fn places_to_wait(ledger: &Ledger, run: &str) -> Vec<PathBuf> {
    let beside_transcript =
        ledger.transcript(run).ok().flatten().map(|path| transcript_file::unrecorded_path(&path));
    [ledger.home().scratch(run).join("unrecorded.json")].into_iter().chain(beside_transcript).collect()
}
