//! One leased chat window: finding it, and looking into it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    config::app::desktop::Desktop,
    desktop::{
        WindowError, WindowResult,
        platform::{
            Actor, Backend, Clock, Element, Node, Role, Selector, TextForm, TreeReader, Window, WindowReader,
            poll,
        },
        text_match::PasteChange,
    },
    model::{Problem, TurnEvent, TurnObserver, text},
};

/// How long an app may take to react before relay concludes that it will not.
pub const PATIENCE: Duration = Duration::from_secs(8);

pub struct Chat {
    pub windows: Rc<dyn WindowReader>,
    pub reader: Rc<dyn TreeReader>,
    pub actor: Rc<dyn Actor>,
    pub clock: Rc<dyn Clock>,
    pub profile: Desktop,
    /// The app's name.
    pub name: String,
    /// Hears about the current turn, and says when to stop.
    pub observer: Arc<dyn TurnObserver>,
    /// As it was when leased.
    pub window: Window,
    root: RefCell<Option<Node>>,
    /// Elements that are slow to find, kept while they live.
    page: RefCell<Option<Node>>,
    composer: RefCell<Option<Node>>,
    some_reply: RefCell<Option<Node>>,
    pub(super) is_held: Rc<Cell<bool>>,
    /// The form that suits the editor, and what it changes even so, once both forms have been tried.
    pub(super) text_form: Cell<Option<(TextForm, PasteChange)>>,
}

impl Chat {
    /// Leases the window `session` if it is still open, or else the frontmost free one that fits the profile.
    pub fn open(
        backend: Backend,
        name: &str,
        profile: &Desktop,
        session: Option<&str>,
    ) -> WindowResult<Self> {
        let window = lease(&backend, name, profile, session)?;
        let Backend { windows, reader, actor, clock } = backend;
        let (profile, name, observer) = (profile.clone(), name.into(), Arc::new(()));
        let (root, page, composer, some_reply, is_held, text_form) = Default::default();
        Ok(Self {
            windows,
            reader,
            actor,
            clock,
            profile,
            name,
            observer,
            window,
            root,
            page,
            composer,
            some_reply,
            is_held,
            text_form,
        })
    }

    /// Where the person will find it, as in `the tab "Claude"`.
    pub fn place(&self) -> String {
        let title = self.window_now().map_or_else(|_| self.window.title.clone(), |window| window.title);
        format!("the {} \"{}\"", self.window.kind(), text::excerpt(&title, 60))
    }

    pub fn tell(&self, event: TurnEvent) {
        self.observer.signal(event);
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
        poll(&*self.clock, patience, || self.check_stop().and_then(|()| condition()))
    }

    /// As [`Chat::until`], and says whether `condition` came true.
    pub fn within(
        &self,
        patience: Duration,
        mut condition: impl FnMut() -> WindowResult<bool>,
    ) -> WindowResult<bool> {
        Ok(self.until(patience, || Ok(condition()?.then_some(())))?.is_some())
    }

    /// Waits for `span`, or until a stop.
    pub fn pause(&self, span: Duration) -> WindowResult<()> {
        self.within(span, || Ok(false)).map(drop)
    }

    pub fn now(&self) -> Instant {
        self.clock.now()
    }

    pub fn since(&self, earlier: Instant) -> Duration {
        self.now().saturating_duration_since(earlier)
    }

    /// A problem with the profile's `key`.
    pub fn profile_problem(&self, what: &str, key: &str) -> Problem {
        let (name, title) = (&self.name, text::excerpt(&self.window.title, 60));
        let flag = if self.profile.has_own_tabs() { String::new() } else { format!(" --window {title:?}") };
        let kind = self.window.kind();
        Problem::new(format!("{what} in the {kind} of `{name}`")).help(format!(
            "correct `{key}` in apps.json (`relay inspect {name}` shows what is there), or let `relay learn {name}{flag}` do it"
        ))
    }

    /// Why no composer was found: the app is in a mode that the profile names as `unsupported`, or it does not fit.
    pub fn no_composer(&self) -> Problem {
        match self.profile.unsupported.iter().find(|(_, selectors)| self.shows(selectors) == Ok(true)) {
            Some((mode, _)) => {
                Problem::new(format!("`{}` is in {mode}, which relay cannot drive", self.name))
                    .help("switch its window to a chat, or fill the seat with an agent app")
            }
            None => self.profile_problem("there is no composer", "composer"),
        }
    }

