//! An app on another machine, reached through `ssh` and the relay installed there.
//!
//! One connection serves all of a seat's turns. The far side runs each turn in a process of its own and
//! records it under the turn's id, so the connection carries no state: after any break this side connects
//! again and repeats its question, and the same id never starts a second turn.

mod link;
pub mod wire;

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use self::{
    link::SshLink,
    wire::{FromHost, Placement, RemoteResult, RemoteWork, ToHost},
};
use super::route::{Capabilities, Delivery, Prompt, Route, Seating, WholeReply};
use crate::{
    config::App,
    model::{Facts, Failure, Problem, RouteKind, TurnEvent, TurnState},
};

/// How long a host may stay out of reach before its turn is reported as unknown.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long a stop waits for the host to confirm it, on the open connection and then on a new one.
const STOP_WAIT: Duration = Duration::from_secs(3);

struct RemoteRoute {
    host: String,
    placement: Placement,
    seating: Seating,
    capabilities: Capabilities,
    link: Option<SshLink>,
    /// The host's run for this seat's first turn.
    first_run: Option<String>,
    turn: Option<OpenTurn>,
}

/// A turn that the host may be working on.
struct OpenTurn {
    id: String,
    /// The ledger that was asked. No other can say what became of the turn.
    ledger: String,
    /// Whether the host has said that the turn is in its ledger.
    accepted: bool,
    outcome: Option<RemoteResult>,
}

pub(super) fn open(host: &str, app: &App, seating: Seating) -> Result<Box<dyn Route>, Problem> {
    if !matches!(app.route(), RouteKind::Agent | RouteKind::Api | RouteKind::Command) {
        let message = format!("`{}` has a `host`, which the {} route cannot use", app.name, app.route());
        return Err(Problem::new(message).help("only agent, api and command apps run on another machine"));
    }
    link::check_name(host)?;
    let placement = Placement {
        app: app.name.clone(),
        entry: app.entry.clone(),
        options: seating.options.clone(),
        folder: seating.folder.clone(),
        has_media: seating.has_media,
    };
    let capabilities = Capabilities { outlives: true, takes_role: true, ..Capabilities::default() };
    Ok(Box::new(RemoteRoute {
        host: host.into(),
        placement,
        seating,
        capabilities,
        link: None,
        first_run: None,
        turn: None,
    }))
}

#[async_trait]
impl Route for RemoteRoute {
    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    async fn ready(&mut self) -> Result<String, Problem> {
        let check = ToHost::Check(Box::new(self.placement.clone()));
        let link = self.connect().await?;
        link.send(&check);
        match link.receive().await? {
            FromHost::Ready { found, resends_history, enforces_access, media } => {
                self.capabilities =
                    Capabilities { resends_history, enforces_access, media, ..self.capabilities };
                Ok(format!("on {}: {found}", self.host))
            }
            FromHost::NotReady(problem) => Err(self.on_host(problem)),
            _ => Err(self.on_host(Problem::new("relay gave an answer that fits no question"))),
        }
    }

    async fn deliver(&mut self, prompt: &Prompt<'_>) -> Result<Delivery, Failure> {
        self.turn = None;
        let ledger = self.connect().await.map_err(Failure::NotSent)?.ledger.clone();
        prompt.watch.signal(TurnEvent::Bookmark(json!({ "ledger": ledger })));
        prompt.watch.signal(TurnEvent::Facts(Box::new(self.facts(Facts::default()))));
        if prompt.watch.stopped() {
            return Err(Failure::Stopped);
        }
        self.turn = Some(OpenTurn { id: prompt.id.clone(), ledger, accepted: false, outcome: None });
        let work = RemoteWork {
            media: prompt.media.to_vec(),
            placement: self.placement.clone(),
            first_run: self.first_run.clone(),
            text: prompt.text.to_string(),
            history: prompt.history.to_vec(),
            session: self.seating.session.clone(),
            time_left: prompt.time_left,
        };
        self.follow_turn(prompt, Some(work)).await?;
        match self.turn.take_if(|turn| !turn.accepted) {
            Some(turn) => self.conclude(turn, prompt).map(|_| Delivery::Sent),
            None => Ok(Delivery::Sent),
        }
    }

    async fn reply(&mut self, prompt: &Prompt<'_>) -> Result<WholeReply, Failure> {
        if self.turn.as_ref().is_none_or(|turn| turn.id != prompt.id) {
            let bookmark = prompt.bookmark.clone().unwrap_or_default();
            let unsent =
                || Failure::NotSent(Problem::new(format!("the prompt never left for {}", self.host)));
            let ledger = bookmark["ledger"].as_str().ok_or_else(unsent)?.into();
            let accepted = bookmark["run"].is_string();
            self.turn = Some(OpenTurn { id: prompt.id.clone(), ledger, accepted, outcome: None });
            self.link.iter_mut().for_each(|link| link.send(&ToHost::Follow { id: prompt.id.clone() }));
        }
        loop {
            match self.turn.take_if(|turn| turn.outcome.is_some()) {
                Some(turn) => return self.conclude(turn, prompt),
                None => self.follow_turn(prompt, None).await?,
            }
        }
    }

    async fn cancel(&mut self) -> Option<String> {
        let turn = self.turn.take().filter(|turn| turn.outcome.is_none())?;
        let mut why = String::new();
        for _ in 0..2 {
            why = match timeout(STOP_WAIT, self.stop(&turn)).await {
                Ok(Ok(())) => return None,
                Ok(Err(problem)) => problem.message,
                Err(_) => "it did not confirm the stop".into(),
            };
            self.link = None;
        }
        Some(format!(
            "`{}` may still be working on {}, until its deadline or `relay stop` there: {why}",
            self.placement.app, self.host
        ))
    }

