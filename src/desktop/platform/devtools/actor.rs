//! Working a tab, through `actions.js`. Nothing is borrowed from the person.

use std::time::Duration;

use serde_json::{Value, json};

use super::{DevTools, lease::TabLock, reader::PageNode, tab::Tab};
use crate::desktop::{
    WindowError, WindowResult,
    platform::{Actor, ElementAction, Node, Point, Rect, SubmitKey, Target, Window},
};

/// How long a page is given to load before relay looks for the composer all the same.
const LOADING: Duration = Duration::from_secs(20);
/// The protocol's bit for the Ctrl key.
const CTRL: u8 = 2;

/// A key's name, the number that Windows has for it, and whatever else its event needs.
fn key(name: &str, number: u8, mut more: Value) -> [(&'static str, Value); 2] {
    (more["key"], more["windowsVirtualKeyCode"]) = (name.into(), number.into());
    more["code"] = if name.len() == 1 { format!("Key{}", name.to_uppercase()) } else { name.into() }.into();
    ["keyDown", "keyUp"].map(|kind| {
        more["type"] = kind.into();
        ("Input.dispatchKeyEvent", more.clone())
    })
}

/// Sends the page input that it takes for a person's, and that relay's script must not.
fn input(tab: &Tab, events: impl IntoIterator<Item = (&'static str, Value)>) -> WindowResult<()> {
    tab.call::<()>("ownInput", json!([true]))?;
    let sent = events.into_iter().try_for_each(|(method, event)| tab.command(method, event).map(drop));
    // The input may have led to another page, whose script starts afresh.
    let _ = tab.call::<()>("ownInput", json!([false]));
    sent
}

fn focus(target: Target, composer: &Node) -> WindowResult<()> {
    if !PageNode::of(composer).call::<bool>("focus")? {
        let cause = format!("the composer of `{}` does not take keys", target.name);
        return Err(WindowError::new(cause, "close whatever lies over it in the tab"));
    }
    target.check_stop()
}

impl Actor for DevTools {
    fn lease(&self, window: &Window) -> WindowResult<bool> {
        let tab = self.tab(window)?;
        let Some(lease) = TabLock::take(&tab.target)? else { return Ok(false) };
        self.lease.replace(Some(lease));
        self.tabs.borrow_mut().retain(|id, _| *id == window.id);
        tab.keep_awake();
        Ok(true)
    }

    fn show(&self, target: Target) -> WindowResult<()> {
        // A composer can be there before the page's own script has taken charge of it.
        if !self.was_shown.replace(true) {
            let tab = self.tab(target.window)?;
            target.until(LOADING, || Ok(tab.is_loaded()?.then_some(())))?;
        }
        Ok(())
    }

    fn raise(&self, window: &Window) -> WindowResult<()> {
        self.tab(window)?.ask_browser("Target.activateTarget").map(drop)
    }

    fn stand_back(&self, window: &Window) -> WindowResult<()> {
        self.was_shown.set(false);
        self.uses.update(|uses| uses + 1);
        self.tab(window).map(|tab| tab.detach())
    }

    fn close_afterwards(&self) {
        self.uses.set(0);
    }

    fn act(&self, target: Target, node: &Node, action: ElementAction) -> WindowResult<()> {
        let PageNode { tab, number } = PageNode::of(node);
        target.check_stop()?;
        match action {
            ElementAction::Insert(text, form) => {
                self.uses.update(|uses| uses + 1);
                tab.call("insert", json!([number, text, form.html(text)]))
            }
            ElementAction::Attach(file) => {
                tab.call("attach", json!([number, file.file_name(), file.about.media_type, file.content]))
            }
            ElementAction::Submit(submit) => {
                let more = match submit {
                    SubmitKey::CtrlEnter => json!({ "modifiers": CTRL }),
                    SubmitKey::Enter => json!({ "text": "\r" }),
                };
                focus(target, node)?;
                // An error may come after the key has gone through. Watching the page will tell.
                input(tab, key("Enter", 13, more)).or(Ok(()))
            }
            ElementAction::Clear => {
                // On macOS the keys alone do nothing.
                let all = key("a", b'A', json!({ "modifiers": CTRL, "commands": ["selectAll"] }));
                let delete = key("Backspace", 8, json!({ "commands": ["deleteBackward"] }));
                focus(target, node)?;
                input(tab, all.into_iter().chain(delete))?;
                self.uses.update(|uses| uses.saturating_sub(1));
                Ok(())
            }
            ElementAction::Hover => {
                let Point { x, y } = self.reveal(node)?.centre();
                input(tab, [("Input.dispatchMouseEvent", json!({ "type": "mouseMoved", "x": x, "y": y }))])
            }
        }
    }

    fn insert_blind(&self, target: Target, _: &str, _: Option<SubmitKey>) -> WindowResult<bool> {
        let cause = format!("there is no composer in the tab of `{}`", target.name);
        Err(WindowError::new(
            cause,
            "name it with `composer` in apps.json; `blind_paste` is only for windows",
        ))
    }

    fn copy(&self, target: Target, button: &Node, _: &dyn Fn(&str) -> bool) -> WindowResult<Option<String>> {
        target.check_stop()?;
        PageNode::of(button).call("copy")
    }

    fn press(&self, node: &Node) -> WindowResult<()> {
        PageNode::of(node).call("press")
    }

    fn reveal(&self, node: &Node) -> WindowResult<Rect> {
        let [left, top, right, bottom] = PageNode::of(node).call("reveal")?;
        Ok(Rect { left, top, right, bottom })
    }

    fn person_idle(&self, window: &Window) -> WindowResult<Option<Duration>> {
        Ok(self.tab(window)?.call::<Option<u64>>("personIdle", json!([]))?.map(Duration::from_millis))
    }
}
