//! Reading an app that does not mark its replies: the reply is what follows the prompt in the profile's `thread`.

use super::{
    markdown,
    section::{self, ElementKind, Section},
};
use crate::{
    config::app::desktop::Desktop,
    desktop::{
        platform::{Element, Node, Role, Tree},
        text_match::TextMatch,
    },
};

/// The last run of each showing of `prompt` in `threads`, outside the composer.
pub fn showings<'a>(threads: &'a [Tree], prompt: &TextMatch, composer: Option<&Element>) -> Vec<&'a Node> {
    let (mut nodes, mut runs, mut pending) = (Vec::new(), Vec::new(), Vec::from_iter(threads.iter().rev()));
    while let Some(tree @ Tree { element, children }) = pending.pop() {
        if tree.is_run() {
            nodes.push(&element.node);
            runs.push(element.name.as_str());
        } else if element.role != Role::Button
            && composer.is_none_or(|composer| composer.node != element.node)
        {
            pending.extend(children.iter().rev());
        }
    }
    prompt.ends(&runs).into_iter().map(|place| nodes[place]).collect()
}

/// What follows a prompt.
#[derive(Default)]
pub struct AfterPrompt {
    trees: Vec<Tree>,
    /// How the prompt's own message is built.
    prompt: Option<ElementKind>,
}

impl AfterPrompt {
    /// What follows the run `end` in the innermost thread that goes on after it, up to anything that `is_old`.
    pub fn after(threads: &[Tree], end: &Node, profile: &Desktop, is_old: impl Fn(&Node) -> bool) -> Self {
        let holds_end = |tree: &Tree| tree.holds(end);
        let (mut after, mut holder) = (Self::default(), threads.iter().find(|tree| holds_end(tree)));
        let mut is_in_thread = false;
        while let Some(tree) = holder {
            let Some(place) = tree.children.iter().position(holds_end) else { break };
            let is_new = |later: &&Tree| !later.walk().any(|inner| is_old(&inner.element.node));
            // The prompt's own buttons come first.
            let later = tree.children[place + 1..].iter().take_while(is_new);
            let later: Vec<_> = later.skip_while(|tree| markdown::runs(tree).is_empty()).cloned().collect();
            holder = Some(&tree.children[place]);
            let (message, kind) = (&tree.children[place], ElementKind::of(&tree.children[place].element));
            // Chromium puts a plain container into the tree once it has to scroll, between the thread and its messages.
            let holds_messages = || {
                let is_earlier = |tree: &Tree| is_old(&tree.element.node) && !markdown::runs(tree).is_empty();
                tree.children[..place].iter().any(is_earlier)
                    || kind.is_distinctive() && later.first().is_some_and(|next| kind.fits(&next.element))
            };
            let is_thread = tree.element.matches_any(&profile.thread);
            is_in_thread |= is_thread;
            if (is_thread || is_in_thread && holds_messages())
                && !is_old(&message.element.node)
                && !later.is_empty()
            {
                after = Self { trees: later, prompt: Some(kind) };
            }
        }
        after
    }

    pub fn is_empty(&self) -> bool {
        self.trees.is_empty()
    }

    /// The reply, and whether more follows that may be the person's. `reply` narrows it, and may fit both sides.
    pub fn replies(&self, profile: &Desktop) -> (Vec<Section<'_>>, bool) {
        if !profile.reply.is_empty() {
            let mut sections = section::sections(&self.trees, &profile.reply);
            let has_more = sections.len() > 2;
            sections.truncate(2);
            return (sections, has_more);
        }
        let Some(first) = self.trees.first() else { return (Vec::new(), false) };
        let is_prompt = |tree: &Tree| {
            self.prompt.as_ref().is_some_and(|kind| kind.is_distinctive() && kind.fits(&tree.element))
        };
        let length = 1 + self.trees[1..].iter().take_while(|tree| !is_prompt(tree)).count();
        let element = Element::new(first.element.node.clone(), Role::Group);
        let reply = Some(Tree { element, children: self.trees[..length].to_vec() });
        (vec![Section { reply, after: Vec::new() }], length < self.trees.len())
    }
}
