//! Searching, and finding the last few matches without passing every message before them.

use super::{Automation, Condition, Direction, Uia, conditions, owner};
use crate::desktop::{
    WindowError, WindowResult,
    platform::{Element, Node, Selector, TreeReader},
};

impl<A: Automation> Uia<A> {
    pub(super) fn search(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>> {
        let (condition, wanted) = (conditions::any_of(selectors), last.unwrap_or(usize::MAX));
        let mut search = Search { uia: self, selectors, condition, wanted, found: Vec::new() };
        for scope in scopes.iter().rev().filter(|_| !selectors.is_empty()).map(owner) {
            let known = search.found.len();
            match if last.is_some() { search.end_of(&scope) } else { search.all_of(&scope) } {
                // The way back was cut, and the scope itself may still be there.
                Err(WindowError::Gone) => {
                    search.found.truncate(known);
                    search.all_of(&scope)?;
                }
                outcome => outcome?,
            }
        }
        Ok(search.found.into_iter().take(wanted).rev().collect())
    }
}

struct Search<'a, A> {
    uia: &'a Uia<A>,
    selectors: &'a [Selector],
    condition: Condition,
    wanted: usize,
    /// From the end of the page backward.
    found: Vec<Element>,
}

impl<A: Automation> Search<'_, A> {
    fn is_done(&self) -> bool {
        self.found.len() >= self.wanted
    }

    /// Adds every match in `scope`, unless that has gone.
    fn all_of(&mut self, scope: &Node) -> WindowResult<()> {
        if self.is_done() {
            return Ok(());
        }
        let found = match self.uia.ask(|app| app.find_all(scope, &self.condition)) {
            Err(WindowError::Gone) => return Ok(()),
            found => found?,
        };
        let elements = found.into_iter().rev().map(|found| found.element());
        self.found.extend(elements.filter(|element| element.matches_any(self.selectors)));
        Ok(())
    }

    /// Adds matches from the end of `scope` until there are enough.
    ///
    /// The first match is quick to find, and its ancestors are the elements that may hold a whole thread. Those are
    /// not searched as a whole, but child by child from their last.
    fn end_of(&mut self, scope: &Node) -> WindowResult<()> {
        if self.is_done() {
            return Ok(());
        }
        let Some(first) = self.uia.ask(|app| app.find_first(scope, &self.condition))? else { return Ok(()) };
        for pair in self.uia.path(scope, &first.node)?.windows(2) {
            let (mut from, mut direction) = (pair[0].clone(), Direction::LastChild);
            while !self.is_done() {
                from = self.uia.walk(&from, direction)?.ok_or(WindowError::Gone)?;
                direction = Direction::Previous;
                if from == pair[1] {
                    break;
                }
                // The first match may have been in a side bar, with the thread still to come.
                if self.found.is_empty() { self.end_of(&from) } else { self.all_of(&from) }?;
            }
        }
        self.all_of(&first.node)
    }
}
