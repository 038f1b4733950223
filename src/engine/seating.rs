//! Choosing the app that fills a seat.

use super::{context::Context, earlier::remembers, error::ActionError, record::Record};
use crate::{
    config::Home,
    model::{Argument, Cause, Origin, Outcome, Problem, Remedy, RouteKind, SeatOptions},
    routes::{self, Route, Seating, stand_in},
};

/// An app's route, and what [`Route::ready`] said of it.
pub struct Candidate {
    pub app: String,
    pub kind: RouteKind,
    pub route: Box<dyn Route>,
    pub found: Result<String, Problem>,
}

/// A seat that is to be filled.
pub struct EmptySeat<'a> {
    pub context: &'a Context,
    pub record: &'a mut Record,
    pub name: &'a str,
    pub options: &'a SeatOptions,
    /// The app of an earlier seat, which is ready and could fill this one too.
    pub spare_app: Option<&'a str>,
}

impl EmptySeat<'_> {
    /// Takes the app that `--seat` names or that the run had before, or else the first of `apps` that is available.
    pub async fn fill(mut self, apps: &[String]) -> Result<Candidate, ActionError> {
        let (context, name) = (self.context, self.name);
        let chosen = context.plan.seats.get(name).map(std::slice::from_ref);
        let apps = chosen.unwrap_or(apps);
        let unknown = apps.iter().filter_map(|app| context.config.app(app).err());
        // A rehearsal's follow-up has only the stand-ins' name to go by.
        let mut unknown = unknown.filter(|_| context.plan.stand_ins.is_none() || apps != [stand_in::APP]);
        if let Some(stand_ins) = &context.plan.stand_ins {
            // A script is also tested where its apps are not set up.
            unknown.for_each(|unknown| context.warn(&format!("a real run would be refused here: {unknown}")));
            let route = stand_in::open(stand_ins, name, context.replay.turns_of(name).count());
            let found = Ok(format!("for {}; no app is asked", apps[0]));
            return Ok(Candidate { app: stand_in::APP.into(), kind: RouteKind::StandIn, route, found });
        }
        if let Some(earlier) = context.replay.seat(name) {
            return self.open(&earlier.app);
        }
        // A misspelt name is an error even where an earlier app would have done.
        if let Some(problem) = unknown.next() {
            return Err(if chosen.is_some() {
                ActionError::BadArgument(problem)
            } else {
                ActionError::Refusal(problem)
            });
        }
        self.grant_access().await?;
        self.choose(apps).await
    }

    /// More access than `--allow` gives needs a yes at the terminal.
    async fn grant_access(&mut self) -> Result<(), ActionError> {
        let (plan, access) = (&self.context.plan, self.options.access);
        if access <= plan.allow {
            return Ok(());
        }
        let dir = Home::resolve_in(&plan.folder, self.options.dir.as_deref().unwrap_or("".as_ref()));
        let wish = format!("the seat `{}` asks for `{access}` access to \"{}\"", self.name, dir.display());
        if self.context.confirm(&format!("{wish}. Allow it?")).await? == Some(true) {
            return Ok(self.record.notice(&format!("A person at the terminal allowed that {wish}."))?);
        }
        Err(ActionError::Refusal(Problem::new(wish).remedy(Remedy::GrantAccess { access })))
    }

    fn open(&self, app: &str) -> Result<Candidate, ActionError> {
        let (context, name) = (self.context, self.name);
        let app = context.config.app(app).map_err(ActionError::Refusal)?;
        let (plan, replay) = (&context.plan, &context.replay);
        let (send, session) =
            (plan.single_send(), replay.turns_of(name).filter_map(|turn| turn.facts.session.clone()).last());
        let earlier = Some(&context.earlier).filter(|runs| remembers(app.route()) && runs.has_answered(name));
        let first_run = send.and_then(|send| send.first_run.as_ref()).or_else(|| earlier?.first_run());
        let seating = Seating {
            run: context.run.clone(),
            seat: name.into(),
            options: self.options.clone(),
            folder: plan.folder.clone(),
            scratch: context.config.home.scratch(first_run.unwrap_or(&context.run)),
            session: session.or_else(|| send?.session.clone()).or_else(|| earlier?.session(name)),
            continued: replay.reached(name)
                || earlier.is_some()
                || send.is_some_and(|send| !send.history.is_empty()),
            is_single: send.is_some() && !matches!(plan.origin, Origin::Remote | Origin::Handoff),
            has_media: context.earlier.files().chain(&plan.files).any(|file| !file.is_text()),
            trace: plan.trace.as_ref().map(|file| plan.folder.join(file)),
            config: context.config.clone(),
            ledger: context.ledger.clone(),
        };
        let route = routes::open(app, seating).map_err(ActionError::Refusal)?;
        Ok(Candidate {
            app: app.name.clone(),
            kind: app.route(),
            route,
            found: Err(Problem::new("as before")),
        })
    }

    async fn choose(&mut self, apps: &[String]) -> Result<Candidate, ActionError> {
        let (context, name) = (self.context, self.name);
        let mut passed_over: Vec<Candidate> = Vec::new();
        for app in apps {
            let mut candidate = self.open(app)?;
            candidate.found = context.unless_ended(candidate.route.ready()).await?;
            if candidate.found.is_ok() && !passed_over.is_empty() {
                let why = unavailable(&passed_over, |problem| problem.message.clone());
                let notice = format!("The seat `{name}` went to {app}, because {why}");
                match context.confirm(&format!("{why}\nSeat {app} as `{name}` instead?")).await? {
                    Some(false) => candidate.found = Err(Problem::new("you declined it")),
                    Some(true) => self.record.notice_unshown(&notice)?,
                    None => self.record.notice(&notice)?,
                }
            }
            if candidate.found.is_ok() && (candidate.kind != RouteKind::Human || context.has_audience()) {
                return Ok(candidate);
            }
            candidate.found =
                candidate.found.and(Err(Problem::new("there is no terminal, and the run is not detached")));
            passed_over.push(candidate);
        }
        let why = unavailable(&passed_over, Problem::to_string);
        let help = self.spare_app.map(|app| format!("`{app}` is ready, and can fill this seat too"));
        let remedy = Remedy::ChooseApp { seat: context.plan.single_send().is_none().then(|| name.into()) };
        let problem = |what| Problem {
            help,
            ..Problem::new(format!("the seat `{name}` {what}: {why}")).remedy(remedy)
        };
        match passed_over.into_iter().find(|candidate| candidate.route.capabilities().by_hand) {
            Some(candidate) if context.has_audience() => {
                if let Some(app) = self.spare_app {
                    let argument = context.plan.origin.name_of(Argument::Seats);
                    context.warn(&format!(
                        "`{name}` is served by hand; {argument} could give it `{app}`, which is ready"
                    ));
                }
                Ok(candidate)
            }
            Some(_) if apps.len() == 1 => {
                Err(Outcome::failed(Cause::App, problem("needs a person, and there is nobody to ask")).into())
            }
            _ => Err(ActionError::Refusal(problem("cannot be filled"))),
        }
    }
}

fn unavailable(candidates: &[Candidate], words: fn(&Problem) -> String) -> String {
    let reason = |candidate: &Candidate| {
        Some(format!("{} is not available: {}", candidate.app, words(candidate.found.as_ref().err()?)))
    };
    candidates.iter().filter_map(reason).collect::<Vec<_>>().join("\n")
}
