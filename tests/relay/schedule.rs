//! Schedules. `PATH` leads only to a stand-in for `crontab`, so no test can touch the user's own.
#![cfg(unix)]

use std::{fs, os::unix::fs::PermissionsExt};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    harness::{Sandbox, column, eventually, secret},
    model_server::ModelServer,
};

const CRONTAB: &str = r#"#!/bin/sh
[ -e "$HOME/broken" ] && { echo "permission denied" >&2; exit 1; }
[ "$1" = - ] && exec /bin/cat > "$HOME/crontab"
/bin/cat "$HOME/crontab" 2>/dev/null || { echo "no crontab for you" >&2; exit 1; }"#;
const EACH_MINUTE: [&str; 2] = ["--cron", "* * * * *"];

fn with_cron() -> Sandbox {
    let sandbox = Sandbox::new().pair(r#"a.ask(input("topic")); summarizer(a);"#);
    let program = sandbox.write("bin/crontab", CRONTAB);
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.env("PATH", program.parent().unwrap().display().to_string()).env("TZ", "JST-9")
}

#[track_caller]
fn add(sandbox: &Sandbox, arguments: &[&[&str]]) -> String {
    sandbox.relay(&[&["schedule", "add"][..], &arguments.concat()].concat()).exits(0).stdout.trim().into()
}

fn listed(sandbox: &Sandbox) -> Value {
    sandbox.relay(&["schedule", "list", "--json"]).json()
}

/// Changes a schedule as if time had passed.
fn edit(sandbox: &Sandbox, id: &str, change: impl FnOnce(&mut Value)) {
    let path = sandbox.home().join(format!("schedules/{id}.json"));
    let mut schedule = serde_json::from_str(&sandbox.read(&path)).unwrap();
    change(&mut schedule);
    sandbox.write(path, schedule.to_string());
}

fn hours_ago(hours: i64) -> Value {
    json!(Timestamp::now() - SignedDuration::from_hours(hours))
}

fn crontab(sandbox: &Sandbox) -> String {
    sandbox.read(sandbox.user_home().join("crontab"))
}

#[test]
fn missed_times_and_racing_ticks_start_one_run_of_the_stored_script_with_todays_file() {
    let server = ModelServer::counting();
    let sandbox = with_cron().served_by(&server);
    sandbox.write("today.md", "old");
    let id =
        add(&sandbox, &[&["--cron", "0 7 1 1 *", "--times", "2", "test.rhai", "--set", "topic=@today.md"]]);
    sandbox.relay(&["schedule", "tick"]).exits(0);
    assert_eq!(sandbox.last(), Value::Null);

    sandbox.write("test.rhai", "broken (");
    for (round, topic) in [(1, "月曜"), (2, "火曜")] {
        sandbox.write("today.md", topic);
        edit(&sandbox, &id, |schedule| schedule["next"] = hours_ago(30_000));
        let ticks: Vec<_> = (0..4).map(|_| sandbox.spawn(&["schedule", "tick"])).collect();
        ticks.into_iter().for_each(|tick| drop(tick.wait().exits(0)));
        sandbox.await_run(|run| run["ending"] == "finished" && run["topic"] == topic);
        assert_eq!(server.calls().len(), 2 * round);
    }
    assert_eq!((listed(&sandbox), crontab(&sandbox)), (json!([]), String::new()));
}

#[test]
fn each_run_recalls_the_one_before_and_reads_its_file_again() {
    let server = ModelServer::counting();
    let sandbox = with_cron().served_by(&server);
    sandbox.relay(&["run", "test.rhai", "UNRELATED"]).exits(0);
    let flags =
        ["--cron", "0 7 1 1 *", "--times", "2", "test.rhai", "T", "--recall", "last", "--file", "notes.md"];
    sandbox.write("notes.md", "AT-FIRST");
    let id = add(&sandbox, &[&flags]);
    let prompts = [4, 6].map(|calls| {
        sandbox.write("notes.md", format!("NOTES-{calls}"));
        edit(&sandbox, &id, |schedule| schedule["next"] = hours_ago(1));
        sandbox.relay(&["schedule", "tick"]).exits(0);
        sandbox.await_run(|run| run["summary"]["text"] == format!("REPLY-{calls}"))["turns"][0]["prompt"]
            .to_string()
    });
    assert!(prompts[0].contains("NOTES-4") && !prompts[0].contains("REPLY-"), "{prompts:?}");
    assert!(prompts[1].contains("NOTES-6") && prompts[1].contains("REPLY-4"), "{prompts:?}");
}

#[test]
fn cron_gets_one_line_which_goes_with_the_last_schedule() {
    let (server, own) = (ModelServer::counting(), "MAILTO=me\n5 4 * * * backup # mine\n");
    let sandbox =
        with_cron().served_by(&server).env("HTTPS_PROXY", format!("http://me:{}@127.0.0.1:1", secret()));
    sandbox.write(sandbox.user_home().join("crontab"), own);
    let ids =
        ["2999-03-01 07:00", "2998/03/01T07:00"].map(|at| add(&sandbox, &[&["--at", at, "test.rhai", "T"]]));
    assert_eq!(column(&listed(&sandbox), "next"), ["2998-02-28T22:00:00Z", "2999-02-28T22:00:00Z"]);
    sandbox.relay(&["schedule", "list"]).prints("2999-03-01 07:00");
    assert!(sandbox.files_holding(&secret()).is_empty());
    sandbox.relay(&["schedule", "remove", &ids[0]]).exits(0);
    assert!(crontab(&sandbox).starts_with(own) && crontab(&sandbox).matches("schedule tick").count() == 1);
    sandbox.relay(&["schedule", "remove", &ids[1]]).exits(0).says("entry in cron is gone");
    assert_eq!(crontab(&sandbox), own);
    sandbox.relay(&["schedule", "remove", &ids[1]]).exits(2).says("no schedule is named");
}

#[test]
fn with_no_usable_scheduler_it_is_stored_and_the_command_is_given() {
    let server = ModelServer::counting();
    let (broken, missing) =
        (with_cron().served_by(&server), with_cron().served_by(&server).env("PATH", "/nowhere"));
    broken.write(broken.user_home().join("broken"), "");
    for sandbox in [broken, missing] {
        sandbox
            .relay(&["schedule", "add", "--at", "7:00", "test.rhai", "T"])
            .exits(0)
            .says("schedule tick --home");
        assert_eq!((column(&listed(&sandbox), "topic"), crontab(&sandbox)), (vec!["T"], String::new()));
    }
}

#[test]
fn what_could_never_run_or_never_end_is_refused() {
    let (server, key) = (ModelServer::counting(), secret());
    let sandbox = with_cron().served_by(&server);
    for (arguments, cause) in [
        (&["--cron", "* * * * *", "test.rhai", "T"][..], "has no end"),
        (&["--cron", "* * * * * *", "--times", "1", "test.rhai", "T"], "five fields"),
        (&["--cron", "61 * * * *", "--times", "1", "test.rhai", "T"], "not a cron expression"),
        (&["--cron", "0 0 30 2 *", "--times", "1", "test.rhai", "T"], "has no time"),
        (&["--cron", "* * * * *", "--until", "2001-01-01", "test.rhai", "T"], "has no time"),
        (&["--at", "2001-01-01 07:00", "test.rhai", "T"], "has passed"),
        (&["--at", "soon", "test.rhai", "T"], "expected a time"),
        (&["--at", "07:00", "test.rhai"], "needs the input `topic`"),
        (&["--at", "07:00", "test.rhai", "--set", "topic=@-"], "standard input"),
        (&["--at", "07:00", "test.rhai", "T", "--seat", "a=nobody"], "nobody"),
        (&["--at", "07:00", "test.rhai", "T", "--recall", "none"], "no run is named"),
        (&["--at", "07:00", "build", "T"], "--allow"),
        (&["--at", "07:00", "test.rhai", &key], "--mask-secrets"),
    ] {
        sandbox.relay(&[&["schedule", "add"], arguments].concat()).exits(2).says(cause);
    }
    sandbox
        .env("RELAY_RUN", "abc")
        .relay(&["schedule", "add", "--at", "07:00", "test.rhai", "T"])
        .exits(2)
        .says("RELAY_RUN");
}

#[test]
fn a_time_that_starts_nothing_says_why_and_spoils_no_other() {
    let server = ModelServer::counting();
    let sandbox =
        with_cron().served_by(&server).safety(json!({ "mode": "token", "confirm_token": "pass-phrase" }));
    let file = sandbox.write("gone.md", "T");
    let end = ["--until", "2999-01-01", "test.rhai"];
    let gone = add(&sandbox, &[&["--at", "07:00", "test.rhai", "--set", "topic=@gone.md"]]);
    let over = add(&sandbox, &[&EACH_MINUTE, &end, &["Too late"]]);
    let good = add(&sandbox, &[&EACH_MINUTE, &end, &["Good", "--submit", "--confirm-token", "pass-phrase"]]);
    fs::remove_file(file).unwrap();
    sandbox.write(sandbox.home().join("schedules/bad.json"), "{");
    for id in [&gone, &over, &good] {
        edit(&sandbox, id, |schedule| schedule["next"] = hours_ago(3));
    }
    edit(&sandbox, &over, |schedule| schedule["timing"]["until"] = hours_ago(2));
    sandbox.relay(&["schedule", "tick"]).exits(1);
    sandbox.relay(&["schedule", "list"]).exits(1).prints("gone.md").prints("was missed").says("bad.json");
    sandbox.await_run(|run| run["ending"] == "finished");
    assert_eq!(column(&sandbox.relay(&["runs", "--json"]).json(), "topic"), ["Good"]);
    assert_eq!(sandbox.files_holding("pass-phrase"), [sandbox.home().join("config/safety.json")]);
}

#[test]
#[ignore = "live: run by .ci/live/schedule"]
fn a_real_cron_starts_the_run_and_is_then_left_alone() {
    let path = std::env::var("PRIVATE_CRON_PATH").expect("this needs the private cron of .ci/live/schedule");
    let sandbox = with_cron()
        .apps(json!({ "a": { "route": "command", "command": ["私の app"] }, "b": { "route": "human" } }));
    let app = sandbox.write("it's here/私の app", "#!/bin/sh\ncat >/dev/null; echo from cron");
    fs::set_permissions(&app, fs::Permissions::from_mode(0o755)).unwrap();
    let sandbox = sandbox.env("PATH", format!("{}:{path}", app.parent().unwrap().display()));
    let table =
        || std::process::Command::new("crontab").env("PATH", &path).arg("-l").output().unwrap().stdout;
    add(&sandbox, &[&EACH_MINUTE, &["--times", "1", "test.rhai", "T"]]);
    assert!(!table().is_empty());
    // cron may read the new table only as the next minute begins.
    let minute = Timestamp::now().as_second() / 60;
    eventually("the minute changes", || (Timestamp::now().as_second() / 60 > minute).then_some(()));
    assert_eq!(sandbox.await_run(|run| run["ending"].is_string())["summary"]["text"], "from cron");
    eventually("the entry goes", || table().is_empty().then_some(()));
}
