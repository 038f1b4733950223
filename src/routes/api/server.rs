//! The connection to a model server: its key, and when a request may be made again.

use std::{env, error::Error, net::IpAddr, sync::OnceLock, time::Duration};

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::{
    Client, Response, StatusCode, Url,
    header::{HeaderMap, HeaderValue, RETRY_AFTER},
    redirect,
};
use serde_json::Value;
use tokio::{
    net::TcpStream,
    time::{Instant, sleep, timeout},
};

use super::{protocol::error_in, stream};
use crate::{
    config::app::api::{Api, Protocol},
    model::{Failure, Problem, TurnEvent, text},
    routes::Prompt,
};

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const CONNECT_WAIT: Duration = Duration::from_secs(10);
/// Servers drop idle connections after as little as two seconds. A request that crossed with that could
/// not be told from one that was lost.
const IDLE_CONNECTION: Duration = Duration::from_millis(1500);
const ERROR_BYTES: usize = 64 << 10;

pub struct Server {
    settings: Api,
}

/// A request that was not accepted, and how long the server wants relay to wait before another.
struct Refusal {
    fault: Failure,
    pause: Option<Duration>,
}

impl Server {
    pub fn new(settings: &Api) -> Self {
        Self { settings: settings.clone() }
    }

    pub fn name(&self) -> String {
        self.settings.base_url.origin().ascii_serialization()
    }

    /// Checks that the key is set and that something listens. The key is not sent.
    pub async fn check(&self) -> Result<(), Problem> {
        self.headers()?;
        let url = &self.settings.base_url;
        let contact = async {
            if self.is_local() {
                let address = (self.host(), url.port_or_known_default().unwrap_or_default());
                return TcpStream::connect(address).await.map(drop).map_err(|error| self.unreachable(&error));
            }
            // Unlike a bare connection, this goes through the user's proxy.
            match self.client()?.head(url.clone()).send().await {
                Err(error) if error.is_connect() => Err(self.unreachable(&error)),
                _ => Ok(()),
            }
        };
        timeout(CONNECT_WAIT * 2, contact).await.unwrap_or(Ok(()))
    }

