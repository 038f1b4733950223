//! What every part of the engine shares for the length of a run.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use jiff::Timestamp;

use super::{
    clock::{RunClock, WaitTimer},
    earlier::EarlierRuns,
    frontend::{Audience, Frontend, RunEvent},
    limits::Bounds,
    replay::Replay,
    run_guard::RunGuard,
};
use crate::{
    config::Config,
    guard::Cleared,
    ledger::{Ledger, Recorded, Unrecorded},
    model::{Cause, Ending, Entry, Outcome, Plan, Problem, Report, Request, RequestKind, text},
    notice,
    orders::Orders,
};

/// How often a waiting run looks for answers and deadlines.
const TICK: Duration = Duration::from_millis(50);

/// What the runner gives the engine.
pub struct RunSetup {
    pub run: String,
    /// With its secrets, if it has any. The ledger's copy is masked.
    pub plan: Plan,
    pub seed: u32,
    pub config: Arc<Config>,
    pub ledger: Ledger,
    pub clock: RunClock,
    pub front: Frontend,
    pub orders: Orders,
    /// Whether relay may press Send, and if not, why.
    pub submit_permission: Result<(), String>,
    /// Why the stop hotkey does not work, if it does not.
    pub no_hotkey: Option<Problem>,
    pub replay: Replay,
}

pub struct Context {
    pub setup: RunSetup,
    pub earlier: EarlierRuns,
    pub guard: RunGuard,
    bounds: Mutex<Bounds>,
    /// Whether the ledger has the script's next turn.
    is_replaying: AtomicBool,
    unrecorded: Mutex<Unrecorded>,
}

/// A request that is withdrawn when this is dropped, unless it has been answered.
pub struct OpenRequest {
    context: Arc<Context>,
    id: u32,
    pub kind: RequestKind,
    _wait: WaitTimer,
}

impl std::ops::Deref for Context {
    type Target = RunSetup;

    fn deref(&self) -> &RunSetup {
        &self.setup
    }
}

impl Context {
    pub fn new(mut setup: RunSetup) -> Result<Arc<Self>, Problem> {
        let (switch, clock) = (setup.front.switch.clone(), setup.clock.clone());
        let guard = RunGuard::new(&setup.config.safety, &switch, &clock);
        setup.ledger = setup.ledger.until(move |_| switch.check().and_then(|()| clock.check()).is_err());
        let (bounds, warnings) =
            Bounds::new(&setup.config.safety.limits, setup.plan.budget, setup.plan.origin);
        let context = Self {
            earlier: EarlierRuns::load(&setup.ledger, &setup.plan)?,
            guard,
            unrecorded: Mutex::default(),
            bounds: Mutex::new(bounds),
            is_replaying: setup.replay.reaches_past(0).into(),
            setup,
        };
        warnings.iter().for_each(|warning| context.warn(warning));
        context.set_bounds(bounds);
        Ok(Arc::new(context))
    }

    pub fn bounds(&self) -> Bounds {
        *self.bounds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_bounds(&self, bounds: Bounds) {
        *self.bounds.lock().unwrap_or_else(PoisonError::into_inner) = bounds;
        self.keep_run_deadline();
    }

    /// Gives the clock the deadline that holds between turns. A replay sends nothing, so it has none.
    pub fn keep_run_deadline(&self) {
        self.clock.set_deadline((!self.is_replaying()).then(|| self.bounds().run_deadline()));
    }

    /// Gives the clock the deadline of turns that begin now.
    pub fn keep_turn_deadline(&self, bounds: Bounds) {
        self.clock.set_deadline(Some(bounds.turn_deadline(self.clock.spent())));
    }

    pub fn set_turns_done(&self, turns: u32) {
        self.is_replaying.store(self.replay.reaches_past(turns), Ordering::Relaxed);
    }

    pub fn is_replaying(&self) -> bool {
        self.is_replaying.load(Ordering::Relaxed)
    }

    pub fn has_audience(&self) -> bool {
        self.front.audience != Audience::Nobody
    }

    /// Fails once the kill switch has been used, in this process or from another.
    pub fn check_stop(&self) -> Result<(), Outcome> {
        self.front.switch.obey(&self.orders);
        self.front.switch.check()
    }

    /// Fails if something ends the run before the script's next call.
    pub fn check_may_go_on(&self) -> Result<(), Outcome> {
        self.check_stop()?;
        // A replay costs nothing, and a summary needs all of it.
        if self.is_replaying() {
            return Ok(());
        }
        self.check_wrap_up()?;
        self.bounds().check_time(self.clock.spent())
    }

    pub fn check_wrap_up(&self) -> Result<(), Outcome> {
        let wrapped_up = || Outcome::new(Ending::WrappedUp, Problem::new("a person asked to wrap up"));
        if self.front.switch.is_wrapping_up() { Err(wrapped_up()) } else { Ok(()) }
    }

    /// The engine's one way to wait. It gives the result of `work`, or the first that `look` gives. That is called
    /// at every tick, and at once on a stop.
    pub async fn wait<T>(&self, work: impl Future<Output = T>, mut look: impl FnMut() -> Option<T>) -> T {
        tokio::pin!(work);
        loop {
            // The work comes last, so that an app that never pauses cannot starve the checks.
            tokio::select! {
                biased;
                () = self.front.switch.stopped() => {}
                () = tokio::time::sleep(TICK) => {}
                value = &mut work => return value,
            }
            if let Some(value) = look() {
                return value;
            }
        }
    }

    /// Waits for `work`, unless the run is stopped first.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Outcome> {
        self.wait(async { Ok(work.await) }, || self.check_stop().err().map(Err)).await
    }

