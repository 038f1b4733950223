//! Working a window as the person would: with the focus, the keys, the pointer and the clipboard.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::Mutex,
    time::{Duration, Instant},
};

use super::{
    Actor, Key, Node, Point, Rect, SubmitKey, System, SystemClock, Target, TextForm, Window, WindowId,
    clipboard::Clipboard, lock::Lock, poll,
};
use crate::desktop::{WindowError, WindowResult};

/// How long a window may take to come up, to take the focus, or to copy.
const REACTION: Duration = Duration::from_secs(2);
/// Put on the clipboard first, so that a press that copies nothing is not mistaken for one that did.
const SENTINEL: &str = "(relay is copying a reply)";

/// When this process last pressed a key or moved the pointer, which the system counts as the person's activity.
static OWN_INPUT: Mutex<Option<Instant>> = Mutex::new(None);

pub struct AccessibilityActor {
    system: Rc<dyn System>,
    lease: RefCell<Option<Lock>>,
    lock: RefCell<Option<Lock>>,
    clipboard: RefCell<Option<Clipboard>>,
    /// Where the person left the pointer.
    pointer: Cell<Option<Point>>,
    /// The window that lost the focus, and the one that got it.
    focus: Cell<Option<(WindowId, WindowId)>>,
}

impl AccessibilityActor {
    pub fn new(system: Rc<dyn System>) -> Self {
        let (lease, lock, clipboard, pointer, focus) = Default::default();
        Self { system, lease, lock, clipboard, pointer, focus }
    }

    fn lock(&self, target: Target) -> WindowResult<()> {
        if self.lock.borrow().is_none() {
            self.lock.replace(Some(Lock::desktop(target.stopped)?.ok_or(WindowError::Stopped)?));
        }
        Ok(())
    }

    fn put(&self, target: Target, text: &str, form: TextForm) -> WindowResult<()> {
        self.lock(target)?;
        let mut clipboard = self.clipboard.borrow_mut();
        if let (None, Some(lock)) = (&*clipboard, &*self.lock.borrow()) {
            *clipboard = Some(Clipboard::under(lock)?);
        }
        Ok(clipboard
            .as_mut()
            .map_or(Ok(()), |clipboard| clipboard.put_with_html(text, form.html(text).as_deref()))?)
    }

    fn is_focused(&self, window: &Window) -> WindowResult<bool> {
        Ok(self.system.focused_window()? == Some(window.id))
    }

    /// How long ago the person last used the keyboard or pointer.
    fn idle(&self) -> WindowResult<Duration> {
        let idle = self.system.idle()?;
        let own = OWN_INPUT.lock().ok().and_then(|own| *own);
        let is_own = own.is_some_and(|own| own.elapsed() <= idle.saturating_add(Duration::from_millis(100)));
        Ok(if is_own { Duration::MAX } else { idle })
    }

    fn raise(&self, target: Target) -> WindowResult<()> {
        self.lock(target)?;
        let id = target.window.id;
        let previous = self.system.focused_window()?.filter(|previous| *previous != id);
        let is_up = || {
            let is_hidden = Window::find(self.system.windows()?, id).is_none_or(|(_, hidden)| hidden);
            Ok((self.is_focused(target.window)? && !is_hidden).then_some(()))
        };
        if is_up()?.is_some() {
            return Ok(());
        }
        self.focus.set(previous.map(|previous| (previous, id)).or(self.focus.get()));
        for _ in 0..3 {
            target.check_stop()?;
            self.system.activate(id)?;
            if until(target, REACTION, is_up)?.is_some() {
                return Ok(());
            }
        }
        Err(WindowError::new(
            format!("the window of `{}` would not come to the front", target.name),
            "click on it, and check that the screen is not locked",
        ))
    }

    /// Presses `key` once the window, and `node` if given, are confirmed to have the focus.
    fn key(&self, target: Target, node: Option<&Node>, key: Key) -> WindowResult<()> {
        let Self { system, .. } = self;
        if target.window.elevated {
            return Err(WindowError::new(
                format!("`{}` runs as administrator, so it ignores relay's keys", target.name),
                "start the app without administrator rights",
            ));
        }
        for _ in 0..3 {
            self.raise(target)?;
            let has_focus = || node.map_or(Ok(true), |node| system.element(node).map(|now| now.focused));
            if let (Some(node), false) = (node, has_focus()?) {
                system.focus(node)?;
            }
            let is_ready = || Ok((has_focus()? && !system.modifier_held()?).then_some(()));
            if until(target, REACTION, is_ready)?.is_some() && self.is_focused(target.window)? {
                target.check_stop()?;
                return own_input(system.key(key));
            }
        }
        Err(WindowError::new(
            format!("the composer of `{}` did not get the keyboard", target.name),
            "close any dialog in it, and let go of Shift, Ctrl and Alt",
        ))
    }
}

