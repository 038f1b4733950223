//! Seats, rounds, limits, stop, requests, summary and replay. The only caller of routes.
//!
//! A script acts on the [`Discussion`], and reaches it only through [`Engine::perform`]. That latches the first
//! error that ends the run, so nothing that a script catches or loops over can lift a limit or a stop.

mod ballots;
mod context;
pub mod digest;
mod discussion;
mod door;
mod flight;
mod front;
pub mod journal;
mod meter;
mod person;
mod prompts;
mod readiness;
mod replay;
mod seats;
mod summary;
mod turn;
mod verdict;

pub use ballots::Vote;
pub use discussion::{Discussion, Reply, Setup};
pub use front::{Audience, Event, Frontend, KillSwitch, Question};
pub use meter::Bounds;
pub use readiness::{examine, readiness};
pub use replay::{Choice, Replay};
pub use seats::{SeatId, check_overrides, check_seat, late_seat};

use crate::model::{Cause, Ending, Outcome, Place, Problem, SingleSend, Summary};

/// Why an action of the script gave no result.
#[derive(Clone, Debug)]
pub enum ActionError {
    /// The run is over.
    End(Outcome),
    /// The run cannot begin, and nothing was sent.
    Refusal(Problem),
    /// A refusal for a flag or a folder, which no line of the script could mend.
    Unfit(Problem),
    /// An app answered with an error. A script may catch this.
    App(Problem),
    /// The script asked for something impossible. It may catch this too.
    Misuse(Problem),
}

pub struct Engine {
    discussion: Discussion,
    latched: Option<ActionError>,
}

impl Engine {
    pub fn new(setup: Setup) -> Result<Self, Problem> {
        Ok(Self { discussion: Discussion::new(setup)?, latched: None })
    }

    /// Does one action, unless the run is over. `place` says where the script asked for it.
    pub async fn perform<T>(
        &mut self,
        place: impl FnOnce() -> Option<Place>,
        act: impl AsyncFnOnce(&mut Discussion) -> Result<T, ActionError>,
    ) -> Result<T, ActionError> {
        if let Some(error) = &self.latched {
            return Err(error.clone());
        }
        let result = match self.discussion.interruption() {
            Some(outcome) => Err(ActionError::End(outcome)),
            None => act(&mut self.discussion).await,
        };
        result.map_err(|error| {
            let mut error = match error {
                ActionError::Refusal(problem) if !self.discussion.can_be_refused() => {
                    Outcome::failed(Cause::Script, problem).into()
                }
                other => other,
            };
            let in_script = match &mut error {
                ActionError::End(Outcome {
                    cause: Some(Cause::Script | Cause::Assertion | Cause::Blocked),
                    reason,
                    ..
                })
                | ActionError::Refusal(reason)
                | ActionError::Misuse(reason) => Some(reason),
                _ => None,
            };
            if let Some(problem) = in_script {
                problem.place = problem.place.take().or_else(|| place().map(Box::new));
            }
            if matches!(error, ActionError::End(_) | ActionError::Refusal(_) | ActionError::Unfit(_)) {
                self.latched = Some(error.clone());
            }
            error
        })
    }

    /// Does the whole of a single send.
    pub async fn send_one(&mut self, send: &SingleSend) {
        let sent = self.perform(|| None, async |discussion| discussion.send_one(send).await).await;
        if let Err(Ok(outcome)) = sent.map_err(ActionError::outcome) {
            self.end(outcome);
        }
        self.end(Outcome::new(Ending::Finished, Problem::new("the prompt went as far as it was asked to")));
    }

    /// Ends the run, unless something has ended it already.
    pub fn end(&mut self, outcome: Outcome) {
        self.latched.get_or_insert(ActionError::End(outcome));
    }

    /// Looks for a stop, a wrap-up or the time limit while a script computes, and latches what it finds.
    pub fn poll(&mut self) {
        if let Some(outcome) = self.discussion.interruption() {
            self.end(outcome);
        }
    }

    pub fn is_over(&self) -> bool {
        self.latched.is_some()
    }

    /// Gets the summary and closes every route. An error is a refusal: nothing was sent.
    pub async fn finish(mut self) -> Result<(Outcome, Option<Summary>), Problem> {
        let error = self.latched.take().unwrap_or_else(|| {
            ActionError::End(Outcome::new(Ending::Finished, Problem::new("the script reached its end")))
        });
        let result = match error.outcome() {
            Ok(outcome) => self.discussion.conclude(outcome).await,
            Err(refusal) => Err(refusal),
        };
        self.discussion.close().await;
        result
    }
}

impl ActionError {
    /// How the run ends if nothing catches this. An error is a refusal.
    pub fn outcome(self) -> Result<Outcome, Problem> {
        match self {
            Self::End(outcome) => Ok(outcome),
            Self::App(problem) => Ok(Outcome::failed(Cause::App, problem)),
            Self::Misuse(problem) => Ok(Outcome::failed(Cause::Script, problem)),
            Self::Refusal(problem) | Self::Unfit(problem) => Err(problem),
        }
    }
}

impl From<Outcome> for ActionError {
    fn from(outcome: Outcome) -> Self {
        Self::End(outcome)
    }
}

/// What cannot be recorded must not happen, so a failed write ends the run.
fn unrecorded(problem: Problem) -> Outcome {
    Outcome::failed(Cause::Ledger, problem)
}
