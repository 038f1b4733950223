//! Selectors as UI Automation conditions. A condition may let more through than its selector, never less.

use super::roles::{self, Control};
use crate::{config::app::desktop::Patterns, desktop::platform::Selector};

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
    let marks: Vec<_> = selector.role.iter().flat_map(|role| roles::marks(*role)).collect();
    let role = (!marks.is_empty()).then_some(Condition::Any(marks));
    let texts = [
        (TextProperty::Name, &selector.name),
        (TextProperty::Class, &selector.class),
        (TextProperty::Id, &selector.id),
    ];
    let texts = texts.into_iter().filter_map(|(property, patterns)| {
        let parts = fixed_parts(patterns)?.into_iter();
        Some(Condition::Any(parts.map(|part| Condition::Contains(property, part.into())).collect()))
    });
    Condition::All(role.into_iter().chain(texts).collect())
}

/// For each pattern, text that every value it matches contains. `None` when some value needs no text at all.
fn fixed_parts(patterns: &Patterns) -> Option<Vec<&str>> {
    let longest = patterns.iter().map(|pattern| pattern.split('*').max_by_key(|part| part.len()));
    let parts: Option<Vec<&str>> = longest.map(|part| part.filter(|part| !part.is_empty())).collect();
    parts.filter(|parts| !parts.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::config::app::desktop::AnyOf;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn narrowing_keeps_every_match(patterns in prop::collection::vec("[aあ*]{0,3}", 0..3), value in "[aあ ]{0,3}") {
            let patterns = AnyOf(patterns);
            let kept = fixed_parts(&patterns).is_none_or(|parts| parts.iter().any(|part| value.contains(part)));
            prop_assert!(kept || !patterns.allows(&value));
        }
    }
}
