//! A stand-in for Ollama's own protocol. `live.rs` has the real one.

use std::{
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::turn;
use crate::{
    conversation::files::{PDF, PNG, png},
    harness::Sandbox,
};

/// The model has 65,536 tokens, takes each byte for one, and is loaded with `default`. Gives the chat requests.
fn ollama(default: u64, model: &str) -> (Sandbox, Arc<Mutex<Vec<Value>>>) {
    let (server, chats) = (Server::http("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<Value>>>::default());
    let app =
        json!({ "route": "api", "base_url": format!("http://{}/v1", server.server_addr()), "model": model });
    let (recorded, mut loaded) = (chats.clone(), None);
    thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
            let (status, text) = match request.url() {
                "/" => (200, "Ollama is running".into()),
                "/api/show" if body["model"] == "other" => (404, r#"{"error":"model 'x' not found"}"#.into()),
                "/api/show" => {
                    let details = json!({ "general.architecture": "a", "a.context_length": 65536 });
                    let ability = if body["model"] == "seeing" { "vision" } else { "tools" };
                    (
                        200,
                        json!({ "model_info": details, "capabilities": ["completion", ability] }).to_string(),
                    )
                }
                "/api/ps" => (
                    200,
                    json!({ "models": [{ "name": "tiny:latest", "context_length": loaded }] }).to_string(),
                ),
                "/api/chat" => {
                    let context = *loaded.insert(body["options"]["num_ctx"].as_u64().unwrap_or(default));
                    let fits = body["messages"].to_string().len() as u64 <= context;
                    recorded.lock().unwrap().push(body);
                    let lines = r#"{"message":{"thinking":"Hm."}}
                        {"message":{"content":"Yes"}}
                        {"done":true,"done_reason":"stop","prompt_eval_count":9,"eval_count":2}"#;
                    let refusal = r#"{"error":"the input length exceeds the context length"}"#;
                    if fits { (200, lines.into()) } else { (400, refusal.into()) }
                }
                _ => (404, String::new()),
            };
            let kind = Header::from_bytes("Content-Type", "application/x-ndjson").unwrap();
            let _ = request.respond(Response::from_string(text).with_status_code(status).with_header(kind));
        }
    });
    (Sandbox::new().apps(json!({ "model": app })), chats)
}

#[test]
fn a_turn_gets_the_context_that_it_needs_and_never_less_than_the_users() {
    for (default, words, context) in [(4096, 1, 8192), (32768, 1, 32768), (4096, 8000, 65536)] {
        let (sandbox, chats) = ollama(default, "tiny");
        let turn =
            turn(&sandbox.relay_with_input(&["send", "model", "--json"], "word ".repeat(words)).exits(0));
        assert_eq!((&turn["reply"], &turn["usage"]["output_tokens"]), (&json!("Yes"), &json!(2)));
        let last = chats.lock().unwrap().pop().unwrap();
        assert_eq!(last["options"]["num_ctx"], context);
        assert!(last["truncate"] == false && last["shift"] == false);
    }
}

#[test]
fn a_prompt_that_the_model_cannot_hold_fails_with_the_remedy() {
    let (sandbox, _) = ollama(4096, "tiny");
    let output = sandbox.relay_with_input(&["send", "model", "--json"], "word ".repeat(20_000));
    assert_eq!(turn(&output.exits(1).says("larger context"))["state"], "failed");
}

#[test]
fn a_missing_model_is_named_before_the_run() {
    ollama(4096, "other").0.relay(&["send", "model", "hello"]).exits(2).says("ollama pull other");
}

#[test]
fn only_an_image_goes_and_only_to_a_model_with_vision() {
    for (model, file, code) in
        [("seeing", "shot.png", 0), ("tiny", "shot.png", 2), ("seeing", "paper.pdf", 2)]
    {
        let (sandbox, chats) = ollama(4096, model);
        sandbox.write("shot.png", png());
        sandbox.write("paper.pdf", PDF);
        sandbox.relay(&["send", "model", "Look.", "--wait", "--file", file]).exits(code);
        let images = chats.lock().unwrap().pop().map(|chat| chat["messages"][0]["images"].clone());
        assert_eq!(images, (code == 0).then(|| json!([PNG])));
    }
}
