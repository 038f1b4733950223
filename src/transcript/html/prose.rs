//! Untrusted Markdown as HTML. Its own tags stay text, its headings are no headings of the page, and it loads
//! nothing.

use std::ops::Range;

use askama::filters::{Html, Safe, escape};
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Parser, Tag, TagEnd, html::push_html};

use super::literal::{is_literal_backslash, keep_cells_whole, literal_marks};
use crate::{model::text, transcript::syntax};

/// Counts as a letter to the parser, and cannot occur in printable text.
const FILLER: char = '\u{1}';
/// Lists and quotes are drawn no deeper than this. Thousands of levels would hang a browser.
const DEEPEST: usize = 24;

pub fn prose(source: &str) -> Safe<String> {
    let source = keep_cells_whole(free_emphasis(&text::printable(source)));
    let mut reader = ProseRenderer { source: &source, shown: 0, text_end: 0, depth: 0, links: Vec::new() };
    let events = Parser::new_ext(&source, syntax::EXTENSIONS).into_offset_iter();
    let mut html = format!(r#"<div class="prose" dir="auto" lang="{}">"#, language(&source));
    push_html(&mut html, events.flat_map(|(event, range)| reader.read(event, range)).flatten());
    push_html(&mut html, reader.definitions_before(source.len()).into_iter());
    Safe(html.replace(FILLER, "") + "</div>")
}

/// One of relay's own messages, whose only markup is `code`.
pub fn message(text: &str) -> Safe<String> {
    let (text, mut html) = (escaped(text), String::new());
    let mut rest = text.as_str();
    while let [before, code, after] = rest.splitn(3, '`').collect::<Vec<_>>()[..] {
        html.extend([before, "<code>", code, "</code>"]);
        rest = after;
    }
    Safe(html + rest)
}

/// `ja` for text with kana, so that its kanji get Japanese shapes and line breaks; otherwise unknown.
pub fn language(text: &str) -> &'static str {
    if text.contains(|character| matches!(character, 'ぁ'..='ヿ')) { "ja" } else { "" }
}

/// CommonMark wants a space beside `**「強調」**`, which Japanese never has. Between letters it wants none.
fn free_emphasis(source: &str) -> String {
    let (mut freed, mut rest) = (String::with_capacity(source.len()), source);
    while let Some(start) = rest.find("**") {
        let (before, after) = (&rest[..start], rest[start..].trim_start_matches('*'));
        let stars = &rest[start..rest.len() - after.len()];
        let sides = [before.chars().next_back(), after.chars().next()].map(|side| side.unwrap_or(' '));
        let is_hemmed_in = !sides.iter().any(|side| side.is_whitespace() || *side == '\\');
        let filler = (is_hemmed_in && !sides.iter().all(char::is_ascii)).then_some(FILLER);
        freed.extend(before.chars().chain(filler).chain(stars.chars()).chain(filler));
        rest = after;
    }
    freed + rest
}

struct ProseRenderer<'a> {
    source: &'a str,
    /// How much of the source has been shown.
    shown: usize,
    /// Where in the source the last plain text ended.
    text_end: usize,
    /// How many lists, items and quotes are open.
    depth: usize,
    /// For each link or image that is open, the HTML that ends it.
    links: Vec<String>,
}

