mod overview;

use std::{path::PathBuf, sync::Arc, time::Duration};

use futures_util::StreamExt;
use serde::Serialize;

use super::{Exit, output, signals};
use crate::{
    config::{App, Config, Home, RouteSettings, app::desktop::Desktop},
    desktop::{
        hotkey::Hotkey,
        tools::doctor::{self, StepResult},
        trace::TraceFile,
    },
    ledger::Ledger,
    model::{Origin, Plan, Problem, RouteKind, TurnEvent, TurnObserver},
    runner::{self, KillSwitch},
    script,
};

/// How long a stop waits for the clipboard to be put back.
const WIND_DOWN: Duration = Duration::from_secs(2);
const STOPPED: u8 = 130;

const EXAMPLES: &str = "\
Examples:
  relay doctor           say which apps are ready and what to try next, touching no window
  relay doctor claude    raise its window, paste a test text and remove it, and copy its last reply

With an app, the exit code is 1 if a check fails.";

/// Say which apps are ready, and what to do about the rest. Nothing is sent
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct DoctorArguments {
    /// Check only this app; for a desktop app, every step of a turn
    app: Option<String>,
    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
    /// Add what relay sees and does in the window to this file, with the conversation's words replaced
    #[arg(long, value_name = "FILE", requires = "app")]
    trace: Option<PathBuf>,
}

#[derive(Serialize)]
struct Check {
    /// An app, a step or a setting.
    name: String,
    route: Option<RouteKind>,
    /// `None` when it could not be tried.
    ready: Option<bool>,
    detail: String,
    help: Option<String>,
}

impl Check {
    fn new(name: &str, finding: StepResult) -> Self {
        let (ready, detail, help) = match finding {
            StepResult::Works(detail) => (Some(true), detail, None),
            StepResult::Unseen(detail) => (None, detail, None),
            StepResult::Fails(problem) => (
                Some(false),
                Problem { help: None, remedy: None, ..problem.clone() }.to_string(),
                problem.advice(),
            ),
        };
        Self { name: name.into(), route: None, ready, detail, help }
    }

    fn of(name: &str, outcome: Result<String, Problem>) -> Self {
        Self::new(name, outcome.map_or_else(StepResult::Fails, StepResult::Works))
    }

    /// Its rows in a table, with these words for passing and failing.
    fn rows(&self, good: &str, bad: &str) -> Vec<Vec<String>> {
        let verdict = self.ready.map_or("not seen", |ready| if ready { good } else { bad });
        let route = self.route.map(|route| format!(" ({route})")).unwrap_or_default();
        let help = self.help.iter().map(|help| vec![String::new(), String::new(), format!("-> {help}")]);
        [vec![format!("{}{route}", self.name), verdict.into(), self.detail.clone()]]
            .into_iter()
            .chain(help)
            .collect()
    }
}

pub async fn run(DoctorArguments { app, json, trace }: DoctorArguments, home: &Home) -> Exit {
    let config = Arc::new(Config::load(home)?);
    let app = app.map(|name| config.app(&name)).transpose()?;
    let (checks, report) = match app {
        Some(App { name, host: None, settings: RouteSettings::Desktop(profile), .. }) => {
            let trace = trace.map(|path| TraceFile::open(&path, name)).transpose()?;
            let Some(mut checks) = try_window(name, profile, trace).await? else { return Ok(STOPPED) };
            let conclusion = conclusion(name, &checks);
            checks.push(hotkey(&config));
            let report = format!("{}\n{conclusion}", table(&checks, "ok", "FAILED"));
            (checks, report)
        }
        Some(app) if trace.is_some() => {
            let problem = Problem::new(format!("`{}` has no window on this machine to trace", app.name));
            return Err(problem.help("leave out --trace"));
        }
        Some(app) => {
            let checks = check_apps(&config, vec![app.clone()]).await?;
            let report = table(&checks, "ready", "not ready");
            (checks, report)
        }
        None => {
            let mut checks = check_apps(&config, config.apps.values().cloned().collect()).await?;
            let debate = Plan::new(script::shipped("debate")?.job(), Origin::Command, home.path().into());
            let hotkey = hotkey(&config);
            let report = overview::render(&config, &checks, &hotkey, &runner::check(home, debate).await?);
            checks.push(hotkey);
            (checks, report)
        }
    };
    if json { output::print_json(&checks) } else { output::print(&report) }?;
    Ok(u8::from(app.is_some() && checks.iter().any(|check| check.ready == Some(false))))
}

fn table(checks: &[Check], good: &str, bad: &str) -> String {
    output::table(&checks.iter().flat_map(|check| check.rows(good, bad)).collect::<Vec<_>>())
}

/// The ready apps come first.
async fn check_apps(config: &Arc<Config>, apps: Vec<App>) -> Result<Vec<Check>, Problem> {
    let findings = runner::check_apps(config.clone(), Ledger::open(&config.home)?, apps);
    let checks =
        findings.map(|(app, finding)| Check { route: Some(app.route()), ..Check::of(&app.name, finding) });
    let mut checks: Vec<Check> = checks.collect().await;
    checks.sort_by_key(|check| (check.ready != Some(true), check.name.clone()));
    Ok(checks)
}

/// A run works without the hotkey, so its absence fails nothing.
fn hotkey(config: &Config) -> Check {
    let keys = &config.safety.stop_hotkey;
    let finding = match Hotkey::hold(&config.home, keys, || {}) {
        Ok(_) => StepResult::Works(format!("{keys} stops every run")),
        Err(problem) => StepResult::Unseen(format!("{keys} does not work: {problem}")),
    };
    Check::new("hotkey", finding)
}

struct StopObserver(KillSwitch);

impl TurnObserver for StopObserver {
    fn stopped(&self) -> bool {
        self.0.stopped_by().is_some()
    }

    fn signal(&self, _: TurnEvent) {}
}

/// `None` if the person stopped it.
async fn try_window(
    name: &str,
    profile: &Desktop,
    trace: Option<TraceFile>,
) -> Result<Option<Vec<Check>>, Problem> {
    let switch = KillSwitch::default();
    signals::stop_on_signal(&switch)?;
    output::say(&format!(
        "Trying the window of `{name}`. Nothing is sent. Leave the keyboard alone for a moment."
    ));
    let (name, profile) = (name.to_owned(), profile.clone());
    let observer = Arc::new(StopObserver(switch.clone()));
    let steps = tokio::task::spawn_blocking(move || doctor::check(&name, &profile, trace, observer));
    let given_up = async {
        switch.stopped().await;
        tokio::time::sleep(WIND_DOWN).await;
    };
    let steps = tokio::select! {
        steps = steps => steps.map_err(|error| Problem::new(format!("the check crashed: {error}")))?,
        () = given_up => Vec::new(),
    };
    if switch.stopped_by().is_some() {
        output::say("Stopped. The test text may still be in the composer.");
        return Ok(None);
    }
    Ok(Some(steps.into_iter().map(|(step, finding)| Check::new(step, finding)).collect()))
}

fn conclusion(name: &str, checks: &[Check]) -> String {
    let having = |ready| {
        let names = checks.iter().filter(|check| check.ready == ready).map(|check| check.name.as_str());
        names.collect::<Vec<_>>().join(", ")
    };
    match (having(Some(false)), having(None)) {
        (failed, _) if !failed.is_empty() => {
            format!("`{name}` failed at: {failed}. Until that is mended, a run hands such steps to you.")
        }
        (_, unseen) if !unseen.is_empty() => format!("Nothing failed. Not seen this time: {unseen}."),
        _ => format!("`{name}` is ready."),
    }
}
