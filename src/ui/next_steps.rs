//! The buttons that take a run further after a broken turn, a failure, a stop or a crash.

use std::collections::BTreeMap;

use askama::Template;

use super::site::Site;
use crate::{
    ledger::{self, Ledger},
    model::{Cause, Ending, JobKind, Problem, Report, RequestKind, Run, Turn, TurnState, named_enum},
    orders::Order,
    runner::{self, Choice, Resumption, Work},
    transcript::wording,
};

named_enum! {
    NextStep {
        Resume = "resume",
        Resend = "resend",
        Skip = "skip",
        Summarize = "summarize",
    }
}

#[derive(Template)]
#[template(path = "ui/next_steps.html")]
pub struct NextStepButtons<'a> {
    pub site: &'a Site,
    pub report: &'a Report,
    pub steps: &'a [NextStep],
}

impl NextStep {
    pub fn label(self, run: &Run) -> &'static str {
        match self {
            Self::Resume => "Resume",
            Self::Resend => "Send it again",
            Self::Skip => "Skip it and go on",
            Self::Summarize if run.ending.is_none() => "End and sum up",
            Self::Summarize => "Ask for a summary",
        }
    }
}

/// The steps that the runner would accept for this run as it stands.
pub fn offered(ledger: &Ledger, report: &Report) -> Result<Vec<NextStep>, Problem> {
    let run = &report.run;
    if run.ending.is_none() && run.waiting_for.is_empty() {
        return Ok(Vec::new());
    }
    let latest: BTreeMap<u32, &Turn> = report.turns.iter().map(|turn| (turn.number, turn)).collect();
    let is_broken = |turn: &&&Turn| matches!(turn.state, TurnState::Partial | TurnState::Unknown);
    let (broken, has_answer) =
        (latest.values().filter(is_broken).count(), latest.values().any(|turn| turn.answer().is_some()));
    let can_resume = matches!(run.ending, Some(Ending::Stopped | Ending::Interrupted))
        || matches!(run.cause, Some(Cause::App | Cause::Ledger));
    let mut steps = match &run.waiting_for[..] {
        // The step begins with a stop, which must cut no other turn short.
        [request]
            if request.kind == RequestKind::Reply
                && broken == 1
                && !latest.values().any(|turn| turn.state.is_open()) =>
        {
            vec![NextStep::Resend, NextStep::Skip]
        }
        _ if run.ending.is_none() => return Ok(Vec::new()),
        _ if !can_resume => Vec::new(),
        _ if broken > 0 && !can_be_read(ledger, &run.id, broken)? => vec![NextStep::Resend, NextStep::Skip],
        _ if broken > 0 => vec![NextStep::Resume, NextStep::Resend, NextStep::Skip],
        _ if run.cause == Some(Cause::App)
            && report.turns.last().is_some_and(|turn| turn.state == TurnState::Failed) =>
        {
            vec![NextStep::Resume, NextStep::Skip]
        }
        _ => vec![NextStep::Resume],
    };
    let lacks_summary = run.job != JobKind::Send && report.summary.as_ref().is_none_or(wording::is_digest);
    steps.extend(
        (lacks_summary && has_answer && run.ending != Some(Ending::Limit)).then_some(NextStep::Summarize),
    );
    Ok(steps)
}

/// Whether the replies of all `broken` turns can still be read from their apps.
fn can_be_read(ledger: &Ledger, run: &str, broken: usize) -> Result<bool, Problem> {
    let mut turns = ledger.turns(run)?;
    turns.retain(|each| !each.is_summary && each.turn.state == TurnState::Unknown && each.bookmark.is_some());
    Ok(turns.len() >= broken)
}

/// Takes `step`, if the run still has as many `turns` as the page that offered it showed.
pub async fn take(site: &Site, run: &str, step: NextStep, turns: usize) -> Result<(), Problem> {
    // Two tabs must not both find the run unchanged.
    let _one_at_a_time = site.resuming.lock().await;
    let report = runner::look(&site.ledger, run)?;
    let run = report.run.id.clone();
    if report.turns.len() != turns || !offered(&site.ledger, &report)?.contains(&step) {
        return Err(Problem::new("the run has moved on since this was offered, so nothing was done"));
    }
    if report.run.ending.is_none() {
        runner::stop(site.ledger.home(), Some(&run), Order::Stop)?;
        while runner::is_live(&site.ledger, &run)? {
            tokio::time::sleep(ledger::POLL).await;
        }
    }
    let choice = match step {
        NextStep::Resend => Some(Choice::Resend),
        NextStep::Skip => Some(Choice::Skip),
        NextStep::Resume | NextStep::Summarize => None,
    };
    let resumption =
        Resumption { run, choice, only_summary: step == NextStep::Summarize, ..Resumption::default() };
    runner::detach(site.ledger.home(), Work::Resume(resumption)).await.map(drop)
}
