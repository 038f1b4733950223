//! A Rhai engine with no files, network, clock, `eval` or `import`, and bounds on its work.

use std::{
    cell::Cell,
    rc::Rc,
    time::{Duration, Instant},
};

use rhai::{Dynamic, Engine, EvalAltResult, FLOAT, INT, ImmutableString, OptimizationLevel, Position, Token};

use super::{Fallible, Host, errors};
use crate::model::{Ending, Outcome, Problem, text};

const OPERATIONS: u64 = 2_000_000;
const TIME: Duration = Duration::from_secs(10);
const MEMORY_BYTES: usize = 256 << 20;
const STRING_BYTES: usize = 16 << 20;
const ELEMENTS: usize = 100_000;
const CHECK_EVERY: Duration = Duration::from_millis(5);

/// The time and memory that a script has used in its own code, apart from its calls into the engine.
///
/// Rhai's limits count operations and the size of each value. They miss operations that are slow, and the
/// values that closures hold.
#[derive(Default)]
pub struct Work {
    time: Cell<Duration>,
    checked_at: Cell<Option<Instant>>,
    /// The process's size when the script was first seen to be busy.
    first_size: Cell<Option<usize>>,
    exceeded: Cell<Option<&'static str>>,
}

/// While this lives, time is not the script's.
pub struct Pause<'a>(&'a Work, Instant);

impl Work {
    pub fn pause(&self) -> Pause<'_> {
        Pause(self, Instant::now())
    }

    /// Brings the account up to date if that is due, and says whether it was.
    fn tick(&self) -> bool {
        let now = Instant::now();
        let checked_at = self.checked_at.get().unwrap_or(now);
        let is_due = now - checked_at >= CHECK_EVERY;
        self.checked_at.set(Some(if is_due { now } else { checked_at }));
        if is_due {
            self.time.set(self.time.get() + (now - checked_at));
            let size = memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem);
            self.first_size.set(self.first_size.get().or(Some(size)));
            if size.saturating_sub(self.first_size.get().unwrap_or(size)) > MEMORY_BYTES {
                self.exceeded.set(Some("memory"));
            } else if self.time.get() > TIME {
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

pub fn new(host: &Rc<Host>) -> Engine {
    let mut rhai = Engine::new();
    rhai.set_strict_variables(true).set_optimization_level(OptimizationLevel::None).disable_symbol("eval");
    rhai.set_max_call_levels(64).set_max_expr_depths(128, 128).set_max_variables(1000);
    rhai.set_max_string_size(STRING_BYTES).set_max_array_size(ELEMENTS).set_max_map_size(ELEMENTS);
    // `private` is a seat's option, and Rhai's keyword for hiding a module's functions, of which there are none.
    #[expect(deprecated, reason = "Rhai marks this hook as volatile, not as going away")]
    rhai.on_parse_token(|token, _, _| match token {
        Token::Private => Token::Identifier(Box::new("private".into())),
        other => other,
    });
    // The built-in `sleep` cannot be interrupted, and can only be removed by hiding it.
    let no_clock = || errors::runtime("scripts have no clock, so they cannot sleep");
    rhai.register_fn("sleep", move |_: INT| -> Fallible<()> { Err(no_clock()) });
    rhai.register_fn("sleep", move |_: FLOAT| -> Fallible<()> { Err(no_clock()) });
    // The built-in `replace` builds its result before Rhai measures it, and that can be the square of the limit.
    rhai.register_fn("replace", |text: &mut ImmutableString, old: &str, new: &str| replace(text, old, new));
    rhai.register_fn("replace", |text: &mut ImmutableString, old: char, new: &str| {
        replace(text, &old.to_string(), new)
    });

    let (host, operations) = (host.clone(), Cell::new(0));
    rhai.on_progress(move |_| {
        // Rhai's own count starts afresh in each callback.
        operations.set(operations.get() + 1);
        if operations.get() > OPERATIONS {
            host.work.exceeded.set(Some("work"));
        }
        let is_due = host.work.tick();
        let exceeded = host.work.exceeded.get();
        let is_over = host.engine.borrow_mut().as_mut().is_some_and(|(engine, _)| {
            exceeded.into_iter().for_each(|what| engine.end(too_much(what)));
            if is_due {
                engine.poll();
            }
            engine.is_over()
        });
        // A termination can be caught inside a callback, so it is raised again at every step.
        (is_over || exceeded.is_some()).then_some(Dynamic::UNIT)
    });
    rhai
}

fn replace(text: &mut ImmutableString, old: &str, new: &str) -> Fallible<()> {
    let growth = text.matches(old).count().saturating_mul(new.len().saturating_sub(old.len()));
    if text.len().saturating_add(growth) > STRING_BYTES {
        return Err(EvalAltResult::ErrorDataTooLarge("Length of string".into(), Position::NONE).into());
    }
    if !text.is_empty() {
        *text = text.replace(old, new).into();
    }
    Ok(())
}

/// The ending of a script that has used too much of `what`.
pub fn too_much(what: &str) -> Outcome {
    let (strings, memory) = (text::size(STRING_BYTES as u64), text::size(MEMORY_BYTES as u64));
    let limits = format!(
        "look for an endless loop or recursion: a script gets {OPERATIONS} operations, {} s, {memory}, \
         strings of {strings} and arrays of {ELEMENTS}",
        TIME.as_secs()
    );
    Outcome::new(Ending::Limit, Problem::new(format!("the script reached its limit on {what}")).help(limits))
}
