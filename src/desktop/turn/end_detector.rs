//! Deciding whether a reply has ended, from a series of observations.
//!
//! Silence is not the end, and neither is a Copy button. The end is when every sign of work has gone and the text has
//! stood still, for a moment if those signs can be trusted and for long if not.

use std::time::Duration;

/// Chromium updates its tree in batches about this far apart, so a shorter stillness shows nothing.
pub const BATCH: Duration = Duration::from_millis(165);
/// Two frames, in which a page with nothing else under way shows whatever came with the end.
const FRAMES: Duration = Duration::from_millis(34);
/// Longer than the pauses that models make while thinking or using tools.
pub const QUIET: Duration = Duration::from_secs(35);
/// An app whose only sign of work stays this long, with no change in the text, has probably stalled.
const STALLED: Duration = Duration::from_secs(300);

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// The reply so far.
    pub text: String,
    pub stop: bool,
    /// The app takes no input, or shows the profile's `busy`.
    pub locked: bool,
    /// A progress bar or `aria-busy`, which may also stand for no more than the wait for the first word.
    pub active: bool,
    /// Something that may mean work or may not, such as a new status line.
    pub hint: Option<String>,
    pub send: bool,
    /// Whether the reply has its Copy button, where that could mean anything.
    pub copy: Option<bool>,
    /// Whether the page has nothing under way, such as a timer that will show an error, where that can be seen.
    pub at_rest: Option<bool>,
}

