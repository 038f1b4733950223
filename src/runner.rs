//! Start, detach, resume, stop and recover: the one way in for every front.

mod answer;
mod detach;
mod execute;
mod files;
mod forget;
mod nesting;
mod next_steps;
mod offers;
mod prepare;
mod recover;
mod resume;
mod start;
mod stop;
mod stored_plan;
pub mod throttle;

pub use answer::{Answer, answer, raise, remark, remark_over_mcp};
pub use detach::{DETACHED_COMMAND, Detached, detach, serve_detached};
pub use execute::{Ended, close_key};
pub use files::add_files;
pub use forget::forget;
pub use nesting::refuse_inside_a_run;
pub use next_steps::{NextStep, next_steps, take_step};
pub use offers::{Offer, ReadyApp, check_apps, offer_apps};
pub use prepare::{conversation_of, recall};
pub use recover::{follow, is_live, look, runs};
pub use resume::Resumption;
pub use start::{Work, check, start};
pub use stop::{StopListener, stop};

pub use crate::engine::{Audience, Choice, Frontend, KillSwitch, Question, RunEvent, examine, readiness};
