//! Reading a thread: which messages belong to this turn, what they say, and what the app shows around them.

pub mod baseline;
pub mod coverage;
pub mod document;
pub mod markdown;
pub mod reply;
pub mod section;
pub mod signs;
pub mod surroundings;
pub mod tracker;
pub mod unmarked;
pub mod view;
pub mod wording;
