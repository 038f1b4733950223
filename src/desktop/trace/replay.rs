//! Running a trace's turns again through the driver.

use std::{
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use super::{
    entry::{DriverStep, FORMAT, StepOutcome, TraceEntry, TraceLine},
    playback::Playback,
};
use crate::{
    config::app::desktop::{Desktop, WindowSelector},
    desktop::{Chat, Driver, WindowPrompt, platform::Backend},
    model::{Failure, Problem, TurnEvent, TurnObserver},
};

#[derive(Debug)]
pub struct ReplayedStep {
    /// `None` if the trace ends before the step did.
    pub recorded: Option<StepOutcome>,
    pub replayed: StepOutcome,
    /// What the person would have been told.
    pub problem: Option<Problem>,
}

struct UntilOver(Arc<AtomicBool>);

impl TurnObserver for UntilOver {
    fn stopped(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    fn signal(&self, _: TurnEvent) {}
}

/// Every reply in `trace`, window by window. No time passes but the trace's own.
pub fn replay(trace: &str) -> Result<Vec<ReplayedStep>, Problem> {
    let mut windows: Vec<(String, Box<Desktop>, Vec<TraceLine>)> = Vec::new();
    let lines = trace.trim_start_matches('\u{feff}').lines().enumerate();
    for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Problem::new(format!("line {} of the trace: {cause}", number + 1))
        };
        let line: TraceLine = serde_json::from_str(line).map_err(|error| unreadable(&error))?;
        match (line.entry, windows.iter_mut().rfind(|(seat, ..)| *seat == line.seat)) {
            (TraceEntry::Open { format: FORMAT, profile, .. }, _) => {
                windows.push((line.seat, profile, Vec::new()))
            }
            (TraceEntry::Open { format, .. }, _) => {
                return Err(unreadable(&format!("format {format} is unknown")));
            }
            (entry, Some((.., lines))) => lines.push(TraceLine { entry, ..line }),
            (_, None) => return Err(unreadable(&"its seat has no window yet")),
        }
    }
    let mut steps = Vec::new();
    for (seat, profile, lines) in windows {
        let playback = Rc::new(Playback::new(lines));
        let backend = Backend::all_in_one(playback.clone(), playback.clone());
        let profile = Desktop { window: WindowSelector::default().into(), ..*profile };
        let mut driver = Driver::new(Chat::open(backend, &seat, &profile, None)?);
        driver.chat.observer = Arc::new(UntilOver(playback.is_over.clone()));
        while let Some((step, recorded)) = playback.next_step() {
            let outcome =
                run(&mut driver, step).or(recorded.is_some().then_some((StepOutcome::Unknown, None)));
            steps.extend(outcome.map(|(replayed, problem)| ReplayedStep { recorded, replayed, problem }));
        }
    }
    Ok(steps)
}

/// `None` for a prompt that was delivered, whose outcome is that of the next step.
fn run(driver: &mut Driver, step: DriverStep) -> Option<(StepOutcome, Option<Problem>)> {
    let reply = match step {
        DriverStep::Deliver { prompt, submit, new_chat } => {
            let prompt = WindowPrompt { text: prompt, submit, new_chat, ..WindowPrompt::default() };
            Err(Failure::NotSent(driver.deliver(&prompt).err()?.into()))
        }
        DriverStep::Reply => driver.reply(),
        DriverStep::Grown => return Some((StepOutcome::Grown(driver.grown().ok().flatten()), None)),
    };
    let problem = match &reply {
        Err(
            Failure::NotSent(problem)
            | Failure::Failed(problem)
            | Failure::Unknown(problem)
            | Failure::Partial { problem, .. },
        ) => Some(problem.clone()),
        _ => None,
    };
    Some(((&reply).into(), problem))
}
