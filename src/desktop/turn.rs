//! Running a turn: deliver the prompt, then watch the thread until the reply has ended, and take its text.

pub mod copy;
pub mod driver;
mod end_detector;
pub mod poll_schedule;
mod proof;
mod reply_so_far;
mod reply_watch;
pub mod same_chat;
pub mod state;
