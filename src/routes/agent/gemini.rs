//! Gemini CLI: the Agent Client Protocol, and what that leaves unsaid.

use std::{env, ffi::OsString, path::PathBuf, sync::Arc};

use serde_json::Value;

use super::{
    access::Tools,
    acp::Acp,
    driver::{Driver, Setup, TurnReader, flags, items, string, words},
};
use crate::{
    model::{Access, Problem},
    process::Command,
};

/// Gemini itself keeps these to its working folder.
const TOOLS: Tools = Tools(&[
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
const REPORT: &str = include_str!("gemini/report.js");

pub(super) struct Gemini {
    setup: Arc<Setup>,
    acp: Acp,
    /// Whether text has come since the last finished response. Gemini gives up on a broken stream silently.
    is_unfinished: bool,
    /// Why the latest response ended. It may be one that Gemini asked for on the side, such as to choose a model.
    latest_reason: Option<String>,
    /// Why the conversation's last finished response ended.
    reason: Option<String>,
}

impl Gemini {
    pub(super) fn new(setup: Arc<Setup>, resume: Option<String>) -> Self {
        let mut acp = Acp::new(setup.clone(), resume);
        acp.choices.clear();
        Self { setup, acp, is_unfinished: false, latest_reason: None, reason: None }
    }

    /// Gemini's `plan` mode is not read-only without a terminal, but a policy holds.
    fn policy(&self) -> Result<PathBuf, Problem> {
        let rule = |tool, decision, priority| {
            format!("[[rule]]\ntoolName = '{tool}'\ndecision = '{decision}'\npriority = {priority}\n")
        };
        let decision = |tool| if TOOLS.needs(tool) == Access::Read { "allow" } else { "ask_user" };
        let exceptions: String = TOOLS
            .within(self.setup.grant.access)
            .into_iter()
            .map(|tool| rule(tool, decision(tool), 999))
            .collect();
        let path = self.setup.write("gemini-policy.toml", &(rule("*", "deny", 998) + &*exceptions))?;
        if path.to_string_lossy().contains(',') {
            let problem =
                Problem::new(format!("Gemini CLI would split the path {} at its comma", path.display()));
            return Err(problem.help("set RELAY_HOME to a folder without one"));
        }
        Ok(path)
    }

    fn update(&mut self, update: &Value, reading: &mut TurnReader) {
        let text = words(&update["content"]["text"]);
        let failure = words(&update["content"][0]["content"]["text"]);
        match words(&update["sessionUpdate"]) {
            "agent_thought_chunk" if update["_meta"]["retry"] == true || text.starts_with("[Retry") => {
                reading.replace("");
                reading.progress(text);
            }
            "agent_message_chunk" => self.is_unfinished = true,
            "usage_update" => (self.is_unfinished, self.reason) = (false, self.latest_reason.take()),
            // A call that is refused outright has no `tool_call` before it.
            "tool_call_update" if failure.starts_with("Path not in workspace") => {
                reading.replace("");
                reading.deny(failure);
            }
            _ => {}
        }
    }

    fn response(&mut self, report: &Value, reading: &mut TurnReader) {
        self.latest_reason = string(&report["reason"]).or(self.latest_reason.take());
        for tool in items(&report["tools"]).iter().map(words) {
            if TOOLS.needs(tool) > self.setup.grant.access {
                // Gemini reports no call of a tool that it does not offer.
                reading.replace("");
                reading.deny(tool);
            }
        }
    }
}

/// The user's options for Node, and [`REPORT`]. As a URL it needs no file, which Gemini's container would not see.
fn node_options() -> OsString {
    let script: String = REPORT.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let mut options = env::var_os("NODE_OPTIONS").unwrap_or_default();
    options.push(format!(" --import=data:text/javascript,{script}"));
    options
}

impl Driver for Gemini {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        // An empty list of servers would allow them all.
        command.args([
            "--acp",
            "--approval-mode=default",
            "--extensions=none",
            "--allowed-mcp-server-names=relay-allows-none",
        ]);
        command.args(flags([("--model", &self.setup.model)]));
        if self.setup.grant.access < Access::Full {
            command.arg("--policy").arg(self.policy()?);
        }
        command.env("NODE_OPTIONS", node_options());
        // It would start twice, only to raise its memory limit; and would log in by opening a browser.
        command.env("GEMINI_CLI_NO_RELAUNCH", "true").env("NO_BROWSER", "true");
        Ok(())
    }

    fn greet(&mut self, reading: &mut TurnReader) {
        self.acp.greet(reading);
    }

    fn prompt(&mut self, text: &str, reading: &mut TurnReader) {
        if self.setup.effort.is_some() {
            reading.note("Gemini CLI has no setting for effort, so it was not applied.");
        }
        (self.is_unfinished, self.latest_reason, self.reason) = (false, None, None);
        self.acp.prompt(text, reading);
    }

    fn event(&mut self, event: &Value, reading: &mut TurnReader) {
        if event["method"] == "relay/response" {
            return self.response(&event["params"], reading);
        }
        self.acp.event(event, reading);
        self.update(&event["params"]["update"], reading);
        let result = &event["result"];
        if result["stopReason"] == "end_turn" {
            let models = items(&result["_meta"]["quota"]["model_usage"]);
            reading.facts.model.observed = models.last().and_then(|usage| string(&usage["model"]));
            match &self.reason {
                _ if self.is_unfinished => reading.fail("the model's response broke off"),
                Some(reason) => reading.stop(reason, &["STOP"]),
                None if reading.text.is_empty() => {}
                None => reading.note("This Gemini CLI did not reveal whether the reply was cut off."),
            }
        }
    }

    fn complaint(&mut self, line: &str, reading: &mut TurnReader) {
        // It prints this address, and waits for a person to bring a code from there.
        if reading.facts.session.is_none() && line.contains("accounts.google.com/o/oauth2") {
            reading.fail("it is not logged in");
        }
    }
}
