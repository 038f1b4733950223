//! Finding where a running browser listens. Relay starts no browser.

use std::{
    env, fs, io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream},
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    config::{
        Home,
        app::desktop::{Browser, BrowserPlace},
    },
    http,
    model::Problem,
};

/// Windows takes two seconds to refuse a connection, where accepting one takes no time.
const CONNECT_WAIT: Duration = Duration::from_millis(400);
/// The path that a browser in consent mode takes, where it will not say what its own is.
const ANY_BROWSER: &str = "/devtools/browser";

pub struct Endpoint {
    pub stream: TcpStream,
    pub address: SocketAddr,
    /// Known if the browser's folder was named.
    path: Option<String>,
}

impl Endpoint {
    /// Opens a socket to the browser, which asks nothing of the person yet.
    pub fn reach(browser: &Browser) -> Result<Self, Problem> {
        let (host, listening) = match browser.place() {
            BrowserPlace::Port(host, port) => (host, Some((port, None))),
            BrowserPlace::Installed(folders) => (None, port_and_path(&user_data(folders))?),
            BrowserPlace::Folder(folder) => (None, port_and_path(&existing(folder)?)?),
        };
        let (port, path) = listening.ok_or_else(|| not_listening(browser))?;
        let hosts =
            host.map_or(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()], |host| vec![host]);
        let mut addresses = hosts.into_iter().map(|host| SocketAddr::new(host, port));
        let reached = addresses
            .find_map(|address| Some((address, TcpStream::connect_timeout(&address, CONNECT_WAIT).ok()?)));
        let (address, stream) = reached.ok_or_else(|| not_listening(browser))?;
        Ok(Self { stream, address, path })
    }

    /// The address of its WebSocket. Whatever the browser says, the host stays the one that was reached.
    pub fn url(&self) -> String {
        let path = self.path.clone().or_else(|| self.ask_for_path());
        format!("ws://{}{}", self.address, path.as_deref().unwrap_or(ANY_BROWSER))
    }

    fn ask_for_path(&self) -> Option<String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
        let version: serde_json::Value = runtime.block_on(async {
            let request =
                http::client(false, true).ok()?.get(format!("http://{}/json/version", self.address));
            request.timeout(super::CALL_TIMEOUT).send().await.ok()?.json().await.ok()
        })?;
        Some(reqwest::Url::parse(version["webSocketDebuggerUrl"].as_str()?).ok()?.path().into())
    }
}

/// The port and the path that a browser writes into its folder while it listens.
fn port_and_path(folder: &Path) -> Result<Option<(u16, Option<String>)>, Problem> {
    let written = match fs::read_to_string(folder.join("DevToolsActivePort")) {
        // macOS may keep one program out of another's folder.
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            let problem =
                Problem::new(format!("cannot read the browser's port in {}: {error}", folder.display()));
            return Err(
                problem.help("set `devtools` to the address that chrome://inspect/#remote-debugging shows")
            );
        }
        written => written.unwrap_or_default(),
    };
    let mut lines = written.lines();
    let port = lines.next().and_then(|port| port.parse().ok());
    Ok(port.map(|port| (port, lines.next().filter(|path| path.starts_with('/')).map(Into::into))))
}

fn existing(folder: &Path) -> Result<PathBuf, Problem> {
    let folder = Home::find()?.resolve(folder);
    let missing = Problem::new(format!("`devtools` names {}, and there is no such folder", folder.display()));
    if folder.is_dir() { Ok(folder) } else { Err(missing.help(format!("give {}", Browser::forms()))) }
}

/// Where an installed browser keeps its profiles, given that folder's name on Windows, macOS and Linux.
fn user_data([windows, macos, linux]: [&str; 3]) -> PathBuf {
    let home = env::home_dir().unwrap_or_default();
    let named = |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    match env::consts::OS {
        "windows" => named("LOCALAPPDATA").unwrap_or(home.join("AppData/Local")).join(windows),
        "macos" => home.join("Library/Application Support").join(macos),
        _ => named("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join(linux),
    }
}

fn not_listening(browser: &Browser) -> Problem {
    let help = match browser.place() {
        BrowserPlace::Installed(_) => {
            "open chrome://inspect/#remote-debugging in it, and turn remote debugging on".into()
        }
        BrowserPlace::Folder(_) => {
            "start it with --user-data-dir=THAT_FOLDER --remote-debugging-port=0".into()
        }
        BrowserPlace::Port(_, port) => format!("start it with --remote-debugging-port={port}"),
    };
    Problem::new(format!("the browser `{browser}` is not running with remote debugging on")).help(help)
}
