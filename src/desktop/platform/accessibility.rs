//! Working a window as the person would: with the focus, the keys, the pointer and the clipboard.

use std::{
    cell::{Cell, RefCell, RefMut},
    mem,
    rc::Rc,
    thread,
    time::{Duration, Instant},
};

use super::{
    Actor, ElementAction, Key, Node, Point, Rect, SubmitKey, System, SystemClock, Target, TextForm, Window,
    clipboard::Clipboard,
    focus::{Afterwards, Focus},
    lock::Lock,
    poll,
};
use crate::desktop::{WindowError, WindowResult};

/// How long an app may take to act on a key or to copy.
const REACTION: Duration = Duration::from_secs(2);
/// How long an app is given to take in a key, where nothing shows that it has.
const MOMENT: Duration = Duration::from_millis(250);
/// Put on the clipboard first, so that a press that copies nothing is not mistaken for one that did.
const SENTINEL: &str = "(relay is copying a reply)";

pub struct AccessibilityActor {
    system: Rc<dyn System>,
    focus: Focus,
    lease: RefCell<Option<Lock>>,
    lock: RefCell<Option<Lock>>,
    clipboard: RefCell<Option<Clipboard>>,
    /// Where the person left the pointer.
    pointer: Cell<Option<Point>>,
    was_shown: Cell<bool>,
}

impl AccessibilityActor {
    pub fn new(system: Rc<dyn System>) -> Self {
        let (lease, lock, clipboard, pointer, was_shown) = Default::default();
        Self { focus: Focus::new(system.clone()), system, lease, lock, clipboard, pointer, was_shown }
    }

    fn lock(&self, target: Target) -> WindowResult<()> {
        if self.lock.borrow().is_none() {
            self.lock.replace(Some(Lock::desktop(target.stopped)?.ok_or(WindowError::Stopped)?));
        }
        Ok(())
    }

    /// The clipboard, with `text` on it. Callers hold the person's keys back meanwhile, and return the clipboard
    /// before the keys where they can, so that the person's own Ctrl+V does not paste relay's text.
    fn put(&self, text: &str, form: TextForm) -> WindowResult<RefMut<'_, Clipboard>> {
        let clipboard = self.clipboard.take().map_or_else(Clipboard::under_lock, Ok)?;
        let mut clipboard = RefMut::map(self.clipboard.borrow_mut(), |place| place.insert(clipboard));
        clipboard.put_with_html(text, form.html(text).as_deref())?;
        Ok(clipboard)
    }

    /// Presses `keys`, and waits until the composer fills or empties: an app may drop a key that it has not yet dealt
    /// with when it loses the focus. A person who wants the keyboard cuts that short.
    ///
    /// Returns what the composer then holds, or `None` if it did not get the keyboard.
    fn press_keys(
        &self,
        target: Target,
        composer: Option<&Node>,
        keys: &[Key],
    ) -> WindowResult<Option<String>> {
        let text =
            || composer.and_then(|composer| self.system.reader().value(composer).ok()).unwrap_or_default();
        let before = text();
        for key in keys {
            if !self.focus.key(target, composer, *key)? {
                return Ok(None);
            }
        }
        // The keys are pressed, so from here on nothing may look like a failure to press them.
        let pressed = Instant::now();
        let after = poll(&SystemClock, REACTION, || {
            let now = text();
            // A placeholder that goes is not the paste.
            let has_changed = now != before && (keys != [Key::Paste] || !now.trim().is_empty());
            let is_needless = || composer.is_none() || self.focus.is_wanted() || (target.stopped)();
            Ok((has_changed || pressed.elapsed() >= MOMENT && is_needless()).then_some(now))
        });
        Ok(Some(after.ok().flatten().unwrap_or_default()))
    }

    fn type_keys(&self, target: Target, composer: Option<&Node>, keys: &[Key]) -> WindowResult<()> {
        self.lock(target)?;
        self.focus.borrow(target, Afterwards::FollowRun, || self.press_keys(target, composer, keys)).map(drop)
    }

    fn paste(&self, target: Target, composer: Option<&Node>, text: &str, form: TextForm) -> WindowResult<()> {
        self.lock(target)?;
        let ending = text.trim().lines().last();
        self.focus.borrow(target, Afterwards::FollowRun, || {
            self.put(text, form)?;
            let held = self.press_keys(target, composer, &[Key::Paste])?;
            // Until the text shows, the app may yet read the clipboard.
            if held.as_ref().zip(ending).is_some_and(|(held, ending)| held.contains(ending)) {
                self.clipboard.take();
            }
            Ok(held.map(drop))
        })
    }

    fn hover(&self, target: Target, node: &Node) -> WindowResult<()> {
        self.lock(target)?;
        // Another window may lie over just that part.
        self.focus.borrow(target, Afterwards::GiveBack, || Ok(Some(())))?;
        let window = Window::find(self.system.windows()?, target.window.id).ok_or(WindowError::Gone)?;
        let visible = target.until(Duration::from_secs(1), || {
            Ok(Some(self.system.reveal(node)?.intersection(window.bounds)).filter(|part| !part.is_empty()))
        })?;
        if let Some(visible) = visible {
            let from = self.system.move_pointer(visible.centre())?;
            self.pointer.set(self.pointer.get().or(Some(from)));
        }
        Ok(())
    }

    /// Presses the button and waits for the clipboard to change. A stop only shortens the wait, because a copy that
    /// came after the clipboard had been put back would replace the person's.
    fn press_copy(&self, target: Target, button: &Node) -> WindowResult<Option<String>> {
        let mut clipboard = self.put(SENTINEL, TextForm::Plain)?;
        // A page may write to the clipboard only once it knows that it has the focus. Some buttons take none.
        if self.focus.has_just_come() {
            let _ = self.focus.give_to(target, button, MOMENT);
        }
        target.check_stop()?;
        self.system.press(button)?;
        let pressed = Instant::now();
        let copied = poll(&SystemClock, REACTION, || {
            let copied = clipboard.text().filter(|text| text != SENTINEL);
            let is_over = (target.stopped)() && pressed.elapsed() >= REACTION * 3 / 4;
            Ok((copied.is_some() || is_over).then_some(copied))
        })?;
        Ok(copied.flatten())
    }
}

