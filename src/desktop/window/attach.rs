//! Giving a page an image or a PDF, and seeing what stands beside its composer.

use std::time::Duration;

use super::chat::{Chat, PATIENCE};
use crate::{
    desktop::{
        WindowError, WindowResult,
        platform::{Element, ElementAction, Node, Role, Selector},
    },
    model::Attachment,
};

/// How long an app may keep Send disabled while it uploads.
const UPLOAD: Duration = Duration::from_secs(120);

/// What the page showed of a prompt's files as it took them.
pub struct AttachedFiles {
    /// How many signs stood beside the composer before, and one more for each file.
    least_signs: usize,
    /// The files that it showed by name.
    named: Vec<String>,
}

impl Chat {
    /// Returns once the page has shown each file beside the composer. `None` if there are no files.
    pub fn attach(&self, files: &[Attachment]) -> WindowResult<Option<AttachedFiles>> {
        if files.is_empty() {
            return Ok(None);
        }
        let names: Vec<String> = files.iter().map(|file| file.file_name().into()).collect();
        let least_signs = self.signs_of(&names)?.len() + files.len();
        for file in files {
            let (before, composer) =
                (self.signs_of(&names)?.len(), self.composer()?.ok_or(WindowError::Gone)?);
            self.act(&composer.node, ElementAction::Attach(file))?;
            if !self.within(PATIENCE, || Ok(self.signs_of(&names)?.len() > before))? {
                return Err(self.not_taken(file.file_name()));
            }
        }
        let signs = self.signs_of(&names)?;
        let named = names.into_iter().filter(|name| signs.contains(name)).collect();
        Ok(Some(AttachedFiles { least_signs, named }))
    }

    /// Waits while Send is disabled, and then checks that the files are still there. A failed upload takes one away.
    pub fn await_uploads(&self, files: &AttachedFiles) -> WindowResult<()> {
        let is_free = || {
            let buttons = self.controls(&self.profile.send)?;
            Ok(buttons.is_empty() || buttons.iter().any(|send| !send.disabled))
        };
        let (is_over, signs) = (self.within(UPLOAD, is_free)?, self.signs_of(&files.named)?);
        match files.named.iter().find(|name| !signs.contains(name)) {
            Some(name) => Err(self.not_taken(name)),
            None if !is_over || signs.len() < files.least_signs => Err(self.not_taken("every file")),
            None => Ok(()),
        }
    }

    /// The labels beside the composer that may stand for a file: one of `names`, or that of a picture or a button.
    fn signs_of(&self, names: &[String]) -> WindowResult<Vec<String>> {
        let beside = self.beside(&self.composer()?.ok_or(WindowError::Gone)?.node)?.into_iter();
        let labelled = beside.map(|element| (element.role, element.name.trim().to_owned()));
        Ok(labelled
            .filter(|(role, label)| *role != Role::Text || names.contains(label))
            .map(|(_, label)| label)
            .collect())
    }

    fn not_taken(&self, what: &str) -> WindowError {
        WindowError::new(format!("`{}` did not take {what}", self.name), "attach it yourself")
    }

    /// Whatever could be an attachment.
    pub(super) fn beside(&self, composer: &Node) -> WindowResult<Vec<Element>> {
        let Self { profile, reader, .. } = self;
        if !profile.attachment.is_empty() {
            return self.find(&profile.attachment, None);
        }
        let (thread, mut scopes) = (self.path_to_a_reply()?, Vec::new());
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
