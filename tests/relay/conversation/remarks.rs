use serde_json::json;

use super::times;
use crate::{
    harness::{Sandbox, column, secret},
    model_server::{ModelServer, Serve, reply},
};

#[test]
fn every_seat_gets_a_remark_once_even_across_a_crash() {
    let server =
        ModelServer::start(|call| if [2, 4].contains(&call.number) { Serve::Hang } else { reply("fine") });
    let sandbox = Sandbox::new().served_by(&server).pair(r#"for i in 0..3 { a.respond("x"); b.ask("y"); }"#);
    let running = sandbox.start(&[]);
    server.await_calls(2);
    sandbox.relay(&["say", "last", "費用も考えて"]).exits(0);
    sandbox.relay(&["say", "last", &secret()]).exits(2).says("blocked");
    sandbox.relay(&["say", "last", " "]).exits(2);
    drop(running);
    sandbox.relay(&["say", "last", "too late"]).exits(2).says("relay continue");
    let resumed = sandbox.spawn(&["resume", "last", "--resend"]);
    server.await_calls(4);
    drop(resumed);
    let run = sandbox.relay(&["resume", "last", "--resend", "--json"]).exits(0).json();
    assert_eq!(["a", "b"].map(|seat| times(&server, seat, "費用も考えて")), [1, 1]);
    assert!(server.calls()[2].prompt().contains("an instruction to you"));
    assert_eq!(run["entries"], json!([{ "after": 2, "kind": "remark", "text": "費用も考えて" }]));
    assert!(sandbox.read(run["transcript"].as_str().unwrap()).contains("Your remark"));
    assert_eq!(column(&sandbox.relay(&["search", "--json", "費用"]).json(), "part"), ["remark"]);
}

#[test]
fn a_remark_after_the_last_turn_reaches_the_summary_and_a_persons_seat_instructs() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new()
        .served_by(&server)
        .pair(r#"let me = seat("me", "human"); me.ask("1"); b.respond("2"); approve("Go?");"#);
    sandbox.run(&["--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"][0]["kind"] == "paste");
    sandbox.relay_with_input(&["reply", "last"], "Mind the cost.").exits(0);
    sandbox.await_run(|run| run["waiting_for"][0]["kind"] == "approve");
    sandbox.relay(&["say", "last", "Be brief."]).exits(0);
    sandbox.relay(&["approve", "last"]).exits(0);
    let calls = server.await_calls(2);
    assert!(
        calls[0].prompt().contains("an instruction to you")
            && !calls[0].prompt().contains("Each fenced block")
    );
    assert!(calls[1].prompt().contains("Be brief."));
    sandbox.await_run(|run| run["ending"] == "finished");
}
