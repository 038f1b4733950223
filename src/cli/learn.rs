//! `relay learn`: has the desktop work out a profile, proves it with a turn, and saves it.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::Arc,
};

use jsonc_parser::cst::CstInputValue;
use serde_json::{Map, Value, json};

use super::{Exit, flags::SubmitFlags, output, run, signals};
use crate::{
    config::{
        Config, DEFAULT_APPS, Home, RouteSettings,
        app::desktop::{Browser, BrowserPlace, Desktop, PageUrl},
        parse_options,
    },
    desktop::{
        tools::learn::{self, LearnOptions, LearntProfile},
        trace::TraceFile,
    },
    guard::submit_permission,
    model::{Job, Origin, Plan, Problem, SeatOptions, SingleSend, TurnEvent, TurnObserver, text},
    runner::{self, Audience, Frontend, KillSwitch, StopListener},
    setup,
};

const PROOF: &str =
    "This is the last test of the chat window. Please say in one sentence what a relay race is.";

/// Work out an app's profile from its open window, by sending it three harmless prompts
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relay learn chat --window \"My Chat\"            relay pastes each prompt; you press Send
  relay learn chat --window \"My Chat\" --submit   unattended, if the mode allows it
  relay learn claude --window Claude             repair a built-in profile after an update
  relay learn chat --devtools chrome --url https://chat.example.com/    a web chat, in a background tab")]
pub struct LearnArguments {
    /// What to call the app in apps.json
    name: String,
    /// The window's title, or a part of it that no other window has
    #[arg(long, value_name = "TITLE", conflicts_with = "url")]
    window: Option<String>,
    /// Join this browser in place of driving a window: its name, its profile folder, or a loopback host:port
    #[arg(long, value_name = "WHERE", value_parser = browser)]
    devtools: Option<Browser>,
    /// The chat's address, which each seat opens in a background tab of its own
    #[arg(long, value_parser = |url: &str| PageUrl::try_from(url.to_owned()))]
    url: Option<PageUrl>,
    /// Add what relay sees and does in the window to this file, with the conversation's words replaced
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    flags: SubmitFlags,
}

/// Says what goes on, and knows every form of the kill switch.
struct TerminalObserver {
    switch: KillSwitch,
    listener: StopListener,
}

impl TurnObserver for TerminalObserver {
    fn stopped(&self) -> bool {
        self.switch.obey(&self.listener.orders);
        self.switch.stopped_by().is_some()
    }

    fn signal(&self, event: TurnEvent) {
        match event {
            TurnEvent::Progress(text) | TurnEvent::NeedsPerson(text) => output::say(&text),
            TurnEvent::Note(text) => output::warn(&text),
            _ => {}
        }
    }
}

/// A folder on the command line starts in the working folder, where one in apps.json would not.
fn browser(written: &str) -> Result<Browser, String> {
    let browser = Browser::try_from(written.to_owned())?;
    match browser.place() {
        BrowserPlace::Folder(folder) if folder.is_dir() => {
            std::path::absolute(folder).map_err(|error| error.to_string())?.display().to_string().try_into()
        }
        _ => Ok(browser),
    }
}

pub async fn run(
    LearnArguments { name, window, devtools, url, trace, flags }: LearnArguments,
    home: &Home,
) -> Exit {
    runner::refuse_inside_a_run()?;
    if name.trim().is_empty()
        || window.as_ref().is_some_and(|title| title.trim_matches([' ', '*']).is_empty())
    {
        return Err(Problem::new("the app's name or the window's title is empty").help("give both"));
    }
    let config = Config::load(home)?;
    let saved = known_profile(&config, &name)?;
    let known = Desktop {
        devtools: devtools.clone().or(saved.devtools.clone()).or(url.is_some().then(Browser::chrome)),
        // A page that is named by its title takes the place of a tab of its own.
        url: url.or(saved.url.clone().filter(|_| devtools.is_none() || window.is_none())),
        ..saved.clone()
    };
    let title = match (window, known.has_own_tabs()) {
        (Some(_), true) => {
            return Err(Problem::new(format!("`{name}` opens a tab of its own")).help("leave out --window"));
        }
        (None, false) => {
            return Err(Problem::new("relay does not know where the chat is")
                .help("give --window TITLE, or --url URL for a web chat"));
        }
        (title, _) => title.unwrap_or_default(),
    };
    let send = SingleSend { app: name.clone(), text: PROOF.into(), wait: true, ..SingleSend::default() };
    let SubmitFlags { submit, confirm_token } = flags;
    let may_submit = submit_permission(&config.safety, submit, confirm_token.as_deref(), Origin::Command);
    let trace_file = trace.as_ref().map(|path| TraceFile::open(path, &name)).transpose()?;
    let plan = Plan { submit, confirm_token, trace, ..run::plan(Job::Send(Box::new(send.clone())))? };

    let (front, events) = Frontend::new(Audience::Nobody);
    signals::stop_on_signal(&front.switch)?;
    let listener = StopListener::for_process(&config, "learn", &front.switch)?;
    match &listener.no_hotkey {
        None => output::say(&format!("Ctrl-C or {} stops.", config.safety.stop_hotkey)),
        Some(problem) => output::say_styled(&output::warning(&problem.message)),
    }
    let terminal = Arc::new(TerminalObserver { switch: front.switch.clone(), listener });
    let sender = may_submit
        .as_ref()
        .map_or_else(|why| format!("You send each, because {why}"), |()| "Relay sends each".into());
    output::say(&format!(
        "Learning `{name}` takes two probes in its open conversation, a press of New chat if it has that, and a proving turn. {sender}."
    ));

    let attended = io::stdin().is_terminal();
    let options =
        LearnOptions { name, title, known, submit: may_submit.is_ok(), attended, trace: trace_file };
    let (name, observer) = (options.name.clone(), terminal.clone());
    let learning =
        tokio::task::spawn_blocking(move || learn::learn(&options, observer).map_err(Problem::from));
    let proven = async {
        let LearntProfile { profile, session } =
            learning.await.map_err(|_| Problem::new("relay crashed").help("please report this"))??;
        // The proving turn stays in the conversation that learning left open.
        let options = SeatOptions { fresh: false, ..SeatOptions::default() };
        let send = SingleSend { entry: Some(entry(&profile)), session: Some(session), options, ..send };
        prove(home, Plan { job: Job::Send(Box::new(send)), ..plan }, front, events)
            .await
            .inspect_err(|_| output::say(&format!("The profile that was tried:\n{}", listing(&profile))))?;
        Ok(profile)
    };
    match (proven.await, terminal.switch.stopped_by()) {
        (Ok(profile), _) => save(home, &name, &saved, &profile).map(|()| 0),
        (Err(_), Some(by)) => {
            output::say(&format!(
                "Stopped by {by}; nothing is saved. A prompt may still be in the window, or being answered."
            ));
            Ok(130)
        }
        (Err(problem), None) => {
            output::error(&problem);
            Ok(1)
        }
    }
}

