//! The Rhai sandbox, which turns a script's calls into actions on the engine's discussion.
//!
//! Rhai has no async, so a script runs on a thread of its own and blocks on each action.

mod api;
mod builtins;
mod check;
mod compiled;
mod dry_run;
mod errors;
mod handles;
mod host;
pub mod library;
mod limits;
mod sandbox;
mod shipped;
mod size;
mod tree;
mod values;

pub use api::definitions;
pub use check::check;
pub use compiled::Script;
pub use dry_run::Checked;
pub use limits::STACK_BYTES;
pub use shipped::{SHIPPED, Shipped, find, shipped};
