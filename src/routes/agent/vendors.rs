//! Which protocol each kind of agent speaks.

#[cfg(test)]
mod fuzz;

use std::sync::Arc;

use super::{acp::Acp, agy::Agy, claude, codex, gemini::Gemini, pi::Pi, seat::AgentSeat, session::Session};
use crate::{config::app::agent::AgentKind, model::Problem};

/// Starts the seat's CLI, in the session `resume` if there is one.
pub(super) async fn start(seat: Arc<AgentSeat>, resume: Option<String>) -> Result<Session, Problem> {
    match seat.kind {
        AgentKind::Claude => claude::start(seat, resume).await,
        AgentKind::Codex => codex::start(seat, resume).await,
        AgentKind::Gemini => Session::start(seat.clone(), Gemini::new(seat, resume)).await,
        AgentKind::Pi => Session::start(seat.clone(), Pi::new(seat, resume)).await,
        AgentKind::Agy => Session::start(seat.clone(), Agy::new(seat, resume)).await,
        AgentKind::Acp => Session::start(seat.clone(), Acp::new(seat, resume)).await,
    }
}

/// The login that the seat's turns would use. No model is called, so one that its vendor would refuse passes.
pub(super) async fn login(seat: Arc<AgentSeat>) -> Result<Option<String>, Problem> {
    match seat.kind {
        AgentKind::Codex => codex::login(seat).await,
        _ => Ok(start(seat, None).await?.login()),
    }
}
