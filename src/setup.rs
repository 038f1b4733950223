//! Registering the MCP server with a client. Every change is worked out before any file is written.

mod file;
pub mod json;
mod places;
mod registration;
mod toml;

use std::{
    env,
    path::{Path, PathBuf},
};

use file::FileChange;
pub use registration::McpClient;
use registration::Registration;

use crate::{
    config::{Home, settings_folder},
    model::Problem,
};

const GET_COMMAND: &str = include_str!("setup/get.md");

pub struct SetupPlan {
    /// Only those that would make a difference.
    pub changes: Vec<FileChange>,
    pub warning: Option<String>,
    /// The path by which the client would start relay.
    pub program: String,
}

impl SetupPlan {
    /// Works out how to add relay to `client`'s settings, or to `remove` it.
    pub fn new(client: McpClient, home: &Home, remove: bool) -> Result<Self, Problem> {
        let user =
            env::home_dir().ok_or_else(|| Problem::new("cannot find your home folder").help("set HOME"))?;
        let (entry, mut warning) = (Registration::new(client, home, remove)?, None);
        let servers = |paths: &[PathBuf]| -> Result<Vec<_>, _> {
            paths.iter().map(|path| json::server(path, &entry)).collect()
        };
        let mut changes = match client {
            McpClient::ClaudeDesktop => servers(&places::claude_desktop(&user))?,
            McpClient::Antigravity => servers(&places::antigravity(&user))?,
            McpClient::GeminiCli => {
                servers(&[settings_folder("GEMINI_CLI_HOME", "").join(".gemini").join("settings.json")])?
            }
            McpClient::Codex => {
                vec![toml::server(&settings_folder("CODEX_HOME", ".codex").join("config.toml"), &entry)?]
            }
            McpClient::ClaudeCode => {
                let folder = settings_folder("CLAUDE_CONFIG_DIR", ".claude");
                vec![
                    json::server(&settings_folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"), &entry)?,
                    json::preview(&folder.join("settings.json"), &entry)?,
                    get_command(&folder.join("commands").join("get.md"), remove, &mut warning)?,
                ]
            }
        };
        changes.retain(FileChange::is_needed);
        Ok(Self { changes, warning, program: entry.program })
    }
}

/// Takes the place of mcp-relay's `/get`, but never of a command that has nothing to do with mail.
fn get_command(path: &Path, remove: bool, warning: &mut Option<String>) -> Result<FileChange, Problem> {
    let ours = GET_COMMAND.replace("\r\n", "\n");
    FileChange::plan(path, "the command /get", |before| {
        Ok(match before {
            _ if remove => before.filter(|before| !before.contains("mcp__relay__relay_read")).map(Into::into),
            Some(own) if !own.contains("relay_fetch") => {
                *warning = Some(format!("{} is a /get of your own, so it stays", path.display()));
                Some(own.into())
            }
            _ => Some(ours),
        })
    })
}
