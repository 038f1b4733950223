//! What a stretch of text looks like: words, noise, a placeholder or a path.

use super::{run, starts, tail};

/// Words that placeholders and the names of variables are made of.
const STAND_INS: &str = "password passwd pass pwd pw passphrase secret secrets token key keys apikey api access auth
    bearer credential credentials private client user username name my the a an some new old db admin root real actual
    test testing fake foo bar baz qux abc xyz change me changeme changeit this it value string str text
    mypassword mypass mysecret mytoken mykey newpassword oldpassword testpassword testpass secretpassword hash hashed
    field input id oauth refresh basic strong secure goes set not wrong bad good valid invalid";
/// One of these anywhere makes a placeholder.
const GIVEAWAYS: &str =
    "your here example placeholder dummy sample redacted masked replace insert todo tbd fixme";
/// What gets said about a password, and the types and tools that stand where one could.
pub const REMARKS: &str = "true false null none nil undefined empty blank unset unknown hidden optional required mandatory
    necessary default string number boolean integer object varchar bytes text plain plaintext cleartext correct incorrect
    wrong right weak strong weaker stronger short long shorter longer simple complex unique random secure insecure safe
    unsafe private public known given chosen stolen broken written forgotten shown taken okay fine enough better worse
    temporary ready obsolete unchanged same easy hard difficult common elsewhere somewhere nowhere everywhere below above
    here there gone lost sent kept stale garbage overkill useless always never include omit inherit prompt stdin auto write read
    ignore disable enable error failure success deny allow strict nothing something anything everything whatever history
    bcrypt scrypt argon2 argon2i argon2d argon2id pbkdf2 md5 sha1 sha256 sha512 sha-1 sha-256 sha-512 aes-256 aes256
    aes-128 aes-256-gcm base64 utf-8 utf8 utf-16 oauth2 1password bitwarden lastpass keepass keychain keyring vault
    scram-sha-256 pbkdf2-sha256 hmac-sha256 ed25519 rsa-2048 rsa-4096 pkcs12 pkcs8 fido2 auth0 ascii unicode";

const EXTENSIONS: &str =
    "pem key json txt env yaml yml crt p12 pfx toml ini conf html php xlsx csv pdf zip log
    md py rs js ts";
/// Standards whose names take a number.
const STANDARDS: &str =
    "rfc cve cwe iso nist fips pci tls ssl http oauth saml sha aes rsa hmac pbkdf argon erc utf wpa fido
    ntlm ipv chacha";
/// Names that take a version, and that people also make passwords of.
const PRODUCTS: &str =
    "windows win office microsoft macos ios android ubuntu rhel keepass keepassxc python base step v x";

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

fn is_spoken(word: &str) -> bool {
    let is_vowel = |letter: &u8| matches!(letter | 0x20, b'a' | b'e' | b'i' | b'o' | b'u' | b'y');
    let consonants = word.as_bytes().split(is_vowel).map(<[u8]>::len).max().unwrap_or(0);
    (3..=24).contains(&word.len()) && (1..word.len().min(5)).contains(&consonants)
        || among!("db pw id my to of is in on by js ssl jwt sql str pwd cfg ctx passphrase passwd", word)
}

/// Whether nearly all of `text` is pronounceable words and short numbers, as a name in code is.
pub fn is_made_of_words(text: &str) -> bool {
    let (mut spoken, mut noise) = (0, 0);
    for word in words(text) {
        match word.len() {
            length @ ..=4 if is_number(word) => noise += length.min(2),
            length if is_spoken(word) => spoken += length,
            length => noise += length,
        }
    }
    spoken > 0 && spoken * 2 >= noise * 5
}

/// Words joined as programmers join them: `Ed25519PrivateKey`, `aes_256_key`. A person's password differs in its
/// digits, which end it, stand for letters, or make a year or an age.
pub fn is_identifier(text: &str) -> bool {
    let (numbers, names): (Vec<_>, Vec<_>) = words(text).partition(|word| is_number(word));
    let is_technical = |number: &&str| number.len() % 2 == 1 || is_size(number);
    let spoken = names.iter().filter(|word| is_spoken(word) || among!(STANDARDS, word));
    (names.len() >= 2 || numbers.concat().len() == 1 && is_stand_in(text))
        && numbers.len() <= 2
        && numbers.iter().all(is_technical)
        && !(text.starts_with(char::is_numeric) || is_dated(text))
        && is_terse(text)
        && !text.as_bytes().windows(3).any(|three| matches!(three, [b'0'..=b'9', b'a'..=b'z', b'a'..=b'z']))
        && spoken.map(|word| word.len()).sum::<usize>() * 3 >= names.concat().len() * 2
}

