//! Pi, in its RPC mode.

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
    ("read", Access::Read),
    ("grep", Access::Read),
    ("find", Access::Read),
    ("ls", Access::Read),
    ("edit", Access::Edit),
    ("write", Access::Edit),
]);

pub(super) struct Pi {
    setup: Arc<Setup>,
    resume: Option<String>,
    /// The latest assistant message, which says how the turn ended once Pi has stopped retrying.
    last: Value,
}

impl Pi {
    pub(super) fn new(setup: Arc<Setup>, resume: Option<String>) -> Self {
        Self { setup, resume, last: Value::Null }
    }

    fn message(&mut self, message: &Value, reading: &mut TurnReader) {
        reading.replace(
            &items(&message["content"]).iter().map(|block| words(&block["text"])).collect::<String>(),
        );
        reading.count(&message["usage"], &["input", "cacheRead", "cacheWrite"], &["output"]);
        reading.charge(message["usage"]["cost"]["total"].as_f64());
        reading.facts.model.observed = string(&message["responseModel"]);
        reading.facts.effort.observed = string(&message["thinkingLevel"]);
        self.last = message.clone();
    }

    /// Answers relay's own extension, and dismisses any other's dialog.
    fn dialog(&self, request: &Value, reading: &mut TurnReader) {
        let mut response = json!({ "type": "extension_ui_response", "id": request["id"] });
        if let Some(tool) = words(&request["title"]).strip_prefix("relay:") {
            let path = words(&request["message"]);
            // Some versions of Pi drop a leading `@`.
            let is_permitted =
                self.setup.grant.permits(TOOLS.needs(tool), &[path, path.trim_start_matches('@')]);
            if !is_permitted {
                reading.deny(&format!("{tool} {path}"));
            }
            response["confirmed"] = is_permitted.into();
        } else {
            response["cancelled"] = true.into();
        }
        reading.send(response);
    }
}

fn response(event: &Value, reading: &mut TurnReader) {
    if event["success"] != true {
        reading.fail(words(&event["error"]));
    } else if event["command"] == "get_state" {
        reading.facts.session = string(&event["data"]["sessionId"]);
        reading.succeed();
    } else if event["data"]["disposition"] == "handled" {
        reading.fail("one of its extensions took the prompt, and the model never saw it");
    }
}

impl Driver for Pi {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        let Setup { model, effort, grant, .. } = &*self.setup;
        command.args(["--mode", "rpc", "--no-mcp", "--no-prompt-templates"]);
        command.args(flags([("--model", model), ("--thinking", effort), ("--session", &self.resume)]));
        let tools = TOOLS.within(grant.access);
        match grant.access {
            Access::None => command.args(["--no-approve", "--no-skills", "--no-tools", "--no-context-files"]),
            Access::Read | Access::Edit => {
                command.args(["--no-approve", "--no-skills", "--tools", &tools.join(","), "--extension"]);
                command.arg(self.setup.write("pi-ask.js", include_str!("pi/ask.js"))?)
            }
            Access::Full => command,
        };
        Ok(())
    }

    fn greet(&mut self, reading: &mut TurnReader) {
        reading.send(json!({ "type": "get_state" }));
    }

    fn prompt(&mut self, text: &str, reading: &mut TurnReader) {
        self.last = Value::Null;
        reading.send(json!({ "type": "prompt", "message": text }));
    }

    fn event(&mut self, event: &Value, reading: &mut TurnReader) {
        let (update, is_assistant) =
            (&event["assistantMessageEvent"], event["message"]["role"] == "assistant");
        match words(&event["type"]) {
            "response" => response(event, reading),
            "extension_ui_request" => self.dialog(event, reading),
            "message_start" if is_assistant => reading.replace(""),
            "message_update" if update["type"] == "text_delta" => reading.append(words(&update["delta"])),
            "message_end" if is_assistant => self.message(&event["message"], reading),
            "tool_execution_start" => {
                let tool = words(&event["toolName"]);
                reading.tool(tool);
                if TOOLS.needs(tool) > self.setup.grant.access {
                    reading.deny(tool);
                }
            }
            "auto_retry_start" => {
                let cause = words(&event["errorMessage"]);
                reading.progress(&format!("retry {} of {}: {cause}", event["attempt"], event["maxAttempts"]));
            }
            "agent_settled" => match self.last["errorMessage"].as_str() {
                Some(error) => reading.fail(error),
                None => reading.stop(words(&self.last["stopReason"]), &["stop"]),
            },
            _ => {}
        }
    }
}
