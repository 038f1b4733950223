//! The handoff route, with the test as the reader.

#[cfg(unix)]
mod git;
mod serve;

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::harness::{Running, Sandbox, column, eventually, until};

fn asking(script: &str, more: Value) -> Sandbox {
    let sandbox = Sandbox::new().script(script);
    let mut app = json!({ "route": "handoff", "dir": sandbox.work().join("受け 渡し") });
    app.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    sandbox.apps(json!({ "team": app }))
}

/// The names of the messages in a folder, in order.
fn messages(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name.ends_with(".md")).collect();
    names.sort();
    names
}

fn inside(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    messages(&sandbox.work().join("受け 渡し").join(folder))
}

/// Waits for the request of turn `number`, and gives its name and id.
fn request(sandbox: &Sandbox, number: &str) -> (String, String) {
    let ending = format!("-{number}-1.md");
    let name = eventually("a request comes", || {
        inside(sandbox, "to_team").into_iter().find(|name| name.ends_with(&ending))
    });
    let id = name[name.len() - ending.len() - 8..name.len() - ".md".len()].to_owned();
    (name, id)
}

fn answer(sandbox: &Sandbox, name: &str, kind: &str, id: &str, body: &str) {
    let text =
        format!("# team → relay：{kind}\n\n- Kind: {kind}\n- Request ID: {id}\n\n{body}\n<!-- end -->\n");
    sandbox.write(format!("受け 渡し/to_relay/{name}"), text);
}

fn send(sandbox: &Sandbox) -> Running {
    sandbox.spawn(&["send", "team", "Fix the cart", "--wait", "--json"])
}

fn milestones(turn: &Value) -> Vec<&str> {
    column(&turn["milestones"], "what")
}

