//! In real Chromium: double clicks, second tabs, reloads, and what is on the screen afterwards.

use serde_json::json;

use super::{browser::Browser, ended, served::Served, waiting_run};
use crate::harness::{Running, Sandbox, column, until};

fn is_in_view(selector: &str) -> String {
    format!(
        "(box = document.querySelector('{selector}')?.getBoundingClientRect()) && box.top >= 0 && box.top < innerHeight"
    )
}

#[test]
#[ignore = "live: run by .ci/live/page"]
fn a_double_click_approves_once() {
    let sandbox = Sandbox::new().script(r#"seat("you", "human"); approve("First?"); approve("Second?");"#);
    let page = Served::start(&sandbox, &[]);
    waiting_run(&sandbox);
    let mut browser = Browser::open(&page.address("/runs/last"));
    // With the page's clock held, the second click is part of a double click however slow this machine is.
    browser.value("now = performance.now(), performance.now = () => now, timers = [], setTimeout = (run) => timers.push(run)");
    let approve = browser.place_of("Approve");
    browser.click(&approve);
    browser.sees(".request", "Second?");
    let approve = browser.place_of("Approve");
    browser.click(&approve);
    browser.value("timers.forEach((run) => run())");
    browser.choose("Decline");
    assert_eq!(ended(&sandbox)["requests"][1]["answered"]["response"], json!({ "approved": false }));
}

#[test]
#[ignore = "live: run by .ci/live/page"]
fn the_topic_outlives_a_change_of_script_and_many_clicks_start_one_run() {
    let sandbox = Sandbox::new();
    let page = Served::start(&sandbox, &[]);
    let mut browser = Browser::open(&page.address("/new"));
    browser.fill("input.topic", "残る議題");
    browser.tab_to("[name='rehearse']", "");
    browser.press(" ", 32, " ");
    browser.choose("council");
    browser.sees("[aria-current=true]", "council");
    let slow = json!({ "offline": false, "latency": 120, "downloadThroughput": -1, "uploadThroughput": -1 });
    browser.call("Network.emulateNetworkConditions", slow);
    let start = browser.place_of("Start");
    while browser.value("location.pathname") == "/new" {
        browser.click(&start);
    }
    browser.sees("#header", "Rehearsal: Finished");
    assert_eq!(column(&sandbox.relay(&["runs", "--json"]).json(), "topic"), ["残る議題"]);
}

#[test]
#[ignore = "live: run by .ci/live/page"]
fn typed_text_outlives_a_reload_and_an_answer_from_elsewhere() {
    let sandbox = Sandbox::new().script(r#"seat("you", "human").ask("Your view?");"#);
    let page = Served::start(&sandbox, &[]);
    waiting_run(&sandbox);
    let mut browser = Browser::open(&page.address("/runs/last"));
    browser.fill("reply", "長い答え");
    browser.visit(&page.address("/runs/last"));
    browser.wait("document.querySelector('[name=reply]').value == '長い答え'");
    page.post("/runs/last/answer", "request=1&reply=other").is(200, "");
    browser.sees("#unsent:not([hidden])", "answered elsewhere");
    assert_eq!(browser.value("document.querySelector('#unsent textarea').value"), "長い答え");
    browser.choose("Dismiss");
    browser.wait("document.querySelector('#unsent').hidden");
    page.post("/stop", "").is(200, "");
    ended(&sandbox);
}

#[test]
#[ignore = "live: run by .ci/live/page"]
fn the_summary_and_a_search_hit_come_into_view() {
    let sandbox = Sandbox::new().pair(r#"a.ask("1"); b.ask("2"); a.ask(input("x")); summarizer(a);"#);
    let long = "line\n\n".repeat(200);
    let replies =
        json!({ "a": [long, { "hang": true }], "b": [format!("{long}a **Needle** here\n\n{long}")] });
    sandbox.run_with_replies("test.rhai", replies, &["--detach", "--set", "x=Thread"]).exits(0);
    sandbox.await_run(|run| run["turns"][2].is_object());
    let page = Served::start(&sandbox, &[]);
    let mut browser = Browser::open(&page.address("/runs/last"));
    browser.sees(".turn", "Delivered");
    browser.value("scrollTo(0, document.documentElement.scrollHeight)");
    page.post("/stop", "").is(200, "");
    browser.wait(&is_in_view("#summary"));

    for (words, hit, place) in [
        ("needle", "reply", "#turn-2-1 mark"),
        ("**needle**", "reply", "#turn-2-1 mark"),
        ("thread", "input", "#turn-3-1 mark"),
    ] {
        browser.visit(&page.address(&format!("/search?words={words}")));
        browser.tab_to("#matches a", hit);
        browser.enter();
        browser.wait(&is_in_view(place));
    }
}

#[test]
#[ignore = "live: run by .ci/live/page"]
fn a_japanese_table_is_readable_on_a_phone() {
    let sandbox = Sandbox::new().pair(r#"a.ask("1"); summarizer(a);"#);
    let row = "| 運用の手間が少ない ".repeat(6);
    let table = format!("{}|\n{}|\n{row}|", "| 案 ".repeat(6), "|---".repeat(6));
    sandbox.run_with_replies("test.rhai", json!({ "a": [table, "Done"] }), &[]).exits(0);
    let page = Served::start(&sandbox, &[]);
    let mut browser = Browser::open(&page.address("/runs/last"));
    let phone = json!({ "width": 340, "height": 700, "deviceScaleFactor": 1, "mobile": false });
    browser.call("Emulation.setDeviceMetricsOverride", phone);
    assert_eq!(browser.value("document.querySelector('.prose td').offsetHeight < 100"), true);
    assert_eq!(browser.value("document.documentElement.scrollWidth <= innerWidth"), true);
}

#[test]
#[ignore = "live: run by .ci/live/page"]
fn a_run_is_followed_and_answered_through_nginx() {
    let sandbox = Sandbox::new().script(super::APPROVAL);
    let page = Served::start(&sandbox, &["--allow-host", "desk.localhost"]);
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let temporary =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path .;"));
    let settings = format!(
        "daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {} \
         server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://{}; }} }} }}",
        temporary.concat(),
        page.host
    );
    let mut nginx = std::process::Command::new("nginx");
    nginx
        .args(["-e", "stderr", "-p"])
        .arg(sandbox.work())
        .arg("-c")
        .arg(sandbox.write("nginx.conf", settings));
    let _nginx = Running::start(&mut nginx);
    until("nginx listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

    let mut browser = Browser::open(&format!("http://desk.localhost:{port}/?token={}", page.token));
    waiting_run(&sandbox);
    browser.choose("An approval: Ship it?");
    browser.choose("Approve");
    browser.sees(".aside", "approved: true");
    page.post("/stop", "").is(200, "");
    ended(&sandbox);
}

#[test]
#[ignore = "live: run by .ci/live/page"]
fn a_remark_is_made_and_a_follow_up_is_asked() {
    let server = crate::model_server::ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).pair(r#"approve("Go?"); a.ask("1"); summarizer(a);"#);
    let (page, first) = (Served::start(&sandbox, &[]), waiting_run(&sandbox));
    let mut browser = Browser::open(&page.address("/runs/last"));
    browser.fill("text", "十人まで");
    browser.choose("Say it");
    browser.sees("output", "Said.");
    browser.choose("Approve");
    browser.sees(".aside", "十人まで");
    browser.sees("label", "A follow-up");
    browser.fill("text", "移行手順は？");
    browser.choose("Ask");
    browser.sees("a", "The run before");
    let run = ended(&sandbox);
    assert_eq!((&run["continues"], &run["turns"][0]["instruction"]), (&first["run"], &json!("移行手順は？")));
}
