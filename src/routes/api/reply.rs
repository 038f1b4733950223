//! What each protocol's events mean. Nothing here touches the network.

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{counts::Counts, retry::RetryHint};
use crate::{
    config::app::api::Protocol,
    model::{Failure, Problem, text},
};

/// The error in a body or an event.
pub fn error_in(body: &Value) -> Option<&Value> {
    let body = body.get(0).unwrap_or(body);
    // A gateway may put the error of the model behind it where that model's text would be.
    let mut errors = [&body["error"], &body["choices"][0]["error"]].into_iter();
    errors
        .find(|error| !error.is_null() && *error != "")
        .or(Some(body).filter(|body| body["object"] == "error"))
}

/// The server's own words in an error.
pub fn error_message(error: &Value) -> String {
    error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned)
}

/// How a reply ended.
#[derive(Debug, PartialEq)]
pub enum StreamEnd {
    Whole,
    /// The model stopped early, for this reason in the protocol's words.
    Early(String),
    Error(Value),
    Broken(String),
}

/// A reply as far as it has arrived.
pub struct StreamedReply {
    protocol: Protocol,
    pub text: String,
    pub model: Option<String>,
    pub counts: Counts,
    pub end: Option<StreamEnd>,
    /// The server has said that nothing more follows.
    pub closed: bool,
}

impl StreamedReply {
    pub fn new(protocol: Protocol) -> Self {
        Self {
            protocol,
            text: String::new(),
            model: None,
            counts: Counts::default(),
            end: None,
            closed: false,
        }
    }

    /// Takes in one event, or the whole body from a server that does not stream.
    pub fn take(&mut self, data: &str) {
        match data.trim() {
            "" => {}
            "[DONE]" => self.close(StreamEnd::Whole),
            data => match serde_json::from_str::<Value>(data) {
                Err(_) => {
                    self.fail(StreamEnd::Broken(format!("it is not JSON: {}", text::excerpt(data, 80))))
                }
                Ok(event) => match (error_in(&event), self.protocol) {
                    (Some(error), _) => self.fail(StreamEnd::Error(error.clone())),
                    (None, Protocol::Ollama) => self.take_ollama(&event),
                    (None, Protocol::OpenAi) => self.take_openai(&event),
                    (None, Protocol::Anthropic) => self.take_anthropic(&event),
                    (None, Protocol::Gemini) => self.take_gemini(&event),
                },
            },
        }
    }

    /// Ends the reading. What the model said of its own ending stands.
    pub fn close(&mut self, end: StreamEnd) {
        self.end.get_or_insert(end);
        self.closed = true;
    }

    pub fn fail(&mut self, end: StreamEnd) {
        (self.end, self.closed) = (Some(end), true);
    }

    fn take_openai(&mut self, event: &Value) {
        let choice = &event["choices"][0];
        let message = choice.get("delta").unwrap_or(&choice["message"]);
        self.add(&message["content"]);
        self.add(&message["refusal"]);
        self.finish(&choice["finish_reason"], &["stop", "eos", "eos_token", "end_turn", "stop_sequence"]);
        self.observe(&event["model"], &event["usage"]);
    }

    fn take_anthropic(&mut self, event: &Value) {
        let message = event.get("message").unwrap_or(event);
        for content in [&message["content"], &event["content_block"]["text"], &event["delta"]["text"]] {
            self.add(content);
        }
        self.finish(&event.get("delta").unwrap_or(message)["stop_reason"], &["end_turn", "stop_sequence"]);
        self.observe(&message["model"], &message["usage"]);
        // The opening event's count of output tokens is a placeholder.
        if event["type"] == "message_start" {
            self.counts.forget_output();
        }
        if event["type"] == "message_stop" {
            self.close(StreamEnd::Whole);
        }
    }

