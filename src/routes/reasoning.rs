//! Takes a model's reasoning off the front of its reply, where a server or a program has left it in the text.

use crate::model::{TurnEvent, TurnObserver};

/// What opens reasoning, and what closes it.
const TAGS: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
    ("<|start|>assistant<|channel|>analysis", "<|channel|>final<|message|>"),
    // What `llama-cli` and `ollama run` print.
    ("[Start thinking]", "[End thinking]"),
    ("Thinking...\n", "...done thinking."),
];

/// The reply in `text`. It is empty if there is only reasoning.
pub fn reply(text: &str) -> &str {
    let mut reply = after_lone_closing(text).unwrap_or(text);
    while let Some(rest) = after_block(reply.trim_start()) {
        reply = rest;
    }
    if reply.len() == text.len() { text } else { without_blank_lines(reply) }
}

/// As [`reply`], and the turn's record says what was left out.
pub fn remove<'a>(text: &'a str, watch: &dyn TurnObserver) -> &'a str {
    let reply = reply(text);
    if reply.len() < text.len() {
        watch.signal(TurnEvent::Note("Left out the model's reasoning, which came before the reply.".into()));
    }
    reply
}

/// Whether more text could turn the start of `text` into an opening tag.
pub fn may_open(text: &str) -> bool {
    TAGS.iter().any(|(open, _)| open.starts_with(text.trim_start()))
}

/// What follows the reasoning that `text` starts with.
fn after_block(text: &str) -> Option<&str> {
    let (inside, close) = TAGS.iter().find_map(|(open, close)| Some((text.strip_prefix(open)?, close)))?;
    let closings = || {
        let unquoted =
            inside.match_indices(close).filter(|(at, _)| !inside[..*at].ends_with(['`', '"', '「']));
        unquoted.map(|(at, _)| &inside[at + close.len()..])
    };
    // A chatty program may also print "Thinking...", so only a tag counts without its end.
    let unclosed = (!close.starts_with("...")).then_some("");
    let is_talk = continues_a_sentence(inside);
    closings()
        .find(|after| !continues_a_sentence(after))
        .or_else(|| closings().next().or(unclosed).filter(|_| !is_talk))
}

/// Some chat templates put the opening tag in the prompt, so that the reply has only the closing one.
fn after_lone_closing(text: &str) -> Option<&str> {
    TAGS.iter().filter(|(_, close)| text.contains(close)).find_map(|(open, close)| {
        let (before, after) = text.split_once(close)?;
        let line = before.rsplit('\n').next()?;
        let stands_apart = line.is_empty() || line.ends_with(['.', '!', '?', '。', '！', '？']);
        let is_code = before.matches("```").count() % 2 == 1 || line.matches('`').count() % 2 == 1;
        let is_announced = before.trim_end().ends_with([':', '：']);
        let is_talk = is_code || is_announced || continues_a_sentence(after) || before.contains(open);
        (stands_apart && !is_talk).then_some(after)
    })
}

/// Whether the tag before `after` is a word in a sentence: "<think> is a tag", 「<think>タグは」.
fn continues_a_sentence(after: &str) -> bool {
    let japanese = ["タグ", "は", "が", "を", "と", "の", "で", "に", "から", "まで", "や"];
    let word = after.trim_start_matches(' ');
    word.starts_with(['.', ',', ';', ')', '`', '"', '…', '、', '。', '」'])
        || word.len() < after.len() && word.starts_with(|first: char| first.is_ascii_lowercase())
        || japanese.iter().any(|particle| word.starts_with(particle))
}

/// Keeps the indentation of the first line that has text.
fn without_blank_lines(text: &str) -> &str {
    let start = text.len() - text.trim_start().len();
    &text[text[..start].rfind('\n').map_or(start, |line| line + 1)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_is_left_out_in_every_form() {
        for (open, close) in TAGS {
            for text in [
                format!("\n{open}\nHm.\n{close}\n\nYes."),
                format!("{open}Hm.{close}Yes."),
                format!("Hm.\n{close}\nYes."),
            ] {
                assert_eq!(reply(&text), "Yes.", "{text}");
            }
            assert_eq!(reply(&format!("{open}\nHm.\n{close}\n\n")), "");
        }
        for (text, expected) in [
            ("<think>\nCut off in mid-thou", ""),
            ("<think></think>\n<think>Again.</think>\n    code", "    code"),
            (
                "<think>They ask about `</think>` or </think>, hm.</think>It ends `<think>`.",
                "It ends `<think>`.",
            ),
            ("<think>ユーザーの質問です。</think>はい。", "はい。"),
            ("<think> the user asks\n</think>\nYes.", "Yes."),
            ("The user asks.</think>Yes.", "Yes."),
            (
                "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.",
                "Yes.",
            ),
        ] {
            assert_eq!(reply(text), expected, "{text}");
        }
    }

    #[test]
    fn talk_about_the_tags_stays_whole() {
        for text in [
            "Strip <think>this</think> before you store it.",
            "<think> and </think> enclose the reasoning.",
            "<think>...</think> is how it is marked.",
            "<think> is a tag.",
            "<think>タグは</think>で閉じます。",
            "`<think>` opens it.\n</think>\ncloses it.",
            "It ends with </think>\nand then the reply starts.",
            "It ends with this:\n</think>\nThen the reply starts.",
            "See\n```\nHm.\n</think>\n```\nabove.",
            "Thinking...\nThe answer is 4.",
            "  indented",
        ] {
            assert_eq!(reply(text), text);
        }
    }
}
