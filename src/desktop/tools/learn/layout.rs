//! Finding each probe's reply on the page, and a way to name it.
//!
//! Every way that comes to mind is tried on the recorded pages with the driver's own reading of a thread.

use std::{cmp::Reverse, slice};

use super::{
    flat_tree::FlatTree,
    naming::{self, APP},
    recording::Recording,
};
use crate::{
    config::app::desktop::{AnyOf, Desktop, Selectors},
    desktop::{
        platform::{Element, Node, Role, Selector, Tree},
        text_match::{TextMatch, skeleton},
        thread::{reply::drop_labels, section, unmarked::AfterPrompt, wording},
    },
};

/// No name or time beside a message is longer, in characters.
const LONGEST_LABEL: usize = 32;

/// A probe and its reply, as places on the page afterwards.
pub struct ProbeReply<'a> {
    pub page: &'a FlatTree,
    before: &'a FlatTree,
    pub prompt: usize,
    /// The new runs of text after the prompt, which may include labels.
    pub runs: Vec<usize>,
    /// The longest of them.
    pub anchor: usize,
    /// Where the thread ends.
    pub end: usize,
    text: &'a str,
}

impl<'a> ProbeReply<'a> {
    pub fn of(recording: &'a Recording) -> Option<Self> {
        let (page, before, text) = (&recording.after, &recording.before, recording.prompt.as_str());
        let composer = page
            .place(&recording.composer.node)
            .or_else(|| page.elements.iter().rposition(|element| element.role == recording.composer.role))?;
        let prompt = locate(page, text, composer)?;
        let end = if composer > prompt { composer } else { page.elements.len() };
        let is_new =
            |place: &usize| page.is_run(*place) && before.place(&page.elements[*place].node).is_none();
        let runs: Vec<usize> = (prompt + 1..end).filter(is_new).collect();
        let anchor =
            runs.iter().copied().max_by_key(|place| (page.elements[*place].name.len(), Reverse(*place)))?;
        Some(Self { page, before, prompt, runs, anchor, end, text })
    }

    pub fn is_new(&self, element: &Element) -> bool {
        self.before.place(&element.node).is_none()
    }

    fn name(&self, place: usize) -> &str {
        &self.page.elements[place].name
    }

    /// The ancestors of the reply that do not hold the prompt, outermost first.
    fn holders(&self) -> Vec<usize> {
        let mut holders: Vec<_> =
            self.page.ancestors(self.anchor).take_while(|above| *above > self.prompt).collect();
        holders.reverse();
        holders
    }

    /// Whether the run is within an element that Markdown makes.
    fn is_prose(&self, place: usize) -> bool {
        const TAGS: [&str; 6] = ["h1", "h2", "h3", "code", "pre", "blockquote"];
        // Where a paragraph is known only by its shape, a label has that shape too, but lies outside the reply's body.
        let is_box =
            |above: &usize| self.page.elements[*above].role == Role::Group && !self.page.is_paragraph(*above);
        // Code has a box of its own, within the body.
        let is_code = |element: &Element| ["code", "pre"].contains(&element.tag.as_str());
        let words = self.runs.iter().filter(|run| !self.page.is_within(**run, is_code));
        let longest =
            words.max_by_key(|run| (self.name(**run).len(), Reverse(**run))).unwrap_or(&self.anchor);
        let body = self.page.span(self.page.ancestors(*longest).find(is_box).unwrap_or(0));
        let mut inside = self.page.ancestors(place).take_while(|above| *above > self.prompt);
        inside.any(|above| {
            let element = &self.page.elements[above];
            TAGS.contains(&element.tag.as_str())
                || matches!(element.role, Role::List | Role::Cell)
                || element.role == Role::Paragraph && element.class.is_empty()
                || element.role == Role::Group && self.page.is_paragraph(above) && body.contains(&above)
        })
    }

