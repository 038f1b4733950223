//! Completing a plan with what it takes from earlier runs.

use super::recover;
use crate::{
    engine,
    ledger::Ledger,
    model::{Attachment, Exchange, Job, Origin, Plan, Problem, Recalled, Remedy, SingleSend, StandIns},
};

const MOST_APPS: usize = 16;

/// The topic and the summary of `run`: an id, the start of one, or `last`.
pub fn recall(ledger: &Ledger, run: &str) -> Result<Recalled, Problem> {
    let run = ledger.find_run(run)?;
    recover::is_live(ledger, &run)?;
    engine::recall::of(ledger, &run)
}

/// The conversation with `app` that the send `run` belongs to, with that send's own exchange.
pub fn conversation_of(ledger: &Ledger, run: &str, app: &str) -> Result<SingleSend, Problem> {
    let mut report = recover::look(ledger, run)?;
    let (run, plan) = (&report.run.id, ledger.plan(&report.run.id)?);
    let earlier = plan.single_send().filter(|send| send.app == app && send.other_apps.is_empty());
    let (Some(earlier), Some(turn)) =
        (earlier.cloned(), report.turns.pop().filter(|turn| turn.answer().is_some()))
    else {
        return Err(Problem::new(format!("run {run} is not a prompt that `{app}` alone has answered"))
            .help("wait for its reply, name an earlier one, or use continue_relay"));
    };
    let SingleSend { mut history, session, first_run, .. } = earlier;
    let media = plan.files.into_iter().filter(|file| !file.is_text()).collect();
    history.push(Exchange { prompt: turn.prompt, media, reply: turn.reply.unwrap_or_default() });
    let (session, first_run) = (turn.facts.session.or(session), first_run.or(Some(run.clone())));
    Ok(SingleSend { history, session, first_run, ..SingleSend::default() })
}

pub fn prepare(ledger: &Ledger, plan: &mut Plan) -> Result<(), Problem> {
    for run in &mut plan.recall {
        let earlier = recall(ledger, run)?;
        run.clone_from(&earlier.run);
        let text = format!("Topic: {}\n\nSummary:\n{}", earlier.topic, earlier.summary);
        plan.files
            .push(Attachment::text(&format!("on an earlier discussion ({}, run {run})", earlier.date), text));
    }
    Attachment::check_limits(&plan.files)?;
    // A file that is named twice is sent once.
    for file in std::mem::take(&mut plan.files) {
        if !plan.files.contains(&file) {
            plan.files.push(file);
        }
    }
    match &mut plan.job {
        Job::Send(send) if !send.other_apps.is_empty() => {
            let apps: std::collections::BTreeSet<_> = send.other_apps.iter().chain([&send.app]).collect();
            if apps.len() <= send.other_apps.len() || apps.len() > MOST_APPS {
                return Err(Problem::new(format!("a send takes up to {MOST_APPS} apps, each once"))
                    .help("shorten the list"));
            }
            send.wait = true;
        }
        Job::FollowUp { run, .. } => {
            *run = ledger.find_run(run)?;
            if recover::is_live(ledger, run)? {
                let problem = Problem::new(format!("run {run} is still live"));
                return Err(problem
                    .help("wait for its end, or speak in it with a remark")
                    .remedy(Remedy::Stop { run: run.clone() }));
            } else if ledger.run(run)?.seats.is_empty() {
                return Err(Problem::new(format!("run {run} has no seats to ask")).remedy(Remedy::StartRun));
            }
            // The same seats need the same folder and the same access.
            let earlier = ledger.plan(run)?;
            plan.out = plan.out.take().map(|out| plan.folder.join(out));
            plan.inputs.extend(earlier.inputs.into_iter().filter(|(name, _)| name == "topic"));
            plan.folder = earlier.folder;
            // Only a shell grants access.
            if plan.origin == Origin::Command {
                plan.allow = plan.allow.max(earlier.allow);
            }
            plan.stand_ins = plan.stand_ins.take().or(earlier.stand_ins.map(|_| StandIns::Rehearsal));
            plan.mask_secrets |= earlier.mask_secrets;
        }
        Job::Send(_) | Job::Script { .. } => {}
    }
    Ok(())
}