/// Whether `text` has too few changes of case, digits and signs to be random.
pub fn is_terse(text: &str) -> bool {
    words(text).count() * 5 <= text.len() * 2 && !text.contains(['@', '%', '^', '~'])
}

/// A digit or a symbol, as people put in passwords.
pub fn is_sign(character: char) -> bool {
    matches!(character, '0'..='9' | '!' | '#'..='&' | '*' | '+' | '?' | '@' | '^' | '~')
}

/// Text for a person to read: it starts with a capital, or has spaces or letters beyond ASCII.
pub fn is_message(text: &str) -> bool {
    let is_title = text.starts_with(char::is_uppercase) && text.matches(char::is_uppercase).count() == 1;
    let is_spaced = text.trim().contains(' ') && !text.contains(['=', '\n', ':']);
    is_title || is_spaced || !text.is_ascii()
}

pub fn has_one_case(text: &str) -> bool {
    !text.contains(char::is_uppercase) || !text.contains(char::is_lowercase)
}

pub fn is_random(text: &str) -> bool {
    text.len() >= 8
        && run(text, "-_+/=.~%:|").len() == text.len()
        && words(text).enumerate().any(|(earlier, word)| earlier >= 3 || word.len() >= 20 && !is_number(word))
        && !(text.contains("%20")
            || has_one_case(text) && text.contains('.') && !text.contains(char::is_numeric))
        && (!is_made_of_words(text)
            || text.len() >= 24 && run(text, "") == text && text.contains(char::is_numeric))
        && text.contains(char::is_alphabetic)
}

pub fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `SuperSecret` and `MySecretPassword` are made of a placeholder's words, yet people use them.
pub fn boasts(value: &str) -> bool {
    let value = value.to_ascii_lowercase().replace(['-', '_'], "");
    ["supersecret", "verysecret", "topsecret", "mysecretpass"].iter().any(|boast| value.contains(boast))
}

/// Whether one of the words is what a credential is called: `db_password`, `new-secret`.
pub fn is_stand_in(value: &str) -> bool {
    words(value).any(|word| among!(STAND_INS, word)) && !boasts(value)
}

fn is_size(number: &str) -> bool {
    number.parse().is_ok_and(u16::is_power_of_two)
}

/// `Summer.2024`, which is no member access.
pub fn is_dated(text: &str) -> bool {
    words(text).last().is_some_and(|word| word.len() >= 3 && is_number(word) && !is_size(word))
}

/// A name with digits or signs that talk about passwords is full of: `RFC8018`, `Office365`, an address, a date or
/// a key chord. A product, a ticket's number and a slug count only where the tie to the label `is_loose`.
pub fn is_term(value: &str, is_loose: bool) -> bool {
    let name = value.split(|character: char| !character.is_ascii_alphabetic()).next().unwrap_or_default();
    let number = &value[name.len()..];
    let is_plain = run(value, "-_./").len() == value.len() && value.len() <= 20;
    let is_version = words(number).next().is_some_and(|first| first.len() <= 2 || first == "365");
    let is_numbered =
        is_plain && (among!(STANDARDS, name) || is_loose && is_version && among!(PRODUCTS, name));
    let is_ticket = !name.contains(char::is_lowercase) && number.strip_prefix('-').is_some_and(is_number);
    let (_, end) = value.split_once('@').and_then(|(_, host)| host.rsplit_once('.')).unwrap_or_default();
    let is_address = among!("com org net edu gov io dev jp uk de example test", end);
    let is_date = value.get(..10).is_some_and(|date| date.split(['-', '/']).map(str::len).eq([4, 2, 2]))
        && value.starts_with("20");
    let is_chord = number.starts_with('+') && among!("ctrl alt shift cmd win", name);
    // `claude-3-5-sonnet`, `prod-db-credentials-7f9c`
    let is_word = |part: &&str| part.len() > 3 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_slug = value.matches('-').count() >= 3 && value.split('-').filter(is_word).count() >= 2;
    let is_loose_term = is_loose && (is_ticket || is_slug);
    is_numbered || is_loose_term || is_address || is_date || is_chord || value.starts_with("O(")
}

