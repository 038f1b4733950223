//! The four model APIs that the CLIs speak, as far as a scripted conversation needs them.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{Asked, CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, SERVED, Step};

/// An API, named after the CLI that speaks it here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Claude,
    Codex,
    Gemini,
    Pi,
}

pub fn read(url: &str, mut body: Value, credentials: String) -> Option<Asked> {
    // With a Google account, Gemini's request comes in a wrapper.
    if body["request"].is_object() {
        body["request"]["model"] = body["model"].take();
        body = body["request"].take();
    }
    let path = url.split('?').next()?;
    let (api, list) = match path.rsplit(['/', ':']).next()? {
        "messages" => (Api::Claude, "messages"),
        "responses" => (Api::Codex, "input"),
        "streamGenerateContent" => (Api::Gemini, "contents"),
        "completions" => (Api::Pi, "messages"),
        _ => return None,
    };
    let (mut prompt, mut results) = (String::new(), Vec::new());
    for message in body[list].as_array()? {
        let content = message.get("parts").unwrap_or(&message["content"]);
        let parts = || content.as_array().into_iter().flatten();
        let returned: Vec<_> = [message].into_iter().chain(parts()).filter_map(tool_result).collect();
        if !returned.is_empty() {
            results.extend(returned);
        } else if message["role"] == "user" {
            (prompt, results) = (text(content), Vec::new());
        }
    }
    let model = body["model"].as_str().or(path.rsplit(['/', ':']).nth(1))?.into();
    Some(Asked { api, model, prompt, results, body, credentials })
}

fn tool_result(item: &Value) -> Option<String> {
    match item["type"].as_str().or(item["role"].as_str()) {
        Some("tool_result" | "tool") => Some(text(&item["content"])),
        Some("function_call_output" | "custom_tool_call_output") => Some(text(&item["output"])),
        _ => item.get("functionResponse").map(|result| result["response"].to_string()),
    }
}

fn text(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().map(|part| text(&part["text"])).collect::<Vec<_>>().join("\n"),
        _ => content.as_str().unwrap_or_default().into(),
    }
}

/// What Gemini learns of a Google account before it asks a model.
pub fn account() -> Value {
    json!({ "currentTier": { "id": "standard-tier" }, "cloudaicompanionProject": "scripted" })
}

/// What Codex gets for a refresh token.
pub fn renewed_login() -> Value {
    json!({ "access_token": "renewed-access", "refresh_token": "renewed-refresh" })
}

pub fn refusal(status: u16) -> Value {
    let (kind, message) = match status {
        401 => ("authentication_error", "invalid API key"),
        429 => ("rate_limit_error", "rate limit reached"),
        _ => ("invalid_request_error", "scripted refusal"),
    };
    json!({ "type": "error", "error": { "code": status, "type": kind, "message": message } })
}

/// The server-sent events of a response.
pub fn stream(api: Api, step: &Step, is_wrapped: bool) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let id = format!("scripted_{}", NEXT.fetch_add(1, Ordering::Relaxed));
    let (opening, closing) = match api {
        Api::Claude => claude(step, &id),
        Api::Codex => codex(step, &id),
        Api::Gemini => gemini(step),
        Api::Pi => pi(step, &id),
    };
    let closing = if matches!(step, Step::Stall(_) | Step::Break(_)) { Vec::new() } else { closing };
    let frame = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None if is_wrapped => format!("data: {}\n\n", json!({ "response": event })),
        None => format!("data: {event}\n\n"),
    };
    opening.iter().chain(&closing).map(frame).collect()
}

/// The events up to the last of the content, and those that finish the response.
type Halves = (Vec<Value>, Vec<Value>);

impl Step {
    fn text(&self) -> &str {
        match self {
            Self::Say(text) | Self::Stall(text) | Self::Break(text) | Self::Cut(text) => text,
            Self::Call(..) | Self::Text(..) | Self::Refuse(_) => "",
        }
    }

