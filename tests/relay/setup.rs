//! `relay setup`.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::harness::{Output, Running, Sandbox, relay_path};

/// Runs it with every client's folder inside the sandbox.
pub fn setup(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    let mut command = sandbox.command(&[&["setup"], arguments].concat());
    for name in ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "APPDATA", "LOCALAPPDATA"] {
        command.env_remove(name);
    }
    Running::start(&mut command).wait()
}

fn file(sandbox: &Sandbox, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
    sandbox.write(sandbox.user_home().join(path), content)
}

fn parsed(sandbox: &Sandbox, path: &str) -> Value {
    let text = sandbox.read(sandbox.user_home().join(path));
    jsonc_parser::parse_to_serde_value(&text, &Default::default()).unwrap()
}

const DESKTOP: &str = match () {
    () if cfg!(windows) => "AppData/Roaming/Claude/claude_desktop_config.json",
    () if cfg!(target_os = "macos") => "Library/Application Support/Claude/claude_desktop_config.json",
    () => ".config/Claude/claude_desktop_config.json",
};
const SERVERS: &str = "{\n  // 設定\n  \"big\": 12345678901234567890123,\n  \"mcpServers\": {\n    \"other\": { \"command\": \"x\" },\n  },\n}\n";
const HOOKS: &str = "{\n\t\"hooks\": {\n\t\t\"SessionStart\": [\n\t\t\t{ \"hooks\": [{ \"type\": \"command\", \"command\": \"date\" }] } // mine\n\t\t],\n\t\t\"Stop\": []\n\t}\n}\n";
const CODEX: &str =
    "# 設定\nmodel = 'a' # mine\n\n[mcp_servers.other]\ncommand = 'x'\n\n[tui]\nanimations = false\n";

#[test]
fn a_config_file_under_a_near_name_is_refused_and_a_backup_is_not() {
    for (file, code) in [
        ("config/safety.json.json", 2),
        ("config/apps.jsonc", 2),
        ("safety.json", 2),
        ("config/safety.json.bak", 0),
        ("apps.txt", 0),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(sandbox.home().join(file), "{}");
        let output = sandbox.relay(&["check", "debate"]).exits(code);
        assert_eq!(output.stderr.contains("rename it to"), code == 2, "{file}");
    }
}

#[test]
fn each_client_gets_the_absolute_path_its_name_and_the_home() {
    let sandbox = Sandbox::new().env("PATH", "/my/bin");
    for (client, name, path) in [
        ("claude-desktop", "desktop", DESKTOP),
        ("claude-code", "code", ".claude.json"),
        ("antigravity", "antigravity", ".gemini/config/mcp_config.json"),
    ] {
        setup(&sandbox, &[client]).exits(0);
        let mut server = json!({ "command": relay_path(), "args": ["mcp", "--client", name], "env": {} });
        server["env"]["RELAY_HOME"] = json!(sandbox.home());
        if cfg!(unix) && name != "code" {
            server["env"]["PATH"] = json!("/my/bin");
        }
        assert_eq!(parsed(&sandbox, path), json!({ "mcpServers": { "relay": server } }));
    }
    assert_eq!(
        parsed(&sandbox, ".claude/settings.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"],
        relay_path()
    );
    assert!(sandbox.read(sandbox.user_home().join(".claude/commands/get.md")).contains("relay_fetch"));
    setup(&sandbox, &["codex"]).exits(0);
    let codex: toml_edit::DocumentMut =
        sandbox.read(sandbox.user_home().join(".codex/config.toml")).parse().unwrap();
    assert_eq!(codex["mcp_servers"]["relay"]["command"].as_str(), Some(&*relay_path()));
    assert!(codex["mcp_servers"]["relay"]["env_vars"].to_string().contains("RELAY_RUN"));
}

