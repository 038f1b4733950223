//! The person's clipboard, which relay borrows twice in every turn.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use serde_json::json;

use super::{
    PROMPT, assert_answered, assert_exact, ended, start_send,
    support::{ChatPage, sandbox, xdotool},
};
use crate::harness::until;

fn xclip(format: &str) -> Command {
    let mut command = Command::new("xclip");
    command.args(["-selection", "clipboard", "-target", format]).stderr(Stdio::null());
    command
}

pub fn held(format: &str) -> Vec<u8> {
    xclip(format).arg("-out").output().unwrap().stdout
}

pub fn copy(format: &str, bytes: &[u8]) {
    let mut child = xclip(format).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(bytes).unwrap();
    child.wait().unwrap();
    until("it is copied", || held(format) == bytes);
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn whatever_it_held_is_there_after_relay_has_exited() {
    let page = ChatPage::open(json!({}));
    let image: Vec<u8> = (0..3_000_000u32).map(|index| (index % 251) as u8).collect();
    for (format, bytes) in
        [("UTF8_STRING", "私の\r\ntext".as_bytes()), ("text/html", b"<b>mine</b>"), ("image/png", &image)]
    {
        copy(format, bytes);
        assert_exact(&page, PROMPT);
        assert!(
            held(format) == bytes,
            "{format} is gone, leaving {}",
            String::from_utf8_lossy(&held("TARGETS"))
        );
    }
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn an_app_that_reads_it_late_still_gets_the_prompt() {
    copy("UTF8_STRING", b"private");
    assert_exact(&ChatPage::open(json!({"readsLate": 1500})), PROMPT);
    assert_eq!(held("UTF8_STRING"), b"private");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn what_the_person_copies_during_a_turn_is_kept_and_not_forwarded() {
    let page = ChatPage::open(json!({"showsLate": 700}));
    copy("UTF8_STRING", b"older");
    let sandbox = sandbox(&[("chat", &page)]);
    let running = start_send(&sandbox, PROMPT);
    page.await_event("pasting");
    copy("UTF8_STRING", b"newer");
    assert_answered(&ended(&sandbox, running), &page.replies().concat());
    assert_eq!(held("UTF8_STRING"), b"newer");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_stop_during_copy_puts_it_back() {
    let page = ChatPage::open(json!({"copiesLate": 1000}));
    copy("UTF8_STRING", b"mine");
    let sandbox = sandbox(&[("chat", &page)]);
    let running = start_send(&sandbox, PROMPT);
    page.await_event("copying");
    sandbox.relay(&["stop"]).exits(0);
    running.wait().exits(130);
    page.await_event("copied");
    assert_eq!(held("UTF8_STRING"), b"mine");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_paste_by_the_person_during_relay_s_copy_gives_their_text() {
    let (page, own) = (ChatPage::open(json!({"copiesLate": 500})), ChatPage::open(json!({})));
    own.run(json!([{"focus": null}]));
    copy("UTF8_STRING", b"mine");
    let sandbox = sandbox(&[("chat", &page)]);
    let running = start_send(&sandbox, PROMPT);
    page.await_event("copying");
    xdotool("key ctrl+v");
    assert_answered(&ended(&sandbox, running), &page.replies().concat());
    assert_eq!(own.await_event("pasted")["detail"], "mine");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn two_processes_take_turns_with_it() {
    let pages = [(); 2].map(|()| ChatPage::open(json!({"readsLate": 300})));
    copy("UTF8_STRING", b"mine");
    // Cron gives a process another folder than the login's, or none.
    let sandboxes = pages.each_ref().map(|page| {
        let sandbox = sandbox(&[("chat", page)]);
        let folder = sandbox.work().display().to_string();
        sandbox.env("XDG_RUNTIME_DIR", folder)
    });
    let running = [start_send(&sandboxes[0], "Prompt 0"), start_send(&sandboxes[1], "Prompt 1")];
    for (number, running) in running.into_iter().enumerate() {
        assert_answered(&ended(&sandboxes[number], running), &pages[number].replies().concat());
        assert_eq!(pages[number].prompts(), [format!("Prompt {number}")]);
    }
    assert_eq!(held("UTF8_STRING"), b"mine");
}
