//! What every part of the engine shares for the length of a run.

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use jiff::Timestamp;

use super::{
    clock::{Clock, Wait},
    error::unrecorded,
    frontend::{Audience, Event, Frontend},
    limits::Bounds,
    replay::Replay,
};
use crate::{
    config::Config,
    guard::{Cleared, Guard},
    ledger::{Ledger, Order, Recorded},
    model::{Cause, Ending, Outcome, Plan, Problem, Request, RequestKind, text},
    notice,
};

/// How often a waiting run looks for answers and deadlines.
const TICK: Duration = Duration::from_millis(50);

/// What the runner gives the engine.
pub struct Setup {
    pub run: String,
    /// With its secrets, if it has any. The ledger's copy is masked.
    pub plan: Plan,
    pub seed: u32,
    pub config: Arc<Config>,
    pub ledger: Ledger,
    pub front: Frontend,
    /// Whether relay may press Send, and if not, why.
    pub submit_permission: Result<(), String>,
    /// Why the stop hotkey does not work, if it does not.
    pub no_hotkey: Option<Problem>,
    pub replay: Replay,
}

pub struct Context {
    pub setup: Setup,
    pub guard: Guard,
    pub clock: Clock,
    bounds: Mutex<Bounds>,
    /// Whether the ledger has the script's next turn.
    is_replaying: AtomicBool,
}

/// A request that is withdrawn when this is dropped, unless it has been answered.
pub struct OpenRequest {
    context: Arc<Context>,
    id: u32,
    _wait: Wait,
}

impl std::ops::Deref for Context {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}

impl Context {
    pub fn new(setup: Setup) -> Result<Arc<Self>, Problem> {
        let (bounds, warnings) =
            Bounds::new(&setup.config.safety.limits, setup.plan.budget, setup.plan.origin);
        let context = Self {
            guard: Guard::new(&setup.config.safety),
            clock: Clock::new(setup.ledger.spent(&setup.run)?),
            bounds: Mutex::new(bounds),
            is_replaying: setup.replay.reaches_past(0).into(),
            setup,
        };
        warnings.iter().for_each(|warning| context.warn(warning));
        Ok(Arc::new(context))
    }

    pub fn bounds(&self) -> Bounds {
        *self.bounds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_bounds(&self, bounds: Bounds) {
        *self.bounds.lock().unwrap_or_else(PoisonError::into_inner) = bounds;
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

    /// Fails once the kill switch has been used, in this process or through the ledger.
    pub fn check_stop(&self) -> Result<(), Outcome> {
        let switch = &self.front.switch;
        if switch.stopped_by().is_none() {
            match self.ledger.order(&self.run).map_err(unrecorded)? {
                Some(Order::Stop) => {
                    switch.stop("an order from outside (`relay stop`, the hotkey, MCP or the page)")
                }
                Some(Order::WrapUp) => switch.wrap_up(),
                None => {}
            }
        }
        let stopped = |by| Outcome::new(Ending::Stopped, Problem::new(format!("stopped by {by}")));
        switch.stopped_by().map(stopped).map_or(Ok(()), Err)
    }

    /// Fails if something ends the run before the script's next call.
    pub fn check_may_go_on(&self) -> Result<(), Outcome> {
        self.check_stop()?;
        // A replay costs nothing, and a summary needs all of it.
        if self.is_replaying() {
            return Ok(());
        }
        if self.front.switch.is_wrapping_up() {
            return Err(Outcome::new(Ending::WrappedUp, Problem::new("a person asked to wrap up")));
        }
        self.bounds().check_time(self.clock.spent())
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

    /// Waits for `work`, unless the run ends first.
    pub async fn unless_ended<T>(&self, work: impl Future<Output = T>) -> Result<T, Outcome> {
        self.wait(async { Ok(work.await) }, || self.check_may_go_on().err().map(Err)).await
    }

    /// Fails once the run has ended, or has waited too long for a person.
    pub fn check_patience(&self) -> Result<(), Outcome> {
        self.check_may_go_on().and_then(|()| self.bounds().check_wait(self.clock.spent()))
    }

    /// Puts a question to the person at the terminal, to be answered with one of `keys`, or with none, a line.
    /// `None` if nobody is there.
    pub async fn question(&self, text: &str, keys: &'static str) -> Result<Option<String>, Outcome> {
        let (_wait, asked) = (self.clock.wait(), self.front.ask(self.guard.scrub(text), keys));
        let answer = self.wait(async { Ok(asked.await) }, || self.check_patience().err().map(Err)).await?;
        self.check_stop().map(|()| answer)
    }

    pub async fn confirm(&self, question: &str) -> Result<Option<bool>, Outcome> {
        Ok(self.question(question, "yn").await?.map(|key| key == "y"))
    }

    /// Blocks a secret in a person's or a script's words, or masks it if the plan says so.
    pub fn screen(&self, what: &str, text: &str) -> Result<Cleared, Outcome> {
        match self.plan.mask_secrets {
            true => Ok(self.guard.mask(what, text)),
            false => self.guard.clear(what, text).map_err(|problem| Outcome::failed(Cause::Blocked, problem)),
        }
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
            question: self.guard.scrub(question),
            seat: turn.map(|turn| turn.seat.clone()),
            turn: turn.map(|turn| turn.number),
            prompt: turn.filter(|_| kind == RequestKind::Paste).map(|turn| turn.prompt.to_string()),
            asked_at: Timestamp::now(),
            answered: None,
        };
        request.id = self.ledger.open_request(&self.run, subject, &request, about).map_err(unrecorded)?;
        let (title, body) =
            (format!("relay needs you (run {})", self.run), text::excerpt(&request.question, 200));
        let open = OpenRequest { context: self.clone(), id: request.id, _wait: self.clock.wait() };
        self.front.show(Event::Asked(request));
        // A slow notification service must not hold up the kill switch.
        std::thread::spawn(move || notice::show(&title, &body));
        Ok(open)
    }

    pub fn warn(&self, warning: &str) {
        self.front.show(Event::Warning(self.guard.scrub(warning)));
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        // If this write fails, the end of the run withdraws the request.
        let _ = self.context.ledger.withdraw_request(&self.context.run, self.id);
        self.context.front.show(Event::Settled(self.id));
    }
}
