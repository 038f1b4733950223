//! What shows only in a browser with a window: consent, the focus, the clipboard, and discarded tabs.

use std::{
    env,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use relay::desktop::platform::{self, Element, Role, Selector, Tree, TreeReader, Window, WindowReader};
use serde_json::{Value, json};

use super::browser::Browser;
use crate::{
    desktop::{
        DEBATE, PROMPT, assert_answered, assert_matches_pages, assert_unanswered, clipboard, ended,
        focus::Terminal,
        start_send,
        support::{ChatSite, desktop, xdotool},
    },
    harness::{Running, Sandbox, eventually, until},
    real_chat::RealChat,
};

const OWN_PAGE: &str = "data:text/html,<title>Mine</title>";

fn with_window(arguments: &[&str], settings: Value) -> (Browser, Window) {
    let browser = Browser::start(&[arguments, &[OWN_PAGE]].concat(), settings);
    (browser, eventually("the browser shows its page", || titled("Mine")))
}

fn listening() -> (Browser, Window) {
    with_window(&["--remote-debugging-port=0"], json!({"internal_only_uis_enabled": true}))
}

/// As after the person has turned remote debugging on at `chrome://inspect`.
fn in_consent_mode() -> Browser {
    let settings = json!({"devtools": {"remote_debugging": {"user-enabled": true}}});
    with_window(&["--force-renderer-accessibility"], settings).0
}

fn titled(start: &str) -> Option<Window> {
    desktop().windows().unwrap().into_iter().find(|window| window.title.starts_with(start))
}

fn dialog_button(label: &str) -> Option<Element> {
    let selector: Selector = serde_json::from_value(json!({"role": "button", "name": label})).unwrap();
    let (desktop, selectors) = (desktop(), [selector]);
    let roots = desktop.windows().unwrap().into_iter().filter_map(|window| desktop.root(&window).ok()?);
    desktop.reader().find(&roots.collect::<Vec<_>>(), &selectors, Some(1)).ok()?.pop()
}

fn answer_consent(label: &str) {
    eventually("the browser asks for consent", || dialog_button(label));
    // The dialog ignores a press that comes too soon after it has opened.
    until("the dialog closes", || {
        let button = dialog_button(label);
        button.iter().for_each(|button| _ = desktop().press(&button.node));
        thread::sleep(Duration::from_millis(300));
        button.is_none()
    });
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn one_allow_serves_every_seat_of_a_run() {
    let (browser, [left, right]) = (in_consent_mode(), [(); 2].map(|()| ChatSite::serve(json!({}))));
    // By its name, as the person's everyday browser is found.
    let sandbox = browser.sandbox(&[]);
    let config = sandbox.user_home().display().to_string();
    std::os::unix::fs::symlink(&browser.folder, sandbox.user_home().join("chromium")).unwrap();
    let mut apps = json!({"left": browser.profile(&left), "right": browser.profile(&right)});
    apps["left"]["devtools"] = "chromium".into();
    let sandbox = sandbox.apps(apps).env("XDG_CONFIG_HOME", config);
    sandbox.relay(&["doctor"]).exits(0).prints("listens");
    assert_eq!(dialog_button("Allow"), None);
    let running = sandbox.spawn(&DEBATE);
    answer_consent("Allow");
    assert_matches_pages(&running.wait().exits(0).json(), &[("pro", &left), ("con", &right)]);
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_refusal_or_a_stop_at_the_consent_dialog_opens_nothing() {
    let (browser, site) = (in_consent_mode(), ChatSite::serve(json!({})));
    let mut by_address = browser.profile(&site);
    by_address["devtools"] = format!("127.0.0.1:{}", browser.port).into();
    let sandbox = browser.sandbox(&[]).apps(json!({"left": by_address, "right": by_address}));
    let running = sandbox.spawn(&DEBATE);
    answer_consent("Cancel");
    running.wait().exits(1).says("refused relay's connection");

    let running = sandbox.spawn(&DEBATE);
    eventually("the browser asks again", || dialog_button("Allow"));
    running.signal(libc::SIGINT);
    running.wait().exits(130);
    assert!(site.events("ready").is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn in_safe_mode_the_tab_is_named_and_comes_forward_only_when_asked() {
    let ((browser, _), site) = (listening(), ChatSite::serve(json!({"title": "Web chat"})));
    let (sandbox, terminal) =
        (browser.sandbox(&[("chat", &site)]).safety(json!({})), Terminal::open(200, 100));
    for by_key in [false, true] {
        let mut relay = sandbox.terminal(&["send", "chat", PROMPT, "--wait"]);
        relay.expect(r#"in the tab "Web chat""#);
        assert_eq!(site.prompts().len(), usize::from(by_key));
        assert!(by_key || terminal.is_in_front() && titled("Mine").is_some());
        if by_key {
            browser.ask("Target.activateTarget", json!({"targetId": browser.tabs("data:")[0]["targetId"]}));
            until("the person's page is in front", || titled("Mine").is_some());
            relay.expect("Press f");
            relay.press("f");
        } else {
            sandbox.relay(&["raise"]).exits(0);
        }
        until("the tab is in front", || {
            titled("Web chat").is_some_and(|tab| desktop().focused_window() == Ok(Some(tab.id)))
        });
        xdotool("key Return");
        let run = sandbox.await_run(|run| run["ending"].is_string());
        assert_answered(&run["turns"][0], site.replies().last().unwrap());
    }
    sandbox.relay(&["raise"]).exits(2).says("no tab or window that waits");
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn with_two_profiles_open_no_account_is_guessed() {
    let ((browser, _), site) = (listening(), ChatSite::serve(json!({})));
    browser.launch(&["--profile-directory=Work", "data:text/html,<title>Work</title>"]).wait().unwrap();
    eventually("the other profile's window opens", || titled("Work"));
    start_send(&browser.sandbox(&[("chat", &site)]), PROMPT).wait().says("several profiles open");
    assert!(site.events("ready").is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn a_discarded_tab_gives_no_answer() {
    let ((browser, _), site) = (listening(), ChatSite::serve(json!({})));
    site.answers(json!([{"say": "It began"}, {"wait": 1500}, {"hold": null}]));
    let sandbox = browser.sandbox(&[("chat", &site)]);
    let running = start_send(&sandbox, PROMPT);
    site.await_event("holding");
    let discards = browser.ask("Target.createTarget", json!({"url": "chrome://discards"}));
    let discard = "(async () => {
        const provider = (await import('./discards.js')).getOrCreateDetailsProvider();
        const tab = (await provider.getTabDiscardsInfo()).infos.find((tab) => tab.tabUrl.startsWith('http'));
        await provider.discardById(tab.id, 0);
        return (await provider.getTabDiscardsInfo()).infos.some((tab) => tab.discardCount > 0);
    })()";
    until("the tab is discarded", || browser.evaluate(&discards, discard) == true);
    assert_unanswered(&ended(&sandbox, running), "partial", "discarded");
}

fn real_uis(browser: &Browser) -> Sandbox {
    let mut apps: Value = serde_json::from_str(include_str!("../../real_chat/apps.json")).unwrap();
    for (app, port) in [("llama", 8080), ("gradio", 7860)] {
        (apps[app]["devtools"], apps[app]["url"]) =
            (json!(browser.folder), format!("http://127.0.0.1:{port}/").into());
    }
    Sandbox::new().apps(apps).safety(json!({"mode": "open"}))
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn two_real_uis_debate_in_a_minimised_browser_while_the_person_types() {
    let (chat, (browser, window)) = (RealChat::serve(), listening());
    let sandbox = real_uis(&browser);
    xdotool(&format!("windowminimize --sync {}", window.id.0));
    clipboard::copy("UTF8_STRING", b"mine");
    let (terminal, copied_at, is_over) =
        (Terminal::open(200, 100), clipboard::held("TIMESTAMP"), AtomicBool::new(false));
    let typed = thread::scope(|scope| {
        let typist = scope.spawn(|| {
            let keys = (24..34).cycle().take_while(|_| !is_over.load(Ordering::Relaxed)).take(10_000);
            let press = |key: &u8| {
                terminal.press(*key);
                thread::sleep(Duration::from_millis(20));
            };
            keys.inspect(press).collect::<Vec<u8>>()
        });
        chat.assert_debate(&sandbox, 3, || {});
        is_over.store(true, Ordering::Relaxed);
        typist.join().unwrap()
    });
    terminal.assert_received(&typed);
    assert_eq!(terminal.gaps(), []);
    assert_eq!((clipboard::held("UTF8_STRING"), clipboard::held("TIMESTAMP")), (b"mine".into(), copied_at));
    assert!(titled("Mine").unwrap().minimised);
}

/// The text of the page's paragraphs, lists and code, and the role and name of all that a profile could name by those.
fn as_read(
    windows: &dyn WindowReader,
    reader: &dyn TreeReader,
    title: &str,
) -> Option<(Vec<String>, Vec<String>)> {
    let window = windows.windows().ok()?.into_iter().find(|window| window.title.contains(title))?;
    let page = reader
        .find(&[windows.root(&window).ok()??], &[Selector::roles(&[Role::Document])], Some(1))
        .ok()?
        .pop()?;
    let tree = reader.tree(&page.node).ok()?;
    let elements = tree.walk().skip(1).map(|tree| &tree.element);
    // Chromium adds advice of its own to an image's name.
    let named = elements.filter(|element| {
        ![Role::Text, Role::Image].contains(&element.role) && !element.name.trim().is_empty()
    });
    // Chromium gives some buttons no text but their name.
    let is_prose = |tree: &&Tree| {
        ["p", "li", "code"].contains(&tree.element.tag.as_str())
            && tree.walk().all(|inner| inner.element.role != Role::Button)
    };
    let prose = tree.walk().filter(is_prose).map(|tree| tree.text().replace('◦', "•"));
    let label = |element: &Element| format!("{} {}", element.role, element.name.trim());
    Some((named.map(label).collect(), prose.collect()))
}

#[test]
#[ignore = "live: run by .ci/live/devtools"]
fn two_real_uis_read_the_same_through_both_back_ends() {
    let (chat, pages) = (RealChat::serve(), [(8080, "llama-ui"), (7860, "Gradio chat")]);
    let (browser, _) =
        with_window(&["--remote-debugging-port=0", "--force-renderer-accessibility"], json!({}));
    chat.assert_debate(&real_uis(&browser), 1, || {});
    let profile = serde_json::from_value(json!({"devtools": browser.folder})).unwrap();
    let script = platform::connect(&profile, None, &|| false).unwrap();
    for (port, title) in pages {
        let tab = browser.tabs(&format!("http://127.0.0.1:{port}")).remove(0);
        browser.ask("Target.activateTarget", json!({"targetId": tab["targetId"]}));
        let both = || {
            [
                as_read(&*desktop(), &*desktop().reader(), title),
                as_read(&*script.windows, &*script.reader, title),
            ]
        };
        // Chromium's tree takes a moment to catch up.
        let agree = (0..30).any(|_| {
            thread::sleep(Duration::from_millis(200));
            matches!(both(), [Some(chromium), Some(script)] if chromium == script && script.0.len() > 8)
        });
        assert!(agree, "{:#?}", both());
    }
}

#[test]
#[ignore = "live: run by .ci/live/windows"]
fn under_wine_the_windows_build_runs_a_whole_debate() {
    let (browser, [left, right]) = (Browser::headless(), [(); 2].map(|()| ChatSite::serve(json!({}))));
    let mut apps = json!({"left": browser.profile(&left), "right": browser.profile(&right)});
    apps["left"]["devtools"] = format!("Z:{}", browser.folder.display()).replace('/', "\\").into();
    apps["right"]["devtools"] = format!("127.0.0.1:{}", browser.port).into();
    let sandbox = browser.sandbox(&[]).apps(apps);
    let mut command = Command::new("wine");
    command.arg(env::var("RELAY_TEST_EXE").expect("run this through .ci/live/windows")).args(DEBATE);
    command.env("RELAY_HOME", format!("Z:{}", sandbox.home().display())).current_dir(sandbox.work());
    let run = Running::start(&mut command).wait().exits(0).json();
    assert_eq!((left.prompts().len(), right.prompts().len()), (4, 3));
    assert_matches_pages(&run, &[("pro", &left), ("con", &right)]);
}
