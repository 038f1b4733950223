//! The ways to reach an app: one [`Route`] trait, and a module for each route.

mod agent;
mod api;
mod command;
mod desktop;
pub mod handoff;
mod human;
mod mailbox;
mod media;
mod reasoning;
pub mod remote;
mod route;
pub mod stand_in;

pub use agent::{changes::project_files, copies::remove_left_logins};
pub use route::{Answer, Capabilities, Delivery, Prompt, Route, Seating};

use crate::{
    config::{App, Reach},
    model::Problem,
};

/// Opens a route without touching the app.
pub fn open(app: &App, seating: Seating) -> Result<Box<dyn Route>, Problem> {
    if let Some(host) = &app.host {
        return remote::open(host, app, seating);
    }
    match &app.reach {
        Reach::Desktop(settings) => desktop::open(&app.name, settings, seating),
        Reach::Agent(settings) => agent::open(&app.name, settings, seating),
        Reach::Api(settings) => api::open(&app.name, settings, seating),
        Reach::Command(settings) => command::open(&app.name, settings, seating),
        Reach::Mailbox(settings) => mailbox::open(&app.name, settings, seating),
        Reach::Handoff(settings) => handoff::open(&app.name, settings, seating),
        Reach::Human => Ok(Box::new(human::Human)),
    }
}
