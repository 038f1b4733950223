//! Limits, and what a run has used of them.

use std::{fmt::Display, time::Duration};

use crate::{
    ledger::Spent,
    model::{Argument, Budget, Ending, Facts, Limits, Origin, Outcome, Problem, duration_of, text},
};

/// US dollars for a million tokens, where a bill is certain and its size is not. These are a large model's prices, and
/// at the first the default limits on tokens and on cost come to the same.
const ASSUMED_INPUT_PRICE: f64 = 5.0;
const ASSUMED_OUTPUT_PRICE: f64 = 25.0;

/// The limits in force: for each, the lowest of `safety.json`, the flag and the script.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub rounds: Bound<u32>,
    minutes: Bound<f64>,
    tokens: Bound<u64>,
    cost: Bound<f64>,
    turn_minutes: Bound<f64>,
    wait_minutes: Bound<f64>,
    pub reply_bytes: Bound<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Bound<T> {
    pub value: T,
    key: &'static str,
    source: SetBy,
}

#[derive(Clone, Copy, Debug)]
enum SetBy {
    Safety,
    /// Whoever started the run, on this front.
    Flag(Origin),
    Script,
}

/// The working time at which a time limit is reached.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    at: Duration,
    limit: Bound<f64>,
}

impl Deadline {
    pub fn check(self, spent: Spent) -> Result<(), Outcome> {
        if spent.worked >= self.at { Err(self.limit.reached("the run ran out of time")) } else { Ok(()) }
    }
}

impl<T: Copy + Display + PartialOrd> Bound<T> {
    fn new(key: &'static str, value: T) -> Self {
        Self { value, key, source: SetBy::Safety }
    }

    /// Takes `asked` if it is lower. If it is higher, says what holds instead.
    fn lower(&mut self, asked: Option<T>, source: SetBy) -> Option<String> {
        let asked = Self { value: asked?, source, ..*self };
        if asked.value < self.value {
            *self = asked;
        }
        let (asked_for, held) = (asked.setting(), self.setting());
        (asked.value > self.value).then(|| format!("{asked_for} is above the ceiling, so {held} holds"))
    }

    fn setting(&self) -> String {
        let Self { key, value, .. } = self;
        match self.source {
            SetBy::Safety => format!("`limits.{key}` = {value} in safety.json"),
            SetBy::Flag(origin) => format!("{} {value}", origin.name_of(Argument::Limit(key))),
            SetBy::Script => format!("`limits(#{{{key}: {value}}})` in the script"),
        }
    }

    pub fn reached(&self, what: &str) -> Outcome {
        Outcome::new(
            Ending::Limit,
            Problem::new(format!("{what}: the `{}` limit, set by {}", self.key, self.setting())),
        )
    }
}

impl Bounds {
    /// The limits before the script has its say, and a warning for each flag above its ceiling.
    pub fn new(ceiling: &Limits, flags: Budget, origin: Origin) -> (Self, Vec<String>) {
        let mut bounds = Self {
            rounds: Bound::new("rounds", ceiling.rounds),
            minutes: Bound::new("minutes", ceiling.minutes),
            tokens: Bound::new("tokens", ceiling.tokens),
            cost: Bound::new("cost", ceiling.cost),
            turn_minutes: Bound::new("turn_minutes", ceiling.turn_minutes),
            wait_minutes: Bound::new("wait_minutes", ceiling.wait_minutes),
            reply_bytes: Bound::new("reply_bytes", ceiling.reply_bytes),
        };
        let warnings = bounds.lower(flags, SetBy::Flag(origin));
        (bounds, warnings)
    }

    pub fn lower_by_script(&mut self, budget: Budget) {
        self.lower(budget, SetBy::Script);
    }

    fn lower(&mut self, budget: Budget, source: SetBy) -> Vec<String> {
        let warnings = [
            self.rounds.lower(budget.rounds, source),
            self.minutes.lower(budget.minutes, source),
            self.tokens.lower(budget.tokens, source),
            self.cost.lower(budget.cost, source),
        ];
        warnings.into_iter().flatten().collect()
    }

    /// The bounds of the summary's turn, which is asked for even when time has run out. It gets as long as the
    /// run itself had, and no longer than any turn.
    pub(super) fn for_summary(mut self) -> Self {
        const LEAST_MINUTES: f64 = 0.25;
        let minutes = self.minutes.value.max(LEAST_MINUTES);
        if minutes < self.turn_minutes.value {
            self.turn_minutes = Bound { value: minutes, ..self.minutes };
        }
        self.minutes.value = f64::INFINITY;
        self
    }

    /// Lifts the run's own limits on tokens and cost, for a summary that a person orders afterwards.
    pub(super) fn with_room_up_to(self, ceiling: &Limits) -> Self {
        Self { tokens: Bound::new("tokens", ceiling.tokens), cost: Bound::new("cost", ceiling.cost), ..self }
    }

