//! The kill switch and wrap-up.

#[cfg(unix)]
pub mod faults;
#[cfg(unix)]
mod starting;

use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};

use crate::{
    harness::{Sandbox, column},
    model_server::{ModelServer, Serve, reply},
};

const STUBBORN: &str = r#"loop { try { a.respond("go"); b.respond("go"); } catch { } }"#;

fn hanging_at_second_call() -> (ModelServer, Sandbox) {
    let server = ModelServer::start(|call| if call.number == 2 { Serve::Hang } else { reply("my position") });
    let sandbox = Sandbox::new().served_by(&server).pair(STUBBORN);
    (server, sandbox)
}

#[track_caller]
fn assert_stopped(run: &Value, server: &ModelServer) {
    assert_eq!((&run["ending"], &run["summary"]["by"]), (&json!("stopped"), &json!("relay")));
    assert_eq!((column(&run["turns"], "state"), server.calls().len()), (vec!["answered", "unknown"], 2));
    for part in ["a (round 1): my position", "Left unanswered", "b (round 1, unknown)"] {
        assert!(run["summary"]["text"].as_str().unwrap().contains(part), "{part}");
    }
    assert!(
        std::fs::read_to_string(run["transcript"].as_str().unwrap()).unwrap().contains("Left unanswered")
    );
}

#[test]
fn relay_stop_ends_a_hung_call_even_with_a_broken_config() {
    let (server, sandbox) = hanging_at_second_call();
    let running = sandbox.start(&[]);
    server.await_calls(2);
    sandbox.write(sandbox.home().join("config/safety.json"), "{ broken");
    sandbox.relay(&["stop", "last"]).exits(0).says("Stopped run");
    assert_stopped(&sandbox.last(), &server);
    running.wait().exits(130);
}

#[test]
fn stop_with_no_run_ends_every_live_run() {
    let sandbox = Sandbox::new().pair(r#"a.ask("1");"#);
    sandbox.relay(&["stop"]).exits(0).says("No run is live");
    for _ in 0..3 {
        sandbox.run_with_replies("test.rhai", json!({ "a": [{ "hang": true }] }), &["--detach"]).exits(0);
    }
    sandbox.relay(&["stop"]).exits(0);
    assert_eq!(column(&sandbox.relay(&["runs", "--json"]).json(), "ending"), ["stopped"; 3]);
}

#[test]
fn a_stop_during_the_summary_gives_a_digest() {
    let (server, sandbox) = hanging_at_second_call();
    let sandbox = sandbox.pair(r#"a.ask("1");"#);
    let running = sandbox.start(&[]);
    server.await_calls(2);
    sandbox.relay(&["stop"]).exits(0);
    assert_eq!(running.wait().exits(130).json()["summary"]["by"], "relay");
}

/// A server whose second call waits for the sender.
fn held_at_second_call() -> (ModelServer, mpsc::Sender<()>) {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let server = ModelServer::start(move |call| {
        if call.number == 2 {
            let _ = released.lock().unwrap().recv();
        }
        reply(format!("REPLY-{}", call.number))
    });
    (server, release)
}

#[test]
fn wrap_up_lets_the_turn_finish_and_goes_to_the_summary() {
    let (server, release) = held_at_second_call();
    let sandbox = Sandbox::new().served_by(&server).pair(STUBBORN);
    let running = sandbox.start(&[]);
    server.await_calls(2);
    sandbox.relay(&["stop", "--wrap-up"]).exits(0);
    release.send(()).unwrap();
    let run = running.wait().exits(0).json();
    assert_eq!((&run["ending"], &run["summary"]["text"]), (&json!("wrapped_up"), &json!("REPLY-3")));
    assert_eq!(column(&run["turns"], "reply"), ["REPLY-1", "REPLY-2"]);
}

#[cfg(unix)]
mod unix {
    use super::*;
    use crate::harness::{eventually, is_alive, until};

    #[test]
    fn each_signal_stops_a_hung_call() {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            let (server, sandbox) = hanging_at_second_call();
            let running = sandbox.start(&[]);
            server.await_calls(2);
            running.signal(signal);
            assert_stopped(&running.wait().exits(130).json(), &server);
        }
    }

    #[test]
    fn each_key_stops_a_hung_call_and_puts_the_terminal_back() {
        for key in ["q", "ｑ", "\x1b", "\x03"] {
            let (server, sandbox) = hanging_at_second_call();
            let mut terminal = sandbox.terminal(&["run", "test.rhai"]);
            server.await_calls(2);
            terminal.expect("q, Esc or Ctrl-C: stop now").expect("Round 1 · b").press(key).exits(130);
            assert_stopped(&sandbox.last(), &server);
            assert!(terminal.expect("Transcript:").is_cooked());
        }
    }

    #[test]
    fn the_s_key_wraps_up() {
        let (server, release) = held_at_second_call();
        let sandbox = Sandbox::new().served_by(&server).pair(STUBBORN);
        let mut terminal = sandbox.terminal(&["run", "test.rhai"]);
        server.await_calls(2);
        terminal.press("s").expect("wrapping up");
        release.send(()).unwrap();
        terminal.exits(0);
        assert_eq!((&sandbox.last()["ending"], server.calls().len()), (&json!("wrapped_up"), 3));
    }

    #[test]
    fn the_terminal_shows_the_live_reply_and_honours_no_color() {
        let server = ModelServer::start(|_| Serve::Stall("考えています。".into()));
        let sandbox = Sandbox::new().served_by(&server).pair(STUBBORN);
        let has_colour = |sandbox: &Sandbox| {
            let mut terminal = sandbox.terminal(&["run", "test.rhai"]);
            terminal.expect("│ 考えています。").press("q").exits(130).raw().contains("\x1b[36m")
        };
        assert!(has_colour(&sandbox));
        assert!(!has_colour(&sandbox.env("NO_COLOR", "1")));
    }

    #[test]
    fn a_stop_ends_a_hung_child_with_its_grandchildren() {
        let tree = "trap '' TERM INT; sh -c 'sleep 600 & echo $! > grandchild; wait' & echo $$ > child; wait";
        let sandbox =
            Sandbox::new().apps(json!({ "a": { "route": "command", "command": ["sh", "-c", tree] } }));
        let sandbox = sandbox.script(r#"let a = seat("a", "a"); loop { try { a.ask("x"); } catch { } }"#);
        let running = sandbox.start(&[]);
        let pid = |name| {
            eventually("it starts", || {
                Some(sandbox.read(sandbox.home().join(name))).filter(|pid| pid.ends_with('\n'))
            })
        };
        let pids = [pid("child"), pid("grandchild")];
        running.signal(libc::SIGTERM);
        let run = running.wait().exits(130).json();
        until("the tree has ended", || !pids.iter().any(|pid| is_alive(pid)));
        assert_eq!(
            (column(&run["turns"], "state"), &run["summary"]["by"]),
            (vec!["unknown"], &json!("relay"))
        );
    }

    #[test]
    fn a_stop_ends_a_wait_for_a_person() {
        for script in
            [r#"seat("me", "human").ask("Your view?"); a.ask("2");"#, r#"approve("Your view?"); a.ask("2");"#]
        {
            let server = ModelServer::counting();
            let sandbox = Sandbox::new().served_by(&server).pair(script);
            let mut terminal = sandbox.terminal(&["run", "test.rhai"]);
            assert!(terminal.expect("Your view?").press("q").exits(130).is_cooked());
            let run = sandbox.last();
            assert_eq!((&run["summary"]["by"], &run["waiting_for"]), (&json!("relay"), &json!([])));
            assert!(server.calls().is_empty());
        }
    }
}
