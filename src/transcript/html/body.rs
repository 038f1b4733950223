//! The summary, the seats and the rounds of a run, rendered again only where they have changed.

use askama::Template;

use super::{
    names::{anchor, hue},
    part::HtmlPart,
    prose::{language, message, prose},
    timeline::{self, Lane},
};
use crate::{
    model::{Entry, EntryKind, Report, Request, Run, Summary, Turn, text},
    transcript::{
        outline::{self, OutlineItem},
        quotes::QuotedReplies,
        wording,
    },
};

/// What was rendered last time.
#[derive(Default)]
pub struct RunBody {
    run: Option<Run>,
    seats: Option<HtmlPart>,
    /// One for each step of the outline.
    steps: Vec<HtmlPart>,
    /// The answered requests, and how many they were.
    settled: Option<(usize, HtmlPart)>,
}

impl RunBody {
    /// `drafts` holds what each seat with a turn in flight has written. The turns and entries before the turn
    /// numbered `changed_from`, or all if there is none, are as they were in the last call.
    pub fn parts(
        &mut self,
        report: &Report,
        drafts: &[(String, String)],
        changed_from: Option<u32>,
    ) -> Vec<HtmlPart> {
        let run = &report.run;
        if self.run.as_ref().is_none_or(|last| last.seats != run.seats || last.ended_at != run.ended_at) {
            *self = Self { run: Some(run.clone()), ..Self::default() };
        }
        let (mut parts, quotes) = (Vec::new(), &QuotedReplies::of(&report.turns));
        parts.extend(
            report
                .summary
                .as_ref()
                .map(|summary| HtmlPart::new("summary", SummaryCard { run, summary, quotes })),
        );
        if !run.seats.is_empty() {
            self.seats.take_if(|_| changed_from.is_some() || run.ending.is_some());
            let render = || HtmlPart::new("seats", SeatTable { run, lanes: timeline::lanes(report) });
            parts.push(self.seats.get_or_insert_with(render).clone());
        }
        self.render_steps(report, drafts, quotes, changed_from.unwrap_or(u32::MAX));
        parts.extend_from_slice(&self.steps);
        // The summary's turn joins the report only when the run ends.
        let is_in_a_round = |seat: &str| {
            run.waiting_for.iter().any(|request| request.seat.as_deref() == Some(seat))
                || report.turns.iter().rev().any(|turn| turn.state.is_open() && turn.seat == seat)
        };
        if let Some((seat, draft)) = drafts.iter().find(|(seat, _)| !is_in_a_round(seat.as_str())) {
            parts.push(HtmlPart::new("summing-up", SummingUp { run, seat, draft }));
        }
        let answered = report.requests.iter().filter(|request| request.answered.is_some()).count();
        if answered > 0 {
            self.settled.take_if(|(count, _)| *count != answered);
            let render =
                || (answered, HtmlPart::new("requests", AnsweredRequests { requests: &report.requests }));
            parts.push(self.settled.get_or_insert_with(render).1.clone());
        }
        parts
    }

    fn render_steps(
        &mut self,
        report: &Report,
        drafts: &[(String, String)],
        quotes: &QuotedReplies,
        changed_from: u32,
    ) {
        let (run, steps) = (&report.run, outline::steps(report));
        // A turn in flight shows its seat's draft, which changes by itself.
        let is_as_before = |step: &&OutlineItem| match step {
            OutlineItem::Round(_) => true,
            OutlineItem::Turns(turns) => {
                turns.iter().all(|turn| turn.number < changed_from && !turn.state.is_open())
            }
            OutlineItem::Entry(entry) => entry.after < changed_from,
        };
        let unchanged = &steps[..steps.iter().take_while(is_as_before).count()];
        // A round's rule is new when its first turn is.
        self.steps
            .truncate(unchanged.len() - usize::from(matches!(unchanged.last(), Some(OutlineItem::Round(_)))));
        let (kept, fresh) = steps.split_at(self.steps.len());
        let mut entries = kept.iter().filter(|step| matches!(step, OutlineItem::Entry(_))).count();
        self.steps.extend(fresh.iter().map(|step| match step {
            OutlineItem::Round(number) => rule(&format!("Round {number}")),
            OutlineItem::Turns(turns) => {
                HtmlPart::new(format!("at-{}", anchor(&turns[0])), TurnCards { run, turns, drafts, quotes })
            }
            OutlineItem::Entry(entry) => {
                entries += 1;
                HtmlPart::new(format!("entry-{entries}"), EntryCard { run, entry })
            }
        }));
    }
}

/// A line across the page that names what follows. `Round 2` has the id `round-2`.
pub fn rule(name: &str) -> HtmlPart {
    HtmlPart::new(name.to_lowercase().replace(' ', "-"), Rule { name })
}

#[derive(Template)]
#[template(path = "transcript/html/summary.html")]
struct SummaryCard<'a> {
    run: &'a Run,
    summary: &'a Summary,
    quotes: &'a QuotedReplies<'a>,
}

#[derive(Template)]
#[template(path = "transcript/html/summing_up.html")]
struct SummingUp<'a> {
    run: &'a Run,
    seat: &'a str,
    draft: &'a str,
}

#[derive(Template)]
#[template(path = "transcript/html/seats.html")]
struct SeatTable<'a> {
    run: &'a Run,
    lanes: Vec<Lane<'a>>,
}

#[derive(Template)]
#[template(ext = "html", source = r#"<h2 class="rule">{{ name }}</h2>"#)]
struct Rule<'a> {
    name: &'a str,
}

#[derive(Template)]
#[template(path = "transcript/html/turns.html")]
struct TurnCards<'a> {
    run: &'a Run,
    turns: &'a [Turn],
    quotes: &'a QuotedReplies<'a>,
    drafts: &'a [(String, String)],
}

impl TurnCards<'_> {
    fn is_private(&self, turn: &Turn) -> bool {
        self.run.seats.iter().any(|seat| seat.name == turn.seat && seat.options.private)
    }

    fn draft(&self, turn: &Turn) -> Option<&str> {
        let (_, draft) = self.drafts.iter().find(|(seat, _)| turn.state.is_open() && *seat == turn.seat)?;
        Some(draft)
    }
}

#[derive(Template)]
#[template(path = "transcript/html/entry.html")]
struct EntryCard<'a> {
    run: &'a Run,
    entry: &'a Entry,
}

#[derive(Template)]
#[template(path = "transcript/html/settled.html")]
struct AnsweredRequests<'a> {
    requests: &'a [Request],
}
