//! What the driver needs of a back end: a [`WindowReader`], a [`TreeReader`], an [`Actor`] and a [`Clock`].
//!
//! A back end reports and acts, and never judges. It is made and used on one thread that is not the runtime's, so
//! its calls may block, but a call into an app must give up with [`WindowError::Hung`] after about [`CALL_TIMEOUT`].
//!
//! There are two. One uses the operating system's accessibility interface, and the focus, the keys, the pointer, the
//! clipboard and the locks that it needs stay inside it. The other joins a browser over the DevTools protocol.

mod accessibility;
pub mod clipboard;
mod clock;
mod devtools;
mod element;
mod focus;
mod keyboard;
#[cfg(target_os = "linux")]
mod linux;
mod lock;
#[cfg(any(target_os = "linux", windows))]
mod own_input;
mod system;
#[cfg(any(windows, all(target_os = "linux", debug_assertions)))]
mod uia;
mod window;
#[cfg(windows)]
mod windows;

use std::{rc::Rc, time::Duration};

#[cfg(windows)]
pub(super) use self::windows::pump_messages;
pub use self::{
    clock::{Clock, SystemClock, poll},
    devtools::is_listening,
    element::{Element, Node, Tree},
    keyboard::{HeldKeys, KeyboardLoan},
    system::System,
    window::{Point, Rect, Window, WindowId},
};
use super::{WindowError, WindowResult};
pub use crate::config::app::desktop::{Key, Role, Selector, SubmitKey};
use crate::{config::app::desktop::Desktop, model::Attachment};

/// How long one call into another process may take.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Backend {
    pub windows: Rc<dyn WindowReader>,
    pub reader: Rc<dyn TreeReader>,
    pub actor: Rc<dyn Actor>,
    pub clock: Rc<dyn Clock>,
}

impl Backend {
    pub(super) fn all_in_one(
        one: Rc<impl WindowReader + TreeReader + Actor + 'static>,
        clock: Rc<dyn Clock>,
    ) -> Self {
        Self { windows: one.clone(), reader: one.clone(), actor: one, clock }
    }
}

/// Looks at windows from the outside, and changes nothing in them.
pub trait WindowReader {
    /// The top-level windows, minimised ones included, frontmost first.
    fn windows(&self) -> WindowResult<Vec<Window>>;

    /// The top of the window's tree, or `None` if it has none. Each call nudges an app that builds its tree lazily.
    fn root(&self, window: &Window) -> WindowResult<Option<Node>>;

    /// Blocks until the tree under `root` may have changed since the last call, or for `timeout`, and says which.
    /// The first call subscribes. False alarms and missed changes are both tolerated, because the driver also polls.
    fn changed(&self, root: &Node, timeout: Duration) -> WindowResult<bool>;

    /// Whether the page has nothing under way that could change it within `span`. `None` if that cannot be seen.
    fn is_at_rest(&self, _root: &Node, _span: Duration) -> WindowResult<Option<bool>> {
        Ok(None)
    }

    /// Whether the screen is locked, which freezes every tree and keeps every key away.
    fn is_locked(&self) -> bool {
        false
    }

    /// For a bug report: what serves the window's tree, and the versions involved. It quotes nothing in the window.
    fn provider(&self, _window: &Window) -> String {
        String::new()
    }
}

/// Reads the elements in a window.
pub trait TreeReader {
    /// The elements in `scopes`, themselves included, that match any of `selectors`: scope by scope, in document
    /// order. With `last`, only that many from the end. Narrow the search natively, then let [`Element::matches`]
    /// decide. A scope or element that vanishes meanwhile is left out.
    fn find(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>>;

    /// The element as it is now, never from a cache.
    fn element(&self, node: &Node) -> WindowResult<Element>;

    fn elements(&self, nodes: &[Node]) -> WindowResult<Vec<Element>> {
        nodes.iter().map(|node| self.element(node)).collect()
    }

    /// `node` and its ancestors, from `root` down.
    fn path(&self, root: &Node, node: &Node) -> WindowResult<Vec<Node>>;

    fn children(&self, node: &Node) -> WindowResult<Vec<Node>>;

    /// The first `earlier` of the children of `parent` that come before `child`, and all that come after it.
    /// A back end that pays for each element need not touch those between.
    fn siblings(&self, parent: &Node, child: &Node, earlier: usize) -> WindowResult<(Vec<Node>, Vec<Node>)> {
        let mut before = self.children(parent)?;
        let place = before.iter().position(|node| node == child).ok_or(WindowError::Gone)?;
        let after = before.split_off(place + 1);
        before.truncate(place.min(earlier));
        Ok((before, after))
    }

    /// The element and everything below it. Text is in the names of [`Role::Text`] leaves.
    fn tree(&self, node: &Node) -> WindowResult<Tree>;

    /// What a text box holds, with a line break between paragraphs.
    fn value(&self, node: &Node) -> WindowResult<String>;
}

/// [`TreeReader::path`], for a back end that can only step to a parent.
pub(super) fn climb(
    root: &Node,
    node: &Node,
    parent: impl Fn(&Node) -> WindowResult<Option<Node>>,
) -> WindowResult<Vec<Node>> {
    let mut path = vec![node.clone()];
    while let Some(last) = path.last().filter(|last| *last != root) {
        path.push(parent(last)?.filter(|parent| !path.contains(parent)).ok_or(WindowError::Gone)?);
    }
    path.reverse();
    Ok(path)
}

/// The window that an action is for.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub window: &'a Window,
    /// The app's name, for messages.
    pub name: &'a str,
    /// Asked during every wait, and just before every key press.
    pub stopped: &'a dyn Fn() -> bool,
}

