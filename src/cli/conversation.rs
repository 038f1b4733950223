//! `relay say` and `relay continue`.

use super::{
    Exit,
    flags::{OutputFlags, RunFlags},
    output, run, stdin,
};
use crate::{config::Home, ledger::Ledger, model::Job, runner};

/// Speak in a live run: every seat gets your words with its next prompt
#[derive(clap::Args)]
#[command(after_help = "Example:
  relay say last \"Assume that we never have more than ten users\"")]
pub struct SayArguments {
    /// A run's id, the start of one, or `last`
    run: String,
    /// Your remark
    text: String,
}

/// Ask the seats of a run that has ended a follow-up question
#[derive(clap::Args)]
#[command(after_help = "Example:
  relay continue last \"What are the steps of the migration?\" --file schema.sql")]
pub struct ContinueArguments {
    /// A run's id, the start of one, or `last`
    run: String,
    /// Your question [default: standard input]
    text: Option<String>,
    #[command(flatten)]
    flags: RunFlags,
    #[command(flatten)]
    display: OutputFlags,
}

pub fn say(SayArguments { run, text }: SayArguments, home: &Home) -> Exit {
    let run = runner::remark(&Ledger::open(home)?, &run, &text)?;
    output::say(&format!("Each seat of run {run} gets your remark with its next prompt."));
    Ok(0)
}

pub async fn follow_up(
    ContinueArguments { run, text, flags, display }: ContinueArguments,
    home: &Home,
) -> Exit {
    let text = text.map_or_else(|| stdin::read_input(None), Ok)?;
    let plan = flags.apply(run::plan(Job::FollowUp { run, text })?)?;
    run::perform(home, stdin::add_to(plan, home).await?.into(), display).await
}
