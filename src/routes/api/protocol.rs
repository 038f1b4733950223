//! What the three protocols send, and what their events mean. Nothing here touches the network.

use reqwest::Url;
use serde_json::{Value, json};

use crate::{
    config::app::api::{Api, Protocol},
    model::{Exchange, Failure, Problem, Usage, text},
};

/// Anthropic's API requires a cap.
const ANTHROPIC_MAX_TOKENS: u32 = 16_000;

pub struct Question<'a> {
    pub settings: &'a Api,
    pub model: &'a str,
    pub effort: Option<&'a str>,
    pub role: Option<&'a str>,
    pub history: &'a [Exchange],
    pub text: &'a str,
}

impl Question<'_> {
    pub fn url(&self) -> Url {
        let mut url = self.settings.base_url.clone();
        let base = url.path().trim_end_matches('/').to_owned();
        let call = format!("{}:streamGenerateContent", self.model.trim_start_matches("models/"));
        // Anthropic and Google give their base addresses without the version.
        let segments: &[&str] = match self.settings.protocol {
            Protocol::OpenAi if base.ends_with("/chat/completions") => &[],
            Protocol::OpenAi => &["chat", "completions"],
            Protocol::Anthropic if base.ends_with("/v1") => &["messages"],
            Protocol::Anthropic => &["v1", "messages"],
            Protocol::Gemini if base.is_empty() => &["v1beta", "models", &call],
            Protocol::Gemini => &["models", &call],
        };
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        if self.settings.protocol == Protocol::Gemini {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        url
    }

    pub fn body(&self) -> Value {
        let cap = self.settings.max_tokens;
        let message = |(role, text)| json!({ "role": role, "content": text });
        without_blanks(match self.settings.protocol {
            Protocol::OpenAi => {
                let system = self.role.map(|role| ("system", role.into()));
                // OpenAI's reasoning models refuse the old name, and other servers ignore the new one.
                let own = self.settings.base_url.host_str() == Some("api.openai.com");
                json!({
                    "model": self.model,
                    "messages": Value::from_iter(system.into_iter().chain(self.messages("assistant")).map(message)),
                    "stream": true,
                    "stream_options": { "include_usage": true },
                    "reasoning_effort": self.effort,
                    (if own { "max_completion_tokens" } else { "max_tokens" }): cap,
                })
            }
            Protocol::Anthropic => json!({
                "model": self.model,
                "system": self.role,
                "messages": Value::from_iter(self.messages("assistant").map(message)),
                "stream": true,
                "max_tokens": cap.unwrap_or(ANTHROPIC_MAX_TOKENS),
                "output_config": { "effort": self.effort },
            }),
            Protocol::Gemini => {
                let content = |(role, text)| json!({ "role": role, "parts": [{ "text": text }] });
                json!({
                    "systemInstruction": self.role.map(|role| json!({ "parts": [{ "text": role }] })),
                    "contents": Value::from_iter(self.messages("model").map(content)),
                    "generationConfig": { "maxOutputTokens": cap, "thinkingConfig": { "thinkingLevel": self.effort } },
                })
            }
        })
    }

    fn messages(&self, assistant: &'static str) -> impl Iterator<Item = (&str, String)> {
        let history = self.history.iter();
        let earlier = history
            .flat_map(move |turn| [("user", turn.prompt.to_string()), (assistant, turn.reply.clone())]);
        earlier.chain([("user", self.text.into())])
    }
}

/// Drops the settings that were not given, since some servers refuse a null.
fn without_blanks(value: Value) -> Value {
    let Value::Object(object) = value else { return value };
    let entries = object.into_iter().map(|(key, value)| (key, without_blanks(value)));
    entries.filter(|(_, value)| !value.is_null() && *value != json!({})).collect()
}

/// The server's own words in an error body or event.
pub fn error_in(body: &Value) -> Option<String> {
    let body = body.get(0).unwrap_or(body);
    let error = body
        .get("error")
        .filter(|error| !error.is_null())
        .or(Some(body).filter(|body| body["object"] == "error"))?;
    Some(error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned))
}

/// How a reply ended.
#[derive(Debug, PartialEq)]
pub enum End {
    Whole,
    /// The model stopped early, for this reason in the protocol's words.
    Early(String),
    Error(String),
    Broken(String),
}

/// A reply as far as it has arrived.
pub struct StreamedReply {
    protocol: Protocol,
    pub text: String,
    pub model: Option<String>,
    pub usage: Usage,
    pub end: Option<End>,
    /// The server has said that nothing more follows.
    pub closed: bool,
}

impl StreamedReply {
    pub fn new(protocol: Protocol) -> Self {
        Self { protocol, text: String::new(), model: None, usage: Usage::default(), end: None, closed: false }
    }

    /// Takes in one event, or the whole body from a server that does not stream.
    pub fn take(&mut self, data: &str) {
        match data.trim() {
            "" => {}
            "[DONE]" => self.close(End::Whole),
            data => match serde_json::from_str::<Value>(data) {
                Err(_) => self.fail(End::Broken(format!("it is not JSON: {}", text::excerpt(data, 80)))),
                Ok(event) => match (error_in(&event), self.protocol) {
                    (Some(error), _) => self.fail(End::Error(error)),
                    (None, Protocol::OpenAi) => self.take_openai(&event),
                    (None, Protocol::Anthropic) => self.take_anthropic(&event),
                    (None, Protocol::Gemini) => self.take_gemini(&event),
                },
            },
        }
    }

