//! `relay learn`.

mod designs;

use serde_json::{Value, json};

use crate::{
    desktop::support::{ChatPage, MARKDOWN, press_enter},
    harness::{Sandbox, column, until},
    real_chat::RealChat,
};

const APPS: &str = "../relay/config/apps.json";

fn in_open_mode() -> Sandbox {
    Sandbox::new().on_desktop().safety(json!({"mode": "open"}))
}

fn saved(sandbox: &Sandbox) -> Value {
    jsonc_parser::parse_to_serde_value(&sandbox.read(APPS), &relay::config::parse_options()).unwrap()
}

#[test]
fn a_seat_cannot_learn() {
    let sandbox = Sandbox::new().env("RELAY_RUN", "abcd1234");
    sandbox.relay(&["learn", "chat", "--window", "Chat"]).exits(2).says("RELAY_RUN");
}

#[test]
fn an_app_on_another_route_is_not_overwritten() {
    Sandbox::new().relay(&["learn", "claude-code", "--window", "Chat"]).exits(2).says("choose another name");
}

#[test]
fn a_title_that_fits_every_window_is_refused() {
    Sandbox::new().relay(&["learn", "chat", "--window", "*"]).exits(2).says("title is empty");
}

#[test]
#[ignore = "live: run by .ci/live/learn"]
fn both_real_uis_are_learnt_and_then_debate() {
    let ((chat, _), sandbox) = (RealChat::open(), in_open_mode());
    for (name, title) in [("llama", "llama-ui"), ("gradio", "gradio")] {
        sandbox.relay(&["learn", name, "--window", title, "--submit"]).exits(0);
        let profile = &saved(&sandbox)[name];
        assert!(["send", "stop", "reply", "copy"].iter().all(|key| profile[key].is_object()), "{profile:#}");
    }
    chat.assert_debate(&sandbox, 1, || {});
}

#[test]
#[ignore = "live: run by .ci/live/learn"]
fn in_safe_mode_a_built_in_profile_is_repaired_and_comments_are_kept() {
    let labels = json!({"composer": "書く", "send": "送る", "stop": "やめる", "reply": "助手の発言:", "copy": "コピー"});
    let page =
        ChatPage::open(json!({"title": "Updated app", "labels": labels, "headings": true, "copy": "hover"}));
    for opening in ["Spring comes first.", "Apples keep well."] {
        page.answers(json!([{"say": opening}, {"wait": 5000}, {"say": format!("\n\n{MARKDOWN}")}]));
    }
    let sandbox = Sandbox::new().on_desktop();
    sandbox.write(APPS, "{\n  // mine\n  \"claude\": { \"quiet_seconds\": 9 /* slow */ },\n}\n");
    let running = sandbox.spawn(&["learn", "claude", "--window", "Updated app", "--submit"]);
    for sent in 0..3 {
        until("relay leaves the prompt to the person", || {
            let is_left = running.stderr().matches("Send it as it is").count() > sent;
            is_left || sent == 2 && sandbox.last()["turns"][0]["state"] == "pasted"
        });
        assert_eq!(page.prompts().len(), sent);
        press_enter(page.window.id);
    }
    running.wait().exits(0);
    assert_eq!(column(&page.submissions(), "how"), ["key"; 3]);
    let (file, profile) = (sandbox.read(APPS), &saved(&sandbox)["claude"]);
    assert!(
        file.contains("// mine") && file.contains("/* slow */") && profile["quiet_seconds"] == 9,
        "{file}"
    );
    assert_eq!(["send", "stop"].map(|key| &profile[key][0]["name"]), ["送る", "やめる"], "{file}");
    assert_eq!((profile.get("copy"), profile.get("harmless")), (None, None), "{file}");

    let sandbox = sandbox.safety(json!({"mode": "open"}));
    let run = sandbox.relay(&["send", "claude", "Hello", "--submit", "--wait", "--json"]).exits(0).json();
    assert_eq!(run["turns"][0]["reply"], page.replies()[3]);
}

#[test]
#[ignore = "live: run by .ci/live/learn"]
fn relay_stop_ends_it_before_the_next_probe() {
    let (page, sandbox) = (ChatPage::open(json!({"title": "Slow app"})), in_open_mode());
    page.answers(json!([{"say": "A start"}, {"hold": null}]));
    let running = sandbox.spawn(&["learn", "chat", "--window", "Slow app", "--submit"]);
    page.await_event("holding");
    sandbox.relay(&["stop"]).exits(0).says("Stopped learn");
    running.wait().exits(130).says("nothing is saved");
    assert_eq!((page.prompts().len(), sandbox.read(APPS)), (1, String::new()));
}

#[test]
#[ignore = "live: run by .ci/live/learn"]
fn a_draft_or_an_unclear_title_gets_no_probe() {
    let pages = ["Twin one", "Twin two"].map(|title| ChatPage::open(json!({"title": title})));
    let (sandbox, page) = (in_open_mode(), &pages[1]);
    let learn = |title| sandbox.relay(&["learn", "chat", "--window", title, "--submit"]).exits(1);
    learn("Twin").says("several windows fit");
    learn("Triplet").says("\"Twin one\"");
    page.run(json!([{"type": "my draft"}]));
    assert_eq!(page.draft(), "my draft");
    learn("Twin two").says("holds a draft");
    assert_eq!((page.draft().as_str(), page.prompts().len()), ("my draft", 0));
}
