use std::rc::Rc;

use rhai::AST;
use tokio::runtime::Handle;

use super::{api, errors::Source, host::Host, sandbox, values};
use crate::{engine::Engine, model::Problem};

/// A script that has compiled.
pub struct Script {
    pub(super) rhai: rhai::Engine,
    pub(super) tree: AST,
    pub(super) host: Rc<Host>,
}

impl Script {
    pub fn compile(name: &str, source: &str) -> Result<Self, Problem> {
        let host = Rc::new(Host::new(Source::new(name, source)?));
        let mut rhai = sandbox::new(&host);
        values::register(&mut rhai);
        api::register(&mut rhai, &host);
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
