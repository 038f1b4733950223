//! One running CLI.

use std::{mem, process::ExitStatus, sync::Arc, time::Duration};

use futures_util::FutureExt;
use regex::{Captures, Regex};
use serde_json::Value;
use tokio::time::timeout;

use super::{
    acp::Acp,
    advice,
    agy::Agy,
    claude::Claude,
    codex::Codex,
    driver::{Driver, Setup, TurnReader},
    gemini::Gemini,
    pi::Pi,
};
use crate::{
    config::app::agent::Kind,
    model::{Facts, Problem, TurnEvent},
    process::{self, Child, Event, Lines},
    routes::{Prompt, command::last_words},
};

/// The longest event. It can hold a whole file, or all of a turn's messages.
const EVENT_BYTES: usize = 64 << 20;
const COMPLAINT_BYTES: usize = 64 << 10;
/// Long enough for a cold start under a virus scanner. A CLI that takes longer is waiting for a person.
const START_TIME: Duration = Duration::from_secs(90);
/// How long a CLI that takes one prompt may spend saving its session after the reply.
const EXIT_TIME: Duration = Duration::from_secs(10);

/// Why a turn did not come to its end.
pub(super) enum Interruption {
    /// The CLI exited with an error before it had done anything.
    Refused(Problem),
    /// The CLI said that the turn failed.
    Reported(Problem),
    /// The CLI died, or can no longer be understood.
    Lost(Problem),
    Oversize,
}

pub(super) struct Session {
    child: Child,
    setup: Arc<Setup>,
    driver: Box<dyn Driver>,
    events: Lines,
    complaints: Lines,
    /// What the start-up revealed, which holds for every turn.
    known: Facts,
    /// Whether there has been an event since the last prompt.
    has_spoken: bool,
    /// The last line of output that was not an event, which may explain a failure.
    stray: String,
}

impl Session {
    /// Starts the CLI, in the session `resume` if there is one, and waits until it can take a prompt.
    pub(super) async fn start(setup: Arc<Setup>, resume: Option<String>) -> Result<Self, Problem> {
        setup.make_folders()?;
        let driver = driver_for(&setup, resume).await?;
        Self::start_with(setup, driver).await
    }

    /// Starts the CLI and sees `driver`'s greeting through.
    pub(super) async fn start_with(setup: Arc<Setup>, mut driver: Box<dyn Driver>) -> Result<Self, Problem> {
        let mut command = setup.command()?;
        driver.launch(&mut command)?;
        let mut session = Self {
            child: Child::spawn(command, &setup.run)?,
            known: setup.facts(),
            setup,
            driver,
            events: Lines::new(EVENT_BYTES),
            complaints: Lines::new(COMPLAINT_BYTES),
            has_spoken: false,
            stray: String::new(),
        };
        let mut reading = session.new_reading();
        session.driver.greet(&mut reading);
        match timeout(START_TIME, session.read_until(&mut reading, None, |_| false)).await {
            Ok(Ok(())) => Ok(Self { known: reading.facts, ..session }),
            Ok(Err(
                Interruption::Refused(problem)
                | Interruption::Reported(problem)
                | Interruption::Lost(problem),
            )) => Err(problem),
            _ => Err(session.problem(&format!("did not get ready in {} seconds", START_TIME.as_secs()))),
        }
    }

    pub(super) fn new_reading(&self) -> TurnReader {
        TurnReader { facts: self.known.clone(), ..TurnReader::default() }
    }

    /// Whether it is still running. What it has said since its last turn is discarded, as no reply to the next.
    pub(super) async fn is_waiting(&mut self) -> bool {
        if self.driver.takes_one_prompt() && self.has_spoken {
            return false;
        }
        let mut discarded = TurnReader::default();
        loop {
            // Lets the runtime notice what has arrived, and renews this task's budget of operations.
            tokio::task::yield_now().await;
            match self.step(&mut discarded).now_or_never() {
                Some(Ok(())) => {}
                Some(Err(_)) => return false,
                None => return true,
            }
        }
    }

    /// Sends a prompt, and waits until the session has an id, by which a resumed run can continue it.
    pub(super) async fn submit(
        &mut self,
        text: &str,
        reading: &mut TurnReader,
        prompt: &Prompt<'_>,
    ) -> Result<(), Interruption> {
        self.has_spoken = false;
        self.driver.prompt(text, reading);
        if self.driver.takes_one_prompt() {
            self.child.close_input();
        }
        self.read_until(reading, Some(prompt), |reading| {
            reading.end.is_some() || reading.facts.session.is_some()
        })
        .await?;
        self.known.session.clone_from(&reading.facts.session);
        prompt.watch.signal(TurnEvent::Facts(Box::new(reading.facts.clone())));
        Ok(())
    }

