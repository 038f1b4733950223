//! Reading the tree through UI Automation.
//!
//! Every property read from a live element is a call into the app, so searches and their properties go in one
//! request, and elements are described from the cache that comes back.

mod conditions;
mod patterns;

use std::collections::HashMap;

use uiautomation::{
    Error, UIAutomation, UIElement, UITreeWalker,
    core::{UICacheRequest, UICondition},
    types::{ControlType, TreeScope, UIProperty},
    variants::Value,
};
use windows::{
    Win32::{
        Foundation::{
            CO_E_OBJNOTCONNECTED, E_ACCESSDENIED, E_FAIL, E_UNEXPECTED, ERROR_INVALID_WINDOW_HANDLE,
            ERROR_TIMEOUT, RPC_E_DISCONNECTED, RPC_E_SERVER_DIED, RPC_E_SERVER_DIED_DNE,
        },
        System::Com::{CLSCTX_INPROC_SERVER, COINIT_MULTITHREADED, CoCreateInstance, CoInitializeEx},
        UI::Accessibility::{
            CUIAutomation8, IUIAutomation, IUIAutomation2, UIA_E_ELEMENTNOTAVAILABLE, UIA_E_TIMEOUT,
            {self as raw},
        },
    },
    core::HRESULT,
};

pub use self::patterns::{focus, press, reveal, value};
use super::{roles::Kind, top_level};
use crate::desktop::{
    WindowError, WindowResult,
    platform::{CALL_TIMEOUT, Element, Node, Role, Selector, Tree, WindowId},
};

const PROPERTIES: [UIProperty; 13] = [
    UIProperty::RuntimeId,
    UIProperty::ProcessId,
    UIProperty::ControlType,
    UIProperty::AriaRole,
    UIProperty::AriaProperties,
    UIProperty::Name,
    UIProperty::ClassName,
    UIProperty::AutomationId,
    UIProperty::HelpText,
    UIProperty::IsEnabled,
    UIProperty::HasKeyboardFocus,
    UIProperty::IsKeyboardFocusable,
    UIProperty::ValueIsReadOnly,
];

pub struct Automation {
    client: UIAutomation,
    walker: UITreeWalker,
    everything: UICondition,
    /// Fetches an element's properties.
    alone: UICacheRequest,
    /// Fetches its children's too.
    with_children: UICacheRequest,
}

impl Automation {
    pub fn start() -> uiautomation::Result<Self> {
        // `UIAutomation::new` makes the Windows 7 client, which has no time-outs to set.
        // SAFETY: COM is started on this thread before it is used, and is never shut down under the objects.
        let client = unsafe {
            CoInitializeEx(None, COINIT_MULTITHREADED).ok()?;
            let client: IUIAutomation2 = CoCreateInstance(&CUIAutomation8, None, CLSCTX_INPROC_SERVER)?;
            client.SetConnectionTimeout(CALL_TIMEOUT.as_millis() as u32)?;
            client.SetTransactionTimeout(CALL_TIMEOUT.as_millis() as u32)?;
            // Otherwise pressing Send or Stop would first take the keyboard from the person.
            client.SetAutoSetFocus(false)?;
            UIAutomation::from(IUIAutomation::from(client))
        };
        let everything = client.create_true_condition()?;
        let request = || {
            let request = client.create_cache_request()?;
            // The default is the control view, which lacks the plain containers that hold a message together.
            request.set_tree_filter(everything.clone())?;
            PROPERTIES.into_iter().try_for_each(|property| request.add_property(property)).map(|()| request)
        };
        let (alone, with_children) = (request()?, request()?);
        // The crate's enum cannot name two scopes at once.
        let scope = raw::TreeScope(raw::TreeScope_Element.0 | raw::TreeScope_Children.0);
        // SAFETY: it takes no pointer.
        unsafe { with_children.as_ref().SetTreeScope(scope) }?;
        Ok(Self { walker: client.get_raw_view_walker()?, client, everything, alone, with_children })
    }

    pub fn window(&self, window: WindowId) -> WindowResult<Node> {
        node(self.client.element_from_handle_build_cache(top_level::handle(window).into(), &self.alone)?)
    }

