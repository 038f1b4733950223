//! A decision from start to end: files, a remark, a crash, a follow-up, and a later debate that recalls it.

use std::sync::{
    Mutex,
    atomic::{AtomicUsize, Ordering},
    mpsc,
};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Api, ScriptedModel, for_each_cli, say, seated};
use crate::{
    conversation::files::{PDF, PNG, png},
    harness::{Sandbox, until},
};

for_each_cli!(an_image_and_a_pdf_arrive_or_refuse_the_run);

fn an_image_and_a_pdf_arrive_or_refuse_the_run(cli: Api) {
    let model = ScriptedModel::start(|_| say("Seen."));
    let sandbox = seated(&model, Sandbox::new(), cli, "", r#"a.ask("Look.");"#);
    sandbox.write("shot.png", png());
    sandbox.write("paper.pdf", PDF);
    sandbox.run(&["--file", "shot.png"]).exits(0);
    assert!(model.requests()[0].holds(PNG), "{}", model.requests()[0].body);
    let output = sandbox.run(&["--file", "paper.pdf"]);
    if matches!(cli, Api::Claude | Api::Gemini) {
        output.exits(0);
        assert!(model.requests()[2].holds(&BASE64_STANDARD.encode(PDF)));
    } else {
        output.exits(2).says("cannot take paper.pdf");
    }
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn pi_is_not_left_to_drop_an_image() {
    let model = ScriptedModel::start(|_| say("Seen."));
    let sandbox = seated(&model, Sandbox::new(), Api::Pi, "", r#"a.ask("Look.");"#);
    let models = sandbox.user_home().join(".pi/agent/models.json");
    sandbox.write(&models, sandbox.read(&models).replace(r#","image""#, ""));
    sandbox.write("shot.png", png());
    sandbox.run(&["--file", "shot.png"]).exits(2).says("cannot take shot.png");
    assert!(model.requests().is_empty());
}

#[test]
#[ignore = "live: run by .ci/live/agents"]
fn each_seat_gets_each_thing_exactly_once() {
    let (count, (go_on, held)) = (AtomicUsize::new(0), mpsc::channel::<()>());
    let held = Mutex::new(held);
    let model = ScriptedModel::start(move |_| {
        let number = count.fetch_add(1, Ordering::SeqCst) + 1;
        if [3, 6].contains(&number) {
            let _ = held.lock().unwrap().recv();
        }
        say(&format!("<reply {number}>"))
    });
    let sandbox = model.serve(Sandbox::new());
    sandbox.write("spec.md", "THE-SPEC");
    sandbox.write("shot.png", png());
    sandbox.write("src/lib.rs", "THE-SOURCE");
    let debate = ["run", "debate", "THE-TOPIC", "--seat=pro=claude-code", "--seat=con=codex-cli"];
    let running =
        sandbox.spawn(&[&debate[..], &["--file=spec.md", "--file=shot.png", "--file=src"]].concat());
    until("round 2 has begun", || model.requests().len() == 3);
    sandbox.relay(&["say", "last", "THE-REMARK"]).exits(0);
    go_on.send(()).unwrap();
    until("the last turn has begun", || model.requests().len() == 6);
    drop(running);
    drop(go_on);
    sandbox.relay(&["resume", "last", "--skip"]).exits(0).prints("<reply 7>");
    sandbox.relay(&["continue", "last", "THE-QUESTION"]).exits(0).prints("<reply 10>");
    let times = |api: Api, text: &str| {
        let last = model.requests().into_iter().rfind(|asked| asked.api == api).unwrap();
        last.body.to_string().matches(text).count()
    };
    for api in [Api::Claude, Api::Codex] {
        for text in [
            "THE-SPEC",
            PNG,
            "THE-SOURCE",
            "THE-REMARK",
            "THE-QUESTION",
            "<reply 1>",
            "<reply 4>",
            "<reply 7>",
        ] {
            assert_eq!(times(api, text), 1, "{api:?}: {text}");
        }
    }
    sandbox.relay(&[&debate[..], &["--recall=last", "--set=rounds=1"]].concat()).exits(0);
    for api in [Api::Claude, Api::Codex] {
        assert_eq!(
            ["THE-QUESTION", "<reply 10>", "THE-SPEC"].map(|text| times(api, text)),
            [1, 1, 0],
            "{api:?}"
        );
    }
}
