//! What a terminal would show of a program's output. Some programs move the cursor even in a pipe.

use std::borrow::Cow;

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use unicode_width::UnicodeWidthChar;

/// No terminal is wider, and the limit keeps each code's work small.
const COLUMNS: usize = 1000;

/// `output` after its cursor movements and erasures, without colours or other codes.
pub fn render(output: &str) -> Cow<'_, str> {
    if !output.contains(['\x1b', '\x08', '\r']) {
        return output.into();
    }
    let (mut parser, mut screen) = (Parser::<DefaultCharAccumulator>::new(), OutputScreen::default());
    output.bytes().for_each(|byte| parser.advance(&mut screen, byte));
    screen.line();
    let lines: Vec<String> = screen.lines.iter().map(String::from_iter).collect();
    lines.join("\n").into()
}

#[derive(Default)]
struct OutputScreen {
    lines: Vec<Vec<char>>,
    row: usize,
    /// Counted in characters, and never past the end of the line.
    column: usize,
}

impl OutputScreen {
    fn line(&mut self) -> &mut Vec<char> {
        self.lines.resize_with(self.lines.len().max(self.row + 1), Vec::new);
        self.column = self.column.min(self.lines[self.row].len());
        &mut self.lines[self.row]
    }

    /// How many of `characters` fill `cells`.
    fn span<'a>(characters: impl Iterator<Item = &'a char>, cells: usize) -> usize {
        let ends = characters.take(COLUMNS).scan(0, |width, character| {
            *width += character.width().unwrap_or(1);
            Some(*width)
        });
        ends.take_while(|width| *width <= cells).count()
    }

    fn left(&mut self, cells: usize) {
        self.line();
        self.column -= Self::span(self.lines[self.row][..self.column].iter().rev(), cells);
    }

    fn right(&mut self, cells: usize) {
        self.line();
        self.column += Self::span(self.lines[self.row][self.column..].iter(), cells);
    }

    fn erase_to_end(&mut self) {
        let column = self.column;
        self.line().truncate(column);
    }
}

impl Perform for OutputScreen {
    fn print(&mut self, character: char) {
        self.line();
        let line = &mut self.lines[self.row];
        match line.get_mut(self.column) {
            Some(cell) => *cell = character,
            None => line.push(character),
        }
        self.column += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => (self.row, self.column) = (self.row + 1, 0),
            b'\r' => self.column = 0,
            b'\x08' => self.left(1),
            b'\t' => self.print('\t'),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, _: &[u8], _: bool, action: u8) {
        let number = parameters.iter().flatten().next().map_or(0, |number| usize::from(*number));
        let count = number.max(1);
        match (action, number) {
            (b'A', _) => self.row = self.row.saturating_sub(count),
            (b'B', _) => self.row = (self.row + count).min(self.lines.len().saturating_sub(1)).max(self.row),
            (b'C', _) => self.right(count),
            (b'D', _) => self.left(count),
            (b'F', _) => (self.row, self.column) = (self.row.saturating_sub(count), 0),
            (b'G', _) => {
                self.column = 0;
                self.right(count - 1);
            }
            (b'K', 0) => self.erase_to_end(),
            (b'K', _) => self.line().clear(),
            (b'J', 0) => {
                self.erase_to_end();
                self.lines.truncate(self.row + 1);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_reads_as_it_would_on_a_terminal() {
        for (output, shown) in [
            ("one found\x1b[5D\x1b[K\nfoundational fact.\n", "one \nfoundational fact.\n"),
            ("結論は日本\x1b[4D\x1b[K\n日本語\tです", "結論は\n日本語\tです"),
            ("\x1b[?25l⠙ \x1b[1G\x1b[K\x1b[?25h\x1b[1;32mYes\x1b[0m", "Yes"),
            ("10%\r100%\r\x1b[2KYes\r\nNo|\x08.", "Yes\nNo."),
            ("wait\nwait\n\x1b[2A\x1b[JYes", "Yes"),
            ("\x1b]0;title\x07\x1b]8;;http://a.test\x1b\\link\x1b]8;;\x1b\\", "link"),
            ("a\x1b[65535C\x1b[65535Bb\x1b[65535A\x1b[65535Dc", "cb"),
        ] {
            assert_eq!(render(output), shown, "{output:?}");
        }
    }
}
