//! One running CLI.

use std::{
    mem,
    process::ExitStatus,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use serde_json::Value;
use tokio::time::timeout;

use super::{
    advice, json,
    protocol::AgentProtocol,
    seat::{AgentSeat, EMPTY_FOLDER},
    turn::AgentTurn,
};
use crate::{
    model::{Facts, Failure, MediaSupport, Problem, TurnEvent},
    process::{self, Child, Event, Lines},
    routes::excerpts::last_words,
};

/// The longest event. It can hold a whole file, or all of a turn's messages.
const EVENT_BYTES: usize = 64 << 20;
const LOG_LINE_BYTES: usize = 64 << 10;
/// Long enough for a cold start under a virus scanner. A CLI that takes longer is waiting for a person.
const START_TIME: Duration = Duration::from_secs(90);
/// A CLI that talks for this long without a pause, between turns, is not waiting for a prompt.
const CHATTER_TIME: Duration = Duration::from_secs(1);

pub(super) struct Session {
    child: Child,
    seat: Arc<AgentSeat>,
    protocol: Box<dyn AgentProtocol>,
    events: Lines,
    /// Standard error.
    log: Lines,
    /// What the start-up revealed, which holds for every turn.
    known: Facts,
    /// Whether there has been an event since the last prompt.
    has_spoken: bool,
    /// The last line of output that was not an event, which may explain a failure.
    last_plain_line: String,
}

impl Session {
    /// Starts the CLI, and waits until it can take a prompt.
    pub(super) async fn start(
        seat: Arc<AgentSeat>,
        mut protocol: impl AgentProtocol + 'static,
    ) -> Result<Self, Problem> {
        seat.make_folder(EMPTY_FOLDER)?;
        let mut command = seat.command()?;
        protocol.launch(&mut command)?;
        let mut session = Self {
            child: Child::spawn(command, &seat.run)?,
            known: seat.facts(),
            seat,
            protocol: Box::new(protocol),
            events: Lines::new(EVENT_BYTES),
            log: Lines::new(LOG_LINE_BYTES),
            has_spoken: false,
            last_plain_line: String::new(),
        };
        let mut turn = session.new_turn();
        session.protocol.handshake(&mut turn);
        match timeout(START_TIME, session.read_until(&mut turn, |_| false)).await {
            Ok(Ok(())) => Ok(Self { known: turn.facts, ..session }),
            Ok(Err(Failure::NotSent(problem) | Failure::Failed(problem) | Failure::Unknown(problem))) => {
                Err(problem)
            }
            _ => Err(session.problem(&format!("did not get ready in {} seconds", START_TIME.as_secs()))),
        }
    }

    /// The login that the CLI named as it started.
    pub(super) fn login(&self) -> Option<String> {
        self.known.login.clone()
    }

    pub(super) fn media(&self) -> MediaSupport {
        self.protocol.media()
    }

    pub(super) fn new_turn(&self) -> AgentTurn {
        AgentTurn { facts: self.known.clone(), reply_bytes: EVENT_BYTES, ..AgentTurn::default() }
    }

    /// Whether it is still running. What it has said since its last turn is discarded, as no reply to the next.
    pub(super) async fn is_waiting(&mut self) -> bool {
        let (mut discarded, start) = (AgentTurn::default(), Instant::now());
        while start.elapsed() < CHATTER_TIME {
            // Lets the runtime notice what has arrived, and renews this task's budget of operations.
            tokio::task::yield_now().await;
            match self.step(&mut discarded).now_or_never() {
                Some(Ok(())) => {}
                Some(Err(_)) => return false,
                None => return true,
            }
        }
        false
    }

    /// Sends a prompt, and waits until the session has an id, by which a resumed run can continue it.
    pub(super) async fn submit(&mut self, text: &str, turn: &mut AgentTurn) -> Result<(), Failure> {
        self.has_spoken = false;
        self.protocol.prompt(text, turn);

        self.read_until(turn, |turn| turn.end.is_some() || turn.facts.session.is_some()).await?;
        self.known.session.clone_from(&turn.facts.session);
        turn.signal(TurnEvent::Facts(Box::new(turn.facts.clone())));
        Ok(())
    }

    /// Reads to the end of the turn.
    pub(super) async fn finish(&mut self, turn: &mut AgentTurn) -> Result<(), Failure> {
        let finished = self.read_until(turn, |_| false).await;
        // The streams are separate, so some of what it logged during the turn may be unread.
        tokio::task::yield_now().await;
        loop {
            match self.child.read().now_or_never() {
                Some(Ok(Event::Stdout(bytes))) => drop(self.events.push(&bytes)),
                Some(Ok(Event::Stderr(bytes))) => drop(self.log.push(&bytes)),
                _ => break,
            }
        }
        while let Some(line) = self.log.pop() {
            self.protocol.log_line(&String::from_utf8_lossy(&line), turn);
        }
        finished
    }

    async fn read_until(
        &mut self,
        turn: &mut AgentTurn,
        is_enough: fn(&AgentTurn) -> bool,
    ) -> Result<(), Failure> {
        while turn.text.len() <= turn.reply_bytes {
            match &turn.end {
                _ if is_enough(turn) => return Ok(()),
                Some(Ok(())) => return Ok(()),
                Some(Err(error)) => {
                    return Err(Failure::Failed(self.seat.problem(&format!("failed: {error}"))));
                }
                None => self.step(turn).await?,
            }
        }
        Err(Failure::Oversize { text: mem::take(&mut turn.text) })
    }

    /// Sends what the protocol has to say, and gives it one more line or reads on.
    async fn step(&mut self, turn: &mut AgentTurn) -> Result<(), Failure> {
        if let Some(work) = turn.work.take() {
            turn.send(work.await);
        }
        self.child.send(&mem::take(&mut turn.outbox));
        if let Some(line) = self.log.pop() {
            self.protocol.log_line(&String::from_utf8_lossy(&line), turn);
        } else if let Some(line) = self.events.pop() {
            self.decode(&String::from_utf8_lossy(&line), turn)?;
        } else {
            match self.child.read().await.map_err(Failure::Unknown)? {
                Event::Stdout(bytes) => self.events.push(&bytes).map_err(Failure::Unknown)?,
                Event::Stderr(bytes) => drop(self.log.push(&bytes)),
                Event::Exited(status) if status.success() && self.events.finish() => {}
                Event::Exited(status) => return Err(self.early_exit(status)),
            }
        }
        Ok(())
    }

    fn decode(&mut self, line: &str, turn: &mut AgentTurn) -> Result<(), Failure> {
        match json::parse(line) {
            Ok(event @ Value::Object(_)) => {
                self.has_spoken = true;
                self.protocol.event(&event, turn);
            }
            // It may have been part of the reply.
            Err(error) if line.starts_with("{\"") => {
                return Err(Failure::Unknown(
                    self.problem(&format!("sent an event that is not JSON ({error})")),
                ));
            }
            _ if line.trim().is_empty() => {}
            _ => {
                self.last_plain_line = line.into();
                self.protocol.log_line(line, turn);
            }
        }
        Ok(())
    }

    fn early_exit(&self, status: ExitStatus) -> Failure {
        let problem = self.problem(&format!("{} without a reply", process::ending(status)));
        match status.code() {
            // Wrappers report a signal as 128 and more.
            Some(1..128) if !self.has_spoken => Failure::NotSent(problem),
            _ => Failure::Unknown(problem),
        }
    }

    fn problem(&self, what: &str) -> Problem {
        let output = format!("{}\n{}", self.last_plain_line, self.child.stderr());
        let complaint = output.lines().find(|line| advice::is_about_usage(line));
        self.seat.problem(&format!("{what}{}", last_words(complaint.unwrap_or(&output))))
    }
}
