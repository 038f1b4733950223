//! Gives a turn on Ollama the context that it needs.
//!
//! Ollama's default is as little as 4,096 tokens, and only its own protocol can ask for more.

use serde_json::json;

use super::{request::Conversation, server::ApiServer};
use crate::model::{MediaSupport, Problem};

/// The room left for a reply and its reasoning, where the app has no `max_tokens`.
const REPLY_TOKENS: u64 = 4096;

pub struct Ollama {
    model: String,
    /// The most tokens that the model was trained on.
    limit: Option<u64>,
    /// It never shrinks, since each change loads the model again and empties its cache.
    pub context: u64,
    pub media: MediaSupport,
}

impl Ollama {
    pub async fn open(server: &ApiServer, model: &str) -> Result<Self, Problem> {
        let shown = server.ask("api/show", Some(json!({ "model": model }))).await;
        if shown["error"].as_str().is_some_and(|error| error.contains("not found")) {
            let message = format!("Ollama at {} has no model `{model}`", server.name());
            return Err(Problem::new(message).help(format!("get it with `ollama pull {model}`")));
        }
        let details = &shown["model_info"];
        let architecture = details["general.architecture"].as_str().unwrap_or_default();
        let limit = details[format!("{architecture}.context_length")].as_u64();
        // An Ollama that lists no capabilities is left to answer for itself.
        let sees = shown["capabilities"].as_array().is_none_or(|listed| listed.contains(&"vision".into()));
        let media = if sees { MediaSupport::Images } else { MediaSupport::None };
        Ok(Self { model: model.into(), limit, context: 0, media })
    }

    /// Makes the context large enough for `conversation`, and never less than the user's own setting.
    pub async fn fit(
        &mut self,
        server: &ApiServer,
        conversation: &Conversation<'_>,
        max_tokens: Option<u32>,
    ) {
        let mut loaded = self.loaded(server).await;
        // The user's setting shows only once the model is loaded, which a request with no messages does.
        if loaded.is_none() && self.context == 0 {
            server.ask("api/chat", Some(json!({ "model": self.model, "messages": [] }))).await;
            loaded = self.loaded(server).await;
        }
        // Code and numbers take more tokens than the estimate, which is made for prose.
        let prompt = conversation.estimate_tokens() * 3 / 2;
        let needed = prompt + max_tokens.map_or(REPLY_TOKENS, u64::from);
        self.context = self.context.max(loaded.unwrap_or(0));
        if needed > self.context {
            self.context = needed.next_power_of_two().min(self.limit.unwrap_or(u64::MAX)).max(self.context);
        }
    }

    /// Doubles a context that was too small, if the model has more and the conversation could fill it. Says whether it did.
    pub fn grow(&mut self, conversation: &Conversation) -> bool {
        let most_tokens = conversation.texts().map(|text| text.len() as u64 + 100).sum::<u64>();
        let larger = self.context.saturating_mul(2).min(self.limit.unwrap_or(u64::MAX));
        let can_grow = self.context < larger.min(most_tokens);
        if can_grow {
            self.context = larger;
        }
        can_grow
    }

    async fn loaded(&self, server: &ApiServer) -> Option<u64> {
        let running = server.ask("api/ps", None).await;
        let plain = |name: &str| name.trim_end_matches(":latest").to_lowercase();
        let mut models = running["models"].as_array()?.iter();
        models.find(|model| model["name"].as_str().map(plain) == Some(plain(&self.model)))?["context_length"]
            .as_u64()
    }
}
