//! Relay's entry in a client's list of servers, whatever the format of that list.

use std::{env, path::Path};

use crate::{
    config::{Config, Home, RouteSettings, path_variable},
    model::Problem,
};

/// The server's name in a client's settings.
pub const SERVER: &str = "relay";

/// An app that can start the server.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum McpClient {
    ClaudeDesktop,
    ClaudeCode,
    Codex,
    Antigravity,
    #[value(alias = "gemini")]
    GeminiCli,
}

impl McpClient {
    pub fn mailbox_name(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "desktop",
            Self::ClaudeCode => "code",
            Self::Codex => "codex",
            Self::Antigravity => "antigravity",
            Self::GeminiCli => "gemini",
        }
    }
}

/// What a client's settings should say.
pub struct Registration {
    pub program: String,
    /// Its name in the mailbox.
    pub client: &'static str,
    /// `RELAY_HOME`, where it is not the default: an app started from the desktop has no shell's variables.
    pub home: Option<String>,
    /// The shell's `PATH`, for an app that would otherwise not find the agent CLIs or their `node`.
    pub path: Option<String>,
    /// The variables from which `api` apps take their keys.
    pub key_variables: Vec<String>,
    pub remove: bool,
}

impl Registration {
    pub fn new(client: McpClient, home_folder: &Home, remove: bool) -> Result<Self, Problem> {
        let text = |path: &Path| {
            let problem =
                || Problem::new(format!("{} is not valid Unicode", path.display())).help("rename it");
            path.to_str().map(String::from).ok_or_else(problem)
        };
        let program = env::current_exe().map_err(|error| {
            Problem::new(format!("cannot find relay's own path: {error}")).help("run it by its full path")
        })?;
        let home = path_variable(Home::VARIABLE).map(|_| text(home_folder.path())).transpose()?;
        let lacks_path = cfg!(unix) && matches!(client, McpClient::ClaudeDesktop | McpClient::Antigravity);
        let path = env::var("PATH").ok().filter(|_| lacks_path);
        // A fault in the config is for the commands that use it to report.
        let apps = Config::load(home_folder).map(|config| config.apps).unwrap_or_default();
        let key_variables = apps.into_values().filter_map(|app| match app.settings {
            RouteSettings::Api(api) => api.api_key_env,
            _ => None,
        });
        Ok(Self {
            program: text(&program)?,
            client: client.mailbox_name(),
            home,
            path,
            key_variables: key_variables.collect(),
            remove,
        })
    }

    /// Whether a registered command and its arguments start this program, wherever it was installed.
    pub fn is_ours(&self, words: &[&str]) -> bool {
        let is_relay = |program: &str| {
            Path::new(program).file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(SERVER))
        };
        matches!(words, [program, "mcp", ..] if *program == self.program || is_relay(program))
    }

    /// The server's arguments, given the command and arguments already registered under its name. The flags of
    /// an earlier setup or of mcp-relay are kept.
    pub fn arguments<'a>(&self, registered: Option<&[&'a str]>) -> Result<Vec<&'a str>, Problem> {
        let mut flags = Vec::new();
        if let Some(words) = registered {
            let is_mcp_relay = |word: &&str| {
                ["mcp-relay", "mcp-server-relay", "relay_server"].iter().any(|name| word.contains(name))
            };
            if !self.is_ours(words) && !words.iter().any(is_mcp_relay) {
                return Err(
                    Problem::new("another server is named `relay`").help("rename it, then run this again")
                );
            }
            flags.extend(
                words.iter().skip_while(|word| !word.starts_with("--client") && !word.starts_with("--sound")),
            );
        }
        if !flags.iter().any(|flag: &&str| flag.starts_with("--client")) {
            flags.extend(["--client", self.client]);
        }
        Ok([vec!["mcp"], flags].concat())
    }
}
