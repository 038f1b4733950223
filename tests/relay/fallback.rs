//! Requests to a person: at the terminal, from another process, and with nobody there.

use serde_json::{Value, json};

use crate::{
    harness::{Sandbox, column, secret},
    model_server::{ModelServer, Serve, reply},
};

fn waiting(sandbox: &Sandbox, id: u32) -> Value {
    sandbox.await_run(|run| run["waiting_for"][0]["id"] == id)["waiting_for"][0].clone()
}

#[test]
fn with_nobody_to_ask_a_run_fails_at_once() {
    for (script, next_step) in [
        (r#"seat("me", "human").ask("x");"#, "--seat me=APP"),
        (r#"seat("app", "claude").ask("x");"#, "--rehearse"),
        (r#"try { approve("x"); } catch { }"#, "--detach"),
    ] {
        assert_eq!(Sandbox::new().script(script).run(&[]).exits(1).says(next_step).json()["cause"], "app");
    }
}

#[test]
fn a_detached_run_is_answered_once_from_another_process() {
    let server = ModelServer::counting();
    let script = r#"let me = seat("me", "human"); if approve("First?") && !approve("Second?") { a.ask(me.ask("Your view?")); }"#;
    let sandbox = Sandbox::new().served_by(&server).pair(script).env("USER", "the-user");
    let id = sandbox.relay(&["run", "test.rhai", "--detach"]).exits(0).stdout.trim().to_owned();
    assert_eq!(waiting(&sandbox, 1)["question"], "First?");
    sandbox.relay(&["runs"]).prints("waiting: approve: First?");
    sandbox.relay_with_input(&["reply", &id], "x").exits(2).says("not waiting for a reply");
    sandbox.relay(&["approve", &id[..4], "--request", "1"]).exits(0);
    waiting(&sandbox, 2);
    sandbox.relay(&["approve", &id, "--request", "1"]).exits(2).says("not waiting");
    sandbox.relay(&["approve", &id, "--no"]).exits(0);
    assert_eq!(waiting(&sandbox, 3)["prompt"], "Your view?");
    sandbox.relay_with_input(&["reply", &id], " \n").exits(2).says("empty");
    sandbox.write("answer.txt", format!("賛成\r\n{}", secret()));
    sandbox.relay(&["reply", "last", "answer.txt"]).exits(0);

    let run = sandbox.await_run(|run| run["ending"] == "finished");
    assert!(server.calls()[0].prompt().starts_with("賛成\n[masked"));
    assert_eq!(sandbox.files_holding(&secret()), [sandbox.work().join("answer.txt")]);
    let answered = &run["requests"][0]["answered"];
    assert_eq!((&answered["by"], &answered["how"]), (&json!("the-user"), &json!("command")));
    sandbox.relay(&["approve", &id]).exits(2).says("not waiting");
}

#[test]
fn a_detached_run_that_is_refused_says_so_at_once() {
    Sandbox::new()
        .script(r#"seat("a", "nosuch");"#)
        .run(&["--detach"])
        .exits(2)
        .says("no app is named `nosuch`");
}

#[test]
fn of_several_requests_one_must_be_named() {
    let sandbox = Sandbox::new().script(r#"ask_all([seat("x", "human"), seat("y", "human")], "Well?");"#);
    sandbox.run(&["--detach"]).exits(0);
    sandbox.await_run(|run| run["waiting_for"][1].is_object());
    sandbox.relay_with_input(&["reply", "last"], "which").exits(2).says("1 (x), 2 (y)");
    for (id, text) in [("2", "from y"), ("1", "from x")] {
        sandbox.relay_with_input(&["reply", "last", "--request", id], text).exits(0);
    }
    waiting(&sandbox, 3);
    sandbox.relay(&["stop"]).exits(0);
    assert_eq!(column(&sandbox.last()["turns"], "reply"), ["from x", "from y"]);
}

#[test]
fn a_cut_off_reply_goes_to_the_person_and_not_to_the_script() {
    let server =
        ModelServer::start(
            |call| if call.number == 1 { Serve::TooLong("half".into()) } else { reply("fine") },
        );
    let sandbox = Sandbox::new().served_by(&server).pair(r#"b.ask(a.ask("1"));"#);
    sandbox.run(&["--detach"]).exits(0);
    assert_eq!(waiting(&sandbox, 1)["kind"], "reply");
    assert_eq!(
        (&sandbox.last()["turns"][0]["state"], &sandbox.last()["turns"][0]["reply"]),
        (&json!("partial"), &json!("half"))
    );
    sandbox.relay(&["search", "half"]).prints("half");
    sandbox.relay_with_input(&["reply", "last"], "whole").exits(0);
    sandbox.await_run(|run| run["ending"] == "finished");
    assert_eq!(server.calls()[1].prompt(), "whole");
    assert_eq!(column(&sandbox.relay(&["search", "whole", "--json"]).json(), "part"), ["reply"]);
}

#[cfg(unix)]
mod terminal {
    use super::*;

    /// No app is on this path.
    fn bare() -> Sandbox {
        Sandbox::new().env("PATH", "/nonexistent")
    }

    #[test]
    fn a_debate_with_no_app_is_finished_by_hand() {
        let sandbox = bare();
        let mut terminal = sandbox.terminal(&["run", "debate.rhai", "--set", "rounds=1"]);
        terminal.expect("topic:").press("猫か犬か\r");
        terminal.expect("Over to you for `pro`").expect("Topic: 猫か犬か");
        terminal.paste("quiet\n\n  猫です。").expect("in 3 lines").press("\x04");
        // A terminal without bracketed paste sends the same text as a burst of keys.
        terminal
            .expect("You are con in a debate")
            .press("quite so\rsecond line")
            .expect("in 2 lines")
            .press("\x04");
        terminal
            .expect("Drop your side")
            .press("\r")
            .expect("0 characters")
            .press("s")
            .expect("1 character in");
        terminal.press("ummary").expect("7 characters").press("\x04").exits(0);
        let run = sandbox.last();
        assert_eq!(column(&run["turns"], "reply"), ["quiet\n\n  猫です。", "quite so\nsecond line"]);
        assert_eq!(column(&run["turns"], "app"), ["claude", "codex"]);
        assert_eq!((&run["summary"]["by"], &run["summary"]["text"]), (&json!("pro"), &json!("summary")));
    }

    #[test]
    fn a_later_app_and_more_access_are_confirmed_first() {
        let server = ModelServer::counting();
        let script = r#"let x = seat("x", ["claude", "a", "b"], #{ access: "read" }); if approve("Ready?") { x.ask("1"); }"#;
        let sandbox = bare().served_by(&server).script(script);
        sandbox.terminal(&["run", "test.rhai"]).expect("asks for `read` access").press("n").exits(2);
        let mut terminal = sandbox.terminal(&["run", "test.rhai"]);
        terminal.expect("asks for `read` access").press("y").expect("Seat a as `x` instead?").press("n");
        terminal.expect("Seat b as `x` instead?").press("y").expect("Ready?").press("y").exits(0);
        assert_eq!(
            (column(&sandbox.last()["turns"], "app"), column(&sandbox.last()["turns"], "access")),
            (vec!["b"], vec!["read"])
        );
    }

    #[test]
    fn a_request_at_a_terminal_can_be_answered_from_elsewhere() {
        let sandbox = bare().script(r#"assert(approve("Ready?"), "declined");"#);
        let mut terminal = sandbox.terminal(&["run", "test.rhai"]);
        terminal.expect("Ready?");
        sandbox.relay(&["approve", "last"]).exits(0);
        terminal.exits(0);
    }
}

#[cfg(target_os = "linux")]
mod on_desktop {
    use super::*;
    use crate::{
        desktop::{
            clipboard::{copy, held},
            support::{ChatPage, sandbox},
        },
        harness::until,
    };

    #[test]
    #[ignore = "live: run by .ci/live/desktop"]
    fn a_copy_becomes_the_reply_only_with_a_key_and_a_stop_puts_the_clipboard_back() {
        let sandbox = Sandbox::new().on_desktop().script(r#"seat("me", "human").ask("ご意見は？");"#);
        let mut terminal = sandbox.terminal(&["run", "test.rhai"]);
        terminal.expect("The prompt is on the clipboard");
        assert_eq!(held("UTF8_STRING"), "ご意見は？".as_bytes());
        copy("UTF8_STRING", b"a stray copy");
        terminal.expect("a stray copy");
        copy("UTF8_STRING", "賛成です。\n理由は二つ。".as_bytes());
        terminal.expect("賛成です。 理由は二つ。").press("\r");
        until("the summary's prompt is on the clipboard", || {
            String::from_utf8_lossy(&held("UTF8_STRING")).contains("Sum up this discussion")
        });
        terminal.press("q").exits(130);
        let run = sandbox.last();
        assert_eq!(column(&run["turns"], "reply"), ["賛成です。\n理由は二つ。"]);
        assert_eq!(run["requests"][0]["answered"]["how"], "clipboard");
        assert_eq!(held("UTF8_STRING"), "賛成です。\n理由は二つ。".as_bytes());
        assert!(sandbox.files_holding("a stray copy").is_empty());
    }

    #[test]
    #[ignore = "live: run by .ci/live/desktop"]
    fn a_reply_that_a_stop_cut_off_is_not_read_as_whole_by_a_resume() {
        let page = ChatPage::open(json!({}));
        page.answers(json!([{ "say": "First half," }, { "hold": null }]));
        let sandbox = sandbox(&[("chat", &page)]).script(r#"seat("a", "chat").ask("Well?");"#);
        let running = sandbox.start(&["--submit"]);
        sandbox.await_run(|run| run["turns"][0]["state"] == "delivered");
        let ledger = relay::ledger::Ledger::open(&relay::config::Home::at(&sandbox.home()).unwrap()).unwrap();
        until("relay has seen the reply begin", || {
            !ledger.drafts(&ledger.find_run("last").unwrap()).unwrap().is_empty()
        });
        sandbox.relay(&["stop"]).exits(0);
        assert_eq!(running.wait().exits(130).json()["summary"]["by"], "relay");
        sandbox.relay(&["resume", "last"]).exits(2).says("--resend");
        assert_eq!(page.prompts(), ["Well?"]);
    }
}