impl Observation {
    pub fn is_busy(&self) -> bool {
        self.stop || self.locked || self.active
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReplyState {
    Working,
    /// Nothing says that it is working. Look again at this time.
    Settling(Duration),
    Finished,
    /// No reply has come, and nothing says that one will.
    Silent,
    Stalled,
}

/// Times are counted from any fixed moment.
#[derive(Default)]
pub struct EndDetector {
    /// Whether the app has shown, in any turn, a sign that lasts as long as it works.
    pub has_reliable_sign: bool,

    has_stop_selector: bool,
    quiet: Duration,
    last: Observation,
    saw_busy: bool,
    /// Whether this turn has shown Stop, or another sign beside some text. One that ends at the first word says little.
    saw_lasting_sign: bool,
    first_text: Option<Duration>,
    changed: Duration,
    changes: usize,
    /// How many of those came after the last sign of work had gone.
    late_changes: usize,
    /// When the last sign of work went.
    signs_ended: Duration,
    /// The hint at the last look that showed both work and text. Only one that differs can have come with the end.
    busy_hint: Option<Option<String>>,
    lacked_copy: bool,
}

impl EndDetector {
    pub fn new(has_stop_selector: bool, has_reliable_sign: bool, quiet: Duration) -> Self {
        Self { has_reliable_sign, has_stop_selector, quiet, ..Self::default() }
    }

    pub fn observe(&mut self, now: Duration, seen: Observation) -> ReplyState {
        let has_text = !seen.text.is_empty();
        if seen.text != self.last.text {
            self.changed = now;
            self.changes += 1;
            self.late_changes += usize::from(!self.last.is_busy());
        }
        if self.last.is_busy() || self.last.hint != seen.hint || self.last.copy != seen.copy {
            self.signs_ended = now;
        }
        if seen.is_busy() {
            self.saw_busy = true;
            self.late_changes = 0;
            self.busy_hint = has_text.then(|| seen.hint.clone());
        }
        self.first_text = self.first_text.or(has_text.then_some(now));
        self.has_reliable_sign |= seen.stop || seen.locked || seen.active && has_text;
        self.saw_lasting_sign |= seen.stop || seen.is_busy() && has_text;
        self.lacked_copy |= has_text && seen.copy == Some(false);
        self.last = seen;
        let since = self.changed.max(self.signs_ended);
        let due = since + self.stillness_needed(now - since);
        match &self.last {
            seen if seen.is_busy() && !seen.stop && now >= self.changed + STALLED => ReplyState::Stalled,
            seen if seen.is_busy() => ReplyState::Working,
            _ if now < due => ReplyState::Settling(due),
            _ if has_text => ReplyState::Finished,
            _ => ReplyState::Silent,
        }
    }

    fn stillness_needed(&self, so_far: Duration) -> Duration {
        let seen = &self.last;
        let Some(first_text) = self.first_text.filter(|_| !seen.text.is_empty()) else {
            return match (
                self.has_reliable_sign && self.saw_busy,
                self.has_reliable_sign || self.has_stop_selector,
            ) {
                (true, _) => seconds(8),
                (false, true) => self.quiet,
                (false, false) => self.quiet * 4,
            };
        };
        // A reply that came all at once can be over before a sign shows. One that grew slowly should have shown one.
        // On a loaded machine two looks can straddle a quick reply and still be far apart.
        let was_quick = self.changed <= first_text + BATCH * 4 || self.has_stop_selector && self.changes <= 2;
        let is_confirmed =
            self.saw_lasting_sign || was_quick && (self.has_reliable_sign || self.has_stop_selector);
        let may_rest = seen.at_rest.is_some_and(|at_rest| at_rest || so_far < FRAMES);
        let needed = match () {
            () if !is_confirmed && self.lacked_copy && seen.copy == Some(true) => seconds(2),
            () if !is_confirmed => self.quiet,
            () if seen.hint.is_some() && self.busy_hint.as_ref().is_none_or(|then| *then == seen.hint) => {
                seconds(5)
            }
            () if !self.saw_lasting_sign && self.has_stop_selector => BATCH * 5,
            () if !self.saw_lasting_sign || self.late_changes > 1 => seconds(2),
            // One late change is the last words, shown a batch after Stop went.
            () if self.late_changes == 1 && (seen.send || seen.copy == Some(true)) => BATCH * 2,
            // Copy gives the app's own text, even if the screen has yet to catch up.
            () if may_rest && seen.send && seen.copy == Some(true) => FRAMES,
            () if seen.send || seen.copy == Some(true) => BATCH,
            () => seconds(1),
        };
        needed.min(self.quiet)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn idle(text: &str) -> Observation {
        Observation { text: text.into(), send: true, ..Observation::default() }
    }

    fn stop(text: &str) -> Observation {
        Observation { stop: true, send: false, ..idle(text) }
    }

    /// The state, and when it falls in milliseconds, if each observation holds from its time until the next.
    fn outcome(has_stop_selector: bool, steps: &[(u64, Observation)]) -> (ReplyState, u64) {
        let mut detector = EndDetector::new(has_stop_selector, false, QUIET);
        let states = (0..400_000).step_by(5).map(|now| {
            let (_, seen) = steps.iter().rfind(|(from, _)| *from <= now).unwrap();
            (detector.observe(Duration::from_millis(now), seen.clone()), now)
        });
        states
            .into_iter()
            .find(|(state, _)| !matches!(state, ReplyState::Working | ReplyState::Settling(_)))
            .unwrap()
    }

    #[test]
    fn a_long_pause_under_stop_is_not_the_end() {
        assert_eq!(outcome(true, &[(0, stop("a")), (90_000, idle("ab"))]), (ReplyState::Finished, 90_165));
    }

    #[test]
    fn a_page_with_work_under_way_is_given_as_long_as_a_window() {
        for (at_rest, end) in [(Some(true), 1035), (Some(false), 1165), (None, 1165)] {
            let ended = Observation { copy: Some(true), at_rest, ..idle("a") };
            assert_eq!(outcome(true, &[(0, stop("a")), (1000, ended)]), (ReplyState::Finished, end));
        }
    }

    #[test]
    fn any_other_sign_outlasts_a_gap_in_stop() {
        let thinking = Some("Thinking".to_owned());
        for other in [
            Observation { locked: true, ..idle("a") },
            Observation { active: true, ..idle("a") },
            Observation { hint: thinking.clone(), ..idle("a") },
        ] {
            let steps =
                [(0, Observation { hint: thinking.clone(), ..stop("a") }), (500, other), (4000, idle("ab"))];
            assert!(outcome(true, &steps).1 > 4000);
        }
    }

    #[test]
    fn a_status_line_that_came_between_two_looks_may_mean_work() {
        let with_status = Observation { hint: Some("Thinking".into()), ..idle("a") };
        assert!(outcome(true, &[(0, stop("")), (900, with_status.clone()), (3000, idle("ab"))]).1 > 3000);
        assert_eq!(outcome(true, &[(0, stop("a")), (900, with_status)]), (ReplyState::Finished, 1065));
    }

    #[test]
    fn a_reply_too_quick_for_stop_is_taken_soon() {
        assert_eq!(outcome(true, &[(0, idle("a"))]), (ReplyState::Finished, 825));
    }

    #[test]
    fn with_no_sign_a_pause_of_thirty_seconds_is_sat_out() {
        assert_eq!(outcome(false, &[(0, idle("a")), (30_000, idle("ab"))]), (ReplyState::Finished, 65_000));
    }

    #[test]
    fn a_stop_that_never_shows_while_the_text_grows_is_not_relied_on() {
        assert_eq!(
            outcome(true, &[(0, idle("a")), (400, idle("ab")), (700, idle("abc"))]),
            (ReplyState::Finished, 35_700)
        );
    }

    #[test]
    fn a_spinner_that_ends_at_the_first_word_is_not_relied_on() {
        let steps = [(0, Observation { active: true, ..idle("") }), (1000, idle("a"))];
        assert_eq!(outcome(false, &steps), (ReplyState::Finished, 36_000));
    }

    #[test]
    fn a_lock_that_ends_while_the_text_still_grows_is_not_relied_on() {
        let steps = [(0, Observation { locked: true, ..idle("") }), (500, idle("a")), (1500, idle("ab"))];
        assert_eq!(outcome(false, &steps), (ReplyState::Finished, 36_500));
    }

    #[test]
    fn nothing_waits_for_ever() {
        assert_eq!(outcome(true, &[(0, stop("")), (1000, idle(""))]), (ReplyState::Silent, 9000));
        assert_eq!(outcome(true, &[(0, Observation { active: true, ..idle("a") })]).0, ReplyState::Stalled);
    }
}
