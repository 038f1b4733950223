//! What a window says about the app's state: busy, asking, or in error.

use super::{view::ThreadView, wording};
use crate::{
    desktop::{
        Chat, WindowResult,
        platform::{Element, Role, Selector, Tree},
        text_match::digest,
    },
    model::text,
};

#[derive(Default)]
pub struct Signs {
    pub stop: Option<Element>,
    /// A disabled composer, or a match for the profile's `busy`.
    pub lock: Option<Element>,
    /// Whether Send is enabled, if it is there.
    pub send: Option<bool>,
    pub notices: Vec<Notice>,
}

/// Something that means nothing if it was there before the prompt.
pub struct Notice {
    pub kind: NoticeKind,
    pub element: Element,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoticeKind {
    Error,
    Question,
    /// An alert about the allowance, which explains a missing reply and does not spoil a whole one.
    SideNote,
    /// A match for the profile's `incomplete`.
    Incomplete,
    /// A progress bar or `aria-busy`.
    Activity,
    /// A status line, which may say "Thinking…" or "Done".
    Status,
}

impl Notice {
    /// Tells it from other notices. A status line is known by its words alone, as apps rebuild it.
    pub fn identity(&self) -> String {
        let key = if self.kind == NoticeKind::Status { "" } else { self.element.node.key() };
        digest(&format!("{key} {}", if self.kind == NoticeKind::Activity { "" } else { &self.text }))
    }
}

impl Signs {
    pub fn read(chat: &Chat, view: &ThreadView) -> WindowResult<Self> {
        let profile = &chat.profile;
        let named = [&profile.stop, &profile.send, &profile.busy, &profile.error, &profile.permission];
        let mut named = named.map(|selectors| selectors.0.clone()).concat();
        named.extend(profile.incomplete.iter().filter(|selector| selector.role[..] != [Role::Text]).cloned());
        let mut found = view.find(chat, &named)?;
        found.extend(
            view.find(
                chat,
                &[Selector::roles(&[Role::Alert, Role::Dialog, Role::Status, Role::Progressbar])],
            )?,
        );
        found.extend(view.holders.iter().chain(view.elements()).filter(|element| element.busy).cloned());
        let mut signs = Self {
            stop: found
                .iter()
                .find(|element| !element.disabled && element.is_control_named(&profile.stop))
                .cloned(),
            lock: found.iter().find(|element| element.matches_any(&profile.busy)).cloned(),
            send: found
                .iter()
                .filter(|element| element.is_control_named(&profile.send))
                .map(|send| !send.disabled)
                .max(),
            notices: Vec::new(),
        };
        signs.lock = signs.lock.or(view.composer.clone().filter(|composer| composer.disabled));
        // A short line that trails off, such as "Thinking…", is a status line that was not marked as one.
        let trails_off = |run: &&Element| {
            run.role == Role::Text
                && run.name.len() < 60
                && (run.name.ends_with('…') || run.name.ends_with("..."))
        };
        let unmarked = view.elements().filter(trails_off).last();
        signs.notices.extend(unmarked.map(|run| Notice {
            kind: NoticeKind::Status,
            element: run.clone(),
            text: run.name.clone(),
        }));
        for element in found {
            signs.notices.extend(notice(chat, view, element)?);
        }
        Ok(signs)
    }

    pub fn first(&self, kind: NoticeKind) -> Option<&Notice> {
        self.notices.iter().find(|notice| notice.kind == kind)
    }
}

fn notice(chat: &Chat, view: &ThreadView, element: Element) -> WindowResult<Option<Notice>> {
    let profile = &chat.profile;
    let is_named = element.matches_any(&profile.error);
    let kind = match element.role {
        _ if is_named => NoticeKind::Error,
        _ if element.matches_any(&profile.permission) => NoticeKind::Question,
        _ if element.matches_any(&profile.harmless) => return Ok(None),
        // The reply's own words may be anything.
        _ if element.is_control_named(&profile.incomplete) => {
            return Ok(Some(Notice { kind: NoticeKind::Incomplete, text: element.name.clone(), element }));
        }
        Role::Alert => NoticeKind::Error,
        Role::Dialog => NoticeKind::Question,
        role if element.busy || role == Role::Progressbar => {
            return Ok(Some(Notice { kind: NoticeKind::Activity, element, text: String::new() }));
        }
        Role::Status => NoticeKind::Status,
        _ => return Ok(None),
    };
    let tree = chat.reader.tree(&element.node)?;
    let is_excused =
        |tree: &Tree| tree.element.role == Role::Text && tree.element.matches_any(&profile.harmless);
    if !is_named && tree.walk().any(is_excused) {
        return Ok(None);
    }
    let shown = tree.text();
    let words = if shown.trim().is_empty() { &element.name } else { &shown }.trim();
    let is_harmless = match kind {
        NoticeKind::Error if !is_named => {
            // Alerts also announce a new page title, or that something was copied.
            let is_toast = words.len() < 60
                && ["copied", "コピーしました"].iter().any(|word| words.to_lowercase().contains(word));
            let is_elsewhere =
                !profile.error.is_empty() && !view.elements().any(|inside| inside.node == element.node);
            words.is_empty() || words == view.page.name || is_toast || is_elsewhere
        }
        NoticeKind::Status => words.is_empty(),
        _ => false,
    };
    let kind = if kind == NoticeKind::Error && !is_named && wording::is_side_note(words) {
        NoticeKind::SideNote
    } else {
        kind
    };
    let text = text::excerpt(words, 200);
    Ok((!is_harmless).then_some(Notice { kind, element, text }))
}
