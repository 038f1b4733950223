//! The views that tell which apps are ready: their list, and the form that starts a run.

use std::{collections::BTreeMap, sync::Arc};

use askama::Template;
use axum::{
    extract::{Query, State},
    response::Response,
};
use futures_util::StreamExt;
use serde::Deserialize;

use super::{
    advice::for_page,
    live::{self, FollowQuery, PageView},
    site::{Site, SiteState},
};
use crate::{
    config::{App, Config, Mode},
    model::{Job, Origin, Plan, Problem, text},
    runner::{self, Offer, check_apps, offer_apps},
    script::{Checked, SHIPPED, library},
    transcript::html::{HtmlPart, message},
};

/// What each app that has been checked so far said.
type Findings = BTreeMap<String, Result<String, Problem>>;

#[derive(Deserialize)]
pub struct ScriptQuery {
    script: Option<String>,
    /// A run whose script, inputs and seats fill the form.
    like: Option<String>,
}

struct ScriptCard {
    name: String,
    about: String,
    is_chosen: bool,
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
    let home = site.ledger.home();
    let examined = async {
        let earlier = choice.like.map(|run| site.ledger.plan(&site.ledger.find_run(&run)?)).transpose()?;
        let name = match earlier.as_ref().map(|plan| &plan.job) {
            Some(Job::Script { name, .. }) => name.clone(),
            _ => choice.script.unwrap_or(SHIPPED[0].name.into()),
        };
        let job = library::find(home, &name)?;
        Ok((job.clone(), earlier, runner::check(home, plan(&site, job)).await?))
    };
    let (chosen, earlier, checked) = match examined.await {
        Ok(examined) => examined,
        Err(problem) => return live::failure(&site, problem),
    };
    let scripts = library::names(home).into_iter().filter_map(|name| {
        let job = library::find(home, &name).ok()?;
        let Job::Script { source, .. } = &job else { return None };
        Some(ScriptCard {
            about: library::about(source).unwrap_or_default().into(),
            is_chosen: job == chosen,
            name,
        })
    });
    let mut scripts: Vec<ScriptCard> = scripts.collect();
    scripts
        .sort_by_key(|card| SHIPPED.iter().position(|script| script.name == card.name).unwrap_or(usize::MAX));
    with_findings(site, follower, move |site, config, findings| {
        let form = NewRun {
            site,
            config,
            findings,
            scripts: &scripts,
            earlier: earlier.as_ref(),
            checked: &checked,
        };
        PageView::new("New run", "/new", vec![HtmlPart::new("new", form)])
    })
}

/// A plan for `job` with no more than `relay ui` was allowed.
pub fn plan(site: &Site, job: Job) -> Plan {
    Plan { allow: site.settings.allow, ..Plan::new(job, Origin::Page, site.settings.folder.clone()) }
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
    let checks = check_apps(config.clone(), site.ledger.clone(), config.apps.values().cloned().collect());
    let views = checks.map(move |(app, finding)| {
        findings.insert(app.name, finding.map_err(for_page));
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
    scripts: &'a [ScriptCard],
    earlier: Option<&'a Plan>,
    checked: &'a Checked,
}

impl NewRun<'_> {
    fn earlier_input(&self, name: &str) -> &str {
        self.earlier.and_then(|plan| plan.inputs.get(name)).map_or("", String::as_str)
    }

    fn was_in_seat(&self, seat: &str, app: &str) -> bool {
        self.earlier.and_then(|plan| plan.seats.get(seat)).is_some_and(|earlier| earlier == app)
    }

    /// How many files the earlier run had. A browser cannot be given them, so they must be chosen again.
    fn earlier_files(&self) -> usize {
        self.earlier.map_or(0, |plan| plan.files.len())
    }

    fn was_rehearsed(&self) -> bool {
        self.earlier.is_some_and(|plan| plan.stand_ins.is_some())
    }

    /// Nothing is offered until the script's own apps have been checked.
    fn offers(&self) -> Vec<Offer<'_>> {
        let mut own = self.checked.seats.iter().flat_map(|(_, apps, _)| apps);
        if own.any(|app| self.config.apps.contains_key(app) && !self.findings.contains_key(app)) {
            return Vec::new();
        }
        let ready = self
            .findings
            .iter()
            .filter_map(|(app, finding)| Some((self.config.app(app).ok()?, finding.as_deref().ok()?)));
        offer_apps(self.config, self.checked, &ready.collect::<Vec<_>>())
    }

    fn readiness(&self, app: &str) -> &'static str {
        self.findings.get(app).map_or("", |finding| if finding.is_ok() { " (ready)" } else { " (not ready)" })
    }
}
