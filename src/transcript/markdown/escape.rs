//! Putting untrusted text into Markdown, changed as little as possible.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use crate::{model::text, transcript::syntax};

/// An escape can uncover more markup, such as a heading inside an HTML block. Text that still has some after
/// this many passes is shown as code, which keeps the work linear.
const PASSES: usize = 5;

/// Viewers disagree on where code begins and ends around tables and footnotes, so text must be safe in both.
const DIALECTS: [Options; 2] = [syntax::EXTENSIONS.union(Options::ENABLE_FOOTNOTES), Options::empty()];

/// Stands for what follows in the transcript. Only a fence that was left open can take it in.
const SEQUEL: &str = "\n\n.";

/// Blocks of Markdown, with each heading made a bold line, and a backslash before each tag, image, definition and dangerous link.
pub fn prose(source: &str) -> String {
    let source = text::printable(source);
    let source = source.trim_end().trim_start_matches('\n');
    if source.is_empty() {
        return String::new();
    }
    if !source.contains(['#', '<', '[', '=', '-', '`', '~']) {
        return format!("{source}\n\n");
    }
    let mut draft = format!("{source}{SEQUEL}");
    for _ in 0..PASSES {
        let mut repairs = Repairs::default();
        DIALECTS.into_iter().for_each(|dialect| repairs.find(&draft, dialect));
        if repairs.edits.is_empty() && repairs.open_fence.is_none() {
            draft.pop();
            return draft;
        }
        draft = repairs.apply(&draft);
    }
    verbatim(source)
}

/// As [`prose`], on one line.
pub fn sentence(source: &str) -> String {
    prose(&text::excerpt(source, usize::MAX))
}

/// Text within a line or a table cell, none of which is markup.
pub fn literal(source: &str) -> String {
    let line = text::excerpt(source, usize::MAX);
    let mut escaped = String::with_capacity(line.len());
    for (offset, character) in line.char_indices() {
        let (before, after) = (&line[..offset], &line[offset + character.len_utf8()..]);
        let is_markup = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '|' | '~' => true,
            '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
            '&' => !after.starts_with(' '),
            '#' => after.is_empty() && !before.ends_with(char::is_alphanumeric),
            _ => false,
        };
        escaped.extend(is_markup.then_some('\\'));
        escaped.push(character);
    }
    escaped
}

/// A code block. It is indented, not fenced, so that even unrendered none of its lines passes for relay's own.
pub fn verbatim(source: &str) -> String {
    let mut block = String::with_capacity(source.len());
    for line in text::printable(source).lines() {
        block.extend([if line.is_empty() { "" } else { "    " }, line, "\n"]);
    }
    block + "\n"
}

#[derive(Default)]
struct Repairs {
    /// Stretches of the draft, each with what takes its place.
    edits: Vec<(Range<usize>, String)>,
    open_fence: Option<String>,
}

