//! What relay writes beside a run's result: its log, and its progress when nobody reads it.

use crate::{
    harness::Sandbox,
    model_server::{ModelServer, reply},
};

#[test]
fn the_log_has_relays_own_records_and_no_text() {
    let server = ModelServer::start(|_| reply("REPLY-WORDS"));
    let sandbox = Sandbox::new().served_by(&server).pair(r#"a.ask("PROMPT-WORDS"); b.respond("more");"#);
    assert!(!sandbox.run(&[]).exits(0).stderr.contains("DEBUG"));

    let sandbox = sandbox.env("RELAY_LOG", "Trace");
    let stderr = sandbox.run(&[]).exits(0).stderr;
    let records: Vec<&str> = stderr.lines().filter(|line| line.starts_with('[')).collect();
    assert!(!records.is_empty(), "{stderr}");
    assert!(
        records.iter().all(|record| record.contains(" relay::") && !record.contains("WORDS")),
        "{stderr}"
    );
}

#[test]
fn a_log_level_that_is_unknown_is_refused() {
    Sandbox::new().env("RELAY_LOG", "loud").relay(&["runs"]).exits(2).says("`loud`").says("debug");
}
