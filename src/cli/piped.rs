//! Text that is piped to a command whose arguments do not ask for it.

use std::{
    io::{self, BufRead, IsTerminal},
    sync::mpsc,
    thread,
    time::Duration,
};

use super::{answer::read_input, output};
use crate::{
    config::Home,
    model::{Job, Plan, Problem, text},
    runner,
};

/// Many programs leave their children a pipe that they never write to, and never close.
const PATIENCE: Duration = Duration::from_secs(3);

/// Gives `plan` whatever is piped: as its script's one missing input, or else beside its prompt or topic.
pub async fn add_to(mut plan: Plan, home: &Home) -> Result<Plan, Problem> {
    let Some(piped) = read()? else { return Ok(plan) };
    let question = match &mut plan.job {
        Job::Send(send) => Some(&mut send.text),
        Job::Script { .. } => {
            let mut missing = runner::check(home, plan.clone()).await?.inputs;
            missing.retain(|(name, default)| default.is_none() && !plan.inputs.contains_key(name));
            if let [(name, _)] = &missing[..] {
                plan.inputs.insert(name.clone(), piped);
                return Ok(plan);
            }
            plan.inputs.get_mut("topic")
        }
    };
    let question = question.ok_or_else(|| {
        Problem::new("there is text on standard input, and no one input or topic that it belongs to")
            .help("name its input with --set NAME=@-, or give a topic")
    })?;
    *question += &format!("\n\nStandard input:\n{}", text::fenced(&piped));
    Ok(plan)
}

fn read() -> Result<Option<String>, Problem> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let (sender, has_text) = mpsc::channel();
    thread::spawn(move || sender.send(io::stdin().lock().fill_buf().is_ok_and(|start| !start.is_empty())));
    match has_text.recv_timeout(PATIENCE) {
        Ok(true) => Ok(Some(read_input(None)?).filter(|text| !text.trim().is_empty())),
        Ok(false) => Ok(None),
        Err(_) => {
            output::warn(&format!(
                "standard input was silent for {} s, so relay goes on without it; --set NAME=@- and a send with no TEXT wait for it",
                PATIENCE.as_secs()
            ));
            Ok(None)
        }
    }
}
