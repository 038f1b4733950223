//! Every function that relay gives a script, declared once: its description for editors, what it does in a
//! run, and what it does in the dry run of `relay check`.

mod function;

use std::rc::Rc;

use rhai::{Array, Dynamic, INT, ImmutableString, Map, NativeCallContext};

use self::function::{Function, functions};
use super::{
    errors::{self, ScriptResult},
    handles::{ReplyHandle, SeatHandle},
    host::{Host, HostCall},
    limits::{ELEMENTS, STRING_BYTES},
    size,
    values::{self, Options, Text},
};
use crate::{
    engine::{ActionError, Reply, Vote},
    model::{Problem, Recalled, Remedy, text::fenced},
};

const LONGEST_NAME: usize = 64 << 10;

const SETUP: &[Function] = functions! {
    /// A value from `--set name=value`. A missing one is asked for at a terminal, and is otherwise an error.
    fn input(call, name: &str) -> Text {
        input(&call, name, None)
    }

    /// A value from `--set name=value`, of its default's type.
    fn input(call, name: &str, fallback: Dynamic) -> Dynamic {
        input(&call, name, Some(fallback))
    }

    /// A whole number from `--set name=value`, which is refused if it is below `least`.
    fn input(call, name: &str, fallback: INT, least: INT) -> INT {
        let number = input(&call, name, Some(fallback.into()))?.as_int().unwrap_or(fallback);
        if number >= least {
            return Ok(number);
        }
        let remedy = Remedy::GiveInput { name: name.into(), example: Some(fallback.to_string()) };
        let problem = Problem::new(format!("the input `{name}` must be {least} or more")).remedy(remedy);
        call.act(async |_| Err(ActionError::Refusal(problem.clone())), |_| Err(errors::runtime(&problem)))
    }

    /// Fills a seat with an app, or with the first available app of a list.
    fn seat(call, name: &str, apps: Dynamic) -> SeatHandle {
        seat(&call, name, &values::apps(apps)?, Map::new())
    }

    /// Fills a seat. The options are `role`, `model`, `effort`, `access`, `dir`, `private` and `fresh`.
    fn seat(call, name: &str, apps: Dynamic, options: Map) -> SeatHandle {
        seat(&call, name, &values::apps(apps)?, options)
    }

    /// The seat if `--seat name=APP` filled it, and otherwise `()`.
    fn optional_seat(call, name: &str) -> Dynamic {
        optional_seat(&call, name, Map::new())
    }

    /// The same, with options as for `seat`.
    fn optional_seat(call, name: &str, options: Map) -> Dynamic {
        optional_seat(&call, name, options)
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
        ask(&call, &[seat], text).map(|replies| only(replies, &Options::default()))
    }

    /// Sends what the seat has not seen yet, then the instruction.
    fn respond(call, seat: SeatHandle, instruction: Text) -> ReplyHandle {
        respond(&call, &[seat], instruction).map(|replies| only(replies, &Options::default()))
    }

    /// Like `respond`, and reads a verdict into `.choice`. An unclear answer gives `()`.
    fn choose(call, seat: SeatHandle, question: Text, options: Array) -> ReplyHandle {
        let (seats, question, options) = ([seat], values::text(question)?, Options::new(options)?);
        let replies = call.take_turns(
            async |run| run.choose(&values::ids(&seats), &question, &options.texts).await,
            |dry| dry.turn(&seats, options.texts.first()),
        );
        replies.map(|replies| only(replies, &options))
    }

    /// `ask` for several seats at once. The replies come in seat order.
    fn ask_all(call, seats: Array, text: Text) -> Array {
        ask(&call, &values::seats(seats)?, text).map(handles)
    }

    /// `respond` for several seats at once. None sees another's answer from this call.
    fn respond_all(call, seats: Array, instruction: Text) -> Array {
        respond(&call, &values::seats(seats)?, instruction).map(handles)
    }

    /// Gives `.winner` (`()` on a tie), `.unanimous`, `.tally`, `.abstained` and `.replies`.
    fn vote(call, seats: Array, question: Text, options: Array) -> Map {
        let (seats, question) = (values::seats(seats)?, values::text(question)?);
        let options = Options::new(options)?;
        let winner = options.texts.first().cloned();
        let vote = call.take_turns(
            async |run| run.vote(&values::ids(&seats), &question, &options.texts).await,
            |dry| Ok(Vote { replies: dry.turn(&seats, winner.as_ref())?, winner, ..Vote::default() }),
        );
        vote.map(|vote| values::vote(vote, &options))
    }

    /// The replies or texts, best first, from anonymous peer ranking.
    fn rank(call, seats: Array, items: Array, criterion: Text) -> Array {
        let (seats, criterion) = (values::seats(seats)?, values::text(criterion)?);
        let candidates = items.iter().map(values::candidate).collect::<ScriptResult<Vec<_>>>()?;
        let order = call.take_turns(
            async |run| run.rank(&values::ids(&seats), &candidates, &criterion).await,
            |dry| dry.turn(&seats, None).map(|_| (0..items.len()).collect()),
        )?;
        Ok(order.into_iter().map(|index| items[index].clone()).collect())
    }
};

