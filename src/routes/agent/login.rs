//! Asking a CLI whether it has a login. No model is called, so a login that its vendor would refuse passes.

use std::{env, time::Duration};

use serde_json::{Value, json};

use super::seat::AgentSeat;
use crate::{
    config::app::agent::AgentKind,
    process::{Child, Event},
};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const OUTPUT_BYTES: usize = 1 << 20;

struct LoginQuery {
    arguments: &'static [&'static str],
    input: Vec<Value>,
    /// Reads the answer from the output so far.
    answer: fn(&str) -> Option<bool>,
}

/// `None` if the CLI has no way to say, or does not.
pub(super) async fn is_logged_in(seat: &AgentSeat) -> Option<bool> {
    let query = match seat.kind {
        // A version without this command would take its words for a prompt, but for the flag.
        AgentKind::Claude => {
            LoginQuery { arguments: &["auth", "status", "--json"], input: vec![], answer: claude }
        }
        // `codex login status` says "Not logged in" for a provider that needs no login too.
        AgentKind::Codex => LoginQuery {
            arguments: &["app-server", "-c", "features.plugins=false"],
            input: vec![
                json!({ "id": "initialize", "method": "initialize", "params": super::codex::introduction() }),
                json!({ "id": "account", "method": "account/read", "params": {} }),
            ],
            answer: codex,
        },
        AgentKind::Pi => LoginQuery { arguments: &["--offline", "--list-models"], input: vec![], answer: pi },
        AgentKind::Gemini | AgentKind::Agy | AgentKind::Acp => return None,
    };
    tokio::time::timeout(TIME_LIMIT, ask(seat, query)).await.ok()?
}

async fn ask(seat: &AgentSeat, query: LoginQuery) -> Option<bool> {
    seat.make_folders().ok()?;
    let mut command = seat.command().ok()?;
    command.args(query.arguments);
    let mut child = Child::spawn(command, &seat.run).ok()?;
    // A server would exit at the end of its input, before it has answered.
    match query.input.as_slice() {
        [] => child.close_input(),
        lines => lines.iter().for_each(|line| child.send(format!("{line}\n").as_bytes())),
    }
    let mut output = Vec::new();
    while output.len() < OUTPUT_BYTES {
        match child.read().await.ok()? {
            Event::Stdout(bytes) => output.extend(bytes),
            Event::Stderr(_) => continue,
            Event::Exited(_) => break,
        }
        if let Some(answer) = (query.answer)(&String::from_utf8_lossy(&output)) {
            return Some(answer);
        }
    }
    None
}

fn claude(output: &str) -> Option<bool> {
    serde_json::from_str::<Value>(output).ok()?["loggedIn"].as_bool()
}

fn codex(output: &str) -> Option<bool> {
    let mut events = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let result = events.find(|event| event["id"] == "account")?["result"].take();
    // Only `codex exec` reads this variable.
    let has_key = env::var_os("CODEX_API_KEY").is_some_and(|key| !key.is_empty());
    Some(!result["requiresOpenaiAuth"].as_bool()? || result["account"].is_object() || has_key)
}

/// Pi lists only the models for which it has a login.
fn pi(output: &str) -> Option<bool> {
    output.lines().find_map(|line| match line {
        _ if line.starts_with("No models available") => Some(false),
        _ => line.starts_with("provider ").then_some(true),
    })
}
