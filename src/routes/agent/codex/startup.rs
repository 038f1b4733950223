//! The requests that take a new `codex app-server` to an open thread.

use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value, json};

use crate::{
    model::{Access, RUN_VARIABLE},
    routes::agent::{
        file_tools,
        json::{items, string, text_of},
        protocol::UNNAMED_LOGIN,
        seat::AgentSeat,
        turn::{
            AgentTurn,
            Login::{self, Metered, Unmetered},
        },
    },
};

pub(super) const KEY_LOGIN: &str = "API key from CODEX_API_KEY";
/// Apps and plugins bring MCP servers and skills of their own. A goal starts turns that nobody asked for.
const FEATURES_NEVER_KEPT: &[&str] = &["apps", "goals", "plugins"];
const FEATURES_OF_FULL_ACCESS: &[&str] = &[
    "browser_use",
    "computer_use",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "multi_agent_v2",
    "shell_snapshot",
    "shell_tool",
    "view_image",
];
const ABOUT_FILE_TOOLS: &str = "You have no shell, and apply_patch does not work here. Reach the project's files \
    with list_files, read_file and the tools beside them. Paths are relative to the project's folder.";

pub(super) struct CodexStartup {
    seat: Arc<AgentSeat>,
    resume: Option<String>,
    /// The API key to log in with, for this process only.
    pub(super) key: Option<String>,
    /// Whether the login is in a file, wherever the user's settings would keep it.
    pub(super) reads_login_file: bool,
    /// If there is one, the start-up ends once the login is known, and leaves here what Codex said of it.
    pub(super) login_report: Option<Arc<OnceLock<Value>>>,
    /// Whether the thread has loaded an `AGENTS.md`.
    pub(super) has_instructions: bool,
    /// The user's settings.
    config: Value,
}

impl CodexStartup {
    pub(super) fn new(seat: Arc<AgentSeat>, resume: Option<String>) -> Self {
        Self {
            seat,
            resume,
            key: None,
            reads_login_file: false,
            login_report: None,
            has_instructions: false,
            config: Value::Null,
        }
    }

