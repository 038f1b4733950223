//! Tells a credential from the code, prose and placeholders that stand in the same places.

use super::{
    Claim, Finding, Link, code, head,
    looks::{self, REMARKS, has_digit_and_symbol, is_made_of_words, is_number, is_random, words},
    run, starts,
    view::MASK,
};

/// What a number counts in `8-character`, or is of in `32u64`.
const UNITS: &str = "char chars character characters digit digits bit bits byte bytes day days hours minutes
    u i usize px ms";
/// How a secret is kept: "base64-encoded", "SHA3-256 hashed".
const METHODS: &str =
    "encoded hashed encrypted signed salted derived based protected wrapped backed formatted prefixed
    generated compliant compatible specific bit only style";
/// Where a secret is, or where it goes: 「…と同じです」, 「…に保存します」.
const WHEREABOUTS: &str =
    "と同 と共通 の設定 の画面 の管理 に保 に送 に問 に置 に入れ に記載 に登録 に聞 に従
    でハッシュ で管理 で対応 を参照 という環境";

/// A value is judged by this much of it.
const SAMPLE: usize = 256;

pub struct Value<'a> {
    start: usize,
    text: &'a str,
    quoted: bool,
    /// The start of what follows.
    after: &'a str,
    /// Both together.
    onward: &'a str,
}

