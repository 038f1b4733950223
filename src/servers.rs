//! The fronts that take their requests from another relay or another machine.

pub mod handoff;
pub mod remote;