#[test]
fn codex_is_told_to_pass_on_whatever_a_seat_may_need() {
    let app = json!({ "route": "api", "base_url": "http://127.0.0.1:1/v1", "model": "m", "api_key_env": "UNSET_KEY" });
    let sandbox = Sandbox::new().apps(json!({ "mine": app })).env("MY_TOOL_HOME", "only-the-name-is-kept");
    setup(&sandbox, &["codex"]).exits(0);
    let written = sandbox.read(sandbox.user_home().join(".codex/config.toml"));
    for name in [
        "MY_TOOL_HOME",
        "UNSET_KEY",
        "https_proxy",
        "NO_PROXY",
        "CODEX_HOME",
        "CLAUDE_CONFIG_DIR",
        "SSH_AUTH_SOCK",
    ] {
        assert!(written.contains(&format!("\"{name}\"")), "{name} is not in {written}");
    }
    assert!(!written.contains("only-the-name-is-kept"));
}

#[test]
fn setup_is_backed_up_idempotent_and_undone_to_the_byte() {
    let cases = [
        ("claude-desktop", DESKTOP, SERVERS),
        ("claude-code", ".claude/settings.json", HOOKS),
        ("claude-code", ".claude/settings.json", "{\n  \"model\": \"opus\"\n}\n"),
        ("codex", ".codex/config.toml", CODEX),
        ("gemini-cli", ".gemini/settings.json", SERVERS),
    ];
    for ((client, path, original), newline) in
        cases.into_iter().flat_map(|case| [(case, "\n"), (case, "\r\n")])
    {
        let (sandbox, original) = (Sandbox::new(), original.replace('\n', newline));
        let path = file(&sandbox, path, &original);
        setup(&sandbox, &[client, "--dry-run"]).exits(0).prints("Would");
        setup(&sandbox, &[client, "--remove"]).exits(0).prints("Nothing");
        assert_eq!(sandbox.read(&path), original);
        assert!(sandbox.files_holding("--client").is_empty());

        setup(&sandbox, &[client]).exits(0);
        let installed = sandbox.read(&path);
        assert!(installed.contains("--client") && installed.contains(newline), "{installed}");
        assert_eq!(sandbox.read(path.with_added_extension("relay.bak")), original);
        setup(&sandbox, &[client]).exits(0).prints("Nothing");
        assert_eq!(sandbox.read(&path), installed);

        setup(&sandbox, &[client, "--remove"]).exits(0);
        assert_eq!(sandbox.read(&path), original);
        assert_eq!(sandbox.read(path.with_added_extension("relay.bak")), original);
        assert!(!sandbox.user_home().join(".claude/commands/get.md").exists());
    }
}

#[test]
fn a_file_that_cannot_be_understood_is_refused_before_any_is_changed() {
    for (client, path, content, cause) in [
        ("claude-code", ".claude/settings.json", "{ \"hooks\": ", "invalid JSON"),
        ("claude-code", ".claude/settings.json", "{ \"hooks\": { \"SessionStart\": 1 } }", "not a list"),
        ("claude-code", ".claude.json", "[]", "expected an object"),
        ("claude-code", ".claude.json", "{ \"mcpServers\": [] }", "not an object"),
        ("claude-code", ".claude.json", "{ \"mcpServers\": {}, \"mcpServers\": {} }", "twice"),
        (
            "claude-code",
            ".claude.json",
            r#"{ "mcpServers": { "relay": { "url": "https://example.com" } } }"#,
            "another server",
        ),
        ("codex", ".codex/config.toml", "model = ", "invalid TOML"),
        ("codex", ".codex/config.toml", "mcp_servers = 1", "not a table"),
    ] {
        let sandbox = Sandbox::new();
        let path = file(&sandbox, path, content);
        setup(&sandbox, &[client]).exits(2).says(cause).says(path.file_name().unwrap().to_str().unwrap());
        assert_eq!(sandbox.files_holding(""), [path.components().collect::<PathBuf>()]);
        assert_eq!(sandbox.read(&path), content);
    }
}

