//! A back end whose window and clock are a trace.
//!
//! The window changes at the recorded times, but never gets past an action before the driver has made it. Any
//! question about the tree can be answered, so a trace outlives changes to how the driver looks.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use super::entry::{
    ActionKind, DriverStep, NodeId, StepOutcome, TraceEntry, TraceLine, TracedElement, Visibility,
};
use crate::desktop::{
    WindowError, WindowResult,
    platform::{
        Actor, Clock, Element, ElementAction, Node, Rect, Selector, SubmitKey, Target, Tree, TreeReader,
        Window, WindowReader, climb,
    },
};

/// What each call is taken to cost.
const CALL: Duration = Duration::from_micros(500);
/// How long after the last line the driver is stopped, if it still waits.
const OVERTIME: Duration = Duration::from_secs(600);

pub struct Playback {
    lines: Vec<TraceLine>,
    /// The first line that has not happened yet.
    next: Cell<usize>,
    start: Instant,
    elapsed: Cell<Duration>,
    /// The trace's own time, which waits at each action for the driver.
    position: Cell<Duration>,
    state: RefCell<WindowState>,
    pub is_over: Arc<AtomicBool>,
}

#[derive(Default)]
struct WindowState {
    visibility: Visibility,
    root: Option<NodeId>,
    elements: HashMap<NodeId, TracedElement>,
    /// Has every element that is in the tree, but for the root.
    parents: HashMap<NodeId, NodeId>,
    values: HashMap<NodeId, String>,
    has_changed: bool,
}

impl WindowState {
    fn apply(&mut self, entry: &TraceEntry) {
        match entry {
            TraceEntry::Window(visibility) => self.visibility = *visibility,
            TraceEntry::Value { node, text } => drop(self.values.insert(*node, text.clone())),
            TraceEntry::Tree { root, changed } => {
                self.elements.extend(changed.iter().map(|traced| (traced.element.node, traced.clone())));
                (self.root, self.parents) = (Some(*root), HashMap::new());
                let mut pending = vec![*root];
                while let Some(parent) = pending.pop() {
                    for child in self.elements.get(&parent).iter().flat_map(|element| &element.children) {
                        if child != root && !self.parents.contains_key(child) {
                            self.parents.insert(*child, parent);
                            pending.push(*child);
                        }
                    }
                }
            }
            _ => return,
        }
        self.has_changed = true;
    }

    fn tree(&self, id: NodeId) -> WindowResult<Tree> {
        let is_there = self.root == Some(id) || self.parents.contains_key(&id);
        let TracedElement { element, children } =
            self.elements.get(&id).filter(|_| is_there).ok_or(WindowError::Gone)?.clone();
        let element = element.with_node(node(id));
        let own = children.into_iter().filter(|child| self.parents.get(child) == Some(&id));
        Ok(Tree { element, children: own.map(|child| self.tree(child)).collect::<WindowResult<_>>()? })
    }
}

fn node(id: NodeId) -> Node {
    Node::new(&id.to_string(), id)
}

fn awaits_driver(line: &TraceLine) -> bool {
    matches!(line.entry, TraceEntry::Action { .. } | TraceEntry::Step(_))
}

impl Playback {
    pub fn new(lines: Vec<TraceLine>) -> Self {
        let (next, elapsed, position, state, is_over) = Default::default();
        Self { lines, next, start: Instant::now(), elapsed, position, state, is_over }
    }

    /// Moves on to the next step, and gives it with its recorded outcome.
    pub fn next_step(&self) -> Option<(DriverStep, Option<StepOutcome>)> {
        let (place, step) =
            self.lines.iter().enumerate().skip(self.next.get()).find_map(|(place, line)| {
                match &line.entry {
                    TraceEntry::Step(step) => Some((place, step.clone())),
                    _ => None,
                }
            })?;
        self.skip_past(place);
        let outcome = self.rest_of_step().find_map(|(_, line)| match &line.entry {
            TraceEntry::Outcome(outcome) => Some(outcome.clone()),
            _ => None,
        });
        Some((step, outcome))
    }

    fn rest_of_step(&self) -> impl Iterator<Item = (usize, &TraceLine)> {
        let rest = self.lines.iter().enumerate().skip(self.next.get());
        rest.take_while(|(_, line)| !matches!(line.entry, TraceEntry::Step(_)))
    }

    fn skip_past(&self, place: usize) {
        let mut state = self.state.borrow_mut();
        self.lines[self.next.replace(place + 1)..=place].iter().for_each(|line| state.apply(&line.entry));
        self.position.set(Duration::from_millis(self.lines[place].ms));
        self.is_over.store(false, Ordering::Relaxed);
    }

    fn skip_to(&self, wanted: ActionKind) -> WindowResult<()> {
        let is_wanted =
            |line: &TraceLine| matches!(line.entry, TraceEntry::Action { kind, .. } if kind == wanted);
        if let Some((place, _)) = self.rest_of_step().find(|(_, line)| is_wanted(line)) {
            self.skip_past(place);
        }
        Ok(())
    }

    /// The next recorded answer in this step, or else the last one before now.
    fn answer<T>(&self, of: impl Fn(&TraceEntry) -> Option<T>) -> Option<T> {
        let earlier = self.lines[..self.next.get()].iter().rev();
        self.rest_of_step().map(|(_, line)| line).chain(earlier).find_map(|line| of(&line.entry))
    }

