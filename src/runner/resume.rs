//! Taking up a run that has ended, to go on with it or only to get its summary.

use std::{sync::Arc, time::SystemTime};

use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use super::{
    execute::{self, Ended},
    recover,
    stop::StopListener,
};
use crate::{
    config::Config,
    engine::{Choice, Frontend, Replay, RunClock, RunEvent, RunSetup, transcript_file},
    ledger::{Ledger, RunEnd},
    model::{Ending, JobKind, Outcome, Problem, Remedy, Report, text},
};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Resumption {
    /// An id, the start of one, or `last`.
    pub run: String,
    pub choice: Option<Choice>,
    pub only_summary: bool,
    /// A run that was asked to submit still is. The confirm token is never stored, so it is given again.
    pub submit: bool,
    pub confirm_token: Option<String>,
}

pub fn resume(config: Arc<Config>, resumption: Resumption, front: Frontend) -> Result<Ended, Problem> {
    let asked_at = SystemTime::now();
    let ledger = Ledger::open_until(&config.home, execute::gives_up(&front.switch, None))?;
    let run = ledger.find_run(&resumption.run)?;
    let (lock, _ownership) = recover::take_over(&ledger, &run)?.ok_or_else(|| {
        Problem::new(format!("run {run} is live in another process"))
            .remedy(Remedy::Stop { run: run.clone() })
    })?;
    // Before the first write, which may have to wait for another process.
    let listener = StopListener::start(&config, &run, &front.switch, Some(asked_at))?;
    let marked = recover::mark_interrupted(&ledger, &run);
    drop(lock);
    marked.and_then(|()| resume_owned(config, &ledger, &listener, resumption, front))
}

fn resume_owned(
    config: Arc<Config>,
    ledger: &Ledger,
    listener: &StopListener,
    resumption: Resumption,
    front: Frontend,
) -> Result<Ended, Problem> {
    let run = &listener.orders.name;
    let report = ledger.report(run)?;
    if let Some(why) = nothing_to_do(&report, resumption.only_summary) {
        front.show(RunEvent::Warning(format!("run {run} {why}, so nothing was sent")));
        return execute::existing_run(ledger, run, &front);
    }
    let mut plan = ledger.plan(run)?;
    if plan.is_incomplete {
        let message =
            format!("run {run} cannot be resumed: it ended before its inputs were checked and stored");
        return Err(Problem::new(message).help("it sent nothing, so start it again"));
    }
    if plan.is_masked && !plan.mask_secrets && !resumption.only_summary {
        let message = format!("run {run} cannot be resumed: a secret in its script or inputs was not stored");
        return Err(Problem::new(message).help("start a new run without the secret, or with --mask-secrets"));
    }
    let earlier = Outcome {
        ending: report.run.ending.unwrap_or(Ending::Interrupted),
        cause: report.run.cause,
        reason: report.run.problem.clone().unwrap_or(Problem::new("")),
    };
    let mut replay = Replay::new(earlier.clone(), report.run.seats.clone(), ledger.turns(run)?);
    (replay.choice, replay.only_summary) = (resumption.choice, resumption.only_summary);
    if replay.choice.is_none() && !replay.only_summary {
        replay.choice = ask_about_doubts(run, &replay, &front)?;
    }
    (plan.submit, plan.confirm_token) = (plan.submit || resumption.submit, resumption.confirm_token);
    let script = execute::compile(&plan)?;
    let spent = ledger.spent(run)?;
    if let Some(kept) = transcript_file::keep_if_richer(&report) {
        front.show(RunEvent::Warning(format!(
            "the transcript held more than the ledger, and is kept as {}",
            kept.display()
        )));
    }
    ledger.reopen_run(run)?;
    let setup = execute::setup(listener, plan, report.seed, config, ledger, front.clone());
    match execute::run_job(RunSetup { clock: RunClock::new(spent), replay, ..setup }, script) {
        Ok(end) => execute::record(ledger, run, end, &front),
        Err(refusal) => {
            let end =
                RunEnd { outcome: earlier, summary: report.summary, spent, unrecorded: Default::default() };
            execute::record(ledger, run, end, &front).and(Err(refusal))
        }
    }
}

fn nothing_to_do(report: &Report, only_summary: bool) -> Option<&'static str> {
    let has_model_summary = report.summary.as_ref().is_some_and(|summary| !summary.is_digest());
    match report.run.ending {
        _ if only_summary && report.run.job == JobKind::Send => {
            Some("is a single send, which has no summary")
        }
        _ if only_summary => has_model_summary.then_some("has a seat's summary already"),
        Some(Ending::Finished | Ending::WrappedUp) => Some("has come to its end already"),
        _ => None,
    }
}

/// Explains the turns whose fate is unknown, and gets the person's choice.
fn ask_about_doubts(run: &str, replay: &Replay, front: &Frontend) -> Result<Option<Choice>, Problem> {
    let explained = replay.in_doubt().map(|turn| {
        let (prompt, why) =
            (text::excerpt(&turn.instruction, 80), turn.problem.as_deref().unwrap_or_default());
        format!(
            "turn {} to `{}` ({}) is `{}`: {why}\n  its prompt: {prompt}",
            turn.number, turn.seat, turn.app, turn.state
        )
    });
    let explained = explained.collect::<Vec<_>>().join("\n");
    if explained.is_empty() {
        return Ok(None);
    }
    let question =
        format!("{explained}\nThe app may have acted on it. [r]esend it, s[k]ip it, or [p]aste its reply?");
    match Handle::current().block_on(front.ask(question, "rkp")).as_deref() {
        Some("r") => Ok(Some(Choice::Resend)),
        Some("k") => Ok(Some(Choice::Skip)),
        Some(_) => Ok(Some(Choice::Paste)),
        None => Err(Problem::new(explained)
            .help("the app may have acted on it")
            .remedy(Remedy::ResendOrSkip { run: run.into() })),
    }
}
