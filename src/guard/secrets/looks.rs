//! What a value is made of: words, numbers, symbols or noise.

use std::{mem::replace, sync::LazyLock};

/// For each letter from `a` to `z`, those that often follow it in English and in programs' names.
const FOLLOWERS: &str =
    "bcdfgiklmnprstuvwxyz aceijlorstuy acdehiklmoprstuy abdeilmorstuy abcdefghilmnopqrstuvwxy
    aefgilorstuy aeghilmnorsu aeilmortu abcdefgklmnoprstvxz aeosuw aeinosu abcdefilopstuvy abdeilmopstuy
    acdefgiklnopstuvy abcdefgiklmnoprstuvwx acdeghikloprstuwy lu abcdefgiklmnoprstuvwy acdefhiklmnopqrstuwy
    acdefhilmoprstuwxy abcdefgilmnoprst aeio adehinorstw aceipt aeilmnoprst aeiou";
/// Standards and types whose names take a number.
pub const STANDARDS: &str =
    "rfc cve cwe iso nist fips pci tls ssl http oauth saml md sha aes rsa hmac pbkdf argon erc
    utf wpa fido ntlm ipv chacha ed curve secp pkcs scram gcm base str int uint bytes";

/// From what is most often a program's or a writer's own word to what is most often a secret.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    /// With no letter: `4921`.
    Digits,
    /// `swordfish`
    Word,
    /// `dbPassword`, `Ed25519Key`
    Name,
    /// With a digit or a size, as both people and programmers add: `hunter2`, `Key256`.
    Numbered,
    /// With a symbol, or a digit for a letter: `Admin#Password`, `passw0rd`.
    Marked,
    /// With a number that a person would choose, such as a year: `Summer24`.
    Dated,
    Random,
}

impl Look {
    /// A rule of dashes has no look, nor has a program's number or version.
    pub fn of(text: &str) -> Option<Self> {
        let is_void = like!(
            text,
            r"^[^\w!\x80-\xff]*$ | ^-?(0[xX][\da-fA-F_]{1,16}(\w|ULL)? | 0b[01_]+ | \d+([iu]\d+|[uUlL]+) | [\^~=<>]*\d{1,3}(\.\d+)+(e-?\d+)?)$"
        );
        if is_void || !text.contains(char::is_alphabetic) {
            return (!is_void).then_some(Self::Digits);
        } else if is_random(text) {
            return Some(Self::Random);
        }
        // A lone symbol between plain words is as often an operator or a separator.
        let is_marked = like!(text, r"(^|\D)[013457][a-z]|\d[A-Za-z]+\d+[A-Za-z]+\d")
            || text.trim_end_matches('?').contains(is_symbol)
                && like!(text, r"[!@$\d]|[A-Z].*[a-z]|[a-z].*[A-Z]|\W{3}");
        let is_size = |number: &str| {
            number.len() == 1 || among!("16 32 64 128 255 256 384 512 1024 2048 4096 12381 25519", number)
        };
        let mut previous = "";
        let looks = words(text).map(|word| match (replace(&mut previous, word), is_number(word)) {
            ("", false) => Self::Word,
            (_, false) => Self::Name,
            _ if word.len() > 2 && is_size(word) && !text.ends_with(word) => Self::Name,
            (before, _) if (word.len() < 3 || is_size(word)) && among!(STANDARDS, before) => Self::Name,
            (before, _) if is_size(word) || word.len() < 4 && before.len() < 3 => Self::Numbered,
            _ => Self::Dated,
        });
        looks.chain(is_marked.then_some(Self::Marked)).max()
    }
}

/// Runs of letters or of digits, with `camelCase` taken apart.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(u8::is_ascii_alphanumeric)?;
        let goes_on = |at: &usize| match (bytes[at - 1], &bytes[*at..]) {
            (b'0'..=b'9', [b'0'..=b'9', ..]) | (b'A'..=b'Z' | b'a'..=b'z', [b'a'..=b'z', ..]) => true,
            (b'A'..=b'Z', [b'A'..=b'Z', rest @ ..]) => !matches!(rest, [b'a'..=b'z', ..]),
            _ => false,
        };
        end = start + 1 + (start + 1..).take_while(goes_on).count();
        Some(&text[start..end])
    })
}

/// Each pair of neighbours counts for chance or against it, roughly by how much likelier it is there than in a name.
/// Noise may follow words, as in `api_live_…`, so a long run of it at the end counts alone.
pub fn randomness(text: &str) -> usize {
    static ROWS: LazyLock<Vec<u32>> = LazyLock::new(|| {
        FOLLOWERS.split_whitespace().map(|row| row.bytes().map(|letter| 1 << (letter - b'a')).sum()).collect()
    });
    let (rows, place) = (&*ROWS, |letter: u8| letter.to_ascii_lowercase() - b'a');
    let score = |pair: &[u8]| match (pair[0], pair[1]) {
        (first, second) if first == second => 0,
        (_, b'_') => -2,
        (b'a'..=b'z', b'A'..=b'Z') => 2,
        (first @ (b'a'..=b'z' | b'A'..=b'Z'), second @ (b'a'..=b'z' | b'A'..=b'Z')) => {
            if rows[usize::from(place(first))] >> place(second) & 1 == 1 { -1 } else { 4 }
        }
        (b'0'..=b'9', b'a'..=b'z' | b'A'..=b'Z') | (b'a'..=b'z' | b'A'..=b'Z', b'0'..=b'9') => 2,
        (_, second) if is_symbol(second.into()) => 2,
        (_, second) => isize::from(b"()[]{}<>|;,=".contains(&second)),
    };
    let add = |(all, latest): (isize, isize), score| (all + score, latest.max(0) + score);
    let (all, latest) = text.as_bytes().windows(2).map(score).fold((0, 0), add);
    (if latest >= 20 { latest } else { all.max(0) }).unsigned_abs()
}

pub fn is_random(text: &str) -> bool {
    // A word of another language has rare pairs too.
    let enough = if words(text).nth(1).is_none() { 20 } else { text.len().min(16) / 2 };
    text.len() >= 8 && randomness(text) >= enough
}

/// Mostly words. Abbreviations can make such a name look random: `llmApiKey`, `BIP32Interface`.
pub fn is_wordy(text: &str) -> bool {
    let plain = words(text).filter(|word| like!(word, "^.[a-z]{2,}$") && randomness(word) < 2);
    plain.map(str::len).sum::<usize>() * 5 >= text.len() * 3 && !like!(text, r"\d\D+\d")
}

/// Random beyond doubt, as a password manager's passwords are.
pub fn is_noise(text: &str) -> bool {
    let is_mixed = || !has_one_case(text) && is_random(text) || like!(text, r"[!\#@~].*[!\#@~]");
    text.len() >= 10 && !like!(text, r"^--?\w\w?\[|\ |[a-z]{7}|(,\w){3}") && is_mixed()
}

pub fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The symbols that people put in passwords.
fn is_symbol(character: char) -> bool {
    matches!(character, '!' | '#'..='&' | '*' | '+' | '?' | '@' | '^' | '~')
}

/// With both a digit and a symbol.
pub fn is_strong(text: &str) -> bool {
    text.contains(char::is_numeric) && text.contains(is_symbol)
}

pub fn has_one_case(text: &str) -> bool {
    !text.contains(char::is_uppercase) || !text.contains(char::is_lowercase)
}
