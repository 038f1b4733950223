//! Looking at runs. One whose process has died gets its ending and its digest from whoever looks first.

use std::{
    thread,
    time::{Duration, Instant},
};

use crate::{
    engine::{digest, transcript_file},
    ledger::{Ledger, Ownership, OwnershipLock, POLL, ReportCursor},
    model::{Ending, Job, Outcome, Problem, Remedy, Report, Run, TurnState},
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
    is_live(ledger, &run)?;
    ledger.catch_up(&run, earlier.filter(|earlier| earlier.report.run.id == run))
}

/// The newest `limit` runs and every live one, newest first.
pub fn runs(ledger: &Ledger, limit: u32) -> Result<Vec<Run>, Problem> {
    live_runs(ledger)?;
    ledger.runs(limit)
}

pub(super) fn live_runs(ledger: &Ledger) -> Result<Vec<String>, Problem> {
    let checked = ledger.unended_runs()?.into_iter().map(|run| Ok(is_live(ledger, &run)?.then_some(run)));
    checked.filter_map(Result::transpose).collect()
}

/// Whether a process is still running the run with this id.
pub fn is_live(ledger: &Ledger, run: &str) -> Result<bool, Problem> {
    if !ledger.is_unended(run)? {
        return Ok(false);
    }
    let gate = OwnershipLock::enter(ledger.home())?;
    let Some(ownership) = gate.own(run)? else { return Ok(true) };
    let marked = mark_interrupted(ledger, run);
    gate.release(ownership);
    marked.map(|()| false)
}

/// Takes a run, with the gate still held, unless a live process has it. A run's ending shows before its owner has
/// written the transcript and let go, so that is waited for.
pub(super) fn take_over(ledger: &Ledger, run: &str) -> Result<Option<(OwnershipLock, Ownership)>, Problem> {
    let start = Instant::now();
    loop {
        let gate = OwnershipLock::enter(ledger.home())?;
        if let Some(ownership) = gate.own(run)? {
            return Ok(Some((gate, ownership)));
        }
        drop(gate);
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
    let spent = ledger.spent(run)?;
    for mut recorded in ledger.turns(run)? {
        let turn = &mut recorded.turn;
        // With a bookmark, the app still has the prompt and its reply can be read.
        if turn.state.is_open() && (turn.state == TurnState::Sending || recorded.bookmark.is_none()) {
            turn.problem = Some(format!("relay's process died while this turn was `{}`", turn.state));
            turn.state = TurnState::Unknown;
            ledger.update_turn(run, &recorded, spent)?;
        }
    }
    let outcome =
        Outcome::new(Ending::Interrupted, Problem::new(DIED).remedy(Remedy::Resume { run: run.into() }));
    let needs_summary = matches!(ledger.plan(run)?.job, Job::Script { .. });
    let summary = digest::write(&ledger.report(run)?, &outcome, DIED);
    ledger.end_run(run, &outcome, needs_summary.then_some(&summary))?;
    // The ledger has it all, and a transcript folder that is gone must not hide it.
    let _ = transcript_file::rewrite(&ledger.report(run)?);
    Ok(())
}
