//! One seat's chat window: finding it, looking into it, putting a prompt in it and working its controls.

mod actions;
pub(super) mod attach;
pub(super) mod chat;
pub(super) mod compose;
mod sign_in;

pub use self::actions::Hold;