    /// Makes the request, and makes it again only while it is certain that none has been accepted.
    pub async fn post(&self, url: Url, body: &Value, prompt: &Prompt<'_>) -> Result<Response, Failure> {
        let (start, mut retries) = (Instant::now(), 0);
        let (client, headers) =
            (self.client().map_err(Failure::NotSent)?, self.headers().map_err(Failure::NotSent)?);
        loop {
            if prompt.watch.stopped() {
                return Err(Failure::Stopped);
            }
            let backoff = FIRST_PAUSE * (1 << retries);
            let refusal = match client.post(url.clone()).headers(headers.clone()).json(body).send().await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => self.refusal(response, backoff).await,
                Err(error) if error.is_connect() => {
                    Refusal { fault: Failure::NotSent(self.unreachable(&error)), pause: Some(backoff) }
                }
                Err(error) => {
                    let message =
                        format!("{} took the request and gave no answer: {}", self.name(), cause(&error));
                    return Err(Failure::Unknown(Problem::new(message).help("check the server's log")));
                }
            };
            let time_left = prompt.time_left.saturating_sub(start.elapsed());
            let Some(pause) = refusal.pause.filter(|pause| retries < RETRIES && *pause < time_left) else {
                return Err(refusal.fault);
            };
            retries += 1;
            let seconds = pause.as_secs_f64();
            let progress = format!("not accepted; retry {retries} of {RETRIES} in {seconds:.1} s");
            prompt.watch.signal(TurnEvent::Progress(progress));
            sleep(pause).await;
        }
    }

    async fn refusal(&self, response: Response, backoff: Duration) -> Refusal {
        let (status, asked) = (response.status(), retry_after(response.headers()));
        let body = timeout(CONNECT_WAIT, stream::body(response, ERROR_BYTES)).await;
        let body = body.ok().and_then(Result::ok).unwrap_or_default();
        // OpenAI reports an empty account with the status of a rate limit.
        let busy = matches!(status.as_u16(), 408 | 429 | 503 | 529) && !body.contains("insufficient_quota");
        let said = serde_json::from_str(&body).ok().and_then(|body| error_in(&body)).unwrap_or(body);
        let message =
            format!("{} answered HTTP {}: {}", self.name(), status.as_u16(), self.without_key(&said));
        let problem = Problem::new(message.trim_end_matches([':', ' '])).help(self.advice(status, asked));
        let fault = match status {
            // The model behind the gateway may have done the work.
            StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT => Failure::Unknown(problem),
            _ => Failure::Failed(problem),
        };
        Refusal { fault, pause: busy.then(|| asked.unwrap_or(backoff)) }
    }

    fn advice(&self, status: StatusCode, asked: Option<Duration>) -> String {
        match (status.as_u16(), &self.settings.api_key_env, asked) {
            (300..400, ..) => "relay follows no redirect, so set `base_url` to the final address".into(),
            (401 | 403, Some(variable), _) => format!("check the key in {variable}"),
            (401 | 403, None, _) => "set `api_key_env` to the name of a variable that holds the key".into(),
            (_, _, Some(pause)) => format!("the server asks for a wait of {} s", pause.as_secs()),
            (402 | 429, ..) => "check the account's quota, or try again later".into(),
            (400..500, ..) => "check the app's `base_url`, `protocol`, `model` and `effort`".into(),
            _ => "try again later, or check the server's log".into(),
        }
    }

    /// The server's words on one line. Some servers repeat the key that they refuse.
    pub fn without_key(&self, said: &str) -> String {
        text::excerpt(self.mask_key(said).as_deref().unwrap_or(said), 500)
    }

    /// `text` with the key masked, if it holds the key. Local servers are given words such as `ollama`
    /// for a key, and those are no secret.
    pub fn mask_key(&self, text: &str) -> Option<String> {
        let is_word = |key: &str| key.len() < 8 || key.len() < 12 && !key.contains(char::is_numeric);
        let key = self.key().ok()?.filter(|key| !is_word(key) && text.contains(key))?;
        Some(text.replace(&key, "[masked API key]"))
    }

    pub fn key_length(&self) -> usize {
        self.key().ok().flatten().map_or(0, |key| key.len())
    }

    fn key(&self) -> Result<Option<String>, Problem> {
        let Some(variable) = &self.settings.api_key_env else { return Ok(None) };
        match env::var(variable).unwrap_or_default().trim() {
            "" => Err(Problem::new(format!("the environment variable {variable} is not set"))
                .help("set it to the API key, in the terminal or app that starts relay")),
            key => Ok(Some(key.into())),
        }
    }

    fn headers(&self) -> Result<HeaderMap, Problem> {
        let mut headers = HeaderMap::new();
        let (name, scheme) = match self.settings.protocol {
            Protocol::OpenAi => ("authorization", "Bearer "),
            Protocol::Gemini => ("x-goog-api-key", ""),
            Protocol::Anthropic => {
                headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
                ("x-api-key", "")
            }
        };
        if let Some(key) = self.key()? {
            let value = HeaderValue::from_str(&format!("{scheme}{key}")).ok().filter(|_| key.is_ascii());
            let mut value = value.ok_or_else(|| {
                Problem::new("the API key holds a line break or a character that no key has")
                    .help("copy it again into the variable that `api_key_env` names")
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }

    /// Seats share a client, and so its connections.
    fn client(&self) -> Result<Client, Problem> {
        static CLIENTS: [[OnceLock<Result<Client, String>>; 2]; 2] =
            [const { [const { OnceLock::new() }; 2] }; 2];
        let (secure, local) = (self.settings.base_url.scheme() == "https", self.is_local());
        let client = CLIENTS[usize::from(secure)][usize::from(local)].get_or_init(|| {
            #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but it cross-compiles")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let builder = Client::builder()
                .user_agent(concat!("relay/", env!("CARGO_PKG_VERSION")))
                .redirect(redirect::Policy::none())
                .retry(reqwest::retry::never())
                .connect_timeout(CONNECT_WAIT)
                .pool_idle_timeout(IDLE_CONNECTION);
            // StreamedReply the system's certificates takes longer than a whole run against a local server.
            let builder = if secure { builder } else { builder.tls_certs_only([]) };
            if local { builder.no_proxy() } else { builder }.build().map_err(|error| cause(&error))
        });
        client.clone().map_err(|why| {
            Problem::new(format!("cannot set up HTTPS: {why}")).help("install the system's CA certificates")
        })
    }

    fn host(&self) -> &str {
        self.settings.base_url.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    fn is_local(&self) -> bool {
        self.host() == "localhost" || self.host().parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    fn unreachable(&self, error: &dyn Error) -> Problem {
        Problem::new(format!("cannot reach {}: {}", self.name(), cause(error)))
            .help("start the server, or check the network and the app's `base_url`")
    }
}

/// The innermost error, which says what happened. The outer ones repeat the address with its query.
pub fn cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}

/// `Retry-After` is a number of seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = value.parse::<f64>() {
        return Some(Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX));
    }
    let date = DateTimeParser::new().parse_timestamp(value).ok()?;
    Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}
