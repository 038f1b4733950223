//! Reading a thread: which messages belong to this turn, what they say, and what the app shows around them.

pub mod error_text;
pub mod markdown;
pub mod reply;
pub mod section;
pub mod signs;
pub mod tracker;
pub mod unmarked;
pub mod view;
