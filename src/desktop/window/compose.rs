//! Getting a prompt into the composer, checking that it arrived whole, and sending it.

use std::time::Duration;

use super::chat::{Chat, PATIENCE};
use crate::{
    desktop::{
        Event, WindowResult,
        platform::{Element, Node, Role, Selector, TextForm},
        text_match::{self, Arrival},
    },
    model::Problem,
};

/// No app turns a shorter paste into an attachment.
const LONG_PASTE: usize = 500;
/// How long something other than the exact prompt must stand still before it is taken as the paste's result.
const SETTLED: Duration = Duration::from_millis(400);

/// What became of a paste.
#[derive(Clone, Debug, PartialEq)]
pub enum Pasted {
    Exact,
    /// The editor changed only spacing or markup, and now holds this.
    Reformatted(String),
    /// It became an attachment with these labels.
    Attached(Vec<String>),
    /// The composer holds something else.
    Garbled,
}

impl Chat {
    /// Waits for the composer, which a window that has just been raised or loaded may take a moment to show.
    pub fn await_composer(&self, patience: Duration) -> WindowResult<Option<Element>> {
        self.until(patience, || {
            let composer = self.composer()?;
            if composer.is_none() {
                self.forget();
            }
            Ok(composer)
        })
    }

    /// Pastes into the empty composer. The clipboard is given back only once the text shows, as an app may read it late.
    pub fn paste(&self, text: &str) -> WindowResult<Pasted> {
        self.paste_unless(text, || Ok(false))
    }

    /// As [`Chat::paste`], for a prompt that a quick person may send before the tree has shown it in the composer.
    pub(in crate::desktop) fn paste_unless(
        &self,
        text: &str,
        mut was_sent: impl FnMut() -> WindowResult<bool>,
    ) -> WindowResult<Pasted> {
        let _hold = self.hold()?;
        let missing = || self.misfit("there is no composer", "composer");
        let composer = self.await_composer(PATIENCE)?.ok_or_else(missing)?;
        let may_attach = text.len() >= LONG_PASTE;
        let before = if may_attach { self.beside(&composer.node)? } else { Vec::new() };
        if !self.draft(&composer)?.is_empty() {
            let problem = Problem::new(format!("the composer of `{}` holds a draft", self.name));
            return Err(problem.help("send or clear it first").into());
        }
        self.act(|actor, target| actor.insert(target, &composer.node, text, TextForm::Plain))?;
        let start = self.now();
        let (mut last, mut changed) = (None, start);
        let pasted = self.until(PATIENCE * 2, || {
            let mut now = self.arrival(text)?;
            if now.is_none() && self.since(start) >= SETTLED && was_sent()? {
                return Ok(Some(Pasted::Exact));
            }
            // Searching the page holds it up, so the paste gets a head start.
            if now.is_none() && may_attach && self.since(start) >= SETTLED {
                let new = self.beside(&composer.node)?.into_iter().filter(|label| !before.contains(label));
                now = Some(new.collect::<Vec<_>>()).filter(|labels| !labels.is_empty()).map(Pasted::Attached);
            }
            if now != Some(Pasted::Exact) && self.state()?.1 {
                self.act(|actor, target| actor.show(target))?;
            }
            if now != last {
                (last, changed) = (now.clone(), self.now());
            }
            Ok(now.filter(|now| match now {
                Pasted::Exact => true,
                Pasted::Reformatted(_) => self.since(changed) >= SETTLED / 2,
                Pasted::Attached(_) => self.since(changed) >= SETTLED,
                Pasted::Garbled => self.since(changed) >= SETTLED * 4,
            }))
        })?;
        Ok(pasted.ok_or_else(|| self.misfit("the paste did not show in the composer", "composer"))?)
    }

    /// How the composer's content compares with `text`, or `None` if it is empty.
    fn arrival(&self, text: &str) -> WindowResult<Option<Pasted>> {
        let Some(composer) = self.composer()? else { return Ok(None) };
        let value = self.draft(&composer)?;
        Ok((!value.is_empty()).then(|| match text_match::arrival(text, &value) {
            Arrival::Exact => Pasted::Exact,
            Arrival::Reformatted => Pasted::Reformatted(value),
            Arrival::Different => Pasted::Garbled,
        }))
    }

