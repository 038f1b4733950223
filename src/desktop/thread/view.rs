//! The part of a window that matters to a turn: the end of the thread, and the controls around it.
//!
//! Earlier messages are never read, so a look takes about as long in a long thread as in a short one.

use std::cmp::Ordering;

use super::section;
use crate::desktop::{
    Chat, WindowError, WindowResult,
    platform::{Element, Node, Role, Selector, Tree},
};

/// More elements side by side than this are messages, not controls.
const CONTROLS: usize = 16;

/// Where in the thread to start reading.
#[derive(Clone, Copy)]
pub enum ReadFrom<'a> {
    After(&'a Node),
    At(&'a Node),
    /// The top of the thread that holds this element.
    Around(&'a Node),
    /// Read the whole page.
    Top,
    /// Read only the controls.
    Nowhere,
}

pub struct ThreadView {
    pub composer: Option<Element>,
    /// The path to the composer, from the page down.
    pub to_composer: Vec<Node>,
    /// The web page, or else the window. A reload replaces it.
    pub page: Element,
    /// The thread from the start onward.
    pub thread: Vec<Tree>,
    /// The elements that hold the start, from the page down.
    pub holders: Vec<Element>,
    /// Where the rest of the page is to be searched.
    pub controls: Vec<Node>,
}

impl ThreadView {
    pub fn take(chat: &Chat, start: ReadFrom) -> WindowResult<Self> {
        let composer = chat.composer()?;
        let to_composer = composer
            .as_ref()
            .map(|composer| chat.path_in_page(&composer.node))
            .transpose()?
            .unwrap_or_default();
        let path = match start {
            ReadFrom::After(node) | ReadFrom::At(node) | ReadFrom::Around(node) => chat.path_in_page(node)?,
            ReadFrom::Top | ReadFrom::Nowhere if composer.is_some() => to_composer.clone(),
            ReadFrom::Top | ReadFrom::Nowhere => vec![chat.root()?.ok_or(WindowError::Gone)?],
        };
        let holders = chat.reader.elements(&path)?;
        let page = holders[0].clone();
        let (thread, controls) = match start {
            ReadFrom::Top => (vec![chat.reader.tree(&page.node)?], Vec::new()),
            ReadFrom::Nowhere => (Vec::new(), vec![page.node.clone()]),
            _ => divide(chat, &path, &to_composer, start)?,
        };

        Ok(Self { composer, to_composer, page, thread, holders, controls })
    }

    /// The matches in the thread and among the controls.
    pub fn find(&self, chat: &Chat, selectors: &[Selector]) -> WindowResult<Vec<Element>> {
        let mut found = chat.reader.find(&self.controls, selectors, None)?;
        found.extend(self.elements().filter(|element| element.matches_any(selectors)).cloned());
        Ok(found)
    }

    pub fn elements(&self) -> impl Iterator<Item = &Element> {
        self.thread.iter().flat_map(Tree::walk).map(|tree| &tree.element)
    }
}

/// Sorts what lies beside `path` into thread and controls. The two part ways where the path to the composer leaves it.
fn divide(
    chat: &Chat,
    path: &[Node],
    to_composer: &[Node],
    start: ReadFrom,
) -> WindowResult<(Vec<Tree>, Vec<Node>)> {
    let fork = path.iter().rposition(|node| to_composer.contains(node)).unwrap_or(0);
    let (mut thread, mut controls) = (Vec::new(), Vec::new());
    if let ReadFrom::At(node) = start {
        thread.push(chat.reader.tree(node)?);
    }
    let around = matches!(start, ReadFrom::Around(_));
    let deepest = if around { fork + 1 } else { path.len() };
    for (depth, pair) in path.windows(2).enumerate().take(deepest).rev() {
        let earlier = match depth.cmp(&fork) {
            Ordering::Greater => 0,
            Ordering::Equal if around => usize::MAX,
            _ => CONTROLS,
        };
        let (mut before, mut after) = chat.reader.siblings(&pair[0], &pair[1], earlier)?;
        let mut onward = Vec::new();
        if depth == fork && around {
            let (composer, others): (Vec<_>, Vec<_>) =
                before.drain(..).partition(|node| to_composer.contains(node));
            onward.extend(others.into_iter().chain([pair[1].clone()]));
            controls.extend(composer);
        }
        if depth >= fork {
            let end = after.iter().position(|node| to_composer.contains(node)).unwrap_or(after.len());
            onward.extend(after.drain(..end));
        }
        for node in onward {
            thread.push(chat.reader.tree(&node)?);
        }
        if depth > fork {
            // The nesting shows where a message ends. The holder stays blank, as it is only partly read.
            thread = vec![Tree { element: Element::new(pair[0].clone(), Role::Other), children: thread }];
        }
        if depth <= fork {
            controls.extend(before.into_iter().chain(after));
        }
    }
    Ok((thread, controls))
}

/// The thread's last `count` replies, or all of it in an app that does not mark them.
pub fn view_of_end(chat: &Chat, count: usize, otherwise: ReadFrom) -> WindowResult<ThreadView> {
    if chat.profile.thread.is_empty() { view_of_last(chat, count, otherwise) } else { view_of_thread(chat) }
}

/// The thread from the `count`th reply before its end, or from `otherwise` if it has no reply.
pub fn view_of_last(chat: &Chat, count: usize, otherwise: ReadFrom) -> WindowResult<ThreadView> {
    let selectors = &chat.profile.reply;
    // A selector may fit several elements of one message.
    let mut found = chat.find(selectors, Some(count * 4))?;
    found.retain(|element| section::is_reply(element, selectors));
    let mut replies: Vec<Node> = Vec::new();
    for element in found.iter().rev() {
        let path = chat.path(&element.node)?;
        let outermost = found.iter().find(|outer| path.contains(&outer.node)).unwrap_or(element);
        if !replies.contains(&outermost.node) {
            replies.push(outermost.node.clone());
        }
        if replies.len() == count {
            return ThreadView::take(chat, ReadFrom::At(&outermost.node));
        }
    }
    ThreadView::take(chat, replies.last().map_or(otherwise, ReadFrom::Around))
}

/// All of the profile's `thread`, for an app that does not mark its replies.
pub fn view_of_thread(chat: &Chat) -> WindowResult<ThreadView> {
    let mut view = ThreadView::take(chat, ReadFrom::Nowhere)?;
    for holder in chat.reader.find(&view.controls, &chat.profile.thread, None)? {
        if !view.elements().any(|element| element.node == holder.node) {
            view.thread.push(chat.reader.tree(&holder.node)?);
        }
    }
    Ok(view)
}
