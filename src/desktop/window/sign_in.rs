//! A tab that shows a sign-in page or a challenge in place of the chat. Only the person deals with those.

use std::time::Duration;

use super::chat::{Chat, PATIENCE};
use crate::{
    desktop::{
        WindowError, WindowResult,
        platform::{Element, Role, Selector},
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
            if self.in_place_of_chat(PATIENCE / 16)?.is_none() {
                self.tell(TurnEvent::CarriesOn);
                return Ok(());
            }
        }
    }

    /// What the tab still shows after `patience`, if that is no chat. A site may pass through another on its way there.
    pub fn in_place_of_chat(&self, patience: Duration) -> WindowResult<Option<String>> {
        let (_hold, start) = (self.hold()?, self.now());
        let nowhere = || "its page has nowhere to write a prompt".to_owned();
        // A page with no text box at all may still be starting up, and so gets longer.
        let shown = self.until(patience * 4, || {
            let instead = match self.text_boxes_without_composer() {
                Err(WindowError::Elsewhere(what)) => what,
                boxes => match boxes? {
                    Some(boxes) if boxes.is_empty() => return Ok(None),
                    // A form for signing in has only fields of one line.
                    Some(boxes) if boxes.iter().all(|found| found.tag == "input") => nowhere(),
                    _ => return Ok(Some(None)),
                },
            };
            Ok((self.since(start) >= patience).then_some(Some(instead)))
        })?;
        Ok(shown.unwrap_or_else(|| Some(nowhere())))
    }

    /// `None` if the composer is there.
    fn text_boxes_without_composer(&self) -> WindowResult<Option<Vec<Element>>> {
        self.composer()?.is_none().then(|| self.find(&[Selector::roles(&[Role::Textbox])], None)).transpose()
    }
}
