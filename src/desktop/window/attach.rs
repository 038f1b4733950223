//! Giving a page an image or a PDF, and seeing what stands beside its composer.

use std::time::Duration;

use super::chat::{Chat, PATIENCE};
use crate::{
    desktop::{
        WindowError, WindowResult,
        platform::{Element, Node, Role, Selector},
    },
    model::Attachment,
};

/// How long an app may keep Send disabled while it uploads.
const UPLOAD: Duration = Duration::from_secs(120);

impl Chat {
    /// Returns once the page shows the file beside the composer: by its name, as a picture, or with a button.
    pub fn attach(&self, file: &Attachment) -> WindowResult<()> {
        let composer = || Ok::<_, WindowError>(self.composer()?.ok_or(WindowError::Gone)?.node);
        let name = file.file_name();
        let shown = || {
            let is_sign = |element: &&Element| element.role != Role::Text || element.name.trim() == name;
            Ok::<_, WindowError>(self.beside(&composer()?)?.iter().filter(is_sign).count())
        };
        let (before, node) = (shown()?, composer()?);
        self.act(|actor, target| actor.attach(target, &node, file))?;
        self.until(PATIENCE, || Ok((shown()? > before).then_some(())))?.ok_or_else(|| {
            WindowError::new(format!("`{}` did not take {name}", self.name), "attach it yourself")
        })
    }

    /// Waits while Send is there and disabled.
    pub fn await_uploads(&self) -> WindowResult<()> {
        let is_free = |send: &[Element]| send.is_empty() || send.iter().any(|send| send.enabled);
        let buttons = || {
            Ok::<Vec<_>, WindowError>(
                self.find(&self.profile.send, None)?
                    .into_iter()
                    .filter(|send| send.role != Role::Text)
                    .collect(),
            )
        };
        self.until(UPLOAD, || Ok(is_free(&buttons()?).then_some(()))).map(drop)
    }

    /// Whatever could be an attachment.
    pub(super) fn beside(&self, composer: &Node) -> WindowResult<Vec<Element>> {
        let Self { profile, reader, .. } = self;
        if !profile.attachment.is_empty() {
            return self.find(&profile.attachment, None);
        }
        let thread = match self.find(&profile.reply, Some(1))?.pop() {
            Some(reply) => self.path(&reply.node)?,
            None => Vec::new(),
        };
        let mut scopes = Vec::new();
        for pair in self.path(composer)?.windows(2).rev().take(5) {
            let siblings = reader.children(&pair[0])?.into_iter().rev().take(12);
            scopes.extend(siblings.filter(|sibling| *sibling != pair[1] && !thread.contains(sibling)));
            if thread.contains(&pair[0]) || reader.element(&pair[0])?.role == Role::Document {
                break;
            }
        }
        let labelled = Selector::roles(&[Role::Text, Role::Button, Role::Image, Role::Group, Role::Link]);
        let found = reader.find(&scopes, &[labelled], None)?.into_iter();
        Ok(found
            .filter(|element| {
                !element.name.is_empty()
                    && !element.matches_any(&profile.send)
                    && !element.matches_any(&profile.stop)
            })
            .collect())
    }
}
