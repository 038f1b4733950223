//! What can be told from words alone, in English and Japanese. Structure and position decide wherever they can.

use std::sync::LazyLock;

use regex::Regex;

use super::markdown;
use crate::desktop::platform::Tree;

/// No error message is longer, in characters.
const LONGEST: usize = 300;
const SENTENCE_ENDS: [char; 7] = ['.', '!', '?', '…', '。', '！', '？'];

/// How apps in general open an error message. Each phrase is a whole clause, so that talk about errors passes.
static ERROR_OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = [
        r"something (went|seems to have gone) wrong",
        r"(an? )?((unexpected|unknown|internal|network|server|connection) )*error (has )?occurred",
        r"there was an? (error|problem) (generating|processing|connecting)[^.!]*",
        r"(network|connection|internal server) error",
        r"(request|message|response|generation) (failed|timed out|cut off)",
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

/// What apps say about the person's allowance, about themselves, or to a screen reader.
pub static SIDE_NOTE: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = [
        r"\d+ ?% (of|used|left|remaining)|used \d+ ?%",
        r"(messages?|prompts?|requests?|responses?|credits?|uses) (left|remaining)",
        r"(approaching|nearing|close to|almost out of|running (low|out))( \w+){0,3} (limit|messages|credits|quota)",
        r"(usage|daily|weekly|monthly|hourly|\d+-hour|session|plan|free) (limit|cap|quota|allowance)",
        r"(response|answer|reply) (generated|complete|ready)\b",
        r"resets? (at|in|on|after|tomorrow)",
        r"(can|may) (make mistakes|be inaccurate|display inaccurate)",
        r"残り ?\d+|あと ?\d+ ?[件回通]|\d+ ?[%％] ?(を使|に達|使用)|(上限|制限)に近づ|(利用|使用)(枠|量|上限|制限)|リセットされ",
        r"必ずしも正し|間違えることが|間違いを犯す|不正確な",
    ];
    Regex::new(&format!("(?i){}", phrases.join("|"))).expect("the phrases are valid")
});

/// Words that no label beside a good reply has.
pub static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)\b(error|failed|stopped|interrupted|cancell?ed|aborted|truncated|incomplete|paused|timed out|cut off)\b|エラー|失敗|中断|停止|途切れ";
    Regex::new(words).expect("the words are valid")
});

/// What a service says when it cannot answer now.
pub static RETRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)please try again|try again later|(もう一度|再度)お試しください")
        .expect("the phrases are valid")
});

/// An ending that no sentence has.
pub static DANGLING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\b(a|an|the|is|are|of|to|and|or|but|that|with|because)|[はがを、,])$")
        .expect("the words are valid")
});

pub fn asks_to_retry(text: &str) -> bool {
    text.chars().count() <= LONGEST / 2 && RETRY.is_match(text)
}

/// Whether `markdown` is written in whole sentences, but for the last, which cannot end as it does.
pub fn is_cut(markdown: &str) -> bool {
    markdown.contains(SENTENCE_ENDS) && breaks_off(markdown) && DANGLING.is_match(markdown.trim_end())
}

pub fn is_error(text: &str) -> bool {
    error_opening(text).is_some()
}

/// The length of the clause with which `text` opens as an error message does.
pub fn error_opening(text: &str) -> Option<usize> {
    ERROR_OPENING.find(text).filter(|_| text.chars().count() <= LONGEST).map(|clause| clause.end())
}

pub fn is_side_note(text: &str) -> bool {
    SIDE_NOTE.is_match(text) && !mentions_failure(text)
}

/// Only for text that is known to be no part of the reply.
pub fn mentions_failure(text: &str) -> bool {
    FAILURE.is_match(text) || is_error(text) && !SIDE_NOTE.is_match(text)
}

/// Whether `text` says something, as opposed to being a name, a time or a count.
pub fn is_sentence(text: &str) -> bool {
    word_count(text) >= if text.trim_end().ends_with(SENTENCE_ENDS) { 2 } else { 5 }
}

