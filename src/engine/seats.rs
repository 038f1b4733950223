//! Filling seats.

use std::collections::BTreeMap;

use super::{ActionError, Audience, Discussion, Event, context::TICK, prompts::role_lead, unrecorded};
use crate::{
    model::{Access, Cause, Exchange, Outcome, Problem, RouteKind, Seat, SeatOptions, Summary, text},
    routes::{self, Route, Seating, stand_in},
};

const MOST_SEATS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeatId(pub(super) usize);

impl SeatId {
    pub const FIRST: Self = Self(0);
}

/// A seat with its route and its side of the conversation.
pub(super) struct Seated {
    pub seat: Seat,
    pub route: Box<dyn Route>,
    /// Whether [`Route::ready`] has succeeded. A resumed run asks only once it needs the app.
    pub is_ready: bool,
    pub history: Vec<Exchange>,
    pub history_tokens: u64,
    /// How many of the discussion's replies it has been shown.
    pub seen: usize,
    pub knows_topic: bool,
    pub turns: usize,
    /// The last round in which it was asked.
    pub spoke_in: u32,
    /// Whether its last turn ran out of time, so that asking it for the summary would too.
    pub is_silent: bool,
}

/// An app's route, and what `ready` said of it.
struct Candidate {
    app: String,
    kind: RouteKind,
    route: Box<dyn Route>,
    found: Result<String, Problem>,
}

impl Discussion {
    /// Fills the seat `name` with the first of `apps` that is available.
    pub async fn fill(
        &mut self,
        name: &str,
        apps: &[String],
        options: SeatOptions,
    ) -> Result<SeatId, ActionError> {
        self.check_new_seat(name, apps)?;
        let chosen = self.setup.plan.seats.get(name).map(|app| vec![app.clone()]);
        let apps = chosen.as_deref().unwrap_or(apps);
        let recorded =
            self.setup.replay.seats.iter().find(|seat| seat.name == name).map(|seat| seat.app.clone());
        let candidate = match (&self.setup.plan.stand_ins, recorded) {
            (Some(stand_ins), _) => {
                // A script is also tested where its apps are not set up.
                for unknown in apps.iter().filter_map(|app| self.setup.config.app(app).err()) {
                    self.context.warn(&format!("a real run would be refused here: {unknown}"));
                }
                let route = stand_in::open(stand_ins, name, self.setup.replay.turns_of(name).count());
                let found = Ok(format!("for {}; no app is asked", apps[0]));
                Candidate { app: stand_in::APP.into(), kind: RouteKind::StandIn, route, found }
            }
            (None, Some(app)) => self.open(name, &app, &options)?,
            (None, None) => {
                chosen
                    .iter()
                    .flatten()
                    .try_for_each(|app| self.setup.config.app(app).map(drop))
                    .map_err(ActionError::Unfit)?;
                self.grant(name, &options).await?;
                self.choose_app(name, apps, &options).await?
            }
        };
        self.seat(name, options, candidate)
    }

    fn check_new_seat(&self, name: &str, apps: &[String]) -> Result<(), ActionError> {
        if self.turns > 0 {
            return Err(ActionError::Misuse(late_seat()));
        }
        if self.single_send().is_some() {
            return Ok(());
        }
        self.context
            .guard
            .clear("a seat's name", name)
            .map_err(|problem| Outcome::failed(Cause::Blocked, problem))?;
        check_seat(name, apps, &self.seat_names()).map_err(ActionError::Misuse)
    }

    pub(super) fn seat_names(&self) -> Vec<&str> {
        self.seats.iter().map(|seated| seated.seat.name.as_str()).collect()
    }

    /// More access than `--allow` gives needs a yes at the terminal.
    async fn grant(&mut self, name: &str, options: &SeatOptions) -> Result<(), ActionError> {
        let access = options.access;
        if access == Access::None || access <= self.setup.plan.allow {
            return Ok(());
        }
        let dir = options.dir.as_ref().unwrap_or(&self.setup.plan.folder).display();
        let wish = format!("the seat `{name}` asks for `{access}` access to {dir}");
        if self.confirm(format!("{wish}. Allow it?")).await? == Some(true) {
            return Ok(self.notice(&format!("A person at the terminal allowed that {wish}."))?);
        }
        Err(ActionError::Refusal(
            Problem::new(wish).help(format!("grant it from a shell, with --allow {access}")),
        ))
    }

