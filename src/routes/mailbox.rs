//! A live conversation takes a seat by fetching its prompt as mail, and sending a reply that names it.

use async_trait::async_trait;

use super::route::{Capabilities, Delivery, Prompt, Route, Seating, WholeReply};
use crate::{
    config::app::mailbox::MailboxSettings,
    ledger::Ledger,
    mailbox::{ClientName, Mailbox, PromptProgress},
    model::{Failure, Problem, TurnEvent},
};

struct MailboxRoute {
    client: ClientName,
    run: String,
    ledger: Ledger,
    mailbox: Mailbox,
    /// The attempt whose prompt has no reply yet.
    open_turn: Option<String>,
}

pub(super) fn open(settings: &MailboxSettings, seating: Seating) -> Result<Box<dyn Route>, Problem> {
    let Seating { run, ledger, .. } = seating;
    let mailbox = Mailbox::new(ledger.clone());
    Ok(Box::new(MailboxRoute { client: settings.client.clone(), run, ledger, mailbox, open_turn: None }))
}

#[async_trait]
impl Route for MailboxRoute {
    fn capabilities(&self) -> Capabilities {
        Capabilities { outlives: true, ..Capabilities::default() }
    }

    async fn ready(&mut self) -> Result<String, Problem> {
        let unread = self.mailbox.status(Some(&self.client))?.unread;
        let doubt = self.mailbox.doubt(&self.client)?.map(|doubt| format!("; {doubt}")).unwrap_or_default();
        Ok(format!("the mailbox of `{}`, with {unread} unread{doubt}", self.client))
    }

    async fn deliver(&mut self, prompt: &Prompt<'_>) -> Result<Delivery, Failure> {
        if prompt.watch.stopped() {
            return Err(Failure::Stopped);
        }
        self.mailbox.ask(&self.client, &self.run, &prompt.id, prompt.text).map_err(Failure::NotSent)?;
        self.open_turn = Some(prompt.id.clone());
        Ok(Delivery::Sent)
    }

    async fn reply(&mut self, prompt: &Prompt<'_>) -> Result<WholeReply, Failure> {
        self.open_turn = Some(prompt.id.clone());
        prompt.watch.signal(TurnEvent::Progress(format!("waiting for `{}` to fetch its mail", self.client)));
        let mut seen = self.ledger.version().map_err(Failure::Unknown)?;
        let mut fetched = false;
        loop {
            match self.mailbox.progress(&self.run, &prompt.id).map_err(Failure::Unknown)? {
                Some(PromptProgress::Answered { text, notes }) => {
                    self.open_turn = None;
                    notes.into_iter().for_each(|note| prompt.watch.signal(TurnEvent::Note(note)));
                    return Ok(WholeReply { text, ..WholeReply::default() });
                }
                Some(PromptProgress::Fetched) if !fetched => {
                    fetched = true;
                    prompt.watch.signal(TurnEvent::Milestone("fetched".into()));
                    prompt.watch.signal(TurnEvent::Progress(format!("`{}` has the prompt", self.client)));
                }
                Some(PromptProgress::Fetched | PromptProgress::Waiting) => {}
                Some(PromptProgress::TakenBack) => {
                    self.open_turn = None;
                    return Err(Failure::NotSent(Problem::new(
                        "the prompt was taken back before it was fetched",
                    )));
                }
                None => {
                    return Err(Failure::Unknown(Problem::new("the prompt is not in the mailbox")));
                }
            }
            seen = self.ledger.changed(seen).await.map_err(Failure::Unknown)?;
        }
    }

    async fn cancel(&mut self) -> Option<String> {
        match self.mailbox.take_back(&self.run, &self.open_turn.take()?) {
            Ok(true) => None,
            Ok(false) => {
                Some(format!("`{}` has fetched the prompt, and may still be working on it", self.client))
            }
            Err(problem) => {
                Some(format!("the prompt is still in the mailbox of `{}`: {problem}", self.client))
            }
        }
    }
}
