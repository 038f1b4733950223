use super::times;
use crate::{
    harness::{Sandbox, column},
    model_server::{ModelServer, Serve, reply},
};

const WITH_PRIVATE: &str =
    r#"let a = seat("a", "a"); seat("b", "b", #{private: true}).ask("1"); a.respond("2");"#;

#[test]
fn a_recalled_run_gives_its_topic_and_summary_and_nothing_private() {
    let server = ModelServer::start(|call| match call.number {
        6 => Serve::Status(400),
        number => reply(format!("{}-{number}", if call.model() == "b" { "PRIVATE" } else { "open" })),
    });
    let sandbox = Sandbox::new().served_by(&server).script(WITH_PRIVATE);
    let [summed_up, digested] =
        ["first topic", "second topic"].map(|topic| sandbox.run(&[topic]).exits(0).json());
    assert_eq!(digested["summary"]["by"], "relay");
    let [first, second] = [&summed_up, &digested].map(|run| run["run"].as_str().unwrap());
    sandbox.relay(&["send", "c", "And now?", "--recall", first, "--recall", second]).exits(0);
    assert_eq!(
        ["first topic", "open-3", "open-5", "PRIVATE"].map(|text| times(&server, "c", text)),
        [1, 1, 1, 0]
    );
    sandbox.relay(&["run", "debate", "t", "--rehearse"]).exits(0);
    sandbox.relay(&["send", "c", "And now?", "--recall", "last"]).exits(2).says("a rehearsal");
}

#[test]
fn a_script_finds_past_runs_and_a_replay_finds_the_same() {
    let server = ModelServer::start(|call| match call.model() {
        "c" if call.number == 7 => Serve::Status(400),
        model => reply(format!("said-by-{model}-{}", call.number)),
    });
    let sandbox = Sandbox::new().served_by(&server).script(WITH_PRIVATE);
    let older = ["old tea", "new tea"].map(|topic| sandbox.run(&[topic]).exits(0).json())[0]["run"].clone();
    sandbox.run(&["rehearsed tea", "--rehearse"]).exits(0);
    let script = r#"let c = seat("c", "c"); note(recall("said-by-b").len());
        c.ask(recall("TEA").map(|run| `${run.topic}: ${run.summary} ${run.date.len()}`).join("; "));"#;
    let sandbox = sandbox.script(script);
    sandbox.run(&[]).exits(1);
    sandbox.relay(&["forget", older.as_str().unwrap()]).exits(0);
    let run = sandbox.relay(&["resume", "last", "--json"]).exits(0).json();
    assert_eq!(column(&run["turns"], "prompt"), ["new tea: said-by-a-6 10; old tea: said-by-a-3 10"; 2]);
    assert_eq!(run["entries"][1]["text"], "0");
}
