//! The lines of a trace file.

use serde::{Deserialize, Serialize};

use crate::{
    config::app::desktop::Desktop,
    desktop::platform::{Element, ElementAction},
    model::Failure,
};

pub const FORMAT: u32 = 1;

/// Stands for an element, in the order that the recorder met them.
pub type NodeId = usize;

#[derive(Serialize, Deserialize)]
pub struct TraceLine {
    pub seat: String,
    /// Since the seat's last [`TraceEntry::Open`].
    pub ms: u64,
    #[serde(flatten)]
    pub entry: TraceEntry,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TraceEntry {
    /// A window is about to be leased. The profile lacks what says where the chat is, which may be private.
    Open {
        format: u32,
        relay: String,
        system: String,
        profile: Box<Desktop>,
    },
    /// What serves the leased window's tree, and the versions involved.
    Provider(String),
    /// A step of `relay doctor`. `works` is `None` for one that could not be seen.
    Check {
        name: String,
        works: Option<bool>,
        took_ms: u64,
        cause: Option<String>,
    },
    Step(DriverStep),
    Outcome(StepOutcome),
    Window(Visibility),
    /// The elements that are new or have changed. One that `root` no longer leads to has gone.
    Tree {
        root: NodeId,
        changed: Vec<TracedElement>,
    },
    /// What a text box holds.
    Value {
        node: NodeId,
        text: String,
    },
    Action {
        kind: ActionKind,
        node: Option<NodeId>,
    },
    Copied {
        node: NodeId,
        text: Option<String>,
    },
    /// Left, top, right and bottom.
    Bounds {
        node: NodeId,
        edges: [i32; 4],
    },
    /// Milliseconds since the person used the window, if they are in it.
    Idle(Option<u64>),
}

/// What the driver is asked to do.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DriverStep {
    Deliver { prompt: String, submit: bool, new_chat: bool },
    Reply,
    Grown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepOutcome {
    Answered(String),
    Grown(Option<String>),
    NotSent,
    Partial,
    Failed,
    Unknown,
    Stopped,
}

impl From<&Result<String, Failure>> for StepOutcome {
    fn from(reply: &Result<String, Failure>) -> Self {
        match reply {
            Ok(text) => Self::Answered(text.clone()),
            Err(Failure::NotSent(_)) => Self::NotSent,
            Err(Failure::Partial { .. } | Failure::Oversize { .. }) => Self::Partial,
            Err(Failure::Failed(_)) => Self::Failed,
            Err(Failure::Unknown(_)) => Self::Unknown,
            Err(Failure::Stopped) => Self::Stopped,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    #[default]
    Shown,
    Hidden,
    Closed,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionKind {
    Insert,
    Submit,
    Clear,
    Hover,
    Press,
}

impl ActionKind {
    /// `None` for a file, of which a trace holds nothing.
    pub fn of(action: ElementAction) -> Option<Self> {
        match action {
            ElementAction::Insert(..) => Some(Self::Insert),
            ElementAction::Attach(_) => None,
            ElementAction::Submit(_) => Some(Self::Submit),
            ElementAction::Clear => Some(Self::Clear),
            ElementAction::Hover => Some(Self::Hover),
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TracedElement {
    #[serde(flatten)]
    pub element: Element<NodeId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<NodeId>,
}
