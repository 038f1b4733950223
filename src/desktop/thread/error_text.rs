//! Recognising an app's error message where it stands in the thread like a reply.

use std::sync::LazyLock;

use regex::Regex;

use super::markdown;
use crate::desktop::platform::Tree;

/// No such message is longer, in characters.
const LONGEST: usize = 300;

/// How apps in general open such a message. Each phrase is a whole clause, so that talk about errors passes.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = [
        r"something (went|seems to have gone) wrong",
        r"(an? )?((unexpected|unknown|internal|network|server|connection) )*error (has )?occurred",
        r"there was an? (error|problem) (generating|processing|connecting)[^.!]*",
        r"(network|connection|internal server) error",
        r"(request|message|response|generation) (failed|timed out)",
        r"failed to (fetch|send|generate|connect)[^.!]*",
        r"too many requests[^.!]*",
        r"you(['’]ve| have) (reached|hit|exceeded) (your|the|our) [^.!]*(limit|cap|quota)[^.!]*",
        r"(usage|rate|message|daily|weekly) limit (reached|exceeded)",
        r"(予期しない|不明な|ネットワーク|サーバー|内部)?(エラー|問題)が発生しました",
        r"[^。]{0,12}(利用|使用|メッセージ)[^。]{0,6}(上限|制限)に達しました",
    ];
    let pattern = format!(r"(?i)^\PL*((oops|sorry|hmm|error)\W+)?({})\s*([.!:。！：(]|$)", phrases.join("|"));
    Regex::new(&pattern).expect("the phrases are valid")
});

/// Whether `message` is worded as an error, or ends in a block that is styled as one.
pub fn is_error(message: &Tree) -> bool {
    let runs = markdown::runs(message);
    let text = runs.join(" ");
    let is_styled = |tree: &&Tree| tree.is_block() && tree.element.class.split_whitespace().any(names_error);
    let is_short_ending = |own: Vec<&str>| {
        own.last().zip(runs.last()).is_some_and(|(own, last)| std::ptr::eq(*own, *last))
            && own.concat().chars().count() <= LONGEST
    };
    text.chars().count() <= LONGEST && is_worded(&text)
        || message.walk().filter(is_styled).map(markdown::runs).any(is_short_ending)
}

fn is_worded(text: &str) -> bool {
    OPENING.is_match(text)
}

/// A class such as `error` or `msg--error`, but not a style for some state, such as `invalid:text-error`.
fn names_error(class: &str) -> bool {
    let words: Vec<_> = class.split(['-', '_']).collect();
    !class.contains([':', '['])
        && words.contains(&"error")
        && !words.iter().any(|word| ["no", "boundary", "language"].contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_apps_error_is_told_from_talk_about_errors() {
        for error in [
            "Something went wrong.",
            "⚠️ Oops, an error occurred! Try again",
            "Error: Failed to fetch",
            "You’ve reached your usage limit for today. It resets at 5 PM.",
            "Network error (502)",
            "エラーが発生しました。もう一度お試しください。",
            "本日の利用上限に達しました",
        ] {
            assert!(is_worded(error), "{error}");
        }
        for answer in [
            "Something went wrong in 1929, when the banks failed.",
            "An error occurred because the index is off by one.",
            "Network errors should be retried.",
            "The log says: request failed.",
            "エラーが発生しましたら、ログを見てください。",
        ] {
            assert!(!is_worded(answer), "{answer}");
        }
    }

    #[test]
    fn a_class_names_an_error_only_as_a_word_of_its_own() {
        assert!(["error", "msg--error", "text-token-text-error"].into_iter().all(names_error));
        assert!(!["terror", "no-error", "error-boundary", "invalid:text-error"].into_iter().any(names_error));
    }
}
