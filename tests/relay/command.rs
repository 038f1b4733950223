//! The `command` route, and through it the supervisor of child processes.
#![cfg(unix)]

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::harness::{Running, Sandbox, column, is_alive, until};

/// A sandbox whose seat `a` is the shell command `shell`, with these other settings, and whose script goes
/// on with `body`. The summary is left to another seat.
fn bot(shell: &str, mut settings: Value, body: &str) -> Sandbox {
    settings["route"] = json!("command");
    settings["command"] = json!(["sh", "-c", shell]);
    let scribe = json!({ "route": "command", "command": ["echo", "Summary."] });
    Sandbox::new()
        .apps(json!({ "bot": settings, "scribe": scribe }))
        .script(&format!("summarizer(seat(\"scribe\", \"scribe\"));\nlet a = seat(\"a\", \"bot\");\n{body}"))
}

const ASK: &str = r#"a.ask("Speak.");"#;

#[test]
fn the_history_comes_before_the_prompt_unless_the_app_declines_it() {
    let body = r#"a.ask("一つ目 $(date) ```"); a.ask("Second.");"#;
    let run = bot("cat", json!({}), body).run(&[]).exits(0).json();
    let fenced = "````\n一つ目 $(date) ```\n````";
    let second =
        format!("Earlier you were asked:\n{fenced}\nYou replied:\n{fenced}\n\nNow answer this:\n\nSecond.");
    assert_eq!(column(&run["turns"], "reply"), ["一つ目 $(date) ```", &second]);
    let run = bot("cat", json!({ "history": false }), body).run(&[]).exits(0).json();
    assert_eq!(run["turns"][1]["reply"], "Second.");
}

