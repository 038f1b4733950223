//! Traces: what relay saw and did in a window, with the conversation's words replaced.
//!
//! A [`Recorder`] stands between the driver and its back end, and writes the window's tree whenever it has changed.
//! [`replay`] makes a back end out of those trees, so that the driver can run the turn again with no desktop.

mod entry;
mod file;
mod mask;
mod playback;
mod recorder;
mod replay;
mod snapshot;

pub use self::{
    entry::{DriverStep, StepOutcome},
    file::TraceFile,
    recorder::{Recorder, record},
    replay::{ReplayedStep, replay},
};
