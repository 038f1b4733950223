//! `relay doctor` with no app named: what works, the rest by cause, and a command that runs.

use serde_json::{Value, json};

use crate::{
    harness::{Sandbox, column},
    model_server::ModelServer,
};

/// Runs the command that ends the doctor's report.
fn follow_advice(apps: Value) -> Value {
    let sandbox = Sandbox::new().env("PATH", "").apps(apps);
    let report = sandbox.relay(&["doctor"]).exits(0).stdout;
    let flags =
        report.lines().last().unwrap().strip_prefix("  relay run debate.rhai \"Tabs or spaces?\"").unwrap();
    let flags: Vec<&str> = flags.split_whitespace().collect();
    sandbox
        .relay(&[&["run", "debate.rhai", "Tabs or spaces?", "--json"], &flags[..]].concat())
        .exits(0)
        .json()
}

#[test]
fn the_last_line_runs_a_debate_with_whatever_is_ready() {
    let server = ModelServer::counting();
    assert_eq!(column(&follow_advice(json!({}))["seats"], "route"), ["stand-in"; 2]);
    let one = json!({ "only": server.app("m"), "inbox": { "route": "mailbox", "client": "desktop" } });
    assert_eq!(column(&follow_advice(one)["seats"], "app"), ["only"; 2]);
    let two = json!({ "one": server.app("m"), "two": server.app("n") });
    assert_eq!(column(&follow_advice(two)["seats"], "app"), ["one", "two"]);
}

#[test]
fn what_works_comes_first_and_each_cause_is_told_once() {
    let report = Sandbox::new().env("PATH", "").relay(&["doctor"]).exits(0).stdout;
    assert!(report.starts_with("Ready\n  human"), "{report}");
    assert!(
        report.contains("agy, claude-code, codex-cli, gemini-cli, pi, tests\n    the program is not on PATH")
    );
    assert!(report.lines().count() < 25 && !report.contains('{'), "{report}");
}
