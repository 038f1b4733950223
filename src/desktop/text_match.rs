//! Comparing a text with what an app shows of it, which has lost spacing and markup and gained labels.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser};
use regex::Regex;
use sha2::{Digest, Sha256};

/// What rendering leaves alone: everything but spacing, and punctuation that may be markup or be restyled.
pub fn skeleton(text: &str) -> String {
    let is_dropped = |character: char| {
        character.is_whitespace()
            || character.is_ascii_punctuation()
            || "‘’“”–—…•◦▪\u{200b}\u{feff}\u{fffc}".contains(character)
    };
    text.chars().filter(|character| !is_dropped(*character)).collect()
}

/// The skeleton of `markdown` once rendered, which also loses link targets, list numbers and tags.
fn rendered(markdown: &str) -> String {
    let shown = Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS);
    shown
        .filter_map(|event| match event {
            Event::Text(text) | Event::Code(text) => Some(skeleton(&text)),
            _ => None,
        })
        .collect()
}

/// The skeleton without link targets, list numbers and names of languages, in code or out of it. Apps disagree on
/// where a code block ends, and so on which of these they show.
fn stripped(text: &str) -> String {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)\]\([^()\s]*\)|^ *[0-9]+\. |```[a-z]+$").expect("the pattern is valid")
    });
    skeleton(&HIDDEN.replace_all(text, ""))
}

/// Stands for a text in a bookmark, where the text itself could leak a secret.
pub fn digest(text: &str) -> String {
    Sha256::digest(text)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// What an editor has changed in a text, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PasteChange {
    Exact,
    BlankLines,
    /// Indents, line breaks or other spaces.
    Spacing,
    /// Markdown marks, which it has turned into styling.
    Markup,
    Different,
}

/// How what an editor holds compares with what was pasted into it. Spacing at the very end does not count.
pub fn paste_change(pasted: &str, held: &str) -> PasteChange {
    let unified = |text: &str| text.trim_end().replace("\r\n", "\n").replace(['\r', '\u{b}'], "\n");
    // A browser writes a space that it would otherwise collapse as a no-break space.
    let is_same = |pasted: &str, held: &str| {
        pasted.chars().count() == held.chars().count()
            && pasted.chars().zip(held.chars()).all(|(was, is)| was == is || (was, is) == (' ', '\u{a0}'))
    };
    let filled =
        |text: &str| text.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n");
    let (pasted, held) = (&unified(pasted), &unified(held));
    if is_same(pasted, held) {
        PasteChange::Exact
    } else if is_same(&filled(pasted), &filled(held)) {
        PasteChange::BlankLines
    } else if visible(pasted).eq(visible(held)) {
        PasteChange::Spacing
    } else if is_rendering(pasted, held) {
        PasteChange::Markup
    } else {
        PasteChange::Different
    }
}

/// Whether `held` has only characters of `pasted`, in their order, so that none of it can be someone else's.
pub fn adds_nothing(pasted: &str, held: &str) -> bool {
    let mut rest = visible(pasted);
    visible(held).all(|character| rest.any(|candidate| candidate == character))
}

fn visible(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|character| !character.is_whitespace())
}

/// Whether a rich editor has turned the Markdown into styling, and done nothing else.
fn is_rendering(pasted: &str, held: &str) -> bool {
    let unmarked = |text: &str| {
        text.replace(|character: char| character.is_whitespace() || "*_`#>-•".contains(character), "")
    };
    held.len() < pasted.len() && unmarked(pasted) == unmarked(held) && rendered(pasted) == skeleton(held)
}

/// A text to recognise among runs of shown text.
#[derive(Default)]
pub struct TextMatch {
    text: String,
    /// The skeleton as written, and as rendered.
    forms: [String; 2],
    stripped: String,
}

