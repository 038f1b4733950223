//! What has arrived is kept, and what is forgotten is gone.

use std::{
    path::PathBuf,
    sync::{Mutex, mpsc},
};

use serde_json::json;

use crate::{
    harness::Sandbox,
    model_server::{ModelServer, reply},
};

const NOWHERE: Vec<PathBuf> = Vec::new();

/// A server that holds back its answer to the call `number` until it is told to give it.
fn held_at(number: usize) -> (ModelServer, mpsc::Sender<()>) {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let server = ModelServer::start(move |call| {
        if call.number == number {
            let _ = released.lock().unwrap().recv();
        }
        reply(format!("REPLY-{} {}END-{0}", call.number, "word ".repeat(300)))
    });
    (server, release)
}

#[cfg(target_os = "linux")]
mod full_disk {
    use std::process::{Command, Stdio};

    use super::*;
    use crate::{
        harness::{column, until},
        stop::faults::ignoring_file_size,
        troubles::limit_file_size,
    };

    /// Runs two turns and a summary, with room for files of `bytes` from the call `number` on. Gives standard output.
    fn fill_at(number: usize, bytes: u64) -> (ModelServer, Sandbox, String) {
        let (server, release) = held_at(number);
        let sandbox = Sandbox::new().served_by(&server).pair(r#"a.ask("1"); b.ask("2");"#);
        let mut command = sandbox.command(&["run", "test.rhai"]);
        let child =
            ignoring_file_size(&mut command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        server.await_calls(number);
        limit_file_size(child.id(), bytes);
        release.send(()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        (server, sandbox, String::from_utf8(output.stdout).unwrap())
    }

    #[test]
    fn a_reply_that_the_ledger_cannot_take_is_taken_in_later_and_not_asked_for_again() {
        let (server, sandbox, _) = fill_at(2, 30_000);
        assert_eq!(column(&sandbox.last()["turns"], "state"), ["answered"; 2]);
        sandbox.relay(&["resume", "last"]).exits(0).prints("END-3");
        assert_eq!(server.calls().len(), 3);
    }

    #[test]
    fn a_summary_that_the_ledger_cannot_take_stays_in_the_transcript() {
        let (_server, sandbox, _) = fill_at(3, 30_000);
        sandbox.relay(&["runs"]).exits(0);
        let run = sandbox.last();
        assert_eq!((&run["ending"], &run["summary"]["by"]), (&json!("finished"), &json!("a")));
        assert!(sandbox.read(run["transcript"].as_str().unwrap()).contains("END-3"));
        sandbox.relay(&["forget", "last"]).exits(0);
        assert_eq!(sandbox.files_holding("END-"), NOWHERE);
    }

    #[test]
    #[ignore = "live: run by .ci/live/stops"]
    fn on_a_disk_that_is_really_full_a_stop_works_and_a_reply_is_kept() {
        let (server, release) = held_at(1);
        let sandbox = Sandbox::new().script(r#"ask_all([seat("a", "a"), seat("b", "stuck")], "1");"#);
        let (home, mount) = (sandbox.home(), |program: &str, arguments: &[&str]| {
            assert!(Command::new(program).args(arguments).arg(sandbox.home()).status().unwrap().success());
        });
        std::fs::create_dir(&home).unwrap();
        mount("mount", &["-t", "tmpfs", "-o", "size=1m", "tmpfs"]);
        let apps =
            json!({ "a": server.app("a"), "stuck": { "route": "command", "command": ["sleep", "600"] } });
        sandbox.write(home.join("config/apps.json"), apps.to_string());
        let running = sandbox.start(&[]);
        server.await_calls(1);
        std::fs::write(home.join("filler"), vec![0; 2 << 20]).unwrap_err();
        release.send(()).unwrap();
        until("the reply has arrived", || running.stderr().contains("a: answered"));
        sandbox.relay(&["stop", "last"]).exits(0).says("Stopped run");
        assert!(running.wait().stdout.contains("END-1"));
        std::fs::remove_file(home.join("filler")).unwrap();
        assert_eq!(column(&sandbox.last()["turns"], "state"), ["answered", "unknown"]);
        mount("umount", &[]);
    }

    #[test]
    fn with_no_room_anywhere_a_reply_is_printed_whole() {
        for number in [2, 3] {
            assert!(fill_at(number, 0).2.contains(&format!("END-{number}")));
        }
    }
}

#[test]
fn a_transcript_that_holds_more_than_the_ledger_is_never_replaced() {
    let (server, _release) = held_at(2);
    let sandbox = Sandbox::new().served_by(&server).pair(r#"a.ask("1"); b.ask("2");"#);
    let running = sandbox.start(&[]);
    server.await_calls(2);
    let path = sandbox.last()["transcript"].as_str().unwrap().to_owned();
    drop(running);
    sandbox.write(&path, sandbox.read(&path) + "only here\n");
    sandbox.relay(&["runs"]).prints("interrupted");
    assert!(sandbox.read(&path).contains("only here") && sandbox.read(&path).contains("died"));
    sandbox.relay(&["resume", "last", "--skip"]).exits(0).says("is kept as");
    assert_eq!(sandbox.files_holding("only here").len(), 1);
    sandbox.write(PathBuf::from(&path).with_extension("tmp"), "END-1");
    sandbox.relay(&["forget", "last"]).exits(0);
    assert_eq!(sandbox.files_holding("END-1"), NOWHERE);
}

#[cfg(unix)]
#[test]
fn a_reply_that_arrived_while_relay_was_suspended_is_taken() {
    let (server, release) = held_at(1);
    let sandbox = Sandbox::new().served_by(&server).script(r#"seat("a", "a").ask("1");"#);
    let sandbox = sandbox.safety(json!({ "limits": { "turn_minutes": 0.05 } }));
    let running = sandbox.start(&[]);
    server.await_calls(1);
    running.signal(libc::SIGSTOP);
    release.send(()).unwrap();
    // The suspension must outlast the turn's limit.
    std::thread::sleep(std::time::Duration::from_millis(3500));
    running.signal(libc::SIGCONT);
    assert_eq!(crate::harness::column(&running.wait().exits(0).json()["turns"], "state"), ["answered"]);
}

#[test]
fn forget_leaves_nothing_while_other_runs_write() {
    let server = ModelServer::start(|call| {
        reply(format!("{}-{} ", call.model(), call.number).repeat(call.number % 300 + 1))
    });
    let script =
        r#"let s = seat("s", input("app")); for i in 0..input("n", 3) { s.ask(`${input("app")} ${i}`); }"#;
    let apps = json!({ "zqx": server.app("zqx"), "kept": server.app("kept") });
    let sandbox = Sandbox::new().apps(apps).script(script).safety(json!({ "limits": { "rounds": 150 } }));
    let others: Vec<_> = (0..2).map(|_| sandbox.start(&["--set", "app=kept", "--set", "n=150"])).collect();
    for _ in 0..4 {
        let run = sandbox.run(&["--set", "app=zqx"]).exits(0).json();
        sandbox.relay(&["forget", run["run"].as_str().unwrap()]).exits(0);
        assert_eq!(sandbox.files_holding("zqx-"), NOWHERE);
    }
    others.into_iter().for_each(|running| drop(running.wait().exits(0)));
}

#[test]
fn a_forget_that_a_reader_holds_up_can_be_repeated() {
    let sandbox = Sandbox::new();
    for topic in ["kept", "zqx"] {
        sandbox.relay(&["run", "debate", topic, "--rehearse"]).exits(0);
    }
    let reader = rusqlite::Connection::open(sandbox.home().join("relay.db")).unwrap();
    reader.execute_batch("BEGIN").unwrap();
    reader.query_row("SELECT count(*) FROM runs", [], |_| Ok(())).unwrap();
    sandbox.relay(&["forget", "last"]).exits(2).says("repeat `relay forget");
    drop(reader);
    sandbox.relay(&["forget", "last"]).exits(0);
    assert_eq!((sandbox.files_holding("zqx"), &sandbox.last()["topic"]), (NOWHERE, &json!("kept")));
}

#[test]
fn forget_empties_a_handoff_folder_in_relays_home_of_the_runs_letters_only() {
    let sandbox = Sandbox::new().apps(json!({ "pen": { "route": "handoff", "dir": "letters" } }));
    for text in ["kept words", "zqx words"] {
        sandbox.relay(&["send", "pen", text]).exits(0);
    }
    sandbox.relay(&["forget", "last"]).exits(0);
    assert_eq!(sandbox.files_holding("zqx"), NOWHERE);
    assert!(
        sandbox
            .files_holding("kept words")
            .iter()
            .any(|path| path.starts_with(sandbox.home().join("letters")))
    );
}

#[test]
fn a_summary_is_recommended_only_in_a_way_that_can_work() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).pair(r#"loop { a.ask("1"); }"#);
    let output = sandbox.relay(&["run", "test.rhai", "--max-tokens", "130"]).exits(3).says("relay summarize");
    assert!(!output.stderr.contains("raise"), "{output:?}");
    let sandbox = sandbox.safety(json!({ "limits": { "tokens": 130 } }));
    sandbox.relay(&["run", "test.rhai"]).exits(3).says("raise `limits.tokens` in safety.json, then");
    sandbox.relay(&["summarize", "last"]).exits(1).says("raise `limits.tokens`");
    sandbox.safety(json!({})).relay(&["summarize", "last"]).exits(0);
}

#[test]
fn a_ledger_with_broken_rows_is_called_corrupt() {
    for damage in ["UPDATE turns SET turn = 'broken'", "DELETE FROM texts", "DROP TABLE entries"] {
        let sandbox = Sandbox::new();
        sandbox.relay(&["run", "debate", "t", "--rehearse"]).exits(0);
        rusqlite::Connection::open(sandbox.home().join("relay.db")).unwrap().execute_batch(damage).unwrap();
        sandbox.relay(&["show", "last"]).exits(2).says("corrupt");
    }
}