/// "hashed", "missing", "unreadable": something said of a password.
pub fn is_description(word: &str) -> bool {
    const ENDINGS: &str = "ed ing ly ble ive al ous ful less ent ant ic tion sion ary ory uate iate rate case worthy proof sense work";
    (2..=6).any(|length| among!(ENDINGS, tail(word, length)))
}

/// A path, an address or a variable that says where the secret is.
pub fn is_location(value: &str) -> bool {
    let is_path = value.starts_with(['/', '~', '.']) && value.contains('/') || value.get(1..3) == Some(":\\");
    let extension = value.rsplit_once('.').map_or("", |(_, extension)| extension);
    is_path && (value.len() < 16 || words(value).count() * 3 <= value.len())
        || value.contains("://")
        || value.matches('/').count() >= 2 && has_one_case(value) && is_made_of_words(value)
        || among!("arn urn pkcs11 file env", value.split(':').next().unwrap_or_default())
        || among!(EXTENSIONS, extension)
}

/// `xxxx`, `0000`, `your-key-here`: the body of a key that someone has blanked out.
pub fn is_blanked(value: &str) -> bool {
    let blanks = value.bytes().filter(|byte| b"xX*".contains(byte)).count();
    let is_given_away =
        |word: &str| word.len() > 3 && among!(GIVEAWAYS, word) && !word.eq_ignore_ascii_case("example");
    blanks >= 3 && blanks * 2 > value.len()
        || blanks >= 6 && value.to_ascii_lowercase().contains("xxxxxx")
        || value.bytes().all(|byte| b"0-_".contains(&byte))
        || value.split(['-', '_']).any(is_given_away)
}

pub fn is_placeholder(value: &str) -> bool {
    let is_variable = value.split_once('$').is_some_and(|(lead, rest)| {
        let name = run(rest, "_");
        let is_plain = !name.contains(char::is_lowercase) || !name.contains(char::is_numeric);
        let is_used = rest[name.len()..].starts_with(['{', '[', ' ']) || lead.is_empty() && name == rest;
        lead.is_empty() && rest[name.len()..].starts_with('/')
            || is_plain && (is_used && lead.is_empty() || name.contains('_') && is_made_of_words(name))
    });
    let is_template = (0..value.len()).any(|at| match &value.as_bytes()[at..] {
        [b'$' | b'%' | b'#', b'{', ..] | [b'$' | b'%', b'(', ..] | [b'{', b'{' | b'$', ..] => true,
        [b'{', ..] => value[at + 1..][run(&value[at + 1..], "_:").len()..].starts_with('}'),
        [b'%', b's', ..] | [b'<', b'%', ..] | [b'.', b'.', b'.', ..] | [b'*', b'*', b'*', ..] => true,
        _ => false,
    });
    let edges = value.chars().next().zip(value.chars().last());
    is_variable
        || matches!(edges, Some(('<' | '{', _) | ('[', ']') | ('(', ')') | ('%', '%') | ('@', '@')))
        || is_blanked(value)
        || is_template
        || starts(value).any(|start| among!("$env: @env: &lt; \\$ your", start))
        || among!(REMARKS, value)
        || run(value, "-_ .") == value && words(value).all(|word| among!(STAND_INS, word)) && !boasts(value)
        || words(value).any(|word| among!(GIVEAWAYS, word)) && is_made_of_words(value) && !value.contains(['!', '#'])
        // The name of a constant or of an algorithm.
        || run(value, "_-") == value && !value.contains(char::is_lowercase)
            && (value.contains('_') && !is_dated(value) && is_made_of_words(value)
                || value.contains('-') && words(value).any(|word| among!(STANDARDS, word)))
}

pub fn has_digit_and_symbol(value: &str) -> bool {
    value.contains(char::is_numeric) && value.contains(|symbol| "!@#$^&*".contains(symbol))
}
