//! The files of a form. `page.js` sends each as a field `file.NAME` that holds its bytes in Base64, so the page
//! can name no path for relay to read.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::model::{Attachment, MEDIA_BYTES, Problem, text};

/// The most that a form's files may take together. The runner holds each kind to its own limit.
pub const MOST_BYTES: u64 = text::INPUT_BYTES + MEDIA_BYTES;

pub fn attachment(name: &str, encoded: &str) -> Result<Attachment, Problem> {
    let bytes = BASE64_STANDARD
        .decode(encoded)
        .map_err(|_| Problem::new(format!("{name} did not arrive whole")).help("choose it again"))?;
    Attachment::new(name, &bytes)?.unless_empty()
}
