//! Real clients: the official SDK, and the agent CLIs with a scripted model.

use std::{
    env,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use super::Session;
use crate::{
    agents::scripted_model::{Asked, ScriptedModel, Step},
    harness::{Output, RELAY, Running, Sandbox, column},
    setup::setup,
};

// Nobody is there to allow each call.
const CLAUDE: &[&str] = &["claude", "-p", "Run the errands.", "--allowedTools", "mcp__relay"];
const ALLOW: &str = "mcp_servers.relay.default_tools_approval_mode='approve'";
const CODEX: &[&str] =
    &["codex", "exec", "--skip-git-repo-check", "-c", ALLOW, "You are Codex. Run the errands."];

fn with_echo() -> Sandbox {
    let echo = json!({ "route": "command", "command": ["cat"], "history": false });
    Sandbox::new().apps(json!({ "echo": echo })).safety(json!({ "mode": "open" }))
}

#[test]
#[ignore = "live: run by .ci/live/mcp"]
fn the_python_sdk_exercises_every_tool_in_both_eras_of_the_protocol() {
    for (mode, version) in [("legacy", "2025-"), ("auto", "2026-")] {
        let sandbox = with_echo();
        let mut python = Command::new(env::var("SDK_PYTHON").unwrap());
        python.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/relay/mcp/sdk.py"), RELAY, mode]);
        python.env_clear().env("PATH", env::var("PATH").unwrap()).env("RELAY_HOME", sandbox.home());
        Running::start(&mut python).wait().exits(0).prints(version);
    }
}

/// Starts a CLI that knows of relay only what `relay setup` told it.
fn converse(sandbox: &Sandbox, model: &ScriptedModel, words: &[&str]) -> Output {
    let mut client = Command::new(words[0]);
    client.args(&words[1..]).current_dir(sandbox.work()).stdin(Stdio::null());
    Running::start(client.env("HOME", sandbox.user_home()).envs(model.variables())).wait().exits(0)
}

/// A model that fetches its mail, holds a debate, and mails the other client.
fn errands(asked: &Asked, prefix: &str, me: &str, other: &str) -> Step {
    let call = |tool: &str, arguments: Value| Step::Call(format!("{prefix}{tool}"), arguments);
    let seats = json!({ "pro": "echo", "con": "echo" });
    match asked.results.len() {
        0 => call("relay_fetch", json!({ "reader": me })),
        1 => call(
            "start_relay",
            json!({ "topic": me, "seats": seats, "inputs": { "rounds": 1 }, "submit": true }),
        ),
        2 => call("wait_relay", json!({ "run": "last" })),
        3 => call("relay_send", json!({ "message": format!("{me} より"), "recipient": other })),
        _ => Step::Say("Done.".into()),
    }
}

#[test]
#[ignore = "live: run by .ci/live/mcp"]
fn claude_code_and_codex_start_debates_and_exchange_mail() {
    let model = ScriptedModel::start(|asked| match asked.prompt.contains("You are Codex") {
        true => errands(asked, "mcp__relay/", "codex", "code"),
        false => errands(asked, "mcp__relay__", "code", "codex"),
    });
    let sandbox = model.serve(with_echo());
    let results = || model.requests().into_iter().rfind(|asked| asked.results.len() == 4).unwrap().results;
    setup(&sandbox, &["claude-code"]).exits(0);
    setup(&sandbox, &["codex"]).exits(0);
    for (words, mail) in [(CLAUDE, ""), (CODEX, "code より"), (CLAUDE, "codex より")] {
        converse(&sandbox, &model, words).prints("Done.");
        let results = results();
        assert!(results[0].contains(mail) && results[2].contains("summary_by"), "{results:#?}");
    }
    let runs = sandbox.relay(&["runs", "--json"]).json();
    assert_eq!(column(&runs, "topic"), ["code", "codex", "code"]);
    assert_eq!(column(&runs, "ending"), ["finished"; 3]);
}

#[test]
#[ignore = "live: run by .ci/live/mcp"]
fn claude_code_previews_mail_at_start_and_runs_get() {
    let model = ScriptedModel::start(|asked| match asked.results.len() {
        0 if asked.prompt.contains("<words>こんにちは $(id)</words>") => {
            Step::Call("mcp__relay__relay_send".into(), json!({ "message": "こんにちは $(id)" }))
        }
        _ => Step::Say("Done.".into()),
    });
    let sandbox = model.serve(Sandbox::new());
    setup(&sandbox, &["claude-code"]).exits(0);
    sandbox.relay(&["mail", "send", "unfetched words"]).exits(0);
    let get = ["claude", "-p", "/get こんにちは $(id)", "--output-format", "stream-json", "--verbose"];
    converse(&sandbox, &model, &get).prints("[Shell]: unfetched words");
    let seen: String = model.requests().iter().map(|asked| asked.body.to_string()).collect();
    assert!(seen.contains("relay has 1 unread message for code") && !seen.contains("unfetched words"));
    sandbox.relay(&["mail", "fetch", "--as", "desktop"]).prints("from code").prints("こんにちは $(id)");
}

#[test]
#[ignore = "live: run by .ci/live/mcp"]
fn neither_client_cuts_a_page() {
    let model = ScriptedModel::start(|asked| {
        let prefix = if asked.prompt.contains("You are Codex") { "mcp__relay/" } else { "mcp__relay__" };
        match asked.results.len() {
            0 => Step::Call(format!("{prefix}relay_read"), json!({ "id": 1 })),
            1 => Step::Call(format!("{prefix}relay_fetch"), json!({ "limit": 20 })),
            _ => Step::Say("Done.".into()),
        }
    });
    let sandbox = model.serve(Sandbox::new());
    let line = "say(\"x\", \"語\")\n";
    let mut session = Session::start(&sandbox, &[]);
    session.send("desktop", &line.repeat(5000));
    for _ in 0..20 {
        session.send("desktop", &line.repeat(100));
    }
    for (client, words) in [("claude-code", CLAUDE), ("codex", CODEX)] {
        setup(&sandbox, &[client]).exits(0);
        converse(&sandbox, &model, words);
        let seen = model.requests().into_iter().rfind(|asked| asked.results.len() == 2).unwrap().results;
        // Codex puts a line about the time taken before the JSON.
        let [part, page] = [0, 1].map(|index| {
            serde_json::from_str::<Value>(&seen[index][seen[index].find('{').unwrap()..]).unwrap()
        });
        let expected: String =
            line.chars().cycle().take(part["next_offset"].as_u64().unwrap() as usize).collect();
        assert!(part["message"] == expected, "{client}: {part}");
        let messages = column(&page["result"], "message");
        assert!(
            messages.len() > 2 && messages.iter().all(|message| *message == line.repeat(100)),
            "{client}: {page}"
        );
    }
}

#[test]
#[ignore = "live: run by .ci/live/mcp"]
fn gemini_cli_starts_a_debate_and_sends_mail() {
    let model = ScriptedModel::start(|asked| errands(asked, "mcp_relay_", "gemini", "code"));
    let sandbox = model.serve(with_echo());
    setup(&sandbox, &["gemini-cli"]).exits(0);
    converse(&sandbox, &model, &["gemini", "--skip-trust", "--yolo", "-p", "Run the errands."])
        .prints("Done.");
    assert_eq!(column(&sandbox.relay(&["runs", "--json"]).json(), "ending"), ["finished"]);
    sandbox.relay(&["mail", "fetch", "--as", "code"]).prints("from gemini").prints("gemini より");
}

#[test]
#[ignore = "live: run by .ci/live/mcp"]
fn a_seat_started_through_codex_has_the_shells_variables() {
    let model = ScriptedModel::start(|asked| match asked.results.len() {
        0 => {
            let send = json!({ "app": "env", "prompt": "x", "submit": true, "wait_for_reply": true });
            Step::Call("mcp__relay/send_prompt_to_app".into(), send)
        }
        _ => Step::Say("Done.".into()),
    });
    let seat = json!({ "route": "command", "command": ["sh", "-c", "cat >/dev/null; echo $MY_TOOL $SSH_AUTH_SOCK $NO_PROXY"] });
    let sandbox = model.serve(with_echo().apps(json!({ "env": seat }))).env("MY_TOOL", "at-setup");
    setup(&sandbox, &["codex"]).exits(0);
    let later = ["env", "MY_TOOL=tool", "SSH_AUTH_SOCK=socket", "NO_PROXY=127.0.0.1"];
    converse(&sandbox, &model, &[&later, CODEX].concat());
    assert_eq!(sandbox.last()["turns"][0]["reply"], "tool socket 127.0.0.1");
}
