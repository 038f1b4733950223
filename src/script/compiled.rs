use std::rc::Rc;

use rhai::AST;
use tokio::runtime::Handle;

use super::{api, errors::ScriptSource, host::Host, limits::too_much, sandbox, tree};
use crate::{
    engine::Engine,
    model::{Outcome, Problem},
};

/// A script that has compiled.
pub struct Script {
    pub(super) rhai: rhai::Engine,
    pub(super) tree: AST,
    pub(super) host: Rc<Host>,
}

impl Script {
    pub fn compile(name: &str, source: &str) -> Result<Self, Problem> {
        let host = Rc::new(Host::new(ScriptSource::new(name, source)?));
        let mut rhai = sandbox::new(&host);
        api::register(&mut rhai, &host);
        let tree = rhai.compile(&host.source.text).map_err(|error| host.source.syntax(&error))?;
        host.statement_calls.replace(tree::statement_calls(&tree));
        host.asks_for_changes.set(tree::calls(&tree).iter().any(|call| call.name == "changes"));
        Ok(Self { rhai, tree, host })
    }

    /// Runs the script until it or the engine ends it, and gives the engine back. It blocks.
    pub fn run(self, engine: Engine, runtime: Handle) -> Engine {
        self.host.engine.replace(Some((engine, runtime)));
        let failure = self.evaluate();
        let (mut engine, _) = self.host.engine.take().expect("only this function takes the engine");
        if let Some(outcome) = failure {
            engine.end(outcome);
        }
        engine
    }

    /// How the script ended, unless it reached its end.
    pub(super) fn evaluate(&self) -> Option<Outcome> {
        let error = self.rhai.run_ast(&self.tree).err();
        let failure = error.map(|error| self.host.source.outcome(&error, &self.rhai));
        let Some(what) = self.host.usage.exceeded.get() else { return failure };
        let mut outcome = too_much(what);
        outcome.reason.place = failure.and_then(|failure| failure.reason.place);
        Some(outcome)
    }
}
