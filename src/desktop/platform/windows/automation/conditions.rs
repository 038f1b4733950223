//! Selectors as UI Automation conditions. A condition may let more through than its selector, never less.

use uiautomation::{
    Result, UIAutomation,
    core::UICondition,
    types::{ControlType, PropertyConditionFlags, UIProperty},
};

use crate::{
    config::app::desktop::Patterns,
    desktop::platform::{
        Selector,
        windows::roles::{Mark, marks},
    },
};

pub fn any_of(client: &UIAutomation, selectors: &[Selector]) -> Result<UICondition> {
    either(client, selectors.iter().map(|selector| all_keys(client, selector)))
}

fn all_keys(client: &UIAutomation, selector: &Selector) -> Result<UICondition> {
    let mut condition = if selector.role.is_empty() {
        client.create_true_condition()?
    } else {
        either(client, selector.role.iter().flat_map(|role| marks(*role)).map(|mark| marked(client, mark)))?
    };
    for (property, patterns) in [
        (UIProperty::Name, &selector.name),
        (UIProperty::ClassName, &selector.class),
        (UIProperty::AutomationId, &selector.id),
    ] {
        // Windows 10 before 1809 refuses to match a substring, and then the search is just wider.
        if let Some(Ok(text)) = fixed_parts(patterns).map(|parts| containing(client, property, &parts)) {
            condition = client.create_and_condition(condition, text)?;
        }
    }
    Ok(condition)
}

fn marked(client: &UIAutomation, mark: Mark) -> Result<UICondition> {
    match mark {
        Mark::Control(control) => {
            client.create_property_condition(UIProperty::ControlType, (control as i32).into(), None)
        }
        Mark::Aria(role) => client.create_property_condition(UIProperty::AriaRole, role.into(), None),
        Mark::Writable => {
            let is = |property, flag: bool| client.create_property_condition(property, flag.into(), None);
            let group = marked(client, Mark::Control(ControlType::Group))?;
            let editor = client.create_and_condition(group, is(UIProperty::IsKeyboardFocusable, true)?)?;
            client.create_or_condition(is(UIProperty::ValueIsReadOnly, false)?, editor)
        }
        Mark::Anything => client.create_true_condition(),
    }
}

fn containing(client: &UIAutomation, property: UIProperty, parts: &[&str]) -> Result<UICondition> {
    let flags = Some(PropertyConditionFlags::MatchSubstring);
    either(client, parts.iter().map(|part| client.create_property_condition(property, (*part).into(), flags)))
}

fn either(
    client: &UIAutomation,
    mut conditions: impl Iterator<Item = Result<UICondition>>,
) -> Result<UICondition> {
    let first = conditions.next().unwrap_or_else(|| client.create_false_condition())?;
    conditions.try_fold(first, |all, next| client.create_or_condition(all, next?))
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
