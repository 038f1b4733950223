//! A model server on loopback that the real agent CLIs talk to, and that says what a test tells it to.

mod wire;

use std::{
    env,
    io::Write,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use tiny_http::{Request, Server};
pub use wire::Api;

use crate::harness::Sandbox;

/// The model that the server claims to be, whichever was asked for.
pub const SERVED: &str = "served-model";
/// What the server says that each response used.
pub const INPUT_TOKENS: u64 = 100;
/// The part of the input that it read from a cache.
pub const CACHED_TOKENS: u64 = 40;
pub const OUTPUT_TOKENS: u64 = 10;

/// One request for a response.
#[derive(Clone, Debug)]
pub struct Asked {
    pub api: Api,
    pub model: String,
    /// The last thing that the user said, with whatever the CLI put beside it.
    pub prompt: String,
    /// What the tools have returned since then, in order.
    pub results: Vec<String>,
    pub body: Value,
    /// The keys and tokens that came with it.
    pub credentials: String,
}

/// One response.
#[derive(Clone, Debug)]
pub enum Step {
    Say(String),
    /// Calls a tool with these arguments. For Codex, `a/b` is the tool `b` in the namespace `a`.
    Call(String, Value),
    /// Calls one of Codex's tools that take plain text.
    Text(String, String),
    /// Answers with this HTTP status.
    Refuse(u16),
    /// Says this much and then nothing, with the connection open.
    Stall(String),
    /// Says this much and ends the stream with no word of why.
    Break(String),
    /// Says this much and reports that the output limit was reached.
    Cut(String),
}

pub struct ScriptedModel {
    url: String,
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<Asked>>>,
}

impl ScriptedModel {
    pub fn start(script: impl Fn(&Asked) -> Step + Send + Sync + 'static) -> Self {
        assert!(env::var_os("AGENTS_BIN").is_some(), "agent CLIs run only under .ci/agents/isolated");
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let model =
            Self { url: format!("http://{}", server.server_addr()), server, requests: Arc::default() };
        let (server, requests) = (model.server.clone(), model.requests.clone());
        let script = Arc::new(move |asked: &Asked| {
            requests.lock().unwrap().push(asked.clone());
            script(asked)
        });
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let script = script.clone();
                thread::spawn(move || serve(request, &*script));
            }
        });
        model
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn requests(&self) -> Vec<Asked> {
        self.requests.lock().unwrap().clone()
    }

    /// Logs all four CLIs in to this server, through the sandbox's `HOME` and [`ScriptedModel::variables`].
    pub fn serve(&self, sandbox: Sandbox) -> Sandbox {
        let url = &self.url;
        let codex = format!(
            "model = 'scripted'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
             analytics.enabled = false\n[model_providers.scripted]\nname = 'scripted'\nbase_url = '{url}/v1'\n\
             env_key = 'SCRIPTED_KEY'\nwire_api = 'responses'\n"
        );
        let gemini = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "model": { "name": "gemini-2.5-pro" },
            "privacy": { "usageStatisticsEnabled": false },
        });
        let cost = json!({ "input": 1, "output": 10, "cacheRead": 0, "cacheWrite": 0 });
        let pi = json!({ "providers": { "scripted": {
            "baseUrl": format!("{url}/v1"), "api": "openai-completions", "apiKey": "dummy",
            "models": [{ "id": "scripted", "reasoning": true, "input": ["text", "image"], "cost": cost }],
        } } });
        let home = sandbox.user_home();
        sandbox.write(home.join(".codex/config.toml"), codex);
        sandbox.write(home.join(".gemini/settings.json"), gemini.to_string());
        sandbox.write(home.join(".pi/agent/models.json"), pi.to_string());
        let default = json!({ "defaultProvider": "scripted", "defaultModel": "scripted" });
        sandbox.write(home.join(".pi/agent/settings.json"), default.to_string());
        self.variables().into_iter().fold(sandbox, |sandbox, (name, value)| sandbox.env(name, value))
    }

    /// As [`ScriptedModel::serve`], with Gemini CLI logged in to a Google account on this server.
    pub fn serve_google_account(&self, sandbox: Sandbox) -> Sandbox {
        let sandbox = self.serve(sandbox);
        let settings = sandbox.user_home().join(".gemini/settings.json");
        sandbox.write(&settings, sandbox.read(&settings).replace("gemini-api-key", "oauth-personal"));
        sandbox
            .env("GEMINI_API_KEY", "")
            .env("GOOGLE_GENAI_USE_GCA", "true")
            .env("GOOGLE_CLOUD_ACCESS_TOKEN", "dummy")
            .env("CODE_ASSIST_ENDPOINT", &self.url)
    }

    /// The environment that a CLI needs besides `HOME`.
    pub fn variables(&self) -> Vec<(&'static str, &str)> {
        vec![
            ("ANTHROPIC_BASE_URL", &self.url),
            ("ANTHROPIC_API_KEY", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("SCRIPTED_KEY", "dummy"),
            ("GOOGLE_GEMINI_BASE_URL", &self.url),
            ("GEMINI_API_KEY", "dummy"),
            ("PI_OFFLINE", "1"),
        ]
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn serve(mut request: Request, script: &impl Fn(&Asked) -> Step) {
    let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let is_credential = |name: &str| name == "authorization" || name.ends_with("api-key");
    let headers =
        request.headers().iter().filter(|header| is_credential(&header.field.to_string().to_lowercase()));
    let credentials = headers.map(|header| header.value.as_str().trim_start_matches("Bearer ")).collect();
    let asked = wire::read(request.url(), body, credentials);
    let step = asked.as_ref().map_or(Step::Refuse(404), script);
    let (status, kind, body) = match (&step, asked) {
        _ if request.url().ends_with(":loadCodeAssist") => {
            (200, "application/json", wire::account().to_string())
        }
        _ if request.url() == "/oauth/token" => (200, "application/json", wire::renewed_login().to_string()),
        (Step::Refuse(status), _) => (*status, "application/json", wire::refusal(*status).to_string()),
        (_, asked) => (
            200,
            "text/event-stream",
            wire::stream(asked.unwrap().api, &step, request.url().starts_with("/v1internal")),
        ),
    };
    let stalls = matches!(step, Step::Stall(_));
    let length = body.len() + usize::from(stalls);
    let head =
        format!("HTTP/1.1 {status} Scripted\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n\r\n");
    let mut connection = request.into_writer();
    let _ = connection.write_all(format!("{head}{body}").as_bytes()).and_then(|()| connection.flush());
    if stalls {
        std::mem::forget(connection);
    }
}
