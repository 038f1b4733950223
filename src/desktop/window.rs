//! Acting on a window: leasing it, putting a prompt in it, and borrowing the focus and the clipboard for that.

pub(super) mod chat;
pub mod clipboard;
pub(super) mod compose;
pub(super) mod lock;
