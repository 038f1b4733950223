use std::path::PathBuf;

use super::{
    Exit,
    flags::{ContextFlags, OutputFlags, SubmitFlags},
    run, stdin,
};
use crate::{
    config::{Config, Home},
    model::{Job, Plan, SeatOptions, SingleSend},
};

const COMMAS: [char; 3] = [',', '，', '、'];

/// Send one prompt to an app, or to several side by side
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relay send claude \"Review this plan\"     paste it; you press Send
  git diff | relay send codex-cli --wait   print the reply
  relay send claude,codex \"Is it safe?\" --file plan.md    ask both")]
pub struct SendArguments {
    /// An app's name, as `relay doctor` lists them, or several with commas between
    app: String,
    /// The prompt [default: standard input]. Text that is piped as well goes with it as a file
    text: Option<String>,
    #[command(flatten)]
    context: ContextFlags,
    /// Wait for the reply and print it. Apps that run only while relay does are always waited for
    #[arg(long)]
    wait: bool,
    /// Go on in a desktop app's open chat instead of starting a new one
    #[arg(long)]
    open_chat: bool,
    /// Print the run as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    submit: SubmitFlags,
    /// Mask a secret in the prompt instead of blocking it
    #[arg(long, help_heading = "Safety")]
    mask_secrets: bool,
    /// Record in FILE what relay sees and does in windows, without the conversation's words
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

pub async fn run(arguments: SendArguments, home: &Home) -> Exit {
    let SendArguments {
        app,
        text,
        context,
        wait,
        open_chat,
        json,
        submit: SubmitFlags { submit, confirm_token },
        mask_secrets,
        trace,
    } = arguments;
    let text = text.map_or_else(|| stdin::read_input(None), Ok)?;
    let options = SeatOptions { fresh: !open_chat, ..SeatOptions::default() };
    let is_one = app.contains(COMMAS) && Config::load(home)?.apps.contains_key(&app);
    let mut apps =
        app.split(|character| !is_one && COMMAS.contains(&character)).map(|app| app.trim().to_owned());
    let (app, other_apps) = (apps.next().unwrap_or_default(), apps.collect());
    let job =
        Job::Send(Box::new(SingleSend { app, other_apps, text, wait, options, ..SingleSend::default() }));
    let plan = context.apply(Plan { submit, confirm_token, mask_secrets, trace, ..run::plan(job)? })?;
    run::perform(home, stdin::add_to(plan, home).await?.into(), OutputFlags { json, detach: false }).await
}
