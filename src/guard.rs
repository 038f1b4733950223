//! The checks between a text and the world: secrets, and leave to submit.

mod messages;
pub mod secrets;
mod submit;

use std::ops::Deref;

pub use messages::MessageGuard;
pub use submit::submit_permission;

use crate::{
    config::{Safety, SecretRules},
    model::{Problem, Remedy},
};

/// A text that holds no secret. Only the guard can make one, and routes take nothing else.
#[derive(Clone, Debug)]
pub struct Cleared {
    text: String,
    /// A sentence for each secret that was masked.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Guard {
    rules: SecretRules,
}

impl Guard {
    pub fn new(safety: &Safety) -> Self {
        Self { rules: safety.secrets.clone() }
    }

    /// Refuses `text` if it holds a secret. `what` names it in the message: "the prompt".
    pub fn clear(&self, what: &str, text: &str) -> Result<Cleared, Problem> {
        let Some(finding) = secrets::find(text, &self.rules).into_iter().next() else {
            return Ok(Cleared { text: text.into(), notes: Vec::new() });
        };
        let line = text[..finding.range.start].matches('\n').count() + 1;
        let message = format!("{what} was blocked: line {line} holds a secret ({})", finding.kind);
        Err(Problem::new(message).remedy(Remedy::RemoveSecret))
    }

    /// Replaces every secret in `text` with `[masked KIND]`.
    pub fn mask(&self, what: &str, text: &str) -> Cleared {
        const NOTED: usize = 10;
        let findings = secrets::find(text, &self.rules);
        let (mut masked, mut notes, mut done, mut line) = (String::new(), Vec::new(), 0, 1);
        for secrets::Finding { kind, range } in &findings {
            line += text[done..range.start].matches('\n').count();
            masked.extend([&text[done..range.start], "[masked ", kind, "]"]);
            if notes.len() < NOTED {
                notes.push(format!("Masked a secret ({kind}) on line {line} of {what}."));
            }
            line += text[range.clone()].matches('\n').count();
            done = range.end;
        }
        if findings.len() > NOTED {
            notes.push(format!("Masked {} more in {what}.", findings.len() - NOTED));
        }
        Cleared { text: masked + &text[done..], notes }
    }

    /// `text` with its secrets masked, for a message that needs no record of that.
    pub fn scrub(&self, text: &str) -> String {
        self.mask("", text).text
    }

    /// Masks the secrets in every part of `problem`.
    pub fn scrub_problem(&self, problem: Problem) -> Problem {
        problem.map_texts(|text| self.scrub(text))
    }
}

impl Deref for Cleared {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}
