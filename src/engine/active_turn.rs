//! A turn that is under way: its record, its deadlines, its live text and its request to a person.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{
    context::{Context, OpenRequest},
    frontend::{Audience, RunEvent},
    limits::Bounds,
    run_guard::RunGuard,
};
use crate::{
    ledger::Recorded,
    model::{
        Answered, Facts, Milestone, Outcome, Problem, RequestKind, Turn, TurnEvent, TurnObserver, TurnState,
    },
};

const LIVE_EVERY: Duration = Duration::from_millis(150);
const LIVE_BYTES: usize = 8 << 10;
/// What the guard reads for the live view, which is enough for any private key that ends in it.
const SCREENED_BYTES: usize = RunGuard::QUICK_BYTES;
const MOST_NOTES: usize = 100;

pub struct ActiveTurn {
    pub context: Arc<Context>,
    pub bounds: Bounds,
    /// Whether relay presses Send itself, so that nobody need be at the desktop.
    is_unattended: bool,
    state: Mutex<TurnProgress>,
}

struct TurnProgress {
    recorded: Recorded,
    request: Option<OpenRequest>,
    /// The turn's own time, without its waits for a person.
    worked: Duration,
    /// The run's time when that was last brought up to date.
    ticked_at: Duration,
    draft: String,
    progress: String,
    /// When the live view first fell behind.
    stale_since: Option<Instant>,
    interruption: Option<Interruption>,
    is_abandoned: bool,
}

/// Why a turn's route was not waited for.
pub enum Interruption {
    /// A person brought the reply, or said what to do without one.
    Person(Answered),
    /// The app needs a person, and there is none.
    Nobody(Problem),
    /// The turn took too long, working or waiting.
    TimedOut(Outcome),
    Ended(Outcome),
}

impl ActiveTurn {
    pub fn new(context: Arc<Context>, recorded: Recorded, bounds: Bounds, submits: bool) -> Arc<Self> {
        let state = TurnProgress {
            recorded,
            request: None,
            worked: Duration::ZERO,
            ticked_at: context.clock.spent().total(),
            draft: String::new(),
            progress: String::new(),
            stale_since: None,
            interruption: None,
            is_abandoned: false,
        };
        let is_unattended = submits && context.front.audience == Audience::Nobody;
        Arc::new(Self { context, bounds, is_unattended, state: Mutex::new(state) })
    }

    pub fn recorded(&self) -> Recorded {
        self.state().recorded.clone()
    }

    /// What has arrived of the reply, or its end if that is more than a reply may hold.
    pub fn take_draft(&self) -> String {
        let mut draft = std::mem::take(&mut self.state().draft);
        draft.split_off(start_of_end(&draft, self.bounds.reply_bytes.value))
    }

    /// Changes the turn's record, in the ledger too.
    pub fn update(&self, change: impl FnOnce(&mut Recorded)) -> Result<(), Outcome> {
        let mut state = self.state();
        let before = state.recorded.turn.state;
        change(&mut state.recorded);
        let saved = self.context.save_turn(&state.recorded);
        if state.recorded.turn.state != before {
            self.announce(&state.recorded);
        }
        saved
    }

    /// As [`ActiveTurn::update`], for a change that can wait for the turn's next write. A reply that is on its way has
    /// been paid for, so a full disk does not cut it off.
    pub fn note(&self, change: impl FnOnce(&mut Recorded)) {
        let _ = self.update(change);
    }

    pub fn announce(&self, recorded: &Recorded) {
        let turn = Box::new(recorded.turn.clone());
        self.context.front.show(RunEvent::Turn { turn, is_summary: recorded.is_summary });
    }

    /// Asks a person for something, in place of any earlier request of this turn.
    pub fn request(&self, kind: RequestKind, question: &str) -> Result<(), Outcome> {
        let mut state = self.state();
        state.request = None;
        let request =
            self.context.request(&subject(&state.recorded), kind, question, Some(&state.recorded))?;
        state.request = Some(request);
        Ok(())
    }

    pub fn withdraw_request(&self) {
        self.state().request = None;
    }

