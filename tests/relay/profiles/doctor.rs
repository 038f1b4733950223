use serde_json::{Value, json};

use super::{APPS, Replica};
use crate::{
    desktop::support::{ChatPage, sandbox},
    harness::{Output, Sandbox, column, relay_path},
};

fn with_commands() -> Sandbox {
    Sandbox::new().env("PATH", "").apps(json!({
        "here": {"route": "command", "command": [relay_path()]},
        "gone": {"route": "command", "command": ["no-such-program"]},
    }))
}

/// The steps that work, fail or were not seen.
fn steps(output: &Output, ready: Value) -> Vec<String> {
    let checks =
        output.json().as_array().unwrap().iter().filter(|check| check["ready"] == ready).cloned().collect();
    column(&checks, "name").into_iter().map(Into::into).collect()
}

#[test]
fn every_app_is_listed_and_each_that_is_not_ready_has_a_next_step() {
    let output = with_commands().relay(&["doctor", "--json"]).exits(0);
    let (ready, unready) = (steps(&output, json!(true)), steps(&output, json!(false)));
    assert!(ready.contains(&"here".into()) && ready.contains(&"human".into()), "{ready:?}");
    assert!(unready.contains(&"gone".into()) && unready.contains(&"claude-code".into()), "{unready:?}");
    assert!(APPS.iter().all(|app| ready.iter().chain(&unready).any(|name| name == app)));
    for check in output.json().as_array().unwrap() {
        assert_eq!(check["help"].is_string(), check["ready"] == false, "{check}");
    }
}

#[test]
fn one_app_s_readiness_is_the_exit_code() {
    let sandbox = with_commands();
    sandbox.relay(&["doctor", "here"]).exits(0).prints("ready");
    sandbox
        .relay(&["doctor", "gone"])
        .exits(1)
        .prints("`no-such-program` is not on PATH")
        .prints("install it");
    sandbox.relay(&["doctor", "cladue"]).exits(2).says("did you mean `claude`");
}

#[test]
#[cfg(target_os = "linux")]
fn wayland_is_named_as_the_cause() {
    let sandbox = Sandbox::new().env("WAYLAND_DISPLAY", "wayland-0").env("XDG_SESSION_TYPE", "wayland");
    let checks = sandbox.relay(&["doctor", "claude", "--json"]).exits(1).json();
    assert_eq!(column(&checks, "name"), ["window", "hotkey"]);
    assert!(column(&checks, "detail").iter().all(|detail| detail.contains("Wayland")), "{checks:#}");
}

#[test]
#[ignore = "live: run by .ci/live/profiles"]
fn a_built_in_profile_passes_every_step_that_can_be_seen() {
    let replica = Replica::open("claude", "ja");
    replica.ask("こんにちは");
    let output = replica.sandbox(json!({})).relay(&["doctor", "claude", "--json"]).exits(0);
    let works = ["window", "tree", "composer", "paste", "send", "reply", "copy", "new_chat", "hotkey"];
    assert_eq!(steps(&output, json!(true)), works, "{}", output.stdout);
    assert_eq!(steps(&output, Value::Null), ["stop"]);
}

#[test]
#[ignore = "live: run by .ci/live/profiles"]
fn a_trace_has_the_provider_and_each_step_s_time_and_none_of_the_conversation() {
    let replica = Replica::open("claude", "en");
    replica.ask("Marmalade 夏蜜柑");
    let sandbox = replica.sandbox(json!({}));
    sandbox.relay(&["doctor", "claude", "--trace", "report.jsonl"]).exits(0);
    let trace = sandbox.read("report.jsonl");
    let lines: Vec<Value> = trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let all = |key: &str| Value::from_iter(lines.iter().filter_map(|line| line.get(key).cloned()));
    let names = ["window", "tree", "composer", "paste", "send", "stop", "reply", "copy", "new_chat"];
    assert_eq!(column(&all("check"), "name"), names);
    assert!(all("check")[3]["took_ms"].as_u64().unwrap() > 0, "{trace}");
    assert_eq!(all("open")[0]["relay"], env!("CARGO_PKG_VERSION"));
    assert!(all("provider")[0].as_str().unwrap().contains(char::is_numeric), "{}", all("provider"));
    assert!(["Marmalade", "夏蜜柑", "Heard", "Replica"].iter().all(|word| !trace.contains(word)), "{trace}");
}

#[test]
#[ignore = "live: run by .ci/live/profiles"]
fn claude_s_code_mode_is_named_and_gets_no_prompt() {
    let page = ChatPage::open(json!({"labels": {"composer": "Prompt"}}));
    let claude = json!({"claude": {"window": [{"title": page.window.title}]}});
    let sandbox = sandbox(&[]).apps(claude);
    sandbox.relay(&["doctor", "claude"]).exits(1).prints("is in Code mode");
    sandbox.relay(&["send", "claude", "Hello", "--submit"]).says("is in Code mode");
    assert_eq!((page.prompts().len(), page.draft().as_str()), (0, ""));
}

#[test]
#[ignore = "live: run by .ci/live/profiles"]
fn a_wrong_selector_is_named_and_nothing_is_sent_or_left() {
    let page = ChatPage::open(json!({"profile": {"send": {"name": "Dispatch"}}}));
    let output = sandbox(&[("chat", &page)]).relay(&["doctor", "chat"]).exits(1);
    output
        .prints("failed at: send.")
        .prints("correct `send` in apps.json")
        .prints("relay learn chat --window");
    assert_eq!((page.prompts().len(), page.draft().trim()), (0, ""));
}

#[test]
#[ignore = "live: run by .ci/live/profiles"]
fn a_draft_is_left_alone() {
    let page = ChatPage::open(json!({}));
    let sandbox = sandbox(&[("chat", &page)]);
    sandbox.relay(&["send", "chat", "Half a thought"]).exits(0);
    let output = sandbox.relay(&["doctor", "chat", "--json"]).exits(0);
    assert!(steps(&output, Value::Null).contains(&"paste".into()), "{}", output.stdout);
    assert_eq!((page.prompts().len(), page.draft().as_str()), (0, "Half a thought"));
}
