//! The HTTP clients that all of a process shares, and so their connections.

use std::{error::Error, sync::OnceLock, time::Duration};

use reqwest::{Client, redirect};

use crate::model::Problem;

pub const CONNECT_WAIT: Duration = Duration::from_secs(10);
/// Servers drop idle connections after as little as two seconds. A request that crossed with that could
/// not be told from one that was lost.
const IDLE_CONNECTION: Duration = Duration::from_millis(1500);

/// A `local` server is reached without any proxy.
pub fn client(secure: bool, local: bool) -> Result<Client, Problem> {
    static CLIENTS: [[OnceLock<Result<Client, String>>; 2]; 2] =
        [const { [const { OnceLock::new() }; 2] }; 2];
    let client = CLIENTS[usize::from(secure)][usize::from(local)].get_or_init(|| {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but it cross-compiles")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder()
            .user_agent(concat!("relay/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_WAIT)
            .pool_idle_timeout(IDLE_CONNECTION);
        // Reading the system's certificates takes longer than a whole run against a local server.
        let builder = if secure { builder } else { builder.tls_certs_only([]) };
        if local { builder.no_proxy() } else { builder }.build().map_err(|error| cause(&error))
    });
    client.clone().map_err(|why| {
        Problem::new(format!("cannot set up HTTPS: {why}")).help("install the system's CA certificates")
    })
}

/// The innermost error, which says what happened. The outer ones repeat the address with its query.
pub fn cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}
