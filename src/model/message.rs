use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::Arc,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::text;

/// What a turn sends. Its parts share their texts with other messages, in memory and in the ledger.
/// `Display` and JSON give the prompt as the app gets it: the parts, with a blank line between them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    pub parts: Vec<MessagePart>,
}

/// A text, with relay's own words around it, such as a speaker's name and a fence.
#[derive(Clone, Debug, PartialEq)]
pub struct MessagePart {
    pub kind: PartKind,
    pub before: String,
    pub text: Arc<str>,
    pub after: String,
}

/// A part's text as a key. Two are equal if they share their memory, which takes no reading to tell.
#[derive(Eq)]
pub struct SharedText(pub Arc<str>);

named_enum! {
    PartKind {
        /// Relay's own words.
        Relay = "relay",
        Role = "role",
        Topic = "topic",
        /// Another turn's reply.
        Quote = "quote",
        File = "file",
        /// A person's words to all seats.
        Remark = "remark",
        /// What the script asked.
        Instruction = "instruction",
        /// A prompt whose parts are not known, such as one that a person edited.
        Whole = "whole",
    }
}

impl MessagePart {
    pub fn new(kind: PartKind, before: &str, text: impl Into<Arc<str>>) -> Self {
        Self { kind, before: before.into(), text: text.into(), after: String::new() }
    }

    pub fn relay(words: impl Into<Arc<str>>) -> Self {
        Self::new(PartKind::Relay, "", words)
    }

    /// `text` under `label`, in a fence that nothing in it can close.
    pub fn fenced(kind: PartKind, label: &str, text: Arc<str>) -> Self {
        let fence = text::fence_for(&text);
        Self { kind, before: format!("{label}:\n{fence}\n"), text, after: format!("\n{fence}") }
    }
}

impl Message {
    /// The prompt as the app gets it, without a copy of any part's text.
    pub fn pieces(&self) -> impl Iterator<Item = Arc<str>> {
        self.parts.iter().enumerate().flat_map(|(index, MessagePart { before, text, after, .. })| {
            let gap = if index == 0 { "" } else { "\n\n" };
            [format!("{gap}{before}").into(), text.clone(), after.as_str().into()]
        })
    }
}

impl<T: Into<Arc<str>>> From<T> for Message {
    fn from(prompt: T) -> Self {
        Self { parts: vec![MessagePart::new(PartKind::Whole, "", prompt)] }
    }
}

impl PartialEq for SharedText {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Hash for SharedText {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.as_ptr().hash(hasher);
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.pieces().try_for_each(|piece| formatter.write_str(&piece))
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}
