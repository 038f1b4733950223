//! A run as a client's model should read it: what happened, why, and what to do next.

use serde_json::{Value, json};

use super::{
    advice::for_client,
    tool::{ToolCall, part},
};
use crate::{
    model::{Cause, Ending, JobKind, Problem, Report, RequestKind, Run, Turn, TurnState, text::excerpt},
    transcript::{markdown, wording},
};

/// The status of work that sent nothing, because a guard, a limit or a fault in the request stood in its way.
pub const REFUSED: &str = "blocked";

/// Which long text to give a page of.
#[derive(Clone, Copy)]
pub enum LongText {
    None,
    /// A script's summary, or a single send's reply.
    Result {
        offset: usize,
    },
    Transcript {
        offset: usize,
    },
}

pub fn report(call: &ToolCall, report: &Report, text: LongText) -> Result<Value, Problem> {
    let (ledger, run) = (call.session.ledger()?, &report.run);
    // Of several apps, one that has answered stands for all once they have ended, and until then one that has not.
    let telling = |turn: &&Turn| run.seats.len() > 1 && turn.answer().is_some() == run.ending.is_some();
    let send = (run.job == JobKind::Send).then(|| report.turns.iter().rfind(telling).or(report.turns.last()));
    let status = status(run, send.flatten(), !matches!(text, LongText::None));
    let why = run.waiting_for.first().map(|request| request.question.as_str());
    let reason = wording::reason(run).and(run.problem.as_ref()).map(for_client);
    let why = reason.as_deref().or(send.flatten().and_then(|turn| turn.problem.as_deref())).or(why);
    let seats = run.seats.iter().map(|seat| (excerpt(&seat.name, 60), json!(seat.app)));
    let doing =
        ledger.drafts(&run.id)?.into_iter().take(4).map(|(seat, text)| (seat, json!(excerpt(&text, 100))));
    let mut view = json!({
        "ok": matches!(run.ending, None | Some(Ending::Finished | Ending::WrappedUp)),
        "run": run.id,
        "status": status,
        "reason": why.map(|why| excerpt(why, 1000)),
        "next": next(run, status),
        "continues": run.continues,
        "ending": run.ending,
        "cause": run.cause,
        "waiting_for": waiting_for(run),
        "seats": Value::from_iter(seats),
        "turns": report.turns.len(),
        "in_flight": Value::from_iter(doing),
        "notes": send.flatten().map(|turn| turn.notes.iter().take(3).map(|note| excerpt(note, 200)).collect::<Value>()),
        "transcript_file": run.transcript,
    });
    match (text, send, &report.summary) {
        (LongText::Transcript { offset }, ..) => {
            add_page(call, &mut view, "transcript", &markdown::render(report), offset)
        }
        (LongText::Result { offset }, Some(turn), _) => {
            let reply = if run.seats.len() > 1 {
                wording::result(report)
            } else {
                turn.and_then(Turn::answer).map(Into::into)
            };
            reply.iter().for_each(|reply| add_page(call, &mut view, "reply", reply, offset));
        }
        (LongText::Result { offset }, None, Some(summary)) => {
            view["summary_by"] = summary.by.as_str().into();
            view["digest_reason"] = summary.reason.as_deref().map(|reason| excerpt(reason, 500)).into();
            add_page(call, &mut view, "summary", &summary.text, offset);
        }
        _ => {}
    }
    if let Some(fields) = view.as_object_mut() {
        fields.retain(|_, value| ![json!(null), json!([]), json!({})].contains(value));
    }
    Ok(view)
}

pub fn with_warnings(mut view: Value, warnings: impl Iterator<Item = String>) -> Value {
    let warnings: Vec<String> = warnings.take(6).map(|warning| excerpt(&warning, 300)).collect();
    if !warnings.is_empty() {
        view["warnings"] = warnings.into();
    }
    view
}

fn add_page(call: &ToolCall, view: &mut Value, name: &str, text: &str, offset: usize) {
    let (page, next) = part(text, offset, call.page_bytes());
    view["next_offset"] = next.into();
    view[name] = page.into();
}

/// `sent` is the turn of a single send.
fn status(run: &Run, sent: Option<&Turn>, wants_reply: bool) -> &'static str {
    let request = run.waiting_for.first().map(|request| request.kind);
    match (run.ending, request, sent.map(|turn| turn.state)) {
        (None | Some(Ending::Finished), _, Some(TurnState::Pasted)) => "pasted",
        (None, Some(RequestKind::Approve), _) => "waiting_for_approval",
        (None, Some(_), _) => "waiting_for_person",
        (None | Some(Ending::Finished), _, Some(TurnState::Answered)) if wants_reply => "answered",
        (None | Some(Ending::Finished), _, Some(TurnState::Delivered | TurnState::Answered)) => "submitted",
        (None, ..) => "running",
        _ if run.cause == Some(Cause::Blocked) => REFUSED,
        (Some(ending), ..) => ending.name(),
    }
}

fn next(run: &Run, status: &str) -> Option<&'static str> {
    match (status, run.ending) {
        ("pasted", _) => Some("It has not been sent. Tell the user to press Send in that app."),
        ("waiting_for_approval" | "waiting_for_person", _) => Some(
            "Only the user can do this. Tell them what is asked and the command, never run it, then call wait_relay.",
        ),
        ("running" | "submitted", None) => Some("It goes on in the background. wait_relay gives the result."),
        _ => None,
    }
}

fn waiting_for(run: &Run) -> Value {
    let requests = run.waiting_for.iter().take(4).map(|request| {
        let (question, commands) = (excerpt(&request.question, 1000), wording::commands(run, request));
        json!({ "id": request.id, "kind": request.kind, "question": question, "command_for_the_user": commands.lines().next() })
    });
    requests.collect()
}
