//! Acting on one element, through whichever control pattern it offers.

use uiautomation::{
    Error, UIElement,
    patterns::{
        UIInvokePattern, UILegacyIAccessiblePattern, UIPattern, UIScrollItemPattern, UITextPattern,
        UITogglePattern, UIValuePattern,
    },
};
use windows::core::IUnknown;

use super::{live, optional};
use crate::desktop::{
    WindowError, WindowResult,
    platform::{Node, Rect},
};

fn pattern<T: UIPattern + TryFrom<IUnknown, Error = Error>>(node: &Node) -> WindowResult<Option<T>> {
    optional(live(node).get_pattern())
}

/// The Text pattern comes second, because asking for it makes Chromium track every line box from then on.
pub fn value(node: &Node) -> WindowResult<String> {
    /// Chromium cuts a value at the last whole character within 10,000 bytes.
    const MAY_BE_CUT: usize = 9_996;
    let mut text = pattern::<UIValuePattern>(node)?.map(|value| value.get_value()).transpose()?;
    if text.as_ref().is_none_or(|value| value.len() >= MAY_BE_CUT)
        && let Some(whole) = pattern::<UITextPattern>(node)?
    {
        text = Some(whole.get_document_range()?.get_text(-1)?);
    }
    let text = text.ok_or_else(|| {
        WindowError::new("the element holds no text", "check that `composer` names the message box")
    })?;
    // Native boxes end lines with CR LF or a bare CR, and an empty one may hold an object marker.
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{fffc}', ""))
}

pub fn has_text(element: &UIElement) -> bool {
    element.get_pattern::<UITextPattern>().is_ok()
}

pub fn focus(node: &Node) -> WindowResult<()> {
    Ok(live(node).set_focus()?)
}

/// Tries another pattern only when one is absent, never when it fails: a press that failed may still have sent.
pub fn press(node: &Node) -> WindowResult<()> {
    if let Some(button) = pattern::<UIInvokePattern>(node)? {
        Ok(button.invoke()?)
    } else if let Some(switch) = pattern::<UITogglePattern>(node)? {
        Ok(switch.toggle()?)
    } else if let Some(legacy) = pattern::<UILegacyIAccessiblePattern>(node)? {
        Ok(legacy.do_default_action()?)
    } else {
        Err(WindowError::new(
            "the element cannot be pressed",
            "check that the selector names the button itself",
        ))
    }
}

pub fn reveal(node: &Node) -> WindowResult<Rect> {
    if let Some(item) = pattern::<UIScrollItemPattern>(node)? {
        item.scroll_into_view()?;
    }
    let bounds = live(node).get_bounding_rectangle()?;
    Ok(Rect {
        left: bounds.get_left(),
        top: bounds.get_top(),
        right: bounds.get_right(),
        bottom: bounds.get_bottom(),
    })
}
