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
mod raise;
mod replies;
mod resume;
mod run;
mod runtime;
mod schedule;
mod send;
mod setup;
mod signals;
mod stdin;
mod stop;
mod terminal;
mod ui;

use std::{path::PathBuf, process::ExitCode, sync::LazyLock, time::SystemTime};

use clap::{CommandFactory, Parser, Subcommand};
use runtime::block_on;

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

/// When the command was given. It may wait long for its input after that.
static STARTED: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);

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
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
}

#[derive(Subcommand)]
enum CliCommand {
    Run(run::RunArguments),
    Check(check::CheckArguments),
    Send(send::SendArguments),
    Say(conversation::SayArguments),
    Continue(conversation::ContinueArguments),
    Stop(stop::StopArguments),
    Resume(resume::ResumeArguments),
    Summarize(resume::SummarizeArguments),
    Approve(answer::ApproveArguments),
    Reply(answer::ReplyArguments),
    Raise(raise::RaiseArguments),
    Runs(history::RunsArguments),
    Show(history::ShowArguments),
    Search(history::SearchArguments),
    Forget(history::ForgetArguments),
    Schedule(schedule::ScheduleArguments),
    Ui(ui::UiArguments),
    Doctor(doctor::DoctorArguments),
    Inspect(inspect::InspectArguments),
    Learn(learn::LearnArguments),
    Mcp(mcp::McpArguments),
    Setup(setup::SetupArguments),
    Mail(mail::MailArguments),
    Handoff(handoff::HandoffArguments),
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
    LazyLock::force(&STARTED);
    crate::desktop::platform::clipboard::keep_if_asked();
    let exit = refuse_joined_flags().and_then(|()| dispatch(Cli::parse().command));
    let code = exit.unwrap_or_else(|problem| {
        output::error(&problem);
        REFUSED
    });
    output::stderr::flush();
    ExitCode::from(code)
}

fn dispatch(command: CliCommand) -> Exit {
    let home = &Home::find()?;
    logging::start(if matches!(command, CliCommand::Detached) { None } else { Some(output::say) })?;
    crate::routes::remove_left_logins(home);
    match command {
        CliCommand::Run(arguments) => block_on(run::run(arguments, home)),
        CliCommand::Check(arguments) => block_on(check::run(arguments, home)),
        CliCommand::Send(arguments) => block_on(send::run(arguments, home)),
        CliCommand::Say(arguments) => conversation::say(arguments, home),
        CliCommand::Continue(arguments) => block_on(conversation::follow_up(arguments, home)),
        CliCommand::Stop(arguments) => block_on(stop::run(arguments, home)),
        CliCommand::Resume(arguments) => block_on(resume::resume(arguments, home)),
        CliCommand::Summarize(arguments) => block_on(resume::summarize(arguments, home)),
        CliCommand::Approve(arguments) => answer::approve(arguments, home),
        CliCommand::Raise(arguments) => raise::run(arguments, home),
        CliCommand::Reply(arguments) => answer::reply(arguments, home),
        CliCommand::Runs(arguments) => history::runs(arguments, home),
        CliCommand::Show(arguments) => history::show(arguments, home),
        CliCommand::Search(arguments) => history::search(arguments, home),
        CliCommand::Forget(arguments) => history::forget(arguments, home),
        CliCommand::Schedule(arguments) => block_on(schedule::run(arguments, home)),
        CliCommand::Ui(arguments) => block_on(ui::run(arguments, home)),
        CliCommand::Doctor(arguments) => block_on(doctor::run(arguments, home)),
        CliCommand::Inspect(arguments) => block_on(inspect::run(arguments, home)),
        CliCommand::Learn(arguments) => block_on(learn::run(arguments, home)),
        CliCommand::Mcp(arguments) => block_on(mcp::run(arguments, home)),
        CliCommand::Setup(arguments) => setup::run(arguments, home),
        CliCommand::Mail(arguments) => block_on(mail::run(arguments, home)),
        CliCommand::Handoff(arguments) => block_on(handoff::run(arguments, home)),
        CliCommand::Remote => block_on(async { servers::remote::serve(home).await.map(|()| 0) }),
        CliCommand::Init => init::run(home),
        CliCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "relay", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
        CliCommand::Detached => block_on(async {
            let (front, events) = Frontend::new(Audience::Elsewhere);
            signals::stop_on_signal(&front.switch)?;
            runner::serve_detached(home, front, events).await.map(|()| 0)
        }),
        #[cfg(unix)]
        CliCommand::EndTrees { trees } => {
            crate::process::end_trees(&trees);
            Ok(0)
        }
    }
}

/// An input method types a full-width space, at which a shell does not split. A `--rehearse` after one would be part
/// of the topic of a real run.
fn refuse_joined_flags() -> Result<(), Problem> {
    let is_special_space = |character: char| character.is_whitespace() && !character.is_ascii();
    for argument in std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()) {
        let flags = argument
            .split(is_special_space)
            .skip(1)
            .filter_map(|words| words.strip_prefix("--")?.split([' ', '=']).next());
        for flag in flags {
            if has_flag(&Cli::command(), flag) {
                let problem = Problem::new(format!(
                    "`--{flag}` follows a full-width or special space, so it is not read as a flag"
                ));
                return Err(problem.help("type an ordinary space before it, also if it is meant as text"));
            }
        }
    }
    Ok(())
}

fn has_flag(command: &clap::Command, flag: &str) -> bool {
    command.get_arguments().any(|argument| argument.get_long() == Some(flag))
        || command.get_subcommands().any(|command| has_flag(command, flag))
}

fn working_folder() -> Result<PathBuf, Problem> {
    let unusable =
        |error| Problem::new(format!("cannot use the working folder: {error}")).help("move to another");
    std::env::current_dir().map_err(unusable)
}
