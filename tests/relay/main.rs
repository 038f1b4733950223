//! Integration tests. Each runs the real binary in a folder of its own.
//!
//! The ignored ones need programs that `.ci/run` installs, and each names the script that runs it.

pub mod harness;

pub mod agents;
mod api;
mod ballots;
mod command;
pub mod conversation;
mod crashes;
mod desktop;
mod devtools;
mod fallback;
mod files;
mod handoff;
mod history;
mod hostile;
mod learn;
mod limits;
mod mail;
mod mcp;
pub mod model_server;
mod output;
mod page;
mod profiles;
mod project;
mod real_chat;
mod remote;
mod resume;
mod schedule;
mod scripts;
mod secrets;
mod send;
mod setup;
mod shipped;
mod stop;
mod transcript;
mod troubles;
mod uia;
mod windows;
