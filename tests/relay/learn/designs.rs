//! Learning pages that share nothing in how they are built. `designs.js` describes each.

use std::{
    io::read_to_string,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::{in_open_mode, saved};
use crate::{
    desktop::support::{learn_flags, open_window},
    harness::{Sandbox, column},
};

const PROMPTS: [&str; 2] = ["Is <this> exact?\n日本語 & more"; 2];

/// A design in its window, with every request that it has made and the answer.
struct Design {
    title: String,
    requests: Arc<Mutex<Vec<[String; 3]>>>,
}

impl Design {
    fn open(name: &str) -> Self {
        let (server, title) = (Server::http("127.0.0.1:0").unwrap(), format!("Design {name}"));
        let (url, requests) =
            (format!("http://{}/#{name}", server.server_addr()), Arc::<Mutex<Vec<_>>>::default());
        let design = Self { title, requests: requests.clone() };
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let (path, body) = (request.url().to_owned(), read_to_string(request.as_reader()).unwrap());
                let mut requests = requests.lock().unwrap();
                let (kind, answer) = answer(&path, &body, requests.len());
                requests.extend((!body.is_empty()).then(|| [path, body, answer.clone()]));
                let kind = Header::from_bytes("Content-Type", format!("text/{kind}; charset=utf-8")).unwrap();
                request.respond(Response::from_string(answer).with_header(kind)).unwrap();
            }
        });
        open_window(&url, &design.title);
        design
    }

    fn learn(&self) -> Vec<&str> {
        [vec!["learn", "chat", "--window", &self.title, "--submit"], learn_flags()].concat()
    }

    /// Checks that learning took three prompts and pressed nothing else, and that a run is then exact.
    #[track_caller]
    fn assert_learnt(&self, sandbox: Sandbox) -> Value {
        let asks = PROMPTS.map(|prompt| format!("chat.ask({});", json!(prompt))).concat();
        let sandbox = sandbox.script(&format!("let chat = seat(\"only\", \"chat\"); {asks}"));
        let (run, profile) = (sandbox.run(&["--submit"]).exits(0).json(), saved(&sandbox)["chat"].clone());
        let requests = self.requests.lock().unwrap();
        assert!(requests.len() == 6 && requests.iter().all(|[path, ..]| path != "/stray"), "{requests:#?}");
        assert_eq!([&requests[3][1], &requests[4][1]], PROMPTS);
        assert_eq!(column(&run["turns"], "reply"), [&requests[3][2], &requests[4][2]], "{profile:#}");
        profile
    }
}

fn answer(path: &str, prompt: &str, number: usize) -> (&'static str, String) {
    let reply = format!(
        "## Reply {number}\n\nThis is **bold**, and long enough to take a while. 日本語も\n\n- one\n- two\n\n```\nif a:\n  b()\n```\n\nThe end."
    );
    match path {
        "/" => ("html", include_str!("designs.html").into()),
        "/designs.js" => ("javascript", include_str!("designs.js").into()),
        "/quote" if prompt.len() < 200 => ("plain", format!("{prompt}\n\n{reply}")),
        _ => ("plain", reply),
    }
}

#[track_caller]
fn learnt(name: &str, sandbox: Sandbox) -> Value {
    let design = Design::open(name);
    sandbox.relay(&design.learn()).exits(0);
    design.assert_learnt(sandbox)
}

#[test]
#[ignore = "live: run by .ci/live/learn"]
fn unnamed_icons_are_told_apart_without_pressing_the_wrong_one() {
    let profile = learnt("icons", in_open_mode());
    let classes = ["send", "stop", "reply", "copy"].map(|key| &profile[key]["class"]);
    assert_eq!(classes, ["s5d6f", "h1j2k", "r4e3w", "c6v7b"], "{profile:#}");
}

#[test]
#[ignore = "live: run by .ci/live/learn"]
fn with_no_buttons_the_key_and_the_sign_of_work_are_found_and_labels_left_out() {
    let profile = learnt("japanese", in_open_mode());
    assert_eq!((&profile["submit_key"], &profile["busy"]["class"]), (&json!("ctrl+enter"), &json!("tenten")));
}

#[test]
#[ignore = "live: run by .ci/live/learn"]
fn a_reply_that_looks_like_the_prompt_is_told_by_its_place() {
    let profile = learnt("alike", in_open_mode());
    assert_eq!([&profile["submit_key"], &profile["new_chat"]["name"]], ["enter", "New conversation"]);
}

#[test]
#[ignore = "live: run by .ci/live/learn"]
fn a_reply_with_no_element_of_its_own_is_read_whole() {
    let impatient = json!({"chat": {"route": "desktop", "window": {"title": "?"}, "quiet_seconds": 3}});
    assert_eq!(learnt("flat", in_open_mode().apps(impatient))["send"]["name"], "Go");
}

#[test]
#[ignore = "live: run by .ci/live/learn"]
fn messages_that_are_alerts_are_no_errors() {
    let profile = learnt("spoken", in_open_mode());
    assert_eq!((&profile["harmless"]["role"], &profile["busy"]), (&json!("alert"), &Value::Null));
}

#[test]
#[ignore = "live: run by .ci/live/learn"]
fn a_thread_that_begins_to_scroll_is_still_read() {
    learnt("scrolling", in_open_mode());
}

#[test]
#[ignore = "live: run by .ci/live/learn"]
fn a_name_before_a_reply_and_a_counter_after_it_are_left_out() {
    assert_eq!(learnt("named", in_open_mode())["label"]["class"], "pager");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "live: run by .ci/live/learn"]
fn the_person_points_at_one_of_two_like_boxes() {
    use crate::{desktop::support::xdotool, harness::until};

    let (design, sandbox) = (Design::open("twins"), in_open_mode());
    let running = sandbox.spawn(&design.learn());
    until("relay asks", || running.stderr().contains("Click in the one"));
    xdotool("key Tab");
    running.wait().exits(0);
    assert_eq!(design.assert_learnt(sandbox)["composer"]["id"], "left");
}
