//! Reading a thread: which messages belong to this turn, what they say, and what the app shows around them.

pub mod error_text;
pub mod exchange;
pub mod markdown;
pub mod signs;
pub mod stretch;
pub mod tracker;
pub mod unmarked;
pub mod view;
