//! Working a window's controls, and holding the window for as long as that takes.

use std::{cell::Cell, rc::Rc, time::Duration};

use super::chat::Chat;
use crate::desktop::{
    WindowResult,
    platform::{Actor, ElementAction, Node, Target, Tree},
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
            self.show()?;
        }
        Ok(hold)
    }

    /// Brings a hidden window into sight until the result is dropped, unless that would disturb the person.
    pub fn peek(&self) -> WindowResult<Option<Hold>> {
        let hold = self.new_hold();
        Ok(self.with_target(|target| self.actor.peek(target))?.then_some(hold))
    }

    fn new_hold(&self) -> Hold {
        Hold { actor: self.actor.clone(), is_held: self.is_held.clone(), was_held: self.is_held.get() }
    }

    pub(super) fn show(&self) -> WindowResult<()> {
        self.with_target(|target| self.actor.show(target))
    }

    pub(super) fn with_target<T>(&self, action: impl FnOnce(Target) -> T) -> T {
        action(Target { window: &self.window, name: &self.name, stopped: &|| self.observer.stopped() })
    }

    pub fn act(&self, node: &Node, action: ElementAction) -> WindowResult<()> {
        let _hold = self.hold()?;
        self.with_target(|target| self.actor.act(target, node, action))
    }

    /// What a Copy button copies, unless `is_reply` rejects it.
    pub fn copy(&self, button: &Node, is_reply: impl Fn(&str) -> bool) -> WindowResult<Option<String>> {
        let _hold = self.hold()?;
        let copied = self.with_target(|target| self.actor.copy(target, button, &is_reply))?;
        self.check_stop()?;
        Ok(copied.filter(|text| is_reply(text)).map(|text| text.replace("\r\n", "\n")))
    }

    /// Points at the last text in `tree` until the hold ends, for buttons that appear only then.
    pub fn hover(&self, _hold: &Hold, tree: &Tree) -> WindowResult<()> {
        self.act(
            &tree.walk().filter(|tree| tree.is_run()).last().unwrap_or(tree).element.node,
            ElementAction::Hover,
        )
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
