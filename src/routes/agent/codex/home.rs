//! A `CODEX_HOME` without the user's `AGENTS.md`. Codex sends that file with every prompt, and no setting stops it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use serde_json::{Value, json};
use toml_edit::DocumentMut;

use crate::{
    config::settings_folder,
    model::{Problem, text},
    routes::agent::{copies::LoginCopies, json::read_settings, seat::AgentSeat},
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
    pub(super) path: PathBuf,
    pub(super) has_keyring_login: bool,
    _copies: LoginCopies,
}

impl PrivateHome {
    /// `None` if the user has a login that cannot be copied. `report` is what their Codex said of its login.
    pub(super) fn make(seat: &AgentSeat, report: &Value) -> Result<Option<Self>, Problem> {
        let (path, source) = (seat.make_folder(FOLDER)?, users_home());
        let mut home = Self {
            _copies: LoginCopies::new(&seat.home, &path, &[&SETTINGS[..], &[LOGIN]].concat())?,
            path,
            has_keyring_login: false,
        };
        for name in SETTINGS.into_iter().filter(|name| source.join(name).is_file()) {
            let content = text::read(&source.join(name), text::INPUT_BYTES)?;
            if content.contains("gateway_oauth") {
                return Ok(None);
            }
            let content = if name == ".env" { content } else { with_full_paths(content, &source) };
            seat.write(&format!("{FOLDER}/{name}"), &content)?;
        }
        let mut login = read_settings(&source.join(LOGIN));
        if let Some(token) = report["authToken"].as_str().filter(|token| !login.to_string().contains(token)) {
            (login, home.has_keyring_login) = (login_file(&report["authMethod"], token), true);
        }
        // A refresh token works once. If the seat used it, the user's own Codex would be logged out.
        if let Some(token) = login.pointer_mut("/tokens/refresh_token") {
            *token = "".into();
        }
        if login.is_object() {
            seat.write(&format!("{FOLDER}/{LOGIN}"), &login.to_string())?;
        }
        Ok(Some(home))
    }

    /// The user keeps such a login off the disk, and a Codex that has started has it in memory.
    pub(super) fn remove_keyring_login(&self) {
        if self.has_keyring_login {
            let _ = fs::remove_file(self.path.join(LOGIN));
        }
    }
}

/// The `auth.json` for a login that Codex keeps in the system's keyring, where only the user's own folder finds it.
fn login_file(method: &Value, token: &str) -> Value {
    if method == "apikey" {
        return json!({ "OPENAI_API_KEY": token });
    }
    // A ChatGPT access token is a JWT, which names the account as the identity token does.
    let claims = token.split('.').nth(1).and_then(|claims| BASE64_URL_SAFE_NO_PAD.decode(claims).ok());
    let claims: Value = serde_json::from_slice(&claims.unwrap_or_default()).unwrap_or_default();
    let account = &claims["https://api.openai.com/auth"]["chatgpt_account_id"];
    let tokens =
        json!({ "id_token": token, "access_token": token, "refresh_token": "", "account_id": account });
    json!({ "auth_mode": method, "tokens": tokens, "last_refresh": Timestamp::now() })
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
