//! Finds credentials in text, by their shape or by the words that introduce them.
//!
//! Every prompt and reply passes through here, so each scanner looks only a bounded distance around a candidate,
//! and a pattern is compiled only when a text needs it.

/// Whether a word, in any letter case, is in a constant list of words separated by white space.
macro_rules! among {
    ($list:expr, $word:expr $(,)?) => {{
        use $crate::guard::secrets::{BTreeSet, LazyLock, packed};
        static LIST: LazyLock<BTreeSet<u128>> =
            LazyLock::new(|| $list.split_whitespace().flat_map(packed).collect());
        packed($word).is_some_and(|word| LIST.contains(&word))
    }};
}

/// A regular expression over bytes, in which white space and comments are ignored.
macro_rules! pattern {
    ($source:literal) => {{
        use {regex::bytes::Regex, std::sync::LazyLock};
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(concat!("(?x-u)", $source)).unwrap());
        &*PATTERN
    }};
}

/// Whether a text matches such an expression.
macro_rules! like {
    ($text:expr, $source:literal $(,)?) => {
        pattern!($source).is_match($text.as_bytes())
    };
}

mod code;
mod labels;
mod looks;
mod prose;
mod shapes;
mod stand_ins;
#[cfg(test)]
mod tests;
mod values;
mod vendors;
mod view;

use std::{
    collections::BTreeSet,
    hash::{BuildHasher, RandomState},
    ops::Range,
    sync::{LazyLock, Mutex, PoisonError},
};

use self::view::View;
use crate::config::SecretRules;

const PASSWORD: &str = "password";
const TOKEN: &str = "token";
const KEY: &str = "API key";
const SECRET: &str = "credential";
const PRIVATE_KEY: &str = "private key";
const JWT: &str = "JWT";
const URL_PASSWORD: &str = "password in a URL";
const AUTHORIZATION: &str = "authorization header";
const OWN: &str = "your own pattern";
const KINDS: &[&str] = &[PASSWORD, TOKEN, KEY, SECRET, PRIVATE_KEY, JWT, URL_PASSWORD, AUTHORIZATION, OWN];

/// Masking one secret can bring a label next to another. No natural text needs more passes than this.
const PASSES: usize = 6;
/// No scanner looks further than this from where a secret starts.
const NEAR: usize = 400;

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: &'static str,
    /// The secret's value alone.
    pub range: Range<usize>,
}

/// What a label says that its value is.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Password,
    /// A password that may have spaces.
    Phrase,
    /// `pass` or `pwd`, which have other meanings.
    Abbreviation,
    /// Something issued by a machine, under a name that leaves no doubt.
    Key,
    /// The same under a name that parsers and models use too.
    Token,
    Header,
}

/// How a value is tied to its label. The tighter the tie, the plainer a secret may look.
#[derive(Clone, Copy, PartialEq)]
enum Tie {
    /// `NAME=value`, as in an `.env` file.
    Setting,
    /// `name: value` at the start of a line.
    Field,
    /// A declaration, a comparison, an argument or a member's assignment. Only a program has those.
    Source,
    /// Any other assignment.
    Code,
    Prose,
    /// Nothing but a space or a table's bar.
    Beside,
    /// Somewhere in a sentence about the label.
    Sentence,
}

impl Tie {
    fn is_loose(self) -> bool {
        matches!(self, Self::Beside | Self::Sentence)
    }
}

