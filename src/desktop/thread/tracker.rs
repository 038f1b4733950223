//! Keeping hold of one turn's prompt and reply while the page changes under it.
//!
//! A reply counts only if it follows this turn's own prompt. The tracker remembers how the thread ended before the
//! prompt, finds the prompt after that point, and from then on reads only what follows it.

use std::{collections::HashSet, time::Instant};

use super::{
    baseline::{Baseline, digests},
    markdown,
    reply::{ShownReply, parts, shown_reply},
    section::{self, ElementKind, Piece, Section},
    signs::Signs,
    surroundings::Surroundings,
    unmarked::{self, AfterPrompt},
    view::{ReadFrom, ThreadView, view_of_end, view_of_last, view_of_thread},
    wording,
};
use crate::desktop::{
    Chat, WindowError, WindowResult,
    platform::{Element, Node, Role, Selector},
    text_match::{TextMatch, digest, skeleton},
};

pub struct Snapshot {
    pub view: ThreadView,
    /// With only those notices that are new.
    pub signs: Signs,
    pub reply: Option<ShownReply>,
    /// Whether the reply had to be found again, and may be another: its reply begins differently, or the person
    /// may have switched to a chat that ends in the same prompt.
    pub replaced: bool,
}

/// A run of the prompt's text, and how the message around it is built.
struct PromptAnchor {
    run: Element,
    message: Vec<ElementKind>,
    reply: Node,
}

#[derive(Default)]
pub struct Tracker {
    pub prompt: TextMatch,
    pub baseline: Baseline,
    /// `None` in a resumed turn.
    pub surroundings: Option<Surroundings>,
    /// Whether the person is the one who sends, and so may send something else.
    pub may_differ: bool,
    /// Whether the app has been seen working on this turn.
    pub saw_busy: bool,
    /// The end of the last reply before the prompt, and the elements that followed it.
    end: Option<Node>,
    old: HashSet<String>,
    anchor: Option<PromptAnchor>,
    /// The runs of text among which the prompt was found.
    shown_prompt: Vec<String>,
    /// The prompt's run and when it was last seen, while it had no reply.
    unanswered: Option<(Node, Instant)>,
    /// The page that the prompt went to, which a reload replaces.
    pub page: Option<Node>,
    /// The skeleton of the reply's first words.
    opening: String,
}

impl Tracker {
    pub fn resume(prompt: &str, baseline: Baseline) -> Self {
        Self { prompt: TextMatch::new(prompt), baseline, ..Self::default() }
    }