    /// Reads to the end of the turn.
    pub(super) async fn finish(
        &mut self,
        reading: &mut TurnReader,
        prompt: &Prompt<'_>,
    ) -> Result<(), Interruption> {
        let finished = self.read_until(reading, Some(prompt), |_| false).await;
        if self.driver.takes_one_prompt() && reading.end.is_some() {
            // The streams are separate, so some of what it said about this turn may come only now.
            let _ = timeout(EXIT_TIME, async { while self.step(reading).await.is_ok() {} }).await;
            reading.signals.drain(..).for_each(|signal| prompt.watch.signal(signal));
        }
        finished
    }

    async fn read_until(
        &mut self,
        reading: &mut TurnReader,
        prompt: Option<&Prompt<'_>>,
        is_enough: fn(&TurnReader) -> bool,
    ) -> Result<(), Interruption> {
        loop {
            if let Some(prompt) = prompt {
                reading.signals.drain(..).for_each(|signal| prompt.watch.signal(signal));
                if reading.text.len() > prompt.reply_bytes {
                    return Err(Interruption::Oversize);
                }
            }
            match &reading.end {
                _ if is_enough(reading) => return Ok(()),
                Some(Ok(())) => return Ok(()),
                Some(Err(error)) => {
                    return Err(Interruption::Reported(advice::problem(
                        &self.setup,
                        &format!("failed: {error}"),
                    )));
                }
                None => self.step(reading).await?,
            }
        }
    }

    /// Sends what the driver has to say, and gives it one more line or reads on.
    async fn step(&mut self, reading: &mut TurnReader) -> Result<(), Interruption> {
        self.child.send(&mem::take(&mut reading.outbox));
        if let Some(line) = self.complaints.pop() {
            self.driver.complaint(&String::from_utf8_lossy(&line), reading);
        } else if let Some(line) = self.events.pop() {
            self.decode(&String::from_utf8_lossy(&line), reading)?;
        } else {
            match self.child.read().await.map_err(Interruption::Lost)? {
                Event::Stdout(bytes) => self.events.push(&bytes).map_err(Interruption::Lost)?,
                Event::Stderr(bytes) => drop(self.complaints.push(&bytes)),
                Event::Exited(status) if status.success() && self.events.finish() => {}
                Event::Exited(status) => return Err(self.death(status)),
            }
        }
        Ok(())
    }

    fn decode(&mut self, line: &str, reading: &mut TurnReader) -> Result<(), Interruption> {
        match parse(line) {
            Ok(event @ Value::Object(_)) => {
                self.has_spoken = true;
                self.driver.event(&event, reading);
            }
            // It may have been part of the reply.
            Err(error) if line.starts_with("{\"") => {
                return Err(Interruption::Lost(
                    self.problem(&format!("sent an event that is not JSON ({error})")),
                ));
            }
            _ if line.trim().is_empty() => {}
            _ => {
                self.stray = line.into();
                self.driver.complaint(line, reading);
            }
        }
        Ok(())
    }

    fn death(&self, status: ExitStatus) -> Interruption {
        let problem = self.problem(&format!("{} without a reply", process::ending(status)));
        match status.code() {
            // Wrappers report a signal as 128 and more.
            Some(1..128) if !self.has_spoken => Interruption::Refused(problem),
            _ => Interruption::Lost(problem),
        }
    }

    fn problem(&self, what: &str) -> Problem {
        let output = format!("{}\n{}", self.stray, self.child.stderr());
        let complaint = output.lines().find(|line| advice::is_about_usage(line));
        advice::problem(&self.setup, &format!("{what}{}", last_words(complaint.unwrap_or(&output))))
    }
}

pub(super) async fn driver_for(
    setup: &Arc<Setup>,
    resume: Option<String>,
) -> Result<Box<dyn Driver>, Problem> {
    Ok(match setup.kind {
        Kind::Claude => Box::new(Claude::new(setup.clone(), resume)),
        Kind::Codex => Box::new(Codex::new(setup.clone(), resume).await?),
        Kind::Gemini => Box::new(Gemini::new(setup.clone(), resume)),
        Kind::Pi => Box::new(Pi::new(setup.clone(), resume)),
        Kind::Agy => Box::new(Agy::new(setup.clone(), resume)),
        Kind::Acp => Box::new(Acp::new(setup.clone(), resume)),
    })
}

/// Reads JSON as JavaScript writes it: a tool's output cut in the middle of an emoji leaves half of a
/// surrogate pair, which strict JSON refuses.
fn parse(line: &str) -> serde_json::Result<Value> {
    serde_json::from_str(line).or_else(|_| {
        let escapes =
            Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})");
        let mend = |found: &Captures| found.get(1).map_or(&found[0], |_| r"\ufffd").to_owned();
        serde_json::from_str(&escapes.expect("the pattern is valid").replace_all(line, mend))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_halves_of_surrogate_pairs_are_replaced() {
        let pieces = [
            (r"\ud83d\ude00", "😀"),
            (r"\ud83d ", "\u{fffd} "),
            (r" \uDE00", " \u{fffd}"),
            (r"\\ud83d", r"\ud83d"),
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20 {
            let (json, text): (String, String) = (0..4).map(|_| pieces[random.usize(..pieces.len())]).unzip();
            assert_eq!(parse(&format!("\"{json}\"")).unwrap(), text);
        }
    }
}
