//! Reading and working the tree. Calls are sent many at a time, since each costs a round trip.

use std::{cell::OnceCell, collections::HashMap};

use futures_util::{
    FutureExt, StreamExt,
    future::{LocalBoxFuture, join, join4},
    stream,
};
use zbus::{OwnedObjectPath, OwnedVariant, block_on};

use super::{
    bus::{Address, Bus, REGISTRY},
    roles::{self, ACTIVE, BUSY, DEFUNCT, EDITABLE, ENABLED, FOCUSABLE, FOCUSED, READ_ONLY, STATIC},
};
use crate::desktop::{
    WindowError, WindowResult,
    platform::{Element, Node, Rect, Role, Selector, Tree, TreeReader, Window, climb},
};

pub const AT_ONCE: usize = 24;

/// Joins the bus when it is first needed.
#[derive(Default)]
pub struct Atspi(OnceCell<Bus>);

impl Atspi {
    pub fn bus(&self) -> WindowResult<&Bus> {
        match self.0.get() {
            Some(bus) => Ok(bus),
            None => block_on(Bus::connect()).map(|bus| self.0.get_or_init(|| bus)),
        }
    }

    pub fn accessible(&self, node: &Node) -> WindowResult<Accessible<'_>> {
        Ok(Accessible::of(self.bus()?, node))
    }
}

impl TreeReader for Atspi {
    fn find(
        &self,
        scopes: &[Node],
        selectors: &[Selector],
        last: Option<usize>,
    ) -> WindowResult<Vec<Element>> {
        block_on(find(self.bus()?, scopes, selectors, last.unwrap_or(usize::MAX)))
    }

    fn element(&self, node: &Node) -> WindowResult<Element> {
        block_on(self.accessible(node)?.element())
    }

    fn path(&self, root: &Node, node: &Node) -> WindowResult<Vec<Node>> {
        climb(root, node, |node| block_on(self.accessible(node)?.parent()))
    }

    fn children(&self, node: &Node) -> WindowResult<Vec<Node>> {
        Ok(block_on(self.accessible(node)?.children())?.iter().map(Accessible::node).collect())
    }

    fn tree(&self, node: &Node) -> WindowResult<Tree> {
        block_on(self.accessible(node)?.tree())
    }

    fn value(&self, node: &Node) -> WindowResult<String> {
        block_on(self.accessible(node)?.value())
    }
}

#[derive(Clone)]
pub struct Accessible<'a> {
    bus: &'a Bus,
    address: Address,
}

/// The results in order, without those whose element has gone.
pub async fn surviving<T>(
    calls: impl IntoIterator<Item = impl Future<Output = WindowResult<T>>>,
) -> WindowResult<Vec<T>> {
    let results: Vec<_> = stream::iter(calls).buffered(AT_ONCE).collect().await;
    results.into_iter().filter(|result| !matches!(result, Err(WindowError::Gone))).collect()
}

/// The top of the window's tree. AT-SPI knows nothing of X11's ids, so these are the likeliest of its app's frames.
pub async fn frames(bus: &Bus, window: &Window, focused: bool) -> WindowResult<Vec<Node>> {
    let path = OwnedObjectPath::try_from("/org/a11y/atspi/accessible/root").map_err(|_| WindowError::Gone)?;
    let apps = Accessible { bus, address: (REGISTRY.into(), path) }.children().await.unwrap_or_default();
    let mut ranked = Vec::new();
    for app in apps {
        if bus.pid(&app.address.0).await != Ok(window.pid) {
            continue;
        }
        // This call makes Chromium build its web tree.
        app.attributes().await?;
        for frame in app.children().await? {
            let (Ok(name), Ok(bounds), Ok(states), _) =
                join4(frame.name(), frame.bounds(), frame.states(), frame.attributes()).await
            else {
                continue;
            };
            let (here, there) = (bounds.centre(), window.bounds.centre());
            let distance = (here.x - there.x).abs() + (here.y - there.y).abs();
            let agrees = states(ACTIVE) == focused;
            ranked.push((
                (!(focused && agrees), !name.starts_with(&window.title), distance, !agrees),
                frame.node(),
            ));
        }
    }
    let best = ranked.iter().map(|(rank, _)| *rank).min();
    Ok(ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, node)| node).collect())
}

