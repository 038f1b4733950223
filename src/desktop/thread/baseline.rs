//! How a window stood before a prompt, by which the turn's own reply and notices are told from earlier ones.

use serde::{Deserialize, Serialize};

use super::{
    markdown,
    reply::ShownReply,
    signs::{NoticeKind, Signs},
};
use crate::desktop::{
    platform::{Element, Tree},
    text_match::{digest, skeleton},
};

/// It is all that a resumed run has, and holds none of the conversation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Baseline {
    /// Digests of the last reply's opening, and of all of it.
    pub(super) last_reply: Option<(String, String)>,
    /// Digests of its last runs of text, by which it is known once a tip such as "Copied!" has gone from it.
    #[serde(default)]
    pub(super) last_runs: Vec<String>,
    /// How many replies there were, if the last one answered this very prompt.
    pub(super) replies: Option<usize>,
    /// How often the profile's `thread` showed this very prompt.
    #[serde(default)]
    pub(super) showings: usize,
    pub(super) notices: Vec<String>,
    /// Digests of the texts and buttons that the page showed around its replies.
    #[serde(default)]
    familiar: Vec<String>,
    /// Whether Send was enabled beside the empty composer, if it was there.
    pub send: Option<bool>,
    /// Whether the last reply lacked its Copy button, which then says nothing about being finished.
    pub hides_copy: bool,
    /// Digests of the labels of the attachment that the prompt became.
    pub attachment: Option<Vec<String>>,
}

impl Baseline {
    pub fn is_new_chat(&self) -> bool {
        self.last_reply.is_none()
    }

    pub fn is_last_reply(&self, message: &Tree) -> bool {
        self.last_reply == Some(digests(message))
    }

    /// Whether the page showed this text before the reply ended, but for its digits.
    pub fn is_familiar(&self, text: &str) -> bool {
        self.familiar.contains(&digest_without_digits(text))
    }

    pub(super) fn add_familiar<'a>(&mut self, elements: impl IntoIterator<Item = &'a Element>) {
        self.familiar.extend(elements.into_iter().map(|element| digest_without_digits(&element.name)));
        self.familiar.sort();
        self.familiar.dedup();
    }

    /// Accounts for what was shown around a reply that the app has gone on writing since.
    pub fn add_harmless(&mut self, signs: &Signs, reply: &ShownReply) {
        let is_alert = |kind| matches!(kind, NoticeKind::Error | NoticeKind::SideNote);
        let alerts = signs.notices.iter().filter(|notice| is_alert(notice.kind));
        self.notices.extend(alerts.map(|notice| notice.identity()));
        self.add_familiar(reply.parts.iter().flat_map(|part| &part.after));
    }
}

fn digest_without_digits(text: &str) -> String {
    digest(&text.replace(char::is_numeric, ""))
}

pub(super) fn digests(reply: &Tree) -> (String, String) {
    let text = skeleton(&markdown::runs(reply).concat());
    (digest(&text[..text.floor_char_boundary(60)]), digest(&text))
}
