//! The environment variables by which other programs find their settings.

use std::{env, path::PathBuf};

/// The variables by which seats find their logins, network and desktop. A scheduler or an MCP client that starts
/// relay passes on none of them unasked.
pub const SEAT_VARIABLES: &str = "DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR XDG_CONFIG_HOME \
    DBUS_SESSION_BUS_ADDRESS SSH_AUTH_SOCK HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy \
    no_proxy SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS CODEX_HOME CLAUDE_CONFIG_DIR GEMINI_CLI_HOME \
    PI_CODING_AGENT_DIR";

/// The path in `variable`, unless that is unset or empty.
pub fn path_variable(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The folder that `variable` names, or else `usual` in the user's home folder.
pub fn settings_folder(variable: &str, usual: &str) -> PathBuf {
    path_variable(variable).unwrap_or_else(|| env::home_dir().unwrap_or_default().join(usual))
}
