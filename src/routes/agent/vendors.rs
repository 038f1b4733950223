//! Which protocol each kind of agent speaks.

#[cfg(test)]
mod fuzz;

use std::sync::Arc;

use super::{
    acp::Acp,
    agy::Agy,
    claude::Claude,
    codex::{Codex, Installation},
    gemini::Gemini,
    pi::Pi,
    protocol::AgentProtocol,
    seat::AgentSeat,
    session::Session,
};
use crate::{config::app::agent::AgentKind, model::Problem};

/// Starts the seat's CLI, in the session `resume` if there is one.
pub(super) async fn start(seat: Arc<AgentSeat>, resume: Option<String>) -> Result<Session, Problem> {
    let codex = match seat.kind {
        AgentKind::Codex => Installation::survey(seat.clone()).await?,
        _ => Installation::default(),
    };
    Session::start(seat.clone(), protocol_for(seat, resume, &codex)).await
}

fn protocol_for(
    seat: Arc<AgentSeat>,
    resume: Option<String>,
    codex: &Installation,
) -> Box<dyn AgentProtocol> {
    match seat.kind {
        AgentKind::Claude => Box::new(Claude::new(seat, resume)),
        AgentKind::Codex => Box::new(Codex::new(seat, resume, codex)),
        AgentKind::Gemini => Box::new(Gemini::new(seat, resume)),
        AgentKind::Pi => Box::new(Pi::new(seat, resume)),
        AgentKind::Agy => Box::new(Agy::new(seat, resume)),
        AgentKind::Acp => Box::new(Acp::new(seat, resume)),
    }
}