    /// The reply's runs without the labels at either end: short ones that `other` has too, but for their digits.
    fn content(&self, other: &Self) -> &[usize] {
        let words = |name: &str| name.replace(char::is_numeric, "");
        let is_content = |place: &usize| {
            let name = self.name(*place);
            name.chars().count() > LONGEST_LABEL
                || self.is_prose(*place)
                || !other.runs.iter().any(|run| words(other.name(*run)) == words(name))
        };
        match (self.runs.iter().position(is_content), self.runs.iter().rposition(is_content)) {
            (Some(first), Some(last)) => &self.runs[first..=last],
            _ => slice::from_ref(&self.anchor),
        }
    }

    /// The parts of the reply as the driver would see them, if it would see the prompt.
    pub fn read(&self, profile: &Desktop) -> Option<Vec<Tree>> {
        let (page, prompt) = (slice::from_ref(&self.page.tree), &self.page.elements[self.prompt].node);
        if !profile.thread.is_empty() {
            let after = AfterPrompt::after(page, prompt, profile, |node| {
                self.before.place(node).is_some() || self.page.place(node) == Some(self.end)
            });
            let (replies, has_more) = after.replies(profile);
            return (!has_more).then(|| replies.into_iter().filter_map(|section| section.reply).collect());
        }
        let recent = [self.recent(&self.page.tree)];
        let mut sections = section::sections(&recent, &profile.reply);
        let own =
            sections.iter().position(|section| section.after.iter().any(|piece| piece.node() == prompt))?;
        Some(sections.drain(own + 1..).filter_map(|section| section.reply).collect())
    }

    /// The tree from the end of the earlier messages to the composer, which is what the driver reads.
    fn recent(&self, tree: &Tree) -> Tree {
        let is_earlier = |tree: &&Tree| {
            let span = self.page.place(&tree.element.node).map(|place| self.page.span(place));
            !self.is_new(&tree.element) && span.is_some_and(|span| span.end <= self.prompt)
        };
        let is_before_composer = |tree: &&Tree| {
            let span = self.page.place(&tree.element.node).map(|place| self.page.span(place));
            span.is_none_or(|span| !span.contains(&self.end) || span.contains(&self.prompt))
        };
        let children = tree.children.iter().take_while(is_before_composer).filter(|child| !is_earlier(child));
        let children = children.map(|child| self.recent(child)).collect();
        Tree { element: tree.element.clone(), children }
    }

    /// How the profile misreads this reply: bytes of it left out, parts beyond one, and labels taken in.
    fn faults(&self, profile: &Desktop, other: &Self) -> Option<[usize; 3]> {
        let mut parts = self.read(profile)?;
        parts.iter_mut().for_each(|part| drop_labels(part, &profile.label));
        let taken: Vec<&Node> = parts.iter().flat_map(Tree::walk).map(|tree| &tree.element.node).collect();
        let is_taken = |place: &usize| taken.contains(&&self.page.elements[*place].node);
        let content = self.content(other);
        let takes_other_text = (0..self.page.elements.len())
            .any(|place| self.page.is_run(place) && !self.runs.contains(&place) && is_taken(&place));
        let missed =
            content.iter().filter(|place| !is_taken(place)).map(|place| self.name(*place).len()).sum();
        let labels = self.runs.iter().filter(|place| !content.contains(place) && is_taken(place)).count();
        (content.iter().any(is_taken) && !takes_other_text).then(|| [missed, parts.len() - 1, labels])
    }

    /// Whether `reply` still fits the earlier reply, as a class that marks only the latest would not.
    fn keeps(&self, earlier: &Self, reply: &Selectors) -> bool {
        let start = locate(self.page, earlier.text, self.prompt);
        start.is_none_or(|start| self.page.matches(reply).any(|place| (start..self.prompt).contains(&place)))
    }
}

/// The prompt in the thread. A list of conversations or a title may show it too, further from the composer.
fn locate(page: &FlatTree, text: &str, composer: usize) -> Option<usize> {
    let prompt = TextMatch::new(text);
    let showings = (0..page.elements.len())
        .filter(|place| page.is_run(*place) && prompt.is(&page.elements[*place].name));
    let is_title = |element: &Element| matches!(element.role, Role::Link | Role::Heading);
    showings
        .min_by_key(|place| (page.is_within(*place, is_title), Reverse(page.fork(*place, composer)), *place))
}

