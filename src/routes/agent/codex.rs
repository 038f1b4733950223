//! Codex, through `codex app-server`.
//!
//! Its own tools can read any file on Windows and macOS, and a user's rules can let a command out of its sandbox.
//! So below `full` it gets no shell and no files of its own, and relay runs [`FileCall`]s for it.

mod home;
mod startup;

use std::{collections::HashMap, env, sync::Arc};

use home::PrivateHome;
use serde_json::{Value, json};
use startup::CodexStartup;

use super::{
    access::DENIAL,
    file_tools::FileCall,
    json::{items, string, text_of},
    protocol::{AgentProtocol, not_offered},
    seat::AgentSeat,
    session::Session,
    turn::AgentTurn,
};
use crate::{
    model::{Access, Problem},
    process::Command,
    routes::media,
};

const KEY_VARIABLE: &str = "CODEX_API_KEY";

/// Starts Codex with the login that it would use at a terminal.
pub(super) async fn start(seat: Arc<AgentSeat>, resume: Option<String>) -> Result<Session, Problem> {
    let hides_instructions = seat.grant.access == Access::None && home::has_instructions();
    let (mut home, mut key) = (None, key());
    if hides_instructions || key.is_some() {
        let (login, report) = stored_login(&seat, None).await?;
        key = key.filter(|_| login.is_none());
        if hides_instructions && let Some(private) = PrivateHome::make(&seat, &report)?.map(Arc::new) {
            // An administrator's settings can keep Codex from taking the copy.
            let copied = stored_login(&seat, Some(private.clone())).await;
            home = copied.is_ok_and(|(copied, _)| copied == login).then_some(private);
        }
    }
    let mut codex = Codex::new(seat.clone(), resume).in_home(home.clone());
    codex.startup.key = key;
    let session = Session::start(seat, codex).await;
    home.iter().for_each(|home| home.remove_keyring_login());
    session
}

/// The login that [`start`] would use.
pub(super) async fn login(seat: Arc<AgentSeat>) -> Result<Option<String>, Problem> {
    Ok(stored_login(&seat, None).await?.0.or(key().map(|_| startup::KEY_LOGIN.into())))
}

/// Asks Codex for its own login, which makes it renew one that has run out. Gives its name, and Codex's report of it.
async fn stored_login(
    seat: &Arc<AgentSeat>,
    home: Option<Arc<PrivateHome>>,
) -> Result<(Option<String>, Value), Problem> {
    let mut codex = Codex::new(seat.clone(), None).in_home(home);
    let report = codex.startup.login_report.insert(Arc::default()).clone();
    let login = Session::start(seat.clone(), codex).await?.login();
    Ok((login, report.get().cloned().unwrap_or_default()))
}

/// At a terminal Codex ignores this key, so it serves only where there is no other login.
fn key() -> Option<String> {
    env::var(KEY_VARIABLE).ok().filter(|key| !key.trim().is_empty())
}

pub(super) struct Codex {
    seat: Arc<AgentSeat>,
    startup: CodexStartup,
    home: Option<Arc<PrivateHome>>,
    /// The id of the turn in flight.
    turn: Option<String>,
    /// The reply as far as finished messages give it. A stream that breaks leaves its message unfinished.
    finished: String,
    /// The messages that Codex marked as parts of its answer. The next one follows them.
    parts: String,
    /// The running token total of each thread. A subagent has its own.
    totals: HashMap<String, Value>,
}

impl Codex {
    pub(super) fn new(seat: Arc<AgentSeat>, resume: Option<String>) -> Self {
        Self {
            startup: CodexStartup::new(seat.clone(), resume),
            seat,
            home: None,
            turn: None,
            finished: String::new(),
            parts: String::new(),
            totals: HashMap::new(),
        }
    }

    fn in_home(mut self, home: Option<Arc<PrivateHome>>) -> Self {
        self.startup.reads_login_file = home.as_ref().is_some_and(|home| home.has_keyring_login);
        Self { home, ..self }
    }

    fn is_this_turn(&self, id: &Value) -> bool {
        self.turn.as_ref().is_some_and(|turn| id == turn)
    }

    fn notification(&mut self, method: &str, params: &Value, turn: &mut AgentTurn) {
        let (item, is_own) = (&params["item"], params["threadId"].as_str() == turn.facts.session.as_deref());
        match method {
            "turn/started" if is_own => self.turn = string(&params["turn"]["id"]),
            "turn/completed" if self.is_this_turn(&params["turn"]["id"]) => self.end(&params["turn"], turn),
            "thread/tokenUsage/updated" => {
                let usage = &params["tokenUsage"];
                // It repeats the last count when a request fails, and when a thread is resumed.
                let before = self.totals.insert(text_of(&params["threadId"]).into(), usage["total"].clone());
                if before.as_ref() != Some(&usage["total"])
                    && (!is_own || self.is_this_turn(&params["turnId"]))
                {
                    turn.count(&usage["last"], &["inputTokens"], &["cachedInputTokens"], &["outputTokens"]);
                }
            }
            _ if !self.is_this_turn(&params["turnId"]) => {}
            // An aside to the user, which is not the reply.
            _ if item["delivery"] == "async" => {}
            "item/started" => self.begin_item(item, turn),
            "item/agentMessage/delta" => turn.append(text_of(&params["delta"])),
            "item/completed" if item["type"] == "agentMessage" => {
                self.finished = format!("{}{}", self.parts, text_of(&item["text"]));
                if item["phase"] == "partial_answer" {
                    self.parts = format!("{}\n\n", self.finished);
                }
                turn.replace(&self.finished);
            }
            "model/rerouted" => turn.facts.model.observed = string(&params["toModel"]),
            "error" => turn.progress(&error_text(&params["error"])),
            _ => {}
        }
    }

