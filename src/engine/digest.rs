//! The summary that needs no model.

use crate::model::{Cause, EntryKind, Outcome, Problem, Remedy, Report, Summary, TurnState, text};

const POSITION_LENGTH: usize = 600;

/// Sums up `report` from the ledger alone. `reason` says why no seat did.
pub fn write(report: &Report, outcome: &Outcome, reason: Problem) -> Summary {
    let latest = report.last_attempts();
    let answered = latest.iter().filter(|turn| turn.answer().is_some()).count();
    let rounds = latest.iter().map(|turn| turn.round).max().unwrap_or(0);
    let mut parts = vec![format!(
        "The run ended as `{}` after {} and {}: {}.",
        outcome.ending,
        text::count(rounds as usize, "round"),
        text::count(answered, "answer"),
        text::excerpt(&outcome.reason.message, 1000),
    )];
    parts.extend(report.run.topic.iter().map(|topic| format!("Topic: {topic}")));

    let positions = report.run.seats.iter().map(|seat| {
        let last = latest
            .iter()
            .rev()
            .filter(|turn| turn.seat == seat.name)
            .find_map(|turn| Some((turn.round, turn.answer()?)));
        match last {
            Some((round, reply)) => {
                format!("{} (round {round}): {}", seat.name, text::excerpt(reply, POSITION_LENGTH))
            }
            None => format!("{}: had not answered", seat.name),
        }
    });
    parts.extend(list("Last positions", positions));

    let votes = report.entries.iter().filter_map(|entry| match &entry.kind {
        EntryKind::Vote { question, winner, .. } => {
            Some(format!("{}: {}", text::excerpt(question, 200), winner.as_deref().unwrap_or("no winner")))
        }
        _ => None,
    });
    parts.extend(list("Votes", votes));

    let open = latest.iter().filter(|turn| turn.state != TurnState::Answered).map(|turn| {
        format!(
            "{} (round {}, {}): {}",
            turn.seat,
            turn.round,
            turn.state,
            text::excerpt(&turn.instruction, 200)
        )
    });
    parts.push(list("Left unanswered", open).unwrap_or_else(|| "No prompt was left unanswered.".into()));
    // This may be the only place where it can be read.
    let at_risk = latest
        .iter()
        .rev()
        .take_while(|turn| turn.round == rounds)
        .filter(|_| outcome.cause == Some(Cause::Ledger));
    parts.extend(at_risk.filter_map(|turn| {
        Some(format!("The last reply of {}:\n{}", turn.seat, text::fenced(turn.reply.as_deref()?)))
    }));
    let remedy = match reason.remedy.map(|remedy| *remedy) {
        Some(remedy @ Remedy::Summarize { .. }) => remedy,
        _ => Remedy::Summarize { run: report.run.id.clone(), after_raising: None },
    };
    let (by, remedy) = (Summary::ENGINE.into(), (answered > 0).then_some(remedy));
    Summary { by, text: parts.join("\n\n"), reason: Some(reason.message), remedy, turn: None }
}

fn list(title: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let items: String = items.map(|item| format!("\n- {item}")).collect();
    (!items.is_empty()).then(|| format!("**{title}**\n{items}"))
}
