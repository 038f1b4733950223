//! Getting a prompt into the composer, checking that it arrived whole, and sending it.

use std::time::{Duration, Instant};

use super::chat::{Chat, PATIENCE};
use crate::{
    config::app::desktop::Accept,
    desktop::{
        WindowError, WindowResult,
        platform::{Element, ElementAction, Role, TextForm},
        text_match::{self, PasteChange},
    },
    model::{Problem, TurnEvent},
};

/// No app turns a shorter paste into an attachment.
const LONG_PASTE: usize = 500;
/// How long something other than the exact prompt must stand still before it is taken as the paste's result.
const SETTLED: Duration = Duration::from_millis(400);

/// What became of a paste.
#[derive(Clone, Debug, PartialEq)]
pub enum Pasted {
    Exact,
    /// The editor changed only what the profile accepts, and now holds this.
    Reformatted(String),
    /// It became an attachment with these labels.
    Attached(Vec<String>),
    /// The composer holds something else.
    Garbled,
}

/// What is to be seen of a paste.
#[derive(Clone, PartialEq)]
struct ComposerContent {
    paste_change: PasteChange,
    held: String,
    attachments: Vec<String>,
}

impl ComposerContent {
    /// For a text that became attachments with these labels, or with none was sent.
    fn gone(attachments: Vec<String>) -> Self {
        Self { paste_change: PasteChange::Exact, held: String::new(), attachments }
    }

    /// How long it must stand still to count as the paste's result.
    fn settling_time(&self) -> Duration {
        match self.paste_change {
            _ if !self.attachments.is_empty() => SETTLED,
            PasteChange::Exact => Duration::ZERO,
            PasteChange::Different => SETTLED * 4,
            _ => SETTLED / 2,
        }
    }
}

impl Chat {
    /// Waits for the composer, which a window that has just been raised or loaded may take a moment to show.
    pub fn await_composer(&self, patience: Duration) -> WindowResult<Option<Element>> {
        self.until(patience, || {
            let composer = self.composer()?;
            if composer.is_none() {
                self.forget_elements();
            }
            Ok(composer)
        })
    }

    /// Pastes into the empty composer. The clipboard is given back only once the text shows, as an app may read it late.
    pub fn paste(&self, text: &str) -> WindowResult<Pasted> {
        self.paste_unless(text, || Ok(false))
    }

    /// As [`Chat::paste`], for a prompt that a quick person may send before the tree has shown it in the composer.
    ///
    /// If the editor changes the text, it is offered in the other form, and the better one is used from then on.
    pub(in crate::desktop) fn paste_unless(
        &self,
        text: &str,
        mut was_sent: impl FnMut() -> WindowResult<bool>,
    ) -> WindowResult<Pasted> {
        let (_hold, start) = (self.hold()?, self.now());
        let (form, tolerated) = self.text_form.get().unwrap_or((TextForm::Plain, PasteChange::Exact));
        let other = if form == TextForm::Plain { TextForm::Paragraphs } else { TextForm::Plain };
        let first = self.insert(text, form, &mut was_sent)?;
        if first.paste_change <= tolerated || !self.take_back(text, start)? {
            return Ok(self.verdict(first));
        }
        let mut best = (other, self.insert(text, other, &mut was_sent)?);
        if best.1.paste_change > first.paste_change && self.take_back(text, start)? {
            best = (form, self.insert(text, form, &mut was_sent)?);
        }
        // Where neither form keeps blank lines, losing them is no reason to try again.
        self.text_form.set(Some((best.0, best.1.paste_change.min(PasteChange::BlankLines))));
        Ok(self.verdict(best.1))
    }

    /// Empties the composer, unless the person has had a hand in what it holds. Says whether it did.
    fn take_back(&self, text: &str, pasted_at: Instant) -> WindowResult<bool> {
        let is_ours = self.content(text)?.is_some_and(|now| text_match::adds_nothing(text, &now.held))
            && !self.used_within(self.since(pasted_at))?;
        if is_ours {
            self.clear()?;
        }
        Ok(is_ours)
    }

    fn insert(
        &self,
        text: &str,
        form: TextForm,
        was_sent: &mut dyn FnMut() -> WindowResult<bool>,
    ) -> WindowResult<ComposerContent> {
        let missing = || self.profile_problem("there is no composer", "composer");
        let composer = self.await_composer(PATIENCE)?.ok_or_else(missing)?;
        let may_attach = text.len() >= LONG_PASTE;
        let labels = || {
            self.beside(&composer.node)
                .map(|found| found.into_iter().map(|element| element.name).collect::<Vec<_>>())
        };
        let before = if may_attach { labels()? } else { Vec::new() };
        if !self.draft(&composer)?.is_empty() {
            let problem = Problem::new(format!("the composer of `{}` holds a draft", self.name));
            return Err(problem.help("send or clear it first").into());
        }
        let start = self.now();
        self.act(&composer.node, ElementAction::Insert(text, form))?;
        let (mut last, mut changed) = (None, self.now());
        let content = self.until(PATIENCE * 2, || {
            let mut now = self.content(text)?;
            // Searching the page holds it up, so the paste gets a head start.
            if now.is_none() && self.since(start) >= SETTLED {
                if was_sent()? {
                    return Ok(Some(ComposerContent::gone(Vec::new())));
                }
                if may_attach {
                    let mut labels = labels()?;
                    labels.retain(|label| !before.contains(label));
                    now = (!labels.is_empty()).then(|| ComposerContent::gone(labels));
                }
            }
            if now != last {
                (last, changed) = (now.clone(), self.now());
            }
            let settled = now.filter(|now| self.since(changed) >= now.settling_time());
            if settled.is_none() && self.window_now()?.hidden {
                self.show()?;
            }
            Ok(settled)
        })?;
        Ok(content
            .ok_or_else(|| self.profile_problem("the paste did not show in the composer", "composer"))?)
    }

