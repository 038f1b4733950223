//! Making a run, and seeing it through to its record. These block, on the run's own thread.

use std::sync::Arc;

use tokio::runtime::Handle;

use super::{Audience, Ended, Event, Frontend, control, look, throttle};
use crate::{
    config::Config,
    desktop::hotkey::Hotkey,
    engine::{Engine, Replay, Setup, transcript_file},
    guard::{Guard, submit_permission},
    ledger::{Ledger, Order, OwnershipLock},
    model::{Job, Origin, Outcome, Plan, Problem, Report, Scripted, StandIns, Summary, text},
    notice,
    script::{SHIPPED, Script},
};

/// A run that a person waits for less than this needs no notification.
const NOTICE_AFTER: jiff::SignedDuration = jiff::SignedDuration::from_secs(10);

pub fn start(config: Arc<Config>, mut plan: Plan, mut front: Frontend) -> Result<Ended, Problem> {
    // The person is at the other machine, whose own run asks them.
    if plan.origin == Origin::Remote {
        front.audience = Audience::Nobody;
    }
    plan.is_shipped =
        matches!(&plan.job, Job::Script { source, .. } if SHIPPED.iter().any(|each| each.source == source));
    let (script, ledger) = (compile(&plan)?, Ledger::open(&config.home)?);
    let stored = for_the_record(&plan, &Guard::new(&config.safety))?;
    let seed = match plan.stand_ins {
        Some(StandIns::Replies { seed: Some(seed), .. }) => seed,
        _ => fastrand::u32(..),
    };
    let gate = OwnershipLock::enter(&config.home)?;
    if let Some(run) = plan.key.as_ref().map(|key| ledger.run_with_key(key)).transpose()?.flatten() {
        drop(gate);
        return as_it_stands(&ledger, &run, &front);
    }
    if plan.origin == Origin::Mcp {
        throttle::admit(&ledger, &config.safety.limits)?;
    }
    let run = new_id()?;
    let ownership =
        gate.own(&run)?.ok_or_else(|| Problem::new("another run has drawn the same id").help("try again"))?;
    ledger.create_run(&run, &stored, seed)?;
    drop(gate);

    let ended =
        match drive(setup(&run, plan, seed, config, &ledger, front.clone(), Replay::default()), script) {
            Ok((outcome, summary)) => record(&ledger, &run, outcome, summary.as_ref(), &front),
            Err(refusal) => control::erase(&ledger, &run).and(Err(refusal)),
        };
    OwnershipLock::enter(ledger.home())?.release(ownership);
    ended
}

/// Gives a run that needs nothing done.
pub fn as_it_stands(ledger: &Ledger, run: &str, front: &Frontend) -> Result<Ended, Problem> {
    front.show(Event::Begun { run: run.into() });
    Ok(Ended { report: look(ledger, run)?, reason: None, was_stopped: false })
}

pub fn compile(plan: &Plan) -> Result<Option<Script>, Problem> {
    match &plan.job {
        Job::Script { name, source } => Script::compile(name, source).map(Some),
        Job::Send(send) if send.text.trim().is_empty() => {
            Err(Problem::new("there is no text to send").help("give a prompt"))
        }
        Job::Send(_) => Ok(None),
    }
}

/// The plan as the ledger may hold it: with no confirm token and no secret.
fn for_the_record(plan: &Plan, guard: &Guard) -> Result<Plan, Problem> {
    let mut plan = Plan { confirm_token: None, trace: None, ..plan.clone() };
    let mut texts: Vec<&mut String> = plan.inputs.values_mut().collect();
    match &mut plan.job {
        Job::Script { source, .. } => texts.push(source),
        Job::Send(send) => {
            send.entry = None;
            texts.extend([&mut send.text].into_iter().chain(&mut send.options.role));
            for earlier in &mut send.history {
                earlier.prompt = guard.scrub(&earlier.prompt.to_string()).into();
                texts.push(&mut earlier.reply);
            }
        }
    }
    for text in texts {
        if text.len() as u64 > text::INPUT_BYTES {
            let message = format!("an input is larger than the limit of {}", text::size(text::INPUT_BYTES));
            return Err(Problem::new(message).help("shorten it, or split it"));
        }
        let masked = guard.scrub(text);
        plan.is_masked |= masked != *text;
        *text = masked;
    }
    if let Some(StandIns::Replies { seats, .. }) = &mut plan.stand_ins {
        for Scripted { text, error, partial, instruction, .. } in seats.values_mut().flatten() {
            [text]
                .into_iter()
                .chain(error)
                .chain(partial)
                .chain(instruction)
                .for_each(|text| *text = guard.scrub(text));
        }
    }
    Ok(plan)
}

