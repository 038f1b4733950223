use std::fmt;

use serde::{Deserialize, Serialize};

use super::Access;

/// A next step that is taken in a different way on each front: with a flag, a tool's argument or a button.
/// `Display` words it for a shell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Remedy {
    ListApps,
    ListRuns,
    StartRun,
    /// Use another app: in this seat, or for a single send.
    ChooseApp {
        seat: Option<String>,
    },
    GiveInput {
        name: String,
        example: Option<String>,
    },
    GrantAccess {
        access: Access,
    },
    RemoveSecret,
    Resume {
        run: String,
    },
    /// Resume, saying whether the turn in doubt is sent again or skipped.
    ResendOrSkip {
        run: String,
    },
    Stop {
        run: String,
    },
    /// Ask a seat for the summary. With `after_raising`, that limit in `safety.json` leaves no room for one.
    Summarize {
        run: String,
        after_raising: Option<String>,
    },
    FollowUp {
        run: String,
    },
    Forget {
        run: String,
    },
}

impl fmt::Display for Remedy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&match self {
            Self::ListApps => "`relay doctor` lists the apps".into(),
            Self::ListRuns => "`relay runs` lists them".into(),
            Self::StartRun => "start one with `relay run`".into(),
            Self::ChooseApp { seat: None } => {
                "mend that, or name another app (`relay doctor` shows which are ready)".into()
            }
            Self::ChooseApp { seat: Some(seat) } => format!(
                "choose another app with --seat {seat}=APP (`relay doctor` shows which are ready, and one can fill several seats), or try --rehearse"
            ),
            Self::GiveInput { name, example: Some(example) } => format!("for example: --set {name}={example}"),
            Self::GiveInput { name, .. } if name == "topic" => {
                "give it after the script: relay run SCRIPT \"your topic\"".into()
            }
            Self::GiveInput { name, .. } => format!("give it with --set {name}=VALUE, or --set {name}=@FILE"),
            Self::GrantAccess { access } => format!("grant it from a shell, with --allow {access}"),
            Self::RemoveSecret => {
                "remove it, or use --mask-secrets; if it is no secret, add it to `secrets.allow` in safety.json".into()
            }
            Self::Resume { run } => format!("`relay resume {run}` goes on with it"),
            Self::ResendOrSkip { run } => {
                format!("`relay resume {run}` with --resend sends it again, and with --skip goes on without it")
            }
            Self::Stop { run } => format!("`relay stop {run}` ends it"),
            Self::Summarize { run, after_raising: None } => format!("`relay summarize {run}` asks a seat for a summary"),
            Self::Summarize { run, after_raising: Some(key) } => {
                format!("for a seat's summary, raise `limits.{key}` in safety.json, then use `relay summarize {run}`")
            }
            Self::FollowUp { run } => format!("`relay continue {run} TEXT` asks the seats of a run that has ended"),
            Self::Forget { run } => format!("then repeat `relay forget {run}`"),
        })
    }
}
