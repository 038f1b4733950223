//! `relay send`, and what a seat's own programs may not do.

use serde_json::json;

use crate::{
    harness::{Sandbox, column, secret},
    model_server::ModelServer,
};

#[test]
fn a_send_is_one_recorded_turn_with_no_summary() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server);
    assert_eq!(sandbox.relay(&["send", "a", "hello"]).exits(0).stdout, "REPLY-1\n");
    let run = sandbox.relay_with_input(&["send", "b", "--json"], "一行目\n二行目").exits(0).json();
    assert_eq!((column(&run["turns"], "prompt"), &run["summary"]), (vec!["一行目\n二行目"], &json!(null)));
    assert_eq!(server.calls().len(), 2);
    assert!(!sandbox.work().join("transcripts").exists());
}

#[test]
fn a_send_names_its_run() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server);
    sandbox.relay(&["send", "a", "Hello"]).exits(0).says(sandbox.last()["run"].as_str().unwrap());
}

#[test]
fn a_send_passes_the_same_guard() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server);
    sandbox.relay(&["send", "a", &secret()]).exits(1).says("blocked");
    sandbox.relay(&["send", "a", " "]).exits(2).says("no text");
    sandbox.relay(&["send", "nosuch", "x"]).exits(2).says("no app is named");
    assert!(server.calls().is_empty() && sandbox.files_holding(&secret()).is_empty());
}

#[test]
fn the_confirm_token_is_never_stored() {
    let sandbox = Sandbox::new();
    sandbox
        .relay(&["run", "debate", "t", "--rehearse", "--submit", "--confirm-token", "open-sesame"])
        .exits(0);
    assert!(sandbox.files_holding("open-sesame").is_empty());
}

#[test]
fn inside_a_run_nothing_can_be_started_or_approved() {
    let sandbox = Sandbox::new().env("RELAY_RUN", "abc");
    for arguments in [
        &["run", "debate", "t", "--rehearse"][..],
        &["run", "debate", "t", "--detach"],
        &["resume", "last"],
        &["summarize", "last"],
        &["send", "pi", "x"],
        &["approve", "last"],
    ] {
        sandbox.relay(arguments).exits(2).says("RELAY_RUN");
    }
}

#[test]
fn mail_from_standard_input_keeps_its_line_endings() {
    let sandbox = Sandbox::new();
    sandbox.relay_with_input(&["mail", "send", "--to", "code"], "a\r\nb\r\n").exits(0);
    assert_eq!(
        sandbox.relay(&["mail", "fetch", "--as", "code", "--json"]).json()[0]["message"],
        "a\r\nb\r\n"
    );
}

#[test]
fn a_pipe_that_stays_silent_does_not_hang_a_send() {
    let server = crate::model_server::ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server);
    let mut command = sandbox.command(&["send", "a", "hello"]);
    let running = crate::harness::Running::start(command.stdin(std::process::Stdio::piped()));
    running.wait().exits(0).says("standard input was silent").prints("REPLY-1");
}
