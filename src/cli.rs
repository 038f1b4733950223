//! The command line. Each command parses its request and shows the result; the rules are further down.

mod answer;
mod check;
mod conversation;
mod doctor;
mod flags;
mod handoff;
mod history;
mod init;
mod inspect;
mod learn;
mod mail;
mod mcp;
mod output;
mod piped;
mod replies;
mod resume;
mod run;
mod runtime;
mod schedule;
mod send;
mod setup;
mod signals;
mod stop;
mod terminal;
mod ui;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use runtime::RuntimeThread;

use crate::{
    config::Home,
    logging,
    model::Problem,
    runner::{self, Audience, Frontend},
    servers,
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
struct CommandLine {
    #[command(subcommand)]
    command: CliCommand,
}

#[derive(Subcommand)]
enum CliCommand {
    Run(run::Arguments),
    Check(check::Arguments),
    Send(send::Arguments),
    Say(conversation::SayArguments),
    Continue(conversation::ContinueArguments),
    Stop(stop::Arguments),
    Resume(resume::ResumeArguments),
    Summarize(resume::SummarizeArguments),
    Approve(answer::ApproveArguments),
    Reply(answer::ReplyArguments),
    Runs(history::RunsArguments),
    Show(history::ShowArguments),
    Search(history::SearchArguments),
    Forget(history::ForgetArguments),
    Schedule(schedule::Arguments),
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
    Remote,
    #[command(hide = true, name = runner::DETACHED_COMMAND)]
    Detached,
    #[cfg(unix)]
    #[command(hide = true)]
    EndTrees {
        trees: Vec<String>,
    },
}

pub fn main() -> ExitCode {
    crate::desktop::platform::clipboard::keep_if_asked();
    let command = CommandLine::parse().command;
    let exit = RuntimeThread::start().and_then(|runtime| {
        let exit = runtime.handle.block_on(Box::pin(dispatch(command)));
        runtime.finish();
        exit
    });
    let code = exit.unwrap_or_else(|problem| {
        output::error(&problem);
        REFUSED
    });
    output::stderr::flush();
    ExitCode::from(code)
}

async fn dispatch(command: CliCommand) -> Exit {
    let home = &Home::find()?;
    logging::start(if matches!(command, CliCommand::Detached) { None } else { Some(output::say) })?;
    crate::routes::remove_left_logins(home);
    match command {
        CliCommand::Run(arguments) => run::run(arguments, home).await,
        CliCommand::Check(arguments) => check::run(arguments, home).await,
        CliCommand::Send(arguments) => send::run(arguments, home).await,
        CliCommand::Say(arguments) => conversation::say(arguments, home),
        CliCommand::Continue(arguments) => conversation::follow_up(arguments, home).await,
        CliCommand::Stop(arguments) => stop::run(arguments, home).await,
        CliCommand::Resume(arguments) => resume::resume(arguments, home).await,
        CliCommand::Summarize(arguments) => resume::summarize(arguments, home).await,
        CliCommand::Approve(arguments) => answer::approve(arguments, home),
        CliCommand::Reply(arguments) => answer::reply(arguments, home),
        CliCommand::Runs(arguments) => history::runs(arguments, home),
        CliCommand::Show(arguments) => history::show(arguments, home),
        CliCommand::Search(arguments) => history::search(arguments, home),
        CliCommand::Forget(arguments) => history::forget(arguments, home),
        CliCommand::Schedule(arguments) => schedule::run(arguments, home).await,
        CliCommand::Ui(arguments) => ui::run(arguments, home).await,
        CliCommand::Doctor(arguments) => doctor::run(arguments, home).await,
        CliCommand::Inspect(arguments) => inspect::run(arguments, home).await,
        CliCommand::Learn(arguments) => learn::run(arguments, home).await,
        CliCommand::Mcp(arguments) => mcp::run(arguments, home).await,
        CliCommand::Setup(arguments) => setup::run(arguments, home),
        CliCommand::Mail(arguments) => mail::run(arguments, home).await,
        CliCommand::Handoff(arguments) => handoff::run(arguments, home).await,
        CliCommand::Remote => servers::remote::serve(home).await.map(|()| 0),
        CliCommand::Init => init::run(home),
        CliCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "relay", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
        CliCommand::Detached => {
            let (front, events) = Frontend::new(Audience::Elsewhere);
            signals::stop_on_signal(&front.switch)?;
            runner::serve_detached(home, front, events).await.map(|()| 0)
        }
        #[cfg(unix)]
        CliCommand::EndTrees { trees } => {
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
