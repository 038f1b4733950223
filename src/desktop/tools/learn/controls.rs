//! Telling from the recordings what sends a prompt, and what shows that the app is at work.

use super::{
    naming::{self, SEND, STOP, WORK},
    recording::{Recording, SendMethod, size},
};
use crate::{
    config::app::desktop::{Desktop, Selectors, SubmitKey},
    desktop::platform::{Element, Role, Selector},
};

/// More buttons than this are no longer the composer's own.
const BESIDE: usize = 10;
/// More bytes of text than this before the composer are no longer its own labels.
const LABELS: usize = 60;
/// Text that may still come or go once the reply has ended, such as a time.
const SLACK: usize = 24;

/// Fills in `send`, `submit_key`, `stop`, `busy` and `harmless`.
pub fn learn(profile: &mut Desktop, recordings: &[Recording]) {
    let stop =
        sign(&profile.stop, recordings, STOP, |element| element.role == Role::Button && !element.disabled);
    // A Stop button that is known may have been missed only because both replies came at once.
    if stop.is_some() || recordings.iter().any(|recording| !midway(&recording.frames).is_empty()) {
        profile.stop = stop.unwrap_or_default();
    }
    let may_be_busy = |element: &Element| {
        element.role != Role::Button && (profile.stop.is_empty() || naming::mentions(element, WORK))
    };
    if let Some(busy) = sign(&profile.busy, recordings, WORK, may_be_busy) {
        profile.busy = busy;
    } else if shows_when_idle(&profile.busy, recordings) {
        profile.busy = Selectors::default();
    }
    let key = recordings.iter().find_map(|recording| match recording.send_method {
        Some(SendMethod::Key(key)) => Some(key),
        _ => None,
    });
    profile.send = send(&profile.send, recordings, key.is_none()).unwrap_or_default();
    profile.submit_key = key.or(profile.submit_key).or(profile.send.is_empty().then_some(SubmitKey::Enter));
    profile.harmless = harmless(&profile.harmless, recordings).unwrap_or_else(|| profile.harmless.clone());
}

/// A selector for the alerts that every probe left behind. Some apps have a screen reader speak each message that way.
fn harmless(known: &Selectors, recordings: &[Recording]) -> Option<Selectors> {
    let mut alerts = Vec::new();
    for Recording { before, after, .. } in recordings {
        let speaks = |place: &usize| {
            after
                .span(*place)
                .any(|inner| after.is_run(inner) && before.place(&after.elements[inner].node).is_none())
        };
        let own: Vec<_> = after.matches(&[Selector::roles(&[Role::Alert])]).filter(speaks).collect();
        alerts
            .extend(Some(own).filter(|own| !own.is_empty())?.into_iter().map(|place| &after.elements[place]));
    }
    let proposed =
        naming::selectors(&alerts, &[]).into_iter().chain([Selector::roles(&[Role::Alert]).into()]);
    naming::first(known, proposed, |selectors| alerts.iter().all(|alert| alert.matches_any(selectors)))
}

/// The places of the buttons around the composer on the typed page, nearest first, and of equals the last first.
fn beside(recording: &Recording) -> Vec<usize> {
    let page = &recording.typed;
    let Some(composer) = page.place(&recording.composer.node) else { return Vec::new() };
    let mut buttons = Vec::new();
    for above in page.ancestors(composer).take(6) {
        // Buttons among the messages may run code or delete something.
        let earlier = (above..composer).filter(|place| page.is_run(*place));
        let has_messages = earlier.map(|run| page.elements[run].name.len()).sum::<usize>() > LABELS;
        let places = if has_messages { composer } else { above }..page.span(above).end;
        let within: Vec<_> =
            places.rev().filter(|place| page.elements[*place].role == Role::Button).collect();
        if within.len() > BESIDE {
            break;
        }
        let further: Vec<_> = within.into_iter().filter(|place| !buttons.contains(place)).collect();
        buttons.extend(further);
    }
    buttons
}

fn has_alike(elements: &[Element], button: &Element, enabled: bool) -> bool {
    elements.iter().any(|other| {
        (other.role, &other.name, &other.id, !other.disabled)
            == (button.role, &button.name, &button.id, enabled)
            && (other.class == button.class || !enabled && other.node == button.node)
    })
}

/// Whether every button that stood ready beside the empty composer does so again.
pub fn are_back(recording: &Recording, frame: &[Element]) -> bool {
    let mut buttons = beside(recording).into_iter().map(|place| &recording.typed.elements[place]);
    buttons
        .all(|button| !has_alike(&recording.before.elements, button, true) || has_alike(frame, button, true))
}

