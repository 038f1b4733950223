//! For tests: Chromium on Linux, seen only as its UI Automation provider would show it on Windows.
//!
//! With `RELAY_TEST_UIA` set, a debug build reads trees through this and the code that Windows uses. Windows, keys
//! and presses stay Linux's. `RELAY_TEST_UIA_FAULTS` names a folder, in which these files have an effect:
//!
//! - `slow`: the next call runs out of time, and removes the file.
//! - `flaky`: every fifth call fails at once as if it had.
//! - `locked`: the screen is locked.

mod provider;

use std::{cell::Cell, collections::HashSet, env, fs, path::PathBuf, rc::Rc, thread, time::Duration};

use futures_util::{
    FutureExt, StreamExt, TryStreamExt,
    future::{LocalBoxFuture, join},
    stream,
};
use zbus::block_on;

use self::provider::{AtspiElement, LIST_ITEM, PAGE};
use crate::desktop::{
    WindowError, WindowResult,
    platform::{
        CALL_TIMEOUT, Node,
        linux::{
            atspi::{AT_ONCE, Accessible, Atspi, surviving},
            roles::bit_set,
        },
        uia::{Automation, Condition, Control, Direction, Properties, SubtreeElement, TextProperty},
    },
};

const ROLES: std::ops::RangeInclusive<u32> = 1..=130;

/// The file that asks for this fault, if it is there.
pub fn fault(name: &str) -> Option<PathBuf> {
    Some(PathBuf::from(env::var_os("RELAY_TEST_UIA_FAULTS")?).join(name)).filter(|file| file.exists())
}

/// UI Automation's calls, answered from AT-SPI, and counted as an app on Windows would have to work for them.
pub struct Filter {
    atspi: Rc<Atspi>,
    /// The calls so far, and the elements that they visited.
    counts: Cell<(usize, usize)>,
    timeout: Cell<Duration>,
}

impl Filter {
    pub fn new(atspi: Rc<Atspi>) -> Self {
        Self { atspi, counts: Cell::default(), timeout: Cell::new(CALL_TIMEOUT) }
    }

    pub fn counts(&self) -> String {
        let (calls, visits) = self.counts.get();
        format!("the UI Automation filter, after {calls} calls that visited {visits} elements")
    }

    /// Begins a call on `node`.
    fn call(&self, node: &Node) -> WindowResult<Accessible<'_>> {
        self.counts.update(|(calls, visits)| (calls + 1, visits + 1));
        if fault("slow").is_some_and(|file| fs::remove_file(file).is_ok()) {
            thread::sleep(self.timeout.get());
            return Err(WindowError::Hung);
        }
        if self.counts.get().0.is_multiple_of(5) && fault("flaky").is_some() {
            return Err(WindowError::Hung);
        }
        self.atspi.accessible(node)
    }

    fn visit(&self, elements: usize) {
        self.counts.update(|(calls, visits)| (calls, visits + elements));
    }

    /// Up to `limit` matches. AT-SPI narrows the search only to keep the tests quick.
    async fn find(
        &self,
        scope: Accessible<'_>,
        condition: &Condition,
        limit: usize,
    ) -> WindowResult<Vec<Properties>> {
        let may_fit = |role: &u32| {
            provider::kinds(*role).into_iter().any(|kind| holds(condition, &KnownFacts::Kind(kind)))
        };
        let (all, narrowed) =
            join(scope.search(bit_set(ROLES), &[]), scope.search(bit_set(ROLES.filter(may_fit)), &[])).await;
        let (all, candidates, mut found) = (all?, [vec![scope.clone()], narrowed?].concat(), Vec::new());
        let mut hidden = None;
        for batch in candidates.chunks(AT_ONCE) {
            let fits = surviving(batch.iter().map(|candidate| matching(candidate, condition))).await?;
            for fit in fits.into_iter().flatten() {
                if hidden.is_none() {
                    hidden = Some(hidden_below(&scope).await?);
                }
                found.extend(hidden.iter().any(|hidden| !hidden.contains(fit.node.key())).then_some(fit));
            }
            if let Some(last) = found.get(limit - 1) {
                self.visit(
                    all.iter().position(|passed| passed.node() == last.node).map_or(0, |place| place + 1),
                );
                found.truncate(limit);
                return Ok(found);
            }
        }
        self.visit(all.len());
        Ok(found)
    }
}

impl Automation for Filter {
    fn properties(&self, node: &Node) -> WindowResult<Properties> {
        block_on(properties(&self.call(node)?))
    }

    fn walk(&self, from: &Node, direction: Direction) -> WindowResult<Option<Properties>> {
        let start = self.call(from)?;
        block_on(async {
            let parent =
                async || start.parent().await?.map(|parent| self.atspi.accessible(&parent)).transpose();
            let end = match direction {
                Direction::Parent => parent().await?,
                Direction::FirstChild => shown_children(&start).await?.into_iter().next(),
                Direction::LastChild => shown_children(&start).await?.pop(),
                Direction::Next | Direction::Previous => {
                    let mut row = parent().await?.ok_or(WindowError::Gone)?.children().await?;
                    if direction == Direction::Previous {
                        row.reverse();
                    }
                    let place =
                        row.iter().position(|sibling| sibling.node() == *from).ok_or(WindowError::Gone)?;
                    row.into_iter().nth(place + 1)
                }
            };
            let Some(end) = end else { return Ok(None) };
            properties(&end).await.map(Some)
        })
    }

