//! The ledger as people use it: `runs`, `show`, `search` and `forget`, and its format.

use std::fs;

use serde_json::{Value, json};

use crate::{
    harness::{Sandbox, column},
    model_server::{ModelServer, reply},
};

fn debate(sandbox: &Sandbox, topic: &str, pro: &str, con: &str) -> Value {
    let replies = json!({ "pro": [pro, "in short"], "con": [con] });
    sandbox.run_with_replies("debate", replies, &[topic, "--set", "rounds=1"]).exits(0).json()
}

#[test]
fn search_finds_any_substring_of_the_original_words() {
    let sandbox = Sandbox::new();
    let first = debate(&sandbox, "税", "消費税の議論は Rust's \"100%\" a_b AND", "結論");
    debate(&sandbox, "other", "abc bcd", "nothing");
    let seats = |query: &str| {
        let hits = sandbox.relay(&["search", "--json", "--", query]).exits(0).json();
        assert!(column(&hits, "run").iter().all(|run| first["run"] == *run), "{query}");
        column(&hits, "seat").join(" ")
    };
    // A reply that was forwarded is found once, under its author.
    for query in ["議論", "費", "消費税の", "ＲＵＳＴ'S", "\"100%\"", "%", "a_b AND", "and　議論 rust", "ND"]
    {
        assert_eq!(seats(query), "pro", "{query}");
    }
    assert_eq!(seats("結論"), "con");
    for query in ["abcd", "a%b", "議結", "議論 結論", "*", "\"\""] {
        assert_eq!(seats(query), "", "{query}");
    }
    sandbox
        .relay(&["search", "議論"])
        .prints(first["run"].as_str().unwrap())
        .prints("pro")
        .prints("消費税の議論");
    sandbox.relay(&["search", "結論"]).prints("reply of turn 2");
    let summary = sandbox.relay(&["search", "--json", "short in"]).json();
    assert_eq!((&summary[0]["part"], &summary[0]["turn"]), (&json!("summary"), &json!(null)));
}

