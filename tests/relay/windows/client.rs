//! `relay.exe mcp` as Windows clients start it: with few variables, and in a job that ends with the client.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

use super::{Hung, assert_ends, built, start, windows_path};
use crate::harness::{Sandbox, eventually};

/// A job's limit flags.
const KILL_ON_CLOSE: u32 = 0x2000;
const BREAKAWAY_OK: u32 = 0x800;

/// A client that exits when this is dropped.
struct Client(Child);

impl Client {
    /// Starts one whose `PATH` has these folders of the sandbox, and gives the result of its one call to a tool.
    fn call(sandbox: &Sandbox, limits: u32, folders: &[&str], tool: &str, arguments: Value) -> (Self, Value) {
        let path: Vec<_> = folders.iter().map(|folder| windows_path(sandbox.work().join(folder))).collect();
        sandbox.write(sandbox.home().join("config/safety.json"), r#"{"mode": "open"}"#);
        let mut command = Command::new("wine");
        command.args([&built("RELAY_TEST_SEAT_EXE"), "client", &limits.to_string(), &path.join(";")]);
        command.args([&windows_path(built("RELAY_TEST_EXE")), "mcp"]).current_dir(sandbox.work());
        command.env("RELAY_HOME", windows_path(sandbox.home())).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut client = Self(command.spawn().unwrap());
        let about = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about});
        for message in [
            json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}),
        ] {
            writeln!(client.0.stdin.as_mut().unwrap(), "{message}").unwrap();
        }
        let answer = BufReader::new(client.0.stdout.as_mut().unwrap()).lines().nth(1).unwrap().unwrap();
        let answer: Value = serde_json::from_str(&answer).unwrap();
        (client, serde_json::from_str(answer["result"]["content"][0]["text"].as_str().unwrap()).unwrap())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Waiting closes the server's input, which ends it.
        self.0.wait().unwrap();
    }
}

fn ending(sandbox: &Sandbox) -> Value {
    let run = || start(sandbox, &["show", "last", "--format", "json"]).wait().json();
    eventually("the run ends", || Some(run()).filter(|run| !run["ending"].is_null()))
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn programs_are_found_by_name_and_get_the_system_s_variables() {
    let sandbox = Sandbox::new().apps(json!({"bot": {"route": "command", "command": ["claude"]}}));
    sandbox.write(
        "npm/claude.cmd",
        format!("@\"{}\" variables\r\n", windows_path(built("RELAY_TEST_SEAT_EXE"))),
    );
    // In place of Claude Desktop's alias. It would answer with the prompt.
    fs::copy(built("RELAY_TEST_SEAT_EXE"), sandbox.write("Microsoft/WindowsApps/Claude.exe", "")).unwrap();
    let script = json!({"source": r#"seat("only", "bot").ask("Well?");"#, "submit": true});
    let (_client, result) =
        Client::call(&sandbox, 0, &["Microsoft/WindowsApps", "npm"], "start_relay", script);
    assert_eq!(result["ok"], true, "{result:#}");
    let run = ending(&sandbox);
    for variable in ["PATHEXT=.COM;.EXE", r"PROGRAMDATA=C:\ProgramData", "COMSPEC=", "WINDIR="] {
        assert!(run["turns"][0]["reply"].as_str().unwrap().contains(variable), "{variable}: {run:#}");
    }
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn a_run_outlives_its_client_or_the_result_says_that_it_will_not() {
    for (limits, outlives) in [(KILL_ON_CLOSE | BREAKAWAY_OK, true), (KILL_ON_CLOSE, false)] {
        let hung = Hung::new();
        let script = json!({"source": hung.sandbox.read("test.rhai"), "submit": true});
        let (client, result) = Client::call(&hung.sandbox, limits, &[], "start_relay", script);
        assert_eq!(result["warnings"].to_string().contains("will not outlive"), !outlives, "{result:#}");
        let tree = hung.tree();
        drop(client);
        if outlives {
            start(&hung.sandbox, &["stop"]).wait().exits(0);
        }
        assert_ends(tree);
        assert_eq!(ending(&hung.sandbox)["ending"], if outlives { "stopped" } else { "interrupted" });
    }
}
