//! The grammar that takes a well-formed verdict away. All texts here are in lower case.
//!
//! "con said:" and "Overall assessment:" have the same form, so form alone cannot tell them apart. These patterns
//! are tried only on the sentence that runs into a verdict and on what follows it, and can only refuse.

use std::sync::LazyLock;

use regex::Regex;

/// Reported speech in the last clause, or a possessive before the last word.
static REPORTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(\b(said|says|wrote|writes|replied|voted|quoted?|contains)\b|相手|曰く|引用)[^,、]*$|according to|によると|\(round |(\btheir|\w['’]s) \w+$|[^私]の(判定|意見|回答)$",
    )
});
/// A condition, or a negation or "would" in the last clause.
static SUPPOSES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(if|unless)\b|(\b(would|not|never)|n['’]t)\b[^,]*$|(なら|れば)([^な]|$)"));
static TAKES_BACK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\W*((wait|actually|but|however|if|unless)\b|ただし|しかし|いや)"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Whether `lead` introduces somebody else's words.
pub fn reports(lead: &str) -> bool {
    REPORTS.is_match(lead)
}

/// Whether what `lead` introduces is somebody else's, or holds only in some other case.
pub fn disowns(lead: &str) -> bool {
    reports(lead) || SUPPOSES.is_match(lead)
}

/// Whether `line` opens by turning against what came before it.
pub fn takes_back(line: &str) -> bool {
    TAKES_BACK.is_match(line)
}

/// The `x` of "not x".
pub fn denied(text: &str) -> Option<&str> {
    text.strip_prefix("not ").or(text.strip_suffix("ではありません")).or(text.strip_suffix("ではない"))
}