impl Target<'_> {
    pub fn check_stop(&self) -> WindowResult<()> {
        if (self.stopped)() { Err(WindowError::Stopped) } else { Ok(()) }
    }

    /// [`poll`] in real time, until a stop.
    fn until<T>(
        &self,
        patience: Duration,
        mut condition: impl FnMut() -> WindowResult<Option<T>>,
    ) -> WindowResult<Option<T>> {
        poll(&SystemClock, patience, || self.check_stop().and_then(|()| condition()))
    }
}

/// How a text is offered to an editor. No one way suits them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TextForm {
    #[default]
    Plain,
    /// As HTML with a paragraph for each line. Some editors read plain text as Markdown, and others squeeze the
    /// spaces out of HTML.
    Paragraphs,
}

impl TextForm {
    fn html(self, text: &str) -> Option<String> {
        // ProseMirror, and so Tiptap, takes HTML with this attribute for its own, and leaves the text as it is.
        const OPEN: &str = r#"<p data-pm-slice="1 1 []" style="white-space: pre-wrap">"#;
        let paragraph = |line: &str| match line {
            "" => format!("{OPEN}<br></p>"),
            _ => format!("{OPEN}{}</p>", line.replace('&', "&amp;").replace('<', "&lt;")),
        };
        (self == Self::Paragraphs).then(|| text.lines().map(paragraph).collect())
    }
}

/// What is done to one element. It may take a moment to show.
#[derive(Clone, Copy)]
pub enum ElementAction<'a> {
    /// Puts a text into an empty composer.
    Insert(&'a str, TextForm),
    /// Gives a composer a file to send with the next prompt.
    Attach(&'a Attachment),
    /// Sends what a composer holds, with a key.
    Submit(SubmitKey),
    Clear,
    /// Points at the element, for controls that appear only then.
    Hover,
}

/// Works one seat's window. It does not check the result; the caller reads the tree for that.
///
/// Whatever an action borrows from the person may stay borrowed until [`Actor::release`].
pub trait Actor {
    /// Reserves the window for as long as this actor lives. False if another seat or run has it.
    fn lease(&self, window: &Window) -> WindowResult<bool>;

    /// Makes the window ready to be read and worked, at a moment that suits the person.
    fn show(&self, target: Target) -> WindowResult<()>;

    /// Brings a hidden window into sight only to read it, unless that would disturb the person. Says whether it did.
    fn peek(&self, _target: Target) -> WindowResult<bool> {
        Ok(true)
    }

    /// Brings the window to the front for the person, who has asked for that.
    fn raise(&self, window: &Window) -> WindowResult<()>;

    /// Leaves the page wholly to the person, until it is next read.
    fn stand_back(&self, _window: &Window) -> WindowResult<()> {
        Ok(())
    }

    fn act(&self, target: Target, node: &Node, action: ElementAction) -> WindowResult<()>;

    /// Puts `text` wherever the window's cursor is, then sends it with `submit`. Says whether it sent.
    fn insert_blind(&self, target: Target, text: &str, submit: Option<SubmitKey>) -> WindowResult<bool>;

    /// Presses a Copy button and returns what was copied. A text that `is_reply` rejects may be the person's.
    fn copy(
        &self,
        target: Target,
        button: &Node,
        is_reply: &dyn Fn(&str) -> bool,
    ) -> WindowResult<Option<String>>;

    /// Performs the element's default action. It works after a stop too, so that the app's Stop button can be pressed.
    fn press(&self, node: &Node) -> WindowResult<()>;

    /// Scrolls the element into view and says where it is.
    fn reveal(&self, node: &Node) -> WindowResult<Rect>;

    /// How long ago the person last typed or pointed, or `None` if they are not in this window.
    fn person_idle(&self, window: &Window) -> WindowResult<Option<Duration>>;

    /// When this actor ends, it is to close the tab that relay opened, unless the person has used that.
    fn close_afterwards(&self) {}

    /// Gives back everything that was borrowed.
    fn release(&self) {}
}

/// Connects to the profile's browser, or else to this machine's desktop. Call it on the thread that will use the result.
///
/// `session` is the tab that the seat had before. `stopped` is asked while the browser waits for the person's consent.
pub fn connect(
    profile: &Desktop,
    session: Option<&str>,
    stopped: &dyn Fn() -> bool,
) -> WindowResult<Backend> {
    if let Some(browser) = profile.browser() {
        let url = profile.url.as_ref().map(|url| &url.0);
        let browser = Rc::new(devtools::DevTools::connect(&browser, url, session, stopped)?);
        return Ok(Backend::all_in_one(browser, Rc::new(SystemClock)));
    }
    let system = system()?;
    let actor = Rc::new(accessibility::AccessibilityActor::new(system.clone()));
    Ok(Backend { reader: system.reader(), windows: system, actor, clock: Rc::new(SystemClock) })
}

/// This machine's desktop with none of the actor's care, for a test that plays the person.
pub fn system() -> WindowResult<Rc<dyn System>> {
    #[cfg(target_os = "linux")]
    return Ok(Rc::new(linux::Linux::connect()?));
    #[cfg(windows)]
    return Ok(Rc::new(windows::Windows::connect()));
    #[cfg(not(any(target_os = "linux", windows)))]
    Err(WindowError::new(
        "relay cannot drive windows on this operating system",
        "use a chat in the browser, such as `claude-web`, or an agent, api or mailbox app",
    ))
}
