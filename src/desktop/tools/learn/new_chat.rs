//! Finding the button that opens a new chat, by pressing it. Only one that says so is pressed.

use super::{
    composer,
    flat_tree::{self, FlatTree},
    naming::{self, NEW_CHAT, STOP},
    recording::Recording,
};
use crate::{
    config::app::desktop::{Desktop, Selectors},
    desktop::{
        Chat, WindowResult,
        platform::{Element, Role, Selector},
        window::chat::PATIENCE,
    },
};

/// A longer name is a conversation's title.
const LONGEST_LABEL: usize = 30;

/// Sets `new_chat` if the button took the last probe off the page, and adds the new chat's composer if it differs.
pub fn learn(chat: &mut Chat, profile: &mut Desktop, last: &Recording) -> WindowResult<()> {
    let page = &last.after;
    let Some((button, selectors)) =
        candidates(page).find_map(|place| Some((&page.elements[place], name(page, place)?)))
    else {
        return Ok(());
    };
    let _hold = chat.hold()?;
    chat.check_stop()?;
    // A press that reports an error may still have gone through.
    drop(chat.actor.press(&button.node));
    // The list of conversations may go on showing the probe, but not where the thread did.
    let shown: Vec<_> = (0..page.elements.len())
        .filter(|place| page.is_run(*place) && page.elements[*place].name.contains(&last.prompt))
        .filter(|place| !page.is_within(*place, |above| above.role == Role::Link))
        .map(|place| &page.elements[place])
        .collect();
    let is_gone = |run: &&Element| chat.reader.element(&run.node).ok().is_none_or(|now| now.name != run.name);
    // A dialog can hide the whole page from the tree.
    let is_open = || Ok(shown.iter().any(is_gone) && !composer::text_boxes(chat)?.is_empty());
    if !chat.within(PATIENCE / 2, is_open)? {
        return cancel_question(chat, page);
    }
    profile.new_chat = selectors;
    chat.pause(PATIENCE / 16)?;
    if !composer::find(chat, None)?.matches_any(&profile.composer) {
        profile.composer.0.extend(chat.profile.composer.0.clone());
    }
    Ok(())
}

fn candidates(page: &FlatTree) -> impl Iterator<Item = usize> {
    (0..page.elements.len()).filter(|place| {
        let element = &page.elements[*place];
        matches!(element.role, Role::Button | Role::Link)
            && element.name.chars().count() <= LONGEST_LABEL
            && naming::mentions(element, NEW_CHAT)
    })
}

/// A selector whose first match is the button, as that is the one that the driver presses.
fn name(page: &FlatTree, place: usize) -> Option<Selectors> {
    let mut proposed = naming::selectors(&[&page.elements[place]], NEW_CHAT).into_iter();
    proposed.find(|selectors| page.matches(selectors).next() == Some(place))
}

/// An app that asks first is told no, since its new chat may cost the old one.
fn cancel_question(chat: &Chat, before: &FlatTree) -> WindowResult<()> {
    let buttons = chat.reader.find(&flat_tree::scopes(chat)?, &[Selector::roles(&[Role::Button])], None)?;
    let cancel =
        buttons.iter().find(|button| before.place(&button.node).is_none() && naming::mentions(button, STOP));
    if let Some(cancel) = cancel {
        chat.actor.press(&cancel.node)?;
        chat.within(PATIENCE / 2, || Ok(chat.reader.element(&cancel.node).is_err()))?;
    }
    Ok(())
}
