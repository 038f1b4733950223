//! The functions that a script can call. `relay.d.rhai` describes them for editors.

use std::rc::Rc;

use rhai::{Array, Dynamic, Engine, Map, NativeCallContext};

use super::{
    Fallible, Host,
    values::{self, Handle, Seat},
};
use crate::engine::ActionError;

/// Registers a function of `Host` under a script's name for it.
macro_rules! bind {
    ($rhai:ident, $host:ident, $name:literal, |$call:ident $(, $parameter:ident: $kind:ty)*| $body:expr) => {{
        let $host = $host.clone();
        $rhai.register_fn($name, move |$call: NativeCallContext $(, $parameter: $kind)*| -> Fallible<_> { $body });
    }};
}

pub fn register(rhai: &mut Engine, host: &Rc<Host>) {
    register_setup(rhai, host);
    register_turns(rhai, host);
    register_record(rhai, host);
}

fn register_setup(rhai: &mut Engine, host: &Rc<Host>) {
    bind!(rhai, host, "input", |call, name: &str| host.input(&call, name, None));
    bind!(rhai, host, "input", |call, name: &str, default: Dynamic| host.input(&call, name, Some(default)));
    bind!(rhai, host, "seat", |call, name: &str, apps: Dynamic| host.seat(&call, name, apps, Map::new()));
    bind!(rhai, host, "seat", |call, name: &str, apps: Dynamic, options: Map| host
        .seat(&call, name, apps, options));
    bind!(rhai, host, "summarizer", |call, seat: Seat| host.summarizer(&call, seat, None));
    bind!(rhai, host, "summarizer", |call, seat: Seat, instruction: Dynamic| {
        host.summarizer(&call, seat, Some(values::text(instruction)?))
    });
    bind!(rhai, host, "limits", |call, limits: Map| {
        let budget = values::budget(limits)?;
        host.act(&call, async |discussion| {
            discussion.lower_limits(budget);
            Ok(())
        })
    });
}

fn register_turns(rhai: &mut Engine, host: &Rc<Host>) {
    let only = |mut replies: Vec<Handle>| replies.swap_remove(0);
    bind!(rhai, host, "ask", |call, seat: Seat, text: Dynamic| {
        let text = values::text(text)?;
        host.act(&call, async |discussion| discussion.ask(&[seat.id], &text).await).map(only)
    });
    bind!(rhai, host, "ask_all", |call, seats: Array, text: Dynamic| {
        let (seats, text) = (values::seats(seats)?, values::text(text)?);
        host.act(&call, async |discussion| discussion.ask(&seats, &text).await).map(values::replies)
    });
    bind!(rhai, host, "respond", |call, seat: Seat, instruction: Dynamic| {
        let instruction = values::text(instruction)?;
        host.act(&call, async |discussion| discussion.respond(&[seat.id], &instruction).await).map(only)
    });
    bind!(rhai, host, "respond_all", |call, seats: Array, instruction: Dynamic| {
        let (seats, instruction) = (values::seats(seats)?, values::text(instruction)?);
        host.act(&call, async |discussion| discussion.respond(&seats, &instruction).await)
            .map(values::replies)
    });
    bind!(rhai, host, "choose", |call, seat: Seat, question: Dynamic, options: Array| {
        let (question, options) = (values::text(question)?, values::list("an option as a string", options)?);
        host.act(&call, async |discussion| discussion.choose(&[seat.id], &question, &options).await).map(only)
    });
    bind!(rhai, host, "vote", |call, seats: Array, question: Dynamic, options: Array| {
        let (seats, question) = (values::seats(seats)?, values::text(question)?);
        let options = values::list("an option as a string", options)?;
        host.act(&call, async |discussion| discussion.vote(&seats, &question, &options).await)
            .map(values::vote)
    });
    bind!(rhai, host, "rank", |call, seats: Array, replies: Array, criterion: Dynamic| {
        let (seats, criterion) = (values::seats(seats)?, values::text(criterion)?);
        let replies = values::list("a reply", replies)?;
        host.act(&call, async |discussion| discussion.rank(&seats, &replies, &criterion).await)
            .map(values::replies)
    });
}

fn register_record(rhai: &mut Engine, host: &Rc<Host>) {
    bind!(rhai, host, "approve", |call, question: Dynamic| {
        let question = values::text(question)?;
        host.act(&call, async |discussion| discussion.approve(&question).await)
    });
    bind!(rhai, host, "note", |call, value: Dynamic| {
        let text: String = call.call_native_fn("to_string", (value,))?;
        host.act(&call, async |discussion| discussion.note(&text))
    });
    bind!(rhai, host, "assert", |call, condition: bool, message: Dynamic| {
        let message = values::text(message)?;
        host.act(&call, async |discussion| discussion.assert(condition, &message))
    });
    // Standard output belongs to the summary, so these write notes. A error that they meet stays latched.
    let (printer, debugger) = (host.clone(), host.clone());
    rhai.on_print(move |text| printer.print(text));
    rhai.on_debug(move |text, _, _| debugger.print(text));
}

impl Host {
    fn input(&self, call: &NativeCallContext, name: &str, default: Option<Dynamic>) -> Fallible<Dynamic> {
        self.act(call, async |discussion| {
            let as_text = default.as_ref().map(|default| default.to_string());
            let default = default.unwrap_or_default();
            match discussion.input(name, as_text.as_deref()).await? {
                Some(given) => values::input(name, &given, &default).map_err(ActionError::Refusal),
                None => Ok(default),
            }
        })
    }

    fn seat(&self, call: &NativeCallContext, name: &str, apps: Dynamic, options: Map) -> Fallible<Seat> {
        let (apps, options) = (values::apps(apps)?, values::seat_options(options)?);
        self.act(call, async |discussion| {
            let id = discussion.fill(name, &apps, options).await?;
            Ok(Seat { id, name: name.into(), app: discussion.seat_of(id).app.as_str().into() })
        })
    }

    fn summarizer(&self, call: &NativeCallContext, seat: Seat, instruction: Option<String>) -> Fallible<()> {
        self.act(call, async |discussion| discussion.name_summarizer(seat.id, instruction))
    }

    fn print(&self, text: &str) {
        if let Some((engine, runtime)) = self.engine.borrow_mut().as_mut() {
            let _ = runtime.block_on(engine.perform(|| None, async |discussion| discussion.note(text)));
        }
    }
}
