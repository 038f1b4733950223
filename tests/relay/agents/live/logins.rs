//! A seat uses the login that its CLI would use at a terminal, and says which.

use serde_json::{Value, json};

use super::{Api, ScriptedModel, configure, say};
use crate::harness::Sandbox;

const KEY: &str = "a-dummy-key-whose-end-is-0123456789";

fn greeting_model() -> ScriptedModel {
    ScriptedModel::start(|_| say("Hello."))
}

/// Checks that a turn reaches the model with `credential`, and that it and `doctor` name `login`. Gives the turn.
#[track_caller]
fn pays_with(model: &ScriptedModel, sandbox: &Sandbox, cli: Api, credential: &str, login: &str) -> Value {
    let turn =
        sandbox.relay(&["send", cli.app(), "Speak.", "--wait", "--json"]).exits(0).json()["turns"][0].take();
    assert_eq!((&*model.requests().pop().unwrap().credentials, &turn["login"]), (credential, &json!(login)));
    assert_eq!(turn["metered"] == true, login.contains("API key"), "{login}");
    let asked = model.requests().len();
    sandbox.relay(&["doctor", cli.app()]).exits(0).prints(&format!("login: {login}"));
    assert_eq!(model.requests().len(), asked);
    turn
}

fn subscribe(sandbox: &Sandbox, folder: &str) {
    let scopes = ["user:inference", "user:profile"];
    let login = json!({ "accessToken": "subscription", "expiresAt": 4e12, "scopes": scopes, "subscriptionType": "max" });
    configure(sandbox, &format!("{folder}/.credentials.json"), "claudeAiOauth", login);
}

