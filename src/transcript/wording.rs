//! The facts of a run as plain text. Each view escapes them in its own way.

use jiff::Timestamp;

mod votes;

pub use votes::{ballots, deciding_ballots, is_ranked, place, vote_result};

use crate::model::{
    Access, Ending, PartKind, Report, Request, RequestKind, Response, Run, Seat, Setting, Status, Summary,
    Turn, TurnState, Usage, text,
};

/// The topic, or else what tells this run from others of the same script.
pub fn title(run: &Run) -> String {
    let topic = run.topic.clone().filter(|topic| !topic.trim().is_empty());
    topic.unwrap_or_else(|| format!("{} {}", run.script.trim_end_matches(".rhai"), run.id))
}

/// The whole topic, where the title is only its start.
pub fn long_topic(report: &Report) -> Option<&str> {
    report.run.topic.as_ref().filter(|title| title.ends_with('…'))?;
    let mut parts = report.turns.iter().flat_map(|turn| &turn.prompt.parts);
    parts.find(|part| part.kind == PartKind::Topic).map(|part| &*part.text)
}

/// The files that a run was given, if any.
pub fn files(run: &Run) -> Option<String> {
    const NAMED: usize = 20;
    let mut names: Vec<String> = run.files.iter().take(NAMED).map(|file| file.name.clone()).collect();
    names.extend((run.files.len() > NAMED).then(|| format!("and {} more", run.files.len() - NAMED)));
    (!names.is_empty()).then(|| format!("Files: {}", names.join(", ")))
}

/// How a run ended, or what it is doing.
pub fn standing(run: &Run) -> &'static str {
    match run.ending {
        None if run.waiting_for.is_empty() => "Running",
        None => "Waiting",
        Some(Ending::Finished) => "Finished",
        Some(Ending::WrappedUp) => "Wrapped up",
        Some(Ending::Failed) => "Failed",
        Some(Ending::Limit) => "Reached a limit",
        Some(Ending::Stopped) => "Stopped",
        Some(Ending::Interrupted) => "Interrupted",
    }
}

/// Why a run ended, unless its script simply came to its end.
pub fn reason(run: &Run) -> Option<&str> {
    run.reason.as_deref().filter(|_| run.ending != Some(Ending::Finished))
}

/// What a run gave: its summary, or the reply to a single send, or each app's under its name.
pub fn result(report: &Report) -> Option<String> {
    let Report { run, summary, turns, .. } = report;
    if summary.is_some() || run.ending.is_none() {
        return Some(summary.as_ref()?.text.clone());
    }
    if run.seats.len() < 2 {
        return turns.last()?.answer().map(Into::into);
    }
    // In a fence, no answer can pass for another app's.
    let labelled =
        run.seats.iter().filter_map(|seat| turns.iter().rfind(|turn| turn.seat == seat.name)).map(|turn| {
            let missing = || {
                format!(
                    "No answer: {}",
                    text::excerpt(turn.problem.as_deref().unwrap_or(turn.state.name()), 300)
                )
            };
            format!("## {}\n\n{}", turn.seat, turn.answer().map_or_else(missing, text::fenced))
        });
    Some(labelled.collect::<Vec<_>>().join("\n\n"))
}

/// How long a run was, and what it used.
pub fn totals(report: &Report) -> Vec<String> {
    let mut totals = Vec::new();
    if let Some(rounds) = report.turns.iter().map(|turn| turn.round).max() {
        totals.extend([text::count(rounds as usize, "round"), text::count(report.turns.len(), "turn")]);
    }
    // A death is recorded only when somebody looks, which may be days later.
    let last_step = || report.turns.iter().map(|turn| turn.ended_at.unwrap_or(turn.started_at)).max();
    let end = if report.run.ending == Some(Ending::Interrupted) { last_step() } else { report.run.ended_at };
    totals.extend(end.map(|end| duration(end.duration_since(report.run.started_at).as_secs_f64())));
    if report.every_turn().next().is_some() {
        totals.push(tokens(&report.usage).unwrap_or("tokens unknown".into()));
        totals.push(report.usage.cost.map_or("cost unknown".into(), dollars));
    }
    totals
}

pub fn digest_reason(summary: &Summary) -> String {
    let reason = summary.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("Written by relay from the ledger, with no model{reason}")
}

