//! Proposing selectors for an element. Those least likely to change with the conversation or an update come first.

use crate::{
    config::app::desktop::{AnyOf, Patterns, Selectors},
    desktop::platform::{Element, Selector},
};

// What apps in general call things, in labels and in their source. These only order the guesses.
pub const SEND: &[&str] =
    &["send", "submit", "送信", "发送", "發送", "전송", "보내기", "envoyer", "enviar", "invia"];
pub const STOP: &[&str] = &[
    "stop",
    "cancel",
    "abort",
    "interrupt",
    "停止",
    "中止",
    "中断",
    "キャンセル",
    "중지",
    "arrêter",
    "detener",
];
pub const COPY: &[&str] =
    &["copy", "clipboard", "コピー", "复制", "複製", "복사", "kopier", "copier", "copia"];
pub const NEW_CHAT: &[&str] = &[
    "new chat",
    "new-chat",
    "new_chat",
    "newchat",
    "new conversation",
    "new thread",
    "新しいチャット",
    "新規チャット",
    "チャットを新規",
    "新しい会話",
    "新しいスレッド",
    "新对话",
    "新建对话",
    "새 채팅",
];
pub const WORK: &[&str] = &[
    "loading",
    "spinner",
    "generating",
    "streaming",
    "typing",
    "thinking",
    "running",
    "busy",
    "生成中",
    "考え中",
    "入力中",
];
pub const APP: &[&str] =
    &["assistant", "bot", "reply", "response", "answer", "received", "incoming", "model", "agent"];

/// More classes than this are a list of styles, of which no single one says what the element is.
const FEW_CLASSES: usize = 4;
const LONGEST_LABEL: usize = 60;

pub fn mentions(element: &Element, words: &[&str]) -> bool {
    let texts = [&element.name, &element.id, &element.placeholder].map(String::as_str);
    texts.into_iter().chain(classes(element)).any(|text| has_word(text, words))
}

/// An English word must start one, so that "bot" is not found in "robot".
fn has_word(text: &str, words: &[&str]) -> bool {
    let starts_word = |at: usize| {
        let (before, rest) = text.split_at(at);
        !before.ends_with(|last: char| last.is_ascii_alphabetic())
            || !rest.starts_with(|first: char| first.is_ascii_lowercase())
    };
    let lower = text.to_ascii_lowercase().replace("bottom", "______");
    words.iter().any(|word| lower.match_indices(word).any(|(at, _)| starts_word(at)))
}

/// Classes with a colon or a bracket are styles for some state, such as `hover:underline`.
fn classes(element: &Element) -> impl Iterator<Item = &str> {
    element.class.split_whitespace().filter(|class| !class.contains([':', '[', '*']))
}

/// Whether a tool seems to have made it up, so that it may differ in the next build or page load.
fn is_generated(token: &str) -> bool {
    token.contains(|character: char| character.is_ascii_digit() || character == ':')
        || token.starts_with('_')
        || token.matches(char::is_uppercase).count() > 2
}

