//! The person types in a window of their own while relay works.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use relay::desktop::platform::WindowId;
use serde_json::json;
use x11rb::{
    CURRENT_TIME, NONE,
    connection::Connection,
    protocol::{
        Event,
        xproto::{
            ConnectionExt, CreateWindowAux, EventMask, KEY_PRESS_EVENT, KEY_RELEASE_EVENT, NotifyMode,
            WindowClass,
        },
        xtest::ConnectionExt as _,
    },
    rust_connection::RustConnection,
};

use super::{
    PROMPT, assert_answered, assert_matches_pages, ended,
    measure::rally,
    start_send,
    support::{ChatPage, activate, desktop, press_enter, sandbox, xdotool},
};
use crate::harness::{repeats, until};

/// The key codes of Q to P, and of Enter.
const KEYS: [u8; 11] = [24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 36];

/// A window that stands for the person's terminal. It has the focus at first, and closes when dropped.
pub struct Terminal {
    connection: Arc<RustConnection>,
    window: u32,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    keys: Vec<u8>,
    /// When it lost the keyboard, and for how long.
    gaps: Vec<(Instant, Duration)>,
}

impl Terminal {
    pub fn open(width: u16, height: u16) -> Self {
        let connection = Arc::new(x11rb::connect(None).unwrap().0);
        let (window, root) = (connection.generate_id().unwrap(), connection.setup().roots[0].root);
        let events = CreateWindowAux::new().event_mask(EventMask::KEY_PRESS | EventMask::FOCUS_CHANGE);
        let class = WindowClass::INPUT_OUTPUT;
        connection.create_window(0, window, root, 0, 0, width, height, 0, class, 0, &events).unwrap();
        connection.map_window(window).unwrap().check().unwrap();
        let terminal = Self { connection: connection.clone(), window, seen: Arc::default() };
        until("the terminal opens", || {
            desktop().windows().unwrap().iter().any(|one| one.id == terminal.id())
        });
        activate(terminal.id());
        let (seen, mut lost) = (terminal.seen.clone(), None);
        thread::spawn(move || {
            while let Ok(event) = connection.wait_for_event() {
                let mut seen = seen.lock().unwrap();
                match event {
                    Event::KeyPress(key) => seen.keys.push(key.detail),
                    Event::FocusOut(_) => lost = lost.or(Some(Instant::now())),
                    Event::FocusIn(focus) if focus.mode != NotifyMode::WHILE_GRABBED => {
                        seen.gaps.extend(lost.take().map(|lost| (lost, lost.elapsed())));
                    }
                    _ => {}
                }
            }
        });
        terminal
    }

    fn id(&self) -> WindowId {
        WindowId(self.window.into())
    }

    pub fn press(&self, key: u8) {
        for event in [KEY_PRESS_EVENT, KEY_RELEASE_EVENT] {
            self.connection.xtest_fake_input(event, key, CURRENT_TIME, NONE, 0, 0, 0).unwrap();
        }
        self.connection.flush().unwrap();
    }

    #[track_caller]
    pub fn assert_received(&self, keys: &[u8]) {
        // Keys arrive in order, so any that went astray have done so once this one is here.
        const SPACE: u8 = 65;
        self.press(SPACE);
        until("the last key arrives", || self.seen.lock().unwrap().keys.last() == Some(&SPACE));
        assert_eq!(self.seen.lock().unwrap().keys, [keys, &[SPACE]].concat());
    }

    pub fn is_in_front(&self) -> bool {
        let desktop = desktop();
        desktop.windows().unwrap()[0].id == self.id() && desktop.focused_window().unwrap() == Some(self.id())
    }