/// A seat's route, where its app's name does not tell it, and what the script asked of it beyond the defaults.
pub fn seat_terms(seat: &Seat) -> Vec<String> {
    let options = &seat.options;
    let terms = [
        (seat.app != seat.route.name()).then(|| seat.route.to_string()),
        options.role.as_ref().map(|role| format!("role: {}", text::excerpt(role, 120))),
        options.model.as_ref().map(|model| format!("model {model}")),
        options.effort.as_ref().map(|effort| format!("effort {effort}")),
        (options.access != Access::None).then(|| format!("access {}", options.access)),
        options.dir.as_ref().map(|folder| format!("in {}", folder.display())),
        options.private.then(|| "private".into()),
    ];
    terms.into_iter().flatten().collect()
}

/// What a reader wants beside every reply.
pub fn facts(turn: &Turn) -> Vec<String> {
    let facts = [
        (turn.attempt > 1).then(|| format!("attempt {}", turn.attempt)),
        setting(&turn.facts.model),
        setting(&turn.facts.effort).map(|effort| format!("effort {effort}")),
        turn.facts.host.as_ref().map(|host| format!("on {host}")),
        turn.facts.login.clone(),
        turn.seconds().map(duration),
        tokens(&turn.facts.usage),
        turn.facts.usage.cost.filter(|cost| *cost > 0.0).map(dollars),
    ];
    facts.into_iter().flatten().collect()
}

/// Where a turn went, and on what terms.
pub fn destination(turn: &Turn) -> Vec<String> {
    let unenforced = if turn.facts.access_enforced == Some(false) { " (not enforced)" } else { "" };
    let parts = [
        Some(format!("route {}", turn.route)),
        Some(moment(turn.started_at)),
        Some(format!("state {}", turn.state)),
        Some(format!("access {}{unenforced}", turn.access)),
        turn.facts.host.as_ref().map(|host| format!("host {host}")),
        turn.facts.folder.as_ref().map(|folder| format!("folder {folder}")),
        turn.facts.session.as_ref().map(|session| format!("session {session}")),
    ];
    parts.into_iter().flatten().collect()
}

/// A label and its explanation, for a turn that is anything but plainly answered.
pub fn caveat(turn: &Turn) -> Option<(&'static str, String)> {
    let (label, meaning) = match (turn.state, turn.status.unwrap_or_default()) {
        _ if turn.state.is_open() && turn.is_handed_over() => {
            ("Waiting", "A person has been asked for the reply")
        }
        (TurnState::Sending, _) => ("Sending", "The prompt is not known to have arrived yet"),
        (TurnState::Pasted, _) => ("Pasted", "The prompt is in the composer, and relay did not send it"),
        (TurnState::Delivered, _) => ("Delivered", "The app has the prompt, and no reply has been read"),
        (TurnState::Partial, _) => ("Partial", "This is only what arrived, and it was not passed on"),
        (TurnState::Failed, _) => ("Failed", "There is no reply"),
        (TurnState::Unknown, _) => ("Unknown", "The prompt may or may not have arrived or been finished"),
        (TurnState::Skipped, _) | (_, Status::Skipped) => ("Skipped", "The run went on without this reply"),
        (TurnState::Answered, Status::Done) => return None,
        (TurnState::Answered, Status::Question) => {
            ("Question", "The app needs an answer before it can go on")
        }
        (TurnState::Answered, Status::Aborted) => ("Aborted", "The app gave up on the work"),
        (TurnState::Answered, Status::Blocked) => ("Blocked", "The app was denied a permission"),
        (TurnState::Answered, Status::Failed) => ("Failed", "The app reported a failure"),
    };
    Some((
        label,
        turn.problem.as_ref().map_or(format!("{meaning}."), |problem| format!("{meaning}: {problem}")),
    ))
}

/// Every change that relay made to a turn's text, and whatever else happened in it.
pub fn remarks(turn: &Turn) -> Vec<String> {
    let files = turn.facts.files_changed.as_ref().filter(|files| !files.is_empty());
    let remarks = [
        turn.planned_prompt.as_ref().map(|_| "The prompt was edited before it was sent.".into()),
        turn.choice.as_ref().map(|choice| format!("Verdict: {choice}")),
        turn.facts.exit_code.filter(|code| *code != 0).map(|code| format!("Exit code: {code}")),
        files.map(|files| format!("Files changed: {}", files.join(", "))),
        milestones(turn),
    ];
    turn.notes.iter().cloned().chain(remarks.into_iter().flatten()).collect()
}

