//! Speaking to a live run from another process: an answer to its request, or a remark.

use jiff::Timestamp;

use super::{nesting::refuse_inside_a_run, recover};
use crate::{
    config::Safety,
    guard::Guard,
    ledger::Ledger,
    model::{Answered, JobKind, Origin, Problem, Remedy, Request, RequestKind, Response, text},
    orders::Orders,
};

/// A person's answer to a request.
pub enum Answer {
    Approve(bool),
    Reply(String),
}

/// Answers the request `id` of `run`, or its only one of the right kind. `how` names the front.
pub fn answer(
    ledger: &Ledger,
    run: &str,
    id: Option<u32>,
    answer: Answer,
    how: &str,
) -> Result<Request, Problem> {
    let response = match answer {
        Answer::Approve(approved) => refuse_inside_a_run().map(|()| Response::Approved(approved))?,
        Answer::Reply(text) => reply(&Safety::load(ledger.home())?, &text)?,
    };
    let run = ledger.find_run(run)?;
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
    if respond(ledger, &run, request.id, response, how)? { Ok(request) } else { Err(nothing()) }
}

/// Records this user's response to a request, and says whether that was still open.
pub(super) fn respond(
    ledger: &Ledger,
    run: &str,
    id: u32,
    response: Response,
    how: &str,
) -> Result<bool, Problem> {
    let by = ["USER", "USERNAME", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
    let answered =
        Answered { response, by: by.unwrap_or("a person".into()), how: how.into(), at: Timestamp::now() };
    ledger.answer_request(run, id, &answered)
}

/// Has `run` bring forward the tab or window in which the person is to do something, and says what that is.
pub fn raise(ledger: &Ledger, run: &str) -> Result<Request, Problem> {
    let run = ledger.find_run(run)?;
    let waiting = ledger.run(&run)?.waiting_for.into_iter().find(|request| request.kind == RequestKind::Act);
    let is_live = recover::is_live(ledger, &run)?;
    let request = waiting.filter(|_| is_live).ok_or_else(|| {
        Problem::new(format!("run {run} has no tab or window that waits for you"))
            .help("`relay runs` shows what is pending")
    })?;
    Orders::of(ledger.home(), &run).ask_to_raise().map(|()| request)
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

/// Gives every seat of a live run `text` with its next prompt. Gives the run's id.
pub fn remark(ledger: &Ledger, run: &str, text: &str) -> Result<String, Problem> {
    const BYTES: usize = 64 << 10;
    const MOST: usize = 100;
    refuse_inside_a_run()?;
    let (run, text) = (ledger.find_run(run)?, text.trim());
    if text.is_empty() || text.len() > BYTES || !ledger.remarks(&run, MOST - 1)?.is_empty() {
        let message = format!("a run takes up to {MOST} remarks, each of 1 to {BYTES} bytes");
        return Err(Problem::new(message).help("give a longer text as a file in a follow-up"));
    }
    let guard = Guard::new(&Safety::load(ledger.home())?);
    let masked = guard.mask("the remark", text);
    let text = if masked.notes.is_empty() || ledger.plan(&run)?.mask_secrets {
        masked
    } else {
        guard.clear("the remark", text)?
    };
    if ledger.run(&run)?.job == JobKind::Send
        || !recover::is_live(ledger, &run)?
        || !ledger.add_remark(&run, &text)?
    {
        let problem = Problem::new(format!("run {run} has no prompt left to carry a remark"));
        return Err(problem.remedy(Remedy::FollowUp { run }));
    }
    Ok(run)
}

/// As [`remark`], for an MCP client. The seats of a run from another front may have access to files, and permission
/// to submit, which a client must not borrow.
pub fn remark_over_mcp(ledger: &Ledger, run: &str, text: &str) -> Result<String, Problem> {
    let run = ledger.run(&ledger.find_run(run)?)?;
    if run.origin != Origin::Mcp {
        return Err(Problem::new(format!("run {} was not started over MCP", run.id))
            .help(format!("the user can speak in it with `relay say {}`", run.id)));
    }
    remark(ledger, &run.id, text)
}
