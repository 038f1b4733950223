//! Each way of stopping, on each kind of route, while something else is broken. A seeded sample runs by default, and
//! `RELAY_TEST_STOPS=1000` runs every combination.

use std::{
    any::Any,
    fs::File,
    io::Write,
    os::{fd::AsRawFd, unix::process::CommandExt},
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    desktop::support::ChatPage,
    harness::{Running, Sandbox, eventually, is_alive, repeats, until},
    model_server::{ModelServer, Serve, reply},
    remote,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Signal(i32),
    Command(&'static [&'static str]),
    Deadline,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// Standard error is a full pipe that nobody reads.
    Output,
    LedgerLocked,
    /// A suspended relay holds the lock under which runs start and end.
    OwnershipLocked,
    /// No file can be written to.
    #[cfg(target_os = "linux")]
    DiskFull,
    UnreadableRun,
    /// The other seat's reply is a megabyte of the guard's worst input.
    GuardBusy,
}

const WAYS: &[Way] = &[
    Way::Signal(libc::SIGINT),
    Way::Signal(libc::SIGTERM),
    Way::Command(&["stop"]),
    Way::Command(&["stop", "last"]),
    Way::Deadline,
];
const FAULTS: &[Fault] = &[
    Fault::Output,
    Fault::LedgerLocked,
    Fault::OwnershipLocked,
    #[cfg(target_os = "linux")]
    Fault::DiskFull,
    Fault::UnreadableRun,
    Fault::GuardBusy,
];
const ROUTES: &[&str] = &["api", "command", "agent", "mailbox", "handoff", "host"];

#[test]
fn every_stop_ends_the_apps_work_whatever_else_is_broken() {
    let with_faults = WAYS.iter().flat_map(|way| FAULTS.iter().map(move |fault| (*way, *fault)));
    let mut cases: Vec<_> =
        with_faults.flat_map(|(way, fault)| ROUTES.iter().map(move |route| (way, fault, *route))).collect();
    fastrand::Rng::with_seed(3).shuffle(&mut cases);
    cases.truncate(repeats("RELAY_TEST_STOPS", 18));
    std::thread::scope(|scope| {
        for share in cases.chunks(cases.len().div_ceil(3)) {
            scope.spawn(|| share.iter().for_each(|&(way, fault, route)| stop(way, fault, route)));
        }
    });
}

#[cfg(target_os = "linux")]
mod desktop {
    use super::{FAULTS, WAYS, repeats, stop};

    /// The first cases have each way and each fault once. The two counts share no factor, so later ones differ.
    #[test]
    #[ignore = "live: run by .ci/live/desktop"]
    fn every_stop_presses_the_apps_stop_whatever_else_is_broken() {
        let mut ways = WAYS.to_vec();
        fastrand::Rng::with_seed(3).shuffle(&mut ways);
        let cases = ways.iter().cycle().zip(FAULTS.iter().cycle()).take(WAYS.len() * FAULTS.len());
        for (way, fault) in cases.take(repeats("RELAY_TEST_STOPS", FAULTS.len())) {
            stop(*way, *fault, "desktop");
        }
    }
}

/// A process that is killed if the test ends first.
struct Relay(Child);

impl Drop for Relay {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn stop(way: Way, fault: Fault, route: &str) {
    let case = format!("{way:?}, {fault:?}, {route}");
    let server = ModelServer::start(move |call| match call.model() {
        "other" if fault == Fault::GuardBusy => reply("token=".repeat(170_000)),
        _ => Serve::Hang,
    });
    let sandbox = Sandbox::new().script(
        r#"let both = [seat("a", input("app")), seat("b", "other")]; loop { try { ask_all(both, "go"); } catch { } }"#,
    );
    let work =
        format!("read -r prompt; sleep 600 & echo $! > '{}'; wait", sandbox.work().join("pid").display());
    let mut apps = json!({
        "other": server.app("other"),
        "api": server.app("api"),
        "command": { "route": "command", "command": ["sh", "-c", work] },
        "agent": { "route": "agent", "agent": "agy", "command": ["sh", "-c", work] },
        "mailbox": { "route": "mailbox", "client": "desk" },
        "handoff": { "route": "handoff", "dir": sandbox.work().join("letters") },
        "host": remote::bot("devbox", &work),
    });
    let (far, page) = (Sandbox::new(), (route == "desktop").then(|| ChatPage::open(json!({}))));
    if let Some(page) = &page {
        apps["desktop"] = page.answers(json!([{ "say": "It began" }, { "hold": null }])).profile();
    }
    let sandbox = sandbox.apps(apps).safety(json!({ "mode": "open" }));
    let sandbox = match route {
        "desktop" => sandbox.on_desktop(),
        "host" => remote::reaching(sandbox, &far),
        _ => sandbox,
    };
    if fault == Fault::UnreadableRun {
        sandbox.relay(&["run", "debate", "t", "--rehearse"]).exits(0);
        ledger(&sandbox)
            .execute_batch("UPDATE runs SET ending = NULL; UPDATE turns SET turn = 'broken'")
            .unwrap();
    }

