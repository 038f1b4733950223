//! Two real chat UIs, llama.cpp's and Gradio's, each in a browser window of its own.
//!
//! Their answers are scripted, unless `RELAY_TEST_MODEL` names a model for llama.cpp to load.

use std::{env, fs, net::TcpStream, path::Path, process::Command};

use relay::desktop::platform::{Role, Selector, Window};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{
    desktop::support::{desktop, open_window, press_enter},
    harness::{Running, Sandbox, until},
};

const DEBATE: [&str; 7] = [
    "run",
    "debate.rhai",
    "Cities should ban cars from their centres",
    "--seat=pro=llama",
    "--seat=con=gradio",
    "--submit",
    "--json",
];

/// The servers use fixed ports, so there is one of these to a desktop.
pub struct RealChat {
    log: NamedTempFile,
    _servers: [Running; 3],
}

impl RealChat {
    pub fn serve() -> Self {
        let cache = env::var("RELAY_TEST_CACHE").expect("run this through .ci/live/real-chat");
        let (log, model) = (NamedTempFile::new().unwrap(), env::var("RELAY_TEST_MODEL").ok());
        let python = |script: &str| {
            let mut command = Command::new(format!("{cache}/gradio/bin/python"));
            command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/real_chat").join(script));
            command
        };
        let mut llama = Command::new(format!("{cache}/llama/bin/llama-server"));
        llama.args("--host 127.0.0.1 --port 8081 --offline".split(' '));
        if let Some(model) = &model {
            llama.args(["-m", model]).args("-c 16384 -np 2 -n 200 -t 1 --repeat-penalty 1.2".split(' '));
        }
        let _servers = [
            Running::start(&mut llama),
            Running::start(python("model.py").arg(log.path()).args(model.map(|_| "--real"))),
            Running::start(&mut python("gradio_chat.py")),
        ];
        for port in [8081, 8080, 7860] {
            until("the servers listen", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        }
        Self { log, _servers }
    }

    /// The servers, and a window for llama.cpp and for Gradio.
    pub fn open() -> (Self, [Window; 2]) {
        let chat = Self::serve();
        let open = |(port, title): (u16, &str)| {
            let window = open_window(&format!("http://127.0.0.1:{port}/"), title);
            until("the page has loaded", || draft(&window).is_some());
            window
        };
        (chat, [(8080, "llama-ui"), (7860, "Gradio chat")].map(open))
    }

    /// What the server was asked and what it answered, each with `ui`, `prompt` and `reply`.
    pub fn exchanges(&self) -> Vec<Value> {
        let log = fs::read(&self.log).unwrap();
        // The last line may be half written.
        let whole = log.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
        whole.map(|line| serde_json::from_slice(line).unwrap()).collect()
    }

    /// Runs the debate, with `meanwhile` at the keyboard, and checks its record against the server's.
    #[track_caller]
    pub fn assert_debate(&self, sandbox: &Sandbox, rounds: usize, meanwhile: impl FnOnce()) {
        let earlier = self.exchanges().len();
        let out = env::var("RELAY_TEST_OUT").unwrap_or("transcripts".into());
        let running =
            sandbox.spawn(&[&DEBATE[..], &["--set", &format!("rounds={rounds}"), "--out", &out]].concat());
        meanwhile();
        let run = running.wait().exits(0).json();
        let mut exchanges = self.exchanges().split_off(earlier);
        assert_eq!(exchanges.len(), rounds * 2 + 1, "{run:#}");
        // Both UIs trim what they are given.
        let trimmed = |text: &Value| text.as_str().unwrap().trim().to_owned();
        let summary = exchanges.pop().unwrap();
        assert_eq!((&run["summary"]["by"], &summary["ui"]), (&json!("pro"), &json!("llama")));
        assert_eq!(trimmed(&run["summary"]["text"]), trimmed(&summary["reply"]));
        for (number, seen) in exchanges.iter().enumerate() {
            let turn = &run["turns"][number];
            assert_eq!((&turn["app"], &turn["prompt"]), (&seen["ui"], &seen["prompt"]));
            assert_eq!(trimmed(&turn["reply"]), trimmed(&seen["reply"]), "{turn:#}");
        }
    }
}

/// What the window's text box holds, once it has one.
fn draft(window: &Window) -> Option<String> {
    let desktop = desktop();
    let page =
        desktop.reader().find(&[desktop.root(window).ok()??], &[Selector::roles(&[Role::Document])], None);
    let boxes = desktop.reader().find(&[page.ok()?.pop()?.node], &[Selector::roles(&[Role::Textbox])], None);
    desktop.reader().value(&boxes.ok()?.pop()?.node).ok()
}

fn sandbox() -> Sandbox {
    Sandbox::new().on_desktop().apps(serde_json::from_str(include_str!("../real_chat/apps.json")).unwrap())
}

#[test]
#[ignore = "live: run by .ci/live/real-chat"]
fn the_two_debate_unattended_in_open_mode() {
    let ((chat, _), sandbox) = (RealChat::open(), sandbox().safety(json!({"mode": "open"})));
    chat.assert_debate(&sandbox, 3, || {
        // A real model on a slow machine takes longer in all than the harness waits at once.
        (1..=7).for_each(|count| until("the next reply has come", || chat.exchanges().len() >= count));
    });
}

#[test]
#[ignore = "live: run by .ci/live/real-chat"]
fn in_safe_mode_nothing_reaches_the_server_until_enter_is_pressed() {
    let ((chat, windows), sandbox) = (RealChat::open(), sandbox());
    chat.assert_debate(&sandbox, 3, || {
        for (turn, window) in windows.iter().cycle().take(7).enumerate() {
            // This request is made only after relay has left the prompt to the person.
            sandbox.await_run(|run| run["waiting_for"][0]["id"] == turn + 1);
            assert!(!draft(window).unwrap().is_empty());
            assert_eq!(chat.exchanges().len(), turn);
            press_enter(window.id);
        }
    });
}
