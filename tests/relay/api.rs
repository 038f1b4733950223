mod counts;
mod live;
mod ollama;

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    harness::{Output, Sandbox, column},
    model_server::{ModelServer, Serve, reply},
};

const PROTOCOLS: [&str; 3] = ["openai", "anthropic", "gemini"];
const KEY: &str = "plain-words-for-a-key";

fn sandbox(server: &ModelServer, more: Value) -> Sandbox {
    let mut app = server.app("small");
    app.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Sandbox::new().apps(json!({ "model": app })).env("MODEL_KEY", KEY)
}

fn send(server: &ModelServer, more: Value) -> Output {
    sandbox(server, more).relay(&["send", "model", "hello", "--json"])
}

fn turn(output: &Output) -> Value {
    output.json()["turns"][0].clone()
}

fn events(events: &[&str]) -> Serve {
    let body = events.iter().map(|event| format!("data: {event}\r\n\r\n")).collect();
    Serve::Raw(200, "Content-Type: text/event-stream".into(), body)
}

#[test]
fn a_key_that_was_written_into_the_config_is_not_shown() {
    let key = "0f9e8d7c6b5a4031".repeat(2);
    for more in [
        json!({ "api_key": format!("sk-{key}") }),
        json!({ "api_key_env": key }),
        json!({ "max_tokens": key }),
        json!({ "base_url": format!("https://me:{}@a.test", &key[..8]) }),
    ] {
        let output = send(&ModelServer::counting(), more).exits(2).says("apps.json");
        assert!(!output.stderr.contains(&key[..8]), "{}", output.stderr);
    }
}