    /// Ends the reading. What the model said of its own ending stands.
    pub fn close(&mut self, end: End) {
        self.end.get_or_insert(end);
        self.closed = true;
    }

    pub fn fail(&mut self, end: End) {
        (self.end, self.closed) = (Some(end), true);
    }

    fn take_openai(&mut self, event: &Value) {
        let (choice, usage) = (&event["choices"][0], &event["usage"]);
        let message = choice.get("delta").unwrap_or(&choice["message"]);
        self.add(&message["content"]);
        self.add(&message["refusal"]);
        self.finish(&choice["finish_reason"], &["stop", "eos", "eos_token", "end_turn", "stop_sequence"]);
        self.observe(&event["model"], usage, &["prompt_tokens"], &["completion_tokens"]);
        self.usage.cost = usage["cost"].as_f64().filter(|cost| *cost >= 0.0).or(self.usage.cost);
    }

    fn take_anthropic(&mut self, event: &Value) {
        const INPUT: &[&str] = &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        let message = event.get("message").unwrap_or(event);
        for content in [&message["content"], &event["content_block"]["text"], &event["delta"]["text"]] {
            self.add(content);
        }
        self.finish(&event.get("delta").unwrap_or(message)["stop_reason"], &["end_turn", "stop_sequence"]);
        // The opening event's count of output tokens is a placeholder.
        let output: &[&str] = if event["type"] == "message_start" { &[] } else { &["output_tokens"] };
        self.observe(&message["model"], &message["usage"], INPUT, output);
        if event["type"] == "message_stop" {
            self.close(End::Whole);
        }
    }

    fn take_gemini(&mut self, event: &Value) {
        const OUTPUT: &[&str] = &["candidatesTokenCount", "thoughtsTokenCount"];
        let candidate = &event["candidates"][0];
        self.add(&candidate["content"]["parts"]);
        self.finish(&candidate["finishReason"], &["STOP"]);
        self.finish(&event["promptFeedback"]["blockReason"], &[]);
        self.observe(&event["modelVersion"], &event["usageMetadata"], &["promptTokenCount"], OUTPUT);
    }

    /// Adds a string, or the text in a list of parts. The model's thoughts are no part of its reply.
    fn add(&mut self, content: &Value) {
        let parts = content.as_array().into_iter().flatten().filter(|part| part["thought"] != true);
        self.text.extend(content.as_str().into_iter().chain(parts.filter_map(|part| part["text"].as_str())));
    }

    fn finish(&mut self, reason: &Value, natural: &[&str]) {
        if let Some(reason) = reason.as_str().filter(|reason| !reason.is_empty())
            && matches!(self.end, None | Some(End::Whole))
        {
            self.end = Some(if natural.contains(&reason) { End::Whole } else { End::Early(reason.into()) });
        }
    }

    fn observe(&mut self, model: &Value, usage: &Value, input: &[&str], output: &[&str]) {
        let total = |keys: &[&str]| {
            let counts = keys.iter().filter_map(|key| usage[key].as_u64());
            counts.reduce(u64::saturating_add).filter(|total| *total > 0)
        };
        self.usage.input_tokens = total(input).max(self.usage.input_tokens);
        self.usage.output_tokens = total(output).max(self.usage.output_tokens);
        if self.model.is_none() {
            self.model = model.as_str().filter(|model| !model.is_empty()).map(str::to_owned);
        }
    }

    /// The reply if it is whole. The server's words go through `quote`.
    pub fn verdict(mut self, limit: usize, quote: impl Fn(&str) -> String) -> Result<String, Failure> {
        if self.text.len() > limit {
            self.text.truncate(self.text.floor_char_boundary(limit));
            return Err(Failure::Oversize { text: self.text });
        }
        let (text, end) = (self.text, self.end.unwrap_or(End::Broken("it ended early".into())));
        let problem = match &end {
            End::Whole if !text.trim().is_empty() => return Ok(text),
            End::Whole => Problem::new("the model's reply was empty").help("check `model` and `protocol`"),
            End::Early(reason) if matches!(&*reason.to_lowercase(), "length" | "max_tokens") => {
                Problem::new(format!("the reply was cut off at the model's length limit ({reason})"))
                    .help("raise `max_tokens` in the app's entry, or ask for a shorter answer")
            }
            End::Early(reason) => Problem::new(format!("the model stopped early ({})", quote(reason)))
                .help("reword or shorten the prompt, or use another app"),
            End::Error(error) => Problem::new(format!("the server reported an error: {}", quote(error))),
            End::Broken(why) => Problem::new(format!("the reply's stream broke: {}", quote(why)))
                .help("check the server and the network, and the app's `base_url` and `protocol`"),
        };
        Err(match end {
            _ if !text.trim().is_empty() => Failure::Partial { text, problem },
            End::Broken(_) => Failure::Unknown(problem),
            _ => Failure::Failed(problem),
        })
    }
}
