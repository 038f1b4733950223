//! The views of the ledger: all runs, one run, and a search.

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    http::header,
    response::{Html, IntoResponse, Redirect, Response},
};
use serde::Deserialize;

use super::{
    advice::for_page,
    live::{self, FollowQuery, PageView},
    site::{Site, SiteState},
};
use crate::{
    config::{Mode, Safety},
    ledger::{Hit, Passage, ReportCursor},
    model::{JobKind, Problem, Report, Request, RequestKind, Run, text},
    orders::{Order, Orders},
    runner::{self, NextStep},
    script::library,
    transcript::{
        html::{self, HtmlPart, RunBody, hue, language, prose, tone},
        wording,
    },
};

/// How many runs or matches are listed until more are asked for.
const BATCH: u32 = 50;

#[derive(Deserialize)]
pub struct ListQuery {
    limit: Option<u32>,
    #[serde(default)]
    words: String,
}

#[derive(Deserialize)]
pub struct ExportQuery {
    #[serde(default)]
    full: bool,
}

pub async fn all(
    State(site): SiteState,
    Query(follower): Query<FollowQuery>,
    Query(listing): Query<ListQuery>,
) -> Response {
    live::of_ledger(site, follower, move |site| list(site, listing.limit.unwrap_or(BATCH)))
}

pub async fn one(
    State(site): SiteState,
    Query(follower): Query<FollowQuery>,
    Path(run): Path<String>,
) -> Response {
    match site.ledger.find_run(&run) {
        // A page that followed `last` would come to point its Stop button at another run.
        Ok(id) if id != run => Redirect::to(&site.run_link(&id, "")).into_response(),
        _ => {
            let (mut reading, mut body) = (None, RunBody::default());
            live::of_ledger(site, follower, move |site| detail(site, &run, &mut reading, &mut body))
        }
    }
}

pub async fn export(
    State(site): SiteState,
    Path(run): Path<String>,
    Query(query): Query<ExportQuery>,
) -> Response {
    match runner::look(&site.ledger, &run) {
        Ok(report) => {
            let name = format!("attachment; filename=\"relay-{}.html\"", report.run.id);
            ([(header::CONTENT_DISPOSITION, name)], Html(html::render(report, query.full))).into_response()
        }
        Err(problem) => live::failure(&site, problem),
    }
}

pub async fn search(State(site): SiteState, Query(listing): Query<ListQuery>) -> Response {
    match matches(&site, listing.words.trim(), listing.limit.unwrap_or(BATCH)) {
        Ok(view) => live::still(&site, &view),
        Err(problem) => live::failure(&site, problem),
    }
}

fn list(site: &Site, limit: u32) -> Result<PageView, Problem> {
    let runs = runner::runs(&site.ledger, limit)?;
    let has_live_run = runs.iter().any(|run| run.ending.is_none());
    let mut parts =
        vec![HtmlPart::new("overview", Overview { site, is_empty: runs.is_empty(), has_live_run })];
    let (ended, live): (Vec<&Run>, Vec<&Run>) = runs.iter().partition(|run| run.ending.is_some());
    let (running, waiting): (Vec<&Run>, Vec<&Run>) =
        live.into_iter().partition(|run| run.waiting_for.is_empty());
    for (name, members) in [("Waiting", &waiting), ("Running", &running), ("Ended", &ended)] {
        parts.extend(members.first().map(|_| html::rule(name)));
        parts
            .extend(members.iter().map(|run| HtmlPart::new(format!("run-{}", run.id), RunRow { site, run })));
    }
    if runs.len() >= limit as usize {
        parts.push(HtmlPart::new("more", More { site, limit, path: "/", words: "" }));
    }
    Ok(PageView { has_live_run, ..PageView::new(flagged(waiting.len(), "Runs"), "/", parts) })
}

