use std::{path::PathBuf, sync::Arc};

use tokio::runtime::Handle;

use super::admission::Admission;
use crate::{ledger::Ledger, model::Access};

pub struct PageSettings {
    pub port: Option<u16>,
    /// The host names under which a proxy serves the page.
    pub proxies: Vec<String>,
    /// The `--allow` and the working folder of the runs that the page starts.
    pub allow: Access,
    pub folder: PathBuf,
    /// Where all work but a stop is done, since it may wait for the ledger or the guard.
    pub worker: Handle,
}

/// What every request can reach.
pub struct Site {
    pub ledger: Ledger,
    pub admission: Admission,
    pub settings: PageSettings,
    pub resuming: tokio::sync::Mutex<()>,
}

pub type SiteState = axum::extract::State<Arc<Site>>;

impl Site {
    /// An address within the page.
    pub fn link(&self, path: &str) -> String {
        format!("{path}?token={}", self.admission.token)
    }

    pub fn run_link(&self, run: &str, action: &str) -> String {
        self.link(&format!("/runs/{run}{action}"))
    }
}
