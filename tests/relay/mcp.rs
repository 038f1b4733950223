//! `relay mcp`: prompts and runs. The mailbox's tools are in `mail`.

mod advice;
#[cfg(unix)]
mod clients;
mod conversation;
mod protocol;
mod session;
mod window;

use serde_json::{Value, json};
pub use session::Session;

use crate::{
    harness::{Sandbox, column},
    mail::secret,
};

/// An app `desk`, whose part each test plays through the mailbox.
fn with_desk(safety: Value) -> (Sandbox, Session) {
    let sandbox =
        Sandbox::new().safety(safety).apps(json!({ "desk": { "route": "mailbox", "client": "desk" } }));
    let session = Session::start(&sandbox, &[]);
    (sandbox, session)
}

fn open() -> (Sandbox, Session) {
    with_desk(json!({ "mode": "open" }))
}

fn prompt(session: &mut Session, extra: Value) -> Value {
    let mut arguments = json!({ "app": "desk", "prompt": "Hello", "submit": true });
    arguments.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    session.call("send_prompt_to_app", arguments)
}

fn answer(session: &mut Session, message: &str) -> Value {
    let prompt = session.receive("desk");
    session.call("relay_send", json!({ "sender": "desk", "message": message, "reply_to": prompt["id"] }));
    prompt
}

fn unread(session: &mut Session) -> Value {
    session.call("relay_status", json!({ "reader": "desk" }))["unread"].take()
}

#[track_caller]
fn assert_result(result: &Value, status: &str, words: &str) {
    assert!(result["status"] == status && result.to_string().contains(words), "{result:#}");
}

const ONE_TURN: &str = r#"seat("a", "desk").ask("Why?");"#;

#[test]
fn without_leave_a_prompt_waits_for_a_person() {
    for (safety, arguments, why) in [
        (json!({}), json!({}), "the mode is `safe`"),
        (json!({ "mode": "open" }), json!({ "submit": false }), "not asked to submit"),
        (json!({ "mode": "token" }), json!({ "confirm_token": "" }), "sets no `confirm_token`"),
        (
            json!({ "mode": "token", "confirm_token": "sesame" }),
            json!({ "confirm_token": "x" }),
            "does not match",
        ),
    ] {
        let (sandbox, mut session) = with_desk(safety);
        let result = prompt(&mut session, arguments);
        assert_result(&result, "waiting_for_approval", why);
        assert_eq!(unread(&mut session), 0);
        let command = result["waiting_for"][0]["command_for_the_user"].as_str().unwrap();
        sandbox.relay(&command.split(' ').skip(1).collect::<Vec<_>>()).exits(0);
        assert_result(&session.finish(&result["run"]), "submitted", "finished");
        assert_eq!(session.receive("desk")["message"], "Hello");
    }
}

#[test]
fn a_declined_prompt_is_blocked() {
    let (sandbox, mut session) = with_desk(json!({}));
    let run = prompt(&mut session, json!({}))["run"].take();
    sandbox.relay(&["approve", "last", "--no"]).exits(0);
    assert_result(&session.finish(&run), "blocked", "declined");
    assert_eq!(unread(&mut session), 0);
}

#[test]
fn the_right_token_submits_and_is_never_shown_or_stored() {
    let (sandbox, mut session) = with_desk(json!({ "mode": "token", "confirm_token": "sesame" }));
    assert_result(&prompt(&mut session, json!({ "confirm_token": "sesame" })), "submitted", "desk");
    assert_eq!(unread(&mut session), 1);
    assert!(!session.call("list_apps", json!({})).to_string().contains("sesame"));
    assert_eq!(sandbox.files_holding("sesame").len(), 1);
}

