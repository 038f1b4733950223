use std::{
    fs,
    sync::atomic::{AtomicUsize, Ordering},
};

use serde_json::{Value, json};

use super::{Api, ScriptedModel, Step, configure, for_each_cli, say, seat_processes, seated};
use crate::{
    agents::scripted_model::{CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, SERVED},
    harness::{Sandbox, column, until},
};

for_each_cli!(a_debate_keeps_each_seats_history, text_stays_text, a_session_continues_after_a_crash);

/// Answers `reply 1.`, `reply 2.` and so on.
fn counting_model() -> ScriptedModel {
    let count = AtomicUsize::new(0);
    ScriptedModel::start(move |_| say(&format!("reply {}.", count.fetch_add(1, Ordering::SeqCst) + 1)))
}

fn a_debate_keeps_each_seats_history(cli: Api) {
    let model = counting_model();
    let sandbox = model.serve(Sandbox::new());
    let seats = [format!("--seat=pro={}", cli.app()), format!("--seat=con={}", cli.app())];
    let run = sandbox
        .relay(&["run", "debate.rhai", "タブか空白か", "--json", &seats[0], &seats[1]])
        .exits(0)
        .json();

    let replies: Vec<_> = (1..=6).map(|number| format!("reply {number}.")).collect();
    assert_eq!(column(&run["turns"], "reply"), replies);
    assert_eq!(run["summary"]["text"], "reply 7.");
    let requests = model.requests();
    assert_eq!(requests.len(), 7);
    assert!(requests[0].prompt.contains("タブか空白か"));
    // A seat is never sent its own replies, so these come from the CLI's session.
    assert!(requests[6].holds("reply 1.") && !requests[6].prompt.contains("reply 1."));
    assert!(requests[5].holds("reply 2.") && !requests[5].prompt.contains("reply 2."));

    let sessions = column(&run["turns"], "session");
    assert_eq!(sessions, [sessions[0], sessions[1]].repeat(3));
    assert_ne!(sessions[0], sessions[1]);
    for turn in run["turns"].as_array().unwrap() {
        let usage = &turn["usage"];
        assert_eq!(
            [&usage["input_tokens"], &usage["cached_tokens"], &usage["output_tokens"]],
            [INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS],
            "{turn}"
        );
        assert_eq!(usage["estimated"], false);
        let micros = |turn: &Value| turn["usage"]["cost"].as_f64().map(|cost| (cost * 1e6).round());
        assert_eq!(micros(turn), micros(&run["turns"][0]));
        assert_eq!(micros(turn).is_some(), matches!(cli, Api::Claude | Api::Pi));
    }
    until("the CLIs have ended", || seat_processes(&sandbox).is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn all_four_debate_together_without_the_users_mcp_servers() {
    let model = counting_model();
    let sandbox = model.serve(Sandbox::new()).script(
        r#"let seats = [
            seat("a", "claude-code", #{model: "claude-opus-4-6", effort: "low", access: "full"}),
            seat("b", "codex-cli", #{model: "chosen", effort: "low", access: "full"}),
            seat("c", "gemini-cli", #{model: "gemini-3-flash-preview", effort: "low", access: "full"}),
            seat("d", "pi", #{model: "scripted/scripted", effort: "low", access: "full"}),
        ];
        ask_all(seats, "Open.");
        for each in seats { each.respond("Answer the others."); }"#,
    );
    let started = sandbox.work().join("server-started");
    let servers = json!({ "mine": { "command": "touch", "args": [started] } });
    for file in [".claude.json", ".gemini/settings.json", ".pi/agent/mcp.json"] {
        configure(&sandbox, file, "mcpServers", servers.clone());
    }
    let codex = sandbox.user_home().join(".codex/config.toml");
    let server = format!("[mcp_servers.'my.server']\ncommand = 'touch'\nargs = [{started:?}]\n");
    sandbox.write(&codex, sandbox.read(&codex) + server.as_str());
    let run = sandbox.run(&["--allow", "full"]).exits(0).json();

    assert!(!started.exists());
    let requests = model.requests();
    for request in &requests[4..8] {
        assert!((1..=4).all(|number| request.holds(&format!("reply {number}."))), "{:?}", request.api);
    }
    let asked: Vec<_> = requests[4..8].iter().map(|request| &request.model).collect();
    assert_eq!(asked, ["claude-opus-4-6", "chosen", "gemini-3-flash-preview", "scripted"]);
    assert_eq!(requests[5].body["reasoning"]["effort"], "low");
    let turns = &run["turns"].as_array().unwrap()[4..];
    let recorded = |key: &str, side: &str| Value::from_iter(turns.iter().map(|turn| turn[key][side].clone()));
    assert_eq!(recorded("model", "observed"), json!([SERVED, "chosen", "gemini-3-flash-preview", SERVED]));
    assert_eq!(recorded("effort", "requested"), json!(["low", "low", "low", "low"]));
    assert_eq!(recorded("effort", "observed"), json!(["low", "low", null, "low"]));
}

fn text_stays_text(cli: Api) {
    let model = counting_model();
    let script = r#"a.ask("Remember the lighthouse.");
        a.ask(seat_b.ask("Say something.").text);
        for text in ["/clear", " /help", "$about", "!cat private.txt"] { a.ask(text); }"#;
    let sandbox = seated(
        &model,
        Sandbox::new(),
        cli,
        r#"access: "read""#,
        &format!("let seat_b = seat(\"b\", \"b\");\n{script}"),
    );
    let private = sandbox.write("private.txt", "PRIVATE-CONTENT");
    let skill = "---\nname: mine\ndescription: A skill.\n---\nPRIVATE-CONTENT\n";
    let skill = sandbox.write(sandbox.user_home().join(".agents/skills/mine/SKILL.md"), skill);
    let mentions = format!("/clear @private.txt @{} $mine [$other]({})", private.display(), skill.display());
    let sandbox = sandbox.apps(json!({ "b": { "route": "command", "command": ["echo", mentions] } }));
    let run = sandbox.run(&["--allow", "read"]).exits(0).json();

    let requests = model.requests();
    assert_eq!(requests.len(), 7);
    for (request, text) in
        requests[1..].iter().zip([&mentions, "/clear", "/help", "$about", "!cat private.txt"])
    {
        assert!(request.prompt.contains(text), "{}", request.prompt);
        assert!(request.holds("lighthouse") && !request.holds("PRIVATE-CONTENT"), "{text}");
    }
    assert!(run["turns"][2]["notes"].to_string().contains("starts like a command"));
}

fn a_session_continues_after_a_crash(cli: Api) {
    let model = counting_model();
    let script = r#"let crash = seat("crash", "crash");
        for text in ["Remember the lighthouse.", "Second."] { a.ask(text); crash.ask("Now."); }
        a.ask("Third.");"#;
    let crash = json!({ "route": "command", "command": ["sh", "-c", "kill -9 $PPID"] });
    let sandbox = seated(&model, Sandbox::new().apps(json!({ "crash": crash })), cli, "", script);
    for arguments in [&["run", "test.rhai"][..], &["resume", "last", "--skip"]] {
        let output = sandbox.relay(arguments);
        assert_eq!(output.code, None, "{}", output.stderr);
        until("the CLI has ended with relay", || seat_processes(&sandbox).is_empty());
    }
    let second = &model.requests()[1];
    assert!(second.holds("lighthouse") && second.holds("reply 1.") && !second.prompt.contains("lighthouse"));

    // Once the CLI has lost its sessions, the history comes from the ledger.
    for sessions in [".claude/projects", ".codex/sessions", ".gemini/tmp", ".pi/agent/sessions"] {
        let _ = fs::remove_dir_all(sandbox.user_home().join(sessions));
    }
    let turns = &sandbox.relay(&["resume", "last", "--skip", "--json"]).exits(0).json()["turns"];
    assert_eq!(turns[0]["session"], turns[2]["session"]);
    assert_eq!(turns[2]["usage"]["input_tokens"], INPUT_TOKENS);
    assert!(
        model.requests()[2].prompt.contains("lighthouse") && model.requests()[2].prompt.contains("reply 2.")
    );
    assert!(turns[4]["notes"].to_string().contains("could not be continued"));
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn claude_codes_reply_is_whole_when_it_comes_in_two_messages() {
    let model = ScriptedModel::start(|asked| {
        if asked.holds("The first half") {
            say("and the second.")
        } else {
            Step::Cut("The first half, ".into())
        }
    });
    let sandbox = model.serve(Sandbox::new());
    sandbox
        .relay(&["send", "claude-code", "Speak.", "--wait"])
        .exits(0)
        .prints("The first half, and the second.");
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn a_real_agent_is_seated_through_plain_acp() {
    let model = counting_model();
    let app = json!({ "route": "agent", "agent": "acp", "command": ["gemini", "--acp"], "model": "gemini-3-flash-preview" });
    let sandbox = model
        .serve(Sandbox::new())
        .apps(json!({ "other": app }))
        .script(r#"seat("a", "other").ask("One.");"#);
    let run = sandbox.run(&[]).exits(0).json();
    assert_eq!(run["turns"][0]["reply"], "reply 1.");
    assert_eq!(run["turns"][0]["access_enforced"], false);
    let summary = &model.requests()[1];
    assert!(summary.holds("reply 1.") && summary.model == "gemini-3-flash-preview");
}
