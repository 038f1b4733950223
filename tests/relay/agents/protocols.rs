//! Agents played by shell scripts: those that cannot be installed, and behaviour that real ones seldom show.

use serde_json::{Value, json};

use crate::{
    conversation::files::{PDF, PNG, png},
    harness::{Sandbox, column},
};

/// A sandbox in which the seat `a` is an agent of `kind`, played by `shell`, and the script goes on with `body`.
fn playing(kind: &str, shell: &str, options: &str, body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let log = sandbox.work().join("log");
    sandbox.write(
        sandbox.home().join("agent.sh"),
        format!("log='{}'\necho \"$*\" >> \"$log\"\n{shell}", log.display()),
    );
    sandbox
        .apps(json!({ "played": { "route": "agent", "agent": kind, "command": ["sh", "agent.sh"] } }))
        .script(&format!("let a = seat(\"a\", \"played\", #{{{options}}});\n{body}"))
}

/// A shell command that prints these events.
fn print(events: &[Value]) -> String {
    events.iter().map(|event| format!("printf '%s\\n' '{event}'\n")).collect()
}

fn agy_step(step: Value) -> Value {
    json!({ "event": "step_update", "step_update": step })
}

fn agy_result(status: &str, response: &str) -> Value {
    let usage = json!({ "input_tokens": 999, "output_tokens": 999 });
    json!({ "event": "result", "result": { "conversation_id": "c-1", "status": status, "response": response, "usage": usage } })
}

/// An `agy` that answers every prompt with `events`.
fn agy(events: &[Value]) -> String {
    let start = print(&[json!({ "event": "init", "conversation_id": "c-1" })]);
    format!("{start}while read -r line; do printf '%s\\n' \"$line\" >> \"$log\"\n{}done", print(events))
}

