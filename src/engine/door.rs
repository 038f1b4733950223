//! The one door out. Every prompt passes here: stop check, limits, guard, ledger, route.

use std::{collections::BTreeSet, rc::Rc};

use futures_util::future::join_all;
use jiff::Timestamp;

use super::{
    ActionError, Bounds, Discussion, Reply, SeatId, check_overrides,
    prompts::role_lead,
    replay::Step,
    turn::{Flown, Orders, fly},
    unrecorded,
};
use crate::{
    guard::Cleared,
    ledger::Recorded,
    model::{
        Cause, Exchange, Facts, Origin, Outcome, Problem, RouteKind, Setting, Turn, TurnState,
        text::estimate_tokens,
    },
};

/// What to say to one seat.
pub(super) struct Call {
    pub seat: SeatId,
    pub topic: Option<String>,
    /// Relay's own words, and replies that have been through the guard already.
    pub lead: Vec<String>,
    pub instruction: String,
    /// Whether an answer means that the seat has seen every reply so far.
    pub catches_up: bool,
    pub asks_for: Expected,
}

/// The form of answer that a call asks for.
#[derive(Clone, Default)]
pub(super) enum Expected {
    #[default]
    Prose,
    Verdict(Vec<String>),
    /// A ranking of this many replies.
    Ranking(usize),
}

impl Call {
    pub fn plain(seat: SeatId, text: &str) -> Self {
        Self {
            seat,
            topic: None,
            lead: Vec::new(),
            instruction: text.into(),
            catches_up: false,
            asks_for: Expected::Prose,
        }
    }
}

/// A call that has passed the guard, and what is to be done about it.
pub(super) struct Admitted {
    pub call: Call,
    pub text: Cleared,
    pub step: Step,
    pub recorded: Recorded,
}

impl Discussion {
    /// Sends the calls side by side, as one round, and gives the replies in the same order.
    pub(super) async fn send(&mut self, calls: Vec<Call>) -> Result<Vec<Rc<Reply>>, ActionError> {
        self.check_calls(&calls)?;
        if self.turns == 0 {
            check_overrides(&self.setup.plan.seats, &self.seat_names()).map_err(ActionError::Unfit)?;
            self.warn_of_unused_inputs(false);
        }
        let opens_round = calls.iter().any(|call| self.seats[call.seat.0].spoke_in == self.round);
        let round = self.round + u32::from(opens_round);
        let (first, count) = (self.turns + 1, calls.len() as u32);
        if round > self.bounds.rounds.value && !self.setup.replay.reaches_past(self.turns) {
            return Err(self.bounds.rounds.reached(&format!("the script wanted round {round}")).into());
        }
        let mut admitted = Vec::new();
        for (call, number) in calls.into_iter().zip(first..) {
            let (text, mut recorded) = self.draft(&call, number, round)?;
            recorded.turn.batch = (count > 1).then_some(first);
            let step = self.setup.replay.step(&mut recorded, first + count - 1)?;
            admitted.push(Admitted { call, text, step, recorded });
        }
        self.admit(&admitted).await?;
        (self.round, self.turns) = (round, self.turns + count);
        for each in &admitted {
            let seated = &mut self.seats[each.call.seat.0];
            (seated.spoke_in, seated.turns) = (round, seated.turns + 1);
        }
        let flown = self.dispatch(&admitted, self.bounds).await?;
        self.take_in(admitted, flown)
    }

    fn check_calls(&self, calls: &[Call]) -> Result<(), ActionError> {
        let problem = if calls.is_empty() {
            Problem::new("the list of seats is empty")
        } else if calls.iter().map(|call| call.seat).collect::<BTreeSet<_>>().len() < calls.len() {
            Problem::new("a seat stands twice in this list").help("each seat speaks once in a round")
        } else if calls.iter().any(|call| call.instruction.trim().is_empty() && call.lead.is_empty()) {
            Problem::new("the prompt is empty").help("give some text to send")
        } else {
            return Ok(());
        };
        Err(ActionError::Misuse(problem))
    }

