//! Bounds on what MCP clients can set going.
//!
//! Each run is bounded, but two apps that answer a prompt by sending another would make runs without end. The
//! count comes from the ledger's own runs, so it covers every process.

use std::{fs, time::SystemTime};

use jiff::{SignedDuration, Timestamp};

use super::nesting::refuse_inside_a_run;
use crate::{
    config::Home,
    ledger::Ledger,
    model::{Limits, Problem},
};

const HOUR: SignedDuration = SignedDuration::from_hours(1);
/// An empty file, whose time is that of the halt.
const HALT: &str = "mcp-halt";

/// Admits one more plan from an MCP client. It is called under the ownership lock, just before the run is made.
pub(super) fn admit(ledger: &Ledger, limits: &Limits) -> Result<(), Problem> {
    if is_halted(ledger.home()) {
        return Err(Problem::new("sending over MCP was halted when every run was stopped").help(
            "do not try again; the halt ends after an hour, or when a person runs `relay mcp --lift-halt`",
        ));
    }
    let limit = limits.mcp_submits_per_hour;
    if recent_runs(ledger)? >= limit {
        return Err(Problem::new(format!(
            "MCP clients have reached their limit of {limit} sends and starts an hour"
        ))
        .help("do not try again; a person can raise `limits.mcp_submits_per_hour` in safety.json"));
    }
    Ok(())
}

/// Called by a stop that names no run. An exchange may be between two runs just then, so it refuses the next.
pub(super) fn halt(home: &Home) {
    if Ledger::open_briefly(home).and_then(|ledger| recent_runs(&ledger)) != Ok(0) {
        // Where not even an empty file can be made, no run can be either.
        let _ = home.lock_file(HALT).map(|file| file.set_modified(SystemTime::now()));
    }
}

pub fn is_halted(home: &Home) -> bool {
    let since = fs::metadata(home.lock_path(HALT)).and_then(|about| about.modified());
    since.is_ok_and(|since| since.elapsed().unwrap_or_default() < HOUR.unsigned_abs())
}

pub fn lift_halt(home: &Home) -> Result<(), Problem> {
    refuse_inside_a_run()?;
    let lifted = home.lock_file(HALT)?.set_modified(SystemTime::now() - 2 * HOUR.unsigned_abs());
    lifted.map_err(|error| {
        Problem::new(format!("cannot lift the halt: {error}")).help("it ends by itself within an hour")
    })
}

fn recent_runs(ledger: &Ledger) -> Result<u32, Problem> {
    let sql = "SELECT count(*) FROM runs WHERE origin = 'mcp' AND started_at > ?";
    ledger.read(|ledger| ledger.query_row(sql, [(Timestamp::now() - HOUR).to_string()], |row| row.get(0)))
}
