//! The Markdown transcript. Only relay writes headings, so a heading always tells who speaks below it.
//!
//! Prompts repeat the replies before them. They stand at the end, so that the file reads straight through
//! in a terminal or an editor, where nothing is folded.

mod escape;

use escape::{literal, prose, sentence, verbatim};

use super::{
    outline::{self, OutlineItem},
    quotes::QuotedReplies,
    wording,
};
use crate::model::{Entry, EntryKind, Report, Run, Summary, Turn, text};

/// The whole transcript.
pub fn render(report: &Report) -> String {
    let mut page = opening(&report.run, &wording::totals(report));
    page.extend(wording::long_topic(report).map(|topic| format!("## Topic\n\n{}", prose(topic))));
    page += &waiting(&report.run);
    page.extend(report.summary.as_ref().map(summary));
    page += &seats(&report.run);
    for step in outline::steps(report) {
        match step {
            OutlineItem::Round(number) => page += &round(number),
            OutlineItem::Turns(turns) => page.extend(turns.iter().map(|each| turn(each, false))),
            OutlineItem::Entry(each) => page += &entry(each),
        }
    }
    page += &requests(report);
    page += &prompts(report);
    page.truncate(page.trim_end().len() + 1);
    page
}

/// The start of a live run's transcript, to which turns and entries are appended as they come.
pub fn heading(run: &Run) -> String {
    opening(run, &[]) + seats(run).as_str()
}

pub fn turn(turn: &Turn, opens_round: bool) -> String {
    let round = if opens_round { round(turn.round) } else { String::new() };
    format!("{round}### {}\n\n{}", speaker(turn), said(turn))
}

pub fn entry(entry: &Entry) -> String {
    match &entry.kind {
        EntryKind::Note { text } => format!("#### Note\n\n{}", prose(text)),
        EntryKind::Notice { text } => format!("#### Notice from relay\n\n{}", prose(text)),
        EntryKind::Remark { text } => format!("#### Your remark\n\n{}", prose(text)),
        EntryKind::Approval { question, approved } => {
            format!("#### {}\n\n{}", wording::verdict(*approved), prose(question))
        }
        EntryKind::Vote { question, ballots, winner } => {
            let rows = ballots.iter().map(|(seat, choice)| {
                [literal(seat), choice.as_deref().map_or("*abstained*".into(), literal)]
            });
            let result = literal(&wording::vote_result(winner, ballots));
            format!("#### Vote: {result}\n\n{}{}", prose(question), table(["Seat", "Choice"], rows))
        }
        EntryKind::Ranking { criterion, places, abstained, ballots } => {
            let rows = places.iter().map(|(seat, score)| {
                [wording::place(places, *score).to_string(), literal(seat), format!("{score:.2}")]
            });
            let mut block = format!("#### Ranking\n\n{}", prose(criterion));
            if wording::is_ranked(places, ballots) {
                block += &table(["Place", "Reply by", "Score"], rows);
            }
            block.extend(
                wording::ballots(places, abstained, ballots).iter().map(|line| literal(line) + "\n\n"),
            );
            block
        }
    }
}

fn opening(run: &Run, totals: &[String]) -> String {
    let rehearsal = if run.is_rehearsal() { " (a rehearsal)" } else { "" };
    let standing = format!("**{}**{rehearsal}", wording::standing(run));
    let standing = match wording::reason(run) {
        Some(reason) => sentence(&format!("{standing}: {reason}")),
        None => standing + "\n\n",
    };
    let given = run
        .continues
        .iter()
        .map(|earlier| format!("A follow-up to run {earlier}"))
        .chain(wording::files(run));
    let standing = given.fold(standing, |opening, line| opening + literal(&line).as_str() + "\n\n");
    let identity = [format!("Run {}", run.id), run.script.clone(), wording::moment(run.started_at)];
    format!("# {}\n\n{standing}{}\n\n", literal(&wording::title(run)), dotted(&[&identity, totals].concat()))
}