/// The view of one run. `reading` and `body` keep what the last look read and rendered.
fn detail(
    site: &Site,
    run: &str,
    reading: &mut Option<ReportCursor>,
    body: &mut RunBody,
) -> Result<PageView, Problem> {
    let fresh = runner::follow(&site.ledger, run, reading.take())?;
    let (drafts, orders) = (site.ledger.drafts(run)?, Orders::of(site.ledger.home(), run));
    let order = orders.given().filter(|_| orders.is_live());
    let ReportCursor { report, changed_from, .. } = reading.insert(fresh);
    let run = &report.run;
    let has_live_run = run.ending.is_none();
    let reason = wording::reason(run).and(run.problem.clone()).map(|problem| for_page(problem).to_string());
    let (mut parts, steps) =
        (vec![html::header(report, reason.as_deref())], &runner::next_steps(&site.ledger, report)?);
    if has_live_run {
        parts.push(HtmlPart::new("controls", Controls { site, run, order }));
    }
    for request in &run.waiting_for {
        let steps = if request.kind == RequestKind::Reply { &steps[..] } else { &[] };
        let card = RequestForm { site, report, run, request, steps };
        parts.push(HtmlPart::new(format!("request-{}", request.id), card));
    }
    if !steps.is_empty() && !has_live_run {
        // With a new id for each state, buttons that replace those just pressed wait out a double click.
        let id = format!("steps-{}", report.turns.len());
        parts.push(HtmlPart::new(id, NextStepButtons { site, report, steps }));
    }
    parts.extend(body.parts(report, &drafts, *changed_from));
    if !run.seats.is_empty() && (run.ending.is_some() || run.job != JobKind::Send) {
        // It is one part throughout, so that a remark that comes too late is still there to be asked as a follow-up.
        let mode = Safety::load(site.ledger.home()).map_or(Mode::Safe, |safety| safety.mode);
        parts.push(HtmlPart::new("speak", SpeakForm { site, run, mode }));
    }
    if !has_live_run {
        parts.push(HtmlPart::new("keep", ExportLink { site, run }));
    }
    Ok(PageView {
        has_live_run,
        ..PageView::new(flagged(run.waiting_for.len(), &wording::title(run)), "/", parts)
    })
}

fn matches(site: &Site, words: &str, limit: u32) -> Result<PageView, Problem> {
    let hits = site.ledger.search(words, limit as usize)?;
    let hits = hits.into_iter().map(|hit| Ok((site.ledger.run(&hit.run)?, hit)));
    let hits: Vec<_> = hits.collect::<Result<_, Problem>>()?;
    let mut parts = vec![HtmlPart::new("matches", Matches { site, words, hits: &hits })];
    if hits.len() >= limit as usize {
        parts.push(HtmlPart::new("more", More { site, limit, path: "/search", words }));
    }
    Ok(PageView::new(words, "", parts))
}

/// A tab's title, led by the number of things that wait for the person.
fn flagged(waiting: usize, title: &str) -> String {
    if waiting == 0 { title.into() } else { format!("({waiting}) {title}") }
}

#[derive(Template)]
#[template(path = "ui/overview.html")]
struct Overview<'a> {
    site: &'a Site,
    is_empty: bool,
    has_live_run: bool,
}

#[derive(Template)]
#[template(path = "ui/row.html")]
struct RunRow<'a> {
    site: &'a Site,
    run: &'a Run,
}

#[derive(Template)]
#[template(path = "ui/more.html")]
struct More<'a> {
    site: &'a Site,
    limit: u32,
    path: &'a str,
    words: &'a str,
}

#[derive(Template)]
#[template(path = "ui/controls.html")]
struct Controls<'a> {
    site: &'a Site,
    run: &'a Run,
    order: Option<Order>,
}

#[derive(Template)]
#[template(path = "ui/request.html")]
struct RequestForm<'a> {
    site: &'a Site,
    report: &'a Report,
    run: &'a Run,
    request: &'a Request,
    /// The ways past the broken turn that the request is about, if it is about one.
    steps: &'a [NextStep],
}

#[derive(Template)]
#[template(path = "ui/next_steps.html")]
struct NextStepButtons<'a> {
    site: &'a Site,
    report: &'a Report,
    steps: &'a [NextStep],
}

#[derive(Template)]
#[template(path = "ui/keep.html")]
struct ExportLink<'a> {
    site: &'a Site,
    run: &'a Run,
}

#[derive(Template)]
#[template(path = "ui/matches.html")]
struct Matches<'a> {
    site: &'a Site,
    words: &'a str,
    hits: &'a [(Run, Hit)],
}

impl Matches<'_> {
    /// The id of the part of its run's page that holds a hit.
    fn anchor(&self, hit: &Hit) -> String {
        match (hit.turn, &hit.seat) {
            (Some(turn), _) => format!("turn-{turn}-1"),
            (None, Some(_)) => "summary".into(),
            (None, None) if hit.part == Passage::Summary => "summary".into(),
            (None, None) => "header".into(),
        }
    }
}

#[derive(Template)]
#[template(path = "ui/speak.html")]
struct SpeakForm<'a> {
    site: &'a Site,
    run: &'a Run,
    mode: Mode,
}