    pub fn run_deadline(&self) -> Deadline {
        Deadline { at: duration_of(self.minutes.value), limit: self.minutes }
    }

    /// The deadline of a turn that begins now.
    pub(super) fn turn_deadline(&self, spent: Spent) -> Deadline {
        let at = spent.worked + duration_of(self.turn_minutes.value);
        std::cmp::min_by_key(self.run_deadline(), Deadline { at, limit: self.turn_minutes }, |each| each.at)
    }

    pub(super) fn check_time(&self, spent: Spent) -> Result<(), Outcome> {
        self.run_deadline().check(spent)
    }

    pub(super) fn check_wait(&self, spent: Spent) -> Result<(), Outcome> {
        let over = spent.waited >= duration_of(self.wait_minutes.value);
        if over { Err(self.wait_minutes.reached("nobody answered in time")) } else { Ok(()) }
    }

    pub(super) fn check_turn(&self, seat: &str, worked: Duration) -> Result<(), Outcome> {
        let over = worked >= duration_of(self.turn_minutes.value);
        if over {
            Err(self.turn_minutes.reached(&format!("`{seat}` did not answer in time")))
        } else {
            Ok(())
        }
    }

    pub(super) fn time_left(&self, spent: Spent) -> Duration {
        self.turn_deadline(spent).at.saturating_sub(spent.worked)
    }

    /// The key of a limit that leaves no room to send `tokens` more.
    pub(super) fn in_the_way(&self, used: &Used, tokens: u64) -> Option<&'static str> {
        let has_tokens = used.tokens.saturating_add(tokens) <= self.tokens.value;
        self.check_room(used, tokens).err().map(|_| if has_tokens { self.cost.key } else { self.tokens.key })
    }

    /// Whether there is room to send `tokens` more.
    pub(super) fn check_room(&self, used: &Used, tokens: u64) -> Result<(), Outcome> {
        if used.tokens.saturating_add(tokens) > self.tokens.value {
            let used = text::count(used.tokens as usize, "token");
            return Err(self
                .tokens
                .reached(&format!("{used} used, and the next prompt needs about {tokens}")));
        }
        // A limit of zero still admits apps that cost nothing.
        let cost = used.cost + used.assumed_cost;
        if cost > 0.0 && cost >= self.cost.value {
            if used.assumed_cost == 0.0 {
                return Err(self.cost.reached(&format!("${cost:.4} spent")));
            }
            let Outcome { ending, reason, .. } =
                self.cost.reached(&format!("${cost:.4} may have been spent"));
            let help = format!(
                "a turn that an API key paid for had no cost, so it was counted at ${ASSUMED_INPUT_PRICE} for a million \
                 tokens in and ${ASSUMED_OUTPUT_PRICE} out; give an API app its `price` in apps.json, or raise the limit"
            );
            return Err(Outcome::new(ending, reason.help(help)));
        }
        Ok(())
    }
}

/// What the turns so far count toward the limits.
#[derive(Debug, Default)]
pub struct Used {
    tokens: u64,
    cost: f64,
    /// For the turns that were billed by the token at a price that relay does not know.
    assumed_cost: f64,
}

impl Used {
    pub fn add(&mut self, Facts { usage, is_metered, .. }: &Facts) {
        self.tokens = self.tokens.saturating_add(usage.tokens());
        let at = |price: f64, tokens: Option<u64>| price * tokens.unwrap_or(0) as f64 / 1e6;
        match usage.cost {
            Some(cost) => self.cost += cost.max(0.0),
            None if *is_metered => {
                self.assumed_cost += at(ASSUMED_INPUT_PRICE, usage.input_tokens)
                    + at(ASSUMED_OUTPUT_PRICE, usage.output_tokens)
            }
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Usage;

    #[test]
    fn a_metered_turn_of_unknown_cost_counts_toward_the_cost_limit() {
        let ceiling = r#"{"rounds": 1, "minutes": 1, "turn_minutes": 1, "wait_minutes": 1, "tokens": 2000000,
            "cost": 1, "reply_bytes": 1, "mcp_submits_per_hour": 1}"#;
        let bounds =
            Bounds::new(&serde_json::from_str(ceiling).unwrap(), Budget::default(), Origin::Command).0;
        for (is_metered, cost, has_room) in
            [(true, None, false), (true, Some(0.0), true), (false, None, true)]
        {
            let usage =
                Usage { input_tokens: Some(100_000), output_tokens: Some(20_000), cost, ..Usage::default() };
            let mut used = Used::default();
            used.add(&Facts { usage, is_metered, ..Facts::default() });
            assert_eq!(bounds.check_room(&used, 1).is_ok(), has_room);
        }
    }
}
