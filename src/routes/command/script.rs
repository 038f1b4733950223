//! Finds the script in a command such as `python3 bot.py`.
//!
//! To any other program, or after an unknown option, an argument that looks like a file may be anything: an
//! output, a pattern, a word. So only what an interpreter is sure to open counts as its script.

use std::path::{Path, PathBuf};

use crate::{
    config::{Home, app::command::CommandLine},
    model::Problem,
};

struct Interpreter {
    names: &'static [&'static str],
    /// The words that may stand before the script, and neither take a value nor change where it is sought.
    leads: &'static [&'static str],
    extensions: &'static [&'static str],
}

const INTERPRETERS: &[Interpreter] = &[
    Interpreter { names: &["python", "pypy", "py"], leads: &["-u", "-B", "-I", "-3"], extensions: &["py"] },
    Interpreter { names: &["node"], leads: &[], extensions: &["js", "mjs", "cjs", "ts"] },
    Interpreter { names: &["sh", "bash", "dash", "zsh"], leads: &["-e", "-u", "-eu"], extensions: &["sh"] },
    Interpreter { names: &["ruby"], leads: &["-w"], extensions: &["rb"] },
    Interpreter { names: &["perl"], leads: &["-w"], extensions: &["pl"] },
    Interpreter { names: &["php"], leads: &[], extensions: &["php"] },
    Interpreter { names: &["pwsh", "powershell"], leads: &["-NoProfile", "-File"], extensions: &["ps1"] },
];

/// Fails if the command runs a script that is missing, when started in `home`.
pub fn check(line: &CommandLine, home: &Path) -> Result<(), Problem> {
    let Some(script) = script(line) else { return Ok(()) };
    let path = Home::resolve_in(home, script.as_ref());
    // Some shells look on `PATH` too.
    if path.exists() || script.ends_with(".sh") && which::which(script).is_ok() {
        return Ok(());
    }
    Err(Problem::new(format!("the script {} is missing", path.display()))
        .help("a command runs in RELAY_HOME: put the script there, or give its full path in apps.json"))
}

/// The command's arguments. No shell reads them, so a `~` that leads the script is resolved here.
pub fn arguments(line: &CommandLine) -> impl Iterator<Item = PathBuf> {
    let script = script(line).filter(|script| script.starts_with('~'));
    line.arguments.iter().map(move |word| match script {
        Some(script) if script == word => Home::resolve_in("".as_ref(), word.as_ref()),
        _ => word.into(),
    })
}

fn script(line: &CommandLine) -> Option<&str> {
    let program = Path::new(&line.program).file_name()?.to_str()?.to_lowercase();
    let name =
        program.trim_end_matches(".exe").trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
    let interpreter = INTERPRETERS.iter().find(|interpreter| interpreter.names.contains(&name))?;
    let word = line.arguments.iter().find(|word| !interpreter.leads.contains(&word.as_str()))?;
    let extension = Path::new(word).extension()?.to_str()?;
    (!word.starts_with('-') && interpreter.extensions.contains(&extension)).then_some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_an_interpreter_opens_is_a_script() {
        for (words, expected) in [
            ("python3 bot.py out.py", Some("bot.py")),
            ("/opt/venv/bin/python3.12 -u 道具/bot.py", Some("道具/bot.py")),
            ("Node.exe bot.mjs", Some("bot.mjs")),
            ("pwsh -NoProfile -File bot.ps1", Some("bot.ps1")),
            ("python3 -m bot out.py", None),
            ("python3 -mbot.py", None),
            ("sh -c bot.sh", None),
            ("node bot", None),
            ("tee out.py", None),
            ("docker run image python3 bot.py", None),
            ("python3", None),
        ] {
            let line = serde_json::from_value(words.split(' ').collect()).unwrap();
            assert_eq!(script(&line), expected, "{words}");
        }
    }
}