#[test]
fn an_error_counts_wherever_it_stands_and_letter_case_nowhere() {
    let half = r#"{"choices":[{"delta":{"content":"Half"}}]}"#;
    let whole = r#"{"error":"","choices":[{"message":{"content":"Yes"},"finish_reason":"STOP"}]}"#;
    for (serve, state) in [
        (events(&[half, r#"{"choices":[{"delta":{},"error":{"message":"lost"}}]}"#, "[DONE]"]), "partial"),
        (Serve::Raw(200, "Content-Type: Application/JSON".into(), whole.into()), "answered"),
    ] {
        let server = ModelServer::start(move |_| serve.clone());
        assert_eq!(turn(&send(&server, json!({})))["state"], state);
    }
}

#[test]
fn each_protocol_carries_the_key_role_model_effort_and_history() {
    let script = r#"let a = seat("a", "model", #{role: "judge", model: "big", effort: "high"});
        a.ask("一"); a.ask("two");"#;
    for (protocol, path, header, role, effort) in [
        ("openai", "/v1/chat/completions", "authorization", "/messages/0/content", "/reasoning_effort"),
        ("anthropic", "/v1/messages", "x-api-key", "/system", "/output_config/effort"),
        (
            "gemini",
            "/v1/models/big:streamGenerateContent?alt=sse",
            "x-goog-api-key",
            "/systemInstruction/parts/0/text",
            "/generationConfig/thinkingConfig/thinkingLevel",
        ),
    ] {
        let server = ModelServer::counting();
        let settings = json!({ "protocol": protocol, "api_key_env": "MODEL_KEY", "price": { "input": 2, "output": 15 } });
        let sandbox = sandbox(&server, settings).script(script);
        let run = sandbox.run(&[]).exits(0).json();
        let call = &server.calls()[1];
        assert_eq!((&*call.path, call.model()), (path, "big"));
        assert!(call.headers[header].ends_with(KEY) && sandbox.files_holding(KEY).is_empty());
        assert_eq!(
            (call.body.pointer(role), call.body.pointer(effort)),
            (Some(&json!("judge")), Some(&json!("high")))
        );
        assert!(call.messages().ends_with(&["一", "REPLY-1", "two"]), "{call:?}");
        assert_eq!(column(&run["turns"], "reply"), ["REPLY-1", "REPLY-2"]);
        let usage = &run["turns"][0]["usage"];
        assert_eq!(
            [&usage["input_tokens"], &usage["output_tokens"], &usage["cost"]],
            [&json!(100), &json!(20), &json!(0.0005)]
        );
    }
}

#[test]
fn a_reply_that_breaks_or_hits_the_length_limit_is_partial() {
    for protocol in PROTOCOLS {
        for serve in [Serve::CutOff("so far".into()), Serve::TooLong("so far".into())] {
            let server = ModelServer::start(move |_| serve.clone());
            let turn = turn(&send(&server, json!({ "protocol": protocol })).exits(1));
            assert_eq!((&turn["state"], &turn["reply"]), (&json!("partial"), &json!("so far")), "{protocol}");
            assert_eq!(server.calls().len(), 1);
        }
    }
}

#[test]
fn streams_are_read_as_the_vendors_send_them() {
    let openai = r#"{"model":"m1","choices":[{"delta":{"reasoning_content":"hm","content":"Yes"},"finish_reason":null}]}"#;
    let anthropic = [
        r#"{"type":"message_start","message":{"model":"m1","content":[],"usage":{"input_tokens":5,"output_tokens":1}}}"#,
        r#"{"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"hm"}}"#,
        r#"{"type":"ping"}"#,
        r#"{"type":"content_block_delta","delta":{"type":"text_delta","text":"Yes"}}"#,
    ];
    let gemini = r#"{"modelVersion":"m1","candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"Yes"}]}}]}"#;
    let unstreamed = r#"{"model":"m1","choices":[{"message":{"content":"Yes"},"finish_reason":"stop"}]}"#;
    let then = |last| events(&[&anthropic[..], &[last]].concat());
    for (protocol, serve, state) in [
        ("openai", events(&[openai, "[DONE]"]), "answered"),
        ("openai", Serve::Raw(200, "Content-Type: application/json".into(), unstreamed.into()), "answered"),
        ("openai", events(&[openai]), "partial"),
        ("openai", events(&[openai, "{broken", "[DONE]"]), "partial"),
        ("openai", events(&[openai, r#"{"object":"error","message":"died"}"#, "[DONE]"]), "partial"),
        ("openai", events(&[openai, "{}\nevent: error", "[DONE]"]), "partial"),
        ("openai", events(&[&format!("{openai}\n\nerror: {{}}"), "[DONE]"]), "partial"),
        ("openai", events(&[openai, r#"{"error":{"message":"no memory"}}"#, "[DONE]"]), "partial"),
        (
            "openai",
            events(&[openai, r#"{"choices":[{"finish_reason":"content_filter"}]}"#, "[DONE]"]),
            "partial",
        ),
        ("anthropic", then(r#"{"type":"message_delta","delta":{"stop_reason":"end_turn"}}"#), "answered"),
        ("anthropic", then(r#"{"type":"message_delta","delta":{"stop_reason":"refusal"}}"#), "partial"),
        ("anthropic", then(r#"{"type":"error","error":{"message":"Overloaded"}}"#), "partial"),
        ("gemini", events(&[gemini, r#"{"candidates":[{"finishReason":"STOP"}]}"#]), "answered"),
        ("gemini", events(&[gemini, r#"{"candidates":[{"finishReason":"SAFETY"}]}"#]), "partial"),
    ] {
        let about = format!("{serve:?}");
        let turn = turn(&send(&ModelServer::start(move |_| serve.clone()), json!({ "protocol": protocol })));
        assert_eq!(
            [&turn["state"], &turn["reply"], &turn["model"]["observed"]],
            [state, "Yes", "m1"],
            "{about}"
        );
    }
}

#[test]
fn only_a_request_that_was_not_accepted_is_made_again() {
    let quota = Serve::Raw(429, "A: b".into(), r#"{"error":{"code":"insufficient_quota"}}"#.into());
    let daily =
        r#"{"error":{"details":[{"violations":[{"quotaId":"RequestsPerDay"}]},{"retryDelay":"0s"}]}}"#;
    let far_off = Serve::Raw(429, "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT".into(), String::new());
    for (serve, calls, state) in [
        (Serve::Status(429), 4, "failed"),
        (Serve::Status(529), 4, "failed"),
        (Serve::Status(400), 1, "failed"),
        (Serve::Status(500), 1, "failed"),
        (Serve::Status(504), 1, "unknown"),
        (Serve::Close, 1, "unknown"),
        (reply(""), 1, "failed"),
        (quota, 1, "failed"),
        (Serve::Raw(429, "A: b".into(), daily.into()), 1, "failed"),
        (Serve::Raw(500, "x-should-retry: true\r\nRetry-After: 0".into(), String::new()), 4, "failed"),
        (Serve::Raw(529, "x-should-retry: false".into(), String::new()), 1, "failed"),
        (events(&[r#"{"error":{"message":"no memory"}}"#]), 1, "failed"),
        (events(&[r#"{"choices":[{"delta":{"content":"Y"}}]}"#, r#"{"error":{"code":503}}"#]), 1, "partial"),
        (far_off, 1, "failed"),
    ] {
        let about = format!("{serve:?}");
        let server = ModelServer::start(move |_| serve.clone());
        assert_eq!(turn(&send(&server, json!({})).exits(1))["state"], state, "{about}");
        assert_eq!(server.calls().len(), calls, "{about}");
    }
}

#[test]
fn a_retry_waits_as_long_as_the_server_asks() {
    let google = r#"[{"error":{"details":[{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"1.1s"}]}}]"#;
    for (header, body) in
        [("Retry-After: 1", ""), ("retry-after-ms: 1000\r\nRetry-After: 9999", ""), ("A: b", google)]
    {
        let server = ModelServer::start(move |call| match call.number {
            1 => Serve::Raw(429, header.into(), body.into()),
            _ => reply("now"),
        });
        assert_eq!(turn(&send(&server, json!({})).exits(0))["reply"], "now");
        assert!(server.calls()[1].at - server.calls()[0].at >= Duration::from_secs(1), "{header}");
    }
}

#[test]
fn an_overload_before_any_text_is_waited_out() {
    let start = r#"{"type":"message_start","message":{"usage":{"input_tokens":5}}}"#;
    for (protocol, serve) in [
        ("anthropic", events(&[start, "{\"error\":{\"type\":\"overloaded_error\"}}\nevent: error"])),
        ("openai", events(&[r#"{"error":{"code":429,"message":"Slow down"}}"#])),
        (
            "gemini",
            Serve::Raw(200, "Content-Type: application/json".into(), r#"{"error":{"code":503}}"#.into()),
        ),
    ] {
        let server =
            ModelServer::start(move |call| if call.number == 1 { serve.clone() } else { reply("now") });
        assert_eq!(turn(&send(&server, json!({ "protocol": protocol })).exits(0))["reply"], "now");
    }
}

#[test]
fn a_field_that_the_server_refuses_is_changed_once_for_the_seat() {
    let server = ModelServer::start(|call| {
        let refuse =
            |message| Serve::Raw(400, "A: b".into(), json!({ "error": { "message": message } }).to_string());
        match (call.body.get("max_tokens"), call.body.get("cache_control")) {
            (Some(_), _) => {
                refuse("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
            }
            (_, Some(_)) => refuse("cache_control: Extra inputs are not permitted"),
            _ => reply("Yes"),
        }
    });
    let sandbox = sandbox(&server, json!({ "max_tokens": 50, "model": "claude" }));
    sandbox.script(r#"seat("a", "model").ask("Well?");"#).run(&[]).exits(0);
    // Two refusals, the turn and the summary.
    assert_eq!(server.calls().len(), 4);
    assert_eq!(server.calls()[3].body["max_completion_tokens"], 50);
}

#[test]
fn azure_gets_the_key_in_its_own_header() {
    let server = ModelServer::counting();
    let address = server.url().replace("/v1", "/openai/deployments/d?api-version=2024-10-21");
    send(&server, json!({ "base_url": address, "api_key_env": "MODEL_KEY" })).exits(0);
    let call = &server.calls()[0];
    assert_eq!(call.path, "/openai/deployments/d/chat/completions?api-version=2024-10-21");
    assert_eq!(call.headers["api-key"], KEY);
}

#[test]
fn reasoning_in_tags_is_neither_kept_nor_passed_on() {
    let piece = |text| json!({ "choices": [{ "delta": { "content": text } }] }).to_string();
    let pieces = ["<", "think", ">\nI doubt my own side.", "\n</think>\n\n", "Pick SQLite."].map(piece);
    let server = ModelServer::start(move |_| {
        events(&[&pieces[0], &pieces[1], &pieces[2], &pieces[3], &pieces[4], "[DONE]"])
    });
    let sandbox = Sandbox::new().served_by(&server).pair("a.ask(`Which?`); b.ask(`Answer.`);");
    let output = sandbox.run(&[]).exits(0).prints("Left out the model's reasoning");
    assert_eq!(turn(&output)["reply"], "Pick SQLite.");
    assert!(sandbox.files_holding("doubt").is_empty() && !output.stderr.contains("doubt"));
    assert!(server.calls().iter().all(|call| !call.body.to_string().contains("doubt")));
}

#[test]
fn reasoning_alone_is_no_reply() {
    for (serve, cause) in
        [(reply("<think>Hm.</think>\n"), "no reply"), (Serve::TooLong("<think>Hm".into()), "max_tokens")]
    {
        let turn = turn(&send(&ModelServer::start(move |_| serve.clone()), json!({})).exits(1).says(cause));
        assert_eq!((&turn["state"], &turn["reply"]), (&json!("failed"), &Value::Null));
    }
}

#[test]
fn the_key_follows_no_redirect_and_is_never_quoted() {
    let elsewhere = ModelServer::counting();
    let location = format!("Location: {}/chat/completions", elsewhere.url());
    let server = ModelServer::start(move |_| Serve::Raw(307, location.clone(), format!("moved, {KEY}")));
    let sandbox = sandbox(&server, json!({ "api_key_env": "MODEL_KEY" }));
    let output = sandbox.relay(&["send", "model", "hello"]).exits(1).says("follows no redirect");
    assert!(
        elsewhere.calls().is_empty() && !output.stderr.contains(KEY) && sandbox.files_holding(KEY).is_empty()
    );
}

#[test]
fn a_key_that_the_model_repeats_is_masked() {
    let server = ModelServer::start(|_| reply(format!("{} {KEY}.", "a".repeat(55))));
    let sandbox = sandbox(&server, json!({ "api_key_env": "MODEL_KEY" }));
    sandbox
        .relay(&["send", "model", "hello", "--json"])
        .exits(0)
        .prints("a [masked API key].")
        .prints("own API key");
    assert!(sandbox.files_holding(KEY).is_empty());
}

#[test]
fn a_reply_past_the_size_limit_is_not_read_to_its_end() {
    let server = ModelServer::start(|_| Serve::Stall("語".repeat(500)));
    let sandbox = sandbox(&server, json!({})).safety(json!({ "limits": { "reply_bytes": 100 } }));
    assert_eq!(
        turn(&sandbox.relay(&["send", "model", "hello", "--json"]).exits(3))["reply"],
        "語".repeat(33)
    );
}

#[test]
fn a_price_applies_even_when_the_server_counts_no_tokens() {
    let server = ModelServer::start(|_| events(&[r#"{"choices":[{"delta":{"content":"Yes"}}]}"#, "[DONE]"]));
    let usage = &turn(&send(&server, json!({ "price": { "input": 1, "output": 1 } })).exits(0))["usage"];
    assert!(usage["estimated"] == true && usage["cost"].as_f64().unwrap() > 0.0, "{usage}");
    assert_eq!(turn(&send(&server, json!({})))["usage"]["cost"], Value::Null);
}

#[test]
fn an_app_that_cannot_work_is_refused_with_the_cause() {
    let server = ModelServer::counting();
    for (settings, cause) in [
        (json!({ "api_key_env": "NO_SUCH_KEY" }), "NO_SUCH_KEY is not set"),
        (json!({ "base_url": "localhost:11434" }), "expected an address"),
        (json!({ "model": null }), "names no model"),
        (json!({ "protocol": "antropic" }), "did you mean `anthropic`"),
    ] {
        send(&server, settings).exits(2).says(cause);
    }
    assert!(server.calls().is_empty());
}
