//! The Rhai sandbox, which turns a script's calls into acts at the engine's discussion.
//!
//! Rhai has no async, so a script runs on a thread of its own and blocks on each act.

mod bindings;
mod check;
mod errors;
mod sandbox;
mod shipped;
mod values;

use std::{cell::RefCell, rc::Rc};

pub use check::{Checked, check};
use rhai::{AST, NativeCallContext};
pub use shipped::{DEFINITIONS, SHIPPED, Shipped, find, shipped};
use tokio::runtime::Handle;

use crate::{
    engine::{ActionError, Discussion, Engine},
    model::Problem,
};

/// The stack that a script's thread needs, since Rhai drops a chain of closures recursively. It is only reserved,
/// but that counts against a limit on address space.
pub const STACK_BYTES: usize = if cfg!(debug_assertions) { 512 << 20 } else { 96 << 20 };

/// A script that has compiled.
pub struct Script {
    rhai: rhai::Engine,
    tree: AST,
    host: Rc<Host>,
}

/// What a script's functions reach.
struct Host {
    source: errors::Source,
    /// `None` until the script runs, and while it is only checked.
    engine: RefCell<Option<(Engine, Handle)>>,
    work: sandbox::Work,
}

type Fallible<T> = Result<T, Box<rhai::EvalAltResult>>;

impl Script {
    pub fn compile(name: &str, source: &str) -> Result<Self, Problem> {
        let source = errors::Source::new(name, source)?;
        let host = Rc::new(Host { source, engine: RefCell::new(None), work: sandbox::Work::default() });
        let mut rhai = sandbox::new(&host);
        values::register(&mut rhai);
        bindings::register(&mut rhai, &host);
        let tree = rhai.compile(&host.source.text).map_err(|error| host.source.syntax(&error))?;
        Ok(Self { rhai, tree, host })
    }

    /// Runs the script until it or the engine ends it, and gives the engine back. It blocks.
    pub fn run(self, engine: Engine, runtime: Handle) -> Engine {
        self.host.engine.replace(Some((engine, runtime)));
        let result = self.rhai.run_ast(&self.tree);
        let (mut engine, _) = self.host.engine.take().expect("only this function takes the engine");
        if let Err(error) = result {
            engine.end(self.host.source.outcome(&error, &self.rhai));
        }
        engine
    }
}

impl Host {
    /// Does one action for the call at `call`.
    fn act<T>(
        &self,
        call: &NativeCallContext,
        act: impl AsyncFnOnce(&mut Discussion) -> Result<T, ActionError>,
    ) -> Fallible<T> {
        let mut slot = self.engine.borrow_mut();
        let Some((engine, runtime)) = slot.as_mut() else { return Err(errors::terminated()) };
        let _pause = self.work.pause();
        let place = || self.source.place(call.call_position());
        runtime.block_on(engine.perform(place, act)).map_err(|error| self.source.throw(error))
    }
}
