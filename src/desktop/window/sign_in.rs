//! A tab that shows a sign-in page or a challenge in place of the chat. Only the person deals with those.

use std::time::Duration;

use super::chat::{Chat, PATIENCE};
use crate::{
    config::app::desktop::Desktop,
    desktop::{
        WindowError, WindowResult,
        platform::{Role, Selector},
    },
    model::TurnEvent,
};

/// How long the page is left alone while its title stays the same. A challenge may start over when it is read.
const LEFT_ALONE: Duration = Duration::from_secs(10);

const NOWHERE: &str = "its page has nowhere to write a prompt";

enum PageKind {
    Chat,
    /// A chat that would take the prompt without the person's account.
    ForGuests,
    /// It has only fields of one line, as for signing in.
    Form,
    /// It has no text box, as a challenge or a page that is starting up.
    Blank,
}

impl Chat {
    /// Returns once the tab shows a chat, whether or not the profile fits it.
    pub fn await_sign_in(&self) -> WindowResult<()> {
        let Some(what) = self.in_place_of_chat(PATIENCE)? else { return Ok(()) };
        self.tell(TurnEvent::NeedsPerson(format!(
            "`{}` is not ready: {what}. Sign in or answer what it asks in {}, and relay will go on.",
            self.name,
            self.place()
        )));
        loop {
            self.actor.stand_back(&self.window)?;
            let title = self.window_now()?.title;
            self.within(LEFT_ALONE, || {
                self.raise_if_asked()?;
                Ok(self.window_now()?.title != title)
            })?;
            if self.in_place_of_chat(PATIENCE / 16)?.is_none() {
                self.tell(TurnEvent::CarriesOn);
                return Ok(());
            }
        }
    }

    /// What the tab still shows after `patience`, if that is no chat. A site may pass through another on its way there.
    pub fn in_place_of_chat(&self, patience: Duration) -> WindowResult<Option<String>> {
        let (_hold, start) = (self.hold()?, self.now());
        // A page with no text box at all may still be starting up, and so gets longer.
        let shown = self.until(patience * 4, || {
            let instead = match self.page_kind() {
                Ok(PageKind::Chat) => return Ok(Some(None)),
                Ok(PageKind::Blank) => {
                    return self.pause((self.since(start) / 2).min(patience / 2)).map(|()| None);
                }
                Ok(PageKind::Form) => NOWHERE.into(),
                Ok(PageKind::ForGuests) => "you are not signed in".into(),
                Err(WindowError::Elsewhere(what)) => what,
                Err(error) => return Err(error),
            };
            Ok((self.since(start) >= patience).then_some(Some(instead)))
        })?;
        Ok(shown.unwrap_or(Some(NOWHERE.into())))
    }

    fn page_kind(&self) -> WindowResult<PageKind> {
        let Desktop { signed_out, reply, .. } = &self.profile;
        // A reply may hold a link with any words.
        if !signed_out.is_empty() && !self.shows(reply)? && self.shows(signed_out)? {
            return Ok(PageKind::ForGuests);
        }
        if self.composer()?.is_some() {
            return Ok(PageKind::Chat);
        }
        Ok(match &self.find(&[Selector::roles(&[Role::Textbox])], None)?[..] {
            [] => PageKind::Blank,
            boxes if boxes.iter().all(|found| found.tag == "input") => PageKind::Form,
            _ => PageKind::Chat,
        })
    }
}
