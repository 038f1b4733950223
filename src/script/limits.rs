//! The bounds on a script's own work.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use crate::model::{Ending, Outcome, Problem, text};

/// The stack that a script's thread needs, since Rhai drops a chain of closures recursively. It is only reserved,
/// but that counts against a limit on address space.
pub const STACK_BYTES: usize = if cfg!(debug_assertions) { 512 << 20 } else { 96 << 20 };
const OPERATIONS: u64 = 2_000_000;
const TIME: Duration = Duration::from_secs(10);
/// What a script may hold. One operation can copy all of it before the next check, and the process must stay within
/// 256 MiB even then.
const MEMORY_BYTES: usize = 96 << 20;
pub const STRING_BYTES: usize = 16 << 20;
pub const ELEMENTS: usize = 100_000;
const CHECK_EVERY: Duration = Duration::from_millis(5);

/// How many operations, and how much time.
#[derive(Clone, Copy)]
pub struct Allowance(u64, Duration);

pub const WHOLE_SCRIPT: Allowance = Allowance(OPERATIONS, TIME);
/// The dry run before a real one cannot be stopped, so it is short.
pub const BEFORE_A_RUN: Allowance = Allowance(20_000, Duration::from_millis(100));

impl Default for Allowance {
    fn default() -> Self {
        WHOLE_SCRIPT
    }
}

/// The time and memory that a script has used in its own code, apart from its calls into the engine.
///
/// Rhai's limits count operations and the size of each value. They miss operations that are slow, and the
/// values that closures hold.
#[derive(Default)]
pub struct ScriptUsage {
    allowance: Cell<Allowance>,
    operations: Cell<u64>,
    time: Cell<Duration>,
    checked_at: Cell<Option<Instant>>,
    /// The process's size when the script was first seen to be busy, plus what turns have added since.
    first_size: Cell<Option<usize>>,
    /// The limit that the script has passed, if any.
    pub exceeded: Cell<Option<&'static str>>,
}

/// While this lives, time is not the script's.
pub struct Pause<'a>(&'a ScriptUsage, Instant);

impl ScriptUsage {
    pub fn restart(&self, allowance: Allowance) {
        self.allowance.set(allowance);
        self.operations.take();
        self.time.take();
        self.checked_at.take();
        self.exceeded.take();
    }

    pub fn pause(&self) -> Pause<'_> {
        Pause(self, Instant::now())
    }

    /// Does `turns`. The prompts and replies that the engine keeps have limits of their own, and are not the script's.
    pub fn without_counting_memory<T>(&self, turns: impl FnOnce() -> T) -> T {
        let held = self.first_size.get().map(|first| process_size().saturating_sub(first));
        let result = turns();
        self.first_size.set(held.map(|held| process_size().saturating_sub(held)));
        result
    }

    /// Counts one operation. Every few milliseconds it also measures time and memory, and then gives `true`.
    pub fn count_operation(&self) -> bool {
        let Allowance(operations, time) = self.allowance.get();
        // Rhai's own count starts afresh in each callback.
        self.operations.set(self.operations.get() + 1);
        if self.operations.get() > operations {
            self.exceeded.set(Some("work"));
        }
        let now = Instant::now();
        let checked_at = self.checked_at.get().unwrap_or(now);
        let is_due = now - checked_at >= CHECK_EVERY;
        self.checked_at.set(Some(if is_due { now } else { checked_at }));
        if is_due {
            self.time.set(self.time.get() + (now - checked_at));
            let size = process_size();
            self.first_size.set(self.first_size.get().or(Some(size)));
            if size.saturating_sub(self.first_size.get().unwrap_or(size)) > MEMORY_BYTES {
                self.exceeded.set(Some("memory"));
            } else if self.time.get() > time {
                self.exceeded.set(Some("time"));
            }
        }
        is_due
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.checked_at.set(self.0.checked_at.get().map(|checked_at| checked_at + self.1.elapsed()));
    }
}

fn process_size() -> usize {
    memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem)
}

/// The ending of a script that has used too much of `what`.
pub fn too_much(what: &str) -> Outcome {
    let (strings, memory) = (text::size(STRING_BYTES as u64), text::size(MEMORY_BYTES as u64));
    let limits = format!(
        "look for an endless loop or recursion: a script gets {OPERATIONS} operations, {} s, {memory} of values, \
         strings of {strings} and arrays of {ELEMENTS}",
        TIME.as_secs()
    );
    Outcome::new(Ending::Limit, Problem::new(format!("the script reached its limit on {what}")).help(limits))
}