    fn begin_item(&mut self, item: &Value, turn: &mut AgentTurn) {
        let tool = match text_of(&item["type"]) {
            "agentMessage" => return turn.replace(&self.parts),
            "commandExecution" => text_of(&item["command"]).into(),
            "fileChange" => {
                let paths: Vec<_> =
                    items(&item["changes"]).iter().map(|change| text_of(&change["path"])).collect();
                format!("a patch to {}", paths.join(", "))
            }
            "dynamicToolCall" | "mcpToolCall" | "collabAgentToolCall" => text_of(&item["tool"]).into(),
            "webSearch" => "web search".into(),
            _ => return,
        };
        self.finished = self.parts.trim_end().into();
        turn.tool(&tool);
    }

    fn end(&mut self, ended: &Value, turn: &mut AgentTurn) {
        self.turn = None;
        if ended["error"].is_object() {
            return turn.fail(&error_text(&ended["error"]));
        }
        if ended["status"] == "completed" {
            turn.replace(&self.finished);
        }
        turn.stop(text_of(&ended["status"]), &["completed"]);
    }

    fn answer_request(&self, method: &str, id: Value, params: &Value, turn: &mut AgentTurn) {
        let tool_result = |id: Value, result: Result<String, String>| {
            let (success, text) = (result.is_ok(), result.unwrap_or_else(|error| error));
            json!({ "id": id, "result": { "success": success, "contentItems": [{ "type": "inputText", "text": text }] } })
        };
        match method {
            "item/tool/call" => {
                let (tool, arguments) = (text_of(&params["tool"]), &params["arguments"]);
                match FileCall::permitted(&self.seat.grant, tool, arguments).filter(|_| self.turn.is_some()) {
                    Some(call) => {
                        let result = call.run(self.seat.run.clone());
                        turn.work = Some(Box::pin(async move { tool_result(id, result.await) }));
                    }
                    None => {
                        turn.deny(&format!("{tool} {}", text_of(&arguments["path"])));
                        turn.send(tool_result(id, Err(DENIAL.into())));
                    }
                }
            }
            // It asks only where an administrator requires a person's approval.
            "item/commandExecution/requestApproval" | "item/fileChange/requestApproval" => {
                turn.deny(params["command"].as_str().unwrap_or("a patch"));
                turn.send(json!({ "id": id, "result": { "decision": "decline" } }));
            }
            _ => turn.send(not_offered(&id, method)),
        }
    }
}

fn error_text(error: &Value) -> String {
    format!("{} {}", text_of(&error["message"]), text_of(&error["additionalDetails"]))
}

impl AgentProtocol for Codex {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        command.args(self.startup.arguments());
        command.envs(self.home.iter().map(|home| ("CODEX_HOME", &home.path)));
        if self.seat.grant.access < Access::Full {
            command.env("RUST_LOG", "error");
        }
        Ok(())
    }

    fn handshake(&mut self, turn: &mut AgentTurn) {
        self.startup.begin(turn);
    }

    fn prompt(&mut self, text: &str, turn: &mut AgentTurn) {
        if turn.facts.login.is_none() {
            return turn.fail("it is not logged in");
        }
        if self.seat.grant.access == Access::None && self.startup.has_instructions {
            turn.note("Codex added your global AGENTS.md: relay could not start it with your login and without that file.");
        }
        (self.turn, self.finished, self.parts) = Default::default();
        let input =
            media::blocks(text, &turn.media, |file| json!({ "type": "image", "url": file.data_url() }));
        let mut params = json!({ "threadId": turn.facts.session, "input": input });
        if self.seat.grant.access < Access::Full {
            // A resumed thread has forgotten that it has no shell and no files.
            params["environments"] = json!([]);
        }
        turn.send(json!({ "id": "turn/start", "method": "turn/start", "params": params }));
    }

    fn event(&mut self, event: &Value, turn: &mut AgentTurn) {
        match (event["method"].as_str(), event.get("id")) {
            (Some(method), Some(id)) => self.answer_request(method, id.clone(), &event["params"], turn),
            (Some(method), None) => self.notification(method, &event["params"], turn),
            (None, _) => self.startup.response(event, turn),
        }
    }

    /// A call of a tool that Codex does not offer makes no event. Only its log shows it.
    fn log_line(&mut self, line: &str, turn: &mut AgentTurn) {
        let line = console::strip_ansi_codes(line);
        let Some((_, error)) = line.split_once("tools::router: error=") else { return };
        // Some models keep their own patch tool, which fails. With `edit` they then turn to relay's.
        let is_patch = error.contains("No execution environment") || error.ends_with("apply_patch");
        let needs = if is_patch { Access::Edit } else { Access::Full };
        if (is_patch || error.starts_with("unsupported ")) && needs > self.seat.grant.access {
            turn.deny(if is_patch { "apply_patch" } else { error });
        }
    }
}
