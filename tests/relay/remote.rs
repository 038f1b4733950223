//! Apps with a `host`. Here `ssh` is a script that starts relay with another home folder.
#![cfg(unix)]

pub mod live;

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    conversation::files::{PDF, PNG, png},
    crashes::{assert_once_each, kill_and_resume},
    harness::{RELAY, Sandbox, column, eventually, is_alive, repeats, until},
    model_server::{Call, ModelServer, Serve, reply},
};

/// Logs each prompt and its own process id in its working folder, and answers once the file `go` is there.
pub const GATED: &str = "read -r prompt; echo \"$prompt\" >>log; echo $$ $PPID >pids.new; mv pids.new pids
    until [ -e go ]; do sleep 0.02; done; echo \"did $prompt\"";

pub fn bot(host: &str, script: &str) -> Value {
    json!({ "route": "command", "command": ["sh", "-c", script], "history": false, "host": host })
}

/// The near machine and the far one.
fn machines(app: Value) -> (Sandbox, Sandbox) {
    let far = Sandbox::new();
    let near = reaching(Sandbox::new().apps(json!({ "far": app })), &far);
    (near.script("seat(`a`, `far`).ask(`one`);"), far)
}

/// Makes every host of `near` lead to `far`.
pub fn reaching(near: Sandbox, far: &Sandbox) -> Sandbox {
    let (home, user) = (far.home().display().to_string(), far.user_home().display().to_string());
    // As sshd does, it passes on no variable.
    install_ssh(
        &near,
        &format!(
            "echo \"$$ $*\" >>{work}/ssh.log
            echo 'Welcome!'; cd {user} && exec env -i PATH=\"$PATH\" HOME={user} RELAY_HOME={home} {RELAY} remote",
            work = near.work().display()
        ),
    );
    let path = format!("{}:{}", near.work().join("bin").display(), std::env::var("PATH").unwrap());
    near.env("PATH", path)
}

fn install_ssh(near: &Sandbox, script: &str) {
    let path = near.write("bin/ssh", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Kills a process that this test's relay started.
pub fn kill(id: &str) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(id.parse().unwrap(), libc::SIGKILL) };
}

/// The ids of the gated bot and of the relay that runs it, once it has started.
pub fn gated_processes(folder: &Path) -> [String; 2] {
    let pids = eventually("the bot starts", || fs::read_to_string(folder.join("pids")).ok());
    let (bot, relay) = pids.trim().split_once(' ').unwrap();
    [bot.into(), relay.into()]
}

fn cut_link(near: &Sandbox) {
    kill(near.read("ssh.log").lines().last().unwrap().split(' ').next().unwrap());
}

#[test]
fn one_connection_carries_every_turn_with_the_seats_options() {
    let server = ModelServer::counting();
    let mut app = server.app("small");
    app["host"] = json!("me@devbox");
    let (near, far) = machines(app);
    let near = near.script(
        "let a = seat(`a`, `far`, #{role: `judge`, model: `big`, effort: `low`}); a.ask(`$(x); 'y'`); a.ask(`二`);",
    );
    let run = near.run(&[]).exits(0).json();
    assert_eq!(column(&run["turns"], "host"), ["me@devbox"; 2]);
    let call = &server.calls()[1];
    assert_eq!(call.messages(), ["judge", "$(x); 'y'", "REPLY-1", "二"]);
    assert_eq!((call.model(), &call.body["reasoning_effort"]), ("big", &json!("low")));
    let log = near.read("ssh.log");
    assert!(log.lines().count() == 1 && log.ends_with(" -- me@devbox relay remote\n"), "{log}");
    assert_eq!(column(&far.relay(&["runs", "--json"]).json(), "origin"), ["remote"; 3]);
}

#[test]
fn an_image_and_a_pdf_reach_a_host_once_even_after_a_resume() {
    let server = ModelServer::start(|call| if call.number == 1 { Serve::Hang } else { reply("Seen.") });
    let mut app = server.app("far");
    app["host"] = json!("devbox");
    let (near, _far) = machines(app.clone());
    let near = near.apps(json!({ "far": app, "near": server.app("near") })).script(
        "let a = seat(`a`, `far`); try { seat(`b`, `near`).ask(`wait`); } catch { } a.ask(`one`); a.ask(`two`);",
    );
    near.write("shot.png", png());
    near.write("paper.pdf", PDF);
    let running = near.start(&["--file", "shot.png", "--file", "paper.pdf"]);
    server.await_calls(1);
    running.signal(libc::SIGINT);
    running.wait().exits(130);
    near.relay(&["resume", "last", "--resend"]).exits(0);
    near.relay(&["continue", "last", "More?"]).exits(0);
    let calls: Vec<_> = server.calls().into_iter().filter(|call| call.model() == "far").collect();
    assert!(calls.len() >= 3);
    for body in calls.iter().map(|call| call.body.to_string()) {
        let counts =
            [PNG, &BASE64_STANDARD.encode(PDF), "Attached: shot.png"].map(|part| body.matches(part).count());
        assert_eq!(counts, [1; 3], "{body}");
    }
}

#[test]
fn an_app_on_a_host_that_takes_no_image_refuses_the_run() {
    let (near, far) = machines(bot("devbox", GATED));
    near.write("shot.png", png());
    near.run(&["--file", "shot.png"]).exits(2).says("cannot take shot.png");
    assert_eq!(far.read(far.home().join("log")), "");
}

