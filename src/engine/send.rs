//! The one way out. Every prompt passes here: stop check, limits, guard, ledger, route.

use std::{collections::BTreeSet, rc::Rc, sync::Arc};

use futures_util::future::join_all;
use jiff::Timestamp;

use super::{
    approvals,
    call::{Briefing, Call, Expected, Reply},
    context::Context,
    draft::{Drafter, Outgoing, Participants},
    error::ActionError,
    limits::{Bounds, Used},
    prompts::Quote,
    replay::ReplayStep,
    seats::{SeatState, Seats},
    turn,
    turn_result::TurnResult,
};
use crate::{
    ledger::{Recorded, TextIds},
    model::{
        Cause, Exchange, Origin, Outcome, Problem, Remedy, RouteKind, Turn, TurnState,
        text::{self, estimate_tokens},
    },
};

/// Counts rounds and tokens, and lets no prompt pass a limit.
pub struct Sender {
    context: Arc<Context>,
    used: Used,
    round: u32,
    pub drafter: Drafter,
    text_ids: TextIds,
    /// Whether this process has gone as far as to send a prompt.
    pub has_sent: bool,
}

impl Sender {
    pub fn new(context: Arc<Context>) -> Self {
        Self {
            used: context.replay.used(),
            drafter: Drafter::new(context.clone()),
            context,
            round: 0,
            text_ids: TextIds::default(),
            has_sent: false,
        }
    }

    /// Sends the calls side by side, in one round, and gives the replies in the same order. They are admitted whole
    /// or not at all.
    pub async fn send(
        &mut self,
        to: &mut Participants<'_>,
        calls: Vec<Call>,
    ) -> Result<Vec<Rc<Reply>>, ActionError> {
        let (context, bounds) = (self.context.clone(), self.context.bounds());
        check_calls(&calls)?;
        let opens_round = calls.iter().any(|call| to.seats.all[call.seat.0].spoke_in == self.round);
        let round = self.round + u32::from(opens_round);
        let (first, last) = (to.record.turns + 1, to.record.turns + calls.len() as u32);
        if round > bounds.rounds.value && !context.is_replaying() {
            return Err(bounds.rounds.reached(&format!("the script wanted round {round}")).into());
        }
        self.update_grown_replies(to, calls.iter().map(|call| call.seat.0)).await?;
        to.record.read_remarks()?;
        let mut outgoing = Vec::new();
        for (call, number) in calls.into_iter().zip(first..) {
            let mut each = self.drafter.draft(to, call, number, round)?;
            if each.text.as_ref().is_some_and(|text| text.trim().is_empty()) {
                return Err(ActionError::Misuse(
                    Problem::new("the prompt is empty").help("give some text to send"),
                ));
            }
            each.recorded.turn.batch = (last > first).then_some(first);
            each.step = context.replay.step(&mut each.recorded, last)?;
            outgoing.push(each);
        }
        if outgoing.iter().any(|each| each.step != ReplayStep::Recorded) {
            context.replay.check_may_send()?;
        }
        self.check_room(&outgoing, bounds)?;
        to.record.begin()?;
        if outgoing.iter().any(|each| each.step == ReplayStep::Send) {
            bounds.check_time(context.clock.spent())?;
            self.check_permission(to, &outgoing[0]).await?;
        }
        (self.round, to.record.turns) = (round, last);
        context.set_turns_done(last);
        for each in &outgoing {
            let seat = &mut to.seats.all[each.call.seat.0];
            (seat.spoke_in, seat.turns) = (round, seat.turns + 1);
        }
        let results = self.dispatch(to, &mut outgoing, bounds).await?;
        self.add_replies(to, outgoing, results)
    }

    /// Asks for the summary, which is not one of the script's turns and has bounds of its own.
    pub async fn send_summary(
        &mut self,
        to: &mut Participants<'_>,
        call: Call,
    ) -> Result<TurnResult, Outcome> {
        let (context, bounds) = (self.context.clone(), self.context.bounds());
        context.keep_turn_deadline(bounds.for_summary());
        self.update_grown_replies(to, 0..to.seats.all.len()).await?;
        to.record.read_remarks()?;
        let mut outgoing = self.drafter.draft(to, call, to.record.turns + 1, self.round)?;
        outgoing.step = context.replay.summary_step(&mut outgoing.recorded, to.record.has_news);
        let ceiling = bounds.with_room_up_to(&context.config.safety.limits);
        let (bounds, mut outgoing) = (if context.replay.only_summary { ceiling } else { bounds }, [outgoing]);
        self.check_room(&outgoing, bounds).map_err(|limit| {
            let after_raising = ceiling.in_the_way(&self.used, outgoing[0].input_tokens).map(Into::into);
            let problem = Problem::new(format!("there was no room: {}", limit.reason));
            Outcome::new(
                limit.ending,
                problem.remedy(Remedy::Summarize { run: context.run.clone(), after_raising }),
            )
        })?;
        Ok(self.dispatch(to, &mut outgoing, bounds.for_summary()).await?.swap_remove(0))
    }

