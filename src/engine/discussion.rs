//! All that a script can do. Each part of a discussion keeps its own state, and this passes calls on to them.

use std::{rc::Rc, sync::Arc};

use futures_util::future::join_all;

use super::{
    approvals::Approvals,
    ballots::{self, Ranking, Vote},
    call::{Briefing, Call, Expected, Reply, SeatId},
    changes::FolderChanges,
    context::{Context, RunSetup},
    draft::Participants,
    error::ActionError,
    frontend::Audience,
    inputs::Inputs,
    prompts::Quote,
    recall::Recalls,
    record::Record,
    seats::{Seats, check_overrides},
    send::Sender,
    summary::Summarizer,
};
use crate::{
    ledger::{Spent, Unrecorded},
    model::{
        Budget, Cause, Ending, EntryKind, Outcome, Problem, Recalled, Seat, SeatOptions, SingleSend,
        StandIns, Summary, text,
    },
};

const FOLLOW_UP_SUMMARY: &str = "Answer the last question for the person who asked it, in its language, from all of \
                                 the replies to it. Say where they differ, and whether it changes what was decided.";

pub struct Discussion {
    context: Arc<Context>,
    inputs: Inputs,
    seats: Seats,
    sender: Sender,
    record: Record,
    approvals: Approvals,
    recalls: Recalls,
    summarizer: Summarizer,
    changes: FolderChanges,
}

impl Discussion {
    pub(super) fn new(setup: RunSetup) -> Result<Self, Problem> {
        let context = Context::new(setup)?;
        Ok(Self {
            inputs: Inputs::new(context.clone()),
            seats: Seats::new(context.clone()),
            sender: Sender::new(context.clone()),
            record: Record::new(context.clone()),
            approvals: Approvals::default(),
            recalls: Recalls::default(),
            summarizer: Summarizer { seat: SeatId::FIRST, instruction: None },
            changes: FolderChanges::new(context.clone()),
            context,
        })
    }

    /// The value given for `name`. With none and no `default`, the person is asked.
    pub async fn input(&mut self, name: &str, default: Option<&str>) -> Result<Option<String>, ActionError> {
        self.inputs.read(name, default).await
    }

    /// Fills the seat `name` with the first of `apps` that is available.
    pub async fn fill(
        &mut self,
        name: &str,
        apps: &[String],
        options: SeatOptions,
    ) -> Result<SeatId, ActionError> {
        self.seats.fill(&mut self.record, name, apps, options).await
    }

    pub fn seat_of(&self, id: SeatId) -> &Seat {
        &self.seats.all[id.0].seat
    }

    /// The app that `--seat` gives the seat `name`.
    pub fn chosen_app(&self, name: &str) -> Option<String> {
        self.context.plan.seats.get(name).cloned()
    }

    /// Keeps the seat's folder as it is now, for [`Discussion::changes`].
    pub async fn watch_folder(&mut self, id: SeatId) -> Result<(), ActionError> {
        Ok(self.changes.watch(&self.seats.all[id.0].seat).await?)
    }

    pub async fn changes(&mut self, id: SeatId) -> Result<String, ActionError> {
        self.changes.diff(&self.seats.all[id.0].seat, &mut self.record).await
    }

    pub fn name_summarizer(&mut self, seat: SeatId, instruction: Option<String>) -> Result<(), ActionError> {
        self.context.screen("the summary's prompt", instruction.as_deref().unwrap_or_default())?;
        self.summarizer = Summarizer { seat, instruction };
        Ok(())
    }

    pub fn lower_limits(&mut self, budget: Budget) {
        let mut bounds = self.context.bounds();
        bounds.lower_by_script(budget);
        self.context.set_bounds(bounds);
    }

    /// Sends `text` and nothing else to each seat.
    pub async fn ask(&mut self, seats: &[SeatId], text: &str) -> Result<Vec<Rc<Reply>>, ActionError> {
        self.send(seats.iter().map(|&seat| Call::new(seat, Briefing::Nothing, text)).collect()).await
    }

    /// Sends each seat what it has not seen, then `instruction`.
    pub async fn respond(
        &mut self,
        seats: &[SeatId],
        instruction: &str,
    ) -> Result<Vec<Rc<Reply>>, ActionError> {
        self.send(seats.iter().map(|&seat| Call::new(seat, Briefing::News, instruction)).collect()).await
    }

