//! Token counts, prices, the cache, and prompts that a server cuts.

use serde_json::{Value, json};

use super::{events, sandbox, send, turn};
use crate::{
    harness::column,
    model_server::{ModelServer, Serve, reply},
};

fn counted(usage: Value) -> Serve {
    let event =
        json!({ "choices": [{ "delta": { "content": "Yes" }, "finish_reason": "stop" }], "usage": usage });
    events(&[&event.to_string(), "[DONE]"])
}

#[test]
fn every_token_and_every_charge_is_counted() {
    let anthropic = r#"{"type":"message_delta","delta":{"text":"Yes","stop_reason":"end_turn"},"usage":{"input_tokens":100,"cache_read_input_tokens":1000,"cache_creation_input_tokens":200,"output_tokens":10}}"#;
    let gemini = r#"{"candidates":[{"content":{"parts":[{"text":"Yes"}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":80,"candidatesTokenCount":4,"thoughtsTokenCount":6}}"#;
    let openai = |mut usage: Value| {
        (usage["prompt_tokens"], usage["completion_tokens"]) = (json!(100), json!(10));
        counted(usage)
    };
    let reasoning = |tokens| json!({ "reasoning_tokens": tokens });
    let vendor = json!({ "upstream_inference_cost": 400e-6 });
    // The price is 1 for input and 10 for output, so each cost is in millionths of a dollar.
    for (protocol, serve, cached_price, output, cached, cost) in [
        ("anthropic", events(&[anthropic]), None, 10, Some(1000), 100 + 100 + 250 + 100),
        ("gemini", events(&[gemini]), Some(0.25), 10, Some(80), 20 + 20 + 100),
        (
            "openai",
            openai(json!({ "prompt_tokens_details": { "cached_tokens": 80 } })),
            None,
            10,
            Some(80),
            200,
        ),
        ("openai", openai(json!({ "prompt_cache_hit_tokens": 80 })), Some(0.5), 10, Some(80), 160),
        (
            "openai",
            openai(json!({ "total_tokens": 110, "completion_tokens_details": reasoning(6) })),
            None,
            10,
            None,
            200,
        ),
        (
            "openai",
            openai(json!({ "total_tokens": 116, "completion_tokens_details": reasoning(6) })),
            None,
            16,
            None,
            260,
        ),
        ("openai", openai(json!({ "completion_tokens_details": reasoning(50) })), None, 60, None, 700),
        ("openai", openai(json!({ "cost_in_usd_ticks": 70_000 })), None, 10, None, 7),
        (
            "openai",
            openai(json!({ "cost": 20e-6, "is_byok": true, "cost_details": vendor })),
            None,
            10,
            None,
            420,
        ),
        ("openai", openai(json!({ "cost": 0, "cost_details": vendor })), None, 10, None, 400),
        (
            "openai",
            openai(json!({ "cost": 400e-6, "is_byok": false, "cost_details": vendor })),
            None,
            10,
            None,
            400,
        ),
    ] {
        let (about, mut price) = (format!("{serve:?}"), json!({ "input": 1, "output": 10 }));
        if let Some(cached) = cached_price {
            price["cached"] = json!(cached);
        }
        let server = ModelServer::start(move |_| serve.clone());
        let usage = &turn(&send(&server, json!({ "protocol": protocol, "price": price })).exits(0))["usage"];
        assert_eq!(
            (&usage["output_tokens"], &usage["cached_tokens"]),
            (&json!(output), &json!(cached)),
            "{about}"
        );
        assert_eq!((usage["cost"].as_f64().unwrap() * 1e6).round(), f64::from(cost), "{about}");
    }
}

#[test]
fn a_debate_asks_claude_for_its_cache_and_only_ever_adds_to_a_seats_messages() {
    for (protocol, model, asks) in
        [("anthropic", "m", true), ("openai", "anthropic/claude", true), ("openai", "m", false)]
    {
        let server = ModelServer::counting();
        let script = r#"let a = seat("a", "model", #{role: "judge"}); a.ask("one"); a.ask("two");"#;
        sandbox(&server, json!({ "protocol": protocol, "model": model })).script(script).run(&[]).exits(0);
        for pair in server.calls().windows(2) {
            assert!(pair[1].messages().starts_with(&pair[0].messages()));
            assert_eq!(pair[0].body["system"], pair[1].body["system"]);
            assert_eq!(pair[0].body["cache_control"]["type"] == "ephemeral", asks);
        }
    }
}

#[test]
fn a_single_prompt_does_not_pay_for_the_cache() {
    let server = ModelServer::start(|_| reply("Yes"));
    send(&server, json!({ "protocol": "anthropic" })).exits(0);
    assert_eq!(server.calls()[0].body.get("cache_control"), None);
}

#[test]
fn a_reply_to_a_prompt_that_the_server_cut_is_no_answer() {
    for prompt in ["+ total = price * count\n".repeat(3000), "この変更を確認してください。".repeat(2000)]
    {
        let server = ModelServer::start(|_| counted(json!({ "prompt_tokens": 2050 })));
        let output = sandbox(&server, json!({})).relay_with_input(&["send", "model", "--json"], prompt);
        let turn = turn(&output.exits(1).says("it read 2050 tokens").says("larger context"));
        assert_eq!((&turn["state"], &turn["reply"]), (&json!("failed"), &Value::Null));
    }
}

#[test]
fn a_cached_prefix_is_no_cut_but_a_dropped_one_is() {
    let script = r#"let a = seat("a", "model"); a.ask(input("long")); a.ask(input("short"));"#;
    let (long, short) = (format!("long={}", "a b ".repeat(5000)), format!("short={}", "word ".repeat(1200)));
    for (second, state) in [(11_300, "answered"), (1210, "answered"), (4096, "failed"), (10_240, "failed")] {
        let server = ModelServer::start(move |call| {
            counted(json!({ "prompt_tokens": if call.number == 2 { second } else { 10_050 } }))
        });
        let run = sandbox(&server, json!({})).script(script).run(&["--set", &long, "--set", &short]).json();
        assert_eq!(run["turns"][1]["state"], state, "{second}");
    }
}

#[test]
fn a_count_that_stops_growing_with_the_conversation_is_a_cut() {
    let script =
        r#"let a = seat("a", "model"); a.ask(input("long")); for n in 0..4 { a.ask(input("short")); }"#;
    let (long, short) = (format!("long={}", "word ".repeat(4000)), format!("short={}", "word ".repeat(150)));
    for (context, states) in
        [(4096, &["answered", "answered", "answered", "failed"][..]), (8192, &["answered"; 5])]
    {
        let server = ModelServer::start(move |call| {
            let words = call.messages().join(" ").split_whitespace().count();
            counted(json!({ "prompt_tokens": words.min(context) }))
        });
        let run = sandbox(&server, json!({})).script(script).run(&["--set", &long, "--set", &short]).json();
        assert_eq!(column(&run["turns"], "state"), states, "{context}");
    }
}

#[test]
fn a_paid_key_with_no_price_counts_toward_the_cost_limit() {
    for (key, code) in [(super::KEY, 3), ("ollama", 0)] {
        let server = ModelServer::counting();
        let sandbox = sandbox(&server, json!({ "api_key_env": "MODEL_KEY" })).env("MODEL_KEY", key);
        let script = r#"let a = seat("a", "model"); a.ask("one"); a.ask("two");"#;
        let output = sandbox.script(script).run(&["--max-cost", "0.000001"]).exits(code);
        assert_eq!(output.stderr.contains("may have been spent"), code == 3);
    }
}
