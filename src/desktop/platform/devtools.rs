//! The back end for a page in a running browser, over the DevTools protocol.
//!
//! A profile with a `url` gets a background tab of its own, and sees no other. One without picks an open page by its
//! title. Either way the page is read and worked by a script, with no focus, keyboard or clipboard.

mod actor;
mod connection;
mod endpoint;
mod lease;
mod reader;
mod tab;

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, HashSet},
    rc::Rc,
    sync::Arc,
};

use reqwest::Url;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use self::{connection::Connection, endpoint::Endpoint, lease::TabLock, tab::Tab};
use super::{CALL_TIMEOUT, Window, WindowId};
use crate::{
    config::app::desktop::Browser,
    desktop::{WindowError, WindowResult},
    model::Problem,
};

pub struct DevTools {
    connection: Arc<Connection>,
    /// The seat's own tab, or else those that it has looked into.
    tabs: RefCell<HashMap<WindowId, Rc<Tab>>>,
    has_own_tab: bool,
    /// How many prompts and requests to sign in the tab holds that may still be wanted.
    uses: Cell<usize>,
    was_shown: Cell<bool>,
    lease: RefCell<Option<TabLock>>,
}

/// What the browser says of a tab.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct TargetInfo {
    target_id: String,
    title: String,
    url: String,
    /// Its profile.
    #[serde(default)]
    browser_context_id: String,
}

impl TargetInfo {
    fn id(&self) -> WindowId {
        WindowId(
            Sha256::digest(&self.target_id).iter().take(8).fold(0, |id, byte| id << 8 | u64::from(*byte)),
        )
    }

    fn site(&self) -> String {
        Url::parse(&self.url).map_or("about://".into(), |url| tab::site_of(&url))
    }

    fn window(&self, site: String) -> Window {
        Window { id: self.id(), title: self.title.clone(), site, ..Window::default() }
    }
}

/// Checks that the browser listens, without asking the person to allow anything.
pub fn is_listening(browser: &Browser) -> Result<(), Problem> {
    Endpoint::reach(browser).map(drop)
}

impl DevTools {
    /// With a `url`, takes the tab `session` if that is still on the site, or else opens one.
    pub fn connect(
        browser: &Browser,
        url: Option<&Url>,
        session: Option<&str>,
        stopped: &dyn Fn() -> bool,
    ) -> WindowResult<Self> {
        let (connection, has_own_tab) = (Connection::shared(browser, stopped)?, url.is_some());
        let (tabs, uses, was_shown, lease) = Default::default();
        let this = Self { connection, tabs, has_own_tab, uses, was_shown, lease };
        let Some(url) = url else { return Ok(this) };
        let (site, open) = (tab::site_of(url), this.targets()?);
        let is_known =
            |info: &TargetInfo| info.site() == site && session == Some(&info.window(site.clone()).session());
        let profiles: HashSet<String> = open.iter().map(|info| info.browser_context_id.clone()).collect();
        let known = open.into_iter().find(is_known);
        this.uses.set(known.is_some().into());
        let info =
            known.map_or_else(|| this.check_one_profile(profiles).and_then(|()| this.open_tab(url)), Ok)?;
        this.remember(info, site);
        Ok(this)
    }

    /// A new tab goes to whichever profile was used last, and so to that one's account.
    fn check_one_profile(&self, mut profiles: HashSet<String>) -> WindowResult<()> {
        // Those that other programs have made for themselves never get it.
        let made = self.connection.call(None, "Target.getBrowserContexts", json!({}))?.unwrap_or_default();
        profiles.retain(|profile| {
            !made["browserContextIds"].as_array().is_some_and(|made| made.contains(&json!(profile)))
        });
        if profiles.len() > 1 {
            return Err(WindowError::new(
                "the browser has several profiles open, so relay cannot tell whose account a new tab would use",
                "close the windows of the other profiles, private ones too, or give the chat a profile folder of its own",
            ));
        }
        Ok(())
    }

    fn open_tab(&self, url: &Url) -> WindowResult<TargetInfo> {
        let params = json!({ "url": url.as_str(), "background": true });
        let opened = self.connection.call(None, "Target.createTarget", params)?.map_err(|why| {
            let help = "open a window in the browser; for an Electron app, remove `url` and name its page by `window.title`";
            WindowError::new(format!("the browser opened no tab: {why}"), help)
        })?;
        let target_id = opened["targetId"].as_str().ok_or_else(tab::closed)?.into();
        Ok(TargetInfo { target_id, ..TargetInfo::default() })
    }

    fn remember(&self, info: TargetInfo, site: String) -> Rc<Tab> {
        let (id, tab) = (info.id(), Rc::new(Tab::new(self.connection.clone(), info.target_id, site)));
        self.tabs.borrow_mut().insert(id, tab.clone());
        tab
    }

    fn targets(&self) -> WindowResult<Vec<TargetInfo>> {
        let listed =
            self.connection.call(None, "Target.getTargets", json!({ "filter": [{ "type": "page" }] }))?;
        Ok(listed
            .ok()
            .and_then(|listed| Deserialize::deserialize(&listed["targetInfos"]).ok())
            .unwrap_or_default())
    }

    /// Every page until one is leased, and then only that.
    fn pages(&self) -> WindowResult<Vec<Window>> {
        if !self.has_own_tab && self.lease.borrow().is_none() {
            return Ok(self.targets()?.iter().map(|info| info.window(info.site())).collect());
        }
        self.tabs.borrow().values().map(|tab| Ok(tab.info()?.window(tab.site.clone()))).collect()
    }

    fn tab(&self, window: &Window) -> WindowResult<Rc<Tab>> {
        if let Some(tab) = self.tabs.borrow().get(&window.id) {
            return Ok(tab.clone());
        }
        let info = self.targets()?.into_iter().find(|info| info.id() == window.id).ok_or_else(tab::closed)?;
        Ok(self.remember(info, window.site.clone()))
    }
}

impl Tab {
    fn info(&self) -> WindowResult<TargetInfo> {
        TargetInfo::deserialize(&self.ask_browser("Target.getTargetInfo")?["targetInfo"])
            .map_err(|_| tab::closed())
    }
}

/// A tab that holds a conversation stays, for a resumed run and for the person to read. Any other is closed.
impl Drop for DevTools {
    fn drop(&mut self) {
        for tab in self.tabs.borrow().values().filter(|_| self.has_own_tab && self.uses.get() == 0) {
            let has_person = || matches!(tab.call::<Option<u64>>("personIdle", json!([])), Ok(Some(_)));
            if !(self.was_shown.get() && has_person()) {
                // It may have gone already.
                let _ = tab.ask_browser("Target.closeTarget");
            }
        }
    }
}
