//! The real Ollama and llama.cpp, on loopback, with a tiny model.

use std::env;

use serde_json::{Value, json};

use super::turn;
use crate::harness::{Sandbox, column};

fn sandbox() -> Sandbox {
    let variable = |name| env::var(name).unwrap();
    let (ollama, llama) = (variable("OLLAMA_HOST"), variable("RELAY_TEST_LLAMA"));
    let api = |host: &str| json!({ "route": "api", "base_url": format!("http://{host}/v1"), "model": "tiny", "max_tokens": 200 });
    let run = json!({ "route": "command", "command": [variable("RELAY_TEST_OLLAMA"), "run", "tiny"] });
    Sandbox::new()
        .apps(json!({ "ollama": api(&ollama), "llama": api(&llama), "run": run }))
        .env("OLLAMA_HOST", ollama)
}

/// A question that takes a little more than `tokens`, since each digit is one.
fn question(tokens: usize) -> String {
    format!("Serial number: {}\n\nWhat is the capital of France? Answer in one word.", "7".repeat(tokens))
}

fn send(app: &str, prompt: &str) -> Value {
    turn(&sandbox().relay_with_input(&["send", app, "--wait", "--json"], prompt))
}

/// The servers have a context of 512 tokens, and the model 8,192.
#[test]
#[ignore = "live: run by .ci/live/models"]
fn ollama_reads_all_of_a_prompt_beyond_its_default_context() {
    let turn = send("ollama", &question(1100));
    assert!(turn["usage"]["input_tokens"].as_u64() > Some(1100) && turn["reply"].is_string(), "{turn:#}");
}

#[test]
#[ignore = "live: run by .ci/live/models"]
fn a_prompt_that_cannot_fit_fails_with_the_remedy() {
    for (app, tokens) in [("ollama", 9000), ("llama", 1100)] {
        let turn = send(app, &question(tokens));
        assert!(
            turn["state"] == "failed" && turn["problem"].to_string().contains("larger context"),
            "{turn:#}"
        );
    }
}

#[test]
#[ignore = "live: run by .ci/live/models"]
fn a_second_turn_is_answered_from_the_cache() {
    for app in ["ollama", "llama"] {
        let script = format!(
            r#"let a = seat("a", "{app}"); a.ask("What is the capital of France?"); a.ask("What is the capital of Japan?");"#
        );
        let turns = &sandbox().script(&script).run(&[]).json()["turns"];
        assert_eq!(column(turns, "state")[..2], ["answered"; 2], "{turns:#}");
        assert!(turns[1]["usage"]["input_tokens"].as_u64() > turns[0]["usage"]["input_tokens"].as_u64());
        // Ollama does not say what it had cached.
        assert_eq!(turns[1]["usage"]["cached_tokens"].as_u64() > Some(0), app == "llama", "{turns:#}");
    }
}

#[test]
#[ignore = "live: run by .ci/live/models"]
fn ollama_run_gives_text_without_its_cursor_codes() {
    let turn = send("run", "Write a long paragraph about rivers.");
    assert!(turn["notes"].to_string().contains("terminal codes"), "{turn:#}");
    assert!(turn["state"] == "answered" && !turn["reply"].as_str().unwrap().contains('\x1b'), "{turn:#}");
}

#[test]
#[ignore = "live: run by .ci/live/models"]
fn a_model_without_vision_refuses_an_image_beforehand() {
    let sandbox = sandbox();
    sandbox.write("shot.png", crate::conversation::files::png());
    sandbox
        .relay(&["send", "ollama", "Look.", "--wait", "--file", "shot.png"])
        .exits(2)
        .says("cannot take shot.png");
}