impl Actor for AccessibilityActor {
    fn lease(&self, window: &Window) -> WindowResult<bool> {
        self.lease.replace(Lock::lease(window.id)?);
        Ok(self.lease.borrow().is_some())
    }

    fn show(&self, target: Target) -> WindowResult<()> {
        if self.lock.borrow().is_none() {
            until(target, Duration::from_secs(20), || {
                Ok((self.is_focused(target.window)? || self.idle()? >= Duration::from_secs(1)).then_some(()))
            })?;
        }
        self.raise(target)
    }

    fn peek(&self, target: Target) -> WindowResult<bool> {
        let is_up = self.idle()? >= Duration::from_secs(3) && self.raise(target).is_ok();
        self.lock.take();
        Ok(is_up)
    }

    fn insert(&self, target: Target, composer: &Node, text: &str, form: TextForm) -> WindowResult<()> {
        self.put(target, text, form)?;
        self.key(target, Some(composer), Key::Paste)
    }

    fn insert_blind(&self, target: Target, text: &str, submit: Option<SubmitKey>) -> WindowResult<bool> {
        // Nothing shows when the app has read the clipboard.
        const READING: Duration = Duration::from_millis(1500);
        self.put(target, text, TextForm::Plain)?;
        self.key(target, None, Key::Paste)?;
        let mut kept_focus = true;
        until(target, READING, || {
            kept_focus &= self.is_focused(target.window)?;
            Ok(None::<()>)
        })?;
        // If the person has clicked or typed, there is no telling what the key would send.
        let is_undisturbed = kept_focus && self.idle()? >= READING;
        match submit.filter(|_| is_undisturbed) {
            Some(key) => self.key(target, None, key.into()).map(|()| true),
            None => Ok(false),
        }
    }

    fn submit(&self, target: Target, composer: &Node, key: SubmitKey) -> WindowResult<()> {
        self.key(target, Some(composer), key.into())
    }

    fn clear(&self, target: Target, composer: &Node) -> WindowResult<()> {
        self.key(target, Some(composer), Key::SelectAll)?;
        self.key(target, Some(composer), Key::Backspace)
    }

    fn copy(
        &self,
        target: Target,
        button: &Node,
        is_reply: &dyn Fn(&str) -> bool,
    ) -> WindowResult<Option<String>> {
        for _ in 0..2 {
            // A page may write to the clipboard only while its window has the focus.
            self.raise(target)?;
            self.put(target, SENTINEL, TextForm::Plain)?;
            self.system.press(button)?;
            let mut clipboard = self.clipboard.borrow_mut();
            let Some(clipboard) = clipboard.as_mut() else { break };
            match until(target, REACTION, || Ok(clipboard.text().filter(|text| text != SENTINEL)))? {
                Some(text) if is_reply(&text) => {
                    clipboard.claim(&text);
                    return Ok(Some(text.replace("\r\n", "\n")));
                }
                None if self.is_focused(target.window)? => break,
                _ => {}
            }
        }
        Ok(None)
    }

    fn hover(&self, target: Target, node: &Node) -> WindowResult<()> {
        self.raise(target)?;
        let (window, _) = Window::find(self.system.windows()?, target.window.id).ok_or(WindowError::Gone)?;
        let visible = until(target, Duration::from_secs(1), || {
            Ok(Some(self.system.reveal(node)?.intersection(window.bounds)).filter(|part| !part.is_empty()))
        })?;
        if let Some(visible) = visible {
            let from = own_input(self.system.move_pointer(visible.centre()))?;
            self.pointer.set(self.pointer.get().or(Some(from)));
        }
        Ok(())
    }

    fn press(&self, node: &Node) -> WindowResult<()> {
        self.system.press(node)
    }

    fn reveal(&self, node: &Node) -> WindowResult<Rect> {
        self.system.reveal(node)
    }

    fn person_idle(&self, window: &Window) -> WindowResult<Option<Duration>> {
        self.is_focused(window)?.then(|| self.idle()).transpose()
    }

    fn release(&self) {
        // Nothing else could be tried if one of these fails.
        self.clipboard.take();
        if let Some(pointer) = self.pointer.take() {
            let _ = own_input(self.system.move_pointer(pointer));
        }
        if let Some((previous, ours)) = self.focus.take()
            && self.system.focused_window() == Ok(Some(ours))
        {
            let _ = self.system.activate(previous);
        }
        self.lock.take();
    }
}

fn until<T>(
    target: Target,
    patience: Duration,
    mut condition: impl FnMut() -> WindowResult<Option<T>>,
) -> WindowResult<Option<T>> {
    poll(&SystemClock, patience, || target.check_stop().and_then(|()| condition()))
}

fn own_input<T>(outcome: WindowResult<T>) -> WindowResult<T> {
    if let Ok(mut own) = OWN_INPUT.lock() {
        *own = Some(Instant::now());
    }
    outcome
}
