use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{Api, ScriptedModel, Step, for_each_cli, say, seat_processes, seated};
use crate::harness::{Sandbox, column, is_alive, until};

for_each_cli!(
    a_refused_key_fails_with_the_next_step,
    a_rate_limit_shows_its_retries_or_fails,
    a_stalled_stream_is_never_an_answer,
    a_broken_stream_is_no_part_of_the_reply,
    a_killed_cli_leaves_the_turn_unknown,
    a_stop_ends_the_cli_and_its_commands,
);

const ASK: &str = r#"a.ask("Speak.");"#;

fn a_refused_key_fails_with_the_next_step(cli: Api) {
    let model = ScriptedModel::start(|_| Step::Refuse(401));
    let sandbox = model.serve(Sandbox::new());
    // Codex would spend six seconds on its retries.
    let codex = sandbox.user_home().join(".codex/config.toml");
    sandbox.write(&codex, sandbox.read(&codex) + "stream_max_retries = 1\n");
    sandbox.relay(&["send", cli.app(), "Speak.", "--wait"]).exits(1).says("401").says("log in");
    assert_eq!(sandbox.last()["turns"][0]["state"], "failed");
    assert!(model.requests().iter().all(|request| request.api == cli) && model.requests().len() <= 3);
}

fn a_rate_limit_shows_its_retries_or_fails(cli: Api) {
    let model = ScriptedModel::start(|_| Step::Refuse(429));
    let sandbox = seated(&model, Sandbox::new(), cli, "", ASK);
    if cli == Api::Codex {
        let run = sandbox.run(&[]).exits(1).says("429").says("out of quota").json();
        return assert_eq!(run["turns"][0]["state"], "failed");
    }
    let running = sandbox.start(&[]);
    until("a retry is shown", || running.stderr().to_lowercase().contains("retry 1"));
    running.signal(libc::SIGTERM);
    assert!(running.wait().exits(130).says("429").json()["turns"][0]["reply"].is_null());
}

fn a_stalled_stream_is_never_an_answer(cli: Api) {
    let model = ScriptedModel::start(|_| Step::Stall("The first half".into()));
    let sandbox = seated(&model, Sandbox::new(), cli, "", ASK);
    let mut terminal = sandbox.terminal(&["run", "test.rhai"]);
    terminal.expect("The first");
    sandbox.relay(&["stop"]).exits(0);
    let run = sandbox.await_run(|run| run["ending"] == "stopped");
    assert_eq!([&run["turns"][0]["state"], &run["turns"][0]["reply"]], ["partial", "The first half"]);
    until("the CLI has ended", || seat_processes(&sandbox).is_empty());
}

fn a_broken_stream_is_no_part_of_the_reply(cli: Api) {
    let has_broken = AtomicBool::new(false);
    let model = ScriptedModel::start(move |_| {
        if has_broken.swap(true, Ordering::SeqCst) {
            say("The whole.")
        } else {
            Step::Break("The first half".into())
        }
    });
    let run = model.serve(Sandbox::new()).relay(&["send", cli.app(), "Speak.", "--wait", "--json"]).json();
    assert_eq!([&run["turns"][0]["state"], &run["turns"][0]["reply"]], ["answered", "The whole."], "{run:#}");
}

fn a_killed_cli_leaves_the_turn_unknown(cli: Api) {
    let has_stalled = AtomicBool::new(false);
    let model = ScriptedModel::start(move |_| {
        if has_stalled.swap(true, Ordering::SeqCst) { say("Summary.") } else { Step::Stall(String::new()) }
    });
    let sandbox = seated(&model, Sandbox::new(), cli, "", ASK);
    let running = sandbox.start(&[]);
    until("the model is asked", || !model.requests().is_empty());
    for id in seat_processes(&sandbox) {
        // SAFETY: `kill` touches no memory.
        unsafe { libc::kill(id, libc::SIGKILL) };
    }
    let run = running.wait().exits(1).says("was killed").json();
    assert_eq!([&run["turns"][0]["state"], &run["cause"]], ["unknown", "app"]);
}

fn a_stop_ends_the_cli_and_its_commands(cli: Api) {
    let model = ScriptedModel::start(move |_| cli.shell("setsid sleep 600 & echo $! > sleeper; sleep 600"));
    let sandbox = seated(&model, Sandbox::new(), cli, r#"access: "full""#, ASK);
    let running = sandbox.start(&["--allow", "full"]);
    until("the command runs", || sandbox.read("sleeper").ends_with('\n'));
    running.signal(libc::SIGINT);
    assert_eq!(running.wait().exits(130).json()["turns"][0]["state"], "unknown");
    until("all have ended", || !is_alive(&sandbox.read("sleeper")) && seat_processes(&sandbox).is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn a_reply_cut_at_the_output_limit_is_partial() {
    let model = ScriptedModel::start(|_| Step::Cut("The first half".into()));
    for cli in [Api::Codex, Api::Gemini, Api::Pi] {
        let run = model
            .serve(Sandbox::new())
            .relay(&["send", cli.app(), "Speak.", "--wait", "--json"])
            .exits(1)
            .says("ask for less")
            .json();
        assert_eq!([&run["turns"][0]["state"], &run["turns"][0]["reply"]], ["partial", "The first half"]);
    }
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn gemini_with_a_google_account_tells_whole_blocked_and_cut_replies_apart() {
    let model = ScriptedModel::start(|asked| match asked.results.first() {
        None if asked.prompt.contains("Write.") => Api::Gemini.write("new.txt"),
        None if asked.prompt.contains("Go on.") => Step::Cut("The first half".into()),
        _ => say("The whole."),
    });
    let script = r#"let a = seat("a", "gemini-cli"); a.ask("Speak."); a.ask("Write."); a.ask("Go on.");"#;
    let run =
        model.serve_google_account(Sandbox::new()).script(script).run(&[]).exits(1).says("MAX_TOKENS").json();
    let turns = &run["turns"];
    assert_eq!(column(turns, "state"), ["answered", "answered", "partial"], "{run:#}");
    assert_eq!(column(turns, "reply"), ["The whole.", "The whole.", "The first half"]);
    assert_eq!([&turns[0]["status"], &turns[1]["status"]], ["done", "blocked"]);
    assert_eq!(turns[0]["notes"], json!([]));
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn geminis_commands_get_only_the_users_own_node_options() {
    let model = ScriptedModel::start(|asked| match asked.results.first() {
        None => Api::Gemini.shell("printenv NODE_OPTIONS > options"),
        Some(_) => say("Done."),
    });
    let sandbox = seated(&model, Sandbox::new(), Api::Gemini, r#"access: "full""#, ASK);
    let sandbox = sandbox.env("NODE_OPTIONS", "--no-deprecation");
    sandbox.run(&["--allow", "full"]).exits(0);
    assert_eq!(sandbox.read("options"), "--no-deprecation\n");
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn an_argument_that_the_cli_does_not_know_is_named() {
    for (cli, program) in
        [(Api::Claude, "claude"), (Api::Codex, "codex"), (Api::Gemini, "gemini"), (Api::Pi, "pi")]
    {
        let model = ScriptedModel::start(|_| say("Hello."));
        let sandbox = model.serve(Sandbox::new()).apps(
            json!({ cli.app(): { "command": ["sh", "-c", r#"exec "$PROGRAM" --retired "$@""#, "sh"] } }),
        );
        sandbox
            .env("PROGRAM", program)
            .relay(&["send", cli.app(), "Speak.", "--wait"])
            .exits(1)
            .says("retired")
            .says("update both");
        assert!(model.requests().is_empty());
    }
}
