//! A program's own words, as they go into relay's messages.

use crate::model::text;

/// The end of a program's output, where the cause of a failure usually stands, to follow a message.
pub fn last_words(output: &str) -> String {
    let is_stack_frame = |line: &str| line.starts_with(' ') && line.trim_start().starts_with("at ");
    let lines = output.lines().rev().filter(|line| !line.trim().is_empty() && !is_stack_frame(line));
    let last = lines.take(4).map(|line| quote(line, 300)).reduce(|later, line| format!("{line} {later}"));
    last.map(|words| format!(": {words}")).unwrap_or_default()
}

/// The start of a program's words as one line. It never ends in half of a key, which the guard would miss.
pub fn quote(words: &str, length: usize) -> String {
    let line = text::excerpt(words, length);
    match line.strip_suffix('…') {
        Some(cut) => format!("{}…", cut.trim_end_matches(|last: char| last.is_ascii_graphic())),
        None => line,
    }
}
