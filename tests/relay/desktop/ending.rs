//! Telling when a reply has ended, and when what ended is no reply.

use serde_json::json;

use super::{
    PROMPT, asking, assert_answered, assert_exact, assert_matches_pages, assert_unanswered, ended, send,
    start_send,
    support::{ChatPage, sandbox},
};

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_pause_of_thirty_seconds_is_not_the_end() {
    let page = ChatPage::open(json!({}));
    page.answers(json!([{"say": "Let me think."}, {"wait": 30_000}, {"say": " Done."}]));
    assert_exact(&page, PROMPT);
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_preamble_and_tool_work_lead_up_to_the_answer() {
    let page = ChatPage::open(json!({}));
    page.answers(json!([{"say": "I will look."}, {"tool": "Searched 3 files"}, {"wait": 1200}, {"say": "It is **42**."}]));
    assert_answered(&send(&page, PROMPT), "I will look.\n\nIt is **42**.");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn other_signs_bridge_a_gap_in_stop() {
    let page = ChatPage::open(json!({"history": 2}));
    let swap_back = json!({"send": false});
    for (start, gap, end) in [
        (json!({"wait": 0}), json!({"stop": false}), json!({"stop": true})),
        (json!({"busy": true}), swap_back.clone(), json!({"busy": false})),
        (json!({"notice": ["progressbar", "Working"]}), swap_back.clone(), json!({"clearNotices": null})),
        (json!({"notice": ["paragraph", "Generating…"]}), swap_back.clone(), json!({"clearNotices": null})),
        (json!({"notice": ["status", "Thinking"]}), swap_back, json!({"clearNotices": null})),
    ] {
        page.answers(json!([start, {"say": "First half,"}, {"wait": 600}, gap, {"wait": 1500}, {"say": " second half."}, end]));
        assert_exact(&page, PROMPT);
    }
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn instant_identical_replies_are_each_waited_for() {
    for options in [json!({"stop": "never"}), json!({"stop": "never", "redraw": true})] {
        let page = ChatPage::open(options);
        page.answers(json!([{"say": "Yes."}])).answers(json!([{"say": "Yes."}]));
        page.answers(json!([{"wait": 1500}, {"say": "No."}])).answers(json!([{"say": "Summary."}]));
        let run = asking(&page, &["Again?"; 3]).run(&["--submit"]).exits(0).json();
        assert_matches_pages(&run, &[("only", &page)]);
    }
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn an_app_with_no_stop_is_judged_by_its_other_signs() {
    for options in [json!({"locks": true}), json!({"copy": "late"}), json!({"profile": {"quiet_seconds": 3}})]
    {
        let mut all = json!({"stop": "none"});
        all.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
        let page = ChatPage::open(all);
        page.answers(json!([{"say": "First half,"}, {"wait": 1500}, {"say": " second half."}]));
        assert_exact(&page, PROMPT);
    }
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_reply_that_grows_after_a_long_pause_is_mended_before_the_next_prompt() {
    let (slow, other) = (json!({"stop": "none", "profile": {"quiet_seconds": 1}}), ChatPage::open(json!({})));
    let slow = ChatPage::open(slow);
    slow.answers(json!([{"say": "First half,"}, {"hold": null}, {"say": " second half."}]));
    other.answers(json!([{"hold": null}, {"say": "Meanwhile."}]));
    let script = r#"let a = seat("a", "slow"); let b = seat("b", "other"); a.ask("One"); b.ask("Two"); a.ask("Three");"#;
    let sandbox = sandbox(&[("slow", &slow), ("other", &other)]).script(script);
    let running = sandbox.start(&["--submit"]);
    other.await_event("holding");
    assert_eq!(sandbox.last()["turns"][0]["reply"], "First half,");
    slow.run(json!([{"release": null}]));
    slow.await_event("finished");
    other.run(json!([{"release": null}]));
    running.wait();
    assert_eq!(sandbox.last()["turns"][0]["reply"], "First half, second half.");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn an_error_is_never_the_answer() {
    let page = ChatPage::open(json!({"history": 2}));
    page.answers(json!([{"notice": ["alert", "Usage limit reached"]}]));
    assert_unanswered(&send(&page, "One"), "failed", "Usage limit reached");
    page.answers(json!([{"say": "It began"}, {"wait": 300}, {"notice": ["alert", "Network error"]}]));
    let turn = send(&page, "Two");
    assert_unanswered(&turn, "partial", "Network error");
    assert_eq!(turn["reply"], "It began");
    // Both banners are still up, and belong to earlier turns.
    assert_exact(&page, "Three");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn an_error_dressed_as_a_message_is_not_the_answer() {
    let page = ChatPage::open(json!({"history": 2}));
    for (message, cause) in [
        (json!({"from": "app", "text": "Ask us tomorrow.", "class": "message--error"}), "error message"),
        (json!({"from": "app", "text": "The service is resting.", "bare": true}), "has no Copy button"),
    ] {
        page.answers(json!([{"message": message}]));
        assert_unanswered(&send(&page, PROMPT), "partial", cause);
    }
    drop(page);
    // With no Copy button, only its words tell an error from an answer.
    let page = ChatPage::open(json!({"copy": "none"}));
    page.answers(json!([{"say": "Something went wrong. Try again later."}]));
    assert_unanswered(&send(&page, PROMPT), "partial", "error message");
    page.answers(json!([{"say": "Something went wrong in 1929, when the banks failed."}]));
    assert_exact(&page, "What happened?");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn an_earlier_reply_does_not_stand_in_for_a_missing_one() {
    let page = ChatPage::open(json!({"history": 2}));
    page.answers(json!([{"wait": 1000}]));
    assert_unanswered(&send(&page, PROMPT), "unknown", "no reply came");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_permission_question_goes_to_the_person() {
    let page = ChatPage::open(json!({}));
    let question = json!({"notice": ["alertdialog", "Allow running ls?"]});
    page.answers(json!([{"say": "I need a tool."}, question, {"send": false}, {"hold": null}, {"clearNotices": null}, {"say": " Done."}]));
    let sandbox = asking(&page, &[PROMPT]);
    sandbox.run(&["--submit", "--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"].to_string().contains("Allow running ls?"));
    page.run(json!([{"release": null}]));
    assert_matches_pages(&sandbox.await_run(|run| run["ending"] == "finished"), &[("only", &page)]);
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_reply_cut_off_with_its_page_is_not_the_answer() {
    for (step, cause) in [("reload", "reloaded"), ("close", "closed")] {
        let page = ChatPage::open(json!({}));
        page.answers(json!([{"say": "It began"}, {"wait": 1500}, {step: null}, {"hold": null}]));
        let turn = send(&page, PROMPT);
        assert_ne!(turn["state"], "answered");
        assert!(turn["problem"].as_str().unwrap().contains(cause), "{turn:#}");
    }
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn stop_presses_the_apps_stop_and_sends_nothing_more() {
    let page = ChatPage::open(json!({}));
    page.answers(json!([{"say": "It began"}, {"hold": null}]));
    let sandbox = asking(&page, &["One", "Two"]);
    let running = sandbox.start(&["--submit"]);
    page.await_event("holding");
    sandbox.relay(&["stop"]).exits(0);
    assert_eq!(running.wait().exits(130).json()["summary"]["by"], "relay");
    page.await_event("stopped");
    assert_eq!(
        (page.prompts().len(), page.events("pasted").len(), page.events("dictation").len()),
        (1, 1, 0)
    );
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_crashed_run_awaits_its_reply_without_sending_again() {
    let page = ChatPage::open(json!({"retitles": true, "history": 2}));
    page.answers(json!([{"say": "Before,"}, {"hold": null}, {"say": " and after."}]));
    let sandbox = asking(&page, &[PROMPT]);
    let running = sandbox.start(&["--submit"]);
    sandbox.await_run(|run| run["turns"][0]["state"] == "delivered");
    drop(running);
    page.run(json!([{"release": null}]));
    let run = sandbox.relay(&["resume", "last", "--json"]).exits(0).json();
    assert_matches_pages(&run, &[("only", &page)]);
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_window_serves_one_process_at_a_time() {
    let page = ChatPage::open(json!({}));
    page.answers(json!([{"hold": null}, {"say": "For the first."}]));
    let (first, second) = (sandbox(&[("chat", &page)]), sandbox(&[("chat", &page)]));
    let running = start_send(&first, "First");
    page.await_event("holding");
    start_send(&second, "Second").wait().says("in use by another seat or run");
    page.run(json!([{"release": null}]));
    assert_answered(&ended(&first, running), "For the first.");
    assert_eq!(page.prompts(), ["First"]);
}
