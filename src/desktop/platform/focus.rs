//! Borrowing the focus for one action at a time, and giving it back.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::Mutex,
    thread,
    time::Duration,
};

use super::{Key, KeyboardLoan, Node, System, SystemClock, Target, Window, WindowId, poll};
use crate::desktop::{WindowError, WindowResult};

/// How long a window or an element may take to get the focus.
const REACTION: Duration = Duration::from_millis(1500);

/// The windows of this process's seats.
static SEATED: Mutex<Vec<WindowId>> = Mutex::new(Vec::new());

/// Who has the focus after an action.
#[derive(Clone, Copy, PartialEq)]
pub enum Afterwards {
    /// The window that had it before.
    GiveBack,
    /// The same, unless that is another seat's window: a person who is following the run goes on in this one.
    FollowRun,
}

pub struct Focus {
    system: Rc<dyn System>,
    seat: Cell<Option<WindowId>>,
    loan: RefCell<Option<KeyboardLoan>>,
    /// The window that the person was in, which the seat's window may now cover.
    theirs: Cell<Option<WindowId>>,
    has_just_come: Cell<bool>,
}

impl Focus {
    pub fn new(system: Rc<dyn System>) -> Self {
        let (seat, loan, theirs, has_just_come) = Default::default();
        Self { system, seat, loan, theirs, has_just_come }
    }

    /// Names the seat's window, or none.
    pub fn seat(&self, window: Option<WindowId>) {
        let earlier = self.seat.replace(window);
        if let Ok(mut seated) = SEATED.lock() {
            seated.retain(|seated| Some(*seated) != earlier);
            seated.extend(window);
        }
    }

    pub fn is_in(&self, window: &Window) -> WindowResult<bool> {
        Ok(self.system.focused_window()? == Some(window.id))
    }

    pub fn is_hidden(&self, window: &Window) -> WindowResult<bool> {
        Ok(Window::find(self.system.windows()?, window.id).is_none_or(|window| window.hidden))
    }

    /// Runs `action` with the window raised and focused, and the person's keys held back. The window stays in front
    /// until [`Focus::restore`]. An action that gives `None` did not get the keyboard, and is tried again.
    pub fn borrow<T>(
        &self,
        target: Target,
        afterwards: Afterwards,
        mut action: impl FnMut() -> WindowResult<Option<T>>,
    ) -> WindowResult<T> {
        for _ in 0..3 {
            target.check_stop()?;
            if !self.start_loan(target)? {
                continue;
            }
            let outcome = self.raise(target.window).and_then(|is_up| if is_up { action() } else { Ok(None) });
            let has_typed = self.is_wanted();
            self.end_loan(target.window, afterwards == Afterwards::FollowRun && !has_typed);
            if has_typed {
                // The keys may have been the stop hotkey, which must take effect before relay's next step.
                thread::sleep(Duration::from_millis(200));
            }
            if let Some(value) = outcome? {
                return Ok(value);
            }
        }
        Err(WindowError::new(
            format!("the window of `{}` did not get the keyboard", target.name),
            "close any menu or dialog, let go of Shift, Ctrl and Alt, and check that the screen is not locked",
        ))
    }

    fn start_loan(&self, target: Target) -> WindowResult<bool> {
        if self.is_fresh() {
            return Ok(true);
        }
        self.loan.take();
        let loan = target.until(REACTION * 4, || self.system.borrow_keyboard())?;
        self.theirs.set(self.system.focused_window()?.filter(|theirs| *theirs != target.window.id));
        self.loan.replace(loan);
        Ok(self.is_fresh())
    }

    fn is_fresh(&self) -> bool {
        self.loan.borrow().as_ref().is_some_and(KeyboardLoan::is_fresh)
    }

    /// A stop does not cut this short, or the window could take the focus after it had been given back.
    fn raise(&self, window: &Window) -> WindowResult<bool> {
        self.has_just_come.set(!self.is_in(window)?);
        if self.has_just_come() || self.is_hidden(window)? {
            self.system.activate(window.id)?;
        }
        Ok(poll(&SystemClock, REACTION, || self.is_in(window).map(|is_in| is_in.then_some(())))?.is_some())
    }

    fn end_loan(&self, window: &Window, may_follow: bool) {
        let theirs = self.theirs.get();
        let is_seated = |theirs| SEATED.lock().is_ok_and(|seated| seated.contains(&theirs));
        let follows = may_follow && theirs.is_some_and(is_seated);
        let has_moved_on =
            self.system.focused_window().is_ok_and(|now| now.is_some_and(|now| now != window.id));
        if follows {
            self.theirs.set(None);
        }
        if follows || has_moved_on {
            return self.loan.take().map_or((), KeyboardLoan::leave_focus);
        }
        // Going back to another virtual desktop would hide the window before it had been read.
        if !self.their_window().is_some_and(|theirs| theirs.minimised) {
            self.loan.take();
        }
    }

    /// Whether the window lacked the focus before this action, and so may not know yet that it has it.
    pub fn has_just_come(&self) -> bool {
        self.has_just_come.get()
    }

    /// Whether the person has typed or pointed since their keys were first held back.
    pub fn is_wanted(&self) -> bool {
        let age = self.loan.borrow().as_ref().map(KeyboardLoan::age);
        age.is_some_and(|age| self.system.idle().is_ok_and(|idle| idle < age))
    }

    /// Moves the focus within the window, and says whether the element got it in time.
    pub fn give_to(&self, target: Target, node: &Node, patience: Duration) -> WindowResult<bool> {
        let has_focus = || Ok(self.system.reader().element(node)?.focused.then_some(()));
        if has_focus()?.is_none() {
            self.system.focus(node)?;
        }
        Ok(target.until(patience, has_focus)?.is_some())
    }

    /// Presses `key` if the window, and `node` if given, are confirmed to have the focus. Says whether it did.
    pub fn key(&self, target: Target, node: Option<&Node>, key: Key) -> WindowResult<bool> {
        if target.window.elevated {
            return Err(WindowError::new(
                format!("`{}` runs as administrator, so it ignores relay's keys", target.name),
                "start the app without administrator rights",
            ));
        }
        let is_ready = node.map_or(Ok(true), |node| self.give_to(target, node, REACTION))?;
        target.check_stop()?;
        let is_ready = is_ready && self.is_in(target.window)? && self.is_fresh();
        if is_ready {
            self.system.key(key)?;
        }
        Ok(is_ready)
    }

    fn their_window(&self) -> Option<Window> {
        let theirs = self.theirs.get()?;
        self.system.windows().ok()?.into_iter().find(|window| window.id == theirs)
    }

    /// Puts the person's window in front again, unless they have left it.
    pub fn restore(&self) {
        self.loan.take();
        // An overlay is taken to be see-through, so if it did hide the seat's window, relay would never raise that.
        if let Some(theirs) = self.their_window().filter(|theirs| !theirs.overlay)
            && self.is_in(&theirs) == Ok(true)
        {
            // It may have been closed.
            let _ = self.system.activate(theirs.id);
        }
        self.theirs.set(None);
    }
}

impl Drop for Focus {
    fn drop(&mut self) {
        self.seat(None);
    }
}
