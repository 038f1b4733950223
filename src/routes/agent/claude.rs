//! Claude Code, over its stream-json protocol.

mod login;

use std::sync::Arc;

use login::{KEY_VARIABLE, KeyConsent};
use serde_json::{Value, json};

use super::{
    access::{DENIAL, ToolAccess},
    json::{items, string, text_of},
    protocol::{AgentProtocol, flags},
    seat::AgentSeat,
    session::Session,
    turn::AgentTurn,
};
use crate::{
    model::{Access, Problem},
    process::Command,
    routes::media,
};

const TOOLS: ToolAccess = ToolAccess(&[
    ("Read", Access::Read),
    ("Glob", Access::Read),
    ("Grep", Access::Read),
    ("Edit", Access::Edit),
    ("Write", Access::Edit),
    ("NotebookEdit", Access::Edit),
]);

/// Starts Claude Code with the login that it would use at a terminal.
pub(super) async fn start(seat: Arc<AgentSeat>, resume: Option<String>) -> Result<Session, Problem> {
    let start = |hides_key| {
        Session::start(seat.clone(), Claude { hides_key, ..Claude::new(seat.clone(), resume.clone()) })
    };
    let consent = login::key_consent(&seat.grant);
    let session = start(consent.is_some_and(|consent| consent != KeyConsent::Approved)).await?;
    // A key that nobody has approved may be used where there is no other login for it to replace.
    if consent == Some(KeyConsent::NeverAsked) && session.login().is_none() {
        drop(session);
        return start(false).await;
    }
    Ok(session)
}

pub(super) struct Claude {
    seat: Arc<AgentSeat>,
    resume: Option<String>,
    hides_key: bool,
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
    pub(super) fn new(seat: Arc<AgentSeat>, resume: Option<String>) -> Self {
        Self {
            seat,
            resume,
            hides_key: false,
            cost: 0.0,
            finished: String::new(),
            message: String::new(),
            continues: false,
        }
    }

    fn begin_message(&mut self, message: &Value, turn: &mut AgentTurn) {
        if message["id"] != self.message {
            self.message = text_of(&message["id"]).into();
            if !std::mem::take(&mut self.continues) {
                self.finished.clear();
            }
            turn.replace(&self.finished);
            turn.facts.model.observed = string(&message["model"]);
        }
    }

    fn stream(&mut self, event: &Value, turn: &mut AgentTurn) {
        match text_of(&event["type"]) {
            "message_start" => self.begin_message(&event["message"], turn),
            "content_block_delta" if event["delta"]["type"] == "text_delta" => {
                turn.append(text_of(&event["delta"]["text"]))
            }
            "message_delta" => self.continues = event["delta"]["stop_reason"] == "max_tokens",
            _ => {}
        }
    }

    fn assistant(&mut self, message: &Value, turn: &mut AgentTurn) {
        self.begin_message(message, turn);
        self.continues |= message["stop_reason"] == "max_tokens";
        for block in items(&message["content"]) {
            self.finished += text_of(&block["text"]);
            if block["type"] == "tool_use" {
                let name = text_of(&block["name"]);
                self.finished.clear();
                turn.tool(name);
                if TOOLS.needs(name) > self.seat.grant.access {
                    turn.deny(name);
                }
            }
        }
        turn.replace(&self.finished);
    }

    fn answer_request(&self, event: &Value, turn: &mut AgentTurn) {
        let (request, id) = (&event["request"], &event["request_id"]);
        let (name, input) = (text_of(&request["tool_name"]), &request["input"]);
        let keys =
            ["file_path", "notebook_path", "path"].into_iter().chain((name == "Glob").then_some("pattern"));
        let paths: Vec<&str> = keys.filter_map(|key| input[key].as_str()).collect();
        let response = if request["subtype"] != "can_use_tool" {
            json!({ "subtype": "error", "request_id": id, "error": "relay does not take this request" })
        } else if self.seat.grant.permits(TOOLS.needs(name), &paths) {
            json!({ "subtype": "success", "request_id": id, "response": { "behavior": "allow", "updatedInput": input } })
        } else {
            turn.deny(&format!("{name} {}", paths.join(" ")));
            let denial = json!({ "behavior": "deny", "message": DENIAL });
            json!({ "subtype": "success", "request_id": id, "response": denial })
        };
        turn.send(json!({ "type": "control_response", "response": response }));
    }

