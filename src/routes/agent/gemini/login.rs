//! Which login Gemini CLI uses, and the file that may hold its key.

use std::{env, path::PathBuf};

use crate::{
    config::settings_folder,
    model::{Access, text},
    routes::agent::{
        access::Grant,
        json::{read_settings, string},
        turn::Login,
    },
};

const SYSTEM_SETTINGS: &str = if cfg!(windows) {
    r"C:\ProgramData\gemini-cli\settings.json"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

fn home() -> PathBuf {
    settings_folder("GEMINI_CLI_HOME", "")
}

/// The text of `~/.gemini/.env`, which Gemini reads by itself only in a folder that it has been told to trust.
/// A project's own file takes its place, as at a terminal.
pub(super) fn user_variables(grant: &Grant) -> Option<String> {
    let home = home().canonicalize().ok()?;
    let folder = grant.folder.canonicalize().ok()?;
    let mut project = folder.ancestors().take_while(|folder| grant.access > Access::None && *folder != home);
    if project.any(|folder| folder.join(".env").is_file() || folder.join(".gemini/.env").is_file()) {
        return None;
    }
    text::read(&home.join(".gemini").join(".env"), text::SOURCE_BYTES).ok()
}

/// Names the login that its settings select. It does not report one over ACP.
pub(super) fn describe(grant: &Grant) -> Login {
    let selected = |file: PathBuf| string(&read_settings(&file)["security"]["auth"]["selectedType"]);
    let system = env::var_os("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or(SYSTEM_SETTINGS.into());
    let user = selected(home().join(".gemini/settings.json")).unwrap_or("gemini-api-key".into());
    let mut kinds = match selected(system.into()) {
        Some(imposed) => vec![imposed],
        None => selected(grant.folder.join(".gemini/settings.json")).into_iter().chain([user]).collect(),
    };
    kinds.dedup();
    let names = kinds.iter().map(|kind| match &**kind {
        "oauth-personal" => "Google account",
        "gemini-api-key" => "Gemini API key",
        "vertex-ai" => "Vertex AI",
        other => other,
    });
    let name = names.collect::<Vec<_>>().join(" if it trusts the folder, or else ");
    if kinds == ["oauth-personal"] { Login::Unmetered(name) } else { Login::Metered(name) }
}
