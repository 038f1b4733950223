//! The runs that a follow-up continues, and what each seat remembers of them.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use crate::{
    ledger::Ledger,
    model::{Attachment, EntryKind, Exchange, Job, PartKind, Plan, Problem, Report, RouteKind, Seat, Turn},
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
        self.0.iter().rev().find_map(|(_, report)| Some(&*report.summary_turn()?.seat))
    }

    pub fn files(&self) -> impl Iterator<Item = &Attachment> {
        self.0.iter().flat_map(|(plan, _)| &plan.files)
    }

    pub fn session(&self, seat: &str) -> Option<String> {
        self.turns_of(seat).filter_map(|turn| turn.facts.session.clone()).last()
    }

    pub fn has_answered(&self, seat: &str) -> bool {
        self.turns_of(seat).any(|turn| turn.answer().is_some())
    }

    fn turns_of(&self, seat: &str) -> impl Iterator<Item = &Turn> {
        self.0.iter().flat_map(|(_, report)| report.every_turn()).filter(move |turn| turn.seat == seat)
    }

    pub fn history(&self, seat: &str) -> Vec<Exchange> {
        let (mut history, mut media) = (Vec::new(), Vec::new());
        for (plan, report) in &self.0 {
            media.extend(plan.files.iter().filter(|file| !file.is_text()).cloned());
            for turn in report.every_turn().filter(|turn| turn.seat == seat) {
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
        let mut said: Vec<(String, &str)> = Vec::new();
        for (plan, report) in &self.0 {
            said.extend(plan.job.question().map(|text| ("An earlier question".into(), text)));
            for turn in &report.turns {
                let is_told =
                    if turn.seat == seat { history.is_empty() } else { !report.run.is_private(&turn.seat) };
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
                .filter(|summary| !summary.is_digest() && (summary.by != seat || history.is_empty()));
            said.extend(
                summary.map(|summary| (format!("{} (the earlier summary)", summary.by), &*summary.text)),
            );
        }
        let mut told = ToldTexts::in_prompts(history);
        said.into_iter()
            .filter(|(_, text)| !told.take(text))
            .map(|(label, text)| (label, text.into()))
            .collect()
    }
}

/// What a seat's earlier prompts held.
#[derive(Default)]
struct ToldTexts<'a> {
    /// How often each was quoted, since seats may say the same twice.
    quoted: HashMap<&'a str, usize>,
    /// Instructions and whole prompts, in which a script may have put any reply.
    written: HashSet<&'a str>,
}

impl<'a> ToldTexts<'a> {
    fn in_prompts(history: &'a [Exchange]) -> Self {
        let mut told = Self::default();
        for part in history.iter().flat_map(|exchange| &exchange.prompt.parts) {
            match part.kind {
                PartKind::Quote | PartKind::Remark => *told.quoted.entry(&part.text).or_default() += 1,
                PartKind::Instruction | PartKind::Whole => drop(told.written.insert(&part.text)),
                PartKind::Relay | PartKind::Role | PartKind::Topic | PartKind::File => {}
            }
        }
        told
    }

    /// Whether the seat was told `text`, using up one quote of it.
    fn take(&mut self, text: &str) -> bool {
        if let Some(times @ 1..) = self.quoted.get_mut(text) {
            *times -= 1;
            return true;
        }
        let (first, middle) = (format!("{text}\n"), format!("\n{text}\n"));
        self.written.iter().any(|own| own.ends_with(text) || own.starts_with(&first) || own.contains(&middle))
    }
}
