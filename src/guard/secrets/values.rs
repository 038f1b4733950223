//! Tells a credential from the code, prose and placeholders that stand in the same places.

use super::looks::{self, Look, Look::*, is_noise, randomness, words};
use super::stand_ins::{self, NOUNS, REMARKS, is_term, names_a_credential};
use super::{Claim, Finding, Tie, code, head, run, starts, view::MASK};

/// A name with one of these is an error's, a flag's or an action's.
const ABOUT: &str = "no not null bad wrong invalid incorrect expired missing err error has is use show set get change reset must";
/// Words that make a sentence of a value with spaces.
const GRAMMAR: &str = "must is be at of to or and for with characters";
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
    look: Look,
    tie: Tie,
    quoted: bool,
    /// The start of what follows.
    after: &'a str,
    /// Both together.
    onward: &'a str,
}

impl<'a> Value<'a> {
    /// The quoted or bare value at `from`, if it is a secret.
    pub fn secret(text: &'a str, from: usize, claim: Claim, tie: Tie) -> Option<Self> {
        let near = head(&text[from..], SAMPLE);
        let mut rest = near.trim_start_matches([' ', '\t']);
        // The value may be left to the next line.
        if matches!(tie, Tie::Prose | Tie::Beside) && like!(rest, r"^\r?\n\s*\S+\s*([\n(]|$)") {
            rest = rest.trim_start();
        }
        let opening = pattern!(r#"^(\\?" | [bLN@]?["'] | ` | \*\* | 「 | 『 | 【)"#).find(rest.as_bytes());
        let opening = &rest[..opening.map_or(0, |opening| opening.end())];
        let closing = match opening {
            "「" => "」",
            "『" => "』",
            "【" => "】",
            _ => opening.trim_start_matches(['b', 'L', 'N', '@']),
        };
        let start = from + near.len() - rest.len() + opening.len();
        let inside = &text[start..from + near.len()];
        let closed =
            (!closing.is_empty()).then(|| inside.split(['\n', MASK]).next()?.split_once(closing)).flatten();
        let value = closed.map_or_else(|| bare(inside, tie), |(value, _)| value);
        let onward = head(&text[start..], value.len() + 100);
        let (text, after) = onward.split_at(value.len());
        let look = Some(text).filter(|text| text.len() >= 4).and_then(Look::of)?;
        let value = Self { start, text, look, tie, quoted: closed.is_some(), after, onward };
        // A framework's generated key can hold any character, so it fits no form but this.
        let is_long = value.quoted && claim != Claim::Token && text.len() >= 32;
        let is_generated = is_long
            && randomness(text) * 2 >= text.len()
            && !like!(text, r"\\u|\.\.\.|://|[${]\{\w{3,}[}:.]|x{6}|a-[fz]|^\.?[a-z\d_]*$|(\\x00){4}");
        (is_generated || value.fits(claim) && !value.is_something_else(claim)).then_some(value)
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
        let (value, look) = (self.text, self.look);
        let is_message = || like!(value, r"^[A-Z][^A-Z]*$") || like!(label, "^[a-z][a-z-]{10,}$");
        let is_foreign = |text: &&str| like!(text, r"[a-z]([\xc3-\xc9]|\\u0[0-2])");
        let is_phrase =
            |text: &str| like!(text, r"^[A-Z][^A-Z]*$|^\ *[^\ =:\n]+\ +[^\ =:\n][^=:\n]*$|[^\x00-~]");
        let is_among_messages = || {
            before.rsplit(['"', '\'', '`']).skip(1).take(3).any(is_phrase)
                || label.contains(char::is_lowercase) && [before, self.after].iter().all(is_foreign)
                || before.ends_with('\n') && like!(self.after, r"^\ [A-Za-z][^\n=]*[:?]\r?(\n|$)")
        };
        let is_count = |digit: char| digit.is_numeric() && self.tie.is_loose();
        let letters = |text| String::from_iter(words(text)).to_lowercase().replace(is_count, "0");
        let may_echo = !matches!(look, Digits | Word | Marked) && value.len() <= label.len() + 2;
        let is_near = self.tie == Tie::Sentence || self.tie == Tie::Beside && !self.quoted;
        let is_about = || words(label).any(|word| among!(ABOUT, word));
        match look {
            _ if value.eq_ignore_ascii_case(label) => true,
            _ if may_echo && letters(label).ends_with(&letters(value)) => true,
            // What merely stands near a program's name, such as `htpasswd`, is mostly more of the program.
            _ if is_near && look < Dated && label.is_ascii() && !among!(NOUNS, label) => true,
            _ if is_about() && (look <= Name || like!(value, r"^[A-Z\d.]{4,12}$")) => true,
            Word | Name => {
                like!(value, r"[:.]\ *$|\ \(.*\)$")
                    || before.ends_with('.') && self.after.starts_with(' ')
                    || self.after.starts_with("\\ ")
                    || label.starts_with('-') && !value.contains(char::is_lowercase)
                    || value.starts_with(char::is_uppercase) && like!(before, r#""[A-Z][\w\ ]*\ $"#)
                    || is_message() && is_among_messages()
                    || like!(label, "^[a-z-]+-[a-z]+password$")
            }
            Numbered | Marked => {
                like!(value, r"\.[a-z][A-Za-z]*\d?$|^([A-Z]*|[a-z_-]*)[@$][a-z_]+$")
                    && names_a_credential(value)
            }
            Digits | Dated | Random => false,
        }
    }

    /// Whether the value could be what its label claims. The looser their tie, the more it must look like a secret.
    fn fits(&self, claim: Claim) -> bool {
        let Self { text: value, look, tie, quoted, .. } = *self;
        let (length, is_literal) = (value.len(), tie == Tie::Setting || quoted && !tie.is_loose());
        let is_encoded = || !like!(value, r"[^\w+/=.~%:|-]|%(20|3C|5B|7B)|%2F[a-z]{2,}%2F");
        // People choose among few symbols. Outside quotes, any other sign is a program's, unless it is noise.
        let is_odd = || run(value, "_!@#$%^&*?+.-") != value && randomness(value) < 4;
        let is_token = || match look {
            Random => is_encoded(),
            _ => look == Dated && like!(value, r"^([a-z\d]{24,}|[A-Z\d]{24,})$"),
        };
        match claim {
            Claim::Password | Claim::Phrase if !value.is_ascii() => {
                is_literal && like!(value, r"\d") && !like!(value, r"字|桁|回|日|、|。|\ ")
            }
            Claim::Password | Claim::Phrase if value.contains(' ') => {
                let is_strong = looks::is_strong(value);
                let is_sentence = value.contains(" $") || words(value).any(|word| among!(GRAMMAR, word));
                let is_plain = tie == Tie::Setting || like!(value, r"^([a-z]+\ ){3,}[a-z]+$");
                (is_strong || is_literal && !names_a_credential(value))
                    && (claim == Claim::Phrase || !is_sentence && (is_strong || is_plain))
            }
            _ if !value.bytes().all(|byte| byte.is_ascii_graphic()) => false,
            _ if look < Dated && !is_literal && is_odd() => false,
            _ if !is_literal && like!(self.onward, r"^\#[\da-fA-F]{6};") => false,
            Claim::Key if look < Marked && like!(value, r"^--|[a-z\d]:[a-z]{3}") => false,
            Claim::Key | Claim::Header if tie.is_loose() => length >= 16 && is_token(),
            Claim::Key => match look {
                Word | Name if tie == Tie::Setting => length >= 10 && !names_a_credential(value),
                Digits | Name => false,
                _ if tie == Tie::Setting => length >= 6,
                Word => length >= 20,
                Numbered if like!(value, r"^[^A-Z]*[-_:=][^A-Z]*$|^[A-Z][a-z]+(32|64)$") => false,
                Numbered if like!(self.onward, r"^([A-Z][a-z]*){2,}\d[,;]\r?\n") => false,
                Numbered => length >= 8 && !names_a_credential(value),
                _ => length >= 8 && (quoted || like!(value, r"[A-Z\d]")),
            },
            // An address on a blockchain is public.
            Claim::Token if length == 42 && value.starts_with("0x") => false,
            Claim::Token => length >= if tie.is_loose() { 20 } else { 12 } && is_token(),
            Claim::Header if length < 12 || value.contains(['%', '{', '}']) && !is_encoded() => false,
            Claim::Header => look == Random || look >= Marked && !value.contains('_'),
            Claim::Abbreviation if tie == Tie::Beside || look <= Name => false,
            _ if tie.is_loose() => {
                let is_other = like!(
                    value,
                    r"[/=(<)|:\\\[]|^(@|--?\w\W|\#[A-Za-z]*$)|^\D*\.\D*$|^[a-z]([^\d!]*|[a-z]*[?!]+)$|^[A-Za-z]*(\*\*)?$"
                );
                length >= 7
                    && look > Name
                    && (!is_other || is_noise(value) && !value.starts_with('('))
                    && !self.after.starts_with(':')
            }
            Claim::Abbreviation => length >= 6 && (is_literal || like!(value, "[^a-z].*[^a-z]")),
            _ if look > Name => is_literal || length >= 6,
            _ => !names_a_credential(value) && self.is_plain_password(),
        }
    }

    /// Plain words or digits are a password only where they are all that is stated.
    fn is_plain_password(&self) -> bool {
        let Self { text: value, look, tie, quoted, after, .. } = *self;
        let is_stated = like!(after, r"^($|[\r\n]|\s*(です|でした|だ|に変更|に設定))")
            || tie == Tie::Prose && after.starts_with(['.', '!', '。']);
        match tie {
            _ if look != Digits && value.contains(['(', '=']) => false,
            // The word goes on, as `Contraseña` does, or asks for input, as `Senha:` does.
            Tie::Setting => !like!(after, r"^([\xc3-\xc9]|:\r?(\n|$))"),
            _ if quoted => !stand_ins::is_description(value) && !like!(value, r"^[a-z]+\d?[:.][A-Za-z_]+$"),
            _ if looks::is_number(value) => is_stated || value.len() >= 7 && tie != Tie::Code,
            _ if !is_stated || stand_ins::is_description(value) => false,
            Tie::Field => like!(value, r"^([a-z]{7,}|\w+(-\w+){3,})$"),
            _ => tie == Tie::Prose && like!(value, r"^(\w[a-z]{6,}|\w+(-\w+){3,})$"),
        }
    }

    /// Code, a placeholder, an amount, or where and how the secret is kept.
    fn is_something_else(&self, claim: Claim) -> bool {
        let Self { text: value, look, tie, quoted, after, onward, .. } = *self;
        let inner = value.trim_matches(['"', '\'', '`', ' ']);
        let next = run(after.strip_prefix(' ').unwrap_or_default(), "");
        let is_method = value.len() <= 28
            && value.rsplit_once('-').is_some_and(|(_, last)| among!(METHODS, last))
            || value.len() <= 12 && next.ends_with("ed") && among!(METHODS, next);
        let has_signs = run(value, "") != value;
        let is_place = || starts(after.trim_start()).any(|start| among!(WHEREABOUTS, start));
        let is_bare = !(quoted || tie == Tie::Setting && look > Name && after.starts_with("</"));
        let is_in_sentence = tie == Tie::Prose || tie != Tie::Setting && !next.is_empty();
        let is_talk = tie.is_loose() || claim == Claim::Key || is_in_sentence && !quoted;
        // In `"Password: " + password + "."`, the quote after the label closes a string.
        has_signs && like!(inner, r"^[,)]|^[+.&](.*[+.&,(\[]$|.?\ )|^\+[a-z_]+\d?$") && !is_noise(value)
            || has_signs && like!(value, r"^\.[a-z]{3,}(\(|[a-z_]{4})|^(\+\w\w?|[\]})]+)[\]})],|char\(\d+\)$")
            || like!(value, r"^[-+\d]+(char|digit|bit|byte|day|hour|minute|px|ms|usize)(acter)?s?$")
            || quoted && tie == Tie::Setting && look < Dated && after.starts_with('`')
            || is_bare && (is_method && tie != Tie::Setting || code::is_code(value, onward, look, tie))
            || stand_ins::is_placeholder(inner, look)
            || has_signs && stand_ins::is_location(value, look)
            || is_talk && (is_term(value, tie.is_loose()) || is_place() && !looks::is_strong(value))
    }
}

/// A value with no quotes ends at a space, at other script, or at the punctuation around it.
fn bare(text: &str, tie: Tie) -> &str {
    // A name after `&`, `;` or `,` is the next setting of a query or a connection string, or an entity.
    let ends = pattern!(r#"[^!-~]|["'`]|</|\\[nrt]|[&;,][\w-]{2,}(\[\w*\])?[=:]|&([a-z]{2,4}|\#\w+);"#);
    let value = &text[..ends.find(text.as_bytes()).map_or(text.len(), |end| end.start())];
    let value = value.trim_end_matches([',', ';', ')', ']', '}', '>', '\\', ':']);
    let value = if value.ends_with("...") { value } else { value.trim_end_matches(['.', '(', ')']) };
    // "The password is wrong!"
    let word = value.trim_end_matches(['!', '?', '*']);
    let is_exclaimed = word != value
        && word.bytes().all(|byte| byte.is_ascii_alphabetic())
        && (among!(REMARKS, word) || stand_ins::is_description(word));
    if tie != Tie::Setting && is_exclaimed { word } else { value }
}
