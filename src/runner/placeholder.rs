//! Work that drives an app before there is a route to it, such as the probes of `relay learn`.

use super::{control, execute::new_id, refuse_inside_a_run};
use crate::{
    config::Home,
    ledger::{Ledger, Ownership, OwnershipLock},
    model::{Plan, Problem},
};

/// Counts as a live run until it is dropped, so that `relay stop` reaches it. It leaves no record.
pub struct PlaceholderRun {
    ledger: Ledger,
    run: String,
    ownership: Option<Ownership>,
}

impl PlaceholderRun {
    pub fn begin(home: &Home, plan: &Plan) -> Result<Self, Problem> {
        refuse_inside_a_run()?;
        let (ledger, run) = (Ledger::open(home)?, new_id()?);
        let gate = OwnershipLock::enter(home)?;
        let ownership = gate.own(&run)?;
        ledger.create_run(&run, &Plan { confirm_token: None, ..plan.clone() }, 0)?;
        Ok(Self { ledger, run, ownership })
    }

    /// A ledger that cannot be read counts as a stop.
    pub fn is_stopped(&self) -> bool {
        !matches!(self.ledger.order(&self.run), Ok(None))
    }
}

impl Drop for PlaceholderRun {
    fn drop(&mut self) {
        // If this fails, what is left is an interrupted run with no turn.
        let _ = control::erase(&self.ledger, &self.run);
        if let (Ok(gate), Some(ownership)) = (OwnershipLock::enter(self.ledger.home()), self.ownership.take())
        {
            gate.release(ownership);
        }
    }
}
