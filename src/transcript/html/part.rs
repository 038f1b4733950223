use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    sync::Arc,
};

use askama::Template;

use crate::model::text;

/// A stretch of a page that can be replaced by itself when the ledger changes. It is cheap to clone and compare.
#[derive(Clone, Debug)]
pub struct HtmlPart {
    pub id: Arc<str>,
    pub html: Arc<str>,
    /// A hash of the two.
    pub hash: u64,
}

impl HtmlPart {
    pub fn new(id: impl Into<Arc<str>>, template: impl Template) -> Self {
        let (id, html) = (id.into(), Arc::from(fill(&template)));
        Self { hash: fingerprint((&id, &html)), id, html }
    }
}

pub fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// Renders a template. No control character reaches the result, which may be printed to a terminal.
pub fn fill(template: &impl Template) -> String {
    text::printable(&template.render().expect("a template only writes to a string")).into_owned()
}
