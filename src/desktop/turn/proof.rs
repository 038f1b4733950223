//! Deciding whether a reply that has ended is the whole answer.
//!
//! It is, only if its text is known and all that came with it is accounted for. Anything else is a doubt, which
//! goes to the person with its reason.

use super::copy::Copied;
use crate::{
    desktop::{
        Chat, WindowResult,
        platform::{Element, Role},
        text_match::TextMatch,
        thread::{
            coverage::{Coverage, is_prose},
            document, markdown,
            reply::{ShownMessage, ShownReply},
            section,
            signs::{Notice, NoticeKind},
            surroundings::Additions,
            tracker::{Snapshot, Tracker},
            wording,
        },
    },
    model::text::excerpt,
};

/// Why the text may not be the answer.
type Doubt = Option<String>;

/// A reply that has ended, and all that there is to judge it by.
pub struct EndedReply<'a> {
    pub chat: &'a Chat,
    pub tracker: &'a Tracker,
    pub snapshot: &'a Snapshot,
    pub reply: &'a ShownReply,
    /// One for each message.
    pub copied: &'a [Copied],
    /// Whether it stands where other prose stood earlier in the turn.
    pub has_replaced_text: bool,
}

impl EndedReply<'_> {
    pub fn text(&self) -> String {
        let mut texts: Vec<String> =
            self.messages().map(|(message, copied)| text_of(message, copied)).collect();
        // One button may copy the messages before its own too.
        for last in (1..texts.len()).rev() {
            if let Copied::Text(copy) = &self.copied[last] {
                let copy = TextMatch::new(copy);
                let is_held = |place: &usize| {
                    copy.lacking(&markdown::runs(&self.reply.parts[*place].message)).is_empty()
                };
                (0..last).rev().take_while(is_held).for_each(|place| texts[place].clear());
            }
        }
        texts.retain(|text| !text.is_empty());
        texts.join("\n\n")
    }

    fn messages(&self) -> impl Iterator<Item = (&ShownMessage, &Copied)> {
        self.reply.parts.iter().zip(self.copied)
    }

    pub fn doubt(&self) -> WindowResult<Doubt> {
        let Some((message, copied)) = self.messages().last() else { return Ok(None) };
        let text = text_of(message, copied);
        let coverage = Coverage::new(&text, message);
        if let Some(notice) = self.snapshot.signs.first(NoticeKind::Incomplete) {
            return Ok(Some(came_with(&notice.text)));
        }
        if let Some(doubt) = self
            .doubt_about_text(message, copied)
            .or_else(|| self.remark(&coverage).or_else(|| self.request(message, &coverage)))
        {
            return Ok(Some(doubt));
        }
        let is_old = |part: &ShownMessage| self.tracker.baseline.is_last_reply(&part.message);
        // An agent may well open two replies with the same words.
        let repeats_earlier = self.reply.parts.iter().skip(1).any(is_old);
        if coverage.has_rival() || repeats_earlier || self.are_side_by_side()? {
            return Ok(Some("the app shows more than one answer".into()));
        }
        if coverage.is_last_fragment() {
            return Ok(Some("Copy gave only the end of it".into()));
        }
        let additions = match &self.tracker.surroundings {
            Some(surroundings) => surroundings.additions(self.chat, &message.message.element.node)?,
            None => Additions::default(),
        };
        if let Some(title) = self.document(message, &coverage, &additions)? {
            return Ok(Some(format!("the answer may be in the document \"{}\"", excerpt(&title, 60))));
        }
        let mut by_composer = additions.by_composer.iter().flat_map(markdown::runs_and_buttons);
        if let Some(run) = by_composer.find(|run| run.role == Role::Text && self.is_failure(run)) {
            return Ok(Some(came_with(&run.name)));
        }
        // Neither such an ending nor such company is a fault alone.
        let offer = self.offer(message, &coverage, &additions);
        if wording::asks_to_retry(&text)
            || wording::is_error(&text) && (self.has_replaced_text || offer.is_some())
        {
            return Ok(Some("it looks like the app's own error message".into()));
        }
        if wording::is_cut(&text) {
            return Ok(Some("it ends in the middle of a sentence".into()));
        }
        let extra = offer.or_else(|| {
            self.snapshot.signs.first(NoticeKind::SideNote).map(|side_note| side_note.text.clone())
        });
        Ok(extra
            .filter(|_| wording::breaks_off(&text))
            .map(|extra| format!("it breaks off, and {}", came_with(&extra))))
    }

    /// A copy needs no further proof. Text from the window does, since the window shows more and less than the reply.
    fn doubt_about_text(&self, message: &ShownMessage, copied: &Copied) -> Doubt {
        let (tree, runs) = (&message.message, markdown::runs(&message.message));
        let reads_as_error =
            || wording::is_error(&runs.join(" ")) || runs.last().is_some_and(|last| wording::is_error(last));
        let is_copied = matches!(copied, Copied::Text(_));
        let doubt = match copied {
            _ if wording::is_styled_as_error(tree)
                || wording::ends_in_error(tree)
                || !is_copied && reads_as_error() =>
            {
                "it looks like the app's own error message"
            }
            Copied::Text(_) => return None,
            Copied::Nothing
                if runs.is_empty() || !markdown::is_plain(tree) || has_heading_button(message) =>
            {
                "its Copy button gave nothing, and the window does not show it as plain text"
            }
            _ if !markdown::is_plain(tree) => {
                "it holds a formula or a folding panel, which only a Copy button gives right"
            }
            _ => return None,
        };
        Some(doubt.into())
    }

    /// Something that the app has written around the reply, and that is not known to be harmless.
    fn remark(&self, coverage: &Coverage) -> Doubt {
        let profile = &self.chat.profile;
        let is_remark = |(place, run): &(usize, &&Element)| {
            // What the last reply had too is part of the page, unless it offers something.
            let is_familiar = self.tracker.baseline.is_familiar(&run.name)
                && coverage
                    .after
                    .get(place + 1)
                    .is_none_or(|next| next.role != Role::Button || next.matches_any(&profile.copy));
            run.role == Role::Text
                && (self.is_failure(run) || is_prose(run) && !is_familiar && !self.is_harmless(run))
        };
        let remark = coverage.after.iter().enumerate().find(is_remark).map(|(_, run)| &run.name);
        let above = match coverage.before.as_slice() {
            [label] if label.role == Role::Text && self.is_failure(label) => Some(&label.name),
            _ => None,
        };
        let is_status_remark = |status: &&Notice| {
            let is_echo = wording::is_side_note(&status.text) || coverage.holds(&status.text);
            (status.kind, status.element.role) == (NoticeKind::Status, Role::Status)
                && (wording::mentions_failure(&status.text) || wording::is_sentence(&status.text))
                && !is_echo
        };
        let status = self.snapshot.signs.notices.iter().find(is_status_remark).map(|status| &status.text);
        remark.or(above).or(status).map(|remark| came_with(remark))
    }

    /// A line with a button of its own below the reply's row, such as a request to run a tool.
    fn request(&self, message: &ShownMessage, coverage: &Coverage) -> Doubt {
        let below = coverage.after.iter().rposition(|element| message.copies.contains(element))?;
        let is_request = |pair: &&[&Element]| {
            // A suggestion for the next prompt is longer than a command.
            (pair[0].role, pair[1].role) == (Role::Text, Role::Button)
                && (1..=2).contains(&wording::word_count(&pair[1].name))
                && !message.row.contains(&pair[1].node)
                && !pair[0].name.contains(char::is_numeric)
                && !self.tracker.baseline.is_familiar(&pair[0].name)
                && !pair.iter().any(|element| self.is_harmless(element))
        };
        let pair = coverage.after[below..].windows(2).find(is_request)?;
        Some(came_with(&format!("{} [{}]", pair[0].name, pair[1].name)))
    }

    fn is_failure(&self, run: &Element) -> bool {
        !self.is_harmless(run)
            && !self.tracker.is_old(run)
            && (run.matches_any(&self.chat.profile.incomplete) || wording::mentions_failure(&run.name))
    }

    fn is_harmless(&self, run: &Element) -> bool {
        let profile = &self.chat.profile;
        run.matches_any(&profile.harmless)
            || run.matches_any(&profile.label)
            || wording::is_side_note(&run.name)
    }

    /// The messages of one reply stand one below the other.
    fn are_side_by_side(&self) -> WindowResult<bool> {
        let [.., first, second] = self.reply.parts.as_slice() else { return Ok(false) };
        let bounds = |part: &ShownMessage| {
            let runs =
                markdown::runs_and_buttons(&part.message).into_iter().filter(|run| run.role == Role::Text);
            runs.max_by_key(|run| run.name.len()).map(|run| self.chat.actor.reveal(&run.node)).transpose()
        };
        let (Some(first), Some(second)) = (bounds(first)?, bounds(second)?) else { return Ok(false) };
        let overlaps_in_height = first.top < second.bottom && second.top < first.bottom;
        Ok(overlaps_in_height && (first.right <= second.left || second.right <= first.left))
    }

    /// The title of a document that came with the reply.
    fn document(
        &self,
        message: &ShownMessage,
        coverage: &Coverage,
        additions: &Additions,
    ) -> WindowResult<Option<String>> {
        let is_known = |run: &Element| self.is_harmless(run);
        let is_repeated = |run: &Element| coverage.holds(&run.name) || self.tracker.prompt.has(&run.name);
        let trees: Vec<_> = additions.elsewhere.iter().chain(&additions.by_composer).collect();
        let title = document::in_panel(&trees, |run| {
            is_known(run) || is_repeated(run) || self.tracker.baseline.is_familiar(&run.name)
        })
        .or_else(|| document::in_message(message, coverage))
        .or_else(|| document::on_card(message, coverage, is_known));
        title.map_or_else(
            || document::named_by_button(self.chat, message, coverage, &self.snapshot.view.controls),
            |title| Ok(Some(title)),
        )
    }

    /// A button that came with the reply, outside its own row of buttons.
    fn offer(&self, message: &ShownMessage, coverage: &Coverage, additions: &Additions) -> Option<String> {
        let profile = &self.chat.profile;
        let usual = [&profile.copy, &profile.send, &profile.harmless, &profile.label];
        let by_composer = additions.by_composer.iter().flat_map(markdown::runs_and_buttons);
        let by_composer = by_composer.filter(|button| !self.tracker.baseline.is_familiar(&button.name));
        let mut elements = coverage.after.iter().copied().chain(by_composer);
        let offer = elements.find(|button| {
            button.role == Role::Button
                && button.name.contains(char::is_alphabetic)
                && !usual.iter().any(|selectors| button.matches_any(selectors))
                && !message.row.contains(&button.node)
        });
        offer.map(|button| button.name.clone())
    }
}

fn text_of(message: &ShownMessage, copied: &Copied) -> String {
    match copied {
        Copied::Text(text) => text.clone(),
        Copied::Nothing | Copied::NoButton => markdown::rebuild(&message.message),
    }
}

fn came_with(words: &str) -> String {
    format!("it came with \"{}\"", excerpt(words, 200))
}

/// Whether a button stands above some of the text, as the one that folds a model's reasoning does.
fn has_heading_button(message: &ShownMessage) -> bool {
    let elements = markdown::runs_and_buttons(&message.message);
    let mut above = elements.iter().rev().skip_while(|element| element.role != Role::Text);
    above.any(|element| element.role == Role::Button && !section::is_on_code(&message.message, element))
}
