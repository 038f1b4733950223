//! Codex, through `codex exec`: a process for each turn, since its warm protocol is marked experimental.

mod installation;
mod sandbox;

use std::{collections::HashSet, fs, sync::Arc};

pub(super) use installation::{Installation, introduction};
pub(super) use sandbox::CONFINES_READS;
use serde_json::{Value, json};

use super::{
    json::{items, string, text_of},
    protocol::{AgentProtocol, flags},
    seat::AgentSeat,
    turn::AgentTurn,
};
use crate::{
    model::{Access, Problem, RUN_VARIABLE},
    process::Command,
};

/// The session's running token totals after its last turn, which a resumed run needs too.
const TOTALS: &str = "codex-totals.json";
/// A command that the sandbox stops at once leaves no event. Only the log of tool results shows it.
const LOG_TOOL_RESULTS: &str = "error,codex_otel.log_only[{tool_result_seq}]=info";
const SANDBOX_DENIALS: &[&str] = &["Read-only file system", "peration not permitted", "Access is denied"];
const ROUTER_DENIALS: &[&str] = &["unsupported call", "unsupported custom tool call", "rejected", "Rejected"];

pub(super) struct Codex {
    seat: Arc<AgentSeat>,
    resume: Option<String>,
    overrides: Vec<String>,
    /// Whether the log is in the middle of the output of a command that failed.
    in_failure: bool,
    /// The ids of the items that have been seen.
    begun: HashSet<String>,
}

impl Codex {
    pub(super) fn new(seat: Arc<AgentSeat>, resume: Option<String>, installation: &Installation) -> Self {
        let mut overrides = installation.overrides(seat.grant.access);
        overrides.extend(sandbox::settings(&seat.grant, installation.program.as_deref()));
        Self { overrides, seat, resume, in_failure: false, begun: HashSet::new() }
    }

    /// Whether `item` says that an administrator's rules have replaced the seat's sandbox with one of their own.
    fn is_overruled(&self, item: &Value) -> bool {
        let is_about = |setting| text_of(&item["message"]).contains(&format!("`{setting}` is disallowed"));
        self.seat.grant.access < Access::Full
            && item["type"] == "error"
            && ["permission_profile", "sandbox_mode"].into_iter().any(is_about)
    }

    fn item(&mut self, item: &Value, turn: &mut AgentTurn) {
        match text_of(&item["type"]) {
            "agent_message" => turn.replace(text_of(&item["text"])),
            "command_execution" if item["status"] == "declined" => turn.deny(text_of(&item["command"])),
            // A command that was left running can end after the reply, which then still stands.
            _ if string(&item["id"]).is_some_and(|id| !self.begun.insert(id)) => {}
            "command_execution" => turn.tool(text_of(&item["command"])),
            "file_change" => {
                let paths: Vec<_> =
                    items(&item["changes"]).iter().map(|change| text_of(&change["path"])).collect();
                turn.tool(&format!("a patch to {}", paths.join(", ")));
            }
            kind @ ("web_search" | "mcp_tool_call") => turn.tool(kind),
            _ => {}
        }
    }

    fn count(&self, totals: &Value, turn: &mut AgentTurn) {
        let stored =
            fs::read(self.seat.file(TOTALS)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let before: Value = stored.unwrap_or_default();
        let this_turn = |key: &str| match &self.resume {
            None => totals[key].as_u64(),
            Some(session) if before["session"] == *session => {
                totals[key].as_u64()?.checked_sub(before["totals"][key].as_u64()?)
            }
            Some(_) => None,
        };
        let usage = json!({ "input": this_turn("input_tokens"), "output": this_turn("output_tokens") });
        turn.count(&usage, &["input"], &["output"]);
        // Without this record the next turn's count is only unknown.
        let _ =
            self.seat.write(TOTALS, &json!({ "session": turn.facts.session, "totals": totals }).to_string());
    }
}

impl AgentProtocol for Codex {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        let AgentSeat { model, effort, grant, run, .. } = &*self.seat;
        let mut overrides = self.overrides.clone();
        overrides.push("approval_policy=never".into());
        overrides.extend(effort.iter().map(|effort| format!("model_reasoning_effort={effort}")));
        // The user's own policy may keep the environment from its commands.
        overrides.push(format!("shell_environment_policy.set.{RUN_VARIABLE}='{run}'"));
        command.args(["exec", "--json", "--skip-git-repo-check"]).args(flags([("--model", model)]));
        if grant.access < Access::Full {
            // A rule can let a command out of the sandbox.
            command.arg("--ignore-rules").env("RUST_LOG", LOG_TOOL_RESULTS);
            overrides
                .extend(["web_search=disabled".into(), "shell_environment_policy.set.RUST_LOG=error".into()]);
        }
        command.args(overrides.iter().flat_map(|setting| ["-c", setting]));
        command.args(self.resume.iter().flat_map(|session| ["resume", session])).arg("-");
        Ok(())
    }

    fn takes_one_prompt(&self) -> bool {
        true
    }

    fn prompt(&mut self, text: &str, turn: &mut AgentTurn) {
        turn.outbox.extend(text.as_bytes());
    }

    fn event(&mut self, event: &Value, turn: &mut AgentTurn) {
        match text_of(&event["type"]) {
            _ if turn.end.is_some() => {}
            "thread.started" => turn.facts.session = string(&event["thread_id"]),
            "item.completed" if self.is_overruled(&event["item"]) => turn.fail(&format!(
                "its administrator's rules do not let relay hold it to `{}` access",
                self.seat.grant.access
            )),
            "item.started" | "item.completed" => self.item(&event["item"], turn),
            "error" => turn.progress(text_of(&event["message"])),
            "turn.failed" => turn.fail(text_of(&event["error"]["message"])),
            "turn.completed" => {
                self.count(&event["usage"], turn);
                turn.succeed();
            }
            _ => {}
        }
    }

    fn log_line(&mut self, line: &str, turn: &mut AgentTurn) {
        let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        if let Some(code) =
            line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))
        {
            self.in_failure = code.trim() != "0";
        } else if line.contains("codex.tool_result") {
            (self.in_failure, turn.used_tools) = (false, true);
        } else if self.in_failure && has_any(SANDBOX_DENIALS) {
            turn.deny(line);
        } else if let Some((_, error)) =
            line.split_once("tools::router: error=").filter(|_| has_any(ROUTER_DENIALS))
        {
            turn.deny(error);
        }
    }
}
