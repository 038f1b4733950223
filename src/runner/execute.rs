//! Making a run, and seeing it through to its record. These block, on the run's own thread.

use std::{sync::Arc, time::Duration};

use tokio::runtime::Handle;

use super::{forget, prepare::prepare, recover, stop::StopListener, throttle};
use crate::{
    config::{Config, Home},
    engine::{Audience, Engine, Event, Frontend, KillSwitch, Replay, Setup, transcript_file},
    guard::{Guard, submit_permission},
    ledger::{Ledger, RunEnd},
    model::{Cause, Ending, Job, Origin, Outcome, Plan, Problem, Report, Scripted, StandIns, text},
    notice,
    script::{SHIPPED, Script},
};

/// How long a run that was stopped, or is out of time, waits for the ledger's lock to record its end.
const LAST_WRITE: Duration = Duration::from_millis(300);
/// A run that a person waits for less than this needs no notification.
const NOTICE_AFTER: jiff::SignedDuration = jiff::SignedDuration::from_secs(10);

/// A run that has ended.
pub struct Ended {
    pub report: Report,
    /// The report's reason, with its place and its next step apart.
    pub reason: Option<Problem>,
    /// Whether the kill switch was used. Asking for a summary leaves a run's ending as it was, so that cannot tell.
    pub was_stopped: bool,
}

pub fn start(config: Arc<Config>, mut plan: Plan, mut front: Frontend) -> Result<Ended, Problem> {
    // The person is at the other machine, whose own run asks them.
    if plan.origin == Origin::Remote {
        front.audience = Audience::Nobody;
    }
    plan.is_shipped =
        matches!(&plan.job, Job::Script { source, .. } if SHIPPED.iter().any(|each| each.source == source));
    let script = compile(&plan)?;
    script.iter().try_for_each(|script| script.check_before_run(&config, &plan))?;
    let ledger = open_ledger(&config.home, &front.switch)?;
    let run = new_id()?;
    // Before the run exists, so that a stop holds even while long inputs are being checked.
    let listener = StopListener::start(&config, &run, &front.switch)?;
    prepare(&ledger, &mut plan)?;
    let stored = for_the_record(&plan, &Guard::new(&config.safety))?;
    let seed = match plan.stand_ins {
        Some(StandIns::Replies { seed: Some(seed), .. }) => seed,
        _ => fastrand::u32(..),
    };
    let lock = ledger.lock_ownership()?;
    if let Some(run) = plan.key.as_ref().map(|key| ledger.run_with_key(key)).transpose()?.flatten() {
        drop(lock);
        return as_it_stands(&ledger, &run, &front);
    }
    if plan.origin == Origin::Mcp {
        throttle::admit(&ledger, &config.safety.limits)?;
    }
    let _ownership =
        lock.own(&run)?.ok_or_else(|| Problem::new("another run has drawn the same id").help("try again"))?;
    let created = ledger.create_run(&run, &stored, seed);
    drop(lock);
    created?;

    let ended = match drive(
        setup(&listener, plan, seed, config, &ledger, front.clone(), Replay::default()),
        script,
    ) {
        Ok(end) => record(&ledger, &run, end, &front),
        Err(refusal) => {
            forget::delete_files(&ledger, &run).and_then(|()| ledger.delete_run(&run)).and(Err(refusal))
        }
    };
    // Before the run is let go, since its next owner makes files of the same names.
    drop(listener);
    ended
}

/// The ledger, on which a stop cuts a wait for another process short.
pub fn open_ledger(home: &Home, switch: &KillSwitch) -> Result<Ledger, Problem> {
    let switch = switch.clone();
    Ledger::open_until(home, move |waited| waited > LAST_WRITE && switch.stopped_by().is_some())
}

/// The run that has `key`. If there is none, an ended one is made, so that a start on its way sends nothing.
pub fn close_key(ledger: &Ledger, key: &str, origin: Origin) -> Result<String, Problem> {
    if let Some(run) = ledger.run_with_key(key)? {
        return Ok(run);
    }
    let _lock = ledger.lock_ownership()?;
    if let Some(run) = ledger.run_with_key(key)? {
        return Ok(run);
    }
    let (run, plan) = (new_id()?, Plan::new(Job::Send(Box::default()), origin, ledger.home().path().into()));
    ledger.create_run(&run, &Plan { key: Some(key.into()), ..plan }, 0)?;
    let outcome = Outcome::new(Ending::Stopped, Problem::new("it was called off before it began"));
    let (summary, spent, unrecorded) = Default::default();
    ledger.end_run(&run, &RunEnd { outcome, summary, spent, unrecorded }).map(|()| run)
}

