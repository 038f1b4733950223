//! Calls to several seats, choices, votes and rankings.

use std::{collections::BTreeSet, sync::Barrier};

use serde_json::{Value, json};

use crate::{
    harness::{Sandbox, column},
    model_server::{ModelServer, Serve, reply},
};

fn trio(script: &str) -> Sandbox {
    Sandbox::new().pair(&format!("let c = seat(\"c\", \"c\"); let all = [a, b, c]; {script}"))
}

fn notes(run: &Value) -> Vec<&str> {
    column(&run["entries"], "text").into_iter().filter(|text| *text != "null").collect()
}

#[test]
fn seats_work_at_the_same_time_and_none_sees_anothers_answer() {
    let together = Barrier::new(3);
    let server = ModelServer::start(move |call| {
        if call.number <= 6 {
            together.wait();
        }
        reply(format!("{}-said-{}", call.model(), call.number.div_ceil(3)))
    });
    let run = trio(r#"note(respond_all([c, a, b], "1")); respond_all(all, "2");"#)
        .served_by(&server)
        .run(&[])
        .exits(0)
        .json();
    assert_eq!(notes(&run), ["[c-said-1, a-said-1, b-said-1]"]);
    let prompts = column(&run["turns"], "prompt");
    assert_eq!(prompts[..3], ["1"; 3]);
    assert!(
        prompts[3..]
            .iter()
            .all(|prompt| prompt.matches("-said-1").count() == 2 && !prompt.contains("-said-2"))
    );
}

#[test]
fn one_failing_seat_leaves_the_others_replies() {
    let server =
        ModelServer::start(|call| if call.model() == "b" { Serve::Status(400) } else { reply("fine") });
    let script = r#"note(ask_all(all, "1").map(|reply| `${reply.status}:${reply}`)); ask_all([b], "2");"#;
    let run = trio(script).served_by(&server).run(&[]).exits(1).json();
    assert_eq!(notes(&run), [r#"["done:fine", "failed:", "done:fine"]"#]);
}

#[test]
fn a_vote_counts_only_clear_ballots() {
    let script =
        r#"let v = vote(all, "Ship?", ["LGTM", "NO"]); note([v.winner, v.unanimous, v.tally, v.abstained]);"#;
    for (ballots, expected) in [
        (["LGTM", "Fine.\n**Verdict: lgtm**", "ＬＧＴＭ"], r#"["LGTM", true, #{"LGTM": 3, "NO": 0}, []]"#),
        (["LGTM", "LGTM", "LGTMではありません"], r#"["LGTM", false, #{"LGTM": 2, "NO": 0}, ["c"]]"#),
        (["LGTM", "NO", "not LGTM"], r#"[(), false, #{"LGTM": 1, "NO": 1}, ["c"]]"#),
        (["?", "?", "?"], r#"[(), false, #{"LGTM": 0, "NO": 0}, ["a", "b", "c"]]"#),
    ] {
        let replies = json!({ "a": [ballots[0]], "b": [ballots[1]], "c": [ballots[2]] });
        assert_eq!(
            notes(&trio(script).run_with_replies("test.rhai", replies, &[]).exits(0).json()),
            [expected]
        );
    }
}

/// Each model answers with a word of its own, and ranks that word first and the others as in `WORDS`.
fn vain_judges() -> ModelServer {
    const WORDS: [(&str, &str); 3] = [("c", "gold"), ("a", "silver"), ("b", "bronze")];
    ModelServer::start(|call| {
        let mut words = WORDS.to_vec();
        words.sort_by_key(|(model, _)| *model != call.model());
        let letter = |(_, word): &(&str, &str)| {
            Some(call.prompt().split_once(&format!(":\n```\n{word}"))?.0.chars().last()?.to_string())
        };
        match words.iter().map(letter).collect::<Option<Vec<_>>>() {
            Some(letters) => reply(format!("RANKING: {}", letters.join(" > "))),
            None => reply(words[0].1),
        }
    })
}

const RANK: &str = r#"note(rank(all, ask_all(all, "1"), "shine"));"#;

#[test]
fn a_ranking_is_blind_shuffled_and_without_votes_for_oneself() {
    let run = trio(RANK).served_by(&vain_judges()).run(&[]).exits(0).json();
    assert_eq!(notes(&run), ["[gold, silver, bronze]"]);
    assert_eq!(run["entries"][0]["places"], json!([["c", 1.0], ["a", 0.5], ["b", 0.0]]));
    let prompts = &column(&run["turns"], "prompt")[3..];
    assert!(prompts.iter().all(|prompt| !prompt.contains("(round")));
    assert_eq!(prompts.iter().collect::<BTreeSet<_>>().len(), 3, "each judge has another order");
    let summary = run["summary"]["turn"]["prompt"].as_str().unwrap();
    for by_seat in
        ["b (round 2, ranks b > c > a, with A for ", "c (round 2, ranks c > a > b, ", "best first: c > a > b"]
    {
        assert!(summary.contains(by_seat), "{summary}");
    }
}

#[test]
fn a_past_run_replays_as_a_regression_test_with_its_seed() {
    let server = vain_judges();
    let sandbox = trio(RANK).served_by(&server);
    let past = sandbox.run(&[]).exits(0).json();
    let again = sandbox.run_with_replies("test.rhai", past.clone(), &[]).exits(0).json();
    assert_eq!(column(&again["turns"], "prompt"), column(&past["turns"], "prompt"));
    assert_eq!((&again["entries"], &again["summary"]["text"]), (&past["entries"], &past["summary"]["text"]));
}

#[test]
fn the_summarizer_is_told_of_a_tie() {
    // The two judges see opposite orders, and each stand-in puts A first.
    let run = trio(r#"rank([a, b], ["x", "y"], "shine");"#).run(&["--rehearse"]).exits(0).json();
    assert!(run["summary"]["turn"]["prompt"].as_str().unwrap().contains(r#"best first: "x" = "y""#));
}
