//! A run with only what is safe to pass on: what was said openly, and how the run went.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::{Cause, EntryKind, Facts, Message, Report, RequestKind, Turn};

const LEFT_OUT: &str = "(left out)";

/// A word that holds an address, or a path that starts at a root or a home folder.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(^|[\s(`"'=])(\w+://|~?/|[A-Za-z]:[\\/]|\\\\)[^\s`"')]+"#).expect("the pattern is valid")
});

/// What must not appear in the texts that stay.
struct Withheld {
    private_seats: Vec<String>,
    private_replies: Vec<String>,
    /// Hosts, folders and session ids, longest first.
    names: Vec<String>,
}

/// Takes out private replies, and everything that tells of the machine or its accounts. An error can quote
/// anything, so only the fact that there was one stays.
pub fn shareable(mut report: Report) -> Report {
    let withheld = Withheld::of(&report);
    let run = &mut report.run;
    run.script = run.script.rsplit(['/', '\\']).next().unwrap_or_default().into();
    run.seats.iter_mut().for_each(|seat| seat.options.dir = None);
    run.waiting_for.retain(|request| request.kind == RequestKind::Approve);
    run.waiting_for.iter_mut().for_each(|request| withheld.mask_scripted(&mut request.question));
    run.reason = match run.cause {
        None | Some(Cause::Assertion) => run.problem.take().map(|problem| problem.message),
        Some(_) => None,
    };
    let mask = if run.cause.is_some() { Withheld::mask_scripted } else { Withheld::mask };
    run.reason.iter_mut().for_each(|reason| mask(&withheld, reason));
    report.requests.clear();
    for entry in &mut report.entries {
        match &mut entry.kind {
            EntryKind::Notice { text } | EntryKind::Remark { text } => withheld.mask(text),
            EntryKind::Note { text }
            | EntryKind::Approval { question: text, .. }
            | EntryKind::Ranking { criterion: text, .. } => withheld.mask_scripted(text),
            EntryKind::Vote { question, ballots, .. } => {
                withheld.mask_scripted(question);
                let private = ballots.iter_mut().filter(|(seat, _)| withheld.private_seats.contains(seat));
                private.for_each(|(_, choice)| *choice = Some(LEFT_OUT.into()));
            }
        }
    }
    report.turns.iter_mut().for_each(|turn| withheld.strip(turn));
    if let Some(summary) = &mut report.summary {
        summary.turn.iter_mut().for_each(|turn| withheld.strip(turn));
        if summary.is_digest() {
            summary.text = withheld.digest(&summary.text);
            summary.reason = summary.reason.as_ref().map(|_| "no seat wrote a summary".into());
        }
    }
    report
}

impl Withheld {
    fn of(report: &Report) -> Self {
        let private = report.run.seats.iter().filter(|seat| seat.options.private);
        let private_seats: Vec<String> = private.map(|seat| seat.name.clone()).collect();
        let private_turns = report.turns.iter().filter(|turn| private_seats.contains(&turn.seat));
        let replies = private_turns.filter_map(|turn| turn.reply.as_deref()).map(str::trim);
        let names = report
            .every_turn()
            .flat_map(|Turn { facts, .. }| [&facts.host, &facts.folder, &facts.session])
            .flatten();
        let mut names: Vec<String> = names.filter(|name| name.len() > 1).cloned().collect();
        names.sort_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
        names.dedup();
        let private_replies = replies.filter(|reply| !reply.is_empty()).map(String::from).collect();
        Self { private_seats, private_replies, names }
    }

    /// A script can put any part of a private reply into its own words.
    fn mask_scripted(&self, text: &mut String) {
        if !self.private_replies.is_empty() {
            *text = LEFT_OUT.into();
        }
        self.mask(text);
    }

    fn mask(&self, text: &mut String) {
        if self.private_replies.iter().any(|reply| text.contains(reply)) {
            *text = LEFT_OUT.into();
        }
        let unnamed = self.names.iter().fold(std::mem::take(text), |text, name| text.replace(name, "…"));
        *text = PLACE.replace_all(&unnamed, "$1…").into_owned();
    }

    fn strip(&self, turn: &mut Turn) {
        let Facts { model, effort, usage, exit_code, access_enforced, .. } = std::mem::take(&mut turn.facts);
        turn.facts = Facts { model, effort, usage, exit_code, access_enforced, ..Facts::default() };
        (turn.problem, turn.planned_prompt) = (None, None);
        turn.milestones.clear();
        turn.notes.iter_mut().for_each(|note| self.mask(note));
        // A script can put a private reply into any prompt, in any form.
        if !self.private_replies.is_empty() {
            turn.prompt = Message::from(LEFT_OUT);
        }
        if self.private_seats.contains(&turn.seat) {
            (turn.reply, turn.choice) = (None, None);
            turn.notes = vec!["A private reply is left out of this file.".into()];
        }
    }

    /// A digest opens with why the run ended. The rest quotes replies and prompts, private ones among them.
    fn digest(&self, text: &str) -> String {
        let rest = text.split_once("\n\n").filter(|_| self.private_replies.is_empty());
        rest.map_or("It quotes a private reply, so it is left out of this file.", |(_, rest)| rest).into()
    }
}