    /// A person's answer to this attempt's request, if there is one.
    pub fn answer_from_person(&self) -> Result<Option<Answered>, Outcome> {
        let subject = subject(&self.state().recorded);
        self.context
            .ledger
            .answer_about(&self.context.run, &subject)
            .map_err(|problem| self.context.write_failed(problem))
    }

    /// Tells the route, on whatever thread it is, that it must paste and submit nothing more.
    pub fn abandon(&self) {
        self.state().is_abandoned = true;
    }

    /// Waits for `step`, and drops it if anything cuts the turn short.
    pub async fn wait_for<T>(&self, step: impl Future<Output = T>) -> Result<T, Interruption> {
        let look = || self.check().map(|()| self.show_live()).inspect_err(|_| self.abandon()).err().map(Err);
        self.context.wait(async { Ok(step.await) }, look).await
    }

    pub fn check(&self) -> Result<(), Interruption> {
        self.context.check_stop().map_err(Interruption::Ended)?;
        let (spent, mut state) = (self.context.clock.spent(), self.state());
        state.interruption.take().map_or(Ok(()), Err)?;
        let elapsed = spent.total().saturating_sub(std::mem::replace(&mut state.ticked_at, spent.total()));
        if let Some(kind) = state.request.as_ref().map(|request| request.kind) {
            drop(state);
            self.answer_from_person()
                .map_err(Interruption::Ended)?
                .map_or(Ok(()), |answered| Err(Interruption::Person(answered)))?;
            // A turn that broke will not finish by itself.
            if kind == RequestKind::Reply {
                self.context.check_wrap_up()?;
            }
            return self.bounds.check_wait(spent).map_err(Interruption::TimedOut);
        }
        state.worked += elapsed;
        self.bounds.check_turn(&state.recorded.turn.seat, state.worked).map_err(Interruption::TimedOut)?;
        self.bounds.check_time(spent).map_err(Interruption::Ended)
    }

    fn show_live(&self) {
        let mut state = self.state();
        if state.stale_since.take_if(|since| since.elapsed() >= LIVE_EVERY).is_none() {
            return;
        }
        // The last word may be the start of a secret that the guard cannot recognise yet.
        let settled = state.draft.trim_end_matches(is_in_word);
        let settled = &settled[start_of_end(settled, SCREENED_BYTES)..];
        let masked = self.context.guard.scrub(if settled.is_empty() { &state.progress } else { settled });
        let text = masked[masked.ceil_char_boundary(masked.len().saturating_sub(LIVE_BYTES))..].to_owned();
        let seat = state.recorded.turn.seat.clone();
        // The live view is a courtesy. A ledger that has failed is noticed at the next write that matters.
        let _ = self.context.ledger.until(|_| true).set_draft(&self.context.run, &seat, &text);
        self.context.front.show(RunEvent::Live { seat, text });
    }

    fn live(&self, change: impl FnOnce(&mut TurnProgress)) {
        let mut state = self.state();
        change(&mut state);
        state.stale_since.get_or_insert_with(Instant::now);
    }

