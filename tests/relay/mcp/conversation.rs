//! Files, several apps, remarks and follow-ups, as tools.

use serde_json::{Value, json};

use super::Session;
use crate::{
    harness::Sandbox,
    model_server::{ModelServer, Serve, reply},
};

const PAIR: &str =
    r#"let a = seat("a", "a"); let b = seat("b", "b"); a.respond("1"); b.respond("2"); summarizer(a);"#;

fn send(session: &mut Session, mut arguments: Value) -> Value {
    (arguments["submit"], arguments["wait_for_reply"]) = (true.into(), true.into());
    session.call("send_prompt_to_app", arguments)
}

fn last_body(server: &ModelServer) -> String {
    server.calls().pop().unwrap().body.to_string()
}

#[test]
fn sends_take_files_share_a_conversation_and_go_to_several_apps() {
    let server = ModelServer::start(|call| match call.body["model"] == "c" {
        true => Serve::Status(400),
        false => reply(format!("REPLY-{}", call.number)),
    });
    let sandbox = Sandbox::new().served_by(&server).safety(json!({ "mode": "open" }));
    let mut session = Session::start(&sandbox, &[]);
    let image = json!({ "dot.png": "iVBORw0K\nGgoAAAANSUhEUg==" });
    let mut last = send(
        &mut session,
        json!({ "app": "a", "prompt": "FIRST", "files": { "spec.md": "仕様" }, "files_base64": image }),
    );
    for prompt in ["SECOND", "THIRD"] {
        last = send(&mut session, json!({ "app": "a", "prompt": prompt, "continues": last["run"] }));
    }
    for once in ["FIRST", "仕様", "iVBORw0KGgoAAAANSUhEUg==", "REPLY-1", "SECOND", "REPLY-2", "THIRD"] {
        assert_eq!(last_body(&server).matches(once).count(), 1, "{once}: {}", last_body(&server));
    }
    let other = json!({ "app": "b", "prompt": "x", "continues": last["run"] });
    assert!(session.refusal("send_prompt_to_app", other).contains("`b` alone"));
    let path = json!({ "app": "a", "prompt": "x", "files_base64": { "a.png": "./a.png" } });
    assert!(session.refusal("send_prompt_to_app", path).contains("not Base64"));

    for empty in ["files", "files_base64"] {
        let call = json!({ "app": "a", "prompt": "x", empty: { "spec.md": "\r\n" } });
        assert!(session.refusal("send_prompt_to_app", call).contains("spec.md is empty"));
    }

    let both = send(&mut session, json!({ "app": "a", "other_apps": ["c"], "prompt": "x" }));
    let answers = both["reply"].as_str().unwrap();
    assert!(both["status"] == "answered" && answers.contains("REPLY-") && answers.contains("## c"), "{both}");
}

#[test]
fn a_run_takes_a_remark_a_follow_up_and_is_recalled() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).script(r#"seat("a", "a"); approve("Go?");"#);
    let mut session = Session::start(&sandbox, &[]);
    sandbox.run(&["--detach"]).exits(0);
    assert!(
        session
            .refusal("say_in_relay", json!({ "run": "last", "text": "x" }))
            .contains("not started over MCP")
    );
    sandbox.relay(&["stop", "last"]).exits(0);

    let approved = |session: &mut Session, run: &Value| {
        assert_eq!(run["status"], "waiting_for_approval", "{run}");
        sandbox.relay(&["approve", "last"]).exits(0);
        session.finish(&run["run"])
    };
    let first = session
        .call("start_relay", json!({ "source": PAIR, "topic": "OLD-TOPIC", "files": { "spec.md": "SPEC" } }));
    assert!(first["waiting_for"][0]["question"].as_str().unwrap().contains("OLD-TOPIC"), "{first}");
    assert_eq!(session.call("say_in_relay", json!({ "run": "last", "text": "TEN-USERS" }))["ok"], true);
    approved(&mut session, &first);
    assert!(["SPEC", "TEN-USERS"].iter().all(|part| last_body(&server).matches(part).count() == 1));

    let second = session.call("continue_relay", json!({ "run": first["run"], "text": "WHY" }));
    assert_eq!(approved(&mut session, &second)["continues"], first["run"]);
    assert!(last_body(&server).contains("WHY"));
    sandbox.relay(&["show", "last"]).prints("A follow-up to run");
    sandbox.relay(&["show", first["run"].as_str().unwrap()]).prints("Files: spec.md");

    let third =
        session.call("start_relay", json!({ "source": PAIR, "topic": "NEW", "recall": [first["run"]] }));
    approved(&mut session, &third);
    assert!(last_body(&server).contains("OLD-TOPIC"));
}
