//! Each button that a broken, failed or dead run offers does what it says.

use serde_json::Value;

use super::served::Served;
use crate::{
    harness::{Sandbox, column},
    model_server::{ModelServer, Serve, reply},
};

/// A run of three turns, whose second meets `fault`.
fn with_fault(fault: Serve) -> (ModelServer, Sandbox) {
    let server =
        ModelServer::start(move |call| if call.number == 2 { fault.clone() } else { reply("whole") });
    let sandbox =
        Sandbox::new().served_by(&server).pair(r#"a.ask("1"); b.ask("2"); a.ask("3"); summarizer(a);"#);
    (server, sandbox)
}

fn view(page: &Served, run: &Value) -> String {
    page.get(&format!("/runs/{}", run["run"].as_str().unwrap())).text
}

#[track_caller]
fn take(sandbox: &Sandbox, page: &Served, step: &str) -> Value {
    assert!(view(page, &sandbox.last()).contains(&format!(r#"name="step" value="{step}""#)));
    page.post("/runs/last/resume", &format!("step={step}&turns=2")).is(200, "");
    let run = sandbox.await_run(|run| run["summary"]["by"] == "a");
    page.post("/runs/last/resume", &format!("step={step}&turns=2")).is(422, "moved on");
    run
}

#[test]
fn a_broken_stream_can_be_sent_again_skipped_or_summed_up() {
    for (step, ending, states) in [
        ("resend", "finished", &["answered", "partial", "answered", "answered"][..]),
        ("skip", "finished", &["answered", "skipped", "answered"]),
        ("summarize", "wrapped_up", &["answered", "partial"]),
    ] {
        let (_server, sandbox) = with_fault(Serve::CutOff("half a reply".into()));
        let page = Served::start(&sandbox, &[]);
        sandbox.run(&["--detach"]).exits(0);
        let shown = view(&page, &sandbox.await_run(|run| run["waiting_for"][0].is_object()));
        assert!(shown.contains("half a reply") && !shown.contains("Summing up"), "{shown}");
        let run = take(&sandbox, &page, step);
        assert_eq!((run["ending"].as_str(), column(&run["turns"], "state")), (Some(ending), states.to_vec()));
    }
}

#[test]
fn a_killed_run_offers_only_what_is_accepted() {
    let (server, sandbox) = with_fault(Serve::Hang);
    let (page, running) = (Served::start(&sandbox, &[]), sandbox.start(&[]));
    server.await_calls(2);
    drop(running);
    assert!(!view(&page, &sandbox.last()).contains(r#"value="resume""#));
    assert_eq!(take(&sandbox, &page, "resend")["ending"], "finished");
}

#[test]
fn a_failed_run_is_resumed() {
    let (_server, sandbox) = with_fault(Serve::Status(400));
    let page = Served::start(&sandbox, &[]);
    let shown = view(&page, &sandbox.run(&[]).exits(1).json());
    assert!(shown.contains(r#"value="resume""#));
    page.post("/runs/last/resume", "step=resume&turns=2").is(200, "");
    sandbox.await_run(|run| run["ending"] == "finished");
}
