//! What a script's functions act on: the engine in a run, or the notes of a dry run.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
};

use rhai::{NativeCallContext, Position};
use tokio::runtime::Handle;

use super::{
    dry_run::DryRun,
    errors::{self, ScriptResult, ScriptSource},
    limits::ScriptUsage,
};
use crate::engine::{ActionError, Discussion, Engine};

pub struct Host {
    pub source: ScriptSource,
    pub usage: ScriptUsage,
    /// Where a call is a whole statement, so that its result is not used.
    pub statement_calls: RefCell<HashSet<Position>>,
    /// Whether the script calls `changes`, so that its seats' folders must be kept as they are at the start.
    pub asks_for_changes: Cell<bool>,
    /// Set while the script runs.
    pub engine: RefCell<Option<(Engine, Handle)>>,
    /// Set while the script is checked.
    pub dry_run: RefCell<Option<DryRun>>,
}

/// A script's call of one of relay's functions.
pub struct HostCall<'a> {
    pub host: &'a Host,
    pub context: NativeCallContext<'a>,
}

impl Host {
    pub fn new(source: ScriptSource) -> Self {
        Self {
            source,
            usage: ScriptUsage::default(),
            asks_for_changes: Cell::default(),
            statement_calls: RefCell::default(),
            engine: RefCell::default(),
            dry_run: RefCell::default(),
        }
    }

    /// Writes a note. An error that ends the run is kept by the engine, so it can be dropped here.
    pub fn print(&self, text: &str) {
        if let Some((engine, runtime)) = self.engine.borrow_mut().as_mut() {
            let _ = runtime.block_on(engine.perform(|| None, async |discussion| discussion.note(text)));
        }
    }
}

impl HostCall<'_> {
    /// As [`Self::act`], for an action that sends prompts.
    pub fn take_turns<T>(
        &self,
        action: impl AsyncFnOnce(&mut Discussion) -> Result<T, ActionError>,
        pretend: impl FnOnce(&mut DryRun) -> ScriptResult<T>,
    ) -> ScriptResult<T> {
        self.host.usage.without_counting_memory(|| self.act(action, pretend))
    }

    /// Does `action` in a run, and `pretend` in a dry run.
    pub fn act<T>(
        &self,
        action: impl AsyncFnOnce(&mut Discussion) -> Result<T, ActionError>,
        pretend: impl FnOnce(&mut DryRun) -> ScriptResult<T>,
    ) -> ScriptResult<T> {
        let Host { source, usage, engine, dry_run, .. } = self.host;
        if usage.exceeded.get().is_some() {
            return Err(errors::terminated());
        }
        let place = || source.place(self.context.call_position());
        if let Some(dry_run) = dry_run.borrow_mut().as_mut() {
            dry_run.position = self.context.call_position();
            return pretend(dry_run);
        }
        let mut engine = engine.borrow_mut();
        let (engine, runtime) = engine.as_mut().ok_or_else(errors::terminated)?;
        let _pause = usage.pause();
        runtime.block_on(engine.perform(place, action)).map_err(|error| source.throw(error))
    }
}