    /// Reads the top of the page in a Chromium page's window, only so that Chromium notices.
    pub fn read_document(&self, page: WindowId) {
        let _ = self.window(page).and_then(|page| self.children(&page));
    }

    pub fn find(&self, scope: &Node, selectors: &[Selector]) -> WindowResult<Vec<Element>> {
        let condition = conditions::any_of(&self.client, selectors)?;
        let found = search(scope, TreeScope::Subtree, &condition, &self.alone)?;
        let described = found.into_iter().filter_map(|found| describe(found).ok());
        Ok(described.filter(|element| element.matches_any(selectors)).collect())
    }

    pub fn element(&self, node: &Node) -> WindowResult<Element> {
        describe(live(node).build_updated_cache(&self.alone)?)
    }

    pub fn parent(&self, child: &Node) -> WindowResult<Option<Node>> {
        optional(self.walker.get_parent_build_cache(live(child), &self.alone))?.map(node).transpose()
    }

    pub fn children(&self, parent: &Node) -> WindowResult<Vec<Node>> {
        let found = search(parent, TreeScope::Children, &self.everything, &self.alone)?;
        Ok(found.into_iter().filter_map(|child| node(child).ok()).collect())
    }

    /// A cached subtree is reported to stop short in Chromium, where a search does not. So this searches for every
    /// element, each with its children, and joins them up. If a part goes meanwhile, the rest would be a text that
    /// never was, so that is [`WindowError::Gone`].
    pub fn tree(&self, top: &Node) -> WindowResult<Tree> {
        let mut children = HashMap::new();
        let mut fresh = None;
        for found in search(top, TreeScope::Subtree, &self.everything, &self.with_children)? {
            let below = optional(found.get_cached_children())?.unwrap_or_default();
            let element = describe(found)?;
            children.insert(element.node.key().to_owned(), below);
            if element.node == *top {
                fresh = Some(element);
            }
        }
        join(fresh.ok_or(WindowError::Gone)?, &mut children)
    }
}

fn search(
    from: &Node,
    scope: TreeScope,
    condition: &UICondition,
    request: &UICacheRequest,
) -> WindowResult<Vec<UIElement>> {
    Ok(optional(live(from).find_all_build_cache(scope, condition, request))?.unwrap_or_default())
}

fn join(mut element: Element, all: &mut HashMap<String, Vec<UIElement>>) -> WindowResult<Tree> {
    let below = all.remove(element.node.key()).unwrap_or_default();
    let mut children: Vec<Tree> =
        below.into_iter().map(|child| join(describe(child)?, all)).collect::<WindowResult<_>>()?;
    match element.role {
        // Chromium calls `mark`, `sub` and `sup` text, though their text is in their children.
        Role::Text if !children.is_empty() => (element.role, element.tag) = (Role::Group, "span".into()),
        // `pre` is a plain group, known only by the lines of code that fill it.
        Role::Group if matches!(&children[..], [code] if code.element.tag == "code" && code.text().contains('\n')) =>
        {
            element.tag = "pre".into();
        }
        // It hides the text under these where that is all they hold.
        Role::Link | Role::Heading | Role::Cell | Role::Listitem if children.is_empty() => {
            let node = Node::new(&format!("{}.text", element.node.key()), live(&element.node).clone());
            let text = Element { name: element.name.clone(), ..Element::new(node, Role::Text) };
            children.push(Tree { element: text, children: Vec::new() });
        }
        _ => {}
    }
    if element.role == Role::Link {
        element.url = value(&element.node).unwrap_or_default();
    }
    Ok(Tree { element, children })
}

/// The process of a node from [`Automation::window`], with no call into it.
pub fn process(root: &Node) -> WindowResult<u32> {
    Ok(live(root).get_cached_process_id()?.cast_unsigned())
}

fn live(node: &Node) -> &UIElement {
    node.handle()
}

fn cached(element: &UIElement, property: UIProperty) -> Option<Value> {
    element.get_cached_property_value(property).ok()?.get_value().ok()
}

