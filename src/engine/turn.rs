//! One turn from its first step to its last: deliver, await the reply, fall back to a person, settle.

use std::{sync::Arc, time::Duration};

use serde_json::json;

use super::{
    active_turn::{ActiveTurn, Interruption, add_milestone},
    context::Context,
    draft::Outgoing,
    files,
    limits::Bounds,
    replay::ReplayStep,
    seats::SeatState,
    turn_result::{TurnEnd, TurnResult, error_of, nobody_to_ask},
};
use crate::{
    guard::Cleared,
    ledger::Recorded,
    model::{
        Answered, Attachment, Cause, Failure, Milestone, Outcome, Problem, RequestKind, Response, RouteKind,
        Turn, TurnState,
    },
    routes::{Capabilities, Delivery, Prompt, WholeReply},
};

/// How long a route may take to cancel its work.
const CANCEL_TIME: Duration = Duration::from_secs(10);

struct TurnRunner<'a> {
    context: &'a Context,
    active: &'a Arc<ActiveTurn>,
    end: TurnEnd<'a>,
    seated: &'a mut SeatState,
    capabilities: Capabilities,
    outgoing: &'a Outgoing,
    text: &'a Cleared,
    uncancelled: Option<String>,
}

pub async fn run(
    context: &Arc<Context>,
    seated: &mut SeatState,
    outgoing: &Outgoing,
    bounds: Bounds,
) -> TurnResult {
    let recorded = outgoing.recorded.clone();
    let Some(text) = outgoing.text.as_ref().filter(|_| outgoing.step != ReplayStep::Recorded) else {
        return TurnResult {
            error: error_of(context, &recorded.turn, None),
            recorded,
            timed_out: false,
            is_ordered_again: false,
            uncancelled: None,
        };
    };
    let capabilities = seated.route.capabilities();
    let active = &ActiveTurn::new(
        context.clone(),
        recorded,
        bounds,
        capabilities.composer && context.submit_permission.is_ok(),
    );
    let end = TurnEnd {
        active,
        prompt: &outgoing.recorded.turn.prompt,
        asks_for: &outgoing.call.asks_for,
        input_tokens: outgoing.input_tokens,
    };
    let mut runner =
        TurnRunner { context, active, end, seated, capabilities, outgoing, text, uncancelled: None };
    let result = runner.run().await;
    let timed_out = matches!(result, Err(Interruption::TimedOut(_)));
    let is_ordered_again =
        matches!(result, Err(Interruption::Person(Answered { response: Response::Resend, .. })));
    let result = match result {
        Ok(problem) => Ok(problem),
        Err(interruption) => runner.cut_short(interruption).await,
    };
    active.abandon();
    active.withdraw_request();
    let recorded = active.recorded();
    let error = result
        .map_or_else(|outcome| Some(outcome.into()), |problem| error_of(context, &recorded.turn, problem));
    TurnResult { recorded, error, timed_out, is_ordered_again, uncancelled: runner.uncancelled }
}

