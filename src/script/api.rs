//! Every function that relay gives a script, declared once: its description for editors, what it does in a
//! run, and what it does in the dry run of `relay check`.

mod function;

use std::rc::Rc;

use rhai::{Array, Dynamic, INT, ImmutableString, Map, NativeCallContext};

use self::function::{Function, functions};
use super::{
    errors::Fallible,
    host::{Host, HostCall},
    values::{self, ReplyHandle, SeatHandle, Text},
};
use crate::{
    engine::{ActionError, Vote},
    model::text::fenced,
};

const SETUP: &[Function] = functions! {
    /// A value from `--set name=value`. A missing one is asked for at a terminal, and is otherwise an error.
    fn input(call, name: &str) -> Text {
        input(&call, name, None)
    }

    /// A value from `--set name=value`, of its default's type.
    fn input(call, name: &str, fallback: Dynamic) -> Dynamic {
        input(&call, name, Some(fallback))
    }

    /// Fills a seat with an app, or with the first available app of a list.
    fn seat(call, name: &str, apps: Dynamic) -> SeatHandle {
        seat(&call, name, &values::apps(apps)?, Map::new())
    }

    /// Fills a seat. The options are `role`, `model`, `effort`, `access`, `dir`, `private` and `fresh`.
    fn seat(call, name: &str, apps: Dynamic, options: Map) -> SeatHandle {
        seat(&call, name, &values::apps(apps)?, options)
    }

    /// Names the seat that writes the summary.
    fn summarizer(call, seat: SeatHandle) {
        call.act(async |run| run.name_summarizer(seat.id, None), |_| Ok(()))
    }

    /// Names the seat that writes the summary, and what to ask it.
    fn summarizer(call, seat: SeatHandle, instruction: Text) {
        let instruction = values::text(instruction)?;
        call.act(async |run| run.name_summarizer(seat.id, Some(instruction)), |_| Ok(()))
    }

    /// Lowers `rounds`, `minutes`, `tokens` or `cost`.
    fn limits(call, limits: Map) {
        let budget = values::budget(limits)?;
        call.act(async |run| { run.lower_limits(budget); Ok(()) }, |dry| dry.lower_limits(budget))
    }
};

const TURNS: &[Function] = functions! {
    /// Sends `text` and nothing else.
    fn ask(call, seat: SeatHandle, text: Text) -> ReplyHandle {
        ask(&call, &[seat], text).map(only)
    }

    /// Sends what the seat has not seen yet, then the instruction.
    fn respond(call, seat: SeatHandle, instruction: Text) -> ReplyHandle {
        respond(&call, &[seat], instruction).map(only)
    }

    /// Like `respond`, and reads a verdict into `.choice`. An unclear answer gives `()`.
    fn choose(call, seat: SeatHandle, question: Text, options: Array) -> ReplyHandle {
        let (seats, question, options) = ([seat], values::text(question)?, values::options(options)?);
        let replies = call.act(
            async |run| run.choose(&values::ids(&seats), &question, &options).await,
            |dry| dry.turn(&seats, options.first()),
        );
        replies.map(only)
    }

    /// `ask` for several seats at once. The replies come in seat order.
    fn ask_all(call, seats: Array, text: Text) -> Array {
        ask(&call, &values::seats(seats)?, text).map(values::replies)
    }

    /// `respond` for several seats at once. None sees another's answer from this call.
    fn respond_all(call, seats: Array, instruction: Text) -> Array {
        respond(&call, &values::seats(seats)?, instruction).map(values::replies)
    }

    /// Gives `.winner` (`()` on a tie), `.unanimous`, `.tally`, `.abstained` and `.replies`.
    fn vote(call, seats: Array, question: Text, options: Array) -> Map {
        let (seats, question) = (values::seats(seats)?, values::text(question)?);
        let options = values::options(options)?;
        let winner = options.first().cloned();
        let vote = call.act(
            async |run| run.vote(&values::ids(&seats), &question, &options).await,
            |dry| Ok(Vote { replies: dry.turn(&seats, options.first())?, winner, ..Vote::default() }),
        );
        vote.map(values::vote)
    }

    /// The replies, best first, from anonymous peer ranking.
    fn rank(call, seats: Array, replies: Array, criterion: Text) -> Array {
        let (seats, criterion) = (values::seats(seats)?, values::text(criterion)?);
        let replies: Vec<ReplyHandle> = values::list("a reply", replies)?;
        let ranked = call.act(
            async |run| run.rank(&values::ids(&seats), &replies, &criterion).await,
            |dry| dry.turn(&seats, None).map(|_| replies.clone()),
        );
        ranked.map(values::replies)
    }
};