#[test]
fn a_request_follows_the_convention_and_each_step_is_recorded() {
    let sandbox = asking("", json!({ "language": "ja" }));
    let running = send(&sandbox);
    let (name, id) = request(&sandbox, "1");
    let (time, rest) = name.split_once('_').unwrap();
    assert_eq!((time.len(), rest), ("20310102-0304".len(), &*format!("relay_依頼_fix-the-cart-{id}.md")));
    let text = sandbox.read(format!("受け 渡し/to_team/{name}"));
    let header = format!(
        "# relay → team：依頼\n\n- 種類：依頼\n- 件名：Fix the cart\n- 対象：-\n- 返信要否：要\n- 依頼ID：{id}\n"
    );
    assert!(
        text.starts_with(&header) && text.contains("## 完了条件") && text.contains("`to_relay/"),
        "{text}"
    );
    let folder = sandbox.work().join("受け 渡し");
    assert!(folder.join("to_human").is_dir());

    fs::rename(folder.join("to_team").join(&name), folder.join("done").join(&name)).unwrap();
    sandbox.await_run(|run| run["turns"][0]["milestones"][2]["what"] == "picked up");
    let reply = format!(
        "\u{feff}# Team → Relay：質問\r\n\r\n- 種類：質問\r\n- 依頼ｉｄ: {id}\r\n\r\nどの画面？\r\n<!-- end -->\r\n"
    );
    sandbox.write(
        "受け 渡し/to_relay/返信.MD",
        reply.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let turn = &running.wait().exits(0).json()["turns"][0];
    assert_eq!([&turn["reply"], &turn["status"]], ["どの画面？", "question"]);
    assert_eq!(milestones(turn), ["written", "delivered", "picked up", "answered"]);
    assert!(folder.join("done/返信.MD").exists());
    sandbox.relay(&["show", "last"]).prints("picked up");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_still_being_written_is_not_taken() {
    use std::io::Write;

    let sandbox = asking("", json!({}));
    let running = send(&sandbox);
    let (_, id) = request(&sandbox, "1");
    let mut file = fs::File::create(sandbox.work().join("受け 渡し/to_relay/reply.md")).unwrap();
    write!(file, "- Kind: done\n- ID: {id}\n\nFirst half.\n").unwrap();
    // Longer than a file that has been closed is given.
    std::thread::sleep(std::time::Duration::from_secs(3));
    file.write_all(b"Second half.\n<!-- end -->").unwrap();
    assert_eq!(running.wait().exits(0).json()["turns"][0]["reply"], "First half.\nSecond half.");
}

#[test]
fn a_writer_that_closes_its_file_and_pauses_is_waited_for() {
    let sandbox = asking("", json!({}));
    let running = send(&sandbox);
    let (_, id) = request(&sandbox, "1");
    let start = format!("- Kind: done\n- ID: {id}\n\nFirst half.\n");
    sandbox.write("受け 渡し/to_relay/reply.md", &start);
    // The pause is what is tested.
    std::thread::sleep(std::time::Duration::from_secs(3));
    sandbox.write("受け 渡し/to_relay/reply.md", start + "Second half.\n<!-- end -->");
    assert_eq!(running.wait().exits(0).json()["turns"][0]["reply"], "First half.\nSecond half.");
}

/// A run in which `team` speaks, and then `judge` is asked and sums up. Both read the same folder.
fn with_judge() -> Sandbox {
    let script = "let judge = seat(`judge`, `team`); seat(`a`, `team`).ask(`one`); judge.ask(`two`);";
    asking(script, json!({}))
}

#[test]
fn a_reply_that_goes_on_after_it_was_taken_is_mended_and_passed_on() {
    let sandbox = with_judge();
    let running = sandbox.start(&[]);
    let (_, id) = request(&sandbox, "1");
    let draft = sandbox.write("受け 渡し/to_relay/.draft", format!("- ID: {id}\n\nFirst half.\n"));
    fs::rename(&draft, draft.with_file_name("a.md")).unwrap();
    let (_, second) = request(&sandbox, "2");
    sandbox.write("受け 渡し/to_relay/a.md", "Second half.\n");
    answer(&sandbox, "b.md", "done", &second, "Two");
    let (name, summary) = request(&sandbox, "s3");
    assert!(sandbox.read(format!("受け 渡し/to_team/{name}")).contains("First half.\nSecond half."));
    answer(&sandbox, "c.md", "done", &summary, "Summary");
    assert_eq!(
        column(&running.wait().exits(0).json()["turns"], "reply"),
        ["First half.\nSecond half.", "Two"]
    );
}

#[test]
fn a_late_reply_is_reported_by_the_runs_end_and_by_doctor() {
    let sandbox = with_judge();
    let running = sandbox.start(&[]);
    let (_, first) = request(&sandbox, "1");
    answer(&sandbox, "a.md", "done", &first, "One");
    answer(&sandbox, "b.md", "done", &request(&sandbox, "2").1, "Two");
    let (_, summary) = request(&sandbox, "s3");
    answer(&sandbox, "late.md", "done", &first, "One, revised");
    answer(&sandbox, "z.md", "done", &summary, "Summary");
    let entries = running.wait().exits(0).json()["entries"].to_string();
    assert!(entries.contains("to_relay/late.md is a late reply"), "{entries}");
    sandbox.relay(&["doctor", "team"]).exits(0).prints("to_relay/ holds 1 file");
}

#[test]
fn duplicate_late_and_unmatched_replies_answer_nothing_and_are_reported() {
    let sandbox = asking("let team = seat(`a`, `team`); team.ask(`one`); team.ask(`two`);", json!({}));
    let running = sandbox.start(&[]);
    let (_, first) = request(&sandbox, "1");
    answer(&sandbox, "a.md", "done", &first, "One");
    let (_, second) = request(&sandbox, "2");
    answer(&sandbox, "a.md", "done", &first, "One");
    answer(&sandbox, "b.md", "done", &first, "One, revised");
    answer(&sandbox, "c.md", "done", "zzzzzzzz-2-1", "Another run's");
    answer(&sandbox, "d.md", "in progress", &second, "Looking");
    answer(&sandbox, "e.md", "aborted", &second, "Two");
    answer(&sandbox, "f.md", "done", &request(&sandbox, "s3").1, "Summary");
    let run = running.wait().exits(0).json();
    assert_eq!(column(&run["turns"], "reply"), ["One", "Two"]);
    assert_eq!(column(&run["turns"], "status"), ["done", "aborted"]);
    let notes = run["turns"][1]["notes"].to_string();
    for remark in ["a.md is a duplicate", "b.md is a late reply", "c.md was not taken", "d.md was not taken"]
    {
        assert!(notes.contains(remark), "{notes}");
    }
    assert_eq!((inside(&sandbox, "to_relay"), inside(&sandbox, "to_team")), (vec!["c.md".into()], vec![]));
    assert_eq!(inside(&sandbox, "done").len(), 9);
}

#[test]
fn a_reply_that_came_while_relay_was_dead_is_collected_without_asking_again() {
    let sandbox = asking("", json!({}));
    let running = send(&sandbox);
    let (_, id) = request(&sandbox, "1");
    drop(running);
    answer(&sandbox, "a.md", "done", &id, "Fixed");
    assert_eq!(
        column(&sandbox.relay(&["resume", "last", "--json"]).exits(0).json()["turns"], "reply"),
        ["Fixed"]
    );
    assert_eq!((inside(&sandbox, "to_team").len(), inside(&sandbox, "done").len()), (0, 2));
}

#[test]
fn a_stop_takes_the_request_back_or_says_that_it_could_not() {
    let sandbox = asking("", json!({}));
    let running = send(&sandbox);
    request(&sandbox, "1");
    sandbox.relay(&["stop"]).exits(0);
    running.wait().exits(130);
    assert!(inside(&sandbox, "to_team").is_empty() && inside(&sandbox, "done")[0].ends_with("-withdrawn.md"));

    let running = send(&sandbox);
    fs::remove_file(sandbox.work().join("受け 渡し/to_team").join(request(&sandbox, "1").0)).unwrap();
    until("it is seen", || sandbox.last().to_string().contains("picked up"));
    sandbox.relay(&["stop"]).exits(0);
    running.wait().exits(130).says("may still be working");
}

#[test]
fn a_folder_that_cannot_be_used_is_refused() {
    for (settings, cause) in [
        (json!({ "dir": "no/such/place" }), "there is no folder"),
        (json!({ "to": "../up" }), "cannot name a party"),
        (json!({ "from": "TEAM" }), "to itself"),
    ] {
        send(&asking("", settings)).wait().exits(2).says(cause);
    }
}

#[test]
fn the_subject_is_the_instruction_or_else_the_topic() {
    let script = r#"input("topic");
        let team = seat("team", "team", #{role: "You mend things."});
        team.respond("\n税込みにする\n詳細は別紙。");
        team.respond("");"#;
    let sandbox = asking(script, json!({}));
    let _running = sandbox.start(&["The cart"]);
    for (number, subject, slug) in [("1", "税込みにする", "税込みにする"), ("2", "The cart", "the-cart")]
    {
        let (name, id) = request(&sandbox, number);
        assert!(name.ends_with(&format!("_request_{slug}-{id}.md")), "{name}");
        assert!(
            sandbox.read(format!("受け 渡し/to_team/{name}")).contains(&format!("- Subject: {subject}\n"))
        );
        answer(&sandbox, &format!("{number}.md"), "done", &id, "Done.");
    }
}