    /// Blocks a secret in a person's or a script's words, or masks it if the plan says so.
    pub(super) fn screen(&self, what: &str, text: &str) -> Result<Cleared, Outcome> {
        match self.setup.plan.mask_secrets {
            true => Ok(self.context.guard.mask(what, text)),
            false => self
                .context
                .guard
                .clear(what, text)
                .map_err(|problem| Outcome::failed(Cause::Blocked, problem)),
        }
    }

    /// Puts a call's prompt together, and the turn that will carry it.
    pub(super) fn draft(&self, call: &Call, number: u32, round: u32) -> Result<(Cleared, Recorded), Outcome> {
        let seated = &self.seats[call.seat.0];
        let (seat, capabilities) = (&seated.seat, seated.route.capabilities());
        let topic = call.topic.as_ref().map(|topic| self.screen("the topic", topic)).transpose()?;
        let instruction = self.screen("the prompt", &call.instruction)?;
        let mut parts = Vec::from_iter(role_lead(seat, capabilities).filter(|_| seated.history.is_empty()));
        parts.extend(topic.as_deref().map(|topic| format!("Topic: {topic}")));
        parts.extend(
            call.lead.iter().cloned().chain([instruction.to_string()]).chain(call.asks_for.request()),
        );
        let text = self.context.guard.mask("the prompt", &parts.join("\n\n"));
        let asked = |value: &Option<String>| Setting { requested: value.clone(), observed: None };
        let turn = Turn {
            number,
            attempt: 1,
            round,
            seat: seat.name.clone(),
            app: seat.app.clone(),
            route: seat.route,
            state: TurnState::Sending,
            prompt: text.to_string(),
            planned_prompt: None,
            instruction: instruction.to_string(),
            reply: None,
            status: None,
            choice: None,
            problem: None,
            batch: None,
            access: seat.options.access,
            started_at: Timestamp::now(),
            ended_at: None,
            facts: Facts {
                model: asked(&seat.options.model),
                effort: asked(&seat.options.effort),
                access_enforced: Some(capabilities.enforces_access),
                ..Facts::default()
            },
            notes: topic
                .iter()
                .chain([&instruction, &text])
                .flat_map(|cleared| cleared.notes.clone())
                .collect(),
            milestones: Vec::new(),
        };
        Ok((text, Recorded { turn, is_summary: false, bookmark: None }))
    }

    /// Admits the calls whole or not at all.
    async fn admit(&mut self, admitted: &[Admitted]) -> Result<(), ActionError> {
        if admitted.iter().any(|each| each.step != Step::Recorded) {
            self.setup.replay.check_may_go_on()?;
        }
        self.check_room(admitted)?;
        self.begin()?;
        if admitted.iter().any(|each| each.step == Step::Send) {
            self.bounds.check_time(self.context.clock.spent())?;
            self.check_leave().await?;
        }
        Ok(())
    }

    pub(super) fn check_room(&self, admitted: &[Admitted]) -> Result<(), Outcome> {
        let new = admitted.iter().filter(|each| each.step == Step::Send);
        let tokens = new.map(|each| self.input_tokens(each)).reduce(u64::saturating_add);
        tokens.map_or(Ok(()), |tokens| self.bounds.check_room(&self.used, tokens))
    }

    fn input_tokens(&self, admitted: &Admitted) -> u64 {
        let seated = &self.seats[admitted.call.seat.0];
        estimate_tokens(&admitted.text)
            + if seated.route.capabilities().resends_history { seated.history_tokens } else { 0 }
    }

    /// A composer holds a prompt back by itself. For other routes, an MCP client without leave needs one approval.
    async fn check_leave(&mut self) -> Result<(), ActionError> {
        let (Origin::Mcp, Err(why)) = (self.setup.plan.origin, self.setup.leave) else { return Ok(()) };
        let sent_at_once = self.seats.iter().filter(|seated| {
            !seated.route.capabilities().composer
                && !matches!(seated.seat.route, RouteKind::Human | RouteKind::StandIn)
        });
        let apps: Vec<&str> = sent_at_once.map(|seated| seated.seat.app.as_str()).collect();
        let question =
            format!("An MCP client wants to send prompts to {}, and {why}. Allow it?", apps.join(", "));
        if apps.is_empty() || self.approval("leave", &question).await? {
            return Ok(());
        }
        Err(Outcome::failed(
            Cause::Blocked,
            Problem::new("a person declined to let the MCP client send this"),
        )
        .into())
    }

