//! A back end that passes every call on to another, and writes down what the window shows and what is done in it.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    env, io,
    rc::Rc,
    time::{Duration, Instant},
};

use super::{
    entry::{ActionKind, DriverStep, FORMAT, NodeId, StepOutcome, TraceEntry, Visibility},
    file::TraceFile,
    mask::Mask,
    snapshot::TreeDiffer,
};
use crate::{
    config::app::desktop::Desktop,
    desktop::{
        WindowResult,
        platform::{
            Actor, Backend, Element, ElementAction, Node, Rect, Selector, SubmitKey, Target, Tree,
            TreeReader, Window, WindowId, WindowReader,
        },
    },
};

/// The least time between two snapshots.
const SPACING: Duration = Duration::from_millis(60);

pub struct Recorder {
    inner: Backend,
    file: TraceFile,
    mask: Mask,
    start: Instant,
    /// The leased window, and the top of its tree.
    window: Cell<Option<WindowId>>,
    root: RefCell<Option<Node>>,
    differ: RefCell<TreeDiffer>,
    next_snapshot: Cell<Instant>,
    /// The last that was written of each.
    visibility: Cell<Visibility>,
    values: RefCell<HashMap<NodeId, String>>,
    write_error: RefCell<Option<io::Error>>,
}

/// The back end, behind a recorder if there is a file for one.
pub fn record(
    backend: Backend,
    file: Option<&TraceFile>,
    profile: &Desktop,
) -> (Backend, Option<Rc<Recorder>>) {
    let Some(file) = file else { return (backend, None) };
    let (clock, start) = (backend.clock.clone(), backend.clock.now());
    let recorder = Rc::new(Recorder {
        inner: backend,
        file: file.clone(),
        mask: Mask::new(profile),
        start,
        window: Cell::default(),
        root: RefCell::default(),
        differ: RefCell::default(),
        next_snapshot: Cell::new(start),
        visibility: Cell::default(),
        values: RefCell::default(),
        write_error: RefCell::default(),
    });
    recorder.write(TraceEntry::Open {
        format: FORMAT,
        relay: env!("CARGO_PKG_VERSION").into(),
        system: env::consts::OS.into(),
        profile: Box::new(Desktop {
            window: Default::default(),
            devtools: None,
            url: None,
            ..profile.clone()
        }),
    });
    (Backend::all_in_one(recorder.clone(), clock), Some(recorder))
}

impl Recorder {
    pub fn begin(&self, step: DriverStep) {
        self.snapshot();
        self.write(TraceEntry::Step(match step {
            DriverStep::Deliver { prompt, submit, new_chat } => {
                DriverStep::Deliver { prompt: self.mask.text(&prompt), submit, new_chat }
            }
            step => step,
        }));
    }

    /// Fails if any line since the last step could not be written.
    pub fn end(&self, outcome: StepOutcome) -> io::Result<()> {
        if outcome != StepOutcome::Stopped {
            self.snapshot();
        }
        self.write(TraceEntry::Outcome(match outcome {
            StepOutcome::Answered(text) => StepOutcome::Answered(self.mask.text(&text)),
            StepOutcome::Grown(text) => StepOutcome::Grown(text.map(|text| self.mask.text(&text))),
            outcome => outcome,
        }));
        self.write_error.take().map_or(Ok(()), Err)
    }

    /// `cause` is written as it is, so it must quote nothing from the window.
    pub fn check(&self, name: &str, works: Option<bool>, took: Duration, cause: Option<String>) {
        self.write(TraceEntry::Check { name: name.into(), works, took_ms: took.as_millis() as u64, cause });
    }

    fn write(&self, entry: TraceEntry) {
        let ms = (self.inner.clock.now() - self.start).as_millis() as u64;
        if let Err(error) = self.file.write(ms, entry) {
            self.write_error.replace(Some(error));
        }
    }

    fn id(&self, node: &Node) -> NodeId {
        self.differ.borrow_mut().id(node)
    }

    fn snapshot(&self) {
        let (Some(root), clock) = (self.root.borrow().clone(), &self.inner.clock) else { return };
        let began = clock.now();
        // A tree that changed while it was read is left to the next snapshot.
        let changed =
            self.differ.borrow_mut().take(&*self.inner.reader, &root, &self.mask).unwrap_or_default();
        if !changed.is_empty() {
            self.write(TraceEntry::Tree { root: self.id(&root), changed });
        }
        self.next_snapshot.set(clock.now() + SPACING.max(clock.now() - began));
    }

    /// The reader, once the trace is up to date with the window.
    fn reader(&self) -> &dyn TreeReader {
        if self.inner.clock.now() >= self.next_snapshot.get() {
            self.snapshot();
        }
        &*self.inner.reader
    }

    /// The actor, once the trace has the window as it was before the action.
    fn actor(&self, kind: ActionKind, node: Option<&Node>) -> &dyn Actor {
        // Nothing may come between the last check of the composer and the sending.
        if kind == ActionKind::Hover {
            self.snapshot();
        }
        self.write(TraceEntry::Action { kind, node: node.map(|node| self.id(node)) });
        &*self.inner.actor
    }
}

