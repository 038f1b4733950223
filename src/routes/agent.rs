//! The `agent` route: a coding agent's CLI, kept running for the seat's whole conversation.
//!
//! A [`Session`] is one running CLI, spoken to in JSON lines. Each vendor adds a [`driver::Driver`], which
//! gives its arguments and decodes its events into a [`TurnReader`]. What becomes of a turn is decided here.

mod access;
mod acp;
mod advice;
mod agy;
mod changes;
mod claude;
mod codex;
mod driver;
#[cfg(test)]
mod fuzz;
mod gemini;
mod login;
mod pi;
mod session;

use std::{borrow::Cow, path::Path, sync::Arc};

use async_trait::async_trait;
use changes::Snapshot;
use driver::{Setup, TurnReader};
use session::{Interruption, Session};
use tokio::task::JoinSet;

use super::{Answer, Capabilities, Delivery, Prompt, Route, Seating, command::with_history};
use crate::{
    config::app::agent::{Agent, Kind},
    model::{Access, Failure, Problem, Status, TurnEvent},
};

/// Leads a prompt that a CLI would otherwise run as one of its own commands.
const NOT_A_COMMAND: &str = "(The following is text, not a command.)";

pub(super) fn open(name: &str, settings: &Agent, seating: Seating) -> Result<Box<dyn Route>, Problem> {
    Ok(Box::new(AgentRoute {
        setup: Arc::new(Setup::new(name, settings, &seating)?),
        resumable: seating.session,
        starting: JoinSet::new(),
        session: None,
        turn: None,
    }))
}

struct AgentRoute {
    setup: Arc<Setup>,
    /// The id by which a new process continues the seat's conversation.
    resumable: Option<String>,
    /// The start that `warm_up` began, if the first prompt has not claimed it yet.
    starting: JoinSet<Result<Session, Problem>>,
    /// A process between turns.
    session: Option<Session>,
    turn: Option<TurnInFlight>,
}

struct TurnInFlight {
    session: Session,
    reading: TurnReader,
    /// The seat's files before the prompt, where it can change them.
    before: Option<Snapshot>,
}

#[async_trait]
impl Route for AgentRoute {
    fn capabilities(&self) -> Capabilities {
        let enforces_access = match (self.setup.kind, self.setup.grant.access) {
            (Kind::Claude | Kind::Gemini | Kind::Pi, _) | (Kind::Codex, Access::None) | (_, Access::Full) => {
                true
            }
            (Kind::Codex, _) => codex::CONFINES_READS,
            (Kind::Agy | Kind::Acp, _) => false,
        };
        Capabilities { enforces_access, resends_history: true, ..Capabilities::default() }
    }

    async fn ready(&mut self) -> Result<String, Problem> {
        Ok(format!("{}, login not checked", self.program()?))
    }

    async fn check_up(&mut self) -> Result<String, Problem> {
        let program = self.program()?;
        match login::is_logged_in(&self.setup).await {
            Some(true) => Ok(format!("{program}, with a login")),
            Some(false) => Err(advice::problem(&self.setup, "is not logged in")),
            None => self.ready().await,
        }
    }

    async fn warm_up(&mut self) {
        self.starting.spawn(Session::start(self.setup.clone(), self.resumable.clone()));
    }

    async fn deliver(&mut self, prompt: &Prompt<'_>) -> Result<Delivery, Failure> {
        let before = match self.setup.grant.access {
            Access::Edit | Access::Full => Snapshot::take(&self.setup).await,
            Access::None | Access::Read => None,
        };
        let mut sent = self.send(prompt).await;
        // The CLI may have lost the session. If it cannot start a new one either, the fault lies elsewhere.
        if let Err(Failure::NotSent(problem)) = &sent
            && let Some(lost) = self.resumable.take()
        {
            let note = format!("Session {lost} could not be continued: {}", problem.message);
            sent = self.send(prompt).await;
            match sent {
                Ok(_) => prompt.watch.signal(TurnEvent::Note(note)),
                Err(_) => self.resumable = Some(lost),
            }
        }
        let (session, reading) = sent?;
        self.resumable = reading.facts.session.clone().or(self.resumable.take());
        self.turn = Some(TurnInFlight { session, reading, before });
        Ok(Delivery::Sent)
    }

