//! Claude Code, over its stream-json protocol.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    access::Tools,
    driver::{Driver, Setup, TurnReader, flags, items, string, words},
};
use crate::{
    model::{Access, Problem},
    process::Command,
};

const TOOLS: Tools = Tools(&[
    ("Read", Access::Read),
    ("Glob", Access::Read),
    ("Grep", Access::Read),
    ("Edit", Access::Edit),
    ("Write", Access::Edit),
    ("NotebookEdit", Access::Edit),
]);

pub(super) struct Claude {
    setup: Arc<Setup>,
    resume: Option<String>,
    /// The process's running total.
    cost: f64,
    /// The finished text of the reply, and the id of its latest message.
    finished: String,
    message: String,
    /// Whether that message hit the output limit. Claude Code then asks for the rest in another, and its
    /// `result` holds only that last part.
    continues: bool,
}

impl Claude {
    pub(super) fn new(setup: Arc<Setup>, resume: Option<String>) -> Self {
        Self { setup, resume, cost: 0.0, finished: String::new(), message: String::new(), continues: false }
    }

    fn begin_message(&mut self, message: &Value, reading: &mut TurnReader) {
        if message["id"] != self.message {
            self.message = words(&message["id"]).into();
            if !std::mem::take(&mut self.continues) {
                self.finished.clear();
            }
            reading.replace(&self.finished);
            reading.facts.model.observed = string(&message["model"]);
        }
    }

    fn stream(&mut self, event: &Value, reading: &mut TurnReader) {
        match words(&event["type"]) {
            "message_start" => self.begin_message(&event["message"], reading),
            "content_block_delta" if event["delta"]["type"] == "text_delta" => {
                reading.append(words(&event["delta"]["text"]))
            }
            "message_delta" => self.continues = event["delta"]["stop_reason"] == "max_tokens",
            _ => {}
        }
    }

    fn assistant(&mut self, message: &Value, reading: &mut TurnReader) {
        self.begin_message(message, reading);
        self.continues |= message["stop_reason"] == "max_tokens";
        for block in items(&message["content"]) {
            self.finished += words(&block["text"]);
            if block["type"] == "tool_use" {
                let name = words(&block["name"]);
                self.finished.clear();
                reading.tool(name);
                if TOOLS.needs(name) > self.setup.grant.access {
                    reading.deny(name);
                }
            }
        }
        reading.replace(&self.finished);
    }

    fn answer_request(&self, event: &Value, reading: &mut TurnReader) {
        let (request, id) = (&event["request"], &event["request_id"]);
        let (name, input) = (words(&request["tool_name"]), &request["input"]);
        let keys =
            ["file_path", "notebook_path", "path"].into_iter().chain((name == "Glob").then_some("pattern"));
        let paths: Vec<&str> = keys.filter_map(|key| input[key].as_str()).collect();
        let response = if request["subtype"] != "can_use_tool" {
            json!({ "subtype": "error", "request_id": id, "error": "relay does not take this request" })
        } else if self.setup.grant.permits(TOOLS.needs(name), &paths) {
            json!({ "subtype": "success", "request_id": id, "response": { "behavior": "allow", "updatedInput": input } })
        } else {
            reading.deny(&format!("{name} {}", paths.join(" ")));
            let denial =
                json!({ "behavior": "deny", "message": "This is beyond the access that you were given." });
            json!({ "subtype": "success", "request_id": id, "response": denial })
        };
        reading.send(json!({ "type": "control_response", "response": response }));
    }

    fn result(&mut self, event: &Value, reading: &mut TurnReader) {
        let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        reading.count(&event["usage"], &input, &["output_tokens"]);
        // The running total of a resumed session can include earlier processes, so it is the second choice.
        let total = event["total_cost_usd"].as_f64().unwrap_or(self.cost);
        let by_model = event["model_usage_since_last_result"].as_object();
        let cost = by_model.map(|models| models.values().filter_map(|usage| usage["costUSD"].as_f64()).sum());
        reading.charge(cost.or(Some(total - self.cost)));
        self.cost = total;
        if let Some(denial) = items(&event["permission_denials"]).first() {
            reading.deny(words(&denial["tool_name"]));
        }
        // The subtype says "success" for an error from the API too.
        if event["is_error"] == true || event["subtype"] != "success" {
            let errors = [&event["result"], &event["errors"][0], &event["subtype"]];
            return reading.fail(errors.into_iter().find_map(Value::as_str).unwrap_or_default());
        }
        reading.replace(if self.finished.is_empty() { words(&event["result"]) } else { &self.finished });
        reading.stop(words(&event["stop_reason"]), &["end_turn", "stop_sequence", ""]);
    }
}

/// Left alone, Claude Code retries a refused login for minutes. One retry lets it renew a token.
fn retry(event: &Value, reading: &mut TurnReader) {
    let cause = format!("{} ({})", words(&event["error"]), event["error_status"]);
    if matches!(event["error_status"].as_u64(), Some(401 | 403)) && event["attempt"].as_u64() > Some(1) {
        reading.fail(&cause);
    } else {
        reading.progress(&format!("retry {} of {}: {cause}", event["attempt"], event["max_retries"]));
    }
}

impl Driver for Claude {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        let Setup { model, effort, grant, .. } = &*self.setup;
        command.args(["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"]);
        command.args(["--include-partial-messages", "--strict-mcp-config", "--disable-slash-commands"]);
        command.args(["--permission-mode=default", "--permission-prompt-tool=stdio"]);
        command.args(flags([("--model", model), ("--effort", effort), ("--resume", &self.resume)]));
        if grant.access == Access::Full {
            command.arg("--disallowedTools=AskUserQuestion");
        } else {
            let tools = TOOLS.within(grant.access);
            // Asking outranks whatever the user's own settings allow.
            let settings = json!({ "permissions": { "ask": tools } });
            command.args(["--safe-mode", "--setting-sources=user", &format!("--tools={}", tools.join(","))]);
            command.arg("--settings").arg(self.setup.write("claude-settings.json", &settings.to_string())?);
        }
        // An attachment is `@path` in a prompt. A background task would start turns that nobody asked for.
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1").env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        // Relay may itself have been started by Claude Code, and the seat is no part of that session.
        command.env_remove("CLAUDECODE").env_remove("CLAUDE_CODE_ENTRYPOINT");
        Ok(())
    }

    fn greet(&mut self, reading: &mut TurnReader) {
        reading.send(json!({ "type": "control_request", "request_id": "start", "request": { "subtype": "get_settings" } }));
    }

    fn prompt(&mut self, text: &str, reading: &mut TurnReader) {
        self.finished.clear();
        reading.send(json!({ "type": "user", "message": { "role": "user", "content": text } }));
    }

    fn event(&mut self, event: &Value, reading: &mut TurnReader) {
        match words(&event["type"]) {
            "control_request" => self.answer_request(event, reading),
            // What a subagent says is not the reply.
            _ if event["parent_tool_use_id"].is_string() => {}
            "control_response" if event["response"]["request_id"] == "start" => {
                reading.facts.effort.observed = string(&event["response"]["response"]["applied"]["effort"]);
                reading.succeed();
            }
            "system" if event["subtype"] == "init" => reading.facts.session = string(&event["session_id"]),
            "system" if event["subtype"] == "api_retry" => retry(event, reading),
            "stream_event" => self.stream(&event["event"], reading),
            // Errors come as messages from a made-up model.
            "assistant" if event["message"]["model"] != "<synthetic>" => {
                self.assistant(&event["message"], reading)
            }
            "result" => self.result(event, reading),
            _ => {}
        }
    }
}
