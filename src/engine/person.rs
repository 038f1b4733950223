//! What a run takes from a person outside a turn: inputs, confirmations and approvals.

use super::{ActionError, Discussion, context::TICK, unrecorded};
use crate::model::{Cause, EntryKind, Job, Outcome, Problem, RequestKind, Response, StandIns};

const NOBODY: &str =
    "run it at a terminal, or with --detach and then `relay approve`; --rehearse approves by itself";

impl Discussion {
    /// The value given for `name`. With none and no `default`, the person is asked.
    pub async fn input(&mut self, name: &str, default: Option<&str>) -> Result<Option<String>, ActionError> {
        self.inputs_read.insert(name.into());
        if let Some(value) =
            self.setup.plan.inputs.get(name).filter(|value| name != "topic" || !value.trim().is_empty())
        {
            return Ok(Some(value.clone()));
        }
        let value = match default {
            // The topic is also relay's own to pass on.
            Some(default) if name == "topic" => default.into(),
            Some(_) => return Ok(None),
            None => self.question(format!("{name}:"), "").await?.ok_or_else(|| missing(name))?,
        };
        let masked = self.context.guard.scrub(&value);
        self.context
            .ledger
            .add_input(&self.context.run, name, &masked, masked != value)
            .map_err(unrecorded)?;
        self.setup.plan.inputs.insert(name.into(), value.clone());
        Ok(Some(value))
    }

    /// Warns of each input that the script has not read. Until it has ended, only of those that it never names.
    pub(super) fn warn_of_unused_inputs(&mut self, has_ended: bool) {
        let Job::Script { source, .. } = &self.setup.plan.job else { return };
        for name in self.setup.plan.inputs.keys().filter(|name| *name != "topic") {
            let may_be_read =
                !has_ended && (source.contains(&format!("\"{name}\"")) || source.contains("input(`"));
            if !may_be_read && self.inputs_read.insert(name.clone()) {
                self.context
                    .warn(&format!("--set {name} is unused: the script does not read input(\"{name}\")"));
            }
        }
    }

    /// Warns where a finished script has left given replies over, apart from one for the summary.
    pub(super) fn warn_of_unused_replies(&self) {
        let Some(StandIns::Replies { seats, .. }) = &self.setup.plan.stand_ins else { return };
        for (name, replies) in seats {
            let seat = self.seats.iter().position(|seated| seated.seat.name == *name);
            let needed =
                seat.map_or(0, |seat| self.seats[seat].turns + usize::from(seat == self.summarizer.0.0));
            if replies.len() > needed {
                self.context.warn(&format!(
                    "--replies has {} for `{name}`, and the run needs {needed}",
                    replies.len()
                ));
            }
        }
    }

    /// A yes or no from the terminal. `None` if nobody is there.
    pub(super) async fn confirm(&self, question: String) -> Result<Option<bool>, Outcome> {
        Ok(self.question(question, "yn").await?.map(|key| key == "y"))
    }

    async fn question(&self, text: String, keys: &'static str) -> Result<Option<String>, Outcome> {
        let _wait = self.context.clock.wait();
        let asked = self.context.front.ask(self.context.guard.scrub(&text), keys);
        let answer = self.patiently(self.within_wait(asked)).await??;
        self.context.check_stop().map(|()| answer)
    }

    async fn within_wait<T>(&self, answer: impl Future<Output = T>) -> Result<T, Outcome> {
        tokio::pin!(answer);
        loop {
            match tokio::time::timeout(TICK, &mut answer).await {
                Ok(answer) => return Ok(answer),
                Err(_) => self.bounds.check_wait(self.context.clock.spent())?,
            }
        }
    }

    pub async fn approve(&mut self, question: &str) -> Result<bool, ActionError> {
        let question = self.entry_text(question)?;
        self.approvals += 1;
        let approved = match &self.setup.plan.stand_ins {
            Some(StandIns::Rehearsal) => true,
            Some(StandIns::Replies { approvals, .. }) => {
                *approvals.get(self.approvals - 1).ok_or_else(|| {
                    let problem = Problem::new("the answers given for `approve` have run out");
                    Outcome::failed(Cause::App, problem.help("add another to the --replies file"))
                })?
            }
            None => self.approval(&format!("approval {}", self.approvals), &question).await?,
        };
        self.enter(EntryKind::Approval { question, approved })?;
        Ok(approved)
    }

    /// Waits for a person's yes or no about `subject`, unless the ledger has it already.
    pub(super) async fn approval(&mut self, subject: &str, question: &str) -> Result<bool, ActionError> {
        let context = self.context.clone();
        let answer = || {
            let answered = context.ledger.answer_about(&context.run, subject).map_err(unrecorded)?;
            Ok::<_, Outcome>(answered.map(|answered| answered.response == Response::Approved(true)))
        };
        if let Some(approved) = answer()? {
            return Ok(approved);
        }
        self.setup.replay.check_may_go_on()?;
        if !self.has_audience() {
            let problem = Problem::new(format!("there is nobody to approve: {question}")).help(NOBODY);
            return Err(Outcome::failed(Cause::App, problem).into());
        }
        self.begin()?;
        let _request = context.request(subject, RequestKind::Approve, question, None)?;
        let answered = async {
            loop {
                match answer().transpose() {
                    Some(answer) => return answer,
                    None => tokio::time::sleep(TICK).await,
                }
            }
        };
        Ok(self.patiently(self.within_wait(answered)).await???)
    }
}

fn missing(name: &str) -> ActionError {
    let help = match name {
        "topic" => "give it after the script: relay run SCRIPT \"your topic\"".into(),
        _ => format!("give it with --set {name}=VALUE, or --set {name}=@FILE"),
    };
    ActionError::Refusal(Problem::new(format!("the script needs the input `{name}`")).help(help))
}
