//! Replacing the conversation's words, so that the driver still recognises a text in its copy and on the screen.
//!
//! A word becomes the same stand-in wherever it occurs, under a random key that is never stored. Stand-ins do not
//! keep a word's length, since the lengths alone give much of a text away.

use std::{
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

use regex::Regex;

use crate::{
    config::app::desktop::{Desktop, Patterns, Selector},
    desktop::{
        platform::{Element, Role},
        thread::wording,
        vocabulary::Vocabulary,
    },
};

const LETTERS: [char; 8] = ['q', 'x', 'z', 'j', 'v', 'k', 'w', 'h'];
const KANA: [char; 8] = ['ゐ', 'ゑ', 'ぢ', 'づ', 'ぬ', 'ゆ', 'ぺ', 'ぞ'];

/// A list's number, which is structure, or else a word: anything between spaces and punctuation.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let word = r"[^\s[:punct:]\p{P}◦▪■\u{200b}\u{feff}\u{fffc}]+";
    Regex::new(&format!(r"(?m)(?<number>^ *[0-9]{{1,2}}\.(?: |$))|{word}")).expect("the pattern is valid")
});

pub struct Mask {
    key: RandomState,
    selectors: Vec<Selector>,
    vocabulary: Vocabulary,
}

impl Mask {
    pub fn new(profile: &Desktop) -> Self {
        let lists = profile.selectors().map(|(_, selectors)| selectors.0.clone());
        let selectors = [lists.concat(), profile.thread.0.clone()].concat();
        Self { key: RandomState::new(), selectors, vocabulary: Vocabulary::new([profile]) }
    }

    /// Line by line, since each line of a copied text is a text of its own on the screen.
    pub fn text(&self, text: &str) -> String {
        let comma =
            if text.ends_with(char::is_alphabetic) && wording::DANGLING.is_match(text) { "," } else { "" };
        text.split('\n').map(|line| self.line(line)).collect::<Vec<_>>().join("\n") + comma
    }

    /// The few phrases that the driver goes by become a stock phrase of the same kind.
    fn line(&self, text: &str) -> String {
        let stock = [
            (&*wording::SIDE_NOTE, "usage limit"),
            (&*wording::FAILURE, "failed"),
            (&*wording::RETRY, "try again later"),
        ];
        let mut phrases: Vec<_> = stock
            .iter()
            .flat_map(|(kind, stock)| kind.find_iter(text).map(|found| (found.range(), *stock)))
            .collect();
        phrases.sort_by_key(|(range, _)| range.start);
        let (mut masked, mut done) = (String::new(), 0);
        if let Some(length) = wording::error_opening(text) {
            (masked, done) = ("Something went wrong.".into(), length);
        }
        for (range, stock) in phrases {
            if range.start >= done {
                masked.push_str(&format!("{} {stock} ", self.words(&text[done..range.start])));
                done = range.end;
            }
        }
        masked + self.words(&text[done..]).as_str()
    }

    fn words(&self, text: &str) -> String {
        let replace = |token: &regex::Captures| match token.name("number") {
            Some(number) => number.as_str().to_owned(),
            None => self.word(&token[0].to_lowercase()),
        };
        TOKEN.replace_all(text, replace).into_owned()
    }

    /// Four characters for each eight letters or each four characters of Japanese, and two digits for a number.
    fn word(&self, word: &str) -> String {
        if word.chars().all(char::is_numeric) {
            return (10 + self.key.hash_one(word) % 90).to_string();
        }
        let is_spaced = word.chars().all(|character| character < '\u{3040}');
        let (alphabet, step) = if is_spaced { (LETTERS, 8) } else { (KANA, 4) };
        let (characters, mut hash) = (word.chars().collect::<Vec<_>>(), 0);
        let stand_in = |chunk: &[char]| {
            hash = self.key.hash_one((hash, chunk));
            [0, 3, 6, 9].map(|shift| alphabet[(hash >> shift) as usize % 8])
        };
        characters.chunks(step).flat_map(stand_in).collect()
    }

    /// What a selector matched in the element stays as the profile has it, so that it still matches.
    pub fn element(&self, element: &Element) -> Element {
        // Running text may fit a selector by chance.
        let is_meant =
            |selector: &&Selector| element.role != Role::Text || selector.role.contains(&Role::Text);
        let matched: Vec<_> =
            self.selectors.iter().filter(is_meant).filter(|selector| element.matches(selector)).collect();
        let is_control = matches!(element.role, Role::Button | Role::Textbox | Role::Combobox);
        let field = |value: &str, patterns: fn(&Selector) -> &Patterns| {
            let mut patterns = matched.iter().flat_map(|selector| patterns(selector).iter());
            match patterns.find(|pattern| Patterns::from(pattern.to_string()).allows(value)) {
                Some(pattern) => pattern.replace('*', &self.word("*")),
                None if is_control && self.vocabulary.knows(value) => value.into(),
                None => self.text(value),
            }
        };
        // Classes are the app's, but for a code block's language.
        let class = element.class.split(' ').map(|class| match class.strip_prefix("language-") {
            Some(language) => format!("language-{}", self.words(language)),
            None if !class.is_ascii() => self.words(class),
            None => class.into(),
        });
        Element {
            name: field(&element.name, |selector| &selector.name),
            id: field(&element.id, |selector| &selector.id),
            placeholder: field(&element.placeholder, |selector| &selector.placeholder),
            class: class.collect::<Vec<_>>().join(" "),
            url: self.words(&element.url),
            ..element.clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::desktop::platform::Node;

    fn mask() -> Mask {
        let profile = r#"{"window": {"title": "Chat"}, "reply": {"role": "heading", "name": "Bot said: *"}}"#;
        Mask::new(&serde_json::from_str(profile).unwrap())
    }

    #[test]
    fn a_label_stays_and_what_it_quotes_goes() {
        let name = |role, name: &str| {
            mask().element(&Element { name: name.into(), ..Element::new(Node::new("", ()), role) }).name
        };
        let heading = name(Role::Heading, "Bot said: 給与 divorce");
        assert!(heading.starts_with("Bot said: ") && !heading.contains(['給', 'c']), "{heading}");
        assert_eq!(name(Role::Button, "Retry"), "Retry");
        assert_ne!(name(Role::Text, "Retry"), "Retry");
    }

    #[test]
    fn what_the_driver_goes_by_is_kept_in_kind() {
        let mask = mask();
        assert!(wording::is_side_note(&mask.text("今週の利用枠の80%を使用しました")));
        assert!(wording::is_error(&mask.text("エラーが発生しました。もう一度お試しください。")));
        assert!(wording::mentions_failure(&mask.text("Response stopped")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn only_punctuation_and_spaces_get_through(text in "[b-gÉя秘密アあ🙂€ *`。\n]{0,40}") {
            let is_structure = |character: &char| " *`。\n".contains(*character);
            let masked = mask().text(&text);
            prop_assert!(masked.chars().filter(is_structure).eq(text.chars().filter(is_structure)));
            prop_assert!(masked.chars().all(|c| is_structure(&c) || LETTERS.contains(&c) || KANA.contains(&c)));
        }
    }
}
