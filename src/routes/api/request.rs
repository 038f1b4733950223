//! What is sent in each protocol. Nothing here touches the network.

use std::borrow::Cow;

use reqwest::Url;
use serde_json::{Value, json};

use crate::{
    config::app::api::{ApiSettings, Protocol},
    model::{Attachment, Exchange, text},
    routes::{media, route::Prompt},
};

/// Anthropic's API requires a cap.
const ANTHROPIC_MAX_TOKENS: u32 = 16_000;

/// The messages of one request, oldest first. Each starts with those of the seat's last request, unchanged, so that
/// a server can read them from its cache.
#[derive(Default)]
pub struct Conversation<'a> {
    role: Option<String>,
    pub history: &'a [Exchange],
    pub prompt: &'a str,
    media: &'a [Attachment],
}

impl<'a> Conversation<'a> {
    pub fn new(role: Option<String>, prompt: &Prompt<'a>) -> Self {
        Self { role, history: prompt.history, prompt: prompt.text, media: prompt.media }
    }

    pub fn texts(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.role.iter().map(Cow::from).chain(self.messages("").map(|(_, text, _)| text))
    }

    pub fn estimate_tokens(&self) -> u64 {
        self.texts().map(|text| text::estimate_tokens(&text)).sum()
    }

    pub fn has_media(&self) -> bool {
        !self.media.is_empty() || self.history.iter().any(|turn| !turn.media.is_empty())
    }

    /// The speaker, the text and the files of each prompt and reply. An earlier prompt is put together from its parts
    /// only when it is reached, so that no seat holds a copy of the whole discussion.
    fn messages(&self, assistant: &'static str) -> impl Iterator<Item = (&str, Cow<'_, str>, &[Attachment])> {
        let earlier = self.history.iter().flat_map(move |Exchange { prompt, media, reply }| {
            [("user", prompt.to_string().into(), &media[..]), (assistant, reply.into(), &[][..])]
        });
        earlier.chain([("user", self.prompt.into(), self.media)])
    }
}

/// How a seat's requests are written.
pub struct RequestFormat {
    pub settings: ApiSettings,
    pub model: String,
    pub effort: Option<String>,
    /// Whether a next request can be expected before a cache would have expired.
    pub is_worth_caching: bool,
    /// The optional fields that this server has refused.
    refused: Vec<&'static str>,
}

impl RequestFormat {
    pub fn new(settings: ApiSettings, model: String, effort: Option<String>) -> Self {
        Self { settings, model, effort, is_worth_caching: false, refused: Vec::new() }
    }

    /// Claude's cache must be asked for, and has prices of its own. Other vendors cache unasked.
    pub fn is_claude(&self) -> bool {
        self.settings.protocol == Protocol::Anthropic || self.model.contains("claude")
    }

    /// Leaves out from now on an optional field that a refusal names, and says whether there was one.
    pub fn adapt(&mut self, refusal: &str) -> bool {
        let fields = ["max_completion_tokens", "cache_control", "stream_options"];
        let named = fields.into_iter().find(|field| refusal.contains(field) && !self.refused.contains(field));
        // "max_completion_tokens is too large" is about the value, which another name would only hide.
        let is_about_size =
            ["too large", "at most", "maximum", "less than"].iter().any(|sign| refusal.contains(sign));
        self.refused.extend(named.filter(|_| !is_about_size));
        named.is_some() && !is_about_size
    }

