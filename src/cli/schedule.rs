//! `relay schedule`.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Exit, history::local, output, run::PlanArguments, stdin};
use crate::{
    config::Home,
    model::{Job, Plan, Problem, text},
    schedule::{self, LastStart, Schedule, Timing},
};

/// Run a script later, or again and again until an end
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relay schedule add --cron \"0 7 * * mon-fri\" --until 2027-03-05 council.rhai --set topic=@today.md
  relay schedule add --at 23:00 debate.rhai \"Tabs or spaces?\"
  relay schedule list")]
pub struct ScheduleArguments {
    #[command(subcommand)]
    action: ScheduleAction,
}

#[derive(clap::Subcommand)]
enum ScheduleAction {
    Add(Box<AddArguments>),
    /// List the schedules, the next first
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Remove a schedule. A run that it has started goes on
    Remove {
        /// Its id, or the start of it
        id: String,
    },
    /// Start the runs whose time has come. The system's scheduler calls this every minute
    Tick {
        /// `RELAY_HOME`, since a scheduler has none of the shell's variables
        #[arg(long, value_name = "DIR")]
        home: Option<PathBuf>,
    },
}

/// Store a run with its times. It takes the flags of `relay run`
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("when").required(true).args(["cron", "at"]))]
struct AddArguments {
    /// Minute, hour, day, month and weekday, in your time zone. It needs --until or --times
    #[arg(long, value_name = "EXPR", help_heading = "When")]
    cron: Option<String>,
    /// The last day, or a day and a time
    #[arg(long, value_name = "DATE", value_parser = schedule::parse_end, conflicts_with = "at", help_heading = "When")]
    until: Option<Timestamp>,
    /// The most runs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), conflicts_with = "at", help_heading = "When")]
    times: Option<u32>,
    /// Run once, at "2027-03-01 07:00" or at the next 07:00
    #[arg(long, value_name = "TIME", value_parser = schedule::parse_time, help_heading = "When")]
    at: Option<Timestamp>,
    #[command(flatten)]
    run: PlanArguments,
}

pub async fn run(ScheduleArguments { action }: ScheduleArguments, home: &Home) -> Exit {
    match action {
        ScheduleAction::Add(arguments) => add(*arguments, home).await,
        ScheduleAction::List { json } => list(home, json),
        ScheduleAction::Remove { id } => {
            let (id, scheduler) = schedule::remove(home, &id)?;
            let also = scheduler
                .map(|scheduler| format!(" It was the last, so relay's entry in {scheduler} is gone too."));
            output::say(&format!("Removed schedule {id}.{}", also.unwrap_or_default()));
            Ok(0)
        }
        ScheduleAction::Tick { home: Some(path) } => tick(&Home::at(&path)?).await,
        ScheduleAction::Tick { home: None } => tick(home).await,
    }
}

async fn add(AddArguments { cron, until, times, at, run }: AddArguments, home: &Home) -> Exit {
    if run.reads_standard_input() || stdin::read_unasked()?.is_some() {
        return Err(Problem::new("a schedule cannot read standard input")
            .help("save the text in a file, and name that"));
    }
    let timing = at
        .map_or(Timing::Repeated { cron: cron.unwrap_or_default(), until, times }, |at| Timing::Once { at });
    let request = serde_json::to_value(&run)
        .map_err(|error| Problem::new(format!("cannot store the schedule: {error}")))?;
    let (added, scheduler) = schedule::add(home, timing, run.plan(None)?, request).await?;
    output::say(&format!("Added a schedule, which first runs at {}.", next(&added)));
    match scheduler {
        Ok(scheduler) => output::say(&format!(
            "Until the last schedule has ended, {scheduler} runs `relay schedule tick` every minute. API keys in this shell's variables are not stored."
        )),
        Err(problem) => output::warn(&format!(
            "it is stored, but no scheduler will start it: {problem}\nHave this run every minute: {}",
            schedule::tick_command(home)
        )),
    }
    output::print(&added.id).map(|()| 0)
}

fn list(home: &Home, json: bool) -> Exit {
    let listed = schedule::list(home)?;
    let schedules: Vec<&Schedule> = listed.iter().flatten().collect();
    if json {
        output::print_json(&Value::from_iter(schedules.iter().copied().map(as_json)))?;
    } else if schedules.is_empty() {
        output::say("There are no schedules.");
    } else {
        let heading = ["SCHEDULE", "NEXT", "WHEN", "SCRIPT", "TOPIC", "LAST"].map(String::from).to_vec();
        let rows = schedules.iter().map(|schedule| {
            let topic = text::excerpt(schedule.request["topic"].as_str().unwrap_or_default(), 40);
            vec![
                schedule.id.clone(),
                next(schedule),
                when(schedule),
                script(schedule).into(),
                topic,
                last(schedule),
            ]
        });
        output::print(&output::table(&[heading].into_iter().chain(rows).collect::<Vec<_>>()))?;
    }
    listed.iter().filter_map(|schedule| schedule.as_ref().err()).for_each(output::error);
    Ok(u8::from(schedules.len() < listed.len()))
}

async fn tick(home: &Home) -> Exit {
    let due = schedule::tick(home, plan_of).await?;
    due.iter().for_each(|schedule| output::say(&format!("Schedule {}: {}", schedule.id, last(schedule))));
    Ok(u8::from(due.iter().any(|schedule| matches!(schedule.last, Some(LastStart { run: None, .. })))))
}

/// The plan that the stored command line gives now, in its own folder.
fn plan_of(Schedule { folder, request, job, .. }: &Schedule) -> Result<Plan, Problem> {
    let unusable = |why: String| Problem::new(why).help("remove the schedule, and add it again");
    std::env::set_current_dir(folder)
        .map_err(|error| unusable(format!("cannot use {}: {error}", folder.display())))?;
    let arguments: PlanArguments =
        serde_json::from_value(request.clone()).map_err(|error| unusable(error.to_string()))?;
    arguments.plan(Some(job.clone()))
}

fn as_json(schedule: &Schedule) -> Value {
    let Schedule { id, timing, next, starts, last, folder, request, .. } = schedule;
    json!({
        "id": id, "when": timing, "next": next, "starts": starts, "last": last,
        "script": script(schedule), "topic": request["topic"], "folder": folder,
    })
}

fn script(schedule: &Schedule) -> &str {
    if let Job::Script { name, .. } = &schedule.job { name } else { "send" }
}

fn next(schedule: &Schedule) -> String {
    schedule.next.map_or("ended".into(), local)
}

fn when(schedule: &Schedule) -> String {
    let Timing::Repeated { cron, until, times } = &schedule.timing else { return "once".into() };
    let ends = [
        until.map(|until| format!(" until {}", local(until))),
        times.map(|times| format!(" ({} of {times} used)", schedule.starts)),
    ];
    ends.into_iter().flatten().fold(cron.clone(), |when, end| when + end.as_str())
}

fn last(schedule: &Schedule) -> String {
    match &schedule.last {
        Some(LastStart { run: Some(run), .. }) => format!("run {run}"),
        Some(LastStart { problem: Some(problem), .. }) => {
            format!("did not run: {}", text::excerpt(problem, 300))
        }
        _ => String::new(),
    }
}
