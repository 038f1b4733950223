//! `relay handoff serve`.

mod server;
mod state;

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use super::{Exit, output, run::Leave, signals, terminal};
use crate::{
    config::{Config, Home, app::handoff::Party},
    desktop::hotkey::Hotkey,
    ledger::{Ledger, Order},
    model::{Access, Problem},
    routes::handoff::{folder::Folder, git::Git},
    runner::{self, KillSwitch},
};

/// How often an idle server looks for `relay stop`.
const STOP_POLL: Duration = Duration::from_millis(100);

/// Answer the requests in a handoff folder with an app on this machine
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Serve(Serve),
}

/// Answer each request in DIR/to_NAME once, until stopped
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relay handoff serve handoff --as reviewer --app codex-cli
  relay handoff serve ~/shop/handoff --as builder --app claude-code --allow edit --dir ~/shop

Whoever can write to the folder, or push to its branch, can prompt the app with the access that you allow.
q, Esc, Ctrl-C, `relay stop` and the stop hotkey end the server and the request in hand.")]
struct Serve {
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
    sync: Sync,
    /// Exit after this many requests
    #[arg(long, value_name = "N")]
    max_requests: Option<u64>,
    /// The most access that a request is granted: none, read, edit or full
    #[arg(long, value_name = "LEVEL", default_value_t, help_heading = "Safety")]
    allow: Access,
    #[command(flatten)]
    leave: Leave,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Sync {
    Auto,
    Git,
    None,
}

pub async fn run(Arguments { command: Command::Serve(mut serve) }: Arguments, home: &Home) -> Exit {
    runner::refuse_inside_a_run()?;
    let (config, ledger, stop) =
        (Arc::new(Config::load(home)?), Ledger::open(home)?, StopWatch::start(home)?);
    let found = runner::readiness(&config, &ledger, config.app(&serve.app)?).await?;
    let here = super::working_folder()?;
    let dir = Home::resolve_in(&here, serve.dir.as_deref().unwrap_or("".as_ref()));
    serve.folder = Home::resolve_in(&here, &serve.folder);
    if let Some(folder) =
        [&dir, serve.folder.parent().unwrap_or(&dir)].into_iter().find(|folder| !folder.is_dir())
    {
        return Err(Problem::new(format!("there is no folder {}", folder.display())).help("correct the path"));
    }
    let git = match serve.sync {
        Sync::Auto => Git::open(&serve.folder, "handoff").await.ok(),
        Sync::Git => Some(Git::open(&serve.folder, "handoff").await?),
        Sync::None => None,
    };
    let through =
        git.as_ref().map_or("on this disk only".into(), |git| format!("here and on {}", git.name()));
    let folder = Folder::open(&serve.folder, &[serve.name.inbox()], git)?;
    let state = state::ServerState::open(&ledger, &serve.folder, &serve.name)?;
    let stopper = ledger.clone();
    // Without a desktop there is no hotkey, and a run that drives one says so itself.
    let _hotkey = Hotkey::hold(home, &config.safety.stop_hotkey, move || {
        drop(runner::stop(&stopper, None, Order::Stop))
    });
    let greeting = format!(
        "Answering {}, {through}, with {} ({found}) and access up to `{}` in {}.",
        serve.folder.join(serve.name.inbox()).display(),
        serve.app,
        serve.allow,
        dir.display(),
    );
    let switch = stop.switch.clone();
    let mut server =
        server::Server { serve, dir, config, ledger, stop, folder, state, said: Default::default() };
    let served = terminal::with_stop_keys(&switch, async |keys| {
        output::say(&format!("{greeting} {keys} stops."));
        server.run().await
    });
    Ok(served.await.unwrap_or_else(|problem| {
        output::error(&problem);
        1
    }))
}

/// Throws a server's switch at a `relay stop` that names no run.
#[derive(Clone)]
struct StopWatch {
    switch: KillSwitch,
    file: PathBuf,
    before: Option<Vec<u8>>,
}

impl StopWatch {
    fn start(home: &Home) -> Result<Self, Problem> {
        let (switch, file) = (KillSwitch::default(), runner::stop_all_file(home));
        signals::stop_on_signal(&switch)?;
        let watch = Self { switch, before: fs::read(&file).ok(), file };
        let polled = watch.clone();
        tokio::spawn(async move {
            while !polled.is_stopped() {
                tokio::time::sleep(STOP_POLL).await;
            }
        });
        Ok(watch)
    }

    fn is_stopped(&self) -> bool {
        if fs::read(&self.file).ok() != self.before {
            self.switch.stop("`relay stop`");
        }
        self.switch.stopped_by().is_some()
    }
}
