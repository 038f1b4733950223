//! What takes a run further after a broken turn, a failure, a stop or a crash.

use super::{
    answer::respond, detach::detach, nesting::refuse_inside_a_run, recover, resume::Resumption, start::Work,
    stop::stop,
};
use crate::{
    engine::Choice,
    ledger::Ledger,
    model::{
        Cause, Ending, JobKind, Problem, Report, Request, RequestKind, Response, Run, Summary, TurnState,
        named_enum,
    },
    orders::Order,
};

named_enum! {
    NextStep {
        Resume = "resume",
        Resend = "resend",
        Skip = "skip",
        Summarize = "summarize",
    }
}

/// The steps that this run would take as it stands.
pub fn next_steps(ledger: &Ledger, report: &Report) -> Result<Vec<NextStep>, Problem> {
    let run = &report.run;
    let can_resume = matches!(run.ending, Some(Ending::Stopped | Ending::Interrupted))
        || matches!(run.cause, Some(Cause::App | Cause::Ledger));
    let mut steps = match run.ending {
        None if broken_turns(run).next().is_none() => return Ok(Vec::new()),
        None => vec![NextStep::Resend, NextStep::Skip],
        Some(_) if can_resume => ways_to_resume(ledger, report)?,
        Some(_) => Vec::new(),
    };
    let lacks_summary = run.job != JobKind::Send && report.summary.as_ref().is_none_or(Summary::is_digest);
    let has_answer = report.turns.iter().any(|turn| turn.answer().is_some());
    steps.extend(
        (lacks_summary && has_answer && run.ending != Some(Ending::Limit)).then_some(NextStep::Summarize),
    );
    Ok(steps)
}

/// The requests with which a live run waits on turns that broke.
fn broken_turns(run: &Run) -> impl Iterator<Item = &Request> {
    run.waiting_for.iter().filter(|request| request.kind == RequestKind::Reply)
}

fn ways_to_resume(ledger: &Ledger, report: &Report) -> Result<Vec<NextStep>, Problem> {
    let mut in_doubt = report.last_attempts();
    in_doubt.retain(|turn| turn.state.is_in_doubt());
    if in_doubt.is_empty() {
        let has_failed = report.run.cause == Some(Cause::App)
            && report.turns.last().is_some_and(|turn| turn.state == TurnState::Failed);
        return Ok([NextStep::Resume].into_iter().chain(has_failed.then_some(NextStep::Skip)).collect());
    }
    let can_be_read = ledger
        .turns(&report.run.id)?
        .iter()
        .all(|each| each.can_be_read() || !in_doubt.contains(&&each.turn));
    Ok(can_be_read
        .then_some(NextStep::Resume)
        .into_iter()
        .chain([NextStep::Resend, NextStep::Skip])
        .collect())
}

/// Takes `step`, if the run still has as many `turns` as when it was offered. A live run takes it by itself, and one
/// that has ended is resumed in a process of its own. `how` names the front.
pub async fn take_step(
    ledger: &Ledger,
    run: &str,
    step: NextStep,
    turns: usize,
    how: &str,
) -> Result<(), Problem> {
    refuse_inside_a_run()?;
    let report = recover::look(ledger, run)?;
    let run = &report.run;
    let moved_on = || Problem::new("the run has moved on since this was offered, so nothing was done");
    if report.turns.len() != turns || !next_steps(ledger, &report)?.contains(&step) {
        return Err(moved_on());
    }
    if run.ending.is_some() {
        let choice = match step {
            NextStep::Resend => Some(Choice::Resend),
            NextStep::Skip => Some(Choice::Skip),
            NextStep::Resume | NextStep::Summarize => None,
        };
        let only_summary = step == NextStep::Summarize;
        let resumption = Resumption { run: run.id.clone(), choice, only_summary, ..Resumption::default() };
        return detach(ledger.home(), Work::Resume(resumption)).await.map(drop);
    }
    let response = match step {
        NextStep::Resend => Response::Resend,
        NextStep::Skip => Response::Skip,
        NextStep::Resume | NextStep::Summarize => {
            return stop(ledger.home(), Some(&run.id), Order::WrapUp).map(drop);
        }
    };
    let mut was_open = false;
    for request in broken_turns(run) {
        was_open |= respond(ledger, &run.id, request.id, response.clone(), how)?;
    }
    if was_open { Ok(()) } else { Err(moved_on()) }
}
