//! `relay approve` and `relay reply`.

use std::path::PathBuf;

use super::{Exit, output, stdin::read_input};
use crate::{
    config::Home,
    ledger::Ledger,
    runner::{self, Answer},
};

/// Say yes or no to what a run is asking
#[derive(clap::Args)]
pub struct ApproveArguments {
    /// A run's id, the start of one, or `last`
    run: String,
    /// Say no
    #[arg(long)]
    no: bool,
    /// Answer only this request
    #[arg(long, value_name = "ID")]
    request: Option<u32>,
}

/// Give a run the reply that it is waiting for
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relay show last               read the prompt that is waiting
  relay reply last answer.txt")]
pub struct ReplyArguments {
    /// A run's id, the start of one, or `last`
    run: String,
    /// The file that holds the reply [default: standard input]
    file: Option<PathBuf>,
    /// Answer only this request
    #[arg(long, value_name = "ID")]
    request: Option<u32>,
}

pub fn approve(ApproveArguments { run, no, request }: ApproveArguments, home: &Home) -> Exit {
    let request = runner::answer(&Ledger::open(home)?, &run, request, Answer::Approve(!no), "command")?;
    output::say(&format!("{}: {}", if no { "Declined" } else { "Approved" }, request.question));
    Ok(0)
}

pub fn reply(ReplyArguments { run, file, request }: ReplyArguments, home: &Home) -> Exit {
    let text = read_input(file.as_deref().filter(|file| file.as_os_str() != "-"))?;
    let request = runner::answer(&Ledger::open(home)?, &run, request, Answer::Reply(text), "command")?;
    output::say(&format!("Gave the reply for `{}`.", request.seat.unwrap_or_default()));
    Ok(0)
}
