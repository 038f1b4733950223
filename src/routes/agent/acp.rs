//! Any agent that speaks the Agent Client Protocol, version 1.

mod hidden_error;

use std::{collections::HashMap, sync::Arc};

use hidden_error::ChunkHistory;
use serde_json::{Value, json};

use super::{
    json::{items, string, text_of},
    protocol::{AgentProtocol, not_offered},
    seat::AgentSeat,
    turn::AgentTurn,
};
use crate::{
    model::{Access, MediaSupport, Problem},
    process::Command,
    routes::media,
};

pub(super) struct Acp {
    seat: Arc<AgentSeat>,
    session: Option<String>,
    /// The model and the effort still to be chosen, by the category of their config option.
    choices: Vec<(&'static str, String)>,
    /// What the agent answered when the session opened.
    offer: Value,
    /// The id and the method of relay's request in flight.
    request: (u64, &'static str),
    /// This turn's tool calls. A request for permission may give no more than the id of one.
    calls: HashMap<String, Value>,
    /// The session's running total. It is unknown in a resumed session until the agent reports it.
    cost: Option<f64>,
    chunks: ChunkHistory,
    /// The error that the reply's latest chunk was marked with.
    marked: Option<String>,
    reads_images: bool,
    is_gemini: bool,
}

impl Acp {
    pub(super) fn new(seat: Arc<AgentSeat>, resume: Option<String>) -> Self {
        let choices = [("thought_level", &seat.effort), ("model", &seat.model)];
        Self {
            choices: choices
                .into_iter()
                .filter_map(|(category, value)| Some((category, value.clone()?)))
                .collect(),
            cost: resume.is_none().then_some(0.0),
            session: resume,
            seat,
            offer: Value::Null,
            request: (0, ""),
            calls: HashMap::new(),
            chunks: ChunkHistory::default(),
            marked: None,
            reads_images: false,
            is_gemini: false,
        }
    }

    /// Gemini CLI takes its model as an argument, and never writes an error into a reply.
    pub(super) fn for_gemini(seat: Arc<AgentSeat>, resume: Option<String>) -> Self {
        Self { choices: Vec::new(), is_gemini: true, ..Self::new(seat, resume) }
    }

    fn ask(&mut self, method: &'static str, params: Value, turn: &mut AgentTurn) {
        self.request = (self.request.0 + 1, method);
        turn.send(json!({ "jsonrpc": "2.0", "id": self.request.0, "method": method, "params": params }));
    }

    fn response(&mut self, result: &Value, turn: &mut AgentTurn) {
        match self.request.1 {
            "initialize" => self.open_session(&result["agentCapabilities"], turn),
            "session/prompt" => {
                self.count(&result["usage"], turn);
                match self.take_error(result, turn) {
                    Some(error) => turn.fail(&error),
                    None => turn.stop(text_of(&result["stopReason"]), &["end_turn"]),
                }
            }
            method => {
                if matches!(method, "session/new" | "session/load") || result["configOptions"].is_array() {
                    self.offer = result.clone();
                }
                self.session = string(&result["sessionId"]).or(self.session.take());
                turn.facts.session.clone_from(&self.session);
                self.choose(turn);
            }
        }
    }

    /// Some agents count cached tokens within the input, and thoughts within the output. Their total shows which.
    fn count(&self, usage: &Value, turn: &mut AgentTurn) {
        const INPUT: [&str; 3] = ["inputTokens", "cachedReadTokens", "cachedWriteTokens"];
        const OUTPUT: [&str; 2] = ["outputTokens", "thoughtTokens"];
        let sum =
            |keys: &[&str]| keys.iter().filter_map(|key| usage[key].as_u64()).fold(0, u64::saturating_add);
        let readings = [
            (&INPUT[..], &OUTPUT[..]),
            (&INPUT, &OUTPUT[..1]),
            (&INPUT[..1], &OUTPUT),
            (&INPUT[..1], &OUTPUT[..1]),
        ];
        let adds_up = |(input, output): &(&[&str], &[&str])| {
            usage["totalTokens"] == sum(input).saturating_add(sum(output))
        };
        let (input, output) = readings.into_iter().find(adds_up).unwrap_or(readings[0]);
        // Gemini CLI leaves thoughts out of both the output and the total.
        turn.count(usage, input, &["cachedReadTokens"], if self.is_gemini { &OUTPUT } else { output });
    }

    /// The error that the agent reported without failing the request. One that is certain is taken out of the reply.
    fn take_error(&mut self, result: &Value, turn: &mut AgentTurn) -> Option<String> {
        let marked = hidden_error::in_metadata(&result["_meta"]).or(self.marked.take());
        if self.is_gemini {
            return marked;
        }
        let start = hidden_error::in_text(&turn.text, self.chunks.last_start);
        marked.or(start.map(|start| turn.text.split_off(start))).or_else(|| {
            let end = self.chunks.unproven_end(&turn.text, result["usage"]["outputTokens"].as_u64())?;
            Some(format!("its last words show no sign of coming from its model, and may be an error: {end}"))
        })
    }

    fn open_session(&mut self, capabilities: &Value, turn: &mut AgentTurn) {
        self.reads_images = capabilities["promptCapabilities"]["image"] == true;
        let mut params = json!({ "cwd": self.seat.grant.folder.to_string_lossy(), "mcpServers": [] });
        match &self.session {
            None => self.ask("session/new", params, turn),
            Some(session) if capabilities["loadSession"] == true => {
                params["sessionId"] = json!(session);
                self.ask("session/load", params, turn);
            }
            Some(_) => turn.fail("it cannot load a session"),
        }
    }

    /// Asks for the next of the seat's choices, or finds the session ready.
    fn choose(&mut self, turn: &mut AgentTurn) {
        let Some((category, value)) = self.choices.pop() else { return turn.succeed() };
        let option = items(&self.offer["configOptions"]).iter().find(|option| option["category"] == category);
        if let Some(option) = option {
            let params = json!({ "sessionId": self.session, "configId": option["id"], "value": value });
            self.ask("session/set_config_option", params, turn);
        } else if category == "model" && self.offer["models"].is_object() {
            self.ask("session/set_model", json!({ "sessionId": self.session, "modelId": value }), turn);
        } else {
            let what = if category == "model" { "model" } else { "effort" };
            turn.fail(&format!(
                "it offers no choice of {what}, so leave `{what}` out of the seat and the app"
            ));
        }
    }

    fn update(&mut self, update: &Value, turn: &mut AgentTurn) {
        match text_of(&update["sessionUpdate"]) {
            "usage_update" if update["cost"]["currency"] == "USD" => {
                let total = update["cost"]["amount"].as_f64();
                if self.request.1 == "session/prompt" {
                    turn.charge(total.zip(self.cost).map(|(total, before)| total - before));
                }
                self.cost = total;
            }
            // A session that is being loaded replays its history.
            _ if self.request.1 != "session/prompt" => {}
            "agent_message_chunk" => {
                self.marked = hidden_error::in_metadata(&update["_meta"]);
                self.chunks.add(&turn.text, text_of(&update["content"]["text"]));
                turn.append(text_of(&update["content"]["text"]));
            }
            "agent_thought_chunk" => turn.progress("thinking"),
            "tool_call" => {
                turn.tool(text_of(&update["title"]));
                self.remember(update);
            }
            "tool_call_update" => drop(self.remember(update)),
            _ => {}
        }
    }

    /// Lays news of a tool call over what was known of it.
    fn remember(&mut self, news: &Value) -> Value {
        let call = self.calls.entry(text_of(&news["toolCallId"]).into()).or_default();
        for key in ["kind", "title", "locations"].into_iter().filter(|key| !news[key].is_null()) {
            call[key] = news[key].clone();
        }
        call.clone()
    }

    fn permission(&mut self, params: &Value, turn: &mut AgentTurn) -> Value {
        let call = self.remember(&params["toolCall"]);
        let needed = match text_of(&call["kind"]) {
            "read" | "search" | "think" => Access::Read,
            "edit" | "delete" | "move" => Access::Edit,
            _ => Access::Full,
        };
        let paths: Vec<&str> =
            items(&call["locations"]).iter().map(|place| text_of(&place["path"])).collect();
        let is_permitted = self.seat.grant.permits(needed, &paths);
        turn.tool(text_of(&call["title"]));
        // "Always" would let the next call through unasked, and may be saved in the user's settings.
        let kind = if is_permitted { "allow_once" } else { "reject_once" };
        let option = items(&params["options"]).iter().find(|option| option["kind"] == kind);
        if !is_permitted || option.is_none() {
            turn.deny(text_of(&call["title"]));
        }
        match option {
            Some(option) => json!({ "outcome": { "outcome": "selected", "optionId": option["optionId"] } }),
            None => json!({ "outcome": { "outcome": "cancelled" } }),
        }
    }
}

impl AgentProtocol for Acp {
    fn launch(&mut self, _command: &mut Command) -> Result<(), Problem> {
        Ok(())
    }

    fn handshake(&mut self, turn: &mut AgentTurn) {
        let client = json!({ "name": "relay", "version": env!("CARGO_PKG_VERSION") });
        self.ask(
            "initialize",
            json!({ "protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client }),
            turn,
        );
    }

    /// The protocol can embed any file, but an agent has no way to say that it reads a PDF.
    fn media(&self) -> MediaSupport {
        if self.reads_images { MediaSupport::Images } else { MediaSupport::None }
    }

    fn prompt(&mut self, text: &str, turn: &mut AgentTurn) {
        self.calls.clear();
        let params = json!({ "sessionId": self.session, "prompt": media::blocks(text, &turn.media, media::acp_image) });
        self.ask("session/prompt", params, turn);
    }

    fn event(&mut self, event: &Value, turn: &mut AgentTurn) {
        let (id, params, error) = (&event["id"], &event["params"], &event["error"]);
        match event["method"].as_str() {
            Some("session/update") if params["sessionId"].as_str() == self.session.as_deref() => {
                self.update(&params["update"], turn);
            }
            Some("session/request_permission") => {
                let result = self.permission(params, turn);
                turn.send(json!({ "jsonrpc": "2.0", "id": id, "result": result }));
            }
            Some(_) if id.is_null() => {}
            Some(method) => turn.send(not_offered(id, method)),
            None if *id != self.request.0 => {}
            None if error.is_null() => self.response(&event["result"], turn),
            None => {
                let details = error.get("data").map(Value::to_string).unwrap_or_default();
                turn.fail(&format!("{} {details} (code {})", text_of(&error["message"]), error["code"]));
            }
        }
    }
}
