//! Deciding when to look at a window: soon after a change that matters, and seldom otherwise.

use std::time::{Duration, Instant};

use crate::desktop::{Chat, Hold, WindowError, WindowResult, platform::Element};

/// How often the kill switch is checked.
const TICK: Duration = Duration::from_millis(100);
/// How often the window and the sign of work are checked when no change is reported.
const POLL: Duration = Duration::from_millis(500);
/// How long a window that comes back into sight needs to bring its tree up to date.
pub const TREE_REFRESH: Duration = Duration::from_millis(300);

pub struct PollSchedule<'a> {
    chat: &'a Chat,
    /// An element that says the app is working. While it stays as it is, no look is urgent.
    sign: Option<Element>,
    /// After a change, the next look is due at `soonest`; without one, at `latest`.
    soonest: Instant,
    latest: Instant,
    polled: Instant,
    hidden_since: Option<Instant>,
    /// How long a hidden window is left alone. It grows, so that relay does not fight the person for the screen.
    peek_interval: Duration,
    /// Kept while relay has raised the window only to look.
    peeking: Option<Hold>,
}

impl<'a> PollSchedule<'a> {
    pub fn new(chat: &'a Chat) -> Self {
        let (now, peek_interval) = (chat.now(), Duration::from_secs(1));
        Self {
            chat,
            sign: None,
            soonest: now,
            latest: now,
            polled: now,
            hidden_since: None,
            peek_interval,
            peeking: None,
        }
    }

    /// Returns when a look is due and the window is in sight.
    pub fn wait(&mut self) -> WindowResult<()> {
        let mut changed = false;
        loop {
            self.chat.check_stop()?;
            self.chat.raise_if_asked()?;
            let due = if changed { self.soonest.min(self.latest) } else { self.latest };
            let left = due.saturating_duration_since(self.chat.now());
            let timeout = if self.hidden_since.is_some() { TICK } else { left.min(TICK) };
            let woke = match self.chat.root()? {
                Some(root) => self.chat.windows.changed(&root, timeout)?,
                None => self.chat.pause(TICK).map(|()| false)?,
            };
            changed |= woke;
            let poll = self.chat.since(self.polled) >= POLL;
            if (woke || poll) && self.has_sign_changed()? {
                (self.sign, self.latest) = (None, self.chat.now());
            }
            let is_due = self.chat.now() >= if changed { self.soonest.min(self.latest) } else { self.latest };
            let in_sight = (is_due || poll) && self.is_in_sight()?;
            if in_sight && is_due {
                return Ok(());
            }
            if woke {
                // Changes come in bursts.
                self.chat.clock.sleep(Duration::from_millis(10));
            }
        }
    }

    /// Plans the next look, after one that took `cost`. Looks are spaced so that they take a small share of the time.
    pub fn plan(&mut self, cost: Duration, sign: Option<Element>, urgent: bool, deadline: Option<Instant>) {
        let now = self.chat.now();
        let relaxed = (cost * 100).clamp(Duration::from_secs(1), Duration::from_secs(10));
        self.soonest = now
            + if urgent {
                cost * 2
            } else if sign.is_some() {
                relaxed
            } else {
                (cost * 20).min(relaxed)
            };
        self.latest = now + if sign.is_some() { relaxed * 2 } else { relaxed.min(Duration::from_secs(3)) };
        self.latest = deadline.map_or(self.latest, |deadline| deadline.min(self.latest));
        self.sign = sign;
        if deadline.is_none_or(|deadline| deadline > now + Duration::from_secs(2)) {
            self.peeking = None;
        }
    }

    fn has_sign_changed(&self) -> WindowResult<bool> {
        let Some(sign) = &self.sign else { return Ok(false) };
        match self.chat.reader.element(&sign.node) {
            Err(WindowError::Gone) => Ok(true),
            now => now.map(|now| {
                (&now.name, &now.class, now.disabled, now.busy)
                    != (&sign.name, &sign.class, sign.disabled, sign.busy)
            }),
        }
    }

    fn is_in_sight(&mut self) -> WindowResult<bool> {
        if self.chat.await_unlocked()? {
            self.hidden_since = Some(self.chat.now());
        }
        self.polled = self.chat.now();
        if !self.chat.window_now()?.hidden {
            if self.hidden_since.take().is_some() {
                self.chat.pause(TREE_REFRESH)?;
                self.latest = self.chat.now();
            }
            return Ok(true);
        }
        let hidden = self.chat.since(*self.hidden_since.get_or_insert(self.polled));
        if hidden < self.peek_interval {
            return Ok(false);
        }
        self.peeking = None;
        self.peeking = self.chat.peek()?;
        if self.peeking.is_some() {
            self.peek_interval = (self.peek_interval * 2).min(Duration::from_secs(20));
            self.hidden_since = Some(self.chat.now());
        }
        Ok(false)
    }
}
