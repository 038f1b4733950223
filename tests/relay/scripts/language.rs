//! What relay adds to Rhai, and the slips that it explains.

use serde_json::json;

use crate::{
    harness::{Sandbox, column},
    model_server::{ModelServer, reply},
};

#[track_caller]
fn notes(script: &str, replies: serde_json::Value) -> Vec<String> {
    let run = Sandbox::new().pair(script).run_with_replies("test.rhai", replies, &[]).exits(0).json();
    column(&run["entries"], "text").into_iter().filter(|text| *text != "null").map(Into::into).collect()
}

#[test]
fn string_methods_give_their_result_and_change_the_string_only_as_a_statement() {
    for (script, expected) in [
        (r#"let r = a.ask("1"); let s = r.text.trim(); note(`[${s}] [${r}]`);"#, "[yes] [ yes ]"),
        (r#"note(" a-b ".trim().replace("-", "+").replace('b', 'c').make_upper().pad(4, '.'));"#, "A+C."),
        (
            r#"note(["abcd".truncate(2), "abcd".crop(1, 2), "abcd".remove("b"), trim(" x ")].join(" "));"#,
            "ab bc acd x",
        ),
        (r#"let s = " a "; s.trim(); s.replace("a", "b"); s.append(1); note(s);"#, "b1"),
        (r#"let m = #{ v: [" a "] }; if true { m.v[0].trim() } note(m.v[0]);"#, "a"),
        (r#"let s = " a "; switch 1 { 1 => { s.trim(); } } note(s);"#, "a"),
        (r#"let s = " a "; switch 1 { 1 => s.trim() } note(s);"#, "a"),
        (r#"let v = [" a "]; v.for_each(|| this.trim()); note(v[0]);"#, "a"),
        (r#"let s = "abc"; let t = s.truncate(1); note(`${t} ${s.truncate(2)} ${s}`);"#, "a ab abc"),
        (r#"let s = "abc"; let t = if true { s.truncate(1) } else { "" }; note(t + s);"#, "aabc"),
        (r#"const S = " a "; note(S.trim());"#, "a"),
        (r#"note(" a\r\n\nb \n".lines().map(|line| line.trim()).join("|"));"#, "a||b"),
        (r#"note([1, a, a.ask("1")].join(','));"#, "1,a, yes "),
        (
            r#"note(["a b".split(), "a,b,c".split_rev(',', 2), parse_json(`{"k":[1]}`), #{ s: a }]);"#,
            r#"[["a", "b"], ["c", "a,b"], #{"k": [1]}, #{"s": a}]"#,
        ),
        (r#"let m = #{}; m.me = || m; print(m.keys()); m.to_string();"#, r#"["me"]"#),
    ] {
        assert_eq!(notes(script, json!({ "a": [" yes "] })), [expected], "{script}");
    }
}

#[test]
fn a_choice_among_numbers_gives_a_number() {
    let script = r#"note(a.choose("Score?", [1, 2, 3]).choice + 1);
        let v = vote([a, b], "Rate?", [0.5, -1]); note([v.winner == -1, v.replies[0].choice, v.tally["-1"]]);"#;
    let replies = json!({ "a": ["VERDICT: ３", "VERDICT: -1"], "b": ["-1"] });
    assert_eq!(notes(script, replies), ["4", "[true, -1, 2]"]);
}

#[test]
fn plain_texts_are_ranked_and_come_back_as_texts() {
    let server = ModelServer::start(|call| {
        reply(if call.prompt().contains("Reply A:\n```\ngold") { "RANKING: A > B" } else { "RANKING: B > A" })
    });
    let sandbox = Sandbox::new()
        .served_by(&server)
        .pair(r#"note(rank([a, b], ["", "tin", input("best", "gold")], "shine"));"#);
    let run = sandbox.run(&[]).exits(0).json();
    assert_eq!(run["entries"][0]["places"], json!([["\"gold\"", 1.0], ["\"tin\"", 0.0]]));
    assert_eq!(run["entries"][1]["text"], r#"["gold", "tin", ""]"#);
    let blocked = sandbox.run(&["--set", &format!("best={}", crate::harness::secret())]).exits(1).json();
    assert_eq!((&blocked["cause"], &blocked["turns"]), (&json!("blocked"), &json!([])));
}

#[test]
fn an_optional_seat_is_filled_only_by_the_flag() {
    let server = ModelServer::counting();
    let script =
        r#"let j = optional_seat("j", #{ role: "You judge." }); a.ask("1"); if j != () { summarizer(j); }"#;
    let sandbox = Sandbox::new().served_by(&server).pair(script);
    assert_eq!(column(&sandbox.run(&[]).exits(0).json()["seats"], "name"), ["a", "b"]);
    let run = sandbox.run(&["--seat", "j=c"]).exits(0).json();
    assert_eq!((&run["summary"]["by"], &run["seats"][2]["role"]), (&json!("j"), &json!("You judge.")));
    sandbox.relay(&["check", "test.rhai"]).exits(0).prints("optional: --seat j=APP").prints("2 seats");
    sandbox.relay(&["check", "test.rhai", "--seat", "j=c"]).exits(0).prints("3 seats");
}

#[test]
fn a_run_refuses_what_check_finds_before_it_sends_anything() {
    let server = ModelServer::counting();
    for (fault, message) in [
        (r#"b.respnd("x");"#, "did you mean `respond`?"),
        (r#"b.ask(1, 2);"#, "does not take these arguments"),
        (r#"seat("late", "c");"#, "before the first turn"),
        (r#"optional_seat("late");"#, "before the first turn"),
        (r#"fn late() { seat("late", "c") } late();"#, "before the first turn"),
        (r#"fn unused() { seat("x", "cladue") }"#, "did you mean `claude`?"),
        (r#"input("count", 1);"#, "a whole number"),
        (r#"let text = "x"; b.ask("Review ${text}");"#, "`${text}` is not filled in"),
        (r#"for r in ask_all([a], "x") { b.ask("評価: ${ r.text }"); }"#, "back-ticks"),
        (r#"fn f(s, text) { s.ask("${text}") }"#, "back-ticks"),
        (r#"b.ask("${input(`x`)}");"#, "back-ticks"),
    ] {
        let sandbox = Sandbox::new().served_by(&server).pair(&format!("a.ask(\"1\");\n{fault}"));
        for command in ["check", "run"] {
            sandbox
                .relay(&[command, "test.rhai", "--set", "count=two"])
                .exits(2)
                .says(message)
                .says("test.rhai:3:");
        }
        assert_eq!(sandbox.relay(&["runs", "--json"]).json(), json!([]));
    }
    assert!(server.calls().is_empty());
}

#[test]
fn a_run_is_not_refused_for_what_only_looks_like_a_fault() {
    for script in [
        r#"note("echo ${HOME}"); let js = "write ${js} in a template";"#,
        r##"let name = 1; note(#"${name}"#);"##,
        r#"let name = "x"; let form = "Hello ${name}"; form.replace("${name}", name);"#,
        r#"let tools = #{}; tools.greet = || 1; tools["part"] = || 2; tools.greet(); tools.part();"#,
        r#"if a.app != "stand-in" { throw "made up"; }"#,
    ] {
        Sandbox::new().pair(script).run(&["--rehearse"]).exits(0);
    }
}

#[test]
fn habits_from_other_languages_get_a_true_hint() {
    for (script, hint) in [
        ("# comment", "a comment begins with `//`"),
        ("let x = 1; #コメント", "a comment begins with `//`"),
        ("## title", "a comment begins with `//`"),
        (r#"seat("a", "pi", { role: "x" });"#, "a map begins with `#{`"),
        (r#"let role = 1; seat("a", "pi", { role: "x" });"#, "a map begins with `#{`"),
        ("note(\"議題\"); let o = {\n  \"role\": 1 };", "a map begins with `#{`"),
        ("note('hello');", "single quotes"),
        ("note('');", "single quotes"),
        ("note(\"one\ntwo\");", "several lines goes between back-ticks"),
        ("note(#{ role: nothing });", "declare it with `let`"),
    ] {
        Sandbox::new().script(script).relay(&["check", "test.rhai"]).exits(2).says(hint);
    }
}

#[test]
fn relays_words_give_way_to_the_scripts() {
    let script =
        r#"summarizer(a, "Output only the final text."); a.respond("英訳して"); loop { b.ask("x"); }"#;
    let run = Sandbox::new().pair(script).run(&["猫", "--rehearse", "--max-rounds", "1"]).exits(3).json();
    assert!(
        run["turns"][0]["prompt"]
            .as_str()
            .unwrap()
            .contains("unless the instruction below calls for another")
    );
    let summary = run["summary"]["turn"]["prompt"].as_str().unwrap();
    assert!(summary.ends_with("The discussion ended early.\n\nOutput only the final text."), "{summary}");
    let run = Sandbox::new().pair(r#"a.ask("1");"#).run(&["--rehearse"]).exits(0).json();
    assert!(run["summary"]["turn"]["prompt"].as_str().unwrap().contains("minority views"));
}
