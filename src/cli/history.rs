//! `relay runs`, `show`, `search` and `forget`.

use jiff::{Timestamp, tz::TimeZone};

use super::{Exit, output};
use crate::{
    config::Home,
    ledger::Ledger,
    model::{Problem, Run, text},
    runner,
    transcript::{html, markdown, wording},
};

/// List the runs: live, waiting and ended
#[derive(clap::Args)]
pub struct RunsArguments {
    #[command(flatten)]
    listing: ListFlags,
}

/// Print a run: its summary, its turns, and exactly what was sent to which app
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relay show last
  relay show last --format summary                only the summary
  relay show last --format html > run.html        one file to share
  relay show last --format json > recorded.json   for `relay run --replies`")]
pub struct ShowArguments {
    /// A run's id, the start of one, or `last`
    run: String,
    #[arg(long, value_enum, default_value = "md", ignore_case = true)]
    format: ShowFormat,
    /// Keep private replies, errors, hosts, paths and session ids in the HTML. The other formats always do
    #[arg(long)]
    full: bool,
}

/// Find a word or phrase in the topics, prompts and replies of all runs
#[derive(clap::Args)]
pub struct SearchArguments {
    /// Any part of a text, in any letter case
    text: String,
    #[command(flatten)]
    listing: ListFlags,
}

/// Delete a run from the ledger, with its transcript
#[derive(clap::Args)]
pub struct ForgetArguments {
    /// A run's id, the start of one, or `last`
    run: String,
}

#[derive(clap::Args)]
struct ListFlags {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// List everything, not only the newest 50
    #[arg(long)]
    all: bool,
}

#[derive(Clone, clap::ValueEnum)]
enum ShowFormat {
    Md,
    Json,
    Html,
    /// The summary alone, or the reply to a single send
    Summary,
}

impl ListFlags {
    fn limit(&self) -> u32 {
        if self.all { u32::MAX } else { 50 }
    }

    fn print<T: serde::Serialize>(
        &self,
        items: &[T],
        heading: &[&str],
        row: impl Fn(&T) -> Vec<String>,
        empty: &str,
    ) -> Exit {
        if self.json {
            output::print_json(&items)?;
        } else if items.is_empty() {
            output::say(empty);
        } else {
            let heading = heading.iter().map(ToString::to_string).collect();
            output::print(&output::table(
                &[heading].into_iter().chain(items.iter().map(row)).collect::<Vec<_>>(),
            ))?;
        }
        if items.len() >= self.limit() as usize {
            output::say("These are the newest; --all lists the rest.");
        }
        Ok(0)
    }
}

pub fn runs(RunsArguments { listing }: RunsArguments, home: &Home) -> Exit {
    let runs = runner::runs(&Ledger::open(home)?, listing.limit())?;
    let row = |run: &Run| {
        let topic = text::excerpt(run.topic.as_deref().unwrap_or_default(), 50);
        let state = format!("{}{}", state(run), if run.is_rehearsal() { ", a rehearsal" } else { "" });
        vec![run.id.clone(), local(run.started_at), state, text::excerpt(&run.script, 30), topic]
    };
    listing.print(&runs, &["RUN", "STARTED", "STATE", "SCRIPT", "TOPIC"], row, "There are no runs yet.")
}

fn state(run: &Run) -> String {
    match (run.ending, run.cause, &run.waiting_for[..]) {
        (Some(ending), Some(cause), _) => format!("{ending} ({cause})"),
        (Some(ending), None, _) => ending.to_string(),
        (None, _, []) => "running".into(),
        (None, _, [request, others @ ..]) => {
            let seat = request.seat.as_ref().map(|seat| format!(" for {seat}")).unwrap_or_default();
            let more =
                if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
            format!("waiting: {}{seat}: {}{more}", request.kind, text::excerpt(&request.question, 50))
        }
    }
}

pub fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn show(ShowArguments { run, format, full }: ShowArguments, home: &Home) -> Exit {
    let report = runner::look(&Ledger::open(home)?, &run)?;
    match format {
        ShowFormat::Md => output::print(&markdown::render(&report))?,
        ShowFormat::Summary => {
            output::print(&wording::result(&report).ok_or_else(|| no_summary(&report.run))?)?
        }
        ShowFormat::Json => output::print_json(&report)?,
        ShowFormat::Html => output::print(&html::render(report, full))?,
    }
    Ok(0)
}

fn no_summary(run: &Run) -> Problem {
    let why = if run.ending.is_some() {
        "has no summary and no reply"
    } else {
        "has not ended, so it has no summary yet"
    };
    Problem::new(format!("run {} {why}", run.id))
        .help(format!("`relay show {}` prints what there is", run.id))
}

pub fn search(SearchArguments { text, listing }: SearchArguments, home: &Home) -> Exit {
    let hits = Ledger::open(home)?.search(&text, listing.limit() as usize)?;
    let row = |hit: &crate::ledger::Hit| {
        vec![
            hit.run.clone(),
            local(hit.at),
            hit.seat.clone().unwrap_or_default(),
            hit.turn.map_or(hit.part.to_string(), |turn| format!("{} of turn {turn}", hit.part)),
            hit.excerpt.clone(),
        ]
    };
    listing.print(&hits, &["RUN", "TIME", "SEAT", "IN", "TEXT"], row, "Nothing was found.")
}

pub fn forget(ForgetArguments { run }: ForgetArguments, home: &Home) -> Exit {
    let run = runner::forget(&Ledger::open(home)?, &run)?;
    output::say(&format!("Deleted run {run} and its transcript. The apps keep their own copies."));
    Ok(0)
}