fn known_profile(config: &Config, name: &str) -> Result<Desktop, Problem> {
    match config.apps.get(name) {
        None => Ok(Desktop::default()),
        Some(app) => match &app.settings {
            RouteSettings::Desktop(profile) if app.host.is_none() => Ok((**profile).clone()),
            _ => Err(Problem::new(format!("`{name}` is already an app, and not a window on this machine"))
                .help("choose another name")),
        },
    }
}

/// Makes one ordinary turn with the profile. Nobody is asked for the reply, since that would prove nothing.
async fn prove(
    home: &Home,
    plan: Plan,
    front: Frontend,
    mut events: tokio::sync::mpsc::UnboundedReceiver<runner::RunEvent>,
) -> Result<(), Problem> {
    output::say(&format!("Proving turn: {PROOF}"));
    let turn = runner::start(home, plan, front);
    tokio::pin!(turn);
    let ended = loop {
        tokio::select! {
            ended = &mut turn => break ended?,
            Some(event) = events.recv() => match event {
                runner::RunEvent::Asked(request) => output::say(&request.question),
                runner::RunEvent::Warning(text) => output::warn(&text),
                _ => {}
            },
        }
    };
    let reply = ended.report.turns.last().and_then(|turn| turn.answer());
    let failure =
        || ended.reason.clone().unwrap_or_else(|| Problem::new("the proving turn was not answered"));
    output::say(&format!("It answered: {}", text::excerpt(reply.ok_or_else(failure)?, 200)));
    Ok(())
}

fn entry(profile: &Desktop) -> Map<String, Value> {
    let mut entry = Map::from_iter([("route".to_owned(), json!("desktop"))]);
    entry.extend(json!(profile).as_object().cloned().unwrap_or_default());
    entry
}

fn listing(profile: &Desktop) -> String {
    let rows: Vec<_> =
        entry(profile).iter().map(|(key, value)| vec![key.clone(), value.to_string()]).collect();
    output::table(&rows)
}

/// Writes the keys that have changed, and leaves the rest of the file as it is.
fn save(home: &Home, name: &str, known: &Desktop, profile: &Desktop) -> Result<(), Problem> {
    output::print(&listing(profile))?;
    let (old, new) = (entry(known), entry(profile));
    let built_in: Value =
        jsonc_parser::parse_to_serde_value(DEFAULT_APPS, &parse_options()).unwrap_or_default();
    let change = setup::json::change(&home.apps_file(), "the profile", |root| {
        let app = setup::json::object(root, name)?;
        let is_changed =
            |key: &&String| old.get(*key) != new.get(*key) || *key == "route" && app.get(key).is_none();
        let keys: Vec<_> =
            new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))).filter(is_changed).collect();
        for key in keys {
            let value = match new.get(key).cloned().unwrap_or_default() {
                // An object would be merged with the built-in one, where a list replaces it.
                value @ Value::Object(_) if built_in[name][key].is_object() => json!([value]),
                value => value,
            };
            match app.get(key) {
                Some(property) => property.set_value(input(value)),
                None => drop(app.append(key, input(value))),
            }
        }
        Ok(())
    })?;
    let path = change.path.display();
    if !change.is_needed() {
        output::say(&format!("The profile of `{name}` still holds, so {path} is unchanged."));
        return Ok(());
    }
    home.folder("config")?;
    let backup = change.apply()?.map(|backup| format!(" The old file is {}.", backup.display()));
    output::say(&format!("Saved `{name}` in {path}.{}", backup.unwrap_or_default()));
    Ok(())
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(values) => CstInputValue::Array(values.into_iter().map(input).collect()),
        Value::Object(keys) => {
            CstInputValue::Object(keys.into_iter().map(|(key, value)| (key, input(value))).collect())
        }
    }
}