fn milestones(turn: &Turn) -> Option<String> {
    let is_usual = |what: &str| {
        matches!(what.parse(), Ok(TurnState::Sending | TurnState::Delivered)) || what == turn.state.name()
    };
    turn.milestones.iter().any(|milestone| !is_usual(&milestone.what)).then(|| {
        let steps = turn.milestones.iter().map(|step| format!("{} {}", step.what, step.at.strftime("%T")));
        format!("Milestones (UTC): {}", steps.collect::<Vec<_>>().join(" → "))
    })
}

pub fn need(request: &Request) -> &'static str {
    match request.kind {
        RequestKind::Approve => "An approval",
        RequestKind::Paste | RequestKind::Reply => "A reply",
        RequestKind::Act => "A step in the app",
    }
}

/// The commands that answer a request, one to a line.
pub fn commands(run: &Run, request: &Request) -> String {
    let (run, id) = (&run.id, request.id);
    match request.kind {
        RequestKind::Approve => {
            format!("relay approve {run} --request {id}\nrelay approve {run} --request {id} --no")
        }
        _ => format!("relay reply {run} FILE --request {id}"),
    }
}

/// Who answered a request, how and when.
pub fn settlement(request: &Request) -> Option<String> {
    let answered = request.answered.as_ref()?;
    let (what, at) = (&answered.response, moment(answered.at));
    let what = match what {
        Response::Approved(approved) => verdict(*approved),
        Response::Reply { .. } => "Answered",
        Response::Resend => "Ordered again",
        Response::Skip => "Skipped",
        Response::Withdrawn => return Some(format!("No longer needed, {at}")),
    };
    Some(format!("{what} by {} ({}), {at}", answered.by, answered.how))
}

pub fn verdict(approved: bool) -> &'static str {
    if approved { "Approved" } else { "Declined" }
}

/// In UTC, so that a transcript reads the same wherever it is passed on.
pub fn moment(at: Timestamp) -> String {
    at.strftime("%F %T UTC").to_string()
}

pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        _ if seconds < 0.9995 => format!("{:.0} ms", seconds.max(0.0) * 1000.0),
        ..10 => format!("{seconds:.1} s"),
        whole @ ..60 => format!("{whole} s"),
        whole @ ..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

pub fn dollars(cost: f64) -> String {
    match cost {
        ..=0.0 => "$0".into(),
        ..0.0001 => "under $0.0001".into(),
        ..1.0 => format!("${cost:.4}"),
        _ => format!("${cost:.2}"),
    }
}

pub fn tokens(usage: &Usage) -> Option<String> {
    let cached = usage
        .cached_tokens
        .filter(|cached| *cached > 0)
        .map(|cached| format!(" ({} cached)", thousands(cached)));
    token_count(usage).map(|count| format!("{count} tokens{}", cached.unwrap_or_default()))
}

pub fn token_count(usage: &Usage) -> Option<String> {
    usage.input_tokens.and(usage.output_tokens)?;
    Some(format!("{}{}", if usage.estimated { "about " } else { "" }, thousands(usage.tokens())))
}

fn thousands(number: u64) -> String {
    let mut digits = number.to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

/// What was used, and what was asked for where that differs or is all that is known.
pub fn setting(setting: &Setting) -> Option<String> {
    match (&setting.requested, &setting.observed) {
        (Some(requested), Some(observed)) if !observed.contains(requested) => {
            Some(format!("{observed} (asked for {requested})"))
        }
        (_, Some(observed)) => Some(observed.clone()),
        (requested, None) => requested.as_ref().map(|requested| format!("{requested} (requested)")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_as_people_write_them() {
        let durations = [0.004, 0.9999, 9.2, 59.7, 3725.0].map(duration);
        assert_eq!(durations, ["4 ms", "1.0 s", "9.2 s", "1 min 0 s", "1 h 2 min"]);
        assert_eq!([0.0, 0.00001, 0.0123, 12.5].map(dollars), ["$0", "under $0.0001", "$0.0123", "$12.50"]);
        let usage = |input| Usage { input_tokens: Some(input), output_tokens: Some(0), ..Usage::default() };
        let counts = [999, 1000, 1_234_567].map(|input| tokens(&usage(input)).unwrap());
        assert_eq!(counts, ["999 tokens", "1,000 tokens", "1,234,567 tokens"]);
        assert_eq!(tokens(&Usage::default()), None);
        let cached = Usage { cached_tokens: Some(1500), ..usage(2000) };
        assert_eq!(tokens(&cached).unwrap(), "2,000 tokens (1,500 cached)");
    }
}