async fn find(bus: &Bus, scopes: &[Node], selectors: &[Selector], last: usize) -> WindowResult<Vec<Element>> {
    if selectors.is_empty() {
        return Ok(Vec::new());
    }
    let wanted =
        |role| selectors.iter().any(|selector| selector.role.is_empty() || selector.role.contains(&role));
    let candidates =
        surviving(scopes.iter().map(|scope| Accessible::of(bus, scope).with_roles(&wanted))).await?.concat();
    let mut found = Vec::new();
    for batch in candidates.rchunks(AT_ONCE) {
        found.extend(
            surviving(batch.iter().rev().map(|candidate| candidate.matching(selectors)))
                .await?
                .into_iter()
                .flatten(),
        );
        if found.len() >= last {
            break;
        }
    }
    found.truncate(last);
    found.reverse();
    Ok(found)
}

impl<'a> Accessible<'a> {
    pub fn of(bus: &'a Bus, node: &Node) -> Self {
        Self { bus, address: node.handle::<Address>().clone() }
    }

    pub fn node(&self) -> Node {
        Node::new(&format!("{}{}", self.address.0, self.address.1.as_str()), self.address.clone())
    }

    fn all(&self, addresses: Vec<Address>) -> Vec<Self> {
        addresses
            .into_iter()
            .filter(|(_, path)| !path.ends_with("/null"))
            .map(|address| Self { bus: self.bus, address })
            .collect()
    }

    pub async fn children(&self) -> WindowResult<Vec<Self>> {
        Ok(self.all(self.bus.call(&self.address, "Accessible.GetChildren", &()).await?))
    }

    pub async fn parent(&self) -> WindowResult<Option<Node>> {
        let address: Address = self.bus.property(&self.address, "Parent").await?;
        Ok((!address.1.ends_with("/null")).then(|| Self { bus: self.bus, address }.node()))
    }

    pub async fn name(&self) -> WindowResult<String> {
        self.bus.property(&self.address, "Name").await
    }

    pub async fn role(&self) -> WindowResult<u32> {
        self.bus.call(&self.address, "Accessible.GetRole", &()).await
    }

    pub async fn attributes(&self) -> WindowResult<HashMap<String, String>> {
        self.bus.call(&self.address, "Accessible.GetAttributes", &()).await
    }

    pub async fn states(&self) -> WindowResult<impl Fn(u32) -> bool + use<>> {
        let words: Vec<u32> = self.bus.call(&self.address, "Accessible.GetState", &()).await?;
        Ok(move |state: u32| words.get(state as usize / 32).is_some_and(|word| word >> (state % 32) & 1 == 1))
    }

    /// The name and version of what the app is built with.
    pub async fn toolkit(&self) -> WindowResult<String> {
        let app: Address = self.bus.call(&self.address, "Accessible.GetApplication", &()).await?;
        let property = async |name| {
            let value: OwnedVariant =
                self.bus.call(&app, "Properties.Get", &("org.a11y.atspi.Application", name)).await?;
            String::try_from(value).map_err(|_| WindowError::Gone)
        };
        Ok(format!("{} {}", property("ToolkitName").await?, property("Version").await?))
    }

    async fn bounds(&self) -> WindowResult<Rect> {
        const ON_SCREEN: u32 = 0;
        let (left, top, width, height): (i32, i32, i32, i32) =
            self.bus.call(&self.address, "Component.GetExtents", &ON_SCREEN).await?;
        Ok(Rect { left, top, right: left.saturating_add(width), bottom: top.saturating_add(height) })
    }

    /// Itself and those below it that may have a wanted role.
    async fn with_roles(self, wanted: &impl Fn(Role) -> bool) -> WindowResult<Vec<Self>> {
        let mut found = vec![self.clone()];
        found.extend(self.search(roles::role_set(wanted), &[]).await?);
        if wanted(Role::Textbox) && !wanted(Role::Group) {
            found.extend(
                self.search(roles::role_set(|role| role == Role::Group), &[EDITABLE, FOCUSABLE]).await?,
            );
        }
        Ok(found)
    }