impl TurnRunner<'_> {
    /// Gives the problem that left the turn without a reply, if one did.
    async fn run(&mut self) -> Result<Option<Problem>, Interruption> {
        let Outgoing { step, recorded, .. } = self.outgoing;
        if *step != ReplayStep::Send
            && let Some(answered @ Answered { response: Response::Reply { .. }, .. }) =
                self.active.answer_from_person()?
        {
            return Err(Interruption::Person(answered));
        }
        match step {
            ReplayStep::Skip => {
                return Ok(self.end.settle(TurnState::Skipped, None, |_| {}).map(|()| None)?);
            }
            ReplayStep::AskPerson => {
                return self.hand_over(RequestKind::Reply, "the turn's fate is unknown").await;
            }
            ReplayStep::Await if recorded.turn.is_handed_over() => {
                return self
                    .hand_over(RequestKind::Paste, "the run was resumed; do not send it a second time")
                    .await;
            }
            _ => self.active.announce(recorded),
        }
        match self.active.wait_for(self.exchange()).await?? {
            Ok(Some(answer)) => Ok(self.end.answer(answer, Vec::new()).await.map(|()| None)?),
            Ok(None) => Ok(None),
            Err(failure) => self.fall_back(failure).await,
        }
    }

    /// The route's two steps. `None` means that the reply is not waited for.
    async fn exchange(&mut self) -> Result<Result<Option<WholeReply>, Failure>, Interruption> {
        let Outgoing { call, media, step, recorded, .. } = self.outgoing;
        // Where the route cannot pass on the images and PDFs, a person attaches them and presses Send.
        let needs_person =
            self.capabilities.by_hand && !media.iter().all(|file| self.capabilities.media.takes(file));
        let permission = match needs_person {
            true => Err(files::hand_over(self.context, media)?),
            false => self.context.submit_permission.clone(),
        };
        let (SeatState { route, is_ready, history, .. }, active) = (&mut *self.seated, self.active);
        if !*is_ready {
            match route.ready().await {
                Ok(_) => *is_ready = true,
                Err(problem) if *step == ReplayStep::Send => return Ok(Err(Failure::NotSent(problem))),
                Err(problem) => return Ok(Err(Failure::Unknown(problem))),
            }
        }
        let (turn, sample) = (&recorded.turn, call.asks_for.sample());
        let prompt = Prompt {
            id: format!(
                "{}-{}{}-{}",
                self.context.run,
                if recorded.is_summary { "s" } else { "" },
                turn.number,
                turn.attempt
            ),
            text: self.text,
            media: if needs_person { &[] } else { media },
            instruction: &turn.instruction,
            history,
            submit: permission.is_ok(),
            time_left: active.bounds.time_left(self.context.clock.spent()),
            reply_bytes: active.bounds.reply_bytes.value,
            bookmark: recorded.bookmark.clone(),
            sample: sample.as_deref(),
            watch: active.clone(),
        };
        let mut pasted_in = "there".to_owned();
        if *step == ReplayStep::Send {
            if active.check().is_err() {
                return Ok(Err(Failure::Stopped));
            }
            let delivery = match route.deliver(&prompt).await {
                Ok(Delivery::ByHand(problem)) if !self.context.has_audience() => {
                    return Ok(Err(Failure::NotSent(problem)));
                }
                Ok(delivery) => delivery,
                Err(failure) => return Ok(Err(failure)),
            };
            active.note(|recorded| delivered(recorded, &delivery, self.capabilities, &permission));
            match delivery {
                Delivery::ByHand(problem) => active
                    .request(RequestKind::Paste, &with_files(self.context, &problem.to_string(), media)?)?,
                _ if self.capabilities.outlives
                    && self.context.plan.single_send().is_some_and(|send| !send.wait) =>
                {
                    return Ok(Ok(None));
                }
                Delivery::Pasted { place } => pasted_in = format!("in {place}"),
                Delivery::Sent => {}
            }
        }
        let Turn { state, app, problem, .. } = active.recorded().turn;
        if state == TurnState::Pasted {
            let why = problem.unwrap_or_default();
            active.request(
                RequestKind::Act,
                &format!("Press Send in {app}. The prompt is pasted {pasted_in}: {why}."),
            )?;
        }
        Ok(route.reply(&prompt).await.map(Some))
    }

    /// Records a failure, and hands the step to a person where one can do it.
    async fn fall_back(&mut self, failure: Failure) -> Result<Option<Problem>, Interruption> {
        let (state, text, problem, kind) = match failure {
            Failure::NotSent(problem) => (TurnState::Failed, None, problem, RequestKind::Paste),
            Failure::Failed(problem) => (TurnState::Failed, None, problem, RequestKind::Reply),
            Failure::Unknown(problem) => (TurnState::Unknown, None, problem, RequestKind::Reply),
            Failure::Partial { text, problem } => {
                (TurnState::Partial, Some(text), problem, RequestKind::Reply)
            }
            Failure::Oversize { text } => return Err(self.end.oversize(text).await.into()),
            Failure::Stopped => {
                let problem = Problem::new("the run ended before this prompt was sent");
                self.end.settle(TurnState::Failed, Some(&problem), |turn| {
                    turn.facts.usage = Default::default()
                })?;
                return self.active.check().map(|()| Some(problem));
            }
        };
        let can_be_done_by_hand = self.capabilities.by_hand || state == TurnState::Partial;
        if !can_be_done_by_hand || !self.context.has_audience() {
            // The human route's only "failure" is its invitation to write.
            let is_human = self.seated.seat.route == RouteKind::Human;
            let problem = if is_human { nobody_to_ask(self.reply_wanted()) } else { problem };
            self.end.keep(state, text, &problem).await?;
            return Ok(Some(problem));
        }
        if kind == RequestKind::Reply {
            // Once a person may act on it, a failed turn is no longer safe to send again.
            self.end
                .keep(if state == TurnState::Partial { state } else { TurnState::Unknown }, text, &problem)
                .await?;
        }
        self.hand_over(kind, &problem.to_string()).await
    }

    /// Waits for a person to bring the reply.
    async fn hand_over(&mut self, kind: RequestKind, why: &str) -> Result<Option<Problem>, Interruption> {
        if !self.context.has_audience() {
            return Err(Interruption::Nobody(self.reply_wanted()));
        }
        let mut why = why.to_owned();
        if kind == RequestKind::Paste {
            self.active.update(hand_to_person)?;
            why = with_files(self.context, &why, &self.outgoing.media)?;
        }
        self.active.request(kind, &why)?;
        self.active.wait_for(std::future::pending()).await
    }

    fn reply_wanted(&self) -> Problem {
        Problem::new(format!("the reply for `{}` must be brought by hand", self.seated.seat.name))
    }

    async fn cut_short(&mut self, interruption: Interruption) -> Result<Option<Problem>, Outcome> {
        self.active.abandon();
        let cancelled = tokio::time::timeout(CANCEL_TIME, self.seated.route.cancel()).await;
        // The other turns of the call are cancelled too, before any of them waits for the ledger.
        tokio::task::yield_now().await;
        let uncancelled =
            cancelled.unwrap_or_else(|_| Some(format!("{} may still be working", self.seated.seat.app)));
        let (outcome, gave_up) = match interruption {
            Interruption::Person(answered) => {
                return self.end.take_from_person(answered).await.map(|()| None);
            }
            Interruption::Nobody(problem) => (Outcome::failed(Cause::App, nobody_to_ask(problem)), false),
            Interruption::TimedOut(outcome) => (outcome, true),
            Interruption::Ended(outcome) => (outcome, false),
        };
        let turn = self.active.recorded().turn;
        // Relay has pressed the app's Stop, and what is left in its window would look like a whole reply.
        if self.capabilities.composer
            && uncancelled.is_none()
            && turn.state != TurnState::Pasted
            && !turn.is_handed_over()
        {
            self.active.note(|recorded| recorded.bookmark = None);
        }
        self.uncancelled = uncancelled;
        let Recorded { turn, bookmark, .. } = self.active.recorded();
        // The app still has the prompt, and a resumed run reads its reply.
        let can_be_awaited = bookmark.is_some() && turn.state != TurnState::Sending && !gave_up;
        if turn.state.is_open() && !can_be_awaited {
            let draft = Some(self.active.take_draft()).filter(|draft| !draft.trim().is_empty());
            let state = if draft.is_some() { TurnState::Partial } else { TurnState::Unknown };
            self.end.keep(state, draft, &outcome.reason).await?;
        }
        Err(outcome)
    }
}

/// A request to paste a prompt, with the files that go with it.
fn with_files(context: &Context, request: &str, media: &[Attachment]) -> Result<String, Outcome> {
    Ok(if media.is_empty() {
        request.into()
    } else {
        format!("{request} ({})", files::hand_over(context, media)?)
    })
}

fn delivered(
    recorded: &mut Recorded,
    delivery: &Delivery,
    capabilities: Capabilities,
    permission: &Result<(), String>,
) {
    let turn = &mut recorded.turn;
    match delivery {
        Delivery::ByHand(_) => return hand_to_person(recorded),
        Delivery::Sent => turn.state = TurnState::Delivered,
        Delivery::Pasted { .. } => {
            let why = permission
                .as_ref()
                .err()
                .map_or("relay has no way to press Send in this app", String::as_str);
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