#[test]
fn files_are_read_however_they_were_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{SERVERS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [utf16, format!("\u{feff}{SERVERS}").into(), Vec::new(), br#"{"mcpServers":null}"#.into()]
    {
        let sandbox = Sandbox::new();
        let path = file(&sandbox, DESKTOP, &content);
        setup(&sandbox, &["claude-desktop"]).exits(0);
        assert_eq!(parsed(&sandbox, DESKTOP)["mcpServers"]["relay"]["command"], relay_path());
        assert_eq!(fs::read(path.with_added_extension("relay.bak")).unwrap(), content);
    }
}

#[test]
fn inline_toml_stays_valid() {
    let sandbox = Sandbox::new();
    let path = file(&sandbox, ".codex/config.toml", "mcp_servers = { other = { command = 'x' } }\n");
    setup(&sandbox, &["codex"]).exits(0);
    let servers = &sandbox.read(path).parse::<toml_edit::DocumentMut>().unwrap()["mcp_servers"];
    assert_eq!(servers["other"]["command"].as_str(), Some("x"));
    assert_eq!(servers["relay"]["env"]["RELAY_HOME"].as_str(), sandbox.home().to_str());
}

#[test]
fn mcp_relay_is_replaced_and_the_persons_own_choices_stay() {
    let sandbox = Sandbox::new();
    let old = json!({ "command": "uvx", "args": ["mcp-server-relay", "--sound", "Glass", "--client", "code"], "env": { "A": "1" } });
    file(&sandbox, ".claude.json", json!({ "mcpServers": { "relay": old } }).to_string());
    let own = file(&sandbox, ".claude/commands/get.md", "Get the weather.");
    setup(&sandbox, &["claude-code"]).exits(0).says("/get");
    let server = &parsed(&sandbox, ".claude.json")["mcpServers"]["relay"];
    assert_eq!(server["args"], json!(["mcp", "--sound", "Glass", "--client", "code"]));
    assert_eq!((&server["command"], &server["env"]["A"]), (&json!(relay_path()), &json!("1")));
    setup(&sandbox, &["claude-code", "--remove"]).exits(0);
    assert_eq!(sandbox.read(own), "Get the weather.");
}

#[cfg(unix)]
#[test]
fn a_linked_file_stays_linked_and_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = Sandbox::new();
    let (real, link) =
        (file(&sandbox, "dot files/設定.json", SERVERS), sandbox.user_home().join(".claude.json"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    setup(&sandbox, &["claude-code"]).exits(0);
    assert!(link.is_symlink() && sandbox.read(&real).contains("--client"));
    for path in [real.with_added_extension("relay.bak"), real] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn a_foreign_server_with_relay_in_its_command_is_left_alone() {
    for entry in
        [r#"{"command":"npx","args":["smtp-relay-mcp"]}"#, r#"{"command":"/opt/smtp-relay","args":["mcp"]}"#]
    {
        let (sandbox, settings) = (Sandbox::new(), format!(r#"{{"mcpServers":{{"relay":{entry}}}}}"#));
        let path = sandbox.write(sandbox.user_home().join(".claude.json"), &settings);
        let sandbox = sandbox.env("CLAUDE_CONFIG_DIR", path.parent().unwrap().to_str().unwrap());
        sandbox.relay(&["setup", "claude-code"]).exits(2).says("another server is named");
        sandbox.relay(&["setup", "claude-code", "--remove"]);
        assert_eq!(sandbox.read(path), settings);
    }
}

#[test]
#[cfg(windows)]
fn nothing_is_changed_under_a_running_claude_desktop() {
    use std::os::windows::fs::OpenOptionsExt;

    let sandbox = Sandbox::new();
    let settings = file(&sandbox, DESKTOP, SERVERS);
    // As Chromium holds it: others may only read.
    let lock = fs::File::options()
        .write(true)
        .create_new(true)
        .share_mode(1)
        .open(settings.with_file_name("lockfile"));
    setup(&sandbox, &["claude-desktop"]).exits(2).says("quit it");
    assert_eq!(sandbox.read(&settings), SERVERS);
    drop(lock);
    setup(&sandbox, &["claude-desktop"]).exits(0);
}
