use std::path::{Path, PathBuf};

use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged};
use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::model::{Place, Problem, text};

pub(super) const BACKSLASH_HELP: &str = r"in a path, write each backslash twice (C:\\Users) or use slashes";

/// A JSON file that may have comments and trailing commas, and can say where in it a value is wrong.
pub struct Document {
    name: String,
    source: String,
    pub value: Value,
}

/// JSON with comments and trailing commas, and no other leniency.
pub fn parse_options() -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

impl Document {
    pub fn read(path: &Path, limit: u64) -> Result<Self, Problem> {
        Self::parse(path.display().to_string(), text::read(path, limit)?)
    }

    /// The file at `path`, if there is one, laid over `defaults`.
    pub(super) fn over(defaults: &str, path: &Path) -> Result<Self, Problem> {
        let mut base = Self::parse("the built-in defaults".into(), defaults.into())?;
        // Only a file that is certainly absent means the defaults: an unreadable one may be stricter.
        if path.symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound) {
            if let Some(misnamed) = misnamed(path) {
                let what = match misnamed.extension().filter(|ending| *ending != "json") {
                    Some(ending) => format!("has the ending .{}", ending.display()),
                    None => "is not read under that name or in that folder".into(),
                };
                let problem = Problem::new(format!("{} {what}", misnamed.display()));
                return Err(problem.help(format!("rename it to {}", path.display())));
            }
            return Ok(base);
        }
        let user = Self::read(path, text::SOURCE_BYTES)?;
        overlay(&mut base.value, user.value);
        Ok(Self { value: base.value, ..user })
    }

    pub fn parse(name: String, source: String) -> Result<Self, Problem> {
        let mut document = Self { name, source, value: Value::Null };
        document.value = match document.tree()? {
            Some(tree @ ast::Value::Object(_)) => {
                document.check_keys(&tree)?;
                tree.into()
            }
            Some(other) => {
                let problem = Problem::new("expected an object").help("write the settings between { and }");
                return Err(problem.at(document.place(other.start())));
            }
            None => Value::Object(Default::default()),
        };
        Ok(document)
    }

    /// Whether there is nothing in it but space and comments.
    pub(super) fn is_blank(&self) -> bool {
        matches!(self.tree(), Ok(None))
    }

    fn tree(&self) -> Result<Option<ast::Value<'_>>, Problem> {
        let parsed = jsonc_parser::parse_to_ast(&self.source, &CollectOptions::default(), &parse_options());
        parsed.map(|parsed| parsed.value).map_err(|error| {
            let place = self.place(error.range().start);
            let help = place.typing_slip().unwrap_or_else(|| match place.text.contains('\\') {
                true => BACKSLASH_HELP.into(),
                false => "correct the JSON here; comments and trailing commas are allowed".into(),
            });
            Problem::new(format!("invalid JSON: {}", error.kind())).at(place).help(help)
        })
    }

    /// Refuses a key given twice, since keeping either could loosen a limit unnoticed.
    fn check_keys(&self, tree: &ast::Value) -> Result<(), Problem> {
        let mut seen = std::collections::HashSet::new();
        for property in tree.as_object().iter().flat_map(|object| &object.properties) {
            let key = property.name.as_str();
            if !seen.insert(key) {
                let problem = Problem::new(format!("`{key}` is given twice")).help("remove one of them");
                return Err(problem.at(self.place(property.start())));
            }
            self.check_keys(&property.value)?;
        }
        Ok(())
    }

    /// Reads `value`, which stands at `keys` in this document.
    pub fn extract<T: DeserializeOwned>(&self, keys: &[&str], value: &Value) -> Result<T, Problem> {
        serde_path_to_error::deserialize(value).map_err(|error| {
            let inner = error.path().iter().filter_map(|segment| match segment {
                Segment::Map { key } => Some(key.as_str()),
                _ => None,
            });
            let keys: Vec<&str> = keys.iter().copied().chain(inner).collect();
            self.problem(&keys, explain(&error.inner().to_string()))
        })
    }

    /// Points `problem` at the deepest of `keys` that the file has.
    pub fn problem(&self, keys: &[&str], mut problem: Problem) -> Problem {
        if !keys.is_empty() {
            problem.message = format!("`{}`: {}", keys.join("."), without_keys(&problem.message));
        }
        let Ok(Some(tree)) = self.tree() else { return problem };
        let (mut node, mut offset) = (&tree, tree.start());
        for key in keys {
            let Some(property) = node.as_object().and_then(|object| object.get(key)) else { break };
            (node, offset) = (&property.value, property.start());
        }
        problem.at(self.place(offset))
    }

    fn place(&self, offset: usize) -> Place {
        let place = Place::of_offset(&self.name, &self.source, offset);
        Place { text: without_keys(&place.text), ..place }
    }
}

/// `text` with stars for each word that could be a key, and for the login in an address. A key in the wrong place is
/// a common mistake, and the guard cannot look for it, since the guard's own settings may be what is wrong.
pub(super) fn without_keys(text: &str) -> String {
    let keys = Regex::new(r#"(?-u:[\w-]*[[:alnum:]]{16}[\w-]*)|//[^/"@\s]*@"#).expect("the pattern is valid");
    let stars = |found: &regex::Captures| match &found[0] {
        word if word.contains(|sign: char| sign.is_ascii_digit() || sign == '@') => {
            "*".repeat(word.chars().count())
        }
        word => word.into(),
    };
    keys.replace_all(text, stars).into()
}

/// A file that was meant to be the one at `path`: in other letter case, one folder up, or with another ending. Notepad
/// adds one unasked, and Explorer hides it. A backup such as `safety.json.bak` is none.
fn misnamed(path: &Path) -> Option<PathBuf> {
    let files =
        path.ancestors().skip(1).take(2).filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    files.map(|file| file.path()).find(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let rest = name.strip_prefix(&*path.file_name().unwrap_or_default().to_string_lossy());
        rest.is_some_and(|rest| ["", "c", ".json", ".txt"].contains(&rest))
    })
}

/// Turns serde's "unknown field `a`, expected one of `b`, `c`" into a cause and a suggestion.
fn explain(error: &str) -> Problem {
    match error.split_once(", expected ").filter(|_| error.starts_with("unknown ")) {
        Some((cause, expected)) => {
            let mut quoted = error.split('`').skip(1).step_by(2);
            let given = quoted.next().unwrap_or_default();
            let cause = cause.replacen("field", "key", 1).replacen("variant", "value", 1);
            Problem::new(cause).suggest(given, quoted, &format!("expected {expected}"))
        }
        None => Problem::new(in_plain_words(error)).help("correct this entry"),
    }
}

/// Serde's message without the names of Rust's types.
fn in_plain_words(error: &str) -> String {
    let Some((given, expected)) = error.rsplit_once(", expected ") else {
        return error.replacen("missing field", "missing key", 1);
    };
    let expected = match expected {
        "u32" | "u64" | "usize" => "a whole number, 0 or more, without quotes",
        "i32" => "a whole number, without quotes",
        "f64" => "a number, without quotes",
        "a boolean" => "true or false, without quotes",
        "a sequence" => "a list in [ ]",
        "string or map" => "a string",
        _ if expected == "a map" || expected.starts_with("struct ") => "an object in { }",
        other => other,
    };
    format!("{given}, expected {expected}")
}

fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        // An app that changes its route shares no keys with the built-in one.
        (Value::Object(base), Value::Object(top))
            if top.get("route").is_none_or(|route| base.get("route").is_none_or(|known| known == route)) =>
        {
            for (key, value) in top {
                overlay(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, top) => *base = top,
    }
}
