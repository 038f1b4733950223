//! The runs that a follow-up continues, and what each seat remembers of them.

use std::sync::Arc;

use crate::{
    ledger::Ledger,
    model::{Attachment, EntryKind, Exchange, Job, Plan, Problem, Report, RouteKind, Seat, Turn},
};

/// Oldest first. A run that is no follow-up has none.
pub struct EarlierRuns(Vec<(Plan, Report)>);

/// Whether a route can be put back in its earlier conversation. A window or a person may have moved on to another,
/// so those start anew, and are told what was said.
pub fn remembers(route: RouteKind) -> bool {
    matches!(route, RouteKind::Api | RouteKind::Agent | RouteKind::Command | RouteKind::StandIn)
}

impl EarlierRuns {
    pub fn load(ledger: &Ledger, plan: &Plan) -> Result<Self, Problem> {
        let Job::FollowUp { run, .. } = &plan.job else { return Ok(Self(Vec::new())) };
        let (mut runs, mut next) = (Vec::new(), Some(ledger.find_run(run)?));
        while let Some(run) = next {
            let report = ledger.report(&run)?;
            // What came before a forgotten run is lost with it.
            next = report.run.continues.as_ref().and_then(|earlier| ledger.find_run(earlier).ok());
            runs.insert(0, (ledger.plan(&run)?, report));
        }
        Ok(Self(runs))
    }

    /// Agents find a session by its folder, which is that of the run that began it.
    pub fn first_run(&self) -> Option<&String> {
        self.0.first().map(|(_, report)| &report.run.id)
    }

    pub fn seats(&self) -> &[Seat] {
        self.0.last().map_or(&[], |(_, report)| &report.run.seats)
    }

    pub fn summarizer(&self) -> Option<&str> {
        self.0.iter().rev().find_map(|(_, report)| Some(&*report.summary.as_ref()?.turn.as_ref()?.seat))
    }

    pub fn files(&self) -> impl Iterator<Item = &Attachment> {
        self.0.iter().flat_map(|(plan, _)| &plan.files)
    }

    pub fn session(&self, seat: &str) -> Option<String> {
        let turns = self.0.iter().flat_map(|(_, report)| turns(report));
        turns.filter(|turn| turn.seat == seat).filter_map(|turn| turn.facts.session.clone()).last()
    }

    pub fn history(&self, seat: &str) -> Vec<Exchange> {
        let (mut history, mut media) = (Vec::new(), Vec::new());
        for (plan, report) in &self.0 {
            media.extend(plan.files.iter().filter(|file| !file.is_text()).cloned());
            for turn in turns(report).filter(|turn| turn.seat == seat) {
                let exchange = |reply: &str| Exchange {
                    prompt: turn.prompt.clone(),
                    media: std::mem::take(&mut media),
                    reply: reply.into(),
                };
                history.extend(turn.answer().map(exchange));
            }
        }
        history
    }

    /// All that was said, each text under its label, without what stands in the seat's `history`.
    pub fn news(&self, seat: &str, history: &[Exchange]) -> Vec<(String, Arc<str>)> {
        let prompts: Vec<String> = history.iter().map(|exchange| exchange.prompt.to_string()).collect();
        let mut said: Vec<(String, &str)> = Vec::new();
        for (plan, report) in &self.0 {
            match &plan.job {
                Job::FollowUp { text, .. } => said.push(("An earlier question".into(), text)),
                Job::Send(send) => said.push(("An earlier question".into(), &send.text)),
                Job::Script { .. } => {}
            }
            let is_private =
                |name: &str| report.run.seats.iter().any(|each| each.name == name && each.options.private);
            for turn in &report.turns {
                let is_told = if turn.seat == seat { history.is_empty() } else { !is_private(&turn.seat) };
                let label = format!(
                    "{}{} (earlier, round {})",
                    turn.seat,
                    if turn.seat == seat { ", which is you" } else { "" },
                    turn.round
                );
                said.extend(turn.answer().filter(|_| is_told).map(|reply| (label, reply)));
            }
            for entry in &report.entries {
                if let EntryKind::Remark { text } = &entry.kind {
                    said.push(("An earlier remark by the person in charge".into(), text));
                }
            }
            let summary = report
                .summary
                .iter()
                .filter(|summary| summary.reason.is_none() && (summary.by != seat || history.is_empty()));
            said.extend(
                summary.map(|summary| (format!("{} (the earlier summary)", summary.by), &*summary.text)),
            );
        }
        // A prompt holds a text whole, or on lines of its own.
        let has_had = |text: &str| {
            prompts.iter().any(|prompt| prompt.ends_with(text) || prompt.contains(&format!("\n{text}\n")))
        };
        said.into_iter()
            .filter(|(_, text)| !has_had(text))
            .map(|(label, text)| (label, text.into()))
            .collect()
    }
}

fn turns(report: &Report) -> impl Iterator<Item = &Turn> {
    report.turns.iter().chain(report.summary.iter().flat_map(|summary| &summary.turn))
}
