use super::{Exit, output};
use crate::{config::Home, ledger::Ledger, runner};

/// Bring the tab or window that waits for you to the front
#[derive(clap::Args)]
pub struct RaiseArguments {
    /// A run's id, the start of one, or `last`
    #[arg(default_value = "last")]
    run: String,
}

pub fn run(RaiseArguments { run }: RaiseArguments, home: &Home) -> Exit {
    output::say(&runner::raise(&Ledger::open(home)?, &run)?.question);
    Ok(0)
}
