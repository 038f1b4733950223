//! For tests: Chromium on Linux, seen only as its UI Automation provider would show it on Windows.
//!
//! With `RELAY_TEST_UIA` set, a debug build reads trees through this and the code that Windows uses. Windows, keys
//! and presses stay Linux's. `RELAY_TEST_UIA_FAULTS` names a folder, in which these files have an effect:
//!
//! - `slow`: the next call runs out of time, and removes the file.
//! - `flaky`: every fifth call fails at once as if it had.
//! - `locked`: the screen is locked.

mod calls;
mod provider;

use std::time::Duration;

use self::calls::Calls;
use super::Linux;
use crate::desktop::{
    WindowResult,
    platform::{
        Element, Key, Node, Point, Reader, Rect, Selector, System, Tree, Window, WindowId,
        keyboard::KeyboardLoan,
        uia::{Uia, owner},
    },
};

pub struct Filter(Uia<Calls>);

impl Filter {
    pub(super) fn new(linux: Linux) -> Self {
        Self(Uia(Calls::new(linux)))
    }

    fn linux(&self) -> &Linux {
        &self.0.0.linux
    }
}

impl Reader for Filter {
    fn windows(&self) -> WindowResult<Vec<Window>> {
        self.linux().windows()
    }

    fn root(&self, window: &Window) -> WindowResult<Option<Node>> {
        self.linux().root(window)
    }

    fn find(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>> {
        self.0.find(scopes, selectors, last)
    }

    fn element(&self, node: &Node) -> WindowResult<Element> {
        self.0.element(node)
    }

    fn parent(&self, node: &Node) -> WindowResult<Option<Node>> {
        self.0.parent(node)
    }

    fn children(&self, node: &Node) -> WindowResult<Vec<Node>> {
        self.0.children(node)
    }

    fn siblings(&self, parent: &Node, child: &Node, earlier: usize) -> WindowResult<(Vec<Node>, Vec<Node>)> {
        self.0.siblings(parent, child, earlier)
    }

    fn tree(&self, node: &Node) -> WindowResult<Tree> {
        self.0.tree(node)
    }

    fn value(&self, node: &Node) -> WindowResult<String> {
        self.0.value(node)
    }

    fn changed(&self, root: &Node, timeout: Duration) -> WindowResult<bool> {
        self.linux().changed(root, timeout)
    }

    fn is_locked(&self) -> bool {
        self.0.0.fault("locked").is_some()
    }

    fn provider(&self, _: &Window) -> String {
        let (calls, visits) = self.0.0.counts.get();
        format!("the UI Automation filter, after {calls} calls that visited {visits} elements")
    }
}

impl System for Filter {
    fn focused_window(&self) -> WindowResult<Option<WindowId>> {
        self.linux().focused_window()
    }

    fn activate(&self, window: WindowId) -> WindowResult<()> {
        self.linux().activate(window)
    }

    fn focus(&self, node: &Node) -> WindowResult<()> {
        self.linux().focus(owner(node))
    }

    fn press(&self, node: &Node) -> WindowResult<()> {
        self.linux().press(owner(node))
    }

    fn reveal(&self, node: &Node) -> WindowResult<Rect> {
        self.linux().reveal(owner(node))
    }

    fn move_pointer(&self, to: Point) -> WindowResult<Point> {
        self.linux().move_pointer(to)
    }

    fn borrow_keyboard(&self) -> WindowResult<Option<KeyboardLoan>> {
        self.linux().borrow_keyboard()
    }

    fn has_copied(&self, window: &Window) -> WindowResult<bool> {
        self.linux().has_copied(window)
    }

    fn key(&self, key: Key) -> WindowResult<()> {
        self.linux().key(key)
    }

    fn idle(&self) -> WindowResult<Duration> {
        self.linux().idle()
    }
}
