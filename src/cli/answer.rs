//! `relay approve` and `relay reply`.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use super::{Exit, output};
use crate::{
    config::Home,
    ledger::Ledger,
    model::{Problem, text},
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
    runner::refuse_inside_a_run()?;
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

/// The text of `file`, or else of standard input, with LF line endings and without those that close it.
pub fn read_input(file: Option<&Path>) -> Result<String, Problem> {
    let text = match file {
        Some(file) => text::read(file, text::INPUT_BYTES)?,
        None => standard_input_as_written(text::INPUT_BYTES)?.replace("\r\n", "\n"),
    };
    Ok(text.trim_end_matches('\n').into())
}

pub fn standard_input_as_written(limit: u64) -> Result<String, Problem> {
    if io::stdin().is_terminal() {
        output::say(&format!(
            "Type or paste the text, then press {}.",
            if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" }
        ));
    }
    text::read_as_written(io::stdin().lock(), "standard input", limit)
}