    /// Mends the record of each of these seats whose last reply has grown, and lets the others hear all of it.
    async fn update_grown_replies(
        &mut self,
        to: &mut Participants<'_>,
        seats: impl Iterator<Item = usize>,
    ) -> Result<(), Outcome> {
        let context = &self.context;
        for index in seats {
            let SeatState { route, last_answer: Some(last), history, seat, .. } = &mut to.seats.all[index]
            else {
                continue;
            };
            let Some(mut whole) = context.unless_stopped(route.grown()).await? else { continue };
            let limit = context.bounds().reply_bytes.value;
            let is_whole = whole.len() <= limit;
            whole.truncate(whole.floor_char_boundary(limit));
            let (whole, turn) = (context.guard.mask_reply(whole).await?, &mut last.turn);
            let earlier = turn.reply.replace(whole.to_string());
            last.given = last.given.take().or(earlier);
            turn.state = if is_whole { turn.state } else { TurnState::Partial };
            turn.notes.push(
                "The reply went on after relay had taken it. The script was given only its start.".into(),
            );
            turn.notes.extend(whole.notes.iter().cloned());
            history.last_mut().into_iter().for_each(|exchange| exchange.reply = whole.to_string());
            self.drafter.said.extend((!seat.options.private).then(|| Quote::grown(turn, &whole)));
            context.save_turn(last)?;
            to.record.notice(&format!(
                "The reply of `{}` in round {} went on after a pause.",
                seat.name, last.turn.round
            ))?;
        }
        Ok(())
    }

    fn check_room(&self, outgoing: &[Outgoing], bounds: Bounds) -> Result<(), Outcome> {
        let new = outgoing.iter().filter(|each| each.step == ReplayStep::Send);
        let tokens = new.map(|each| each.input_tokens).reduce(u64::saturating_add);
        tokens.map_or(Ok(()), |tokens| bounds.check_room(&self.used, tokens))
    }

    /// A composer holds a prompt back by itself. For other routes, an MCP client that may not submit needs one approval.
    async fn check_permission(&self, to: &mut Participants<'_>, first: &Outgoing) -> Result<(), ActionError> {
        let (Origin::Mcp, Err(why)) = (self.context.plan.origin, &self.context.submit_permission) else {
            return Ok(());
        };
        let sent_at_once = to.seats.all.iter().filter(|each| {
            !each.route.capabilities().composer
                && !matches!(each.seat.route, RouteKind::Human | RouteKind::StandIn)
        });
        let apps: Vec<&str> = sent_at_once.map(|each| each.seat.app.as_str()).collect();
        let question = format!(
            "An MCP client wants to send prompts to {}, and {why}. Allow it?\n\nThe first is:\n{}",
            apps.join(", "),
            text::fenced(&first.drafted.prompt.to_string()),
        );
        if apps.is_empty() || approvals::obtain(&self.context, to.record, "leave", &question).await? {
            return Ok(());
        }
        let declined = Problem::new("a person declined to let the MCP client send this");
        Err(Outcome::failed(Cause::Blocked, declined).into())
    }

    /// Runs the turns, and then again each that breaks and that a person orders again.
    async fn dispatch(
        &mut self,
        to: &mut Participants<'_>,
        outgoing: &mut [Outgoing],
        bounds: Bounds,
    ) -> Result<Vec<TurnResult>, Outcome> {
        let mut results = self.attempt(to, outgoing, bounds).await?;
        for (each, result) in outgoing.iter_mut().zip(&mut results) {
            while std::mem::take(&mut result.is_ordered_again) {
                match self.attempt_again(to, each, bounds).await {
                    Ok(again) => *result = again,
                    Err(outcome) => result.error = Some(outcome.into()),
                }
            }
        }
        Ok(results)
    }

    async fn attempt_again(
        &mut self,
        to: &mut Participants<'_>,
        each: &mut Outgoing,
        bounds: Bounds,
    ) -> Result<TurnResult, Outcome> {
        let Turn { attempt, batch, .. } = each.recorded.turn;
        let turn = Turn { attempt: attempt + 1, batch, started_at: Timestamp::now(), ..each.drafted.clone() };
        each.recorded = Recorded { turn, is_summary: each.recorded.is_summary, bookmark: None, given: None };
        each.step = ReplayStep::Send;
        let outgoing = std::slice::from_ref(each);
        self.check_room(outgoing, bounds)?;
        bounds.check_time(self.context.clock.spent())?;
        Ok(self.attempt(to, outgoing, bounds).await?.swap_remove(0))
    }

