//! Acting on one element, through whichever control pattern it offers.

use uiautomation::{
    Error,
    patterns::{
        UIInvokePattern, UILegacyIAccessiblePattern, UIPattern, UIScrollItemPattern, UITextPattern,
        UITogglePattern,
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

pub fn text(node: &Node) -> WindowResult<Option<String>> {
    let Some(text) = pattern::<UITextPattern>(node)? else { return Ok(None) };
    Ok(Some(text.get_document_range()?.get_text(-1)?))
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