/// Japanese has no spaces, and about two characters to a word.
pub fn word_count(text: &str) -> usize {
    let is_unspaced = |character: &char| character.is_alphabetic() && *character >= '\u{3040}';
    let spaced = text.split_whitespace().filter(|word| word.starts_with(char::is_alphabetic)).count();
    spaced.max(text.chars().filter(is_unspaced).count() / 2)
}

/// Whether `markdown` ends inside a code block or in the middle of a sentence.
pub fn breaks_off(markdown: &str) -> bool {
    let fences = markdown.lines().filter(|line| line.trim_start().starts_with("```")).count();
    let line = markdown.trim_end().lines().last().unwrap_or_default().trim_start();
    let is_field = line.split_once([':', '：']).is_some_and(|(_, value)| word_count(value) < 4);
    let is_prose = line.starts_with(char::is_alphabetic) && !is_field;
    let is_open = line.ends_with(|last: char| last.is_alphanumeric() || ",、:：".contains(last));
    let least = if markdown.contains(SENTENCE_ENDS) { 3 } else { 7 };
    fences % 2 == 1 || is_prose && is_open && word_count(line) >= least
}

/// Whether `message` ends in a block that is styled as an error.
pub fn is_styled_as_error(message: &Tree) -> bool {
    let runs = markdown::runs(message);
    let is_styled = |tree: &&Tree| tree.is_block() && tree.element.class.split_whitespace().any(names_error);
    let is_short_ending = |own: Vec<&str>| {
        own.last().zip(runs.last()).is_some_and(|(own, last)| std::ptr::eq(*own, *last))
            && own.concat().chars().count() <= LONGEST
    };
    message.walk().filter(is_styled).map(markdown::runs).any(is_short_ending)
}

/// Whether the app has put an error message under what it had written: a paragraph that nothing leads up to.
pub fn ends_in_error(message: &Tree) -> bool {
    let [.., before, last] = markdown::runs(message)[..] else { return false };
    let is_all_of = |tree: &Tree| matches!(markdown::runs(tree)[..], [only] if std::ptr::eq(only, last));
    let is_quoted = |tree: &Tree| tree.element.tag == "blockquote" && tree.text().ends_with(last);
    is_error(last)
        && !before.trim_end().ends_with([':', '：'])
        && message.walk().any(|tree| markdown::is_paragraph(tree) && is_all_of(tree))
        && !message.walk().any(is_quoted)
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
            assert!(is_error(error), "{error}");
        }
        for answer in [
            "Something went wrong in 1929, when the banks failed.",
            "An error occurred because the index is off by one.",
            "Network errors should be retried.",
            "The log says: request failed.",
            "エラーが発生しましたら、ログを見てください。",
        ] {
            assert!(!is_error(answer), "{answer}");
        }
    }

    #[test]
    fn a_word_on_the_allowance_is_told_from_one_on_the_reply() {
        for side_note in [
            "You have used 80% of this week’s allowance.",
            "3 messages left until 5 PM",
            "You’ve reached your usage limit. It resets at 5 PM.",
            "今週の利用枠の80%を使用しました",
            "残り3件のメッセージ",
        ] {
            assert!(is_side_note(side_note), "{side_note}");
        }
        for remark in [
            "This reply reached the length limit.",
            "It reached its tool-use limit for this turn.",
            "Stopped: usage limit reached",
            "メッセージの最大長に達しました。",
        ] {
            assert!(!is_side_note(remark), "{remark}");
        }
    }

    #[test]
    fn a_reply_breaks_off_only_within_a_sentence_or_a_code_block() {
        for cut in ["One.\n\nThe one that matters is", "理由は三つです。第一に、最も重要なのは", "```sh\nls"]
        {
            assert!(breaks_off(cut), "{cut}");
        }
        for whole in
            ["Yes", "Agreed.\n\nVERDICT: sqlite", "Two.\n\n- one of them\n- and the other", "```\nls\n```"]
        {
            assert!(!breaks_off(whole), "{whole}");
        }
    }

    #[test]
    fn a_class_names_an_error_only_as_a_word_of_its_own() {
        assert!(["error", "msg--error", "text-token-text-error"].into_iter().all(names_error));
        assert!(!["terror", "no-error", "error-boundary", "invalid:text-error"].into_iter().any(names_error));
    }
}