const OTHERS: &[Function] = functions! {
    /// Waits for a person's yes or no.
    fn approve(call, question: Text) -> bool {
        let question = values::text(question)?;
        call.act(async |run| run.approve(&question).await, |_| Ok(true))
    }

    /// Writes a line in the transcript.
    fn note(call, value: Dynamic) {
        let text: String = call.context.call_native_fn("to_string", (value,))?;
        call.act(async |run| run.note(&text), |_| Ok(()))
    }

    /// Fails the run unless `condition` holds.
    fn assert(call, condition: bool, message: Text) {
        let message = values::text(message)?;
        call.act(async |run| run.assert(condition, &message), |_| Ok(()))
    }

    /// Puts a text in a code fence that nothing in it can close.
    fn fence(_, text: Text) -> String {
        Ok(fenced(&values::text(text)?))
    }
};

const PROPERTIES: &[Function] = functions! {
    fn get name(_, seat: SeatHandle) -> ImmutableString { Ok(seat.name) }
    fn get app(_, seat: SeatHandle) -> ImmutableString { Ok(seat.app) }
    fn get text(_, reply: ReplyHandle) -> String { Ok(reply.text.clone()) }
    fn get seat(_, reply: ReplyHandle) -> String { Ok(reply.seat.clone()) }
    fn get round(_, reply: ReplyHandle) -> INT { Ok(reply.round.into()) }
    /// The model that the app reported, or `()`.
    fn get model(_, reply: ReplyHandle) -> Dynamic { Ok(values::optional(reply.model.clone())) }
    /// `done`, `question`, `aborted`, `blocked`, `failed` or `skipped`.
    fn get status(_, reply: ReplyHandle) -> String { Ok(reply.status.to_string()) }
    /// The option that `choose` read, or `()`.
    fn get choice(_, reply: ReplyHandle) -> Dynamic { Ok(values::optional(reply.choice.clone())) }
    /// A verifier's exit code, or `()`.
    fn get exit_code(_, reply: ReplyHandle) -> Dynamic { Ok(values::optional(reply.exit_code.map(INT::from))) }
};

fn all() -> impl Iterator<Item = &'static Function> {
    [SETUP, TURNS, OTHERS, PROPERTIES].into_iter().flatten()
}

pub fn register(rhai: &mut rhai::Engine, host: &Rc<Host>) {
    for function in all() {
        // Rhai's name for a property's getter is `get$NAME`.
        (function.register)(rhai, function.name.replace(' ', "$"), host.clone());
    }
}

/// The text of `relay.d.rhai`.
pub fn definitions() -> String {
    let entries: Vec<String> = all().map(Function::definition).collect();
    let about = "The functions of a relay script, for editors that read Rhai definition files.";
    format!("/// {about}\nmodule static;\n\n{}", entries.join("\n"))
}

pub fn takes_a_turn(name: &str) -> bool {
    TURNS.iter().any(|function| function.name == name)
}

fn input(call: &HostCall, name: &str, default: Option<Dynamic>) -> Fallible<Dynamic> {
    let as_text = default.as_ref().map(Dynamic::to_string);
    let typed = default.clone().unwrap_or_default();
    call.act(
        async |run| match run.input(name, as_text.as_deref()).await? {
            Some(given) => values::input(name, &given, &typed).map_err(ActionError::Refusal),
            None => Ok(typed),
        },
        |dry| dry.input(name, default),
    )
}

fn seat(call: &HostCall, name: &str, apps: &[String], options: Map) -> Fallible<SeatHandle> {
    let options = values::seat_options(options)?;
    call.act(
        async |run| {
            let id = run.fill(name, apps, options.clone()).await?;
            Ok(SeatHandle { id, name: name.into(), app: run.seat_of(id).app.as_str().into() })
        },
        |dry| dry.seat(name, apps, &options),
    )
}

fn ask(call: &HostCall, seats: &[SeatHandle], text: Text) -> Fallible<Vec<ReplyHandle>> {
    let text = values::text(text)?;
    call.act(async |run| run.ask(&values::ids(seats), &text).await, |dry| dry.turn(seats, None))
}

fn respond(call: &HostCall, seats: &[SeatHandle], instruction: Text) -> Fallible<Vec<ReplyHandle>> {
    let instruction = values::text(instruction)?;
    call.act(async |run| run.respond(&values::ids(seats), &instruction).await, |dry| dry.turn(seats, None))
}

fn only(mut replies: Vec<ReplyHandle>) -> ReplyHandle {
    replies.swap_remove(0)
}
