//! Noticing mail that is addressed to a name under which nobody fetches.

use super::{ClientName, Mailbox};
use crate::model::Problem;

/// The names that `relay setup` and `relay mail` give to clients.
const USUAL: &[&str] = &["desktop", "code", "codex", "antigravity", "gemini", "shell"];

impl Mailbox {
    /// What to tell whoever writes to `recipient`, if no client has ever fetched under that name.
    pub fn doubt(&self, recipient: &ClientName) -> Result<Option<String>, Problem> {
        let sql = "SELECT 1 FROM mail_readers WHERE name = ?";
        if self.ledger.read(|ledger| ledger.prepare_cached(sql)?.exists([&**recipient]))? {
            return Ok(None);
        }
        let readers: Vec<String> = self.ledger.read(|ledger| {
            let sql = "SELECT name FROM mail_readers ORDER BY name";
            ledger.prepare_cached(sql)?.query_map([], |row| row.get(0))?.collect()
        })?;
        let next = match likely(recipient, &readers) {
            Some(name) => format!("did you mean `{name}`?"),
            None if readers.is_empty() || USUAL.iter().any(|name| name.eq_ignore_ascii_case(recipient)) => {
                "its mail waits until one does".into()
            }
            None => format!("those that have are `{}`", readers[..readers.len().min(10)].join("`, `")),
        };
        Ok(Some(format!("no client has fetched mail as `{recipient}` yet; {next}")))
    }
}

/// The name that `name` was probably meant to be: a part of it, as in `claude-desktop`, or a slip away from it.
fn likely<'a>(name: &str, readers: &'a [String]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let has_part = |whole: &str, part: &str| whole.split([' ', '-', '_', '.']).any(|word| word == part);
    let closeness = |other: &str| match other.to_lowercase() {
        other if has_part(&name, &other) || has_part(&other, &name) => 1.0,
        // `codex` is no slip for `code`.
        _ if USUAL.contains(&&*name) => 0.0,
        other => strsim::normalized_damerau_levenshtein(&name, &other),
    };
    let known = USUAL.iter().copied().chain(readers.iter().map(String::as_str));
    let scored = known.filter(|other| *other != name).map(|other| (closeness(other), other));
    scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_is_close_is_suggested() {
        let readers = ["code".to_owned(), "review-bot".to_owned()];
        for (name, meant) in [
            ("claude-desktop", Some("desktop")),
            ("Claude Code", Some("code")),
            ("codex-cli", Some("codex")),
            ("dekstop", Some("desktop")),
            ("review", Some("review-bot")),
            ("codex", None),
            ("Desktop", None),
            ("cursor", None),
        ] {
            assert_eq!(likely(name, &readers), meant, "{name}");
        }
    }
}
