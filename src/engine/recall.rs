//! Telling a run of earlier ones. Private replies and rehearsals are never told.

use jiff::tz::TimeZone;

use super::{context::Context, digest, error::ActionError, record::Record};
use crate::{
    ledger::Ledger,
    model::{EntryKind, Outcome, Problem, Recalled, Run, text},
};

const MOST_FOUND: usize = 10;
/// A run may match many times, and many matches may be private.
const MOST_HITS: usize = 2000;

/// The topic and the summary of the run with this id.
pub fn of(ledger: &Ledger, id: &str) -> Result<Recalled, Problem> {
    let (mut report, plan) = (ledger.report(id)?, ledger.plan(id)?);
    let refusal =
        |why: &str| Problem::new(format!("run {id} cannot be recalled: {why}")).help("name another run");
    let ending = report.run.ending.ok_or_else(|| refusal("it has not ended"))?;
    if plan.stand_ins.is_some() {
        return Err(refusal("it was a rehearsal"));
    }
    report.turns.retain(|turn| !report.run.is_private(&turn.seat));
    report.run.seats.retain(|seat| !seat.options.private);
    let summary = match report.summary.take() {
        Some(summary) if !summary.is_digest() => summary.text,
        // A digest quotes every seat, and its reason may too.
        Some(_) => {
            digest::write(
                &report,
                &Outcome::new(ending, Problem::new("no seat summed it up")),
                Problem::new(""),
            )
            .text
        }
        None => report.turns.iter().filter_map(|turn| turn.answer()).collect::<Vec<_>>().join("\n\n"),
    };
    let topic = plan.topic().map_or(report.run.script, Into::into);
    let date = report.run.started_at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d").to_string();
    if summary.is_empty() {
        Err(refusal("it has no answer"))
    } else {
        Ok(Recalled { run: id.into(), topic, date, summary })
    }
}

/// A script's calls of `recall`.
#[derive(Default)]
pub(super) struct Recalls {
    calls: u32,
}

impl Recalls {
    /// The ended runs that match `query`, newest first.
    pub fn find(
        &mut self,
        context: &Context,
        record: &mut Record,
        query: &str,
    ) -> Result<Vec<Recalled>, ActionError> {
        let (ledger, failed) = (&context.ledger, |problem| context.write_failed(problem));
        let query = record.entry_text(query)?;
        self.calls += 1;
        let found = match ledger.recalled(&context.run, self.calls).map_err(failed)? {
            Some(found) => found,
            None => {
                let found = search(ledger, &query).map_err(ActionError::Misuse)?;
                ledger.save_recalled(&context.run, self.calls, &found).map_err(failed)?;
                found
            }
        };
        let runs: String = found.iter().map(|each| format!(" {}", each.run)).collect();
        let text = format!(
            "Recalled {} for \"{}\".{runs}",
            text::count(found.len(), "run"),
            text::excerpt(&query, 200)
        );
        record.enter(EntryKind::Note { text })?;
        Ok(found)
    }
}

fn search(ledger: &Ledger, query: &str) -> Result<Vec<Recalled>, Problem> {
    let mut runs: Vec<Run> = Vec::new();
    for hit in ledger.search(query, MOST_HITS)? {
        if runs.iter().all(|run| run.id != hit.run) {
            let run = ledger.run(&hit.run)?;
            runs.extend(
                (!run.is_rehearsal() && !hit.seat.is_some_and(|seat| run.is_private(&seat))).then_some(run),
            );
        }
    }
    runs.sort_by_key(|run| std::cmp::Reverse(run.started_at));
    Ok(runs.iter().filter_map(|run| of(ledger, &run.id).ok()).take(MOST_FOUND).collect())
}