#[test]
fn search_leaves_out_relays_wording_and_keeps_a_persons() {
    let sandbox = Sandbox::new()
        .pair(r#"for i in 0..2 { a.respond("my own instruction"); b.respond(input("spec")); }"#);
    let shipped = debate(&sandbox, "zq", "zx", "zy");
    for word in shipped["turns"][1]["prompt"]
        .as_str()
        .unwrap()
        .split(' ')
        .filter(|word| word.len() > 6 && !word.contains('z'))
    {
        assert_eq!(sandbox.relay(&["search", "--json", "--", word]).json(), json!([]), "{word}");
    }
    let replies = json!({ "a": ["1", "2", "3"], "b": ["4", "5"] });
    sandbox.run_with_replies("test.rhai", replies, &["--set", "spec=the spec"]).exits(0);
    for (query, part) in [("own instruction", "prompt"), ("spec", "input")] {
        assert_eq!(column(&sandbox.relay(&["search", "--json", query]).json(), "part"), [part]);
    }
}

#[test]
fn a_four_seat_run_takes_at_most_twice_its_replies() {
    for words in [300, 420, 4000] {
        let server = ModelServer::start(move |call| reply(format!("{:04} ", call.number).repeat(words)));
        let script = r#"let all = ["w", "x", "y", "z"].map(|name| seat(name, "a"));
            for i in 0..10 { respond_all(all, "Go on."); }"#;
        let sandbox = Sandbox::new().served_by(&server).script(script);
        sandbox.relay(&["runs"]).exits(0);
        let size = || fs::metadata(sandbox.home().join("relay.db")).unwrap().len() as usize;
        let empty = size();
        let run = sandbox.run(&["a topic"]).exits(0).json();
        let replies =
            (column(&run["turns"], "reply").concat() + run["summary"]["text"].as_str().unwrap()).len();
        assert!(
            (replies..=2 * replies).contains(&(size() - empty)),
            "{} bytes for {replies}",
            size() - empty
        );
        let sent = server.calls().iter().map(|call| call.prompt().to_owned()).collect::<Vec<_>>();
        assert!(column(&run["turns"], "prompt").iter().all(|prompt| sent.iter().any(|sent| sent == prompt)));
    }
}

#[test]
fn search_finds_kana_in_any_width() {
    let sandbox = Sandbox::new();
    let filler = "ﾊﾟ".repeat(100);
    debate(&sandbox, "t", &format!("{filler}ﾃﾞｰﾀﾍﾞｰｽの話"), &format!("テ\u{3099}ータベース{filler}"));
    for query in ["データベース", "ﾃﾞｰﾀﾍﾞｰｽ"] {
        let hits = sandbox.relay(&["search", "--json", query]).exits(0).json();
        assert_eq!(column(&hits, "seat"), ["con", "pro"], "{query}");
        assert!(column(&hits, "excerpt")[1].ends_with("ﾊﾟﾃﾞｰﾀﾍﾞｰｽの話"));
    }
    assert_eq!(sandbox.relay(&["search", "--json", "テータ"]).json(), json!([]));
}

#[test]
fn forget_leaves_no_trace_and_keeps_other_runs() {
    let sandbox = Sandbox::new().pair(r#"a.ask("1");"#);
    sandbox.run_with_replies("test.rhai", json!({ "a": [{ "hang": true }] }), &["--detach"]).exits(0);
    sandbox.relay(&["forget", "last"]).exits(2).says("is live");
    let private = debate(&sandbox, "zqx-topic", &"zqx-reply ".repeat(2000), "秘密の話");
    let kept = debate(&sandbox, "kept", "kept too", "also kept");
    sandbox.relay(&["forget", private["run"].as_str().unwrap()]).exits(0);
    for trace in ["zqx", "秘密の"] {
        assert_eq!(sandbox.files_holding(trace), Vec::<std::path::PathBuf>::new());
    }
    assert_eq!(sandbox.last(), kept);
    sandbox.relay(&["search", "kept too"]).prints("pro");
    sandbox.relay(&["show", private["run"].as_str().unwrap()]).exits(2).says("no run is named");
    sandbox.relay(&["stop"]).exits(0);
}

/// The owner of a long run is still writing its transcript when `relay stop` returns.
#[test]
fn a_run_can_be_taken_up_or_forgotten_as_soon_as_it_has_stopped() {
    for command in ["summarize", "forget"] {
        let sandbox = Sandbox::new().pair(r#"a.ask("1"); b.ask("2");"#);
        let replies =
            json!({ "a": ["a *long* reply\n".repeat(30_000), "in short"], "b": [{ "hang": true }] });
        sandbox.run_with_replies("test.rhai", replies, &["--detach"]).exits(0);
        sandbox.await_run(|run| run["turns"][1]["state"] == "delivered");
        sandbox.relay(&["stop", "last"]).exits(0);
        sandbox.relay(&[command, "last"]).exits(0);
    }
}

#[test]
fn show_says_exactly_what_was_sent_to_which_app() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).script(r#"seat("x", "b").ask("the exact words");"#);
    let id = sandbox.run(&[]).exits(0).json()["run"].as_str().unwrap().to_uppercase();
    sandbox.relay(&["show", &id[..3]]).exits(0).prints("x · b").prints("the exact words");
    sandbox.relay(&["show", ""]).exits(2);
}

#[test]
fn twenty_runs_share_a_new_ledger_with_no_busy_error() {
    let server = ModelServer::counting();
    let sandbox =
        Sandbox::new().served_by(&server).pair(r#"for i in 0..3 { a.respond("x"); b.respond("y"); }"#);
    let runs: Vec<_> = (0..20).map(|_| sandbox.start(&[])).collect();
    for running in runs {
        assert!(
            !column(&sandbox.relay(&["runs", "--json"]).exits(0).json(), "ending").contains(&"interrupted")
        );
        assert_eq!(column(&running.wait().exits(0).json()["turns"], "state"), ["answered"; 6]);
    }
    assert_eq!(column(&sandbox.relay(&["runs", "--json"]).json(), "ending"), ["finished"; 20]);
}

#[test]
fn a_ledger_from_a_newer_relay_is_refused_untouched() {
    let sandbox = Sandbox::new();
    debate(&sandbox, "t", "p", "c");
    let path = sandbox.home().join("relay.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = fs::read(&path).unwrap();
    for arguments in [&["runs"][..], &["run", "debate", "t", "--rehearse"], &["forget", "last"]] {
        sandbox.relay(arguments).exits(2).says("newer relay");
    }
    assert!(fs::read(&path).unwrap() == before);
}

#[cfg(unix)]
#[test]
fn the_home_folder_is_its_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    let transcript = debate(&sandbox, "t", "p", "c")["transcript"].as_str().unwrap().into();
    for path in [sandbox.home(), sandbox.home().join("relay.db"), transcript] {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

/// `tests/ledgers` has a ledger of each released format, and beside it what `relay show` said of its runs.
#[test]
fn a_ledger_of_every_released_format_opens_whole() {
    ["format-1", "format-2"].into_iter().for_each(assert_opens_whole);
}

fn assert_opens_whole(format: &str) {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ledgers");
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.home().join("relay.db"), fs::read(folder.join(format!("{format}.db"))).unwrap());
    // The stored runs name the folder that they ran in.
    let ledger = rusqlite::Connection::open(sandbox.home().join("relay.db")).unwrap();
    ledger.execute("UPDATE runs SET transcript = ? || id", [sandbox.work().join("run-").to_str()]).unwrap();
    drop(ledger);
    let expected: Vec<Value> =
        serde_json::from_slice(&fs::read(folder.join(format!("{format}.json"))).unwrap()).unwrap();
    for run in &expected {
        assert_holds(
            &sandbox.relay(&["show", run["run"].as_str().unwrap(), "--format", "json"]).exits(0).json(),
            run,
        );
    }
    sandbox.relay(&["search", "猫舌"]).prints(expected[0]["run"].as_str().unwrap());
    sandbox.relay(&["mail", "fetch", "--as", "desktop"]).prints("unread mail");
    let resumed = sandbox.relay(&["resume", "last", "--skip", "--json"]).exits(0).json();
    assert_eq!(column(&resumed["turns"], "state"), ["answered", "skipped"]);
    for run in &expected {
        sandbox.relay(&["forget", run["run"].as_str().unwrap()]).exits(0);
    }
    assert_eq!(sandbox.files_holding("猫舌"), Vec::<std::path::PathBuf>::new());
}

/// Asserts that `actual` has all of `expected`. A later relay may add fields.
#[track_caller]
fn assert_holds(actual: &Value, expected: &Value) {
    match expected {
        Value::Object(fields) => fields.iter().for_each(|(key, field)| assert_holds(&actual[key], field)),
        Value::Array(items) => {
            assert_eq!(actual.as_array().unwrap().len(), items.len());
            items.iter().enumerate().for_each(|(index, item)| assert_holds(&actual[index], item));
        }
        _ => assert_eq!(actual, expected),
    }
}
