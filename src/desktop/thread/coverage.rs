//! Comparing what a Copy button gave with the message on the screen.
//!
//! The two seldom agree: the screen may add reasoning and labels, and draw formulas and diagrams in place of their
//! source. So the question is not whether they are alike, but whether the button is this message's own.

use std::collections::HashSet;

use super::{markdown, reply::ShownMessage, section, wording};
use crate::desktop::{
    platform::{Element, Role, Tree},
    text_match::{TextMatch, skeleton},
};

/// A shorter run of text may be found in any copy by chance.
const TELLING: usize = 12;

/// Where a text lies in a message.
pub struct Coverage<'a> {
    message: &'a ShownMessage,
    text: TextMatch,
    /// The runs and buttons before the first run that the text holds, from there to the last one, and after that.
    pub before: Vec<&'a Element>,
    pub within: Vec<&'a Element>,
    pub after: Vec<&'a Element>,
}

impl<'a> Coverage<'a> {
    pub fn new(text: &str, message: &'a ShownMessage) -> Self {
        let (text, runs) = (TextMatch::new(text), markdown::runs(&message.message));
        let lacking: HashSet<_> = text.lacking(&runs).into_iter().map(str::as_ptr).collect();
        let held = |element: &Element| match element.role {
            Role::Text if !lacking.contains(&element.name.as_ptr()) => skeleton(&element.name).len(),
            _ => 0,
        };
        let mut before = markdown::runs_and_buttons(&message.message);
        let least = before.iter().map(|element| held(element)).max().unwrap_or(0).clamp(1, TELLING);
        let is_held = |element: &&Element| held(element) >= least;
        let mut after =
            before.split_off(before.iter().rposition(is_held).map_or(before.len(), |last| last + 1));
        let within = before.split_off(before.iter().position(is_held).unwrap_or(before.len()));
        // A source or a suggestion that links somewhere says nothing about the reply.
        let links = message.message.walk().filter(|tree| tree.element.role == Role::Link);
        let linked: HashSet<_> = links.flat_map(Tree::walk).map(|tree| tree.element.node.key()).collect();
        after.retain(|element| !linked.contains(element.node.key()));
        after.extend(&message.after);
        after.retain(|element| element.role != Role::Text || !ends_in(&text, &element.name));
        Self { message, text, before, within, after }
    }

    /// Whether the text comes from this message at all, and not from another or from the person.
    pub fn is_related(&self) -> bool {
        let (text, runs) = (self.text.text(), markdown::runs(&self.message.message));
        let may_be_drawn = text.contains(['$', '\\', '`', '<', '[']);
        let is_mostly_shown = self.text.share(&runs) >= 0.5 || self.text.lacking(&runs).is_empty();
        !text.is_empty() && (is_mostly_shown || may_be_drawn && !self.within.is_empty())
    }

    /// Whether `button`, which gave the text, belongs to the message and not to a block in it.
    pub fn is_own(&self, button: &Element) -> bool {
        let has_prose = |elements: &[&Element]| elements.iter().any(|element| is_prose(element));
        // A message's buttons stand above or below all that it says.
        let heads_a_block = (self.before.iter().position(|element| element.node == button.node))
            .is_some_and(|place| has_prose(&self.before[..place]));
        let holds_all = |block: &Tree| {
            let mut runs = self.within.iter().filter(|element| element.role == Role::Text).peekable();
            runs.peek().is_some() && runs.all(|run| block.holds(&run.node))
        };
        let is_copied_block = |tree: &Tree| match tree.element.role {
            Role::Table => has_prose(&self.before) && holds_all(tree),
            // The message's own button would have given the marks around the code.
            _ => {
                section::is_code(tree)
                    && !self.text.text().starts_with(['`', '~'])
                    && skeleton(&tree.text()) == skeleton(self.text.text())
            }
        };
        !heads_a_block && !self.message.message.walk().any(is_copied_block)
    }

    /// Whether prose that the text leaves out comes first, and ends in a Copy button of its own.
    pub fn has_rival(&self) -> bool {
        // Reasoning lies between the button that folds it and its own Copy, just above the answer.
        let before = match self.before.as_slice() {
            [fold, reasoning @ .., _] if fold.role == Role::Button => reasoning,
            before => before,
        };
        let mut later = before.iter().skip_while(|element| !is_prose(element));
        later.any(|element| self.message.copies.contains(element))
    }

    /// Whether the text is only the end of a message that tool work has split. Reasoning comes after its button.
    pub fn is_last_fragment(&self) -> bool {
        let Some(button) = self.before.iter().position(|element| element.role == Role::Button) else {
            return false;
        };
        let opening = &self.before[..button];
        opening.first().is_some_and(|first| is_prose(first))
            && opening.iter().map(|run| run.name.len()).sum::<usize>() > self.text.text().len()
    }

    pub fn holds(&self, run: &str) -> bool {
        ends_in(&self.text, run)
    }
}

pub fn is_prose(element: &Element) -> bool {
    element.role == Role::Text && wording::is_sentence(&element.name)
}

/// Whether `text` holds the end of `run`. An app may leave citation marks off the screen, and then not all of it.
fn ends_in(text: &TextMatch, run: &str) -> bool {
    let run = skeleton(run);
    text.has(&run[run.floor_char_boundary(run.len().saturating_sub(TELLING * 2))..])
}
