//! Recording how a turn ended, and what that means for the script.

use futures_util::future::OptionFuture;
use jiff::Timestamp;

use super::{
    active_turn::{ActiveTurn, add_facts},
    call::Expected,
    context::Context,
    error::ActionError,
};
use crate::{
    guard::Cleared,
    ledger::Recorded,
    model::{
        Answered, Cause, Message, Outcome, Problem, Remedy, Response, RouteKind, Status, Turn, TurnState,
        text::estimate_tokens,
    },
    routes::WholeReply,
};

/// A turn that has ended.
pub struct TurnResult {
    pub recorded: Recorded,
    pub error: Option<ActionError>,
    pub timed_out: bool,
    /// Whether it broke, and a person has ordered it sent again.
    pub is_ordered_again: bool,
    /// What the route could not cancel.
    pub uncancelled: Option<String>,
}

/// The ways to end a turn.
pub struct TurnEnd<'a> {
    pub active: &'a ActiveTurn,
    pub prompt: &'a Message,
    pub asks_for: &'a Expected,
    /// An estimate, for an app that gives no count.
    pub input_tokens: u64,
}

impl TurnEnd<'_> {
    pub async fn take_from_person(
        &self,
        Answered { response, by, how, .. }: Answered,
    ) -> Result<(), Outcome> {
        match response {
            Response::Reply { text, mut notes } => {
                notes.push(format!("The reply was brought by {by} ({how})."));
                self.answer(WholeReply { text, ..WholeReply::default() }, notes).await
            }
            Response::Skip => self.settle(TurnState::Skipped, None, |_| {}),
            Response::Resend | Response::Approved(_) | Response::Withdrawn => Ok(()),
        }
    }

    pub async fn answer(
        &self,
        WholeReply { text, status, facts }: WholeReply,
        notes: Vec<String>,
    ) -> Result<(), Outcome> {
        if text.len() > self.active.bounds.reply_bytes.value {
            return Err(self.oversize(text).await);
        }
        let (asks_for, prompt) = (self.asks_for.clone(), self.prompt.clone());
        let read = move |reply: Cleared| (asks_for.choice(&reply, &prompt), reply);
        let (choice, reply) = self.active.context.guard.read_reply(text, read).await?;
        self.settle(TurnState::Answered, None, |turn| {
            add_facts(turn, facts);
            turn.choice = choice.filter(|_| status == Status::Done);
            (turn.reply, turn.status) = (Some(reply.to_string()), Some(status));
            turn.notes.extend(notes.into_iter().chain(reply.notes));
        })
    }

    pub async fn oversize(&self, mut text: String) -> Outcome {
        let limit = self.active.bounds.reply_bytes;
        let outcome =
            limit.reached(&format!("the reply of `{}` is too long", self.active.recorded().turn.seat));
        text.truncate(text.floor_char_boundary(limit.value));
        self.keep(TurnState::Partial, Some(text), &outcome.reason).await.err().unwrap_or(outcome)
    }

    /// Ends the turn without an answer, keeping as much of the reply as arrived.
    pub async fn keep(
        &self,
        state: TurnState,
        text: Option<String>,
        problem: &Problem,
    ) -> Result<(), Outcome> {
        let text = OptionFuture::from(text.map(|text| self.active.context.guard.mask_reply(text)))
            .await
            .transpose()?;
        self.settle(state, Some(problem), |turn| {
            if let Some(text) = text {
                turn.reply = Some(text.to_string());
                turn.notes.extend(text.notes);
            }
        })
    }

    pub fn settle(
        &self,
        state: TurnState,
        problem: Option<&Problem>,
        change: impl FnOnce(&mut Turn),
    ) -> Result<(), Outcome> {
        let problem = problem.map(|problem| self.active.context.guard.scrub(&problem.to_string()));
        self.active.update(|Recorded { turn, .. }| {
            change(turn);
            (turn.state, turn.ended_at) = (state, Some(Timestamp::now()));
            turn.problem = problem.or(turn.problem.take().filter(|_| state == TurnState::Skipped));
            let usage = &mut turn.facts.usage;
            if state != TurnState::Failed
                && (usage.input_tokens.is_none() || usage.output_tokens.is_none() || usage.estimated)
            {
                usage.estimated = true;
                usage.input_tokens.get_or_insert(self.input_tokens);
                let output = estimate_tokens(turn.reply.as_deref().unwrap_or_default());
                usage.output_tokens = usage.output_tokens.filter(|tokens| *tokens > 0).or(Some(output));
            }
        })
    }
}

/// What a turn's state means for the script.
pub fn error_of(context: &Context, turn: &Turn, problem: Option<Problem>) -> Option<ActionError> {
    let problem = problem.or_else(|| turn.problem.clone().map(Problem::new)).unwrap_or(Problem::new(""));
    let about = |what| {
        let message = format!("`{}` ({}) {what}: {}", turn.seat, turn.app, problem.message);
        context.guard.scrub_problem(Problem { message, place: None, ..problem.clone() })
    };
    let run = context.run.clone();
    let problem = match turn.state {
        // Replies that have run out are a fault of the test, which its script must not catch.
        TurnState::Failed if turn.route == RouteKind::StandIn && turn.milestones.is_empty() => {
            about("failed")
        }
        TurnState::Failed => {
            let mut problem = about("failed");
            problem.help.get_or_insert("mend that, or start again with another app".into());
            problem.remedy.get_or_insert(Box::new(Remedy::Resume { run }));
            return Some(ActionError::App(problem));
        }
        TurnState::Partial => about("gave a reply that was cut off").remedy(Remedy::ResendOrSkip { run }),
        TurnState::Unknown => {
            about("may or may not have done this turn").remedy(Remedy::ResendOrSkip { run })
        }
        _ => return None,
    };
    Some(Outcome::failed(Cause::App, problem).into())
}

pub fn nobody_to_ask(problem: Problem) -> Problem {
    let message = format!("the app needs a person, and there is nobody to ask: {}", problem.message);
    Problem::new(message)
        .help("see to it and use `relay resume`; at a terminal or with --detach, relay waits for you")
}
