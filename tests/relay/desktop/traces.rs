//! Recording traces, and replaying them with no desktop.

use std::{fs, path::Path};

use relay::desktop::trace::{StepOutcome, replay};
use serde_json::json;

use super::{
    replies::{TRACES, cases, trace_name},
    support::{ChatPage, sandbox},
};
use crate::harness::Sandbox;

/// The outcome of each step, once all have come out as they were recorded.
#[track_caller]
pub fn assert_replays(name: &str, trace: &str) -> Vec<StepOutcome> {
    let steps = replay(trace).unwrap_or_else(|problem| panic!("{name}: {problem}"));
    let agrees = steps.iter().all(|step| step.recorded.as_ref() == Some(&step.replayed));
    assert!(agrees && !steps.is_empty(), "{name}: {steps:#?}");
    steps.into_iter().map(|step| step.replayed).collect()
}

#[test]
fn every_trace_replays_to_its_outcome() {
    for path in fs::read_dir(TRACES).unwrap().map(|entry| entry.unwrap().path()) {
        assert_replays(&path.display().to_string(), &fs::read_to_string(&path).unwrap());
    }
}

#[test]
fn every_case_of_reply_has_a_trace() {
    let missing: Vec<_> =
        cases().into_iter().filter(|case| !Path::new(TRACES).join(trace_name(case)).exists()).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn a_replay_judges_the_window_and_not_the_recorded_outcome() {
    let trace = fs::read_to_string(Path::new(TRACES).join(trace_name("basic/long_reasoning"))).unwrap();
    let steps =
        replay(&trace.replace(r#""role":"button","name":"Copy""#, r#""role":"button","name":"Share""#))
            .unwrap();
    assert_eq!(steps[0].replayed, StepOutcome::Partial);
    assert!(steps[0].problem.as_ref().unwrap().message.contains("no Copy button"), "{steps:#?}");
}

#[test]
fn a_damaged_trace_names_its_line() {
    let trace = fs::read_to_string(Path::new(TRACES).join(trace_name("basic/formulas"))).unwrap();
    assert_replays("as saved on Windows", &format!("\u{feff}{}", trace.replace('\n', "\r\n")));
    let problem = replay(&format!("{}\n{{\"seat\":", trace.lines().next().unwrap())).unwrap_err();
    assert!(problem.message.starts_with("line 2"), "{problem}");
}

#[test]
fn a_trace_never_goes_into_another_kind_of_file() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "mine");
    for command in
        [&["send", "claude", "Hello"][..], &["doctor", "claude"], &["learn", "chat", "--window", "Chat"]]
    {
        sandbox.relay(&[command, &["--trace", "notes.txt"]].concat()).says("holds something else");
    }
    assert_eq!(sandbox.read("notes.txt"), "mine");
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn seats_share_a_trace_that_replays_and_holds_none_of_their_words() {
    let left = ChatPage::open(json!({"title": "Walrus", "retitles": true, "markdownPrompts": true}));
    let right = ChatPage::open(json!({"title": "海象の窓", "copy": "hover", "editor": true}));
    left.answers(json!([{"say": "## Giraffe 7351\n\n"}, {"wait": 400}, {"say": "[Okapi](https://tapir.example/) 麒麟です 🦒\n\n```zebra\nlemur()\n```"}]));
    right.answers(json!([{"say": "Пингвин **ペンギン**"}, {"wait": 400}, {"say": " ocelot@mail.example"}]));
    let script =
        r#"let a = seat("a", "left"); let b = seat("b", "right"); b.ask(a.ask("Aardvark の給与は？").text);"#;
    let sandbox = sandbox(&[("left", &left), ("right", &right)]).script(script);
    sandbox.run(&["--submit", "--trace", "記録 1.jsonl"]).exits(0);
    sandbox.relay(&["doctor", "right", "--trace", "記録 1.jsonl"]);
    let trace = sandbox.read("記録 1.jsonl");
    let answers =
        assert_replays("the run", &trace).into_iter().filter(|step| matches!(step, StepOutcome::Answered(_)));
    assert_eq!(answers.count(), 3);
    let words =
        "walrus 海象 giraffe okapi tapir 麒麟 🦒 zebra lemur пингвин ペンギン ocelot aardvark 給与 example";
    let leaked: Vec<_> = words.split(' ').filter(|word| trace.to_lowercase().contains(word)).collect();
    assert_eq!(leaked, [""; 0]);
    assert!(!trace.contains(" 7351"));
}
