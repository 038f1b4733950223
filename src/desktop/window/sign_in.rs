//! A tab that shows a sign-in page or a challenge in place of the chat. Only the person deals with those.

use std::time::Duration;

use super::chat::{Chat, PATIENCE};
use crate::{
    desktop::{
        WindowError, WindowResult,
        platform::{Role, Selector},
    },
    model::TurnEvent,
};

/// How long the page is left alone while its title stays the same. A challenge may start over when it is read.
const LEFT_ALONE: Duration = Duration::from_secs(10);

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
            let title = self.state()?.0.title;
            self.until(LEFT_ALONE, || {
                self.raise_if_asked()?;
                Ok((self.state()?.0.title != title).then_some(()))
            })?;
            if self.in_place_of_chat(PATIENCE / 4)?.is_none() {
                self.tell(TurnEvent::CarriesOn);
                return Ok(());
            }
        }
    }

    /// What the tab still shows after `patience`, if that is no chat. A site may pass through another on its way there.
    pub fn in_place_of_chat(&self, patience: Duration) -> WindowResult<Option<String>> {
        let (_hold, mut elsewhere) = (self.hold()?, None);
        let shows_chat = || {
            // A form for signing in has only fields of one line.
            let has_room = || {
                Ok(self
                    .find(&[Selector::roles(&[Role::Textbox])], None)?
                    .iter()
                    .any(|found| found.tag != "input"))
            };
            if self.composer()?.is_some() { Ok(true) } else { has_room() }
        };
        let shown = self.until(patience, || {
            elsewhere = None;
            match shows_chat() {
                Err(WindowError::Elsewhere(what)) => elsewhere = Some(what),
                shows => return Ok(shows?.then_some(())),
            }
            Ok(None)
        })?;
        Ok(shown.is_none().then(|| elsewhere.unwrap_or("its page has nowhere to write a prompt".into())))
    }
}