    /// Records the new turns, then flies all that need it.
    pub(super) async fn dispatch(
        &mut self,
        admitted: &[Admitted],
        bounds: Bounds,
    ) -> Result<Vec<Flown>, Outcome> {
        let new: Vec<&Recorded> =
            admitted.iter().filter(|each| each.step == Step::Send).map(|each| &each.recorded).collect();
        if !new.is_empty() {
            self.warm_up().await?;
            self.context.check_stop()?;
            self.context.ledger.begin_turns(&self.context.run, &new).map_err(unrecorded)?;
        }
        let orders = |each: &Admitted| Orders {
            bounds,
            leave: self.setup.leave,
            awaits_reply: self.single_send().is_none_or(|send| send.wait),
            input_tokens: self.input_tokens(each),
        };
        let orders: Vec<Orders> = admitted.iter().map(orders).collect();
        let mut seats: Vec<_> = self.seats.iter_mut().map(Some).collect();
        let flights = admitted.iter().zip(orders).filter_map(|(each, orders)| {
            Some(fly(self.context.clone(), seats[each.call.seat.0].take()?, each, orders))
        });
        let flown = join_all(flights).await;
        for (each, flown) in admitted.iter().zip(&flown).filter(|(each, _)| each.step != Step::Recorded) {
            self.used.add(flown.turn.facts.usage);
            self.seats[each.call.seat.0].is_silent = flown.timed_out;
            if let Some(journal) = self.journal.as_mut().filter(|_| !each.recorded.is_summary) {
                journal.add_turn(&flown.turn);
            }
            flown.uncancelled.iter().try_for_each(|what| self.notice(&format!("Not cancelled: {what}")))?;
        }
        Ok(flown)
    }

    /// Before the first prompt, starts every seat's slow parts side by side.
    async fn warm_up(&mut self) -> Result<(), Outcome> {
        if std::mem::replace(&mut self.is_warm, true) {
            return Ok(());
        }
        if let Some(problem) = &self.setup.no_hotkey
            && self.seats.iter().any(|seated| seated.is_ready && seated.route.capabilities().composer)
        {
            let stop =
                "the stop hotkey does not work, so stop this run from its terminal or with `relay stop`";
            self.context.warn(&format!("{stop}: {problem}"));
        }
        self.context.check_stop()?;
        join_all(self.seats.iter_mut().filter(|seated| seated.is_ready).map(|seated| seated.route.warm_up()))
            .await;
        Ok(())
    }

    /// Adds the replies to the discussion, and decides what the script gets.
    fn take_in(&mut self, admitted: Vec<Admitted>, flown: Vec<Flown>) -> Result<Vec<Rc<Reply>>, ActionError> {
        let (shown, mut replies) = (self.said.len(), Vec::new());
        for (Admitted { call, .. }, Flown { turn, .. }) in admitted.iter().zip(&flown) {
            let reply = Rc::new(Reply::new(turn, matches!(call.asks_for, Expected::Ranking(_))));
            let seated = &mut self.seats[call.seat.0];
            if let Some(answer) = turn.answer() {
                seated.history_tokens += estimate_tokens(&turn.prompt) + estimate_tokens(answer);
                seated.history.push(Exchange { prompt: turn.prompt.clone(), reply: answer.into() });
                seated.knows_topic |= call.topic.is_some();
                seated.seen = if call.catches_up { shown } else { seated.seen };
                self.said.extend((!seated.seat.options.private).then(|| reply.clone()));
            }
            replies.push(reply);
        }
        let all_failed = flown.iter().all(|flown| flown.error.is_some());
        let mut errors: Vec<ActionError> = flown.into_iter().filter_map(|flown| flown.error).collect();
        // One seat's error leaves the others' replies standing; anything that ends the run outranks it.
        match errors.iter().position(|error| matches!(error, ActionError::End(_))) {
            Some(ending) => Err(errors.swap_remove(ending)),
            None if all_failed => Err(errors.swap_remove(0)),
            None => Ok(replies),
        }
    }
}