    /// Notes how the window stands, before anything is pasted. What the `last` turn has just seen is not read again.
    pub fn begin(
        chat: &Chat,
        prompt: &str,
        last: Option<(&Self, ThreadView)>,
    ) -> WindowResult<(Self, Signs)> {
        let mut tracker = Self::resume(prompt, Baseline::default());
        let is_marked = chat.profile.thread.is_empty();
        // Its view starts at its own prompt, and so lacks the notices that stood above that.
        let (last, view) = last.filter(|(last, _)| last.baseline.notices.is_empty()).unzip();
        let is_repeated = last.is_some_and(|last| last.may_be_taken_for(&tracker.prompt));
        let view = view.map_or_else(|| view_of_end(chat, 2, ReadFrom::Nowhere), Ok)?;
        let signs = Signs::read(chat, &view)?;
        let sections = section::sections(&view.thread, &chat.profile.reply);
        if let [.., before, last @ Section { reply: Some(reply), .. }] = sections.as_slice() {
            tracker.end = Some(reply.children.last().unwrap_or(reply).element.node.clone());
            tracker.old = last.after.iter().map(|piece| piece.node().key().into()).collect();
            tracker.baseline.last_reply = Some(digests(reply));
            tracker.baseline.last_runs =
                markdown::runs(reply).into_iter().rev().take(8).map(digest).collect();
            for part in parts(chat, std::slice::from_ref(last)) {
                tracker.baseline.hides_copy = part.copies.is_empty();
                let ending = markdown::runs_and_buttons(&part.message).into_iter().rev().take(16);
                tracker.baseline.add_familiar(ending.chain(&part.after));
            }
            if is_repeated || section::locate(&before.after, &tracker.prompt).is_some() {
                tracker.baseline.replies = Some(chat.find(&chat.profile.reply, None)?.len());
            }
        }
        if !is_marked {
            tracker.old = view.elements().map(|element| element.node.key().into()).collect();
            tracker.baseline.showings =
                unmarked::showings(&view.thread, &tracker.prompt, view.composer.as_ref()).len();
            tracker.baseline.last_reply =
                view.thread.iter().rfind(|tree| !markdown::runs(tree).is_empty()).map(digests);
            tracker.baseline.hides_copy =
                !view.elements().any(|element| element.matches_any(&chat.profile.copy));
        }
        if tracker.baseline.is_new_chat() || !is_marked {
            let runs = chat.reader.find(&view.controls, &[Selector::roles(&[Role::Text])], Some(40))?;
            tracker.baseline.add_familiar(runs.iter().filter(|run| wording::is_sentence(&run.name)));
        }
        let around_composer = Vec::from_iter(view.to_composer.iter().rev().take(4).next_back().cloned());
        let buttons = chat.reader.find(&around_composer, &[Selector::roles(&[Role::Button])], Some(12))?;
        tracker.baseline.add_familiar(&buttons);
        tracker.surroundings = Some(Surroundings::read(chat, &view.to_composer)?);
        tracker.baseline.notices = signs.notices.iter().map(|notice| notice.identity()).collect();
        tracker.baseline.send = signs.send;
        tracker.page = Some(view.page.node.clone());
        Ok((tracker, signs))
    }

    /// Whether this turn's prompt, as the window shows it, could pass for `other`.
    fn may_be_taken_for(&self, other: &TextMatch) -> bool {
        let runs: Vec<&str> = self.shown_prompt.iter().map(String::as_str).collect();
        other.share(&runs) >= section::MOSTLY || runs.iter().any(|run| other.opens_with(run))
    }

    /// Whether the thread ended in the same message for both. A greeting that is shown afresh is another message.
    pub fn ends_as(&self, other: &Self) -> bool {
        self.baseline.last_reply == other.baseline.last_reply && self.end == other.end
    }

    /// Whether the element stood after the last reply before the prompt was sent.
    pub fn is_old(&self, element: &Element) -> bool {
        self.old.contains(element.node.key())
    }

    pub fn look(&mut self, chat: &Chat) -> WindowResult<Snapshot> {
        let was_anchored = self.anchor.is_some();
        let (view, reply, refound) = match unless_gone(self.follow(chat))? {
            Some((view, reply)) => (view, Some(reply), false),
            None if !chat.profile.thread.is_empty() => self.look_unmarked(chat)?,
            None => self.search(chat).map(|(view, reply)| (view, reply, was_anchored))?,
        };
        let mut signs = Signs::read(chat, &view)?;
        signs.notices.retain(|notice| !self.baseline.notices.contains(&notice.identity()));
        let text = reply.as_ref().map(|reply| skeleton(&reply.text()));
        // A few letters may be a placeholder, such as "Thinking…", that the reply takes the place of.
        let replaced = refound
            && self.opening.len() > 16
            && text.as_ref().is_some_and(|text| !text.starts_with(&self.opening))
            || self.may_have_switched_chat(chat)?;
        if let Some(text) = text {
            self.opening = text[..text.floor_char_boundary(40)].into();
        }
        Ok(Snapshot { view, signs, reply, replaced })
    }

    /// Whether the reply first showed under a prompt that was built anew, just as the person used the window.
    fn may_have_switched_chat(&mut self, chat: &Chat) -> WindowResult<bool> {
        let Some(anchor) = &self.anchor else { return Ok(false) };
        let Some((run, seen)) = self.unanswered.take() else { return Ok(false) };
        Ok(run != anchor.run.node && chat.used_within(chat.since(seen))?)
    }

