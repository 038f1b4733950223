//! `relay resume` and `relay summarize`.

use super::{
    Exit,
    flags::{OutputFlags, SubmitFlags},
    run,
};
use crate::{
    config::Home,
    runner::{Choice, Resumption, Work},
};

/// Go on with a run that was interrupted, stopped or failed. No answered turn is sent again
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relay resume last
  relay resume last --resend   after you have seen that the app did not get the last prompt")]
pub struct ResumeArguments {
    #[command(flatten)]
    target: PastRunArguments,
    /// Send a turn whose fate is unknown again, although the app may have acted on it
    #[arg(long, conflicts_with = "skip")]
    resend: bool,
    /// Go on without a turn that failed, or whose fate is unknown
    #[arg(long)]
    skip: bool,
}

/// Ask the summarizer to sum up a run that has only relay's digest
#[derive(clap::Args)]
pub struct SummarizeArguments {
    #[command(flatten)]
    target: PastRunArguments,
}

#[derive(clap::Args)]
struct PastRunArguments {
    /// A run's id, the start of one, or `last`
    run: String,
    #[command(flatten)]
    display: OutputFlags,
    #[command(flatten)]
    submit: SubmitFlags,
}

pub async fn resume(ResumeArguments { target, resend, skip }: ResumeArguments, home: &Home) -> Exit {
    continue_run(target, resend.then_some(Choice::Resend).or(skip.then_some(Choice::Skip)), false, home).await
}

pub async fn summarize(SummarizeArguments { target }: SummarizeArguments, home: &Home) -> Exit {
    continue_run(target, None, true, home).await
}

async fn continue_run(
    PastRunArguments { run, display, submit: SubmitFlags { submit, confirm_token } }: PastRunArguments,
    choice: Option<Choice>,
    only_summary: bool,
    home: &Home,
) -> Exit {
    let resumption = Resumption { run, choice, only_summary, submit, confirm_token };
    run::perform(home, Work::Resume(resumption), display).await
}
