//! What stands where a secret could: a placeholder, a place or a remark.

use super::looks::{Look, STANDARDS, is_noise, is_number, words};
use super::run;

/// What a credential is called.
pub const NOUNS: &str = "passwords passcode password passwd pass pwd pw passphrase secret secrets token key keys apikey auth credential credentials";
/// The other words that placeholders are made of.
const STAND_INS: &str = "api access bearer private client user username name my the a an some new old db admin root real
    actual test testing fake foo bar baz qux abc xyz change me changeme changeit this it value string str text
    mypassword mypass mysecret mytoken mykey newpassword oldpassword testpassword testpass secretpassword hash hashed
    field input id oauth refresh basic strong secure goes set not wrong bad good valid invalid";
/// One of these anywhere makes a placeholder.
const GIVEAWAYS: &str =
    "your here placeholder dummy sample redacted masked replace insert todo tbd fixme xxx xxxx";
/// What gets said about a password, and the types and tools that stand where one could.
pub const REMARKS: &str = "true false null none nil undefined empty blank unset unknown hidden optional required mandatory
    necessary default string number bool boolean integer object varchar bytes text plain plaintext cleartext correct incorrect
    wrong invalid undef right weak strong weaker stronger short long shorter longer simple complex unique random secure insecure safe
    unsafe private public known given chosen stolen broken shown taken okay fine enough better worse
    temporary ready obsolete unchanged same easy hard difficult common elsewhere somewhere nowhere everywhere below above
    here there gone lost sent kept stale garbage overkill useless always never include omit inherit prompt stdin auto write read
    ignore disable enable error failure success deny allow strict nothing something anything everything whatever history
    bcrypt scrypt 1password bitwarden lastpass keepass keychain keyring vault auth0 ascii unicode";

const EXTENSIONS: &str =
    "pem key json txt env yaml yml crt p12 pfx toml ini conf html php xlsx csv pdf zip log
    md py rs js ts";
/// Names that take a version, and that people also make passwords of.
const PRODUCTS: &str =
    "windows win office microsoft macos ios android ubuntu rhel keepass keepassxc python base step v x";

/// `SuperSecret` and `MySecretPassword` are made of a placeholder's words, yet people use them.
fn boasts(value: &str) -> bool {
    like!(value, "(?i)(super|very|top)[-_]?secret|my[-_]?secret[-_]?pass")
}

/// Whether one of the words is what a credential is called: `db_password`, `new-secret`.
pub fn names_a_credential(value: &str) -> bool {
    words(value).any(|word| among!(NOUNS, word)) && !boasts(value)
}

/// A name with digits or signs that talk about passwords is full of: `RFC8018`, a date, a key chord or an address.
/// A product such as `Office365`, a ticket and a slug count only where the tie to the label `is_loose`.
pub fn is_term(value: &str, is_loose: bool) -> bool {
    let name = value.split(|character: char| !character.is_ascii_alphabetic()).next().unwrap_or_default();
    let is_dated = like!(value, r"^[A-Z][a-z]+\d{4}");
    name.len() > 2 && among!(STANDARDS, name) && like!(value, r"^[\w./-]{0,20}$") && !is_dated
        || like!(value, r"^(O\(|20\d\d[-/]\d\d[-/]\d\d|(?i:ctrl|alt|shift|cmd|win)\+)")
        || like!(value, r"@.*\.(com|org|net|edu|gov|io|dev|jp|uk|de|example|test)$")
        || is_loose
            && like!(value, r"^[A-Z-]+-\d+$|^(\w+-)*[a-z]{5,}-(\w+-){2,}[a-z\d]+$|^(\w+-){2,}[a-z]{5,}-\w+$")
        || is_loose && among!(PRODUCTS, name) && like!(value, r"^\D*(\d\d?|365)([-./A-Za-z][\w.]{0,8})?$")
}

/// "hashed", "missing", "unreadable": something said of a password.
pub fn is_description(word: &str) -> bool {
    like!(
        word,
        "(?i)^.{0,14}(ed|[td]en|ing|ly|ble|ive|al|ous|full?|less|[ae]nt|ic|[st]ion|[ao]ry|[uir]ate|case|worthy|proof|sense|work)$"
    )
}