    /// Waits for `work`, unless the run ends first.
    pub async fn unless_ended<T>(&self, work: impl Future<Output = T>) -> Result<T, Outcome> {
        self.wait(async { Ok(work.await) }, || self.check_may_go_on().err().map(Err)).await
    }

    /// Fails once the run has ended, or has waited too long for a person.
    pub fn check_may_wait(&self) -> Result<(), Outcome> {
        self.check_may_go_on().and_then(|()| self.bounds().check_wait(self.clock.spent()))
    }

    /// Puts a question to the person at the terminal, to be answered with one of `keys`, or with none, a line.
    /// `None` if nobody is there.
    pub async fn question(&self, text: &str, keys: &'static str) -> Result<Option<String>, Outcome> {
        let (_wait, asked) = (self.clock.wait(), self.front.ask(self.guard.scrub(text), keys));
        let answer = self.wait(async { Ok(asked.await) }, || self.check_may_wait().err().map(Err)).await?;
        self.check_stop().map(|()| answer)
    }

    pub async fn confirm(&self, question: &str) -> Result<Option<bool>, Outcome> {
        Ok(self.question(question, "yn").await?.map(|key| key == "y"))
    }

    /// Blocks a secret in a person's or a script's words, or masks it if the plan says so.
    pub fn screen(&self, what: &str, text: &str) -> Result<Cleared, Outcome> {
        if self.plan.mask_secrets { self.guard.mask(what, text) } else { self.guard.clear(what, text) }
    }

    /// Records a turn as it stands. If that fails the run ends, and its last write tries again.
    pub fn save_turn(&self, recorded: &Recorded) -> Result<(), Outcome> {
        let saved = self.ledger.update_turn(&self.run, recorded, self.clock.spent());
        let key = |each: &Recorded| (each.is_summary, each.turn.number, each.turn.attempt);
        let turns = &mut self.unrecorded().turns;
        turns.retain(|earlier| key(earlier) != key(recorded));
        turns.extend(saved.is_err().then(|| recorded.clone()));
        saved.map_err(|problem| self.write_failed(problem))
    }

    /// As [`Context::save_turn`]. Says whether the entry is new, and not one that a replay has come to again.
    pub fn save_entry(&self, position: Option<u32>, entry: &Entry) -> Result<bool, Outcome> {
        self.ledger.add_entry(&self.run, position, entry).map_err(|problem| {
            self.unrecorded().entries.push((position, entry.clone()));
            self.write_failed(problem)
        })
    }

    /// What cannot be recorded must not happen, so a failed write ends the run. A wait for the ledger's lock fails
    /// at a stop or a time limit, and then that is the reason.
    pub fn write_failed(&self, problem: Problem) -> Outcome {
        let given_up = self.check_stop().and_then(|()| self.bounds().check_time(self.clock.spent()));
        given_up.err().unwrap_or(Outcome::failed(Cause::Ledger, problem))
    }

    pub fn unrecorded(&self) -> MutexGuard<'_, Unrecorded> {
        self.unrecorded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The run so far, with what the ledger has missed.
    pub fn report(&self) -> Result<Report, Problem> {
        let mut report = self.ledger.report(&self.run)?;
        self.unrecorded().lay_over(&mut report);
        Ok(report)
    }

    /// Asks a person for something, from any process. `subject` lets a replay find the answer.
    pub fn request(
        self: &Arc<Self>,
        subject: &str,
        kind: RequestKind,
        question: &str,
        about: Option<&Recorded>,
    ) -> Result<OpenRequest, Outcome> {
        let turn = about.map(|about| &about.turn);
        let mut request = Request {
            id: 0,
            kind,
            question: self.guard.mask("", question)?.to_string(),
            seat: turn.map(|turn| turn.seat.clone()),
            turn: turn.map(|turn| turn.number),
            prompt: turn.filter(|_| kind == RequestKind::Paste).map(|turn| turn.prompt.to_string()),
            asked_at: Timestamp::now(),
            answered: None,
        };
        request.id = self
            .ledger
            .open_request(&self.run, subject, &request, about)
            .map_err(|problem| self.write_failed(problem))?;
        let (title, body) =
            (format!("relay needs you (run {})", self.run), text::excerpt(&request.question, 200));
        let open = OpenRequest { context: self.clone(), id: request.id, kind, _wait: self.clock.wait() };
        self.front.show(RunEvent::Asked(request));
        // A slow notification service must not hold up the kill switch.
        thread::spawn(move || notice::show(&title, &body));
        Ok(open)
    }

    pub fn warn(&self, warning: &str) {
        self.front.show(RunEvent::Warning(self.guard.scrub(warning)));
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        // If this write fails, the end of the run withdraws the request.
        let _ = self.context.ledger.withdraw_request(&self.context.run, self.id);
        self.context.front.show(RunEvent::Settled(self.id));
    }
}
