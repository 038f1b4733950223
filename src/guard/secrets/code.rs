//! Tells an expression or a type from a literal, where a value has no quotes.

use super::looks::{Look, Look::*, has_one_case, is_wordy, words};
use super::{Tie, run, stand_ins::names_a_credential};

/// What can stand before a name: a reference, a negation, a sigil.
const PREFIXES: [char; 11] = ['&', '*', '!', '@', ':', '$', '+', '-', '.', '?', '\\'];

/// Whether `value`, with which `onward` starts, is a name, alone or with an operator.
pub fn is_code(value: &str, onward: &str, look: Look, tie: Tie) -> bool {
    // In `*config.key[0]`, the path is `config.key` and the rest is `[0]`.
    let (bare, after) = (value.trim_start_matches(PREFIXES), &onward[value.len()..]);
    let path = run(bare, "_.$");
    let rest = &onward[value.len() - bare.len() + path.len()..];
    // A program quotes its literals. A connection string ends with `;` too.
    let ends_statement =
        like!(after, r"^([,;]\s*(\n|$|\ \#|\ //)|[)}]+([,;)}]|\ *[{:=-])|\)\r?\n\s*\n|\s+\?\ )")
            || like!(after, r"^(\ \{|\r?\n\s*[)}])") && names_a_credential(value);
    let is_program = tie == Tie::Source
        || ends_statement && tie != Tie::Prose && !(tie == Tie::Setting && like!(after, r"^[;\s]"));
    let is_scrambled = look == Random && !has_one_case(value) && !is_wordy(value);
    let is_sure = like!(
        onward,
        r"^( -- | \d+(/[a-z]{3,}|\*[A-Z]{3,})\b | \w*\#'?\w+'?\{ # an option, a segment of a binary or a grammar, a record
        | [\w.]+\ (=\ |\|\ (None|null|undefined|[A-Z]\w+[;,)])) # a further assignment, a union of types
        | \w+,\w+[(\[] | ([a-z]{3,}\.){2}[A-Za-z] | [\w.:\\$>-]+(\(([a-z_]\w*)?[),] | \([*&]?([a-z_]{3,}\b|0x) | \.\#) # a call, a field
        | \S*[;.}](const|let|var|this|break|return|catch|then)\b | \S*\{[a-z-]{3,}:) # minified code"
    );
    let has_operator = like!(
        rest,
        r"^([(\[{|] | \^\D | <[^/] | \??-> | :\w+\( | :: | \\[A-Z] | \?\w+: | \?[?(] | && | [?!&]+\.\w | !\( | !?=+\w | [)}][.,;)])"
    );
    let member = path.rsplit_once('.').map(|(_, last)| last).filter(|last| !like!(last, r"^\d"));
    let is_sum = || like!(onward, r"^[a-z_]+\d?\+[a-z_]*\d?(\s|$)");
    let is_operand = || like!(onward, r"^([a-z_][\w$.]*|[A-Z_]+)\ ([?|&+%(=$]|(if|or|as|else)\ )");
    let is_plain = tie == Tie::Code && (look < Dated || !value.contains(char::is_numeric));
    let goes_on = after.starts_with(": ") || tie != Tie::Setting && after.starts_with(" =");
    let bare_look = if bare == value { Some(look) } else { Look::of(bare) };
    match member {
        _ if is_sure => true,
        _ if is_program && like!(bare, r"[()\[{}<|:;,].") => !(is_scrambled && like!(value, r"[@\#%~]")),
        _ if tie == Tie::Setting && look == Dated && like!(value, r"^[A-Za-z]+[(=]\d") => false,
        _ if has_operator || goes_on || is_plain && (is_sum() || is_operand()) => !is_scrambled,
        Some(member) => !is_scrambled && (is_program || is_name(member, Look::of(member), Tie::Source)),
        _ if is_program => is_name(bare, bare_look, Tie::Source),
        _ if like!(value, r"^[@$][A-Za-z]+\d$") && names_a_credential(path) => true,
        _ if bare != value => path == bare && is_name(path, bare_look, Tie::Code),
        _ => tie != Tie::Setting && look > Name && path == bare && is_name(path, bare_look, tie),
    }
}

/// `Blue7Tiger` and `maple4` could be identifiers too, so a text with a digit needs a further sign of being one.
fn is_name(text: &str, look: Option<Look>, tie: Tie) -> bool {
    let is_snake = text.trim_end_matches('_').contains('_') && has_one_case(text);
    let (is_variable, is_program) = (!text.starts_with(char::is_uppercase), tie == Tie::Source);
    let is_ornate = || like!(text, r"@|\$\$|\d.*[!\#]|[a-z][013457][a-z]{1,4}(\b|\d)");
    match look {
        None | Some(Digits | Word | Name) => true,
        Some(Numbered) if is_program => is_variable || is_snake || names_a_credential(text),
        Some(Numbered) => is_snake && tie != Tie::Field || is_variable && names_a_credential(text),
        Some(Marked) if is_program => is_snake || !is_ornate() && (text.len() < 16 || is_wordy(text)),
        Some(Marked) => !like!(text, r"[\d@$]"),
        Some(Dated) if words(text).count() > 3 && text.ends_with("Key") => true,
        Some(Dated) if is_program => is_snake || text.len() > 23 && is_wordy(text),
        Some(Dated) => is_snake && !is_variable && names_a_credential(text),
        Some(Random) if is_program && like!(text, r"^([^A-Z]{1,9}|([A-Za-z]{1,12}(_|$)){2,})$") => true,
        Some(Random) => is_program && is_wordy(text) || like!(text, "^.{4,16}(Key|Keypair|Secret|Token)$"),
    }
}
