//! The driver on trees shaped as Windows gives them. `.ci/live/uia` runs the other desktop suites that way too.
#![cfg(target_os = "linux")]

use std::{cell::RefCell, fs, rc::Rc, sync::Arc};

use relay::{
    config::app::desktop::Desktop,
    desktop::{
        Chat, Driver, WindowPrompt,
        platform::{self, Role, Window, WindowReader},
    },
    model::{TurnEvent, TurnObserver},
};
use serde_json::{Value, json};

use crate::{
    desktop::support::{ChatPage, desktop, open_window, sandbox},
    harness::{Running, Sandbox, eventually, until},
};

/// Calls, and the elements that they visited.
type Cost = [usize; 2];

thread_local! {
    static METERED: RefCell<Option<(Rc<dyn WindowReader>, Window)>> = RefCell::default();
    static READINGS: RefCell<Vec<Cost>> = RefCell::default();
}

/// Reads the filter's counts whenever the driver asks about a stop, which it does between any two looks.
struct Meter;

impl TurnObserver for Meter {
    fn stopped(&self) -> bool {
        let counts =
            METERED.with_borrow(|metered| metered.as_ref().map(|(reader, window)| reader.provider(window)));
        let counts: Vec<usize> = counts.unwrap().split(' ').filter_map(|word| word.parse().ok()).collect();
        READINGS.with_borrow_mut(|readings| {
            readings.push(counts.try_into().expect("run this through .ci/live/uia"))
        });
        false
    }

    fn signal(&self, _: TurnEvent) {}
}

/// The most that `step` spent between two of those moments.
fn dearest_look(step: impl FnOnce()) -> Cost {
    READINGS.take();
    Meter.stopped();
    step();
    Meter.stopped();
    let readings = READINGS.take();
    [0, 1].map(|kind| readings.windows(2).map(|pair| pair[1][kind] - pair[0][kind]).max().unwrap())
}

/// The dearest look while a prompt is delivered, and while its reply is read.
fn costs(options: Value) -> [Cost; 2] {
    let page = ChatPage::open(options);
    let mut profile = page.profile();
    profile.as_object_mut().unwrap().remove("route");
    let profile: Desktop = serde_json::from_value(profile).unwrap();
    let backend = platform::connect(&profile, None, &|| false).unwrap();
    let mut chat = Chat::open(backend, "chat", &profile, None).unwrap();
    METERED.set(Some((chat.windows.clone(), chat.window.clone())));
    chat.observer = Arc::new(Meter);
    let mut driver = Driver::new(chat);
    // A seat searches the whole window once, for its composer. So the second turn is the one that counts.
    [1, 2].map(|turn| {
        let prompt =
            WindowPrompt { text: format!("Question {turn}"), submit: true, ..WindowPrompt::default() };
        let delivery = dearest_look(|| drop(driver.deliver(&prompt).unwrap()));
        until("the page has answered", || page.events("finished").len() == turn);
        [delivery, dearest_look(|| assert_eq!(driver.reply().ok(), page.replies().pop()))]
    })[1]
}

#[test]
#[ignore = "live: run by .ci/live/uia"]
fn a_look_costs_no_more_in_a_long_thread() {
    for headings in [false, true] {
        let [short, long] = [20, 500].map(|history| costs(json!({"history": history, "headings": headings})));
        eprintln!("calls and visits to deliver and to read: {short:?} with 20 messages, {long:?} with 500");
        // A look may catch the page half drawn. One visit to each message would add 480.
        for (short, long) in short.as_flattened().iter().zip(long.as_flattened()) {
            assert!(*long <= short + 100, "{long} against {short}");
        }
    }
}

#[test]
#[ignore = "live: run by .ci/live/uia"]
fn markup_is_told_without_its_tags() {
    let page = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/tests/relay/uia.html");
    let (window, desktop) = (open_window(page, "Markup"), desktop());
    let reader = desktop.reader();
    let find = |selector: Value| {
        let selectors = [serde_json::from_value(selector).unwrap()];
        reader.find(&[desktop.root(&window).ok()??], &selectors, Some(1)).ok()?.pop()
    };
    let element = |id: &str| eventually("the page is in the tree", || find(json!({"id": id})));
    let (tree, value) =
        (|id| reader.tree(&element(id).node).unwrap(), |id| reader.value(&element(id).node).unwrap());

    let prose = tree("prose");
    assert_eq!(prose.text(), "See one and a link, not x2.\n日本語の出典です。\n• Assistant");
    assert!(prose.walk().all(|tree| tree.element.role != Role::Paragraph), "this is not the filter");
    let link = prose.walk().find(|tree| tree.element.url == "https://example.com/").unwrap();
    let caption = &link.children[0].element;
    assert_eq!(reader.element(&caption.node).as_ref(), Ok(caption));
    let way = [link.element.node.clone(), caption.node.clone()];
    assert_eq!(reader.path(&way[0], &way[1]).unwrap(), way);
    assert_eq!(tree("formula").children[0].element.tag, "math");

    assert!(!find(json!({"role": "textbox", "id": "bare"})).unwrap().disabled);
    let roles = ["scroller", "meter", "spinner"].map(|id| element(id).role);
    assert_eq!(roles, [Role::Group, Role::Other, Role::Progressbar]);
    assert_eq!([value("bare"), value("hinted"), value("widget")], ["one\n\ntwo", "", "let a;\nlet b;"]);
    assert_eq!(
        [tree("widget").element.tag, element("line").tag, element("choice").tag],
        ["div", "input", "select"]
    );
}

