//! Files from a client. It gives a file's content, never a path for relay to read.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::model::{Attachment, Problem, text};

/// Contents by file name.
pub type Files = BTreeMap<String, String>;

pub fn attachments(texts: Files, encoded: Files) -> Result<Vec<Attachment>, Problem> {
    let decoded = encoded.into_iter().map(|(name, content)| {
        let bytes = BASE64_STANDARD.decode(content.split_ascii_whitespace().collect::<String>()).map_err(
            |error| {
                Problem::new(format!("`{name}` is not Base64: {error}"))
                    .help("give its bytes in Base64, or its text in `files`")
            },
        )?;
        Attachment::new(&name, &bytes)
    });
    let texts = texts
        .into_iter()
        .map(|(name, text)| Ok(Attachment::text(&name, text::decode(text.as_bytes(), &name)?)));
    texts.chain(decoded).map(|file| file?.unless_empty()).collect()
}