    /// The labels of whatever could be an attachment.
    fn beside(&self, composer: &Node) -> WindowResult<Vec<String>> {
        let Self { profile, reader, .. } = self;
        if !profile.attachment.is_empty() {
            return Ok(self
                .find(&profile.attachment, None)?
                .into_iter()
                .map(|element| element.name)
                .collect());
        }
        let thread = match self.find(&profile.reply, Some(1))?.pop() {
            Some(reply) => self.path(&reply.node)?,
            None => Vec::new(),
        };
        let mut scopes = Vec::new();
        for pair in self.path(composer)?.windows(2).rev().take(5) {
            let siblings = reader.children(&pair[0])?.into_iter().rev().take(12);
            scopes.extend(siblings.filter(|sibling| *sibling != pair[1] && !thread.contains(sibling)));
            if thread.contains(&pair[0]) || reader.element(&pair[0])?.role == Role::Document {
                break;
            }
        }
        let labelled = Selector::roles(&[Role::Text, Role::Button, Role::Image, Role::Group, Role::Link]);
        let found = reader.find(&scopes, &[labelled], None)?.into_iter();
        Ok(found
            .filter(|element| {
                !element.name.is_empty()
                    && !element.matches_any(&profile.send)
                    && !element.matches_any(&profile.stop)
            })
            .map(|element| element.name)
            .collect())
    }

    /// Sends what [`Chat::paste`] left, if it is still there. An error means that nothing was sent.
    pub fn submit(&self, text: &str, pasted: &Pasted) -> WindowResult<()> {
        let profile = &self.profile;
        let composer = self.composer()?.ok_or_else(|| self.misfit("there is no composer", "composer"))?;
        let patience = match profile.submit_key {
            _ if profile.send.is_empty() || *pasted == Pasted::Garbled => Duration::ZERO,
            Some(_) => PATIENCE / 8,
            None => PATIENCE,
        };
        let send = self.until(patience, || {
            let near =
                self.nearest(&composer.node, &profile.send)?.map(|(_, found)| found).unwrap_or_default();
            Ok(near
                .into_iter()
                .rfind(|send| send.enabled && send.role != Role::Text && !send.matches_any(&profile.stop)))
        })?;
        let expected = Some(pasted.clone()).filter(|pasted| !matches!(pasted, Pasted::Attached(_)));
        if *pasted == Pasted::Garbled || self.arrival(text)? != expected {
            let problem =
                Problem::new(format!("the composer of `{}` does not hold the prompt as written", self.name));
            return Err(problem.help("check the text before you send it").into());
        }
        match (send, profile.submit_key) {
            (Some(send), _) => {
                self.check_stop()?;
                // A press that reports an error may still have gone through. Watching the window will tell.
                if let Err(error) = self.press(&send.node) {
                    self.tell(Event::Progress(format!("pressing Send: {error}")));
                }
                Ok(())
            }
            (None, Some(key)) => self.submit_key(&composer.node, key),
            (None, None) => Err(self.misfit("there is no Send button to press", "send").into()),
        }
    }

    /// Empties the composer. It is only for text that relay has just pasted.
    pub fn clear(&self) -> WindowResult<()> {
        let composer = self.composer()?.ok_or_else(|| self.misfit("there is no composer", "composer"))?;
        let _hold = self.hold()?;
        self.act(|actor, target| actor.clear(target, &composer.node))?;
        let cleared = self.until(PATIENCE, || Ok(self.draft(&composer)?.is_empty().then_some(())))?;
        Ok(cleared.ok_or_else(|| self.misfit("the composer could not be emptied", "composer"))?)
    }

    /// Pastes into a window that shows no composer, and with `submit` presses the profile's key. Says whether it did.
    pub fn paste_blind(&self, text: &str, submit: bool) -> WindowResult<bool> {
        let _hold = self.hold()?;
        self.act(|actor, target| actor.insert_blind(target, text, self.profile.submit_key.filter(|_| submit)))
    }
}