    /// Tells the person if the screen is locked, and waits until it is not. Says whether it was.
    pub fn await_unlocked(&self) -> WindowResult<bool> {
        if !self.windows.is_locked() {
            return Ok(false);
        }
        let what = format!("The screen is locked, so relay cannot see `{}`. Unlock it to go on.", self.name);
        self.tell(TurnEvent::NeedsPerson(what));
        self.within(Duration::MAX, || Ok(!self.windows.is_locked()))?;
        self.tell(TurnEvent::CarriesOn);
        Ok(true)
    }

    /// The window as it is now. It is an error if it has closed.
    pub fn window_now(&self) -> WindowResult<Window> {
        Window::find(self.windows.windows()?, self.window.id).ok_or_else(|| {
            WindowError::new(
                format!("the window of `{}` was closed", self.name),
                "open the conversation again and look at its last reply",
            )
        })
    }

    /// The top of the tree, if the window has one.
    pub fn root(&self) -> WindowResult<Option<Node>> {
        if self.root.borrow().is_none() {
            self.root.replace(self.windows.root(&self.window_now()?)?);
        }
        Ok(self.root.borrow().clone())
    }

    /// Drops what was found so far, which in a window that had not yet been shown may have been a guess.
    pub fn forget_elements(&self) {
        self.root.take();
        self.composer.take();
    }

    pub fn find(&self, selectors: &[Selector], last: Option<usize>) -> WindowResult<Vec<Element>> {
        let Some(root) = self.root()? else { return Ok(Vec::new()) };
        self.reader.find(&[root], selectors, last)
    }

    pub fn shows(&self, selectors: &[Selector]) -> WindowResult<bool> {
        Ok(!self.find(selectors, Some(1))?.is_empty())
    }

    /// The matches, without the captions that have the same names.
    pub fn controls(&self, selectors: &[Selector]) -> WindowResult<Vec<Element>> {
        Ok(self.find(selectors, None)?.into_iter().filter(|element| element.role != Role::Text).collect())
    }

    /// `node` and its ancestors, from the top of the tree down.
    pub fn path(&self, node: &Node) -> WindowResult<Vec<Node>> {
        self.reader.path(&self.root()?.ok_or(WindowError::Gone)?, node)
    }

    /// As [`Chat::path`], but from the web page down if there is one. A browser's own buttons are no part of the chat.
    pub fn path_in_page(&self, node: &Node) -> WindowResult<Vec<Node>> {
        let mut path = self.path(node)?;
        if self.page.borrow().as_ref().is_none_or(|page| !path.contains(page)) {
            let page = self.reader.elements(&path)?.into_iter().find(|holder| holder.role == Role::Document);
            self.page.replace(page.map(|page| page.node));
        }
        let top = path.iter().position(|node| self.page.borrow().as_ref() == Some(node));
        Ok(path.split_off(top.unwrap_or(0)))
    }

    /// The path to one of the replies, which leads through the thread. Empty if there is none.
    pub fn path_to_a_reply(&self) -> WindowResult<Vec<Node>> {
        if let Some(Ok(path)) = self.some_reply.borrow().as_ref().map(|known| self.path(known)) {
            return Ok(path);
        }
        let Some(reply) = self.find(&self.profile.reply, Some(1))?.pop() else { return Ok(Vec::new()) };
        self.some_reply.replace(Some(reply.node.clone()));
        self.path(&reply.node)
    }

    /// The matches closest to `node`, and how many levels above it they were found.
    pub fn nearest(
        &self,
        node: &Node,
        selectors: &[Selector],
    ) -> WindowResult<Option<(usize, Vec<Element>)>> {
        for (distance, ancestor) in self.path(node)?.into_iter().rev().enumerate().skip(1) {
            let found = self.reader.find(&[ancestor], selectors, None)?;
            if !found.is_empty() {
                return Ok(Some((distance, found)));
            }
        }
        Ok(None)
    }