    fn children(&self, parent: &Node) -> WindowResult<Vec<Node>> {
        let children = block_on(shown_children(&self.call(parent)?))?;
        self.visit(children.len());
        Ok(children.iter().map(Accessible::node).collect())
    }

    fn find_first(&self, scope: &Node, condition: &Condition) -> WindowResult<Option<Properties>> {
        Ok(block_on(self.find(self.call(scope)?, condition, 1))?.pop())
    }

    fn find_all(&self, scope: &Node, condition: &Condition) -> WindowResult<Vec<Properties>> {
        block_on(self.find(self.call(scope)?, condition, usize::MAX))
    }

    fn subtree(&self, top: &Node) -> WindowResult<Vec<SubtreeElement>> {
        let (_, branches) = block_on(subtree(self.call(top)?))?;
        self.visit(branches.len() - 1);
        Ok(branches)
    }

    fn text(&self, node: &Node) -> WindowResult<Option<String>> {
        let accessible = self.call(node)?;
        block_on(async { AtspiElement::read(&accessible).await?.text().await })
    }

    fn set_timeout(&self, timeout: Duration) {
        self.timeout.set(timeout);
    }
}

async fn properties(accessible: &Accessible<'_>) -> WindowResult<Properties> {
    AtspiElement::read(accessible).await?.properties().await
}

async fn shown_children<'a>(parent: &Accessible<'a>) -> WindowResult<Vec<Accessible<'a>>> {
    let (role, children) = join(parent.role(), parent.children()).await;
    let children = children?;
    Ok(if provider::hides_children(role?, &children).await? { Vec::new() } else { children })
}

/// The keys of the elements in `scope` that UI Automation would not show.
async fn hidden_below(scope: &Accessible<'_>) -> WindowResult<HashSet<String>> {
    let holders = scope.search(bit_set(provider::hiding_roles()), &[]).await?;
    let hidden =
        surviving(holders.iter().map(async |holder| match shown_children(holder).await?.is_empty() {
            true => holder.search(bit_set(ROLES), &[]).await,
            false => Ok(Vec::new()),
        }));
    Ok(hidden.await?.iter().flatten().map(|hidden| hidden.node().key().into()).collect())
}

/// The element's AT-SPI role, and its branches.
fn subtree(top: Accessible<'_>) -> LocalBoxFuture<'_, WindowResult<(u32, Vec<SubtreeElement>)>> {
    async move {
        let (source, children) = join(AtspiElement::read(&top), top.children()).await;
        let (source, mut children) = (source?, children?);
        if provider::hides_children(source.role, &children).await? {
            children.clear();
        }
        let below: Vec<_> = stream::iter(children).map(subtree).buffered(AT_ONCE).try_collect().await?;
        // A page lies in a window of its own. Whether a cache lists it is not known, so here it does not.
        let listed = below.iter().filter(|(role, _)| *role != PAGE);
        let children = listed.map(|(_, branches)| branches[0].properties.node.clone()).collect();
        let own =
            SubtreeElement { properties: source.properties().await?, value: source.value().await?, children };
        Ok((
            source.role,
            [own].into_iter().chain(below.into_iter().flat_map(|(_, branches)| branches)).collect(),
        ))
    }
    .boxed_local()
}

async fn matching(candidate: &Accessible<'_>, condition: &Condition) -> WindowResult<Option<Properties>> {
    if !holds(condition, &KnownFacts::Name("")) {
        let name = candidate.name().await?;
        let is_computed = name.is_empty() && candidate.role().await? == LIST_ITEM;
        if !is_computed && !holds(condition, &KnownFacts::Name(&name)) {
            return Ok(None);
        }
    }
    Ok(Some(properties(candidate).await?).filter(|properties| holds(condition, &KnownFacts::All(properties))))
}

enum KnownFacts<'a> {
    Kind((Control, &'a str)),
    Name(&'a str),
    All(&'a Properties),
}

/// Whether the condition may hold, for all that is known.
fn holds(condition: &Condition, known: &KnownFacts) -> bool {
    match (condition, known) {
        (Condition::All(parts), _) => parts.iter().all(|part| holds(part, known)),
        (Condition::Any(parts), _) => parts.iter().any(|part| holds(part, known)),
        (Condition::Control(wanted), KnownFacts::Kind((control, _))) => wanted == control,
        (Condition::Control(wanted), KnownFacts::All(element)) => *wanted as i32 == element.control,
        (Condition::Aria(wanted), KnownFacts::Kind((_, aria_role))) => wanted == aria_role,
        (Condition::Aria(wanted), KnownFacts::All(element)) => *wanted == element.aria_role,
        (Condition::Writable, KnownFacts::All(element)) => element.writable,
        (Condition::Focusable, KnownFacts::All(element)) => element.focusable,
        (Condition::Contains(TextProperty::Name, part), KnownFacts::Name(name)) => name.contains(part),
        (Condition::Contains(property, part), KnownFacts::All(element)) => match property {
            TextProperty::Name => element.name.contains(part),
            TextProperty::Class => element.class.contains(part),
            TextProperty::Id => element.id.contains(part),
        },
        _ => true,
    }
}
