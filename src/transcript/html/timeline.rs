//! Who took how long: a lane for each seat, with a bar for each of its turns.

use jiff::Timestamp;

use super::names::anchor;
use crate::{
    model::{Report, Seat, Turn, Usage},
    transcript::wording,
};

/// The narrowest that a bar is drawn, in percent.
const SLIVER: f64 = 0.5;
/// The most bars that a lane can tell apart.
const MOST_BARS: usize = 100;

pub struct Lane<'a> {
    pub seat: &'a Seat,
    pub bars: Vec<Bar<'a>>,
}

#[derive(Clone)]
pub struct Bar<'a> {
    pub turn: &'a Turn,
    pub is_summary: bool,
    /// The round of the last turn that it stands for.
    last_round: u32,
    /// In percent of the lane.
    pub start: f64,
    pub width: f64,
}

pub fn lanes(report: &Report) -> Vec<Lane<'_>> {
    let mut lanes: Vec<_> = report.run.seats.iter().map(|seat| Lane { seat, bars: Vec::new() }).collect();
    for bar in bars(report) {
        if let Some(lane) = lanes.iter_mut().find(|lane| lane.seat.name == bar.turn.seat) {
            lane.bars.push(bar);
        }
    }
    lanes
}

/// Time in which no seat worked is left out, or a night between a stop and a resume would squeeze all else away.
fn bars(report: &Report) -> Vec<Bar<'_>> {
    let mut bars: Vec<_> = report
        .every_turn()
        .enumerate()
        .map(|(index, turn)| Bar {
            turn,
            is_summary: index == report.turns.len(),
            last_round: turn.round,
            start: 0.0,
            width: 0.0,
        })
        .collect();
    bars.sort_by_key(|bar| bar.turn.started_at);
    let (mut length, mut busy_until) = (0.0_f64, Timestamp::MIN);
    for bar in &mut bars {
        let overlap = busy_until.duration_since(bar.turn.started_at).as_secs_f64().max(0.0);
        (bar.start, bar.width) = (length - overlap, bar.turn.seconds().unwrap_or(0.0).max(0.0));
        length = length.max(bar.start + bar.width);
        busy_until = busy_until.max(bar.turn.ended_at.unwrap_or(bar.turn.started_at));
    }
    let scale = if length > 0.0 { (100.0 - SLIVER) / length } else { 0.0 };
    for bar in &mut bars {
        (bar.start, bar.width) = (bar.start * scale, (bar.width * scale).max(SLIVER));
    }
    bars
}

impl Lane<'_> {
    /// The bars to draw. In a crowded lane, one stands for the turns that began close together and ended alike.
    pub fn drawn(&self) -> Vec<Bar<'_>> {
        let mut bars = self.bars.clone();
        if bars.len() > MOST_BARS {
            bars.dedup_by(|next, bar| {
                let is_alike = next.turn.state == bar.turn.state && next.is_summary == bar.is_summary;
                let joins = is_alike && next.start - bar.start < 100.0 / MOST_BARS as f64;
                if joins {
                    (bar.width, bar.last_round) = (next.start + next.width - bar.start, next.last_round);
                }
                joins
            });
        }
        bars
    }

    pub fn models(&self) -> Vec<&str> {
        let mut models: Vec<_> =
            self.bars.iter().filter_map(|bar| bar.turn.facts.model.observed.as_deref()).collect();
        models.sort();
        models.dedup();
        models
    }

    /// The seat's time, tokens and cost.
    pub fn totals(&self) -> [String; 3] {
        let turns = self.bars.iter().map(|bar| bar.turn);
        let seconds = turns.clone().filter_map(Turn::seconds).reduce(|total, seconds| total + seconds);
        let usage = Usage::total(turns.map(|turn| turn.facts.usage));
        let totals =
            [seconds.map(wording::duration), wording::token_count(&usage), usage.cost.map(wording::dollars)];
        totals.map(|total| total.unwrap_or_else(|| if seconds.is_some() { "unknown" } else { "–" }.into()))
    }
}

impl Bar<'_> {
    pub fn anchor(&self) -> String {
        if self.is_summary { "summary".into() } else { anchor(self.turn) }
    }

    pub fn label(&self) -> String {
        if self.last_round != self.turn.round {
            return format!("Rounds {} to {}: {}", self.turn.round, self.last_round, self.turn.state);
        }
        let part = if self.is_summary { "Summary".into() } else { format!("Round {}", self.turn.round) };
        let time = self.turn.seconds().map(|seconds| format!(" in {}", wording::duration(seconds)));
        format!("{part}: {}{}", self.turn.state, time.unwrap_or_default())
    }
}
