//! The command line. Each command parses its request and shows the result; the rules are further down.

mod answer;
mod check;
mod doctor;
mod handoff;
mod history;
mod init;
mod inspect;
mod learn;
mod mail;
mod mcp;
mod output;
mod remote;
mod replies;
mod resume;
mod run;
mod send;
mod setup;
mod signals;
mod stop;
mod terminal;
mod ui;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    config::Home,
    model::Problem,
    runner::{self, Audience, Frontend},
};

/// A command's exit code. A problem is shown, and exits with [`REFUSED`].
type Exit = Result<u8, Problem>;

/// Bad usage, config or syntax: nothing was sent.
const REFUSED: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  relay run debate.rhai \"Tabs or spaces?\" --rehearse    try it, touching no app
  relay doctor                                          see which apps are ready
  relay run debate.rhai \"Tabs or spaces?\"               Claude against Codex
  relay stop                                            end every run now (also Ctrl+Shift+F9)
  relay show last                                       read the transcript

Config and the ledger live in RELAY_HOME, by default .relay in your home folder.";

/// Passes a discussion between AI apps: bounded, stoppable, and always summed up.
#[derive(Parser)]
#[command(name = "relay", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Arguments),
    Check(check::Arguments),
    Send(send::Arguments),
    Stop(stop::Arguments),
    Resume(resume::Resume),
    Summarize(resume::Summarize),
    Approve(answer::Approve),
    Reply(answer::Reply),
    Runs(history::Runs),
    Show(history::Show),
    Search(history::Search),
    Forget(history::Forget),
    Ui(ui::Arguments),
    Doctor(doctor::Arguments),
    Inspect(inspect::Arguments),
    Learn(learn::Arguments),
    Mcp(mcp::Arguments),
    Setup(setup::Arguments),
    Mail(mail::Arguments),
    Handoff(handoff::Arguments),
    /// Write starter config files, and a starter script in this folder
    Init,
    /// Print a completion script for a shell
    #[command(after_help = "Examples:
  source <(relay completions bash)                                 in ~/.bashrc; likewise zsh, after compinit
  relay completions fish | source                                  in config.fish
  relay completions powershell | Out-String | Invoke-Expression    in $PROFILE")]
    Completions {
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Remote(remote::Arguments),
    #[command(hide = true, name = runner::DETACHED_COMMAND)]
    Detached,
    #[cfg(unix)]
    #[command(hide = true)]
    EndTrees {
        trees: Vec<String>,
    },
}

pub fn main() -> ExitCode {
    crate::desktop::window::clipboard::keep_if_asked();
    let command = Arguments::parse().command;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let exit = runtime.map_err(|error| Problem::new(format!("cannot start: {error}"))).and_then(|runtime| {
        let exit = runtime.block_on(Box::pin(dispatch(command)));
        // A thread that is blocked on a hung app or on standard input must not hold up the exit.
        runtime.shutdown_background();
        exit
    });
    ExitCode::from(exit.unwrap_or_else(|problem| {
        output::error(&problem);
        REFUSED
    }))
}

async fn dispatch(command: Command) -> Exit {
    let home = &Home::find()?;
    match command {
        Command::Run(arguments) => run::run(arguments, home).await,
        Command::Check(arguments) => check::run(arguments, home).await,
        Command::Send(arguments) => send::run(arguments, home).await,
        Command::Stop(arguments) => stop::run(arguments, home).await,
        Command::Resume(arguments) => resume::resume(arguments, home).await,
        Command::Summarize(arguments) => resume::summarize(arguments, home).await,
        Command::Approve(arguments) => answer::approve(arguments, home),
        Command::Reply(arguments) => answer::reply(arguments, home),
        Command::Runs(arguments) => history::runs(arguments, home),
        Command::Show(arguments) => history::show(arguments, home),
        Command::Search(arguments) => history::search(arguments, home),
        Command::Forget(arguments) => history::forget(arguments, home),
        Command::Ui(arguments) => ui::run(arguments, home).await,
        Command::Doctor(arguments) => doctor::run(arguments, home).await,
        Command::Inspect(arguments) => inspect::run(arguments, home).await,
        Command::Learn(arguments) => learn::run(arguments, home).await,
        Command::Mcp(arguments) => mcp::run(arguments, home).await,
        Command::Setup(arguments) => setup::run(arguments, home).await,
        Command::Mail(arguments) => mail::run(arguments, home).await,
        Command::Handoff(arguments) => handoff::run(arguments, home).await,
        Command::Remote(arguments) => remote::run(arguments, home).await,
        Command::Init => init::run(home),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "relay", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
        Command::Detached => {
            let (front, events) = Frontend::new(Audience::Elsewhere);
            signals::stop_on_signal(&front.switch)?;
            runner::serve_detached(home, front, events).await.map(|()| 0)
        }
        #[cfg(unix)]
        Command::EndTrees { trees } => {
            crate::process::end_trees(&trees);
            Ok(0)
        }
    }
}

fn working_folder() -> Result<PathBuf, Problem> {
    let unusable =
        |error| Problem::new(format!("cannot use the working folder: {error}")).help("move to another");
    std::env::current_dir().map_err(unusable)
}
