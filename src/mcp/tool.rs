//! What every tool shares: its listing, its arguments, its time limit and the shape of its result.

use std::time::Duration;

use futures_util::future::BoxFuture;
use rmcp::{
    RoleServer,
    model::{self, CallToolResult, ContentBlock, JsonObject, ToolAnnotations},
    schemars::{self, JsonSchema},
    service::RequestContext,
};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{advice::for_client, session::McpSession};
use crate::{
    config::Safety,
    guard::Guard,
    model::{Problem, text},
};

/// Some clients give up on a call after a minute, whatever progress it reports.
pub const LONGEST_WAIT: f64 = 45.0;
/// Claude Code moves a result of over 40,000 characters to a file.
const PAGE_BYTES: usize = 30_000;
/// Codex cuts the middle out of a result: past 48,000 bytes, or 12,000 with a model that it does not know.
const CODEX_PAGE_BYTES: usize = 9000;

/// A tool's arguments. Their doc comments are what the client's model reads.
pub trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const EFFECT: Effect;

    fn call(self, call: &ToolCall) -> impl Future<Output = ToolResult> + Send;
}

pub type ToolResult = Result<CallToolResult, Problem>;

/// What a client weighs when it decides whether to ask the person first.
#[derive(PartialEq)]
pub enum Effect {
    Reads,
    Writes,
    Deletes,
    PromptsApps,
}

pub struct ToolCall<'a> {
    pub session: &'a McpSession,
    pub context: RequestContext<RoleServer>,
    pub started: Instant,
}

/// A [`Tool`] without its type.
pub struct ToolEntry {
    pub name: &'static str,
    pub describe: fn() -> model::Tool,
    pub call: for<'a> fn(JsonObject, &'a ToolCall) -> BoxFuture<'a, ToolResult>,
}

impl ToolEntry {
    pub const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            describe: describe::<T>,
            call: |arguments, call| Box::pin(async move { read::<T>(arguments)?.call(call).await }),
        }
    }
}

impl ToolCall<'_> {
    /// Masks the problem, since it may quote an argument.
    pub fn failure(&self, problem: Problem, status: Option<&str>) -> CallToolResult {
        let problem = match Safety::load(&self.session.home) {
            Ok(safety) => Guard::new(&safety).scrub_problem(problem),
            Err(unreadable) => unreadable,
        };
        let mut refusal = refusal(&problem);
        if let Some(status) = status {
            refusal["status"] = status.into();
        }
        CallToolResult::error(vec![ContentBlock::text(refusal.to_string())])
    }

    /// How much text to give this client at once.
    pub fn page_bytes(&self) -> usize {
        let is_codex = self.context.client_info().is_some_and(|client| client.name.starts_with("codex"));
        if is_codex { CODEX_PAGE_BYTES } else { PAGE_BYTES }
    }

    /// Ends `seconds` into the call, or when the client cancels the call or goes.
    pub async fn patience(&self, seconds: f64) {
        let Ok(patience) = Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT)) else { return };
        // A timer that is due at once would still wait for its next tick.
        if !patience.is_zero() {
            tokio::select! {
                () = self.context.ct.cancelled() => {}
                () = self.session.link.closed.cancelled() => {}
                () = tokio::time::sleep_until(self.started + patience) => {}
            }
        }
    }

    /// Awaits `work` for as long as [`ToolCall::patience`] lasts.
    pub async fn within<T>(&self, seconds: f64, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            done = work => Some(done),
            () = self.patience(seconds) => None,
        }
    }
}

/// One block of JSON text.
pub fn result(value: &Value) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(value.to_string())])
}

pub fn refusal(problem: &Problem) -> Value {
    json!({ "ok": false, "error": text::excerpt(&for_client(problem), 4000) })
}

/// The part of `text` from the character `offset` that fits a page as JSON, and the offset of the next part.
pub fn part(text: &str, offset: usize, page_bytes: usize) -> (String, Option<usize>) {
    let mut rest = text.chars().skip(offset).peekable();
    let (mut part, mut bytes, mut next) = (String::new(), 0, offset);
    while let Some(character) = rest.next_if(|_| bytes < page_bytes) {
        bytes += match character {
            '"' | '\\' | '\n' => 2,
            ..' ' => 6,
            _ => character.len_utf8(),
        };
        part.push(character);
        next += 1;
    }
    (part, rest.peek().map(|_| next))
}

/// What the ledger keeps of a request key, which might be long or secret.
pub fn fingerprint(key: &str) -> String {
    text::hex_digest(key, 32)
}

/// Reads a number or a flag, also from a string, since models often quote them.
pub fn loose<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    let value = match Value::deserialize(deserializer)? {
        Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        value => value,
    };
    T::deserialize(whole(value)).map_err(serde::de::Error::custom)
}

/// Gemini writes every number with a fraction: `3.0` for 3.
pub fn whole(value: Value) -> Value {
    let is_whole = |number: &f64| value.is_f64() && number.fract() == 0.0 && number.abs() < 1e15;
    match value.as_f64().filter(is_whole) {
        Some(number) => (number as i64).into(),
        None => value,
    }
}

fn read<T: Tool>(mut arguments: JsonObject) -> Result<T, Problem> {
    arguments.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(Value::Object(arguments))
        .map_err(|error| Problem::new(format!("bad arguments for {}: {error}", T::NAME)))
}

/// Keeps to the plain part of JSON Schema, which is all that some models' APIs accept.
fn describe<T: Tool>() -> model::Tool {
    let mut generated = schemars::schema_for!(T).to_value();
    let properties = generated["properties"].as_object_mut().map(std::mem::take).unwrap_or_default();
    let properties = properties.into_iter().map(|(name, schema)| {
        let kind = schema["type"].get(0).unwrap_or(&schema["type"]);
        let mut plain = json!({ "type": kind, "description": prose(&schema) });
        if let Some(items) = schema.get("items") {
            plain["items"] = items.clone();
        }
        (name, plain)
    });
    let required = generated.get("required").cloned().unwrap_or(json!([]));
    let schema =
        json!({ "type": "object", "properties": Value::from_iter(properties), "required": required });
    let hints = ToolAnnotations::new()
        .read_only(T::EFFECT == Effect::Reads)
        .destructive(T::EFFECT == Effect::Deletes)
        .open_world(T::EFFECT == Effect::PromptsApps);
    model::Tool::new(T::NAME, prose(&generated), model::object(schema)).with_annotations(hints)
}

fn prose(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn parts_fit_a_page_and_join_up(piece in "(?s).{0,20}", times in 0..6000_usize) {
            let (text, mut joined, mut offset) = (piece.repeat(times), String::new(), Some(0));
            while let Some(start) = offset {
                let (piece, next) = part(&text, start, PAGE_BYTES);
                prop_assert!(json!(piece).to_string().len() <= PAGE_BYTES + 8);
                joined += &piece;
                offset = next;
            }
            prop_assert_eq!(joined, text);
        }
    }
}
