//! `relay ui` over plain HTTP. `page/chromium.rs` uses it, and the export, in a real browser.

#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod chromium;
mod doctor;
#[cfg(unix)]
mod mishaps;
mod next_steps;
mod requests;
mod served;
mod uploads;

use serde_json::{Value, json};
use served::Served;

use crate::harness::{Running, Sandbox, column, secret};

const APPROVAL: &str = r#"seat("person", "human"); note(`approved: ${approve("Ship it?")}`);"#;

/// Starts `test.rhai` detached, and waits until it asks for something.
fn waiting_run(sandbox: &Sandbox) -> Value {
    sandbox.run(&["--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"][0].is_object())
}

/// Starts a debate whose first seat never answers.
fn hung_run(sandbox: &Sandbox) -> Running {
    sandbox.write("hang.json", json!({ "pro": [{ "hang": true }] }).to_string());
    let running = sandbox.spawn(&["run", "debate", "Hung topic", "--replies", "hang.json"]);
    sandbox.await_run(|run| run["turns"][0]["state"] == "delivered");
    running
}

fn ended(sandbox: &Sandbox) -> Value {
    sandbox.await_run(|run| run["ending"].is_string())
}

#[test]
fn every_address_needs_this_launchs_token() {
    let sandbox = Sandbox::new();
    let (earlier, page) = (Served::start(&sandbox, &[]), Served::start(&sandbox, &[]));
    assert!(page.host.starts_with("127.0.0.1:"));
    let reads = ["/", "/new", "/apps", "/search", "/page.js", "/runs/last", "/runs/last/export", "/other"];
    let writes = [
        "/new",
        "/stop",
        "/runs/last/stop",
        "/runs/last/answer",
        "/runs/last/raise",
        "/runs/last/resume",
        "/runs/last/say",
        "/runs/last/continue",
    ];
    for line in
        reads.map(|path| format!("GET {path}")).into_iter().chain(writes.map(|path| format!("POST {path}")))
    {
        for query in [String::new(), "?token=".into(), "?since=0".into(), format!("?token={}", earlier.token)]
        {
            page.send(&format!("{line}{query}"), &[("Host", &page.host)], "").is(403, "token");
        }
    }
    page.get("/").is(200, "No runs yet").is(200, "content-security-policy: default-src 'none'");
}

#[test]
fn another_host_or_origin_is_refused_even_with_the_token() {
    let sandbox = Sandbox::new();
    let page = Served::start(&sandbox, &["--allow-host", "Desk.test"]);
    let stop = |headers: &[(&str, &str)]| page.send(&format!("POST /stop?token={}", page.token), headers, "");
    for host in ["other.test", "127.0.0.1.other.test", "other.test@localhost", "desk.test.other.test", ""] {
        stop(&[("Host", host)]).is(403, "--allow-host");
    }
    for origin in ["http://other.test", "http://127.0.0.1:1", "null", ""] {
        stop(&[("Host", &page.host), ("Origin", origin)]).is(403, "another origin");
    }
    let through_a_tunnel = ("localhost:9000", "http://localhost:9000");
    let through_proxies = [("desk.test", "https://desk.test"), (&page.host, "https://desk.test:8443")];
    for (host, origin) in through_proxies.into_iter().chain([through_a_tunnel]) {
        stop(&[("Host", host), ("Origin", origin)]).is(200, "");
    }
}

#[test]
fn a_taken_port_or_a_bad_host_name_is_explained() {
    let sandbox = Sandbox::new();
    let page = Served::start(&sandbox, &[]);
    sandbox.relay(&["ui", "--port", page.host.split_once(':').unwrap().1]).exits(2).says("another --port");
    sandbox.relay(&["ui", "--allow-host", "https://desk.test/"]).exits(2).says("the name alone");
}

#[test]
fn a_seat_cannot_serve_the_page() {
    Sandbox::new().env("RELAY_RUN", "abc").relay(&["ui"]).exits(2).says("RELAY_RUN");
}