    fn open(&self, name: &str, app: &str, options: &SeatOptions) -> Result<Candidate, ActionError> {
        let app = self.setup.config.app(app).map_err(ActionError::Refusal)?;
        let (send, replay) = (self.single_send(), &self.setup.replay);
        let session = replay.turns_of(name).filter_map(|turn| turn.facts.session.clone()).last();
        let seating = Seating {
            run: self.context.run.clone(),
            seat: name.into(),
            options: options.clone(),
            folder: self.setup.plan.folder.clone(),
            scratch: self
                .setup
                .config
                .home
                .scratch(send.and_then(|send| send.first_run.as_ref()).unwrap_or(&self.context.run)),
            session: session.or_else(|| send?.session.clone()),
            continued: replay.reached(name) || send.is_some_and(|send| !send.history.is_empty()),
            trace: self.setup.plan.trace.as_ref().map(|file| self.setup.plan.folder.join(file)),
            config: self.setup.config.clone(),
            ledger: self.context.ledger.clone(),
        };
        let route = routes::open(app, seating).map_err(ActionError::Refusal)?;
        Ok(Candidate {
            app: app.name.clone(),
            kind: app.route(),
            route,
            found: Err(Problem::new("as before")),
        })
    }

    async fn choose_app(
        &mut self,
        name: &str,
        apps: &[String],
        options: &SeatOptions,
    ) -> Result<Candidate, ActionError> {
        // A misspelt name is an error even where an earlier app would have done.
        apps.iter().try_for_each(|app| self.setup.config.app(app).map(drop)).map_err(ActionError::Refusal)?;
        let mut passed_over: Vec<Candidate> = Vec::new();
        for app in apps {
            let mut candidate = self.open(name, app, options)?;
            candidate.found = self.patiently(candidate.route.ready()).await?;
            if candidate.found.is_ok() && !passed_over.is_empty() {
                let why = unavailable(&passed_over);
                if self.confirm(format!("{why}\nSeat {app} as `{name}` instead?")).await? == Some(false) {
                    candidate.found = Err(Problem::new("you declined it"));
                } else {
                    self.notice(&format!("The seat `{name}` went to {app}, because {why}"))?;
                }
            }
            if candidate.found.is_ok() && (candidate.kind != RouteKind::Human || self.has_audience()) {
                return Ok(candidate);
            }
            candidate.found =
                candidate.found.and(Err(Problem::new("there is no terminal, and the run is not detached")));
            passed_over.push(candidate);
        }
        let why = unavailable(&passed_over);
        let help = match self.single_send() {
            Some(_) => "mend that, or name another app (`relay doctor` shows which are ready)".into(),
            None => format!(
                "choose another app with --seat {name}=APP (`relay doctor` shows which are ready), or try --rehearse"
            ),
        };
        let problem = |what| Problem::new(format!("the seat `{name}` {what}: {why}")).help(help);
        match passed_over.into_iter().find(|candidate| candidate.route.capabilities().by_hand) {
            Some(candidate) if self.has_audience() => Ok(candidate),
            Some(_) if apps.len() == 1 => {
                Err(Outcome::failed(Cause::App, problem("needs a person, and there is nobody to ask")).into())
            }
            _ => Err(ActionError::Refusal(problem("cannot be filled"))),
        }
    }

