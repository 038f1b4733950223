//! What there is to choose from: apps, scripts and past runs.

use std::sync::Arc;

use futures_util::future::join_all;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Effect, Tool, ToolCall, ToolResult, loose, result};
use crate::{
    config::{App, Config},
    guard::Guard,
    ledger::Ledger,
    model::{Job, Origin, Plan, Problem, text::excerpt},
    runner,
    script::library,
};

const CHECK_SECONDS: f64 = 15.0;

/// List the apps that can be prompted and whether each is ready, the scripts that start_relay can run, and the
/// user's submit mode and limits. Sends nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListApps {}

/// Search the topics, prompts and replies of past runs, newest first, or list the latest runs. wait_relay then
/// gives a run's summary or transcript.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchRelays {
    /// A word or an exact phrase, in any language. Leave it out to list runs.
    query: Option<String>,
    /// The most results, up to 30. By default 10.
    #[serde(default, deserialize_with = "loose")]
    limit: Option<u32>,
}

impl Tool for ListApps {
    const NAME: &str = "list_apps";
    const EFFECT: Effect = Effect::Reads;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let (config, ledger) = (Arc::new(Config::load(&call.session.home)?), call.session.ledger()?);
        let apps = join_all(config.apps.values().map(|app| describe_app(call, &config, &ledger, app))).await;
        let mut scripts = Vec::new();
        for name in library::names(&config.home) {
            scripts.push(match call.within(2.0 * CHECK_SECONDS, describe_script(&config, &name)).await {
                Some(Ok(script)) => script,
                Some(Err(problem)) => json!({ "name": name, "error": excerpt(&problem.to_string(), 200) }),
                None => json!({ "name": name }),
            });
        }
        let (mode, limits) = (config.safety.mode, config.safety.limits);
        Ok(result(&json!({ "apps": apps, "scripts": scripts, "mode": mode, "limits": limits })))
    }
}

impl Tool for SearchRelays {
    const NAME: &str = "search_relays";
    const EFFECT: Effect = Effect::Reads;

    async fn call(self, call: &ToolCall<'_>) -> ToolResult {
        let (ledger, limit) = (call.session.ledger()?, self.limit.unwrap_or(10).clamp(1, 30));
        let Some(query) = self.query.filter(|query| !query.trim().is_empty()) else {
            let runs = runner::runs(&ledger, limit)?.into_iter().take(limit as usize).map(|run| {
                json!({ "run": run.id, "script": run.script, "topic": run.topic, "ending": run.ending, "started_at": run.started_at })
            });
            return Ok(result(&json!({ "runs": Value::from_iter(runs) })));
        };
        let mut hits = ledger.search(&query, limit as usize)?;
        hits.iter_mut().for_each(|hit| hit.excerpt = excerpt(&hit.excerpt, 200));
        Ok(result(&json!({ "hits": hits })))
    }
}

async fn describe_app(call: &ToolCall<'_>, config: &Arc<Config>, ledger: &Ledger, app: &App) -> Value {
    let (ready, detail) = match call.within(CHECK_SECONDS, runner::readiness(config, ledger, app)).await {
        Some(Ok(found)) => (Some(true), found),
        Some(Err(problem)) => (Some(false), problem.to_string()),
        None => (None, "the check did not finish in time".into()),
    };
    json!({ "name": app.name, "route": app.route(), "ready": ready, "detail": excerpt(&detail, 200) })
}

async fn describe_script(config: &Config, name: &str) -> Result<Value, Problem> {
    let (home, job) = (&config.home, library::find(&config.home, name)?);
    let about = match &job {
        Job::Script { source, .. } => library::about(source),
        Job::Send(_) | Job::FollowUp { .. } => None,
    };
    let shown = |text: &str| excerpt(&Guard::new(&config.safety).scrub(text), 200);
    let about = about.map(shown);
    let checked = runner::check(home, Plan::new(job, Origin::Mcp, home.path().into())).await?;
    let seats = checked.seats.into_iter().map(|(seat, apps, _)| (seat, json!(apps)));
    let inputs =
        checked.inputs.into_iter().map(|(input, default)| (input, json!(default.as_deref().map(shown))));
    Ok(
        json!({ "name": name, "about": about, "seats": Value::from_iter(seats), "inputs": Value::from_iter(inputs) }),
    )
}
