//! What a user's Codex would bring to a seat. Codex has no switch for all MCP servers or all skills, and
//! refuses to turn off a feature that it does not know, so relay asks for their names once.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};
use toml_edit::{Array, InlineTable};

use crate::{
    model::{Access, Problem},
    process::Command,
    routes::agent::{
        json::{items, string, text_of},
        protocol::AgentProtocol,
        seat::AgentSeat,
        session::Session,
        turn::AgentTurn,
    },
};

/// Features that a seat loses unless it has at least this access. Those without one are never kept: they
/// bring MCP servers and skills of their own.
const FEATURES: &[(&str, Option<Access>)] = &[
    ("apps", None),
    ("plugins", None),
    ("shell_tool", Some(Access::Read)),
    ("view_image", Some(Access::Read)),
    ("browser_use", Some(Access::Full)),
    ("computer_use", Some(Access::Full)),
    ("goals", Some(Access::Full)),
    ("hooks", Some(Access::Full)),
    ("image_generation", Some(Access::Full)),
    ("memories", Some(Access::Full)),
    ("multi_agent", Some(Access::Full)),
];

#[derive(Default)]
pub(in crate::routes::agent) struct Installation {
    servers: Vec<String>,
    skills: Vec<String>,
    features: Vec<String>,
    /// The executable behind any launcher, on Linux.
    pub(super) program: Option<PathBuf>,
}

impl Installation {
    pub(in crate::routes::agent) async fn survey(seat: Arc<AgentSeat>) -> Result<Self, Problem> {
        let found = Arc::new(Mutex::new(Self::default()));
        Session::start(seat.clone(), Box::new(Survey { seat, found: found.clone() })).await?;
        Ok(std::mem::take(&mut found.lock().expect("the survey does not panic")))
    }

    fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|known| known == feature)
    }

    /// The `-c` settings that keep from a seat what it should not have.
    pub(super) fn overrides(&self, access: Access) -> Vec<String> {
        let off = || InlineTable::from_iter([("enabled", false)]);
        let servers: InlineTable = self.servers.iter().map(|name| (name, off())).collect();
        // `$name` anywhere in a prompt would send that skill's file.
        let skill = |name: &String| {
            let mut skill = off();
            skill.insert("name", name.into());
            skill
        };
        let skills: Array = self.skills.iter().map(skill).collect();
        let lost = FEATURES
            .iter()
            .filter(|(name, needed)| needed.is_none_or(|needed| access < needed) && self.has(name));
        let features = lost.map(|(name, _)| format!("features.{name}=false"));
        // Versions that have retired this feature start subagents, whose tokens go unreported, unless told here.
        let subagents =
            (access < Access::Full && !self.has("multi_agent")).then(|| "agents.enabled=false".into());
        features
            .chain(subagents)
            .chain([format!("mcp_servers={servers}"), format!("skills.config={skills}")])
            .collect()
    }
}

/// Puts a few questions to `codex app-server`, which opens no conversation and starts no MCP server for them.
struct Survey {
    seat: Arc<AgentSeat>,
    found: Arc<Mutex<Installation>>,
}

/// The parameters of `initialize`.
pub(in crate::routes::agent) fn introduction() -> Value {
    let client = json!({ "name": "relay", "version": env!("CARGO_PKG_VERSION") });
    json!({ "clientInfo": client, "capabilities": { "experimentalApi": true } })
}

fn ask(method: &str, params: Value, turn: &mut AgentTurn) {
    turn.send(json!({ "id": method, "method": method, "params": params }));
}

fn names<'a>(entries: impl IntoIterator<Item = &'a Value>) -> impl Iterator<Item = String> {
    entries.into_iter().filter_map(|entry| string(&entry["name"]))
}

impl AgentProtocol for Survey {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        command.args(["app-server", "-c", "features.plugins=false"]);
        Ok(())
    }

    fn handshake(&mut self, turn: &mut AgentTurn) {
        ask("initialize", introduction(), turn);
    }

    fn prompt(&mut self, _text: &str, turn: &mut AgentTurn) {
        turn.fail("a survey takes no prompt");
    }

    fn event(&mut self, event: &Value, turn: &mut AgentTurn) {
        let (result, folder) = (&event["result"], self.seat.grant.folder.to_string_lossy());
        let mut found = self.found.lock().expect("the survey does not panic");
        match text_of(&event["id"]) {
            // Not every version has this method, and a Codex among the system's programs can do without.
            "server/diagnostics" => {
                found.program = fs::read_link(format!("/proc/{}/exe", result["process"]["id"])).ok();
                ask("config/read", json!({ "cwd": folder }), turn);
            }
            _ if event["error"].is_object() => turn.fail(text_of(&event["error"]["message"])),
            "initialize" => {
                turn.send(json!({ "method": "initialized" }));
                ask("server/diagnostics", json!({}), turn);
            }
            "config/read" => {
                found.servers.extend(
                    result["config"]["mcp_servers"]
                        .as_object()
                        .into_iter()
                        .flat_map(|all| all.keys().cloned()),
                );
                ask("skills/list", json!({ "cwds": [folder] }), turn);
            }
            "skills/list" => {
                found
                    .skills
                    .extend(items(&result["data"]).iter().flat_map(|place| names(items(&place["skills"]))));
                ask("experimentalFeature/list", json!({}), turn);
            }
            "experimentalFeature/list" => {
                let is_current =
                    |feature: &&Value| !matches!(text_of(&feature["stage"]), "deprecated" | "removed");
                found.features.extend(names(items(&result["data"]).iter().filter(is_current)));
                match &result["nextCursor"] {
                    Value::Null => turn.succeed(),
                    cursor => ask("experimentalFeature/list", json!({ "cursor": cursor }), turn),
                }
            }
            _ => {}
        }
    }
}