/// The button that is all but certainly Send, and else one that may be.
fn senders<'a>(recording: &'a Recording, all: &[Recording]) -> (Option<&'a Element>, Option<&'a Element>) {
    let page = &recording.typed;
    let places: Vec<_> =
        beside(recording).into_iter().filter(|place| !page.elements[*place].disabled).collect();
    let buttons = || places.iter().map(|place| &page.elements[*place]);
    let is_worded = |place: &&usize| page.mentions(**place, SEND) && !page.mentions(**place, &["feedback"]);
    let worded = places.iter().find(is_worded).map(|place| &page.elements[*place]);
    let before = &recording.before.elements;
    let woken = buttons().find(|button| has_alike(before, button, false) && !has_alike(before, button, true));
    let rests = |button: &&Element| {
        all.iter()
            .flat_map(|recording| midway(&recording.frames))
            .any(|frame| !has_alike(frame, button, true))
    };
    // A button with some other label is never pressed on a guess, unless it is the only one.
    let is_unlabelled = |button: &&Element| !button.name.chars().any(char::is_alphabetic);
    let possible = buttons()
        .next()
        .filter(|button| is_unlabelled(button) || !has_alike(before, button, true) || places.len() == 1);
    (worded.or(woken).or(buttons().next().filter(is_unlabelled).filter(rests)), possible)
}

/// The ways that the probe in the composer may be sent, likeliest and most harmless first.
pub fn send_methods(recording: &Recording, earlier: &[Recording]) -> Vec<SendMethod> {
    let (certain, possible) = senders(recording, earlier);
    let keys = match earlier.last().and_then(|last| last.send_method.as_ref()) {
        Some(SendMethod::Key(SubmitKey::CtrlEnter)) => [SubmitKey::CtrlEnter, SubmitKey::Enter],
        _ => [SubmitKey::Enter, SubmitKey::CtrlEnter],
    };
    let mut send_methods: Vec<_> =
        certain.cloned().map(SendMethod::Button).into_iter().chain(keys.map(SendMethod::Key)).collect();
    if let Some(possible) = possible.filter(|_| certain.is_none()) {
        let has_worked = earlier.iter().any(|last| matches!(last.send_method, Some(SendMethod::Button(_))));
        send_methods
            .insert(if has_worked { 0 } else { send_methods.len() }, SendMethod::Button(possible.clone()));
    }
    send_methods
}

/// With `needed`, a selector will do that fits other buttons too, as long as the driver would pick the right one.
fn send(known: &Selectors, recordings: &[Recording], needed: bool) -> Option<Selectors> {
    let used = recordings.iter().filter_map(|recording| match &recording.send_method {
        Some(SendMethod::Button(button)) => Some((recording, button)),
        Some(SendMethod::Key(_)) => None,
        None => Some((
            recording,
            senders(recording, recordings)
                .0
                .or_else(|| clicked(recording))
                .or_else(|| replaced(recording))?,
        )),
    });
    let used: Vec<_> = used.collect();
    let examples: Vec<_> = used.iter().map(|(_, button)| *button).collect();
    let fits = |selectors: &Selectors| {
        !used.is_empty() && examples.iter().all(|button| button.matches_any(selectors))
    };
    let is_only = |selectors: &Selectors| {
        used.iter().all(|(recording, button)| {
            let page = &recording.typed;
            let own = page.place(&button.node).unwrap_or_default();
            page.matches(selectors)
                .all(|place| page.span(own).contains(&place) || page.span(place).contains(&own))
        })
    };
    let is_nearest = |selectors: &Selectors| {
        used.iter().all(|(recording, button)| {
            let mut buttons = beside(recording).into_iter().map(|place| &recording.typed.elements[place]);
            buttons.find(|other| other.matches_any(selectors)) == Some(button)
        })
    };
    let mut proposed = naming::selectors(&examples, SEND);
    naming::first(known, proposed.clone(), |selectors| fits(selectors) && is_only(selectors)).or_else(|| {
        proposed.push(Selector::roles(&[Role::Button]).into());
        proposed.into_iter().find(|selectors| needed && fits(selectors) && is_nearest(selectors))
    })
}

/// The button that the person pressed, which took the focus.
fn clicked(recording: &Recording) -> Option<&Element> {
    let focused =
        recording.frames.first()?.iter().find(|element| element.focused && element.role == Role::Button)?;
    beside(recording)
        .into_iter()
        .map(|place| &recording.typed.elements[place])
        .find(|button| button.node == focused.node)
}

