//! Antigravity's CLI, over its stream-json protocol as other users report it. It has not been run here.

use std::sync::Arc;

use serde_json::{Value, json};

use super::driver::{Driver, Setup, TurnReader, flags, string, words};
use crate::{
    model::{Access, Problem},
    process::Command,
};

pub(super) struct Agy {
    setup: Arc<Setup>,
    resume: Option<String>,
    has_replied: bool,
}

impl Agy {
    pub(super) fn new(setup: Arc<Setup>, resume: Option<String>) -> Self {
        Self { setup, resume, has_replied: false }
    }

    fn conversation(&mut self, id: &Value, reading: &mut TurnReader) {
        let Some(id) = string(id) else { return };
        // Asked for a conversation that it has lost, it starts another.
        if let Some(lost) = self.resume.take_if(|resume| *resume != id) {
            reading.note(&format!(
                "Antigravity did not continue conversation {lost}, so it has forgotten the earlier turns."
            ));
        }
        reading.facts.session = Some(id);
    }

    fn result(&mut self, result: &Value, reading: &mut TurnReader) {
        self.conversation(&result["conversation_id"], reading);
        // These are the whole conversation's totals, and so this turn's only if it is the first.
        let is_first = !std::mem::replace(&mut self.has_replied, true) && self.resume.is_none();
        if is_first && reading.facts.usage.input_tokens.is_none() {
            count(&result["usage"], reading);
        }
        if result["status"].as_str().is_some_and(|status| status.eq_ignore_ascii_case("success")) {
            reading.replace(words(&result["response"]));
            reading.succeed();
        } else {
            let error = result["error"].as_str().unwrap_or(words(&result["response"]));
            reading.fail(&format!("{error} (status {})", result["status"]));
        }
    }
}

fn count(usage: &Value, reading: &mut TurnReader) {
    reading.count(usage, &["input_tokens"], &["output_tokens"]);
}

fn step(step: &Value, reading: &mut TurnReader) {
    match words(&step["step_type"]) {
        "agent_response" => reading.append(words(&step["text_delta"])),
        "tool" => reading.tool(words(&step["tool_name"])),
        _ => {}
    }
    let error = words(&step["tool_info"]["error"]["message"]);
    if error.contains("denied") {
        reading.deny(error);
    }
    if step["state"] == "DONE" {
        count(&step["usage"], reading);
    }
}

impl Driver for Agy {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        let Setup { model, effort, grant, .. } = &*self.setup;
        command.args(["--input-format", "stream-json", "--output-format", "stream-json"]);
        // It would otherwise give up on a turn after five minutes. Relay keeps the time.
        command.args(["--print-timeout", "24h"]);
        command.args(match grant.access {
            Access::None | Access::Read => &["--mode", "plan", "--sandbox"][..],
            Access::Edit => &["--mode", "accept-edits", "--sandbox"],
            Access::Full => &["--dangerously-skip-permissions"],
        });
        command.args(flags([("--model", model), ("--effort", effort), ("--conversation", &self.resume)]));
        Ok(())
    }

    fn prompt(&mut self, text: &str, reading: &mut TurnReader) {
        reading.send(json!({ "event": "user", "message": { "content": text } }));
    }

    fn event(&mut self, event: &Value, reading: &mut TurnReader) {
        match words(&event["event"]) {
            "init" => self.conversation(&event["conversation_id"], reading),
            "step_update" => step(&event["step_update"], reading),
            "result" => self.result(&event["result"], reading),
            _ => {}
        }
    }
}