    fn look_unmarked(&self, chat: &Chat) -> WindowResult<(ThreadView, Option<ShownReply>, bool)> {
        let view = view_of_thread(chat)?;
        let composer = view.composer.as_ref();
        let is_old = |node: &Node| {
            self.old.contains(node.key()) || composer.is_some_and(|composer| composer.node == *node)
        };
        let showings =
            unmarked::showings(&view.thread, &self.prompt, composer).into_iter().skip(self.baseline.showings);
        // A list of conversations may show the prompt too, with nothing new after it.
        let candidates = showings
            .filter(|end| !is_old(end))
            .map(|end| AfterPrompt::after(&view.thread, end, &chat.profile, is_old));
        let reply = candidates.min_by_key(AfterPrompt::is_empty).map(|after| {
            let (replies, overtaken) = after.replies(&chat.profile);
            ShownReply { parts: parts(chat, &replies), edited: None, overtaken }
        });
        Ok((view, reply, false))
    }

    /// Reads on from the prompt that was found before.
    fn follow(&self, chat: &Chat) -> WindowResult<Option<(ThreadView, ShownReply)>> {
        let Some(anchor) = &self.anchor else { return Ok(None) };
        // Pages reuse elements for other messages.
        if chat.reader.element(&anchor.run.node)?.name != anchor.run.name {
            return Ok(None);
        }
        let view = ThreadView::take(chat, ReadFrom::After(&anchor.run.node))?;
        let reply = shown_reply(chat, &section::sections(&view.thread, &chat.profile.reply), &anchor.message);
        Ok(Some((view, reply)))
    }

    fn search(&mut self, chat: &Chat) -> WindowResult<(ThreadView, Option<ShownReply>)> {
        if let Some(end) = self.end.clone()
            && let Some(view) = unless_gone(ThreadView::take(chat, ReadFrom::After(&end)).map(Some))?
            && let Some(reply) = self.pick(chat, &view, true)?
        {
            return Ok((view, Some(reply)));
        }
        let mut view = view_of_last(chat, 2, ReadFrom::Top)?;
        let mut found = self.pick(chat, &view, false)?;
        // A reply in several parts leaves the prompt further back.
        if found.is_none()
            && (self.saw_busy || self.end.is_none())
            && section::sections(&view.thread, &chat.profile.reply).len() > 2
        {
            view = view_of_last(chat, 8, ReadFrom::Top)?;
            found = self.pick(chat, &view, false)?;
        }
        let found = found.or_else(|| self.scrolled_away(chat, &view));
        Ok((view, found))
    }

    /// A virtualised thread drops the prompt once a long reply has pushed it out of sight.
    fn scrolled_away(&self, chat: &Chat, view: &ThreadView) -> Option<ShownReply> {
        let (anchor, sections) =
            (self.anchor.as_ref()?, section::sections(&view.thread, &chat.profile.reply));
        let first = sections.get(1)?.reply.as_ref()?;
        let goes_on =
            self.opening.len() >= 8 && skeleton(&markdown::runs(first).concat()).starts_with(&self.opening);
        let is_first = first.element.node == anchor.reply || goes_on;
        let has_prompt =
            sections[0].after.iter().any(|piece| section::is_built_like(piece.tree, &anchor.message));
        (is_first && !has_prompt).then(|| shown_reply(chat, &sections, &anchor.message))
    }

