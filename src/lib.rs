//! relay runs a short script that passes a discussion between AI apps, and guarantees that the discussion
//! is bounded, can be stopped at once, and ends with a summary. `docs/architecture.md` shows the layers.
//!
//! A module is public only if the binary or the tests use it, so that the compiler reports dead code in the rest.

pub mod cli;
pub mod config;
pub mod desktop;
mod engine;
mod guard;
mod http;
pub mod ledger;
mod logging;
mod mailbox;
mod mcp;
pub mod model;
mod notice;
mod orders;
mod process;
mod routes;
mod runner;
mod schedule;
pub mod script;
mod servers;
mod setup;
mod transcript;
mod ui;
