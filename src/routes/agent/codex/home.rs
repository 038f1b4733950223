//! A `CODEX_HOME` without the user's `AGENTS.md`. Codex sends that file with every prompt, and no setting stops it.

use std::path::{Path, PathBuf};

use toml_edit::DocumentMut;

use crate::{
    model::{Problem, text},
    routes::agent::{
        copies::LoginCopies,
        json::read_settings,
        seat::{AgentSeat, settings_folder},
    },
};

const FOLDER: &str = "codex-home";
const LOGIN: &str = "auth.json";
const SETTINGS: [&str; 3] = ["config.toml", "managed_config.toml", ".env"];

fn users_home() -> PathBuf {
    settings_folder("CODEX_HOME", ".codex")
}

pub(super) fn has_instructions() -> bool {
    let has_text = |name| users_home().join(name).metadata().is_ok_and(|file| file.len() > 0);
    ["AGENTS.md", "AGENTS.override.md"].into_iter().any(has_text)
}

/// Holds copies of the user's settings and login until it is dropped. The seat's threads stay in it.
pub(super) struct PrivateHome {
    path: PathBuf,
    _copies: LoginCopies,
}

impl PrivateHome {
    /// `None` if the user has a login that cannot be copied.
    pub(super) fn make(seat: &AgentSeat) -> Result<Option<Self>, Problem> {
        let (path, source) = (seat.make_folder(FOLDER)?, users_home());
        let home =
            Self { _copies: LoginCopies::new(&seat.home, &path, &[&SETTINGS[..], &[LOGIN]].concat())?, path };
        for name in SETTINGS.into_iter().filter(|name| source.join(name).is_file()) {
            let content = text::read(&source.join(name), text::INPUT_BYTES)?;
            if content.contains("gateway_oauth") {
                return Ok(None);
            }
            let content = if name == ".env" { content } else { with_full_paths(content, &source) };
            seat.write(&format!("{FOLDER}/{name}"), &content)?;
        }
        let mut login = read_settings(&source.join(LOGIN));
        // A refresh token works once. If the seat used it, the user's own Codex would be logged out.
        if let Some(token) = login.pointer_mut("/tokens/refresh_token") {
            *token = "".into();
        }
        if login.is_object() {
            seat.write(&format!("{FOLDER}/{LOGIN}"), &login.to_string())?;
        }
        Ok(Some(home))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }
}

/// A relative path in Codex's settings starts at their file's folder. Codex itself reports any that are invalid.
fn with_full_paths(settings: String, folder: &Path) -> String {
    let Ok(mut document) = settings.parse::<DocumentMut>() else { return settings };
    for (_, value) in document.iter_mut().filter(|(key, _)| key.ends_with("_file") || key.ends_with("_json"))
    {
        if let Some(file) = value.as_str().map(|path| folder.join(path)).filter(|file| file.is_file()) {
            *value = toml_edit::value(&*file.to_string_lossy());
        }
    }
    document.to_string()
}
