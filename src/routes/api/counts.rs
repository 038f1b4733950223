//! A server's token counts: what they are in each protocol, and what they cost.

use serde_json::Value;

use super::request::Conversation;
use crate::{
    config::app::api::{Price, Protocol},
    model::{Usage, text::estimate_tokens},
};

/// Anthropic's prices for reading its cache and for writing to it, against that of plain input.
const CLAUDE_CACHE_PRICES: (f64, f64) = (0.1, 1.25);

/// What the server has reported of a turn. `input` includes the tokens read from a cache and written to it.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub input: Option<u64>,
    pub cache_read: Option<u64>,
    cache_written: Option<u64>,
    output: Option<u64>,
    cost: Option<f64>,
}

impl Counts {
    /// Takes in an event's counts, which are totals so far.
    pub fn take(&mut self, protocol: Protocol, usage: &Value) {
        let sum = |paths: &[&str]| {
            paths.iter().filter_map(|path| usage.pointer(path)?.as_u64()).reduce(u64::saturating_add)
        };
        let (input, cache_read, cache_written, output) = match protocol {
            Protocol::OpenAi => {
                let (input, visible) = (sum(&["/prompt_tokens"]), sum(&["/completion_tokens"]));
                // xAI and Google count reasoning in the total, but not in the completion.
                let beyond_input =
                    sum(&["/total_tokens"]).zip(input).map(|(all, input)| all.saturating_sub(input));
                let reasoning = sum(&["/completion_tokens_details/reasoning_tokens"]);
                let apart = reasoning.zip(visible).filter(|(hidden, visible)| hidden > visible);
                let output = beyond_input.or(apart.map(|(hidden, visible)| hidden.saturating_add(visible)));
                let cached =
                    sum(&["/prompt_tokens_details/cached_tokens"]).or(sum(&["/prompt_cache_hit_tokens"]));
                self.cost = reported_cost(usage).or(self.cost);
                (input, cached, sum(&["/prompt_tokens_details/cache_write_tokens"]), output.max(visible))
            }
            Protocol::Anthropic => {
                let (read, written) = ("/cache_read_input_tokens", "/cache_creation_input_tokens");
                (
                    sum(&["/input_tokens", read, written]),
                    sum(&[read]),
                    sum(&[written]),
                    sum(&["/output_tokens"]),
                )
            }
            Protocol::Gemini => {
                let output = sum(&["/candidatesTokenCount", "/thoughtsTokenCount"]);
                (sum(&["/promptTokenCount"]), sum(&["/cachedContentTokenCount"]), None, output)
            }
            Protocol::Ollama => (sum(&["/prompt_eval_count"]), None, None, sum(&["/eval_count"])),
        };
        // Some servers send zeros for what they do not count.
        self.input = self.input.max(input.filter(|count| *count > 0));
        self.output = self.output.max(output.filter(|count| *count > 0));
        self.cache_read = self.cache_read.max(cache_read);
        self.cache_written = self.cache_written.max(cache_written);
    }

    pub fn forget_output(&mut self) {
        self.output = None;
    }

    /// With a price, counts that the server left out are estimated, or the cost limit would never be reached.
    pub fn usage(
        &self,
        price: Option<Price>,
        is_claude: bool,
        conversation: &Conversation,
        reply: &str,
    ) -> Usage {
        let Self { input: input_tokens, output: output_tokens, cache_read: cached_tokens, cost, .. } = *self;
        let reported = Usage { input_tokens, output_tokens, cached_tokens, cost, estimated: false };
        let Some(price) = price.filter(|_| cost.is_none()) else { return reported };
        let input = self.input.unwrap_or_else(|| conversation.estimate_tokens());
        let output = self.output.unwrap_or_else(|| estimate_tokens(reply));
        let (read, written) = (self.cache_read.unwrap_or(0), self.cache_written.unwrap_or(0));
        let (read_share, write_share) = if is_claude { CLAUDE_CACHE_PRICES } else { (1.0, 1.0) };
        let items = [
            (input.saturating_sub(read).saturating_sub(written), price.input),
            (read, price.cached.unwrap_or(price.input * read_share)),
            (written, price.input * write_share),
            (output, price.output),
        ];
        Usage {
            input_tokens: Some(input),
            output_tokens: Some(output),
            cost: Some(items.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6),
            estimated: self.input.is_none() || self.output.is_none(),
            ..reported
        }
    }
}

fn reported_cost(usage: &Value) -> Option<f64> {
    let dollars = |value: &Value| value.as_f64().filter(|amount| *amount >= 0.0);
    // xAI counts ten billion ticks to the dollar.
    let cost = dollars(&usage["cost"]).or(dollars(&usage["cost_in_usd_ticks"]).map(|ticks| ticks / 1e10))?;
    // With the user's own key, OpenRouter's `cost` is only its fee. Otherwise it includes the vendor's.
    let vendor = dollars(&usage["cost_details"]["upstream_inference_cost"]).unwrap_or(0.0);
    Some(if usage["is_byok"].as_bool().unwrap_or(vendor > cost) { cost + vendor } else { cost })
}
