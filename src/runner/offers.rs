//! Which apps are ready, and which of them to offer for the seats whose own apps are not.

use std::{sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt, stream};

use crate::{
    config::{App, Config, RouteSettings},
    engine::readiness,
    ledger::Ledger,
    model::{Access, Problem, RouteKind},
    script::Checked,
};

/// One app that never answers must not keep back the list.
const PATIENCE: Duration = Duration::from_secs(30);

/// An app that is ready, and what its check found.
pub type ReadyApp<'a> = (&'a App, &'a str);

pub struct Offer<'a> {
    pub seat: &'a str,
    pub app: &'a str,
    /// Whether another seat has this app's window already. A window holds one conversation.
    pub needs_window: bool,
}

/// Checks `apps`, sending nothing, and gives each with its finding as that comes in.
pub fn check_apps(
    config: Arc<Config>,
    ledger: Ledger,
    apps: Vec<App>,
) -> impl Stream<Item = (App, Result<String, Problem>)> {
    let check = move |app: App| {
        let (config, ledger) = (config.clone(), ledger.clone());
        async move {
            let finding = tokio::time::timeout(PATIENCE, readiness(&config, &ledger, &app)).await;
            let silent = Problem::new(format!("no answer in {} seconds", PATIENCE.as_secs()));
            (app, finding.unwrap_or(Err(silent.help("check that it is running"))))
        }
    };
    // Two profiles may fit one window, and side by side each would find it leased by the other.
    let (desktop, others): (Vec<App>, Vec<App>) =
        apps.into_iter().partition(|app| app.route() == RouteKind::Desktop);
    let side_by_side: stream::FuturesUnordered<_> = others.into_iter().map(check.clone()).collect();
    stream::select(stream::iter(desktop).then(check), side_by_side)
}

/// An offer for each seat that wants a model and has none of its own among `ready`. Unused apps come first; after
/// that, one app fills several seats.
pub fn offer_apps<'a>(config: &Config, script: &'a Checked, ready: &[ReadyApp<'a>]) -> Vec<Offer<'a>> {
    let own = |apps: &[String]| apps.iter().find_map(|name| ready.iter().find(|(app, _)| app.name == *name));
    let mut seated: Vec<&ReadyApp> = script.seats.iter().filter_map(|(_, apps, _)| own(apps)).collect();
    let mut offers = Vec::new();
    for (seat, apps, options) in &script.seats {
        if own(apps).is_some() || !apps.iter().any(|app| config.app(app).is_ok_and(is_model)) {
            continue;
        }
        let uses = |candidate: &ReadyApp| seated.iter().filter(|each| is_same(each, candidate)).count();
        let fits =
            |app: &App| is_model(app) && (options.access == Access::None || app.route() == RouteKind::Agent);
        let spare =
            ready.iter().filter(|(app, _)| fits(app)).min_by_key(|each| (uses(each), has_window(each.0)));
        if let Some(spare @ (app, _)) = spare {
            offers.push(Offer { seat, app: &app.name, needs_window: has_window(app) && uses(spare) > 0 });
            seated.push(spare);
        }
    }
    offers
}

/// Two profiles can fit one window, and then their checks find the same.
fn is_same((one, found): &ReadyApp, (other, other_found): &ReadyApp) -> bool {
    one.name == other.name || has_window(one) && has_window(other) && found == other_found
}

fn has_window(app: &App) -> bool {
    matches!(&app.settings, RouteSettings::Desktop(profile) if !profile.has_own_tabs())
}

/// Whether the app answers a prompt by itself. A mailbox or a handoff folder is ready with nobody behind it.
fn is_model(app: &App) -> bool {
    match &app.settings {
        RouteSettings::Desktop(_) | RouteSettings::Agent(_) | RouteSettings::Api(_) => true,
        RouteSettings::Command(command) => !command.verifier,
        RouteSettings::Mailbox(_) | RouteSettings::Handoff(_) | RouteSettings::Human => false,
    }
}