#[test]
fn the_seats_folder_is_found_on_the_host_or_nothing_runs() {
    let mut app = bot("devbox", "pwd");
    app["verifier"] = json!(true);
    let (near, far) = machines(app);
    let near = near.script("seat(`a`, `far`, #{dir: `~/店 $x`}).ask(`check`);");
    near.run(&[]).exits(2).says("on devbox: there is no folder");
    let folder = far.user_home().join("店 $x");
    fs::create_dir(&folder).unwrap();
    let turn = &near.run(&[]).exits(0).json()["turns"][0];
    assert_eq!(turn["folder"], folder.to_str().unwrap());
    assert!(turn["reply"].as_str().unwrap().contains("/店 $x"), "{turn}");
}

#[test]
fn a_host_that_cannot_serve_is_refused_with_the_cause() {
    let (near, _far) = machines(json!({ "route": "command", "command": ["no-such-bot"], "host": "devbox" }));
    near.run(&[]).exits(2).says("on devbox: `no-such-bot` is not on PATH");
    for (ssh, cause) in [
        ("echo 'relay-remote 0.0.1 x'; cat", "devbox has relay 0.0.1"),
        ("exit 127", "relay is not installed on devbox"),
        (
            "echo 'Permission denied (publickey).' >&2; exit 255",
            "ssh cannot log in to devbox: Permission denied",
        ),
    ] {
        install_ssh(&near, ssh);
        near.run(&[]).exits(2).says(cause);
    }
    for host in ["-oProxyCommand=x", "a b", "a;b", ""] {
        machines(bot(host, "cat")).0.run(&[]).exits(2).says("is not a host name");
    }
}

#[test]
fn a_dropped_connection_is_made_again_and_the_reply_collected() {
    let (near, far) = machines(bot("devbox", GATED));
    let running = near.start(&[]);
    gated_processes(&far.home());

    cut_link(&near);
    until("it connects again", || near.read("ssh.log").lines().count() > 1);
    far.write(far.home().join("go"), "");
    assert_eq!(column(&running.wait().exits(0).json()["turns"], "reply"), ["did one"]);
    assert_eq!(far.read(far.home().join("log")).matches("one\n").count(), 1);
}

#[test]
fn a_crash_on_the_host_leaves_the_turn_unknown() {
    let (near, far) = machines(bot("devbox", GATED));
    let running = near.spawn(&["send", "far", "one", "--wait", "--json"]);
    kill(&gated_processes(&far.home())[1]);
    assert_eq!(column(&running.wait().exits(1).json()["turns"], "state"), ["unknown"]);
    assert_eq!(far.read(far.home().join("log")), "one\n");
}

#[test]
fn a_stop_ends_the_work_on_the_host() {
    let (near, far) = machines(bot("devbox", GATED));
    let running = near.start(&[]);
    let [bot, _] = gated_processes(&far.home());
    running.signal(libc::SIGINT);
    assert!(!running.wait().exits(130).stderr.contains("may still be working"));
    assert!(!is_alive(&bot) && far.last()["ending"] == "stopped");
}

#[test]
fn an_agent_on_a_host_keeps_its_session_and_its_folder() {
    let result =
        r#"{"event":"result","result":{"conversation_id":"c7","status":"SUCCESS","response":"%s %s"}}"#;
    let agent = format!("while read -r prompt; do printf '{result}\\n' \"$PWD\" \"$*\"; done");
    let app =
        json!({ "route": "agent", "agent": "agy", "command": ["sh", "-c", agent, "agy"], "host": "devbox" });
    let (near, _far) = machines(app);
    let run = near.script("let a = seat(`a`, `far`); a.ask(`one`); a.ask(`two`);").run(&[]).exits(0).json();
    let (folders, replies) = (column(&run["turns"], "folder"), column(&run["turns"], "reply"));
    assert!(folders[0] == folders[1] && replies[1].starts_with(folders[0]), "{run:#}");
    assert!(!replies[0].contains(" c7") && replies[1].contains("c7"), "{replies:?}");
}

#[test]
fn no_prompt_reaches_a_host_or_a_handoff_twice_however_this_side_is_killed() {
    let tag = |call: &Call| call.prompt().lines().last().unwrap().to_owned();
    let server = ModelServer::start(move |call| reply(format!("re {}", tag(call))));
    let mut app = server.app("model");
    app["host"] = json!("devbox");
    let (near, far) = machines(app.clone());
    let far = far.served_by(&server);
    let near = near.apps(json!({ "far": app, "team": { "route": "handoff", "dir": far.work() } })).script(
        r#"let run = input("run"); let seats = input("apps", [""]).map(|app| seat(app, app));
        summarizer(seats[0], `<${run}-end>`);
        for round in 1..=2 { for seat in seats { seat.ask(`<${run}-${round}-${seat}>`); } }"#,
    );
    let _serving = far.spawn(&["handoff", "serve", ".", "--as", "team", "--app", "a", "--sync", "none"]);
    let answered = kill_and_resume(&near, "far,team", repeats("RELAY_TEST_KILLS", 15));
    assert_once_each(server.calls().iter().map(tag).collect(), &answered);
}
