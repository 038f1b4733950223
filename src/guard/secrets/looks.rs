//! What a stretch of text looks like: words, noise, a placeholder or a path.

use super::run;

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
    ntlm ipv chacha ed";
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

/// Whether `text` has too few changes of case, digits and signs to be random. Abbreviations may make up half of it.
pub fn is_terse(text: &str) -> bool {
    let (mut count, mut letters, mut spoken) = (0, 0, 0);
    for word in words(text).filter(|word| !is_number(word)) {
        (count, letters) = (count + 1, letters + word.len());
        spoken += if is_spoken(word) || among!(STANDARDS, word) { word.len() } else { 0 };
    }
    let is_long = text.split(['_', '.', ':', ',', ';']).any(|part| part.len() >= 20);
    spoken * 2 >= letters.max(1) && letters * 2 >= count * if is_long { 8 } else { 5 }
}

/// A year or an age, as in `Summer24`. The numbers in `Ed25519Key`, `AES256` and `user2` are a programmer's.
pub fn has_chosen_number(text: &str) -> bool {
    let is_size = |number: &str| number.parse().is_ok_and(|size: u16| size >= 8 && size.is_power_of_two());
    let is_chosen = |(word, number): (&str, &str)| {
        is_number(number)
            && !matches!(number.len(), 1 | 5)
            && !is_size(number)
            && word.len() > 2
            && !is_standard(word)
    };
    words(text).zip(words(text).skip(1)).any(is_chosen)
}

pub fn is_standard(text: &str) -> bool {
    words(text).any(|word| among!(STANDARDS, word))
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
    pattern!("(?i)(super|very|top)[-_]?secret|my[-_]?secret[-_]?pass").is_match(value.as_bytes())
}

/// Whether one of the words is what a credential is called: `db_password`, `new-secret`.
pub fn is_stand_in(value: &str) -> bool {
    words(value).any(|word| among!(STAND_INS, word)) && !boasts(value)
}

/// A name with digits or signs that talk about passwords is full of: `RFC8018`, `Office365`, a date, a key chord
/// or an address. A product, a ticket and a slug count only where the tie to the label `is_loose`.
pub fn is_term(value: &str, is_loose: bool) -> bool {
    let name = value.split(|character: char| !character.is_ascii_alphabetic()).next().unwrap_or_default();
    let is_plain = run(value, "-_./").len() == value.len() && value.len() <= 20;
    let terms = pattern!(
        r"^(O\( | 20\d\d[-/]\d\d[-/]\d\d | (?i:ctrl|alt|shift|cmd|win)\+)
        | @.*\.(com|org|net|edu|gov|io|dev|jp|uk|de|example|test)$"
    );
    let is_ticket = || pattern!(r"^[A-Z]+-\d+$").is_match(value.as_bytes());
    let is_version = || pattern!(r"^\D*(\d\d?|365)(\D|$)").is_match(value.as_bytes());
    // `claude-3-5-sonnet`, `prod-db-credentials-7f9c`
    let is_word = |part: &&str| part.len() > 3 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_slug = || value.matches('-').count() >= 3 && value.split('-').filter(is_word).count() >= 2;
    terms.is_match(value.as_bytes())
        || is_plain && among!(STANDARDS, name)
        || is_loose && (is_plain && among!(PRODUCTS, name) && is_version() || is_ticket() || is_slug())
}

/// "hashed", "missing", "unreadable": something said of a password.
pub fn is_description(word: &str) -> bool {
    let endings = pattern!(
        "(ed|ing|ly|ble|ive|al|ous|ful|less|[ae]nt|ic|[st]ion|[ao]ry|[uir]ate|case|worthy|proof|sense|work)$"
    );
    endings.is_match(word.as_bytes())
}

/// A path, an address or a variable that says where the secret is.
pub fn is_location(value: &str) -> bool {
    let is_path = pattern!(r"^(/|[~.].*/|.:\\)").is_match(value.as_bytes());
    is_path && (value.len() < 16 || words(value).count() * 3 <= value.len())
        || pattern!(r"://|^(arn|urn|pkcs11|file|env):|^([a-z]+\.){2,}[A-Z][A-Za-z]+$")
            .is_match(value.as_bytes())
        || value.matches('/').count() >= 2 && has_one_case(&value[value.find('/').unwrap_or(0)..])
        || value.rsplit_once('.').is_some_and(|(_, extension)| among!(EXTENSIONS, extension))
}

/// `xxxx`, `0000`, `your-key-here`: the body of a key that someone has blanked out.
pub fn is_blanked(value: &str) -> bool {
    let blanks = value.bytes().filter(|byte| b"xX*".contains(byte)).count();
    let is_given_away =
        |word: &str| word.len() > 3 && among!(GIVEAWAYS, word) && !word.eq_ignore_ascii_case("example");
    blanks >= 3 && blanks * 2 > value.len()
        || pattern!("[xX]{6}|^(y+|Y+|z+|Z+)$|^[-0_]*$").is_match(value.as_bytes())
        || value.split(['-', '_']).any(is_given_away)
}

pub fn is_placeholder(value: &str) -> bool {
    let templates = pattern!(
        r"^\$(\w*/ | ([A-Z\d_]*|[A-Za-z_]*)([{\[\ :]|$)) | \$([A-Z]{2,}_[A-Z]{2}|[a-z]{2,}_[a-z]{2}) # variables
        | [$%\#]\{ | [$%]\( | \{\{ | \{\$\w | \{[\w:]*\} | ^%s | %s\b | <% | ^(%.*%|@.*@)$ | ^(@env:|\\\$) # gaps to fill
        | \.\.\. | \*\*\* | ^([<{] | &lt; | (?i:your)) | ^(\[.*\]|\(.*\))$ # words for the reader"
    );
    let is_constant = pattern!(r"^\*?[A-Z\d]+([-_][A-Z\d]+)+\*?$").is_match(value.as_bytes());
    templates.is_match(value.as_bytes())
        || is_blanked(value)
        || among!(REMARKS, value)
        || words(value).all(|word| among!(STAND_INS, word)) && run(value, "-_ .") == value && !boasts(value)
        || words(value).any(|word| among!(GIVEAWAYS, word))
            && is_made_of_words(value)
            && !value.contains(['!', '#'])
        || is_constant && (is_standard(value) || is_made_of_words(value) && !has_chosen_number(value))
}

pub fn has_digit_and_symbol(value: &str) -> bool {
    value.contains(char::is_numeric) && value.contains(|symbol| "!@#$^&*".contains(symbol))
}