/// The secrets in `text`, in order and not overlapping.
pub fn find(text: &str, rules: &SecretRules) -> Vec<Finding> {
    let masks = masks(text);
    let counts = |finding: &Finding| {
        let Range { start, end } = finding.range;
        let last_mask = masks[..masks.partition_point(|mask| mask.range.start <= start)].last();
        start < end
            && last_mask.is_none_or(|mask| mask.range.end < end)
            && !rules.allow.iter().any(|allowed| allowed.is_match(&text[start..end]))
    };
    let own = rules.patterns.iter().flat_map(|pattern| pattern.find_iter(text)).map(|found| found.range());
    let mut findings = merge(own.map(|range| Finding { kind: OWN, range }).filter(counts).collect());
    let mut stretches = vec![Finding { kind: SECRET, range: 0..text.len() }];
    for _ in 0..PASSES {
        let (hidden, mut fresh) = (merge([&masks[..], &findings].concat()), Vec::new());
        for Finding { range: stretch, .. } in merge(stretches) {
            let view = View::new(text, &stretch, &hidden);
            let found = scan(&view.text).into_iter().map(|finding| view.locate(finding));
            fresh.extend(found.filter(|finding| stretch.contains(&finding.range.start) && counts(finding)));
        }
        // Only the text near a new mask can read differently now.
        let around = |range: &Range<usize>| range.start.saturating_sub(NEAR)..range.end + NEAR;
        stretches = fresh.iter().map(|new| Finding { range: around(&new.range), ..*new }).collect();
        findings = merge([findings, fresh].concat());
    }
    findings
}

/// A prompt is checked at each step on its way, so the findings in the last two long texts are kept.
fn scan(text: &str) -> Vec<Finding> {
    static RECENT: Mutex<Vec<(u64, Vec<Finding>)>> = Mutex::new(Vec::new());
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    let hash = (text.len() > 64 << 10).then(|| HASHER.hash_one(text));
    let known = recent().iter().find(|(known, _)| Some(*known) == hash).map(|(_, found)| found.clone());
    known.unwrap_or_else(|| {
        let found = [vendors::find(text), shapes::find(text), labels::find(text)].concat();
        let mut recent = recent();
        recent.splice(..0, hash.map(|hash| (hash, found.clone())));
        recent.truncate(2);
        found
    })
}

/// Where `text` says `[masked KIND]`. Only relay's own kinds count, or the brackets could hide anything.
fn masks(text: &str) -> Vec<Finding> {
    let mask = |(start, opening): (usize, &str)| {
        let rest = &text[start + opening.len()..];
        let mut kinds = KINDS.iter().copied().chain(vendors::kinds());
        let kind = kinds.find(|kind| rest.strip_prefix(kind).is_some_and(|rest| rest.starts_with(']')))?;
        Some(Finding { kind, range: start..start + opening.len() + kind.len() + 1 })
    };
    text.match_indices("[masked ").filter_map(mask).collect()
}

/// Sorts findings and joins those that overlap, under the kind of the first.
fn merge(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| finding.range.start);
    findings.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    findings
}

/// At most `length` bytes from the start of `text`.
fn head(text: &str, length: usize) -> &str {
    &text[..text.floor_char_boundary(length)]
}

/// At most `length` bytes from the end of `text`.
fn tail(text: &str, length: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(length))..]
}

/// The letters, digits and `others` that `text` starts with.
fn run<'a>(text: &'a str, others: &str) -> &'a str {
    let belongs = |byte: &u8| byte.is_ascii_alphanumeric() || others.as_bytes().contains(byte);
    &text[..text.bytes().take_while(belongs).count()]
}

/// The letters, digits and `others` that `text` ends with.
fn last_run<'a>(text: &'a str, others: &str) -> &'a str {
    let belongs = |byte: &u8| byte.is_ascii_alphanumeric() || others.as_bytes().contains(byte);
    &text[text.len() - text.bytes().rev().take_while(belongs).count()..]
}

/// What follows the first match of `pattern`.
fn after<'a>(pattern: &regex::bytes::Regex, text: &'a str) -> Option<&'a str> {
    text.get(pattern.find(text.as_bytes())?.end()..)
}

/// The first character of `text`, the first two and so on, for a script that puts no space after a word.
fn starts(text: &str) -> impl Iterator<Item = &str> {
    text.char_indices().take(5).map(|(at, last)| &text[..at + last.len_utf8()])
}

/// A word of at most 16 bytes as one number, which is quick to compare.
fn packed(word: &str) -> Option<u128> {
    let pack = |number: u128, byte: u8| number << 8 | u128::from(byte.to_ascii_lowercase());
    (word.len() <= 16).then(|| word.bytes().fold(0, pack))
}
