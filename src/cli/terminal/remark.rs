//! The line in which the person types a remark to every seat.

use super::keyboard::KeyInput;
use crate::{cli::output, config::Home, ledger::Ledger, runner};

pub const KEY: char = 'r';

/// Takes a key for the open `line`. Enter closes it, and sends what it holds.
pub fn press(line: &mut Option<String>, input: KeyInput, home: &Home, run: &str) {
    let Some(typed) = line else { return };
    match input {
        KeyInput::Key(character) => typed.push(character),
        KeyInput::Text(text) => typed.push_str(&text),
        KeyInput::Backspace => drop(typed.pop()),
        KeyInput::End => typed.push('\n'),
    }
    let Some(text) = line.take_if(|typed| typed.ends_with('\n')).filter(|text| !text.trim().is_empty())
    else {
        return;
    };
    let (home, run) = (home.clone(), run.to_owned());
    // It stays on the screen, so that a refusal does not lose it.
    output::say(&format!("> {}", text.trim().replace('\n', "\n> ")));
    tokio::task::spawn_blocking(move || {
        match Ledger::open(&home).and_then(|ledger| runner::remark(&ledger, &run, &text)) {
            Ok(_) => output::say("Each seat gets your remark with its next prompt."),
            Err(problem) => output::warn(&problem.to_string()),
        }
    });
}