    /// Each time that it has been without the keyboard.
    pub fn gaps(&self) -> Vec<(Instant, Duration)> {
        self.seen.lock().unwrap().gaps.clone()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.connection.destroy_window(self.window).map(|request| request.check());
    }
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn every_key_reaches_the_person_s_window_throughout_a_run() {
    let left = ChatPage::open(json!({}));
    let right = ChatPage::open(json!({"profile": {"send": null, "submit_key": "enter"}}));
    let (terminal, is_over) = (Terminal::open(200, 100), AtomicBool::new(false));
    let typist = || {
        let (mut random, mut typed) = (fastrand::Rng::with_seed(1), Vec::new());
        while !is_over.load(Ordering::Relaxed) {
            for _ in 0..random.u8(1..15) {
                let key = KEYS[random.usize(..KEYS.len())];
                terminal.press(key);
                typed.push((key, Instant::now()));
                thread::sleep(Duration::from_millis(random.u64(5..60)));
            }
            // Relay takes the focus after a second of quiet, so most pauses end just then.
            let pause = if random.u8(..4) == 0 { random.u64(..2000) } else { random.u64(1000..1400) };
            thread::sleep(Duration::from_millis(pause));
        }
        typed
    };
    let turns = repeats("RELAY_TEST_TYPING_TURNS", 6);
    let typed = thread::scope(|scope| {
        let (typing, run) = (scope.spawn(typist), scope.spawn(|| rally(&left, &right, turns)).join());
        is_over.store(true, Ordering::Relaxed);
        run.unwrap();
        typing.join().unwrap()
    });
    terminal.assert_received(&Vec::from_iter(typed.iter().map(|(key, _)| *key)));
    assert_eq!([left.draft(), right.draft()], ["", ""]);
    let gaps = terminal.gaps();
    let is_in_gap = |at: &Instant| gaps.iter().any(|(from, span)| (*from..*from + *span).contains(at));
    let held = typed.iter().filter(|(_, at)| is_in_gap(at)).count();
    println!("{turns} turns, {} keys, {held} of them while relay had the focus", typed.len());
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_command_typed_during_a_paste_reaches_the_terminal_and_the_person_is_told_where_to_send() {
    let page = ChatPage::open(json!({"showsLate": 1000}));
    let terminal = Terminal::open(200, 100);
    let sandbox = sandbox(&[("chat", &page)]).safety(json!({}));
    let running = start_send(&sandbox, PROMPT);
    page.await_event("pasting");
    KEYS.iter().for_each(|key| terminal.press(*key));
    sandbox.await_run(|run| run["waiting_for"].to_string().contains("Press Send in chat"));
    terminal.assert_received(&KEYS);
    assert_eq!((page.draft(), page.prompts()), (PROMPT.into(), vec![]));
    press_enter(page.window.id);
    assert_answered(&ended(&sandbox, running), &page.replies().concat());
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn keys_typed_into_the_composer_itself_keep_relay_from_sending() {
    let page = ChatPage::open(json!({"showsLate": 300}));
    activate(page.window.id);
    let sandbox = sandbox(&[("chat", &page)]);
    let running = start_send(&sandbox, PROMPT);
    page.await_event("pasting");
    xdotool("type mine");
    running.wait().says("does not hold the prompt as written");
    assert!(page.prompts().is_empty() && page.draft().contains("mine"));
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_person_in_one_of_the_run_s_windows_is_taken_along_to_the_next() {
    let (left, right) = (ChatPage::open(json!({})), ChatPage::open(json!({})));
    activate(right.window.id);
    let script = r#"let a = seat("a", "left"); let b = seat("b", "right"); a.ask("One"); b.ask("Two");"#;
    let sandbox = sandbox(&[("left", &left), ("right", &right)]).safety(json!({})).script(script);
    let _running = sandbox.start(&[]);
    for (turn, page) in [&left, &right].into_iter().enumerate() {
        sandbox.await_run(|run| run["turns"][turn]["state"] == "pasted");
        assert_eq!(desktop().focused_window().unwrap(), Some(page.window.id));
        xdotool("key Return");
    }
    sandbox.await_run(|run| run["turns"][1]["state"] == "answered");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_terminal_that_fills_the_screen_is_in_front_afterwards() {
    let page = ChatPage::open(json!({}));
    let terminal = Terminal::open(1600, 1000);
    let run = super::asking(&page, &[PROMPT]).run(&["--submit"]).exits(0).json();
    assert_matches_pages(&run, &[("only", &page)]);
    until("the terminal is in front", || terminal.is_in_front());
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn an_app_on_another_virtual_desktop_is_worked_and_left_again() {
    let page = ChatPage::open(json!({}));
    xdotool("set_num_desktops 2 set_desktop 1");
    let terminal = Terminal::open(200, 100);
    let turn = super::send(&page, PROMPT);
    until("the terminal is in front", || terminal.is_in_front());
    xdotool("set_desktop 0");
    assert_answered(&turn, &page.replies().concat());
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_relay_that_is_killed_in_mid_paste_leaves_the_keyboard_working() {
    let page = ChatPage::open(json!({"showsLate": 60_000}));
    let terminal = Terminal::open(200, 100);
    let sandbox = sandbox(&[("chat", &page)]);
    let running = start_send(&sandbox, PROMPT);
    page.await_event("pasting");
    drop(running);
    activate(terminal.id());
    terminal.assert_received(&[]);
}
