//! The ways to reach an app: one [`Route`] trait, and a module for each route.

mod agent;
mod api;
mod command;
mod desktop;
mod excerpts;
pub mod handoff;
mod history;
mod human;
mod mailbox;
mod media;
mod reasoning;
pub mod remote;
mod route;
pub mod stand_in;

pub use agent::{changes::project_files, copies::remove_left_logins};
pub use route::{Capabilities, Delivery, Prompt, Route, Seating, WholeReply};

use crate::{
    config::{App, RouteSettings},
    model::Problem,
};

/// Opens a route without touching the app.
pub fn open(app: &App, seating: Seating) -> Result<Box<dyn Route>, Problem> {
    if let Some(host) = &app.host {
        return remote::open(host, app, seating);
    }
    match &app.settings {
        RouteSettings::Desktop(settings) => desktop::open(&app.name, settings, seating),
        RouteSettings::Agent(settings) => agent::open(&app.name, settings, seating),
        RouteSettings::Api(settings) => api::open(&app.name, settings, seating),
        RouteSettings::Command(settings) => command::open(&app.name, settings, seating),
        RouteSettings::Mailbox(settings) => mailbox::open(settings, seating),
        RouteSettings::Handoff(settings) => handoff::open(&app.name, settings, seating),
        RouteSettings::Human => Ok(Box::new(human::Human)),
    }
}
