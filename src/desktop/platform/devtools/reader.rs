//! Reading a tab's tree, through `tree.js`.

use std::{rc::Rc, time::Duration};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{DevTools, tab::Tab};
use crate::{
    config::app::desktop::Patterns,
    desktop::{
        WindowError, WindowResult,
        platform::{Element, Node, Selector, Tree, TreeReader, Window, WindowReader},
    },
};

/// The script's number for the tab itself.
const ROOT: u64 = 0;

/// What a [`Node`] holds.
pub struct PageNode {
    pub tab: Rc<Tab>,
    pub number: u64,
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

    fn element(&self, listed: Element<u64>) -> Element {
        let node = self.node(listed.node);
        listed.with_node(node)
    }

    /// `rest` has each element with its number of children, and then those.
    fn tree(&self, rest: &mut impl Iterator<Item = (Element<u64>, usize)>) -> Option<Tree> {
        let (element, children) = rest.next()?;
        let children = (0..children).map(|_| self.tree(rest)).collect::<Option<_>>()?;
        Some(Tree { element: self.element(element), children })
    }
}

fn numbers(nodes: &[Node]) -> Value {
    nodes.iter().map(|node| PageNode::of(node).number).collect()
}

/// The script's `Prefilter`.
fn prefilter(Selector { role, name, class, id, placeholder }: &Selector) -> Value {
    let [name, class, id, placeholder] = [name, class, id, placeholder].map(Patterns::fixed_words);
    json!({ "role": role.0, "name": name, "class": class, "id": id, "placeholder": placeholder })
}

impl WindowReader for DevTools {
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

    fn changed(&self, root: &Node, timeout: Duration) -> WindowResult<bool> {
        match PageNode::of(root).tab.call("changed", json!([timeout.as_micros().div_ceil(1000)])) {
            Err(WindowError::Gone) => Ok(true),
            changed => changed,
        }
    }

    fn is_at_rest(&self, root: &Node, span: Duration) -> WindowResult<Option<bool>> {
        PageNode::of(root).tab.call("isAtRest", json!([span.as_millis()]))
    }
}

impl TreeReader for DevTools {
    fn find(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>> {
        let Some(first) = scopes.first().map(PageNode::of).filter(|_| !selectors.is_empty()) else {
            return Ok(Vec::new());
        };

        let (prefilters, last) =
            (selectors.iter().map(prefilter).collect::<Value>(), last.unwrap_or(usize::MAX));
        let mut most = last;
        loop {
            let candidates: Vec<Element<u64>> =
                first.tab.call("find", json!([numbers(scopes), prefilters, most]))?;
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
        let described: Vec<Element<u64>> = first.tab.call("elements", json!([numbers(nodes)]))?;
        Ok(described.into_iter().map(|each| first.element(each)).collect())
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
        node.tree(&mut node.call::<Vec<_>>("tree")?.into_iter()).ok_or(WindowError::Gone)
    }

    fn value(&self, node: &Node) -> WindowResult<String> {
        let field: Option<String> = PageNode::of(node).call("value")?;
        field.map_or_else(|| Ok(self.tree(node)?.text()), Ok)
    }
}
