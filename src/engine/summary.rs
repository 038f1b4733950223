//! The summary that ends every run.

use super::{
    call::{Briefing, Call, SeatId},
    context::Context,
    digest,
    draft::Participants,
    error::ActionError,
    send::Sender,
    turn_result::TurnResult,
};
use crate::model::{Cause, Ending, Outcome, Problem, Status, Summary, Turn};

/// Who sums up, and the script's instruction for it, if it gave one.
pub struct Summarizer {
    pub seat: SeatId,
    pub instruction: Option<String>,
}

/// Why no seat wrote the summary, and the turn that asked for one, if there was such a turn.
struct Unwritten(Problem, Option<Box<Turn>>);

impl Summarizer {
    /// Gets the summary, or else writes the digest. A stop meanwhile changes the `outcome`.
    pub async fn conclude(
        &self,
        context: &Context,
        sender: &mut Sender,
        to: &mut Participants<'_>,
        mut outcome: Outcome,
    ) -> (Outcome, Option<Summary>) {
        let Unwritten(reason, turn) = match self.ask(context, sender, to, &outcome).await {
            Ok(summary) => return (outcome, Some(summary)),
            Err(unwritten) => unwritten,
        };
        if let Some(stop) = context.check_stop().err().filter(|_| !context.replay.only_summary) {
            outcome = stop;
        }
        match context.report() {
            Ok(report) => {
                let digest = digest::write(&report, &outcome, context.guard.scrub_problem(reason));
                (outcome, Some(Summary { turn: turn.map(|turn| *turn), ..digest }))
            }
            Err(problem) => (Outcome::failed(Cause::Ledger, problem), None),
        }
    }

    async fn ask(
        &self,
        context: &Context,
        sender: &mut Sender,
        to: &mut Participants<'_>,
        outcome: &Outcome,
    ) -> Result<Summary, Unwritten> {
        context.check_stop()?;
        let unwritten = |reason: &str| Err(Unwritten(Problem::new(reason), None));
        if outcome.cause == Some(Cause::Ledger) {
            return unwritten("no prompt is sent that the ledger cannot record");
        }
        if to.seats.all.iter().all(|each| each.history.is_empty()) {
            return unwritten("no seat had answered, so there was nothing to sum up");
        }
        let summarizer = &to.seats.all[self.seat.0];
        let by = summarizer.seat.name.clone();
        if summarizer.is_silent {
            return unwritten(&format!("the summarizer, `{by}`, had stopped answering"));
        }
        // A failed assertion is the script's own result.
        let is_finished = outcome.ending == Ending::Finished || outcome.cause == Some(Cause::Assertion);
        let briefing = Briefing::Summary { is_finished };
        let call = Call::new(self.seat, briefing, self.instruction.as_deref().unwrap_or_default());
        let TurnResult { recorded, error, .. } = sender.send_summary(to, call).await?;
        let turn = recorded.turn;
        let text = turn.answer().filter(|text| turn.status == Some(Status::Done) && !text.trim().is_empty());
        let reason = match (text, error) {
            (Some(text), _) => {
                return Ok(Summary { by, text: text.into(), reason: None, remedy: None, turn: Some(turn) });
            }
            (None, Some(ActionError::End(Outcome { reason, .. }) | ActionError::App(reason))) => {
                reason.message
            }
            (None, _) => format!("`{by}` gave no summary ({})", turn.status.unwrap_or(Status::Skipped)),
        };
        Err(Unwritten(Problem::new(reason), Some(Box::new(turn))))
    }
}

impl From<Outcome> for Unwritten {
    fn from(outcome: Outcome) -> Self {
        Self(outcome.reason, None)
    }
}
