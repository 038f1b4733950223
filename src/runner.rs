//! Start, detach, resume and recover: the one way in for every front.

mod control;
mod detach;
mod execute;
mod placeholder;
mod recover;
mod resume;
pub mod throttle;

use std::{path::Path, sync::Arc};

pub use control::{Answer, answer, close_key, forget, stop, stop_all_file};
pub use detach::{DETACHED_COMMAND, Detached, detach, serve_detached};
pub use placeholder::PlaceholderRun;
pub use recover::{follow, is_live, look, runs};
pub use resume::Resumption;
use serde::{Deserialize, Serialize};

pub use crate::engine::{Audience, Choice, Event, Frontend, KillSwitch, Question, examine, readiness};
use crate::{
    config::{App, Config, Home},
    guard::Guard,
    model::{Job, Plan, Problem, RUN_VARIABLE, Report},
    script,
};

/// What a front can ask to have done, here or in a detached process.
#[derive(Debug, Serialize, Deserialize)]
pub enum Work {
    Start(Box<Plan>),
    Resume(Resumption),
}

/// A run that has ended.
pub struct Ended {
    pub report: Report,
    /// The report's reason, with its place and its next step apart.
    pub reason: Option<Problem>,
    /// Whether the kill switch was used. Asking for a summary leaves a run's ending as it was, so that cannot tell.
    pub was_stopped: bool,
}

impl From<Plan> for Work {
    fn from(plan: Plan) -> Self {
        Self::Start(Box::new(plan))
    }
}

/// Runs to the end in this process. An error means that nothing was sent.
///
/// A plan whose key is known starts nothing, and gives that run as it stands.
pub async fn start(home: &Home, work: impl Into<Work>, front: Frontend) -> Result<Ended, Problem> {
    refuse_inside_a_run()?;
    let (mut config, work, runtime) = (Config::load(home)?, work.into(), tokio::runtime::Handle::current());
    if let Work::Start(plan) = &work
        && let Job::Send(send) = &plan.job
        && let Some(entry) = &send.entry
    {
        config.apps.insert(send.app.clone(), App::from_entry(&send.app, entry)?);
    }
    let config = Arc::new(config);
    on_script_thread(move || {
        let _context = runtime.enter();
        let guard = Guard::new(&config.safety);
        let result = match work {
            Work::Start(plan) => execute::start(config, *plan, front),
            Work::Resume(resumption) => resume::resume(config, resumption, front),
        };
        result.map_err(|problem| guard.scrub_problem(problem))
    })
    .await
}

/// Finds a script's faults, sending nothing. Only the plan's script, inputs and seats count.
pub async fn check(home: &Home, plan: Plan) -> Result<script::Checked, Problem> {
    let config = Config::load(home)?;
    let Job::Script { name, source } = plan.job else {
        return Err(Problem::new("there is no script"));
    };
    on_script_thread(move || {
        let guard = Guard::new(&config.safety);
        let mut checked = script::check(&name, &source, &config, plan.inputs, plan.seats)
            .map_err(|problem| guard.scrub_problem(problem))?;
        checked.problems = checked.problems.into_iter().map(|problem| guard.scrub_problem(problem)).collect();
        Ok(checked)
    })
    .await
}

async fn on_script_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let (sender, result) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().name("run".into()).stack_size(script::STACK_BYTES);
    thread
        .spawn(move || sender.send(work()).is_ok())
        .map_err(|error| Problem::new(format!("cannot start a thread: {error}")))?;
    result
        .await
        .unwrap_or_else(|_| Err(Problem::new("relay crashed").help("`relay runs` shows what was recorded")))
}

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
