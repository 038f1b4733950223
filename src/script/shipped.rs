//! The scripts that are compiled in, so that they work in any folder.

use std::path::Path;

use crate::model::{Job, Problem, text};

pub struct Shipped {
    /// With its `.rhai`.
    pub name: &'static str,
    pub source: &'static str,
}

macro_rules! shipped {
    ($($name:literal),+) => {
        &[$(Shipped { name: $name, source: include_str!(concat!("../../scripts/", $name)) }),+]
    };
}

pub const SHIPPED: &[Shipped] =
    shipped!("debate.rhai", "council.rhai", "consensus.rhai", "review.rhai", "build.rhai");

impl Shipped {
    pub fn about(&self) -> &'static str {
        about(self.source).unwrap_or_default()
    }

    pub fn job(&self) -> Job {
        Job::Script { name: self.name.into(), source: self.source.into() }
    }
}

/// The comment on a script's first line.
pub fn about(source: &str) -> Option<&str> {
    Some(source.lines().next()?.strip_prefix("//")?.trim())
}

/// The shipped script called `name`, with or without its `.rhai`.
pub fn shipped(name: &str) -> Result<&'static Shipped, Problem> {
    let stem = |name: &str| name.to_lowercase().trim_end_matches(".rhai").to_owned();
    SHIPPED.iter().find(|script| stem(script.name) == stem(name)).ok_or_else(|| {
        let names: Vec<&str> = SHIPPED.iter().map(|script| script.name).collect();
        let help = format!("give a file's path, or one of: {}", names.join(", "));
        Problem::new(format!("there is no script `{name}`")).suggest(name, names, &help)
    })
}

/// The file at `path` or, where there is none, the shipped script of that name.
pub fn find(path: &Path) -> Result<Job, Problem> {
    let name = path.display().to_string();
    if path.exists() && !path.is_dir() {
        return Ok(Job::Script { name, source: text::read(path, text::SOURCE_BYTES)? });
    }
    shipped(&name).map(Shipped::job)
}