    fn take_gemini(&mut self, event: &Value) {
        let candidate = &event["candidates"][0];
        self.add(&candidate["content"]["parts"]);
        self.finish(&candidate["finishReason"], &["STOP"]);
        self.finish(&event["promptFeedback"]["blockReason"], &[]);
        self.observe(&event["modelVersion"], &event["usageMetadata"]);
    }

    fn take_ollama(&mut self, event: &Value) {
        self.add(&event["message"]["content"]);
        self.finish(&event["done_reason"], &["stop"]);
        self.observe(&event["model"], event);
        if event["done"] == true {
            self.close(StreamEnd::Whole);
        }
    }

    /// Adds a string, or the text in a list of parts. The model's thoughts are no part of its reply.
    fn add(&mut self, content: &Value) {
        let parts = content.as_array().into_iter().flatten().filter(|part| part["thought"] != true);
        self.text.extend(content.as_str().into_iter().chain(parts.filter_map(|part| part["text"].as_str())));
    }

    fn finish(&mut self, reason: &Value, natural: &[&str]) {
        if let Some(reason) = reason.as_str().filter(|reason| !reason.is_empty())
            && matches!(self.end, None | Some(StreamEnd::Whole))
        {
            self.end = Some(if natural.iter().any(|word| word.eq_ignore_ascii_case(reason)) {
                StreamEnd::Whole
            } else {
                StreamEnd::Early(reason.into())
            });
        }
    }

    fn observe(&mut self, model: &Value, usage: &Value) {
        if usage.is_object() {
            self.counts.take(self.protocol, usage);
        }
        if self.model.is_none() {
            self.model = model.as_str().filter(|model| !model.is_empty()).map(str::to_owned);
        }
    }

    /// An overload can also come after the status 200. Only before any text is it a refusal.
    pub fn retry_hint(&self) -> RetryHint {
        match &self.end {
            Some(StreamEnd::Error(error)) if self.text.is_empty() => {
                RetryHint::read(200, &HeaderMap::new(), error)
            }
            _ => RetryHint::default(),
        }
    }

    /// Gives back `text`, which is this reply as it will be kept, if it is whole. The server's words go through `quote`.
    pub fn whole_or_failure(
        &self,
        mut text: String,
        limit: usize,
        quote: impl Fn(&str) -> String,
    ) -> Result<String, Failure> {
        if self.text.len() > limit {
            text.truncate(text.floor_char_boundary(limit));
            return Err(Failure::Oversize { text });
        }
        let early = StreamEnd::Broken("it ended early".into());
        let end = self.end.as_ref().unwrap_or(&early);
        let problem = match end {
            StreamEnd::Whole if !text.trim().is_empty() => return Ok(text),
            StreamEnd::Whole if !self.text.trim().is_empty() => {
                Problem::new("the model gave its reasoning and no reply").help("ask again, or lower `effort`")
            }
            StreamEnd::Whole => {
                Problem::new("the model's reply was empty").help("check `model` and `protocol`")
            }
            StreamEnd::Early(reason) if matches!(&*reason.to_lowercase(), "length" | "max_tokens") => {
                Problem::new(format!("the reply was cut off at the model's length limit ({reason})"))
                    .help("raise `max_tokens` in the app's entry, or ask for a shorter answer")
            }
            StreamEnd::Early(reason) => Problem::new(format!("the model stopped early ({})", quote(reason)))
                .help("reword or shorten the prompt, or use another app"),
            StreamEnd::Error(error) => {
                Problem::new(format!("the server reported an error: {}", quote(&error_message(error))))
            }
            StreamEnd::Broken(why) => Problem::new(format!("the reply's stream broke: {}", quote(why)))
                .help("check the server and the network, and the app's `base_url` and `protocol`"),
        };
        Err(match end {
            _ if !text.trim().is_empty() => Failure::Partial { text, problem },
            StreamEnd::Broken(_) => Failure::Unknown(problem),
            _ => Failure::Failed(problem),
        })
    }
}
