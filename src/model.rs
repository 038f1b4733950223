//! The plain types that every layer shares.

/// Declares an enum whose variants have one fixed spelling in config, JSON, the ledger and messages.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant),+
        }

        impl $name {
            pub const NAMES: &[&str] = &[$($text),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text {
                    $($text => Ok(Self::$variant),)+
                    _ => Err(format!("`{text}` is not one of: {}", Self::NAMES.join(", "))),
                }
            }
        }
    };
}
pub(crate) use named_enum;

mod attachment;
pub mod diff;
mod limits;
mod message;
mod plan;
mod problem;
mod progress;
mod remedy;
mod report;
mod request;
mod seat;
pub mod text;
mod turn;

pub use attachment::{Attachment, FileInfo, MEDIA_BYTES, MediaSupport};
pub use limits::{Budget, Limits, duration_of};
pub use message::{Message, MessagePart, PartKind, SharedText};
pub use plan::{Argument, Job, JobKind, Origin, Plan, Scripted, SingleSend, StandIns};
pub use problem::{Place, Problem};
pub use progress::{Failure, TurnEvent, TurnObserver};
pub use remedy::Remedy;
pub use report::{Ballot, Cause, Ending, Entry, EntryKind, Outcome, Recalled, Report, Run, Summary};
pub use request::{Answered, Request, RequestKind, Response};
pub use seat::{Access, RouteKind, Seat, SeatOptions};
pub use turn::{Exchange, Facts, Milestone, Setting, Status, Turn, TurnState, Usage};

/// Set for every child process, so that a seat cannot start or approve a run of its own.
pub const RUN_VARIABLE: &str = "RELAY_RUN";