#[test]
fn a_secret_is_blocked_before_anything_is_asked_or_sent() {
    let (sandbox, mut session) = with_desk(json!({}));
    let result =
        prompt(&mut session, json!({ "prompt": format!("use {}", secret()), "request_key": secret() }));
    assert_result(&result, "blocked", "holds a secret");
    assert_eq!((&result["ok"], unread(&mut session)), (&json!(false), json!(0)));
    assert!(!result.to_string().contains(&secret()) && sandbox.files_holding(&secret()).is_empty());
    assert_result(&prompt(&mut session, json!({ "app": "dsek" })), "blocked", "did you mean `desk`");
}

#[test]
fn a_long_reply_comes_in_pages() {
    let (sandbox, mut session) = open();
    let (mut desk, reply) = (Session::start(&sandbox, &[]), "長い \"答え\"\n".repeat(5000));
    let mut page = std::thread::scope(|scope| {
        scope.spawn(|| answer(&mut desk, &reply));
        prompt(&mut session, json!({ "wait_for_reply": true }))
    });
    let mut joined = String::new();
    loop {
        assert!(page["status"] == "answered" && page.to_string().len() < 40_000);
        joined += page["reply"].as_str().unwrap();
        let Some(offset) = page.get("next_offset") else { break };
        page = session.call("wait_relay", json!({ "run": page["run"], "offset": offset }));
    }
    assert!(joined == reply);
}

#[test]
fn a_run_outlives_its_client_and_its_key_finds_it_again() {
    let (sandbox, mut session) = open();
    let start = json!({ "topic": "猫と犬", "inputs": { "rounds": 1.0 }, "seats": { "pro": "desk", "con": "desk" }, "submit": true, "request_key": "k" });
    let run = session.call("start_relay", start.clone())["run"].take();
    drop(session);

    let mut session = Session::start(&sandbox, &[]);
    let again = session.call("start_relay", start);
    assert_eq!(again["run"], run);
    assert_result(&again, "running", "Nothing new was started");
    assert_eq!(session.call("wait_relay", json!({ "run": run, "timeout_sec": 0.05 }))["status"], "running");
    for reply in ["For.", "Against.", "Both."] {
        answer(&mut session, reply);
    }
    let ended = session.finish(&run);
    assert_eq!([&ended["status"], &ended["summary"], &ended["summary_by"]], ["finished", "Both.", "pro"]);
    assert!(std::path::Path::new(ended["transcript_file"].as_str().unwrap()).starts_with(sandbox.home()));
    assert_result(
        &session.call("wait_relay", json!({ "run": "last", "transcript": true })),
        "finished",
        "Against.",
    );
    assert_eq!(session.call("search_relays", json!({ "query": "against." }))["hits"][0]["run"], run);
    assert_eq!(column(&session.call("search_relays", json!({}))["runs"], "topic"), ["猫と犬"]);
}

#[test]
fn scripts_come_from_relay_home_and_nowhere_else() {
    let (sandbox, mut session) = open();
    sandbox
        .write(sandbox.home().join("scripts/私の.rhai"), format!("// Mine.\ninput(\"depth\", 2);{ONE_TURN}"));
    let outside = sandbox.write("other.rhai", ONE_TURN);
    let listed = session.call("list_apps", json!({}));
    let mine = json!({ "name": "私の.rhai", "about": "Mine.", "seats": { "a": ["desk"] }, "inputs": { "depth": "2" } });
    assert!(listed["scripts"].as_array().unwrap().contains(&mine), "{listed:#}");
    assert!(
        listed["apps"].as_array().unwrap().iter().any(|app| app["name"] == "desk" && app["ready"] == true)
    );

    let run = session.call("start_relay", json!({ "script": "私の", "rehearse": true }))["run"].take();
    assert_eq!(session.finish(&run)["status"], "finished");
    for (script, cause) in [
        (json!(outside), "outside RELAY_HOME"),
        (json!("../work/other.rhai"), "outside RELAY_HOME"),
        (json!("other.rhai"), "no script"),
        (json!("config/safety.json"), "no script"),
    ] {
        assert!(session.refusal("start_relay", json!({ "script": script })).contains(cause), "{script}");
    }
    assert!(session.refusal("start_relay", json!({ "source": "let = ;" })).contains("inline:1:"));
}