impl WindowReader for Recorder {
    fn windows(&self) -> WindowResult<Vec<Window>> {
        let windows = self.inner.windows.windows()?;
        let visibility = match self.window.get().map(|id| Window::find(windows.clone(), id)) {
            Some(None) => Visibility::Closed,
            Some(Some(window)) if window.hidden => Visibility::Hidden,
            _ => Visibility::Shown,
        };
        if self.visibility.replace(visibility) != visibility {
            self.write(TraceEntry::Window(visibility));
        }
        Ok(windows)
    }

    fn root(&self, window: &Window) -> WindowResult<Option<Node>> {
        let root = self.inner.windows.root(window)?;
        if self.window.get() == Some(window.id) {
            self.root.replace(root.clone());
        }
        Ok(root)
    }

    fn changed(&self, root: &Node, timeout: Duration) -> WindowResult<bool> {
        self.inner.windows.changed(root, timeout)
    }

    fn is_locked(&self) -> bool {
        self.inner.windows.is_locked()
    }

    fn is_at_rest(&self, root: &Node, span: Duration) -> WindowResult<Option<bool>> {
        self.inner.windows.is_at_rest(root, span)
    }
}

impl TreeReader for Recorder {
    fn find(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>> {
        self.reader().find(scopes, selectors, last)
    }

    fn element(&self, node: &Node) -> WindowResult<Element> {
        self.reader().element(node)
    }

    fn path(&self, root: &Node, node: &Node) -> WindowResult<Vec<Node>> {
        self.inner.reader.path(root, node)
    }

    fn children(&self, node: &Node) -> WindowResult<Vec<Node>> {
        self.inner.reader.children(node)
    }

    fn tree(&self, node: &Node) -> WindowResult<Tree> {
        self.reader().tree(node)
    }

    fn value(&self, node: &Node) -> WindowResult<String> {
        let (value, id) = (self.inner.reader.value(node)?, self.id(node));
        let is_label =
            |element: &Element| [element.name.trim(), &element.placeholder].contains(&value.trim());
        let is_empty = self.differ.borrow_mut().element(node).is_some_and(is_label);
        if self.values.borrow_mut().insert(id, value.clone()).as_ref() != Some(&value) {
            self.write(TraceEntry::Value {
                node: id,
                text: if is_empty { String::new() } else { self.mask.text(&value) },
            });
        }
        Ok(value)
    }
}

impl Actor for Recorder {
    fn lease(&self, window: &Window) -> WindowResult<bool> {
        let is_leased = self.inner.actor.lease(window)?;
        self.window.set(is_leased.then_some(window.id));
        if is_leased {
            self.write(TraceEntry::Provider(self.inner.windows.provider(window)));
        }
        Ok(is_leased)
    }

    fn show(&self, target: Target) -> WindowResult<()> {
        self.inner.actor.show(target)
    }

    fn peek(&self, target: Target) -> WindowResult<bool> {
        self.inner.actor.peek(target)
    }

    fn raise(&self, window: &Window) -> WindowResult<()> {
        self.inner.actor.raise(window)
    }

    fn stand_back(&self, window: &Window) -> WindowResult<()> {
        self.inner.actor.stand_back(window)
    }

    fn act(&self, target: Target, node: &Node, action: ElementAction) -> WindowResult<()> {
        let actor = ActionKind::of(action).map_or(&*self.inner.actor, |kind| self.actor(kind, Some(node)));
        actor.act(target, node, action)
    }

    fn insert_blind(&self, target: Target, text: &str, submit: Option<SubmitKey>) -> WindowResult<bool> {
        self.actor(ActionKind::Insert, None).insert_blind(target, text, submit)
    }

    fn copy(
        &self,
        target: Target,
        button: &Node,
        is_reply: &dyn Fn(&str) -> bool,
    ) -> WindowResult<Option<String>> {
        self.snapshot();
        let text = self.inner.actor.copy(target, button, is_reply)?;
        self.write(TraceEntry::Copied {
            node: self.id(button),
            text: text.as_ref().map(|text| self.mask.text(text)),
        });
        Ok(text)
    }

    fn press(&self, node: &Node) -> WindowResult<()> {
        self.actor(ActionKind::Press, Some(node)).press(node)
    }

    fn reveal(&self, node: &Node) -> WindowResult<Rect> {
        let bounds @ Rect { left, top, right, bottom } = self.inner.actor.reveal(node)?;
        self.write(TraceEntry::Bounds { node: self.id(node), edges: [left, top, right, bottom] });
        Ok(bounds)
    }

    fn person_idle(&self, window: &Window) -> WindowResult<Option<Duration>> {
        let idle = self.inner.actor.person_idle(window)?;
        self.write(TraceEntry::Idle(idle.map(|idle| idle.as_millis() as u64)));
        Ok(idle)
    }

    fn close_afterwards(&self) {
        self.inner.actor.close_afterwards();
    }

    fn release(&self) {
        self.inner.actor.release();
    }
}
