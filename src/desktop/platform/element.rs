//! The accessibility tree, in the vocabulary that selectors use.

use std::{any::Any, fmt, rc::Rc};

use serde::{Deserialize, Serialize};

use super::{Role, Selector};

/// A back end's reference to a live element. Two nodes are equal when they refer to the same element.
#[derive(Clone)]
pub struct Node {
    key: Rc<str>,
    handle: Rc<dyn Any>,
}

impl Node {
    /// `key` identifies the element for as long as it lives, in any process.
    pub fn new(key: &str, handle: impl Any) -> Self {
        Self { key: key.into(), handle: Rc::new(handle) }
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// The same handle under another key.
    pub fn with_key(&self, key: &str) -> Self {
        Self { key: key.into(), handle: self.handle.clone() }
    }

    /// The value that the back end gave to [`Node::new`].
    pub fn handle<T: Any>(&self) -> &T {
        self.handle.downcast_ref().expect("a node is used only with the back end that made it")
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Node {}

impl fmt::Debug for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.key)
    }
}

/// An element's properties at one moment. What the platform does not report stays empty.
///
/// In a trace, and as a page's script lists it, its node is a number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Element<N = Node> {
    pub node: N,
    pub role: Role,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Class names, separated by spaces.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub class: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub placeholder: String,
    /// The HTML tag in lower case, such as `pre`, `strong` or `h2`. It only helps to rebuild Markdown.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub tag: String,
    /// Where a link leads. Only [`super::TreeReader::tree`] need fill it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub url: String,
    /// A text box that is read-only counts too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disabled: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub focused: bool,
    /// The app marks it as still being updated (`aria-busy`).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub busy: bool,
}

impl<N> Element<N> {
    pub fn with_node<M>(self, node: M) -> Element<M> {
        let Self { role, name, class, id, placeholder, tag, url, disabled, focused, busy, .. } = self;
        Element { node, role, name, class, id, placeholder, tag, url, disabled, focused, busy }
    }
}

impl Element {
    /// An enabled element with no other properties.
    pub fn new(node: Node, role: Role) -> Self {
        Element::<()> { role, ..Element::default() }.with_node(node)
    }

    pub fn matches(&self, selector: &Selector) -> bool {
        (selector.role.is_empty() || selector.role.contains(&self.role))
            && selector.name.allows(&self.name)
            && selector.id.allows(&self.id)
            && selector.placeholder.allows(&self.placeholder)
            && (selector.class.allows(&self.class)
                || self.class.split_whitespace().any(|class| selector.class.allows(class)))
    }

    pub fn matches_any(&self, selectors: &[Selector]) -> bool {
        selectors.iter().any(|selector| self.matches(selector))
    }

    /// Whether it is the control that `selectors` name, and not that control's caption or the same words elsewhere.
    pub fn is_control_named(&self, selectors: &[Selector]) -> bool {
        self.role != Role::Text && self.matches_any(selectors)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tree {
    pub element: Element,
    pub children: Vec<Tree>,
}

impl Tree {
    pub fn leaf(element: Element) -> Self {
        Self { element, children: Vec::new() }
    }

    /// Whether `node` is this element or lies below it.
    pub fn holds(&self, node: &Node) -> bool {
        self.walk().any(|tree| tree.element.node == *node)
    }

    /// Whether it is a run of text that says something.
    pub fn is_run(&self) -> bool {
        self.element.role == Role::Text && self.children.is_empty() && !self.element.name.trim().is_empty()
    }

    /// This tree and every one below it, in document order.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let tree = pending.pop()?;
            pending.extend(tree.children.iter().rev());
            Some(tree)
        })
    }

    /// The text below, with each block on a line of its own. Text that a style sheet adds is left out.
    pub fn text(&self) -> String {
        let mut text = String::new();
        self.write_text(&mut text);
        text.truncate(text.trim_end_matches('\n').len());
        text
    }

    fn write_text(&self, text: &mut String) {
        if self.element.tag.starts_with("::") {
            return;
        }
        if self.element.role == Role::Text && self.children.is_empty() {
            return text.push_str(&self.element.name);
        }
        let end_line = |text: &mut String| {
            if self.is_block() && !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
        };
        end_line(text);
        self.children.iter().for_each(|child| child.write_text(text));
        end_line(text);
    }

    /// Whether it stands on lines of its own, as opposed to within a line of text.
    pub fn is_block(&self) -> bool {
        const INLINE: [&str; 9] = ["span", "code", "strong", "b", "em", "i", "del", "s", "a"];
        !matches!(self.element.role, Role::Text | Role::Link | Role::Image | Role::Other)
            && !INLINE.contains(&self.element.tag.as_str())
    }
}