impl<'a> ProseRenderer<'a> {
    fn read(&mut self, event: Event<'a>, range: Range<usize>) -> [Option<Event<'a>>; 2] {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::List(_) | Tag::Item) => {
                self.depth += 1;
                let event =
                    if event == Event::Start(Tag::Item) { item(&self.source[range.clone()]) } else { event };
                [self.definitions_before(range.start), (self.depth <= DEEPEST).then_some(event)]
            }
            Event::End(TagEnd::BlockQuote(_) | TagEnd::List(_) | TagEnd::Item) => {
                self.depth -= 1;
                [self.definitions_before(range.end), (self.depth < DEEPEST).then_some(event)]
            }
            _ => {
                let definitions =
                    self.lost_backslash(&event, &range).or_else(|| self.definitions_before(range.start));
                self.shown = self.shown.max(range.end);
                self.text_end = if matches!(event, Event::Text(_)) { range.end } else { self.text_end };
                let marks = literal_marks(&event, self.source, range).map(|marks| Event::Text(marks.into()));
                [definitions, marks.or_else(|| Some(tame(event, &mut self.links)))]
            }
        }
    }

    /// The parser takes the last backslash of `C:\me\.relay` for an escape, and one that ends a line for a break.
    fn lost_backslash(&self, event: &Event, range: &Range<usize>) -> Option<Event<'a>> {
        let offset = match event {
            Event::HardBreak => range.start,
            Event::Text(_) => {
                range.start.checked_sub(1).filter(|&before| self.source.as_bytes()[before] == b'\\')?
            }
            _ => return None,
        };
        (offset >= self.text_end && is_literal_backslash(self.source, offset))
            .then(|| Event::Text("\\".into()))
    }

    /// The parser passes over a line such as `[Verdict]: LGTM`, but it is part of what was said.
    fn definitions_before(&mut self, offset: usize) -> Option<Event<'a>> {
        let passed = self.source.get(self.shown..offset)?;
        self.shown = offset;
        let definitions = passed[passed.find('[').filter(|_| passed.contains("]:"))?..].trim_end();
        Some(Event::InlineHtml(format!("<p>{}</p>", escaped(definitions).replace('\n', "<br />")).into()))
    }
}

