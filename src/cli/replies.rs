//! The file that `--replies` names.

use std::{collections::BTreeMap, iter, path::Path};

use jsonc_parser::{Scanner, ScannerOptions, parse_to_serde_value, tokens::Token};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    config::{Document, parse_options},
    model::{EntryKind, Place, Problem, Report, Scripted, StandIns, Status, TurnState, text},
};

/// A past run's JSON repeats each reply in a prompt, so it may be larger than an input.
const LIMIT: u64 = 8 * text::INPUT_BYTES;
/// The most replies, approvals and fields of replies in a file that is not a past run's.
const MOST_ENTRIES: usize = 100_000;
/// No past run has as many values within [`LIMIT`].
const MOST_RECORDED: usize = 5_000_000;

/// What tells a past run's JSON from a file of replies, where `run` could only be a seat with a list.
#[derive(Deserialize)]
struct PastRun {
    #[serde(rename = "run")]
    _id: String,
}

pub fn read(path: &Path) -> Result<StandIns, Problem> {
    let (name, source) = (path.display().to_string(), text::read(path, LIMIT)?);
    let is_past_run = parse_to_serde_value::<PastRun>(&source, &parse_options()).is_ok();
    // Each entry takes many times its size in memory, however short it is, so they are counted first.
    let (most, in_words) = if is_past_run { (MOST_RECORDED, "5,000,000") } else { (MOST_ENTRIES, "100,000") };
    let mut scanner = Scanner::new(&source, &ScannerOptions::default());
    let mut commas = iter::from_fn(|| scanner.scan().ok()?).filter(|token| *token == Token::Comma);
    if source.len() > most && commas.nth(most - 1).is_some() {
        return Err(Problem::new(format!("{name} has more than {in_words} entries"))
            .help("keep only the replies that the run will ask for"));
    }
    if is_past_run {
        return parse_to_serde_value(&source, &parse_options()).map(from_run).map_err(|error| {
            Problem::new(format!("this is not a whole run: {}", error.kind()))
                .at(Place::of_offset(&name, &source, error.range().start))
                .help("save it again with `relay show RUN --format json`")
        });
    }
    let document = Document::parse(name, source)?;
    let (mut seats, mut approvals) = (BTreeMap::new(), Vec::new());
    for (name, answers) in document.value.as_object().into_iter().flatten() {
        let keys = &[name.as_str()];
        if name == "approve" {
            approvals = document.extract(keys, answers)?;
            continue;
        }
        let replies = document.extract::<Vec<Value>>(keys, answers)?.into_iter().map(|answer| match answer {
            Value::String(text) => Ok(Scripted { text, ..Scripted::default() }),
            other => document.extract(keys, &other),
        });
        seats.insert(name.clone(), replies.collect::<Result<_, _>>()?);
    }
    Ok(StandIns::Replies { seats, approvals, seed: None })
}

fn from_run(report: Report) -> StandIns {
    let mut seats = BTreeMap::<String, Vec<Scripted>>::new();
    for turn in report.last_attempts().into_iter().chain(report.summary_turn()).cloned() {
        let plain = Scripted { instruction: Some(turn.instruction), ..Scripted::default() };
        let (text, exit_code) = (turn.reply.unwrap_or_default(), turn.facts.exit_code);
        seats.entry(turn.seat).or_default().push(match turn.state {
            TurnState::Answered => {
                Scripted { text, status: turn.status.unwrap_or_default(), exit_code, ..plain }
            }
            TurnState::Skipped => Scripted { status: Status::Skipped, ..plain },
            TurnState::Partial => Scripted { partial: Some(text), ..plain },
            state => {
                Scripted { error: Some(turn.problem.unwrap_or(format!("the turn was `{state}`"))), ..plain }
            }
        });
    }
    let approvals = report.entries.iter().filter_map(|entry| match entry.kind {
        EntryKind::Approval { approved, .. } => Some(approved),
        _ => None,
    });
    StandIns::Replies { seats, approvals: approvals.collect(), seed: Some(report.seed) }
}