    fn seat(
        &mut self,
        name: &str,
        mut options: SeatOptions,
        candidate: Candidate,
    ) -> Result<SeatId, ActionError> {
        let Candidate { app, kind, route, found } = candidate;
        for text in [&mut options.role, &mut options.model, &mut options.effort].into_iter().flatten() {
            *text = self.screen(&format!("an option of the seat `{name}`"), text)?.to_string();
        }
        let (seat, is_ready) = (Seat { name: name.into(), app, route: kind, options }, found.is_ok());
        let mut found = match found {
            Ok(found) => found,
            Err(_) if self.setup.replay.seats.iter().any(|seat| seat.name == name) => "as before".into(),
            Err(problem) => format!("by hand, because {}", problem.message),
        };
        if !route.capabilities().enforces_access && kind != RouteKind::Human {
            found += &format!("; relay cannot enforce `{}` access here", seat.options.access);
        }
        self.context
            .front
            .show(Event::Seated { seat: seat.clone(), found: self.context.guard.scrub(&found) });
        let mut history = self.single_send().map(|send| send.history.clone()).unwrap_or_default();
        // A history from another machine has the prompts as they were before any role led them.
        if let (Some(role), Some(first)) = (role_lead(&seat, route.capabilities()), history.first_mut())
            && !first.prompt.starts_with(&role)
        {
            first.prompt = format!("{role}\n\n{}", first.prompt);
        }
        self.seats.push(Seated {
            seat,
            route,
            is_ready,
            history,
            history_tokens: 0,
            seen: 0,
            knows_topic: false,
            turns: 0,
            spoke_in: 0,
            is_silent: false,
        });
        let seats: Vec<_> = self.seats.iter().map(|seated| &seated.seat).collect();
        if seats.len() > self.setup.replay.seats.len() {
            self.context.ledger.set_seats(&self.context.run, &seats).map_err(unrecorded)?;
        }
        Ok(SeatId(seats.len() - 1))
    }

    pub(super) fn has_audience(&self) -> bool {
        self.context.front.audience != Audience::Nobody
    }

    /// Waits for `work`, unless the run is interrupted first.
    pub(super) async fn patiently<T>(&self, work: impl Future<Output = T>) -> Result<T, Outcome> {
        tokio::pin!(work);
        loop {
            tokio::select! {
                biased;
                () = self.context.front.switch.stopped() => {}
                () = tokio::time::sleep(TICK) => {}
                value = &mut work => return Ok(value),
            }
            self.interruption().map_or(Ok(()), Err)?;
        }
    }

    pub fn seat_of(&self, id: SeatId) -> &Seat {
        &self.seats[id.0].seat
    }
}

/// Whether a script that has the seats `taken` may add this one. A name is also a speaker's label, so it is plain.
pub fn check_seat(name: &str, apps: &[String], taken: &[&str]) -> Result<(), Problem> {
    let is_plain = name.chars().all(|character| character.is_alphanumeric() || " -_.・".contains(character));
    if taken.len() == MOST_SEATS {
        Err(Problem::new(format!("a run has at most {MOST_SEATS} seats")))
    } else if taken.contains(&name) {
        Err(Problem::new(format!("there is a seat named `{name}` already"))
            .help("give each seat its own name"))
    } else if apps.is_empty() {
        Err(Problem::new("the list of apps is empty").help("name at least one"))
    } else if !is_plain || !(1..=40).contains(&name.trim().chars().count()) || name.trim() == Summary::ENGINE
    {
        Err(Problem::new(format!("`{}` cannot name a seat", text::excerpt(name, 50)))
            .help("use up to 40 letters, digits, spaces, `-`, `_` and `.`; `relay` is taken"))
    } else {
        Ok(())
    }
}

pub fn late_seat() -> Problem {
    Problem::new("every seat must be filled before the first turn").help("move this `seat` to the top")
}

/// Refuses a `--seat` that names none of `seats`, since its app was meant to replace another.
pub fn check_overrides(overrides: &BTreeMap<String, String>, seats: &[&str]) -> Result<(), Problem> {
    let Some(stray) = overrides.keys().find(|name| !seats.contains(&name.as_str())) else { return Ok(()) };
    let problem = Problem::new(format!("--seat names `{stray}`, and the script has no such seat"));
    Err(problem.suggest(stray, seats.iter().copied(), &format!("its seats are: {}", seats.join(", "))))
}

fn unavailable(candidates: &[Candidate]) -> String {
    let reason = |candidate: &Candidate| {
        Some(format!("{} is not available: {}", candidate.app, candidate.found.as_ref().err()?))
    };
    candidates.iter().filter_map(reason).collect::<Vec<_>>().join("\n")
}
