//! What agents and desktop apps need from a person is shown on the page, and answered there.

use serde_json::{Value, json};

use super::{ended, served::Served};
use crate::harness::Sandbox;

const SEND: [&str; 6] = ["run", "test.rhai", "--detach", "--set", "topic=<b>どう思う？</b>", "--json"];

fn with_app(app: &str, sandbox: Sandbox) -> Sandbox {
    sandbox.script(&format!(r#"seat("a", "{app}", #{{ fresh: false }}).ask(input("topic"));"#))
}

/// The run and its page, once request `id` is open.
fn asking(sandbox: &Sandbox, page: &Served, id: u32) -> (Value, super::served::Answer) {
    let run = sandbox.await_run(|run| run["waiting_for"][0]["id"] == id);
    let view = page.get(&format!("/runs/{}", run["run"].as_str().unwrap()));
    (run, view)
}

#[test]
fn a_prompt_for_a_window_that_is_not_there_is_carried_by_hand() {
    let absent = json!({ "route": "desktop", "window": { "title": "No such chat" }, "composer": { "role": "textbox" } });
    let sandbox = with_app("chat", Sandbox::new().apps(json!({ "chat": absent })));
    let page = Served::start(&sandbox, &[]);
    sandbox.relay(&SEND).exits(0);
    let (run, view) = asking(&sandbox, &page, 1);
    assert_eq!(run["waiting_for"][0]["kind"], "paste");
    view.is(200, "Copy the prompt").is(200, "&#60;b&#62;どう思う？");
    page.post("/runs/last/answer", "request=1&reply=carried").is(200, "");
    asking(&sandbox, &page, 2);
    page.post("/runs/last/answer", "request=2&reply=the+summary").is(200, "");
    let run = ended(&sandbox);
    assert_eq!([&run["turns"][0]["reply"], &run["summary"]["text"]], ["carried", "the summary"]);
}

/// An `agy` that logs each prompt. With `breaks`, its first reply ends half way.
#[cfg(unix)]
fn agent(breaks: bool) -> Sandbox {
    let half = json!({ "event": "step_update", "step_update": { "step_type": "agent_response", "text_delta": "Half of it" } });
    let whole = json!({ "event": "result", "result": { "conversation_id": "c", "status": "SUCCESS", "response": "Whole" } });
    let sandbox = Sandbox::new();
    let shell = format!(
        r#"echo '{{"event": "init", "conversation_id": "c"}}'
        while read -r line; do
            printf '%s\n' "$line" >> '{log}'
            if {breaks} && [ "$(wc -l < '{log}')" -eq 1 ]; then echo '{half}'; exit; fi
            echo '{whole}'
        done"#,
        log = sandbox.work().join("log").display()
    );
    sandbox.write(sandbox.home().join("agent.sh"), shell);
    with_app(
        "agent",
        sandbox.apps(json!({ "agent": { "route": "agent", "agent": "agy", "command": ["sh", "agent.sh"] } })),
    )
}

#[test]
#[cfg(unix)]
fn a_prompt_from_an_mcp_client_reaches_an_agent_only_if_the_page_approves() {
    for (approved, ending, prompts) in [(false, "failed", 0), (true, "finished", 1)] {
        let sandbox = agent(false);
        let (page, mut client) = (Served::start(&sandbox, &[]), crate::mcp::Session::start(&sandbox, &[]));
        client.call("send_prompt_to_app", json!({ "app": "agent", "prompt": "Read the plan" }));
        asking(&sandbox, &page, 1).1.is(200, "An MCP client wants").is(200, "<code>Read the plan");
        assert_eq!(sandbox.read("log"), "");
        page.post("/runs/last/answer", &format!("request=1&approved={approved}")).is(200, "");
        assert_eq!(ended(&sandbox)["ending"], ending);
        assert_eq!(sandbox.read("log").matches("Read the plan").count(), prompts);
    }
}

#[test]
#[cfg(unix)]
fn an_agent_that_dies_in_its_reply_is_asked_again_or_answered_for() {
    for (action, form, reply, prompts) in
        [("resume", "step=resend&turns=1", "Whole", 2), ("answer", "request=1&reply=Mine", "Mine", 1)]
    {
        let sandbox = agent(true);
        let page = Served::start(&sandbox, &[]);
        sandbox.relay(&SEND).exits(0);
        asking(&sandbox, &page, 1)
            .1
            .is(200, "Half of it")
            .is(200, "without a reply")
            .is(200, "Send it again");
        page.post(&format!("/runs/last/{action}"), form).is(200, "");
        let run = sandbox.await_run(|run| run["ending"] == "finished");
        assert_eq!(crate::harness::column(&run["turns"], "reply").last(), Some(&reply));
        let log = sandbox.read("log");
        assert_eq!(
            log.lines().filter(|line| line.ends_with(r#"どう思う？</b>"}}"#)).count(),
            prompts,
            "{log}"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "live: run by .ci/live/page"]
fn on_a_desktop_the_page_asks_for_send_until_it_is_pressed() {
    use crate::desktop::support::{ChatPage, activate, desktop, press_enter, sandbox};

    let chat = ChatPage::open(json!({}));
    let sandbox = with_app("chat", sandbox(&[("chat", &chat)]).safety(json!({})));
    let page = Served::start(&sandbox, &[]);
    sandbox.relay(&SEND).exits(0);
    sandbox.await_run(|run| run["waiting_for"][0]["kind"] == "act");
    let mut browser = super::browser::Browser::open(&page.address("/runs/last"));
    browser.sees("#request-1", "Press Send in chat");
    let other = ChatPage::open(json!({}));
    activate(other.window.id);
    browser.choose("Bring it to the front");
    crate::harness::until("the chat is in front", || {
        desktop().focused_window().unwrap() == Some(chat.window.id)
    });
    assert_eq!(chat.prompts(), [""; 0]);
    chat.answers(json!([{ "say": "From the window." }]));
    press_enter(chat.window.id);
    browser.sees(".turn .prose", "From the window.");

    browser.sees("#request-2", "Or paste the reply yourself");
    assert_eq!(browser.count("#request-1"), 0);
    browser.fill("reply", "My own summary");
    browser.choose("Give the reply");
    browser.sees("#summary", "My own summary");
    assert_eq!((ended(&sandbox)["ending"].as_str(), chat.prompts().len()), (Some("finished"), 1));
}
