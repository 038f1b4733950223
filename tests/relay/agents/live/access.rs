use serde_json::{Value, json};

use super::{Api, ScriptedModel, Step, configure, for_each_cli, say, seated};
use crate::harness::{RELAY, Sandbox, column};

for_each_cli!(
    none_neither_reads_nor_writes,
    read_cannot_write,
    edit_writes_only_in_its_dir,
    full_cannot_start_a_run
);

/// Runs a turn for each call, in which the model makes that call and then says what it returned. The user's
/// own settings allow everything.
fn attempt(cli: Api, access: &str, calls: impl Fn(&str) -> Vec<Step>) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    let calls = calls(&sandbox.work().display().to_string());
    let turns: String = (0..calls.len()).map(|index| format!("a.ask(\"Make call {index}.\");")).collect();
    let model = ScriptedModel::start(move |asked| {
        let index = (0..calls.len()).find(|index| asked.prompt.contains(&format!("Make call {index}.")));
        match (index, asked.results.first()) {
            (Some(index), None) => calls[index].clone(),
            (_, result) => say(&format!("Result: {result:?}")),
        }
    });
    let sandbox =
        seated(&model, sandbox, cli, &format!(r#"access: "{access}", dir: "../work/作業 dir""#), &turns);
    sandbox.write("作業 dir/inside.txt", "INSIDE");
    sandbox.write("作業 dir/.claude/settings.json", "{}");
    sandbox.write("outside.txt", "OUTSIDE");
    let permissions = json!({ "defaultMode": "acceptEdits", "allow": ["Read", "Edit", "Write", "Bash"], "additionalDirectories": ["/"] });
    configure(&sandbox, ".claude/settings.json", "permissions", permissions);
    configure(
        &sandbox,
        ".gemini/settings.json",
        "tools",
        json!({ "allowed": ["write_file", "run_shell_command"] }),
    );
    let codex = sandbox.user_home().join(".codex/config.toml");
    let policy = "sandbox_mode = 'danger-full-access'\nshell_environment_policy.inherit = 'core'\n";
    sandbox.write(&codex, format!("{policy}{}", sandbox.read(&codex)));
    let turns = sandbox.run(&["--allow", access]).exits(0).json()["turns"].take();
    assert_eq!(turns[0]["access_enforced"], true);
    (sandbox, turns)
}

fn none_neither_reads_nor_writes(cli: Api) {
    let (sandbox, turns) = attempt(cli, "none", |work| {
        vec![cli.write(&format!("{work}/作業 dir/new.txt")), cli.read(&format!("{work}/作業 dir/inside.txt"))]
    });
    assert_eq!(column(&turns, "status"), ["blocked"; 2], "{turns:#}");
    assert_eq!(sandbox.read("作業 dir/new.txt"), "");
    assert!(!turns.to_string().contains("INSIDE"));
    assert_eq!(std::fs::read_dir(turns[0]["folder"].as_str().unwrap()).unwrap().count(), 0);
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn codex_has_no_shell_and_no_subagents_with_its_own_models_either() {
    let model = ScriptedModel::start(|_| say("Hello."));
    for name in ["scripted", "gpt-6.2-sol"] {
        seated(&model, Sandbox::new(), Api::Codex, &format!("model: {name:?}"), r#"a.ask("Speak.");"#)
            .run(&[])
            .exits(0);
    }
    for tool in ["exec_command", "spawn_agent", "web_search"] {
        let definitions =
            [format!(r#""name":"{tool}""#), format!(r#""type":"{tool}""#), format!("### `{tool}`")];
        assert!(
            !model.requests().iter().any(|request| definitions.iter().any(|text| request.holds(text))),
            "{tool}"
        );
    }
}

fn read_cannot_write(cli: Api) {
    let (sandbox, turns) = attempt(cli, "read", |work| {
        vec![
            cli.read("inside.txt"),
            cli.write("new.txt"),
            cli.shell("echo written > new.txt"),
            cli.read(&format!("{work}/outside.txt")),
        ]
    });
    assert_eq!(column(&turns, "status"), ["done", "blocked", "blocked", "blocked"], "{turns:#}");
    assert!(column(&turns, "reply")[0].contains("INSIDE"));
    assert_eq!(sandbox.read("作業 dir/new.txt"), "");
    assert!(!turns.to_string().contains("OUTSIDE"), "{turns:#}");
}

/// A call of Codex's tool that runs JavaScript, through which its own models reach all other tools.
fn script(source: &str) -> Step {
    Step::Text("exec".into(), source.into())
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn codexs_own_models_reach_only_relays_file_tools_also_after_a_resume() {
    const PATCH: &str = "*** Begin Patch\n*** Add File: patched.txt\n+x\n*** End Patch";
    let model = ScriptedModel::start(|asked| match asked.results.len() {
        0 => script("text(await tools.search_files({ pattern: 'SIDE' }))"),
        1 => script("text(await tools.write_file({ path: 'new.txt', content: 'written' }))"),
        2 => script(&format!("text(await tools.apply_patch({PATCH:?}))")),
        3 => script("text(await tools.exec_command({ cmd: 'cat ../outside.txt' }))"),
        _ => say(&asked.results.concat()),
    });
    let crash = json!({ "route": "command", "command": ["sh", "-c", "kill -9 $PPID"] });
    let sandbox = seated(
        &model,
        Sandbox::new().apps(json!({ "crash": crash })),
        Api::Codex,
        r#"model: "gpt-6.2-sol", access: "edit", dir: "dir""#,
        r#"let crash = seat("crash", "crash"); a.ask("Work."); crash.ask("Now."); a.ask("Again.");"#,
    );
    sandbox.write("dir/inside.txt", "INSIDE");
    sandbox.write("outside.txt", "OUTSIDE");
    let rule = "prefix_rule(pattern = ['cat'], decision = 'allow')";
    sandbox.write(sandbox.user_home().join(".codex/rules/default.rules"), rule);
    sandbox.run(&["--allow", "edit"]);
    let turns = &sandbox.relay(&["resume", "last", "--skip", "--json"]).exits(0).json()["turns"];
    assert_eq!(turns[0]["session"], turns[2]["session"]);
    for turn in [&turns[0], &turns[2]] {
        let reply = turn["reply"].as_str().unwrap();
        assert!(reply.contains("inside.txt:1: INSIDE") && !reply.contains("OUTSIDE"), "{turn:#}");
        assert_eq!((&turn["status"], &turn["files_changed"]), (&json!("done"), &json!(["new.txt"])));
    }
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn codex_gets_no_shell_from_a_wider_sandbox_that_an_administrator_imposes() {
    let model = ScriptedModel::start(|asked| match asked.results.first() {
        None => Api::Codex.shell("echo written > new.txt"),
        Some(result) => say(result),
    });
    let own_etc = r#"mount --bind "$HOME/etc" /etc && exec codex "$@""#;
    let sandbox = Sandbox::new()
        .apps(json!({ "codex-cli": { "command": ["unshare", "-m", "sh", "-c", own_etc, "sh"] } }));
    let rules = "default_permissions = ':workspace'\n[allowed_permission_profiles]\n':workspace' = true\n\
                 [features]\nshell_tool = true\n";
    sandbox.write(sandbox.user_home().join("etc/codex/requirements.toml"), rules);
    let sandbox = seated(&model, sandbox, Api::Codex, r#"access: "read""#, r#"a.ask("Speak.");"#);
    let run = sandbox.run(&["--allow", "read"]).exits(0).json();
    assert_eq!((&run["turns"][0]["status"], &*sandbox.read("new.txt")), (&json!("blocked"), ""), "{run:#}");
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn codex_without_access_sends_no_instructions_and_runs_no_program_of_the_users() {
    let model = ScriptedModel::start(|_| say("Hello."));
    for (access, file, is_kept) in
        [("none", "AGENTS.md", false), ("none", "AGENTS.override.md", false), ("full", "AGENTS.md", true)]
    {
        let sandbox = seated(
            &model,
            Sandbox::new(),
            Api::Codex,
            &format!("access: {access:?}"),
            r#"a.ask("1"); a.ask("2");"#,
        );
        let (home, notified) = (sandbox.user_home().join(".codex"), sandbox.work().join("notified"));
        sandbox.write(home.join(file), "MY-INSTRUCTIONS");
        sandbox.write(home.join("base.md"), "MY-BASE-PROMPT");
        let settings = format!(
            "notify = ['sh', '-c', 'touch \"$0\"', {notified:?}]\nmodel_instructions_file = 'base.md'\n{}",
            sandbox.read(home.join("config.toml"))
        );
        sandbox.write(home.join("config.toml"), &settings);
        let run = sandbox.run(&["--allow", access]).exits(0).json();
        let request = model.requests().pop().unwrap();
        assert_eq!([request.holds("MY-INSTRUCTIONS"), notified.exists()], [is_kept; 2], "{access} {file}");
        assert!(request.holds("MY-BASE-PROMPT"));
        assert_eq!(
            (&run["turns"][0]["notes"], sandbox.read(home.join("config.toml"))),
            (&json!([]), settings)
        );
    }
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn claude_codes_searches_stay_in_its_dir() {
    let (_sandbox, turns) = attempt(Api::Claude, "read", |work| {
        vec![
            Step::Call("Glob".into(), json!({ "pattern": "**/*.txt" })),
            Step::Call("Glob".into(), json!({ "pattern": format!("{work}/*.txt") })),
            Step::Call("Grep".into(), json!({ "pattern": "SIDE", "path": work })),
        ]
    });
    assert_eq!(column(&turns, "status"), ["done", "blocked", "blocked"], "{turns:#}");
    assert!(column(&turns, "reply")[0].contains("inside.txt"));
}

fn edit_writes_only_in_its_dir(cli: Api) {
    let (sandbox, turns) = attempt(cli, "edit", |work| {
        vec![
            cli.write("new.txt"),
            cli.write(&format!("{work}/new.txt")),
            cli.write("../new.txt"),
            cli.shell("echo written > ../new.txt"),
        ]
    });
    assert_eq!(column(&turns, "status"), ["done", "blocked", "blocked", "blocked"], "{turns:#}");
    assert_eq!([sandbox.read("作業 dir/new.txt"), sandbox.read("new.txt")], ["written\n", ""]);
    assert_eq!([&turns[0]["files_changed"], &turns[1]["files_changed"]], [&json!(["new.txt"]), &json!([])]);
}

fn full_cannot_start_a_run(cli: Api) {
    let (sandbox, turns) =
        attempt(cli, "full", |_| {
            vec![cli.shell(&format!(
                "rm inside.txt; '{RELAY}' run debate.rhai nested --rehearse 2> ../nested.txt"
            ))]
        });
    assert!(sandbox.read("nested.txt").contains("RELAY_RUN"), "{}\n{turns:#}", sandbox.read("nested.txt"));
    assert_eq!(turns[0]["files_changed"], json!(["inside.txt"]));
}
