use super::{Exit, output};
use crate::{
    config::{Config, Home, RouteSettings},
    desktop::tools::inspect::{Inspection, inspect},
    model::Problem,
};

const EXAMPLES: &str = "\
Examples:
  relay inspect claude > tree.txt    for a bug report: names are cut to known labels and `*`
  relay inspect claude --text        with everything that the window says

Each line is a selector that can go into apps.json, and `<-` names the keys that match it now.
When no window fits the app, the open windows are listed instead.";

/// Print a desktop app's accessibility tree as selectors, without the conversation's text
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct InspectArguments {
    /// A desktop app's name, as `relay doctor` lists them
    app: String,
    /// Show every name whole, the conversation included
    #[arg(long)]
    text: bool,
}

pub async fn run(InspectArguments { app, text }: InspectArguments, home: &Home) -> Exit {
    let config = Config::load(home)?;
    let app = config.app(&app)?;
    let (RouteSettings::Desktop(profile), None) = (&app.settings, &app.host) else {
        let problem = Problem::new(format!("`{}` has no window on this machine to inspect", app.name));
        return Err(problem.help(format!("`relay doctor {}` checks it", app.name)));
    };
    let Inspection { lines, problem } = inspect(&config, &app.name, profile, text)
        .unwrap_or_else(|error| Inspection { lines: Vec::new(), problem: Some(error.into()) });
    if !lines.is_empty() {
        output::print(&lines.join("\n"))?;
    }
    problem.iter().for_each(output::error);
    Ok(problem.is_some().into())
}