    pub fn url(&self) -> Url {
        let mut url = self.settings.base_url.clone();
        let base = url.path().trim_end_matches('/').to_owned();
        let call = format!("{}:streamGenerateContent", self.model.trim_start_matches("models/"));
        // Anthropic and Google give their base addresses without the version.
        let segments: &[&str] = match self.settings.protocol {
            Protocol::OpenAi if base.ends_with("/chat/completions") => &[],
            Protocol::OpenAi => &["chat", "completions"],
            Protocol::Anthropic if base.ends_with("/v1/messages") => &[],
            Protocol::Anthropic if base.ends_with("/v1") => &["messages"],
            Protocol::Anthropic => &["v1", "messages"],
            Protocol::Gemini if base.is_empty() => &["v1beta", "models", &call],
            Protocol::Gemini => &["models", &call],
            Protocol::Ollama => return self.settings.beside_base("api/chat"),
        };
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        if self.settings.protocol == Protocol::Gemini {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        url
    }

    /// `context` is Ollama's, in tokens.
    pub fn body(&self, conversation: &Conversation, context: Option<u64>) -> Value {
        let (protocol, role) = (self.settings.protocol, conversation.role.as_deref());
        let (field, assistant) =
            if protocol == Protocol::Gemini { ("contents", "model") } else { ("messages", "assistant") };
        let system = role.filter(|_| matches!(protocol, Protocol::OpenAi | Protocol::Ollama));
        let system = system.map(|role| ("system", Cow::from(role), &[][..]));
        let messages = system.into_iter().chain(conversation.messages(assistant));
        let mut body = self.options(role, context);
        body[field] = messages.map(|(role, text, files)| message(protocol, role, &text, files)).collect();
        body
    }

    /// All of a request but its messages.
    fn options(&self, role: Option<&str>, context: Option<u64>) -> Value {
        let (cap, takes) = (self.settings.max_tokens, |field| !self.refused.contains(&field));
        let caches = self.is_worth_caching && self.is_claude() && takes("cache_control");
        let cache = caches.then(|| json!({ "type": "ephemeral" }));
        without_blanks(match self.settings.protocol {
            Protocol::OpenAi => {
                // OpenAI's reasoning models refuse the old name, and many other servers ignore the new one. A
                // refusal that names the new one shows that the first guess was wrong.
                let is_openai = self.settings.is_azure() || self.settings.is_on("api.openai.com");
                let is_new = is_openai == takes("max_completion_tokens");
                // Otherwise OpenRouter drops the middle of a prompt that outgrows a small context.
                let uncut = json!([{ "id": "context-compression", "enabled": false }]);
                json!({
                    "model": self.model,
                    "stream": true,
                    "plugins": self.settings.is_on("openrouter.ai").then_some(uncut),
                    "stream_options": takes("stream_options").then(|| json!({ "include_usage": true })),
                    "reasoning_effort": self.effort,
                    (if is_new { "max_completion_tokens" } else { "max_tokens" }): cap,
                    "cache_control": cache,
                })
            }
            Protocol::Anthropic => json!({
                "model": self.model,
                "system": role,
                "stream": true,
                "max_tokens": cap.unwrap_or(ANTHROPIC_MAX_TOKENS),
                "output_config": { "effort": self.effort },
                "cache_control": cache,
            }),
            Protocol::Gemini => json!({
                "systemInstruction": role.map(|role| json!({ "parts": [{ "text": role }] })),
                "generationConfig": { "maxOutputTokens": cap, "thinkingConfig": { "thinkingLevel": self.effort } },
            }),
            Protocol::Ollama => json!({
                "model": self.model,
                "think": if self.effort.as_deref() == Some("none") { json!(false) } else { json!(self.effort) },
                // Otherwise Ollama drops the start of a text that outgrows the context, and says nothing.
                "truncate": false,
                "shift": false,
                "options": { "num_ctx": context, "num_predict": cap },
            }),
        })
    }
}

fn message(protocol: Protocol, role: &str, text: &str, files: &[Attachment]) -> Value {
    match protocol {
        Protocol::Anthropic => json!({ "role": role, "content": media::anthropic(text, files) }),
        Protocol::Gemini => json!({ "role": role, "parts": media::gemini(text, files) }),
        Protocol::Ollama if !files.is_empty() => {
            json!({ "role": role, "content": text, "images": Vec::from_iter(files.iter().map(|file| &file.content)) })
        }
        Protocol::OpenAi | Protocol::Ollama => json!({ "role": role, "content": media::openai(text, files) }),
    }
}

/// Drops the settings that were not given, since some servers refuse a null.
fn without_blanks(value: Value) -> Value {
    let Value::Object(object) = value else { return value };
    let entries = object.into_iter().map(|(key, value)| (key, without_blanks(value)));
    entries.filter(|(_, value)| !value.is_null() && *value != json!({})).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format(settings: Value) -> RequestFormat {
        RequestFormat::new(serde_json::from_value(settings).unwrap(), "m".into(), None)
    }

    fn body_for(host: &str) -> Value {
        format(json!({ "base_url": format!("https://{host}/v1"), "max_tokens": 9 }))
            .body(&Conversation::default(), None)
    }

    #[test]
    fn openai_and_azure_get_the_new_name_for_the_cap() {
        for (host, field) in [
            ("api.openai.com", "max_completion_tokens"),
            ("eu.api.openai.com", "max_completion_tokens"),
            ("shop.openai.azure.com", "max_completion_tokens"),
            ("notapi.openai.com.test", "max_tokens"),
        ] {
            assert_eq!(body_for(host)[field], 9, "{host}");
        }
    }

    #[test]
    fn only_openrouter_is_told_not_to_shorten_a_prompt() {
        assert_eq!(body_for("openrouter.ai")["plugins"][0]["enabled"], false);
        assert_eq!(body_for("api.openai.com").get("plugins"), None);
    }

    #[test]
    fn anthropics_address_may_be_given_to_any_depth() {
        for path in ["", "/v1", "/v1/messages/"] {
            let format =
                format(json!({ "base_url": format!("https://a.test{path}"), "protocol": "anthropic" }));
            assert_eq!(format.url().path(), "/v1/messages");
        }
    }
}
