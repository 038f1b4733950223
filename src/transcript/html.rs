//! A run as HTML: one file to pass on, and the parts from which `relay ui` makes the same view live.

mod body;
mod literal;
mod names;
mod part;
mod prose;
mod timeline;

use askama::Template;
pub use body::{Body, rule};
pub use names::{hue, tone};
pub use part::{HtmlPart, fill, fingerprint};
pub use prose::{language, message, prose};

use super::wording;
use crate::model::{Report, Request, Run};

/// One self-contained page.
pub fn render(report: &Report) -> String {
    let run = &report.run;
    let mut parts = vec![header(report)];
    for request in &run.waiting_for {
        parts.push(HtmlPart::new(format!("request-{}", request.id), OpenRequest { run, request }));
    }
    parts.extend(Body::default().parts(report, &[], None));
    fill(&ExportPage { title: wording::title(run), parts: &parts }) + "\n"
}

pub fn header(report: &Report) -> HtmlPart {
    HtmlPart::new("header", Header { run: &report.run, totals: wording::totals(report) })
}

#[derive(Template)]
#[template(path = "transcript/html/document.html")]
struct ExportPage<'a> {
    title: &'a str,
    parts: &'a [HtmlPart],
}

#[derive(Template)]
#[template(path = "transcript/html/header.html")]
struct Header<'a> {
    run: &'a Run,
    totals: Vec<String>,
}

#[derive(Template)]
#[template(path = "transcript/html/request.html")]
struct OpenRequest<'a> {
    run: &'a Run,
    request: &'a Request,
}