/// Eight characters that cannot be mistaken for one another.
pub fn new_id() -> Result<String, Problem> {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let bits = getrandom::u64().map_err(|error| Problem::new(format!("cannot draw a run id: {error}")))?;
    Ok(bits.to_le_bytes().iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect())
}

pub fn setup(
    run: &str,
    plan: Plan,
    seed: u32,
    config: Arc<Config>,
    ledger: &Ledger,
    front: Frontend,
    replay: Replay,
) -> Setup {
    let submit_permission =
        submit_permission(&config.safety, plan.submit, plan.confirm_token.as_deref(), plan.origin);
    Setup {
        run: run.into(),
        plan,
        seed,
        config,
        ledger: ledger.clone(),
        front,
        submit_permission,
        no_hotkey: None,
        replay,
    }
}

/// Runs the job and gets its summary. An error is a refusal.
pub fn drive(mut setup: Setup, script: Option<Script>) -> Result<(Outcome, Option<Summary>), Problem> {
    let (ledger, switch) = (setup.ledger.clone(), setup.front.switch.clone());
    let hotkey = Hotkey::hold(&setup.config.home, &setup.config.safety.stop_hotkey, move || {
        switch.stop("the hotkey");
        // Nothing can be shown from here, and this run has stopped whatever happens.
        let _ = control::stop(&ledger, None, Order::Stop);
    });
    setup.no_hotkey = hotkey.as_ref().err().cloned();
    let (job, runtime) = (setup.plan.job.clone(), Handle::current());
    let mut engine = Engine::new(setup)?;
    match (script, job) {
        (Some(script), _) => engine = script.run(engine, runtime.clone()),
        (None, Job::Send(send)) => runtime.block_on(engine.send_one(&send)),
        (None, Job::Script { .. }) => {}
    }
    runtime.block_on(engine.finish())
}

/// Writes the ending to the ledger and the transcript, and tells a person who may have looked away.
pub fn record(
    ledger: &Ledger,
    run: &str,
    outcome: Outcome,
    summary: Option<&Summary>,
    front: &Frontend,
) -> Result<Ended, Problem> {
    let recorded = ledger.end_run(run, &outcome, summary);
    let mut report = ledger.report(run)?;
    if let Err(problem) = recorded {
        front.show(Event::Warning(format!("the run's ending is not recorded: {problem}")));
        let (run, summary) = (&mut report.run, summary.cloned());
        (run.ending, run.cause, run.reason) =
            (Some(outcome.ending), outcome.cause, Some(outcome.reason.to_string()));
        (run.problem, report.summary) = (Some(outcome.reason.clone()), summary);
    }
    if let Err(problem) = transcript_file::rewrite(&report) {
        front.show(Event::Warning(problem.to_string()));
    }
    notify(&report, &outcome, front.audience);
    Ok(Ended { report, reason: Some(outcome.reason), was_stopped: front.switch.stopped_by().is_some() })
}

fn notify(Report { run, summary, .. }: &Report, outcome: &Outcome, audience: Audience) {
    let was_long = jiff::Timestamp::now().duration_since(run.started_at) > NOTICE_AFTER;
    if summary.is_some() && (audience == Audience::Elsewhere || was_long) {
        let about = run.topic.as_ref().unwrap_or(&run.script);
        notice::show(&format!("relay: run {} has ended ({})", run.id, outcome.ending), about);
    }
}
