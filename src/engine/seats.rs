//! The seats of a run, and how much of the discussion each has been told.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    call::SeatId,
    context::Context,
    earlier::remembers,
    error::ActionError,
    files,
    frontend::RunEvent,
    record::Record,
    seating::{Candidate, EmptySeat},
};
use crate::{
    ledger::Recorded,
    model::{
        Access, Argument, Exchange, Job, MessagePart, Origin, PartKind, Problem, RouteKind, Seat,
        SeatOptions, Summary, text,
    },
    routes::Route,
};

const MOST_SEATS: usize = 16;
const TERMS: &str = "The terms of most AI apps restrict automated use, also when you press Send yourself; \
                     docs/browser.md links them and lists the routes that use a vendor's own interface. This is said once.";

pub struct Seats {
    context: Arc<Context>,
    pub all: Vec<SeatState>,
}

/// A seat with its route and its side of the conversation.
pub struct SeatState {
    pub seat: Seat,
    pub route: Box<dyn Route>,
    /// Whether [`Route::ready`] has succeeded. A resumed run asks only once it needs the app.
    pub is_ready: bool,
    pub history: Vec<Exchange>,
    pub history_tokens: u64,
    /// The last turn that it answered in this process, whose reply may yet grow.
    pub last_answer: Option<Recorded>,
    /// How many of the discussion's replies it has been shown.
    pub seen: usize,
    pub knows_topic: bool,
    pub has_files: bool,
    /// How many of the run's remarks it has had.
    pub remarks: usize,
    pub turns: usize,
    /// The last round in which it was asked.
    pub spoke_in: u32,
    /// Whether its last turn ran out of time, so that asking it for the summary would too.
    pub is_silent: bool,
}

impl SeatState {
    /// What leads the seat's first prompt, where its route has no place for a role.
    pub fn role_part(&self) -> Option<MessagePart> {
        let role = self.seat.options.role.as_deref().filter(|_| !self.route.capabilities().takes_role)?;
        Some(MessagePart::new(PartKind::Role, "Your role: ", role))
    }
}

impl Seats {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, all: Vec::new() }
    }

    pub fn names(&self) -> Vec<&str> {
        self.all.iter().map(|each| each.seat.name.as_str()).collect()
    }

    pub async fn fill(
        &mut self,
        record: &mut Record,
        name: &str,
        apps: &[String],
        mut options: SeatOptions,
    ) -> Result<SeatId, ActionError> {
        let context = &*self.context;
        if record.turns > 0 {
            return Err(ActionError::Misuse(late_seat()));
        }
        if matches!(context.plan.job, Job::Script { .. }) {
            context.guard.clear("a seat's name", name)?;
            check_seat(name, apps, &self.names()).map_err(ActionError::Misuse)?;
        }
        for text in [&mut options.role, &mut options.model, &mut options.effort].into_iter().flatten() {
            *text = context.screen(&format!("an option of the seat `{name}`"), text)?.to_string();
        }
        let is_spare =
            |each: &&SeatState| each.is_ready && matches!(each.seat.route, RouteKind::Agent | RouteKind::Api);
        let spare = self.all.iter().find(is_spare).filter(|_| matches!(context.plan.job, Job::Script { .. }));
        let spare_app = spare.map(|each| each.seat.app.as_str());
        let Candidate { app, kind, route, found } =
            EmptySeat { context, record, name, options: &options, spare_app }.fill(apps).await?;
        let history = match context.plan.single_send() {
            Some(send) => send.history.clone(),
            None if remembers(kind) => context.earlier.history(name),
            None => Vec::new(),
        };
        let tokens = |exchange: &Exchange| {
            text::estimate_tokens(&exchange.prompt.to_string()) + text::estimate_tokens(&exchange.reply)
        };
        let mut state = SeatState {
            seat: Seat { name: name.into(), app, route: kind, options },
            route,
            is_ready: found.is_ok(),
            history_tokens: history.iter().map(tokens).sum(),
            knows_topic: !history.is_empty(),
            history,
            last_answer: None,
            seen: 0,
            has_files: false,
            remarks: 0,
            turns: 0,
            spoke_in: 0,
            is_silent: false,
        };
        // A history from another machine has the prompts as they were before any role led them.
        if let (Some(role), Some(first)) = (state.role_part(), state.history.first_mut())
            && !first.prompt.to_string().starts_with(&format!("{}{}", role.before, role.text))
        {
            first.prompt.parts.insert(0, role);
        }
        if context.replay.seat(name).is_none() {
            files::check(context, &state).map_err(ActionError::BadArgument)?;
        }
        self.announce(&state, found);
        if kind == RouteKind::Desktop {
            self.tell_of_terms();
        }
        self.all.push(state);
        if context.replay.seat(name).is_none() {
            let seats: Vec<_> = self.all.iter().map(|each| &each.seat).collect();
            context
                .ledger
                .set_seats(&context.run, &seats)
                .map_err(|problem| context.write_failed(problem))?;
        }
        Ok(SeatId(self.all.len() - 1))
    }

    /// Nothing that a person gives is dropped without a word.
    pub fn warn_of_unused_flags(&self) {
        let (context, plan) = (&self.context, &self.context.plan);
        let seats = || self.all.iter().map(|each| &each.seat);
        if plan.origin != Origin::Command {
            return;
        }
        let asks_for_access = seats().any(|seat| seat.options.access > Access::None);
        if plan.allow > Access::None && !asks_for_access && !matches!(plan.job, Job::FollowUp { .. }) {
            context
                .warn("--allow has no effect, because no seat asks for access; --file gives the seats files");
        }
        if plan.trace.is_some() && seats().all(|seat| seat.route != RouteKind::Desktop) {
            context.warn("--trace has no effect, because no seat is a desktop app");
        }
        let wants_open_chat = plan.single_send().is_some_and(|send| !send.options.fresh);
        for Seat { app, .. } in seats().filter(|seat| wants_open_chat && seat.route != RouteKind::Desktop) {
            context.warn(&format!(
                "`{app}` has no open chat, so it starts afresh; `relay continue` follows up a send"
            ));
        }
    }

    fn tell_of_terms(&self) {
        const MARKER: &str = "told-of-terms";
        let home = &self.context.config.home;
        if !home.lock_path(MARKER).exists() {
            self.context.warn(TERMS);
            // If it cannot be made, the warning comes again.
            let _ = home.lock_file(MARKER);
        }
    }

    fn announce(&self, SeatState { seat, route, .. }: &SeatState, found: Result<String, Problem>) {
        let mut found = match found {
            Ok(found) => found,
            Err(_) if self.context.replay.seat(&seat.name).is_some() => "as before".into(),
            Err(problem) => format!("by hand, because {}", problem.message),
        };
        if !route.capabilities().enforces_access && seat.route != RouteKind::Human {
            found += &format!("; relay cannot enforce `{}` access here", seat.options.access);
        }
        self.context
            .front
            .show(RunEvent::Seated { seat: seat.clone(), found: self.context.guard.scrub(&found) });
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
pub fn check_overrides(
    overrides: &BTreeMap<String, String>,
    seats: &[&str],
    origin: Origin,
) -> Result<(), Problem> {
    let Some(stray) = overrides.keys().find(|name| !seats.contains(&name.as_str())) else { return Ok(()) };
    let problem = Problem::new(format!(
        "{} names `{stray}`, and the script has no such seat",
        origin.name_of(Argument::Seats)
    ));
    Err(problem.suggest(stray, seats.iter().copied(), &format!("its seats are: {}", seats.join(", "))))
}
