//! One leased chat window: finding it, looking into it, and the only place where it is raised or a key is pressed.

use std::{
    cell::RefCell,
    rc::Rc,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use super::lock::Lock;
use crate::{
    config::{Home, app::desktop::Desktop},
    desktop::{
        Event, Observer, WindowError, WindowResult,
        platform::{Element, Key, Node, Platform, Point, Rect, Role, Selector, Window, WindowId},
    },
    model::{Problem, text},
};

/// How long an app may take to react before relay concludes that it will not.
pub const PATIENCE: Duration = Duration::from_secs(8);

/// When this process last pressed a key or moved the pointer, which the system counts as the person's activity.
static OWN_INPUT: Mutex<Option<Instant>> = Mutex::new(None);

pub struct Chat {
    pub platform: Rc<dyn Platform>,
    pub profile: Desktop,
    pub home: Home,
    /// The app's name.
    pub name: String,
    /// Hears about the current turn, and says when to stop.
    pub observer: Arc<dyn Observer>,
    /// As it was when leased.
    pub window: Window,
    root: RefCell<Option<Node>>,
    composer: RefCell<Option<Node>>,
    _lease: Lock,
}

impl Chat {
    /// Leases the window `session` if it is still open, or else the frontmost free one that fits the profile.
    pub fn open(
        platform: Rc<dyn Platform>,
        home: &Home,
        name: &str,
        profile: &Desktop,
        session: Option<&str>,
    ) -> WindowResult<Self> {
        let mut windows = platform.windows()?;
        let is_held = |window: &Window| session == Some(&session_of(window));
        if windows.iter().any(is_held) {
            windows.retain(is_held);
        } else {
            windows.retain(|window| profile.window.iter().any(|selector| window.matches(selector)));
            if windows.iter().any(|window| !window.overlay) {
                windows.retain(|window| !window.overlay);
            }
        }
        if windows.len() > 1 {
            let has_composer = |window: &Window| {
                let root = platform.root(window).ok().flatten();
                root.is_some_and(|root| {
                    platform.find(&[root], &profile.composer, Some(1)).is_ok_and(|found| !found.is_empty())
                })
            };
            let (chats, others): (Vec<_>, Vec<_>) = windows.into_iter().partition(has_composer);
            windows = if chats.is_empty() { others } else { chats };
        }
        let problem = if windows.is_empty() {
            Problem::new(format!("no window of `{name}` is open (looked for {})", profile.window))
                .help("open the app, or correct `window` in apps.json")
        } else {
            Problem::new(format!("the window of `{name}` is in use by another seat or run"))
                .help("open a second window, or wait for that run to end")
        };
        for window in windows {
            if let Some(_lease) = Lock::lease(home, window.id)? {
                let (profile, home, name, observer) =
                    (profile.clone(), home.clone(), name.into(), Arc::new(()));
                let (root, composer) = Default::default();
                return Ok(Self { platform, profile, home, name, observer, window, root, composer, _lease });
            }
        }
        Err(problem.into())
    }

    /// What finds this window again, whatever its title has become.
    pub fn session(&self) -> String {
        session_of(&self.window)
    }

    pub fn tell(&self, event: Event) {
        self.observer.tell(event);
    }

    pub fn check_stop(&self) -> WindowResult<()> {
        if self.observer.stopped() { Err(WindowError::Stopped) } else { Ok(()) }
    }

    /// Asks `condition` until it gives a value, or `patience` runs out. What vanishes meanwhile counts as "not yet".
    pub fn until<T>(
        &self,
        patience: Duration,
        mut condition: impl FnMut() -> WindowResult<Option<T>>,
    ) -> WindowResult<Option<T>> {
        let start = Instant::now();
        loop {
            self.check_stop()?;
            match condition() {
                Ok(None) | Err(WindowError::Gone) if start.elapsed() < patience => {
                    thread::sleep(
                        (start.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(200)),
                    );
                }
                Err(WindowError::Gone) => return Ok(None),
                outcome => return outcome,
            }
        }
    }

    /// A problem with the profile's `key`.
    pub fn misfit(&self, what: &str, key: &str) -> Problem {
        let (name, title) = (&self.name, text::excerpt(&self.window.title, 60));
        Problem::new(format!("{what} in the window of `{name}`")).help(format!(
            "correct `{key}` in apps.json (`relay inspect {name}` shows what is there), or let `relay learn {name} --window {title:?}` do it"
        ))
    }

    /// The window as it is now, and whether it is out of sight. A hidden window's tree freezes without any error.
    pub fn state(&self) -> WindowResult<(Window, bool)> {
        let mut windows = self.platform.windows()?;
        let Some(place) = windows.iter().position(|window| window.id == self.window.id) else {
            let problem = Problem::new(format!("the window of `{}` was closed", self.name));
            return Err(problem.help("open the conversation again and look at its last reply").into());
        };
        let solid = windows[..place].iter().filter(|above| !above.minimised && !above.overlay);
        let above: Vec<Rect> = solid.map(|above| above.bounds).collect();
        let window = windows.swap_remove(place);
        // Borders and shadows differ between windows that look the same size.
        let Rect { left, top, right, bottom } = window.bounds;
        let inner = Rect { left: left + 10, top: top + 10, right: right - 10, bottom: bottom - 10 };
        let hidden = window.minimised || inner.is_covered_by(&above);
        Ok((window, hidden))
    }

    /// The top of the tree, if the window has one.
    pub fn root(&self) -> WindowResult<Option<Node>> {
        if self.root.borrow().is_none() {
            self.root.replace(self.platform.root(&self.state()?.0)?);
        }
        Ok(self.root.borrow().clone())
    }

    /// Drops what was found so far. Windows that look alike can be told apart for sure only while one has the focus.
    pub fn forget(&self) {
        self.root.take();
        self.composer.take();
    }

    pub fn find(&self, selectors: &[Selector], last: Option<usize>) -> WindowResult<Vec<Element>> {
        let Some(root) = self.root()? else { return Ok(Vec::new()) };
        self.platform.find(&[root], selectors, last)
    }

    /// `node` and its ancestors, from the top of the tree down.
    pub fn path(&self, node: &Node) -> WindowResult<Vec<Node>> {
        let (root, mut path) = (self.root()?.ok_or(WindowError::Gone)?, vec![node.clone()]);
        while let Some(last) = path.last().filter(|last| **last != root) {
            path.push(
                self.platform
                    .parent(last)?
                    .filter(|parent| !path.contains(parent))
                    .ok_or(WindowError::Gone)?,
            );
        }
        path.reverse();
        Ok(path)
    }

    /// The matches closest to `node`, and how many levels above it they were found.
    pub fn nearest(
        &self,
        node: &Node,
        selectors: &[Selector],
    ) -> WindowResult<Option<(usize, Vec<Element>)>> {
        for (distance, ancestor) in self.path(node)?.into_iter().rev().enumerate().skip(1) {
            let found = self.platform.find(&[ancestor], selectors, None)?;
            if !found.is_empty() {
                return Ok(Some((distance, found)));
            }
        }
        Ok(None)
    }

    /// The composer. Once found it is kept while it lives, since its label often changes with the conversation.
    pub fn composer(&self) -> WindowResult<Option<Element>> {
        let known = self.composer.take().map(|node| self.platform.element(&node));
        let composer = match known {
            Some(Ok(composer)) => Some(composer),
            None | Some(Err(WindowError::Gone)) => self.choose_composer()?,
            Some(Err(fault)) => return Err(fault),
        };
        self.composer.replace(composer.as_ref().map(|composer| composer.node.clone()));
        Ok(composer)
    }

    fn choose_composer(&self) -> WindowResult<Option<Element>> {
        let mut found = self.find(&self.profile.composer, None)?;
        // A role alone also fits a browser's address bar.
        let is_vague =
            self.profile.composer.iter().all(|selector| *selector == Selector::roles(&selector.role));
        if is_vague && let pages @ [_, ..] = &*self.find(&[Selector::roles(&[Role::Document])], None)? {
            let is_on_page = |path: Vec<Node>| pages.iter().any(|page| path.contains(&page.node));
            found.retain(|composer| self.path(&composer.node).is_ok_and(is_on_page));
        }
        // A label or a placeholder has the same name as its text box.
        if found.iter().any(is_text_box) {
            found.retain(is_text_box);
        }
        self.drop_wrappers(&mut found)?;
        if found.len() < 2 {
            return Ok(found.pop());
        }
        let mut ranked = Vec::new();
        for composer in found {
            let to_send = self
                .nearest(&composer.node, &self.profile.send)?
                .map_or(usize::MAX, |(distance, _)| distance);
            ranked.push(((!composer.enabled, to_send), composer));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        if ranked[0].0 == ranked[1].0 {
            return Err(self.misfit("more than one text box fits `composer`", "composer").into());
        }
        Ok(Some(ranked.swap_remove(0).1))
    }

    /// Some apps call the frame around a text box a text box too.
    pub fn drop_wrappers(&self, boxes: &mut Vec<Element>) -> WindowResult<()> {
        let mut above = Vec::new();
        for inner in boxes.iter().filter(|inner| boxes.len() > 1 && inner.enabled) {
            above.extend(self.path(&inner.node)?.into_iter().rev().skip(1));
        }
        boxes.retain(|outer| !above.contains(&outer.node));
        Ok(())
    }

    /// What the composer holds. Some editors report their placeholder as their text.
    pub fn draft(&self, composer: &Element) -> WindowResult<String> {
        let value = self.platform.value(&composer.node)?;
        let bare = value.trim_matches(|character: char| {
            character.is_whitespace() || "\u{200b}\u{feff}".contains(character)
        });
        let is_empty = bare.is_empty()
            || bare == composer.placeholder
            || bare == composer.name.trim()
            || !self
                .platform
                .find(std::slice::from_ref(&composer.node), &self.profile.empty, Some(1))?
                .is_empty();
        Ok(if is_empty { String::new() } else { value })
    }

    pub fn lock(&self) -> WindowResult<Lock> {
        Lock::desktop(&self.home, || self.observer.stopped())?.ok_or(WindowError::Stopped)
    }

    pub fn is_focused(&self) -> WindowResult<bool> {
        Ok(self.platform.focused_window()? == Some(self.window.id))
    }

    /// Whether the person has used the keyboard or pointer within `span`.
    pub fn person_active(&self, span: Duration) -> WindowResult<bool> {
        let idle = self.platform.idle()?;
        let own = OWN_INPUT.lock().ok().and_then(|own| *own);
        Ok(idle < span && own.is_none_or(|own| own.elapsed() > idle + Duration::from_millis(100)))
    }

    /// Takes the desktop at a pause in the person's typing, and raises the window.
    pub fn take_desktop(&self) -> WindowResult<(Lock, Option<WindowId>)> {
        let has_paused =
            || Ok((self.is_focused()? || !self.person_active(Duration::from_secs(1))?).then_some(()));
        self.until(Duration::from_secs(20), has_paused)?;
        let lock = self.lock()?;
        let previous = self.raise(&lock)?;
        Ok((lock, previous))
    }

    /// Raises and focuses the window, and returns the one that it took the focus from.
    pub fn raise(&self, _lock: &Lock) -> WindowResult<Option<WindowId>> {
        let previous = self.platform.focused_window()?.filter(|previous| *previous != self.window.id);
        let is_up = || Ok((self.is_focused()? && !self.state()?.0.minimised).then_some(()));
        if is_up()?.is_some() && !self.state()?.1 {
            return Ok(None);
        }
        for _ in 0..3 {
            self.check_stop()?;
            self.platform.activate(self.window.id)?;
            if self.until(PATIENCE / 4, is_up)?.is_some() {
                return Ok(previous);
            }
        }
        let problem = Problem::new(format!("the window of `{}` would not come to the front", self.name));
        Err(problem.help("click on it, and check that the screen is not locked").into())
    }

    /// Gives the focus back, unless the person has moved it on meanwhile.
    pub fn hand_back(&self, _lock: &Lock, previous: Option<WindowId>) {
        if let Some(previous) = previous.filter(|_| self.is_focused().unwrap_or(false)) {
            // It may have been closed.
            let _ = self.platform.activate(previous);
        }
    }

    /// Presses `key` once the window, and `target` if given, are confirmed to have the focus.
    pub fn key(&self, lock: &Lock, target: Option<&Node>, key: Key) -> WindowResult<()> {
        if self.window.elevated {
            let problem =
                Problem::new(format!("`{}` runs as administrator, so it ignores relay's keys", self.name));
            return Err(problem.help("start the app without administrator rights").into());
        }
        for _ in 0..3 {
            self.raise(lock)?;
            let has_focus =
                || target.map_or(Ok(true), |node| self.platform.element(node).map(|element| element.focused));
            if let (Some(node), false) = (target, has_focus()?) {
                self.platform.focus(node)?;
            }
            let is_ready = || Ok((has_focus()? && !self.platform.modifier_held()?).then_some(()));
            if self.until(PATIENCE / 3, is_ready)?.is_some()
                && !self.observer.stopped()
                && self.is_focused()?
            {
                return own_input(self.platform.key(key));
            }
        }
        self.check_stop()?;
        let problem = Problem::new(format!("the composer of `{}` did not get the keyboard", self.name));
        Err(problem.help("close any dialog in it, and let go of Shift, Ctrl and Alt").into())
    }

    pub fn move_pointer(&self, _lock: &Lock, to: Point) -> WindowResult<Point> {
        own_input(self.platform.move_pointer(to))
    }
}

fn own_input<T>(outcome: Result<T, WindowError>) -> WindowResult<T> {
    if let Ok(mut own) = OWN_INPUT.lock() {
        *own = Some(Instant::now());
    }
    outcome
}

pub(in crate::desktop) fn is_text_box(element: &Element) -> bool {
    matches!(element.role, Role::Textbox | Role::Combobox)
}

fn session_of(window: &Window) -> String {
    format!("window {:#x} of process {}", window.id.0, window.pid)
}
