//! Splitting a thread into sections, one for each reply: which parts are replies, and where a prompt is shown.

use super::markdown;
use crate::desktop::{
    platform::{Element, Node, Role, Selector, Tree},
    text_match::{TextMatch, skeleton},
};

/// How much of a prompt must show for it to count as shown. Apps leave out some markup.
pub const MOSTLY: f64 = 0.85;

/// One of the app's messages, with the elements between it and the next.
pub struct Section<'a> {
    /// `None` for what comes before the first reply.
    pub reply: Option<Tree>,
    pub after: Vec<Piece<'a>>,
}

/// An element outside any reply.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub tree: &'a Tree,
    parent: Option<&'a Tree>,
    /// The nearest container.
    group: Option<&'a Tree>,
    in_control: bool,
    /// In a link, a list of conversations or a title bar, where apps repeat a prompt as the name of its conversation.
    pub in_title: bool,
}

impl<'a> Piece<'a> {
    pub fn node(&self) -> &'a Node {
        &self.tree.element.node
    }

    /// Its text, if it is a run of text that could belong to a message.
    pub fn run(&self) -> Option<&'a str> {
        (self.tree.is_run() && !self.in_control).then_some(&self.tree.element.name)
    }
}

/// Whether `element` is a reply. A run of text that happens to fit a selector with no role is not.
pub fn is_reply(element: &Element, selectors: &[Selector]) -> bool {
    let is_incidental =
        matches!(element.role, Role::Text | Role::Link | Role::Button | Role::Image | Role::Cell);
    selectors.iter().any(|selector| element.matches(selector) && !(is_incidental && selector.role.is_empty()))
}

pub fn sections<'a>(thread: &'a [Tree], selectors: &[Selector]) -> Vec<Section<'a>> {
    let has_containers = thread
        .iter()
        .flat_map(Tree::walk)
        .any(|tree| tree.element.role == Role::Group && is_reply(&tree.element, selectors));
    // Where replies are containers, a heading that fits is only part of some message.
    let opens = |tree: &Tree| {
        is_reply(&tree.element, selectors) && !(has_containers && tree.element.role == Role::Heading)
    };
    let mut sections = vec![Section { reply: None, after: Vec::new() }];
    split(thread, None, &opens, &mut sections);
    sections
}

/// The heading or avatar that opens a reply, if `tree` is that, or ends in it within `depth` levels and says nothing else.
fn marker<'a>(tree: &'a Tree, depth: usize, opens: &dyn Fn(&Tree) -> bool) -> Option<&'a Tree> {
    let mut last_ones = std::iter::successors(Some(tree), |tree| tree.children.last()).take(depth + 1);
    let marker = last_ones
        .find(|tree| opens(tree))
        .filter(|tree| matches!(tree.element.role, Role::Heading | Role::Text | Role::Image))?;
    (markdown::runs(marker) == markdown::runs(tree)).then_some(marker)
}

fn split<'a>(
    siblings: &'a [Tree],
    above: Option<Piece<'a>>,
    opens: &dyn Fn(&Tree) -> bool,
    into: &mut Vec<Section<'a>>,
) {
    let mut rest = siblings;
    while let Some((tree, later)) = rest.split_first() {
        rest = later;
        if let Some(marker) = marker(tree, if above.is_some() { 2 } else { 0 }, opens)
            .filter(|marker| !later.is_empty() || marker.element.node == tree.element.node)
        {
            // A heading such as "Assistant said:" opens a reply that runs on to the next heading of its kind.
            let is_label = |heading: &Element| {
                !heading.class.is_empty() || heading.name.trim_end().ends_with([':', '：'])
            };
            let is_next = |tree: &Tree| {
                opens(tree)
                    || is_label(&marker.element)
                        && is_label(&tree.element)
                        && ElementKind::of(&marker.element).fits(&tree.element)
            };
            let (body, later) = later.split_at(later.iter().position(is_next).unwrap_or(later.len()));
            let element = Element::new(marker.element.node.clone(), Role::Group);
            into.push(Section { reply: Some(Tree { element, children: body.to_vec() }), after: Vec::new() });
            rest = later;
        } else if opens(tree) {
            into.push(Section { reply: Some(tree.clone()), after: Vec::new() });
        } else {
            let role = tree.element.role;
            let piece = Piece {
                tree,
                parent: above.map(|above| above.tree),
                group: if role == Role::Group && tree.is_block() && !markdown::is_paragraph(tree) {
                    Some(tree)
                } else {
                    above.and_then(|above| above.group)
                },
                in_control: markdown::is_control(&tree.element)
                    || above.is_some_and(|above| above.in_control),
                in_title: role == Role::Link
                    || ["nav", "header"].contains(&tree.element.tag.as_str())
                    || above.is_some_and(|above| above.in_title),
            };
            into.last_mut().into_iter().for_each(|section| section.after.push(piece));
            split(&tree.children, Some(piece), opens, into);
        }
    }
}

pub fn runs<'a>(pieces: &[Piece<'a>]) -> Vec<&'a str> {
    pieces.iter().filter_map(Piece::run).collect()
}

