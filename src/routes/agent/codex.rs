//! Codex, through `codex exec`: a process for each turn, since its warm protocol is marked experimental.

mod installation;
mod sandbox;

use std::{collections::HashSet, fs, sync::Arc};

pub(super) use installation::{Installation, introduction};
pub(super) use sandbox::CONFINES_READS;
use serde_json::{Value, json};

use super::driver::{Driver, Setup, TurnReader, flags, items, string, words};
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
    setup: Arc<Setup>,
    resume: Option<String>,
    overrides: Vec<String>,
    /// Whether the log is in the middle of the output of a command that failed.
    in_failure: bool,
    /// The ids of the items that have been seen.
    begun: HashSet<String>,
}

impl Codex {
    pub(super) async fn new(setup: Arc<Setup>, resume: Option<String>) -> Result<Self, Problem> {
        let installation = setup.codex.get_or_try_init(|| Installation::survey(setup.clone())).await?;
        let mut overrides = installation.overrides(setup.grant.access);
        overrides.extend(sandbox::settings(&setup.grant, installation.program.as_deref()));
        Ok(Self { overrides, setup, resume, in_failure: false, begun: HashSet::new() })
    }

    /// Whether `item` says that an administrator's rules have replaced the seat's sandbox with one of their own.
    fn is_overruled(&self, item: &Value) -> bool {
        let is_about = |setting| words(&item["message"]).contains(&format!("`{setting}` is disallowed"));
        self.setup.grant.access < Access::Full
            && item["type"] == "error"
            && ["permission_profile", "sandbox_mode"].into_iter().any(is_about)
    }

    fn item(&mut self, item: &Value, reading: &mut TurnReader) {
        match words(&item["type"]) {
            "agent_message" => reading.replace(words(&item["text"])),
            "command_execution" if item["status"] == "declined" => reading.deny(words(&item["command"])),
            // A command that was left running can end after the reply, which then still stands.
            _ if string(&item["id"]).is_some_and(|id| !self.begun.insert(id)) => {}
            "command_execution" => reading.tool(words(&item["command"])),
            "file_change" => {
                let paths: Vec<_> =
                    items(&item["changes"]).iter().map(|change| words(&change["path"])).collect();
                reading.tool(&format!("a patch to {}", paths.join(", ")));
            }
            kind @ ("web_search" | "mcp_tool_call") => reading.tool(kind),
            _ => {}
        }
    }

    fn count(&self, totals: &Value, reading: &mut TurnReader) {
        let stored =
            fs::read(self.setup.file(TOTALS)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let before: Value = stored.unwrap_or_default();
        let this_turn = |key: &str| match &self.resume {
            None => totals[key].as_u64(),
            Some(session) if before["session"] == *session => {
                totals[key].as_u64()?.checked_sub(before["totals"][key].as_u64()?)
            }
            Some(_) => None,
        };
        let usage = json!({ "input": this_turn("input_tokens"), "output": this_turn("output_tokens") });
        reading.count(&usage, &["input"], &["output"]);
        // Without this record the next turn's count is only unknown.
        let _ = self
            .setup
            .write(TOTALS, &json!({ "session": reading.facts.session, "totals": totals }).to_string());
    }
}

impl Driver for Codex {
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem> {
        let Setup { model, effort, grant, run, .. } = &*self.setup;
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

    fn prompt(&mut self, text: &str, reading: &mut TurnReader) {
        reading.outbox.extend(text.as_bytes());
    }

    fn event(&mut self, event: &Value, reading: &mut TurnReader) {
        match words(&event["type"]) {
            _ if reading.end.is_some() => {}
            "thread.started" => reading.facts.session = string(&event["thread_id"]),
            "item.completed" if self.is_overruled(&event["item"]) => reading.fail(&format!(
                "its administrator's rules do not let relay hold it to `{}` access",
                self.setup.grant.access
            )),
            "item.started" | "item.completed" => self.item(&event["item"], reading),
            "error" => reading.progress(words(&event["message"])),
            "turn.failed" => reading.fail(words(&event["error"]["message"])),
            "turn.completed" => {
                self.count(&event["usage"], reading);
                reading.succeed();
            }
            _ => {}
        }
    }

    fn complaint(&mut self, line: &str, reading: &mut TurnReader) {
        let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        if let Some(code) =
            line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))
        {
            self.in_failure = code.trim() != "0";
        } else if line.contains("codex.tool_result") {
            (self.in_failure, reading.used_tools) = (false, true);
        } else if self.in_failure && has_any(SANDBOX_DENIALS) {
            reading.deny(line);
        } else if let Some((_, error)) =
            line.split_once("tools::router: error=").filter(|_| has_any(ROUTER_DENIALS))
        {
            reading.deny(error);
        }
    }
}
