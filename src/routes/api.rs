//! Models behind an HTTP API. The server keeps no session, so every request carries the seat's history.

mod counts;
mod cut_prompt;
mod ollama;
mod reply;
mod request;
mod retry;
mod server;
mod stream;

use std::time::Duration;

use async_trait::async_trait;
use reqwest::Response;
use tokio::time::Instant;

use self::{
    cut_prompt::CutDetector,
    ollama::Ollama,
    reply::StreamedReply,
    request::{Conversation, RequestFormat},
    retry::Retries,
    server::ApiServer,
};
use super::{
    reasoning,
    route::{Capabilities, Delivery, Prompt, Route, Seating, WholeReply},
};
use crate::{
    config::app::api::{ApiSettings, Protocol},
    model::{Facts, Failure, MediaSupport, Problem, Setting, TurnEvent},
};

/// How long Claude's cache keeps a prompt.
const CACHE_LIFE: Duration = Duration::from_secs(5 * 60);

struct ApiRoute {
    format: RequestFormat,
    role: Option<String>,
    server: ApiServer,
    ollama: Option<Ollama>,
    cuts: CutDetector,
    is_single: bool,
    last_asked: Option<Instant>,
    /// The turn between `deliver` and `reply`.
    accepted: Option<(Response, Retries)>,
}

pub(super) fn open(name: &str, settings: &ApiSettings, seating: Seating) -> Result<Box<dyn Route>, Problem> {
    let options = seating.options;
    let model = options.model.or_else(|| settings.model.clone()).ok_or_else(|| {
        Problem::new(format!("`{name}` names no model")).help("add `model` to its entry in apps.json")
    })?;
    let effort = options.effort.or_else(|| settings.effort.clone());
    Ok(Box::new(ApiRoute {
        format: RequestFormat::new(settings.clone(), model, effort),
        role: options.role,
        server: ApiServer::new(settings),
        ollama: None,
        cuts: CutDetector::default(),
        is_single: seating.is_single,
        last_asked: None,
        accepted: None,
    }))
}

#[async_trait]
impl Route for ApiRoute {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            media: self.ollama.as_ref().map_or(MediaSupport::ImagesAndPdfs, |ollama| ollama.media),
            takes_role: true,
            resends_history: true,
            enforces_access: true,
            ..Capabilities::default()
        }
    }

    async fn ready(&mut self) -> Result<String, Problem> {
        let RequestFormat { settings, model, .. } = &mut self.format;
        settings.protocol = self.server.check().await?;
        self.server = ApiServer::new(settings);
        if settings.protocol == Protocol::Ollama {
            self.ollama = Some(Ollama::open(&self.server, model).await?);
        }
        Ok(format!("{model} at {}", self.server.name()))
    }

    async fn deliver(&mut self, prompt: &Prompt<'_>) -> Result<Delivery, Failure> {
        let (conversation, mut retries) = (Conversation::new(self.role.clone(), prompt), Retries::new());
        // Writing to the cache costs extra, which is lost if the next turn comes late or never.
        let last_asked = self.last_asked.replace(Instant::now());
        self.format.is_worth_caching =
            !self.is_single && last_asked.is_none_or(|last| last.elapsed() < CACHE_LIFE);
        if let Some(ollama) = &mut self.ollama {
            ollama.fit(&self.server, &conversation, self.format.settings.max_tokens).await;
        }
        let response = self.send(&conversation, &mut retries, prompt).await?;
        self.accepted = Some((response, retries));
        Ok(Delivery::Sent)
    }

    async fn reply(&mut self, prompt: &Prompt<'_>) -> Result<WholeReply, Failure> {
        let lost = || Failure::Unknown(Problem::new("the connection that carried the request is gone"));
        let (mut response, mut retries) = self.accepted.take().ok_or_else(lost)?;
        let conversation = Conversation::new(self.role.clone(), prompt);
        loop {
            let reply = self.read(response, prompt).await;
            let (hint, facts) = (reply.retry_hint(), self.facts(&reply, &conversation));
            let failure = match self.whole_text(reply, &conversation, prompt) {
                Ok(text) => return Ok(WholeReply { text, facts, ..WholeReply::default() }),
                Err(failure) => failure,
            };
            // A reply that was cut off has been paid for too.
            if !hint.is_passing {
                prompt.watch.signal(TurnEvent::Facts(Box::new(facts)));
            }
            retries.wait(hint, failure, prompt).await?;
            response = self.send(&conversation, &mut retries, prompt).await?;
        }
    }

    async fn cancel(&mut self) -> Option<String> {
        self.accepted = None;
        None
    }
}

