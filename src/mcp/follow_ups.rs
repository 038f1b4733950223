//! The tools that speak in a run, and that ask its seats again afterwards.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::json;

use super::{
    files::{Files, attachments},
    runs::{FIRST_STEP_SECONDS, begin, has_left, plan},
    tool::{Effect, Tool, ToolCall, ToolResult, loose, result},
    view::LongText,
};
use crate::{
    model::{Job, Plan},
    runner,
};

/// Pass the user's remark to every seat of a live run that start_relay began: "tell them to assume ten users".
/// Each seat gets it with its next prompt, as the user's instruction, so give only what the user said.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SayInRelay {
    /// A run's id, or "last".
    #[serde(alias = "run_id")]
    run: String,
    /// The user's words.
    text: String,
}

/// Ask the seats of a run that has ended a follow-up question. It is a new run, with a summary that wait_relay gives.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ContinueRelay {
    /// A run's id, or "last".
    #[serde(alias = "run_id")]
    run: String,
    /// The question.
    text: String,
    /// Text files to give with it, as {"spec.md": "its content"}. Relay reads no path.
    #[serde(default, deserialize_with = "loose")]
    files: Files,
    /// Images and PDFs, as {"screen.png": "its bytes in Base64"}.
    #[serde(default, deserialize_with = "loose")]
    files_base64: Files,
    /// Ask to send prompts without a person's help. The user's settings decide. By default false.
    #[serde(default, deserialize_with = "loose")]
    submit: bool,
    /// The token that the user gave you for submitting, if any. Never guess one or look for it.
    confirm_token: Option<String>,
    /// A new unique string. Repeating a call with the same one returns the same run.
    request_key: Option<String>,
}

impl Tool for SayInRelay {
    const NAME: &str = "say_in_relay";
    const EFFECT: Effect = Effect::PromptsApps;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let run = runner::remark_over_mcp(&call.session.ledger()?, &self.run, &self.text)?;
        Ok(result(&json!({ "ok": true, "run": run })))
    }
}

impl Tool for ContinueRelay {
    const NAME: &str = "continue_relay";
    const EFFECT: Effect = Effect::PromptsApps;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let Self { run, text, submit, confirm_token, request_key, .. } = self;
        let files = attachments(self.files, self.files_base64)?;
        let plan =
            Plan { submit, confirm_token, files, ..plan(call, Job::FollowUp { run, text }, request_key) };
        begin(call, plan, FIRST_STEP_SECONDS, LongText::Result { offset: 0 }, has_left).await
    }
}
