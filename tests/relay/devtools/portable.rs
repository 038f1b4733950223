//! What needs only a headless Chrome or Chromium, on any system. `RELAY_TEST_BROWSER` names the program.

use std::collections::BTreeSet;

use relay::desktop::trace::StepOutcome;
use serde_json::{Value, json};

use super::browser::{Browser, trace_flag};
use crate::{
    desktop::{
        PROMPT, assert_answered, assert_matches_pages, assert_unanswered, ended, support::ChatSite,
        traces::assert_replays,
    },
    harness::{Running, Sandbox, column, eventually, until},
};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff\x00\x80";
const PDF: &[u8] = b"%PDF-1.7\n\xe2\xe3";
const SIGN_IN: &str = r#"<title>Sign in</title><input type="email" aria-label="Email"><button>Send</button>"#;

fn open(options: Value) -> (Browser, ChatSite, Sandbox) {
    let (browser, site) = (Browser::headless(), ChatSite::serve(options));
    let sandbox = browser.sandbox(&[("chat", &site)]);
    (browser, site, sandbox)
}

fn start(sandbox: &Sandbox, arguments: &[&str]) -> Running {
    let trace = trace_flag();
    sandbox.spawn(&[arguments, &["--submit", "--json"], &Vec::from_iter(trace.as_deref())].concat())
}

fn send(sandbox: &Sandbox, more: &[&str]) -> Running {
    start(sandbox, &[&["send", "chat", PROMPT, "--wait"], more].concat())
}