    async fn close(&mut self) {
        self.link = None;
    }
}

impl RemoteRoute {
    async fn connect(&mut self) -> Result<&mut SshLink, Problem> {
        let link = match self.link.take().and_then(SshLink::if_open) {
            Some(link) => link,
            None => SshLink::open(&self.host, &self.seating).await?,
        };
        Ok(self.link.insert(link))
    }

    /// Listens until the turn is accepted or over, connecting again as often as it takes. `work` is the
    /// prompt, while the host has yet to accept it.
    async fn follow_turn(&mut self, prompt: &Prompt<'_>, work: Option<RemoteWork>) -> Result<(), Failure> {
        let (start, mut broke_at, mut must_ask) = (Instant::now(), None, work.is_some());
        loop {
            let ask = match work.clone().filter(|_| !prompt.watch.stopped()) {
                Some(work) => {
                    let time_left = work.time_left.saturating_sub(start.elapsed());
                    ToHost::Start { id: prompt.id.clone(), work: Box::new(RemoteWork { time_left, ..work }) }
                }
                None => ToHost::Follow { id: prompt.id.clone() },
            };
            let Err(problem) = self.listen(prompt, &ask, must_ask, &mut broke_at).await else {
                return Ok(());
            };
            (self.link, must_ask) = (None, true);
            let away = broke_at.get_or_insert_with(Instant::now).elapsed();
            if away > PATIENCE {
                let help = "once the host is back, resuming the run collects the reply without sending again";
                return Err(Failure::Unknown(problem.help(help)));
            }
            prompt.watch.signal(TurnEvent::Progress(format!("connecting again: {}", problem.message)));
            sleep((away / 2).clamp(Duration::from_millis(50), Duration::from_secs(5))).await;
        }
    }

    async fn listen(
        &mut self,
        prompt: &Prompt<'_>,
        ask: &ToHost,
        must_ask: bool,
        broke_at: &mut Option<Instant>,
    ) -> Result<(), Problem> {
        let is_new = self.link.is_none();
        if is_new {
            self.connect().await?;
        }
        let (Some(link), Some(turn)) = (&mut self.link, &mut self.turn) else {
            return Err(Problem::new("no turn is open"));
        };
        if link.ledger != turn.ledger {
            let problem = Problem::new("the ledger is not the one that was given this turn");
            turn.outcome = Some(RemoteResult::unknown(problem));
            return Ok(());
        }
        if is_new && prompt.watch.stopped() {
            link.send(&ToHost::Follow { id: turn.id.clone() });
        } else if is_new || must_ask {
            link.send(ask);
        }
        loop {
            match link.receive().await? {
                FromHost::Accepted { id, run } if id == turn.id => {
                    self.first_run.get_or_insert_with(|| run.clone());
                    if broke_at.take().is_some() {
                        prompt.watch.signal(TurnEvent::Milestone("reconnected".into()));
                    }
                    if !std::mem::replace(&mut turn.accepted, true) {
                        prompt
                            .watch
                            .signal(TurnEvent::Bookmark(json!({ "ledger": turn.ledger, "run": run })));
                        return Ok(());
                    }
                }
                FromHost::Draft { id, text } if id == turn.id => prompt.watch.signal(TurnEvent::Draft(text)),
                FromHost::Ended { id, outcome } if id == turn.id => {
                    turn.outcome = Some(*outcome);
                    return Ok(());
                }

                _ => {}
            }
        }
    }

    async fn stop(&mut self, turn: &OpenTurn) -> Result<(), Problem> {
        let link = self.connect().await?;
        if link.ledger != turn.ledger {
            return Err(Problem::new("its name now leads to another ledger"));
        }
        link.send(&ToHost::Stop { id: turn.id.clone() });
        loop {
            if let FromHost::Ended { id, .. } = link.receive().await?
                && id == turn.id
            {
                return Ok(());
            }
        }
    }

    fn conclude(&mut self, turn: OpenTurn, prompt: &Prompt) -> Result<WholeReply, Failure> {
        // A host that has no record of a turn never got it, unless it had accepted the turn and has since forgotten it.
        let is_credible = |outcome: &RemoteResult| outcome.state.is_some() || !turn.accepted;
        let forgotten = || RemoteResult::unknown(Problem::new("the turn's record is gone"));
        let outcome = turn.outcome.filter(is_credible).unwrap_or_else(forgotten);
        let (facts, problem) = (self.facts(outcome.facts), self.on_host(outcome.problem));
        let mut text = outcome.text;
        self.seating.session = facts.session.clone().or(self.seating.session.take());
        for note in outcome.notes {
            prompt.watch.signal(TurnEvent::Note(format!("On {}: {note}", self.host)));
        }
        let fault = match outcome.state {
            _ if text.len() > prompt.reply_bytes => {
                text.truncate(text.floor_char_boundary(prompt.reply_bytes));
                Failure::Oversize { text }
            }
            Some(TurnState::Answered) => return Ok(WholeReply { text, status: outcome.status, facts }),
            Some(TurnState::Partial) => Failure::Partial { text, problem },
            Some(TurnState::Failed) => Failure::Failed(problem),
            Some(_) => Failure::Unknown(problem),
            None => Failure::NotSent(problem),
        };
        prompt.watch.signal(TurnEvent::Facts(Box::new(facts)));
        Err(fault)
    }

    fn facts(&self, facts: Facts) -> Facts {
        Facts { host: Some(self.host.clone()), ..facts }
    }

    fn on_host(&self, problem: Problem) -> Problem {
        Problem { message: format!("on {}: {}", self.host, problem.message), ..problem }
    }
}
