//! A browser that the test starts, as the person would, and works through a connection of its own.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    desktop::support::ChatSite,
    harness::{Sandbox, eventually},
};

/// The last keeps every other host out of reach, on a machine that has a network too.
const FLAGS: [&str; 9] = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--password-store=basic",
    "--use-mock-keychain",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/// It ends when dropped.
pub struct Browser {
    pub folder: PathBuf,
    pub port: u16,
    path: String,
    process: Child,
    _home: TempDir,
}

impl Browser {
    pub fn headless() -> Self {
        Self::start(&["--headless", "--remote-debugging-port=0", "about:blank"], json!({}))
    }

    /// `settings` are those of the browser as a whole.
    pub fn start(arguments: &[&str], settings: Value) -> Self {
        let home = TempDir::new().unwrap();
        let folder = home.path().join("私の profile");
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("Local State"), settings.to_string()).unwrap();
        let process = launch(&folder, arguments);
        let (port, path) = eventually("the browser listens", || {
            let written = fs::read_to_string(folder.join("DevToolsActivePort")).ok()?;
            written.split_once('\n').map(|(port, path)| (port.parse().unwrap(), path.to_owned()))
        });
        Self { folder, port, path, process, _home: home }
    }

    /// Starts the program again, which hands `arguments` to the one that runs.
    #[cfg(target_os = "linux")]
    pub fn launch(&self, arguments: &[&str]) -> Child {
        launch(&self.folder, arguments)
    }

    /// The entry for `apps.json` that gives each seat a tab of `site`.
    pub fn profile(&self, site: &ChatSite) -> Value {
        let mut profile = site.profile();
        (profile["devtools"], profile["url"], profile["window"]) =
            (json!(self.folder), site.url().into(), Value::Null);
        profile
    }

    /// A sandbox in `open` mode, with no desktop, and with these sites as apps.
    pub fn sandbox(&self, sites: &[(&str, &ChatSite)]) -> Sandbox {
        let apps = sites.iter().map(|(name, site)| (name.to_string(), self.profile(site))).collect();
        Sandbox::new().apps(Value::Object(apps)).safety(json!({"mode": "open"}))
    }

    pub fn ask(&self, method: &str, params: Value) -> Value {
        self.call(&self.path, method, params)
    }

    /// `null` if the tab goes before it answers.
    pub fn ask_tab(&self, tab: &Value, method: &str, params: Value) -> Value {
        self.call(&format!("/devtools/page/{}", tab["targetId"].as_str().unwrap()), method, params)
    }

    fn call(&self, path: &str, method: &str, params: Value) -> Value {
        let (mut socket, _) = tungstenite::connect(format!("ws://127.0.0.1:{}{path}", self.port)).unwrap();
        socket.send(json!({"id": 1, "method": method, "params": params}).to_string().into()).unwrap();
        let answer = socket.read().map(|answer| answer.into_data()).unwrap_or_default();
        serde_json::from_slice::<Value>(&answer).unwrap_or_default()["result"].clone()
    }

    /// The tabs whose address starts with `url`, each with `targetId` and `attached`.
    pub fn tabs(&self, url: &str) -> Vec<Value> {
        let all = self.ask("Target.getTargets", json!({"filter": [{"type": "page"}]}));
        let is_there = |tab: &&Value| tab["url"].as_str().unwrap().starts_with(url);
        all["targetInfos"].as_array().unwrap().iter().filter(is_there).cloned().collect()
    }

    pub fn evaluate(&self, tab: &Value, expression: &str) -> Value {
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        self.ask_tab(tab, "Runtime.evaluate", params)["result"]["value"].clone()
    }
}

fn launch(folder: &Path, arguments: &[&str]) -> Child {
    let mut command = Command::new(env::var("RELAY_TEST_BROWSER").unwrap_or("chromium".into()));
    command.args(FLAGS).arg(format!("--user-data-dir={}", folder.display())).args(arguments);
    #[cfg(unix)]
    // SAFETY: it has no precondition.
    command.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// `--trace`, into the folder that `RELAY_TEST_TRACES` names, so that a failure elsewhere can be looked into.
pub fn trace_flag() -> Option<String> {
    let (folder, test) =
        (env::var_os("RELAY_TEST_TRACES")?, std::thread::current().name()?.replace("::", "-"));
    fs::create_dir_all(&folder).unwrap();
    Some(format!("--trace={}.jsonl", std::path::absolute(Path::new(&folder).join(test)).unwrap().display()))
}