/// `UIElement::get_runtime_id` is not used, because it leaks the array.
fn node(element: UIElement) -> WindowResult<Node> {
    match cached(&element, UIProperty::RuntimeId) {
        Some(Value::ArrayI4(id)) if !id.is_empty() => {
            Ok(Node::new(&id.iter().map(i32::to_string).collect::<Vec<_>>().join("."), element))
        }
        _ => Err(WindowError::Gone),
    }
}

fn describe(found: UIElement) -> WindowResult<Element> {
    let text = |property| match cached(&found, property) {
        Some(Value::STRING(text)) => text,
        _ => String::new(),
    };
    let is = |property, wanted| matches!(cached(&found, property), Some(Value::BOOL(flag)) if flag == wanted);
    let control = found.get_cached_control_type().ok();
    // An editable `div` with no role has no value. Of Chromium's groups, only it has text of its own.
    let is_editor = || {
        control == Some(ControlType::Group)
            && is(UIProperty::IsKeyboardFocusable, true)
            && patterns::has_text(&found)
    };
    let kind = Kind {
        control,
        aria_role: &text(UIProperty::AriaRole),
        aria_properties: &text(UIProperty::AriaProperties),
        // An element with no value counts as read-only.
        writable: is(UIProperty::ValueIsReadOnly, false) || is_editor(),
    };
    let role = kind.role();
    let takes_text = matches!(role, Role::Textbox | Role::Combobox);
    Ok(Element {
        name: text(UIProperty::Name),
        class: text(UIProperty::ClassName),
        id: text(UIProperty::AutomationId),
        // On anything else, the help text is a tooltip.
        placeholder: if takes_text { text(UIProperty::HelpText) } else { String::new() },
        tag: kind.tag(),
        enabled: is(UIProperty::IsEnabled, true) && (role != Role::Textbox || kind.writable),
        focused: is(UIProperty::HasKeyboardFocus, true),
        busy: kind.is_busy(),
        ..Element::new(node(found.clone())?, role)
    })
}

/// UI Automation says "there is none" by succeeding with a null pointer, which the bindings turn into an error
/// whose code is 0.
fn optional<T>(result: uiautomation::Result<T>) -> WindowResult<Option<T>> {
    match result {
        Err(error) if error.code() == 0 => Ok(None),
        result => Ok(Some(result?)),
    }
}

impl From<Error> for WindowError {
    fn from(error: Error) -> Self {
        let code = HRESULT(error.code());
        let gone = [
            HRESULT(0),
            HRESULT(UIA_E_ELEMENTNOTAVAILABLE.cast_signed()),
            ERROR_INVALID_WINDOW_HANDLE.to_hresult(),
            CO_E_OBJNOTCONNECTED,
            RPC_E_DISCONNECTED,
            RPC_E_SERVER_DIED,
            RPC_E_SERVER_DIED_DNE,
            // What Chromium and the bridge from its older interface answer for an element that has been removed.
            E_FAIL,
            E_UNEXPECTED,
        ];
        if gone.contains(&code) {
            Self::Gone
        } else if [HRESULT(UIA_E_TIMEOUT.cast_signed()), ERROR_TIMEOUT.to_hresult()].contains(&code) {
            Self::Hung
        } else if code == E_ACCESSDENIED {
            Self::new(
                "Windows denied relay access to the app",
                "start the app without \"Run as administrator\"",
            )
        } else {
            Self::new(format!("UI Automation failed with {code}: {error}"), "restart the app, then try again")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_null_answer_is_none_and_failures_keep_their_meaning() {
        let answer = |error: windows::core::Error| optional::<()>(Err(error.into()));
        let failure = |code: u32| answer(HRESULT(code.cast_signed()).into());
        assert_eq!(answer(windows::core::Error::empty()), Ok(None));
        assert_eq!(failure(UIA_E_ELEMENTNOTAVAILABLE), Err(WindowError::Gone));
        assert_eq!(failure(UIA_E_TIMEOUT), Err(WindowError::Hung));
        assert!(failure(raw::UIA_E_ELEMENTNOTENABLED).unwrap_err().to_string().contains("0x80040200"));
    }
}