    fn result(&mut self, event: &Value, turn: &mut AgentTurn) {
        let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        turn.count(&event["usage"], &input, &["cache_read_input_tokens"], &["output_tokens"]);
        // The running total of a resumed session can include earlier processes, so it is the second choice.
        let total = event["total_cost_usd"].as_f64().unwrap_or(self.cost);
        let by_model = event["model_usage_since_last_result"].as_object();
        let cost = by_model.map(|models| models.values().filter_map(|usage| usage["costUSD"].as_f64()).sum());
        turn.charge(cost.or(Some(total - self.cost)));
        self.cost = total;
        if let Some(denial) = items(&event["permission_denials"]).first() {
            turn.deny(text_of(&denial["tool_name"]));
        }
        // The subtype says "success" for an error from the API too.
        if event["is_error"] == true || event["subtype"] != "success" {
            let errors = [&event["result"], &event["errors"][0], &event["subtype"]];
            return turn.fail(errors.into_iter().find_map(Value::as_str).unwrap_or_default());
        }
        turn.replace(if self.finished.is_empty() { text_of(&event["result"]) } else { &self.finished });
        turn.stop(text_of(&event["stop_reason"]), &["end_turn", "stop_sequence", ""]);
    }
}

fn ask(request: &str, turn: &mut AgentTurn) {
    turn.send(json!({ "type": "control_request", "request_id": request, "request": { "subtype": request } }));
}

/// Left alone, Claude Code retries a refused login for minutes. One retry lets it renew a token.
fn retry(event: &Value, turn: &mut AgentTurn) {
    let cause = format!("{} ({})", text_of(&event["error"]), event["error_status"]);
    if matches!(event["error_status"].as_u64(), Some(401 | 403)) && event["attempt"].as_u64() > Some(1) {
        turn.fail(&cause);
    } else {
        turn.progress(&format!("retry {} of {}: {cause}", event["attempt"], event["max_retries"]));
    }
}

impl AgentProtocol for Claude {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        let AgentSeat { model, effort, grant, .. } = &*self.seat;
        command.args(["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"]);
        command.args(["--include-partial-messages", "--strict-mcp-config", "--disable-slash-commands"]);
        command.args(["--permission-mode=default", "--permission-prompt-tool=stdio"]);
        command.args(flags([("--model", model), ("--effort", effort), ("--resume", &self.resume)]));
        let mut settings = json!({});
        if self.hides_key {
            settings["env"] = json!({ KEY_VARIABLE: "" });
            command.env_remove(KEY_VARIABLE);
        }
        if grant.access == Access::Full {
            command.arg("--disallowedTools=AskUserQuestion");
        } else {
            let tools = TOOLS.within(grant.access);
            // Asking outranks whatever the user's own settings allow.
            settings["permissions"] = json!({ "ask": tools });
            command.args(["--safe-mode", "--setting-sources=user", &format!("--tools={}", tools.join(","))]);
        }
        command.arg("--settings").arg(self.seat.write("claude-settings.json", &settings.to_string())?);
        // An attachment is `@path` in a prompt. A background task would start turns that nobody asked for.
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1").env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        // Relay may itself have been started by Claude Code, and the seat is no part of that session.
        command.env_remove("CLAUDECODE").env_remove("CLAUDE_CODE_ENTRYPOINT");
        Ok(())
    }

    fn handshake(&mut self, turn: &mut AgentTurn) {
        ask("initialize", turn);
    }

    fn prompt(&mut self, text: &str, turn: &mut AgentTurn) {
        self.finished.clear();
        turn.send(json!({ "type": "user", "message": { "role": "user", "content": media::anthropic(text, &turn.media) } }));
    }

    fn event(&mut self, event: &Value, turn: &mut AgentTurn) {
        match text_of(&event["type"]) {
            "control_request" => self.answer_request(event, turn),
            // What a subagent says is not the reply.
            _ if event["parent_tool_use_id"].is_string() => {}
            "control_response" if event["response"]["request_id"] == "initialize" => {
                turn.set_login(login::describe(&event["response"]["response"]["account"]));
                ask("get_settings", turn);
            }
            "control_response" if event["response"]["request_id"] == "get_settings" => {
                turn.facts.effort.observed = string(&event["response"]["response"]["applied"]["effort"]);
                turn.succeed();
            }
            "system" if event["subtype"] == "init" => turn.facts.session = string(&event["session_id"]),
            "system" if event["subtype"] == "api_retry" => retry(event, turn),
            "stream_event" => self.stream(&event["event"], turn),
            // Errors come as messages from a made-up model.
            "assistant" if event["message"]["model"] != "<synthetic>" => {
                self.assistant(&event["message"], turn)
            }
            "result" => self.result(event, turn),
            _ => {}
        }
    }
}
