//! Files given on the page.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{ended, served::Served};
use crate::{
    harness::{Sandbox, column, secret},
    model_server::ModelServer,
};

const DEBATE: &str = "script=debate&input.topic=a&input.rounds=1&seat.pro=a&seat.con=b";
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff\xfe";

fn field(name: &str, bytes: impl AsRef<[u8]>) -> String {
    format!("&file.{name}={}", BASE64_STANDARD.encode(bytes).replace('+', "%2B"))
}

#[test]
fn files_reach_every_seat_of_a_new_run_and_of_a_follow_up() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server);
    let page = Served::start(&sandbox, &[]);
    let utf16: Vec<u8> = "\u{feff}十人まで".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [field("%E4%BB%95%E6%A7%98+1.md", utf16), field("shot.png", PNG)].concat();
    page.post("/new", &format!("{DEBATE}{files}")).is(201, "");
    assert_eq!(column(&ended(&sandbox)["files"], "name"), ["仕様 1.md", "shot.png"]);
    page.get("/new?like=last").is(200, "That run had 2 files");
    page.post("/runs/last/continue", &format!("text=And%3F{}", field("plan.txt", "THE-PLAN"))).is(201, "");
    assert_eq!(column(&ended(&sandbox)["files"], "name"), ["plan.txt"]);

    let calls = server.calls();
    let times =
        |text: &str| Vec::from_iter(calls.iter().map(|call| call.body.to_string().matches(text).count()));
    assert_eq!([times("十人まで"), times(&BASE64_STANDARD.encode(PNG))], [[1; 6]; 2]);
    assert_eq!(times("THE-PLAN"), [0, 0, 0, 1, 1, 1]);
}

#[test]
fn a_file_that_cannot_be_used_refuses_the_run() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server);
    let (page, path) = (Served::start(&sandbox, &[]), sandbox.write("notes.txt", "text"));
    for (files, cause) in [
        (field("empty.md", ""), "empty.md is empty"),
        (field("old.txt", b"\x8ed\x97l"), "UTF-8"),
        (field("a.txt", "a").repeat(1001), "at most 1000 files"),
        (field("big.txt", "a".repeat((8 << 20) + 1)), "8 MiB of text files"),
        (format!("&file={}", path.display()), "no field `file`"),
    ] {
        page.post("/new", &format!("{DEBATE}{files}")).is(422, cause);
    }
    assert!(sandbox.last().is_null());
    page.post("/new", &format!("{DEBATE}{}", field("keys.env", secret()))).is(201, "");
    assert_eq!(ended(&sandbox)["cause"], "blocked");
    assert!(server.calls().is_empty() && sandbox.files_holding(&secret()).is_empty());
}

#[test]
#[cfg(unix)]
#[ignore = "live: run by .ci/live/page"]
fn the_only_ready_app_takes_both_seats_and_the_chosen_files() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().env("PATH", "").apps(serde_json::json!({ "only": server.app("m") }));
    let page = Served::start(&sandbox, &[]);
    let mut browser = super::browser::Browser::open(&page.address("/new"));
    browser.fill("input.topic", "a");
    let huge = sandbox.write("huge.pdf", "");
    std::fs::File::options().write(true).open(&huge).unwrap().set_len(1 << 30).unwrap();
    browser.upload(&[huge]);
    browser.choose("Start");
    browser.sees("output", "more than 22 MiB");

    browser.upload(&[sandbox.write("仕様 1.md", "a+b & c"), sandbox.write("shot.png", PNG)]);
    browser.choose("Use only for pro");
    browser.choose("Use only for con");
    browser.choose("Start");
    browser.sees("#header", "Files: 仕様 1.md, shot.png");
    assert_eq!(column(&ended(&sandbox)["seats"], "app"), ["only"; 2]);
    assert!(server.calls()[0].body.to_string().contains("a+b & c"));

    browser.sees("label", "A follow-up");
    browser.fill("text", "And this?");
    browser.upload(&[sandbox.write("plan.txt", "THE-PLAN")]);
    browser.choose("Ask");
    browser.sees("#header", "Files: plan.txt");
    ended(&sandbox);
}
