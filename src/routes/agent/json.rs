//! Reading a CLI's events and settings, in which any field may be missing.

use std::path::Path;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::{config::Document, model::text};

/// Claude Code's settings hold its history, and grow large.
const SETTINGS_BYTES: u64 = 256 << 20;

/// One of a CLI's own settings files, which may have comments. It is null if it cannot be read.
pub(super) fn read_settings(path: &Path) -> Value {
    let source = text::read(path, SETTINGS_BYTES).unwrap_or_default();
    let with_comments = || Document::parse(String::new(), source.clone()).map(|document| document.value);
    parse(&source).or_else(|_| with_comments()).unwrap_or_default()
}

pub(super) fn string(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

/// The text of a value, or nothing.
pub(super) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The elements of an array, or none.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Reads JSON as JavaScript writes it: a tool's output cut in the middle of an emoji leaves half of a
/// surrogate pair, which strict JSON refuses.
pub(super) fn parse(line: &str) -> serde_json::Result<Value> {
    serde_json::from_str(line).or_else(|_| {
        let escapes =
            Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})");
        let mend = |found: &Captures| found.get(1).map_or(&found[0], |_| r"\ufffd").to_owned();
        serde_json::from_str(&escapes.expect("the pattern is valid").replace_all(line, mend))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_halves_of_surrogate_pairs_are_replaced() {
        let pieces = [
            (r"\ud83d\ude00", "😀"),
            (r"\ud83d ", "\u{fffd} "),
            (r" \uDE00", " \u{fffd}"),
            (r"\\ud83d", r"\ud83d"),
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20 {
            let (json, text): (String, String) = (0..4).map(|_| pieces[random.usize(..pieces.len())]).unzip();
            assert_eq!(parse(&format!("\"{json}\"")).unwrap(), text);
        }
    }
}