/// Gives a run that needs nothing done.
pub fn as_it_stands(ledger: &Ledger, run: &str, front: &Frontend) -> Result<Ended, Problem> {
    front.show(Event::Begun { run: run.into() });
    Ok(Ended { report: recover::look(ledger, run)?, reason: None, was_stopped: false })
}

pub fn compile(plan: &Plan) -> Result<Option<Script>, Problem> {
    match &plan.job {
        Job::Script { name, source } => Script::compile(name, source).map(Some),
        _ if plan.topic().is_none() => Err(Problem::new("there is no text to send").help("give a prompt")),
        _ => Ok(None),
    }
}

/// The plan as the ledger may hold it: with no confirm token and no secret.
fn for_the_record(plan: &Plan, guard: &Guard) -> Result<Plan, Problem> {
    let mut plan = Plan { confirm_token: None, trace: None, ..plan.clone() };
    let mut texts: Vec<&mut String> = plan.inputs.values_mut().collect();
    for file in &mut plan.files {
        if file.is_text() {
            let masked = guard.scrub(&file.content);
            plan.is_masked |= masked != *file.content;
            file.content = masked.into();
        }
        texts.push(&mut file.about.name);
    }
    match &mut plan.job {
        Job::Script { .. } if plan.is_shipped => {}
        Job::Script { source: text, .. } | Job::FollowUp { text, .. } => texts.push(text),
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
    listener: &StopListener,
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
        run: listener.orders.name.clone(),
        orders: listener.orders.clone(),
        plan,
        seed,
        config,
        ledger: ledger.clone(),
        front,
        submit_permission,
        no_hotkey: listener.no_hotkey.clone(),
        replay,
    }
}

/// Runs the job and gets its summary. An error is a refusal.
pub fn drive(setup: Setup, script: Option<Script>) -> Result<RunEnd, Problem> {
    let (job, runtime) = (setup.plan.job.clone(), Handle::current());
    let mut engine = Engine::new(setup)?;
    match script {
        Some(script) => engine = script.run(engine, runtime.clone()),
        None => runtime.block_on(engine.run_unscripted(&job)),
    }
    runtime.block_on(engine.finish())
}

/// Writes the run's end to the ledger and the transcript, and tells a person who may have looked away. What the
/// ledger cannot take goes to a file, from which the next look at the run takes it in.
pub fn record(ledger: &Ledger, run: &str, mut end: RunEnd, front: &Frontend) -> Result<Ended, Problem> {
    let is_late = end.outcome.ending == Ending::Limit || end.outcome.cause == Some(Cause::Ledger);
    let ledger = &if is_late { ledger.until(|waited| waited > 10 * LAST_WRITE) } else { ledger.clone() };
    let recorded = ledger.end_run(run, &end);
    let kept = recorded.is_err().then(|| recover::keep_for_later(ledger, run, &end));
    let mut report = ledger.report(run)?;
    if let Err(problem) = recorded {
        let fate = match kept.flatten() {
            Some(path) => format!("it waits in {}, until relay can take it in", path.display()),
            None => "what is printed here may be the only copy".into(),
        };
        let problem = Problem {
            message: format!("the run's end is not recorded, and {fate}: {}", problem.message),
            ..problem
        };
        match end.outcome.ending {
            Ending::Finished | Ending::WrappedUp => end.outcome = Outcome::failed(Cause::Ledger, problem),
            _ => front.show(Event::Warning(problem.to_string())),
        }
        end.lay_over(&mut report);
    }
    if let Err(problem) = transcript_file::rewrite(&report) {
        front.show(Event::Warning(problem.to_string()));
    }
    notify(&report, &end.outcome, front.audience);
    Ok(Ended { report, reason: Some(end.outcome.reason), was_stopped: front.switch.stopped_by().is_some() })
}

fn notify(Report { run, summary, .. }: &Report, outcome: &Outcome, audience: Audience) {
    let was_long = jiff::Timestamp::now().duration_since(run.started_at) > NOTICE_AFTER;
    if summary.is_some() && (audience == Audience::Elsewhere || was_long) {
        let about = run.topic.as_ref().unwrap_or(&run.script);
        notice::show(&format!("relay: run {} has ended ({})", run.id, outcome.ending), about);
    }
}
