//! Views of a run: a Markdown transcript and an HTML page, which tell the same things in the same words.

pub mod html;
pub mod markdown;
mod outline;
mod quotes;
mod shareable;
mod syntax;
pub mod wording;
