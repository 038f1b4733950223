//! A desktop app's profile: everything that relay knows about one chat window.

mod browser;
mod selector;

use std::{collections::BTreeMap, env};

use serde::{Deserialize, Serialize};

pub use self::{
    browser::{Browser, BrowserPlace, PageUrl},
    selector::{AnyOf, Patterns, Role, Selector, Selectors, WindowSelector},
};
use crate::model::Problem;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Desktop {
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub window: AnyOf<WindowSelector>,
    /// The browser or Electron app to join over the DevTools protocol, in place of driving a window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub devtools: Option<Browser>,
    /// What each seat opens there, in a tab of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<PageUrl>,
    /// Where the prompt goes.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub composer: Selectors,
    /// Fits the composer, or something in it, only while it is empty: for an editor whose placeholder reads as text.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub empty: Selectors,
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub send: Selectors,
    /// Present only while the app is answering. Pressed when a run is stopped.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub stop: Selectors,
    /// One of the app's messages, or the heading that opens one.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub reply: Selectors,
    /// What holds the messages, in an app that does not mark its own. The reply is then what follows the prompt.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub thread: Selectors,
    /// A name, time or counter at either end of a reply, which is no part of its text.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub label: Selectors,
    /// The button, in or after a reply, that copies it.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub copy: Selectors,
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub new_chat: Selectors,
    /// Other signs that the app is still answering, such as a spinner.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub busy: Selectors,
    /// An error or usage-limit notice, besides anything with the role `alert`.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub error: Selectors,
    /// A sign that a message is not the whole answer: an offer to continue, a choice of answers, or a document.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub incomplete: Selectors,
    /// A question that the app puts to the person, besides anything with the role `dialog`.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub permission: Selectors,
    /// An alert, dialog or remark that says nothing against the reply that it comes with.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub harmless: Selectors,
    /// What a long paste turns into. Without it, any new element beside the composer counts.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub attachment: Selectors,
    /// What a web chat shows to a guest. In a tab, relay then waits for the person to sign in.
    #[serde(default, skip_serializing_if = "AnyOf::is_empty")]
    pub signed_out: Selectors,
    /// Modes of the app that have no such composer, by name, each with something that only it shows.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unsupported: BTreeMap<String, Selectors>,
    /// The key that sends, where there is no Send button to press.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submit_key: Option<SubmitKey>,
    /// Whether relay may paste into the window when it cannot see the composer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blind_paste: bool,
    /// How long a reply must stand still to count as finished, when the app shows no sign of being busy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quiet_seconds: Option<u32>,
    #[serde(default, skip_serializing_if = "Accept::is_default")]
    pub accept: Accept,
}

impl Desktop {
    /// The browser to join. A profile with a `url` uses Chrome where it has no window that could be driven.
    pub fn browser(&self) -> Option<Browser> {
        let is_wayland = || env::var_os("WAYLAND_DISPLAY").is_some_and(|name| !name.is_empty());
        let lacks_window =
            || self.window.is_empty() || cfg!(target_os = "macos") || cfg!(unix) && is_wayland();
        self.devtools.clone().or_else(|| (self.url.is_some() && lacks_window()).then(Browser::chrome))
    }

    pub fn has_own_tabs(&self) -> bool {
        self.url.is_some() && self.browser().is_some()
    }

    /// Refuses a profile that does not say where the chat is.
    pub fn check(&self) -> Result<(), Problem> {
        let has_title = self.window.iter().any(|window| !window.title.is_empty());
        match self.devtools {
            _ if self.url.is_some() || has_title => Ok(()),
            None if !self.window.is_empty() => Ok(()),
            None => Err(Problem::new("missing field `window`")
                .help("name the app's window, or give a web chat's `url`")),
            Some(_) => Err(Problem::new(
                "`devtools` needs a `url` to open, or a `window` with the `title` of an open page",
            )),
        }
    }

    /// The element selectors, under their keys.
    pub fn selectors(&self) -> [(&'static str, &Selectors); 14] {
        [
            ("composer", &self.composer),
            ("empty", &self.empty),
            ("send", &self.send),
            ("stop", &self.stop),
            ("reply", &self.reply),
            ("label", &self.label),
            ("copy", &self.copy),
            ("new_chat", &self.new_chat),
            ("busy", &self.busy),
            ("error", &self.error),
            ("incomplete", &self.incomplete),
            ("permission", &self.permission),
            ("harmless", &self.harmless),
            ("attachment", &self.attachment),
        ]
    }
}

/// What an app's editor may change in a prompt that relay still sends. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Accept {
    #[default]
    BlankLines,
    Spacing,
    Markup,
}

impl Accept {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SubmitKey {
    #[serde(rename = "enter", alias = "Enter", alias = "ENTER")]
    Enter,
    #[serde(rename = "ctrl+enter", alias = "Ctrl+Enter", alias = "ctrl+Enter", alias = "CTRL+ENTER")]
    CtrlEnter,
}

/// Every key that relay ever presses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// Ctrl+V.
    Paste,
    /// Ctrl+A.
    SelectAll,
    Backspace,
    Enter,
    CtrlEnter,
}

impl From<SubmitKey> for Key {
    fn from(key: SubmitKey) -> Self {
        match key {
            SubmitKey::Enter => Self::Enter,
            SubmitKey::CtrlEnter => Self::CtrlEnter,
        }
    }
}
