//! Serving a view: whole to a browser that opens it, and as a stream of changes to one that follows it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use askama::Template;
use axum::{
    http::StatusCode,
    response::{
        Html, IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{Stream, StreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;

use super::{advice::for_page, patch::Patch, site::Site};
use crate::{
    model::Problem,
    transcript::html::{self, HtmlPart},
};

/// A process that dies writes nothing to the ledger, so live runs are looked at this often in any case.
const PULSE: Duration = Duration::from_secs(2);

pub struct PageView {
    pub title: String,
    /// The entry of the top bar that it belongs under.
    pub section: &'static str,
    pub parts: Vec<HtmlPart>,
    pub has_live_run: bool,
}

/// The query of a page that follows its view.
#[derive(Deserialize)]
pub struct FollowQuery {
    /// The state that it shows already.
    pub since: Option<String>,
}

#[derive(Template)]
#[template(path = "ui/page.html")]
struct PageTemplate<'a> {
    site: &'a Site,
    title: &'a str,
    section: &'a str,
    parts: &'a [HtmlPart],
    state: Option<String>,
}

impl PageTemplate<'_> {
    fn is_under(&self, path: &str) -> bool {
        self.section == path
    }
}

#[derive(Template)]
#[template(path = "ui/problem.html")]
struct ProblemView<'a> {
    problem: &'a Problem,
}

impl PageView {
    pub fn new(title: impl Into<String>, section: &'static str, parts: Vec<HtmlPart>) -> Self {
        Self { title: title.into(), section, parts, has_live_run: false }
    }

    pub fn of_problem(problem: Problem) -> Self {
        Self::new("Problem", "", vec![HtmlPart::new("problem", ProblemView { problem: &for_page(problem) })])
    }

    fn state(&self) -> String {
        html::fingerprint((&self.title, Vec::from_iter(self.parts.iter().map(|part| part.hash)))).to_string()
    }

    fn page(&self, site: &Site, state: Option<String>) -> Html<String> {
        Html(html::fill(&PageTemplate {
            site,
            title: &self.title,
            section: self.section,
            parts: &self.parts,
            state,
        }))
    }
}

/// A page that follows its view.
pub fn page(site: &Site, view: &PageView) -> Response {
    view.page(site, Some(view.state())).into_response()
}

/// A page that stays as it is.
pub fn still(site: &Site, view: &PageView) -> Response {
    view.page(site, None).into_response()
}

pub fn failure(site: &Site, problem: Problem) -> Response {
    (StatusCode::UNPROCESSABLE_ENTITY, still(site, &PageView::of_problem(problem))).into_response()
}

/// Serves a view of the ledger, which `look` gives again after every write.
pub fn of_ledger(
    site: Arc<Site>,
    follower: FollowQuery,
    mut look: impl FnMut(&Site) -> Result<PageView, Problem> + Send + 'static,
) -> Response {
    let Some(since) = follower.since else {
        return look(&site).map_or_else(|problem| failure(&site, problem), |view| page(&site, &view));
    };
    let views = stream::unfold((site, look, None), async |(site, mut look, last)| {
        if let Some((version, patience, effort)) = last {
            // Resting as long as the last view took leaves time for other requests.
            tokio::time::sleep(effort).await;
            match version {
                Some(version) => drop(tokio::time::timeout(patience, site.ledger.changed(version)).await),
                None => tokio::time::sleep(PULSE).await,
            }
        }
        let (start, version) = (Instant::now(), site.ledger.version().ok());
        let view = look(&site).unwrap_or_else(PageView::of_problem);
        let patience = if view.has_live_run { PULSE } else { Duration::MAX };
        Some((view, (site, look, Some((version, patience, start.elapsed())))))
    });
    changes(since, views)
}

/// Sends what turns each view into the next, starting from the state that the page has `shown`.
pub fn changes(mut shown: String, views: impl Stream<Item = PageView> + Send + 'static) -> Response {
    let mut held: Option<Vec<HtmlPart>> = None;
    let updates = views.filter_map(move |view| {
        let state = view.state();
        let update = (state != shown).then(|| {
            let patch = Patch::between(held.as_deref(), &view.parts);
            Event::default().json_data(json!({ "title": view.title, "state": state, "patch": patch }))
        });
        (shown, held) = (state, Some(view.parts));
        std::future::ready(update)
    });
    // The connection would make the views on its own thread, where they could hold up a stop. This is the worker.
    let (sender, mut made) = mpsc::channel(1);
    tokio::spawn(async move {
        // The page takes the end of the stream for the end of the server.
        let updates = updates.chain(stream::pending()).take_until(sender.closed());
        updates.for_each(async |update| drop(sender.send(update).await)).await;
    });
    Sse::new(stream::poll_fn(move |context| made.poll_recv(context)))
        .keep_alive(KeepAlive::default())
        .into_response()
}
