//! What a run records besides its turns: its transcript on the disk, and its notes, votes and notices.

use std::sync::Arc;

use super::{context::Context, error::ActionError, frontend::RunEvent, transcript_file::TranscriptFile};
use crate::model::{Ending, Entry, EntryKind, Outcome, Problem, Turn, text};

const MOST_ENTRIES: u32 = 1000;
const MOST_ENTRY_BYTES: usize = 4 << 20;

pub struct Record {
    context: Arc<Context>,
    /// `None` until the run has begun.
    transcript: Option<TranscriptFile>,
    /// How many turns the script has had.
    pub turns: u32,
    /// Whether the script has done anything that the ledger did not have already.
    pub has_news: bool,
    /// As far as they have been read from the ledger.
    pub remarks: Vec<Arc<str>>,
    entries: u32,
    entry_bytes: usize,
}

impl Record {
    pub fn new(context: Arc<Context>) -> Self {
        Self {
            context,
            transcript: None,
            turns: 0,
            has_news: false,
            remarks: Vec::new(),
            entries: 0,
            entry_bytes: 0,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.transcript.is_some()
    }

    /// The last moment at which the run can be refused: its seats are filled, and nothing has been sent.
    pub fn begin(&mut self) -> Result<(), ActionError> {
        if self.has_begun() {
            return Ok(());
        }
        self.transcript = Some(TranscriptFile::open(&self.context).map_err(ActionError::BadArgument)?);
        if self.context.plan.is_masked {
            self.notice(
                "The run was resumed from its stored script and inputs, in which a secret is masked.",
            )?;
        }
        self.context.front.show(RunEvent::Begun { run: self.context.run.clone() });
        Ok(())
    }

    /// Takes in the remarks that other processes have added since the last call.
    pub fn read_remarks(&mut self) -> Result<(), Outcome> {
        let context = &self.context;
        for entry in context
            .ledger
            .remarks(&context.run, self.remarks.len())
            .map_err(|problem| context.write_failed(problem))?
        {
            let EntryKind::Remark { text } = &entry.kind else { continue };
            self.remarks.push(text.as_str().into());
            // A transcript that is opened later starts with all that the ledger has.
            if let Some(transcript) = &mut self.transcript {
                transcript.add_entry(&entry);
                context.front.show(RunEvent::Entry(entry.kind));
            }
        }
        Ok(())
    }

    pub fn add_turn(&mut self, turn: &Turn) {
        self.has_news = true;
        self.transcript.iter_mut().for_each(|transcript| transcript.add_turn(turn));
    }

    /// A script's words as the record may hold them: without secrets, and within the limit.
    pub fn entry_text(&mut self, text: &str) -> Result<String, Outcome> {
        self.entry_bytes += text.len();
        if self.entries >= MOST_ENTRIES || self.entry_bytes > MOST_ENTRY_BYTES {
            let size = text::size(MOST_ENTRY_BYTES as u64);
            let message = format!(
                "the script passed the limit of {MOST_ENTRIES} notes, votes and approvals, or {size}"
            );
            return Err(Outcome::new(Ending::Limit, Problem::new(message)));
        }
        Ok(self.context.guard.mask("", text)?.to_string())
    }

    /// Records something that the script did. A replay does not record it again.
    pub fn enter(&mut self, kind: EntryKind) -> Result<(), ActionError> {
        self.entries += 1;
        Ok(self.record(Some(self.entries), kind, true)?)
    }

    /// Records something that relay has to say.
    pub fn notice(&mut self, text: &str) -> Result<(), Outcome> {
        self.record(None, EntryKind::Notice { text: self.context.guard.scrub(text) }, true)
    }

    /// As [`Record::notice`], for what the person has just read in a question.
    pub fn notice_unshown(&mut self, text: &str) -> Result<(), Outcome> {
        self.record(None, EntryKind::Notice { text: self.context.guard.scrub(text) }, false)
    }

    fn record(&mut self, position: Option<u32>, kind: EntryKind, is_shown: bool) -> Result<(), Outcome> {
        let entry = Entry { after: self.turns, kind };
        let saved = self.context.save_entry(position, &entry);
        if saved != Ok(false) {
            self.has_news |= position.is_some();
            self.transcript.iter_mut().for_each(|transcript| transcript.add_entry(&entry));
            if is_shown {
                self.context.front.show(RunEvent::Entry(entry.kind));
            }
        }
        saved.map(drop)
    }
}
