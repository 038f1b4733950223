//! Sharing the window and the screen with the person.

use serde_json::json;

use super::{
    DEBATE, PROMPT, asking, assert_answered, assert_matches_pages, assert_unanswered, ended, start_send,
    support::{ChatPage, activate, desktop, press_enter, sandbox},
};
use crate::harness::{Running, Sandbox, column, until};

/// Starts a turn in `safe` mode, and waits until relay has left the prompt to the person.
fn pasted(page: &ChatPage) -> (Sandbox, Running) {
    let sandbox = sandbox(&[("chat", page)]).safety(json!({}));
    let running = start_send(&sandbox, PROMPT);
    sandbox.await_run(|run| run["turns"][0]["state"] == "pasted");
    (sandbox, running)
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn in_safe_mode_the_person_sends_every_prompt() {
    let (left, right) = (ChatPage::open(json!({"markdownPrompts": true})), ChatPage::open(json!({})));
    let sandbox = sandbox(&[("left", &left), ("right", &right)]).safety(json!({}));
    let running = sandbox.spawn(&DEBATE);
    for (turn, page) in [&left, &right].into_iter().cycle().take(7).enumerate() {
        until("the prompt is pasted", || page.events("pasted").len() > turn / 2);
        assert_eq!(page.prompts().len(), turn / 2);
        press_enter(page.window.id);
    }
    assert_matches_pages(&running.wait().exits(0).json(), &[("pro", &left), ("con", &right)]);
    assert_eq!(column(&left.submissions(), "how"), ["key"; 4]);
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn what_the_person_really_sent_is_recorded() {
    let page = ChatPage::open(json!({}));
    let longer = format!("{PROMPT} Be brief.");
    // With no pause, the edit is over before the tree has shown it.
    for (text, pause) in [(longer.as_str(), 0), ("Quite another question", 0), ("A slow **edit**", 800)] {
        let (sandbox, running) = pasted(&page);
        page.run(json!([{"type": text}, {"wait": pause}, {"submit": null}]));
        let turn = ended(&sandbox, running);
        assert_answered(&turn, page.replies().last().unwrap());
        assert_eq!((&turn["prompt"], &turn["planned_prompt"]), (&json!(text), &json!(PROMPT)));
    }
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn the_first_reply_of_a_chat_may_come_late_and_all_at_once() {
    let page = ChatPage::open(json!({"stop": "never"}));
    page.answers(json!([{"wait": 5000}, {"say": "Yes."}]));
    let (sandbox, running) = pasted(&page);
    press_enter(page.window.id);
    assert_answered(&ended(&sandbox, running), "Yes.");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_prompt_that_the_person_clears_has_no_answer() {
    let page = ChatPage::open(json!({"history": 2}));
    let (sandbox, running) = pasted(&page);
    page.run(json!([{"type": ""}]));
    assert_unanswered(&ended(&sandbox, running), "unknown", "left the composer");
    assert!(page.prompts().is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_covered_window_is_read_and_the_focus_given_back() {
    let (cover, page) = (ChatPage::open(json!({})), ChatPage::open(json!({})));
    super::support::stack(&cover, &page);
    page.answers(json!([{"say": "Before,"}, {"hold": null}, {"say": " and after."}]));
    let sandbox = sandbox(&[("chat", &page)]);
    let running = start_send(&sandbox, PROMPT);
    page.await_event("holding");
    activate(cover.window.id);
    page.run(json!([{"release": null}]));
    assert_answered(&ended(&sandbox, running), "Before, and after.");
    until("the focus is back", || desktop().focused_window().unwrap() == Some(cover.window.id));
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_minimised_window_stays_down_while_the_person_works() {
    use super::support::xdotool;
    let page = ChatPage::open(json!({}));
    page.answers(json!([{"say": "Before,"}, {"hold": null}, {"say": " and after."}]));
    let sandbox = sandbox(&[("chat", &page)]);
    let running = start_send(&sandbox, PROMPT);
    page.await_event("holding");
    xdotool(&format!("sleep 0.3 mousemove 1 1 windowminimize --sync {}", page.window.id.0));
    page.run(json!([{"release": null}]));
    xdotool(&"mousemove 1 1 sleep 0.1 mousemove 2 2 sleep 0.1 ".repeat(15));
    assert!(
        desktop().windows().unwrap().iter().any(|window| window.id == page.window.id && window.minimised)
    );
    assert_answered(&ended(&sandbox, running), "Before, and after.");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_chat_that_ends_in_the_same_prompt_does_not_supply_the_reply() {
    let page = ChatPage::open(json!({}));
    page.answers(json!([{"hold": null}]));
    let sandbox = sandbox(&[("chat", &page)]);
    let running = start_send(&sandbox, PROMPT);
    sandbox.await_run(|run| run["turns"][0]["state"] == "delivered");
    activate(page.window.id);
    let other = json!([{"from": "person", "text": PROMPT}, {"from": "app", "text": "From another day"}]);
    let wiggle = "mousemove 100 100 sleep 0.02 mousemove 102 102 sleep 0.02 ".repeat(25);
    super::support::xdotool(&wiggle);
    page.run(json!([{"switchChat": other}]));
    super::support::xdotool(&wiggle);
    assert_unanswered(&ended(&sandbox, running), "partial", "another chat");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_send_that_the_app_ignores_is_left_to_the_person() {
    let page = ChatPage::open(json!({"ignoresSend": "button"}));
    let sandbox = asking(&page, &[PROMPT]);
    sandbox.run(&["--submit", "--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"].to_string().contains("did not take the prompt"));
    page.run(json!([{"submit": null}]));
    sandbox.await_run(|run| run["turns"][0]["state"] == "answered");
    sandbox.relay(&["stop"]).exits(0);
    assert_eq!(page.prompts(), [PROMPT]);
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn an_image_that_relay_cannot_attach_is_handed_to_the_person_and_holds_the_prompt_back() {
    const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff";
    let page = ChatPage::open(json!({}));
    let sandbox = asking(&page, &[PROMPT]);
    sandbox.write("画面 1.png", PNG);
    sandbox.run(&["--submit", "--detach", "--file", "画面 1.png"]).exits(0);
    let run = sandbox.await_run(|run| run["waiting_for"].to_string().contains("first attach"));
    let question = run["waiting_for"][0]["question"].as_str().unwrap();
    let path = question.split_once("first attach ").unwrap().1.trim_end_matches([')', '.']);
    assert_eq!((std::fs::read(path).unwrap(), page.prompts()), (PNG.to_vec(), vec![]));
    page.run(json!([{"type": run["turns"][0]["prompt"]}, {"submit": null}]));
    assert_matches_pages(&sandbox.await_run(|run| run["ending"] == "finished"), &[("only", &page)]);
}
