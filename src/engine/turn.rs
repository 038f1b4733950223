//! One turn from its first step to its last: deliver, await the reply, fall back to a person, settle.

mod settle;

use std::{sync::Arc, time::Duration};

use serde_json::json;
use settle::{error, nobody_to_ask};

use super::{
    ActionError, Audience, Bounds,
    context::Context,
    door::Admitted,
    flight::{Cut, Flight, add_milestone},
    replay::Step,
    seats::Seated,
};
use crate::{
    ledger::Recorded,
    model::{Cause, Failure, Milestone, Outcome, Problem, RequestKind, RouteKind, Turn, TurnState},
    routes::{Answer, Capabilities, Delivery, Prompt},
};

/// How long a route may take to cancel its work.
const CANCEL_TIME: Duration = Duration::from_secs(10);

pub(super) struct Orders {
    pub bounds: Bounds,
    pub leave: Result<(), &'static str>,
    /// Whether to wait on a route that can carry on without relay.
    pub awaits_reply: bool,
    pub input_tokens: u64,
}

/// A turn that has ended.
pub(super) struct Flown {
    pub turn: Turn,
    pub error: Option<ActionError>,
    pub timed_out: bool,
    pub uncancelled: Option<String>,
}

struct Pilot<'a> {
    flight: Arc<Flight>,
    seated: &'a mut Seated,
    capabilities: Capabilities,
    admitted: &'a Admitted,
    orders: Orders,
    uncancelled: Option<String>,
}

pub(super) async fn fly(
    context: Arc<Context>,
    seated: &mut Seated,
    admitted: &Admitted,
    orders: Orders,
) -> Flown {
    if admitted.step == Step::Recorded {
        let turn = admitted.recorded.turn.clone();
        return Flown { error: error(&context, &turn, None), turn, timed_out: false, uncancelled: None };
    }
    let capabilities = seated.route.capabilities();
    let flight = Flight::new(
        context,
        admitted.recorded.clone(),
        orders.bounds,
        capabilities.composer && orders.leave.is_ok(),
    );
    let mut pilot = Pilot { flight, seated, capabilities, admitted, orders, uncancelled: None };
    let result = pilot.fly().await;
    let timed_out = matches!(result, Err(Cut::TimedOut(_)));
    let result = match result {
        Ok(problem) => Ok(problem),
        Err(cut) => pilot.cut_short(cut).await,
    };
    pilot.flight.abandon();
    pilot.flight.withdraw_request();
    let turn = pilot.flight.recorded().turn;
    let error = result
        .map_or_else(|outcome| Some(outcome.into()), |problem| error(&pilot.flight.context, &turn, problem));
    Flown { turn, error, timed_out, uncancelled: pilot.uncancelled }
}

