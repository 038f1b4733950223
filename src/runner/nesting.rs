use std::path::Path;

use crate::model::{Problem, RUN_VARIABLE};

/// A seat's child must not start runs or approve requests, or a run would have no bound.
pub fn refuse_inside_a_run() -> Result<(), Problem> {
    match std::env::var_os(RUN_VARIABLE).filter(|run| !run.is_empty()) {
        None => Ok(()),
        Some(run) => Err(Problem::new(format!(
            "this program is a seat in run {} ({RUN_VARIABLE} is set)",
            Path::new(&run).display()
        ))
        .help("a seat cannot run, resume, send or approve; do that from your own shell")),
    }
}
