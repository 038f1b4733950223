//! Runs that outlive whoever started them.
//!
//! The work goes to a new relay process on its standard input. That process answers with one line, as soon as
//! the run has begun or been refused, and says nothing after it.

use std::{
    io::{self, Write},
    process::Stdio,
};

use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
    sync::mpsc::UnboundedReceiver,
};

use super::{
    nesting::refuse_inside_a_run,
    start::{Work, start},
};
use crate::{
    config::Home,
    engine::{Frontend, RunEvent},
    logging,
    model::{Ending, Problem},
};

/// The hidden subcommand that calls [`serve_detached`].
pub const DETACHED_COMMAND: &str = "detached";

/// A run that is under way in another process.
#[derive(Debug, Serialize, Deserialize)]
pub struct Detached {
    pub run: String,
    /// What the run said before it began.
    pub warnings: Vec<String>,
}

/// Starts `work` in a process of its own. An error means that nothing was sent.
pub async fn detach(home: &Home, work: impl Into<Work>) -> Result<Detached, Problem> {
    refuse_inside_a_run()?;
    let (work, mut line) = (work.into(), String::new());
    let exchange = async {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(DETACHED_COMMAND).env(Home::VARIABLE, home.path());
        let mut child = spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(io::Error::other("it has no pipes"));
        };
        input.write_all(&serde_json::to_vec(&work)?).await?;
        drop(input);
        BufReader::new(output).read_line(&mut line).await?;
        tokio::spawn(async move { child.wait().await });
        Ok(serde_json::from_str(&line)?)
    };
    exchange.await.unwrap_or_else(|error: io::Error| {
        Err(Problem::new(format!("cannot start a detached run: {error}"))
            .help("`relay runs` shows whether one was made"))
    })
}

/// The detached process's side.
pub async fn serve_detached(
    home: &Home,
    front: Frontend,
    mut events: UnboundedReceiver<RunEvent>,
) -> Result<(), Problem> {
    let work: Work = serde_json::from_reader(io::stdin().lock()).map_err(|error| {
        Problem::new(format!("cannot read the work: {error}")).help("use `relay run --detach`")
    })?;
    let (mut warnings, mut has_answered) = (Vec::new(), false);
    #[cfg(windows)]
    if crate::process::is_in_job() {
        warnings.push(
            "This run could not leave the app that started it. It will not outlive an app that ends its processes \
             when it exits, as Codex does. Keep the app open, or afterwards use `relay resume` in a terminal."
                .into(),
        );
    }
    let mut answer = |result: Result<Detached, Problem>| {
        if !std::mem::replace(&mut has_answered, true) {
            // The starter may be gone already, and the run goes on without it.
            let _ = writeln!(io::stdout(), "{}", serde_json::json!(result));
        }
    };
    let run = start(home, work, front);
    tokio::pin!(run);
    loop {
        tokio::select! {
            biased;
            Some(event) = events.recv() => match event {
                RunEvent::Warning(warning) => {
                    log::warn!("{warning}");
                    warnings.push(warning);
                }
                RunEvent::Begun { run } => {
                    logging::write_to_run(home, &run);
                    answer(Ok(Detached { run, warnings: std::mem::take(&mut warnings) }));
                }
                _ => {}
            },
            ended = &mut run => {
                // The reason may quote a reply, so it is left to the ledger.
                if let Ok(run) = ended.as_ref().map(|ended| &ended.report.run)
                    && let (Some(Ending::Failed), Some(cause)) = (run.ending, run.cause)
                {
                    log::error!("the run failed ({cause}); `relay show {}` says why", run.id);
                }
                answer(ended.map(|ended| Detached { run: ended.report.run.id, warnings }));
                return Ok(());
            }
        }
    }
}

#[cfg(unix)]
fn spawn(command: &mut Command) -> io::Result<Child> {
    // SAFETY: `setsid` is async-signal-safe, and touches no memory.
    unsafe { command.pre_exec(|| if libc::setsid() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }) }
        .spawn()
}

#[cfg(windows)]
fn spawn(command: &mut Command) -> io::Result<Child> {
    use std::os::windows::io::AsRawHandle;

    use windows::Win32::{
        Foundation::{HANDLE, HANDLE_FLAG_INHERIT, HANDLE_FLAGS, SetHandleInformation},
        System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS},
    };

    // A child inherits every inheritable handle, and would hold our caller's pipes open for the whole run.
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: the handle is this process's own, and an invalid one only makes the call fail.
        let _ = unsafe { SetHandleInformation(HANDLE(handle), HANDLE_FLAG_INHERIT.0, HANDLE_FLAGS(0)) };
    }
    let apart = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
    // A job object may forbid leaving it.
    let outside_job = command.creation_flags((apart | CREATE_BREAKAWAY_FROM_JOB).0).spawn();
    outside_job.or_else(|_| command.creation_flags(apart.0).spawn())
}
