//! Antigravity's CLI, over its stream-json protocol as other users report it. It has not been run here.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    json::{string, text_of},
    protocol::{AgentProtocol, flags},
    seat::AgentSeat,
    turn::AgentTurn,
};
use crate::{
    model::{Access, Problem},
    process::Command,
};

pub(super) struct Agy {
    seat: Arc<AgentSeat>,
    resume: Option<String>,
    has_replied: bool,
}

impl Agy {
    pub(super) fn new(seat: Arc<AgentSeat>, resume: Option<String>) -> Self {
        Self { seat, resume, has_replied: false }
    }

    fn conversation(&mut self, id: &Value, turn: &mut AgentTurn) {
        let Some(id) = string(id) else { return };
        // Asked for a conversation that it has lost, it starts another.
        if let Some(lost) = self.resume.take_if(|resume| *resume != id) {
            turn.note(&format!(
                "Antigravity did not continue conversation {lost}, so it has forgotten the earlier turns."
            ));
        }
        turn.facts.session = Some(id);
    }

    fn result(&mut self, result: &Value, turn: &mut AgentTurn) {
        self.conversation(&result["conversation_id"], turn);
        // These are the whole conversation's totals, and so this turn's only if it is the first.
        let is_first = !std::mem::replace(&mut self.has_replied, true) && self.resume.is_none();
        if is_first && turn.facts.usage.input_tokens.is_none() {
            count(&result["usage"], turn);
        }
        if result["status"].as_str().is_some_and(|status| status.eq_ignore_ascii_case("success")) {
            turn.replace(text_of(&result["response"]));
            turn.succeed();
        } else {
            let error = result["error"].as_str().unwrap_or(text_of(&result["response"]));
            turn.fail(&format!("{error} (status {})", result["status"]));
        }
    }
}

fn count(usage: &Value, turn: &mut AgentTurn) {
    turn.count(usage, &["input_tokens"], &[], &["output_tokens"]);
}

fn step(step: &Value, turn: &mut AgentTurn) {
    match text_of(&step["step_type"]) {
        "agent_response" => turn.append(text_of(&step["text_delta"])),
        "tool" => turn.tool(text_of(&step["tool_name"])),
        _ => {}
    }
    let error = text_of(&step["tool_info"]["error"]["message"]);
    if error.contains("denied") {
        turn.deny(error);
    }
    if step["state"] == "DONE" {
        count(&step["usage"], turn);
    }
}

impl AgentProtocol for Agy {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        let AgentSeat { model, effort, grant, .. } = &*self.seat;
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

    fn prompt(&mut self, text: &str, turn: &mut AgentTurn) {
        turn.send(json!({ "event": "user", "message": { "content": text } }));
    }

    fn event(&mut self, event: &Value, turn: &mut AgentTurn) {
        match text_of(&event["event"]) {
            "init" => self.conversation(&event["conversation_id"], turn),
            "step_update" => step(&event["step_update"], turn),
            "result" => self.result(&event["result"], turn),
            _ => {}
        }
    }
}
