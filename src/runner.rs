//! Start, detach, resume, stop and recover: the one way in for every front.

mod answer;
mod detach;
mod execute;
mod files;
mod forget;
mod nesting;
mod prepare;
mod recover;
mod resume;
mod start;
mod stop;
pub mod throttle;

pub use answer::{Answer, answer, remark};
pub use detach::{DETACHED_COMMAND, Detached, detach, serve_detached};
pub use execute::{Ended, close_key};
pub use files::add_files;
pub use forget::forget;
pub use nesting::refuse_inside_a_run;
pub use prepare::recall;
pub use recover::{follow, is_live, look, runs};
pub use resume::Resumption;
pub use start::{Work, check, start};
pub use stop::{StopListener, stop};

pub use crate::engine::{Audience, Choice, Event, Frontend, KillSwitch, Question, examine, readiness};
