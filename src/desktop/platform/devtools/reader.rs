//! Reading a tab's tree, through `tree.js`.

use std::{rc::Rc, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{DevTools, tab::Tab};
use crate::{
    config::app::desktop::Patterns,
    desktop::{
        WindowError, WindowResult,
        platform::{Element, Node, Reader, Role, Selector, Tree, Window},
    },
};

/// The script's number for the tab itself.
const ROOT: u64 = 0;

/// What a [`Node`] holds.
pub struct PageNode {
    pub tab: Rc<Tab>,
    pub number: u64,
}

/// An element as the script lists its properties.
#[derive(Deserialize)]
struct Described {
    number: u64,
    children: usize,
    role: Role,
    name: String,
    #[serde(default)]
    class: String,
    #[serde(default)]
    id: String,
    #[serde(default)]
    placeholder: String,
    #[serde(default)]
    tag: String,
    #[serde(default)]
    url: String,
    #[serde(default)]
    disabled: bool,
    #[serde(default)]
    focused: bool,
    #[serde(default)]
    busy: bool,
}

impl PageNode {
    pub fn of(node: &Node) -> &Self {
        node.handle()
    }

    pub fn call<T: DeserializeOwned>(&self, method: &str) -> WindowResult<T> {
        self.tab.call(method, json!([self.number]))
    }

    /// Another node of the same tab.
    fn node(&self, number: u64) -> Node {
        Node::new(&number.to_string(), Self { tab: self.tab.clone(), number })
    }

    fn nodes(&self, numbers: Vec<u64>) -> Vec<Node> {
        numbers.into_iter().map(|number| self.node(number)).collect()
    }

    fn relatives(&self, method: &str) -> WindowResult<Vec<Node>> {
        self.call(method).map(|numbers| self.nodes(numbers))
    }

    fn element(&self, described: Described) -> Element {
        let Described {
            number, role, name, class, id, placeholder, tag, url, disabled, focused, busy, ..
        } = described;
        let plain = Element::new(self.node(number), role);
        Element { name, class, id, placeholder, tag, url, enabled: !disabled, focused, busy, ..plain }
    }

    fn tree(&self, rest: &mut impl Iterator<Item = Described>) -> Option<Tree> {
        let described = rest.next()?;
        let children = (0..described.children).map(|_| self.tree(rest)).collect::<Option<_>>()?;
        Some(Tree { element: self.element(described), children })
    }
}

fn numbers(nodes: &[Node]) -> Value {
    nodes.iter().map(|node| PageNode::of(node).number).collect()
}

/// The script's `Sieve`: of each pattern, only its longest word.
fn sieve(selector: &Selector) -> Value {
    let words = |patterns: &Patterns| -> Value {
        let longest = |pattern: &String| {
            let words = pattern.split(|character: char| character == '*' || character.is_whitespace());
            json!(words.max_by_key(|word| word.len()))
        };
        patterns.iter().map(longest).collect()
    };
    let Selector { role, name, class, id, placeholder } = selector;
    json!({ "role": role.0, "name": words(name), "class": words(class), "id": words(id), "placeholder": words(placeholder) })
}

impl Reader for DevTools {
    fn is_live(&self) -> bool {
        true
    }

    fn provider(&self, _: &Window) -> String {
        let version = self.connection.call(None, "Browser.getVersion", json!({})).ok().and_then(Result::ok);
        format!(
            "DevTools of {}",
            version.unwrap_or_default()["product"].as_str().unwrap_or("an unknown browser")
        )
    }

    fn windows(&self) -> WindowResult<Vec<Window>> {
        self.pages()
    }

    fn root(&self, window: &Window) -> WindowResult<Option<Node>> {
        Ok(Some(PageNode { tab: self.tab(window)?, number: ROOT }.node(ROOT)))
    }

    fn find(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>> {
        let Some(first) = scopes.first().map(PageNode::of).filter(|_| !selectors.is_empty()) else {
            return Ok(Vec::new());
        };

        let (sieves, last) = (selectors.iter().map(sieve).collect::<Value>(), last.unwrap_or(usize::MAX));
        let mut most = last;
        loop {
            let candidates: Vec<Described> =
                first.tab.call("find", json!([numbers(scopes), sieves, most]))?;
            let is_all = candidates.len() < most;
            let elements = candidates.into_iter().map(|candidate| first.element(candidate));
            let mut found: Vec<_> =
                elements.filter(|element| element.matches_any(selectors)).take(last).collect();
            if is_all || found.len() == last {
                found.reverse();
                return Ok(found);
            }
            most = most.saturating_mul(8);
        }
    }

    fn element(&self, node: &Node) -> WindowResult<Element> {
        self.elements(std::slice::from_ref(node))?.pop().ok_or(WindowError::Gone)
    }

    fn elements(&self, nodes: &[Node]) -> WindowResult<Vec<Element>> {
        let Some(first) = nodes.first().map(PageNode::of) else { return Ok(Vec::new()) };
        let described: Vec<Described> = first.tab.call("elements", json!([numbers(nodes)]))?;
        Ok(described.into_iter().map(|each| first.element(each)).collect())
    }

    fn parent(&self, node: &Node) -> WindowResult<Option<Node>> {
        Ok(PageNode::of(node).relatives("path")?.into_iter().rev().nth(1))
    }

    fn path(&self, _: &Node, node: &Node) -> WindowResult<Vec<Node>> {
        PageNode::of(node).relatives("path")
    }

    fn children(&self, node: &Node) -> WindowResult<Vec<Node>> {
        PageNode::of(node).relatives("children")
    }

    fn siblings(&self, parent: &Node, child: &Node, earlier: usize) -> WindowResult<(Vec<Node>, Vec<Node>)> {
        let parent = PageNode::of(parent);
        let (before, after) =
            parent.tab.call("siblings", json!([parent.number, PageNode::of(child).number, earlier]))?;
        Ok((parent.nodes(before), parent.nodes(after)))
    }

    fn tree(&self, node: &Node) -> WindowResult<Tree> {
        let node = PageNode::of(node);
        node.tree(&mut node.call::<Vec<Described>>("tree")?.into_iter()).ok_or(WindowError::Gone)
    }

    fn value(&self, node: &Node) -> WindowResult<String> {
        let field: Option<String> = PageNode::of(node).call("value")?;
        field.map_or_else(|| Ok(self.tree(node)?.text()), Ok)
    }

    fn changed(&self, root: &Node, timeout: Duration) -> WindowResult<bool> {
        match PageNode::of(root).tab.call("changed", json!([timeout.as_micros().div_ceil(1000)])) {
            Err(WindowError::Gone) => Ok(true),
            changed => changed,
        }
    }
}
