//! `changes()`, and what `build` does with it, in real folders with real git.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Sandbox, column, secret};

const PROJECT: &str = "my 案件";

#[track_caller]
fn shell(sandbox: &Sandbox, line: &str) -> String {
    let output =
        Command::new("sh").args(["-ec", line]).current_dir(sandbox.work().join(PROJECT)).output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn app(line: &str) -> Value {
    json!({ "route": "command", "command": ["sh", "-c", format!("cat > /dev/null; cd '../work/{PROJECT}'; {line}")] })
}

/// A project with committed, staged, unstaged, untracked and ignored work, and a builder that runs `work`.
fn project(work: &str, is_repository: bool) -> Sandbox {
    let tests = json!({ "route": "command", "command": ["echo", "ok"], "verifier": true });
    let sandbox = Sandbox::new()
        .apps(json!({ "b": app(&format!("{work}; echo done")), "r": app("echo accept"), "tests": tests }));
    for (name, text) in [("kept.txt", "one\r\n"), ("gone.txt", "old\n"), (".gitignore", "local.txt\n")] {
        sandbox.write(format!("{PROJECT}/{name}"), text);
    }
    if is_repository {
        shell(
            &sandbox,
            "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm start",
        );
        shell(&sandbox, "echo mine > staged.txt; git add staged.txt");
    }
    shell(&sandbox, "echo unsaved >> kept.txt; echo mine > notes.txt; echo mine > local.txt");
    sandbox
}

/// Runs `build` up to its question, and gives the question.
fn build(sandbox: &Sandbox) -> String {
    let dir = format!("dir={PROJECT}");
    let seats = ["--seat", "builder=b", "--seat", "reviewer=r"];
    sandbox
        .relay(&[&["run", "build", "t", "--set", &dir, "--allow", "edit", "--detach"][..], &seats].concat())
        .exits(0);
    let run = sandbox.await_run(|run| run["waiting_for"][0].is_object() || run["ending"].is_string());
    run["waiting_for"][0]["question"].as_str().unwrap_or_else(|| panic!("{run:#}")).into()
}

fn ended(sandbox: &Sandbox) -> Value {
    sandbox.await_run(|run| run["ending"].is_string())
}

#[test]
fn a_declined_build_shows_only_its_own_changes_and_they_can_be_undone() {
    const STATE: &str =
        "find . -path ./.git -prune -o -type f -exec cksum {} + | sort; git status -s 2> /dev/null || true";
    for is_repository in [true, false] {
        let work = "echo added >> kept.txt; rm gone.txt; mkdir src; echo new > src/新.txt; : > .gitignore";
        let sandbox = project(work, is_repository);
        let before = shell(&sandbox, STATE);
        let question = build(&sandbox);
        for shown in [question.as_str(), sandbox.last()["turns"][3]["prompt"].as_str().unwrap()] {
            assert!(
                ["+added", "-old", "+++ b/src/新.txt"].iter().all(|part| shown.contains(part)),
                "{shown}"
            );
            assert!(!shown.contains("+unsaved") && !shown.contains("mine"), "{shown}");
        }
        sandbox.relay(&["approve", "last", "--no"]).exits(0);
        let run = ended(&sandbox);
        let notice = *column(&run["entries"], "text").last().unwrap();
        assert!(notice.contains("D gone.txt\nM kept.txt\nA src/新.txt"), "{notice}");
        shell(&sandbox, &format!("cd /; {}", notice.lines().last().unwrap()));
        assert_eq!(shell(&sandbox, STATE), before);
    }
}

#[test]
fn a_stopped_build_lists_what_it_leaves_changed() {
    let sandbox = project("echo new > new.txt", true);
    build(&sandbox);
    sandbox.relay(&["stop"]).exits(0);
    let run = ended(&sandbox);
    let notice = *column(&run["entries"], "text").last().unwrap();
    assert!(run["ending"] == "stopped" && notice.contains("A new.txt\nTo undo"), "{notice}");
}

#[test]
fn a_commit_or_an_inner_repository_hides_nothing_and_a_secret_is_masked() {
    let commit = "git add .; git -c user.name=t -c user.email=t@example.com commit -qm work";
    let sandbox =
        project(&format!("cp ../key key.txt; {commit}; git init -q inner; echo deep > inner/a"), true);
    sandbox.write("key", secret());
    let question = build(&sandbox);
    assert!(question.contains("+++ b/key.txt") && question.contains("+deep"), "{question}");
    sandbox.relay(&["approve", "last"]).exits(0);
    assert_eq!(ended(&sandbox)["ending"], "finished");
    assert!(sandbox.files_holding(&secret()).iter().all(|path| !path.starts_with(sandbox.home())));
}

#[test]
fn a_resumed_run_keeps_its_earlier_diffs_and_its_start() {
    let script = r#"let b = seat("b", "b", #{ dir: "my 案件" }); let r = seat("r", "r"); summarizer(r);
        for i in 0..2 { b.ask("work"); r.ask(b.changes()); }"#;
    let sandbox = project("echo step >> log.txt; [ $(wc -l < log.txt) != 2 ] || exit 1", true).script(script);
    sandbox.run(&[]).exits(1).says("A log.txt");
    sandbox.relay(&["resume", "last", "--resend"]).exits(0);
    let run = sandbox.last();
    let steps: Vec<usize> =
        column(&run["turns"], "prompt").iter().map(|prompt| prompt.matches("+step").count()).collect();
    assert_eq!(steps, [0, 1, 0, 0, 3]);
}

#[test]
fn a_diff_that_is_long_or_cannot_be_made_says_so() {
    let script = r#"let b = seat("b", "b", #{ dir: "my 案件" }); b.ask("work"); note(b.changes());"#;
    let run = project("seq 100000 > big.txt; echo z > z.txt", true).script(script).run(&[]).exits(0).json();
    let diff = run["entries"][0]["text"].as_str().unwrap();
    assert!(diff.contains("The diff is cut here") && diff.ends_with("a/z.txt b/z.txt"));

    let sandbox = project("", false).script(r#"note(seat("b", "b", #{ dir: "my 案件" }).changes());"#);
    let sandbox =
        sandbox.apps(json!({ "b": { "route": "command", "command": ["/bin/cat"] } })).env("PATH", "");
    sandbox.run(&[]).exits(0).says("cannot tell what `b` has changed: `git` is not on PATH");
    sandbox.script(r#"seat("b", "b").changes();"#).run(&[]).exits(1).says("the option `dir`");
}
