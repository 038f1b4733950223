//! A run as seen from a terminal or a pipe: its progress, its keys, and its questions.

mod by_hand;
mod keyboard;
mod queue;
mod remark;
mod screen;

use std::time::Duration;

pub use keyboard::Keyboard;
use queue::RequestQueue;
use screen::Screen;
use tokio::time::Instant;

use super::{output, signals};
use crate::{
    config::{Home, Safety},
    model::{Cause, Ending, Problem, Report, duration_of},
    runner::{self, Audience, Ended, Frontend, KillSwitch, Work},
    transcript::wording,
};

const REDRAW: Duration = Duration::from_millis(100);

/// Does `work` in this process, showing it as it goes.
pub async fn run(home: &Home, work: Work, switch: KillSwitch) -> Result<Ended, Problem> {
    let (mut front, mut events) = Frontend::new(Audience::Nobody);
    front.switch = switch.clone();
    signals::stop_on_signal(&front.switch)?;
    let mut keyboard = Keyboard::take(&front.switch);
    if keyboard.is_some() {
        front.audience = Audience::Terminal;
    }
    let is_single = matches!(&work, Work::Start(plan) if matches!(plan.job, crate::model::Job::Send(_)));
    let mut screen = Screen::new(is_single);
    let mut queue = RequestQueue::new(home, front.switch.clone(), keyboard.is_some(), !is_single);
    let deadline = Instant::now() + time_limit(home, &work);
    let run = runner::start(home, work, front);
    tokio::pin!(run);
    let ended = loop {
        tokio::select! {
            biased;
            Some(input) = Keyboard::next(&mut keyboard) => queue.press(input),
            Some(event) = events.recv() => queue.take(screen.show(event)),
            ended = &mut run => break ended,
            () = tokio::time::sleep(REDRAW), if screen.is_live || keyboard.is_some() => queue.watch_clipboard(),
        }
        screen.draw(|| queue.prompt());
    };
    while let Ok(event) = events.try_recv() {
        screen.show(event);
    }
    if screen.is_live && ended.is_ok() {
        output::say("");
    }
    let ended = ended?;
    // The time limit also ends the wait for a reader of the result.
    tokio::spawn(async move {
        tokio::time::sleep_until(deadline).await;
        switch.stop("the time limit");
    });
    Ok(ended)
}

fn time_limit(home: &Home, work: &Work) -> Duration {
    let asked = if let Work::Start(plan) = work { plan.budget.minutes } else { None };
    let allowed = Safety::load(home).map_or(f64::MAX, |safety| safety.limits.minutes);
    duration_of(allowed.min(asked.unwrap_or(allowed)))
}

/// The last lines on standard error: how the run ended, what it used, and where its transcript is.
pub fn say_ending(report: &Report, reason: Option<Problem>) {
    let Report { run, summary, .. } = report;
    match (run.ending, reason) {
        // The script worked, and this is its verdict.
        (_, Some(reason)) if run.cause == Some(Cause::Assertion) => output::say(&reason.message),
        (Some(Ending::Failed | Ending::Limit), Some(reason)) => output::error(&reason),
        _ => {}
    }
    let Some(summary) = summary else { return output::say_styled(&output::dim(&format!("Run {}", run.id))) };
    let mut line =
        format!("\nRun {}: {} · {}", run.id, wording::standing(run), wording::totals(report).join(" · "));
    line.extend(
        summary
            .reason
            .iter()
            .map(|reason| format!("\nRelay wrote the summary itself, without a model: {reason}")),
    );
    // A run with no seats was stopped before it began, perhaps before its inputs were stored.
    if run.ending == Some(Ending::Stopped) && !run.seats.is_empty() {
        line += &format!("\nTo go on: relay resume {}", run.id);
    }
    line.extend(summary.remedy.iter().map(|remedy| format!("\nNext: {remedy}")));
    if let Some(path) = &run.transcript {
        let folder = std::env::current_dir().unwrap_or_default();
        line += &format!("\nTranscript: {}", path.strip_prefix(folder).unwrap_or(path).display());
    }
    output::say_styled(&output::dim(&line));
}
