use std::{collections::BTreeMap, path::PathBuf, time::SystemTime};

use serde::{Deserialize, Serialize};

use super::{Access, Attachment, Budget, Exchange, SeatOptions};

/// Everything that a front asks of a run. The ledger keeps it, so that the run can be resumed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub job: Job,
    pub origin: Origin,
    /// A stop of every run since then stops this one too. The runner takes this out before the plan is stored.
    pub asked_at: Option<SystemTime>,
    /// Starting a plan whose key is already in the ledger gives that run instead of a new one.
    pub key: Option<String>,
    pub inputs: BTreeMap<String, String>,
    #[serde(default)]
    pub files: Vec<Attachment>,
    /// Runs whose topic and summary the runner adds to `files`.
    #[serde(default)]
    pub recall: Vec<String>,
    /// `--seat NAME=APP`.
    pub seats: BTreeMap<String, String>,
    pub budget: Budget,
    pub allow: Access,
    pub submit: bool,
    /// The runner takes this out before the plan is stored.
    pub confirm_token: Option<String>,
    pub mask_secrets: bool,
    /// Whether this is the ledger's copy, and a secret in its script or inputs was masked to store it.
    pub is_masked: bool,
    /// Whether this is the ledger's copy, and the run ended before all of it had been checked for secrets.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_incomplete: bool,
    /// Whether the script is one of relay's own, so that its instructions are not a person's words.
    #[serde(default)]
    pub is_shipped: bool,
    pub stand_ins: Option<StandIns>,
    /// The working folder, against which a seat's `dir` resolves.
    pub folder: PathBuf,
    /// Where the transcript goes, if not to the usual place.
    pub out: Option<PathBuf>,
    /// Where to record what relay sees and does in windows. The runner takes this out before the plan is stored.
    pub trace: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Script {
        name: String,
        source: String,
    },
    Send(Box<SingleSend>),
    /// A question to the seats of an earlier run.
    FollowUp {
        run: String,
        text: String,
    },
}

named_enum! {
    #[derive(Default)]
    JobKind {
        #[default]
        Script = "script",
        Send = "send",
        FollowUp = "continue",
    }
}

/// A run of one turn, which needs no summary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SingleSend {
    pub app: String,
    /// Apps that are asked the same, side by side with the first.
    #[serde(default)]
    pub other_apps: Vec<String>,
    pub text: String,
    /// Whether to wait for the reply on a route that can carry on without relay.
    pub wait: bool,
    pub options: SeatOptions,
    /// The conversation that this turn continues, when it is part of a run on another machine.
    pub history: Vec<Exchange>,
    pub session: Option<String>,
    /// The run here that began that conversation. Agents find a session by its folder, which is that run's.
    pub first_run: Option<String>,
    /// The app's settings, for one that is not in this machine's `apps.json`. They are not stored.
    pub entry: Option<serde_json::Map<String, serde_json::Value>>,
}

named_enum! {
    /// The front that asked for a run.
    Origin {
        Command = "command",
        Mcp = "mcp",
        Page = "page",
        Remote = "remote",
        Handoff = "handoff",
    }
}

/// A part of a plan, for a message that must point to it.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// The limit with this key.
    Limit(&'a str),
    Input(&'a str),
    Seats,
    Submit,
}

impl Origin {
    /// What `argument` is called on the front where it was given.
    pub fn name_of(self, argument: Argument) -> String {
        match (self, argument) {
            (Self::Mcp, Argument::Limit(key)) => format!("`max_{key}`"),
            (Self::Page, Argument::Limit(key)) => format!("the field for {key},"),
            (_, Argument::Limit(key)) => format!("--max-{key}"),
            (Self::Mcp | Self::Page, Argument::Input(name)) => format!("the input `{name}`"),
            (_, Argument::Input(name)) => format!("--set {name}"),
            (Self::Mcp | Self::Page, Argument::Seats) => "`seats`".into(),
            (_, Argument::Seats) => "--seat".into(),
            (Self::Mcp | Self::Page, Argument::Submit) => "`submit`".into(),
            (_, Argument::Submit) => "--submit".into(),
        }
    }
}

/// What sits in every seat when no app may be touched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StandIns {
    Rehearsal,
    Replies { seats: BTreeMap<String, Vec<Scripted>>, approvals: Vec<bool>, seed: Option<u32> },
}

/// What a stand-in does with one prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scripted {
    pub text: String,
    pub status: super::Status,
    pub exit_code: Option<i32>,
    pub error: Option<String>,
    /// A reply that is cut off after this text.
    pub partial: Option<String>,
    pub hang: bool,
    /// What the script had asked, in the run that this reply comes from.
    pub instruction: Option<String>,
}

impl Job {
    /// The person's question, for a job that has no script.
    pub fn question(&self) -> Option<&str> {
        match self {
            Self::Script { .. } => None,
            Self::Send(send) => Some(&send.text),
            Self::FollowUp { text, .. } => Some(text),
        }
    }
}

impl Plan {
    /// What the run is about, as far as the person has said.
    pub fn topic(&self) -> Option<&str> {
        let topic = self.job.question().or(self.inputs.get("topic").map(String::as_str));
        topic.filter(|topic| !topic.trim().is_empty())
    }

    pub fn single_send(&self) -> Option<&SingleSend> {
        match &self.job {
            Job::Send(send) => Some(send),
            Job::Script { .. } | Job::FollowUp { .. } => None,
        }
    }

    /// A plan that asks for nothing beyond the defaults.
    pub fn new(job: Job, origin: Origin, folder: PathBuf) -> Self {
        Self {
            job,
            origin,
            asked_at: Some(SystemTime::now()),
            key: None,
            inputs: BTreeMap::new(),
            files: Vec::new(),
            recall: Vec::new(),
            seats: BTreeMap::new(),
            budget: Budget::default(),
            allow: Access::None,
            submit: false,
            confirm_token: None,
            mask_secrets: false,
            is_masked: false,
            is_incomplete: false,
            is_shipped: false,
            stand_ins: None,
            folder,
            out: None,
            trace: None,
        }
    }
}