    pub async fn choose(
        &mut self,
        seats: &[SeatId],
        question: &str,
        options: &[String],
    ) -> Result<Vec<Rc<Reply>>, ActionError> {
        ballots::check_options(options).map_err(ActionError::Misuse)?;
        let options = options.iter().map(|option| Ok(self.context.screen("an option", option)?.to_string()));
        let asks_for = Expected::Verdict(options.collect::<Result<_, Outcome>>()?);
        let call = |&seat| Call { asks_for: asks_for.clone(), ..Call::new(seat, Briefing::News, question) };
        self.send(seats.iter().map(call).collect()).await
    }

    pub async fn vote(
        &mut self,
        seats: &[SeatId],
        question: &str,
        options: &[String],
    ) -> Result<Vote, ActionError> {
        let recorded_question = self.record.entry_text(question)?;
        let vote = Vote::count(options, self.choose(seats, question, options).await?);
        self.record.enter(vote.entry(recorded_question))?;
        Ok(vote)
    }

    /// The indexes of `replies`, ordered by their mean place in the judges' rankings.
    pub async fn rank(
        &mut self,
        judges: &[SeatId],
        replies: &[Rc<Reply>],
        criterion: &str,
    ) -> Result<Vec<usize>, ActionError> {
        let ranking = Ranking::new(&self.context, replies, self.record.turns)?;
        if !ranking.needs_judges() {
            return Ok(ranking.as_given());
        }
        let recorded_criterion = self.record.entry_text(criterion)?;
        let ballots = self.send(ranking.calls(judges, criterion)).await?;
        let standings = ranking.count(&ballots, recorded_criterion);
        self.sender.drafter.said.push(Quote::standings(&standings.in_words));
        self.record.enter(standings.entry)?;
        Ok(standings.order)
    }

    pub async fn approve(&mut self, question: &str) -> Result<bool, ActionError> {
        self.approvals.ask(&self.context, &mut self.record, question).await
    }

    pub fn recall(&mut self, query: &str) -> Result<Vec<Recalled>, ActionError> {
        self.recalls.find(&self.context, &mut self.record, query)
    }

    pub fn note(&mut self, text: &str) -> Result<(), ActionError> {
        let text = self.record.entry_text(text)?;
        self.record.enter(EntryKind::Note { text })
    }

    pub fn assert(&self, condition: bool, message: &str) -> Result<(), ActionError> {
        let problem = || Problem::new(text::excerpt(message, 2000));
        if condition { Ok(()) } else { Err(Outcome::failed(Cause::Assertion, problem()).into()) }
    }

    /// The whole of a single send. Of several apps, one that fails leaves the others.
    pub(super) async fn send_one(&mut self, send: &SingleSend) -> Result<(), ActionError> {
        let (apps, mut seats, mut unfilled) =
            (Vec::from_iter([&send.app].into_iter().chain(&send.other_apps)), Vec::new(), Vec::new());
        apps.iter()
            .try_for_each(|app| self.context.config.app(app).map(drop))
            .map_err(ActionError::Refusal)?;
        for app in apps {
            match self.fill(app, std::slice::from_ref(app), send.options.clone()).await {
                Ok(seat) => seats.push(seat),
                Err(error) if error.is_app_failure() => unfilled.push(error),
                Err(error) => return Err(error),
            }
        }
        if seats.is_empty() {
            return Err(unfilled.swap_remove(0));
        }
        for problem in unfilled
            .into_iter()
            .map(|error| error.outcome().map_or_else(|problem| problem, |outcome| outcome.reason))
        {
            self.record.notice(&format!("Not asked: {}", problem.message))?;
        }
        match self.ask(&seats, &send.text).await {
            Err(error)
                if error.is_app_failure()
                    && !send.other_apps.is_empty()
                    && self.seats.all.iter().any(|each| !each.history.is_empty()) =>
            {
                Ok(())
            }
            result => result.map(drop),
        }
    }