fn answer_about_the_key(sandbox: &Sandbox, file: &str, answer: &str) {
    configure(sandbox, file, "customApiKeyResponses", json!({ answer: [KEY[KEY.len() - 20..]] }));
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn a_key_replaces_a_claude_subscription_only_once_it_is_approved() {
    let model = greeting_model();
    let sandbox = model.serve(Sandbox::new()).env("ANTHROPIC_API_KEY", KEY);
    let by_key = |sandbox| pays_with(&model, sandbox, Api::Claude, KEY, "API key from ANTHROPIC_API_KEY");
    let by_subscription =
        |sandbox| pays_with(&model, sandbox, Api::Claude, "subscription", "Claude Max subscription");
    by_key(&sandbox);
    subscribe(&sandbox, ".claude");
    by_subscription(&sandbox);
    answer_about_the_key(&sandbox, ".claude.json", "rejected");
    by_subscription(&sandbox);
    answer_about_the_key(&sandbox, ".claude.json", "approved");
    by_key(&sandbox);
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn a_declined_key_is_not_used_from_claude_codes_settings_in_any_folder() {
    let model = greeting_model();
    let sandbox = model.serve(Sandbox::new()).env("ANTHROPIC_API_KEY", "");
    let folder = sandbox.user_home().join("設定").display().to_string();
    let sandbox = sandbox.env("CLAUDE_CONFIG_DIR", folder);
    configure(&sandbox, "設定/settings.json", "env", json!({ "ANTHROPIC_API_KEY": KEY }));
    answer_about_the_key(&sandbox, "設定/.claude.json", "rejected");
    sandbox.relay(&["send", "claude-code", "Speak.", "--wait"]).exits(1).says("claude auth login");
    assert!(model.requests().is_empty());
    subscribe(&sandbox, "設定");
    pays_with(&model, &sandbox, Api::Claude, "subscription", "Claude Max subscription");
    sandbox
        .script(r#"seat("a", "claude-code", #{ access: "full" }).ask("Speak.");"#)
        .run(&["--allow", "full"])
        .exits(0);
    assert!(model.requests().iter().all(|request| request.credentials == "subscription"));
}

/// A sandbox in which Codex's provider takes an OpenAI login, and keys for it are in the environment.
fn with_openai_login(model: &ScriptedModel) -> Sandbox {
    let sandbox = model.serve(Sandbox::new());
    let file = sandbox.user_home().join(".codex/config.toml");
    let settings = sandbox.read(&file).replace("env_key = 'SCRIPTED_KEY'", "requires_openai_auth = true");
    sandbox.write(&file, format!("chatgpt_base_url = '{}'\n{settings}", model.url()));
    sandbox
        .env("CODEX_API_KEY", KEY)
        .env("OPENAI_API_KEY", "another")
        .env("CODEX_REFRESH_TOKEN_URL_OVERRIDE", format!("{}/oauth/token", model.url()))
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn codex_prefers_its_stored_login_to_a_key_and_never_stores_the_key() {
    let model = greeting_model();
    let sandbox = with_openai_login(&model);
    pays_with(&model, &sandbox, Api::Codex, KEY, "API key from CODEX_API_KEY");
    assert!(!sandbox.user_home().join(".codex/auth.json").exists());
    configure(&sandbox, ".codex/auth.json", "OPENAI_API_KEY", json!("stored"));
    pays_with(&model, &sandbox, Api::Codex, "stored", "stored API key");
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn a_chatgpt_login_is_renewed_in_the_users_own_folder_and_leaves_no_copy() {
    let model = greeting_model();
    let sandbox = with_openai_login(&model);
    // The identity is a JWT with no claims.
    let tokens =
        json!({ "id_token": "e30.e30.x", "access_token": "old", "refresh_token": "old", "account_id": "a" });
    let login = json!({ "auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z" });
    let file = sandbox.write(sandbox.user_home().join(".codex/auth.json"), login.to_string());
    sandbox.write(file.with_file_name("AGENTS.md"), "MY-INSTRUCTIONS");
    pays_with(&model, &sandbox, Api::Codex, "renewed-access", "ChatGPT account");
    assert!(!model.requests()[0].holds("MY-INSTRUCTIONS"));
    assert!(sandbox.read(&file).contains("renewed-refresh"));
    let copies = sandbox.files_holding("renewed-");
    assert!(copies.iter().all(|copy| *copy == file), "{copies:?}");
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn the_copy_of_a_codex_login_that_a_killed_relay_left_is_removed_by_the_next() {
    let model = greeting_model();
    let sandbox =
        with_openai_login(&model).script(r#"seat("a", "codex-cli").ask("Speak."); approve("Go on?");"#);
    configure(&sandbox, ".codex/auth.json", "OPENAI_API_KEY", json!("stored-login"));
    sandbox.write(sandbox.user_home().join(".codex/AGENTS.md"), "MY-INSTRUCTIONS");
    let copies = || {
        sandbox.relay(&["runs"]).exits(0);
        sandbox.files_holding("stored-login").iter().filter(|file| file.starts_with(sandbox.home())).count()
    };
    let mut terminal = sandbox.terminal(&["run", "test.rhai"]);
    terminal.expect("Go on?");
    assert_eq!(copies(), 1);
    drop(terminal);
    crate::harness::until("the copy is gone", || copies() == 0);
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn a_codex_login_from_a_keyring_goes_without_the_users_instructions_and_is_not_left_on_the_disk() {
    // The token is a JWT with no claims.
    let tokens = json!({ "id_token": "e30.e30.x", "access_token": "e30.e30.kept", "refresh_token": "r", "account_id": "a" });
    let chatgpt = json!({ "auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2999-01-01T00:00:00Z" });
    for (login, token, name) in [
        (json!({ "OPENAI_API_KEY": "kept-key" }), "kept-key", "stored API key"),
        (chatgpt, "e30.e30.kept", "ChatGPT account"),
    ] {
        let model = greeting_model();
        // As with a keyring, the login is in no file that relay reads, and only the user's own Codex finds it.
        let script = r#"CODEX_HOME=${CODEX_HOME:-$HOME/keyring} exec codex "$@""#;
        let sandbox = with_openai_login(&model)
            .apps(json!({ "codex-cli": { "command": ["sh", "-c", script, "sh"] } }))
            .script(r#"seat("a", "codex-cli").ask("Speak."); approve("Go on?");"#);
        let (usual, keyring) = (sandbox.user_home().join(".codex"), sandbox.user_home().join("keyring"));
        sandbox.write(keyring.join("config.toml"), sandbox.read(usual.join("config.toml")));
        sandbox.write(keyring.join("auth.json"), login.to_string());
        for folder in [usual, keyring] {
            sandbox.write(folder.join("AGENTS.md"), "MY-INSTRUCTIONS");
        }
        pays_with(&model, &sandbox, Api::Codex, token, name);
        assert!(!model.requests()[0].holds("MY-INSTRUCTIONS"));
        let mut terminal = sandbox.terminal(&["run", "test.rhai"]);
        terminal.expect("Go on?");
        assert!(sandbox.files_holding(token).iter().all(|file| !file.starts_with(sandbox.home())));
    }
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn a_codex_login_that_cannot_be_copied_is_still_used_and_the_turn_says_what_went_with_it() {
    let model = greeting_model();
    // This Codex takes no login but the one in the user's own folder.
    let script = r#"[ -n "$CODEX_HOME" ] && rm -f "$CODEX_HOME/auth.json"; exec codex "$@""#;
    let sandbox =
        with_openai_login(&model).apps(json!({ "codex-cli": { "command": ["sh", "-c", script, "sh"] } }));
    configure(&sandbox, ".codex/auth.json", "OPENAI_API_KEY", json!("stored"));
    sandbox.write(sandbox.user_home().join(".codex/AGENTS.md"), "MY-INSTRUCTIONS");
    let turn = pays_with(&model, &sandbox, Api::Codex, "stored", "stored API key");
    assert!(turn["notes"].to_string().contains("AGENTS.md"), "{turn:#}");
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn gemini_gets_its_key_from_the_users_env_file_in_a_folder_that_it_does_not_trust() {
    let model = greeting_model();
    let sandbox = Sandbox::new();
    configure(
        &sandbox,
        ".gemini/settings.json",
        "security",
        json!({ "auth": { "selectedType": "gemini-api-key" } }),
    );
    configure(&sandbox, ".gemini/settings.json", "model", json!({ "name": "gemini-2.5-pro" }));
    let variables =
        format!("\u{feff}GEMINI_API_KEY=\"{KEY}\" # 鍵\r\nexport GOOGLE_GEMINI_BASE_URL={}\r\n", model.url());
    sandbox.write(sandbox.user_home().join(".gemini/.env"), variables);
    pays_with(&model, &sandbox, Api::Gemini, KEY, "Gemini API key");
    let sandbox = sandbox
        .script(r#"seat("a", "gemini-cli", #{ access: "read" }).ask("Speak.");"#)
        .env("GEMINI_API_KEY", "first");
    sandbox.run(&["--allow", "read"]).exits(0);
    assert_eq!(model.requests().pop().unwrap().credentials, "first");
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn a_key_replaces_neither_a_google_account_nor_pis_stored_login() {
    let model = greeting_model();
    let sandbox = model.serve_google_account(Sandbox::new()).env("GEMINI_API_KEY", KEY);
    pays_with(&model, &sandbox, Api::Gemini, "dummy", "Google account");
    pays_with(&model, &sandbox, Api::Pi, "dummy", "API key for scripted from models.json or the environment");
    configure(&sandbox, ".pi/agent/auth.json", "scripted", json!({ "type": "api_key", "key": "stored" }));
    pays_with(&model, &sandbox, Api::Pi, "stored", "stored API key for scripted");
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn a_cli_that_is_not_logged_in_says_how_to() {
    for (cli, step) in [
        (Api::Claude, "claude auth login"),
        (Api::Codex, "codex login"),
        (Api::Gemini, "log in"),
        (Api::Pi, "log in"),
    ] {
        Sandbox::new().relay(&["doctor", cli.app()]).exits(1).prints(step);
        Sandbox::new().relay(&["send", cli.app(), "Speak.", "--wait"]).exits(1).says(step);
    }
    let sandbox = Sandbox::new();
    configure(
        &sandbox,
        ".gemini/settings.json",
        "security",
        json!({ "auth": { "selectedType": "oauth-personal" } }),
    );
    let output = sandbox.relay(&["send", "gemini-cli", "Speak.", "--wait"]).exits(1).says("log in");
    assert!(!output.stderr.contains("did not get ready"), "{}", output.stderr);
}
