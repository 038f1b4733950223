//! A run that only takes notes, since a script may compute its seats and inputs.
//!
//! Past the first turn its replies are made up, so from there only a late seat counts as a fault.

use std::{collections::BTreeMap, rc::Rc};

use rhai::{Dynamic, Position};

use super::{
    errors::{self, ScriptResult},
    handles::SeatHandle,
    values,
};
use crate::{
    engine::{Bounds, Reply, SeatId, check_seat},
    model::{Budget, Problem, SeatOptions},
};

/// A script may rely on the engine to end its loop.
const MOST_TURNS: u32 = 200;

/// What `relay check` found.
pub struct Checked {
    /// Each seat's name, the apps that may fill it, and its options. An optional seat that is empty has no apps.
    pub seats: Vec<(String, Vec<String>, SeatOptions)>,
    /// Each input, with its default.
    pub inputs: Vec<(String, Option<String>)>,
    pub bounds: Bounds,
    pub problems: Vec<Problem>,
}

pub struct DryRun {
    pub checked: Checked,
    /// From `--set`.
    pub inputs: BTreeMap<String, String>,
    /// From `--seat`.
    pub overrides: BTreeMap<String, String>,
    /// Where the current call stands.
    pub position: Position,
    /// Each app that a seat names, and where.
    pub apps: Vec<(String, Position)>,
    pub late_seat: Option<Position>,
    pub turns: u32,
}

impl Checked {
    pub(super) fn add_input(&mut self, name: &str, default: Option<&Dynamic>) {
        if self.inputs.iter().all(|(known, _)| known != name) {
            self.inputs.push((name.into(), default.map(Dynamic::to_string)));
        }
    }

    pub(super) fn seat_names(&self) -> Vec<&str> {
        self.seats.iter().map(|(name, ..)| name.as_str()).collect()
    }
}

impl DryRun {
    pub fn new(
        bounds: Bounds,
        inputs: BTreeMap<String, String>,
        overrides: BTreeMap<String, String>,
    ) -> Self {
        let checked = Checked { seats: Vec::new(), inputs: Vec::new(), bounds, problems: Vec::new() };
        Self {
            checked,
            inputs,
            overrides,
            position: Position::NONE,
            apps: Vec::new(),
            late_seat: None,
            turns: 0,
        }
    }

    pub fn input(&mut self, name: &str, default: Option<Dynamic>) -> ScriptResult<Dynamic> {
        self.checked.add_input(name, default.as_ref());
        let default = default.unwrap_or_else(|| format!("<{name}>").into());
        let given = self.inputs.get(name).map(|given| values::input(name, given, &default));
        given.unwrap_or(Ok(default)).map_err(errors::runtime)
    }

    pub fn seat(&mut self, name: &str, apps: &[String], options: &SeatOptions) -> ScriptResult<SeatHandle> {
        if self.turns > 0 {
            self.late_seat = Some(self.position);
            return Err(errors::terminated());
        }
        let apps = self.overrides.get(name).map_or(apps, std::slice::from_ref).to_vec();
        check_seat(name, &apps, &self.checked.seat_names()).map_err(errors::runtime)?;
        self.apps.extend(apps.iter().map(|app| (app.clone(), self.position)));
        let seat = SeatHandle { id: SeatId::FIRST, name: name.into(), app: apps[0].as_str().into() };
        self.checked.seats.push((name.into(), apps, options.clone()));
        Ok(seat)
    }

    /// The app that `--seat` gives an optional seat. One that stays empty is noted here.
    pub fn chosen_app(&mut self, name: &str, options: &SeatOptions) -> ScriptResult<Option<String>> {
        let app = self.overrides.get(name).cloned();
        if app.is_none() && !self.checked.seat_names().contains(&name) {
            self.checked.seats.push((name.into(), Vec::new(), options.clone()));
        }
        Ok(app)
    }

    pub fn lower_limits(&mut self, budget: Budget) -> ScriptResult<()> {
        // A limit that depends on a reply may never be set.
        if self.turns == 0 {
            self.checked.bounds.lower_by_script(budget);
        }
        Ok(())
    }

    /// Gives a blank reply from each seat.
    pub fn turn(&mut self, seats: &[SeatHandle], choice: Option<&String>) -> ScriptResult<Vec<Rc<Reply>>> {
        self.turns += 1;
        if self.turns > MOST_TURNS {
            return Err(errors::terminated());
        }
        Ok(seats.iter().map(|seat| Reply::blank(&seat.name, choice.cloned()).into()).collect())
    }
}
