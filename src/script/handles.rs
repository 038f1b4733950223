//! Seats and replies as a script holds them.

use std::rc::Rc;

use rhai::{Dynamic, Engine, ImmutableString};

use crate::engine::{Reply, SeatId};

#[derive(Clone)]
pub struct SeatHandle {
    pub id: SeatId,
    pub name: ImmutableString,
    pub app: ImmutableString,
}

/// A reply stays behind a handle, because Rhai counts the text in an array against one string's limit.
#[derive(Clone)]
pub struct ReplyHandle {
    pub reply: Rc<Reply>,
    /// The chosen option as the script wrote it, which may be a number.
    pub choice: Dynamic,
}

/// Names the types, and makes the operators and Rhai's own functions work on them.
pub fn register(rhai: &mut Engine) {
    rhai.register_type_with_name::<SeatHandle>("Seat")
        .register_fn("==", |a: SeatHandle, b: SeatHandle| a.id == b.id)
        .register_fn("!=", |a: SeatHandle, b: SeatHandle| a.id != b.id);
    rhai.register_type_with_name::<ReplyHandle>("Reply")
        .register_fn("contains", |handle: ReplyHandle, text: &str| handle.reply.text.contains(text))
        .register_fn("==", |handle: ReplyHandle, text: &str| handle.reply.text == text)
        .register_fn("!=", |handle: ReplyHandle, text: &str| handle.reply.text != text);
    for name in ["to_string", "to_debug"] {
        rhai.register_fn(name, |seat: SeatHandle| seat.name);
        rhai.register_fn(name, |handle: ReplyHandle| handle.reply.text.clone());
    }
}
