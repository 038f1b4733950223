//! Making a run, and seeing it through to its record. These block, on the run's own thread.

use std::{sync::Arc, time::Duration};

use tokio::runtime::Handle;

use super::{forget, prepare::prepare, recover, stop::StopListener, stored_plan::stored_plan, throttle};
use crate::{
    config::Config,
    engine::{
        Audience, Bounds, Engine, Frontend, KillSwitch, Replay, RunClock, RunEvent, RunGuard, RunSetup,
        transcript_file,
    },
    guard::submit_permission,
    ledger::{Ledger, RunEnd, Spent},
    model::{Cause, Ending, Job, Origin, Outcome, Plan, Problem, Report, StandIns},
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
    let (run, clock) = (new_id()?, RunClock::new(Spent::default()));
    // Both come before the first wait, so that stops and the time limit hold while the run does not exist yet.
    let listener = StopListener::start(&config, &run, &front.switch, plan.asked_at)?;
    clock.set_deadline(Some(Bounds::new(&config.safety.limits, plan.budget, plan.origin).0.run_deadline()));
    let with_limit = |problem: Problem| match clock.check() {
        Err(limit) => {
            Problem { message: format!("{}; {}", limit.reason.message, problem.message), ..problem }
        }
        Ok(()) => problem,
    };
    let ledger =
        Ledger::open_until(&config.home, gives_up(&front.switch, Some(&clock))).map_err(with_limit)?;
    prepare(&ledger, &mut plan)?;
    let stored = stored_plan(&plan, &RunGuard::new(&config.safety, &front.switch, &clock))?;
    let seed = match plan.stand_ins {
        Some(StandIns::Replies { seed: Some(seed), .. }) => seed,
        _ => fastrand::u32(..),
    };
    let lock = ledger.lock_ownership().map_err(with_limit)?;
    if let Some(run) = plan.key.as_ref().map(|key| ledger.run_with_key(key)).transpose()?.flatten() {
        drop(lock);
        return existing_run(&ledger, &run, &front);
    }
    if plan.origin == Origin::Mcp {
        throttle::admit(&ledger, &config.safety.limits)?;
    }
    let _ownership =
        lock.own(&run)?.ok_or_else(|| Problem::new("another run has drawn the same id").help("try again"))?;
    let created = ledger.create_run(&run, &stored, seed);
    drop(lock);
    created.map_err(with_limit)?;
    drop(stored);

    let ledger = ledger.until(gives_up(&front.switch, None));
    let setup = RunSetup { clock, ..setup(&listener, plan, seed, config, &ledger, front.clone()) };
    let ended = match run_job(setup, script) {
        Ok(end) => record(&ledger, &run, end, &front),
        Err(refusal) => {
            forget::delete_files(&ledger, &run).and_then(|()| ledger.delete_run(&run)).and(Err(refusal))
        }
    };
    // Before the run is let go, since its next owner makes files of the same names.
    drop(listener);
    ended
}

/// Says when to give up a wait for another process's lock: soon after a stop, or after the `clock`'s deadline.
pub fn gives_up(switch: &KillSwitch, clock: Option<&RunClock>) -> impl Fn(Duration) -> bool + use<> {
    let (switch, clock) = (switch.clone(), clock.cloned());
    move |waited| {
        let is_late = clock.as_ref().is_some_and(|clock| clock.check().is_err());
        waited > LAST_WRITE && (is_late || switch.stopped_by().is_some())
    }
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
pub fn existing_run(ledger: &Ledger, run: &str, front: &Frontend) -> Result<Ended, Problem> {
    front.show(RunEvent::Begun { run: run.into() });
    Ok(Ended { report: recover::look(ledger, run)?, reason: None, was_stopped: false })
}

pub fn compile(plan: &Plan) -> Result<Option<Script>, Problem> {
    match &plan.job {
        Job::Script { name, source } => Script::compile(name, source).map(Some),
        _ if plan.topic().is_none() => Err(Problem::new("there is no text to send").help("give a prompt")),
        _ => Ok(None),
    }
}

/// Eight characters that cannot be mistaken for one another.
pub fn new_id() -> Result<String, Problem> {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let bits = getrandom::u64().map_err(|error| Problem::new(format!("cannot draw a run id: {error}")))?;
    Ok(bits.to_le_bytes().iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect())
}

/// What the engine needs for a run that has used no time and has nothing to replay.
pub fn setup(
    listener: &StopListener,
    plan: Plan,
    seed: u32,
    config: Arc<Config>,
    ledger: &Ledger,
    front: Frontend,
) -> RunSetup {
    let submit_permission =
        submit_permission(&config.safety, plan.submit, plan.confirm_token.as_deref(), plan.origin);
    RunSetup {
        run: listener.orders.name.clone(),
        orders: listener.orders.clone(),
        plan,
        seed,
        config,
        ledger: ledger.clone(),
        front,
        submit_permission,
        no_hotkey: listener.no_hotkey.clone(),
        clock: RunClock::new(Spent::default()),
        replay: Replay::default(),
    }
}

/// Runs the job and gets its summary. An error is a refusal.
pub fn run_job(setup: RunSetup, script: Option<Script>) -> Result<RunEnd, Problem> {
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
            _ => front.show(RunEvent::Warning(problem.to_string())),
        }
        end.lay_over(&mut report);
    }
    if let Err(problem) = transcript_file::rewrite(&report) {
        front.show(RunEvent::Warning(problem.to_string()));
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
