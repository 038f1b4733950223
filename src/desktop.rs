//! Driving chat windows: paste, submit, wait and read, written once over the [`platform`] trait.
//!
//! A [`Chat`] is a leased window and what can be done in it, and a [`Driver`] makes turns out of that. Everything
//! here blocks, so it runs on a thread of its own.

mod error;
pub mod hotkey;
pub mod platform;
mod text_match;
mod thread;
pub mod tools;
mod turn;
pub mod window;

pub use self::{
    error::{WindowError, WindowResult},
    turn::{
        driver::{Delivered, Driver},
        state::Bookmark,
    },
    window::{chat::Chat, compose::Pasted, lock::Lock},
};

/// Whoever a turn is for.
pub trait Observer {
    /// It is asked just before every paste and submit, and throughout every wait.
    fn stopped(&self) -> bool;

    fn tell(&self, event: Event);
}

/// Nobody.
impl Observer for () {
    fn stopped(&self) -> bool {
        false
    }

    fn tell(&self, _: Event) {}
}

pub enum Event {
    /// The reply so far.
    Draft(String),
    Progress(String),
    /// Something that the record should say.
    Note(String),
    Bookmark(Bookmark),
    /// The person has sent the prompt, with this text if they changed it.
    Submitted(Option<String>),
    NeedsPerson(String),
    CarriesOn,
}
