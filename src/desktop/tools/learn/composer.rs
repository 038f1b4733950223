//! Telling the composer from a page's other text boxes.

use std::{cmp::Reverse, time::Duration};

use super::{flat_tree, naming, options::WAIT_FOR_PERSON, recording::Recording};
use crate::{
    config::app::desktop::{AnyOf, Selectors},
    desktop::{
        Chat, WindowError, WindowResult,
        platform::{Element, Role, Selector},
        window::chat::PATIENCE,
    },
    model::{Problem, TurnEvent},
};

const WORDS: &[&str] = &["message", "prompt", "ask", "chat", "composer", "メッセージ", "質問", "プロンプト"];
const OTHER_USES: &[&str] =
    &["search", "filter", "find", "system", "title", "key", "url", "検索", "システム"];
/// By how many points the likeliest box must lead, for the person not to be asked.
const CLEAR_LEAD: i32 = 2;

/// Finds the composer, and makes it the chat's. `earlier` is what it was for the last probe.
pub fn find(chat: &mut Chat, earlier: Option<&Element>) -> WindowResult<Element> {
    let usable =
        || Ok(Some(text_boxes(chat)?).filter(|boxes| boxes.iter().any(|candidate| !candidate.disabled)));
    let boxes = chat.until(PATIENCE, || {
        chat.forget_elements();
        usable()
    })?;
    let boxes = boxes.ok_or_else(|| {
        Problem::new("the window shows no text box to write in").help(
            "open a conversation in it; a browser or Electron app may need --force-renderer-accessibility, \
             and on Linux ACCESSIBILITY_ENABLED=1 in its environment",
        )
    })?;
    let same = boxes.iter().find(|candidate| earlier.is_some_and(|earlier| earlier.node == candidate.node));
    let composer = same.cloned().map_or_else(|| choose(chat, &boxes), Ok)?;
    let scopes = flat_tree::scopes(chat)?;
    let is_only = |selectors: &Selectors| {
        chat.reader.find(&scopes, selectors, None).is_ok_and(|mut found| {
            chat.drop_wrappers(&mut found).is_ok()
                && found.iter().map(|found| &found.node).eq([&composer.node])
        })
    };
    chat.profile.composer = proposals(&[&composer]).into_iter().find(is_only).ok_or_else(nameless)?;
    Ok(composer)
}

pub fn text_boxes(chat: &Chat) -> WindowResult<Vec<Element>> {
    let mut boxes = chat.reader.find(
        &flat_tree::scopes(chat)?,
        &[Selector::roles(&[Role::Textbox, Role::Combobox])],
        None,
    )?;
    boxes.retain(|candidate| !matches!(candidate.tag.as_str(), "select" | "button"));
    chat.drop_wrappers(&mut boxes)?;
    Ok(boxes)
}

fn choose(chat: &Chat, boxes: &[Element]) -> WindowResult<Element> {
    let mut placed = Vec::new();
    for candidate in boxes.iter().filter(|candidate| !candidate.disabled) {
        placed.push((candidate, chat.actor.reveal(&candidate.node)?));
    }
    let lowest = placed.iter().map(|(_, bounds)| bounds.bottom).max();
    let widest = placed.iter().map(|(_, bounds)| bounds.right - bounds.left).max();
    let scored = placed.iter().map(|(candidate, bounds)| {
        let signs = [
            (candidate.focused, 1),
            (candidate.tag != "input", 1),
            (candidate.role == Role::Combobox, -1),
            (Some(bounds.bottom) == lowest, 1),
            (Some(bounds.right - bounds.left) == widest, 1),
            (bounds.is_empty(), -4),
            (naming::mentions(candidate, WORDS), 2),
            (naming::mentions(candidate, OTHER_USES), -3),
        ];
        (signs.iter().filter(|(holds, _)| *holds).map(|(_, points)| points).sum::<i32>(), *candidate)
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by_key(|(points, _)| Reverse(*points));
    match scored.as_slice() {
        [] => Err(WindowError::Gone),
        [(best, _), (next, _), ..] if best - next < CLEAR_LEAD => ask(chat),
        [(_, likeliest), ..] => Ok((*likeliest).clone()),
    }
}

fn ask(chat: &Chat) -> WindowResult<Element> {
    const REST: Duration = Duration::from_millis(1500);
    let asked = chat.now();
    chat.tell(TurnEvent::NeedsPerson(
        "The window has several text boxes. Click in the one that takes prompts.".into(),
    ));
    let clicked = chat.until(WAIT_FOR_PERSON, || {
        // One box may have had the focus all along, so the person must have acted and come to rest.
        let has_pointed = chat.used_within(chat.since(asked))? && !chat.used_within(REST)?;
        Ok(text_boxes(chat)?.into_iter().find(|candidate| candidate.focused && has_pointed))
    })?;
    Ok(clicked.ok_or_else(|| Problem::new("nobody clicked in a text box").help("run `relay learn` again"))?)
}

fn proposals(examples: &[&Element]) -> Vec<Selectors> {
    let mut proposals = naming::selectors(examples, WORDS);
    // The label often changes once there is a conversation.
    let mut each: Vec<Selector> = examples
        .iter()
        .filter_map(|example| Some(naming::selectors(&[example], WORDS).first()?[0].clone()))
        .collect();
    each.dedup();
    proposals.extend([AnyOf(each), Selector::roles(&[examples[0].role]).into()]);
    proposals
}

/// A selector that fits the composer, and nothing else but its frame, before and after each probe.
pub fn selector(known: &Selectors, recordings: &[Recording]) -> Result<Selectors, Problem> {
    let examples: Vec<_> = recordings.iter().map(|recording| &recording.composer).collect();
    let holds = |selectors: &Selectors| {
        examples.iter().all(|example| example.matches_any(selectors))
            && recordings.iter().flat_map(Recording::idle).all(|page| {
                let found: Vec<_> = page.matches(selectors).collect();
                found.last().is_some_and(|inner| found.iter().all(|outer| page.span(*outer).contains(inner)))
            })
    };
    naming::first(known, proposals(&examples), holds).ok_or_else(nameless)
}

fn nameless() -> Problem {
    Problem::new("nothing tells the composer from another text box in the window")
        .help("close the panel that has the other box, and run `relay learn` again")
}
