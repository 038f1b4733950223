//! The connection to a model server: its key, and what its refusals mean.

use std::{env, error::Error, net::IpAddr, time::Duration};

use reqwest::{
    Client, Response, StatusCode, Url,
    header::{HeaderMap, HeaderValue},
};
use serde_json::Value;
use tokio::time::timeout;

use super::{
    cut_prompt::MORE_CONTEXT,
    reply::{error_in, error_message},
    retry::RetryHint,
};
use crate::{
    config::app::api::{ApiSettings, Protocol},
    http::{self, CONNECT_WAIT, cause},
    model::{Failure, Problem, text},
};

const ERROR_BYTES: usize = 64 << 10;
const DETAILS_BYTES: usize = 16 << 20;
/// What Ollama answers at its root.
const OLLAMA_GREETING: &str = "Ollama is running";
/// Windows takes two seconds to give up on each address of a closed port.
const LOCAL_GREETING_WAIT: Duration = Duration::from_secs(5);

pub struct ApiServer {
    settings: ApiSettings,
}

/// A request that was not accepted.
pub struct Refusal {
    pub failure: Failure,
    pub hint: RetryHint,
    /// The server's words, if it found fault with the request itself.
    pub complaint: String,
}

impl From<Failure> for Box<Refusal> {
    fn from(failure: Failure) -> Self {
        Box::new(Refusal { failure, hint: RetryHint::default(), complaint: String::new() })
    }
}

impl ApiServer {
    pub fn new(settings: &ApiSettings) -> Self {
        Self { settings: settings.clone() }
    }

    pub fn name(&self) -> String {
        self.settings.base_url.origin().ascii_serialization()
    }

    /// Checks that the key is set and that something listens, and says which protocol to use. The key is not sent.
    pub async fn check(&self) -> Result<Protocol, Problem> {
        self.headers()?;
        let wait = if self.is_local() { LOCAL_GREETING_WAIT } else { CONNECT_WAIT * 2 };
        let request = self.client()?.get(self.settings.beside_base(""));
        let greeting = match timeout(wait, request.send()).await {
            Ok(Err(error)) if error.is_connect() => return Err(self.unreachable(&error)),
            Ok(Ok(response)) => {
                timeout(wait, body(response, OLLAMA_GREETING.len())).await.ok().and_then(Result::ok)
            }
            _ => None,
        };
        Ok(if greeting.as_deref() == Some(OLLAMA_GREETING) {
            Protocol::Ollama
        } else {
            self.settings.protocol
        })
    }

    /// The answer to a question beside the conversation, or null.
    pub async fn ask(&self, path: &str, question: Option<Value>) -> Value {
        let answer = async {
            let (client, url) = (self.client().ok()?, self.settings.beside_base(path));
            let request = match &question {
                Some(question) => client.post(url).json(question),
                None => client.get(url),
            };
            let response = request.headers(self.headers().ok()?).send().await.ok()?;
            serde_json::from_str(&body(response, DETAILS_BYTES).await.ok()?).ok()
        };
        answer.await.unwrap_or_default()
    }

    pub async fn post(&self, url: Url, body: Value) -> Result<Response, Box<Refusal>> {
        let request = self.client().and_then(|client| Ok(client.post(url).headers(self.headers()?)));
        let request = request.map_err(Failure::NotSent)?.json(&body);
        // Every seat of a round would otherwise hold its conversation twice while it waits.
        drop(body);
        match request.send().await {
            Ok(response) if response.status().is_success() => Ok(response),
            Ok(response) => Err(Box::new(self.refusal(response).await)),
            Err(error) if error.is_connect() => {
                let mut refusal = Box::<Refusal>::from(Failure::NotSent(self.unreachable(&error)));
                refusal.hint.is_passing = true;
                Err(refusal)
            }
            Err(error) => {
                let message =
                    format!("{} took the request and gave no answer: {}", self.name(), cause(&error));
                Err(Failure::Unknown(Problem::new(message).help("check the server's log")).into())
            }
        }
    }

