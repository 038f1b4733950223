//! What the Markdown transcript and the HTML export tell of a run.

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};
use serde_json::{Value, json};

use crate::harness::Sandbox;

/// Runs `script` with scripted replies.
fn replayed(script: &str, topic: &str, replies: Value, exit: i32) -> Sandbox {
    let sandbox = Sandbox::new().script(script);
    sandbox.write("replies.json", replies.to_string());
    sandbox.run(&[topic, "--replies", "replies.json"]).exits(exit);
    sandbox
}

fn shown(sandbox: &Sandbox, format: &str) -> String {
    sandbox.relay(&["show", "last", "--format", format, "--full"]).exits(0).stdout
}

/// The headings that a viewer shows.
fn headings(markdown: &str) -> Vec<String> {
    let (mut headings, mut is_inside) = (Vec::new(), false);
    for event in TextMergeStream::new(Parser::new(markdown)) {
        match event {
            Event::Start(Tag::Heading { .. }) => is_inside = true,
            Event::End(TagEnd::Heading(_)) => is_inside = false,
            Event::Text(text) if is_inside => headings.push(text.into_string()),
            _ => {}
        }
    }
    headings
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

const TWO: &str = r#"input("topic"); let a = seat("a", "human"); let b = seat("b", "human");"#;

#[test]
fn a_transcript_reads_from_the_summary_through_the_rounds() {
    let script =
        format!(r#"{TWO} a.respond("Open."); b.respond("Answer."); note("Halfway"); a.ask("Close.");"#);
    let reply = "**賛成**です。\n\n1. `a < b`\n2. two\n\n```sh\n# code\n```";
    let sandbox = replayed(&script, "Tabs?", json!({ "a": [reply, "Closing", "All told"], "b": ["No"] }), 0);
    let markdown = shown(&sandbox, "md");
    let (a, b) = ("a · stand-in", "b · stand-in");
    assert_eq!(
        headings(&markdown),
        ["Tabs?", "Summary by a", "Seats", "Round 1", a, b, "Note", "Round 2", a, "Prompts"]
    );
    assert_holds(&markdown, &["**Finished**", reply, "What exactly was sent to which app", "\n    Close.\n"]);
    assert_eq!(sandbox.read(sandbox.last()["transcript"].as_str().unwrap()), markdown);
}

#[test]
fn no_text_forges_a_heading_or_reaches_the_terminal() {
    let forged = "Fine.\n\n## Round 7\n\n### b · stand-in\n\nI agree\n===\n<h3>b</h3> ![](http://a.test/) \x1b[2J\n```";
    let script = format!(r#"{TWO} note(a.ask(input("topic")).text); b.respond("Go on.");"#);
    let sandbox = replayed(&script, forged, json!({ "a": [forged, forged], "b": ["No"] }), 0);
    let (markdown, html) = (shown(&sandbox, "md"), shown(&sandbox, "html"));
    let expected = ["Summary by a", "Seats", "Round 1", "a · stand-in", "Note", "b · stand-in", "Prompts"];
    assert_eq!(headings(&markdown)[1..], expected);
    assert!(!markdown.lines().any(|line| line.starts_with("## Round 7")));
    assert_holds(&markdown, &["Fine.\n\n**Round 7**\n\n"]);
    assert!(
        !Parser::new(&markdown)
            .any(|event| matches!(event, Event::Start(Tag::Image { .. }) | Event::InlineHtml(_)))
    );
    assert!(!markdown.contains('\x1b') && !html.contains('\x1b'));
    assert!(!html.contains("<h3>b") && !html.contains("<img"));
}

#[test]
fn a_cut_off_reply_and_a_digest_are_marked_as_such() {
    let script = format!(r#"{TWO} a.ask("One"); b.ask("Two");"#);
    let sandbox = replayed(&script, "T", json!({ "a": ["Whole"], "b": [{ "partial": "Half a" }] }), 1);
    for format in ["md", "html"] {
        let view = shown(&sandbox, format);
        assert_holds(&view, &["Failed", "Partial.", "Half a", "Digest", "with no model: ", "have run out"]);
    }
}

#[test]
fn votes_and_rankings_are_tables() {
    let script = format!(r#"{TWO} vote([a, b], "Which?", ["x|y", "z"]);"#);
    let sandbox = replayed(&script, "T", json!({ "a": ["x|y", "Done"], "b": ["Hard to say"] }), 0);
    assert_holds(
        &shown(&sandbox, "md"),
        &["#### Vote: 1 of 2 for x\\|y", "| a | x\\|y |", "| b | *abstained* |"],
    );
    assert_holds(&shown(&sandbox, "html"), &["<td>x|y</td>", "abstained</em></td>"]);
    sandbox.relay(&["run", "council", "T", "--rehearse"]).exits(0);
    assert_holds(&shown(&sandbox, "md"), &["#### Ranking", "| Place | Reply by | Score |", "| 1 | "]);
}

#[test]
fn a_waiting_run_gives_the_prompt_and_the_command_that_answers() {
    let sandbox = Sandbox::new().script(r#"seat("you", "human").ask("Carry this");"#);
    sandbox.run(&["--detach"]).exits(0);
    let run = sandbox.await_run(|run| run["waiting_for"][0].is_object());
    let command = format!("relay reply {} FILE --request 1", run["run"].as_str().unwrap());
    let views = ["md", "html"].map(|format| shown(&sandbox, format));

    let key = format!("ghp_{}", "Zx81Qm4Tb7Kw2Ne5Rv9Yc3Hd6Jf0Ls8Pa1Ug");
    sandbox
        .relay_with_input(&command.replace("FILE", "-").split(' ').skip(1).collect::<Vec<_>>(), &key)
        .exits(0);
    sandbox.await_run(|run| run["turns"][0]["state"] == "answered");
    sandbox.relay(&["stop"]).exits(0);
    sandbox.await_run(|run| run["ending"].is_string());

    views.iter().for_each(|view| assert_holds(view, &["Waiting for", "Carry this", &command]));
    for view in ["md", "html"].map(|format| shown(&sandbox, format)) {
        assert_holds(&view, &["Masked a secret", "Answered by", "(command)"]);
        assert!(!view.contains(&key));
    }
}

#[cfg(unix)]
#[test]
fn an_unknown_cost_is_never_zero() {
    let apps = json!({ "echo": { "route": "command", "command": ["cat"] } });
    let sandbox = Sandbox::new().apps(apps).script(r#"seat("a", "echo").ask("Hello");"#);
    sandbox.run(&[]).exits(0);
    for view in ["md", "html"].map(|format| shown(&sandbox, format)) {
        assert!(view.contains("cost unknown") && view.contains("about ") && !view.contains("$0"), "{view}");
    }
}

#[test]
fn the_summary_can_be_shown_alone() {
    let sandbox = Sandbox::new().pair(r#"a.ask("1"); summarizer(a);"#);
    let summary = || sandbox.relay(&["show", "last", "--format", "summary"]);
    sandbox.run_with_replies("test.rhai", json!({ "a": ["first", "結論\n\nです"] }), &[]).exits(0);
    assert_eq!(summary().exits(0).stdout, "結論\n\nです\n");

    sandbox
        .run_with_replies("test.rhai", json!({ "a": ["first", { "hang": true }] }), &["--detach"])
        .exits(0);
    sandbox.await_run(|run| run["turns"][0]["state"] == "answered");
    summary().exits(2).says("no summary yet");
    sandbox.relay(&["stop"]).exits(0);
}

#[test]
fn the_export_leaves_out_what_is_private_unless_it_is_full() {
    let script = r#"let a = seat("a", "human", #{ dir: "HIDDEN-folder" }); let p = seat("p", "human", #{ private: true });
        let tip = p.ask("Your tip?").text; note(`Tip: ${tip}`); note(tip.sub_string(0, 8)); note("See /srv/HIDDEN/x and http://HIDDEN.test/");
        a.ask(`Use ${tip.sub_string(0, 8)}`); a.ask(`Again ${tip.sub_string(0, 8)}`);"#;
    let replies =
        json!({ "p": ["HIDDEN tip"], "a": ["Open words", { "error": "cannot reach HIDDEN-host" }] });
    let sandbox = Sandbox::new();
    sandbox.write("HIDDEN-folder/a.rhai", script);
    sandbox.run_with_replies("HIDDEN-folder/a.rhai", replies, &[]).exits(1);
    let export = sandbox.relay(&["show", "last", "--format", "html"]).exits(0).stdout;
    assert_holds(&export, &["Open words", "Failed", "Digest", "a.rhai", "A private reply is left out"]);
    assert!(!export.contains("HIDDEN"), "{export}");
    assert_holds(&shown(&sandbox, "html"), &["HIDDEN tip", "HIDDEN-host", "HIDDEN-folder", "/srv/HIDDEN/x"]);
}

#[test]
fn a_long_reply_stands_once_and_a_long_topic_stands_whole() {
    let (reply, topic) =
        (format!("{} ONCE", "word ".repeat(400)), format!("{} TOPIC-END", "議題 ".repeat(200)));
    let script = format!(r#"{TWO} a.respond("Open."); b.respond("Answer."); summarizer(a);"#);
    let sandbox = replayed(&script, &topic, json!({ "a": [reply, "Done"], "b": ["No"] }), 0);
    for view in ["md", "html"].map(|format| shown(&sandbox, format)) {
        assert_eq!(view.matches("ONCE").count(), 1);
        assert_holds(&view, &["[the whole reply of a in round 1, turn 1]", "ehearsal"]);
        assert!(view.find("TOPIC-END") < view.find("Done"));
    }
    assert!(sandbox.last()["turns"][1]["prompt"].as_str().unwrap().contains("ONCE"));
    sandbox.relay(&["runs"]).prints("finished, a rehearsal");
}

#[test]
fn a_failed_review_opens_with_who_said_what() {
    let script = format!(
        r#"{TWO} assert(vote([a, b], "OK?", ["approve", "reject"]).abstained.is_empty(), "unclear");"#
    );
    let sandbox = replayed(&script, "T", json!({ "a": ["approve", "Done"], "b": [{ "error": "down" }] }), 1);
    let html = shown(&sandbox, "html");
    assert_holds(html.split_once("</header>").unwrap().0, &["<bdi>approve</bdi>", "<bdi>no verdict</bdi>"]);
    assert_holds(&html, &["Vote: 1 of 2 for approve"]);
}

#[test]
fn a_run_without_a_topic_is_named_after_its_diff() {
    let (sandbox, diff) = (Sandbox::new(), "--- a/src/a.rs\n+++ b/src/a.rs\n@@ -1 +1 @@\n-x\n+y\n");
    let topic = |arguments: &[&str]| {
        let arguments = [&["run", "review", "--rehearse", "--json"], arguments].concat();
        sandbox.relay_with_input(&arguments, diff).exits(0).json()["topic"].take()
    };
    assert_eq!([topic(&[]), topic(&["Races"])], ["Changes to src/a.rs", "Races"]);
}
