//! Doing a front's work on a thread of its own, since a script blocks.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    execute::{self, Ended},
    nesting::refuse_inside_a_run,
    resume::{self, Resumption},
};
use crate::{
    config::{App, Config, Home},
    engine::Frontend,
    guard::Guard,
    model::{Job, Plan, Problem},
    script,
};

/// How long a stopped run may take to end. Cancelling on another machine can take ten seconds.
const WIND_DOWN: Duration = Duration::from_secs(15);

/// What a front can ask to have done, here or in a detached process.
#[derive(Debug, Serialize, Deserialize)]
pub enum Work {
    Start(Box<Plan>),
    Resume(Resumption),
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
    let (config, switch) = (Arc::new(config), front.switch.clone());
    let running = on_script_thread(move || {
        let _context = runtime.enter();
        let guard = Guard::new(&config.safety);
        let result = match work {
            Work::Start(plan) => execute::start(config, *plan, front),
            Work::Resume(resumption) => resume::resume(config, resumption, front),
        };
        result.map_err(|problem| guard.scrub_problem(problem))
    });
    let is_stuck = async {
        switch.stopped().await;
        tokio::time::sleep(WIND_DOWN).await;
    };
    tokio::select! {
        ended = running => ended,
        () = is_stuck => Err(Problem::new("the run sends nothing more, but could not record its end: a disk does not answer")
            .help("`relay runs` shows what was recorded")),
    }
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
