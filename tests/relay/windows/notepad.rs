//! The rung with no tree: Wine has no UI Automation, so Notepad is only a window.

use std::process::Command;

use relay::desktop::platform::WindowId;
use serde_json::{Value, json};

use super::{start, windows_path, wine};
use crate::{
    desktop::support::{activate, desktop, xdotool},
    harness::{Running, Sandbox, Terminal, eventually, until},
};

const PROMPT: &str = "一行目です。\n\n\t\"Second\" line & 🙂";
/// Notepad keeps a file's encoding, and the mark says which that is.
const BOM: &str = "\u{feff}";

pub struct Notepad {
    file: String,
    window: WindowId,
    _process: Running,
}

impl Notepad {
    pub fn open(sandbox: &Sandbox) -> Self {
        let file = format!("pad-{}.txt", fastrand::u32(..));
        let path = windows_path(sandbox.write(&file, BOM));
        let _process = Running::start(Command::new("wine").args([r"C:\windows\system32\notepad.exe", &path]));
        let desktop = desktop();
        let window = || desktop.windows().unwrap().into_iter().find(|window| window.title.contains(&file));
        let window = eventually("Notepad opens", window).id;
        activate(window);
        Self { file, window, _process }
    }

    fn app(&self, sandbox: Sandbox, mut entry: Value) -> Sandbox {
        entry["route"] = "desktop".into();
        entry["window"] =
            json!({"title": format!("{}*", self.file), "process": "notepad", "path": "c:/windows/*"});
        sandbox.apps(json!({"pad": entry}))
    }

    /// What it holds, read by typing a mark at the end and saving.
    fn text(&self, sandbox: &Sandbox) -> String {
        activate(self.window);
        xdotool("key ctrl+End numbersign ctrl+s");
        let saved =
            || Some(sandbox.read(&self.file).strip_prefix(BOM)?.strip_suffix('#')?.replace("\r\n", "\n"));
        eventually("Notepad saves", saved)
    }
}

/// xclip would wait for ever on an owner that changes in mid-request.
fn clipboard(target: &str) -> String {
    let xclip = ["2", "xclip", "-selection", "clipboard", "-o", "-t", target];
    let output = Command::new("timeout").args(xclip).output().unwrap();
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Copies `text` as a Windows program would.
fn copy(sandbox: &Sandbox, text: &str) {
    let source = Notepad::open(sandbox);
    xdotool(&format!("type {text}"));
    xdotool("key ctrl+a ctrl+c");
    until("the text is copied", || clipboard("UTF8_STRING") == text);
    drop(source);
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn a_minimised_notepad_is_raised_and_pasted_into_and_the_clipboard_restored() {
    let sandbox = Sandbox::new();
    let notepad = Notepad::open(&sandbox);
    xdotool(&format!("windowminimize --sync {}", notepad.window.0));
    copy(&sandbox, "earlier");
    let other = Notepad::open(&sandbox);
    let sandbox = notepad.app(sandbox, json!({"blind_paste": true, "submit_key": "enter"}));
    let run = start(&sandbox, &["send", "pad", PROMPT, "--submit", "--json"]).wait().exits(0).json();
    // The mode is `safe`, so Enter is not pressed.
    assert_eq!((&run["turns"][0]["state"], notepad.text(&sandbox).as_str()), (&json!("pasted"), PROMPT));
    assert_eq!(other.text(&sandbox), "");
    until("the clipboard is back", || clipboard("UTF8_STRING") == "earlier");
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn with_leave_the_submit_key_is_pressed_and_the_person_brings_the_reply() {
    let sandbox = Sandbox::new().safety(json!({"mode": "open"}));
    let notepad = Notepad::open(&sandbox);
    let sandbox = notepad.app(sandbox, json!({"blind_paste": true, "submit_key": "enter"}));
    let sandbox =
        sandbox.script(&format!("let only = seat(\"only\", \"pad\"); only.ask({});", json!(PROMPT)));
    start(&sandbox, &["run", "test.rhai", "--submit", "--detach"]).wait().exits(0);
    let last = || start(&sandbox, &["show", "last", "--format", "json"]).wait().json();
    until("the person is asked", || last()["waiting_for"][0].is_object());
    assert_eq!(notepad.text(&sandbox), format!("{PROMPT}\n"));
    sandbox.write("reply.txt", "返事です。");
    start(&sandbox, &["reply", "last", "reply.txt"]).wait().exits(0);
    until("the reply is taken", || last()["turns"][0]["reply"] == "返事です。");
    start(&sandbox, &["stop"]).wait().exits(0);
    until("the run ends", || last()["ending"] == "stopped");
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn keys_typed_during_a_paste_reach_the_person_s_own_window() {
    let sandbox = Sandbox::new();
    let (notepad, own) = (Notepad::open(&sandbox), Notepad::open(&sandbox));
    let sandbox = notepad.app(sandbox, json!({"blind_paste": true}));
    let mut running = start(&sandbox, &["send", "pad", PROMPT]);
    // Relay puts the prompt on the clipboard while it has the focus. Wine does not show X11 that change of focus, and
    // does not always pass on so short a change of the clipboard.
    until("the prompt is on the clipboard, or relay has ended", || {
        clipboard("UTF8_STRING").contains("Second") || running.child.try_wait().unwrap().is_some()
    });
    let typed = "0123456789".repeat(4);
    xdotool(&format!("type --delay 30 {typed}"));
    running.wait().exits(0);
    assert_eq!(own.text(&sandbox), typed);
    // Under Wine, typing through X11 can make the paste itself miss. No typed key may be in the app either way.
    assert!([PROMPT, ""].contains(&notepad.text(&sandbox).as_str()));
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn nothing_is_pasted_unseen_unless_the_profile_allows_it() {
    let sandbox = Sandbox::new();
    let notepad = Notepad::open(&sandbox);
    let sandbox = notepad.app(sandbox, json!({"composer": {"role": "textbox"}}));
    let refused = start(&sandbox, &["send", "pad", PROMPT]).wait().says("no accessibility tree");
    assert_ne!(refused.code, Some(0));
    assert_eq!(notepad.text(&sandbox), "");
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn a_prompt_on_the_clipboard_is_marked_for_neither_history_nor_the_cloud() {
    let sandbox = Sandbox::new();
    copy(&sandbox, "earlier");
    let sandbox = sandbox.script(r#"let only = seat("only", "human"); only.ask("Carry this");"#);
    let mut console = Terminal::start(&wine(&sandbox, &["run", "test.rhai"]));
    until("the prompt is on the clipboard", || clipboard("UTF8_STRING").contains("Carry this"));
    // Wine offers Windows' clipboard formats to X11 by name, once asked for the list. The value is a zero DWORD.
    for format in ["CanIncludeInClipboardHistory", "CanUploadToCloudClipboard"] {
        until(format, || clipboard("TARGETS").contains(format) && clipboard(format) == "\0\0\0\0");
    }
    console.press("\x03").exits(130);
    until("the clipboard is back", || clipboard("UTF8_STRING") == "earlier");
}