const OTHERS: &[Function] = functions! {
    /// Waits for a person's yes or no.
    fn approve(call, question: Text) -> bool {
        let question = values::text(question)?;
        call.act(async |run| run.approve(&question).await, |_| Ok(true))
    }

    /// The diff of what has changed in the seat's `dir` since the run began.
    fn changes(call, seat: SeatHandle) -> String {
        call.act(async |run| run.changes(seat.id).await, |_| Ok(String::new()))
    }

    /// Up to ten past runs that match every word, newest first, each with `.run`, `.topic`, `.date` and `.summary`.
    fn recall(call, query: Text) -> Array {
        let query = values::text(query)?;
        let found = call.act(async |run| run.recall(&query), |_| Ok(Vec::new()))?;
        let fields = |each: Recalled| [("run", each.run), ("topic", each.topic), ("date", each.date), ("summary", each.summary)];
        Ok(found.into_iter().map(|each| Map::from(fields(each).map(|(key, value)| (key.into(), value.into()))).into()).collect())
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

    /// A text's lines, without their line breaks.
    fn lines(_, text: Text) -> Array {
        // Rhai refuses the result if it has this many.
        Ok(values::text(text)?.lines().take(ELEMENTS + 1).map(Into::into).collect())
    }

    /// The items as one text, with `separator` between them.
    fn join(call, items: Array, separator: &str) -> String {
        join(&call, items, separator)
    }

    /// The same, with one character between them.
    fn join(call, items: Array, separator: char) -> String {
        join(&call, items, &separator.to_string())
    }
};

const PROPERTIES: &[Function] = functions! {
    fn get name(_, seat: SeatHandle) -> ImmutableString { Ok(seat.name) }
    fn get app(_, seat: SeatHandle) -> ImmutableString { Ok(seat.app) }
    fn get text(_, of: ReplyHandle) -> String { Ok(of.reply.text.clone()) }
    fn get seat(_, of: ReplyHandle) -> String { Ok(of.reply.seat.clone()) }
    fn get round(_, of: ReplyHandle) -> INT { Ok(of.reply.round.into()) }
    /// The model that the app reported, or `()`.
    fn get model(_, of: ReplyHandle) -> Dynamic { Ok(values::optional(of.reply.model.clone())) }
    /// `done`, `question`, `aborted`, `blocked`, `failed` or `skipped`.
    fn get status(_, of: ReplyHandle) -> String { Ok(of.reply.status.to_string()) }
    /// The option that `choose` read, or `()`.
    fn get choice(_, of: ReplyHandle) -> Dynamic { Ok(of.choice) }
    /// A verifier's exit code, or `()`.
    fn get exit_code(_, of: ReplyHandle) -> Dynamic { Ok(values::optional(of.reply.exit_code.map(INT::from))) }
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

pub fn has_function(name: &str) -> bool {
    all().any(|function| function.name == name)
}

pub fn takes_a_turn(name: &str) -> bool {
    TURNS.iter().any(|function| function.name == name)
}

fn input(call: &HostCall, name: &str, default: Option<Dynamic>) -> ScriptResult<Dynamic> {
    // A name is repeated in questions and errors.
    if name.len() > LONGEST_NAME || default.as_ref().is_some_and(|default| size::is_too_large(default, 1)) {
        return Err(errors::too_large());
    }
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

fn seat(call: &HostCall, name: &str, apps: &[String], options: Map) -> ScriptResult<SeatHandle> {
    let options = values::seat_options(options)?;
    call.act(
        async |run| {
            let id = run.fill(name, apps, options.clone()).await?;
            if call.host.asks_for_changes.get() {
                run.watch_folder(id).await?;
            }
            Ok(SeatHandle { id, name: name.into(), app: run.seat_of(id).app.as_str().into() })
        },
        |dry| dry.seat(name, apps, &options),
    )
}

fn optional_seat(call: &HostCall, name: &str, options: Map) -> ScriptResult<Dynamic> {
    let parsed = values::seat_options(options.clone())?;
    let app = call.act(async |run| Ok(run.chosen_app(name)), |dry| dry.chosen_app(name, &parsed))?;
    app.map_or(Ok(Dynamic::UNIT), |app| seat(call, name, &[app], options).map(Dynamic::from))
}

fn ask(call: &HostCall, seats: &[SeatHandle], text: Text) -> ScriptResult<Vec<Rc<Reply>>> {
    let text = values::text(text)?;
    call.take_turns(async |run| run.ask(&values::ids(seats), &text).await, |dry| dry.turn(seats, None))
}

fn respond(call: &HostCall, seats: &[SeatHandle], instruction: Text) -> ScriptResult<Vec<Rc<Reply>>> {
    let instruction = values::text(instruction)?;
    call.take_turns(
        async |run| run.respond(&values::ids(seats), &instruction).await,
        |dry| dry.turn(seats, None),
    )
}

fn only(mut replies: Vec<Rc<Reply>>, options: &Options) -> ReplyHandle {
    options.handle(replies.swap_remove(0))
}

fn handles(replies: Vec<Rc<Reply>>) -> Array {
    Options::default().handles(replies)
}

fn join(call: &HostCall, items: Array, separator: &str) -> ScriptResult<String> {
    let mut joined = String::new();
    for (index, item) in items.into_iter().enumerate() {
        joined += if index == 0 { "" } else { separator };
        joined += &call.context.call_native_fn::<ImmutableString>("to_string", (item,))?;
        if joined.len() > STRING_BYTES {
            return Err(errors::too_large());
        }
    }
    Ok(joined)
}
