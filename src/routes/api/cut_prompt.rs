//! Tells from a server's token counts that it has dropped part of a prompt, which many do without an error.

use super::{reply::StreamedReply, request::Conversation};
use crate::model::{Problem, text::estimate_tokens};

pub const MORE_CONTEXT: &str =
    "give the model a larger context on the server, use a model that has one, or send less";
/// No server's context is smaller, so a lower count is no sign of a cut.
const SMALLEST_CONTEXT: u64 = 1000;
/// A gateway may serve one model from several machines, which put different words of their own around a prompt.
const TEMPLATE_TOKENS: u64 = 200;

/// The fewest tokens that a seat's last request can have had. A conversation only grows, so the next has more.
#[derive(Default)]
pub struct CutDetector {
    tokens: u64,
    /// How many prompts that request held, and which model counted them.
    prompts: usize,
    model: Option<String>,
}

impl CutDetector {
    /// Fails if the server counted too few tokens to have read all of `conversation`.
    pub fn check(&mut self, conversation: &Conversation, reply: &StreamedReply) -> Result<(), Problem> {
        let (prompt, input) = (conversation.prompt, reply.counts.input.unwrap_or(0));
        if input < SMALLEST_CONTEXT {
            return Ok(());
        }
        let last_reply = conversation.history.last().map(|turn| &*turn.reply);
        // The machines behind a gateway count images very differently.
        let is_comparable = self.prompts == conversation.history.len()
            && self.model == reply.model
            && !conversation.has_media();
        let by_growth = match last_reply {
            Some(last_reply) if is_comparable => {
                self.tokens + fewest_tokens(last_reply) + fewest_tokens(prompt)
            }
            _ => 0,
        };
        let by_words: u64 = conversation.texts().map(|text| fewest_tokens(&text)).sum();
        let fewest = by_words.max(by_growth.saturating_sub(TEMPLATE_TOKENS));
        // Some servers leave what they had cached out of the count: everything before the last reply.
        let is_only_the_news = last_reply.is_some_and(|last_reply| {
            (fewest_tokens(prompt)..2 * (estimate_tokens(last_reply) + estimate_tokens(prompt)))
                .contains(&input)
        });
        let read = input.saturating_add(reply.counts.cache_read.unwrap_or(0));
        if read < fewest && !is_only_the_news {
            let estimate = conversation.estimate_tokens().max(fewest);
            let message = format!("the server cut the prompt: it read {input} tokens of about {estimate}");
            return Err(Problem::new(message).help(MORE_CONTEXT));
        }
        // A count above the number of bytes is not one of this text.
        let bytes: u64 = conversation.texts().map(|text| text.len() as u64).sum();
        let tokens = by_growth.max(if input <= bytes { input } else { 0 });
        *self = Self { tokens, prompts: conversation.history.len() + 1, model: reply.model.clone() };
        Ok(())
    }
}

/// A count that no tokenizer goes below. A token seldom spans two words, or more than three Japanese characters.
fn fewest_tokens(text: &str) -> u64 {
    let words = text.split(|character: char| character.is_ascii() && !character.is_ascii_alphanumeric());
    let tokens = |word: &str| (word.chars().filter(|character| *character >= '\u{3000}').count() / 3).max(1);
    words.filter(|word| !word.is_empty()).map(tokens).sum::<usize>() as u64 * 4 / 5
}