    /// The whole of a follow-up but its summary: the earlier run's seats each answer `text`.
    pub(super) async fn follow_up(&mut self, text: &str) -> Result<(), ActionError> {
        let (context, mut calls) = (self.context.clone(), Vec::new());
        for Seat { name, app, options, .. } in context.earlier.seats() {
            let seat = self.fill(name, std::slice::from_ref(app), options.clone()).await?;
            if context.earlier.summarizer() == Some(name) {
                self.summarizer.seat = seat;
            }
            let news = context.earlier.news(name, &self.seats.all[seat.0].history);
            calls.push(Call::new(seat, Briefing::Texts(news), text));
        }
        self.summarizer.instruction = Some(FOLLOW_UP_SUMMARY.into());
        self.send(calls).await.map(drop)
    }

    async fn send(&mut self, calls: Vec<Call>) -> Result<Vec<Rc<Reply>>, ActionError> {
        if self.record.turns == 0 {
            let plan = &self.context.plan;
            check_overrides(&plan.seats, &self.seats.names(), plan.origin)
                .map_err(ActionError::BadArgument)?;
            self.inputs.warn_of_unused(false);
            self.seats.warn_of_unused_flags();
        }
        let mut to =
            Participants { seats: &mut self.seats, record: &mut self.record, topic: self.inputs.topic() };
        self.sender.send(&mut to, calls).await
    }

    /// What ends the run before the script's next call, if anything does.
    pub(super) fn interruption(&self) -> Option<Outcome> {
        self.context.check_may_go_on().err()
    }

    /// A refusal leaves no record, so it is open only to a new run that has not begun, or a resumed one that
    /// has sent nothing.
    pub(super) fn can_be_refused(&self) -> bool {
        if self.context.replay.outcome.is_some() { !self.sender.has_sent } else { !self.record.has_begun() }
    }

    /// Settles how the run ended, and gets its summary. An error is a refusal.
    pub(super) async fn conclude(&mut self, outcome: Outcome) -> Result<(Outcome, Option<Summary>), Problem> {
        let mut outcome = self.context.replay.check_may_send().err().unwrap_or(outcome);
        if outcome.ending == Ending::Finished {
            self.inputs.warn_of_unused(true);
            self.warn_of_unused_replies();
        }
        if let Err(error) = self.record.begin() {
            outcome = error.outcome()?;
        }
        outcome.reason = self.context.guard.scrub_problem(outcome.reason);
        if self.context.plan.single_send().is_some() {
            return Ok((outcome, None));
        }
        // A stop or a failing ledger meets the summary too, which deals with it.
        let _ = self.changes.conclude(outcome.ending, &mut self.record).await;
        let mut to =
            Participants { seats: &mut self.seats, record: &mut self.record, topic: self.inputs.topic() };
        let concluded = self.summarizer.conclude(&self.context, &mut self.sender, &mut to, outcome).await;
        for seat in &mut self.seats.all {
            for arrival in self.context.unless_stopped(seat.route.late_arrivals()).await.unwrap_or_default() {
                let _ = self.record.notice(&arrival);
            }
        }
        // Nobody is there to read what a background run leaves open, and neither a resume nor a summary will need it.
        let is_over_for_good =
            matches!(concluded.0.ending, Ending::Finished | Ending::WrappedUp | Ending::Limit)
                && concluded.1.as_ref().is_some_and(|summary| !summary.is_digest());
        if is_over_for_good && self.context.front.audience == Audience::Elsewhere {
            let tidied = join_all(self.seats.all.iter_mut().map(|each| each.route.tidy_up()));
            let _ = self.context.unless_stopped(tidied).await;
        }
        Ok(concluded)
    }

    /// Warns where a finished script has left given replies over, apart from one for the summary.
    fn warn_of_unused_replies(&self) {
        let Some(StandIns::Replies { seats, .. }) = &self.context.plan.stand_ins else { return };
        for (name, replies) in seats {
            let seat = self.seats.all.iter().position(|each| each.seat.name == *name);
            let needed = seat
                .map_or(0, |seat| self.seats.all[seat].turns + usize::from(seat == self.summarizer.seat.0));
            if replies.len() > needed {
                let given = replies.len();
                self.context.warn(&format!("--replies has {given} for `{name}`, and the run needs {needed}"));
            }
        }
    }

    /// Closes every route, and gives what the run's last write needs.
    pub(super) async fn close(&mut self) -> (Spent, Unrecorded) {
        join_all(self.seats.all.iter_mut().map(|each| each.route.close())).await;
        (self.context.clock.spent(), self.context.unrecorded().clone())
    }
}
