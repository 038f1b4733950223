use std::ops::Range;

use super::{Finding, NEAR};

/// Stands for something masked. No value can start with it or run across it.
pub const MASK: char = '\u{fffc}';

/// A text as the scanners see it: full-width letters and curly quotes are ASCII, invisible characters are
/// gone, and whatever is masked is one character.
pub struct View {
    pub text: String,
    /// Offsets here and in the original, wherever the distance between them changes.
    anchors: Vec<(usize, usize)>,
}

impl View {
    /// A view of `stretch` and of what is near it.
    pub fn new(original: &str, stretch: &Range<usize>, masked: &[Finding]) -> Self {
        let mut done = original.floor_char_boundary(stretch.start.saturating_sub(NEAR));
        let end = original.floor_char_boundary(stretch.end + NEAR);
        let mut view = Self { text: String::with_capacity(end - done), anchors: vec![(0, done)] };
        let masked = &masked[masked.partition_point(|mask| mask.range.end <= done)..];
        for Finding { range, .. } in masked.iter().take_while(|mask| mask.range.start < end) {
            view.fold(&original[done..range.start.max(done)], done);
            view.text.push(MASK);
            view.anchors.push((view.text.len(), range.end));
            done = range.end;
        }
        view.fold(&original[done..end.max(done)], done);
        view
    }

    fn fold(&mut self, part: &str, start: usize) {
        let mut done = 0;
        for (offset, character) in part.char_indices().filter(|(_, character)| !character.is_ascii()) {
            let plain = match character {
                '！'..='～' => char::from_u32(u32::from(character) - 0xfee0),
                '\u{3000}' | '\u{a0}' => Some(' '),
                '“' | '”' => Some('"'),
                '‘' | '’' => Some('\''),
                '\u{2010}' | '\u{2011}' | '\u{2212}' => Some('-'),
                '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => None,
                _ => continue,
            };
            self.text.push_str(&part[done..offset]);
            self.text.extend(plain);
            done = offset + character.len_utf8();
            self.anchors.push((self.text.len(), start + done));
        }
        self.text.push_str(&part[done..]);
    }

    /// Moves a finding from this view to the original.
    pub fn locate(&self, finding: Finding) -> Finding {
        let original = |offset: usize| {
            let (here, there) = self.anchors[self.anchors.partition_point(|(here, _)| *here <= offset) - 1];
            there + offset - here
        };
        Finding { range: original(finding.range.start)..original(finding.range.end), ..finding }
    }
}
