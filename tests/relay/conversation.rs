//! Files, remarks, follow-ups, memory and second opinions.

pub mod files;
mod follow_ups;
mod memory;
mod remarks;

use serde_json::json;

use crate::{
    harness::{Sandbox, column},
    model_server::{ModelServer, Serve, reply},
};

/// How often `text` stands in the last request for `model`, which holds that seat's whole conversation.
fn times(server: &ModelServer, model: &str, text: &str) -> usize {
    let last = server.calls().into_iter().rfind(|call| call.model() == model).unwrap();
    last.body.to_string().matches(text).count()
}

#[test]
fn several_apps_answer_side_by_side_and_one_that_fails_leaves_the_others() {
    let server = ModelServer::start(|call| match call.model() {
        "b" => Serve::Status(400),
        "cut" => Serve::CutOff("half".into()),
        model => reply(format!("I am {model}.")),
    });
    let mut apps = json!({ "gone": { "route": "command", "command": ["no-such-program"] } });
    ["a", "b", "c", "cut"].into_iter().for_each(|name| apps[name] = server.app(name));
    let sandbox = Sandbox::new().apps(apps);
    let output = sandbox.relay(&["send", "a, b,gone,cut,c", "Who?"]).exits(0).says("Not asked").says("400");
    output.prints("## a\n\n```\nI am a.\n```").prints("## c\n\n```\nI am c.").prints("## b\n\nNo answer");
    assert_eq!(column(&sandbox.last()["turns"], "state"), ["answered", "failed", "partial", "answered"]);
    sandbox.relay(&["send", "b,gone", "Who?"]).exits(1);
    let asked = server.calls().len();
    sandbox.relay(&["send", "a,cladue", "Who?"]).exits(2).says("did you mean");
    sandbox.relay(&["send", "a,a", "Who?"]).exits(2).says("each once");
    assert_eq!(server.calls().len(), asked);
}

#[test]
fn piped_text_is_never_dropped() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).pair(r#"a.ask(input("diff")); b.ask("2");"#);
    sandbox.relay_with_input(&["send", "a", "review this"], "+ the diff\r\n").exits(0);
    assert!(
        server.calls()[0].prompt().contains("+ the diff")
            && server.calls()[0].prompt().ends_with("review this")
    );
    let filled = sandbox.relay_with_input(&["run", "test.rhai", "--json"], "+ the input\n").exits(0).json();
    assert_eq!((&filled["turns"][0]["prompt"], &filled["files"]), (&json!("+ the input"), &json!([])));
    let extra =
        sandbox.relay_with_input(&["run", "test.rhai", "--json", "--set", "diff=x"], "more").exits(0).json();
    assert_eq!(column(&extra["files"], "name"), ["standard input"]);
    sandbox.relay_with_input(&["run", "test.rhai"], b"\x8b\x63").exits(2).says("standard input is not UTF-8");
}

#[test]
fn a_flag_that_has_no_effect_is_named() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).pair(r#"a.ask("1");"#);
    sandbox.run(&["--allow", "read"]).exits(0).says("no seat asks for access");
    sandbox.run(&["--trace", "trace.jsonl"]).exits(0).says("--trace has no effect");
    sandbox.relay(&["send", "a", "Hello", "--open-chat"]).exits(0).says("has no open chat");
}

#[test]
fn a_flag_after_a_full_width_space_starts_no_run() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).pair(r#"a.ask("1");"#);
    for topic in ["議題\u{3000}--rehearse", "topic\u{a0}--max-cost=1"] {
        sandbox.run(&[topic]).exits(2).says("type an ordinary space");
    }
    assert!(server.calls().is_empty());
    sandbox.run(&["議題\u{3000}--no-such-flag と --rehearse"]).exits(0);
}

#[test]
fn a_seat_that_cannot_be_filled_is_offered_the_app_that_is_ready() {
    let server = ModelServer::counting();
    let apps = json!({ "a": server.app("a"), "b": { "route": "command", "command": ["no-such-program"] } });
    Sandbox::new()
        .apps(apps)
        .pair(r#"a.ask("1");"#)
        .run(&[])
        .exits(2)
        .says("`a` is ready, and can fill this seat too");
}

#[test]
fn a_wrap_up_ends_the_wait_on_a_turn_that_broke() {
    let sandbox = Sandbox::new().pair(r#"a.ask("1"); b.ask("2"); a.ask("3");"#);
    let replies = json!({ "a": ["one", "All told"], "b": [{ "partial": "Half" }] });
    sandbox.run_with_replies("test.rhai", replies, &["--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"][0].is_object());
    sandbox.relay(&["stop", "last", "--wrap-up"]).exits(0);
    let run = sandbox.await_run(|run| run["ending"].is_string());
    assert_eq!([&run["ending"], &run["summary"]["text"]], ["wrapped_up", "All told"]);
}

#[cfg(unix)]
#[test]
fn the_terminal_still_answers_after_a_pipe() {
    let sandbox = Sandbox::new().script(r#"assert(approve(input("diff")), "no");"#);
    let (relay, mut shell) = (sandbox.command(&[]), std::process::Command::new("sh"));
    shell
        .args(["-c", "echo PIPED | \"$0\" run test.rhai", crate::harness::RELAY])
        .current_dir(sandbox.work());
    for (name, value) in relay.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    let mut terminal = crate::harness::Terminal::start(&shell);
    assert!(terminal.expect("PIPED [y/n]").press("y").exits(0).is_cooked());
}

#[test]
fn the_first_desktop_seat_brings_a_word_on_the_apps_terms() {
    let sandbox = Sandbox::new().script(r#"seat("a", "claude").ask("1");"#);
    let is_told = |flag| {
        let output = sandbox.run(&["--detach", flag]).exits(0);
        sandbox.relay(&["stop"]).exits(0);
        output.stderr.contains("restrict automated use")
    };
    assert_eq!(["--rehearse", "--mask-secrets", "--mask-secrets"].map(is_told), [false, true, false]);
}