#[test]
fn agy_is_driven_as_its_users_report() {
    let usage = json!({ "input_tokens": 30, "output_tokens": 4 });
    let step = agy_step(
        json!({ "step_type": "agent_response", "state": "DONE", "text_delta": "はい", "usage": usage }),
    );
    let shell = agy(&[step, agy_result("SUCCESS", "はい")]);
    let sandbox =
        playing("agy", &shell, r#"model: "m", effort: "high""#, r#"a.ask("一\n二"); a.ask("Again.");"#);
    let run = sandbox.run(&[]).exits(0).json();
    assert_eq!(column(&run["turns"], "reply"), ["はい"; 2]);
    let turn = &run["turns"][1];
    assert_eq!((&turn["session"], &turn["usage"]["input_tokens"]), (&json!("c-1"), &json!(30)));
    assert_eq!(
        (&turn["model"], &turn["access_enforced"]),
        (&json!({ "requested": "m", "observed": null }), &json!(false))
    );
    let log = sandbox.read("log");
    let lines: Vec<_> = log.lines().collect();
    assert!(lines[0].ends_with("--mode plan --sandbox --model m --effort high"), "{log}");
    assert_eq!(lines[1], r#"{"event":"user","message":{"content":"一\n二"}}"#);
    assert_eq!(lines.len(), 4, "one process takes both prompts and the summary's");
}

#[test]
fn a_denied_tool_makes_the_reply_blocked() {
    let denied = agy_step(
        json!({ "step_type": "tool", "tool_info": { "error": { "message": "user denied permission" } } }),
    );
    let shell = agy(&[denied, agy_result("SUCCESS", "I could not.")]);
    playing("agy", &shell, "", r#"assert(a.ask("Do it.").status == "blocked", "not blocked");"#)
        .run(&[])
        .exits(0);
}

#[test]
fn only_a_whole_reply_is_an_answer() {
    let half = || agy_step(json!({ "step_type": "agent_response", "text_delta": "Half" }));
    let tool = agy_step(json!({ "step_type": "tool", "tool_name": "write_file" }));
    for (shell, state, cause) in [
        ("read -r line".into(), "unknown", "exited with code 0 without a reply"),
        ("echo 'flag provided but not defined: -mode' >&2; exit 2".into(), "failed", "update both"),
        (agy(&[agy_result("SUCCESS", " ")]), "failed", "empty reply"),
        (agy(&[agy_result("ERROR", "quota exhausted")]), "failed", "out of quota"),
        (agy(&[tool, agy_result("ERROR", "quota exhausted")]), "unknown", "out of quota"),
        (agy(&[half(), agy_result("ERROR", "stream broke")]), "partial", "stream broke"),
        (format!("read -r line\n{}", print(&[half()])), "partial", "without a reply"),
        (r#"read -r line; echo '{"event": "res'; read -r line"#.into(), "unknown", "not JSON"),
    ] {
        let sandbox = playing("agy", &shell, r#"access: "edit""#, r#"a.ask("Speak.");"#);
        let run = sandbox.run(&["--allow", "edit"]).exits(1).says(cause).json();
        assert_eq!(run["turns"][0]["state"], state, "{cause}");
    }
}

#[test]
fn an_endless_reply_is_cut_at_the_limit() {
    let more = print(&[agy_step(json!({ "step_type": "agent_response", "text_delta": "more " }))]);
    let sandbox = playing("agy", &format!("while :; do {more}done"), "", r#"a.ask("Speak.");"#);
    sandbox.safety(json!({ "limits": { "reply_bytes": 1000 } })).run(&[]).exits(3).says("reply_bytes");
}

#[test]
fn a_silent_agent_is_given_up_at_the_turn_limit() {
    let sandbox = playing("agy", "sleep 600", "", r#"a.ask("Speak.");"#)
        .safety(json!({ "limits": { "turn_minutes": 0.01 } }));
    assert_eq!(sandbox.run(&[]).exits(3).says("turn_minutes").json()["turns"][0]["state"], "unknown");
}

#[test]
fn a_result_that_nobody_asked_for_is_not_the_next_reply() {
    // One write, so that both have arrived before the next prompt.
    let both = format!("{}\n{}", agy_result("SUCCESS", "Asked for."), agy_result("SUCCESS", "Stray."));
    let sandbox = playing(
        "agy",
        &format!("while read -r line; do echo '{both}'; done"),
        "",
        r#"a.ask("1"); a.ask("2");"#,
    );
    assert_eq!(column(&sandbox.run(&[]).exits(0).json()["turns"], "reply"), ["Asked for."; 2]);
}

/// An ACP agent that asks permission for `call`, and then replies with the option that it was given.
fn acp(call: Value) -> String {
    let result = |id, result| print(&[json!({ "jsonrpc": "2.0", "id": id, "result": result })]);
    let update =
        |update| json!({ "method": "session/update", "params": { "sessionId": "s-1", "update": update } });
    let say = |text| {
        print(&[update(
            json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": text } }),
        )])
    };
    let options =
        ["allow_always", "allow_once", "reject_once"].map(|kind| json!({ "optionId": kind, "kind": kind }));
    let ask = json!({ "id": "p", "method": "session/request_permission", "params": { "toolCall": call, "options": options } });
    let cost =
        update(json!({ "sessionUpdate": "usage_update", "cost": { "amount": 0.25, "currency": "USD" } }));
    let steps = [
        result(1, json!({ "protocolVersion": 1 })),
        result(2, json!({ "sessionId": "s-1" })),
        [say("Let me see."), print(&[json!({ "id": "f", "method": "fs/write_text_file" })])].concat(),
        print(&[ask]),
        [say("Final."), print(&[cost]), result(3, json!({ "stopReason": "end_turn" }))].concat(),
    ];
    steps.map(|step| format!("read -r line; printf '%s\\n' \"$line\" >> \"$log\"\n{step}")).concat()
}

#[test]
fn an_acp_agent_is_permitted_what_the_seat_is() {
    for (access, kind, path, answer) in [
        ("none", "read", "a", "reject_once"),
        ("read", "read", "a", "allow_once"),
        ("read", "edit", "a", "reject_once"),
        ("edit", "edit", "a", "allow_once"),
        ("edit", "edit", "../a", "reject_once"),
        ("edit", "execute", "a", "reject_once"),
        ("full", "execute", "a", "allow_once"),
    ] {
        let shell = acp(json!({ "toolCallId": "t", "kind": kind, "locations": [{ "path": path }] }));
        let sandbox = playing("acp", &shell, &format!("access: {access:?}"), r#"a.ask("Do it.");"#);
        let turn = sandbox.run(&["--allow", access]).exits(0).json()["turns"][0].take();
        assert_eq!((&turn["reply"], &turn["usage"]["cost"]), (&json!("Final."), &json!(0.25)));
        assert_eq!(turn["status"] == "blocked", answer == "reject_once");
        let log = sandbox.read("log");
        assert!(
            log.contains(&format!(r#""optionId":"{answer}""#)) && log.contains("-32601"),
            "{access} {kind}: {log}"
        );
    }
}

#[test]
fn an_acp_agent_gets_an_image_if_it_says_that_it_reads_them() {
    for (reads_images, file, code) in [(true, "shot.png", 0), (false, "shot.png", 2), (true, "paper.pdf", 2)]
    {
        let said = format!(r#""agentCapabilities":{{"promptCapabilities":{{"image":{reads_images}}}}}"#);
        let shell = acp(json!({ "toolCallId": "t" })).replace(r#""protocolVersion":1"#, &said);
        let sandbox = playing("acp", &shell, "", r#"a.ask("Look.");"#);
        sandbox.write("shot.png", png());
        sandbox.write("paper.pdf", PDF);
        sandbox.relay(&["send", "played", "Look.", "--wait", "--file", file]).exits(code);
        let log = sandbox.read("log");
        let counts = ["initialize", "session/prompt", PNG].map(|part| log.matches(part).count());
        assert_eq!(counts, if code == 0 { [1, 1, 1] } else { [1, 0, 0] }, "{log}");
    }
}

/// Runs one turn of an ACP agent that says `chunks` and ends its turn with `result`.
fn acp_turn(chunks: &[&str], mut result: Value) -> Value {
    result["stopReason"] = "end_turn".into();
    let say = |text: &&str| {
        let update =
            json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": text } });
        json!({ "method": "session/update", "params": { "sessionId": "s-1", "update": update } })
    };
    let steps = [
        vec![json!({ "id": 1, "result": {} })],
        vec![json!({ "id": 2, "result": { "sessionId": "s-1" } })],
        chunks.iter().map(say).chain([json!({ "id": 3, "result": result })]).collect(),
    ];
    let shell = steps.map(|events| format!("read -r line\n{}", print(&events))).concat();
    playing("acp", &shell, "", "").relay(&["send", "played", "Speak.", "--wait", "--json"]).json()["turns"][0]
        .take()
}

#[test]
fn an_error_before_end_turn_is_no_answer() {
    let marked = json!({ "_meta": { "codebuddy.ai/errorMessage": "429 out of quota" } });
    for (chunks, result, state, reply, cause) in [
        (
            &["Half.\n\nError: T: [resource_exhausted] Error"][..],
            json!({}),
            "partial",
            json!("Half.\n\n"),
            "resource_exhausted",
        ),
        (&["HTTP 401: no key"], json!({}), "failed", Value::Null, "HTTP 401"),
        (&["Half."], marked.clone(), "partial", json!("Half."), "429"),
        (
            &["Please top up your account."],
            json!({ "usage": { "inputTokens": 0, "outputTokens": 0 } }),
            "partial",
            json!("Please top up your account."),
            "may be an error",
        ),
        (
            &["It", " is", " be", "cause", "\n\n接続が切れました。再試行してください。"],
            json!({}),
            "partial",
            json!("It is because\n\n接続が切れました。再試行してください。"),
            "接続が切れました",
        ),
        (&[], marked, "failed", Value::Null, "429"),
    ] {
        let turn = acp_turn(chunks, result);
        assert_eq!((&turn["state"], &turn["reply"]), (&json!(state), &reply));
        assert!(turn["problem"].to_string().contains(cause), "{turn}");
    }
    assert_eq!(acp_turn(&["Error: ", "the premise is false."], json!({}))["state"], "answered");
}

#[test]
fn an_acp_agents_cached_tokens_and_thoughts_count_once() {
    for (input, output, total) in [
        (30, 6, json!(110)),
        (30, 10, json!(110)),
        (100, 6, json!(110)),
        (100, 10, json!(110)),
        (30, 6, Value::Null),
    ] {
        let usage = json!({
            "inputTokens": input, "cachedReadTokens": 40, "cachedWriteTokens": 30,
            "outputTokens": output, "thoughtTokens": 4, "totalTokens": total,
        });
        let counted = &acp_turn(&["Yes."], json!({ "usage": usage }))["usage"];
        assert_eq!(
            [&counted["input_tokens"], &counted["cached_tokens"], &counted["output_tokens"]],
            [100, 40, 10],
            "{usage}"
        );
    }
}

#[test]
fn an_agents_cost_counts_toward_the_limit() {
    let sandbox = playing("acp", &acp(json!({})), "", r#"a.ask("First."); a.ask("Second.");"#);
    sandbox.run(&["--max-cost", "0.2"]).exits(3).says("cost");
    assert!(!sandbox.read("log").contains("Second."));
}

#[test]
fn an_agent_that_exits_after_its_reply_is_started_again_in_its_session() {
    let shell = format!("read -r line; printf %s '{}'", agy_result("SUCCESS", "Once."));
    let sandbox = playing("agy", &shell, "", r#"a.ask("First."); a.ask("Second.");"#);
    assert_eq!(column(&sandbox.run(&[]).exits(0).json()["turns"], "reply"), ["Once."; 2]);
    assert!(sandbox.read("log").contains("--conversation c-1"));
}

#[test]
fn a_model_that_cannot_be_chosen_is_not_replaced_by_another() {
    let sandbox = playing("acp", &acp(json!({})), r#"model: "big""#, r#"a.ask("Speak.");"#);
    sandbox.run(&[]).exits(1).says("no choice of model");
    assert!(!sandbox.read("log").contains("Speak."));
}

#[test]
fn a_seat_that_cannot_be_filled_sends_nothing() {
    let sandbox =
        Sandbox::new().env("PATH", "/nowhere").apps(json!({ "bare": { "route": "agent", "agent": "acp" } }));
    sandbox
        .relay(&["send", "claude-code", "Speak."])
        .exits(2)
        .says("npm install -g @anthropic-ai/claude-code");
    sandbox.relay(&["send", "bare", "Speak."]).exits(2).says("has no command");
    for command in [json!(["codex", "--oss"]), json!(["npx", "-y", "@openai/codex", "-c", "a=b", "--oss"])] {
        let local =
            Sandbox::new().env("PATH", "/nowhere").apps(json!({ "codex-cli": { "command": command } }));
        local.relay(&["send", "codex-cli", "Speak."]).exits(2).says("`--oss`").says("model_provider");
    }
    playing("agy", "", r#"model: "--yolo""#, r#"a.ask("Speak.");"#).run(&[]).exits(2).says("leading `-`");
    let missing = playing("agy", "", r#"access: "read", dir: "missing""#, r#"a.ask("Speak.");"#);
    missing.run(&["--allow", "read"]).exits(2).says("no folder");
}
