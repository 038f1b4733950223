//! The tools that start, await and stop runs. A run is detached, so it outlives the call and the client.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    files::{Files, attachments},
    tool::{Effect, LONGEST_WAIT, Tool, ToolCall, ToolResult, fingerprint, loose, result, whole},
    view::{self, LongText},
};
use crate::{
    ledger::Ledger,
    model::{Budget, Job, Origin, Plan, Problem, Report, SeatOptions, SingleSend, StandIns, TurnState},
    orders::Order,
    runner,
    script::library,
};

/// A process that dies writes nothing, so a wait also looks this often.
const PULSE: Duration = Duration::from_secs(1);
/// How long a start waits to see its first prompt leave.
pub const FIRST_STEP_SECONDS: f64 = 20.0;

/// Send a prompt to one of the user's AI apps: "send this to Codex". Unless the user's settings allow
/// submitting, it is only pasted into a desktop app, or waits for the user's approval. `status` says what
/// happened: pasted, submitted, answered, waiting_for_approval, waiting_for_person, running, blocked or failed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SendPromptToApp {
    /// A name from list_apps.
    app: String,
    /// The text, passed on unchanged. One that holds a credential is blocked.
    prompt: String,
    /// Ask to send it, not only paste it. The user's settings decide. By default false.
    #[serde(default, deserialize_with = "loose")]
    submit: bool,
    /// The token that the user gave you for submitting, if any. Never guess one or look for it.
    confirm_token: Option<String>,
    /// How long this call may wait, up to 45 seconds. The work goes on after it: see wait_relay.
    #[serde(default, deserialize_with = "loose")]
    timeout_sec: Option<f64>,
    /// Return the app's answer as `reply`. By default false.
    #[serde(default, deserialize_with = "loose")]
    wait_for_reply: bool,
    /// Open a new chat in a desktop app. By default false: the prompt joins the chat that is open.
    #[serde(default, deserialize_with = "loose")]
    new_chat: bool,
    /// More apps to ask the same, side by side. `reply` then has each answer under its app's name.
    #[serde(default, deserialize_with = "loose")]
    other_apps: Vec<String>,
    /// The `run` of your last prompt to this app, to go on in that conversation.
    continues: Option<String>,
    /// Text files to give with it, as {"spec.md": "its content"}. Relay reads no path.
    #[serde(default, deserialize_with = "loose")]
    files: Files,
    /// Images and PDFs, as {"screen.png": "its bytes in Base64"}.
    #[serde(default, deserialize_with = "loose")]
    files_base64: Files,
    /// Earlier runs whose topic and summary are given too.
    #[serde(default, deserialize_with = "loose")]
    recall: Vec<String>,
    /// A new unique string. Repeating a call with the same one sends nothing again.
    request_key: Option<String>,
}

/// Start a bounded discussion between AI apps: "have Claude and Codex debate this for three rounds". It runs in
/// the background and ends with a summary, which wait_relay gives. list_apps shows the scripts, with their seats
/// and inputs. Limits can only be lowered, and seats get no access to files.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StartRelay {
    /// A script's name. By default "debate".
    script: Option<String>,
    /// Rhai source to run instead, such as: let a = seat("a", "claude"); let b = seat("b", "codex");
    /// a.respond("Propose."); b.respond("Criticise."); summarizer(a);
    source: Option<String>,
    /// What to discuss.
    topic: Option<String>,
    /// The script's other inputs, such as {"rounds": 3}.
    #[serde(default, deserialize_with = "loose")]
    inputs: BTreeMap<String, Value>,
    /// The app for each seat, where not the script's choice, such as {"pro": "claude-code"}.
    #[serde(default, deserialize_with = "loose")]
    seats: BTreeMap<String, String>,
    /// Ask to send prompts without a person's help. The user's settings decide. By default false.
    #[serde(default, deserialize_with = "loose")]
    submit: bool,
    /// The token that the user gave you for submitting, if any. Never guess one or look for it.
    confirm_token: Option<String>,
    /// A new unique string. Repeating a start with the same one returns the same run.
    request_key: Option<String>,
    /// A lower limit on rounds.
    #[serde(default, deserialize_with = "loose")]
    max_rounds: Option<u32>,
    /// A lower limit on time.
    #[serde(default, deserialize_with = "loose")]
    max_minutes: Option<f64>,
    /// A lower limit on tokens.
    #[serde(default, deserialize_with = "loose")]
    max_tokens: Option<u64>,
    /// A lower limit on cost, in US dollars.
    #[serde(default, deserialize_with = "loose")]
    max_cost: Option<f64>,
    /// Try the script with stand-ins, touching no app.
    #[serde(default, deserialize_with = "loose")]
    rehearse: bool,
    /// Text files to give with it, as {"spec.md": "its content"}. Relay reads no path.
    #[serde(default, deserialize_with = "loose")]
    files: Files,
    /// Images and PDFs, as {"screen.png": "its bytes in Base64"}.
    #[serde(default, deserialize_with = "loose")]
    files_base64: Files,
    /// Earlier runs whose topic and summary are given too.
    #[serde(default, deserialize_with = "loose")]
    recall: Vec<String>,
}

