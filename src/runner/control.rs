//! What can be done to a run from outside it: stop it, answer it, forget it.

use std::{fs, io, path::PathBuf};

use jiff::Timestamp;

use super::{execute::new_id, recover, refuse_inside_a_run, throttle};
use crate::{
    config::{Home, Safety},
    guard::Guard,
    ledger::{Ledger, Order, OwnershipLock},
    model::{
        Answered, Ending, Job, Origin, Outcome, Plan, Problem, Remedy, Request, RequestKind, Response, text,
    },
};

/// A person's answer to a request.
pub enum Answer {
    Approve(bool),
    Reply(String),
}

/// Tells `run`, or with none every live run, to stop or wrap up. Gives the ids of those that were live.
pub fn stop(ledger: &Ledger, run: Option<&str>, order: Order) -> Result<Vec<String>, Problem> {
    let run = run.map(|run| ledger.find_run(run)).transpose()?;
    let is_for_all = run.is_none() && order == Order::Stop;
    // First, so that no MCP client can start a run that the list below misses.
    if is_for_all {
        throttle::halt(ledger)?;
    }
    let mut live = recover::live_runs(ledger)?;
    live.retain(|live| run.as_ref().is_none_or(|run| run == live));
    live.iter().try_for_each(|run| ledger.give_order(run, order))?;
    if is_for_all {
        let mark = fs::write(stop_all_file(ledger.home()), Timestamp::now().to_string());
        mark.map_err(|error| Problem::new(format!("cannot tell `relay handoff serve` to stop: {error}")))?;
    }
    Ok(live)
}

/// A file whose content changes at every stop that names no run, for servers that are between runs.
pub fn stop_all_file(home: &Home) -> PathBuf {
    home.lock_path("stop-all")
}

/// The run that has `key`. If there is none, an ended one is made, so that a start on its way sends nothing.
pub fn close_key(ledger: &Ledger, key: &str, origin: Origin) -> Result<String, Problem> {
    let _gate = OwnershipLock::enter(ledger.home())?;
    if let Some(run) = ledger.run_with_key(key)? {
        return Ok(run);
    }
    let (run, plan) = (new_id()?, Plan::new(Job::Send(Box::default()), origin, ledger.home().path().into()));
    ledger.create_run(&run, &Plan { key: Some(key.into()), ..plan }, 0)?;
    let outcome = Outcome::new(Ending::Stopped, Problem::new("it was called off before it began"));
    ledger.end_run(&run, &outcome, None).map(|()| run)
}

/// Answers the request `id` of `run`, or its only one of the right kind. `how` names the front.
pub fn answer(
    ledger: &Ledger,
    run: &str,
    id: Option<u32>,
    answer: Answer,
    how: &str,
) -> Result<Request, Problem> {
    let run = ledger.find_run(run)?;
    let response = match answer {
        Answer::Approve(approved) => refuse_inside_a_run().map(|()| Response::Approved(approved))?,
        Answer::Reply(text) => reply(&Safety::load(ledger.home())?, &text)?,
    };
    let help = match recover::is_live(ledger, &run)? {
        true => "`relay runs` shows what is pending".into(),
        false => format!("it has ended; if it was cut short, `relay resume {run} --detach` asks again"),
    };
    let is_approval = matches!(response, Response::Approved(_));
    let mut open = ledger.run(&run)?.waiting_for;
    open.retain(|request| {
        (request.kind == RequestKind::Approve) == is_approval && id.is_none_or(|id| id == request.id)
    });
    let wanted = if is_approval { "an approval" } else { "a reply" };
    let nothing = || {
        let which = id.map(|id| format!(" to request {id}")).unwrap_or_default();
        Problem::new(format!("run {run} is not waiting for {wanted}{which}")).help(&help)
    };
    if open.len() > 1 {
        let each = open
            .iter()
            .map(|request| format!("{} ({})", request.id, request.seat.as_deref().unwrap_or_default()));
        let help = format!("name one with --request: {}", each.collect::<Vec<_>>().join(", "));
        return Err(Problem::new(format!("run {run} has {} requests open", open.len())).help(help));
    }
    let request = open.pop().ok_or_else(nothing)?;
    let by = ["USER", "USERNAME", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
    let answered =
        Answered { response, by: by.unwrap_or("a person".into()), how: how.into(), at: Timestamp::now() };
    if ledger.answer_request(&run, request.id, &answered)? { Ok(request) } else { Err(nothing()) }
}

fn reply(safety: &Safety, text: &str) -> Result<Response, Problem> {
    let limit = safety.limits.reply_bytes;
    if text.trim().is_empty() {
        return Err(Problem::new("the reply is empty").help("give the app's whole answer"));
    }
    if text.len() > limit {
        let problem =
            Problem::new(format!("the reply is larger than the limit of {}", text::size(limit as u64)));
        return Err(problem.help("shorten it, or raise `limits.reply_bytes` in safety.json"));
    }
    let masked = Guard::new(safety).mask("the reply", text);
    Ok(Response::Reply { text: masked.to_string(), notes: masked.notes })
}

/// Deletes a run that has ended from the ledger and the disk, and gives its id.
pub fn forget(ledger: &Ledger, run: &str) -> Result<String, Problem> {
    let run = ledger.find_run(run)?;
    let live = || Problem::new(format!("run {run} is live")).remedy(Remedy::Stop { run: run.clone() });
    let (gate, ownership) = recover::take_over(ledger, &run)?.ok_or_else(live)?;
    drop(gate);
    let erased = erase(ledger, &run).and_then(|()| ledger.purge());
    OwnershipLock::enter(ledger.home())?.release(ownership);
    erased.map(|()| run)
}

/// The files go first, so that a run whose files cannot be deleted can be forgotten again.
pub(super) fn erase(ledger: &Ledger, run: &str) -> Result<(), Problem> {
    let scratch = ledger.home().scratch(run);
    let transcript = ledger.run(run)?.transcript.filter(|path| path.is_file());
    let removed = transcript
        .into_iter()
        .map(|path| (fs::remove_file(&path), path))
        .chain([(fs::remove_dir_all(&scratch), scratch.clone())]);
    for (result, path) in removed {
        if let Some(error) = result.err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
            return Err(Problem::new(format!("cannot delete {}: {error}", path.display()))
                .help("delete it by hand, then try again"));
        }
    }
    ledger.delete_run(run)
}