    /// Finds this turn's reply in `view`, all of which is new if it is `after_end`.
    fn pick(&mut self, chat: &Chat, view: &ThreadView, after_end: bool) -> WindowResult<Option<ShownReply>> {
        let mut sections = section::sections(&view.thread, &chat.profile.reply);
        sections.iter_mut().for_each(|section| {
            section.after.retain(|piece| !after_end || !self.old.contains(piece.node().key()))
        });
        let exact = sections
            .iter()
            .enumerate()
            .rev()
            .find_map(|(place, section)| Some((place, section::locate(&section.after, &self.prompt)?)));
        let Some((place, found)) = exact.or_else(|| self.guess(&sections, after_end)) else {
            return Ok(None);
        };
        let sections = &mut sections[place..];
        if !after_end && !self.is_new(chat, sections)? {
            return Ok(None);
        }
        let edited = (self.may_differ && self.baseline.attachment.is_none())
            .then(|| section::edited(found, &sections[0].after, &self.prompt))
            .flatten();
        self.shown_prompt = section::runs(&sections[0].after).into_iter().map(Into::into).collect();
        sections[0].after =
            sections[0].after.iter().skip_while(|piece| piece.node() != found.node()).copied().collect();
        let Some(first) =
            sections.get(1).and_then(|first| first.reply.as_ref()).map(|reply| reply.element.node.clone())
        else {
            self.unanswered = Some((found.node().clone(), chat.now()));
            return Ok(Some(ShownReply { edited, ..ShownReply::default() }));
        };
        let (to_reply, to_run) = (chat.path(&first)?, chat.path(found.node())?);
        let own = to_run.iter().filter(|node| !to_reply.contains(node) && *node != found.node()).take(3);
        let mut message = own.map(|node| chat.reader.element(node)).collect::<Result<Vec<_>, _>>()?;
        message.truncate(message.iter().skip(1).take_while(|holder| holder.role == Role::Group).count() + 1);
        let message: Vec<_> = message.iter().map(ElementKind::of).collect();
        let reply = ShownReply { edited, ..shown_reply(chat, sections, &message) };
        self.anchor = Some(PromptAnchor { run: found.tree.element.clone(), message, reply: first });
        Ok(Some(reply))
    }

    /// Finds a prompt that is not shown as it was pasted: an attachment, or one that the person has edited.
    fn guess<'a>(&self, sections: &[Section<'a>], after_end: bool) -> Option<(usize, Piece<'a>)> {
        let place = if after_end { 0 } else { sections.len().saturating_sub(2) };
        let pieces = &sections[place].after;
        let is_confirmed = sections.len() > 1 && self.anchor.is_none() && (after_end || self.saw_busy);
        let found = match &self.baseline.attachment {
            Some(labels) => {
                let is_label = |piece: &&Piece| labels.contains(&digest(&piece.tree.element.name));
                pieces
                    .iter()
                    .rfind(is_label)
                    .or(pieces.iter().rfind(|piece| is_confirmed && !piece.tree.element.name.is_empty()))
                    .copied()
            }
            None if self.may_differ => {
                section::longest(pieces, |piece, run| !piece.in_title && self.prompt.resembles(run)).or_else(
                    || section::longest(&pieces[pieces.len().saturating_sub(12)..], |_, _| is_confirmed),
                )
            }
            None => None,
        };
        Some((place, found?))
    }

    /// Whether the prompt in the first of `sections` is this turn's, and not the same words from earlier or elsewhere.
    fn is_new(&self, chat: &Chat, sections: &[Section]) -> WindowResult<bool> {
        let of = |section: Option<&Section>| section.and_then(|section| section.reply.as_ref()).map(digests);
        let (before, last) = (of(sections.first()), of(sections[1..].last()));
        let opening =
            |digests: &Option<(String, String)>| digests.as_ref().map(|(opening, _)| opening.clone());
        let runs = sections[0].reply.as_ref().map(markdown::runs).unwrap_or_default();
        let has_same_runs =
            !runs.is_empty() && runs.iter().all(|run| self.baseline.last_runs.contains(&digest(run)));
        if before.is_some() && opening(&before) != opening(&self.baseline.last_reply) && !has_same_runs {
            return Ok(false);
        }
        if last.is_none() || last != self.baseline.last_reply || self.saw_busy {
            return Ok(true);
        }
        match self.baseline.replies {
            Some(replies) => Ok(chat.find(&chat.profile.reply, None)?.len() > replies),
            None => Ok(!self.may_differ || before.is_some()),
        }
    }
}

fn unless_gone<T>(outcome: WindowResult<Option<T>>) -> WindowResult<Option<T>> {
    match outcome {
        Err(WindowError::Gone) => Ok(None),
        outcome => outcome,
    }
}