    async fn reply(&mut self, prompt: &Prompt<'_>) -> Result<Answer, Failure> {
        let lost = || Failure::Unknown(Problem::new(format!("`{}` is no longer running", self.setup.app)));
        let TurnInFlight { mut session, mut reading, before } = self.turn.take().ok_or_else(lost)?;
        let finished = session.finish(&mut reading, prompt).await;
        self.resumable = reading.facts.session.clone().or(self.resumable.take());
        // After any fault the process is in an unknown state, and may still be retrying.
        self.session = Some(session).filter(|_| finished.is_ok());
        if let Some(before) = before {
            reading.facts.files_changed =
                Snapshot::take(&self.setup).await.map(|after| after.changes_since(&before));
        }
        let result = self.judge(finished, &mut reading);
        if result.is_err() {
            prompt.watch.signal(TurnEvent::Facts(Box::new(reading.facts)));
        }
        result
    }

    async fn cancel(&mut self) -> Option<String> {
        self.close().await;
        None
    }

    async fn close(&mut self) {
        (self.turn, self.session) = (None, None);
        self.starting.shutdown().await;
    }
}

impl AgentRoute {
    /// The CLI's path, if it can be started in the seat's folder.
    fn program(&self) -> Result<String, Problem> {
        let command = self.setup.command()?;
        self.setup.grant.check_folder()?;
        Ok(Path::new(command.as_std().get_program()).display().to_string())
    }

    /// A process that is waiting for a prompt.
    async fn idle_session(&mut self) -> Result<Session, Problem> {
        if let Some(Ok(started)) = self.starting.join_next().await {
            self.session = Some(started?);
        }
        if let Some(mut session) = self.session.take()
            && session.is_waiting().await
        {
            return Ok(session);
        }
        Session::start(self.setup.clone(), self.resumable.clone()).await
    }

    async fn send(&mut self, prompt: &Prompt<'_>) -> Result<(Session, TurnReader), Failure> {
        let mut session = self.idle_session().await.map_err(Failure::NotSent)?;
        if prompt.watch.stopped() {
            return Err(Failure::Stopped);
        }
        let note = |text: String| prompt.watch.signal(TurnEvent::Note(text));
        let mut text = Cow::Borrowed(&prompt.text[..]);
        if self.resumable.is_none() && !prompt.history.is_empty() {
            note("The seat's earlier turns were sent as text before this prompt, in a new session.".into());
            text = with_history(prompt.history, &text).into();
        } else if text
            .trim_start_matches(|first: char| first.is_whitespace() || first == '\u{feff}')
            .starts_with(['/', '$', '!'])
        {
            note(format!("The prompt starts like a command, so relay put “{NOT_A_COMMAND}” before it."));
            text = format!("{NOT_A_COMMAND}\n\n{text}").into();
        }
        let mut reading = session.new_reading();
        match session.submit(&text, &mut reading, prompt).await {
            Ok(()) => Ok((session, reading)),
            Err(Interruption::Refused(problem)) => Err(Failure::NotSent(problem)),
            Err(interruption) => Err(self.fault(interruption, &mut reading)),
        }
    }

    fn judge(&self, finished: Result<(), Interruption>, reading: &mut TurnReader) -> Result<Answer, Failure> {
        finished.map_err(|interruption| self.fault(interruption, reading))?;
        if reading.text.trim().is_empty() && !reading.was_denied {
            let problem = advice::problem(&self.setup, "ended its turn with an empty reply");
            return Err(self.fault(Interruption::Reported(problem), reading));
        }
        let status = if reading.was_denied { Status::Blocked } else { Status::Done };
        Ok(Answer { text: std::mem::take(&mut reading.text), status, facts: reading.facts.clone() })
    }

    fn fault(&self, interruption: Interruption, reading: &mut TurnReader) -> Failure {
        let text = std::mem::take(&mut reading.text);
        // A failed turn is sent again on `resume`, which is safe only if it can have changed nothing.
        let may_have_acted = reading.used_tools && self.setup.grant.access >= Access::Edit;
        match interruption {
            Interruption::Oversize => Failure::Oversize { text },
            Interruption::Reported(problem) | Interruption::Lost(problem) if !text.trim().is_empty() => {
                Failure::Partial { text, problem }
            }
            Interruption::Refused(problem) | Interruption::Reported(problem) if !may_have_acted => {
                Failure::Failed(problem)
            }
            Interruption::Refused(problem)
            | Interruption::Reported(problem)
            | Interruption::Lost(problem) => Failure::Unknown(problem),
        }
    }
}
