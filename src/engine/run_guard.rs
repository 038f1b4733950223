//! The guard as a run uses it. Checking a long text for secrets can take seconds, so another thread does that, and
//! neither a stop nor a time limit waits for it. The engine has no other way to the guard.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use super::{clock::RunClock, frontend::KillSwitch};
use crate::{
    config::Safety,
    guard::{Cleared, Guard, MessageGuard},
    model::{Cause, Message, Outcome, Problem},
};

const LOOK_EVERY: Duration = Duration::from_millis(5);

pub struct RunGuard {
    guard: Guard,
    messages: MessageGuard,
    switch: KillSwitch,
    clock: RunClock,
}

impl RunGuard {
    /// The guard reads this much too quickly to need a thread.
    pub const QUICK_BYTES: usize = 32 << 10;
    /// Takes the place of a text that could not be checked, and so must not be stored or shown.
    pub const LEFT_OUT: &str = "[left out: the run ended before this was checked for secrets]";

    pub fn new(safety: &Safety, switch: &KillSwitch, clock: &RunClock) -> Self {
        let guard = Guard::new(safety);
        Self {
            messages: MessageGuard::new(guard.clone()),
            guard,
            switch: switch.clone(),
            clock: clock.clone(),
        }
    }

    /// As [`Guard::clear`], unless the run ends first.
    pub fn clear(&self, what: &str, text: &str) -> Result<Cleared, Outcome> {
        self.check_may_go_on()?;
        self.read_text(what, text, Guard::clear)?.map_err(|problem| Outcome::failed(Cause::Blocked, problem))
    }

    /// As [`Guard::mask`], unless the run ends first.
    pub fn mask(&self, what: &str, text: &str) -> Result<Cleared, Outcome> {
        self.check_may_go_on()?;
        self.read_text(what, text, Guard::mask)
    }

    /// As [`RunGuard::mask`], for a whole prompt.
    pub fn mask_message(&self, message: &Message) -> Result<Cleared, Outcome> {
        self.check_may_go_on()?;
        let bytes = message.parts.iter().map(|part| part.text.len()).sum();
        let (guard, message) = (self.messages.clone(), message.clone());
        self.read(bytes, move || guard.mask("the prompt", &message))
    }

    /// The masked text, and a note on each secret. It also works once the run has ended, but then a long text is
    /// [`RunGuard::LEFT_OUT`].
    pub fn mask_or_leave_out(&self, what: &str, text: &str) -> (String, Vec<String>) {
        match self.read_text(what, text, Guard::mask) {
            Ok(masked) => (String::from(&*masked), masked.notes),
            Err(_) => (Self::LEFT_OUT.into(), Vec::new()),
        }
    }

    /// As [`RunGuard::mask_or_leave_out`], without the notes.
    pub fn scrub(&self, text: &str) -> String {
        self.mask_or_leave_out("", text).0
    }

    pub fn scrub_problem(&self, problem: Problem) -> Problem {
        problem.map_texts(|text| self.scrub(text))
    }

    /// A reply is kept even after a stop, so this runs to its end. Other turns are cancelled meanwhile.
    pub async fn mask_reply(&self, text: String) -> Result<Cleared, Outcome> {
        self.read_reply(text, |reply| reply).await
    }

    /// As [`RunGuard::mask_reply`], and then `read`, which may take as long.
    pub async fn read_reply<T: Send + 'static>(
        &self,
        text: String,
        read: impl FnOnce(Cleared) -> T + Send + 'static,
    ) -> Result<T, Outcome> {
        let (guard, is_quick) = (self.guard.clone(), text.len() <= Self::QUICK_BYTES);
        let work = move || read(guard.mask("the reply", &text));
        if is_quick { Ok(work()) } else { tokio::task::spawn_blocking(work).await.map_err(|_| crashed()) }
    }

    /// Also asked before a short text, since many of those take as long as a long one.
    fn check_may_go_on(&self) -> Result<(), Outcome> {
        self.switch.check().and_then(|()| self.clock.check())
    }

    fn read_text<T: Send + 'static>(
        &self,
        what: &str,
        text: &str,
        check: fn(&Guard, &str, &str) -> T,
    ) -> Result<T, Outcome> {
        let (guard, what, text) = (self.guard.clone(), what.to_owned(), text.to_owned());
        self.read(text.len(), move || check(&guard, &what, &text))
    }

    /// Gives the result of a `check` that reads so many `bytes`.
    fn read<T: Send + 'static>(
        &self,
        bytes: usize,
        check: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Outcome> {
        if bytes <= Self::QUICK_BYTES {
            return Ok(check());
        }
        let (done, result) = mpsc::channel();
        thread::spawn(move || done.send(check()).is_ok());
        loop {
            match result.recv_timeout(LOOK_EVERY) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => self.check_may_go_on()?,
                Err(RecvTimeoutError::Disconnected) => return Err(crashed()),
            }
        }
    }
}

fn crashed() -> Outcome {
    Outcome::failed(Cause::Blocked, Problem::new("the check for secrets crashed").help("please report this"))
}
