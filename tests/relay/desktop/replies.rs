//! What apps show with a reply or in place of one, on the page in `tests/pages/replies`.
//!
//! `RELAY_TEST_CASES` is a pattern for the cases to run, such as `batch1/` or `.` for all. With `RELAY_TEST_RECORD`
//! set, each case that comes out right leaves its trace in `tests/traces`, where plain `cargo test` replays it.

use std::{
    env, fs,
    path::Path,
    sync::{Arc, mpsc},
    thread,
};

use regex::Regex;
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::support::{desktop, open_window, with_profiles};
use crate::harness::until;

const PAGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pages/replies");
pub const TRACES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/traces");

/// Each as `batch/name`.
pub fn cases() -> Vec<String> {
    let (name, mut cases) = (Regex::new(r"(?m)^  (\w+): \{").unwrap(), Vec::new());
    for path in fs::read_dir(PAGES).unwrap().map(|entry| entry.unwrap().path()) {
        let (batch, source) =
            (path.file_stem().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        let list = source.split_once("export const cases").unwrap_or_default().1;
        cases.extend(name.captures_iter(list).map(|found| format!("{batch}/{}", &found[1])));
    }
    cases.sort();
    cases
}

pub fn trace_name(case: &str) -> String {
    format!("{}.jsonl", case.replace('/', "-"))
}

/// What is wrong with how relay records the case, if anything.
fn try_case(case: &str) -> Option<&'static str> {
    let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
    let (requests, (sender, receiver)) = (server.clone(), mpsc::channel());
    thread::spawn(move || {
        // The page closes itself once this is answered, which dropping it does.
        let mut farewell = Vec::new();
        for mut request in requests.incoming_requests() {
            let (file, kind) = match request.url() {
                "/" => ("page.html".to_owned(), "text/html"),
                "/farewell" => {
                    farewell.push(request);
                    continue;
                }
                url => (url[1..].to_owned(), "text/javascript"),
            };
            if let Ok(expected) = serde_json::from_reader::<_, Value>(request.as_reader()) {
                sender.send(expected).unwrap();
            }
            let content = Response::from_data(fs::read(Path::new(PAGES).join(file)).unwrap_or_default());
            let _ = request.respond(content.with_header(Header::from_bytes("Content-Type", kind).unwrap()));
        }
    });
    let window = open_window(&format!("http://{}/#{case}", server.server_addr()), "").id;
    let expected = receiver.recv_timeout(std::time::Duration::from_secs(120)).expect("the page loads");
    let (app, desktop) = (expected["app"].as_str().unwrap(), desktop());
    let title =
        || desktop.windows().unwrap().into_iter().find(|open| open.id == window).map(|open| open.title);
    until("the page has its title", || title().is_some_and(|title| title == expected["title"]));

    let profile = json!({app: expected["profile"].as_object().cloned().unwrap_or_default()});
    let sandbox = with_profiles(profile).safety(json!({"mode": "open"}));
    let is_recording = env::var_os("RELAY_TEST_RECORD").is_some();
    let trace = if is_recording { &["--trace", "trace.jsonl"][..] } else { &[] };
    sandbox.relay(&[&["send", app, "Which store should we pick?", "--submit", "--wait"], trace].concat());
    let turn = sandbox.last()["turns"][0].take();
    server.unblock();
    until("the window closes", || title().is_none());

    let reply = &turn["reply"];
    let is_allowed = *reply == expected["exact"]
        || expected["either"].as_array().is_some_and(|texts| texts.contains(reply))
        || expected["holds"].as_str().zip(reply.as_str()).is_some_and(|(part, reply)| reply.contains(part));
    let fault = match turn["state"].as_str().unwrap() {
        "answered" => (!is_allowed).then_some("wrongly answered"),
        _ if turn["milestones"].to_string().contains("delivered") => {
            expected["exact"].is_string().then_some("wrongly refused")
        }
        _ => Some("not sent"),
    };
    eprintln!("{case}: {}: {} {reply} {}", fault.unwrap_or("right"), turn["state"], turn["problem"]);
    if is_recording && fault.is_none() {
        fs::write(Path::new(TRACES).join(trace_name(case)), sandbox.read("trace.jsonl")).unwrap();
    }
    fault
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_reply_is_answered_only_on_proof() {
    let wanted = Regex::new(&env::var("RELAY_TEST_CASES").unwrap_or("basic/".into())).unwrap();
    let cases: Vec<_> = cases().into_iter().filter(|case| wanted.is_match(case)).collect();
    let faults: Vec<_> = cases.iter().filter_map(|case| Some((case, try_case(case)?))).collect();
    assert!(!cases.is_empty() && faults.is_empty(), "of {} cases: {faults:#?}", cases.len());
}
