//! Why something could not be read or done in a window.

use std::fmt;

use crate::model::Problem;

pub type WindowResult<T> = Result<T, WindowError>;

#[derive(Clone, Debug, PartialEq)]
pub enum WindowError {
    /// The kill switch was used.
    Stopped,
    /// The element or window no longer exists. Pages change all the time, so callers usually look again.
    Gone,
    /// The app did not answer in time.
    Hung,
    /// The tab is not on the app's site. The text says where it is.
    Elsewhere(String),
    Other(Problem),
}

impl WindowError {
    pub fn new(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Other(Problem::new(cause).help(help))
    }
}

impl From<Problem> for WindowError {
    fn from(problem: Problem) -> Self {
        Self::Other(problem)
    }
}

impl From<WindowError> for Problem {
    fn from(error: WindowError) -> Self {
        match error {
            WindowError::Stopped => Self::new("relay was stopped"),
            WindowError::Gone => {
                Self::new("the window kept changing while relay read it").help("let it finish loading")
            }
            WindowError::Hung => Self::new("the app is not responding").help("wait for it, or restart it"),
            WindowError::Elsewhere(what) => {
                Self::new(what).help("go back to the conversation, signing in if it asks")
            }
            WindowError::Other(problem) => problem,
        }
    }
}

impl fmt::Display for WindowError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&Problem::from(self.clone()).message)
    }
}