/// Wait for a run to end or to need a person, and get its summary, or the reply to send_prompt_to_app. Call it
/// again while `status` is running, or with `offset` while there is a `next_offset`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitRelay {
    /// A run's id, or "last".
    #[serde(alias = "run_id")]
    run: String,
    /// How long to wait, up to 45 seconds, which is the default. With 0 it only looks.
    #[serde(default, deserialize_with = "loose")]
    timeout_sec: Option<f64>,
    /// Return every turn as Markdown, in place of the summary.
    #[serde(default, deserialize_with = "loose")]
    transcript: bool,
    /// The `next_offset` of the page before.
    #[serde(default, deserialize_with = "loose")]
    offset: usize,
}

/// Stop a run at once. With no `run` this is the kill switch: it stops every run, and halts sending over MCP.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StopRelay {
    /// A run's id, or "last".
    #[serde(alias = "run_id")]
    run: Option<String>,
    /// Let the current turn finish, and get a summary from an app.
    #[serde(default, deserialize_with = "loose")]
    wrap_up: bool,
}

impl Tool for SendPromptToApp {
    const NAME: &str = "send_prompt_to_app";
    const EFFECT: Effect = Effect::PromptsApps;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let Self { app, other_apps, prompt: text, submit, confirm_token, recall, .. } = self;
        let earlier = match &self.continues {
            None => SingleSend::default(),
            Some(run) if other_apps.is_empty() && !self.new_chat => {
                runner::conversation_of(&call.session.ledger()?, run, &app)?
            }
            Some(_) => {
                return Err(Problem::new("`continues` goes on with one app's chat")
                    .help("leave out `other_apps` and `new_chat`"));
            }
        };
        let wait = self.wait_for_reply || !other_apps.is_empty();
        let options = SeatOptions { fresh: self.new_chat, ..SeatOptions::default() };
        let job = Job::Send(Box::new(SingleSend { app, other_apps, text, wait, options, ..earlier }));
        let files = attachments(self.files, self.files_base64)?;
        let plan = Plan { submit, confirm_token, files, recall, ..plan(call, job, self.request_key) };
        let patience = self.timeout_sec.unwrap_or(LONGEST_WAIT);
        let text = if wait { LongText::Result { offset: 0 } } else { LongText::None };
        begin(call, plan, patience, text, |report| !wait && has_left(report)).await
    }
}

impl Tool for StartRelay {
    const NAME: &str = "start_relay";
    const EFFECT: Effect = Effect::PromptsApps;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let job = match (self.script, self.source) {
            (None, Some(source)) => Job::Script { name: "inline".into(), source },
            (name, None) => library::find(&call.session.home, name.as_deref().unwrap_or("debate"))?,
            (Some(_), Some(_)) => {
                return Err(Problem::new("both `script` and `source` are given").help("give one"));
            }
        };
        let inputs = inputs(self.inputs, self.topic)?;
        let Self { max_rounds: rounds, max_minutes: minutes, max_tokens: tokens, max_cost: cost, .. } = self;
        if [minutes, cost].into_iter().flatten().any(|amount| amount < 0.0) {
            return Err(Problem::new("a limit cannot be negative").help("leave it out to use the user's own"));
        }
        let plan = Plan {
            inputs,
            seats: self.seats,
            files: attachments(self.files, self.files_base64)?,
            recall: self.recall,
            budget: Budget { rounds, minutes, tokens, cost },
            submit: self.submit,
            confirm_token: self.confirm_token,
            stand_ins: self.rehearse.then_some(StandIns::Rehearsal),
            ..plan(call, job, self.request_key)
        };
        begin(call, plan, FIRST_STEP_SECONDS, LongText::Result { offset: 0 }, has_left).await
    }
}

impl Tool for WaitRelay {
    const NAME: &str = "wait_relay";
    const EFFECT: Effect = Effect::Reads;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let (ledger, offset) = (call.session.ledger()?, self.offset);
        let before = ledger.run(&ledger.find_run(&self.run)?)?;
        // Returning for a request that the client has seen would have it ask again without a pause.
        let has_news = |report: &Report| {
            offset > 0 || report.run.waiting_for.iter().any(|request| !before.waiting_for.contains(request))
        };
        let report =
            watch(call, &ledger, &before.id, self.timeout_sec.unwrap_or(LONGEST_WAIT), has_news).await?;
        let text =
            if self.transcript { LongText::Transcript { offset } } else { LongText::Result { offset } };
        Ok(result(&view::report(call, &report, text)?))
    }
}