/// A numbered item keeps its number, since an answer to points 2 and 5 is no answer to 2 and 3.
fn item(source: &str) -> Event<'static> {
    let number = source.trim_start().split(['.', ')']).next().and_then(|digits| digits.parse::<u32>().ok());
    number.map_or(Event::Start(Tag::Item), |number| Event::Html(format!(r#"<li value="{number}">"#).into()))
}

fn tame<'a>(event: Event<'a>, links: &mut Vec<String>) -> Event<'a> {
    let html = |html: String| Event::InlineHtml(html.into());
    match event {
        Event::Html(source) | Event::InlineHtml(source) => Event::Text(source),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::Heading { .. }) => html(r#"<p class="subhead">"#.into()),
        Event::End(TagEnd::Heading(_)) => html("</p>".into()),
        // Chat apps keep a reply's line breaks.
        Event::SoftBreak => Event::HardBreak,
        Event::Start(Tag::Link { link_type, dest_url, .. }) => html(open_link(link_type, &dest_url, links)),
        Event::Start(Tag::Image { link_type, dest_url, .. }) => {
            html(format!(r#"<span class="tag">image</span> {}"#, open_link(link_type, &dest_url, links)))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => html(links.pop().unwrap_or_default()),
        other => other,
    }
}

fn open_link(kind: LinkType, address: &str, links: &mut Vec<String>) -> String {
    let shown = escaped(&text::printable(address));
    if links.is_empty() && syntax::is_harmless(kind, address) {
        links.push("</a>".into());
        let scheme = if kind == LinkType::Email { "mailto:" } else { "" };
        return format!(r#"<a href="{scheme}{shown}" title="{shown}" target="_blank" rel="noreferrer">"#);
    }
    let is_its_own_text = kind == LinkType::Autolink;
    links.push(if is_its_own_text {
        String::new()
    } else {
        format!(r#" <span class="muted">({shown})</span>"#)
    });
    String::new()
}

fn escaped(text: &str) -> String {
    let Ok(escaped) = escape(text, Html);
    escaped.to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex::Regex;

    use super::*;
    use crate::transcript::syntax::hostile;

    #[test]
    fn japanese_emphasis_needs_no_spaces() {
        let html = prose("結論は**「賛成」**と**「反対」**です。`語**語`").0;
        assert!(
            html.contains("<strong>「賛成」</strong>と<strong>「反対」</strong>です。<code>語**語</code>"),
            "{html}"
        );
        assert!(html.contains(r#"lang="ja""#));
    }

    #[test]
    fn a_message_has_code_and_no_other_markup() {
        assert_eq!(message("`<a>` is *not* `b").0, "<code>&#60;a&#62;</code> is *not* `b");
    }

    #[test]
    fn nothing_that_was_said_is_hidden() {
        let html =
            prose("[Verdict]: LGTM\n\n<!-- aside -->\n\n[file](src/a.rs) ![chart](https://a.b/c.png)").0;
        for said in ["[Verdict]: LGTM", "&lt;!-- aside --&gt;", "(src/a.rs)", "chart</a>"] {
            assert!(html.contains(said), "`{said}` is not in {html}");
        }
    }

    #[test]
    fn marks_that_are_not_meant_as_emphasis_stay() {
        for said in [
            "2*3*4",
            "a*b + c*d",
            "2**3 and 4**5",
            "(a+b)*c*(d)",
            "src/*/a/*/b",
            "__init__",
            "1~2日、3~4日",
            "~5~",
            r"C:\Users\私\.relay\_old\*.txt",
            r"\\server\share",
            r"^\d+\.\d+$",
        ] {
            assert!(prose(said).0.contains(&format!("<p>{said}</p>")), "{}", prose(said).0);
        }
        let html = prose("*a*, (**b**) ***c*** ~~d~~ _e_ __f g__ 語*語*語").0;
        assert!(!html.contains(['*', '~', '_']), "{html}");
    }

    #[test]
    fn a_path_keeps_its_last_backslash_and_an_item_its_number() {
        let html = prose("In C:\\src\\\nuse snake\\_case\n\n2. yes\n5. no\n\n- 7. x").0;
        for shown in [r"C:\src\<br />", "use snake_case", r#"<li value="5">no"#, "<ul>\n<li>"] {
            assert!(html.contains(shown), "`{shown}` is not in {html}");
        }
    }

    #[test]
    fn a_table_loses_no_cell() {
        let html =
            prose("| a | b |\n|---|---|\n| `x || y` | one |\n| p | q | r |\n`s \\| t` | it`s\n\n`u | v`").0;
        for cell in [
            "<code>x || y</code></td><td>one<",
            "<td>q | r<",
            "<code>s | t</code></td><td>it`s<",
            "<code>u | v<",
        ] {
            assert!(html.contains(cell), "`{cell}` is not in {html}");
        }
    }

    #[test]
    fn definitions_stand_where_they_were_written() {
        let html = prose("[a]: one\n[a]: two\n\nThen\n\n- [b]: three\n- [x] done\n\n[c]: four").0;
        let words = Regex::new("<[^>]*>").unwrap().replace_all(&html, " ");
        assert_eq!(text::excerpt(&words, 99), "[a]: one [a]: two Then [b]: three done [c]: four");
    }

    #[test]
    fn nesting_is_bounded_and_keeps_its_text() {
        let html = prose(&format!("{} deep", ">".repeat(5000))).0;
        assert_eq!(
            ["<blockquote>", "</blockquote>", "deep"].map(|each| html.matches(each).count()),
            [DEEPEST, DEEPEST, 1]
        );
    }

    #[test]
    fn only_known_tags_and_harmless_links_come_out() {
        let known = Regex::new(concat!(
            r#"</?(p|span|em|strong|del|code|pre|ul|ol|li|blockquote|table|thead|tbody|tr|th|td|hr|br|a)"#,
            r#"( (class|start|style|value)="[^"<]*")?( /)?>|<input disabled="" type="checkbox"( checked="")?/>|"#,
            r#"<a href="(https://|mailto:)[^"<]*" title="[^"<]*" target="_blank" rel="noreferrer">"#,
        ))
        .unwrap();
        proptest!(hostile::config(), |(reply in hostile::text())| {
            let html = prose(&reply).0;
            let inside = html.split_once('>').unwrap().1.strip_suffix("</div>").unwrap();
            prop_assert!(!known.replace_all(inside, "").contains('<'), "{}", html);
        });
    }
}