/// The nearest button, if it gave way to another while the app answered, as Send does to Stop.
fn replaced(recording: &Recording) -> Option<&Element> {
    let button = &recording.typed.elements[*beside(recording).first()?];
    let lacks = |elements: &[Element], button: &Element| {
        !has_alike(elements, button, true) && !has_alike(elements, button, false)
    };
    let is_new = |other: &Element| other.role == Role::Button && lacks(&recording.after.elements, other);
    let has_given_way = |frame: &Vec<Element>| lacks(frame, button) && frame.iter().any(is_new);
    recording.frames.iter().any(has_given_way).then_some(button)
}

/// The frames in which the reply had grown, and was still to grow. The first is left out, as signs of work come a
/// moment late. So is one with no more text than before: it may have been read while the page was redrawn at the end.
fn midway(frames: &[Vec<Element>]) -> Vec<&Vec<Element>> {
    // A search and a tree need not give the same text, so a frame is measured against the last frame.
    let [first, between @ .., last] = frames else { return Vec::new() };
    let mut most = size(first);
    let growing = between.iter().take_while(|frame| size(frame) + SLACK < size(last));
    let has_grown = |frame: &&Vec<Element>| {
        let earlier = most;
        most = most.max(size(frame));
        most > earlier
    };
    growing.filter(has_grown).collect()
}

fn shows_when_idle(selectors: &[Selector], recordings: &[Recording]) -> bool {
    let mut elements = recordings.iter().flat_map(Recording::idle).flat_map(|page| &page.elements);
    // Inline markup such as `<time>` passes for text in a search, and not in a tree.
    let any_text = |selector: &Selector| match selector.role.contains(&Role::Text) {
        true => Selector { role: Default::default(), ..selector.clone() },
        false => selector.clone(),
    };
    let selectors: Vec<_> = selectors.iter().map(any_text).collect();
    elements
        .any(|element| element.matches_any(&selectors) && (!element.disabled || element.role != Role::Button))
}

/// A selector that fits something while the app is at work, and nothing while it is idle.
///
/// It must either have one of `words` and be a button, or be seen to last in every probe, since a spinner that goes
/// at the first word would end a turn too soon.
fn sign(
    known: &Selectors,
    recordings: &[Recording],
    words: &[&str],
    is_candidate: impl Fn(&Element) -> bool,
) -> Option<Selectors> {
    let shows = |selectors: &Selectors, frame: &Vec<Element>| {
        frame.iter().any(|element| element.matches_any(selectors) && is_candidate(element))
    };
    let lasts = |selectors: &Selectors, recording: &Recording| {
        let midway = midway(&recording.frames);
        let count = midway.iter().filter(|frame| shows(selectors, frame)).count();
        recording.frames.iter().any(|frame| shows(selectors, frame))
            && count * 3 >= midway.len() * 2
            && (midway.is_empty() || midway.iter().rev().take(2).any(|frame| shows(selectors, frame)))
    };
    let mut seen: Vec<&Element> = recordings
        .iter()
        .flat_map(|recording| recording.frames.iter().flatten())
        .filter(|element| is_candidate(element))
        .collect();
    seen.sort_by_cached_key(|element| {
        (
            !naming::mentions(element, words),
            element.role == Role::Text,
            element.name.clone(),
            element.class.clone(),
            element.id.clone(),
        )
    });
    seen.dedup_by_key(|element| (element.role, &element.name, &element.class, &element.id));
    let proposed = seen.into_iter().flat_map(|element| {
        let is_plain = element.role == Role::Button && naming::mentions(element, words);
        naming::selectors(&[element], words).into_iter().map(move |selectors| (selectors, is_plain))
    });
    let was_seen = |selectors: &Selectors| {
        recordings.iter().flat_map(|recording| &recording.frames).any(|frame| shows(selectors, frame))
    };
    let holds = |(selectors, is_plain): &(Selectors, bool)| {
        // Running text is the conversation's, so only a whole label will do.
        let is_loose = selectors.iter().any(|selector| {
            selector.role.contains(&Role::Text) && selector.name.iter().any(|name| name.contains('*'))
        });
        !is_loose
            && !shows_when_idle(selectors, recordings)
            && if *is_plain {
                was_seen(selectors)
            } else {
                recordings.iter().all(|recording| lasts(selectors, recording))
            }
    };
    [(known.clone(), true)].into_iter().chain(proposed).find(holds).map(|(selectors, _)| selectors)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::desktop::platform::Node;

    #[test]
    fn a_frame_that_caught_the_page_half_drawn_is_not_midway() {
        let frame =
            |size| vec![Element { name: "x".repeat(size), ..Element::new(Node::new("", ()), Role::Text) }];
        let frames = [100, 120, 160, 100, 400].map(frame);
        assert_eq!(midway(&frames), [&frames[1], &frames[2]]);
    }
}