/// A path, an address or a variable that says where the secret is.
pub fn is_location(value: &str, look: Look) -> bool {
    like!(value, r"^(/|[~.].*/|.:\\)|/.*/|%2F.*%2F") && (look != Look::Random || value.len() < 16)
        || like!(value, r"://|^\.\.?/[\w./-]+$|^(arn|urn|pkcs11|file|env|xmlns|(?i:@env)):")
        || like!(value, r"^[a-z]\w*((\.[a-z_][A-Za-z_]*)+\.[A-Za-z]\w*$|/\w+\.[a-z]{3}\b|\.\w+/[a-z]{3})")
        || value.rsplit_once('.').is_some_and(|(_, extension)| among!(EXTENSIONS, extension))
}

/// `xxxx`, `0000`, `your-key-here`: the body of a key that someone has blanked out.
pub fn is_blanked(value: &str) -> bool {
    let blanks = value.bytes().filter(|byte| b"xX*".contains(byte)).count();
    blanks >= 3 && blanks * 2 > value.len()
        || like!(value, "[xX]{6}|^(y+|Y+|z+|Z+)$|^[-0_]*$")
        || value.split(['-', '_']).any(|word| word.len() > 3 && among!(GIVEAWAYS, word))
}

pub fn is_placeholder(value: &str, look: Look) -> bool {
    let is_stand_in = |word| among!([NOUNS, STAND_INS, STANDARDS].join(" "), word) || is_number(word);
    // Brackets, bars and escapes belong to templates, patterns and commands, unless they are part of the noise.
    let has_brackets = || look != Look::Dated && like!(value, r"[\[{|]|<[^3]|\\[^x]|^\(");
    let has_signs = run(value, "") != value;
    has_signs && (has_brackets() || like!(value, r"::|\ -\w")) && !is_noise(value)
        || like!(
            value,
            r"^\$(\w*/ | [A-Z_]{3,}\d?\$ | [a-z]+(-[a-z]+)+$ | [a-z]{3,}\.[a-z]{2} | ([A-Z\d_]*|[A-Za-z_]*)([\[\ :]|$) | \w+\(\w+\)$) | \$([A-Z]{2,}_[A-Z]{2}|[a-z]{2,}_[a-z]{2}) # variables
            | [$%\#][{(][\ @]?\w(\w\w|$) | \{\{ | ^%(\d\$)?s | ^(.*[:=])?%([\d.]*[.*]\d*|l)?[sdix]$ | \.%\d$ | \\(x1b|033|e)\[ | %s\b | %[A-Z_]{5,}% | (^|\W|-p)@[A-Za-z_-]{4,}@ # gaps to fill
            | ^(%+[\w()]*%+|__\w*__|\#\#+\w+\#\#+|_[A-Z_]+_|![A-Z_]+!|\*+[\w-]*\*+|\[.*\]|\(.*\)|<.*>|(\$\{|\{[a-z_]+\().*\})$
            | \[[^\]]{0,8}(a-[fz]|A-Z|0-9|.-\\x) | \(\.[*+]\) | \.\w+\.\*$ | (?i:yyyy-) | \\u\w{4}(.*\\u|$) | &\#x?\w+; | ^(\\x00)*(\\x..){1,3}$ # patterns and escaped text
            | \.\.$ | \.\.\. | \*\*\* | ^(&lt; | (?i:your)) | (?i:(key|word|token|secret)here)$ | <[A-Za-z]{3,}> # words for the reader"
        )
        || is_blanked(value)
        || among!(REMARKS, value)
        || matches!(look, Look::Word | Look::Name) && words(value).all(is_stand_in) && !boasts(value)
        || has_signs
            && like!(value, r"^[A-Z][A-Z\d]*([-_][A-Z\d]+)+$")
            && (look < Look::Dated || look == Look::Random && names_a_credential(value))
        || look < Look::Random
            && words(value).any(|word| word.len() > 2 && among!([GIVEAWAYS, "example"].join(" "), word))
            && !like!(value, r"[!$\#]|xxx\d")
}
