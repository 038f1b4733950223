//! Selectors as UI Automation conditions. A condition may let more through than its selector, never less.

use super::roles::{self, Control};
use crate::desktop::platform::Selector;

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Control(Control),
    Aria(&'static str),
    /// It has a value that is not read-only.
    Writable,
    Focusable,
    Contains(TextProperty, String),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TextProperty {
    Name,
    Class,
    Id,
}

pub fn any_of(selectors: &[Selector]) -> Condition {
    Condition::Any(selectors.iter().map(all_keys).collect())
}

fn all_keys(selector: &Selector) -> Condition {
    let kinds: Vec<_> = selector.role.iter().flat_map(|role| roles::conditions_for(*role)).collect();
    let role = (!kinds.is_empty()).then_some(Condition::Any(kinds));
    let texts = [
        (TextProperty::Name, &selector.name),
        (TextProperty::Class, &selector.class),
        (TextProperty::Id, &selector.id),
    ];
    let texts = texts.into_iter().filter_map(|(property, patterns)| {
        let parts = Some(patterns.fixed_words()).filter(|words| !words.is_empty())?.into_iter();
        Some(Condition::Any(parts.map(|part| Condition::Contains(property, part.into())).collect()))
    });
    Condition::All(role.into_iter().chain(texts).collect())
}
