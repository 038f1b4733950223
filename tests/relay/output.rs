//! What relay writes beside a run's result: its log, and its progress when nobody reads it.

use serde_json::json;

use crate::{
    harness::Sandbox,
    model_server::{ModelServer, reply},
};

#[test]
fn the_log_has_relays_own_records_and_no_text() {
    let server = ModelServer::start(|_| reply("REPLY-WORDS"));
    let sandbox = Sandbox::new().served_by(&server).pair(r#"a.ask("PROMPT-WORDS"); b.respond("more");"#);
    assert!(!sandbox.run(&[]).exits(0).stderr.contains("DEBUG"));

    let sandbox = sandbox.env("RELAY_LOG", "Trace");
    let stderr = sandbox.run(&[]).exits(0).stderr;
    let records: Vec<&str> = stderr.lines().filter(|line| line.starts_with('[')).collect();
    assert!(!records.is_empty(), "{stderr}");
    assert!(
        records.iter().all(|record| record.contains(" relay::") && !record.contains("WORDS")),
        "{stderr}"
    );
}

#[test]
fn a_detached_run_logs_to_a_file_that_is_forgotten_with_it() {
    for (level, has_turns) in [("", false), ("debug", true)] {
        let sandbox = Sandbox::new().env("RELAY_LOG", level).pair(r#"assert(false, a.ask("WORDS").text);"#);
        let replies = json!({ "a": ["WORDS", "WORDS"] });
        let run = sandbox.run_with_replies("test.rhai", replies, &["--detach"]).exits(0).json()["run"].take();
        let log = sandbox.home().join("scratch").join(run.as_str().unwrap()).join("relay.log");
        crate::harness::until("the failure is logged", || sandbox.read(&log).contains("failed (assertion)"));
        assert_eq!(sandbox.read(&log).contains("turn 1 of `a` is answered"), has_turns);
        assert!(!sandbox.read(&log).contains("WORDS"));
        sandbox.relay(&["forget", "last"]).exits(0);
        assert!(!log.exists());
    }
}

#[test]
fn a_log_level_that_is_unknown_is_refused() {
    Sandbox::new().env("RELAY_LOG", "loud").relay(&["runs"]).exits(2).says("`loud`").says("debug");
}

#[test]
fn a_replies_file_of_countless_entries_is_refused_by_its_limit() {
    let sandbox = Sandbox::new().pair(r#"a.ask("1");"#);
    sandbox.run_with_replies("test.rhai", json!({ "a": vec!["x"; 20_000] }), &[]).exits(0);
    for replies in [json!({ "a": vec![""; 100_001] }), json!({ "a": [vec![0; 100_001]] })] {
        sandbox.run_with_replies("test.rhai", replies, &[]).exits(2).says("more than 100,000 entries");
    }
}

#[cfg(unix)]
mod unread {
    use std::{
        fs::File,
        io::{PipeReader, PipeWriter, Write},
        os::{
            fd::{AsRawFd, FromRawFd},
            unix::process::CommandExt,
        },
        process::{Child, Command, Stdio},
        ptr::null_mut,
    };

    use super::*;
    use crate::harness::{eventually, is_alive, until};

    /// A run whose seat works until it is ended, or until the file `go` appears.
    fn working() -> Sandbox {
        let work = "echo $$ > pid; cat > /dev/null; until [ -e go ]; do sleep 0.05; done; echo done";
        let apps = json!({ "a": { "route": "command", "command": ["sh", "-c", work] } });
        Sandbox::new().apps(apps).script(r#"seat("a", "a").ask("x");"#)
    }

    fn seat_process(sandbox: &Sandbox) -> String {
        eventually("the seat starts", || {
            Some(sandbox.read(sandbox.home().join("pid"))).filter(|pid| pid.ends_with('\n'))
        })
    }

    /// A pipe that takes no more. It stays open as long as its reader.
    fn full_pipe() -> (PipeReader, PipeWriter) {
        let (reader, mut writer) = std::io::pipe().unwrap();
        // SAFETY: the descriptor is open.
        let set_flags = |writer: &PipeWriter, flags: i32| unsafe {
            libc::fcntl(writer.as_raw_fd(), libc::F_SETFL, flags)
        };
        set_flags(&writer, libc::O_NONBLOCK);
        while writer.write(b"x").is_ok() {}
        set_flags(&writer, 0);
        (reader, writer)
    }

    /// Gives `command` a new terminal, and gives its two ends.
    fn attach_terminal(command: &mut Command) -> (File, File) {
        let (mut master, mut slave) = (0, 0);
        // SAFETY: `openpty` gives two new descriptors, which nothing else owns.
        let (master, slave) = unsafe {
            assert_eq!(libc::openpty(&mut master, &mut slave, null_mut(), null_mut(), null_mut()), 0);
            libc::fcntl(master, libc::F_SETFD, libc::FD_CLOEXEC);
            libc::fcntl(slave, libc::F_SETFD, libc::FD_CLOEXEC);
            (File::from_raw_fd(master), File::from_raw_fd(slave))
        };
        let end = || slave.try_clone().unwrap();
        command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end());
        (master, slave)
    }

    /// A process with streams of the test's choosing, which is killed if the test ends first.
    struct Process(Child);

    impl Process {
        fn signal(&self, signal: i32) {
            // SAFETY: the child has not been reaped, so its id is still its own.
            assert_eq!(unsafe { libc::kill(self.0.id() as i32, signal) }, 0);
        }

        fn code(&mut self) -> Option<i32> {
            eventually("relay exits", || self.0.try_wait().unwrap()).code()
        }
    }

    impl Drop for Process {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    #[test]
    fn every_stop_works_when_nothing_is_read() {
        let ways = ["SIGTERM", "Ctrl-C", "relay stop", "--max-minutes"];
        std::thread::scope(|scope| {
            for (way, is_terminal) in ways.into_iter().flat_map(|way| [(way, false), (way, true)]) {
                scope.spawn(move || stop_unread(way, is_terminal));
            }
        });
    }

    fn stop_unread(way: &str, is_terminal: bool) {
        // The summary is a digest at once, since nobody has spoken.
        let (sandbox, (_reader, pipe)) = (working(), full_pipe());
        let minutes = if way == "--max-minutes" { "0.1" } else { "60" };
        let mut command = sandbox.command(&["run", "test.rhai", "--max-minutes", minutes]);
        command.stdout(pipe.try_clone().unwrap()).stderr(pipe);
        let mut terminal = is_terminal.then(|| attach_terminal(&mut command));
        if let Some((_, slave)) = &terminal {
            // SAFETY: the descriptor is open.
            assert_eq!(unsafe { libc::tcflow(slave.as_raw_fd(), libc::TCOOFF) }, 0);
        }
        let mut relay = Process(command.spawn().unwrap());
        let seat = seat_process(&sandbox);
        match (way, &mut terminal) {
            ("SIGTERM", _) => relay.signal(libc::SIGTERM),
            ("Ctrl-C", Some((master, _))) => master.write_all(b"\x03").unwrap(),
            ("Ctrl-C", None) => relay.signal(libc::SIGINT),
            ("relay stop", _) => drop(sandbox.relay(&["stop"]).exits(0)),
            _ => {}
        }
        let (code, ending) = if way == "--max-minutes" { (3, "limit") } else { (130, "stopped") };
        assert_eq!((relay.code(), &sandbox.last()["ending"]), (Some(code), &json!(ending)), "{way}");
        assert!(!is_alive(&seat), "{way}");
    }

    #[test]
    fn unread_progress_does_not_hold_back_the_result() {
        let (sandbox, (_reader, pipe)) = (working(), full_pipe());
        sandbox.write(sandbox.home().join("go"), "");
        let result = File::create(sandbox.work().join("result")).unwrap();
        let mut command = sandbox.command(&["run", "test.rhai"]);
        assert_eq!(Process(command.stdout(result).stderr(pipe).spawn().unwrap()).code(), Some(0));
        assert_eq!(sandbox.read("result"), "done\n");
    }

    #[test]
    fn a_result_waits_for_its_reader_until_a_signal() {
        for is_read in [true, false] {
            let (sandbox, (reader, pipe)) = (working(), full_pipe());
            sandbox.write(sandbox.home().join("go"), "");
            let mut relay = Process(
                sandbox.command(&["run", "test.rhai"]).stdout(pipe).stderr(Stdio::null()).spawn().unwrap(),
            );
            sandbox.await_run(|run| run["ending"] == "finished");
            if is_read {
                assert!(std::io::read_to_string(&reader).unwrap().ends_with("xdone\n"));
            } else {
                relay.signal(libc::SIGTERM);
            }
            assert_eq!(relay.code(), Some(i32::from(!is_read)));
        }
    }

    #[test]
    fn under_nohup_a_run_outlives_its_terminal_and_stays_idle() {
        let sandbox = working();
        let mut command = sandbox.command(&["run", "test.rhai"]);
        let terminal = attach_terminal(&mut command);
        // SAFETY: `signal` is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGHUP, libc::SIG_IGN))) };
        let mut relay = Process(command.spawn().unwrap());
        seat_process(&sandbox);
        drop((terminal, command));
        relay.signal(libc::SIGHUP);
        // A thread that spins is never seen asleep.
        #[cfg(target_os = "linux")]
        until("every thread sleeps", || {
            let mut threads = std::fs::read_dir(format!("/proc/{}/task", relay.0.id())).unwrap();
            threads.all(|thread| sandbox.read(thread.unwrap().path().join("stat")).contains(") S "))
        });
        sandbox.write(sandbox.home().join("go"), "");
        relay.code();
        assert_eq!(sandbox.last()["ending"], "finished");
    }

    #[test]
    fn an_mcp_client_that_reads_nothing_can_still_stop_a_run() {
        let sandbox = working();
        let running = sandbox.start(&[]);
        let seat = seat_process(&sandbox);
        let mut server =
            Process(sandbox.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let client = json!({ "name": "test", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        let send = |message| writeln!(server.0.stdin.as_ref().unwrap(), "{message}").unwrap();
        send(json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }));
        send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        // The answers to these are far more than a pipe holds.
        (1..50).for_each(|id| send(json!({ "jsonrpc": "2.0", "id": id, "method": "tools/list" })));
        send(
            json!({ "jsonrpc": "2.0", "id": 50, "method": "tools/call", "params": { "name": "stop_relay" } }),
        );
        until("the seat has ended", || !is_alive(&seat));
        running.wait().exits(130);
        drop(server.0.stdin.take());
        server.code();
    }
}

#[cfg(unix)]
#[test]
fn a_remark_is_typed_at_the_terminal_without_hitting_a_key() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).pair(r#"approve("Go?"); a.ask("1"); summarizer(a);"#);
    let mut terminal = sandbox.terminal(&["run", "test.rhai"]);
    terminal.expect("Go?").expect("r: make a remark").press("r").expect("Remark> ");
    terminal.press("q").expect("Remark> q").press("s").expect("Remark> qs").paste("y 十人").press("\r");
    terminal.expect("gets your remark").press("y").exits(0);
    assert_eq!(sandbox.last()["ending"], "finished");
    assert!(server.calls()[0].body.to_string().contains("qsy 十人"));
}
