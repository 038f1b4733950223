//! Reading a tree through UI Automation's calls.
//!
//! Nothing here depends on Windows. The calls themselves are behind [`Automation`], so that tests on Linux can put a
//! real Chromium under this code. Every call crosses into the app, which then visits elements one by one, so both
//! are kept few.

mod conditions;
mod roles;
mod search;
mod tree;

use std::time::Duration;

#[cfg(all(test, windows))]
pub use self::roles::CONTROL_TYPES;
#[cfg(not(windows))]
pub use self::roles::Control;
use self::tree::owner;
pub use self::{
    conditions::{Condition, TextProperty},
    roles::Properties,
};
use super::{CALL_TIMEOUT, Element, Node, Selector, Tree, TreeReader, climb};
use crate::desktop::{WindowError, WindowResult};

/// How long a call may take when it is tried again. A search of a large page can need this much.
const SECOND_TIMEOUT: Duration = Duration::from_secs(50);

/// UI Automation's raw view. Each method is one request to the app.
pub trait Automation {
    fn properties(&self, node: &Node) -> WindowResult<Properties>;

    /// One move of a tree walker.
    fn walk(&self, from: &Node, direction: Direction) -> WindowResult<Option<Properties>>;

    fn children(&self, parent: &Node) -> WindowResult<Vec<Node>>;

    /// The first match in document order, which may be `scope` itself.
    fn find_first(&self, scope: &Node, condition: &Condition) -> WindowResult<Option<Properties>>;

    fn find_all(&self, scope: &Node, condition: &Condition) -> WindowResult<Vec<Properties>>;

    /// `top` and everything below it, in document order.
    fn subtree(&self, top: &Node) -> WindowResult<Vec<SubtreeElement>>;

    /// All that the Text pattern holds, if the element has that pattern.
    fn text(&self, node: &Node) -> WindowResult<Option<String>>;

    /// How long later calls may take before they fail with [`WindowError::Hung`].
    fn set_timeout(&self, timeout: Duration);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Parent,
    FirstChild,
    LastChild,
    Next,
    Previous,
}

/// An element of a subtree.
pub struct SubtreeElement {
    pub properties: Properties,
    /// What the Value pattern holds, if it has that pattern.
    pub value: Option<String>,
    /// It may lack a child that lies in a window of its own.
    pub children: Vec<Node>,
}

pub struct Uia<A>(pub A);

impl<A: Automation> Uia<A> {
    /// Makes a call that changes nothing. One that times out is made once more, with more time.
    fn ask<T>(&self, call: impl Fn(&A) -> WindowResult<T>) -> WindowResult<T> {
        match call(&self.0) {
            Err(WindowError::Hung) => {
                log::debug!("a call to UI Automation timed out, and is made again");
                self.0.set_timeout(SECOND_TIMEOUT);
                let answer = call(&self.0);
                self.0.set_timeout(CALL_TIMEOUT);
                answer
            }
            answer => answer,
        }
    }

    fn walk(&self, from: &Node, direction: Direction) -> WindowResult<Option<Node>> {
        Ok(self.ask(|app| app.walk(from, direction))?.map(|found| found.node))
    }
}

impl<A: Automation> TreeReader for Uia<A> {
    fn find(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>> {
        self.search(scopes, selectors, last)
    }

    fn tree(&self, top: &Node) -> WindowResult<Tree> {
        if tree::is_caption(top) {
            self.element(top).map(Tree::leaf)
        } else {
            tree::join(top, &mut self.branches(top)?)
        }
    }

    fn value(&self, node: &Node) -> WindowResult<String> {
        self.text_in(node)
    }

    fn element(&self, node: &Node) -> WindowResult<Element> {
        let element = self.ask(|app| app.properties(&owner(node)))?.element();
        Ok(if tree::is_caption(node) { tree::caption(&element) } else { element })
    }

    fn path(&self, root: &Node, node: &Node) -> WindowResult<Vec<Node>> {
        climb(root, node, |node| match tree::is_caption(node) {
            true => Ok(Some(owner(node))),
            false => self.walk(node, Direction::Parent),
        })
    }

    fn children(&self, node: &Node) -> WindowResult<Vec<Node>> {
        if tree::is_caption(node) { Ok(Vec::new()) } else { self.ask(|app| app.children(node)) }
    }

    fn siblings(&self, parent: &Node, child: &Node, earlier: usize) -> WindowResult<(Vec<Node>, Vec<Node>)> {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        if tree::is_caption(child) {
            return Ok((before, after));
        }
        while before.len() < earlier {
            let (from, direction) =
                before.last().map_or((parent, Direction::FirstChild), |last| (last, Direction::Next));
            match self.walk(from, direction)?.ok_or(WindowError::Gone)? {
                next if next == *child => break,
                next => before.push(next),
            }
        }
        while let Some(next) = self.walk(after.last().unwrap_or(child), Direction::Next)? {
            after.push(next);
        }
        Ok((before, after))
    }
}
