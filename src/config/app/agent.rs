use serde::Deserialize;

use super::command::CommandLine;
use crate::model::named_enum;

/// A coding agent's command-line program, which keeps its own session.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSettings {
    pub agent: AgentKind,
    /// How to start it, where that is not its usual name on `PATH`. Relay's arguments follow these.
    pub command: Option<CommandLine>,
    /// Used unless the seat names its own.
    pub model: Option<String>,
    /// Used unless the seat names its own.
    pub effort: Option<String>,
}

named_enum! {
    /// Whose protocol an agent speaks. For all but `acp`, this is also the program's name.
    AgentKind {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Pi = "pi",
        Agy = "agy",
        Acp = "acp",
    }
}
