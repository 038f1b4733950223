//! The summary that ends every run.

use super::{ActionError, Discussion, digest, door::Admitted, unrecorded};
use crate::model::{Cause, Ending, Outcome, Problem, Status, Summary, Turn};

/// Why no seat wrote the summary, and the turn that asked for one, if there was such a turn.
struct Unwritten(String, Option<Box<Turn>>);

impl Discussion {
    /// Settles how the run ended, and gets its summary or else writes the digest. An error is a refusal.
    pub(super) async fn conclude(&mut self, outcome: Outcome) -> Result<(Outcome, Option<Summary>), Problem> {
        let mut outcome = self.setup.replay.check_may_go_on().err().unwrap_or(outcome);
        if outcome.ending == Ending::Finished {
            self.warn_of_unused_inputs(true);
            self.warn_of_unused_replies();
        }
        if let Err(error) = self.begin() {
            outcome = error.outcome()?;
        }
        outcome.reason = self.context.guard.scrub_problem(outcome.reason);
        if self.single_send().is_some() {
            return Ok((outcome, None));
        }
        let Unwritten(reason, turn) = match self.ask_for_summary(&outcome).await {
            Ok(summary) => return Ok((outcome, Some(summary))),
            Err(unwritten) => unwritten,
        };
        if let Some(stop) = self.context.check_stop().err().filter(|_| !self.setup.replay.only_summary) {
            outcome = stop;
        }
        let reason = self.context.guard.scrub(&reason);
        Ok(match self.context.ledger.report(&self.context.run) {
            Ok(report) => {
                let digest =
                    Summary { turn: turn.map(|turn| *turn), ..digest::write(&report, &outcome, &reason) };
                (outcome, Some(digest))
            }
            Err(problem) => (unrecorded(problem), None),
        })
    }

    async fn ask_for_summary(&mut self, outcome: &Outcome) -> Result<Summary, Unwritten> {
        self.context.check_stop()?;
        let unwritten = |reason: &str| Err(Unwritten(reason.into(), None));
        if outcome.cause == Some(Cause::Ledger) {
            return unwritten("no prompt is sent that the ledger cannot record");
        }
        if self.seats.iter().all(|seated| seated.history.is_empty()) {
            return unwritten("no seat had answered, so there was nothing to sum up");
        }
        let summarizer = &self.seats[self.summarizer.0.0];
        let by = summarizer.seat.name.clone();
        if summarizer.is_silent {
            return unwritten(&format!("the summarizer, `{by}`, had stopped answering"));
        }
        let call = self.summary_call(outcome);
        let (text, mut recorded) = self.draft(&call, self.turns + 1, self.round)?;
        recorded.is_summary = true;
        let step = self.setup.replay.summary_step(&mut recorded);
        let admitted = [Admitted { call, text, step, recorded }];
        if self.setup.replay.only_summary {
            self.bounds = self.bounds.with_room_up_to(&self.setup.config.safety.limits);
        }
        self.check_room(&admitted)
            .map_err(|limit| Unwritten(format!("there was no room: {}", limit.reason), None))?;
        let flown = self.dispatch(&admitted, self.bounds.for_summary()).await?.swap_remove(0);
        let is_whole = flown.turn.status == Some(Status::Done);
        let reason =
            match (flown.turn.answer().filter(|text| is_whole && !text.trim().is_empty()), flown.error) {
                (Some(text), _) => {
                    return Ok(Summary { by, text: text.into(), reason: None, turn: Some(flown.turn) });
                }
                (None, Some(ActionError::End(Outcome { reason, .. }) | ActionError::App(reason))) => {
                    reason.message
                }
                (None, _) => {
                    format!("`{by}` gave no summary ({})", flown.turn.status.unwrap_or(Status::Skipped))
                }
            };
        Err(Unwritten(reason, Some(Box::new(flown.turn))))
    }
}

impl From<Outcome> for Unwritten {
    fn from(outcome: Outcome) -> Self {
        Self(outcome.reason.message, None)
    }
}
