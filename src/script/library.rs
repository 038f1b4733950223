//! The scripts that can be run by name from anywhere: the user's in `RELAY_HOME`, and the shipped ones.

use std::{
    collections::BTreeSet,
    path::{Component, Path},
};

pub use super::shipped::about;
use super::shipped::{self, SHIPPED, Shipped};
use crate::{
    config::Home,
    model::{Job, Problem},
};

const FOLDER: &str = "scripts";

/// The scripts that [`find`] knows.
pub fn names(home: &Home) -> BTreeSet<String> {
    let own = home.path().join(FOLDER).read_dir().into_iter().flatten().flatten();
    let own =
        own.filter_map(|file| file.file_name().into_string().ok()).filter(|name| is_rhai(Path::new(name)));
    own.chain(SHIPPED.iter().map(|script| script.name.into())).collect()
}

fn is_rhai(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rhai"))
}

/// The script `name` from `RELAY_HOME`, or else the shipped one. No other file can be named, since a syntax
/// error would quote it.
pub fn find(home: &Home, name: &str) -> Result<Job, Problem> {
    let path = Path::new(name);
    let path = path.strip_prefix(home.path()).unwrap_or(path);
    let folder = home.path().join(FOLDER);
    if !path.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(Problem::new(format!("the script `{name}` is outside RELAY_HOME"))
            .help(format!("put it in {}, or give its text as `source`", folder.display())));
    }
    let file = if is_rhai(path) { path.into() } else { path.with_added_extension("rhai") };
    match [folder.join(&file), home.path().join(&file)].iter().find(|path| path.is_file()) {
        Some(path) => shipped::find(path),
        None => shipped::shipped(name).map(Shipped::job).map_err(|problem| {
            let names = names(home);
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            problem.suggest(name, names.iter().copied(), &format!("the scripts are: {}", names.join(", ")))
        }),
    }
}
