//! `relay handoff serve`.

use std::path::PathBuf;

use super::{Exit, flags::SubmitFlags, output, signals, terminal::Keyboard};
use crate::{
    config::{Home, app::handoff::Party},
    model::Access,
    runner::KillSwitch,
    servers::handoff::{HandoffEvent, HandoffServer, ServerSettings, SyncMode},
};

/// Answer the requests in a handoff folder with an app on this machine
#[derive(clap::Args)]
pub struct HandoffArguments {
    #[command(subcommand)]
    action: HandoffAction,
}

#[derive(clap::Subcommand)]
enum HandoffAction {
    Serve(ServeArguments),
}

/// Answer each request in DIR/to_NAME once, until stopped
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relay handoff serve handoff --as reviewer --app codex-cli
  relay handoff serve ~/shop/handoff --as builder --app claude-code --allow edit --dir ~/shop

Whoever can write to the folder, or push to its branch, can prompt the app with the access that you allow.
q, Esc, Ctrl-C, `relay stop` and the stop hotkey end the server and the request in hand.")]
struct ServeArguments {
    /// The handoff folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The party whose requests are answered
    #[arg(long = "as", value_name = "NAME")]
    name: Party,
    /// The app that answers, as `relay doctor` lists them
    #[arg(long)]
    app: String,
    /// The folder that the app works in [default: the working folder]
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// Whether requests come through git. `auto` does so in a clone whose branch has an upstream
    #[arg(long, value_enum, default_value = "auto")]
    sync: SyncMode,
    /// Exit after this many requests
    #[arg(long, value_name = "N")]
    max_requests: Option<u64>,
    /// The most access that a request is granted: none, read, edit or full
    #[arg(long, value_name = "LEVEL", default_value_t, help_heading = "Safety")]
    allow: Access,
    #[command(flatten)]
    submit: SubmitFlags,
}

pub async fn run(
    HandoffArguments { action: HandoffAction::Serve(serve) }: HandoffArguments,
    home: &Home,
) -> Exit {
    let ServeArguments { folder, name, app, dir, sync, max_requests, allow, submit } = serve;
    let (SubmitFlags { submit, confirm_token }, here) = (submit, super::working_folder()?);
    let (folder, dir) = (Home::resolve_in(&here, &folder), Home::resolve_in(&here, &dir.unwrap_or_default()));
    let settings =
        ServerSettings { folder, name, app, dir, sync, max_requests, allow, submit, confirm_token };
    let switch = KillSwitch::default();
    signals::stop_on_signal(&switch)?;
    let (server, description) = HandoffServer::open(home, settings, switch.clone(), show).await?;
    let mut keyboard = Keyboard::take(&switch);
    let keys = if keyboard.is_some() { "q, Esc or Ctrl-C" } else { "Ctrl-C or `relay stop`" };
    output::say(&format!("{description} {keys} stops."));
    let served = tokio::select! {
        served = server.serve() => served,
        never = Keyboard::stop_on_q(&mut keyboard) => match never {},
    };
    Ok(match (served, switch.stopped_by()) {
        (Err(problem), _) => {
            output::error(&problem);
            1
        }
        (Ok(()), Some(by)) => {
            output::say(&format!("Stopped by {by}."));
            130
        }
        (Ok(()), None) => 0,
    })
}

fn show(event: HandoffEvent) {
    match event {
        HandoffEvent::Progress(text) => output::say(&text),
        HandoffEvent::Warning(text) => output::warn(&text),
    }
}