    async fn refusal(&self, response: Response) -> Refusal {
        let (status, headers) = (response.status(), response.headers().clone());
        let text = timeout(CONNECT_WAIT, body(response, ERROR_BYTES)).await;
        let text = text.ok().and_then(Result::ok).unwrap_or_default();
        let parsed = serde_json::from_str(&text).unwrap_or_default();
        let error = error_in(&parsed).cloned().unwrap_or(Value::String(text));
        let (hint, said) = (RetryHint::read(status.as_u16(), &headers, &error), error_message(&error));
        let message =
            format!("{} answered HTTP {}: {}", self.name(), status.as_u16(), self.without_key(&said));
        let problem =
            Problem::new(message.trim_end_matches([':', ' '])).help(self.advice(status, hint.pause, &said));
        let failure = match status {
            // The model behind the gateway may have done the work.
            StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT => Failure::Unknown(problem),
            _ => Failure::Failed(problem),
        };
        let complaint = if matches!(status.as_u16(), 400 | 422) { said } else { String::new() };
        Refusal { failure, hint, complaint }
    }

    fn advice(&self, status: StatusCode, pause: Option<Duration>, said: &str) -> String {
        match (status.as_u16(), &self.settings.api_key_env, pause) {
            (300..400, ..) => "relay follows no redirect, so set `base_url` to the final address".into(),
            (401 | 403, Some(variable), _) => format!("check the key in {variable}"),
            (401 | 403, None, _) => "set `api_key_env` to the name of a variable that holds the key".into(),
            (_, _, Some(pause)) => format!("the server asks for a wait of {} s", pause.as_secs()),
            (402 | 429, ..) => "check the account's quota, or try again later".into(),
            (400 | 413, ..) if said.contains("context") || said.contains("too long") => MORE_CONTEXT.into(),
            (400..500, ..) => "check the app's `base_url`, `protocol`, `model` and `effort`".into(),
            _ => "try again later, or check the server's log".into(),
        }
    }

    /// The server's words on one line. Some servers repeat the key that they refuse.
    pub fn without_key(&self, said: &str) -> String {
        text::excerpt(self.mask_key(said).as_deref().unwrap_or(said), 500)
    }

    /// `text` with the key masked, if it holds the key.
    pub fn mask_key(&self, text: &str) -> Option<String> {
        let key = self.secret_key().filter(|key| text.contains(key))?;
        Some(text.replace(&key, "[masked API key]"))
    }

    /// Local servers are given words such as `ollama` for a key, and those are no secret.
    pub fn secret_key(&self) -> Option<String> {
        let is_word = |key: &str| key.len() < 8 || key.len() < 12 && !key.contains(char::is_numeric);
        self.key().ok()?.filter(|key| !is_word(key))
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
            Protocol::OpenAi | Protocol::Ollama => ("authorization", "Bearer "),
            Protocol::Gemini => ("x-goog-api-key", ""),
            Protocol::Anthropic => {
                headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
                ("x-api-key", "")
            }
        };
        if let Some(key) = self.key()? {
            // Azure's older addresses take a key only as `api-key`, and an Entra token only as a bearer.
            let azure = (self.settings.is_azure() && !key.starts_with("eyJ")).then_some(("api-key", ""));
            for (name, scheme) in [(name, scheme)].into_iter().chain(azure) {
                let value = HeaderValue::from_str(&format!("{scheme}{key}")).ok().filter(|_| key.is_ascii());
                let mut value = value.ok_or_else(|| {
                    Problem::new("the API key holds a line break or a character that no key has")
                        .help("copy it again into the variable that `api_key_env` names")
                })?;
                value.set_sensitive(true);
                headers.insert(name, value);
            }
        }
        Ok(headers)
    }

    fn client(&self) -> Result<Client, Problem> {
        http::client(self.settings.base_url.scheme() == "https", self.is_local())
    }

    fn is_local(&self) -> bool {
        // Servers print 0.0.0.0 as the address that they listen on, and people copy it.
        let is_own = |address: IpAddr| address.is_loopback() || address.is_unspecified();
        let host = self.settings.base_url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(is_own)
    }

    fn unreachable(&self, error: &dyn Error) -> Problem {
        Problem::new(format!("cannot reach {}: {}", self.name(), cause(error)))
            .help("start the server, or check the network and the app's `base_url`")
    }
}

/// A whole body of at most `limit` bytes.
pub async fn body(mut response: Response, limit: usize) -> Result<String, String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| cause(&error))? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > limit {
            return Err("the response is too large".into());
        }
    }
    text::decode(&bytes, "the response").map_err(|problem| problem.message)
}
