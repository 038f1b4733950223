//! What is sent in each protocol. Nothing here touches the network.

use reqwest::Url;
use serde_json::{Value, json};

use crate::{
    config::app::api::{ApiSettings, Protocol},
    model::Attachment,
    routes::{media, route::Prompt},
};

/// Anthropic's API requires a cap.
const ANTHROPIC_MAX_TOKENS: u32 = 16_000;

/// The messages of one request, oldest first. Each starts with those of the seat's last request, unchanged, so that
/// a server can read them from its cache.
pub struct Conversation {
    pub role: Option<String>,
    /// The prompts and the replies by turns, ending with the new prompt.
    pub messages: Vec<String>,
    /// The images and PDFs of each prompt.
    media: Vec<Vec<Attachment>>,
}

impl Conversation {
    pub fn new(role: Option<&str>, prompt: &Prompt) -> Self {
        let earlier = prompt.history.iter().flat_map(|turn| [turn.prompt.to_string(), turn.reply.clone()]);
        let media =
            prompt.history.iter().map(|turn| &turn.media[..]).chain([prompt.media]).map(Vec::from).collect();
        Self {
            role: role.map(String::from),
            messages: earlier.chain([prompt.text.to_string()]).collect(),
            media,
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.role.iter().chain(&self.messages).map(String::as_str)
    }

    fn by_speaker(&self, assistant: &'static str) -> impl Iterator<Item = (&str, &String, &[Attachment])> {
        let speakers = self.media.iter().flat_map(move |media| [("user", &media[..]), (assistant, &[][..])]);
        speakers.zip(&self.messages).map(|((speaker, media), text)| (speaker, text, media))
    }
}

/// How a seat's requests are written.
pub struct RequestFormat {
    pub settings: ApiSettings,
    pub model: String,
    pub effort: Option<String>,
    /// Whether a next request can be expected before a cache would have expired.
    pub is_worth_caching: bool,
    /// Ollama's context, in tokens.
    pub context: Option<u64>,
    /// The optional fields that this server has refused.
    pub refused: Vec<&'static str>,
}

impl RequestFormat {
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

    pub fn body(&self, conversation: &Conversation) -> Value {
        let (cap, role) = (self.settings.max_tokens, conversation.role.as_ref());
        let takes = |field| !self.refused.contains(&field);
        let messages = |system: Option<&String>| {
            let all = system
                .map(|role| ("system", role, &[][..]))
                .into_iter()
                .chain(conversation.by_speaker("assistant"));
            Value::from_iter(all.map(|(role, text, files)| match self.settings.protocol {
                Protocol::Anthropic => json!({ "role": role, "content": media::anthropic(text, files) }),
                Protocol::Ollama if !files.is_empty() => {
                    json!({ "role": role, "content": text, "images": Vec::from_iter(files.iter().map(|file| &file.content)) })
                }
                _ => json!({ "role": role, "content": media::openai(text, files) }),
            }))
        };
        let caches = self.is_worth_caching && self.is_claude() && takes("cache_control");
        let cache = caches.then(|| json!({ "type": "ephemeral" }));
        without_blanks(match self.settings.protocol {
            Protocol::OpenAi => {
                // OpenAI's reasoning models refuse the old name, and many other servers ignore the new one. A
                // refusal that names the new one shows that the first guess was wrong.
                let is_openai = self.settings.is_azure() || self.settings.is_on("api.openai.com");
                let is_new = is_openai == takes("max_completion_tokens");
                json!({
                    "model": self.model,
                    "messages": messages(role),
                    "stream": true,
                    "stream_options": takes("stream_options").then(|| json!({ "include_usage": true })),
                    "reasoning_effort": self.effort,
                    (if is_new { "max_completion_tokens" } else { "max_tokens" }): cap,
                    "cache_control": cache,
                })
            }
            Protocol::Anthropic => json!({
                "model": self.model,
                "system": role,
                "messages": messages(None),
                "stream": true,
                "max_tokens": cap.unwrap_or(ANTHROPIC_MAX_TOKENS),
                "output_config": { "effort": self.effort },
                "cache_control": cache,
            }),
            Protocol::Gemini => {
                let content = |(role, text, files): (_, &String, _)| json!({ "role": role, "parts": media::gemini(text, files) });
                json!({
                    "systemInstruction": role.map(|role| json!({ "parts": [{ "text": role }] })),
                    "contents": Value::from_iter(conversation.by_speaker("model").map(content)),
                    "generationConfig": { "maxOutputTokens": cap, "thinkingConfig": { "thinkingLevel": self.effort } },
                })
            }
            Protocol::Ollama => json!({
                "model": self.model,
                "messages": messages(role),
                "think": if self.effort.as_deref() == Some("none") { json!(false) } else { json!(self.effort) },
                // Otherwise Ollama drops the start of a text that outgrows the context, and says nothing.
                "truncate": false,
                "shift": false,
                "options": { "num_ctx": self.context, "num_predict": cap },
            }),
        })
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

    #[test]
    fn openai_and_azure_get_the_new_name_for_the_cap() {
        for (host, field) in [
            ("api.openai.com", "max_completion_tokens"),
            ("eu.api.openai.com", "max_completion_tokens"),
            ("shop.openai.azure.com", "max_completion_tokens"),
            ("notapi.openai.com.test", "max_tokens"),
        ] {
            let settings = json!({ "base_url": format!("https://{host}/v1"), "max_tokens": 9 });
            let format = RequestFormat {
                settings: serde_json::from_value(settings).unwrap(),
                model: "m".into(),
                effort: None,
                is_worth_caching: true,
                context: None,
                refused: Vec::new(),
            };
            assert_eq!(
                format.body(&Conversation { role: None, messages: Vec::new(), media: Vec::new() })[field],
                9,
                "{host}"
            );
        }
    }
}
