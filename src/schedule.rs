//! Stored runs and their times. There is no daemon: the system's scheduler calls [`tick`] every minute.

mod scheduler;
mod store;
mod timing;

use jiff::Timestamp;
pub use scheduler::{Scheduler, tick_command};
use serde_json::Value;
use sha2::{Digest, Sha256};
use store::ScheduleStore;
pub use store::{LastStart, Schedule, list};
pub use timing::{Timing, parse_end, parse_time};

use crate::{
    config::{Home, Safety},
    guard::Guard,
    ledger::Ledger,
    model::{Job, Plan, Problem, Remedy},
    notice, runner,
};

/// Stores a schedule, and has the system's scheduler call [`tick`]. Gives that scheduler, or why there is none.
///
/// `plan` is the run as it would be now. `request` is what the front makes such a plan from at each time.
pub async fn add(
    home: &Home,
    timing: Timing,
    plan: Plan,
    mut request: Value,
) -> Result<(Schedule, Result<Scheduler, Problem>), Problem> {
    runner::refuse_inside_a_run()?;
    let (next, safety) = (timing.first(Timestamp::now())?, Safety::load(home)?);
    check(home, &plan).await?;
    let (guard, Plan { mut job, folder, confirm_token, mask_secrets, .. }) = (Guard::new(&safety), plan);
    let mut texts = strings(&mut request);
    texts.extend(if let Job::Script { source, .. } = &mut job { Some(source) } else { None });
    for text in texts {
        *text = if mask_secrets {
            guard.scrub(text)
        } else {
            guard.clear("the schedule", text).map_err(with_remedy)?.to_string()
        };
    }
    let (id, token_hash) = (format!("{:06x}", fastrand::u32(..1 << 24)), confirm_token.as_deref().map(hash));
    let schedule =
        Schedule { id, timing, next: Some(next), starts: 0, last: None, job, folder, request, token_hash };
    let store = ScheduleStore::lock(home)?;
    store.save(&schedule)?;
    Ok((schedule, scheduler::register(home, &guard)))
}

fn with_remedy(problem: Problem) -> Problem {
    problem.remedy(Remedy::RemoveSecret)
}

/// Refuses now what would be refused at every time, when nobody is there to see it.
async fn check(home: &Home, plan: &Plan) -> Result<(), Problem> {
    for run in plan.recall.iter().filter(|run| *run != "last") {
        Ledger::open(home)?.find_run(run)?;
    }
    let checked = runner::check(home, plan.clone()).await?;
    let missing = checked
        .inputs
        .into_iter()
        .find(|(name, default)| default.is_none() && !plan.inputs.contains_key(name));
    let missing = missing.map(|(name, _)| {
        Problem::new(format!("the script needs the input `{name}`"))
            .remedy(Remedy::GiveInput { name, example: None })
    });
    let mut seats = checked.seats.into_iter().filter(|_| plan.stand_ins.is_none());
    let denied = seats.find(|(_, _, options)| options.access > plan.allow).map(|(seat, _, options)| {
        Problem::new(format!("the seat `{seat}` needs `{}` access", options.access))
            .remedy(Remedy::GrantAccess { access: options.access })
    });
    checked.problems.into_iter().chain(missing).chain(denied).next().map_or(Ok(()), Err)
}

fn strings(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(values) => values.iter_mut().flat_map(strings).collect(),
        Value::Object(values) => values.values_mut().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn hash(token: &str) -> Vec<u8> {
    Sha256::digest(token).to_vec()
}

/// Removes the schedule whose id is or starts with `id`. Gives its id, and the scheduler if relay has left it.
pub fn remove(home: &Home, id: &str) -> Result<(String, Option<Scheduler>), Problem> {
    let store = ScheduleStore::lock(home)?;
    let id = store.find(id)?;
    store.delete(&id)?;
    Ok((id, unregister_if_idle(home)?))
}

/// Starts each run whose time has come, from the plan that `plan_of` makes. Gives the schedules that had one.
pub async fn tick(
    home: &Home,
    plan_of: impl Fn(&Schedule) -> Result<Plan, Problem>,
) -> Result<Vec<Schedule>, Problem> {
    runner::refuse_inside_a_run()?;
    let (store, now, mut started) = (ScheduleStore::lock(home)?, Timestamp::now(), Vec::new());
    let mut has_ended = false;
    for mut schedule in list(home)?.into_iter().flatten() {
        let Some(due) = schedule.next.filter(|next| *next <= now) else { continue };
        let earlier = schedule.clone();
        // The time is used up before its run starts, so that no crash can start it twice.
        schedule.starts += 1;
        schedule.next = schedule.timing.after(now, schedule.starts);
        schedule.last =
            Some(LastStart { due, run: None, problem: Some("relay died while starting it".into()) });
        store.save(&schedule)?;
        let run = match schedule.timing.is_over(now) {
            true => Err(Problem::new("its time was missed, and the schedule has ended since")),
            false => start(home, &earlier, &plan_of).await,
        };
        let problem = run.as_ref().err().map(Problem::to_string);
        problem.iter().for_each(|problem| {
            notice::show(&format!("relay: schedule {} did not run", schedule.id), problem)
        });
        schedule.last = Some(LastStart { due, run: run.ok(), problem });
        has_ended |= schedule.next.is_none();
        // One that ends with a failure stays in the list, which is the only place that says so.
        match (&schedule.next, &schedule.last) {
            (None, Some(LastStart { problem: None, .. })) => store.delete(&schedule.id)?,
            _ => store.save(&schedule)?,
        }
        started.push(schedule);
    }
    if has_ended {
        unregister_if_idle(home)?;
    }
    Ok(started)
}

async fn start(
    home: &Home,
    schedule: &Schedule,
    plan_of: impl Fn(&Schedule) -> Result<Plan, Problem>,
) -> Result<String, Problem> {
    let safety = Safety::load(home)?;
    let mut plan = plan_of(schedule).map_err(|problem| Guard::new(&safety).scrub_problem(problem))?;
    // Here `last` is this schedule's run before, if that left something to recall.
    if plan.recall.extract_if(.., |run| run == "last").count() > 0 {
        let (ledger, before) =
            (Ledger::open(home)?, schedule.last.as_ref().and_then(|last| last.run.clone()));
        plan.recall.extend(before.filter(|run| runner::recall(&ledger, run).is_ok()));
    }
    let confirm_token = safety.confirm_token.filter(|token| Some(hash(token)) == schedule.token_hash);
    Ok(runner::detach(home, Plan { confirm_token, ..plan }).await?.run)
}

/// The caller holds the lock, so that no schedule is added meanwhile.
fn unregister_if_idle(home: &Home) -> Result<Option<Scheduler>, Problem> {
    let is_needed = list(home)?.iter().any(|schedule| !matches!(schedule, Ok(Schedule { next: None, .. })));
    if is_needed { Ok(None) } else { scheduler::unregister(home) }
}
