//! Asking whether an app could take a prompt now. Nothing is sent.

use std::{path::Path, sync::Arc};

use crate::{
    config::{App, Config},
    guard::Guard,
    ledger::Ledger,
    model::{Problem, SeatOptions},
    routes::{self, Capabilities, Route, Seating},
};

const NO_RUN: &str = "doctor";

/// What was found of the app, or else what to do.
pub async fn readiness(config: &Arc<Config>, ledger: &Ledger, app: &App) -> Result<String, Problem> {
    let mut route = open(config, ledger, app, SeatOptions::default(), config.home.path(), false)?;
    let found = route.check_up().await;
    close(config, route, found).await
}

/// What a run that works in `folder` would find of the app, for a seat with these options.
pub async fn examine(
    config: &Arc<Config>,
    ledger: &Ledger,
    app: &App,
    options: SeatOptions,
    folder: &Path,
    has_media: bool,
) -> Result<(String, Capabilities), Problem> {
    let mut route = open(config, ledger, app, options, folder, has_media)?;
    let found = route.ready().await.map(|found| (found, route.capabilities()));
    close(config, route, found).await
}

fn open(
    config: &Arc<Config>,
    ledger: &Ledger,
    app: &App,
    options: SeatOptions,
    folder: &Path,
    has_media: bool,
) -> Result<Box<dyn Route>, Problem> {
    let seating = Seating {
        run: NO_RUN.into(),
        seat: app.name.clone(),
        options,
        folder: folder.into(),
        scratch: config.home.scratch(NO_RUN),
        session: None,
        continued: false,
        is_single: true,
        has_media,
        trace: None,
        config: config.clone(),
        ledger: ledger.clone(),
    };
    routes::open(app, seating)
}

async fn close<T>(
    config: &Config,
    mut route: Box<dyn Route>,
    found: Result<T, Problem>,
) -> Result<T, Problem> {
    route.close().await;
    found.map_err(|problem| Guard::new(&config.safety).scrub_problem(problem))
}
