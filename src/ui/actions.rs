//! The forms. Each is one call to the runner, whose refusal goes back as text for the form to show.

use axum::{
    Form,
    extract::{Path, State, rejection::FormRejection},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Deserialize;

use super::{
    advice::for_page,
    apps,
    next_steps::{self, NextStep},
    site::{Site, SiteState},
};
use crate::{
    model::{Job, Plan, Problem, StandIns, text},
    orders::{Order, Orders},
    runner::{self, Answer},
    script::library,
};

type Fields<T> = Result<Form<T>, FormRejection>;

pub struct FormRefusal(Problem);

#[derive(Deserialize)]
pub struct StopForm {
    order: Order,
}

#[derive(Deserialize)]
pub struct AnswerForm {
    request: u32,
    approved: Option<bool>,
    #[serde(default)]
    reply: String,
}

#[derive(Deserialize)]
pub struct ResumeForm {
    step: NextStep,
    turns: usize,
}

#[derive(Deserialize)]
pub struct TextForm {
    text: String,
    #[serde(default)]
    submit: bool,
    confirm_token: Option<String>,
    key: Option<String>,
}

pub async fn stop(
    State(site): SiteState,
    Path(run): Path<String>,
    fields: Fields<StopForm>,
) -> Result<(), FormRefusal> {
    if stop_runs(&site, Some(run.clone()), fields?.order).await?.is_empty() {
        return Err(Problem::new(format!("run {run} has ended already")).into());
    }
    Ok(())
}

pub async fn stop_all(State(site): SiteState) -> Result<(), FormRefusal> {
    stop_runs(&site, None, Order::Stop).await?;
    Ok(())
}

async fn stop_runs(site: &Site, run: Option<String>, order: Order) -> Result<Vec<Orders>, Problem> {
    let home = site.ledger.home().clone();
    let stopped = tokio::task::spawn_blocking(move || runner::stop(&home, run.as_deref(), order));
    stopped.await.unwrap_or_else(|_| Err(Problem::new("the stop failed").help("run `relay stop`")))
}

pub async fn answer(
    State(site): SiteState,
    Path(run): Path<String>,
    fields: Fields<AnswerForm>,
) -> Result<(), FormRefusal> {
    let Form(AnswerForm { request, approved, reply }) = fields?;
    let answer = approved.map_or(Answer::Reply(reply), Answer::Approve);
    runner::answer(&site.ledger, &run, Some(request), answer, "page")?;
    Ok(())
}

pub async fn resume(
    State(site): SiteState,
    Path(run): Path<String>,
    fields: Fields<ResumeForm>,
) -> Result<(), FormRefusal> {
    let Form(ResumeForm { step, turns }) = fields?;
    Ok(next_steps::take(&site, &run, step, turns).await?)
}

pub async fn say(
    State(site): SiteState,
    Path(run): Path<String>,
    fields: Fields<TextForm>,
) -> Result<&'static str, FormRefusal> {
    runner::remark(&site.ledger, &run, &fields?.text)?;
    Ok("Said. It appears above with the next prompt.")
}

pub async fn follow_up(
    State(site): SiteState,
    Path(run): Path<String>,
    fields: Fields<TextForm>,
) -> Result<Response, FormRefusal> {
    let Form(TextForm { text, submit, confirm_token, key }) = fields?;
    let key = key.map(|key| format!("page {key}"));
    detach(&site, Plan { submit, confirm_token, key, ..apps::plan(&site, Job::FollowUp { run, text }) }).await
}

/// Starts a script that is shipped or in `RELAY_HOME`. No field stands for a limit, the mode or access, and any other is refused.
pub async fn start(
    State(site): SiteState,
    fields: Fields<Vec<(String, String)>>,
) -> Result<Response, FormRefusal> {
    let Form(fields) = fields?;
    let script = fields.iter().find(|(name, _)| name == "script").map_or("", |(_, script)| script);
    let mut plan = apps::plan(&site, library::find(site.ledger.home(), script)?);
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.trim().is_empty()) {
        match name.split_once('.').unwrap_or((&name, "")) {
            ("script", "") => {}
            ("key", "") => plan.key = Some(format!("page {value}")),
            ("input", input) => drop(plan.inputs.insert(input.into(), value)),
            ("seat", seat) => drop(plan.seats.insert(seat.into(), value)),
            ("rehearse", "") => plan.stand_ins = Some(StandIns::Rehearsal),
            ("submit", "") => plan.submit = true,
            ("confirm_token", "") => plan.confirm_token = Some(value),
            ("mask_secrets", "") => plan.mask_secrets = true,
            _ => return Err(Problem::new(format!("the form has no field `{name}`")).into()),
        }
    }
    detach(&site, plan).await
}

async fn detach(site: &Site, plan: Plan) -> Result<Response, FormRefusal> {
    let run = runner::detach(site.ledger.home(), plan).await?.run;
    Ok((StatusCode::CREATED, [(header::LOCATION, site.run_link(&run, ""))]).into_response())
}

impl From<Problem> for FormRefusal {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl From<FormRejection> for FormRefusal {
    fn from(rejection: FormRejection) -> Self {
        Self(if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE {
            Problem::new(format!("the text is larger than the limit of {}", text::size(text::INPUT_BYTES)))
                .help("shorten it, or split it")
        } else {
            Problem::new(rejection.body_text()).help("reload the page")
        })
    }
}

impl IntoResponse for FormRefusal {
    fn into_response(self) -> Response {
        let Problem { message, help, .. } = for_page(self.0);
        let lines: Vec<_> = [message].into_iter().chain(help).collect();
        (StatusCode::UNPROCESSABLE_ENTITY, lines.join("\n")).into_response()
    }
}
