//! What `relay doctor` says of all the apps: those that work, the rest by cause, and what to try next.

use super::Check;
use crate::{
    cli::output,
    config::{Config, Mode},
    model::RouteKind,
    runner::{self, ReadyApp},
    script::Checked,
};

/// `debate` is what a check of the shipped debate found.
pub fn render(config: &Config, apps: &[Check], hotkey: &Check, debate: &Checked) -> String {
    let (ready, unready): (Vec<&Check>, Vec<&Check>) = apps.iter().partition(|app| app.ready == Some(true));
    let rows: Vec<_> = ready.iter().map(|app| vec![format!("  {}", app.name), app.detail.clone()]).collect();
    let mut sections = vec![format!("Ready\n{}", output::table(&rows))];
    if !unready.is_empty() {
        sections.push(format!("Not ready\n{}", by_cause(&unready)));
    }
    let who_sends = match config.safety.mode {
        Mode::Safe => "in a chat window relay pastes, and you press Send",
        Mode::Token => "relay presses Send with --submit and --confirm-token",
        Mode::Open => "relay presses Send with --submit",
    };
    sections.push(format!(
        "Settings\n  Hotkey: {}\n  Submit mode: {} ({who_sends})\n  Your apps go in {}\n",
        hotkey.detail,
        config.safety.mode,
        config.home.apps_file().display()
    ));
    let ready: Vec<ReadyApp> = ready
        .iter()
        .filter_map(|check| Some((config.app(&check.name).ok()?, check.detail.as_str())))
        .collect();
    sections.push(next_command(config, debate, &ready));
    sections.join("\n")
}

fn by_cause(apps: &[&Check]) -> String {
    let mut groups: Vec<(String, Vec<&Check>)> = Vec::new();
    for app in apps {
        let cause = cause(app);
        match groups.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, members)) => members.push(app),
            None => groups.push((cause, vec![app])),
        }
    }
    let describe = |(cause, members): &(String, Vec<&Check>)| {
        let names = members.iter().map(|app| app.name.as_str()).collect::<Vec<_>>().join(", ");
        let first = members[0];
        let cause = if members.len() == 1 { &first.detail } else { cause };
        let shared = first.help.as_deref().filter(|_| members.iter().all(|app| app.help == first.help));
        format!(
            "  {names}\n    {cause}\n    -> {}\n",
            shared.unwrap_or("`relay doctor APP` gives the next step for each")
        )
    };
    groups.iter().map(describe).collect()
}

/// An app's problem without the name of the app, or of the program that leads the message.
fn cause(app: &Check) -> String {
    let after_program = app.detail.strip_prefix('`').and_then(|rest| rest.split_once('`'));
    match (app.route, after_program) {
        (Some(RouteKind::Agent | RouteKind::Command), Some((_, rest))) => format!("the program{rest}"),
        _ => app.detail.replace(&format!("`{}`", app.name), "the app"),
    }
}

fn next_command(config: &Config, debate: &Checked, ready: &[ReadyApp]) -> String {
    const COMMAND: &str = "relay run debate.rhai \"Tabs or spaces?\"";
    let offers = runner::offer_apps(config, debate, ready);
    let is_filled = |seat: &str, apps: &[String]| {
        apps.is_empty()
            || offers.iter().any(|offer| offer.seat == seat)
            || ready.iter().any(|(app, _)| apps.contains(&app.name))
    };
    if !debate.seats.iter().all(|(seat, apps, _)| is_filled(seat, apps)) {
        return format!(
            "No AI app is ready yet, and one is enough. Until then, try a debate between stand-ins:\n  {COMMAND} --rehearse"
        );
    }
    let lead = match offers.iter().find(|offer| offer.needs_window) {
        Some(offer) => format!("Open a second window of {}, so that each seat has one. Then try:", offer.app),
        None => "Try next:".into(),
    };
    let flag = |offer: &runner::Offer| match format!("{}={}", offer.seat, offer.app) {
        seat if seat.contains(char::is_whitespace) => format!(" --seat \"{seat}\""),
        seat => format!(" --seat {seat}"),
    };
    format!("{lead}\n  {COMMAND}{}", offers.iter().map(flag).collect::<String>())
}
