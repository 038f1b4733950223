//! Gemini CLI: the Agent Client Protocol, and what that leaves unsaid.

mod login;

use std::{env, ffi::OsString, path::PathBuf, sync::Arc};

use serde_json::Value;

use super::{
    access::ToolAccess,
    acp::Acp,
    json::{items, string, text_of},
    protocol::{AgentProtocol, flags},
    seat::AgentSeat,
    turn::AgentTurn,
};
use crate::{
    model::{Access, Problem},
    process::Command,
};

/// Gemini itself keeps these to its working folder.
const TOOLS: ToolAccess = ToolAccess(&[
    ("read_file", Access::Read),
    ("list_directory", Access::Read),
    ("glob", Access::Read),
    ("grep_search", Access::Read),
    ("write_file", Access::Edit),
    ("replace", Access::Edit),
]);
/// Over ACP a reply that was cut off ends like any other, so this script reports what the model itself said.
/// Gemini's own records will not do: `--record-responses` makes it skip a Google account's settings, among them
/// an administrator's, and its telemetry comes a second late and has only one destination.
const PRELOAD: &str = include_str!("gemini/preload.js");

pub(super) struct Gemini {
    seat: Arc<AgentSeat>,
    acp: Acp,
    /// Whether text has come since the last finished response. Gemini gives up on a broken stream silently.
    is_unfinished: bool,
    /// Why the latest response ended. It may be one that Gemini asked for on the side, such as to choose a model.
    latest_reason: Option<String>,
    /// Why the conversation's last finished response ended.
    reason: Option<String>,
}

impl Gemini {
    pub(super) fn new(seat: Arc<AgentSeat>, resume: Option<String>) -> Self {
        let acp = Acp::for_gemini(seat.clone(), resume);
        Self { seat, acp, is_unfinished: false, latest_reason: None, reason: None }
    }

    /// Gemini's `plan` mode is not read-only without a terminal, but a policy holds.
    fn policy(&self) -> Result<PathBuf, Problem> {
        let rule = |tool, decision, priority| {
            format!("[[rule]]\ntoolName = '{tool}'\ndecision = '{decision}'\npriority = {priority}\n")
        };
        let decision = |tool| if TOOLS.needs(tool) == Access::Read { "allow" } else { "ask_user" };
        let exceptions: String = TOOLS
            .within(self.seat.grant.access)
            .into_iter()
            .map(|tool| rule(tool, decision(tool), 999))
            .collect();
        let path = self.seat.write("gemini-policy.toml", &(rule("*", "deny", 998) + &*exceptions))?;
        if path.to_string_lossy().contains(',') {
            let problem =
                Problem::new(format!("Gemini CLI would split the path {} at its comma", path.display()));
            return Err(problem.help("set RELAY_HOME to a folder without one"));
        }
        Ok(path)
    }

    fn update(&mut self, update: &Value, turn: &mut AgentTurn) {
        let text = text_of(&update["content"]["text"]);
        let failure = text_of(&update["content"][0]["content"]["text"]);
        match text_of(&update["sessionUpdate"]) {
            "agent_thought_chunk" if update["_meta"]["retry"] == true || text.starts_with("[Retry") => {
                turn.replace("");
                turn.progress(text);
            }
            "agent_message_chunk" => self.is_unfinished = true,
            "usage_update" => (self.is_unfinished, self.reason) = (false, self.latest_reason.take()),
            // A call that is refused outright has no `tool_call` before it.
            "tool_call_update" if failure.starts_with("Path not in workspace") => {
                turn.replace("");
                turn.deny(failure);
            }
            _ => {}
        }
    }

    fn response(&mut self, report: &Value, turn: &mut AgentTurn) {
        self.latest_reason = string(&report["reason"]).or(self.latest_reason.take());
        for tool in items(&report["tools"]).iter().map(text_of) {
            if TOOLS.needs(tool) > self.seat.grant.access {
                // Gemini reports no call of a tool that it does not offer.
                turn.replace("");
                turn.deny(tool);
            }
        }
    }
}

/// The user's options for Node, and [`PRELOAD`]. As a URL it needs no file, which Gemini's container would not see.
fn node_options() -> OsString {
    let script: String = PRELOAD.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let mut options = env::var_os("NODE_OPTIONS").unwrap_or_default();
    options.push(format!(" --import=data:text/javascript,{script}"));
    options
}

impl AgentProtocol for Gemini {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        // An empty list of servers would allow them all.
        command.args([
            "--acp",
            "--approval-mode=default",
            "--extensions=none",
            "--allowed-mcp-server-names=relay-allows-none",
        ]);
        command.args(flags([("--model", &self.seat.model)]));
        if self.seat.grant.access < Access::Full {
            command.arg("--policy").arg(self.policy()?);
        }
        command.env("NODE_OPTIONS", node_options());
        command.envs(login::user_variables(&self.seat.grant).map(|variables| ("RELAY_DOTENV", variables)));
        // It would start twice, only to raise its memory limit; and would log in by opening a browser.
        command.env("GEMINI_CLI_NO_RELAUNCH", "true").env("NO_BROWSER", "true");
        Ok(())
    }

    fn handshake(&mut self, turn: &mut AgentTurn) {
        turn.set_login(Some(login::describe(&self.seat.grant)));
        self.acp.handshake(turn);
    }

    fn prompt(&mut self, text: &str, turn: &mut AgentTurn) {
        if self.seat.effort.is_some() {
            turn.note("Gemini CLI has no setting for effort, so it was not applied.");
        }
        (self.is_unfinished, self.latest_reason, self.reason) = (false, None, None);
        self.acp.prompt(text, turn);
    }

    fn event(&mut self, event: &Value, turn: &mut AgentTurn) {
        if event["method"] == "relay/response" {
            return self.response(&event["params"], turn);
        }
        self.acp.event(event, turn);
        self.update(&event["params"]["update"], turn);
        let result = &event["result"];
        if result["stopReason"] == "end_turn" {
            let models = items(&result["_meta"]["quota"]["model_usage"]);
            turn.facts.model.observed = models.last().and_then(|usage| string(&usage["model"]));
            match &self.reason {
                _ if self.is_unfinished => turn.fail("the model's response broke off"),
                Some(reason) => turn.stop(reason, &["STOP"]),
                None if turn.text.is_empty() => {}
                None => turn.note("This Gemini CLI did not reveal whether the reply was cut off."),
            }
        }
    }

    fn log_line(&mut self, line: &str, turn: &mut AgentTurn) {
        // It prints this address, and waits for a person to bring a code from there.
        if turn.facts.session.is_none() && line.contains("accounts.google.com/o/oauth2") {
            turn.fail("it is not logged in");
        }
    }
}