    pub(super) fn arguments(&self) -> Vec<&'static str> {
        let mut arguments = vec!["app-server", "-c", "features.plugins=false"];
        if self.key.is_some() {
            arguments.extend(["-c", "cli_auth_credentials_store=ephemeral"]);
        } else if self.reads_login_file {
            arguments.extend(["-c", "cli_auth_credentials_store=file"]);
        }
        arguments
    }

    pub(super) fn begin(&self, turn: &mut AgentTurn) {
        let client = json!({ "name": "relay", "version": env!("CARGO_PKG_VERSION") });
        ask("initialize", json!({ "clientInfo": client, "capabilities": { "experimentalApi": true } }), turn);
    }

    /// Takes the response to one request, and sends the next.
    pub(super) fn response(&mut self, response: &Value, turn: &mut AgentTurn) {
        let (result, folder) = (&response["result"], self.seat.grant.folder.to_string_lossy());
        match text_of(&response["id"]) {
            // Unlike `account/read`, this needs no network. A seat can do without its answer.
            "getAuthStatus" => {
                turn.set_login(self.describe_login(result));
                match &self.login_report {
                    None => ask("skills/list", json!({ "cwds": [folder] }), turn),
                    Some(report) => {
                        report.get_or_init(|| result.clone());
                        turn.succeed();
                    }
                }
            }
            _ if response["error"].is_object() => turn.fail(text_of(&response["error"]["message"])),
            "initialize" => {
                turn.send(json!({ "method": "initialized" }));
                ask("config/read", json!({ "cwd": folder }), turn);
            }
            "config/read" => {
                self.config = result["config"].clone();
                match &self.key {
                    Some(key) => ask("account/login/start", json!({ "type": "apiKey", "apiKey": key }), turn),
                    None => {
                        ask("getAuthStatus", json!({ "includeToken": self.login_report.is_some() }), turn)
                    }
                }
            }
            "account/login/start" => ask("getAuthStatus", json!({}), turn),
            "skills/list" => self.open_thread(result, turn),
            // A thread's tools are fixed when it starts.
            "thread/resume"
                if result["thread"]["source"] == "exec" && self.seat.grant.access < Access::Full =>
            {
                turn.fail("`codex exec` started it, with other tools")
            }
            "thread/start" | "thread/resume" => {
                self.has_instructions = !items(&result["instructionSources"]).is_empty();
                turn.facts.session = string(&result["thread"]["id"]);
                turn.facts.model.observed = string(&result["model"]);
                turn.facts.effort.observed = string(&result["reasoningEffort"]);
                turn.succeed();
            }
            _ => {}
        }
    }

    fn describe_login(&self, status: &Value) -> Option<Login> {
        let provider = self.config["model_provider"].as_str().unwrap_or("openai");
        let variable = self.config["model_providers"][provider]["env_key"].as_str();
        Some(match (status["requiresOpenaiAuth"].as_bool(), variable) {
            (_, Some(variable)) => Metered(format!("API key for {provider} from {variable}")),
            (None, _) => Unmetered(UNNAMED_LOGIN.into()),
            (Some(false), _) => Unmetered(format!("the settings of the provider {provider}")),
            (Some(true), _) => match status["authMethod"].as_str()? {
                "apikey" if self.key.is_some() => Metered(KEY_LOGIN.into()),
                "apikey" => Metered("stored API key".into()),
                "chatgpt" => Unmetered("ChatGPT account".into()),
                other => Unmetered(other.into()),
            },
        })
    }

    /// The thread runs in the process's folder. Given one by name, Codex may mark it as trusted for good.
    fn open_thread(&self, skills: &Value, turn: &mut AgentTurn) {
        let access = self.seat.grant.access;
        let mut params = json!({ "model": self.seat.model, "config": self.overrides(skills) });
        if let Some(thread) = &self.resume {
            (params["threadId"], params["excludeTurns"]) = (json!(thread), json!(true));
            return ask("thread/resume", params, turn);
        }
        if access < Access::Full {
            params["environments"] = json!([]);
            params["dynamicTools"] = file_tools::definitions(access).into();
            params["developerInstructions"] = (access > Access::None).then_some(ABOUT_FILE_TOOLS).into();
        }
        ask("thread/start", params, turn);
    }

    /// The settings that keep from a seat what it should not have.
    fn overrides(&self, skills: &Value) -> Value {
        // There is no switch for all MCP servers or all skills. `$name` in a prompt would send that skill's file.
        let servers = self.config["mcp_servers"].as_object().into_iter().flat_map(Map::keys);
        let servers: Map<_, _> = servers.map(|name| (name.clone(), json!({ "enabled": false }))).collect();
        let skills = items(&skills["data"]).iter().flat_map(|place| items(&place["skills"]));
        let skills: Vec<_> = skills.map(|skill| json!({ "name": skill["name"], "enabled": false })).collect();
        let mut lost = FEATURES_NEVER_KEPT.to_vec();
        let mut settings = if self.seat.grant.access == Access::Full {
            // The user's own policy may keep the environment from its commands.
            let run = format!("shell_environment_policy.set.{RUN_VARIABLE}");
            json!({ "sandbox_mode": "danger-full-access", run: self.seat.run })
        } else {
            lost.extend(FEATURES_OF_FULL_ACCESS);
            json!({
                "sandbox_mode": "read-only",
                "project_doc_max_bytes": 0,
                "web_search": "disabled",
                "agents.enabled": false,
                "notify": [],
            })
        };
        settings["approval_policy"] = "never".into();
        // Codex would later draw its memories of the user from this thread, and from what other seats said in it.
        settings["memories.generate_memories"] = false.into();
        (settings["mcp_servers"], settings["skills.config"]) = (servers.into(), skills.into());
        lost.iter().for_each(|feature| settings[format!("features.{feature}")] = false.into());
        if let Some(effort) = &self.seat.effort {
            settings["model_reasoning_effort"] = json!(effort);
        }
        settings
    }
}

fn ask(method: &str, params: Value, turn: &mut AgentTurn) {
    turn.send(json!({ "id": method, "method": method, "params": params }));
}
