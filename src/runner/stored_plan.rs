//! A plan as the ledger may hold it: with no confirm token and no secret.

use crate::{
    engine::RunGuard,
    model::{Job, Plan, Problem, Scripted, StandIns, text},
};

/// If the run is stopped or runs out of time meanwhile, the texts that the guard has not read yet are left out.
pub fn stored_plan(plan: &Plan, guard: &RunGuard) -> Result<Plan, Problem> {
    let mut plan = Plan { asked_at: None, confirm_token: None, trace: None, ..plan.clone() };
    let mut texts: Vec<&mut String> = Vec::new();
    let mut history = &mut [][..];
    match &mut plan.job {
        Job::Script { .. } if plan.is_shipped => {}
        Job::Script { source: text, .. } | Job::FollowUp { text, .. } => texts.push(text),
        Job::Send(send) => {
            send.entry = None;
            texts.extend([&mut send.text].into_iter().chain(&mut send.options.role));
            history = &mut send.history;
        }
    }
    texts.extend(plan.inputs.values_mut());
    let mut all = texts.iter().map(|text| &**text).chain(history.iter().map(|earlier| &earlier.reply));
    if all.any(|text| text.len() as u64 > text::INPUT_BYTES) {
        let message = format!("an input is larger than the limit of {}", text::size(text::INPUT_BYTES));
        return Err(Problem::new(message).help("shorten it, or split it"));
    }

    let mut masker = Masker { guard, bytes: 0, has_masked: false, has_left_out: false };
    texts.into_iter().for_each(|text| *text = masker.mask(text));
    for earlier in history {
        earlier.prompt = masker.mask(&earlier.prompt.to_string()).into();
        earlier.reply = masker.mask(&earlier.reply);
    }
    for file in &mut plan.files {
        file.about.name = masker.mask(&file.about.name);
        if file.is_text() {
            file.content = masker.mask(&file.content).into();
        }
    }
    // A run would mask a stand-in's reply too, so one that is masked here changes nothing for a resumed run.
    plan.is_masked |= masker.has_masked;
    if let Some(StandIns::Replies { seats, .. }) = &mut plan.stand_ins {
        for Scripted { text, error, partial, instruction, .. } in seats.values_mut().flatten() {
            let texts = [text].into_iter().chain(error).chain(partial).chain(instruction);
            texts.for_each(|text| *text = masker.mask(text));
        }
    }
    plan.is_incomplete = masker.has_left_out;
    Ok(plan)
}

struct Masker<'a> {
    guard: &'a RunGuard,
    /// How much it has been given so far.
    bytes: usize,
    has_masked: bool,
    has_left_out: bool,
}

impl Masker<'_> {
    fn mask(&mut self, text: &str) -> String {
        self.bytes += text.len();
        // A short plan is stored whole even after a stop, so that its run can be resumed.
        let masked = if self.bytes <= RunGuard::QUICK_BYTES {
            self.guard.scrub(text)
        } else if let Ok(masked) = self.guard.mask("", text) {
            String::from(&*masked)
        } else {
            self.has_left_out = true;
            RunGuard::LEFT_OUT.into()
        };
        self.has_masked |= masked != text;
        masked
    }
}