pub struct ReplyLayout {
    /// With `reply`, `thread` and `label`.
    pub profile: Desktop,
    /// Whether it takes in a name or a time with the reply.
    pub has_labels: bool,
    /// Whether some of the text that came after a probe is not in it.
    pub leaves_out: bool,
}

/// The way that reads both replies best, and of equals the first.
pub fn choose(known: &Desktop, probes: &[ProbeReply], minds_labels: bool) -> Option<ReplyLayout> {
    let [first, second] = probes else { return None };
    let profile = |reply: &Selectors, thread: &Selectors| Desktop {
        reply: reply.clone(),
        thread: thread.clone(),
        ..Desktop::default()
    };
    let (none, containers) = (Selectors::default(), containers(second));
    let marked = containers.iter().cloned().chain(markers(second, first));
    let mut ways = vec![profile(&known.reply, &known.thread)];
    ways.extend(marked.filter(|reply| second.keeps(first, reply)).map(|reply| profile(&reply, &none)));
    let is_listed = second.page.elements[second.page.fork(second.prompt, second.anchor)].role == Role::List;
    for thread in threads(second) {
        // A list item would be read as one, bullet and all.
        let whole = Some(&none).filter(|_| !is_listed);
        ways.extend(whole.into_iter().chain(&containers).map(|reply| profile(reply, &thread)));
    }
    let judged = ways.into_iter().filter_map(|profile| {
        let (one, other) = (first.faults(&profile, second)?, second.faults(&profile, first)?);
        Some(([0, 1, 2].map(|fault| one[fault] + other[fault]), profile))
    });
    // Marked replies are quicker and safer to read than a whole thread, but not worth a wrong text.
    let best = judged.min_by_key(|([missed, parts, labels], profile)| {
        let is_unmarked = !profile.thread.is_empty();
        (*missed, *parts, if minds_labels || is_unmarked { *labels } else { 0 }, is_unmarked)
    });
    let ([missed, _, labels], mut profile) = best?;
    if labels > 0 && (minds_labels || !profile.thread.is_empty()) {
        profile.label = label(second, first);
    }
    let has_labels = [first.faults(&profile, second)?, second.faults(&profile, first)?]
        .iter()
        .any(|[.., labels]| *labels > 0);
    Some(ReplyLayout { profile, has_labels, leaves_out: missed > 0 })
}

/// Selectors for the sentences that the app put after both replies, which would otherwise cast doubt on each.
pub fn remarks(probes: &[ProbeReply]) -> Vec<Selector> {
    let [first, second] = probes else { return Vec::new() };
    let pattern = |name: &str| {
        name.trim().split(char::is_numeric).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("*")
    };
    let endings = |probe: &ProbeReply| {
        let own = probe.runs.iter().rev().take_while(|run| **run != probe.anchor && !probe.is_prose(**run));
        let sentences = own.map(|run| probe.name(*run)).filter(|name| wording::is_sentence(name));
        sentences.map(|name| format!("*{}*", pattern(name))).collect::<Vec<_>>()
    };
    let (earlier, later) = (endings(first), endings(second));
    let shared = later.into_iter().filter(|name| earlier.contains(name));
    shared.map(|name| Selector { name: name.into(), ..Selector::roles(&[Role::Text]) }).collect()
}

/// Selectors for the elements that hold a label and nothing else. Each takes all of an element's classes, since one
/// that fitted more could cost a reply its first or last words.
fn label(probe: &ProbeReply, other: &ProbeReply) -> Selectors {
    let says_something = |probe: &ProbeReply, other: &ProbeReply, selector: &Selector| {
        let mut content = probe.content(other).iter();
        content.any(|run| probe.page.is_within(*run, |above| above.matches(selector)))
    };
    let (page, content) = (probe.page, probe.content(other));
    let mut selectors = Vec::new();
    for run in probe.runs.iter().filter(|run| !content.contains(run)) {
        let holders = page.ancestors(*run).take_while(|above| *above > probe.prompt);
        let classed =
            holders.map(|above| &page.elements[above]).filter(|holder| !holder.class.trim().is_empty());
        let selector = classed
            .map(|holder| Selector {
                class: holder.class.trim().to_owned().into(),
                ..Selector::roles(&[holder.role])
            })
            .find(|selector| {
                !says_something(probe, other, selector) && !says_something(other, probe, selector)
            });
        selectors.extend(selector.filter(|selector| !selectors.contains(selector)));
    }
    AnyOf(selectors)
}