    fn read(&self, node: &Node) -> WindowResult<Tree> {
        self.sleep(CALL);
        self.state.borrow().tree(*node.handle())
    }
}

impl Clock for Playback {
    fn now(&self) -> Instant {
        self.start + self.elapsed.get()
    }

    fn sleep(&self, span: Duration) {
        self.elapsed.update(|elapsed| elapsed + span);
        self.position.update(|position| position + span);
        let is_due =
            |line: &&TraceLine| !awaits_driver(line) && Duration::from_millis(line.ms) <= self.position.get();
        while let Some(line) = self.lines.get(self.next.get()).filter(is_due) {
            self.state.borrow_mut().apply(&line.entry);
            self.next.update(|next| next + 1);
        }
        let last = self.lines[..self.next.get()].last().map_or(0, |line| line.ms);
        self.is_over.store(self.position.get() > Duration::from_millis(last) + OVERTIME, Ordering::Relaxed);
    }
}

impl WindowReader for Playback {
    fn windows(&self) -> WindowResult<Vec<Window>> {
        let visibility = self.state.borrow().visibility;
        let window = Window {
            bounds: Rect { left: 0, top: 0, right: 1000, bottom: 1000 },
            minimised: visibility == Visibility::Hidden,
            ..Window::default()
        };
        Ok(Vec::from_iter((visibility != Visibility::Closed).then_some(window)))
    }

    fn root(&self, _: &Window) -> WindowResult<Option<Node>> {
        Ok(self.state.borrow().root.map(node))
    }

    fn changed(&self, _: &Node, timeout: Duration) -> WindowResult<bool> {
        let next = self.lines.get(self.next.get()).filter(|line| !awaits_driver(line));
        let until_next =
            next.map_or(timeout, |line| Duration::from_millis(line.ms).saturating_sub(self.position.get()));
        self.sleep(timeout.min(until_next).max(CALL));
        Ok(std::mem::take(&mut self.state.borrow_mut().has_changed))
    }
}

impl TreeReader for Playback {
    fn find(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>> {
        let trees: Vec<Tree> = scopes.iter().filter_map(|scope| self.read(scope).ok()).collect();
        let elements = trees.iter().flat_map(Tree::walk).map(|tree| &tree.element);
        let mut found: Vec<_> = elements.filter(|element| element.matches_any(selectors)).cloned().collect();
        Ok(found.split_off(found.len().saturating_sub(last.unwrap_or(usize::MAX))))
    }

    fn element(&self, node: &Node) -> WindowResult<Element> {
        Ok(self.read(node)?.element)
    }

    fn path(&self, root: &Node, to: &Node) -> WindowResult<Vec<Node>> {
        climb(root, to, |child| Ok(self.state.borrow().parents.get(child.handle()).copied().map(node)))
    }

    fn children(&self, node: &Node) -> WindowResult<Vec<Node>> {
        Ok(self.read(node)?.children.into_iter().map(|child| child.element.node).collect())
    }

    fn tree(&self, node: &Node) -> WindowResult<Tree> {
        self.read(node)
    }

    fn value(&self, node: &Node) -> WindowResult<String> {
        Ok(self.state.borrow().values.get(node.handle()).cloned().unwrap_or_default())
    }
}

impl Actor for Playback {
    fn lease(&self, _: &Window) -> WindowResult<bool> {
        Ok(true)
    }

    fn show(&self, _: Target) -> WindowResult<()> {
        Ok(())
    }

    fn raise(&self, _: &Window) -> WindowResult<()> {
        Ok(())
    }

    fn act(&self, _: Target, _: &Node, action: ElementAction) -> WindowResult<()> {
        ActionKind::of(action).map_or(Ok(()), |kind| self.skip_to(kind))
    }

    fn insert_blind(&self, _: Target, _: &str, submit: Option<SubmitKey>) -> WindowResult<bool> {
        self.skip_to(ActionKind::Insert).map(|()| submit.is_some())
    }

    fn copy(&self, _: Target, button: &Node, _: &dyn Fn(&str) -> bool) -> WindowResult<Option<String>> {
        let text = self.answer(|entry| match entry {
            TraceEntry::Copied { node, text } if node == button.handle::<NodeId>() => Some(text.clone()),
            _ => None,
        });
        Ok(text.flatten())
    }

    fn press(&self, _: &Node) -> WindowResult<()> {
        self.skip_to(ActionKind::Press)
    }

    fn reveal(&self, wanted: &Node) -> WindowResult<Rect> {
        let edges = self.answer(|entry| match entry {
            TraceEntry::Bounds { node, edges } if node == wanted.handle::<NodeId>() => Some(*edges),
            _ => None,
        });
        let [left, top, right, bottom] = edges.unwrap_or_default();
        Ok(Rect { left, top, right, bottom })
    }

    fn person_idle(&self, _: &Window) -> WindowResult<Option<Duration>> {
        let idle = self.answer(|entry| if let TraceEntry::Idle(idle) = entry { Some(*idle) } else { None });
        Ok(idle.flatten().map(Duration::from_millis))
    }
}
