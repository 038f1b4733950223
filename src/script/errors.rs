//! Rhai's errors as problems that show the script's line and a next step.

use std::cell::RefCell;

use rhai::{Dynamic, EvalAltResult, LexError, ParseError, ParseErrorType, Position};

use super::{limits::too_much, size};
use crate::{
    engine::ActionError,
    model::{Cause, Outcome, Place, Problem, text},
};

const MANUAL: &str = "docs/scripts.md lists what a script can call";

pub type ScriptResult<T = ()> = Result<T, Box<EvalAltResult>>;

pub struct ScriptSource {
    name: String,
    pub text: String,
    /// The last error thrown into the script, which sees only its message.
    thrown: RefCell<Option<(String, Outcome)>>,
}

pub fn runtime(message: impl ToString) -> Box<EvalAltResult> {
    EvalAltResult::ErrorRuntime(message.to_string().into(), Position::NONE).into()
}

pub fn terminated() -> Box<EvalAltResult> {
    EvalAltResult::ErrorTerminated(Dynamic::UNIT, Position::NONE).into()
}

impl ScriptSource {
    pub fn new(name: &str, source: &str) -> Result<Self, Problem> {
        let text = text::read_from(source.as_bytes(), name, text::SOURCE_BYTES)?;
        if text.trim().is_empty() {
            return Err(
                Problem::new(format!("{name} is empty")).help("save it again; `relay init` writes a starter")
            );
        }
        Ok(Self { name: name.into(), text, thrown: RefCell::new(None) })
    }

    pub fn place(&self, position: Position) -> Option<Place> {
        Some(Place::new(&self.name, &self.text, position.line()?, position.position().unwrap_or(1)))
    }

    pub fn at(&self, position: Position, problem: Problem) -> Problem {
        Problem { place: self.place(position).map(Box::new), ..problem }
    }

    /// An error as the script meets it.
    pub fn throw(&self, error: ActionError) -> Box<EvalAltResult> {
        let can_be_caught = matches!(error, ActionError::App(_) | ActionError::Misuse(_));
        let Some(outcome) = error.outcome().ok().filter(|_| can_be_caught) else { return terminated() };
        let message = outcome.reason.message.clone();
        self.thrown.replace(Some((message.clone(), outcome)));
        runtime(message)
    }

    pub fn syntax(&self, ParseError(kind, position): &ParseError) -> Problem {
        let place = self.place(*position);
        let slip = place.as_ref().and_then(Place::typing_slip);
        let (before, after) = place.map(|place| self.around(&place)).unwrap_or_default();
        let hint = match &**kind {
            ParseErrorType::BadInput(LexError::UnterminatedString) if after.starts_with('"') => {
                "close the string on this line; a string over several lines goes between back-ticks (`)"
            }
            ParseErrorType::BadInput(_) if after.starts_with('\'') => {
                "single quotes hold one character; put a text between double quotes or back-ticks"
            }
            _ if after.starts_with('#') && !after.trim_start_matches('#').starts_with(['{', '"']) => {
                "a comment begins with `//`"
            }
            _ if is_first_key_in_braces(before, after) => "a map begins with `#{`, as in #{ role: \"…\" }",
            ParseErrorType::VariableUndefined(_) => {
                "declare it with `let` first; inside a `fn`, pass it as an argument"
            }
            ParseErrorType::Reserved(_) => "choose another name; scripts have no `eval` or `import`",
            ParseErrorType::BadInput(LexError::UnexpectedInput(input)) if !input.is_ascii() => {
                "write the names of variables and functions in ASCII, and put any other text in quotes"
            }
            ParseErrorType::ExprTooDeep => "nest less deeply",
            _ => "check this line and the end of the one before it",
        };
        let help = slip.unwrap_or_else(|| hint.into());
        self.at(*position, Problem::new(format!("syntax error: {kind}")).help(help))
    }

    /// The script's text before and after `place`.
    fn around(&self, place: &Place) -> (&str, &str) {
        let line: usize = self.text.split_inclusive('\n').take(place.line - 1).map(str::len).sum();
        let column: usize = place.text.chars().take(place.column - 1).map(char::len_utf8).sum();
        self.text.split_at(line + column)
    }

    /// How an error that the script did not catch ends the run.
    pub fn outcome(&self, error: &EvalAltResult, rhai: &rhai::Engine) -> Outcome {
        let inner = error.unwrap_inner();
        let position = if inner.position().is_none() { error.position() } else { inner.position() };
        let mut outcome = match inner {
            EvalAltResult::ErrorDataTooLarge(..) | EvalAltResult::ErrorTooManyVariables(_) => {
                too_much("size")
            }
            EvalAltResult::ErrorStackOverflow(_) => too_much("nested calls"),
            EvalAltResult::ErrorTerminated(..) => too_much("work"),
            EvalAltResult::ErrorRuntime(value, _) if size::is_too_large(value, 1) => too_much("size"),
            EvalAltResult::ErrorRuntime(value, _) => match (value.to_string(), self.thrown.take()) {
                (message, Some((thrown, outcome))) if message == thrown => return outcome,
                (message, _) => Outcome::failed(Cause::Script, Problem::new(text::excerpt(&message, 2000))),
            },
            EvalAltResult::ErrorFunctionNotFound(signature, _) => {
                Outcome::failed(Cause::Script, unknown_function(signature, rhai))
            }
            other => {
                let message = other.to_string();
                let message = message.rsplit_once(" (line ").map_or(&*message, |(message, _)| message);
                Outcome::failed(Cause::Script, Problem::new(text::excerpt(message, 2000)).help(MANUAL))
            }
        };
        outcome.reason = self.at(position, outcome.reason);
        outcome
    }
}

/// Whether an error stands at the key or the colon of `{ key:`, with no `#` before the brace.
fn is_first_key_in_braces(before: &str, after: &str) -> bool {
    let is_in_key = |character: char| character.is_alphanumeric() || "_\"' \t\n".contains(character);
    let opening = before.trim_end_matches(is_in_key);
    opening.ends_with('{') && !opening.ends_with("#{") && after.trim_start_matches(is_in_key).starts_with(':')
}

pub fn too_large() -> Box<EvalAltResult> {
    EvalAltResult::ErrorDataTooLarge("a value".into(), Position::NONE).into()
}

/// The name and the number of parameters of every function that Rhai or relay provides.
pub fn functions(rhai: &rhai::Engine) -> Vec<(String, usize)> {
    rhai.collect_fn_metadata(
        None,
        |function| Some((function.metadata.name.to_string(), function.metadata.num_params)),
        true,
    )
}

/// `signature` is a name, or a name and the types that it was called with.
pub fn unknown_function(signature: &str, rhai: &rhai::Engine) -> Problem {
    let (name, known) = (signature.split(' ').next().unwrap_or_default(), functions(rhai));
    if known.iter().any(|(other, _)| other == name) {
        let call = signature.replace("&str | ImmutableString | String", "string");
        return Problem::new(format!("`{name}` does not take these arguments: {call}")).help(MANUAL);
    }
    Problem::new(format!("no function is named `{name}`")).suggest(
        name,
        known.iter().map(|(name, _)| name.as_str()),
        MANUAL,
    )
}
