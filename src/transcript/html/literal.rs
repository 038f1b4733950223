//! Characters that Markdown would take for markup and drop, where a reply means them as they stand.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::transcript::syntax;

/// The marks to show in place of an `event` that opens or closes emphasis, if `source[range]` is not meant as
/// emphasis: marks within a formula or a path (`2*3*4`), a name (`__init__`), or a range (`1~2`).
pub fn literal_marks<'a>(event: &Event, source: &'a str, range: Range<usize>) -> Option<&'a str> {
    let (Event::Start(Tag::Emphasis | Tag::Strong | Tag::Strikethrough)
    | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough)) = event
    else {
        return None;
    };
    let (before, span, after) = (&source[..range.start], &source[range.clone()], &source[range.end..]);
    let is_strong = matches!(event, Event::Start(Tag::Strong) | Event::End(TagEnd::Strong));
    let marks = &span[..if is_strong || span.starts_with("~~") { 2 } else { 1 }];
    let is_within_word = before
        .ends_with(|last: char| last.is_ascii_alphanumeric() || ")]/.=".contains(last))
        || after.starts_with(|next: char| next.is_ascii_alphanumeric());
    let is_name = marks == "__" && !span.contains(char::is_whitespace);
    (is_within_word || is_name || marks == "~").then_some(marks)
}

/// Whether the backslash at `offset` is part of a Windows path or a pattern. In such a word some backslash stands
/// before a letter or a digit, where it escapes nothing.
pub fn is_literal_backslash(source: &str, offset: usize) -> bool {
    const REACH: usize = 260;
    let before = &source[source.ceil_char_boundary(offset.saturating_sub(REACH))..offset];
    let after = &source[offset..source.floor_char_boundary(offset + REACH)];
    let halves = [before.rsplit(char::is_whitespace).next(), after.split(char::is_whitespace).next()];
    let mut escaped = halves.into_iter().flatten().flat_map(|half| half.split('\\').skip(1));
    after.starts_with('\\') && escaped.any(|rest| rest.starts_with(char::is_alphanumeric))
}

/// Escapes each `|` in a table's row that is in code, or that would start a cell past the last column.
pub fn keep_cells_whole(source: String) -> String {
    if !source.contains('|') {
        return source;
    }
    let (mut columns, mut kept, mut copied) = (0, String::new(), 0);
    for (event, row) in Parser::new_ext(&source, syntax::EXTENSIONS).into_offset_iter() {
        match event {
            Event::Start(Tag::Table(alignments)) => columns = alignments.len(),
            Event::Start(Tag::TableRow) => {
                for offset in literal_bars(source[row.clone()].trim_end(), columns) {
                    kept.extend([&source[copied..row.start + offset], "\\"]);
                    copied = row.start + offset;
                }
            }
            _ => {}
        }
    }
    kept + &source[copied..]
}

/// The offsets of the bars in `row` that do not part two of its `columns` cells.
fn literal_bars(row: &str, columns: usize) -> Vec<usize> {
    let code: Vec<Range<usize>> = Parser::new(row)
        .into_offset_iter()
        .filter_map(|(event, range)| matches!(event, Event::Code(_)).then_some(range))
        .collect();
    let is_in_code = |offset: &usize| {
        code.get(code.partition_point(|span| span.end <= *offset)).is_some_and(|span| span.contains(offset))
    };
    let bars = row.match_indices('|').map(|(offset, _)| offset);
    let start = row.len() - row.trim_start().len();
    let inner =
        bars.filter(|&offset| offset > start && offset + 1 < row.len() && !row[..offset].ends_with('\\'));
    let (mut literal, parting): (Vec<usize>, Vec<usize>) = inner.partition(is_in_code);
    literal.extend(parting.into_iter().skip(columns.saturating_sub(1)));
    literal.sort_unstable();
    literal
}
