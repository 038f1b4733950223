//! Errors that agents report in a turn which they then end as a success. The protocol has no stop reason for one.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// An exception turned into text with its class, such as `Error: T: [resource_exhausted]`.
static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Error: ([A-Z]|\w+Error): "));
/// How programs begin an error. A model can write this too.
static ERROR_START: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^((API |Internal )?[Ee]rror: |HTTP [45]\d\d\b)"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// A text of no more characters may be a single token.
const TOKEN_CHARACTERS: usize = 12;
/// An agent that has split so many lines between chunks passes its model's text on as it comes.
const SPLIT_LINES: usize = 3;

/// How a session's text has come so far. A model's text comes in pieces and is counted in tokens. What the agent's
/// own program writes comes in one piece and is not, whatever its words.
#[derive(Default)]
pub(super) struct ChunkHistory {
    /// Where the reply's latest chunk starts.
    pub(super) last_start: usize,
    /// The most characters in a chunk that had another after it.
    longest: usize,
    split_lines: usize,
    has_counted: bool,
}

impl ChunkHistory {
    /// Takes in the `chunk` that is about to be added to `reply`.
    pub(super) fn add(&mut self, reply: &str, chunk: &str) {
        if chunk.trim().is_empty() {
            return;
        }
        let previous = reply.get(self.last_start..).unwrap_or_default();
        self.longest = self.longest.max(previous.chars().count());
        self.split_lines +=
            usize::from(!previous.is_empty() && !previous.ends_with('\n') && !chunk.starts_with('\n'));
        self.last_start = reply.len();
    }

    /// The end of a finished `reply`, if it lacks the signs of a model that this agent is known to give.
    pub(super) fn unproven_end<'a>(&mut self, reply: &'a str, output_tokens: Option<u64>) -> Option<&'a str> {
        if output_tokens > Some(0) {
            self.has_counted = true;
            return None;
        }
        let (before, last) = reply.split_at_checked(self.last_start)?;
        let (length, is_alone) = (last.trim().chars().count(), before.trim().is_empty());
        let opens_line = is_alone || before.ends_with('\n') || last.starts_with(['\r', '\n']);
        let breaks_stream = self.split_lines >= SPLIT_LINES
            && opens_line
            && length > (2 * self.longest).max(TOKEN_CHARACTERS);
        // Some agents report zero for a model that gives them no counts.
        let is_uncounted = self.has_counted || output_tokens == Some(0) && length > TOKEN_CHARACTERS;
        (breaks_stream || is_alone && length > 0 && is_uncounted).then(|| last.trim())
    }
}

/// The error in a message's `_meta`, under whichever vendor's name.
pub(super) fn in_metadata(metadata: &Value) -> Option<String> {
    let fields = metadata.as_object()?;
    let named = |names: &[&str]| {
        fields.iter().find_map(|(key, value)| {
            let name = key.rsplit(['/', '.']).next()?.replace('_', "").to_lowercase();
            match value {
                _ if !names.contains(&&*name) => None,
                Value::String(text) if !text.is_empty() => Some(text.clone()),
                Value::Object(details) if !details.is_empty() => Some(value.to_string()),
                Value::Bool(true) => Some(format!("it marked the turn with `{key}`")),
                _ => None,
            }
        })
    };
    named(&["error", "errormessage"])
        .or_else(|| fields.values().find_map(in_metadata))
        .or_else(|| named(&["failed", "iserror"]))
}

