//! Writing to the terminal. Text is made printable here, and a closed stream never panics.

pub mod stderr;
pub mod stdout;

use std::io::{self, ErrorKind};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use console::Style;
use serde::Serialize;

use crate::model::{Problem, text};

/// Writes a result to standard output, with a closing line break. A reader that has seen enough is no error.
pub fn print(text: &str) -> Result<(), Problem> {
    stdout::write_text(text).or_else(unless_reader_left)
}

pub fn print_json(value: &impl Serialize) -> Result<(), Problem> {
    stdout::write_json(value).or_else(unless_reader_left)
}

fn unless_reader_left(error: io::Error) -> Result<(), Problem> {
    match error.kind() {
        ErrorKind::BrokenPipe => Ok(()),
        _ => {
            Err(Problem::new(format!("cannot write to standard output: {error}"))
                .help("send it somewhere else"))
        }
    }
}

/// Writes a line of progress to standard error.
pub fn say(text: &str) {
    say_styled(&text::printable(text));
}

/// Writes a line made of [`paint`]ed parts to standard error.
pub fn say_styled(line: &str) {
    stderr::send(stderr::ScreenUpdate::Line(line.into()));
}

/// Printable text in a style, if standard error takes colours.
pub fn paint(style: Style, text: &str) -> String {
    style.for_stderr().apply_to(text::printable(text)).to_string()
}

pub fn bold(text: &str) -> String {
    paint(Style::new().bold(), text)
}

pub fn dim(text: &str) -> String {
    paint(Style::new().dim(), text)
}

pub fn warning(text: &str) -> String {
    format!("{} {}", paint(Style::new().yellow().bold(), "warning:"), text::printable(text))
}

pub fn warn(text: &str) {
    say_styled(&warning(text));
}

/// Shows a problem, with the line that it points at.
pub fn error(problem: &Problem) {
    let mut group = Group::with_title(Level::ERROR.secondary_title(text::printable(&problem.message)));
    if let Some(place) = &problem.place {
        let line = text::printable(&place.text);
        let mut offsets = line.char_indices().map(|(offset, _)| offset).skip(place.column.saturating_sub(1));
        let start = offsets.next().unwrap_or(line.len());
        let span = AnnotationKind::Primary.span(start..offsets.next().unwrap_or(line.len()));
        group = group.element(
            Snippet::source(line).line_start(place.line).path(text::printable(&place.file)).annotation(span),
        );
    }
    group =
        group.elements(problem.advice().map(|help| Level::HELP.message(text::printable(&help).into_owned())));
    let renderer = if console::colors_enabled_stderr() { Renderer::styled() } else { Renderer::plain() };
    say_styled(&renderer.render(&[group]));
}

/// Rows as aligned columns. Wide characters count as two.
pub fn table(rows: &[Vec<String>]) -> String {
    let width =
        |column: usize| rows.iter().map(|row| console::measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| console::pad_str(cell, *width, console::Alignment::Left, None));
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
