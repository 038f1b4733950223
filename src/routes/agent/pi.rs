//! Pi, in its RPC mode.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    access::ToolAccess,
    json::{items, read_settings, string, text_of},
    protocol::{AgentProtocol, flags},
    seat::AgentSeat,
    turn::{AgentTurn, Login},
};
use crate::{
    config::settings_folder,
    model::{Access, MediaSupport, Problem},
    process::Command,
    routes::media,
};

const TOOLS: ToolAccess = ToolAccess(&[
    ("read", Access::Read),
    ("grep", Access::Read),
    ("find", Access::Read),
    ("ls", Access::Read),
    ("edit", Access::Edit),
    ("write", Access::Edit),
]);

pub(super) struct Pi {
    seat: Arc<AgentSeat>,
    resume: Option<String>,
    /// The latest assistant message, which says how the turn ended once Pi has stopped retrying.
    last: Value,
    /// Pi drops an image for a model that is not known to read them, and sends the rest.
    reads_images: bool,
}

impl Pi {
    pub(super) fn new(seat: Arc<AgentSeat>, resume: Option<String>) -> Self {
        Self { seat, resume, last: Value::Null, reads_images: false }
    }

    fn message(&mut self, message: &Value, turn: &mut AgentTurn) {
        turn.replace(
            &items(&message["content"]).iter().map(|block| text_of(&block["text"])).collect::<String>(),
        );
        turn.count(&message["usage"], &["input", "cacheRead", "cacheWrite"], &["cacheRead"], &["output"]);
        turn.charge(message["usage"]["cost"]["total"].as_f64());
        turn.facts.model.observed = string(&message["responseModel"]);
        turn.facts.effort.observed = string(&message["thinkingLevel"]);
        self.last = message.clone();
    }

    /// Answers relay's own extension, and dismisses any other's dialog.
    fn dialog(&self, request: &Value, turn: &mut AgentTurn) {
        let mut response = json!({ "type": "extension_ui_response", "id": request["id"] });
        if let Some(tool) = text_of(&request["title"]).strip_prefix("relay:") {
            let path = text_of(&request["message"]);
            // Some versions of Pi drop a leading `@`.
            let is_permitted =
                self.seat.grant.permits(TOOLS.needs(tool), &[path, path.trim_start_matches('@')]);
            if !is_permitted {
                turn.deny(&format!("{tool} {path}"));
            }
            response["confirmed"] = is_permitted.into();
        } else {
            response["cancelled"] = true.into();
        }
        turn.send(response);
    }
}

/// Pi prefers a stored login to a key in its settings or the environment, with a terminal or without.
fn login(provider: &str) -> Login {
    let stored = read_settings(&settings_folder("PI_CODING_AGENT_DIR", ".pi/agent").join("auth.json"));
    match stored[provider]["type"].as_str() {
        Some("oauth") => Login::Unmetered(format!("{provider} account")),
        Some(_) => Login::Metered(format!("stored API key for {provider}")),
        None => Login::Metered(format!("API key for {provider} from models.json or the environment")),
    }
}

fn response(event: &Value, turn: &mut AgentTurn) {
    if event["success"] != true {
        turn.fail(text_of(&event["error"]));
    } else if event["command"] == "get_state" {
        turn.facts.session = string(&event["data"]["sessionId"]);
        // With no login it has no model, and gives a placeholder.
        turn.set_login(
            event["data"]["model"]["provider"].as_str().filter(|name| *name != "unknown").map(login),
        );
        turn.succeed();
    } else if event["data"]["disposition"] == "handled" {
        turn.fail("one of its extensions took the prompt, and the model never saw it");
    }
}

impl AgentProtocol for Pi {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        let AgentSeat { model, effort, grant, .. } = &*self.seat;
        command.args(["--mode", "rpc", "--no-mcp", "--no-prompt-templates"]);
        command.args(flags([("--model", model), ("--thinking", effort), ("--session", &self.resume)]));
        let tools = TOOLS.within(grant.access);
        match grant.access {
            Access::None => command.args(["--no-approve", "--no-skills", "--no-tools", "--no-context-files"]),
            Access::Read | Access::Edit => {
                command.args(["--no-approve", "--no-skills", "--tools", &tools.join(","), "--extension"]);
                command.arg(self.seat.write("pi-ask.js", include_str!("pi/ask.js"))?)
            }
            Access::Full => command,
        };
        Ok(())
    }

    fn handshake(&mut self, turn: &mut AgentTurn) {
        turn.send(json!({ "type": "get_state" }));
    }

    fn media(&self) -> MediaSupport {
        if self.reads_images { MediaSupport::Images } else { MediaSupport::None }
    }

    fn prompt(&mut self, text: &str, turn: &mut AgentTurn) {
        // Its model can change between the check of the seat and a resume.
        if !turn.media.is_empty() && !self.reads_images {
            return turn.fail("its model is not set up to read images; choose another, or add \"image\" to its `input` in models.json");
        }
        self.last = Value::Null;
        let images = Value::from_iter(turn.media.iter().map(media::acp_image));
        turn.send(json!({ "type": "prompt", "message": text, "images": images }));
    }

    fn event(&mut self, event: &Value, turn: &mut AgentTurn) {
        let (update, is_assistant) =
            (&event["assistantMessageEvent"], event["message"]["role"] == "assistant");
        match text_of(&event["type"]) {
            "response" => {
                self.reads_images |= items(&event["data"]["model"]["input"]).contains(&"image".into());
                response(event, turn);
            }
            "extension_ui_request" => self.dialog(event, turn),
            "message_start" if is_assistant => turn.replace(""),
            "message_update" if update["type"] == "text_delta" => turn.append(text_of(&update["delta"])),
            "message_end" if is_assistant => self.message(&event["message"], turn),
            "tool_execution_start" => {
                let tool = text_of(&event["toolName"]);
                turn.tool(tool);
                if TOOLS.needs(tool) > self.seat.grant.access {
                    turn.deny(tool);
                }
            }
            "auto_retry_start" => {
                let cause = text_of(&event["errorMessage"]);
                turn.progress(&format!("retry {} of {}: {cause}", event["attempt"], event["maxAttempts"]));
            }
            "agent_settled" => match self.last["errorMessage"].as_str() {
                Some(error) => turn.fail(error),
                None => turn.stop(text_of(&self.last["stopReason"]), &["stop"]),
            },
            _ => {}
        }
    }
}