    fn reason<'a>(&self, [said, called, cut]: [&'a str; 3]) -> &'a str {
        match self {
            Self::Call(..) => called,
            Self::Cut(_) => cut,
            _ => said,
        }
    }
}

fn claude(step: &Step, id: &str) -> Halves {
    let (block, delta) = match step {
        Step::Call(name, arguments) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": arguments.to_string() }),
        ),
        _ => (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": step.text() })),
    };
    let message = json!({
        "id": id, "type": "message", "role": "assistant", "model": SERVED, "content": [],
        "usage": { "input_tokens": INPUT_TOKENS - CACHED_TOKENS, "cache_read_input_tokens": CACHED_TOKENS, "output_tokens": 0 },
    });
    let end = json!({ "stop_reason": step.reason(["end_turn", "tool_use", "max_tokens"]) });
    let opening = vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
    ];
    let closing = vec![
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": end, "usage": { "output_tokens": OUTPUT_TOKENS } }),
        json!({ "type": "message_stop" }),
    ];
    (opening, closing)
}

fn codex(step: &Step, id: &str) -> Halves {
    let item = match step {
        Step::Call(path, arguments) => {
            let (namespace, name) = path.split_once('/').map_or((None, &**path), |(a, b)| (Some(a), b));
            json!({
                "type": "function_call", "call_id": id, "namespace": namespace, "name": name,
                "arguments": arguments.to_string(),
            })
        }
        Step::Text(name, input) => {
            json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input })
        }
        _ => json!({
            "type": "message", "id": id, "role": "assistant",
            "content": [{ "type": "output_text", "text": step.text() }],
        }),
    };
    let usage = json!({
        "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        "input_tokens_details": { "cached_tokens": CACHED_TOKENS },
    });
    let mut response = json!({ "id": id, "model": SERVED, "usage": usage });
    if matches!(step, Step::Cut(_)) {
        response["incomplete_details"] = json!({ "reason": "max_output_tokens" });
    }
    let end = step.reason(["response.completed", "response.completed", "response.incomplete"]);
    let mut opening = vec![json!({ "type": "response.created", "response": { "id": id } })];
    if item["type"] == "message" {
        let empty = json!({ "type": "message", "id": id, "role": "assistant", "content": [] });
        opening.push(json!({ "type": "response.output_item.added", "item": empty }));
        opening.push(json!({ "type": "response.output_text.delta", "delta": step.text() }));
    }
    if !matches!(step, Step::Stall(_) | Step::Break(_)) {
        opening.push(json!({ "type": "response.output_item.done", "item": item }));
    }
    (opening, vec![json!({ "type": end, "response": response })])
}

fn gemini(step: &Step) -> Halves {
    let part = match step {
        Step::Call(name, arguments) => json!({ "functionCall": { "name": name, "args": arguments } }),
        _ => json!({ "text": step.text() }),
    };
    let chunk = |candidate| json!({ "candidates": [candidate], "modelVersion": SERVED });
    let mut end = chunk(json!({ "finishReason": step.reason(["STOP", "STOP", "MAX_TOKENS"]) }));
    end["usageMetadata"] = json!({ "promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS });
    end["usageMetadata"]["cachedContentTokenCount"] = CACHED_TOKENS.into();
    (vec![chunk(json!({ "content": { "role": "model", "parts": [part] } }))], vec![end])
}

fn pi(step: &Step, id: &str) -> Halves {
    let delta = match step {
        Step::Call(name, arguments) => {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            json!({ "tool_calls": [{ "index": 0, "id": id, "type": "function", "function": function }] })
        }
        _ => json!({ "role": "assistant", "content": step.text() }),
    };
    let chunk = |choice| json!({ "id": id, "model": SERVED, "choices": [choice] });
    let mut end =
        chunk(json!({ "delta": {}, "finish_reason": step.reason(["stop", "tool_calls", "length"]) }));
    end["usage"] = json!({ "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS });
    end["usage"]["prompt_tokens_details"] = json!({ "cached_tokens": CACHED_TOKENS });
    (vec![chunk(json!({ "delta": delta }))], vec![end])
}
