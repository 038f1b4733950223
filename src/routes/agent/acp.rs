//! Any agent that speaks the Agent Client Protocol, version 1.

use std::{collections::HashMap, sync::Arc};

use serde_json::{Value, json};

use super::driver::{Driver, Setup, TurnReader, items, string, words};
use crate::{
    model::{Access, Problem},
    process::Command,
};

const METHOD_NOT_FOUND: i32 = -32601;

pub(super) struct Acp {
    setup: Arc<Setup>,
    session: Option<String>,
    /// The model and the effort still to be chosen, by the category of their config option.
    pub(super) choices: Vec<(&'static str, String)>,
    /// What the agent answered when the session opened.
    offer: Value,
    /// The id and the method of relay's request in flight.
    request: (u64, &'static str),
    /// This turn's tool calls. A request for permission may give no more than the id of one.
    calls: HashMap<String, Value>,
    /// The session's running total. It is unknown in a resumed session until the agent reports it.
    cost: Option<f64>,
}

impl Acp {
    pub(super) fn new(setup: Arc<Setup>, resume: Option<String>) -> Self {
        let choices = [("thought_level", &setup.effort), ("model", &setup.model)];
        Self {
            choices: choices
                .into_iter()
                .filter_map(|(category, value)| Some((category, value.clone()?)))
                .collect(),
            cost: resume.is_none().then_some(0.0),
            session: resume,
            setup,
            offer: Value::Null,
            request: (0, ""),
            calls: HashMap::new(),
        }
    }

    fn ask(&mut self, method: &'static str, params: Value, reading: &mut TurnReader) {
        self.request = (self.request.0 + 1, method);
        reading.send(json!({ "jsonrpc": "2.0", "id": self.request.0, "method": method, "params": params }));
    }

    fn response(&mut self, result: &Value, reading: &mut TurnReader) {
        match self.request.1 {
            "initialize" => self.open_session(&result["agentCapabilities"], reading),
            "session/prompt" => {
                let usage = &result["usage"];
                reading.count(usage, &["inputTokens"], &["outputTokens", "thoughtTokens"]);
                reading.stop(words(&result["stopReason"]), &["end_turn"]);
            }
            method => {
                if matches!(method, "session/new" | "session/load") || result["configOptions"].is_array() {
                    self.offer = result.clone();
                }
                self.session = string(&result["sessionId"]).or(self.session.take());
                reading.facts.session.clone_from(&self.session);
                self.choose(reading);
            }
        }
    }

    fn open_session(&mut self, capabilities: &Value, reading: &mut TurnReader) {
        let mut params = json!({ "cwd": self.setup.grant.folder.to_string_lossy(), "mcpServers": [] });
        match &self.session {
            None => self.ask("session/new", params, reading),
            Some(session) if capabilities["loadSession"] == true => {
                params["sessionId"] = json!(session);
                self.ask("session/load", params, reading);
            }
            Some(_) => reading.fail("it cannot load a session"),
        }
    }

    /// Asks for the next of the seat's choices, or finds the session ready.
    fn choose(&mut self, reading: &mut TurnReader) {
        let Some((category, value)) = self.choices.pop() else { return reading.succeed() };
        let option = items(&self.offer["configOptions"]).iter().find(|option| option["category"] == category);
        if let Some(option) = option {
            let params = json!({ "sessionId": self.session, "configId": option["id"], "value": value });
            self.ask("session/set_config_option", params, reading);
        } else if category == "model" && self.offer["models"].is_object() {
            self.ask("session/set_model", json!({ "sessionId": self.session, "modelId": value }), reading);
        } else {
            let what = if category == "model" { "model" } else { "effort" };
            reading.fail(&format!(
                "it offers no choice of {what}, so leave `{what}` out of the seat and the app"
            ));
        }
    }

    fn update(&mut self, update: &Value, reading: &mut TurnReader) {
        match words(&update["sessionUpdate"]) {
            "usage_update" if update["cost"]["currency"] == "USD" => {
                let total = update["cost"]["amount"].as_f64();
                if self.request.1 == "session/prompt" {
                    reading.charge(total.zip(self.cost).map(|(total, before)| total - before));
                }
                self.cost = total;
            }
            // A session that is being loaded replays its history.
            _ if self.request.1 != "session/prompt" => {}
            "agent_message_chunk" => reading.append(words(&update["content"]["text"])),
            "agent_thought_chunk" => reading.progress("thinking"),
            "tool_call" => {
                reading.tool(words(&update["title"]));
                self.remember(update);
            }
            "tool_call_update" => drop(self.remember(update)),
            _ => {}
        }
    }

    /// Lays news of a tool call over what was known of it.
    fn remember(&mut self, news: &Value) -> Value {
        let call = self.calls.entry(words(&news["toolCallId"]).into()).or_default();
        for key in ["kind", "title", "locations"].into_iter().filter(|key| !news[key].is_null()) {
            call[key] = news[key].clone();
        }
        call.clone()
    }

    fn permission(&mut self, params: &Value, reading: &mut TurnReader) -> Value {
        let call = self.remember(&params["toolCall"]);
        let needed = match words(&call["kind"]) {
            "read" | "search" | "think" => Access::Read,
            "edit" | "delete" | "move" => Access::Edit,
            _ => Access::Full,
        };
        let paths: Vec<&str> = items(&call["locations"]).iter().map(|place| words(&place["path"])).collect();
        let is_permitted = self.setup.grant.permits(needed, &paths);
        reading.tool(words(&call["title"]));
        // "Always" would let the next call through unasked, and may be saved in the user's settings.
        let kind = if is_permitted { "allow_once" } else { "reject_once" };
        let option = items(&params["options"]).iter().find(|option| option["kind"] == kind);
        if !is_permitted || option.is_none() {
            reading.deny(words(&call["title"]));
        }
        match option {
            Some(option) => json!({ "outcome": { "outcome": "selected", "optionId": option["optionId"] } }),
            None => json!({ "outcome": { "outcome": "cancelled" } }),
        }
    }
}

impl Driver for Acp {
    fn launch(&mut self, _command: &mut Command) -> Result<(), Problem> {
        Ok(())
    }

    fn greet(&mut self, reading: &mut TurnReader) {
        let client = json!({ "name": "relay", "version": env!("CARGO_PKG_VERSION") });
        self.ask(
            "initialize",
            json!({ "protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client }),
            reading,
        );
    }

    fn prompt(&mut self, text: &str, reading: &mut TurnReader) {
        self.calls.clear();
        let params = json!({ "sessionId": self.session, "prompt": [{ "type": "text", "text": text }] });
        self.ask("session/prompt", params, reading);
    }

    fn event(&mut self, event: &Value, reading: &mut TurnReader) {
        let (id, params, error) = (&event["id"], &event["params"], &event["error"]);
        match event["method"].as_str() {
            Some("session/update") if params["sessionId"].as_str() == self.session.as_deref() => {
                self.update(&params["update"], reading);
            }
            Some("session/request_permission") => {
                let result = self.permission(params, reading);
                reading.send(json!({ "jsonrpc": "2.0", "id": id, "result": result }));
            }
            Some(_) if id.is_null() => {}
            Some(method) => {
                let error =
                    json!({ "code": METHOD_NOT_FOUND, "message": format!("relay does not offer {method}") });
                reading.send(json!({ "jsonrpc": "2.0", "id": id, "error": error }));
            }
            None if *id != self.request.0 => {}
            None if error.is_null() => self.response(&event["result"], reading),
            None => {
                let details = error.get("data").map(Value::to_string).unwrap_or_default();
                reading.fail(&format!("{} {details} (code {})", words(&error["message"]), error["code"]));
            }
        }
    }
}
