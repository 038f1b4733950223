//! Recording how a turn ended, and what that means for the script.

use jiff::Timestamp;

use super::Pilot;
use crate::{
    engine::{ActionError, context::Context, flight::add_facts},
    ledger::Recorded,
    model::{
        Answered, Cause, Outcome, Problem, Response, RouteKind, Status, Turn, TurnState,
        text::estimate_tokens,
    },
    routes::Answer,
};

impl Pilot<'_> {
    pub(super) fn brought(&self, Answered { response, by, how, .. }: Answered) -> Result<(), Outcome> {
        let Response::Reply { text, mut notes } = response else { return Ok(()) };
        notes.push(format!("The reply was brought by {by} ({how})."));
        self.answer(Answer { text, status: Status::Done, facts: Default::default() }, notes)
    }

    pub(super) fn answer(
        &self,
        Answer { text, status, facts }: Answer,
        notes: Vec<String>,
    ) -> Result<(), Outcome> {
        if text.len() > self.orders.bounds.reply_bytes.value {
            return Err(self.oversize(text));
        }
        let reply = self.flight.context.guard.mask("the reply", &text);
        self.settle(TurnState::Answered, None, |turn| {
            add_facts(turn, facts);
            turn.choice = self.admitted.call.asks_for.choice(&reply).filter(|_| status == Status::Done);
            (turn.reply, turn.status) = (Some(reply.to_string()), Some(status));
            turn.notes.extend(notes.into_iter().chain(reply.notes));
        })
    }

    pub(super) fn oversize(&self, mut text: String) -> Outcome {
        let limit = self.orders.bounds.reply_bytes;
        let outcome = limit.reached(&format!("the reply of `{}` is too long", self.seated.seat.name));
        text.truncate(text.floor_char_boundary(limit.value));
        self.keep(TurnState::Partial, Some(text), &outcome.reason).err().unwrap_or(outcome)
    }

    /// Ends the turn without an answer, keeping as much of the reply as arrived.
    pub(super) fn keep(
        &self,
        state: TurnState,
        text: Option<String>,
        problem: &Problem,
    ) -> Result<(), Outcome> {
        self.settle(state, Some(problem), |turn| {
            if let Some(text) = text.map(|text| self.flight.context.guard.mask("the reply", &text)) {
                turn.reply = Some(text.to_string());
                turn.notes.extend(text.notes);
            }
        })
    }

    pub(super) fn settle(
        &self,
        state: TurnState,
        problem: Option<&Problem>,
        change: impl FnOnce(&mut Turn),
    ) -> Result<(), Outcome> {
        let problem = problem.map(|problem| self.flight.context.guard.scrub(&problem.to_string()));
        self.flight.update(|Recorded { turn, .. }| {
            change(turn);
            (turn.state, turn.ended_at) = (state, Some(Timestamp::now()));
            turn.problem = problem.or(turn.problem.take().filter(|_| state == TurnState::Skipped));
            let usage = &mut turn.facts.usage;
            if state != TurnState::Failed
                && (usage.input_tokens.is_none() || usage.output_tokens.is_none() || usage.estimated)
            {
                usage.estimated = true;
                usage.input_tokens.get_or_insert(self.orders.input_tokens);
                let output = estimate_tokens(turn.reply.as_deref().unwrap_or_default());
                usage.output_tokens = usage.output_tokens.filter(|tokens| *tokens > 0).or(Some(output));
            }
        })
    }
}

/// What a turn's state means for the script.
pub(super) fn error(context: &Context, turn: &Turn, problem: Option<Problem>) -> Option<ActionError> {
    let Problem { message, help, .. } =
        problem.or_else(|| turn.problem.clone().map(Problem::new)).unwrap_or(Problem::new(""));
    let about = |what| {
        let message = format!("`{}` ({}) {what}: {message}", turn.seat, turn.app);
        context.guard.scrub_problem(Problem { message, help: help.clone(), place: None })
    };
    let problem = match turn.state {
        // Replies that have run out are a fault of the test, which its script must not catch.
        TurnState::Failed if turn.route == RouteKind::StandIn && turn.milestones.is_empty() => {
            return Some(Outcome::failed(Cause::App, about("failed")).into());
        }
        TurnState::Failed => {
            let mut problem = about("failed");
            problem.help.get_or_insert_with(|| {
                format!("mend that and `relay resume {}`, or start again with another app", context.run)
            });
            return Some(ActionError::App(problem));
        }
        TurnState::Partial => about("gave a reply that was cut off"),
        TurnState::Unknown => about("may or may not have done this turn"),
        _ => return None,
    };
    let resume = format!(
        "`relay resume {}` with --resend sends it again, and with --skip goes on without it",
        context.run
    );
    let help = help.map(|help| format!("{help}; ")).unwrap_or_default() + resume.as_str();
    Some(Outcome::failed(Cause::App, problem.help(help)).into())
}

pub(super) fn nobody_to_ask(problem: Problem) -> Problem {
    let message = format!("the app needs a person, and there is nobody to ask: {}", problem.message);
    Problem::new(message)
        .help("see to it and use `relay resume`; at a terminal or with --detach, relay waits for you")
}
