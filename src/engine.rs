//! Seats, rounds, limits, stop, requests, summary and replay. The only caller of routes.
//!
//! A script acts on the [`Discussion`], and reaches it only through [`Engine::perform`]. The first error that ends the
//! run is kept there, even if the script catches it, so no script can lift a limit or a stop.

mod active_turn;
mod approvals;
mod ballots;
mod call;
mod changes;
mod clock;
mod context;
pub mod digest;
mod discussion;
mod draft;
mod earlier;
mod error;
mod files;
mod frontend;
mod inputs;
mod limits;
mod prompts;
mod readiness;
pub mod recall;
mod record;
mod replay;
mod run_guard;
mod seating;
mod seats;
mod send;
mod summary;
pub mod transcript_file;
mod turn;
mod turn_result;
mod verdict;

pub use ballots::Vote;
pub use call::{Reply, SeatId};
pub use clock::RunClock;
pub use context::RunSetup;
pub use discussion::Discussion;
pub use error::ActionError;
pub use frontend::{Audience, Frontend, KillSwitch, Question, RunEvent};
pub use limits::Bounds;
pub use readiness::{examine, readiness};
pub use replay::{Choice, Replay};
pub use run_guard::RunGuard;
pub use seats::{check_overrides, check_seat, late_seat};

use crate::{
    ledger::RunEnd,
    model::{Cause, Ending, Job, Outcome, Place, Problem},
};

pub struct Engine {
    discussion: Discussion,
    /// The first error that ended the run.
    ending: Option<ActionError>,
}

impl Engine {
    pub fn new(setup: RunSetup) -> Result<Self, Problem> {
        Ok(Self { discussion: Discussion::new(setup)?, ending: None })
    }

    /// Does one action, unless the run is over. `place` says where the script asked for it.
    pub async fn perform<T>(
        &mut self,
        place: impl FnOnce() -> Option<Place>,
        act: impl AsyncFnOnce(&mut Discussion) -> Result<T, ActionError>,
    ) -> Result<T, ActionError> {
        if let Some(error) = &self.ending {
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
            if matches!(error, ActionError::End(_) | ActionError::Refusal(_) | ActionError::BadArgument(_)) {
                self.ending = Some(error.clone());
            }
            error
        })
    }

    /// Does the whole of a job that has no script.
    pub async fn run_unscripted(&mut self, job: &Job) {
        let done = self.perform(
            || None,
            async |discussion| match job {
                Job::Send(send) => discussion.send_one(send).await,
                Job::FollowUp { text, .. } => discussion.follow_up(text).await,
                Job::Script { .. } => Ok(()),
            },
        );
        if let Err(Ok(outcome)) = done.await.map_err(ActionError::outcome) {
            self.end(outcome);
        }
        self.end(Outcome::new(Ending::Finished, Problem::new("the prompt went as far as it was asked to")));
    }

    /// Ends the run, unless something has ended it already.
    pub fn end(&mut self, outcome: Outcome) {
        self.ending.get_or_insert(ActionError::End(outcome));
    }

    /// Looks for a stop, a wrap-up or the time limit while a script computes, and keeps what it finds.
    pub fn poll(&mut self) {
        if let Some(outcome) = self.discussion.interruption() {
            self.end(outcome);
        }
    }

    pub fn is_over(&self) -> bool {
        self.ending.is_some()
    }

    /// Gets the summary and closes every route. An error is a refusal: nothing was sent.
    pub async fn finish(mut self) -> Result<RunEnd, Problem> {
        let error = self.ending.take().unwrap_or_else(|| {
            ActionError::End(Outcome::new(Ending::Finished, Problem::new("the script reached its end")))
        });
        let result = match error.outcome() {
            Ok(outcome) => self.discussion.conclude(outcome).await,
            Err(refusal) => Err(refusal),
        };
        let (spent, unrecorded) = self.discussion.close().await;
        result.map(|(outcome, summary)| RunEnd { outcome, summary, spent, unrecorded })
    }
}