#[test]
fn a_client_cannot_raise_a_limit_grant_access_or_approve() {
    let (_sandbox, mut session) = with_desk(json!({ "mode": "open", "limits": { "rounds": 2 } }));
    let endless = r#"limits(#{ rounds: 99 }); let a = seat("a", "desk"); loop { a.ask("More."); }"#;
    let started =
        session.call("start_relay", json!({ "source": endless, "max_rounds": 99, "rehearse": true }));
    let ended = session.finish(&started["run"]);
    assert_eq!((&ended["status"], &ended["turns"]), (&json!("limit"), &json!(2)));

    let editing = r#"seat("a", "desk", #{ access: "edit" }).ask("Edit.");"#;
    assert!(session.refusal("start_relay", json!({ "source": editing, "submit": true })).contains("access"));
    assert!(
        session
            .refusal("start_relay", json!({ "source": editing, "allow": "edit" }))
            .contains("unknown field")
    );

    let asking = r#"let a = seat("a", "desk"); if approve("Go?") { a.ask("Go."); }"#;
    let waiting = session.call("start_relay", json!({ "source": asking, "submit": true }));
    assert_result(&waiting, "waiting_for_approval", "Go?");
    assert_result(&session.call("stop_relay", json!({ "run": waiting["run"] }))["runs"][0], "stopped", "");
    assert_eq!(unread(&mut session), 0);
}

#[test]
fn the_hourly_limit_counts_across_processes() {
    let (sandbox, mut session) =
        with_desk(json!({ "mode": "open", "limits": { "mcp_submits_per_hour": 3 } }));
    let results = std::thread::scope(|scope| {
        let clients = [(); 5].map(|()| scope.spawn(|| prompt(&mut Session::start(&sandbox, &[]), json!({}))));
        clients.map(|client| client.join().unwrap())
    });
    assert_eq!(results.iter().filter(|result| result["status"] == "submitted").count(), 3, "{results:#?}");
    assert_result(&prompt(&mut session, json!({})), "blocked", "mcp_submits_per_hour");
    assert!(session.refusal("start_relay", json!({ "source": ONE_TURN })).contains("mcp_submits_per_hour"));
    session.send("code", "Plain mail is always delivered.");
    sandbox.relay(&["send", "desk", "So is a person's prompt."]).exits(0);

    let ledger = rusqlite::Connection::open(sandbox.home().join("relay.db")).unwrap();
    let earlier = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(61);
    ledger.execute("UPDATE runs SET started_at = ?", [earlier.to_string()]).unwrap();
    assert_result(&prompt(&mut session, json!({})), "submitted", "");
}

#[test]
fn stopping_everything_halts_an_exchange_until_a_person_lifts_it() {
    let (sandbox, mut session) = open();
    sandbox.relay(&["stop"]).exits(0);
    assert_result(&prompt(&mut session, json!({})), "submitted", "");
    sandbox.relay(&["stop"]).exits(0);
    assert_result(&prompt(&mut Session::start(&sandbox, &[]), json!({})), "blocked", "halted");
    sandbox.relay(&["mcp", "--lift-halt"]).exits(0);

    let run = session.call("start_relay", json!({ "source": ONE_TURN, "submit": true }))["run"].take();
    assert_eq!(session.call("stop_relay", json!({}))["mcp_halted"], true);
    let ended = session.finish(&run);
    assert_eq!([&ended["status"], &ended["summary_by"]], ["stopped", "relay"]);
}

#[test]
fn a_server_started_by_a_seat_starts_nothing() {
    let sandbox = open().0.env("RELAY_RUN", "abc");
    assert_result(&prompt(&mut Session::start(&sandbox, &[]), json!({})), "blocked", "is a seat");
    sandbox.relay(&["mcp", "--lift-halt"]).exits(2);
}
