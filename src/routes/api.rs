//! Models behind an HTTP API. The server keeps no session, so every request carries the seat's history.

mod protocol;
mod server;
mod stream;

use async_trait::async_trait;
use reqwest::Response;

use self::{
    protocol::{Question, StreamedReply},
    server::Server,
};
use super::{Answer, Capabilities, Delivery, Prompt, Route, Seating};
use crate::{
    config::app::api::Api,
    model::{Facts, Failure, Problem, Setting, TurnEvent, Usage, text::estimate_tokens},
};

struct Model {
    settings: Api,
    model: String,
    effort: Option<String>,
    role: Option<String>,
    server: Server,
    /// The accepted request, between `deliver` and `reply`.
    response: Option<Response>,
}

pub(super) fn open(name: &str, settings: &Api, seating: Seating) -> Result<Box<dyn Route>, Problem> {
    let options = seating.options;
    let model = options.model.or_else(|| settings.model.clone()).ok_or_else(|| {
        Problem::new(format!("`{name}` names no model")).help("add `model` to its entry in apps.json")
    })?;
    Ok(Box::new(Model {
        settings: settings.clone(),
        model,
        effort: options.effort.or_else(|| settings.effort.clone()),
        role: options.role,
        server: Server::new(settings),
        response: None,
    }))
}

#[async_trait]
impl Route for Model {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            takes_role: true,
            resends_history: true,
            enforces_access: true,
            ..Capabilities::default()
        }
    }

    async fn ready(&mut self) -> Result<String, Problem> {
        self.server.check().await?;
        Ok(format!("{} at {}", self.model, self.server.name()))
    }

    async fn deliver(&mut self, prompt: &Prompt<'_>) -> Result<Delivery, Failure> {
        let question = Question {
            settings: &self.settings,
            model: &self.model,
            effort: self.effort.as_deref(),
            role: self.role.as_deref(),
            history: prompt.history,
            text: prompt.text,
        };
        self.response = Some(self.server.post(question.url(), &question.body(), prompt).await?);
        Ok(Delivery::Sent)
    }

    async fn reply(&mut self, prompt: &Prompt<'_>) -> Result<Answer, Failure> {
        let lost = || Failure::Unknown(Problem::new("the connection that carried the request is gone"));
        let response = self.response.take().ok_or_else(lost)?;
        let mut reading = StreamedReply::new(self.settings.protocol);
        // What is shown stays behind the reply by the key's length, so that no part of the key is ever a draft.
        let (mut shown, held) = (0, self.server.key_length());
        let show = |text: &str| {
            let fresh = &text[shown..];
            let masked = self.server.mask_key(fresh);
            let end = if masked.is_some() {
                fresh.len()
            } else {
                fresh.floor_char_boundary(fresh.len().saturating_sub(held))
            };
            shown += end;
            prompt.watch.signal(TurnEvent::Text(masked.unwrap_or_else(|| fresh[..end].into())));
        };
        stream::read(response, &mut reading, prompt.reply_bytes, show).await;
        let facts = self.facts(&reading, prompt);
        if let Some(masked) = self.server.mask_key(&reading.text) {
            reading.text = masked;
            prompt.watch.signal(TurnEvent::Note("Masked the app's own API key in the reply.".into()));
        }
        match reading.verdict(prompt.reply_bytes, |message| self.server.without_key(message)) {
            Ok(text) => Ok(Answer { text, facts, ..Answer::default() }),
            Err(fault) => {
                // A reply that was cut off has been paid for too.
                prompt.watch.signal(TurnEvent::Facts(Box::new(facts)));
                Err(fault)
            }
        }
    }

    async fn cancel(&mut self) -> Option<String> {
        self.response = None;
        None
    }
}

impl Model {
    fn facts(&self, reading: &StreamedReply, prompt: &Prompt) -> Facts {
        Facts {
            model: Setting { requested: Some(self.model.clone()), observed: reading.model.clone() },
            effort: Setting { requested: self.effort.clone(), observed: None },
            usage: self.priced(reading, prompt),
            ..Facts::default()
        }
    }

    /// Counts that the server left out are estimated here, or the cost limit would never bite.
    fn priced(&self, reading: &StreamedReply, prompt: &Prompt) -> Usage {
        let usage = reading.usage;
        let Some(price) = self.settings.price.filter(|_| usage.cost.is_none()) else { return usage };
        let history = prompt.history.iter().flat_map(|exchange| {
            exchange.prompt.parts.iter().map(|part| &*part.text).chain([&*exchange.reply])
        });
        let sent = history.chain([&**prompt.text]).chain(self.role.as_deref());
        let input = usage.input_tokens.unwrap_or_else(|| sent.map(estimate_tokens).sum());
        let output = usage.output_tokens.unwrap_or_else(|| estimate_tokens(&reading.text));
        Usage {
            cached_tokens: None,
            input_tokens: Some(input),
            output_tokens: Some(output),
            cost: Some(price.of(input, output)),
            estimated: usage.input_tokens.is_none() || usage.output_tokens.is_none(),
        }
    }
}
