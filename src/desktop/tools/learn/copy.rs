//! Finding the button that copies a reply, by pressing it. Its neighbours may delete, share or rate, so a button is
//! pressed only if something says that it copies, or it is the reply's only one.

use std::time::Duration;

use super::{
    flat_tree::{self, FlatTree},
    layout::{ProbeReply, ReplyLayout},
    naming::{self, COPY},
    options::LearnOptions,
};
use crate::{
    config::app::desktop::Selectors,
    desktop::{
        Chat, Hold, WindowError, WindowResult,
        platform::{Element, Role, Tree},
        thread::{reply::ShownMessage, section},
        turn::copy::{Copied, copy_message},
    },
    model::TurnEvent,
};

/// How long an app takes to show buttons or a tip for what the pointer rests on.
const HOVER: Duration = Duration::from_millis(1200);
const POINTING: Duration = Duration::from_secs(30);

/// The selector for `copy`, which is empty if no button gave the reply.
pub fn learn(
    chat: &Chat,
    options: &LearnOptions,
    layout: &ReplyLayout,
    probe: &ProbeReply,
) -> WindowResult<Selectors> {
    let message = probe.read(&layout.profile).and_then(|mut parts| parts.pop()).ok_or(WindowError::Gone)?;
    let hold = chat.hold()?;
    let search = CopySearch { chat, hold, message, probe, known: &options.known.copy };
    if let Some(selectors) = search.press_worded(probe.page)? {
        return Ok(selectors);
    }
    chat.hover(&search.hold, &search.message)?;
    Ok(search.under_pointer(options.attended)?.unwrap_or_default())
}

struct CopySearch<'a> {
    chat: &'a Chat,
    hold: Hold,
    message: Tree,
    probe: &'a ProbeReply<'a>,
    known: &'a Selectors,
}

impl CopySearch<'_> {
    fn under_pointer(&self, attended: bool) -> WindowResult<Option<Selectors>> {
        self.chat.pause(HOVER / 2)?;
        let page = &FlatTree::take(self.chat)?;
        if page.elements.len() != self.probe.page.elements.len()
            && let Some(selectors) = self.press_worded(page)?
        {
            return Ok(Some(selectors));
        }
        let last_run = self.place_on(page, self.probe.runs[self.probe.runs.len() - 1]);
        let mut buttons = self.around(page);
        buttons.retain(|place| page.elements[*place].role == Role::Button && Some(*place) > last_run);
        let count = buttons.len();
        buttons.retain(|place| !page.elements[*place].name.chars().any(char::is_alphabetic));
        for place in &buttons {
            if (count == 1 || self.has_tip(page, *place)?)
                && let Some(selectors) = self.press(page, *place)?
            {
                return Ok(Some(selectors));
            }
        }
        if attended && count > 1 && !buttons.is_empty() { self.ask(page, &buttons) } else { Ok(None) }
    }

    /// Where an element of the probe's page is on `page`.
    fn place_on(&self, page: &FlatTree, place: usize) -> Option<usize> {
        page.place(&self.probe.page.elements.get(place)?.node)
    }

    /// What lies in the reply or after it, and not beside the composer or on a code block.
    fn around(&self, page: &FlatTree) -> Vec<usize> {
        let Some(start) = page.place(&self.message.element.node) else { return Vec::new() };
        let composer = self.place_on(page, self.probe.end);
        let fork = composer.map(|composer| page.fork(start, composer));
        let branch = composer
            .and_then(|composer| page.ancestors(composer).take_while(|above| Some(*above) != fork).last());
        let is_own = |place: &usize| {
            let element = &page.elements[*place];
            self.probe.is_new(element) && !section::is_on_code(&self.message, element)
        };
        (start..branch.or(composer).unwrap_or(page.elements.len())).filter(is_own).collect()
    }

    fn press_worded(&self, page: &FlatTree) -> WindowResult<Option<Selectors>> {
        let is_worded = |place: &usize| {
            let element = &page.elements[*place];
            let is_icon = !page.span(*place).any(|inner| page.is_run(inner))
                && !page.is_within(*place, |above| above.role == Role::Button);
            match element.role {
                Role::Button => page.mentions(*place, COPY) || element.matches_any(self.known),
                Role::Group | Role::Image | Role::Other => is_icon && naming::mentions(element, COPY),
                _ => false,
            }
        };
        for place in self.around(page).into_iter().rev().filter(is_worded).take(4) {
            if let Some(selectors) = self.press(page, place)? {
                return Ok(Some(selectors));
            }
        }
        Ok(None)
    }

    /// Whether resting the pointer on the button shows a tip that says it copies.
    fn has_tip(&self, page: &FlatTree, place: usize) -> WindowResult<bool> {
        let chat = self.chat;
        let count =
            |elements: &[Element]| elements.iter().filter(|element| naming::mentions(element, COPY)).count();
        let before = count(&flat_tree::all_elements(chat)?);
        chat.hover(&self.hold, &Tree::leaf(page.elements[place].clone()))?;
        chat.within(HOVER, || Ok(count(&flat_tree::all_elements(chat)?) > before))
    }

    fn ask(&self, page: &FlatTree, buttons: &[usize]) -> WindowResult<Option<Selectors>> {
        let chat = self.chat;
        chat.tell(TurnEvent::NeedsPerson(format!(
            "The last reply's buttons have no labels. If one of them copies it, click that within {} s.",
            POINTING.as_secs()
        )));
        let has_focus =
            |place: &usize| chat.reader.element(&page.elements[*place].node).is_ok_and(|now| now.focused);
        let clicked = chat.until(POINTING, || Ok(buttons.iter().copied().find(has_focus)))?;
        clicked.map_or(Ok(None), |place| self.press(page, place))
    }

    /// Names the button, if it can be told from its neighbours and pressing it gives the reply.
    fn press(&self, page: &FlatTree, place: usize) -> WindowResult<Option<Selectors>> {
        let (button, around) = (&page.elements[place], self.around(page));
        let last_run = self.place_on(page, self.probe.anchor);
        // The driver may press anything around a reply that fits.
        let is_harmless = |other: usize| {
            page.span(other).contains(&place)
                || page.span(place).contains(&other)
                || page.mentions(other, COPY)
                || (other..place).any(|between| page.is_run(between) && Some(between) >= last_run)
        };
        let holds = |selectors: &Selectors| {
            button.matches_any(selectors)
                && page.matches(selectors).filter(|other| around.contains(other)).all(is_harmless)
        };
        let Some(selectors) = naming::first(self.known, naming::selectors(&[button], COPY), holds) else {
            return Ok(None);
        };
        self.chat.check_stop()?;
        let part = ShownMessage {
            message: self.message.clone(),
            copies: vec![button.clone()],
            after: Vec::new(),
            row: Vec::new(),
        };
        match copy_message(self.chat, &part) {
            Err(WindowError::Gone) => Ok(None),
            copied => Ok(matches!(copied?, Copied::Text(_)).then_some(selectors)),
        }
    }
}
