//! The `agent` route: a coding agent's CLI, kept running for the seat's whole conversation.
//!
//! A [`Session`] is one running CLI, spoken to in JSON lines. Each vendor has a [`protocol::AgentProtocol`], which
//! gives its arguments and decodes its events into an [`AgentTurn`]. What becomes of a turn is decided here.

mod access;
mod acp;
mod advice;
mod agy;
pub mod changes;
mod claude;
mod codex;
pub mod copies;
mod file_tools;
mod gemini;
mod json;
mod pi;
mod protocol;
mod seat;
mod session;
mod turn;
mod vendors;

use std::{borrow::Cow, mem, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use changes::FileStamps;
use seat::AgentSeat;
use session::Session;
use tokio::{task::JoinSet, time::timeout};
use turn::AgentTurn;

use super::{
    history::history_before,
    route::{Capabilities, Delivery, Prompt, Route, Seating, WholeReply},
};
use crate::{
    config::app::agent::{AgentKind, AgentSettings},
    model::{Access, Failure, MediaSupport, Problem, Status, TurnEvent},
};

/// Leads a prompt that a CLI would otherwise run as one of its own commands.
const NOT_A_COMMAND: &str = "(The following is text, not a command.)";
/// How long `relay doctor` waits to learn of a login.
const LOGIN_TIME: Duration = Duration::from_secs(10);

pub(super) fn open(
    name: &str,
    settings: &AgentSettings,
    seating: Seating,
) -> Result<Box<dyn Route>, Problem> {
    let media = match settings.agent {
        AgentKind::Claude | AgentKind::Gemini => Some(MediaSupport::ImagesAndPdfs),
        AgentKind::Codex => Some(MediaSupport::Images),
        AgentKind::Pi | AgentKind::Acp if seating.has_media => None,
        AgentKind::Pi | AgentKind::Acp | AgentKind::Agy => Some(MediaSupport::None),
    };
    Ok(Box::new(AgentRoute {
        media,
        seat: Arc::new(AgentSeat::new(name, settings, &seating)?),
        resumable: seating.session,
        starting: JoinSet::new(),
        session: None,
        sent: None,
    }))
}

struct AgentRoute {
    seat: Arc<AgentSeat>,
    /// `None` until the CLI has started and said whether it reads images.
    media: Option<MediaSupport>,
    /// The id by which a new process continues the seat's conversation.
    resumable: Option<String>,
    /// The start that `warm_up` began, if the first prompt has not claimed it yet.
    starting: JoinSet<Result<Session, Problem>>,
    /// A process between turns.
    session: Option<Session>,
    sent: Option<SentTurn>,
}

struct SentTurn {
    session: Session,
    turn: AgentTurn,
    /// The seat's files before the prompt, where it can change them.
    before: Option<FileStamps>,
}

#[async_trait]
impl Route for AgentRoute {
    fn capabilities(&self) -> Capabilities {
        let enforces_access = self.seat.grant.access == Access::Full
            || !matches!(self.seat.kind, AgentKind::Agy | AgentKind::Acp);
        let media = self.media.unwrap_or_default();
        Capabilities { media, enforces_access, resends_history: true, ..Capabilities::default() }
    }

    async fn ready(&mut self) -> Result<String, Problem> {
        let program = self.program()?;
        if self.media.is_none() {
            // The seat's own session may be lost, which `deliver` gets over.
            let session = vendors::start(self.seat.clone(), None).await?;
            self.media = Some(session.media());
            self.session = self.resumable.is_none().then_some(session);
        }
        Ok(format!("{program}, login not checked"))
    }

    async fn check_up(&mut self) -> Result<String, Problem> {
        let program = self.program()?;
        if matches!(self.seat.kind, AgentKind::Agy | AgentKind::Acp) {
            return self.ready().await;
        }
        match timeout(LOGIN_TIME, vendors::login(self.seat.clone())).await {
            Ok(login) => {
                let login = login?.ok_or_else(|| self.seat.problem("is not logged in"))?;
                Ok(format!("{program}, login: {login}"))
            }
            Err(_) => self.ready().await,
        }
    }

    async fn warm_up(&mut self) {
        if self.session.is_none() {
            self.starting.spawn(vendors::start(self.seat.clone(), self.resumable.clone()));
        }
    }

    async fn deliver(&mut self, prompt: &Prompt<'_>) -> Result<Delivery, Failure> {
        let before = match self.seat.grant.access {
            Access::Edit | Access::Full => self.snapshot().await,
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
        let (session, turn) = sent?;
        self.resumable = turn.facts.session.clone().or(self.resumable.take());
        self.sent = Some(SentTurn { session, turn, before });
        Ok(Delivery::Sent)
    }

    async fn reply(&mut self, prompt: &Prompt<'_>) -> Result<WholeReply, Failure> {
        let lost = || Failure::Unknown(Problem::new(format!("`{}` is no longer running", self.seat.app)));
        let SentTurn { mut session, mut turn, before } = self.sent.take().ok_or_else(lost)?;
        let finished = session.finish(&mut turn).await;
        self.resumable = turn.facts.session.clone().or(self.resumable.take());
        // After any fault the process is in an unknown state, and may still be retrying.
        self.session = Some(session).filter(|_| finished.is_ok());
        if let Some(before) = before {
            turn.facts.files_changed = self.snapshot().await.map(|after| after.changes_since(&before));
        }
        let result = finished
            .and_then(|()| self.answer(&mut turn))
            .map_err(|failure| self.reassess(failure, &mut turn));
        if result.is_err() {
            prompt.watch.signal(TurnEvent::Facts(Box::new(turn.facts)));
        }
        result
    }

    async fn cancel(&mut self) -> Option<String> {
        self.close().await;
        None
    }

    async fn close(&mut self) {
        (self.sent, self.session) = (None, None);
        self.starting.shutdown().await;
    }
}

impl AgentRoute {
    /// The CLI's path, if it can be started in the seat's folder.
    fn program(&self) -> Result<String, Problem> {
        let command = self.seat.command()?;
        self.seat.grant.check_folder()?;
        Ok(Path::new(command.as_std().get_program()).display().to_string())
    }

    fn snapshot(&self) -> impl Future<Output = Option<FileStamps>> {
        FileStamps::take(&self.seat.grant.folder, &self.seat.run)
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
        vendors::start(self.seat.clone(), self.resumable.clone()).await
    }

    async fn send(&mut self, prompt: &Prompt<'_>) -> Result<(Session, AgentTurn), Failure> {
        let mut session = self.idle_session().await.map_err(Failure::NotSent)?;
        if prompt.watch.stopped() {
            return Err(Failure::Stopped);
        }
        let note = |text: String| prompt.watch.signal(TurnEvent::Note(text));
        let (mut text, mut media) = (Cow::Borrowed(&prompt.text[..]), prompt.media.to_vec());
        if self.resumable.is_none() && !prompt.history.is_empty() {
            note("The seat's earlier turns were sent as text before this prompt, in a new session.".into());
            text = (history_before(prompt.history).fold(String::new(), |all, piece| all + &*piece) + &*text)
                .into();
            media.extend(prompt.history.iter().flat_map(|earlier| earlier.media.clone()));
        } else if text
            .trim_start_matches(|first: char| first.is_whitespace() || first == '\u{feff}')
            .starts_with(['/', '$', '!'])
        {
            note(format!("The prompt starts like a command, so relay put “{NOT_A_COMMAND}” before it."));
            text = format!("{NOT_A_COMMAND}\n\n{text}").into();
        }
        let mut turn = AgentTurn { media, ..session.new_turn() };
        (turn.observer, turn.reply_bytes) = (Some(prompt.watch.clone()), prompt.reply_bytes);
        match session.submit(&text, &mut turn).await {
            Ok(()) => Ok((session, turn)),
            Err(failure @ Failure::NotSent(_)) => Err(failure),
            Err(failure) => Err(self.reassess(failure, &mut turn)),
        }
    }

    fn answer(&self, turn: &mut AgentTurn) -> Result<WholeReply, Failure> {
        if turn.text.trim().is_empty() && !turn.was_denied {
            return Err(Failure::Failed(self.seat.problem("ended its turn with an empty reply")));
        }
        let status = if turn.was_denied { Status::Blocked } else { Status::Done };
        Ok(WholeReply { text: mem::take(&mut turn.text), status, facts: turn.facts.clone() })
    }

    /// What `failure` amounts to, given what the agent had already said and done in the turn.
    fn reassess(&self, failure: Failure, turn: &mut AgentTurn) -> Failure {
        // A failed turn is sent again on `resume`, which is safe only if it can have changed nothing.
        let may_have_acted = turn.used_tools && self.seat.grant.access >= Access::Edit;
        match failure {
            Failure::Failed(problem) | Failure::Unknown(problem) if !turn.text.trim().is_empty() => {
                Failure::Partial { text: mem::take(&mut turn.text), problem }
            }
            Failure::Failed(problem) if may_have_acted => Failure::Unknown(problem),
            Failure::NotSent(problem) => Failure::Failed(problem),
            failure => failure,
        }
    }
}
