//! Answering a run's request from another process.

use jiff::Timestamp;

use super::{nesting::refuse_inside_a_run, recover};
use crate::{
    config::Safety,
    guard::Guard,
    ledger::Ledger,
    model::{Answered, Problem, Request, RequestKind, Response, text},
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