/// Selectors for the elements around the reply: first each one's best, from the outside in.
fn containers(probe: &ProbeReply) -> Vec<Selectors> {
    let page = probe.page;
    let said: String = probe
        .runs
        .iter()
        .filter(|run| probe.is_prose(**run) || **run == probe.anchor)
        .map(|run| skeleton(probe.name(*run)))
        .collect();
    let quotes_reply = |selectors: &Selectors| {
        // UI Automation names a list item after any heading, link or loose text in it.
        let is_item = selectors[0].role[..] == [Role::Listitem];
        let is_quote = |name: &str| if is_item { said.contains(name) } else { said.starts_with(name) };
        selectors[0].name.iter().any(|name| is_quote(&skeleton(name)))
    };
    let mut ranked = Vec::new();
    for (depth, place) in probe.holders().into_iter().enumerate() {
        let holder = &page.elements[place];
        // A list or a code block is a part of what the reply says, even where it is all of it.
        if matches!(holder.role, Role::List | Role::Table | Role::Heading) && depth > 0
            || holder.tag == "code"
        {
            break;
        }
        let mut selectors = naming::selectors(&[holder], APP);
        selectors.retain(|selectors| !quotes_reply(selectors));
        selectors.extend((holder.role == Role::Listitem).then(|| Selector::roles(&[holder.role]).into()));
        let is_telling = |selectors: &Selectors| {
            let class = Element {
                class: selectors[0].class.concat(),
                ..Element::new(holder.node.clone(), holder.role)
            };
            !selectors[0].name.is_empty() || naming::mentions(&class, APP)
        };
        let rank = |selectors: &Selectors| (page.is_paragraph(place), !is_telling(selectors), depth);
        ranked.extend(selectors.into_iter().map(|selectors| (rank(&selectors), selectors)));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, selectors)| selectors).collect()
}

/// Selectors for what may open a reply: an avatar, or a label such as "Assistant said:".
fn markers(probe: &ProbeReply, other: &ProbeReply) -> Vec<Selectors> {
    let (page, opening) = (probe.page, probe.content(other)[0]);
    let is_marker = |place: &usize| {
        let element = &page.elements[*place];
        let is_label = element.name.trim_end().ends_with([':', '：']) || *place < opening;
        let is_first = probe.runs.iter().all(|run| run >= place || !probe.is_prose(*run));
        is_first
            && match element.role {
                Role::Image => true,
                Role::Heading => element.name.contains([':', '：']) || !probe.is_prose(place + 1),
                Role::Text => is_label && !probe.is_prose(*place),
                _ => false,
            }
    };
    let markers = (probe.prompt + 1..probe.anchor).filter(is_marker);
    markers.flat_map(|place| naming::selectors(&[&page.elements[place]], APP)).collect()
}

/// Selectors for the element that holds both the prompt and its reply. The fewer others they fit, the better.
fn threads(probe: &ProbeReply) -> Vec<Selectors> {
    let page = probe.page;
    let holder = &page.elements[page.fork(probe.prompt, probe.anchor)];
    // A page's name is its title.
    let mut selectors =
        if holder.role == Role::Document { Vec::new() } else { naming::selectors(&[holder], &[]) };
    selectors.sort_by_cached_key(|selectors| page.matches(selectors).count());
    selectors.truncate(3);
    // Chromium leaves a plain container out of the tree until it has to scroll, and the page holds the messages till then.
    let or_page =
        |named: &Selectors| AnyOf([named.0.clone(), vec![Selector::roles(&[Role::Document])]].concat());
    selectors.extend(selectors.first().map(or_page));
    selectors.push(
        Selector::roles(&[Role::Document, if holder.role == Role::List { Role::List } else { Role::Group }])
            .into(),
    );
    selectors
}
