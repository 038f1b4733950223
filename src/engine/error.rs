//! Why a script's call into the engine gave no result.

use crate::model::{Cause, Outcome, Problem};

#[derive(Clone, Debug)]
pub enum ActionError {
    /// The run is over.
    End(Outcome),
    /// The run cannot begin, and nothing was sent.
    Refusal(Problem),
    /// A refusal for a flag or a folder, which no line of the script could mend.
    BadArgument(Problem),
    /// An app answered with an error. A script may catch this.
    App(Problem),
    /// The script asked for something impossible. It may catch this too.
    Misuse(Problem),
}

impl ActionError {
    /// Whether it is only that an app could not be reached, or gave no whole reply.
    pub fn is_app_failure(&self) -> bool {
        matches!(self, Self::Refusal(_) | Self::App(_) | Self::End(Outcome { cause: Some(Cause::App), .. }))
    }

    /// How the run ends if nothing catches this. An error is a refusal.
    pub fn outcome(self) -> Result<Outcome, Problem> {
        match self {
            Self::End(outcome) => Ok(outcome),
            Self::App(problem) => Ok(Outcome::failed(Cause::App, problem)),
            Self::Misuse(problem) => Ok(Outcome::failed(Cause::Script, problem)),
            Self::Refusal(problem) | Self::BadArgument(problem) => Err(problem),
        }
    }
}

impl From<Outcome> for ActionError {
    fn from(outcome: Outcome) -> Self {
        Self::End(outcome)
    }
}