    pub async fn search(&self, roles: Vec<i32>, states: &[u32]) -> WindowResult<Vec<Self>> {
        const ALL: i32 = 1;
        const ANY: i32 = 2;
        const DOCUMENT_ORDER: u32 = 1;
        let (attributes, interfaces) = (HashMap::<String, String>::new(), Vec::<String>::new());
        let rule = (
            roles::bit_set(states.iter().copied()),
            ALL,
            attributes,
            ALL,
            roles,
            ANY,
            interfaces,
            ALL,
            false,
        );
        Ok(self.all(
            self.bus
                .call(&self.address, "Collection.GetMatches", &(rule, DOCUMENT_ORDER, 0i32, true))
                .await?,
        ))
    }

    async fn matching(&self, selectors: &[Selector]) -> WindowResult<Option<Element>> {
        // One call rules out most elements, where describing one takes four.
        if selectors.iter().all(|selector| !selector.name.is_empty()) {
            let name = self.name().await?;
            if !selectors.iter().any(|selector| selector.name.allows(&name)) {
                return Ok(None);
            }
        }
        Ok(Some(self.element().await?).filter(|element| element.matches_any(selectors)))
    }

    pub async fn element(&self) -> WindowResult<Element> {
        self.describe(self.role()).await
    }

    async fn describe(&self, role: impl Future<Output = WindowResult<u32>>) -> WindowResult<Element> {
        let (role, name, attributes, states) =
            join4(role, self.name(), self.attributes(), self.states()).await;
        let (mut attributes, is) = (attributes?, states?);
        if is(DEFUNCT) {
            return Err(WindowError::Gone);
        }
        let role = match roles::role(role?) {
            Role::Group if is(EDITABLE) && is(FOCUSABLE) => Role::Textbox,
            role => role,
        };
        let mut attribute = |name| attributes.remove(name).unwrap_or_default();
        Ok(Element {
            name: name?,
            class: attribute("class"),
            id: attribute("id"),
            placeholder: [attribute("placeholder"), attribute("placeholder-text")]
                .into_iter()
                .max()
                .unwrap_or_default(),
            tag: attribute("tag"),
            disabled: !is(ENABLED) || role == Role::Textbox && is(READ_ONLY),
            focused: is(FOCUSED),
            busy: is(BUSY),
            ..Element::new(self.node(), role)
        })
    }

    /// Fails with [`WindowError::Gone`] if any part goes meanwhile, because the rest would be a text that never was.
    pub fn tree(self) -> LocalBoxFuture<'a, WindowResult<Tree>> {
        async move {
            let (role, children) = join(self.role(), self.children()).await;
            let (role, children) = (role?, children?);
            if role == STATIC && children.is_empty() {
                let element = Element { name: self.name().await?, ..Element::new(self.node(), Role::Text) };
                return Ok(Tree::leaf(element));
            }
            let below = stream::iter(children).map(Self::tree).buffered(AT_ONCE).collect::<Vec<_>>();
            let (element, children) = join(self.describe(async { Ok(role) }), below).await;
            let (mut element, children) = (element?, children.into_iter().collect::<WindowResult<Vec<_>>>()?);
            match element.role {
                // Inline markup such as `<code>` has the same role as the text in it.
                Role::Text if !children.is_empty() => element.role = Role::Other,
                Role::Link => element.url = self.url().await.unwrap_or_default(),
                _ => {}
            }
            Ok(Tree { element, children })
        }
        .boxed_local()
    }

    pub async fn url(&self) -> WindowResult<String> {
        self.bus.call(&self.address, "Hyperlink.GetURI", &0i32).await
    }

    pub async fn value(self) -> WindowResult<String> {
        let text: String = self.bus.call(&self.address, "Text.GetText", &(0i32, -1i32)).await?;
        // A rich editor has this mark in place of each paragraph.
        if text.contains('\u{fffc}') && !self.children().await?.is_empty() {
            return Ok(self.tree().await?.text());
        }
        Ok(text)
    }

    pub async fn focus(&self) -> WindowResult<()> {
        self.bus.call::<bool>(&self.address, "Component.GrabFocus", &()).await.map(drop)
    }

    pub async fn press(&self) -> WindowResult<()> {
        self.bus.call::<bool>(&self.address, "Action.DoAction", &0i32).await.map(drop)
    }

    pub async fn reveal(&self) -> WindowResult<Rect> {
        const ANYWHERE: u32 = 6;
        self.bus.call::<bool>(&self.address, "Component.ScrollTo", &ANYWHERE).await?;
        self.bounds().await
    }
}