/// Where an error starts that the agent has put at the end of `reply`, whose last chunk starts at `last_chunk`.
///
/// A model's text comes in small chunks and an agent's error in one, so words that a model could have written count
/// only as a chunk of their own. Text in a code fence, or with another paragraph after it, is quoted.
pub(super) fn in_text(reply: &str, last_chunk: usize) -> Option<usize> {
    let (mut start, mut is_fenced, mut found) = (0, false, None);
    let reply = reply.trim_end();
    let chunk_start = reply.get(last_chunk..).map(|chunk| reply.len() - chunk.trim_start().len());
    for line in reply.split_inclusive('\n') {
        is_fenced ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        if is_fenced || line.trim().is_empty() {
            found = None;
        } else if EXCEPTION.is_match(line) || chunk_start == Some(start) && ERROR_START.is_match(line) {
            found = found.or(Some(start));
        }
        start += line.len();
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn error_in(chunks: &[&str]) -> Option<String> {
        let reply = chunks.concat();
        in_text(&reply, reply.len() - chunks.last().unwrap().len()).map(|start| reply[start..].trim().into())
    }

    #[test]
    fn an_error_at_the_end_of_the_text_is_found() {
        for (before, error) in [
            (&["見てみます:\n\n"][..], "Error: T: [resource_exhausted] Error"),
            (&["Half", "\r\n\r\n"], "Error: RetriableError: Connection stalled"),
            (&[], "Error: I: AI Model Not Found\nModel name is not valid"),
            (&[], r#"HTTP 400: {"msg":"provider api key not configured"}"#),
            (&["```\ncode\n```\n"], "API Error: 529 overloaded"),
        ] {
            assert_eq!(error_in(&[before, &[error]].concat()).as_deref(), Some(error));
        }
        assert!(error_in(&["Half.\n\nError: T: WritableIterable is closed\n"]).is_some());
        assert!(error_in(&["Half", "\n\nError: the stream closed"]).is_some());
    }

    #[test]
    fn a_reply_about_errors_is_whole() {
        for chunks in [
            &["It prints `Error: T: [unavailable]` and exits."][..],
            &["It prints:\n```\n", "Error: T: [unavailable]\n```"],
            &["Error: T: [unavailable]\n\nThat is what it prints."],
            &["Error: ", "the premise is false."],
            &["One finding.\n\nError: the loop never ends."],
            &["HTTP 404", " means that it is missing."],
            &[""],
        ] {
            assert_eq!(error_in(chunks), None, "{chunks:?}");
        }
    }

    /// What is unproven in the last of a session's turns, each of which is its chunks and its output tokens.
    fn unproven(turns: &[(&[&str], Option<u64>)]) -> Option<String> {
        let (mut history, mut end) = (ChunkHistory::default(), None);
        for (chunks, tokens) in turns {
            let mut reply = String::new();
            for chunk in *chunks {
                history.add(&reply, chunk);
                reply += chunk;
            }
            end = history.unproven_end(&reply, *tokens).map(String::from);
        }
        end
    }

    const STREAMED: &[&str] = &["Tabs", " are", " better", " for"];

    #[test]
    fn text_without_the_agents_usual_signs_of_a_model_is_unproven_in_any_words() {
        for words in ["Upgrade your plan to continue.", "利用上限に達しました。しばらくお待ちください。"]
        {
            let after_stream = [STREAMED, &["\n\n", words, "\n"]].concat();
            for turns in [
                &[(&[words][..], Some(0))][..],
                &[(&["Yes."], Some(2)), (&[words], None)],
                &[(STREAMED, None), (&[words], None)],
                &[(&after_stream, None)],
            ] {
                assert_eq!(unproven(turns).as_deref(), Some(words), "{turns:?}");
            }
        }
    }

    #[test]
    fn a_reply_in_one_piece_or_by_lines_is_not_doubted_for_that() {
        let long = "A whole paragraph that came at once.";
        for turns in [
            &[(&[long][..], None), (&[long], None)][..],
            &[(STREAMED, None), (&[long], Some(9))],
            &[(STREAMED, Some(0)), (&["Yes."], Some(0))],
            &[(&["- a\n", "- b\n", "- c\n", "- d\n", long], None)],
            &[(&["Tabs", " are", " better", " for", long], None)],
        ] {
            assert_eq!(unproven(turns), None, "{turns:?}");
        }
    }

    #[test]
    fn only_metadata_that_holds_an_error_counts() {
        for metadata in [
            json!({ "codebuddy.ai/errorMessage": "429" }),
            json!({ "hermes": { "failed": true, "error": "429" } }),
            json!({ "error": { "code": 429 } }),
        ] {
            assert!(in_metadata(&metadata).unwrap().contains("429"), "{metadata}");
        }
        let harmless = json!({ "error": null, "a/errorMessage": "", "failed": false, "tests": { "failed": 2, "errorCount": 1 } });
        assert_eq!(in_metadata(&harmless), None);
    }
}