impl TextMatch {
    pub fn new(text: &str) -> Self {
        Self { text: text.trim().into(), forms: [skeleton(text), rendered(text)], stripped: stripped(text) }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether `run` is the whole text, perhaps after a label such as "You:".
    pub fn is(&self, run: &str) -> bool {
        let is_whole = |run: &str| match skeleton(run) {
            bare if bare.is_empty() => run.trim() == self.text,
            bare => self.forms.contains(&bare),
        };
        is_whole(run)
            || run.split_once([':', '：']).is_some_and(|(label, rest)| label.len() <= 20 && is_whole(rest))
    }

    /// Whether `run` could be a piece of the text.
    pub fn has(&self, run: &str) -> bool {
        let bare = skeleton(run);
        self.forms.iter().any(|form| form.contains(&bare)) || self.is(run)
    }

    /// Those of `runs` that are no piece of the text.
    pub fn lacking<'a>(&self, runs: &[&'a str]) -> Vec<&'a str> {
        let mut rest = self.forms[1].as_str();
        let is_lacking = |run: &&str| match rest.strip_prefix(&skeleton(run)) {
            Some(after) => {
                rest = after;
                false
            }
            None => !self.has(run),
        };
        runs.iter().copied().filter(is_lacking).collect()
    }

    /// How much of the text `runs` show between them, from 0 to 1.
    pub fn share(&self, runs: &[&str]) -> f64 {
        if runs.iter().any(|run| self.is(run)) {
            return 1.0;
        }
        let share = |forms: &[String], reduce: fn(&str) -> String| {
            let runs: Vec<String> = runs.iter().map(|run| reduce(run)).collect();
            forms
                .iter()
                .map(|form| covered(form, &runs) as f64 / form.len().max(1) as f64)
                .fold(0.0, f64::max)
        };
        let best = share(&self.forms, skeleton);
        if best < 1.0 { best.max(share(std::slice::from_ref(&self.stripped), stripped)) } else { best }
    }

    /// The places in `runs` at which a showing of the whole text ends. Short labels may lie between its runs.
    pub fn ends(&self, runs: &[&str]) -> Vec<usize> {
        let mut shown = [0; 2];
        let is_end = |place: &usize| {
            let (bare, mut is_whole) = (skeleton(runs[*place]), self.is(runs[*place]));
            for (shown, form) in shown.iter_mut().zip(&self.forms).filter(|_| !bare.is_empty()) {
                *shown = match () {
                    () if form[*shown..].starts_with(&bare) => *shown + bare.len(),
                    () if form.starts_with(&bare) => bare.len(),
                    () if bare.len() > 20 => 0,
                    () => *shown,
                };
                is_whole |= *shown == form.len() && *shown > 0;
            }
            shown = if is_whole { [0; 2] } else { shown };
            is_whole
        };
        (0..runs.len()).filter(is_end).collect()
    }

    /// Whether `run` is the text's opening, as an app shows a long message that it has folded.
    pub fn opens_with(&self, run: &str) -> bool {
        let bare = skeleton(run);
        bare.len() >= 100 && self.forms.iter().any(|form| form.starts_with(&bare))
    }

    /// Whether `run` could be the text after a small edit.
    pub fn resembles(&self, run: &str) -> bool {
        let (form, bare) = (&self.forms[0], skeleton(run));
        let alike = |(a, b): &(char, char)| a == b;
        let start = form.chars().zip(bare.chars()).take_while(alike).count();
        let end = form.chars().rev().zip(bare.chars().rev()).take_while(alike).count();
        (start + end) * 2 > form.chars().count()
    }
}

/// How many bytes of `form` the runs account for. Each is looked for first where the last one ended.
fn covered(form: &str, runs: &[String]) -> usize {
    let (mut shown, mut cursor) = (vec![false; form.len()], 0);
    for run in runs.iter().filter(|run| !run.is_empty()) {
        let Some(start) = form[cursor..].find(run).map(|offset| cursor + offset).or_else(|| form.find(run))
        else {
            continue;
        };
        shown[start..start + run.len()].fill(true);
        // A short label can turn up anywhere, and must not carry the cursor off.
        if start == cursor || run.len() >= 12 {
            cursor = start + run.len();
        }
    }
    shown.into_iter().filter(|shown| *shown).count()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_paste_is_graded_by_what_the_editor_changed() {
        assert_eq!(paste_change("a\r\n b\n", "a\n\u{a0}b"), PasteChange::Exact);
        assert_eq!(paste_change("a\n\nb", "a\nb"), PasteChange::BlankLines);
        assert_eq!(paste_change("a\n  \n b", "\na\n\n\n b"), PasteChange::BlankLines);
        for (pasted, held) in [
            ("a\n  b", "a\nb"),
            ("a\nb", "a b"),
            ("\ta", "    a"),
            ("a  \nb", "a\nb"),
            ("a\u{3000}b", "a b"),
            ("a\u{a0}b", "a b"),
        ] {
            assert_eq!(paste_change(pasted, held), PasteChange::Spacing, "{pasted:?}");
        }
        assert_eq!(paste_change("call __init__", "call init"), PasteChange::Markup);
        assert_eq!(paste_change("# a\n**b**", "a\nb"), PasteChange::Markup);
        for held in ["a", "xa < b", "a b", "a > b"] {
            assert_eq!(paste_change("a < b", held), PasteChange::Different, "{held}");
        }
    }

    #[test]
    fn a_typed_character_is_told_from_a_lost_one() {
        assert!(adds_nothing("a ~~b~~\n c", "a b c"));
        assert!(!adds_nothing("a ~~b~~\n c", "a b cc"));
    }

    #[test]
    fn rendered_markdown_is_recognised_among_labels() {
        let prompt = TextMatch::new(
            "Read [this](https://example.com/a/long/path)\n\n1. 最初\n2. then\n```rust\nlet x;\n```",
        );
        assert_eq!(prompt.share(&["You", "Read ", "this", "最初", "then", "rust", "let x;", "10:42"]), 1.0);
    }

    #[test]
    fn markdown_that_is_rendered_only_in_places_is_recognised() {
        let prompt =
            TextMatch::new("````\n[one](https://example.com/1)\n\n[two](https://example.com/2)\n````");
        assert_eq!(prompt.share(&["one", "[two](https://example.com/2)"]), 1.0);
    }

    #[test]
    fn a_similar_prompt_is_not_the_prompt() {
        assert_eq!(TextMatch::new("Make the case for cats").share(&["Make the case for dogs"]), 0.0);
        assert_eq!(TextMatch::new("hi").share(&["this is a hint"]), 0.0);
        assert_eq!(TextMatch::new("???").share(&["!"]), 0.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_text_is_found_however_it_is_cut_up(runs in prop::collection::vec("[a-cあ][a-cあ *`\n]{0,20}", 1..8)) {
            let runs: Vec<&str> = runs.iter().map(String::as_str).collect();
            prop_assert_eq!(TextMatch::new(&runs.concat()).share(&runs), 1.0);
        }
    }
}