impl<'a> Value<'a> {
    /// The quoted or bare value at `from`, if it is a secret.
    pub fn secret(text: &'a str, from: usize, claim: Claim, link: Link) -> Option<Self> {
        let near = head(&text[from..], SAMPLE);
        let mut rest = near.trim_start_matches([' ', '\t']);
        if link == Link::Prose && rest.starts_with(['\r', '\n']) {
            rest = rest.trim_start();
        }
        let opening = pattern!(r#"^(\\?" | b?["'] | ` | \*\* | 「 | 『 | 【)"#).find(rest.as_bytes());
        let opening = &rest[..opening.map_or(0, |opening| opening.end())];
        let closing = match opening {
            "「" => "」",
            "『" => "』",
            "【" => "】",
            _ => opening.trim_start_matches('b'),
        };
        let start = from + near.len() - rest.len() + opening.len();
        let inside = &text[start..from + near.len()];
        let closed =
            (!closing.is_empty()).then(|| inside.split(['\n', MASK]).next()?.split_once(closing)).flatten();
        let value = closed.map_or_else(|| bare(inside, link), |(value, _)| value);
        let onward = head(&text[start..], value.len() + 24);
        let (text, after) = onward.split_at(value.len());
        let value = Self { start, text, quoted: closed.is_some(), after, onward };
        (text.len() >= 4 && value.fits(claim, link) && !value.is_something_else(claim, link)).then_some(value)
    }

    /// Only a sample is judged, but all of a long key is masked.
    pub fn finding(&self, text: &str, kind: &'static str) -> Finding {
        let end = self.start + self.text.len();
        let rest = if self.quoted { "" } else { run(&text[end..], "-_+/=.").trim_end_matches('.') };
        Finding { kind, range: self.start..end + rest.len() }
    }

    /// Whether the value only names its label, as in `PASSWORD = "app.db.password"` and `--password=TEXT`, or is
    /// an entry in a table of messages: `user: "Benutzer", password: "Kennwort"`.
    pub fn is_caption(&self, label: &str, before: &str) -> bool {
        let (value, name) = (self.text.to_ascii_lowercase(), label.to_ascii_lowercase());
        let noun =
            &*words(label).filter(|word| !is_number(word)).last().unwrap_or(label).to_ascii_lowercase();
        let is_key =
            value.contains(['.', ':']) || looks::has_one_case(self.text) && value.contains(['_', '-', '#']);
        let last = words(self.text).last().unwrap_or_default().to_ascii_lowercase();
        let is_echo =
            is_key && last.starts_with(noun) && looks::is_terse(self.text) && !looks::boasts(self.text);
        let is_message_id = label.len() > 9 && label == name && !label.contains('_');
        let is_phrase_id = is_message_id
            && !noun.starts_with("pass")
            && noun.len() > 9
            && (label.contains('-') || value.contains(' '));
        let is_text = (is_message_id || looks::is_message(self.text)) && !value.contains(looks::is_sign);
        // The key or the value is a sentence: `"New Password": "Uusi-salasana"`, `error.password=Wrong password`.
        let is_sentence = match self.quoted {
            true => pattern!(r#""[A-Z][\w\ ]*\ $"#).is_match(before.as_bytes()),
            false => before.ends_with('.') && self.after.starts_with(' '),
        };
        let mut strings = before.rsplit(['"', '\'', '`']).skip(1).take(3);
        name.ends_with(&value) && value.contains(noun)
            || label.starts_with('-')
                && self.text.bytes().all(|byte| byte.is_ascii_uppercase())
                && is_made_of_words(self.text)
            || self.text.starts_with(char::is_uppercase) && !value.contains(looks::is_sign) && is_sentence
            || is_echo && value.matches(looks::is_sign).count() <= 1
            || self.quoted
                && is_text
                && (is_phrase_id || value.ends_with(':') || strings.any(looks::is_message))
    }

    /// Whether the value could be what its label claims.
    fn fits(&self, claim: Claim, link: Link) -> bool {
        let (value, length, is_loose) = (self.text, self.text.len(), link.is_loose());
        let is_literal = link == Link::Setting || self.quoted && !is_loose;
        match claim {
            Claim::Password | Claim::Phrase if !value.is_ascii() => {
                let is_rule = value.contains(['字', '桁', '回', '日', '、', '。', ' ']);
                is_literal && !is_rule && value.contains(|digit: char| digit.is_ascii_digit())
            }
            Claim::Phrase if value.contains(' ') => is_literal && !self.is_name(),
            Claim::Password if value.contains(' ') => {
                is_spaced_password(value, link) && !self.is_name() && (is_literal || self.is_mixed())
            }
            _ if !value.bytes().all(|byte| byte.is_ascii_graphic()) => false,
            Claim::Password | Claim::Phrase => self.is_password(link, is_literal),
            Claim::Abbreviation if link == Link::Sentence => self.is_password(link, is_literal),
            Claim::Abbreviation => {
                let is_path = value.contains('/') && is_made_of_words(value);
                let is_plain = is_path || value.bytes().filter(|byte| !byte.is_ascii_lowercase()).count() < 2;
                link != Link::Beside && length >= 6 && (is_literal || !is_plain) && self.is_mixed()
            }
            Claim::Key if is_loose && (length < 16 || value.contains(['(', '<', ':'])) => false,
            Claim::Key if is_loose => !is_made_of_words(value) && self.is_mixed(),
            Claim::Key if link == Link::Setting && length >= 10 && !self.is_name() => !is_number(value),
            Claim::Key if link == Link::Setting => length >= 6 && self.is_mixed(),
            Claim::Key => length >= 8 && self.is_mixed() && (is_literal || length >= 10 || is_random(value)),
            Claim::Token => length >= if is_loose { 20 } else { 12 } && is_random(value),
            Claim::Header => length >= 12 && self.is_mixed(),
        }
    }

    fn is_password(&self, link: Link, is_literal: bool) -> bool {
        let value = self.text;
        let is_stated = self.after.is_empty()
            || self.after.starts_with(['\r', '\n'])
            || link == Link::Prose && self.after.starts_with(['.', '!', '。'])
            || starts(self.after.trim_start()).any(|verb| among!("です でした だ に変更 に設定", verb));
        match link {
            _ if is_number(value) => {
                is_literal || !link.is_loose() && (is_stated || value.len() >= 7 && link != Link::Code)
            }
            Link::Beside | Link::Sentence => {
                let is_other = pattern!(r"[/=(<]|^@|^\D*\.\D*$|^[a-z]*[*@]*$").is_match(value.as_bytes())
                    || value.contains([')', '|', ':']) && is_made_of_words(value);
                value.len() >= 7
                    && !is_other
                    && !self.after.starts_with(':')
                    && self.is_mixed()
                    && (self.quoted
                        || has_digit_and_symbol(value)
                        || looks::has_chosen_number(value)
                        || !self.is_name())
            }
            _ if self.is_mixed() => is_literal || value.len() >= 6,
            _ if self.is_name() => false,
            _ if !value.contains(char::is_alphabetic) => false,
            _ if is_literal => link == Link::Setting || !looks::is_description(value),
            Link::Field | Link::Prose => {
                let is_chain = value.matches('-').count() >= 3 && !value.contains(['_', '.']);
                let mut letters = value.bytes().skip(usize::from(link == Link::Prose));
                let is_word = value.len() >= 7 && letters.all(|byte| byte.is_ascii_lowercase());
                is_stated && (is_chain || is_word && !looks::is_description(value))
            }
            _ => false,
        }
    }

    fn is_name(&self) -> bool {
        looks::is_stand_in(self.text) && is_made_of_words(self.text)
    }

    /// Letters with digits or symbols among them, as people make passwords.
    fn is_mixed(&self) -> bool {
        let value = self.text;
        let is_amount = |word| is_number(word) || among!(UNITS, word);
        (value.trim_end_matches('?').contains(looks::is_sign) || is_random(value))
            && value.contains(char::is_alphabetic)
            && !(value.trim_start_matches('-').starts_with(char::is_numeric) && words(value).all(is_amount))
    }

    /// Code, a placeholder, or where and how the secret is kept.
    fn is_something_else(&self, claim: Claim, link: Link) -> bool {
        let (value, inner) = (self.text, self.text.trim_matches(['"', '\'', '`', ' ']));
        // In `"Password: " + password + "."`, the quote after the label closes a string.
        let is_spliced = pattern!(r"^[+.&,)].*[+.&,(\[]$").is_match(inner.as_bytes());
        let next = run(self.after.strip_prefix(' ').unwrap_or_default(), "");
        let is_method = value.len() <= 28
            && value.rsplit_once('-').is_some_and(|(_, last)| among!(METHODS, last))
            || value.len() <= 12 && next.ends_with("ed") && among!(METHODS, next);
        let is_place = starts(self.after.trim_start()).any(|start| among!(WHEREABOUTS, start));
        let is_in_sentence = link == Link::Prose || link != Link::Setting && !next.is_empty();
        let is_talk = link.is_loose() || is_in_sentence && !self.quoted;
        is_spliced && is_made_of_words(inner)
            || !self.quoted
                && (code::is_code(self.onward, value.len(), claim, link)
                    || is_method && link != Link::Setting)
            || looks::is_placeholder(inner)
            || looks::is_location(value)
            || is_talk && (looks::is_term(value, link.is_loose()) || is_place && !has_digit_and_symbol(value))
    }
}

/// A value with no quotes ends at a space, at other script, or at the punctuation around it.
fn bare(text: &str, link: Link) -> &str {
    // A name after `&`, `;` or `,` is the next setting of a query or a connection string, or an entity.
    let ends = pattern!(r#"[^!-~]|["'`]|</|\\[nrt]|[&;,][\w-]{2,}(\[\w*\])?[=:]|&[a-z]{2,4};"#);
    let value = &text[..ends.find(text.as_bytes()).map_or(text.len(), |end| end.start())];
    let value = value.trim_end_matches([',', ';', ')', ']', '}', '>', '\\', ':']);
    let value = if value.ends_with("...") { value } else { value.trim_end_matches(['.', '(', ')']) };
    // "The password is wrong!"
    let word = value.trim_end_matches(['!', '?']);
    let is_said = || {
        among!(REMARKS, word) || looks::is_description(word) || link.is_loose() && looks::has_one_case(word)
    };
    let is_exclaimed = word != value && word.bytes().all(|byte| byte.is_ascii_alphabetic()) && is_said();
    if link != Link::Setting && is_exclaimed { word } else { value }
}

/// Four or more plain words in a setting, or words with both a digit and a symbol, and no sentence.
fn is_spaced_password(value: &str, link: Link) -> bool {
    let is_sentence = value.contains(" $")
        || words(value).any(|word| among!("must is be at of to or and for with characters", word));
    let is_plain = value.bytes().all(|byte| byte == b' ' || byte.is_ascii_lowercase());
    !is_sentence
        && (link == Link::Setting || has_digit_and_symbol(value) || is_plain && value.split(' ').count() >= 4)
}
