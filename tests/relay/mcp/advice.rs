//! The next steps in a client's errors are ones that it can take.

use serde_json::json;

use super::{ONE_TURN, open, secret};

#[test]
fn errors_and_warnings_name_tools_and_their_arguments_not_flags() {
    let (sandbox, mut session) = open();
    let _sandbox = sandbox.apps(json!({
        "desk": { "route": "mailbox", "client": "desk" },
        "gone": { "route": "command", "command": ["no-such-program"] },
    }));
    let (start, send) = ("start_relay", "send_prompt_to_app");
    let rehearsal = |source: &str| json!({ "source": source, "rehearse": true });
    for (tool, arguments, step) in [
        ("wait_relay", json!({ "run": "last" }), "start one with start_relay"),
        ("wait_relay", json!({ "run": "nothing" }), "search_relays lists them"),
        (send, json!({ "app": "dsek", "prompt": "Hello" }), "list_apps lists the apps"),
        (send, json!({ "app": "gone", "prompt": "Hello" }), "name another app (list_apps shows"),
        (send, json!({ "app": "desk", "prompt": secret() }), "remove it; if it is no secret, the user can"),
        (send, json!({ "app": "desk", "prompt": "Hello" }), "not asked to submit (`submit`)"),
        (start, json!({ "rehearse": true }), "give it as `topic`"),
        (start, rehearsal(r#"input("size");"#), "give it in `inputs`"),
        (start, json!({ "topic": "Tea", "inputs": { "rounds": "many" } }), "set `rounds` in `inputs` to 3"),
        (start, json!({ "source": ONE_TURN, "seats": { "b": "desk" } }), "`seats` names `b`"),
        (start, json!({ "source": ONE_TURN, "seats": { "a": "gone" } }), "`seats` in start_relay"),
        (start, json!({ "source": ONE_TURN, "max_rounds": 99 }), "`max_rounds` 99 is above"),
        (
            start,
            json!({ "source": ONE_TURN, "rehearse": true, "inputs": { "size": 1 } }),
            "the input `size` is unused",
        ),
    ] {
        let result = session.call(tool, arguments).to_string();
        assert!(
            result.contains(step) && !result.replace(" --request", "").contains(" --"),
            "{step}: {result}"
        );
    }
    let access = json!({ "source": r#"seat("a", "desk", #{access: "read"}).ask("Why?");"# });
    assert!(session.refusal(start, access).contains("no tool grants access"));
    session.call("stop_relay", json!({}));
}

#[test]
fn a_digest_names_the_clients_argument_and_quotes_the_run_as_written() {
    let (_sandbox, mut session) = open();
    let run =
        session.call("start_relay", json!({ "topic": "--max-cost 5", "rehearse": true, "max_tokens": 1 }));
    let digest = session.finish(&run["run"])["summary"].to_string();
    assert!(digest.contains("set by `max_tokens` 1") && digest.contains("Topic: --max-cost 5"), "{digest}");
}

#[cfg(unix)]
#[test]
fn an_apps_own_error_is_passed_on_as_written() {
    let (sandbox, mut session) = open();
    let complaint = "unknown option --max-tokens 500; see `relay doctor` lists the apps";
    let command = json!(["sh", "-c", format!("echo '{complaint}' >&2; exit 2")]);
    let _sandbox = sandbox.apps(json!({ "strict": { "route": "command", "command": command } }));
    let arguments = json!({ "source": ONE_TURN, "seats": { "a": "strict" }, "submit": true });
    let run = session.call("start_relay", arguments);
    let reason = session.finish(&run["run"])["reason"].to_string();
    assert!(reason.contains(complaint), "{reason}");
}