    fn take(&self, signal: TurnEvent) -> Result<(), Interruption> {
        let guard = &self.context.guard;
        match signal {
            TurnEvent::Text(text) => self.live(|state| {
                state.draft += &text;
                // Output that is not the reply, such as a verifier's, has no limit of its own.
                let limit = self.bounds.reply_bytes.value;
                if state.draft.len() > limit.saturating_mul(2).max(SCREENED_BYTES) {
                    state.draft.drain(..start_of_end(&state.draft, limit));
                }
            }),
            TurnEvent::Draft(text) => self.live(|state| state.draft = text),
            TurnEvent::Progress(text) => {
                let text = guard.scrub(start_of(&text));
                self.live(|state| {
                    state.progress.clone_from(&text);
                    self.context
                        .front
                        .show(RunEvent::Progress { seat: state.recorded.turn.seat.clone(), text });
                });
            }
            TurnEvent::Note(note) => {
                let note = guard.scrub(start_of(&note));
                self.note(|recorded| add_note(&mut recorded.turn, note));
            }
            TurnEvent::Milestone(what) => self.note(|recorded| add_milestone(&mut recorded.turn, &what)),
            TurnEvent::Facts(facts) => self.note(|recorded| add_facts(&mut recorded.turn, *facts)),
            TurnEvent::Bookmark(bookmark) => {
                // Nothing is sent whose reply could not be found again.
                let saved = self.update(|recorded| recorded.bookmark = Some(bookmark));
                saved.or_else(|outcome| {
                    if self.state().recorded.turn.state == TurnState::Sending { Err(outcome) } else { Ok(()) }
                })?;
            }
            TurnEvent::Submitted(edited) => {
                self.withdraw_request();
                let edited = edited.map(|edited| guard.mask_or_leave_out("the edited prompt", &edited));
                self.note(|Recorded { turn, .. }| {
                    (turn.state, turn.problem) = (TurnState::Delivered, None);
                    add_milestone(turn, "delivered");
                    if let Some((edited, notes)) = edited {
                        let planned = std::mem::replace(&mut turn.prompt, edited.into());
                        turn.planned_prompt.get_or_insert(planned.to_string());
                        turn.notes.push("A person edited the prompt before sending it.".into());
                        turn.notes.extend(notes);
                    }
                });
            }
            TurnEvent::NeedsPerson(what) if self.is_unattended => {
                return Err(Interruption::Nobody(Problem::new(what)));
            }
            TurnEvent::NeedsPerson(what) => self.request(RequestKind::Act, &what)?,
            TurnEvent::CarriesOn => self.withdraw_request(),
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, TurnProgress> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl TurnObserver for ActiveTurn {
    fn stopped(&self) -> bool {
        self.context.check_stop().is_err() || {
            let state = self.state();
            state.is_abandoned || state.interruption.is_some()
        }
    }

    fn wants_raising(&self) -> bool {
        self.state().request.is_some() && self.context.orders.take_raise()
    }

    fn signal(&self, signal: TurnEvent) {
        // A route's thread may outlast its turn.
        if !self.state().is_abandoned
            && let Err(interruption) = self.take(signal)
        {
            self.state().interruption.get_or_insert(interruption);
        }
    }
}

impl From<Outcome> for Interruption {
    fn from(outcome: Outcome) -> Self {
        Self::Ended(outcome)
    }
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_graphic()
}

/// Where the last `bytes` of `text` start. That is never within a word, which could be a key that the guard would miss.
fn start_of_end(text: &str, bytes: usize) -> usize {
    match text.ceil_char_boundary(text.len().saturating_sub(bytes)) {
        0 => 0,
        cut => text.len() - text[cut..].trim_start_matches(is_in_word).len(),
    }
}

/// As much of the start of `text` as the guard reads in no time, cut between words.
fn start_of(text: &str) -> &str {
    if text.len() <= SCREENED_BYTES {
        text
    } else {
        text[..text.floor_char_boundary(SCREENED_BYTES)].trim_end_matches(is_in_word)
    }
}

fn subject(Recorded { turn, is_summary, .. }: &Recorded) -> String {
    format!("{} {} attempt {}", if *is_summary { "summary" } else { "turn" }, turn.number, turn.attempt)
}

fn add_note(turn: &mut Turn, note: String) {
    if turn.notes.len() < MOST_NOTES && !turn.notes.contains(&note) {
        turn.notes.push(note);
    }
}

pub fn add_milestone(turn: &mut Turn, what: &str) {
    if !turn.milestones.iter().any(|milestone| milestone.what == what) {
        turn.milestones.push(Milestone { what: what.into(), at: Timestamp::now() });
    }
}

/// Lays what a route reports over what was known.
pub fn add_facts(turn: &mut Turn, new: Facts) {
    let known = &mut turn.facts;
    for (known, new) in [
        (&mut known.model.requested, new.model.requested),
        (&mut known.model.observed, new.model.observed),
        (&mut known.effort.requested, new.effort.requested),
        (&mut known.effort.observed, new.effort.observed),
        (&mut known.login, new.login),
        (&mut known.host, new.host),
        (&mut known.folder, new.folder),
        (&mut known.session, new.session),
    ] {
        *known = new.or(known.take());
    }
    if new.usage != Default::default() {
        known.usage = new.usage;
    }
    known.access_enforced = new.access_enforced.or(known.access_enforced);
    known.is_metered |= new.is_metered;
    known.exit_code = new.exit_code.or(known.exit_code);
    known.files_changed = new.files_changed.or(known.files_changed.take());
}
