//! `relay.exe` under Wine, driven from Linux, and the global hotkey there and on X11.
#![cfg(target_os = "linux")]

mod client;
mod hotkey;
mod notepad;

use std::{
    env,
    io::Read,
    net::{TcpListener, TcpStream},
    path::Path,
    process::Command,
    time::Duration,
};

use serde_json::json;

use crate::harness::{Running, Sandbox, Terminal, eventually};

/// The path of a program that `.ci/live/windows` has built.
fn built(variable: &str) -> String {
    env::var(variable).expect("run this through .ci/live/windows")
}

fn windows_path(path: impl AsRef<Path>) -> String {
    format!("Z:{}", path.as_ref().display()).replace('/', "\\")
}

/// `relay.exe` with these arguments. Wine's file locks and Linux's do not see each other, so no test mixes the two.
fn wine(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = Command::new("wine");
    command.arg(built("RELAY_TEST_EXE")).args(arguments).current_dir(sandbox.work());
    command.env("RELAY_HOME", windows_path(sandbox.home())).stdin(std::process::Stdio::null());
    command
}

fn start(sandbox: &Sandbox, arguments: &[&str]) -> Running {
    Running::start(&mut wine(sandbox, arguments))
}

/// A seat that never answers: a `.cmd` file, its child and its grandchild. The last two connect to the test.
struct Hung {
    sandbox: Sandbox,
    listener: TcpListener,
}

impl Hung {
    const RUN: &[&str] = &["run", "test.rhai", "--json"];

    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let sandbox = seat_running(&format!("hang {} 1", listener.local_addr().unwrap()), "Are you there?");
        Self { sandbox, listener }
    }

    /// Waits until a run's two processes have started.
    fn tree(&self) -> [TcpStream; 2] {
        [(); 2].map(|()| eventually("the seat's program starts", || self.listener.accept().ok()).0)
    }
}

/// A sandbox whose script sends `prompt` to a `.cmd` file that runs `seat.rs` with these arguments.
fn seat_running(arguments: &str, prompt: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let batch = format!("@\"{}\" {arguments}\r\n", windows_path(built("RELAY_TEST_SEAT_EXE")));
    let batch = windows_path(sandbox.write("私の apps/bot.cmd", batch));
    sandbox
        .apps(json!({"bot": {"route": "command", "command": [batch.trim_end_matches(".cmd")]}}))
        .script(&format!("let only = seat(\"only\", \"bot\"); only.ask({});", json!(prompt)))
}

#[track_caller]
fn assert_ends(tree: [TcpStream; 2]) {
    for mut connection in tree {
        connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let outcome = connection.read(&mut [0]).map_err(|error| error.kind());
        assert!(
            matches!(outcome, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)),
            "it lives on: {outcome:?}"
        );
    }
}

#[track_caller]
fn assert_stopped(run: Running, by: &str) {
    let run = run.wait().exits(130).json();
    assert_eq!((&run["ending"], &run["summary"]["by"]), (&json!("stopped"), &json!("relay")));
    assert!(run["reason"].as_str().unwrap().contains(by), "{run:#}");
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn the_back_end_s_own_tests_pass() {
    let mut command = Command::new("wine");
    command.args([&built("RELAY_TEST_UNITS_EXE"), "desktop::platform::windows", "desktop::platform::uia"]);
    Running::start(&mut command)
        .wait()
        .exits(0)
        .prints("an_event_of_the_watched_process_ends_the_wait ... ok");
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn a_debate_is_rehearsed_on_a_japanese_topic() {
    let sandbox = Sandbox::new();
    let arguments = ["run", "debate.rhai", "タブかスペースか", "--rehearse", "--json", "--out", "記録 1"];
    let run = start(&sandbox, &arguments).wait().exits(0).json();
    assert_eq!((run["turns"].as_array().unwrap().len(), &run["summary"]["by"]), (6, &json!("pro")));
    let transcript = run["transcript"].as_str().unwrap().trim_start_matches("Z:").replace('\\', "/");
    assert!(
        transcript.contains("記録 1/") && sandbox.read(&transcript).contains("タブかスペースか"),
        "{transcript}"
    );
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn a_cmd_seat_gets_a_japanese_prompt_of_several_lines_exactly() {
    let prompt = "一行目です。\n\n\"二行目\" & echo %PATH% | <表> ^ 🙂\n\t三行目";
    let run = start(&seat_running("echo", prompt), Hung::RUN).wait().exits(0).json();
    assert_eq!(run["turns"][0]["reply"], prompt);
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn relay_stop_ends_a_detached_run_and_its_child_tree() {
    let hung = Hung::new();
    start(&hung.sandbox, &["run", "test.rhai", "--detach"]).wait().exits(0);
    let tree = hung.tree();
    start(&hung.sandbox, &["stop"]).wait().exits(0);
    assert_ends(tree);
    let ending =
        || start(&hung.sandbox, &["show", "last", "--format", "json"]).wait().json()["ending"].take();
    assert_eq!(eventually("the run ends", || Some(ending()).filter(|ending| !ending.is_null())), "stopped");
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn the_child_tree_dies_with_a_killed_relay() {
    let hung = Hung::new();
    let run = start(&hung.sandbox, Hung::RUN);
    let tree = hung.tree();
    run.signal(libc::SIGKILL);
    assert_ends(tree);
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn the_console_s_keys_stop_a_run() {
    for (key, name) in [("q", "the q key"), ("\x03", "Ctrl-C")] {
        let hung = Hung::new();
        let mut console = Terminal::start(&wine(&hung.sandbox, &["run", "test.rhai"]));
        let tree = hung.tree();
        console.press(key).exits(130).expect(name);
        assert_ends(tree);
    }
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn the_console_shows_japanese() {
    let sandbox = seat_running("echo", "日本語の表示");
    Terminal::start(&wine(&sandbox, &["send", "bot", "日本語の表示", "--wait"]))
        .exits(0)
        .expect("日本語の表示");
}
