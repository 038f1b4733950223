use serde_json::json;

use super::times;
use crate::{
    harness::{Sandbox, column},
    model_server::{ModelServer, Serve, reply},
};

fn numbered(call: &crate::model_server::Call) -> Serve {
    reply(format!("<{}>", call.number))
}

#[test]
fn a_follow_up_goes_on_in_each_seats_conversation_and_can_be_followed_up() {
    let server = ModelServer::start(numbered);
    let sandbox = Sandbox::new().served_by(&server).pair(r#"summarizer(b); a.respond("x"); b.respond("y");"#);
    let first = sandbox.run(&["THE-TOPIC"]).exits(0).json();
    sandbox.write("more.txt", "new file");
    let second =
        sandbox.relay(&["continue", "last", "移行手順は？", "--file", "more.txt", "--json"]).exits(0).json();
    assert_eq!((&second["continues"], &second["topic"]), (&first["run"], &json!("移行手順は？")));
    assert_eq!((column(&second["turns"], "seat"), &second["summary"]["by"]), (vec!["a", "b"], &json!("b")));
    sandbox.relay(&["continue", "last", "And then?"]).exits(0).prints("<9>");
    for seat in ["a", "b"] {
        for text in
            ["THE-TOPIC", "new file", "移行手順は？", "And then?", "<1>", "<2>", "<3>", "<4>", "<5>", "<6>"]
        {
            assert_eq!(times(&server, seat, text), 1, "{seat}: {text}");
        }
    }
}

#[test]
fn a_follow_up_works_after_a_crash_and_survives_its_own() {
    let server =
        ModelServer::start(|call| if [2, 5].contains(&call.number) { Serve::Hang } else { numbered(call) });
    let sandbox = Sandbox::new().served_by(&server).pair(r#"a.respond("x"); b.respond("y");"#);
    let running = sandbox.start(&["THE-TOPIC"]);
    server.await_calls(2);
    sandbox.relay(&["continue", "last", "Why?"]).exits(2).says("still live");
    drop(running);
    let following = sandbox.spawn(&["continue", "last", "Why?"]);
    server.await_calls(5);
    drop(following);
    sandbox.relay(&["resume", "last", "--resend"]).exits(0).prints("<6>");
    assert_eq!(["THE-TOPIC", "<1>", "Why?"].map(|text| times(&server, "b", text)), [1; 3]);
    assert_eq!(server.calls().len(), 6);
}

#[test]
fn a_seat_that_cannot_be_put_back_in_its_conversation_is_told_it_without_private_replies() {
    let server = ModelServer::start(numbered);
    let script = r#"let a = seat("a", "a"); let b = seat("b", "b", #{private: true}); let me = seat("me", "human");
        a.ask("1"); b.ask("2"); me.ask("3");"#;
    let sandbox = Sandbox::new().served_by(&server).script(script);
    sandbox.run(&["THE-TOPIC", "--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"][0].is_object());
    sandbox.relay_with_input(&["reply", "last"], "my view").exits(0);
    sandbox.await_run(|run| run["ending"] == "finished");
    sandbox.relay(&["continue", "last", "Why?", "--detach"]).exits(0);
    let run = sandbox.await_run(|run| run["waiting_for"][0].is_object());
    let prompt = run["waiting_for"][0]["prompt"].as_str().unwrap();
    assert_eq!(
        ["THE-TOPIC", "<1>", "<2>", "my view", "<3>"].map(|text| prompt.contains(text)),
        [true, true, false, true, true]
    );
    sandbox.relay(&["stop"]).exits(0);
}

#[test]
fn a_rehearsal_is_followed_up_by_stand_ins() {
    let sandbox = Sandbox::new();
    sandbox.relay(&["run", "debate", "t", "--rehearse"]).exits(0);
    let run = sandbox.relay(&["continue", "last", "Why?", "--json"]).exits(0).json();
    assert_eq!(column(&run["turns"], "route"), ["stand-in"; 2]);
}

#[test]
fn a_follow_up_tells_a_reply_that_repeats_an_earlier_one_and_takes_its_question_from_a_pipe() {
    let server = ModelServer::start(|call| if call.model() == "b" { reply("SAME") } else { numbered(call) });
    let sandbox = Sandbox::new()
        .served_by(&server)
        .pair(r#"summarizer(b); for i in 0..2 { a.respond("x"); b.respond("y"); }"#);
    sandbox.run(&[]).exits(0);
    sandbox.relay_with_input(&["continue", "last"], "Why?\n").exits(0);
    // Two turns and the summary.
    assert_eq!(["SAME", "Why?"].map(|text| times(&server, "a", text)), [3, 1]);
}
