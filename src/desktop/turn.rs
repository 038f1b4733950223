//! Running a turn: deliver the prompt, then watch the thread until the reply has ended, and take its text.

pub mod copy;
pub mod driver;
mod end_detector;
pub mod poll_schedule;
mod proof;
mod reply_watch;
pub mod state;
