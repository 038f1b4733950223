use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::runtime::Handle;

use super::stdio::ClientLink;
use crate::{
    config::Home,
    ledger::Ledger,
    mailbox::{ClientName, Mailbox},
    model::Problem,
};

/// What all of one client's calls share.
#[derive(Clone)]
pub struct McpSession {
    pub home: Home,
    pub client: Option<ClientName>,
    pub link: ClientLink,
    pub worker: Handle,
    /// Opened by the first call that needs it, so that a fault in it is an error that the client can show.
    ledger: Arc<OnceLock<Ledger>>,
}

impl McpSession {
    pub fn new(home: Home, client: Option<ClientName>, worker: Handle) -> Self {
        Self { home, client, link: ClientLink::default(), worker, ledger: Arc::default() }
    }

    /// For a call that must not wait until the others have finished with the connection to the ledger.
    pub fn with_own_ledger(&self) -> Self {
        Self { ledger: Arc::default(), ..self.clone() }
    }

    pub fn ledger(&self) -> Result<Ledger, Problem> {
        if let Some(ledger) = self.ledger.get() {
            return Ok(ledger.clone());
        }
        // The usual wait for a locked ledger is longer than a client's patience.
        let ledger = Ledger::open_until(&self.home, |waited| waited > Duration::from_secs(20))?;
        Ok(self.ledger.get_or_init(|| ledger).clone())
    }

    pub fn mailbox(&self) -> Result<Mailbox, Problem> {
        self.ledger().map(Mailbox::new)
    }
}
