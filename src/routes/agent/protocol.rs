//! What relay needs to know of each vendor's CLI.

use serde_json::{Value, json};

use super::turn::AgentTurn;
use crate::{
    model::{MediaSupport, Problem},
    process::Command,
};

/// Stands for a login that a CLI may have, but does not name.
pub(super) const UNNAMED_LOGIN: &str = "not reported by this version";

/// How one CLI is started and spoken to. Each process has its own.
pub(super) trait AgentProtocol: Send {
    /// Adds the arguments and the environment.
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem>;

    /// Sends the first message to a new process. The start-up then runs like a turn, until [`AgentTurn::end`] is set.
    fn handshake(&mut self, turn: &mut AgentTurn) {
        turn.succeed();
    }

    /// The files that the CLI has said, as it started, that it takes.
    fn media(&self) -> MediaSupport {
        MediaSupport::None
    }

    fn prompt(&mut self, text: &str, turn: &mut AgentTurn);

    /// Decodes a line of JSON from standard output.
    fn event(&mut self, event: &Value, turn: &mut AgentTurn);

    /// Decodes a line that is no event, from either stream.
    fn log_line(&mut self, _line: &str, _turn: &mut AgentTurn) {}
}

/// The arguments for those of `flags` that have a value.
pub(super) fn flags<'a>(flags: impl IntoIterator<Item = (&'a str, &'a Option<String>)>) -> Vec<&'a str> {
    flags.into_iter().filter_map(|(name, value)| Some([name, value.as_deref()?])).flatten().collect()
}

/// The JSON-RPC response to a request that relay does not take.
pub(super) fn not_offered(id: &Value, method: &str) -> Value {
    const METHOD_NOT_FOUND: i32 = -32601;
    let error = json!({ "code": METHOD_NOT_FOUND, "message": format!("relay does not offer {method}") });
    json!({ "jsonrpc": "2.0", "id": id, "error": error })
}
