//! A run as HTML: one file to pass on, and the parts from which `relay ui` makes the same view live.

mod body;
mod literal;
mod names;
mod part;
mod prose;
mod timeline;

use askama::Template;
pub use body::{RunBody, rule};
pub use names::{hue, tone};
pub use part::{HtmlPart, fill, fingerprint};
pub use prose::{language, message, prose};

use super::{shareable::shareable, wording};
use crate::model::{Report, Request, Run};

/// One self-contained page. Unless it is to be `full`, it holds only what is safe to pass on.
pub fn render(report: Report, full: bool) -> String {
    let report = &if full { report } else { shareable(report) };
    let run = &report.run;
    let mut parts = vec![header(report, wording::reason(run))];
    for request in &run.waiting_for {
        parts.push(HtmlPart::new(format!("request-{}", request.id), RequestCard { run, request }));
    }
    parts.extend(RunBody::default().parts(report, &[], None));
    fill(&ExportPage { title: &wording::title(run), parts: &parts }) + "\n"
}

/// `reason` is why the run ended, in the words of the front that shows it.
pub fn header(report: &Report, reason: Option<&str>) -> HtmlPart {
    HtmlPart::new("header", Header { report, run: &report.run, reason })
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
    report: &'a Report,
    run: &'a Run,
    reason: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "transcript/html/request.html")]
struct RequestCard<'a> {
    run: &'a Run,
    request: &'a Request,
}
