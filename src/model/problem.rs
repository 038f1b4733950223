use std::{fmt, io, path::Path};

use serde::{Deserialize, Serialize};

use super::Remedy;

/// Something that went wrong, told so that a person can act: what happened, where, and what to do next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub message: String,
    /// A next step that is the same on every front.
    pub help: Option<String>,
    pub remedy: Option<Box<Remedy>>,
    pub place: Option<Box<Place>>,
}

/// A position in a script or a config file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    /// The whole line.
    pub text: String,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, remedy: None, place: None }
    }

    pub fn unwritable(path: &Path, error: &io::Error) -> Self {
        Self::new(format!("cannot write to {}: {error}", path.display()))
            .help("check its permissions and the free disk space")
    }

    /// Adds the next step.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(Box::new(remedy)), ..self }
    }

    /// The same problem with its remedy added to its help, in a front's own words.
    pub fn worded(mut self, words: impl FnOnce(&Remedy) -> String) -> Self {
        let steps = self.help.into_iter().chain(self.remedy.take().map(|remedy| words(&remedy)));
        let help = steps
            .reduce(|help, remedy| format!("{help}{} {remedy}", if help.ends_with('?') { "" } else { ";" }));
        Self { help, ..self }
    }

    /// The next steps as a shell is told them.
    pub fn advice(&self) -> Option<String> {
        self.clone().worded(Remedy::to_string).help
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(Box::new(place)), ..self }
    }

    /// The same problem, with `change` applied to each part that may quote a person, a script or an app.
    pub fn map_texts(mut self, change: impl Fn(&str) -> String) -> Self {
        let place = self.place.as_mut().map(|place| &mut place.text);
        let example = match self.remedy.as_deref_mut() {
            Some(Remedy::GiveInput { example, .. }) => example.as_mut(),
            _ => None,
        };
        for part in [Some(&mut self.message), self.help.as_mut(), example, place].into_iter().flatten() {
            *part = change(part);
        }
        self
    }

    /// Adds the next step, led by whichever of `known` is closest to `name`, if any is close.
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>, help: &str) -> Self {
        let name = name.to_lowercase();
        let scored =
            known.into_iter().map(|other| (strsim::jaro_winkler(&name, &other.to_lowercase()), other));
        match scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, other)) => self.help(format!("did you mean `{other}`? {help}").trim_end()),
            None if help.is_empty() => self,
            None => self.help(help),
        }
    }
}

impl Place {
    pub fn new(file: &str, source: &str, line: usize, column: usize) -> Self {
        let text = source.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        Self { file: file.into(), line, column, text: text.into() }
    }

    /// The place of a byte offset in `source`.
    pub fn of_offset(file: &str, source: &str, offset: usize) -> Self {
        let before = &source[..source.floor_char_boundary(offset)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Self::new(file, source, before.matches('\n').count() + 1, column)
    }

    /// Names a character here that a word processor or an input method put in place of the ASCII one.
    pub fn typing_slip(&self) -> Option<String> {
        // Within a string or a comment, such characters are just text.
        let code = self.text.split(['"', '`']).step_by(2).collect::<String>();
        code.split("//").next()?.chars().find_map(|character| {
            let (what, instead) = match character {
                '“' | '”' | '‘' | '’' => ("a curly quote", "a straight one (\")".into()),
                '\u{3000}' => ("a full-width space", "an ordinary space".into()),
                '\u{a0}' | '\u{200b}' => ("a special space", "an ordinary space".into()),
                '！'..='～' => {
                    let plain = char::from_u32(u32::from(character) - 0xfee0)?;
                    ("a full-width character", format!("`{plain}`"))
                }
                _ => return None,
            };
            Some(format!(
                "this line has {what} (`{character}`, U+{:04X}); type {instead}",
                u32::from(character)
            ))
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.message)?;
        if let Some(place) = &self.place {
            write!(formatter, " ({}:{}:{})", place.file, place.line, place.column)?;
        }
        self.advice().iter().try_for_each(|help| write!(formatter, "; {help}"))
    }
}

impl std::error::Error for Problem {}
