//! One turn, as a CLI's events build it up.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{
    model::{Attachment, Facts, TurnEvent, TurnObserver, Usage},
    routes::excerpts::quote,
};

/// A login's name, by whether it is billed by the token. One whose billing is not known counts as unmetered.
pub(super) enum Login {
    Metered(String),
    Unmetered(String),
}

/// What has been read of a turn so far.
#[derive(Default)]
pub(super) struct AgentTurn {
    /// The reply. What the agent says before a tool call is not part of it.
    pub(super) text: String,
    /// The images and PDFs that go with the prompt.
    pub(super) media: Vec<Attachment>,
    /// The most that the reply may hold.
    pub(super) reply_bytes: usize,
    pub(super) facts: Facts,
    pub(super) used_tools: bool,
    /// Whether the agent reached for something beyond its access.
    pub(super) was_denied: bool,
    /// Set when the CLI says that the turn is over, with its own words for any error.
    pub(super) end: Option<Result<(), String>>,
    /// Bytes to write to the CLI.
    pub(super) outbox: Vec<u8>,
    /// What relay must do for the CLI before it reads on. It gives the message to send back.
    pub(super) work: Option<BoxFuture<'static, Value>>,
    /// Nobody observes a CLI's start-up, or what it says between turns.
    pub(super) observer: Option<Arc<dyn TurnObserver>>,
}

impl AgentTurn {
    pub(super) fn send(&mut self, message: Value) {
        self.outbox.extend(format!("{message}\n").as_bytes());
    }

    pub(super) fn signal(&self, event: TurnEvent) {
        if let Some(observer) = &self.observer {
            observer.signal(event);
        }
    }

    pub(super) fn set_login(&mut self, login: Option<Login>) {
        self.facts.is_metered = matches!(login, Some(Login::Metered(_)));
        self.facts.login = login.map(|(Login::Metered(name) | Login::Unmetered(name))| name);
    }

    pub(super) fn append(&mut self, more: &str) {
        self.text += more;
        self.signal(TurnEvent::Text(more.into()));
    }

    pub(super) fn replace(&mut self, text: &str) {
        if self.text != text {
            self.text = text.into();
            self.signal(TurnEvent::Draft(text.into()));
        }
    }

    pub(super) fn progress(&self, what: &str) {
        self.signal(TurnEvent::Progress(quote(what, 200)));
    }

    pub(super) fn note(&self, what: &str) {
        self.signal(TurnEvent::Note(what.into()));
    }

    pub(super) fn tool(&mut self, what: &str) {
        self.used_tools = true;
        self.replace("");
        self.progress(&format!("using {what}"));
    }

    pub(super) fn deny(&mut self, what: &str) {
        if !std::mem::replace(&mut self.was_denied, true) {
            self.note(&format!("Denied, as beyond the seat's access: {}", quote(what, 200)));
        }
    }

    /// Adds to the turn's token counts the numbers under these keys of `usage`. `cached` is a part of `input`.
    pub(super) fn count(&mut self, usage: &Value, input: &[&str], cached: &[&str], output: &[&str]) {
        let Usage { input_tokens, cached_tokens, output_tokens, .. } = &mut self.facts.usage;
        for (total, keys) in [(input_tokens, input), (cached_tokens, cached), (output_tokens, output)] {
            let counts = keys.iter().filter_map(|key| usage[key].as_u64()).filter(|count| *count > 0);
            *total = counts.chain(*total).reduce(u64::saturating_add);
        }
    }

    /// Adds to the turn's cost. CLIs report zero for a model whose price they do not know.
    pub(super) fn charge(&mut self, cost: Option<f64>) {
        let known = &mut self.facts.usage.cost;
        let total = cost.filter(|cost| *cost > 0.0).into_iter().chain(*known).reduce(|a, b| a + b);
        // JSON has no infinity, so the ledger would keep it as a cost that is unknown.
        *known = total.map(|total| total.min(f64::MAX));
    }

    pub(super) fn succeed(&mut self) {
        self.end.get_or_insert(Ok(()));
    }

    pub(super) fn fail(&mut self, error: &str) {
        self.end = Some(Err(quote(error, 600)));
    }

    /// Ends the turn for the reason that the model gave, which is a success only if it is among `whole`.
    pub(super) fn stop(&mut self, reason: &str, whole: &[&str]) {
        if whole.contains(&reason) {
            self.succeed()
        } else {
            self.fail(&format!("the reply stopped early ({reason})"))
        }
    }
}
