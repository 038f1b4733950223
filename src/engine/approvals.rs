//! A person's yes or no, from the terminal or from another process.

use std::sync::Arc;

use super::{context::Context, error::ActionError, record::Record};
use crate::model::{Cause, EntryKind, Outcome, Problem, RequestKind, Response, StandIns};

const NOBODY: &str =
    "run it at a terminal, or with --detach and then `relay approve`; --rehearse approves by itself";

/// The approvals that a script asks for.
#[derive(Default)]
pub struct Approvals {
    asked: usize,
}

impl Approvals {
    pub async fn ask(
        &mut self,
        context: &Arc<Context>,
        record: &mut Record,
        question: &str,
    ) -> Result<bool, ActionError> {
        let question = record.entry_text(question)?;
        self.asked += 1;
        let approved = match &context.plan.stand_ins {
            Some(StandIns::Rehearsal) => true,
            Some(StandIns::Replies { approvals, .. }) => *approvals.get(self.asked - 1).ok_or_else(|| {
                let problem = Problem::new("the answers given for `approve` have run out");
                Outcome::failed(Cause::App, problem.help("add another to the --replies file"))
            })?,
            None => obtain(context, record, &format!("approval {}", self.asked), &question).await?,
        };
        record.enter(EntryKind::Approval { question, approved })?;
        Ok(approved)
    }
}

/// Waits for a person's yes or no about `subject`, unless the ledger has it already.
pub async fn obtain(
    context: &Arc<Context>,
    record: &mut Record,
    subject: &str,
    question: &str,
) -> Result<bool, ActionError> {
    let answer = || {
        let answered = context
            .ledger
            .answer_about(&context.run, subject)
            .map_err(|problem| context.write_failed(problem))?;
        Ok::<_, Outcome>(answered.map(|answered| answered.response == Response::Approved(true)))
    };
    if let Some(approved) = answer()? {
        return Ok(approved);
    }
    context.replay.check_may_send()?;
    if !context.has_audience() {
        let problem = Problem::new(format!("there is nobody to approve: {question}")).help(NOBODY);
        return Err(Outcome::failed(Cause::App, problem).into());
    }
    record.begin()?;
    let _request = context.request(subject, RequestKind::Approve, question, None)?;
    let look = || context.check_may_wait().and_then(|()| answer()).transpose();
    Ok(context.wait(std::future::pending(), look).await?)
}
