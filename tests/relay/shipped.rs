//! The shipped scripts down each of their branches, and the tools for testing a script.

use relay::script::SHIPPED;
use serde_json::{Value, json};

use crate::harness::{Sandbox, column};

#[track_caller]
fn play(script: &str, replies: Value, arguments: &[&str], code: i32) -> Value {
    Sandbox::new().run_with_replies(script, replies, arguments).exits(code).json()
}

#[test]
fn every_shipped_script_is_listed_checks_and_rehearses_with_no_config() {
    let sandbox = Sandbox::new();
    for script in SHIPPED {
        sandbox.relay(&["run", "--help"]).prints(script.name).prints(script.about());
        sandbox.relay(&["check", script.name]).exits(0).prints("at most");
        let run = sandbox
            .relay(&["run", script.name, "topic", "--set", "diff=x", "--rehearse", "--json"])
            .exits(0)
            .json();
        assert!(run["summary"]["text"].as_str().unwrap().starts_with("[Rehearsal]"));
        assert!(sandbox.read(run["transcript"].as_str().unwrap()).contains("stand-in"));
    }
}

#[test]
fn a_file_takes_the_place_of_the_shipped_script_of_its_name() {
    let sandbox = Sandbox::new();
    sandbox.write("debate.rhai", r#"note("mine");"#);
    sandbox.relay(&["run", "debate.rhai"]).exits(0).says("mine");
    sandbox.relay(&["run", "concil"]).exits(2).says("did you mean `council.rhai`?");
}

#[test]
fn debate() {
    let replies = json!({ "pro": ["p1", "p2", "p3", "sum"], "con": ["c1", "c2", "c3"] });
    let run = play("debate.rhai", replies.clone(), &["t"], 0);
    assert_eq!(column(&run["turns"], "reply"), ["p1", "c1", "p2", "c2", "p3", "c3"]);
    assert_eq!(run["summary"]["text"], "sum");
    assert_eq!(play("debate.rhai", replies, &["t", "--set", "rounds=1"], 0)["summary"]["text"], "p2");
}

#[test]
fn debate_tells_each_seat_its_side_and_the_stage() {
    let run = Sandbox::new()
        .relay(&["run", "debate", "t", "--set", "sides=猫、犬", "--rehearse", "--json"])
        .exits(0)
        .json();
    for (index, prompt) in column(&run["turns"], "prompt").into_iter().enumerate() {
        let (side, stage) = (["猫", "犬"][index % 2], ["Opening", "Rebuttal", "Closing"][index / 2]);
        assert!(prompt.contains(&format!("your side: {side}.\n{stage}.")), "{prompt}");
    }
    assert!(run["summary"]["turn"]["prompt"].as_str().unwrap().contains("Drop your side"));
    let run = play("debate", json!({}), &["t", "--set", "sides=a,b,c"], 1);
    assert!(run["turns"] == json!([]) && run["reason"].as_str().unwrap().contains("name two sides"));
}

#[test]
fn a_count_that_would_leave_nothing_to_do_is_refused() {
    for (script, set) in [("debate", "rounds=0"), ("debate", "rounds=-1"), ("build", "attempts=0")] {
        let sandbox = Sandbox::new();
        sandbox.relay(&["run", script, "t", "--set", set, "--rehearse"]).exits(2).says("must be 1 or more");
        sandbox.relay(&["check", script, "--set", set]).exits(2).says("must be 1 or more");
    }
}

#[test]
fn a_judge_sums_up_a_debate_that_it_has_heard_whole() {
    let replies = json!({ "pro": ["p1"], "con": ["c1"], "judge": ["ruling"] });
    let run = play("debate", replies, &["t", "--set", "rounds=1", "--seat", "judge=pi"], 0);
    assert_eq!((&run["summary"]["by"], &run["summary"]["text"]), (&json!("judge"), &json!("ruling")));
    let prompt = run["summary"]["turn"]["prompt"].as_str().unwrap();
    assert!(prompt.contains("p1") && prompt.contains("c1") && !prompt.contains("Drop your side"));
}

#[test]
fn the_chair_hears_of_no_ranking_and_sums_up_a_council_that_is_cut_short() {
    let told = |ballot, arguments: &[&str], code| {
        let member = json!(["answer", ballot]);
        let run = play(
            "council",
            json!({ "a": member, "b": member, "c": member, "chair": ["x"] }),
            arguments,
            code,
        );
        assert_eq!(run["summary"]["by"], "chair");
        run["summary"]["turn"]["prompt"].as_str().unwrap().to_owned()
    };
    assert!(told("unsure", &["t"], 0).contains("there is no ranking"));
    assert!(!told("unsure", &["t", "--max-rounds", "1"], 3).contains("the ranking"));
}

#[test]
fn council() {
    let member = |answer| json!([answer, "RANKING: A > B > C"]);
    let run = play(
        "council.rhai",
        json!({ "a": member("1"), "b": member("2"), "c": ["3", "unsure"], "chair": ["joined"] }),
        &["t"],
        0,
    );
    assert_eq!((&run["summary"]["by"], &run["summary"]["text"]), (&json!("chair"), &json!("joined")));
    assert_eq!(run["entries"][0]["abstained"], json!(["c"]));
}

#[test]
fn consensus_stops_once_the_seats_agree_or_nobody_moves() {
    let notes = |others: Value, c: Value, attempts| {
        let run =
            play("consensus", json!({ "a": others, "b": others, "c": c }), &["t", "--set", attempts], 0);
        column(&run["entries"], "text")
            .into_iter()
            .filter(|text| *text != "null")
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert_eq!(
        notes(json!(["1", "agree"]), json!(["1", "agree"]), "attempts=3"),
        "The independent answers agree."
    );
    let moved = json!(["2", "differ", "Now 1, because of the cost.\nVERDICT: change", "agree"]);
    assert_eq!(
        notes(json!(["1", "differ", "keep", "agree"]), moved.clone(), "attempts=1"),
        "c changed position: Now 1, because of the cost.\nAgreed at attempt 1."
    );
    assert!(notes(json!(["1", "differ", "keep", "unsure"]), moved, "attempts=1").ends_with("did not agree."));
    let firm = json!(["1", "differ", "keep"]);
    assert_eq!(notes(firm.clone(), firm, "attempts=3"), "The seats did not agree.");
}

#[test]
fn review_passes_only_when_every_reviewer_approves() {
    let review = |verdict, code| {
        play(
            "review.rhai",
            json!({ "correctness": ["approve"], "security": [verdict] }),
            &["--set", "diff=+x"],
            code,
        )
    };
    assert!(
        review(json!("VERDICT: approve"), 0)["turns"][1]["prompt"].as_str().unwrap().contains("```\n+x\n```")
    );
    for (verdict, reason) in [
        (
            json!("a.rs:3 [blocker] leaks\nVERDICT: reject"),
            "security rejected the change: a.rs:3 [blocker] leaks",
        ),
        (json!("not approve"), "no clear verdict"),
        (json!({ "error": "down" }), "no clear verdict"),
    ] {
        let run = review(verdict, 1);
        assert_eq!(run["cause"], "assertion");
        assert!(run["reason"].as_str().unwrap().contains(reason), "{run}");
    }
}

#[test]
fn build_sends_work_back_until_tests_reviewer_and_person_accept() {
    let replies = |approved| {
        json!({
            "reviewer": ["plan", "revise", "accept"],
            "builder": ["Which file?\nVERDICT: question", "done", "The tests pass.\nVERDICT: done", "done"],
            "tests": [{ "text": "1 failed", "exit_code": 1, "status": "failed" }, "ok", "ok"],
            "person": ["main.rs"],
            "approve": [approved],
        })
    };
    let run = play("build.rhai", replies(true), &["t"], 0);
    let order = "reviewer builder person builder tests builder tests reviewer builder tests reviewer";
    assert_eq!(column(&run["turns"], "seat").join(" "), order);
    let prompts = column(&run["turns"], "prompt");
    assert!(
        prompts[2].contains("Which file?")
            && prompts[3].contains("main.rs")
            && prompts[5].contains("exit code 1")
    );
    assert!(play("build.rhai", replies(false), &["t"], 1)["reason"].as_str().unwrap().contains("declined"));
    assert!(
        play("build.rhai", replies(true), &["t", "--set", "attempts=2"], 1)["reason"]
            .as_str()
            .unwrap()
            .contains("not accepted")
    );
}

#[test]
fn replies_can_script_an_error_a_cut_and_a_hang_and_fail_when_they_run_out() {
    let sandbox = Sandbox::new().safety(json!({ "limits": { "turn_minutes": 0.02 } })).pair(r#"a.ask("1");"#);
    for (answers, code, state) in [
        (json!([{ "error": "quota" }]), 1, "failed"),
        (json!([{ "partial": "ha" }]), 1, "partial"),
        (json!([{ "hang": true }]), 3, "unknown"),
        (json!(["only one"]), 0, "answered"),
    ] {
        let run = sandbox.run_with_replies("test.rhai", json!({ "a": answers }), &[]).exits(code).json();
        assert_eq!((column(&run["turns"], "state"), &run["summary"]["by"]), (vec![state], &json!("relay")));
    }
    sandbox
        .run_with_replies("test.rhai", json!({ "a": [{ "eror": "x" }] }), &[])
        .exits(2)
        .says("did you mean `error`?");
    let sandbox = sandbox.pair(r#"try { a.ask("1"); } catch { }"#);
    sandbox.run_with_replies("test.rhai", json!({}), &[]).exits(1).says("have run out");
}

#[test]
fn check_finds_faults_in_branches_that_a_rehearsal_would_not_take() {
    for (script, message) in [
        ("let x = (;", "syntax error"),
        (
            r#"let a = seat("a", "pi"); if a.ask("1").text == "" { a.respnod("x"); }"#,
            "did you mean `respond`?",
        ),
        (r#"fn later() { notes("x") }"#, "did you mean `note`?"),
        (r#"let a = seat("a", "pi"); a.ask("1"); a.ask();"#, "does not take these arguments"),
        (r#"seat("a", ["pi", "cladue"]);"#, "did you mean `claude`?"),
        (r#"seat("a", "pi", #{ acess: "read" });"#, "did you mean `access`?"),
        (r#"if input("x", false) { seat("a", "cladue"); }"#, "did you mean `claude`?"),
        ("loop { }", "limit on work"),
        (r#"seat("a", "pi").ask(`${notes("x")}`);"#, "did you mean `note`?"),
        (r#"seat("a", "pi").ask("1"); seat("b", "pi");"#, "before the first turn"),
        (r#"if seat("a", "pi").ask("1").contains("help") { seat("b", "pi"); }"#, "before the first turn"),
        (r#"for app in ["pi", "agy"] { seat(app, app).ask("1"); }"#, "before the first turn"),
        (r#"fn talk(app) { seat(app, app).ask("1") } talk("pi"); talk("agy");"#, "before the first turn"),
    ] {
        Sandbox::new()
            .script(script)
            .relay(&["check", "test.rhai"])
            .exits(2)
            .says(message)
            .says("test.rhai:1:");
    }
}

#[test]
fn check_passes_seats_that_only_look_late() {
    for script in [
        r#"ask_all([seat("a", "pi"), seat("b", "pi")], "1");"#,
        r#"if input("solo", true) { seat("a", "pi").ask("1"); } else { seat("b", "pi").ask("1"); }"#,
        r#"let a = cast(); loop { a.ask("1"); } fn cast() { seat("a", "pi") }"#,
        r#"print("x"); parse_int(seat("a", "pi").ask("A number?").text);"#,
    ] {
        Sandbox::new().script(script).relay(&["check", "test.rhai"]).exits(0);
    }
}

#[test]
fn a_faulty_seat_flag_is_named_and_no_line_is_blamed() {
    for (command, seat, cause) in
        [("check", "por=human", "--seat names `por`"), ("run", "pro=cladue", "did you mean `claude`?")]
    {
        let output = Sandbox::new().relay(&[command, "debate", "t", "--seat", seat]).exits(2).says(cause);
        assert!(!output.stderr.contains("debate.rhai:"), "{output:?}");
    }
}

#[test]
fn a_rehearsal_needs_no_app_and_warns_of_one_that_is_unknown() {
    let output = Sandbox::new().script(r#"seat("a", "cladue").ask("1");"#).run(&["--rehearse"]);
    output.exits(0).says("a real run would be refused").says("did you mean `claude`?");
}

#[test]
fn check_prints_computed_seats_and_the_bound_and_makes_no_run() {
    let script = r#"limits(#{ rounds: 4 }); let all = input("apps", ["pi"]).map(|app| seat(app, app)); ask_all(all, "x");"#;
    let sandbox = Sandbox::new().script(script);
    sandbox
        .relay(&["check", "test.rhai", "--set", "apps=pi,agy,human"])
        .exits(0)
        .prints("agy")
        .prints("at most 13 prompts");
    assert!(!sandbox.home().exists());
}

#[test]
fn init_writes_files_that_work_and_never_replaces_one() {
    let sandbox = Sandbox::new();
    sandbox.relay(&["init"]).exits(0);
    sandbox.relay(&["check", "starter.rhai"]).exits(0);
    sandbox.relay(&["run", "starter.rhai", "t", "--rehearse"]).exits(0);
    assert!(sandbox.read("relay.d.rhai").contains("fn respond("));
    sandbox.write("starter.rhai", "mine");
    sandbox.relay(&["init"]).exits(0).prints("kept");
    assert_eq!(sandbox.read("starter.rhai"), "mine");
}

#[test]
fn the_manual_has_every_function_that_is_described_for_editors() {
    let (definitions, manual) = (relay::script::definitions(), include_str!("../../docs/scripts.md"));
    assert!(definitions.contains("else.\nfn ask(seat: Seat, text: String) -> Reply;"), "{definitions}");
    for (name, _) in definitions.lines().filter_map(|line| line.strip_prefix("fn ")?.split_once('(')) {
        let mention = name.strip_prefix("get ").map_or(format!("{name}("), |name| format!("`.{name}`"));
        assert!(manual.contains(&mention), "{mention}");
    }
}

#[test]
fn completions_name_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        Sandbox::new().relay(&["completions", shell]).exits(0).prints("summarize");
    }
}

#[test]
fn a_replay_says_what_has_changed_since_the_recording() {
    let sandbox = Sandbox::new();
    let past = sandbox.relay(&["run", "debate", "t", "--rehearse", "--json"]).exits(0).json();
    let same = sandbox.run_with_replies("debate", past.clone(), &["t"]).exits(0);
    assert!(!same.stderr.contains("warning") && !same.stderr.contains("another prompt"), "{same:?}");
    let changed = sandbox.run_with_replies("debate", past, &["t", "--set", "rounds=1", "--set", "sides=x,y"]);
    changed.says("given to another prompt").says("--replies has 3 for `con`, and the run needs 1");
}
