//! Stops and time limits that come before a run has sent anything.

use std::{fs, io::Write, process::Stdio};

use serde_json::json;

use crate::{
    harness::{Running, Sandbox, secret, until},
    mcp::Session,
    model_server::{ModelServer, Serve},
};

const LEFT_OUT: &str = "left out: the run ended before this was checked";

/// Keeps the guard busy for seconds, and has a secret at its end.
fn slow_to_check(bytes: usize) -> String {
    format!("{}\n{}\n", "password=x9Zq token=".repeat(bytes / 20), secret())
}

fn await_listener(sandbox: &Sandbox) {
    let files = || fs::read_dir(sandbox.home().join("live")).into_iter().flatten().flatten();
    until("it listens for a stop", || {
        files().any(|file| file.path().extension().is_some_and(|end| end == "held"))
    });
}

fn lock_ledger(sandbox: &Sandbox) -> rusqlite::Connection {
    let ledger = rusqlite::Connection::open(sandbox.home().join("relay.db")).unwrap();
    ledger.execute_batch("BEGIN IMMEDIATE").unwrap();
    ledger
}

#[test]
fn the_first_check_for_secrets_is_not_waited_for() {
    let by_signal: fn(&Sandbox, &Running) = |_, running| running.signal(libc::SIGTERM);
    let by_command: fn(&Sandbox, &Running) = |sandbox, _| drop(sandbox.relay(&["stop"]).exits(0));
    let by_limit: fn(&Sandbox, &Running) = |_, _| {};
    let server = ModelServer::counting();
    for (arguments, stop, code) in [
        ("run test.rhai --set topic=@long.txt", by_signal, 130),
        ("run test.rhai --file folder", by_command, 130),
        ("run test.rhai --file long.txt --max-minutes 0.001", by_limit, 3),
        ("send a Read --file long.txt", by_command, 130),
        ("continue last Why --file long.txt", by_signal, 130),
    ] {
        let sandbox = Sandbox::new().served_by(&server).pair(r#"a.respond("go");"#);
        sandbox.run(&["--rehearse"]).exits(0);
        sandbox.write("long.txt", slow_to_check(8_000_000));
        (0..400)
            .for_each(|number| drop(sandbox.write(format!("folder/{number}.txt"), slow_to_check(20_000))));
        let running =
            sandbox.spawn(&Vec::from_iter(arguments.split(' ').chain(["--json", "--mask-secrets"])));
        if code == 130 {
            await_listener(&sandbox);
        }
        stop(&sandbox, &running);
        let run = running.wait().exits(code).json();
        assert_eq!(run["turns"], json!([]), "{arguments}");
        assert_eq!(run["summary"].is_object(), !arguments.starts_with("send"), "{arguments}");
        let in_home =
            |text: &str| sandbox.files_holding(text).iter().any(|file| file.starts_with(sandbox.home()));
        assert!(in_home(LEFT_OUT) && !in_home(&secret()), "{arguments}");
        sandbox.relay(&["resume", "last"]).exits(2).says("before its inputs were checked");
    }
    assert_eq!(server.calls().len(), 0);
}

#[test]
fn a_start_that_waits_for_the_ledger_keeps_its_time_limit() {
    let sandbox = Sandbox::new().pair(r#"a.ask("go");"#);
    sandbox.run(&["--rehearse"]).exits(0);
    let _lock = lock_ledger(&sandbox);
    sandbox.run(&["--rehearse", "--max-minutes", "0.001"]).exits(2).says("--max-minutes");
}

#[test]
fn a_resume_that_waits_for_the_ledger_hears_a_stop() {
    let server = ModelServer::start(|_| Serve::Hang);
    let sandbox = Sandbox::new().served_by(&server).pair(r#"a.ask("go");"#);
    let killed = sandbox.start(&[]);
    server.await_calls(1);
    drop(killed);
    fs::remove_dir_all(sandbox.home().join("live")).unwrap();
    let _lock = lock_ledger(&sandbox);
    let resuming = sandbox.spawn(&["resume", "last", "--resend"]);
    await_listener(&sandbox);
    sandbox.relay(&["stop"]).exits(0);
    resuming.wait().exits(130);
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn the_kill_switch_over_mcp_also_stops_a_start_that_it_overtook() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).safety(json!({ "mode": "open" }));
    let mut session = Session::start(&sandbox, &[]);
    session.send("code", "first");
    let lock = lock_ledger(&sandbox);
    session.begin("relay_send", json!({ "message": "held up", "sender": "code" }));
    let start = session.begin("send_prompt_to_app", json!({ "app": "a", "prompt": "go", "submit": true }));
    assert_eq!(session.call("stop_relay", json!({}))["ok"], true);
    drop(lock);
    let answer =
        std::iter::from_fn(|| session.next_message()).find(|message| message["id"] == start).unwrap();
    assert!(answer.to_string().contains("while this one was getting ready"), "{answer}");
    assert_eq!(server.calls().len(), 0);
}

#[test]
fn a_stop_of_every_run_holds_for_one_that_is_still_reading_its_input() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server);
    let mut sending = Running::start(sandbox.command(&["send", "a"]).stdin(Stdio::piped()));
    let mut input = sending.child.stdin.take().unwrap();
    // More than a pipe holds, so relay is reading once this returns.
    input.write_all("word ".repeat(300_000).as_bytes()).unwrap();
    sandbox.relay(&["stop"]).exits(0);
    drop(input);
    sending.wait().exits(130);
    assert_eq!(server.calls().len(), 0);
    sandbox.relay(&["send", "a", "a later one"]).exits(0);
}
