//! The next step after a failure, judged from the CLI's own words. The engine adds how to go on with the run.

use crate::config::app::agent::AgentKind;

const USAGE: &[&str] = &[
    "unknown option",
    "unknown argument",
    "unexpected argument",
    "unrecognized",
    "unknown configuration field",
    "flag provided but not defined",
];
const LOGIN: &[&str] = &[
    "401",
    "403",
    "logged in",
    "log in",
    "login",
    "sign in",
    "authenticat",
    "authoriz",
    "api key",
    "api_key",
];
const TOO_LONG: &[&str] =
    &["early (max_tokens)", "early (length)", "max_output_tokens", "output token maximum"];
const QUOTA: &[&str] = &[
    "429",
    "rate limit",
    "rate_limit",
    "quota",
    "resource_exhausted",
    "usage limit",
    "your limit",
    "credit",
    "billing",
];

/// Whether a CLI is complaining about the arguments that relay gave it.
pub(super) fn is_about_usage(text: &str) -> bool {
    mentions(text, USAGE)
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| match phrase.parse::<u16>() {
        // A status code, not digits in a port or an id.
        Ok(_) => text.split(|character: char| !character.is_alphanumeric()).any(|word| word == *phrase),
        Err(_) => text.contains(phrase),
    })
}

pub(super) fn next_step(kind: AgentKind, error: &str) -> String {
    let program = if kind == AgentKind::Acp { "the agent".into() } else { format!("`{kind}`") };
    if is_about_usage(error) {
        format!("this version of {program} does not take relay's arguments: update both, or use another app")
    } else if mentions(error, TOO_LONG) {
        "it reached a limit on length: ask for less, or choose a model that allows more".into()
    } else if mentions(error, &["stopped early"]) {
        "the model or its vendor ended the reply: reword the prompt, or choose another model".into()
    } else if mentions(error, &["code assist for individuals"]) {
        "Gemini CLI no longer serves personal Google accounts: give it an API key, or use another app".into()
    } else if mentions(error, QUOTA) {
        "it is rate-limited or out of quota: wait, or use another app".into()
    } else if mentions(error, LOGIN) {
        match kind {
            AgentKind::Claude => {
                "log in with `claude auth login`, or check ANTHROPIC_API_KEY and approve it in `claude`"
                    .into()
            }
            AgentKind::Codex => "log in with `codex login`, or check its provider's API key".into(),
            _ => format!("run {program} in a terminal and log in, or check its API key"),
        }
    } else {
        format!("run {program} in a terminal to see whether it works there")
    }
}

pub(super) fn how_to_install(kind: AgentKind, app: &str) -> String {
    let how = match kind {
        AgentKind::Claude => "with `npm install -g @anthropic-ai/claude-code`",
        AgentKind::Codex => "with `npm install -g @openai/codex`",
        AgentKind::Gemini => "with `npm install -g @google/gemini-cli`",
        AgentKind::Pi => "with `npm install -g @earendil-works/pi-coding-agent`",
        AgentKind::Agy => "from antigravity.google",
        AgentKind::Acp => "as its makers say",
    };
    format!(r#"install it {how}, or give its path in apps.json: "{app}": {{"command": ["PATH"]}}"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_failure_has_its_own_next_step() {
        for (error, step) in [
            ("Not logged in · Please run /login", "claude auth login"),
            ("unexpected status 401 Unauthorized", "claude auth login"),
            ("exceeded retry limit, last status: 429", "out of quota"),
            ("error: unknown option '--safe-mode'", "update both"),
            ("the reply stopped early (MAX_TOKENS)", "ask for less"),
            ("the reply stopped early (SAFETY)", "reword"),
            ("This client is no longer supported for Gemini Code Assist for individuals.", "personal Google"),
            ("cannot reach http://127.0.0.1:40123", "in a terminal"),
        ] {
            assert!(next_step(AgentKind::Claude, error).contains(step), "{error}");
        }
    }
}
