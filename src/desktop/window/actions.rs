//! Working a window's controls, and holding the window for as long as that takes.

use std::{cell::Cell, rc::Rc, time::Duration};

use super::chat::Chat;
use crate::desktop::{
    WindowResult,
    platform::{Actor, Node, Role, SubmitKey, Target, Tree},
};

/// While it lives, the window is in sight and ready for relay. When the outermost one is dropped, the person gets
/// back whatever was borrowed.
#[must_use]
pub struct Hold {
    actor: Rc<dyn Actor>,
    is_held: Rc<Cell<bool>>,
    was_held: bool,
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.is_held.set(self.was_held);
        if !self.was_held {
            self.actor.release();
        }
    }
}

impl Chat {
    /// Each action takes a hold of its own. Take one around several, so that no other run comes between them.
    pub fn hold(&self) -> WindowResult<Hold> {
        let hold = self.new_hold();
        if !self.is_held.replace(true) {
            self.await_unlocked()?;
            self.act(|actor, target| actor.show(target))?;
        }
        Ok(hold)
    }

    /// Brings a hidden window into sight until the result is dropped, unless that would disturb the person.
    pub fn peek(&self) -> WindowResult<Option<Hold>> {
        let hold = self.new_hold();
        Ok(self.act(|actor, target| actor.peek(target))?.then_some(hold))
    }

    fn new_hold(&self) -> Hold {
        Hold { actor: self.actor.clone(), is_held: self.is_held.clone(), was_held: self.is_held.get() }
    }

    pub(super) fn act<T>(&self, action: impl FnOnce(&dyn Actor, Target) -> T) -> T {
        let stopped = &|| self.observer.stopped();
        action(&*self.actor, Target { window: &self.window, name: &self.name, stopped })
    }

    /// It works after a stop too, so that the app's Stop button can be pressed.
    pub fn press(&self, node: &Node) -> WindowResult<()> {
        self.actor.press(node)
    }

    /// Sends whatever the composer holds, with a key.
    pub fn submit_key(&self, composer: &Node, key: SubmitKey) -> WindowResult<()> {
        let _hold = self.hold()?;
        self.act(|actor, target| actor.submit(target, composer, key))
    }

    /// What a Copy button copies, unless `is_reply` rejects it.
    pub fn copy(&self, button: &Node, is_reply: impl Fn(&str) -> bool) -> WindowResult<Option<String>> {
        let _hold = self.hold()?;
        self.act(|actor, target| actor.copy(target, button, &is_reply))
    }

    /// Points at the last text in `tree` until the hold ends, for buttons that appear only then.
    pub fn hover(&self, _hold: &Hold, tree: &Tree) -> WindowResult<()> {
        let is_text = |tree: &&Tree| tree.element.role == Role::Text && !tree.element.name.trim().is_empty();
        let node = &tree.walk().filter(is_text).last().unwrap_or(tree).element.node;
        self.act(|actor, target| actor.hover(target, node))
    }

    /// Brings the window to the front, if the person has asked for that.
    pub fn raise_if_asked(&self) -> WindowResult<()> {
        if self.observer.wants_raising() { self.actor.raise(&self.window) } else { Ok(()) }
    }

    /// Whether the person has typed or pointed in this window within `span`.
    pub fn used_within(&self, span: Duration) -> WindowResult<bool> {
        Ok(self.actor.person_idle(&self.window)?.is_some_and(|idle| idle < span))
    }
}
