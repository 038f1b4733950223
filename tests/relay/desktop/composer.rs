//! Getting the exact prompt into the right composer, and nowhere else.

use serde_json::json;

use super::{
    PROMPT, asking, assert_answered, assert_exact, assert_matches_pages, ended, send, start_send,
    support::{ChatPage, activate, is_through_devtools, sandbox, stack},
};

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_long_paste_may_become_an_attachment() {
    let page = ChatPage::open(json!({"attachesOver": 1000}));
    for word in ["first ", "second "] {
        let turn = assert_exact(&page, word.repeat(400).trim());
        assert!(turn["notes"].to_string().contains("attachment"), "{turn:#}");
    }
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn an_editor_that_drops_blank_lines_is_on_the_record() {
    let page = ChatPage::open(json!({"editor": true}));
    let turn = send(&page, "One\n\nTwo");
    assert_eq!(page.prompts(), ["One\nTwo"]);
    assert_answered(&turn, &page.replies()[0]);
    assert!(turn["notes"].to_string().contains("blank lines"), "{turn:#}");
    assert_eq!(assert_exact(&page, "One\nTwo")["notes"], json!([]));
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_prompt_that_loses_an_indent_a_line_break_or_a_mark_is_sent_only_if_the_profile_accepts_that() {
    for (drops, key) in [("  ", "spacing"), ("\n", "spacing"), ("__", "markup")] {
        let prompt = "Call __init__ here:\n  now";
        let page = ChatPage::open(json!({"drops": drops}));
        asking(&page, &[prompt]).run(&["--submit"]).exits(1).says("its editor changed");
        assert!(page.prompts().is_empty());
        let page = ChatPage::open(json!({"drops": drops, "profile": {"accept": key}}));
        assert_answered(&send(&page, prompt), &page.replies().concat());
        assert_eq!(page.prompts(), [prompt.replace(drops, "")]);
    }
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_window_serves_one_run_whatever_their_environments() {
    let page = ChatPage::open(json!({}));
    page.answers(json!([{"hold": null}]));
    let (first, second) = (sandbox(&[("chat", &page)]), sandbox(&[("chat", &page)]));
    let _running = start_send(&first, PROMPT);
    page.await_event("holding");
    start_send(&second.env("XDG_RUNTIME_DIR", ""), PROMPT).wait().says("in use by another");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_prompt_that_arrives_cut_short_is_not_sent() {
    let page = ChatPage::open(json!({"truncatesAt": 10}));
    asking(&page, &[PROMPT]).run(&["--submit"]).exits(1).says("does not hold the prompt as written");
    assert!(page.prompts().is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_draft_is_neither_overwritten_nor_sent() {
    let page = ChatPage::open(json!({}));
    page.run(json!([{"type": "My own words"}]));
    assert_eq!(page.draft(), "My own words");
    let sandbox = asking(&page, &[PROMPT]);
    sandbox.run(&["--submit", "--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"].to_string().contains("holds a draft"));
    assert_eq!((page.draft(), page.prompts()), ("My own words".into(), vec![]));
    page.run(json!([{"type": ""}]));
    assert_matches_pages(&sandbox.await_run(|run| run["ending"] == "finished"), &[("only", &page)]);
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn of_two_composers_the_one_beside_send_is_used() {
    assert_exact(&ChatPage::open(json!({"secondComposer": true})), PROMPT);
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn two_composers_that_nothing_tells_apart_get_no_paste() {
    let page =
        ChatPage::open(json!({"secondComposer": true, "profile": {"send": null, "submit_key": "enter"}}));
    let sandbox = sandbox(&[("chat", &page)]);
    start_send(&sandbox, PROMPT).wait().says("more than one text box");
    assert!(page.events("pasted").is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn two_windows_with_one_title_each_keep_their_seat() {
    let (back, front) = (ChatPage::open(json!({"title": "Twin"})), ChatPage::open(json!({"title": "Twin"})));
    stack(&front, &back);
    let script = r#"let a = seat("a", "chat"); let b = seat("b", "chat"); a.ask("To a"); b.ask("To b"); a.ask("To a again");"#;
    let run = sandbox(&[("chat", &back)]).script(script).run(&["--submit"]).exits(0).json();
    // No tab is in front of another.
    let [a, b] =
        if is_through_devtools() && back.prompts().len() > 1 { [&back, &front] } else { [&front, &back] };
    assert_matches_pages(&run, &[("a", a), ("b", b)]);
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn an_overlay_of_the_same_program_is_passed_over() {
    let page = ChatPage::open(json!({"title": "Shared"}));
    let overlay = ChatPage::open(json!({"title": "Shared", "labels": {"composer": "Quick search"}}));
    assert_exact(&page, PROMPT);
    assert!(overlay.events("pasted").is_empty());
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_tool_window_is_passed_over_even_with_the_same_composer() {
    let (page, tool) =
        (ChatPage::open(json!({"title": "Shared"})), ChatPage::open(json!({"title": "Shared"})));
    let (id, kind) = (tool.window.id.0.to_string(), "_NET_WM_WINDOW_TYPE");
    let mark = ["-id", &id, "-f", kind, "32a", "-set", kind, "_NET_WM_WINDOW_TYPE_UTILITY"];
    assert!(std::process::Command::new("xprop").args(mark).status().unwrap().success());
    assert_exact(&page, PROMPT);
    assert!(tool.events("pasted").is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_window_that_takes_the_focus_after_the_paste_gets_no_key() {
    let thief = ChatPage::open(json!({}));
    thief.run(json!([{"type": "Not to be sent"}, {"focus": null}]));
    let page = ChatPage::open(json!({"showsLate": 700, "profile": {"send": null, "submit_key": "enter"}}));
    let sandbox = sandbox(&[("chat", &page)]);
    let running = start_send(&sandbox, PROMPT);
    page.await_event("pasting");
    activate(thief.window.id);
    assert_answered(&ended(&sandbox, running), &page.replies().concat());
    assert_eq!((page.prompts(), thief.prompts()), (vec![PROMPT.into()], vec![]));
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn stop_between_paste_and_submit_sends_nothing() {
    let page = ChatPage::open(json!({"showsLate": 60_000}));
    let sandbox = asking(&page, &[PROMPT]);
    let running = sandbox.start(&["--submit"]);
    page.await_event("pasting");
    sandbox.relay(&["stop"]).exits(0);
    running.wait().exits(130);
    assert!(page.prompts().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_window_with_no_tree_is_pasted_into_only_where_the_profile_allows() {
    let page = ChatPage::open(json!({}));
    page.run(json!([{"focus": null}]));
    let mut profile = page.profile();
    profile["submit_key"] = "enter".into();
    let blind = |profile| {
        let sandbox = sandbox(&[]).apps(json!({"chat": profile}));
        let no_bus = format!("unix:path={}", sandbox.work().join("no-bus").display());
        let sandbox = sandbox.env("AT_SPI_BUS_ADDRESS", no_bus);
        start_send(&sandbox, PROMPT).wait()
    };
    blind(profile.clone()).says("no accessibility tree");
    assert!(page.events("pasted").is_empty());
    profile["blind_paste"] = true.into();
    blind(profile).says("cannot see this turn");
    assert_eq!(page.prompts(), [PROMPT]);
}
