//! Reading a window's whole tree again and again, and finding what has changed.

use std::{collections::HashMap, slice};

use super::{
    entry::{NodeId, TracedElement},
    mask::Mask,
};
use crate::desktop::{
    WindowResult,
    platform::{Element, Node, Role, Selector, Tree, TreeReader},
};

/// A tree with more elements than this is read in parts.
const SMALL: usize = 150;
/// Of a long list, such as a thread, only this many children at the end are read again.
const RECENT: usize = 6;

struct KnownElement {
    element: Element,
    children: Vec<NodeId>,
    /// How many elements its tree has.
    size: usize,
}

#[derive(Default)]
pub struct TreeDiffer {
    ids: HashMap<String, NodeId>,
    known: HashMap<NodeId, KnownElement>,
    /// Those that have changed, and have not been handed out yet.
    pending: Vec<NodeId>,
}

impl TreeDiffer {
    pub fn id(&mut self, node: &Node) -> NodeId {
        let next = self.ids.len();
        *self.ids.entry(node.key().into()).or_insert(next)
    }

    pub fn element(&mut self, node: &Node) -> Option<&Element> {
        let id = self.id(node);
        self.known.get(&id).map(|known| &known.element)
    }

    /// The elements that differ from the last snapshot that succeeded.
    pub fn take(
        &mut self,
        reader: &dyn TreeReader,
        root: &Node,
        mask: &Mask,
    ) -> WindowResult<Vec<TracedElement>> {
        // A browser's tabs and bookmarks are no part of the chat, and take long to read.
        let mut pages = Vec::new();
        for page in reader.find(slice::from_ref(root), &[Selector::roles(&[Role::Document])], None)? {
            if !pages.iter().any(|outer| self.holds(*outer, &page.node)) {
                pages.push(self.read(reader, &page.node)?);
            }
        }
        if pages.is_empty() {
            self.read(reader, root)?;
        } else {
            self.add(reader.element(root)?, pages);
        }
        self.pending.sort();
        self.pending.dedup();
        let traced = |node: NodeId| {
            let known = &self.known[&node];
            TracedElement {
                element: mask.element(&known.element).with_node(node),
                children: known.children.clone(),
            }
        };
        Ok(self.pending.drain(..).map(traced).collect())
    }

    fn holds(&self, outer: NodeId, node: &Node) -> bool {
        let known = &self.known[&outer];
        known.element.node == *node || known.children.iter().any(|child| self.holds(*child, node))
    }

    fn read(&mut self, reader: &dyn TreeReader, node: &Node) -> WindowResult<NodeId> {
        let id = self.id(node);
        if self.known.get(&id).is_none_or(|known| known.size <= SMALL) {
            return Ok(self.add_tree(reader.tree(node)?));
        }
        let (element, nodes) = (reader.element(node)?, reader.children(node)?);
        let mut children = Vec::new();
        for (place, child) in nodes.iter().enumerate() {
            let id = self.id(child);
            let is_settled =
                nodes.len() > RECENT * 2 && place + RECENT < nodes.len() && self.known.contains_key(&id);
            children.push(if is_settled { id } else { self.read(reader, child)? });
        }
        Ok(self.add(element, children))
    }

    fn add_tree(&mut self, tree: Tree) -> NodeId {
        let children = tree.children.into_iter().map(|child| self.add_tree(child)).collect();
        self.add(tree.element, children)
    }

    fn add(&mut self, element: Element, children: Vec<NodeId>) -> NodeId {
        let (id, element) = (self.id(&element.node), Element { focused: false, ..element });
        if self.known.get(&id).is_none_or(|known| known.element != element || known.children != children) {
            self.pending.push(id);
        }
        let size = 1 + children.iter().map(|child| self.known[child].size).sum::<usize>();
        self.known.insert(id, KnownElement { element, children, size });
        id
    }
}
