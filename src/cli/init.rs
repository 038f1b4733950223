//! `relay init`.

use std::{
    fs::File,
    io::{ErrorKind, Write},
    path::Path,
};

use super::{Exit, output};
use crate::{
    config::{DEFAULT_SAFETY, Home},
    model::Problem,
    script,
};

/// Only examples, so that the built-in apps go on getting their updates.
const APPS: &str = r#"// Your apps. Each entry is laid over the built-in one of the same name, key by key.
// `relay doctor` lists them all, and `relay learn` adds a chat window for you.
{
  // "local": { "route": "api", "base_url": "http://127.0.0.1:11434/v1", "model": "qwen3" },
  // "deep": { "route": "agent", "agent": "claude", "model": "opus", "effort": "high" },
  // "tests": { "route": "command", "command": ["cargo", "test"], "verifier": true },
}
"#;

const STARTER: &str = r#"// One app drafts, another criticises, and the first revises.
let topic = input("topic");
let writer = seat("writer", ["claude", "claude-code"]);
let critic = seat("critic", ["codex", "codex-cli"]);
limits(#{ rounds: 3 });

writer.respond("Write a first draft.");
if critic.choose("What is its weakest point? Is it good enough?", ["good", "revise"]).choice != "good" {
    writer.respond("Revise the draft to meet this criticism.");
}
summarizer(writer, "Give the final text.");
"#;

pub fn run(home: &Home) -> Exit {
    home.folder("config")?;
    create(&home.apps_file(), APPS)?;
    create(&home.safety_file(), DEFAULT_SAFETY)?;
    create(Path::new("starter.rhai"), STARTER)?;
    create(Path::new("relay.d.rhai"), &script::definitions())?;
    output::print("Next: relay run starter.rhai \"A haiku about autumn\" --rehearse")?;
    Ok(0)
}

/// Never replaces a file.
fn create(path: &Path, content: &str) -> Result<(), Problem> {
    match File::create_new(path).and_then(|mut file| file.write_all(content.as_bytes())) {
        Ok(()) => output::print(&format!("wrote {}", path.display())),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            output::print(&format!("kept  {}", path.display()))
        }
        Err(error) => Err(Problem::unwritable(path, &error)),
    }
}
