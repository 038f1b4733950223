//! The order in which a run is read.

use crate::model::{Entry, Report, Turn};

pub enum OutlineItem<'a> {
    /// The start of a round.
    Round(u32),
    /// One turn, or those that ran side by side.
    Turns(&'a [Turn]),
    Entry(&'a Entry),
}

pub fn steps(report: &Report) -> Vec<OutlineItem<'_>> {
    let mut entries: Vec<&Entry> = report.entries.iter().collect();
    entries.sort_by_key(|entry| entry.after);
    let mut entries = entries.into_iter().peekable();
    let (mut steps, mut round) = (Vec::new(), None);
    for turns in report.turns.chunk_by(|one, next| one.batch.is_some() && one.batch == next.batch) {
        let first = &turns[0];
        while let Some(entry) = entries.next_if(|entry| entry.after < first.number) {
            steps.push(OutlineItem::Entry(entry));
        }
        if round.replace(first.round) != Some(first.round) {
            steps.push(OutlineItem::Round(first.round));
        }
        steps.push(OutlineItem::Turns(turns));
    }
    steps.extend(entries.map(OutlineItem::Entry));
    steps
}
