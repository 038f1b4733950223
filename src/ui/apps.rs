//! The views that tell which apps are ready: their list, and the form that starts a run.

use std::{collections::BTreeMap, sync::Arc};

use askama::Template;
use axum::{
    extract::{Query, State},
    response::Response,
};
use futures_util::{StreamExt, stream::FuturesUnordered};
use serde::Deserialize;

use super::{
    live::{self, FollowQuery, PageView},
    site::{Site, SiteState},
};
use crate::{
    config::{App, Config, Mode},
    model::{Origin, Plan, Problem},
    runner,
    script::{self, Checked, SHIPPED, Shipped},
    transcript::html::{HtmlPart, message},
};

/// What each app that has been checked so far said.
type Findings = BTreeMap<String, Result<String, Problem>>;

#[derive(Deserialize)]
pub struct ScriptQuery {
    script: Option<String>,
}

pub async fn all(State(site): SiteState, Query(follower): Query<FollowQuery>) -> Response {
    with_findings(site, follower, |_, config, findings| {
        PageView::new("Apps", "/apps", vec![HtmlPart::new("apps", Apps { config, findings })])
    })
}

pub async fn new_run(
    State(site): SiteState,
    Query(follower): Query<FollowQuery>,
    Query(choice): Query<ScriptQuery>,
) -> Response {
    let examined = async {
        let script = choice.script.as_deref().map_or(Ok(&SHIPPED[0]), script::shipped)?;
        Ok((script, runner::check(site.ledger.home(), plan(&site, script)).await?))
    };
    match examined.await {
        Ok((script, checked)) => with_findings(site, follower, move |site, config, findings| {
            let form = NewRun { site, config, findings, script, checked: &checked };
            PageView::new("New run", "/new", vec![HtmlPart::new("new", form)])
        }),
        Err(problem) => live::failure(&site, problem),
    }
}

/// A plan for `script` with no more than `relay ui` was allowed.
pub fn plan(site: &Site, script: &Shipped) -> Plan {
    Plan { allow: site.settings.allow, ..Plan::new(script.job(), Origin::Page, site.settings.folder.clone()) }
}

/// A check can take seconds, so the page opens without any, and gets each as it ends.
fn with_findings(
    site: Arc<Site>,
    follower: FollowQuery,
    view: impl Fn(&Site, &Config, &Findings) -> PageView + Send + 'static,
) -> Response {
    let config = match Config::load(site.ledger.home()) {
        Ok(config) => Arc::new(config),
        Err(problem) => return live::failure(&site, problem),
    };
    let mut findings = Findings::new();
    let Some(since) = follower.since else { return live::page(&site, &view(&site, &config, &findings)) };
    let checks = config.apps.values().cloned().map(|app| {
        let (config, ledger) = (config.clone(), site.ledger.clone());
        async move { (app.name.clone(), runner::readiness(&config, &ledger, &app).await) }
    });
    let views = checks.collect::<FuturesUnordered<_>>().map(move |(app, finding)| {
        findings.insert(app, finding);
        view(&site, &config, &findings)
    });
    live::changes(since, views)
}

#[derive(Template)]
#[template(path = "ui/apps.html")]
struct Apps<'a> {
    config: &'a Config,
    findings: &'a Findings,
}

impl Apps<'_> {
    fn ready_first(&self) -> Vec<&App> {
        let mut apps: Vec<_> = self.config.apps.values().collect();
        apps.sort_by_key(|app| !self.findings.get(&app.name).is_some_and(Result::is_ok));
        apps
    }
}

#[derive(Template)]
#[template(path = "ui/new.html")]
struct NewRun<'a> {
    site: &'a Site,
    config: &'a Config,
    findings: &'a Findings,
    script: &'static Shipped,
    checked: &'a Checked,
}

impl NewRun<'_> {
    fn readiness(&self, app: &str) -> &'static str {
        self.findings.get(app).map_or("", |finding| if finding.is_ok() { " (ready)" } else { " (not ready)" })
    }
}
