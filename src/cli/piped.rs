//! Text that is piped to a command whose arguments do not ask for it.

use std::{
    io::{self, BufRead, IsTerminal},
    sync::mpsc,
    thread,
    time::Duration,
};

use super::{flags::piped_file, output};
use crate::{
    config::Home,
    model::{Attachment, Job, Plan, Problem},
    runner,
};

/// Many programs leave their children a pipe that they never write to, and never close.
const PATIENCE: Duration = Duration::from_secs(3);

/// Gives `plan` whatever is piped: as its script's one missing input, or else as a file.
pub async fn add_to(mut plan: Plan, home: &Home) -> Result<Plan, Problem> {
    let Some(piped) = read()? else { return Ok(plan) };
    if matches!(plan.job, Job::Script { .. }) && piped.is_text() {
        let mut missing = runner::check(home, plan.clone()).await?.inputs;
        missing.retain(|(name, default)| default.is_none() && !plan.inputs.contains_key(name));
        if let [(name, _)] = &missing[..] {
            plan.inputs.insert(name.clone(), piped.content.trim_end_matches('\n').into());
            return Ok(plan);
        }
    }
    plan.files.push(piped);
    Ok(plan)
}

fn read() -> Result<Option<Attachment>, Problem> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let (sender, has_text) = mpsc::channel();
    thread::spawn(move || sender.send(io::stdin().lock().fill_buf().is_ok_and(|start| !start.is_empty())));
    match has_text.recv_timeout(PATIENCE) {
        Ok(true) => Ok(Some(piped_file()?).filter(|file| !file.content.trim().is_empty())),
        Ok(false) => Ok(None),
        Err(_) => {
            output::warn(&format!(
                "standard input was silent for {} s, so relay goes on without it; --file -, --set NAME=@- and a send with no TEXT wait for it",
                PATIENCE.as_secs()
            ));
            Ok(None)
        }
    }
}