#[test]
fn a_run_started_from_the_page_keeps_to_the_limits() {
    let sandbox = Sandbox::new().safety(json!({ "limits": { "rounds": 2 } }));
    let page = Served::start(&sandbox, &[]);
    let form = "script=debate&rehearse=on&input.topic=%E8%AD%B0%E9%A1%8C&input.rounds=50";
    for field in ["max_rounds=50", "mode=open", "allow=full", "budget.rounds=50"] {
        page.post("/new", &format!("{form}&{field}")).is(422, "no field");
    }
    page.post("/new", form).is(201, "location: /runs/");
    let run = ended(&sandbox);
    assert_eq!(column(&run["turns"], "seat"), ["pro", "con", "pro", "con"]);
    assert_eq!([&run["ending"], &run["origin"], &run["topic"]], ["limit", "page", "議題"]);
}

#[test]
fn the_page_starts_no_file_and_grants_no_access_of_its_own() {
    let sandbox = Sandbox::new().script(APPROVAL);
    let page = Served::start(&sandbox, &[]);
    page.post("/new", "script=test.rhai").is(422, "there is no script");
    page.post("/new", "script=debate&input.topic=a&seat.pro=cladue").is(422, "did you mean `claude`");
    let seats = "seat.reviewer=human&seat.builder=human&seat.tests=human";
    page.post("/new", &format!("script=build&input.topic=a&{seats}")).is(422, "--allow");
    page.get("/new?script=build").is(200, "relay ui --allow edit");
    assert_eq!(sandbox.last(), Value::Null);
}

#[test]
fn the_page_grants_as_much_access_as_it_was_allowed() {
    let sandbox = Sandbox::new();
    let form = "script=build&input.topic=a&seat.reviewer=human&seat.builder=human&seat.tests=human";
    Served::start(&sandbox, &["--allow", "read"]).post("/new", form).is(422, "--allow edit");
    let page = Served::start(&sandbox, &["--allow", "edit"]);
    assert!(!page.get("/new?script=build").is(200, "builder").text.contains("relay ui --allow"));
    page.post("/new", form).is(201, "location: /runs/");
    sandbox.await_run(|run| run["waiting_for"][0].is_object());
    page.get(&format!("/runs/{}", sandbox.last()["run"].as_str().unwrap()))
        .is(200, "A person has been asked");
    page.post("/runs/last/answer", "request=1&reply=the+plan").is(200, "");
    let run = sandbox.await_run(|run| run["turns"][1].is_object());
    assert_eq!(column(&run["turns"], "access"), ["read", "edit"]);
    page.post("/stop", "").is(200, "");
    ended(&sandbox);
}

#[test]
fn a_secret_in_the_form_is_refused_or_masked_as_asked() {
    let sandbox = Sandbox::new();
    let page = Served::start(&sandbox, &[]);
    let form = format!("script=debate&rehearse=on&input.rounds=1&input.topic=key+{}", secret());
    page.post("/new", &form).is(201, "location: /runs/");
    assert_eq!(ended(&sandbox)["cause"], "blocked");
    page.post("/new", &format!("{form}&mask_secrets=on")).is(201, "location: /runs/");
    assert_eq!(column(&ended(&sandbox)["turns"], "state"), ["answered"; 2]);
    assert_eq!(sandbox.files_holding(&secret()), [""; 0].map(std::path::PathBuf::from));
}

#[test]
fn the_form_offers_to_submit_only_as_the_mode_allows() {
    for (mode, fields) in [("safe", [false, false]), ("token", [true, true]), ("open", [true, false])] {
        let sandbox = Sandbox::new().safety(json!({ "mode": mode, "confirm_token": "pass-phrase" }));
        let page = Served::start(&sandbox, &[]);
        let form = page.get("/new").text;
        assert_eq!(
            ["submit", "confirm_token"].map(|name| form.contains(&format!("name=\"{name}\""))),
            fields
        );
        page.post("/new", "script=debate&rehearse=on&input.topic=a&submit=on&confirm_token=pass-phrase")
            .is(201, "");
        ended(&sandbox);
        let ledger = rusqlite::Connection::open(sandbox.home().join("relay.db")).unwrap();
        assert!(
            ledger.query_row("SELECT plan ->> 'submit' FROM plans", [], |row| row.get::<_, bool>(0)).unwrap()
        );
        assert!(!form.contains("pass-phrase"));
        assert_eq!(sandbox.files_holding("pass-phrase"), [sandbox.home().join("config/safety.json")]);
    }
}