    /// Records the new turns, then runs all that need it.
    async fn attempt(
        &mut self,
        to: &mut Participants<'_>,
        outgoing: &[Outgoing],
        bounds: Bounds,
    ) -> Result<Vec<TurnResult>, Outcome> {
        let context = self.context.clone();
        let new: Vec<&Recorded> =
            outgoing.iter().filter(|each| each.step == ReplayStep::Send).map(|each| &each.recorded).collect();
        context.keep_turn_deadline(bounds);
        if !new.is_empty() {
            self.warm_up(to.seats).await?;
            context.check_stop()?;
            context
                .ledger
                .begin_turns(&context.run, &new, !context.plan.is_shipped, &mut self.text_ids)
                .map_err(|problem| context.write_failed(problem))?;
        }
        let mut seats: Vec<_> = to.seats.all.iter_mut().map(Some).collect();
        let turns = outgoing
            .iter()
            .filter_map(|each| Some(turn::run(&context, seats[each.call.seat.0].take()?, each, bounds)));
        let results = join_all(turns).await;
        context.keep_run_deadline();
        for (each, result) in
            outgoing.iter().zip(&results).filter(|(each, _)| each.step != ReplayStep::Recorded)
        {
            self.used.add(&result.recorded.turn.facts);
            to.seats.all[each.call.seat.0].is_silent = result.timed_out;
            if !each.recorded.is_summary {
                to.record.add_turn(&result.recorded.turn);
            }
            // The turn's own error is what ends the run, and a notice that the ledger misses is written at its end.
            result
                .uncancelled
                .iter()
                .for_each(|what| drop(to.record.notice(&format!("Not cancelled: {what}"))));
        }
        Ok(results)
    }

    /// Before the first prompt, starts every seat's slow parts side by side.
    async fn warm_up(&mut self, seats: &mut Seats) -> Result<(), Outcome> {
        if std::mem::replace(&mut self.has_sent, true) {
            return Ok(());
        }
        let ready = || seats.all.iter().filter(|each| each.is_ready);
        if let Some(problem) = &self.context.no_hotkey
            && ready().any(|each| each.route.capabilities().composer)
        {
            let stop =
                "the stop hotkey does not work, so stop this run from its terminal or with `relay stop`";
            self.context.warn(&format!("{stop}: {problem}"));
        }
        self.context.check_stop()?;
        join_all(seats.all.iter_mut().filter(|each| each.is_ready).map(|each| each.route.warm_up())).await;
        Ok(())
    }

    /// Adds the replies to the discussion, and decides what the script gets.
    fn add_replies(
        &mut self,
        to: &mut Participants,
        outgoing: Vec<Outgoing>,
        results: Vec<TurnResult>,
    ) -> Result<Vec<Rc<Reply>>, ActionError> {
        let (shown, mut replies, mut errors) = (self.drafter.said.len(), Vec::new(), Vec::new());
        for (Outgoing { call, step, own_tokens, media, .. }, TurnResult { recorded, error, .. }) in
            outgoing.into_iter().zip(results)
        {
            let (seat, turn) = (&mut to.seats.all[call.seat.0], &recorded.turn);
            let reply = Reply::new(turn);
            replies.push(Rc::new(Reply { text: recorded.given.clone().unwrap_or(reply.text), ..reply }));
            errors.extend(error);
            seat.last_answer = None;
            let Some(answer) = turn.answer() else { continue };
            seat.history_tokens += own_tokens + estimate_tokens(answer);
            seat.history.push(Exchange { prompt: turn.prompt.clone(), media, reply: answer.into() });
            (seat.has_files, seat.remarks) = (true, turn.remarks);
            seat.knows_topic |= !matches!(call.briefing, Briefing::Nothing) && to.topic.is_some();
            seat.seen = if matches!(call.briefing, Briefing::News) { shown } else { seat.seen };
            self.drafter
                .said
                .extend((!seat.seat.options.private).then(|| Quote::new(turn, answer, &call.asks_for)));
            let may_grow = step != ReplayStep::Recorded && !matches!(call.asks_for, Expected::Ranking(_));
            seat.last_answer = may_grow.then_some(recorded);
        }
        // One seat's error leaves the others' replies standing; anything that ends the run outranks it.
        match errors.iter().position(|error| matches!(error, ActionError::End(_))) {
            Some(ending) => Err(errors.swap_remove(ending)),
            None if errors.len() == replies.len() => Err(errors.swap_remove(0)),
            None => Ok(replies),
        }
    }
}

fn check_calls(calls: &[Call]) -> Result<(), ActionError> {
    let problem = if calls.is_empty() {
        Problem::new("the list of seats is empty")
    } else if calls.iter().map(|call| call.seat).collect::<BTreeSet<_>>().len() < calls.len() {
        Problem::new("a seat stands twice in this list").help("each seat speaks once in a round")
    } else {
        return Ok(());
    };
    Err(ActionError::Misuse(problem))
}
