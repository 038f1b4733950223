//! The entries of `apps.json`, with a module for each route's settings.

pub mod agent;
pub mod api;
pub mod command;
pub mod desktop;
pub mod handoff;
pub mod mailbox;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::document::{BACKSLASH_HELP, Document};
use crate::model::{Problem, RouteKind};

/// Something that answers prompts.
#[derive(Clone, Debug)]
pub struct App {
    pub name: String,
    /// The machine that it runs on, reached through `ssh`.
    pub host: Option<String>,
    pub settings: RouteSettings,
    /// The entry as written, without `host`.
    pub entry: Map<String, Value>,
}

/// An app's route, with that route's settings.
#[derive(Clone, Debug)]
pub enum RouteSettings {
    Desktop(Box<desktop::Desktop>),
    Agent(agent::AgentSettings),
    Api(api::ApiSettings),
    Command(command::CommandSettings),
    Mailbox(mailbox::MailboxSettings),
    Handoff(handoff::HandoffSettings),
    Human,
}

/// The keys that every route has.
#[derive(Deserialize)]
struct Common {
    route: RouteKind,
    host: Option<String>,
}

impl App {
    pub fn route(&self) -> RouteKind {
        match self.settings {
            RouteSettings::Desktop(_) => RouteKind::Desktop,
            RouteSettings::Agent(_) => RouteKind::Agent,
            RouteSettings::Api(_) => RouteKind::Api,
            RouteSettings::Command(_) => RouteKind::Command,
            RouteSettings::Mailbox(_) => RouteKind::Mailbox,
            RouteSettings::Handoff(_) => RouteKind::Handoff,
            RouteSettings::Human => RouteKind::Human,
        }
    }

    /// Reads an entry that came from no file.
    pub fn from_entry(name: &str, entry: &Map<String, Value>) -> Result<Self, Problem> {
        let document = Document::parse(
            format!("the entry of `{name}`"),
            format!("{:#}", serde_json::json!({ name: entry })),
        )?;
        Self::read(&document, name, &document.value[name])
    }

    /// Reads the entry `value`, which stands under `name` in `document`.
    pub fn read(document: &Document, name: &str, value: &Value) -> Result<Self, Problem> {
        let keys = &[name];
        let mut entry: Map<String, Value> = document.extract(keys, value)?;
        let Common { route, host } = document.extract(keys, value)?;
        entry.remove("host");
        if let Some(key) = ["dir", "command"].into_iter().find(|key| has_lost_backslash(&value[key])) {
            let problem =
                Problem::new("a backslash in this path was read as a tab, a line break or the like");
            return Err(document.problem(&[name, key], problem.help(BACKSLASH_HELP)));
        }
        let keys_of_route = &entry.clone().into_iter().filter(|(key, _)| key != "route").collect();
        let settings = match route {
            RouteKind::Desktop => {
                let profile: Box<desktop::Desktop> = document.extract(keys, keys_of_route)?;
                profile.check().map_err(|problem| document.problem(keys, problem))?;
                RouteSettings::Desktop(profile)
            }
            RouteKind::Agent => RouteSettings::Agent(document.extract(keys, keys_of_route)?),
            RouteKind::Api => RouteSettings::Api(document.extract(keys, keys_of_route)?),
            RouteKind::Command => RouteSettings::Command(document.extract(keys, keys_of_route)?),
            RouteKind::Mailbox => RouteSettings::Mailbox(document.extract(keys, keys_of_route)?),
            RouteKind::Handoff => RouteSettings::Handoff(document.extract(keys, keys_of_route)?),
            RouteKind::Human => RouteSettings::Human,
            RouteKind::StandIn => {
                let problem =
                    Problem::new("a stand-in is not an app").help("run with --rehearse or --replies");
                return Err(document.problem(&[name, "route"], problem));
            }
        };
        Ok(Self { name: name.into(), host, settings, entry })
    }
}

/// `"C:\new\bot.py"` is valid JSON, but not for the path that was meant.
fn has_lost_backslash(value: &Value) -> bool {
    let words = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let mut words = words.iter().filter_map(Value::as_str);
    // A program's argument may also be a text of several lines.
    let is_path = |word: &&str| word.get(1..2) == Some(":") && !word.contains(' ');
    words.next().into_iter().chain(words.filter(is_path)).any(|path| path.contains(char::is_control))
}

pub(super) fn all(document: &Document) -> Result<BTreeMap<String, App>, Problem> {
    let entries = document.value.as_object().into_iter().flatten();
    entries.map(|(name, value)| Ok((name.clone(), App::read(document, name, value)?))).collect()
}
