//! The shipped `build` script, with real agents changing a real repository.

use std::process::Command;

use serde_json::json;

use super::{Api, Asked, ScriptedModel, Step, say};
use crate::harness::{Sandbox, column};

/// Claude Code plans and reviews. Codex gets the sum wrong, and mends it once it is shown the failing test.
fn team(asked: &Asked) -> Step {
    let edit = |operator| {
        Step::Call(
            "write_file".into(),
            json!({ "path": "add.sh", "content": format!("echo $(($1 {operator} $2))\n") }),
        )
    };
    match (asked.api, asked.results.first()) {
        (Api::Codex, None) if asked.prompt.contains("expected 5, got 6") => edit('+'),
        (Api::Codex, None) => edit('*'),
        (Api::Codex, Some(_)) => say("I changed add.sh.\n\nVERDICT: done"),
        (_, None) if asked.prompt.contains("Review the changed files") => Api::Claude.read("add.sh"),
        (_, Some(file)) if file.contains("$1 + $2") => say("It adds.\n\nVERDICT: accept"),
        _ => say("Make add.sh add."),
    }
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn build_changes_a_repository_until_its_tests_pass() {
    let model = ScriptedModel::start(team);
    let tests = json!({ "route": "command", "command": ["sh", "test.sh"], "verifier": true });
    let sandbox = model.serve(Sandbox::new()).apps(json!({ "tests": tests }));
    sandbox.write("project/add.sh", "echo $(($1 - $2))\n");
    sandbox.write(
        "project/test.sh",
        r#"sum=$(sh add.sh 2 3); [ $sum = 5 ] || { echo "expected 5, got $sum"; exit 1; }"#,
    );
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments.split(' '));
        let output = git.current_dir(sandbox.work().join("project")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    for arguments in ["init", "add .", "commit -m start"] {
        git(arguments);
    }

    let mut terminal =
        sandbox.terminal(&["run", "build.rhai", "Mend add.sh.", "--set", "dir=project", "--allow", "edit"]);
    terminal.expect("Approve the change?");
    sandbox.relay(&["approve", "last"]).exits(0);
    terminal.exits(0);

    let turns = &sandbox.last()["turns"];
    assert_eq!(
        column(turns, "app"),
        ["claude-code", "codex-cli", "tests", "codex-cli", "tests", "claude-code"]
    );
    assert_eq!([&turns[2]["exit_code"], &turns[4]["exit_code"]], [1, 0]);
    assert_eq!(turns[3]["files_changed"], json!(["add.sh"]));
    assert_eq!(git("status --porcelain"), " M add.sh\n");
    assert!(git("diff").contains("+echo $(($1 + $2))"));
}
