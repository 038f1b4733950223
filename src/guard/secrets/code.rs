//! Tells an expression or a type from a literal, where a value has no quotes.

use super::{
    Claim, Link,
    looks::{self, has_one_case, is_made_of_words, is_terse},
    run, starts,
};

/// What can stand before a name: a reference, a negation, a sigil.
const PREFIXES: [char; 10] = ['&', '*', '!', '@', ':', '$', '+', '.', '?', '#'];
/// What makes an expression of the name before it.
const OPERATORS: &str = "( [ < { -> :: ?? || && ?. !. !!. &. !=";

/// Whether `text`, which `after` follows, is a name with an operator or a name alone.
pub fn is_code(text: &str, after: &str, claim: Claim, link: Link) -> bool {
    // In `*config.key[0]`, the name is `config`, the path `config.key` and the rest `[0]`.
    let value = text.trim_start_matches(PREFIXES);
    let (name, path, is_program) = (run(value, "_"), run(value, "_."), link == Link::Code);
    let (rest, digits) = (&value[path.len()..], value.matches(char::is_numeric).count());
    let is_worded = is_made_of_words(path) || looks::is_identifier(path);
    // What marks a type as optional or as a pointer can also end a password, but no comma follows that.
    let next = rest.trim_start_matches(['!', '?', '*', '&']);
    let is_listed = if next.is_empty() { after } else { next }.starts_with([',', ';', ')']);
    let joints = name.matches('_').count() + usize::from(is_listed && is_program);
    let is_snake = joints >= 2 && has_one_case(name) && is_terse(name);
    if link == Link::Source {
        let is_key = text.len() >= 20 && !is_worded && looks::is_random(text);
        let is_password = name == text && name.len() >= 6 && looks::is_dated(name)
            || name.len() > 1
                && looks::has_digit_and_symbol(text)
                && !text.contains(['.', '(', '[', '-', '$', '_']);
        return is_snake || text.starts_with("0x") && !is_key || !(is_key || is_password);
    }
    let is_member = path != name && path.split('.').all(|part| !part.starts_with(char::is_numeric));
    let is_dated = looks::is_dated(path) && !(is_member && path.contains('_'));
    let is_whole = !is_dated && (rest.is_empty() || is_listed && digits == 0);
    let is_called = after.starts_with('(') || is_program && after.starts_with(" (") && joints > 0;
    let goes_on = rest.contains(['.', '(', '{', '}', ')', ';', '|'])
        || rest.starts_with(['+', '?', ',', '&']) && has_one_case(value) && digits < 3;
    let has_operator = starts(rest).take(3).any(|sign| among!(OPERATORS, sign))
        || is_called && (next.is_empty() || is_program)
        || is_member && (is_whole || path.ends_with('.') || rest == "!" && !path.ends_with(char::is_numeric))
        || is_program && goes_on && (is_worded || is_made_of_words(value));
    let is_written = is_program || link == Link::Field || name.contains('_');
    let is_name = is_worded || is_written && is_terse(path) || is_program && path.len() < 4;
    // `Blue7Tiger` is an identifier too, so one that stands alone needs two further signs.
    let is_key = matches!(claim, Claim::Key | Claim::Token | Claim::Header) && !looks::boasts(name);
    let signs = [is_written, is_key || is_listed, looks::is_stand_in(name)];
    let is_identifier = signs.iter().filter(|sign| **sign).count() >= 2 && looks::is_identifier(name);
    let is_prefixed = value != text && (!text.starts_with('$') || link.is_loose() && is_worded && digits < 2);
    value.starts_with(['(', '[', '{', '}', '<', '-', '|', '\\', '='])
        || has_operator && (is_name || is_made_of_words(value) || after.starts_with("()"))
        || is_whole && is_identifier && link != Link::Setting
        || is_snake && (is_program || link.is_loose()) && (next.is_empty() || rest.starts_with(['=', '|']))
        || is_prefixed && (is_whole && is_name || is_program && is_made_of_words(value))
        || is_worded && after.starts_with([',', ')', '}']) && !text.contains(looks::is_sign)
        || link.is_loose() && (after.starts_with(" =") || rest.starts_with('\\'))
        || value.starts_with("0x") && (value.len() <= 18 || value.contains('_'))
}