impl Actor for AccessibilityActor {
    fn lease(&self, window: &Window) -> WindowResult<bool> {
        self.lease.replace(Lock::lease(window.id)?);
        let is_leased = self.lease.borrow().is_some();
        self.focus.seat(is_leased.then_some(window.id));
        Ok(is_leased)
    }

    fn show(&self, target: Target) -> WindowResult<()> {
        if self.lock.borrow().is_none() {
            target.until(Duration::from_secs(20), || {
                let has_paused = self.system.idle()? >= Duration::from_secs(1);
                Ok((has_paused || self.focus.is_in(target.window)?).then_some(()))
            })?;
        }
        self.lock(target)?;
        let is_first = !self.was_shown.get();
        if is_first || self.focus.is_hidden(target.window)? {
            self.focus.borrow(target, Afterwards::GiveBack, || {
                // Some windows build their tree, and twins can be told apart, only when they know they have the focus.
                if is_first {
                    thread::sleep(MOMENT / 4);
                    self.system.root(target.window)?;
                }
                Ok(Some(()))
            })?;
        }
        self.was_shown.set(true);
        Ok(())
    }

    fn peek(&self, target: Target) -> WindowResult<bool> {
        if self.system.idle()? < Duration::from_secs(3) {
            return Ok(false);
        }
        // Other runs need not wait while the window is read. If it will not come up, the next peek tries again.
        let _lock = if self.lock.borrow().is_none() { Lock::desktop(target.stopped)? } else { None };
        Ok(self.focus.borrow(target, Afterwards::GiveBack, || Ok(Some(()))).is_ok())
    }

    fn raise(&self, window: &Window) -> WindowResult<()> {
        self.system.activate(window.id)
    }

    fn act(&self, target: Target, node: &Node, action: ElementAction) -> WindowResult<()> {
        match action {
            ElementAction::Insert(text, form) => self.paste(target, Some(node), text, form),
            ElementAction::Attach(_) => Err(WindowError::new(
                format!("relay cannot attach a file in `{}`", target.name),
                "attach it yourself",
            )),
            ElementAction::Submit(key) => self.type_keys(target, Some(node), &[key.into()]),
            ElementAction::Clear => self.type_keys(target, Some(node), &[Key::SelectAll, Key::Backspace]),
            ElementAction::Hover => self.hover(target, node),
        }
    }

    fn insert_blind(&self, target: Target, text: &str, submit: Option<SubmitKey>) -> WindowResult<bool> {
        // Nothing shows when the app has read the clipboard.
        const READING: Duration = Duration::from_millis(1250);
        let (start, mut is_disturbed) = (Instant::now(), false);
        self.paste(target, None, text, TextForm::Plain)?;
        // If the person has clicked or typed in the window, there is no telling what the key would send.
        target.until(READING, || {
            is_disturbed |= self.person_idle(target.window)?.is_some_and(|idle| idle < start.elapsed());
            Ok(None::<()>)
        })?;
        match submit.filter(|_| !is_disturbed) {
            Some(key) => self.type_keys(target, None, &[key.into()]).map(|()| true),
            None => Ok(false),
        }
    }

    fn copy(
        &self,
        target: Target,
        button: &Node,
        is_reply: &dyn Fn(&str) -> bool,
    ) -> WindowResult<Option<String>> {
        self.lock(target)?;
        let mut may_retry = true;
        self.focus.borrow(target, Afterwards::GiveBack, || {
            let copied = self.press_copy(target, button)?;
            let mut clipboard = self.clipboard.take();
            let is_undisturbed = match &copied {
                Some(text) => self.system.has_copied(target.window)? || is_reply(text),
                None => self.focus.is_in(target.window)?,
            };
            if let (Some(text), Some(clipboard), true) = (&copied, &mut clipboard, is_undisturbed) {
                clipboard.claim(text);
            }
            // The person has copied something, or has clicked elsewhere.
            Ok((is_undisturbed || !mem::take(&mut may_retry)).then_some(copied))
        })
    }

    fn press(&self, node: &Node) -> WindowResult<()> {
        self.system.press(node)
    }

    fn reveal(&self, node: &Node) -> WindowResult<Rect> {
        self.system.reveal(node)
    }

    fn person_idle(&self, window: &Window) -> WindowResult<Option<Duration>> {
        self.focus.is_in(window)?.then(|| self.system.idle()).transpose()
    }

    fn release(&self) {
        self.focus.restore();
        if let Some(pointer) = self.pointer.take() {
            // Nothing else could be tried.
            let _ = self.system.move_pointer(pointer);
        }
        self.clipboard.take();
        self.lock.take();
    }
}