    /// What the composer holds of `text`, or `None` if it is empty.
    fn content(&self, text: &str) -> WindowResult<Option<ComposerContent>> {
        let Some(composer) = self.composer()? else { return Ok(None) };
        let held = self.draft(&composer)?;
        let paste_change = text_match::paste_change(text, &held);
        Ok((!held.is_empty()).then(|| ComposerContent { paste_change, held, attachments: Vec::new() }))
    }

    fn verdict(&self, content: ComposerContent) -> Pasted {
        let accepted = match self.profile.accept {
            Accept::BlankLines => PasteChange::BlankLines,
            Accept::Spacing => PasteChange::Spacing,
            Accept::Markup => PasteChange::Markup,
        };
        match content.paste_change {
            _ if !content.attachments.is_empty() => Pasted::Attached(content.attachments),
            PasteChange::Exact => Pasted::Exact,
            paste_change if paste_change <= accepted => Pasted::Reformatted(content.held),
            _ => Pasted::Garbled,
        }
    }

    /// Sends what [`Chat::paste`] left, if it is still there. An error means that nothing was sent.
    pub fn submit(&self, text: &str, pasted: &Pasted) -> WindowResult<()> {
        let profile = &self.profile;
        let composer = self.needed_composer()?;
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
                .rfind(|send| !send.disabled && send.role != Role::Text && !send.matches_any(&profile.stop)))
        })?;
        self.confirm(text, pasted)?;
        match (send, profile.submit_key) {
            (Some(send), _) => {
                self.check_stop()?;
                // A press that reports an error may still have gone through. Watching the window will tell.
                if let Err(error) = self.actor.press(&send.node) {
                    self.tell(TurnEvent::Progress(format!("pressing Send: {error}")));
                }
                Ok(())
            }
            (None, Some(key)) => self.act(&composer.node, ElementAction::Submit(key)),
            (None, None) => Err(self.profile_problem("there is no Send button to press", "send").into()),
        }
    }

    /// Checks that the composer still holds what was pasted. The tree lags behind the keyboard, so while the person
    /// is at work in the window, this waits for them to rest.
    fn confirm(&self, text: &str, pasted: &Pasted) -> WindowResult<()> {
        const REST: Duration = Duration::from_millis(700);
        let name = &self.name;
        let at_rest = self.until(PATIENCE * 2, || {
            let start = self.now();
            let content = self.content(text)?;
            Ok((!self.used_within(REST + self.since(start))?).then_some(content))
        })?;
        let Some(content) = at_rest else {
            return Err(WindowError::new(
                format!("you are at work in the window of `{name}`"),
                "send it yourself",
            ));
        };
        let change = content.as_ref().map(|content| content.paste_change);
        let expected = Some(pasted).filter(|pasted| !matches!(pasted, Pasted::Attached(_)));
        if *pasted != Pasted::Garbled && content.map(|content| self.verdict(content)).as_ref() == expected {
            return Ok(());
        }
        let cause = format!("the composer of `{name}` does not hold the prompt as written");
        let (what, key) = match change {
            Some(PasteChange::Spacing) => ("indents, line breaks or spaces", "spacing"),
            Some(PasteChange::Markup) => ("Markdown marks", "markup"),
            _ => return Err(WindowError::new(cause, "check the text before you send it")),
        };
        Err(WindowError::new(
            format!("{cause}: its editor changed {what}"),
            format!(
                "check the text before you send it, or allow this with `\"accept\": \"{key}\"` in apps.json"
            ),
        ))
    }

    /// Empties the composer. It is only for text that relay has just pasted.
    pub fn clear(&self) -> WindowResult<()> {
        let composer = self.needed_composer()?;
        let _hold = self.hold()?;
        self.act(&composer.node, ElementAction::Clear)?;
        let cleared = self.until(PATIENCE, || Ok(self.draft(&composer)?.is_empty().then_some(())))?;
        Ok(cleared.ok_or_else(|| self.profile_problem("the composer could not be emptied", "composer"))?)
    }

    /// Pastes into a window that shows no composer, and with `submit` presses the profile's key. Says whether it did.
    pub fn paste_blind(&self, text: &str, submit: bool) -> WindowResult<bool> {
        let _hold = self.hold()?;
        self.with_target(|target| {
            self.actor.insert_blind(target, text, self.profile.submit_key.filter(|_| submit))
        })
    }
}
