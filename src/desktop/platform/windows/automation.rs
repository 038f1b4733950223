//! UI Automation's calls.
//!
//! Every property read from a live element is a call into the app, so each request asks for the properties too, and
//! elements are described from the cache that comes back.

mod patterns;

use std::{cell::OnceCell, time::Duration};

use uiautomation::{
    Error, UIAutomation, UIElement, UITreeWalker,
    core::{UICacheRequest, UICondition},
    types::{PropertyConditionFlags, TreeScope, UIProperty},
    variants::{Value, Variant},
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

pub use self::patterns::{focus, press, reveal};
use super::top_level;
use crate::desktop::{
    WindowError, WindowResult,
    platform::{
        CALL_TIMEOUT, Node, WindowId,
        uia::{Automation, Condition, Direction, Properties, SubtreeElement, TextProperty},
    },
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

pub struct UiaClient {
    settings: IUIAutomation2,
    client: UIAutomation,
    walker: UITreeWalker,
    everything: UICondition,
    /// Fetches an element's properties.
    alone: UICacheRequest,
    /// Fetches its value and its children too.
    branch: UICacheRequest,
}

impl UiaClient {
    fn start() -> uiautomation::Result<Self> {
        // `UIAutomation::new` makes the Windows 7 client, which has no time-outs to set.
        // SAFETY: COM is started on this thread before it is used, and is never shut down under the objects.
        let settings = unsafe {
            CoInitializeEx(None, COINIT_MULTITHREADED).ok()?;
            let settings: IUIAutomation2 = CoCreateInstance(&CUIAutomation8, None, CLSCTX_INPROC_SERVER)?;
            settings.SetConnectionTimeout(CALL_TIMEOUT.as_millis() as u32)?;
            settings.SetTransactionTimeout(CALL_TIMEOUT.as_millis() as u32)?;
            // Otherwise pressing Send or Stop would first take the keyboard from the person.
            settings.SetAutoSetFocus(false)?;
            settings
        };
        let client = UIAutomation::from(IUIAutomation::from(settings.clone()));
        let everything = client.create_true_condition()?;
        let request = || {
            let request = client.create_cache_request()?;
            // The default is the control view, which lacks the plain containers that hold a message together.
            request.set_tree_filter(everything.clone())?;
            PROPERTIES.into_iter().try_for_each(|property| request.add_property(property)).map(|()| request)
        };
        let (alone, branch) = (request()?, request()?);
        branch.add_property(UIProperty::IsValuePatternAvailable)?;
        branch.add_property(UIProperty::ValueValue)?;
        // The crate's enum cannot name two scopes at once.
        let scope = raw::TreeScope(raw::TreeScope_Element.0 | raw::TreeScope_Children.0);
        // SAFETY: it takes no pointer.
        unsafe { branch.as_ref().SetTreeScope(scope) }?;
        Ok(Self { walker: client.get_raw_view_walker()?, settings, client, everything, alone, branch })
    }

    pub fn window(&self, window: WindowId) -> WindowResult<Node> {
        node(self.client.element_from_handle_build_cache(top_level::handle(window).into(), &self.alone)?)
    }

    /// The top of the page in a Chromium page's window. Reading it is what makes Chromium build the page's tree.
    pub fn page(&self, window: WindowId) -> WindowResult<Node> {
        let top = self.window(window)?;
        Ok(self.children(&top)?.into_iter().next().unwrap_or(top))
    }

    fn children(&self, parent: &Node) -> WindowResult<Vec<Node>> {
        let found = self.search(parent, TreeScope::Children, &self.everything, &self.alone)?;
        Ok(found.into_iter().filter_map(|child| node(child).ok()).collect())
    }

    fn search(
        &self,
        from: &Node,
        scope: TreeScope,
        condition: &UICondition,
        request: &UICacheRequest,
    ) -> WindowResult<Vec<UIElement>> {
        Ok(optional(live(from).find_all_build_cache(scope, condition, request))?.unwrap_or_default())
    }

    fn condition(&self, condition: &Condition) -> uiautomation::Result<UICondition> {
        let client = &self.client;
        let is = |property, value: Variant| client.create_property_condition(property, value, None);
        match condition {
            Condition::Control(control) => is(UIProperty::ControlType, (*control as i32).into()),
            Condition::Aria(role) => is(UIProperty::AriaRole, (*role).into()),
            Condition::Writable => is(UIProperty::ValueIsReadOnly, false.into()),
            Condition::Focusable => is(UIProperty::IsKeyboardFocusable, true.into()),
            Condition::Contains(property, part) => {
                let property = match property {
                    TextProperty::Name => UIProperty::Name,
                    TextProperty::Class => UIProperty::ClassName,
                    TextProperty::Id => UIProperty::AutomationId,
                };
                let flags = Some(PropertyConditionFlags::MatchSubstring);
                // Windows 10 before 1809 refuses to match a substring, and then the search is just wider.
                client
                    .create_property_condition(property, part.into(), flags)
                    .or_else(|_| client.create_true_condition())
            }
            Condition::All(parts) => parts.iter().try_fold(client.create_true_condition()?, |all, part| {
                client.create_and_condition(all, self.condition(part)?)
            }),
            Condition::Any(parts) => parts.iter().try_fold(client.create_false_condition()?, |any, part| {
                client.create_or_condition(any, self.condition(part)?)
            }),
        }
    }
}

/// Starts UI Automation when it is first needed.
#[derive(Default)]
pub struct LazyClient(OnceCell<uiautomation::Result<UiaClient>>);

impl LazyClient {
    pub fn start(&self) -> &uiautomation::Result<UiaClient> {
        self.0.get_or_init(|| {
            UiaClient::start().inspect_err(|error| log::warn!("UI Automation did not start: {error}"))
        })
    }

    /// Every node comes from UI Automation, so it is there whenever a node is.
    fn client(&self) -> WindowResult<&UiaClient> {
        self.start().as_ref().map_err(|_| WindowError::Gone)
    }
}

impl Automation for LazyClient {
    fn properties(&self, node: &Node) -> WindowResult<Properties> {
        describe(live(node).build_updated_cache(&self.client()?.alone)?)
    }

    fn walk(&self, from: &Node, direction: Direction) -> WindowResult<Option<Properties>> {
        let client = self.client()?;
        let step = match direction {
            Direction::Parent => UITreeWalker::get_parent_build_cache,
            Direction::FirstChild => UITreeWalker::get_first_child_build_cache,
            Direction::LastChild => UITreeWalker::get_last_child_build_cache,
            Direction::Next => UITreeWalker::get_next_sibling_build_cache,
            Direction::Previous => UITreeWalker::get_previous_sibling_build_cache,
        };
        optional(step(&client.walker, live(from), &client.alone))?.map(describe).transpose()
    }

    fn children(&self, parent: &Node) -> WindowResult<Vec<Node>> {
        self.client()?.children(parent)
    }

    fn find_first(&self, scope: &Node, condition: &Condition) -> WindowResult<Option<Properties>> {
        let client = self.client()?;
        let found = live(scope).find_first_build_cache(
            TreeScope::Subtree,
            &client.condition(condition)?,
            &client.alone,
        );
        optional(found)?.map(describe).transpose()
    }

    fn find_all(&self, scope: &Node, condition: &Condition) -> WindowResult<Vec<Properties>> {
        let client = self.client()?;
        let found = client.search(scope, TreeScope::Subtree, &client.condition(condition)?, &client.alone)?;
        Ok(found.into_iter().filter_map(|found| describe(found).ok()).collect())
    }

    /// A cached subtree is reported to stop short in Chromium, where a search does not. So this searches for every
    /// element, each with its children.
    fn subtree(&self, top: &Node) -> WindowResult<Vec<SubtreeElement>> {
        let client = self.client()?;
        let branch = |found: UIElement| {
            let children = optional(found.get_cached_children())?.unwrap_or_default();
            let has_value = flag(&found, UIProperty::IsValuePatternAvailable) == Some(true);
            Ok(SubtreeElement {
                value: has_value.then(|| text(&found, UIProperty::ValueValue)),
                children: children.into_iter().map(node).collect::<WindowResult<_>>()?,
                properties: describe(found)?,
            })
        };
        client
            .search(top, TreeScope::Subtree, &client.everything, &client.branch)?
            .into_iter()
            .map(branch)
            .collect()
    }

    fn text(&self, node: &Node) -> WindowResult<Option<String>> {
        patterns::text(node)
    }

    fn set_timeout(&self, timeout: Duration) {
        // It was accepted at the start, and a refusal would only leave the earlier time.
        // SAFETY: it takes no pointer.
        let _ = self
            .client()
            .map(|client| unsafe { client.settings.SetTransactionTimeout(timeout.as_millis() as u32) });
    }
}

/// The process of a node from [`UiaClient::window`], with no call into it.
pub fn process(root: &Node) -> WindowResult<u32> {
    Ok(live(root).get_cached_process_id()?.cast_unsigned())
}

/// What serves the element: Chromium's own provider, or the proxy for its older interface, which says less.
pub fn provider(node: &Node) -> WindowResult<String> {
    Ok(format!("{} {}", live(node).get_framework_id()?, live(node).get_provider_description()?))
}

fn live(node: &Node) -> &UIElement {
    node.handle()
}

fn cached(element: &UIElement, property: UIProperty) -> Option<Value> {
    element.get_cached_property_value(property).ok()?.get_value().ok()
}

fn text(element: &UIElement, property: UIProperty) -> String {
    if let Some(Value::STRING(text)) = cached(element, property) { text } else { String::new() }
}

fn flag(element: &UIElement, property: UIProperty) -> Option<bool> {
    if let Some(Value::BOOL(flag)) = cached(element, property) { Some(flag) } else { None }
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

fn describe(found: UIElement) -> WindowResult<Properties> {
    Ok(Properties {
        control: found.get_cached_control_type().map_or(0, |control| control as i32),
        aria_role: text(&found, UIProperty::AriaRole),
        aria_properties: text(&found, UIProperty::AriaProperties),
        name: text(&found, UIProperty::Name),
        class: text(&found, UIProperty::ClassName),
        id: text(&found, UIProperty::AutomationId),
        help: text(&found, UIProperty::HelpText),
        enabled: flag(&found, UIProperty::IsEnabled) == Some(true),
        focused: flag(&found, UIProperty::HasKeyboardFocus) == Some(true),
        focusable: flag(&found, UIProperty::IsKeyboardFocusable) == Some(true),
        // An element with no value counts as read-only.
        writable: flag(&found, UIProperty::ValueIsReadOnly) == Some(false),
        node: node(found)?,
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
    use uiautomation::types::ControlType;

    use super::*;
    use crate::desktop::platform::uia;

    #[test]
    fn control_types_have_the_system_s_numbers() {
        for (control, _) in uia::CONTROL_TYPES {
            assert_eq!(
                format!("{:?}", ControlType::try_from(*control as i32).unwrap()),
                format!("{control:?}")
            );
        }
    }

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