fn waiting(run: &Run) -> String {
    let mut section = String::new();
    for request in &run.waiting_for {
        let seat = request.seat.as_deref().map(|seat| format!(" ({})", literal(seat))).unwrap_or_default();
        section += &format!("## Waiting for {}{seat}\n\n", wording::need(request).to_lowercase());
        section += &prose(&request.question);
        if let Some(prompt) = &request.prompt {
            section += &format!("The prompt:\n\n{}\n\n", text::fenced(&text::printable(prompt)));
        }
        section += &format!("To answer:\n\n{}", verbatim(&wording::commands(run, request)));
    }
    section
}

pub fn summary(summary: &Summary) -> String {
    let text = prose(&summary.text);
    if !summary.is_digest() {
        let margin = summary.turn.as_ref().map(margin).unwrap_or_default();
        return format!("## Summary by {}\n\n{margin}{text}", literal(&summary.by));
    }
    let attempt = |turn| format!("### {} was asked to sum up\n\n{}", speaker(turn), said(turn));
    let attempt = summary.turn.as_ref().map(attempt).unwrap_or_default();
    format!("## Digest\n\n{}{text}{attempt}", sentence(&format!("> {}", wording::digest_reason(summary))))
}

fn seats(run: &Run) -> String {
    let lines = run.seats.iter().map(|seat| {
        let app = [seat.app.clone()];
        format!(
            "- **{}**: {}\n",
            literal(&seat.name),
            dotted(&[&app[..], &wording::seat_terms(seat)].concat())
        )
    });
    section("Seats", lines.collect())
}

fn round(number: u32) -> String {
    format!("## Round {number}\n\n")
}

fn speaker(turn: &Turn) -> String {
    format!("{} · {}", literal(&turn.seat), literal(&turn.app))
}

fn said(turn: &Turn) -> String {
    margin(turn) + turn.reply.as_deref().map(prose).unwrap_or_default().as_str()
}

/// What relay has to say of a turn. It comes first, so that a cut-off reply is read as one.
fn margin(turn: &Turn) -> String {
    let facts = wording::facts(turn);
    let facts = if facts.is_empty() { String::new() } else { format!("*{}*\n\n", dotted(&facts)) };
    let caveat = wording::caveat(turn).map(|(label, meaning)| format!("> **{label}.** {meaning}"));
    let remarks = wording::remarks(turn).into_iter().map(|remark| format!("> relay: {remark}"));
    caveat.into_iter().chain(remarks).fold(facts, |margin, line| margin + sentence(&line).as_str())
}

fn requests(report: &Report) -> String {
    let lines = report.requests.iter().filter_map(|request| {
        let (question, settlement) = (text::excerpt(&request.question, 200), wording::settlement(request)?);
        Some(format!("- Request {}: {} — {}\n", request.id, literal(&question), literal(&settlement)))
    });
    section("Requests", lines.collect())
}

fn prompts(report: &Report) -> String {
    let rounds = report.turns.iter().map(|turn| (format!("Round {}", turn.round), turn));
    let all = rounds.chain(report.summary_turn().map(|turn| ("Summary".into(), turn)));
    let (mut body, quotes) = (String::new(), QuotedReplies::of(&report.turns));
    for (part, turn) in all {
        body += &format!("**{part}, {}** — {}\n\n", speaker(turn), dotted(&wording::destination(turn)));
        body += &verbatim(&quotes.shorten(&turn.prompt));
        if let Some(planned) = &turn.planned_prompt {
            body += &format!("As relay pasted it, before it was edited:\n\n{}", verbatim(planned));
        }
    }
    if !body.is_empty() {
        body =
            format!("<details>\n<summary>What exactly was sent to which app</summary>\n\n{body}</details>\n");
    }
    section("Prompts", body)
}

fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("## {title}\n\n{body}\n") }
}

fn dotted(parts: &[String]) -> String {
    literal(&parts.join(" · "))
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("| {} |\n|{}\n{rows}\n", header.join(" | "), "---|".repeat(N))
}