    /// The composer. Once found it is kept while it lives, since its label often changes with the conversation.
    pub fn composer(&self) -> WindowResult<Option<Element>> {
        let known = self.composer.take().map(|node| self.reader.element(&node));
        let composer = match known {
            Some(Ok(composer)) => Some(composer),
            None | Some(Err(WindowError::Gone)) => self.choose_composer()?,
            Some(Err(error)) => return Err(error),
        };
        self.composer.replace(composer.as_ref().map(|composer| composer.node.clone()));
        Ok(composer)
    }

    /// The composer, for a step that cannot do without it.
    pub fn needed_composer(&self) -> WindowResult<Element> {
        Ok(self.composer()?.ok_or_else(|| self.profile_problem("there is no composer", "composer"))?)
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
        prefer(&mut found, |element| matches!(element.role, Role::Textbox | Role::Combobox));
        self.drop_wrappers(&mut found)?;
        if found.len() < 2 {
            return Ok(found.pop());
        }
        let mut ranked = Vec::new();
        for composer in found {
            let to_send = self
                .nearest(&composer.node, &self.profile.send)?
                .map_or(usize::MAX, |(distance, _)| distance);
            ranked.push(((composer.disabled, to_send), composer));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        if ranked[0].0 == ranked[1].0 {
            return Err(self.profile_problem("more than one text box fits `composer`", "composer").into());
        }
        Ok(Some(ranked.swap_remove(0).1))
    }

    /// Some apps call the frame around a text box a text box too.
    pub fn drop_wrappers(&self, boxes: &mut Vec<Element>) -> WindowResult<()> {
        let mut above = Vec::new();
        for inner in boxes.iter().filter(|inner| boxes.len() > 1 && !inner.disabled) {
            above.extend(self.path(&inner.node)?.into_iter().rev().skip(1));
        }
        boxes.retain(|outer| !above.contains(&outer.node));
        Ok(())
    }

    /// What the composer holds. Some editors report their placeholder as their text.
    pub fn draft(&self, composer: &Element) -> WindowResult<String> {
        let value = self.reader.value(&composer.node)?;
        let bare = value.trim_matches(|character: char| {
            character.is_whitespace() || "\u{200b}\u{feff}".contains(character)
        });
        let is_empty = bare.is_empty()
            || bare == composer.placeholder
            || bare == composer.name.trim()
            || !self
                .reader
                .find(std::slice::from_ref(&composer.node), &self.profile.empty, Some(1))?
                .is_empty();
        Ok(if is_empty { String::new() } else { value })
    }
}

fn lease(backend: &Backend, name: &str, profile: &Desktop, session: Option<&str>) -> WindowResult<Window> {
    let mut windows = backend.windows.windows()?;
    let is_known = |window: &Window| session == Some(&window.session());
    if windows.iter().any(is_known) {
        windows.retain(is_known);
    } else if !profile.has_own_tabs() {
        windows.retain(|window| profile.window.iter().any(|selector| window.matches(selector)));
        prefer(&mut windows, |window| !window.overlay);
        prefer(&mut windows, |window| {
            let root = Vec::from_iter(backend.windows.root(window).ok().flatten());
            backend.reader.find(&root, &profile.composer, Some(1)).is_ok_and(|found| !found.is_empty())
        });
    }
    let kind = if profile.browser().is_some() { "tab" } else { "window" };
    if windows.is_empty() {
        log::debug!("`{name}`: no {kind} fits {}", profile.window);
        return Err(WindowError::new(
            format!("no {kind} of `{name}` is open"),
            "open the app, or correct `window` in apps.json",
        ));
    }
    for window in windows {
        if backend.actor.lease(&window)? {
            return Ok(window);
        }
    }
    Err(WindowError::new(
        format!("the {kind} of `{name}` is in use by another seat or run"),
        format!("open a second {kind}, or wait for that run to end"),
    ))
}

/// Where there is a choice, keeps only the better ones, if there are any.
fn prefer<T>(choices: &mut Vec<T>, is_better: impl Fn(&T) -> bool) {
    if choices.len() > 1 {
        let (better, others): (Vec<_>, Vec<_>) = choices.drain(..).partition(is_better);
        *choices = if better.is_empty() { others } else { better };
    }
}