fn with_faults(page: &ChatPage) -> Sandbox {
    let sandbox = sandbox(&[("chat", page)]);
    let folder = sandbox.work().display().to_string();
    sandbox.env("RELAY_TEST_UIA_FAULTS", folder)
}

fn send(sandbox: &Sandbox, prompt: &str) -> Running {
    sandbox.spawn(&["send", "chat", prompt, "--submit", "--wait"])
}

#[track_caller]
fn assert_exact(running: Running, page: &ChatPage, prompt: &str) {
    let output = running.wait().exits(0);
    assert_eq!(page.prompts().last().unwrap(), prompt);
    assert_eq!(output.stdout.trim_end(), page.replies().last().unwrap());
}

#[test]
#[ignore = "live: run by .ci/live/uia"]
fn one_slow_call_does_not_end_a_turn() {
    let page = ChatPage::open(json!({"history": 4}));
    page.answers(json!([{"say": "Before,"}, {"hold": null}, {"say": " after."}]));
    let sandbox = with_faults(&page);
    let running = send(&sandbox, "Well?");
    page.await_event("holding");
    let slow = sandbox.write("slow", "");
    until("a call is slow", || !slow.exists());
    page.run(json!([{"release": null}]));
    assert_exact(running, &page, "Well?");
}

#[test]
#[ignore = "live: run by .ci/live/uia"]
fn calls_of_every_kind_may_time_out_once() {
    let page = ChatPage::open(json!({"history": 4, "editor": true}));
    let sandbox = with_faults(&page);
    sandbox.write("flaky", "");
    assert_exact(send(&sandbox, "One\ntwo"), &page, "One\ntwo");
}

#[test]
#[ignore = "live: run by .ci/live/uia"]
fn a_prompt_longer_than_a_value_arrives_whole() {
    let prompt = "長い行です。".repeat(20);
    let prompt = [prompt.as_str(); 40].join("\n");
    for editor in [false, true] {
        let page = ChatPage::open(json!({"editor": editor}));
        assert_exact(send(&sandbox(&[("chat", &page)]), &prompt), &page, &prompt);
    }
}

#[test]
#[ignore = "live: run by .ci/live/uia"]
fn a_locked_screen_is_named_and_waited_out() {
    let page = ChatPage::open(json!({}));
    page.answers(json!([{"say": "Before,"}, {"hold": null}, {"say": " after."}]));
    let sandbox = with_faults(&page).script(r#"seat("only", "chat").ask("Well?");"#);
    let is_named = |run: &Value| run["waiting_for"].to_string().contains("The screen is locked");
    let locked = sandbox.write("locked", "");
    sandbox.relay(&["run", "test.rhai", "--submit", "--detach"]).exits(0);
    sandbox.await_run(is_named);
    assert!(page.prompts().is_empty() && page.draft().is_empty());
    fs::remove_file(&locked).unwrap();

    page.await_event("holding");
    sandbox.await_run(|run| !is_named(run));
    sandbox.write("locked", "");
    sandbox.await_run(is_named);
    page.run(json!([{"release": null}]));
    fs::remove_file(locked).unwrap();
    let run = sandbox.await_run(|run| !run["ending"].is_null());
    assert_eq!(run["turns"][0]["reply"], "Before, after.", "{run:#}");
}

#[test]
#[ignore = "live: run by .ci/live/uia"]
fn a_run_with_nobody_to_unlock_the_screen_says_why_it_ends() {
    let page = ChatPage::open(json!({}));
    let sandbox = with_faults(&page);
    sandbox.write("locked", "");
    send(&sandbox, "Well?").wait().says("The screen is locked");
    assert!(page.prompts().is_empty());
}