    let minutes = match (way, route) {
        (Way::Deadline, "desktop") => "0.12",
        (Way::Deadline, _) => "0.06",
        _ => "100",
    };
    let mut command =
        sandbox.command(&["run", "test.rhai", "--set", &format!("app={route}"), "--max-minutes", minutes]);
    command.arg("--submit");
    let (_unread, output) = full_pipe();
    command.stdout(Stdio::null()).stderr(if fault == Fault::Output { output.into() } else { Stdio::null() });
    let mut relay = Relay(ignoring_file_size(&mut command).spawn().unwrap());
    let has_ended = |relay: &mut Relay| relay.0.try_wait().unwrap().map(|status| status.code());
    let is_under_way = |run: &Value| run["turns"][0]["state"] == "delivered" || run["ending"] == "limit";
    match (route, &page) {
        (_, Some(page)) => drop(page.await_event("holding")),
        ("api", _) => drop(server.await_calls(2)),
        ("command" | "agent" | "host", _) => until(&case, || sandbox.read("pid").ends_with('\n')),
        _ => drop(sandbox.await_run(is_under_way)),
    }
    until(&case, || server.calls().iter().any(|call| call.model() == "other"));

    let broken = break_something(fault, &sandbox, &relay);
    match way {
        // SAFETY: the child has not been reaped, so its id is still its own.
        Way::Signal(signal) => assert_eq!(unsafe { libc::kill(relay.0.id() as i32, signal) }, 0),
        Way::Command(arguments) => {
            let output = Running::start(&mut sandbox.command(arguments)).wait();
            assert!(output.code == Some(0) && output.stderr.contains("Stopped run"), "{case}: {output:?}");
        }
        Way::Deadline => {}
    }
    let code = eventually(&case, || has_ended(&mut relay));
    // With no room on the disk, the first write that fails may end the run before its time is up.
    assert!(matches!((way, code), (Way::Deadline, Some(3 | 1)) | (_, Some(130))), "{case}: {code:?}");
    until(&case, || !is_alive(&sandbox.read("pid")));
    assert!(server.calls().iter().filter(|call| call.prompt() == "go").count() <= 2, "{case}");
    if let Some(page) = &page {
        until(&case, || !page.events("stopped").is_empty());
        assert_eq!(page.prompts().iter().filter(|prompt| *prompt == "go").count(), 1, "{case}");
    }

    drop(broken);
    let run = sandbox.last();
    assert!(run["summary"].is_object() && !run["turns"][0]["state"].is_null(), "{case}: {run:#}");
    #[cfg(target_os = "linux")]
    if fault == Fault::DiskFull {
        return assert_eq!(run["ending"], "interrupted", "{case}");
    }
    assert_eq!(run["ending"], if way == Way::Deadline { "limit" } else { "stopped" }, "{case}");
}

fn ledger(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.home().join("relay.db")).unwrap()
}

/// It stays broken until the result is dropped.
fn break_something(fault: Fault, sandbox: &Sandbox, _relay: &Relay) -> Box<dyn Any> {
    match fault {
        Fault::LedgerLocked => {
            let ledger = ledger(sandbox);
            ledger.execute_batch("BEGIN IMMEDIATE").unwrap();
            Box::new(ledger)
        }
        Fault::OwnershipLocked => {
            let lock = File::open(sandbox.home().join("locks/ledger")).unwrap();
            lock.lock().unwrap();
            Box::new(lock)
        }
        #[cfg(target_os = "linux")]
        Fault::DiskFull => {
            crate::troubles::limit_file_size(_relay.0.id(), 0);
            Box::new(())
        }
        Fault::Output | Fault::UnreadableRun | Fault::GuardBusy => Box::new(()),
    }
}

/// A limit on file size then fails a write as a full disk does, and needs no privilege.
pub fn ignoring_file_size(command: &mut Command) -> &mut Command {
    // SAFETY: `signal` is async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            Ok(())
        })
    }
}

fn full_pipe() -> (std::io::PipeReader, std::io::PipeWriter) {
    let (reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: the descriptor is open, and these flags touch no memory.
    let set = |writer: &std::io::PipeWriter, flags: i32| unsafe {
        libc::fcntl(writer.as_raw_fd(), libc::F_SETFL, flags)
    };
    set(&writer, libc::O_NONBLOCK);
    while writer.write(b"x").is_ok() {}
    set(&writer, 0);
    (reader, writer)
}
