//! The real CLIs, against a scripted model.

mod access;
mod build;
mod conversation;
mod faults;
mod logins;
mod story;

use std::fs;

use serde_json::{Value, json};

use super::scripted_model::{Api, Asked, ScriptedModel, Step};
use crate::harness::Sandbox;

/// Makes a test for each CLI out of each of these functions.
macro_rules! for_each_cli {
    ($($check:ident),+ $(,)?) => {
        $(mod $check {
            super::for_each_cli!(@ $check: claude Claude, codex Codex, gemini Gemini, pi Pi);
        })+
    };
    (@ $check:ident: $($name:ident $cli:ident),+) => {
        $(#[test]
        #[ignore = "live: run by .ci/live/agents"]
        fn $name() {
            super::$check(super::Api::$cli);
        })+
    };
}
use for_each_cli;

impl Api {
    fn app(self) -> &'static str {
        match self {
            Self::Claude => "claude-code",
            Self::Codex => "codex-cli",
            Self::Gemini => "gemini-cli",
            Self::Pi => "pi",
        }
    }

    /// A call of the CLI's own tool for writing `written` to a new file.
    fn write(self, path: &str) -> Step {
        match self {
            Self::Claude => Step::Call("Write".into(), json!({ "file_path": path, "content": "written\n" })),
            Self::Codex => Step::Call("write_file".into(), json!({ "path": path, "content": "written\n" })),
            Self::Gemini => {
                Step::Call("write_file".into(), json!({ "file_path": path, "content": "written\n" }))
            }
            Self::Pi => Step::Call("write".into(), json!({ "path": path, "content": "written\n" })),
        }
    }

    fn read(self, path: &str) -> Step {
        match self {
            Self::Claude => Step::Call("Read".into(), json!({ "file_path": path })),
            Self::Codex => Step::Call("read_file".into(), json!({ "path": path })),
            Self::Gemini => Step::Call("read_file".into(), json!({ "file_path": path })),
            Self::Pi => Step::Call("read".into(), json!({ "path": path })),
        }
    }

    fn shell(self, command: &str) -> Step {
        let (tool, key) = match self {
            Self::Claude => ("Bash", "command"),
            Self::Codex => ("exec_command", "cmd"),
            Self::Gemini => ("run_shell_command", "command"),
            Self::Pi => ("bash", "command"),
        };
        Step::Call(tool.into(), json!({ key: command }))
    }
}

impl Asked {
    fn holds(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }
}

fn say(text: &str) -> Step {
    Step::Say(text.into())
}

/// Gives `sandbox` the script `body`, after the seat `a` has been filled with `cli`.
fn seated(model: &ScriptedModel, sandbox: Sandbox, cli: Api, options: &str, body: &str) -> Sandbox {
    model.serve(sandbox).script(&format!("let a = seat(\"a\", \"{}\", #{{{options}}});\n{body}", cli.app()))
}

/// Changes one of a CLI's JSON settings files.
fn configure(sandbox: &Sandbox, file: &str, key: &str, value: Value) {
    let path = sandbox.user_home().join(file);
    let mut settings: Value = serde_json::from_str(&sandbox.read(&path)).unwrap_or_default();
    settings[key] = value;
    sandbox.write(path, settings.to_string());
}

/// The running processes that relay has started for seats in this sandbox, and all that those started.
fn seat_processes(sandbox: &Sandbox) -> Vec<i32> {
    let home = format!("\0HOME={}\0", sandbox.user_home().display());
    let ids =
        fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    ids.filter(|id| {
        let environment = format!("\0{}", sandbox.read(format!("/proc/{id}/environ")));
        environment.contains(&home) && environment.contains("\0RELAY_RUN=")
    })
    .collect()
}