impl Pilot<'_> {
    /// Gives the problem that left the turn without a reply, if one did.
    async fn fly(&mut self) -> Result<Option<Problem>, Cut> {
        let Admitted { step, recorded, .. } = self.admitted;
        if *step != Step::Send {
            self.flight.brought()?.map_or(Ok(()), |answered| Err(Cut::Person(answered)))?;
        }
        match step {
            Step::Skip => return Ok(self.settle(TurnState::Skipped, None, |_| {}).map(|()| None)?),
            Step::AskPerson => return self.hand_over(RequestKind::Reply, "the turn's fate is unknown").await,
            Step::Await if recorded.turn.is_handed_over() => {
                return self
                    .hand_over(RequestKind::Paste, "the run was resumed; do not send it a second time")
                    .await;
            }
            _ => self.flight.announce(recorded),
        }
        let flight = self.flight.clone();
        match flight.attend(self.exchange()).await?? {
            Ok(Some(answer)) => Ok(self.answer(answer, Vec::new()).map(|()| None)?),
            Ok(None) => Ok(None),
            Err(fault) => self.fall_back(fault).await,
        }
    }

    /// The route's two steps. `None` means that the reply is not waited for.
    async fn exchange(&mut self) -> Result<Result<Option<Answer>, Failure>, Cut> {
        let Admitted { call, text, step, recorded } = self.admitted;
        let (Seated { route, is_ready, history, .. }, flight) = (&mut *self.seated, &self.flight);
        if !*is_ready {
            match route.ready().await {
                Ok(_) => *is_ready = true,
                Err(problem) if *step == Step::Send => return Ok(Err(Failure::NotSent(problem))),
                Err(problem) => return Ok(Err(Failure::Unknown(problem))),
            }
        }
        let (turn, sample) = (&recorded.turn, call.asks_for.sample());
        let prompt = Prompt {
            id: format!(
                "{}-{}{}-{}",
                flight.context.run,
                if recorded.is_summary { "s" } else { "" },
                turn.number,
                turn.attempt
            ),
            text,
            instruction: &turn.instruction,
            history,
            submit: self.orders.leave.is_ok(),
            time_left: self.orders.bounds.time_left(flight.context.clock.spent()),
            reply_bytes: self.orders.bounds.reply_bytes.value,
            bookmark: recorded.bookmark.clone(),
            sample: sample.as_deref(),
            watch: flight.clone(),
        };
        if *step == Step::Send {
            if flight.check().is_err() {
                return Ok(Err(Failure::Stopped));
            }
            let delivery = match route.deliver(&prompt).await {
                Ok(Delivery::ByHand(problem)) if flight.context.front.audience == Audience::Nobody => {
                    return Ok(Err(Failure::NotSent(problem)));
                }
                Ok(delivery) => delivery,
                Err(fault) => return Ok(Err(fault)),
            };
            flight.update(|recorded| delivered(recorded, &delivery, self.capabilities, self.orders.leave))?;
            match delivery {
                Delivery::ByHand(problem) => flight.request(RequestKind::Paste, &problem.to_string())?,
                _ if self.capabilities.outlives && !self.orders.awaits_reply => return Ok(Ok(None)),
                _ => {}
            }
        }
        let Turn { state, app, problem, .. } = flight.recorded().turn;
        if state == TurnState::Pasted {
            let why = problem.unwrap_or_default();
            flight.request(
                RequestKind::Act,
                &format!("Press Send in {app}. The prompt is pasted there: {why}."),
            )?;
        }
        Ok(route.reply(&prompt).await.map(Some))
    }

    /// Records a fault, and hands the step to a person where one can do it.
    async fn fall_back(&mut self, fault: Failure) -> Result<Option<Problem>, Cut> {
        let (state, text, problem, kind) = match fault {
            Failure::NotSent(problem) => (TurnState::Failed, None, problem, RequestKind::Paste),
            Failure::Failed(problem) => (TurnState::Failed, None, problem, RequestKind::Reply),
            Failure::Unknown(problem) => (TurnState::Unknown, None, problem, RequestKind::Reply),
            Failure::Partial { text, problem } => {
                (TurnState::Partial, Some(text), problem, RequestKind::Reply)
            }
            Failure::Oversize { text } => return Err(self.oversize(text).into()),
            Failure::Stopped => {
                let problem = Problem::new("the run ended before this prompt was sent");
                self.settle(TurnState::Failed, Some(&problem), |turn| turn.facts.usage = Default::default())?;
                return self.flight.check().map(|()| Some(problem));
            }
        };
        let can_be_done_by_hand = self.capabilities.by_hand || state == TurnState::Partial;
        if !can_be_done_by_hand || self.flight.context.front.audience == Audience::Nobody {
            // The human route's only "fault" is its invitation to write.
            let is_human = self.seated.seat.route == RouteKind::Human;
            let problem = if is_human { nobody_to_ask(self.reply_wanted()) } else { problem };
            self.keep(state, text, &problem)?;
            return Ok(Some(problem));
        }
        if kind == RequestKind::Reply {
            // Once a person may act on it, a failed turn is no longer safe to send again.
            self.keep(if state == TurnState::Partial { state } else { TurnState::Unknown }, text, &problem)?;
        }
        self.hand_over(kind, &problem.to_string()).await
    }

    /// Waits for a person to bring the reply.
    async fn hand_over(&mut self, kind: RequestKind, why: &str) -> Result<Option<Problem>, Cut> {
        if self.flight.context.front.audience == Audience::Nobody {
            return Err(Cut::Nobody(self.reply_wanted()));
        }
        if kind == RequestKind::Paste {
            self.flight.update(hand_to_person)?;
        }
        self.flight.request(kind, why)?;
        self.flight.attend(std::future::pending()).await
    }

    fn reply_wanted(&self) -> Problem {
        Problem::new(format!("the reply for `{}` must be brought by hand", self.seated.seat.name))
    }

    async fn cut_short(&mut self, cut: Cut) -> Result<Option<Problem>, Outcome> {
        self.flight.abandon();
        let cancelled = tokio::time::timeout(CANCEL_TIME, self.seated.route.cancel()).await;
        let uncancelled =
            cancelled.unwrap_or_else(|_| Some(format!("{} may still be working", self.seated.seat.app)));
        let (outcome, gave_up) = match cut {
            Cut::Person(answered) => return self.brought(answered).map(|()| None),
            Cut::Nobody(problem) => (Outcome::failed(Cause::App, nobody_to_ask(problem)), false),
            Cut::TimedOut(outcome) => (outcome, true),
            Cut::Ended(outcome) => (outcome, false),
        };
        let turn = self.flight.recorded().turn;
        // Relay has pressed the app's Stop, and what is left in its window would look like a whole reply.
        if self.capabilities.composer
            && uncancelled.is_none()
            && turn.state != TurnState::Pasted
            && !turn.is_handed_over()
        {
            self.flight.update(|recorded| recorded.bookmark = None)?;
        }
        self.uncancelled = uncancelled;
        let Recorded { turn, bookmark, .. } = self.flight.recorded();
        // The app still has the prompt, and a resumed run reads its reply.
        let can_be_awaited = bookmark.is_some() && turn.state != TurnState::Sending && !gave_up;
        if turn.state.is_open() && !can_be_awaited {
            let draft = Some(self.flight.take_draft()).filter(|draft| !draft.trim().is_empty());
            let state = if draft.is_some() { TurnState::Partial } else { TurnState::Unknown };
            self.keep(state, draft, &outcome.reason)?;
        }
        Err(outcome)
    }
}

fn delivered(
    recorded: &mut Recorded,
    delivery: &Delivery,
    capabilities: Capabilities,
    leave: Result<(), &str>,
) {
    let turn = &mut recorded.turn;
    match delivery {
        Delivery::ByHand(_) => return hand_to_person(recorded),
        Delivery::Sent => turn.state = TurnState::Delivered,
        Delivery::Pasted => {
            let why = leave.err().unwrap_or("relay has no way to press Send in this app");
            (turn.state, turn.problem) = (TurnState::Pasted, Some(why.into()));
        }
    }
    add_milestone(turn, turn.state.name());
    if capabilities.outlives {
        recorded.bookmark.get_or_insert(json!({}));
    }
}

/// A person outlives relay too, so a resumed run asks them again.
fn hand_to_person(recorded: &mut Recorded) {
    add_milestone(&mut recorded.turn, Milestone::HANDED_OVER);
    recorded.bookmark.get_or_insert(json!({}));
}