impl ApiRoute {
    /// Makes the request, and makes it again only while it is certain that none has been accepted.
    async fn send(
        &mut self,
        conversation: &Conversation<'_>,
        retries: &mut Retries,
        prompt: &Prompt<'_>,
    ) -> Result<Response, Failure> {
        while !prompt.watch.stopped() {
            let body = self.format.body(conversation, self.ollama.as_ref().map(|ollama| ollama.context));
            let refusal = match self.server.post(self.format.url(), body).await {
                Ok(response) => return Ok(response),
                Err(refusal) => refusal,
            };
            let ollama = self.ollama.as_mut().filter(|_| refusal.complaint.contains("context length"));
            if !ollama.is_some_and(|ollama| ollama.grow(conversation))
                && !self.format.adapt(&refusal.complaint)
            {
                retries.wait(refusal.hint, refusal.failure, prompt).await?;
            }
        }
        Err(Failure::Stopped)
    }

    /// Reads a response to its end, and shows the reply as it comes.
    async fn read(&self, response: Response, prompt: &Prompt<'_>) -> StreamedReply {
        let mut reply = StreamedReply::new(self.format.settings.protocol);
        // What is shown stays behind the reply by the key's length, so that no part of the key is ever a draft.
        let (mut shown, mut next_look, held) = (None, 0, self.server.secret_key().map_or(0, |key| key.len()));
        let show = |text: &str| {
            // Looking for the end of reasoning only as the text grows by a share keeps the work linear.
            if shown.is_none() && text.len() >= next_look {
                let reply = reasoning::reply(text);
                shown = (!reasoning::may_open(reply)).then(|| text.len() - reply.len());
                next_look = text.len() + text.len() / 64;
            }
            let Some(shown) = &mut shown else { return };
            let fresh = &text[*shown..];
            let masked = self.server.mask_key(fresh);
            let held = if masked.is_some() { 0 } else { held };
            let end = fresh.floor_char_boundary(fresh.len().saturating_sub(held));
            *shown += end;
            prompt.watch.signal(TurnEvent::Text(masked.unwrap_or_else(|| fresh[..end].into())));
        };
        stream::read(response, &mut reply, prompt.reply_bytes, show).await;
        reply
    }

    fn whole_text(
        &mut self,
        reply: StreamedReply,
        conversation: &Conversation,
        prompt: &Prompt,
    ) -> Result<String, Failure> {
        self.cuts.check(conversation, &reply).map_err(Failure::Failed)?;
        let text = reasoning::remove(&reply.text, &*prompt.watch);
        let masked = self.server.mask_key(text).inspect(|_| {
            prompt.watch.signal(TurnEvent::Note("Masked the app's own API key in the reply.".into()));
        });
        let text = masked.unwrap_or_else(|| text.into());
        reply.whole_or_failure(text, prompt.reply_bytes, |message| self.server.without_key(message))
    }

    fn facts(&self, reply: &StreamedReply, conversation: &Conversation) -> Facts {
        let RequestFormat { settings, model, effort, .. } = &self.format;
        Facts {
            model: Setting { requested: Some(model.clone()), observed: reply.model.clone() },
            effort: Setting { requested: effort.clone(), observed: None },
            usage: reply.counts.usage(settings.price, self.format.is_claude(), conversation, &reply.text),
            login: settings.api_key_env.as_ref().map(|variable| format!("the API key in {variable}")),
            is_metered: self.server.secret_key().is_some(),
            ..Facts::default()
        }
    }
}