/// Selectors that fit all of `examples`, none of them by role alone. A class with one of `words` is preferred.
pub fn selectors(examples: &[&Element], words: &[&str]) -> Vec<Selectors> {
    let Some(first) = examples.first() else { return Vec::new() };
    let base = Selector::roles(&[first.role]);
    let one = |text: &str| Patterns::from(text.to_owned());
    let class = |class: &str| Selector { class: one(class), ..base.clone() };
    let id = |id: &str| Selector { id: one(id), ..base.clone() };
    let (generated, steady): (Vec<_>, Vec<_>) = classes(first).partition(|class| is_generated(class));
    let (worded, plain): (Vec<_>, Vec<_>) = steady.into_iter().partition(|class| has_word(class, words));
    let has_few = first.class.split_whitespace().count() <= FEW_CLASSES;
    let stem = first.id.find(|character: char| character.is_ascii_digit()).map(|end| &first.id[..end]);

    let mut all: Vec<_> =
        names(&first.name).iter().map(|name| Selector { name: one(name), ..base.clone() }).collect();
    all.push(Selector { placeholder: one(&first.placeholder), ..base.clone() });
    all.extend((!is_generated(&first.id)).then(|| id(&first.id)));
    all.extend(worded.into_iter().map(class));
    all.extend(plain.iter().filter(|_| has_few).map(|plain| class(plain)));
    all.extend(generated.iter().filter(|_| has_few).map(|generated| class(generated)));
    all.push(class(first.class.trim()));
    all.extend(plain.into_iter().chain(generated).filter(|_| !has_few).map(class));
    all.extend(stem.and_then(|stem| stem.rfind(['-', '_']).map(|end| id(&format!("{}*", &stem[..=end])))));
    all.push(id(&first.id));

    let is_blank = |selector: &Selector| {
        [&selector.name, &selector.class, &selector.id, &selector.placeholder]
            .iter()
            .any(|patterns| patterns.iter().any(String::is_empty))
    };
    all.retain(|selector| !is_blank(selector) && examples.iter().all(|example| example.matches(selector)));
    all.into_iter().map(AnyOf::from).collect()
}

/// A name as it is if that looks like a label, then ever longer openings, since its rest may be the message.
fn names(name: &str) -> Vec<String> {
    let name = name.trim();
    let after_colon = name.split_inclusive([':', '：']).next().filter(|label| label.len() < name.len());
    let is_short = |label: &&str| label.chars().count() <= LONGEST_LABEL;
    let whole = Some(name)
        .filter(|name| is_short(name) && !name.contains(|character: char| character.is_ascii_digit()));
    let openings = name.match_indices([' ', '、', '(']).take(4).map(|(end, gap)| &name[..end + gap.len()]);
    match after_colon.filter(is_short) {
        Some(label) => vec![format!("{label}*")],
        None => {
            whole.map(Into::into).into_iter().chain(openings.map(|opening| format!("{opening}*"))).collect()
        }
    }
}

/// The first that `holds`, of the selectors known so far and those proposed.
pub fn first(
    known: &Selectors,
    proposed: impl IntoIterator<Item = Selectors>,
    holds: impl Fn(&Selectors) -> bool,
) -> Option<Selectors> {
    Some(known.clone()).filter(|known| !known.is_empty()).into_iter().chain(proposed).find(holds)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::desktop::platform::{Node, Role};

    fn element(name: &str, class: &str, id: &str) -> Element {
        let plain = Element::new(Node::new("", ()), Role::Group);
        Element { name: name.into(), class: class.into(), id: id.into(), ..plain }
    }

    fn best(examples: &[Element]) -> String {
        selectors(&Vec::from_iter(examples), APP)[0].to_string()
    }

    #[test]
    fn what_depends_on_the_conversation_is_left_out() {
        assert_eq!(best(&[element("Bot: Hello", "", "")]), r#"{"role":"group","name":"Bot:*"}"#);
        assert_eq!(best(&[element("Answer 12", "", "")]), r#"{"role":"group","name":"Answer *"}"#);
        assert_eq!(
            best(&[element("", "", "out-17"), element("", "", "out-19")]),
            r#"{"role":"group","id":"out-*"}"#
        );
    }

    #[test]
    fn a_class_with_a_meaning_comes_before_a_style_or_a_hash() {
        assert_eq!(
            best(&[element("", "x9f2 bottom robot fromBot", "")]),
            r#"{"role":"group","class":"fromBot"}"#
        );
        assert_eq!(best(&[element("", "x9f2 bubble", "")]), r#"{"role":"group","class":"bubble"}"#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_selector_fits_a_bare_element(texts in prop::array::uniform3("[ a1あ:：、(_-]{0,8}")) {
            for selector in selectors(&[&element(&texts[0], &texts[1], &texts[2])], APP) {
                prop_assert!(!element("", "", "").matches_any(&selector), "{selector}");
            }
        }
    }
}
