//! The values that a script reads with `input`.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{context::Context, error::ActionError};
use crate::model::{Argument, Job, Problem, Remedy};

pub struct Inputs {
    context: Arc<Context>,
    /// Those that the plan lacked: from the person, or the topic's default.
    added: BTreeMap<String, String>,
    read: BTreeSet<String>,
}

impl Inputs {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, added: BTreeMap::new(), read: BTreeSet::new() }
    }

    pub fn topic(&self) -> Option<&str> {
        self.given("topic")
    }

    fn given(&self, name: &str) -> Option<&str> {
        let value = self.added.get(name).or(self.context.plan.inputs.get(name))?;
        (name != "topic" || !value.trim().is_empty()).then_some(value)
    }

    /// The value given for `name`. With none and no `default`, the person is asked.
    pub async fn read(&mut self, name: &str, default: Option<&str>) -> Result<Option<String>, ActionError> {
        self.read.insert(name.into());
        if let Some(value) = self.given(name) {
            return Ok(Some(value.into()));
        }
        let context = &self.context;
        let value = match default {
            // The topic is also relay's own to pass on.
            Some(default) if name == "topic" => default.into(),
            Some(_) => return Ok(None),
            None => context.question(&format!("{name}:"), "").await?.ok_or_else(|| missing(name))?,
        };
        let masked = context.guard.mask("", &value)?;
        context
            .ledger
            .add_input(&context.run, name, &masked, *masked != *value)
            .map_err(|problem| context.write_failed(problem))?;
        self.added.insert(name.into(), value.clone());
        Ok(Some(value))
    }

    /// Warns of each input that the script has not read. Until it has ended, only of those that it never names.
    pub fn warn_of_unused(&mut self, has_ended: bool) {
        let plan = &self.context.plan;
        let Job::Script { source, .. } = &plan.job else { return };
        for name in plan.inputs.keys().filter(|name| *name != "topic") {
            let may_be_read =
                !has_ended && (source.contains(&format!("\"{name}\"")) || source.contains("input(`"));
            if !may_be_read && self.read.insert(name.clone()) {
                let argument = plan.origin.name_of(Argument::Input(name));
                self.context
                    .warn(&format!("{argument} is unused: the script does not read input(\"{name}\")"));
            }
        }
    }
}

fn missing(name: &str) -> ActionError {
    let problem = Problem::new(format!("the script needs the input `{name}`"));
    ActionError::Refusal(problem.remedy(Remedy::GiveInput { name: name.into(), example: None }))
}
