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
    site::{Site, SiteState},
    uploads,
};
use crate::{
    model::{Attachment, Job, Problem, StandIns, text},
    orders::{Order, Orders},
    runner::{self, Answer, NextStep},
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
pub struct RemarkForm {
    text: String,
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

pub async fn raise(State(site): SiteState, Path(run): Path<String>) -> Result<(), FormRefusal> {
    runner::raise(&site.ledger, &run)?;
    Ok(())
}

pub async fn resume(
    State(site): SiteState,
    Path(run): Path<String>,
    fields: Fields<ResumeForm>,
) -> Result<(), FormRefusal> {
    let Form(ResumeForm { step, turns }) = fields?;
    // Two tabs must not both find the run unchanged.
    let _one_at_a_time = site.resuming.lock().await;
    Ok(runner::take_step(&site.ledger, &run, step, turns, "page").await?)
}

pub async fn say(
    State(site): SiteState,
    Path(run): Path<String>,
    fields: Fields<RemarkForm>,
) -> Result<&'static str, FormRefusal> {
    runner::remark(&site.ledger, &run, &fields?.text)?;
    Ok("Said. It appears above with the next prompt.")
}

pub async fn follow_up(
    State(site): SiteState,
    Path(run): Path<String>,
    fields: Fields<Vec<(String, String)>>,
) -> Result<Response, FormRefusal> {
    let Form(mut fields) = fields?;
    let text = take(&mut fields, "text");
    detach(&site, Job::FollowUp { run, text }, fields).await
}

/// Starts a script that is shipped or in `RELAY_HOME`.
pub async fn start(
    State(site): SiteState,
    fields: Fields<Vec<(String, String)>>,
) -> Result<Response, FormRefusal> {
    let Form(mut fields) = fields?;
    let job = library::find(site.ledger.home(), &take(&mut fields, "script"))?;
    detach(&site, job, fields).await
}

fn take(fields: &mut Vec<(String, String)>, name: &str) -> String {
    fields.extract_if(.., |(each, _)| each == name).last().map(|(_, value)| value).unwrap_or_default()
}

/// No field stands for a limit, the mode or access, and an unknown one is refused.
async fn detach(site: &Site, job: Job, fields: Vec<(String, String)>) -> Result<Response, FormRefusal> {
    let mut plan = apps::plan(site, job);
    for (name, value) in fields {
        match name.split_once('.').unwrap_or((&name, "")) {
            ("file", file) if !file.is_empty() => plan.files.push(uploads::attachment(file, &value)?),
            _ if value.trim().is_empty() => {}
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
    Attachment::check_limits(&plan.files)?;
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
            Problem::new(format!(
                "the form is too large: a text may take {}, and files {} together",
                text::size(text::INPUT_BYTES),
                text::size(uploads::MOST_BYTES)
            ))
            .help("shorten the text, or give fewer or smaller files")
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