fn asking(sandbox: Sandbox) -> Sandbox {
    sandbox.script(&format!("seat(\"only\", \"chat\").ask({});", json!(PROMPT)))
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn one_site_fills_both_seats_and_the_person_s_own_tab_is_not_touched() {
    let (browser, site, sandbox) = open(json!({"markdownPrompts": true}));
    browser.ask("Target.createTarget", json!({"url": site.url()}));
    site.await_event("ready");
    let persons = browser.tabs(&site.url()).remove(0);
    let debate =
        ["run", "debate.rhai", "猫 or dogs?", "--seat=pro=chat", "--seat=con=chat", "--set=rounds=2"];
    let run = start(&sandbox, &debate).wait().exits(0).json();

    let (submissions, replies, mut pairs) = (site.submissions(), site.replies(), BTreeSet::new());
    for turn in run["turns"].as_array().unwrap() {
        let place = replies.iter().position(|reply| turn["reply"] == *reply).unwrap();
        assert_eq!(submissions[place]["text"], turn["prompt"]);
        pairs.insert((turn["seat"].to_string(), submissions[place]["tab"].to_string()));
    }
    let tabs: BTreeSet<_> = pairs.iter().map(|(_, tab)| tab).collect();
    assert_eq!((pairs.len(), tabs.len(), replies.len(), browser.tabs(&site.url()).len()), (2, 2, 5, 3));
    let marks =
        "Object.getOwnPropertySymbols(globalThis).filter((key) => key.description.includes('relay')).length";
    assert_eq!(browser.evaluate(&persons, marks), 0);
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn four_seats_are_at_work_at_once() {
    let (browser, sites) = (Browser::headless(), [(); 4].map(|()| ChatSite::serve(json!({}))));
    let apps: Vec<_> = ["a", "b", "c", "d"].into_iter().zip(&sites).collect();
    sites.iter().for_each(|site| _ = site.answers(json!([{"hold": null}, {"say": site.url()}])));
    let sandbox = browser.sandbox(&apps);
    let running = start(&sandbox, &["send", "a,b,c,d", PROMPT]);
    sites.iter().for_each(|site| _ = site.await_event("holding"));
    sites.iter().for_each(|site| site.run(json!([{"release": null}])));
    assert_matches_pages(&running.wait().exits(0).json(), &apps);
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_loopback_address_names_the_browser_too() {
    let (browser, site, sandbox) = open(json!({}));
    let mut profile = browser.profile(&site);
    profile["devtools"] = format!("localhost:{}", browser.port).into();
    let sandbox = sandbox.apps(json!({ "chat": profile }));
    assert_answered(&ended(&sandbox, send(&sandbox, &[])), &site.replies().concat());
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn files_arrive_whole_through_the_file_input_or_else_by_paste() {
    let browser = Browser::headless();
    for way in ["input", "paste"] {
        let site = ChatSite::serve(json!({"files": way}));
        let sandbox = browser.sandbox(&[("chat", &site)]);
        sandbox.write("shots/画面 1.png", PNG);
        sandbox.write("spec.pdf", PDF);
        let running = send(&sandbox, &["--file", "shots/画面 1.png", "--file", "spec.pdf"]);
        assert_answered(&ended(&sandbox, running), &site.replies().concat());
        let mut files = site.submissions()[0]["files"].as_array().unwrap().clone();
        files.sort_by_key(|file| file["type"].to_string());
        let pdf = json!({"name": "spec.pdf", "type": "application/pdf", "bytes": PDF});
        assert_eq!(files, [pdf, json!({"name": "画面 1.png", "type": "image/png", "bytes": PNG})]);
    }
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_prompt_does_not_go_without_its_file() {
    let browser = Browser::headless();
    for (way, cause) in [
        ("ignored", "did not take shot.png"),
        ("dropped", "did not take shot.png"),
        ("too large", "That file is too large"),
    ] {
        let site = ChatSite::serve(json!({"files": way}));
        let sandbox = browser.sandbox(&[("chat", &site)]);
        sandbox.write("shot.png", PNG);
        send(&sandbox, &["--file", "shot.png"]).wait().exits(1).says(cause);
        assert!(site.prompts().is_empty());
    }
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_killed_run_reads_its_reply_from_the_same_tab() {
    let (browser, site, sandbox) = open(json!({}));
    site.answers(json!([{"say": "Before,"}, {"hold": null}, {"say": " and after."}]));
    let sandbox = asking(sandbox);
    let running = start(&sandbox, &["run", "test.rhai"]);
    sandbox.await_run(|run| run["turns"][0]["state"] == "delivered");
    drop(running);
    site.run(json!([{"release": null}]));
    assert_matches_pages(&sandbox.relay(&["resume", "last", "--json"]).exits(0).json(), &[("only", &site)]);
    assert_eq!(browser.tabs(&site.url()).len(), 1);
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_killed_run_whose_tab_is_gone_sends_nothing_again() {
    let (browser, site, sandbox) = open(json!({}));
    site.answers(json!([{"hold": null}]));
    let sandbox = asking(sandbox);
    let running = start(&sandbox, &["run", "test.rhai"]);
    sandbox.await_run(|run| run["turns"][0]["state"] == "delivered");
    site.await_event("holding");
    drop(running);
    browser.ask("Target.closeTarget", json!({"targetId": browser.tabs(&site.url())[0]["targetId"]}));
    until("the tab closes", || browser.tabs(&site.url()).is_empty());
    sandbox.relay(&["resume", "last"]).exits(1).says("that had the conversation is gone");
    assert_eq!(site.prompts().len(), 1);
}

/// Has `mishap` befall a tab in mid-reply.
#[track_caller]
fn assert_cut_off(cause: &str, mishap: impl FnOnce(&Browser, &Value)) {
    let (browser, site, sandbox) = open(json!({}));
    site.answers(json!([{"say": "It began"}, {"wait": 1500}, {"hold": null}]));
    let running = send(&sandbox, &[]);
    site.await_event("holding");
    mishap(&browser, &browser.tabs(&site.url())[0]);
    let turn = ended(&sandbox, running);
    assert_unanswered(&turn, "partial", cause);
    assert_eq!((&turn["reply"], site.prompts().len()), (&json!("It began"), 1));
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_tab_that_closes_or_crashes_gives_no_answer() {
    assert_cut_off("closed", |browser, tab| {
        _ = browser.ask("Target.closeTarget", json!({"targetId": tab["targetId"]}))
    });
    assert_cut_off("crashed", |browser, tab| _ = browser.ask_tab(tab, "Page.crash", json!({})));
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_browser_that_quits_gives_no_answer() {
    assert_cut_off("open the conversation again", |browser, _| _ = browser.ask("Browser.close", json!({})));
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_tab_that_goes_to_another_site_is_neither_read_nor_written() {
    let twin = ChatSite::serve(json!({"history": 2}));
    assert_cut_off("the tab has left", |browser, tab| {
        _ = browser.ask_tab(tab, "Page.navigate", json!({"url": twin.url()}))
    });

    let (_browser, site, sandbox) = open(json!({}));
    let script = r#"let only = seat("only", "chat"); only.ask("One"); approve("Go on?"); only.ask("Two");"#;
    let sandbox = sandbox.script(script);
    sandbox.run(&["--submit", "--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"][0]["kind"] == "approve");
    let loads = twin.events("ready").len();
    site.run(json!([{"go": twin.url()}]));
    until("the other site has loaded", || twin.events("ready").len() > loads);
    sandbox.relay(&["approve", "last"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"].to_string().contains("the tab has left"));
    sandbox.relay(&["stop"]).exits(0);
    assert_eq!((site.prompts().len(), twin.events("pasting").len()), (1, 0));
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_sign_in_page_is_left_to_the_person() {
    let (browser, site, sandbox) = open(json!({}));
    site.shows(Some(SIGN_IN));
    let sandbox = asking(sandbox);
    sandbox.run(&["--submit", "--detach"]).exits(0);
    sandbox.await_run(|run| {
        run["waiting_for"].to_string().contains(r#"Sign in or answer what it asks in the tab \"Sign in\""#)
    });
    let tab = eventually("relay lets go of the tab", || {
        browser.tabs(&site.url()).pop().filter(|tab| tab["attached"] == false)
    });
    assert_eq!(browser.evaluate(&tab, "document.querySelector('input').value"), "");
    site.shows(None);
    browser.ask_tab(&tab, "Page.reload", json!({}));
    assert_matches_pages(&sandbox.await_run(|run| run["ending"] == "finished"), &[("only", &site)]);
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_profile_that_does_not_fit_falls_back_to_the_person() {
    let (_browser, site, sandbox) = open(json!({"profile": {"composer": {"name": "Another label"}}}));
    let sandbox = asking(sandbox);
    sandbox.run(&["--submit", "--detach"]).exits(0);
    let run = sandbox.await_run(|run| run["waiting_for"][0]["kind"] == "paste");
    assert!(run["waiting_for"].to_string().contains("there is no composer in the tab"), "{run:#}");
    sandbox.relay_with_input(&["reply", "last"], "By hand.").exits(0);
    sandbox.await_run(|run| run["turns"][0]["reply"] == "By hand.");
    sandbox.relay(&["stop"]).exits(0);
    assert!(site.prompts().is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn doctor_and_inspect_send_nothing_and_leave_no_tab() {
    let (browser, site, sandbox) = open(json!({"history": 2}));
    sandbox.relay(&["doctor"]).exits(0).prints("listens");
    assert!(site.events("ready").is_empty());
    let checks = sandbox.relay(&["doctor", "chat", "--json"]).exits(0).json();
    let working: Value =
        checks.as_array().unwrap().iter().filter(|check| check["ready"] == true).cloned().collect();
    assert_eq!(
        column(&working, "name")[..7],
        ["window", "tree", "composer", "paste", "send", "reply", "copy"]
    );
    let tree = sandbox.relay(&["inspect", "chat"]).exits(0).prints("<- composer").prints("<- reply").stdout;
    assert!(!tree.contains("Earlier"), "{tree}");
    site.shows(Some(SIGN_IN));
    sandbox.relay(&["doctor", "chat"]).exits(1).prints("sign in");
    until("the tabs close", || browser.tabs(&site.url()).is_empty());
    assert!(site.prompts().is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_learnt_profile_works_and_its_trace_replays() {
    let (browser, site, sandbox) = open(json!({}));
    let (sandbox, folder) = (sandbox.apps(json!({})), browser.folder.to_str().unwrap());
    sandbox
        .relay(&["learn", "chat", "--devtools", folder, "--url", &site.url(), "--submit"])
        .exits(0)
        .says("restrict automated use");
    assert_eq!(column(&site.submissions(), "tab").into_iter().collect::<BTreeSet<_>>().len(), 1);
    let running = sandbox.spawn(&["send", "chat", PROMPT, "--submit", "--wait", "--trace", "trace.jsonl"]);
    assert_answered(&ended(&sandbox, running), &site.replies()[3]);
    let trace = sandbox.read("trace.jsonl");
    assert!(matches!(assert_replays("the send", &trace)[..], [StepOutcome::Answered(_)]));
    assert!(
        trace.contains("DevTools of") && !trace.contains("127.0.0.1") && !trace.contains("私の"),
        "{trace}"
    );
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_reply_with_a_frame_that_cannot_be_read_goes_to_the_person() {
    let (_browser, site, sandbox) = open(json!({}));
    site.answers(json!([{"say": "Here it is."}, {"frame": "The plan"}, {"wait": 300}]));
    assert_unanswered(&ended(&sandbox, send(&sandbox, &[])), "partial", "the document \"The plan\"");
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn each_way_of_copying_gives_the_reply() {
    let browser = Browser::headless();
    for way in ["write", "selection", "event"] {
        let site = ChatSite::serve(json!({"copiesBy": way}));
        let sandbox = browser.sandbox(&[("chat", &site)]);
        let turn = ended(&sandbox, send(&sandbox, &[]));
        assert_answered(&turn, &site.replies().concat());
        assert_eq!(turn["notes"], json!([]), "{way}");
    }
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_guest_s_chat_gets_no_prompt() {
    let (_browser, site, sandbox) = open(json!({"profile": {"signed_out": {"name": "New chat"}}}));
    send(&sandbox, &[]).wait().exits(1).says("you are not signed in");
    assert!(site.events("pasting").is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn the_next_prompt_goes_to_no_other_conversation() {
    let browser = Browser::headless();
    for (is_closed, cause) in [(false, "no longer shows the seat's"), (true, "conversation is gone")] {
        let site = ChatSite::serve(json!({}));
        let script =
            r#"let only = seat("only", "chat"); only.ask("One"); approve("Go on?"); only.ask("Two");"#;
        let sandbox = browser.sandbox(&[("chat", &site)]).script(script);
        sandbox.run(&["--submit", "--detach"]).exits(0);
        sandbox.await_run(|run| run["waiting_for"][0]["kind"] == "approve");
        if is_closed {
            browser.ask("Target.closeTarget", json!({"targetId": browser.tabs(&site.url())[0]["targetId"]}));
            until("the tab closes", || browser.tabs(&site.url()).is_empty());
        } else {
            site.run(json!([{"switchChat": []}, {"count": null}]));
            site.await_event("count");
        }
        sandbox.relay(&["approve", "last"]).exits(0);
        sandbox.await_run(|run| run["waiting_for"].to_string().contains(cause));
        sandbox.relay(&["stop"]).exits(0);
        assert_eq!(site.events("pasting").len(), 1);
    }
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn after_a_resume_too_the_next_prompt_goes_only_to_the_seat_s_conversation() {
    let (_browser, site, sandbox) = open(json!({}));
    site.answers(json!([{"say": "Cats, since they keep themselves clean."}]));
    let script = r#"let only = seat("only", "chat"); only.ask("One"); approve("Go on?"); only.ask("Two");"#;
    let sandbox = sandbox.script(script);
    let stop_when_waiting_for = |what: &str| {
        sandbox.await_run(|run| run["waiting_for"].to_string().contains(what));
        sandbox.relay(&["stop"]).exits(0);
        sandbox.await_run(|run| run["ending"] == "stopped");
    };
    sandbox.run(&["--submit", "--detach"]).exits(0);
    stop_when_waiting_for("Go on?");
    // An earlier run of the same script had the same prompt.
    let other = json!([{"from": "person", "text": "One"}, {"from": "app", "text": "Dogs, of course."}]);
    site.run(json!([{"switchChat": other}, {"count": null}]));
    site.await_event("count");
    sandbox.relay(&["resume", "last", "--submit", "--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"][0]["kind"] == "approve");
    sandbox.relay(&["approve", "last"]).exits(0);
    stop_when_waiting_for("no longer shows the seat's");
    assert_eq!(site.events("pasting").len(), 1);

    site.run(json!([{"switchChat": null}]));
    sandbox.relay(&["resume", "last", "--submit", "--resend"]).exits(0);
    assert_eq!(site.prompts()[..2], ["One", "Two"]);
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn an_error_that_follows_the_end_by_a_moment_is_seen() {
    let (_browser, site, sandbox) = open(json!({}));
    let error = json!([{"notice": ["alert", "Network error"]}]);
    for delayed in [json!({"later": [110, error]}), json!({"afterRequest": error})] {
        site.answers(json!([{"say": "It began."}, {"wait": 1200}, delayed]));
        assert_unanswered(&ended(&sandbox, send(&sandbox, &[])), "partial", "Network error");
    }
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_run_in_the_background_closes_its_tabs_unless_they_may_be_wanted() {
    let browser = Browser::headless();
    for (is_used, is_stopped) in [(false, false), (true, false), (false, true)] {
        let site = ChatSite::serve(json!({}));
        let sandbox = browser
            .sandbox(&[("chat", &site)])
            .script(r#"seat("only", "chat").ask("One"); approve("Go on?");"#);
        sandbox.run(&["--submit", "--detach"]).exits(0);
        sandbox.await_run(|run| run["waiting_for"][0]["kind"] == "approve");
        if is_used {
            let key = json!({"type": "keyDown", "key": "PageUp"});
            browser.ask_tab(&browser.tabs(&site.url())[0], "Input.dispatchKeyEvent", key);
        }
        sandbox.relay(&[if is_stopped { "stop" } else { "approve" }, "last"]).exits(0);
        sandbox.await_run(|run| run["ending"] == if is_stopped { "stopped" } else { "finished" });
        let kept = usize::from(is_used || is_stopped);
        until("only a tab that may be wanted is open", || browser.tabs(&site.url()).len() == kept);
    }
}