#[test]
fn a_request_is_answered_once_and_the_ledger_says_how() {
    let sandbox = Sandbox::new().script(APPROVAL);
    let page = Served::start(&sandbox, &[]);
    waiting_run(&sandbox);
    page.get("/").is(200, "An approval: Ship it?");
    page.post("/runs/last/answer", "request=2&approved=true").is(422, "not waiting");
    page.post("/runs/last/answer", "request=1&approved=false").is(200, "");
    page.post("/runs/last/answer", "request=1&approved=true").is(422, "not waiting");
    let answered = &sandbox.last()["requests"][0]["answered"];
    assert_eq!((&answered["how"], &answered["response"]), (&json!("page"), &json!({ "approved": false })));
    page.post("/stop", "").is(200, "");
    ended(&sandbox);
}

#[test]
fn stop_all_stops_a_run_that_the_page_did_not_start() {
    let sandbox = Sandbox::new();
    let (page, running) = (Served::start(&sandbox, &[]), hung_run(&sandbox));
    page.post("/stop", "").is(200, "");
    running.wait().exits(130);
    page.post("/runs/last/stop", "order=stop").is(422, "has ended already");
}

#[test]
fn past_runs_are_listed_searched_and_saved() {
    let sandbox = Sandbox::new();
    for topic in ["<b>議題</b>の検討", "Another"] {
        sandbox.relay(&["run", "debate", topic, "--rehearse", "--set", "rounds=1"]).exits(0);
    }
    let page = Served::start(&sandbox, &[]);
    page.get("/search?words=%E8%AD%B0%E9%A1%8C").is(200, "&#60;b&#62;<mark>議題</mark>");
    page.get("/search?words=%EF%BC%A1NOT").is(200, "<mark>Anot</mark>her");
    page.get("/search?words=%22%3E%3Cx").is(200, "Nothing matches “<bdi>&#34;&#62;&#60;x");
    assert!(!page.get("/?limit=1").is(200, "Show more").text.contains("議題"));
    page.get("/runs/last").is(303, sandbox.last()["run"].as_str().unwrap());
    page.get("/runs/none").is(422, "no run is named");
    let export = sandbox.relay(&["show", "last", "--format", "html"]).stdout;
    assert!(!page.get("/runs/last/export").is(200, &export).text.contains(&page.token));
}

#[test]
fn a_repeated_start_makes_one_run_of_the_users_own_script() {
    let sandbox = Sandbox::new();
    sandbox.write(
        sandbox.home().join("scripts/私の.rhai"),
        "// Asks once.\nseat(\"a\", \"human\").ask(input(\"topic\"));",
    );
    let page = Served::start(&sandbox, &[]);
    page.get("/new").is(200, "Asks once.");
    for _ in 0..2 {
        page.post("/new", "script=%E7%A7%81%E3%81%AE&rehearse=on&input.topic=Kept+topic&key=1")
            .is(201, "location");
    }
    ended(&sandbox);
    assert_eq!(column(&sandbox.relay(&["runs", "--json"]).json(), "topic"), ["Kept topic"]);
    page.get("/").is(200, "Rehearsal: Finished");
    page.get("/new?like=last")
        .is(200, "Kept topic</textarea>")
        .is(200, "value=\"私の.rhai\"")
        .is(200, " checked");
}

#[test]
fn a_refusal_names_fields_and_not_flags() {
    let sandbox =
        Sandbox::new().apps(json!({ "gone": { "route": "command", "command": ["no-such-program"] } }));
    let page = Served::start(&sandbox, &[]);
    for (form, advice) in [
        ("rehearse=on", "fill in the field `topic`"),
        ("rehearse=on&input.topic=a&input.rounds=many", "in the field `rounds`"),
        ("input.topic=a&seat.pro=gone&seat.con=gone", "tick Rehearse"),
    ] {
        let refusal = page.post("/new", &format!("script=debate&{form}")).is(422, advice).text;
        assert!(!refusal.contains(" --"), "{refusal}");
    }
}
