//! Finding a script's faults without sending anything: by a dry run, and by reading every call in its tree.

use std::collections::BTreeMap;

use rhai::Position;

use super::{
    compiled::Script,
    dry_run::{Checked, DryRun},
    errors, limits,
    tree::{self, CallSite},
    values,
};
use crate::{
    config::Config,
    engine::{Bounds, check_overrides, late_seat},
    model::{Budget, Origin, Plan, Problem, text},
};

/// Functions that Rhai handles in its evaluator, so that they are in no list.
const KEYWORDS: &[&str] =
    &["print", "debug", "type_of", "Fn", "call", "curry", "is_shared", "is_def_var", "is_def_fn"];

/// Nobody reads more, and finding a suggestion for each takes time.
const MOST_PROBLEMS: usize = 20;

/// Checks a script as it would run with these inputs and `--seat` overrides. It needs [`super::STACK_BYTES`].
pub fn check(
    name: &str,
    source: &str,
    config: &Config,
    inputs: BTreeMap<String, String>,
    overrides: BTreeMap<String, String>,
) -> Result<Checked, Problem> {
    let script = Script::compile(name, source)?;
    let (mut dry, error) = script.dry_run(config, inputs, overrides);
    let mut problems = script.faults(&mut dry, Some(config));
    if problems.is_empty() {
        problems.extend(match dry.turns {
            0 => error,
            _ => check_overrides(&dry.overrides, &dry.checked.seat_names(), Origin::Command).err(),
        });
    }
    Ok(Checked { problems, ..dry.checked })
}

impl Script {
    /// Gives the first fault that a run might otherwise meet only after it has sent something.
    ///
    /// What goes wrong before the first turn is left to the run itself, since a dry run makes up missing inputs.
    pub fn check_before_run(&self, config: &Config, plan: &Plan) -> Result<(), Problem> {
        self.host.usage.restart(limits::BEFORE_A_RUN);
        let (mut dry, _) = self.dry_run(config, plan.inputs.clone(), plan.seats.clone());
        self.host.usage.restart(limits::WHOLE_SCRIPT);
        dry.apps.clear();
        // Stand-ins need no app.
        let faults = self.faults(&mut dry, plan.stand_ins.is_none().then_some(config));
        faults.into_iter().next().map_or(Ok(()), Err)
    }

    /// Gives the dry run's notes, and the error that ended it.
    fn dry_run(
        &self,
        config: &Config,
        inputs: BTreeMap<String, String>,
        overrides: BTreeMap<String, String>,
    ) -> (DryRun, Option<Problem>) {
        let bounds = Bounds::new(&config.safety.limits, Budget::default(), Origin::Command).0;
        self.host.dry_run.replace(Some(DryRun::new(bounds, inputs, overrides)));
        let failure = self.evaluate();
        let dry = self.host.dry_run.take().expect("only this function takes the dry run");
        (dry, failure.map(|outcome| outcome.reason))
    }

    /// The faults that stand in the script's text. Apps are looked up only with a `config`.
    fn faults(&self, dry: &mut DryRun, config: Option<&Config>) -> Vec<Problem> {
        let calls = tree::calls(&self.tree);
        let bad_inputs: Vec<_> = calls.iter().filter_map(|call| read_literals(call, dry)).collect();
        let unknown_apps = dry.apps.iter().filter_map(|(app, at)| Some((*at, config?.app(app).err()?)));
        let late_seats =
            tree::late_seats(&self.tree).into_iter().chain(dry.late_seat).map(|at| (at, late_seat()));
        let all = self.unknown_functions(&calls).chain(unknown_apps).chain(bad_inputs).chain(late_seats);
        let mut problems = Vec::new();
        for (position, problem) in all.chain(self.unfilled_placeholders()) {
            let problem = self.host.source.at(position, problem);
            if !problems.contains(&problem) {
                problems.push(problem);
            }
            if problems.len() == MOST_PROBLEMS {
                break;
            }
        }
        problems
    }

    fn unknown_functions(&self, calls: &[CallSite]) -> impl Iterator<Item = (Position, Problem)> {
        let (native, keys) = (errors::functions(&self.rhai), tree::possible_keys(&self.tree));
        calls.iter().filter_map(move |CallSite { name, literals, is_method, position }| {
            let count = literals.len();
            let is_known = KEYWORDS.contains(&name.as_str())
                || native
                    .iter()
                    .any(|(other, taken)| other == name && *taken == count + usize::from(*is_method))
                || self.tree.iter_functions().any(|own| own.name == name && own.params.len() == count)
                || *is_method && keys.contains(name);
            (!is_known)
                .then(|| (*position, errors::unknown_function(&format!("{name} (with {count})"), &self.rhai)))
        })
    }

    /// `"${topic}"` is sent as it is written. A raw or back-tick string that holds the same is meant to be.
    fn unfilled_placeholders(&self) -> impl Iterator<Item = (Position, Problem)> {
        let lines: Vec<&str> = self.host.source.text.lines().collect();
        tree::placeholders(&self.tree).into_iter().filter_map(move |(position, placeholder)| {
            let opening = lines.get(position.line()? - 1)?.chars().nth(position.position()? - 1)?;
            let message =
                format!("`{}` is not filled in between double quotes", text::excerpt(&placeholder, 60));
            let help = "put the string between back-ticks; to send it as it is written, use #\"…\"#";
            (opening == '"').then(|| (position, Problem::new(message).help(help)))
        })
    }
}

/// Takes note of an `input` or a `seat` that the dry run may not have reached. Gives an input's fault.
fn read_literals(call: &CallSite, dry: &mut DryRun) -> Option<(Position, Problem)> {
    let [Some(name), rest @ ..] = &call.literals[..] else { return None };
    let name = name.to_string();
    match (call.name.as_str(), rest) {
        ("seat", [Some(apps), ..]) if !dry.overrides.contains_key(&name) => {
            dry.apps.extend(values::apps(apps.clone()).ok()?.into_iter().map(|app| (app, call.position)));
            None
        }
        ("input", [] | [Some(_), ..]) => {
            let default = rest.first().and_then(Option::as_ref);
            dry.checked.add_input(&name, default);
            Some((call.position, values::input(&name, dry.inputs.get(&name)?, default?).err()?))
        }
        _ => None,
    }
}
