//! `relay run`, and how any run's result is shown.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Exit,
    flags::{OutputFlags, RunFlags},
    output::{self, stdout},
    replies,
    stdin::{self, read_input},
    terminal,
};
use crate::{
    config::Home,
    model::{Ending, Job, Origin, Plan, Problem, Report, StandIns, Summary},
    runner::{self, Ended, KillSwitch, Work},
    script,
    transcript::wording,
};

const STOPPED: u8 = 130;

/// Run a script: it says who speaks, and relay carries the text
#[derive(clap::Args)]
#[command(after_help = after_help())]
pub struct RunArguments {
    #[command(flatten)]
    plan: PlanArguments,
    #[command(flatten)]
    display: OutputFlags,
}

/// All that a plan is made from. A schedule stores these, and makes its plan from them at each time.
#[derive(clap::Args, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanArguments {
    #[command(flatten)]
    #[serde(flatten)]
    script: ScriptArguments,
    #[command(flatten)]
    #[serde(flatten)]
    flags: RunFlags,
    /// Put a stand-in in every seat, and touch no app
    #[arg(long, help_heading = "Testing")]
    rehearse: bool,
    /// Like --rehearse, with the answers in FILE, which may be a past run's JSON
    #[arg(long, value_name = "FILE", help_heading = "Testing")]
    replies: Option<PathBuf>,
}

/// A script, with its inputs and seats.
#[derive(clap::Args, Default, Serialize, Deserialize)]
pub struct ScriptArguments {
    /// A file, or the name of a shipped script
    script: PathBuf,
    /// The script's input `topic`
    topic: Option<String>,
    /// Give an input a value, or with K=@FILE a file's text. K=@- reads standard input
    #[arg(long, value_name = "K=V", value_parser = pair)]
    set: Vec<(String, String)>,
    /// Fill a seat with this app
    #[arg(long, value_name = "NAME=APP", value_parser = pair)]
    seat: Vec<(String, String)>,
}

fn after_help() -> String {
    let scripts: String =
        script::SHIPPED.iter().map(|script| format!("  {:16}{}\n", script.name, script.about())).collect();
    format!(
        "Shipped scripts:\n{scripts}
Examples:
  relay run debate.rhai \"Tabs or spaces?\" --rehearse
  relay run debate.rhai \"Tabs or spaces?\" --seat pro=claude-code --seat con=human --set rounds=2
  git diff | relay run review.rhai --json

Exit codes: 0 finished or wrapped up, 1 failed, 2 refused with nothing sent, 3 limit, 130 stopped."
    )
}

fn pair(argument: &str) -> Result<(String, String), String> {
    let pair = argument.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    pair.map(|(name, value)| (name.trim().into(), value.into()))
        .ok_or("expected a name, `=` and a value".into())
}

/// A plan from the command line, in the working folder.
pub fn plan(job: Job) -> Result<Plan, Problem> {
    Ok(Plan { asked_at: Some(*super::STARTED), ..Plan::new(job, Origin::Command, super::working_folder()?) })
}

impl ScriptArguments {
    pub fn plan(self) -> Result<Plan, Problem> {
        let job = script::find(&self.script)?;
        self.plan_for(job)
    }

    fn plan_for(self, job: Job) -> Result<Plan, Problem> {
        let mut inputs = BTreeMap::from_iter(self.topic.map(|topic| ("topic".to_owned(), topic)));
        for (name, value) in self.set {
            let value = match value.strip_prefix('@') {
                Some(literal) if literal.starts_with('@') => literal.into(),
                Some("-") => read_input(None)?,
                Some(path) => read_input(Some(Path::new(path)))?,
                None => value,
            };
            insert_once(&mut inputs, "input", name, value)?;
        }
        let mut seats = BTreeMap::new();
        for (name, app) in self.seat {
            insert_once(&mut seats, "seat", name, app)?;
        }
        Ok(Plan { inputs, seats, ..plan(job)? })
    }
}

fn insert_once(
    given: &mut BTreeMap<String, String>,
    kind: &str,
    name: String,
    value: String,
) -> Result<(), Problem> {
    match given.insert(name.clone(), value) {
        Some(_) => Err(Problem::new(format!("the {kind} `{name}` is given twice")).help("give it once")),
        None => Ok(()),
    }
}

impl PlanArguments {
    pub fn reads_standard_input(&self) -> bool {
        self.script.set.iter().any(|(_, value)| value == "@-") || self.flags.context.reads_standard_input()
    }

    /// The plan, with the `stored` script in place of the one that is named.
    pub fn plan(self, stored: Option<Job>) -> Result<Plan, Problem> {
        let replies = self.replies.as_deref().map(replies::read).transpose()?;
        let job = stored.map_or_else(|| script::find(&self.script.script), Ok)?;
        let stand_ins = replies.or(self.rehearse.then_some(StandIns::Rehearsal));
        self.flags.apply(Plan { stand_ins, ..self.script.plan_for(job)? })
    }
}

pub async fn run(RunArguments { plan, display }: RunArguments, home: &Home) -> Exit {
    perform(home, stdin::add_to(plan.plan(None)?, home).await?.into(), display).await
}

/// Does the work, here or detached, and shows how it ended.
pub async fn perform(home: &Home, work: Work, display: OutputFlags) -> Exit {
    if !display.detach {
        let only_summary = matches!(&work, Work::Resume(resumption) if resumption.only_summary);
        let switch = KillSwitch::default();
        return match terminal::run(home, work, switch.clone()).await {
            Err(problem) if switch.stopped_by().is_some() => {
                output::error(&problem);
                Ok(STOPPED)
            }
            ended => conclude(ended?, display.json, only_summary),
        };
    }
    let runner::Detached { run, warnings } = runner::detach(home, work).await?;
    warnings.iter().for_each(|warning| output::warn(warning));
    match display.json {
        true => output::print_json(&runner::look(&crate::ledger::Ledger::open(home)?, &run)?)?,
        false => output::print(&run)?,
    }
    Ok(0)
}

/// Prints a run's result, and gives its exit code.
fn conclude(Ended { report, reason, was_stopped }: Ended, json: bool, only_summary: bool) -> Exit {
    let Report { run, summary, .. } = &report;
    let is_digest = summary.as_ref().is_some_and(Summary::is_digest);
    let code = match run.ending {
        _ if only_summary && is_digest && was_stopped => STOPPED,
        _ if only_summary => u8::from(is_digest),
        Some(Ending::Finished | Ending::WrappedUp) => 0,
        Some(Ending::Limit) => 3,
        Some(Ending::Stopped) => STOPPED,
        Some(Ending::Failed | Ending::Interrupted) | None => 1,
    };
    let written = match json {
        true => stdout::write_json(&report),
        false => wording::result(&report).map_or(Ok(()), |result| stdout::write_text(&result)),
    };
    terminal::say_ending(&report, reason.filter(|_| !only_summary));
    if let Err(error) = written {
        let problem = Problem::new(format!("cannot write to standard output: {error}"));
        output::error(&problem.help(format!("the run is recorded, and `relay show {}` prints it", run.id)));
        return Ok(code.max(1));
    }
    Ok(code)
}
