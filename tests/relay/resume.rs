//! `relay resume` and `relay summarize`.

use serde_json::json;

use crate::{
    harness::{Sandbox, column},
    model_server::{ModelServer, Serve, reply},
};

const THREE_TURNS: &str = r#"let one = a.ask(input("text")); note("between"); let two = b.ask("second"); a.ask(`${one}|${two}|${two.status}`);"#;

/// A run whose process was killed while its second turn was in flight.
fn killed(script: &str) -> (ModelServer, Sandbox) {
    let server = ModelServer::start(|call| {
        if call.number == 2 { Serve::Hang } else { reply(format!("REPLY-{}", call.number)) }
    });
    let sandbox = Sandbox::new().served_by(&server).pair(script);
    sandbox.write("text.txt", "first");
    let running = sandbox.start(&["--set", "text=@text.txt", "--max-rounds", "2"]);
    server.await_calls(2);
    assert_eq!(sandbox.last()["ending"], json!(null));
    sandbox.relay(&["resume", "last", "--resend"]).exits(2).says("is live");
    drop(running);
    sandbox.write("test.rhai", "broken since");
    sandbox.write("text.txt", "changed since");
    (server, sandbox)
}

fn prompts(server: &ModelServer) -> Vec<String> {
    server.calls().iter().map(|call| call.prompt().to_owned()).collect()
}

#[test]
fn a_dead_run_gets_its_digest_from_the_next_look() {
    let (_server, sandbox) = killed(THREE_TURNS);
    sandbox.relay(&["runs"]).prints("interrupted");
    let run = sandbox.last();
    assert_eq!(
        (column(&run["turns"], "state"), &run["summary"]["by"]),
        (vec!["answered", "unknown"], &json!("relay"))
    );
    assert!(sandbox.read(run["transcript"].as_str().unwrap()).contains("died"));
}

#[test]
fn an_unknown_turn_waits_for_a_choice() {
    let (server, sandbox) = killed(THREE_TURNS);
    sandbox
        .relay(&["resume", "last"])
        .exits(2)
        .says("turn 2 to `b` (b) is `unknown`")
        .says("--resend")
        .says("--skip");
    assert_eq!((server.calls().len(), &sandbox.last()["ending"]), (2, &json!("interrupted")));
}

#[test]
fn resend_sends_only_that_turn_again_from_the_stored_script() {
    let (server, sandbox) = killed(THREE_TURNS);
    let run = sandbox.relay(&["resume", "last", "--resend", "--json"]).exits(0).json();
    assert_eq!(prompts(&server)[..4], ["first", "second", "second", "REPLY-1|REPLY-3|done"]);
    assert_eq!(server.calls()[3].messages().len(), 3, "the seat's history continues");
    assert_eq!(column(&run["turns"], "state"), ["answered", "unknown", "answered", "answered"]);
    assert_eq!(column(&run["entries"], "text"), ["between"]);
    assert_eq!(sandbox.relay(&["resume", "last", "--json"]).exits(0).says("nothing was sent").json(), run);
    assert_eq!(server.calls().len(), 5);
}

#[test]
fn skip_gives_the_script_an_empty_reply() {
    let (server, sandbox) = killed(THREE_TURNS);
    let run = sandbox.relay(&["resume", "last", "--skip", "--json"]).exits(0).json();
    assert_eq!(prompts(&server)[..3], ["first", "second", "REPLY-1||skipped"]);
    assert_eq!(column(&run["turns"], "state"), ["answered", "skipped", "answered"]);
}

#[test]
fn two_resumes_at_once_cannot_both_send() {
    let (server, sandbox) = killed(THREE_TURNS);
    let both: Vec<_> = (0..4).map(|_| sandbox.spawn(&["resume", "last", "--resend"])).collect();
    assert!(both.into_iter().all(|running| matches!(running.wait().code, Some(0 | 2))));
    assert_eq!(server.calls().len(), 5);
}

