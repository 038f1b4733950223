//! Which login Claude Code uses. At a terminal it asks once whether to use `ANTHROPIC_API_KEY`, and remembers the
//! answer. Without a terminal it always uses the key, so relay applies the answer.

use std::env;

use serde_json::Value;

use crate::{
    config::settings_folder,
    model::Access,
    routes::agent::{
        access::Grant,
        json::{items, read_settings, string},
        protocol::UNNAMED_LOGIN,
        turn::Login::{self, Metered, Unmetered},
    },
};

pub(super) const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";
/// Claude Code remembers an answer by this many characters from the key's end.
const KEY_END: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum KeyConsent {
    Approved,
    Declined,
    NeverAsked,
}

/// What the user told Claude Code about the key that a seat would get, if it would get one.
pub(super) fn key_consent(grant: &Grant) -> Option<KeyConsent> {
    let project =
        ["settings.local.json", "settings.json"].map(|name| grant.folder.join(".claude").join(name));
    let user = settings_folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json");
    // Its settings can set the variable too, and outrank the environment.
    let mut files = project.into_iter().filter(|_| grant.access == Access::Full).chain([user]);
    let key = files.find_map(|file| string(&read_settings(&file)["env"][KEY_VARIABLE]));
    let key = key.or_else(|| env::var(KEY_VARIABLE).ok()).filter(|key| !key.trim().is_empty())?;
    let key = key.trim();
    let end = &key[key.floor_char_boundary(key.len().saturating_sub(KEY_END))..];
    let state = read_settings(&settings_folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"));
    let is_among = |answers| items(&state["customApiKeyResponses"][answers]).iter().any(|known| known == end);
    Some(match (is_among("approved"), is_among("rejected")) {
        (true, _) => KeyConsent::Approved,
        (false, true) => KeyConsent::Declined,
        (false, false) => KeyConsent::NeverAsked,
    })
}

/// Names the login in the `account` that Claude Code reports, without the user's address.
pub(super) fn describe(account: &Value) -> Option<Login> {
    let field = |name: &str| account[name].as_str().filter(|value| !["none", "firstParty"].contains(value));
    Some(
        match (field("apiProvider"), field("tokenSource"), field("apiKeySource"), field("subscriptionType")) {
            _ if !account.is_object() => Unmetered(UNNAMED_LOGIN.into()),
            (Some(provider), ..) => Metered(format!("{provider} account")),
            (_, Some(source @ "ANTHROPIC_AUTH_TOKEN"), ..) => Metered(format!("token from {source}")),
            (_, _, Some(source), _) => Metered(format!("API key from {source}")),
            (.., Some(plan)) => Unmetered(format!("{plan} subscription")),
            (_, source, ..) => Unmetered(format!("token from {}", source?)),
        },
    )
}
