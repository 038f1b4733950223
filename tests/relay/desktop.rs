//! The desktop route, against chat pages in a real browser.

#[cfg(target_os = "linux")]
pub mod clipboard;
mod composer;
mod editors;
mod ending;
#[cfg(target_os = "linux")]
pub mod focus;
#[cfg(target_os = "linux")]
mod measure;
mod person;
mod reading;
mod replies;
pub mod support;
pub mod traces;

use serde_json::{Value, json};

use self::support::{ChatPage, ChatSite, sandbox};
use crate::{
    devtools::browser::trace_flag,
    harness::{Output, Running, Sandbox, column},
};

pub const PROMPT: &str = "Is this **exact**?\n\n\t日本語 <b> & `code`\n\nLast line.";

/// A sandbox whose script asks the page, as the app `chat`, each of these prompts.
fn asking(page: &ChatPage, prompts: &[&str]) -> Sandbox {
    let asks: String = prompts.iter().map(|prompt| format!("seat.ask({});\n", json!(prompt))).collect();
    sandbox(&[("chat", page)]).script(&format!("let seat = seat(\"only\", \"chat\");\n{asks}"))
}

/// Starts one turn with no summary after it.
pub fn start_send(sandbox: &Sandbox, prompt: &str) -> Running {
    let trace = trace_flag();
    sandbox.spawn(
        &[&["send", "chat", prompt, "--submit", "--wait", "--json"][..], &Vec::from_iter(trace.as_deref())]
            .concat(),
    )
}

#[track_caller]
fn send(page: &ChatPage, prompt: &str) -> Value {
    let sandbox = sandbox(&[("chat", page)]);
    ended(&sandbox, start_send(&sandbox, prompt))
}

/// The turn, once `running` has ended in any way.
#[track_caller]
pub fn ended(sandbox: &Sandbox, running: Running) -> Value {
    let Output { stderr, .. } = running.wait();
    let mut turn = sandbox.last()["turns"][0].clone();
    turn["stderr"] = stderr.into();
    turn
}

#[track_caller]
pub fn assert_answered(turn: &Value, reply: &str) {
    assert_eq!((&turn["state"], &turn["reply"]), (&json!("answered"), &json!(reply)), "{turn:#}");
}

#[track_caller]
pub fn assert_unanswered(turn: &Value, state: &str, cause: &str) {
    assert_eq!(turn["state"], state, "{turn:#}");
    assert!(turn["problem"].as_str().unwrap_or_default().contains(cause), "{turn:#}");
}

/// Sends a prompt, and checks it and the reply against what the page saw and showed.
#[track_caller]
fn assert_exact(page: &ChatPage, prompt: &str) -> Value {
    let sent = page.prompts().len();
    let turn = send(page, prompt);
    assert_eq!(page.prompts()[sent..], [prompt], "{turn:#}");
    assert_answered(&turn, page.replies().last().unwrap());
    turn
}

/// Checks a whole run, summary included, against what the pages saw and showed.
#[track_caller]
pub fn assert_matches_pages(run: &Value, pages: &[(&str, &ChatSite)]) {
    let mut summary = None;
    for (seat, page) in pages {
        let turns: Value =
            run["turns"].as_array().unwrap().iter().filter(|turn| turn["seat"] == *seat).cloned().collect();
        let (mut prompts, mut replies) = (page.prompts(), page.replies());
        if run["summary"]["turn"]["seat"] == *seat {
            prompts.pop();
            summary = replies.pop();
        }

        assert_eq!(column(&turns, "prompt"), prompts);
        assert_eq!(column(&turns, "reply"), replies);
    }
    if let Some(summary) = summary {
        assert!(run["summary"]["text"] == summary, "only the summary is amiss: {}", run["summary"]["reason"]);
    }
}

pub const DEBATE: [&str; 8] = [
    "run",
    "debate.rhai",
    "猫 or dogs?",
    "--seat=pro=left",
    "--seat=con=right",
    "--submit",
    "--json",
    "--set=rounds=3",
];

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn two_windows_debate_word_for_word() {
    let japanese = json!({"composer": "メッセージ", "send": "送信", "stop": "停止", "reply": "アシスタント", "copy": "コピー"});
    let left = ChatPage::open(json!({"retitles": true, "markdownPrompts": true}));
    let right = ChatPage::open(json!({"labels": japanese, "headings": true}));
    let run = sandbox(&[("left", &left), ("right", &right)]).relay(&DEBATE).exits(0).json();
    assert_eq!((left.prompts().len(), right.prompts().len()), (4, 3));
    assert_matches_pages(&run, &[("pro", &left), ("con", &right)]);
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn seats_asked_at_once_share_the_desktop() {
    let (left, right) = (ChatPage::open(json!({})), ChatPage::open(json!({})));
    let script = r#"ask_all([seat("a", "left"), seat("b", "right")], "Both of you");"#;
    let run =
        sandbox(&[("left", &left), ("right", &right)]).script(script).run(&["--submit"]).exits(0).json();
    assert_matches_pages(&run, &[("a", &left), ("b", &right)]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_desktop_that_cannot_be_driven_is_named() {
    let sandbox = Sandbox::new().apps(json!({"chat": {"route": "desktop", "window": {"title": "Chat"}}}));
    sandbox.relay(&["send", "chat", "hello"]).says("DISPLAY is not set");
    sandbox.env("WAYLAND_DISPLAY", "wayland-0").relay(&["send", "chat", "hello"]).says("Wayland session");
}
