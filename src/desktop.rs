//! Driving chat windows: paste, submit, wait and read, written once over the [`platform`] traits.
//!
//! A [`Chat`] is a leased window and what can be done in it, and a [`Driver`] makes turns out of that. Everything
//! here blocks, so it runs on a thread of its own.

mod error;
pub mod hotkey;
pub mod platform;
mod text_match;
mod thread;
pub mod tools;
pub mod trace;
mod turn;
mod vocabulary;
pub mod window;

pub use self::{
    error::{WindowError, WindowResult},
    turn::{
        driver::{Delivered, Driver, WindowPrompt},
        same_chat::EXCHANGES,
        state::Bookmark,
    },
    window::{Hold, chat::Chat, compose::Pasted},
};

use crate::model::{TurnEvent, TurnObserver};

/// Nobody is watching.
impl TurnObserver for () {
    fn stopped(&self) -> bool {
        false
    }

    fn signal(&self, _: TurnEvent) {}
}
