//! Next steps in words for a client, which has the tools and no shell.

use crate::model::{Problem, Remedy};

pub fn for_client(problem: &Problem) -> String {
    problem.clone().worded(words).to_string()
}

fn words(remedy: &Remedy) -> String {
    match remedy {
        Remedy::ListApps => "list_apps lists the apps".into(),
        Remedy::ListRuns => "search_relays lists them".into(),
        Remedy::StartRun => "start one with start_relay".into(),
        Remedy::ChooseApp { seat: None } => "mend that, or name another app (list_apps shows which are ready)".into(),
        Remedy::ChooseApp { seat: Some(_) } => {
            "choose another app with `seats` in start_relay (list_apps shows which are ready), or try `rehearse`".into()
        }
        Remedy::GiveInput { name, example: Some(example) } => format!("for example, set `{name}` in `inputs` to {example}"),
        Remedy::GiveInput { name, .. } if name == "topic" => "give it as `topic`".into(),
        Remedy::GiveInput { name, .. } => format!("give it in `inputs`: {{\"{name}\": …}}"),
        Remedy::GrantAccess { access } => {
            format!("no tool grants access; the user can run the script with --allow {access}")
        }
        Remedy::RemoveSecret => {
            "remove it; if it is no secret, the user can add it to `secrets.allow` in safety.json".into()
        }
        Remedy::Resume { .. } | Remedy::ResendOrSkip { .. } => format!("the user's {remedy}"),
        Remedy::Summarize { .. } | Remedy::Forget { .. } => format!("only the user can do this: {remedy}"),
        Remedy::FollowUp { .. } => "continue_relay asks the seats of a run that has ended".into(),
        Remedy::Stop { .. } => "stop_relay ends it".into(),
    }
}
