//! Selectors: how a profile names a window or an element.

use std::{fmt, ops::Deref};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeOwned, Error as _},
};
use serde_json::Value;

/// One value or a list of them, meaning any of them. `null` is the empty list, which removes a built-in value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AnyOf<T>(pub Vec<T>);

pub type Selectors = AnyOf<Selector>;

/// Matched against a whole value, with `*` standing for any text.
pub type Patterns = AnyOf<String>;

impl<T> AnyOf<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> Default for AnyOf<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> From<T> for AnyOf<T> {
    fn from(only: T) -> Self {
        Self(vec![only])
    }
}

impl<T> Deref for AnyOf<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Serialize> Serialize for AnyOf<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [only] => only.serialize(serializer),
            all => all.serialize(serializer),
        }
    }
}

/// As it is written in `apps.json`.
impl<T: Serialize> fmt::Display for AnyOf<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

// An untagged enum would do the same, but would replace "unknown field `nmae`" with "did not match any variant".
impl<'de, T: DeserializeOwned> Deserialize<'de> for AnyOf<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = match Value::deserialize(deserializer)? {
            Value::Null => Vec::new(),
            Value::Array(values) => values,
            value => vec![value],
        };
        let is_void = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        let parse = |value: Value| match &value {
            Value::Object(keys) if keys.values().all(is_void) => {
                Err(D::Error::custom("an empty selector would match everything"))
            }
            // Serde would read its items as a selector's keys, in order.
            Value::Array(_) => Err(D::Error::custom("a list cannot hold another list")),
            _ => T::deserialize(value).map_err(D::Error::custom),
        };
        values.into_iter().map(parse).collect::<Result<_, _>>().map(Self)
    }
}

impl Patterns {
    /// Whether there is no pattern, or one matches. Space around `value` is ignored.
    pub fn allows(&self, value: &str) -> bool {
        self.is_empty()
            || self.iter().any(|pattern| wildcard(pattern, value) || wildcard(pattern, value.trim()))
    }

    /// Words of which every value that is allowed contains one, so that a search can be narrowed. None if any value
    /// may be allowed.
    pub fn fixed_words(&self) -> Vec<&str> {
        let is_gap = |character: char| character == '*' || character.is_whitespace();
        let longest = self.iter().map(|pattern| pattern.split(is_gap).max_by_key(|word| word.len()));
        longest.map(|word| word.filter(|word| !word.is_empty())).collect::<Option<_>>().unwrap_or_default()
    }

    /// Whether one matches, ignoring letter case and the direction of slashes.
    pub fn matches_path(&self, path: &str) -> bool {
        let plain = |text: &str| text.to_lowercase().replace('\\', "/");
        self.iter().any(|pattern| wildcard(&plain(pattern), &plain(path)))
    }
}

fn wildcard(pattern: &str, value: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == value };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = value.strip_prefix(start).and_then(|value| value.strip_suffix(end));
    inner
        .and_then(|inner| {
            middle.split('*').try_fold(inner, |left, part| Some(&left[left.find(part)? + part.len()..]))
        })
        .is_some()
}

/// Matches an element that satisfies every key given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Selector {
    #[serde(skip_serializing_if = "AnyOf::is_empty")]
    pub role: AnyOf<Role>,
    #[serde(skip_serializing_if = "AnyOf::is_empty")]
    pub name: Patterns,
    /// Matches one of the element's classes, or all of them as written.
    #[serde(skip_serializing_if = "AnyOf::is_empty")]
    pub class: Patterns,
    #[serde(skip_serializing_if = "AnyOf::is_empty")]
    pub id: Patterns,
    #[serde(skip_serializing_if = "AnyOf::is_empty")]
    pub placeholder: Patterns,
}

impl Selector {
    /// Matches every element that has one of these roles.
    pub fn roles(roles: &[Role]) -> Self {
        Self { role: AnyOf(roles.to_vec()), ..Self::default() }
    }
}

/// Matches a window that satisfies every key given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WindowSelector {
    #[serde(skip_serializing_if = "AnyOf::is_empty")]
    pub title: Patterns,
    /// The program's file name, in any letter case, with or without `.exe`.
    #[serde(skip_serializing_if = "AnyOf::is_empty")]
    pub process: Patterns,
    /// The program's full path, which tells apart packaged apps that share a file name.
    #[serde(skip_serializing_if = "AnyOf::is_empty")]
    pub path: Patterns,
}

/// The roles that every platform's own are mapped to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Window,
    /// A web page.
    Document,
    /// Any container with no role below: a section, panel, article, form, landmark or toolbar.
    #[serde(alias = "section", alias = "panel", alias = "article", alias = "region", alias = "generic")]
    Group,
    #[serde(alias = "entry", alias = "edit")]
    Textbox,
    Combobox,
    /// Toggle and menu buttons too.
    Button,
    Checkbox,
    Link,
    /// A run of text, which is its name.
    Text,
    Paragraph,
    Heading,
    List,
    Listitem,
    Table,
    Row,
    Cell,
    Image,
    Separator,
    Tab,
    Menu,
    Menuitem,
    /// Alert dialogs too.
    Dialog,
    Alert,
    Status,
    Progressbar,
    #[default]
    Other,
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_name_matches_whole() {
        let stop = Patterns::from("Stop".to_owned());
        assert!(stop.allows("Stop") && stop.allows(" Stop\n"));
        assert!(!stop.allows("Stop dictation"));
    }

    #[test]
    fn a_mistake_in_a_list_is_named() {
        let error = |json| serde_json::from_str::<Selectors>(json).unwrap_err().to_string();
        assert!(error(r#"[{"nmae": "Send"}]"#).contains("unknown field `nmae`"));
        assert!(error(r#"{"role": "buton"}"#).contains("`button`"));
        assert!(error("{}").contains("match everything"));
    }

    fn json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![Just(Value::Null), Just(1.into()), "button|Send|\\*|".prop_map(Value::from)];
        leaf.prop_recursive(3, 12, 2, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec(("role|name|id", inner), 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default() })]

        #[test]
        fn narrowing_keeps_every_match(patterns in prop::collection::vec("[aあ *]{0,3}", 0..3), value in "[aあ ]{0,3}") {
            let patterns = AnyOf(patterns);
            let words = patterns.fixed_words();
            prop_assert!(words.is_empty() || words.iter().any(|word| value.contains(word)) || !patterns.allows(&value));
        }

        #[test]
        fn whatever_is_accepted_selects_something_and_reads_back_the_same(value in json()) {
            if let Ok(selectors) = Selectors::deserialize(value) {
                prop_assert!(!selectors.contains(&Selector::default()));
                prop_assert_eq!(serde_json::from_str::<Selectors>(&selectors.to_string()).unwrap(), selectors);
            }
        }

        #[test]
        fn wildcards_agree_with_a_regular_expression(pattern in "[aあ*]{0,6}", value in "[aあ]{0,6}") {
            let expression = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(wildcard(&pattern, &value), expression.is_match(&value));
        }
    }
}