/// The longest run of `prompt` among `pieces`, if they show it.
pub fn locate<'a>(pieces: &[Piece<'a>], prompt: &TextMatch) -> Option<Piece<'a>> {
    let is_opening = |piece: &Piece| !piece.in_title && piece.run().is_some_and(|run| prompt.opens_with(run));
    if prompt.share(&runs(pieces)) < MOSTLY && !pieces.iter().any(is_opening) {
        return None;
    }
    // A title may be longer than any run of a prompt that is shown as Markdown. It counts only for one that is all links.
    let may_be_link = prompt.text().contains("://");
    longest(pieces, |piece, run| !piece.in_title && prompt.has(run))
        .or_else(|| longest(pieces, |_, run| may_be_link && prompt.has(run)))
}

/// The longest run that `wanted` accepts, and of equals the last.
pub fn longest<'a>(pieces: &[Piece<'a>], wanted: impl Fn(&Piece, &str) -> bool) -> Option<Piece<'a>> {
    let mut runs: Vec<_> = pieces.iter().filter_map(|piece| Some((piece, piece.run()?))).collect();
    runs.sort_by_cached_key(|(_, run)| skeleton(run).len());
    runs.into_iter().rev().find(|(piece, run)| wanted(piece, run)).map(|(piece, _)| *piece)
}

/// The message that `found` is a run of, if it says something other than `prompt`.
pub fn edited(found: Piece, pieces: &[Piece], prompt: &TextMatch) -> Option<String> {
    let message = found.group.or(found.parent).unwrap_or(found.tree);
    let kind = found.parent.map(|parent| ElementKind::of(&parent.element));
    let is_prose = |tree: &&Tree| kind.as_ref().is_none_or(|kind| kind.fits(&tree.element));
    let own_runs = |tree: &'_ Tree| {
        tree.children
            .iter()
            .filter(|child| child.element.role == Role::Text)
            .map(|child| child.element.name.clone())
            .collect::<Vec<_>>()
    };
    let all: Vec<String> = message.walk().flat_map(own_runs).collect();
    let all: Vec<&str> = all.iter().map(String::as_str).collect();
    // A prompt shown as Markdown may lie in several containers, such as a code block's, and this is then only one.
    let shown = prompt.share(&runs(pieces));
    if shown >= MOSTLY && shown > prompt.share(&all) + 0.02 {
        return None;
    }
    let added = !prompt.has(found.run()?)
        || message.walk().filter(is_prose).flat_map(own_runs).any(|run| !prompt.has(&run));
    let is_folded = all.last().is_some_and(|run| run.ends_with('…') || run.ends_with("..."));
    let removed = !is_folded && prompt.share(&all) < if all.len() == 1 { 1.0 } else { MOSTLY };
    (added || removed).then(|| markdown::rebuild(message))
}

/// What elements that play the same part have in common.
#[derive(Clone, Debug)]
pub struct ElementKind {
    role: Role,
    class: String,
    tag: String,
    /// The first word of the name, whose rest may be the message.
    label: String,
}

impl ElementKind {
    pub fn of(element: &Element) -> Self {
        Self {
            role: element.role,
            class: element.class.clone(),
            tag: own_tag(element).into(),
            label: label(element).into(),
        }
    }

    pub fn fits(&self, element: &Element) -> bool {
        element.role == self.role
            && element.class == self.class
            && own_tag(element) == self.tag
            && label(element) == self.label
    }

    pub fn is_distinctive(&self) -> bool {
        !self.class.is_empty() || !self.label.is_empty()
    }
}

/// Its tag, unless that is one that UI Automation's reader tells from the tree around it, and so not of a lone element.
fn own_tag(element: &Element) -> &str {
    if ["span", "pre", "math"].contains(&element.tag.as_str()) { "" } else { &element.tag }
}

fn label(element: &Element) -> &str {
    let name = if element.role == Role::Group { element.name.as_str() } else { "" };
    name.split([' ', ':', '：']).next().unwrap_or_default()
}

/// Whether `tree` is a message built as `kinds` describes, from the outside in.
pub fn is_built_like(tree: &Tree, kinds: &[ElementKind]) -> bool {
    match kinds {
        [] => false,
        [only] => only.fits(&tree.element) && !markdown::runs(tree).is_empty(),
        [outer, inner @ ..] => {
            outer.fits(&tree.element) && tree.children.iter().any(|child| is_built_like(child, inner))
        }
    }
}

pub fn is_code(tree: &Tree) -> bool {
    markdown::is_listing(tree)
        || tree.is_block()
            && matches!(&tree.children[..], [only] if only.element.tag == "code")
            && !markdown::is_paragraph(tree)
}

/// Whether the button belongs to a code block: it stands just before one, or in a box that holds little else.
pub fn is_on_code(message: &Tree, button: &Element) -> bool {
    let holds_button = |tree: &Tree| tree.holds(&button.node);
    let length = |tree: &Tree| markdown::runs(tree).concat().len();
    // No more than the name of a language.
    let is_bare = |tree: &Tree, code: usize| length(tree) <= code + 20;
    let is_before = |pair: &[Tree]| holds_button(&pair[0]) && is_bare(&pair[0], 0) && is_code(&pair[1]);
    // A message that is one code block has its own button in such a box too.
    let is_box = |tree: &Tree| {
        holds_button(tree)
            && tree.walk().any(|code| is_code(code) && is_bare(tree, length(code)))
            && length(tree) < length(message)
    };
    message.walk().any(|tree| is_box(tree) || tree.children.windows(2).any(is_before))
}
