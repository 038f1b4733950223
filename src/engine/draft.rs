//! Making a script's call into a turn that is ready to be sent.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    call::{Briefing, Call},
    context::Context,
    files::{self, ScreenedFiles},
    prompts::{self, Contents, Quote},
    record::Record,
    replay::ReplayStep,
    seats::Seats,
};
use crate::{
    guard::Cleared,
    ledger::Recorded,
    model::{Attachment, Facts, Outcome, Setting, Turn, TurnState, text::estimate_tokens},
};

/// Keeps what goes into many prompts: the replies that may be quoted, and the files.
pub struct Drafter {
    context: Arc<Context>,
    pub said: Vec<Quote>,
    files: ScreenedFiles,
}

/// The parts of a discussion that sending changes.
pub struct Participants<'a> {
    pub seats: &'a mut Seats,
    pub record: &'a mut Record,
    pub topic: Option<&'a str>,
}

/// A call that has passed the guard, and what is to be done about it.
pub struct Outgoing {
    pub call: Call,
    /// `None` where a replay has the answer, so that nothing is sent.
    pub text: Option<Cleared>,
    pub media: Vec<Attachment>,
    pub step: ReplayStep,
    /// The turn as it was put together, and as the ledger has it. They differ where a run is resumed.
    pub drafted: Turn,
    pub recorded: Recorded,
    /// An estimate for the prompt alone.
    pub own_tokens: u64,
    /// An estimate, with the history where that is sent again.
    pub input_tokens: u64,
}

impl Drafter {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, said: Vec::new(), files: ScreenedFiles::default() }
    }

    /// Puts a call's prompt together and through the guard, with the turn that will carry it.
    pub fn draft(
        &mut self,
        to: &Participants,
        call: Call,
        number: u32,
        round: u32,
    ) -> Result<Outgoing, Outcome> {
        let (context, state) = (&self.context, &to.seats.all[call.seat.0]);
        let (seat, capabilities) = (&state.seat, state.route.capabilities());
        let tells_topic = !state.knows_topic && !matches!(call.briefing, Briefing::Nothing);
        let topic = to
            .topic
            .map(|topic| context.screen("the topic", if tells_topic { topic } else { "" }))
            .transpose()?;
        let instruction = context.screen("the prompt", &call.instruction)?;
        let (enclosed, remarks) = (files::enclose(context, state, &mut self.files)?, &to.record.remarks);
        let contents = Contents {
            topic: topic.as_deref(),
            files: enclosed.parts,
            said: &self.said,
            remarks: &remarks[state.remarks.min(remarks.len())..],
            instruction: &instruction,
        };
        let message = prompts::compose(&call, state, contents);
        let is_summary = matches!(call.briefing, Briefing::Summary { .. });
        let text = match !is_summary && context.replay.has_answer(number) {
            true => None,
            // Each part has passed the guard, but a secret could be made of two.
            false => Some(context.guard.mask_message(&message)?),
        };
        let own_tokens =
            text.as_deref().map_or_else(|| estimate_tokens(&message.to_string()), estimate_tokens);
        let asked = |value: &Option<String>| Setting { requested: value.clone(), observed: None };
        let turn = Turn {
            number,
            attempt: 1,
            round,
            seat: seat.name.clone(),
            app: seat.app.clone(),
            route: seat.route,
            state: TurnState::Sending,
            prompt: text
                .as_ref()
                .filter(|text| !text.notes.is_empty())
                .map_or(message, |text| (**text).into()),
            planned_prompt: None,
            instruction: instruction.to_string(),
            reply: None,
            status: None,
            choice: None,
            problem: None,
            batch: None,
            remarks: remarks.len(),
            access: seat.options.access,
            started_at: Timestamp::now(),
            ended_at: None,
            facts: Facts {
                model: asked(&seat.options.model),
                effort: asked(&seat.options.effort),
                access_enforced: Some(capabilities.enforces_access),
                ..Facts::default()
            },
            notes: topic
                .iter()
                .chain([&instruction])
                .chain(&text)
                .flat_map(|cleared| cleared.notes.clone())
                .chain(enclosed.notes)
                .collect(),
            milestones: Vec::new(),
        };
        let input_tokens = own_tokens + if capabilities.resends_history { state.history_tokens } else { 0 };
        let recorded = Recorded { turn: turn.clone(), is_summary, bookmark: None, given: None };
        Ok(Outgoing {
            call,
            text,
            media: enclosed.media,
            step: ReplayStep::Send,
            drafted: turn,
            recorded,
            own_tokens,
            input_tokens,
        })
    }
}
