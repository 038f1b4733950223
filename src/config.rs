//! Settings: the compiled-in defaults, with the user's files laid over them key by key.
//!
//! Nothing here is read from the working folder, because an app entry can run a command.

pub mod app;
mod document;
mod environment;
mod home;
mod safety;

use std::collections::BTreeMap;

pub use app::{App, RouteSettings};
pub use document::{Document, parse_options};
pub use environment::{SEAT_VARIABLES, path_variable, settings_folder};
pub use home::Home;
pub use safety::{Mode, Safety, SecretRules};

use crate::model::{Problem, Remedy};

pub const DEFAULT_APPS: &str = include_str!("../config/apps.json");
pub const DEFAULT_SAFETY: &str = include_str!("../config/safety.json");

#[derive(Clone, Debug)]
pub struct Config {
    pub home: Home,
    pub safety: Safety,
    pub apps: BTreeMap<String, App>,
}

impl Config {
    pub fn load(home: &Home) -> Result<Self, Problem> {
        let safety = Safety::load(home)?;
        let document = Document::over(DEFAULT_APPS, &home.apps_file())?;
        Ok(Self { home: home.clone(), safety, apps: app::all(&document)? })
    }

    pub fn app(&self, name: &str) -> Result<&App, Problem> {
        self.apps.get(name).ok_or_else(|| {
            let known = self.apps.keys().map(String::as_str);
            Problem::new(format!("no app is named `{name}`"))
                .suggest(name, known, "")
                .remedy(Remedy::ListApps)
        })
    }
}
