//! Next steps in the page's own terms: its tabs, fields and buttons.

use crate::model::{Problem, Remedy};

/// `problem`, with its remedy as part of its help.
pub fn for_page(problem: Problem) -> Problem {
    problem.worded(|remedy| match remedy {
        Remedy::ListApps => "the Apps tab lists the apps".into(),
        Remedy::ListRuns => "the Runs tab lists them".into(),
        Remedy::StartRun => "start one under New run".into(),
        Remedy::ChooseApp { seat: None } => "the Apps tab shows which apps are ready".into(),
        Remedy::ChooseApp { seat: Some(seat) } => {
            format!("choose another app for `{seat}` (the Apps tab shows which are ready), or tick Rehearse")
        }
        Remedy::GiveInput { name, example: Some(example) } => {
            format!("for example, put {example} in the field `{name}`")
        }
        Remedy::GiveInput { name, example: None } => format!("fill in the field `{name}`"),
        Remedy::GrantAccess { access } => {
            format!("the page can grant it only if started as `relay ui --allow {access}`")
        }
        Remedy::RemoveSecret => {
            "remove it, or tick “Mask a secret”; if it is no secret, add it to `secrets.allow` in safety.json"
                .into()
        }
        Remedy::Resume { .. } => "the buttons below take it further".into(),
        Remedy::ResendOrSkip { .. } => "you can send it again, or skip it".into(),
        Remedy::Summarize { after_raising: None, .. } => "you can ask for a summary".into(),
        // The page has no button for these.
        Remedy::Summarize { .. } | Remedy::Forget { .. } => remedy.to_string(),
        Remedy::FollowUp { .. } => "once it has ended, you can ask a follow-up".into(),
        Remedy::Stop { .. } => "Stop ends it".into(),
    })
}