#[test]
fn budgets_carry_over() {
    let (server, sandbox) = killed(r#"loop { a.ask(input("text")); b.ask("second"); }"#);
    sandbox.relay(&["resume", "last", "--skip"]).exits(3).says("--max-rounds 2");
    assert_eq!(server.calls().len(), 5);

    let (server, sandbox) = killed(THREE_TURNS);
    let sandbox = sandbox.safety(json!({ "limits": { "tokens": 120 } }));
    sandbox.relay(&["resume", "last", "--resend"]).exits(3).says("tokens");
    assert_eq!(server.calls().len(), 2);
}

#[test]
fn a_prompt_that_differs_on_replay_fails_before_anything_is_sent() {
    let (server, sandbox) = killed(THREE_TURNS);
    let database = rusqlite::Connection::open(sandbox.home().join("relay.db")).unwrap();
    database.execute("UPDATE texts SET text = 'another' WHERE text = 'first'", []).unwrap();
    sandbox.relay(&["resume", "last", "--resend"]).exits(2).says("turn 1 has another prompt");
    assert_eq!((server.calls().len(), &sandbox.last()["ending"]), (2, &json!("interrupted")));
}

#[test]
fn a_run_that_relay_had_worded_otherwise_resumes() {
    let (server, sandbox) = killed(r#"a.ask(input("text")); b.respond("second"); a.respond("third");"#);
    let database = rusqlite::Connection::open(sandbox.home().join("relay.db")).unwrap();
    let reworded = "UPDATE texts SET text = 'Other words.' WHERE id IN
        (SELECT value ->> 2 FROM turns, json_each(message) WHERE value ->> 0 = 'relay')";
    assert!(database.execute(reworded, []).unwrap() > 0);
    let run = sandbox.relay(&["resume", "last", "--skip", "--json"]).exits(0).json();
    assert!(run["turns"][1]["prompt"].as_str().unwrap().contains("Other words."));
    assert_eq!(server.calls().len(), 4);
}

#[test]
fn a_failed_turn_is_tried_again_and_one_that_was_caught_is_not() {
    let server =
        ModelServer::start(
            |call| if [1, 3].contains(&call.number) { Serve::Status(400) } else { reply("fine") },
        );
    let sandbox = Sandbox::new()
        .served_by(&server)
        .pair(r#"try { b.ask("caught"); } catch { } a.ask("ok"); b.ask("last");"#);
    sandbox.run(&[]).exits(1);
    sandbox.relay(&["resume", "last"]).exits(0);
    let prompts = prompts(&server);
    assert_eq!([&prompts[..3], &prompts[4..5]].concat(), ["caught", "ok", "last", "last"]);
    assert!(prompts[3].contains("ended early") && prompts[5].contains("is over"));
}

#[test]
fn a_failed_turn_that_is_skipped_is_not_sent_again() {
    let server =
        ModelServer::start(|call| if call.model() == "b" { Serve::Status(400) } else { reply("fine") });
    let sandbox = Sandbox::new().served_by(&server).pair(r#"note(b.ask("1").status); a.ask("2");"#);
    sandbox.run(&[]).exits(1);
    let run = sandbox.relay(&["resume", "last", "--skip", "--json"]).exits(0).json();
    assert_eq!(column(&run["turns"], "state"), ["skipped", "answered"]);
    assert_eq!((server.calls().len(), &run["entries"][0]["text"]), (3, &json!("skipped")));
}

#[test]
fn answers_to_requests_are_replayed_and_open_ones_are_asked_again() {
    let sandbox = Sandbox::new()
        .script(r#"let me = seat("me", "human"); note(approve("Go?")); note(me.ask("Well?"));"#);
    sandbox.run(&["--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"][0]["kind"] == "approve");
    sandbox.relay(&["approve", "last", "--no"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"][0]["kind"] == "paste");
    sandbox.relay(&["stop"]).exits(0);
    sandbox.relay_with_input(&["reply", "last"], "Late.").exits(2).says("it has ended");
    sandbox.relay(&["resume", "last"]).exits(1).says("nobody to ask").says("--detach");
    sandbox.relay(&["resume", "last", "--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"][0]["prompt"] == "Well?");
    sandbox.relay_with_input(&["reply", "last"], "Fine.").exits(0);
    let run = sandbox.await_run(|run| run["entries"][2].is_object());
    sandbox.relay(&["stop"]).exits(0);
    assert_eq!(column(&run["entries"], "text"), ["null", "false", "Fine."]);
    sandbox.relay(&["summarize", "last"]).exits(1).says("nobody to ask");
}

#[test]
fn summarize_replaces_a_digest_and_sends_nothing_else() {
    let (server, sandbox) = killed(r#"b.ask(input("text")); b.ask("second"); a.ask("third");"#);
    assert_eq!(sandbox.relay(&["summarize", "last"]).exits(0).stdout, "REPLY-3\n");
    assert!(prompts(&server)[2].contains("REPLY-1"));
    let run = sandbox.last();
    assert_eq!((&run["ending"], &run["summary"]["by"]), (&json!("interrupted"), &json!("a")));
    sandbox.relay(&["summarize", "last"]).exits(0).says("already");
    assert_eq!(server.calls().len(), 3);
}

#[cfg(unix)]
#[test]
fn a_stopped_summarize_exits_as_any_stop_does_and_keeps_the_ending() {
    let server = ModelServer::start(|call| if call.number == 1 { reply("one") } else { Serve::Hang });
    let sandbox = Sandbox::new().served_by(&server).pair(r#"a.ask("1"); b.ask("2");"#);
    let running = sandbox.start(&[]);
    server.await_calls(2);
    drop(running);
    let summarizing = sandbox.spawn(&["summarize", "last"]);
    server.await_calls(3);
    summarizing.signal(libc::SIGTERM);
    summarizing.wait().exits(130).says("stopped by SIGTERM");
    assert_eq!(sandbox.last()["ending"], "interrupted");
}

#[test]
fn a_summary_in_flight_is_not_asked_for_twice_unless_a_person_says_so() {
    let (server, sandbox) = killed(r#"a.ask(input("text"));"#);
    assert_eq!(sandbox.relay(&["resume", "last", "--json"]).exits(0).json()["summary"]["by"], "relay");
    assert_eq!(server.calls().len(), 2);
    assert_eq!(sandbox.relay(&["summarize", "last"]).exits(0).stdout, "REPLY-3\n");
}

#[cfg(unix)]
#[test]
fn at_a_terminal_the_missing_reply_can_be_pasted_in() {
    let (server, sandbox) = killed(THREE_TURNS);
    let mut terminal = sandbox.terminal(&["resume", "last"]);
    terminal
        .expect("[p]aste its reply?")
        .press("p")
        .expect("Over to you")
        .paste("found it")
        .expect("8 characters");
    terminal.press("\x04").exits(0);
    assert_eq!(prompts(&server)[2], "REPLY-1|found it|done");
}

#[test]
fn a_secret_that_was_masked_to_be_stored_is_not_sent_in_its_place() {
    let server = ModelServer::start(|_| Serve::Status(400));
    let sandbox =
        Sandbox::new().served_by(&server).pair(r#"let text = input("text"); a.ask("1"); b.ask(text);"#);
    sandbox.run(&["--set", &format!("text={}", crate::harness::secret())]).exits(1);
    sandbox.relay(&["resume", "last"]).exits(2).says("--mask-secrets");
    assert_eq!(server.calls().len(), 1);
}
