use reqwest::Url;
use serde::{Deserialize, Deserializer, de::Error};

use crate::{config::document::without_keys, model::named_enum};

named_enum! {
    /// The dialect that a model server speaks.
    #[derive(Default)]
    Protocol {
        #[default]
        OpenAi = "openai",
        Anthropic = "anthropic",
        Gemini = "gemini",
        Ollama = "ollama",
    }
}

/// A model behind an HTTP API.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApiSettings {
    #[serde(deserialize_with = "address")]
    pub base_url: Url,
    pub model: Option<String>,
    pub effort: Option<String>,
    #[serde(default)]
    pub protocol: Protocol,
    /// The name of the environment variable that holds the key.
    #[serde(default, deserialize_with = "variable")]
    pub api_key_env: Option<String>,
    pub price: Option<Price>,
    /// The most tokens in one reply.
    pub max_tokens: Option<u32>,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    #[serde(deserialize_with = "dollars")]
    pub input: f64,
    #[serde(deserialize_with = "dollars")]
    pub output: f64,
    /// Input that is read from a cache.
    #[serde(default, deserialize_with = "some_dollars")]
    pub cached: Option<f64>,
}

impl ApiSettings {
    /// Whether the server is `domain` or under it.
    pub fn is_on(&self, domain: &str) -> bool {
        let host = self.base_url.host_str().unwrap_or_default();
        host.strip_suffix(domain).is_some_and(|start| start.is_empty() || start.ends_with('.'))
    }

    /// Whether this is Azure OpenAI, or a gateway with its paths.
    pub fn is_azure(&self) -> bool {
        let is_azures =
            ["azure.com", "azure.us", "azure.cn", "azure-api.net"].iter().any(|domain| self.is_on(domain));
        self.protocol == Protocol::OpenAi
            && (is_azures || self.base_url.path().contains("/openai/deployments/"))
    }

    /// The address of `path` on the server, outside its OpenAI-compatible part.
    pub fn beside_base(&self, path: &str) -> Url {
        let mut url = self.base_url.clone();
        let base = self.base_url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{}/{path}", base.trim_end_matches("/v1")));
        url
    }
}

fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
    let url = Url::parse(&String::deserialize(deserializer)?).ok();
    match url.filter(|url| matches!(url.scheme(), "http" | "https")) {
        Some(url) if url.username().is_empty() && url.password().is_none() => Ok(url),
        Some(_) => Err(Error::custom("the address holds a login, which belongs in `api_key_env`")),
        None => Err(Error::custom("expected an address such as http://127.0.0.1:11434/v1")),
    }
}

fn variable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let is_name = |name: &str| {
        let is_plain =
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        // Some keys have only the letters of a name, and would be shown as a variable that is not set.
        is_plain && (name.len() < 32 || name.to_uppercase() == name || without_keys(name) == name)
    };
    match Option::<String>::deserialize(deserializer)? {
        Some(name) if !is_name(&name) => {
            Err(Error::custom("expected the name of a variable, such as OPENAI_API_KEY, and not the key"))
        }
        name => Ok(name),
    }
}

fn some_dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    dollars(deserializer).map(Some)
}

fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let amount = f64::deserialize(deserializer)?;
    if amount >= 0.0 { Ok(amount) } else { Err(Error::custom("a price cannot be negative")) }
}