impl Repairs {
    fn find(&mut self, draft: &str, dialect: Options) {
        let events = Parser::new_ext(draft, dialect).into_offset_iter();
        // A definition is invisible, and could turn another reply's brackets into an image.
        self.escape(events.reference_definitions().iter().map(|(_, found)| found.span.start));
        for (event, Range { start, end }) in events {
            let source = &draft[start..end];
            let first = |mark| source.find(mark).map(|offset| start + offset);
            match event {
                Event::Start(Tag::Heading { .. }) => {
                    self.replace_heading(draft, start..start + source.trim_end().len())
                }
                Event::Start(Tag::Image { .. } | Tag::FootnoteDefinition(_)) => {
                    self.escape(first('['));
                }
                Event::Start(Tag::Link { link_type, dest_url, .. })
                    if !syntax::is_harmless(link_type, &dest_url) =>
                {
                    self.escape([start]);
                }
                Event::Html(_) | Event::InlineHtml(_) => {
                    let tags = source.match_indices('<').filter(|(at, _)| !source[..*at].ends_with('\\'));
                    self.escape(tags.map(|(at, _)| start + at));
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if end == draft.len() => {
                    let source = source.trim_start();
                    let mark = source.chars().next();
                    self.open_fence = Some(source.chars().take_while(|next| Some(*next) == mark).collect());
                }
                _ => {}
            }
        }
    }

    fn escape(&mut self, offsets: impl IntoIterator<Item = usize>) {
        self.edits.extend(offsets.into_iter().map(|offset| (offset..offset, "\\".into())));
    }

    /// Makes a bold line of a heading, or escapes one that is not a line of text.
    fn replace_heading(&mut self, draft: &str, heading: Range<usize>) {
        let source = &draft[heading.clone()];
        let (title, mark) = match source.rsplit_once('\n') {
            Some((title, _)) => (title.trim(), source.trim_end_matches(['-', '=']).len()),
            None => {
                let title = source.trim_start().trim_start_matches('#');
                let unclosed = title.trim_end_matches('#').strip_suffix(' ').unwrap_or(title);
                (unclosed.trim(), source.find('#').unwrap_or(0))
            }
        };
        if title.is_empty() || title.contains('\n') {
            return self.escape([heading.start + mark]);
        }
        // Blank lines keep it apart from its neighbours, but would end a list or a quotation that it is in.
        let (before, after) = (&draft[..heading.start], &draft[heading.end..]);
        let opens_line = before.is_empty() || before.ends_with('\n');
        let gap = |is_needed| if opens_line && is_needed { "\n" } else { "" };
        let (above, below) =
            (gap(!before.is_empty() && !before.ends_with("\n\n")), gap(!after.starts_with("\n\n")));
        let bold = if title.starts_with("**") { "" } else { "**" };
        self.edits.push((heading, format!("{above}{bold}{title}{bold}{below}")));
    }

    fn apply(mut self, draft: &str) -> String {
        self.edits.sort_by_key(|(stretch, _)| stretch.start);
        self.edits.dedup_by_key(|(stretch, _)| stretch.start);
        let (mut repaired, mut copied) = (String::with_capacity(draft.len()), 0);
        for (stretch, text) in &self.edits {
            // What lies within a heading is found again in the next pass.
            if stretch.start >= copied {
                repaired.extend([&draft[copied..stretch.start], text]);
                copied = stretch.end;
            }
        }
        repaired += &draft[copied..];
        // An escape can change which fences pair up, so closing one comes last.
        if let Some(fence) = self.open_fence.filter(|_| self.edits.is_empty()) {
            repaired.insert_str(repaired.len() - SEQUEL.len(), &format!("\n{fence}"));
        }
        repaired
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::transcript::syntax::hostile;

    #[test]
    fn ordinary_markdown_stands_as_written() {
        let reply = "**Yes**, if a < b & C# is `Vec<T>`:\n\n- [docs](https://example.com)\n- 日本語\n\n---\n\n\
            ```sh\n# install\ncat <in\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |";
        assert_eq!(prose(reply), format!("{reply}\n\n"));
        assert_eq!(literal("Is C# or snake_case (R & D) 良い?"), "Is C# or snake_case (R & D) 良い?");
    }

    #[test]
    fn only_the_markup_that_could_mislead_is_escaped() {
        for (reply, escaped) in [
            ("### con · codex\nI agree", "**con · codex**\n\nI agree"),
            ("So:\n## 1. C# ##\n\n- a\n# 「結論」", "So:\n\n**1. C#**\n\n- a\n\n**「結論」**"),
            ("## **Bold**", "**Bold**"),
            ("> ## Quoted", "> **Quoted**"),
            ("Round 2\n---", "**Round 2**"),
            ("Round\n2\n---", "Round\n2\n\\---"),
            ("##", "\\##"),
            ("a <b>c</b>", "a \\<b>c\\</b>"),
            ("![x](https://example.com/x.png)", "!\\[x](https://example.com/x.png)"),
            ("[x](javascript:alert(1))", "\\[x](javascript:alert(1))"),
            ("[x]: https://example.com", "\\[x]: https://example.com"),
            ("````rust\nlet cut", "````rust\nlet cut\n````"),
            ("\x1b[2J", "␛[2J"),
        ] {
            assert_eq!(prose(reply), format!("{escaped}\n\n"));
        }
    }

    proptest! {
        #![proptest_config(hostile::config())]

        #[test]
        fn no_text_adds_or_hides_structure(name in hostile::text(), first in hostile::text(), second in hostile::text()) {
            let page = format!(
                "# a {}\n\n{}# b\n\n{}# c\n\n{}# d\n",
                literal(&name), prose(&first), prose(&second), verbatim(&first)
            );
            for dialect in DIALECTS {
                let mut headings = 0;
                for event in Parser::new_ext(&page, dialect) {
                    match event {
                        Event::Start(Tag::Heading { .. }) => headings += 1,
                        Event::Start(Tag::Link { link_type, dest_url, .. }) => {
                            prop_assert!(syntax::is_harmless(link_type, &dest_url), "{page}");
                        }
                        Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => {
                            prop_assert!(false, "{page}");
                        }
                        _ => {}
                    }
                }
                prop_assert_eq!(headings, 4, "{}", page);
            }
        }
    }
}
