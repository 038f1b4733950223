//! Who may use the page: a request must carry this launch's token, name this machine, and come from the page.
//!
//! The token travels in the address. A cookie would go to every other server on this machine, whatever its port.

use axum::{
    extract::{Query, Request, State},
    http::{HeaderName, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::model::Problem;

const LOOPBACK: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // Or nginx would hold back the page's updates.
    (HeaderName::from_static("x-accel-buffering"), "no"),
];

#[derive(Clone)]
pub struct Admission {
    pub token: String,
    /// The names under which a proxy serves the page.
    proxies: Vec<String>,
}

#[derive(Deserialize)]
struct TokenQuery {
    token: String,
}

impl Admission {
    pub fn new(proxies: &[String]) -> Result<Self, Problem> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| {
            Problem::new(format!("cannot make a token: {error}")).help("check the system's random source")
        })?;
        let proxies = proxies.iter().map(|name| {
            host(name).ok_or_else(|| {
                Problem::new(format!("`{name}` is not a host name"))
                    .help("give --allow-host the name alone, such as `desk.example.net`")
            })
        });
        Ok(Self {
            token: format!("{:032x}", u128::from_le_bytes(bytes)),
            proxies: proxies.collect::<Result<_, _>>()?,
        })
    }

    fn admit(&self, request: &Request) -> Result<(), &'static str> {
        let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let is_proxy = |address| host(address).is_some_and(|name| self.proxies.contains(&name));
        let address = header(header::HOST).unwrap_or_default();
        // Any port will do, since a tunnel may end on another. A site that points its name here is refused.
        if !is_proxy(address) && !host(address).is_some_and(|name| LOOPBACK.contains(&name.as_str())) {
            return Err("This host name is not allowed. Behind a proxy, start `relay ui --allow-host NAME`.");
        }
        if let Some(origin) = header(header::ORIGIN)
            && !origin.split_once("://").is_some_and(|(_, origin)| origin == address || is_proxy(origin))
        {
            return Err(
                "Requests from another origin are refused. Open the address that `relay ui` printed.",
            );
        }
        // Comparing digests keeps the time taken from telling how much of a guess was right.
        match Query::<TokenQuery>::try_from_uri(request.uri()) {
            Ok(pass) if Sha256::digest(&pass.token) == Sha256::digest(&self.token) => Ok(()),
            _ => Err(
                "The token is missing, or from an earlier launch. Open the address that `relay ui` printed.",
            ),
        }
    }
}

pub async fn guard(State(admission): State<Admission>, request: Request, next: Next) -> Response {
    let mut response = match admission.admit(&request) {
        Ok(()) => next.run(request).await,
        Err(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// The name in `name` or `name:port`.
fn host(address: &str) -> Option<String> {
    let authority: Authority = address.parse().ok().filter(|_| !address.contains('@'))?;
    Some(authority.host().to_ascii_lowercase())
}
