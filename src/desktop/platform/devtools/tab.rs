//! One tab, and calls on relay's script in its page.

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
    time::Instant,
};

use reqwest::Url;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::connection::Connection;
use crate::desktop::{WindowError, WindowResult};

const SCRIPT: &str = concat!(
    "(() => {\n",
    include_str!("changes.js"),
    include_str!("tree.js"),
    include_str!("actions.js"),
    "})()"
);
/// Where the script leaves its way in. It stays in the page after relay, so its number changes with its calls.
const ENTRY: &str = r#"globalThis[Symbol.for("relay 2")]"#;
const LOCATION: &str = "`${location.protocol}//${location.host}`";

pub struct Tab {
    connection: Arc<Connection>,
    /// The browser's id for it.
    pub target: String,
    /// The only site on which anything is read or done.
    pub site: String,
    session: RefCell<Option<String>>,
    /// Whether the page is told that it has the focus, without which a background tab is slowed to a crawl.
    is_kept_awake: Cell<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum PageResult<T> {
    Done(T),
    Gone,
    Failed(String),
    /// The page has not had the script yet.
    Missing,
    Elsewhere(String),
}

/// A page's site, as its script gives it.
pub fn site_of(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}", url.scheme(), url.host_str().unwrap_or_default())
}

impl Tab {
    pub fn new(connection: Arc<Connection>, target: String, site: String) -> Self {
        Self { connection, target, site, session: RefCell::default(), is_kept_awake: Cell::new(false) }
    }

    /// Sends the browser a command about this tab.
    pub fn ask_browser(&self, method: &str) -> WindowResult<Value> {
        let params = json!({ "targetId": self.target, "flatten": true });
        self.connection.call(None, method, params)?.map_err(|_| closed())
    }

    /// Takes effect at the next call, which waits for a page that is loading.
    pub fn keep_awake(&self) {
        self.is_kept_awake.set(true);
        self.detach();
    }

    /// Whether it has finished loading some page, of any site.
    pub fn is_loaded(&self) -> WindowResult<bool> {
        let question = r#"location.href !== "about:blank" && document.readyState === "complete""#;
        match self.command("Runtime.evaluate", json!({ "expression": question })) {
            // The browser holds calls back until the server has answered.
            Err(WindowError::Hung) => Ok(false),
            answer => Ok(answer?["result"]["value"] == true),
        }
    }

    /// Leaves the page alone until the next call.
    pub fn detach(&self) {
        if let Some(session) = self.session.take() {
            // A tab that has gone is left alone already.
            let _ = self.connection.call(None, "Target.detachFromTarget", json!({ "sessionId": session }));
        }
    }

    pub fn command(&self, method: &str, params: Value) -> WindowResult<Value> {
        if self.session.borrow().is_none() {
            let attached = self.ask_browser("Target.attachToTarget")?;
            self.session.replace(Some(attached["sessionId"].as_str().ok_or_else(closed)?.into()));
            if self.is_kept_awake.get() {
                self.command("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }))?;
                // A page that paints while nothing shows its frames stalls for a second at a time. So it is filmed, in
                // pictures of one pixel that are never read. It works without that too.
                let one_pixel = json!({ "maxWidth": 1, "maxHeight": 1 });
                let _ = self.connection.call(
                    self.session.borrow().as_deref(),
                    "Page.startScreencast",
                    one_pixel,
                )?;
            }
        }
        let session = self.session.borrow().clone();
        self.connection.call(session.as_deref(), method, params)?.or_else(|why| {
            log::debug!("{method}: {why}");
            self.ask_browser("Target.getTargetInfo")?;
            // A page that is between two documents answers the next time. One that has crashed never does.
            let probe = self.connection.call(session.as_deref(), "Page.getFrameTree", json!({}))?;
            if probe.is_ok() {
                return Err(WindowError::Gone);
            }
            // The person may reload it, and then it can be attached to afresh.
            self.detach();
            Err(closed())
        })
    }

    /// Calls the script's `method`. The site is checked in the same breath, so no other site is ever handed `values`.
    pub fn call<T: DeserializeOwned>(&self, method: &str, values: Value) -> WindowResult<T> {
        let call = format!(r#"{ENTRY}?.("{method}", {values}) ?? '"missing"'"#);
        let began = Instant::now();
        let mut result = self.evaluate(&call)?;
        log::trace!("`{method}` took {:.1?} in the tab at {}", began.elapsed(), self.site);
        if matches!(result, PageResult::Missing) {
            result = self.evaluate(&format!("({ENTRY} || {SCRIPT}, {call})"))?;
        }
        match result {
            PageResult::Done(value) => Ok(value),
            PageResult::Gone | PageResult::Missing => Err(WindowError::Gone),
            PageResult::Failed(error) => Err(broken(&error)),
            PageResult::Elsewhere(other) => Err(WindowError::Elsewhere(match other.as_str() {
                "about://" | "chrome-error://chromewebdata" => {
                    format!("the tab has not loaded {}", self.site)
                }
                _ => format!("the tab has left {} for {other}", self.site),
            })),
        }
    }

    fn evaluate<T: DeserializeOwned>(&self, expression: &str) -> WindowResult<PageResult<T>> {
        let site = json!(self.site);
        let mut params = json!({ "awaitPromise": true });
        params["expression"] =
            format!(r#"{LOCATION} === {site} ? {expression} : '{{"elsewhere": "' + {LOCATION} + '"}}'"#)
                .into();
        let answer = self.command("Runtime.evaluate", params)?;
        let text = answer["result"]["value"].as_str();
        let text =
            text.ok_or_else(|| broken(answer["result"]["description"].as_str().unwrap_or_default()))?;
        serde_json::from_str(text).map_err(|error| broken(&error.to_string()))
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.detach();
    }
}

pub fn closed() -> WindowError {
    WindowError::new(
        "the tab was closed or discarded, or has crashed",
        "open the conversation again and look at its last reply",
    )
}

fn broken(error: &str) -> WindowError {
    let error = crate::model::text::excerpt(error, 200);
    WindowError::new(
        format!("relay's script failed in the page: {error}"),
        "update the browser, or report this",
    )
}
