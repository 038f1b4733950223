//! A window's content at one moment, laid out flat so that an element's place and ancestors are at hand.

use std::ops::Range;

use crate::desktop::{
    Chat, WindowError, WindowResult,
    platform::{Element, Node, Role, Selector, Tree},
    thread::markdown,
    window::chat::PATIENCE,
};

/// The window's web pages, or else all of it. A browser's own buttons are no part of the chat.
pub fn scopes(chat: &Chat) -> WindowResult<Vec<Node>> {
    let mut outermost: Vec<Node> = Vec::new();
    for document in chat.find(&[Selector::roles(&[Role::Document])], None)? {
        if !chat.path(&document.node)?.iter().any(|above| outermost.contains(above)) {
            outermost.push(document.node);
        }
    }
    Ok(if outermost.is_empty() { Vec::from_iter(chat.root()?) } else { outermost })
}

/// Every element, in document order. Unlike a tree, this can be had from a page that keeps changing.
pub fn all_elements(chat: &Chat) -> WindowResult<Vec<Element>> {
    chat.reader.find(&scopes(chat)?, &[Selector::default()], None)
}

/// Places count elements in document order.
#[derive(Clone)]
pub struct FlatTree {
    pub tree: Tree,
    pub elements: Vec<Element>,
    parents: Vec<Option<usize>>,
    ends: Vec<usize>,
    paragraphs: Vec<bool>,
}

impl FlatTree {
    pub fn take(chat: &Chat) -> WindowResult<Self> {
        let read = || {
            let children =
                scopes(chat)?.iter().map(|scope| chat.reader.tree(scope)).collect::<Result<_, _>>()?;
            Ok(Some(Tree { element: Element::new(Node::new("", ()), Role::Window), children }))
        };
        chat.until(PATIENCE, read)?.map(Self::new).ok_or(WindowError::Gone)
    }

    fn new(tree: Tree) -> Self {
        let empty = Tree::leaf(tree.element.clone());
        let (elements, parents, ends, paragraphs) = Default::default();
        let mut page = Self { tree: empty, elements, parents, ends, paragraphs };
        page.add(&tree, None);
        Self { tree, ..page }
    }

    fn add(&mut self, tree: &Tree, parent: Option<usize>) {
        let place = self.elements.len();
        self.elements.push(tree.element.clone());
        self.parents.push(parent);
        self.ends.push(place);
        self.paragraphs.push(markdown::is_paragraph(tree));
        tree.children.iter().for_each(|child| self.add(child, Some(place)));
        self.ends[place] = self.elements.len();
    }

    pub fn place(&self, node: &Node) -> Option<usize> {
        self.elements.iter().position(|element| element.node == *node)
    }

    /// The element and all below it.
    pub fn span(&self, place: usize) -> Range<usize> {
        place..self.ends[place]
    }

    /// From the parent upward.
    pub fn ancestors(&self, place: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[place], |above| self.parents[*above])
    }

    pub fn is_within(&self, place: usize, test: impl Fn(&Element) -> bool) -> bool {
        self.ancestors(place).any(|above| test(&self.elements[above]))
    }

    /// The innermost element above `one` that holds `other`.
    pub fn fork(&self, one: usize, other: usize) -> usize {
        self.ancestors(one).find(|above| self.span(*above).contains(&other)).unwrap_or(0)
    }

    pub fn is_paragraph(&self, place: usize) -> bool {
        self.paragraphs[place]
    }

    /// Whether it is a run of text that could belong to a message.
    pub fn is_run(&self, place: usize) -> bool {
        let element = &self.elements[place];
        element.role == Role::Text
            && element.name.chars().any(char::is_alphanumeric)
            && !self.is_within(place, markdown::is_control)
    }

    pub fn matches(&self, selectors: &[Selector]) -> impl Iterator<Item = usize> {
        (0..self.elements.len()).filter(|place| self.elements[*place].matches_any(selectors))
    }

    /// Whether the element, or an icon or a label in it, has one of `words`.
    pub fn mentions(&self, place: usize, words: &[&str]) -> bool {
        self.elements[self.span(place)].iter().any(|element| super::naming::mentions(element, words))
    }
}