impl Tool for StopRelay {
    const NAME: &str = "stop_relay";
    const EFFECT: Effect = Effect::Writes;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let (order, patience) = if self.wrap_up { (Order::WrapUp, 0.0) } else { (Order::Stop, 20.0) };
        let (home, mut runs) = (&call.session.home, Vec::new());
        for run in runner::stop(home, self.run.as_deref(), order)?.into_iter().map(|told| told.name) {
            // The order holds even where the ledger cannot say what became of it.
            let report = async {
                let report = watch(call, &call.session.ledger()?, &run, patience, |_| false).await?;
                view::report(call, &report, LongText::None)
            };
            runs.push(report.await.unwrap_or_else(|_| json!({ "run": run })));
        }
        Ok(result(
            &json!({ "ok": true, "order": order, "runs": runs, "mcp_halted": runner::throttle::is_halted(home) }),
        ))
    }
}

/// A script's inputs as `--set` would give them.
fn inputs(
    given: BTreeMap<String, Value>,
    topic: Option<String>,
) -> Result<BTreeMap<String, String>, Problem> {
    let mut inputs = BTreeMap::from_iter(topic.map(|topic| ("topic".to_owned(), topic)));
    for (name, value) in given {
        let text = match whole(value) {
            Value::Null => continue,
            Value::String(text) => text,
            other => other.to_string(),
        };
        if *inputs.entry(name).or_insert(text.clone()) != text {
            return Err(Problem::new("two different topics are given").help("give `topic` once"));
        }
    }
    Ok(inputs)
}

/// A plan with no access to files. The client's working folder means nothing: it may be a system folder.
pub fn plan(call: &ToolCall, job: Job, key: Option<String>) -> Plan {
    let key = key.as_deref().filter(|key| !key.is_empty()).map(fingerprint);
    // The call may have waited behind others.
    let asked_at = SystemTime::now().checked_sub(call.started.elapsed());
    Plan { key, asked_at, ..Plan::new(job, Origin::Mcp, call.session.home.path().into()) }
}

/// Starts a run, and reports once it has ended, needs a person, is `far_enough`, or has had `seconds`.
pub async fn begin(
    call: &ToolCall<'_>,
    plan: Plan,
    seconds: f64,
    text: LongText,
    far_enough: impl Fn(&Report) -> bool,
) -> ToolResult {
    let (ledger, home) = (call.session.ledger()?, &call.session.home);
    let earlier = plan.key.as_ref().map(|key| ledger.run_with_key(key)).transpose()?.flatten();
    let deadline = call.started + Duration::from_secs_f64(LONGEST_WAIT);
    let started = match tokio::time::timeout_at(deadline, runner::detach(home, plan)).await {
        Ok(Ok(started)) => started,
        Ok(Err(problem)) => return Ok(call.failure(problem, Some(view::REFUSED))),
        Err(_) => {
            let problem = Problem::new("the run is still starting, and may yet send");
            return Err(problem.help("do not start it again; search_relays with no query lists it"));
        }
    };
    let settled = |report: &Report| !report.run.waiting_for.is_empty() || far_enough(report);
    let report = watch(call, &ledger, &started.run, seconds, settled).await?;
    let repeated = earlier.map(|_| {
        format!("Nothing new was started: this request_key belongs to a run from {}.", report.run.started_at)
    });
    let warnings = started.warnings.into_iter().chain(repeated);
    Ok(result(&view::with_warnings(view::report(call, &report, text)?, warnings)))
}

pub fn has_left(report: &Report) -> bool {
    report.turns.first().is_some_and(|turn| turn.state != TurnState::Sending)
}

/// The run's report when it has ended or is `settled`, or else `seconds` into the call.
async fn watch(
    call: &ToolCall<'_>,
    ledger: &Ledger,
    run: &str,
    seconds: f64,
    settled: impl Fn(&Report) -> bool,
) -> Result<Report, Problem> {
    let watching = async {
        let mut earlier = None;
        loop {
            let (seen, reading) = (ledger.version()?, runner::follow(ledger, run, earlier)?);
            if reading.report.run.ending.is_some() || settled(&reading.report) {
                return Ok(reading.report);
            }
            earlier = Some(reading);
            tokio::time::timeout(PULSE, ledger.changed(seen)).await.ok().transpose()?;
        }
    };
    call.within(seconds, watching).await.unwrap_or_else(|| runner::look(ledger, run))
}
