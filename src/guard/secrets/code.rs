//! Tells an expression or a type from a literal, where a value has no quotes.

use regex::bytes::Regex;

use super::{
    Claim, Link,
    looks::{self, is_terse},
    run,
};

/// What can stand before a name: a reference, a negation, a sigil.
const PREFIXES: [char; 11] = ['&', '*', '!', '@', ':', '$', '+', '-', '.', '?', '#'];

/// Whether the first `length` bytes of `text` are a name, alone or with an operator.
pub fn is_code(text: &str, length: usize, claim: Claim, link: Link) -> bool {
    // In `*config.key[0]`, the value is all but the `*`, the path is `config.key` and the rest `[0]`.
    let (value, after) = (text[..length].trim_start_matches(PREFIXES), &text[length..]);
    let path = run(value, "_.");
    let (rest, onward) = (&value[path.len()..], &text[length - value.len() + path.len()..]);
    // A program quotes its literals. A connection string ends with `;` too.
    let ends_statement = pattern!(r"^([,;]\r?(\n|$)|[)}]+([,;)}]|\ *[{:=-]))").is_match(after.as_bytes());
    let is_program = link == Link::Source
        || ends_statement && link != Link::Prose && !(link == Link::Setting && after.starts_with(';'));
    let has = |pattern: &Regex| pattern.is_match(value.as_bytes());
    let is_noise = value.len() >= 10
        && !(looks::has_one_case(value)
            || has(pattern!(r"([a-z]{3}|\?)\.[a-z]{3}|\([a-z]+\)|\w{3}\(\w{4}"))
            || is_terse(value));
    let is_name = is_terse(path)
        || is_program && path.bytes().all(|byte| byte.is_ascii_lowercase())
        || !is_noise && path.len() < if is_program { 10 } else { 5 };
    let has_operator =
        pattern!(r"^([(\[{]|<[^/]|\??->|:[:\w]\w*\(|::|\?\?|\|\||&&|[?!&]+\.\w|![=(]|==\w|\)[.,;)]\w)")
            .is_match(onward.as_bytes());
    let is_member = has(pattern!(r"^\w+(\.[A-Za-z_]\w*)+([!?.]?$|[,;)}=])"));
    let is_snake = path.matches('_').count() >= 2 && looks::has_one_case(path);
    // No password has these forms, whatever numbers are in it.
    if has(pattern!(r"^([(\[{<|\\=]|[})][,;|)]|[01]\}|0x(\w{1,16}$|.*_))"))
        || text.starts_with("--")
        || onward.starts_with("()")
        || path.ends_with('.') && rest.starts_with('#')
        || link.is_loose() && (after.starts_with(" =") || rest.starts_with('\\'))
        || link == Link::Source
            && path.len() < 3
            && (has_operator || rest.starts_with([',', ';', ')', '}', '=']))
        || (is_program || is_snake && link != Link::Setting)
            && path.contains('_')
            && !value.contains(char::is_lowercase)
        || has_operator && (is_name || looks::has_one_case(path)) && (path.len() > 4 || !is_noise)
        || is_name
            && (is_program && is_snake
                || is_member && (is_program || rest.len() > 1 || has(pattern!(r"_|\.\D*$"))))
    {
        return true;
    } else if !is_name || is_noise || looks::has_chosen_number(value) {
        return false;
    }
    // `Blue7Tiger` could be an identifier too, so one that stands alone needs a further sign.
    let is_type = has(pattern!(r"16|32|64|128|256|512|8[A-Z]")) || looks::is_standard(path);
    let is_key = matches!(claim, Claim::Key | Claim::Token | Claim::Header);
    let is_leet = has(pattern!(r"[A-Za-z][013457][a-z]"));
    let is_title = text.starts_with(char::is_uppercase) && !is_program && !is_key;
    let is_identifier = looks::is_stand_in(path) && looks::is_made_of_words(path) && !is_leet && !is_title
        || is_snake && !matches!(link, Link::Field | Link::Prose)
        || is_type && (is_key || is_program);
    let has_digit = value.contains(char::is_numeric);
    let is_variable = !has_digit || is_identifier || !is_leet && !path.starts_with(char::is_uppercase);
    let is_listed = rest.is_empty() || rest.starts_with([',', ';', ')', '}']);
    is_member
        || is_program && is_variable && (is_listed || !has_digit || is_type && rest.len() == 1)
        || rest.is_empty() && (is_identifier && link != Link::Setting || after.starts_with(": "))
        || link == Link::Code && has(pattern!(r"^[a-z_]+\d?[+?|][a-z_:]+\d?$"))
        || value.len() < length
            && !has_digit
            && !value.ends_with('!')
            && (looks::has_one_case(value) || is_terse(value))
}