#[test]
fn a_command_is_found_and_run_in_relays_home() {
    let sandbox = Sandbox::new().env("PATH", ".:/usr/bin:/bin").apps(json!({
        "relative": { "route": "command", "command": ["./my 道具"] },
        "bare": { "route": "command", "command": ["my 道具"] },
    }));
    for (folder, shell) in
        [(sandbox.home(), r#"echo "$(pwd -P) ${RELAY_RUN:+in a run}""#), (sandbox.work(), "echo wrong")]
    {
        let program = sandbox.write(folder.join("my 道具"), format!("#!/bin/sh\n{shell}"));
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let expected = format!("{} in a run", sandbox.home().canonicalize().unwrap().display());
    sandbox.relay(&["send", "relative", "Speak.", "--wait"]).exits(0).prints(&expected);
    sandbox.relay(&["send", "bare", "Speak.", "--wait"]).exits(2).says("not on PATH");
}

#[test]
fn a_large_prompt_passes_whether_it_is_echoed_or_never_read() {
    let prompt = "語".repeat(100_000);
    for (shell, reply) in [("cat", prompt.as_str()), ("echo Unread.", "Unread.")] {
        let output =
            bot(shell, json!({}), "").relay_with_input(&["send", "bot", "--wait", "--json"], &prompt);
        assert!(output.exits(0).json()["turns"][0]["reply"] == reply, "{shell}");
    }
}

#[test]
fn output_is_the_same_however_it_is_encoded() {
    for bytes in [r"a\nb\n", r"\357\273\277a\r\nb\r\n", r"\377\376a\0\r\0\n\0b\0"] {
        let run = bot(&format!("printf '{bytes}'"), json!({}), ASK).run(&[]).exits(0).json();
        assert_eq!(run["turns"][0]["reply"], "a\nb");
    }
}

#[test]
fn cursor_codes_and_reasoning_are_no_part_of_a_reply() {
    for (bytes, reply, note) in [
        (r"One found\033[5D\033[K\nfoundational fact.\n", "One \nfoundational fact.", "terminal codes"),
        (r"<think>\nHm.\n</think>\n\nYes.\n", "Yes.", "reasoning"),
        (r"Thinking...\nHm.\n...done thinking.\n\nYes.\n", "Yes.", "reasoning"),
    ] {
        let run = bot(&format!("printf '{bytes}'"), json!({}), ASK).run(&[]).exits(0).prints(note).json();
        assert_eq!(run["turns"][0]["reply"], reply);
    }
}

#[test]
fn only_a_whole_reply_is_an_answer() {
    for (shell, state, cause) in [
        ("echo Half; echo 'no such model' >&2; exit 3", "failed", "exited with code 3: no such model"),
        ("true", "failed", "printed nothing"),
        ("echo '<think>Hm.</think>'", "failed", "printed no reply"),
        (r"printf '\213\143\221\350'", "failed", "print UTF-8"),
        ("echo Half; kill -9 $$", "partial", "was killed"),
        ("kill -9 $$", "unknown", "was killed"),
    ] {
        let run = bot(shell, json!({}), ASK).run(&[]).exits(1).says(cause).json();
        assert_eq!(run["turns"][0]["state"], state, "{shell}");
    }
}

#[test]
fn endless_output_ends_at_the_limit() {
    let run = bot("yes", json!({}), ASK).run(&[]).exits(3).says("reply_bytes").json();
    assert_eq!(run["turns"][0]["state"], "partial");
}

#[test]
fn a_command_written_as_one_string_is_explained() {
    let sandbox = Sandbox::new().apps(json!({ "bot": { "route": "command", "command": "python3 bot.py" } }));
    sandbox.relay(&["send", "bot", "Speak."]).exits(2).says("as a list");
}

#[test]
fn a_verifier_gives_the_script_its_exit_code_from_the_seats_dir() {
    let sandbox = bot("seq 100000; cat verdict >&2; exit $(cat code)", json!({ "verifier": true }), "").script(
        r#"let good = seat("good", "bot", #{dir: "good"});
        let bad = seat("bad", "bot", #{dir: "bad"});
        summarizer(seat("scribe", "scribe"));
        let passed = good.ask("Check.");
        assert(passed.status == "done" && passed.exit_code == 0, "good");
        let failed = bad.ask("Check.");
        assert(failed.status == "failed" && failed.exit_code == 4 && failed.text.contains("2 tests broke"), "bad");"#,
    );
    for (path, content) in
        [("good/code", "0"), ("good/verdict", ""), ("bad/code", "4"), ("bad/verdict", "2 tests broke")]
    {
        sandbox.write(path, content);
    }
    assert_eq!(column(&sandbox.run(&[]).exits(0).json()["turns"], "state"), ["answered"; 2]);
}

#[test]
fn a_verifier_that_prints_for_ever_runs_out_of_time_and_only_its_last_words_are_kept() {
    let limits = json!({ "limits": { "turn_minutes": 0.02, "reply_bytes": 100_000 } });
    let shell = "echo first; exec yes 'still testing'";
    let run = bot(shell, json!({ "verifier": true }), ASK).safety(limits).run(&[]).exits(3).json();
    let reply = run["turns"][0]["reply"].as_str().unwrap();
    assert!(reply.contains("still testing") && !reply.contains("first") && reply.len() <= 100_000);
}

/// Starts descendants that hide in each way they can, writes their ids to `ids`, and hangs. Job control puts
/// a job in a group of its own, and `setsid`, where it exists, in a session of its own.
const FAMILY: &str = r#"
away=$(command -v setsid)
sleep 600 & echo $! >> family
(trap '' TERM; exec sleep 600) & echo $! >> family
bash -c 'set -m; sleep 600 & echo $!' >> family
($away sleep 600 & echo $! >> family)
env -i $away /bin/sleep 600 & echo $! >> family
echo $$ >> family; mv family ids; wait"#;

fn hang_with_a_family() -> (Sandbox, Running, Vec<String>) {
    let sandbox = bot(FAMILY, json!({}), ASK);
    let running = sandbox.start(&[]);
    until("the family has started", || sandbox.home().join("ids").exists());
    let ids: Vec<String> = sandbox.read(sandbox.home().join("ids")).lines().map(String::from).collect();
    assert_eq!(ids.iter().filter(|id| is_alive(id)).count(), 6);
    (sandbox, running, ids)
}

#[test]
fn a_stop_ends_the_whole_tree() {
    let (_sandbox, running, ids) = hang_with_a_family();
    running.signal(libc::SIGINT);
    running.wait().exits(130);
    until("all have ended", || !ids.iter().any(|id| is_alive(id)));
}

#[test]
fn no_child_outlives_a_killed_relay() {
    let (_sandbox, running, ids) = hang_with_a_family();
    running.signal(libc::SIGKILL);
    until("all have ended", || !ids.iter().any(|id| is_alive(id)));
}

#[test]
fn a_process_left_in_the_background_neither_holds_the_turn_nor_survives_it() {
    let run = bot("sleep 600 & echo $!", json!({}), ASK).run(&[]).exits(0).json();
    until("it has ended", || !is_alive(run["turns"][0]["reply"].as_str().unwrap()));
}

#[test]
fn a_process_that_goes_on_printing_does_not_hold_the_turn() {
    for writer in ["while echo tick; do sleep 0.1; done", "yes", "yes >&2"] {
        let run = bot(&format!("(sleep 0.3; {writer}) & echo Yes."), json!({}), ASK).run(&[]).exits(0).json();
        assert_eq!(run["turns"][0]["reply"], "Yes.", "{writer}");
    }
}

#[test]
fn a_filter_may_pass_the_reply_on_after_the_command_has_exited() {
    let run = bot("(sleep 0.1; echo Late.) &", json!({}), ASK).run(&[]).exits(0).json();
    assert_eq!(run["turns"][0]["reply"], "Late.");
}

#[test]
fn a_command_is_not_ready_until_its_script_is_in_relays_home() {
    let sandbox = Sandbox::new().apps(json!({ "bot": { "route": "command", "command": ["sh", "bot.sh"] } }));
    sandbox.write("bot.sh", "echo Wrong.");
    sandbox.relay(&["doctor", "bot"]).exits(1).prints("bot.sh is missing");
    sandbox.relay(&["send", "bot", "Speak."]).exits(2).says("bot.sh is missing").says("name another app");
    sandbox.write(sandbox.home().join("bot.sh"), "echo Right.");
    sandbox.relay(&["doctor", "bot"]).exits(0);
    sandbox.relay(&["send", "bot", "Speak.", "--wait"]).exits(0).prints("Right.");
}

#[cfg(unix)]
#[test]
fn a_script_may_be_named_from_the_home_folder() {
    let sandbox = Sandbox::new()
        .apps(json!({ "bot": { "route": "command", "command": ["sh", "~/bot.sh", "~/as-is"] } }));
    sandbox.write(sandbox.user_home().join("bot.sh"), r#"echo "$1""#);
    sandbox.relay(&["send", "bot", "Hello"]).exits(0).prints("~/as-is");
}

#[test]
fn a_windows_path_with_single_backslashes_is_refused_even_as_valid_json() {
    for app in [
        json!({ "route": "command", "command": ["python", "C:\new\u{8}ot.py"] }),
        json!({ "route": "command", "command": ["my\tools"] }),
        json!({ "route": "handoff", "dir": "box\team" }),
    ] {
        Sandbox::new().apps(json!({ "bot": app })).relay(&["doctor", "bot"]).exits(2).says("backslash twice");
    }
}
