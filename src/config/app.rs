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

use super::Document;
use crate::model::{Problem, RouteKind};

/// Something that answers prompts.
#[derive(Clone, Debug)]
pub struct App {
    pub name: String,
    /// The machine that it runs on, reached through `ssh`.
    pub host: Option<String>,
    pub reach: Reach,
    /// The entry as written, without `host`.
    pub entry: Map<String, Value>,
}

/// An app's route, with that route's settings.
#[derive(Clone, Debug)]
pub enum Reach {
    Desktop(Box<desktop::Desktop>),
    Agent(agent::Agent),
    Api(api::Api),
    Command(command::Command),
    Mailbox(mailbox::Mailbox),
    Handoff(handoff::Handoff),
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
        match self.reach {
            Reach::Desktop(_) => RouteKind::Desktop,
            Reach::Agent(_) => RouteKind::Agent,
            Reach::Api(_) => RouteKind::Api,
            Reach::Command(_) => RouteKind::Command,
            Reach::Mailbox(_) => RouteKind::Mailbox,
            Reach::Handoff(_) => RouteKind::Handoff,
            Reach::Human => RouteKind::Human,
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
        let settings = &entry.clone().into_iter().filter(|(key, _)| key != "route").collect();
        let reach = match route {
            RouteKind::Desktop => {
                let profile: Box<desktop::Desktop> = document.extract(keys, settings)?;
                profile.check().map_err(|problem| document.problem(keys, problem))?;
                Reach::Desktop(profile)
            }
            RouteKind::Agent => Reach::Agent(document.extract(keys, settings)?),
            RouteKind::Api => Reach::Api(document.extract(keys, settings)?),
            RouteKind::Command => Reach::Command(document.extract(keys, settings)?),
            RouteKind::Mailbox => Reach::Mailbox(document.extract(keys, settings)?),
            RouteKind::Handoff => Reach::Handoff(document.extract(keys, settings)?),
            RouteKind::Human => Reach::Human,
            RouteKind::StandIn => {
                let problem =
                    Problem::new("a stand-in is not an app").help("run with --rehearse or --replies");
                return Err(document.problem(&[name, "route"], problem));
            }
        };
        Ok(Self { name: name.into(), host, reach, entry })
    }
}

pub(super) fn all(document: &Document) -> Result<BTreeMap<String, App>, Problem> {
    let entries = document.value.as_object().into_iter().flatten();
    entries.map(|(name, value)| Ok((name.clone(), App::read(document, name, value)?))).collect()
}
