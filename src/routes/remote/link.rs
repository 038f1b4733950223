//! One `ssh` process with `relay remote` at its far end.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::timeout;

use super::wire::{self, FromHost, GREETING, LINE_BYTES, ToHost, VERSION};
use crate::{
    model::Problem,
    process::{self, Child, Event, Lines},
    routes::{excerpts::last_words, route::Seating},
};

/// The only words that the host's shell ever sees. A shell started by `ssh` often lacks the folder that
/// `cargo install` uses, so that is tried next.
const PROGRAMS: [&str; 2] = ["relay", ".cargo/bin/relay"];
const OPTIONS: [&str; 7] = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    // A master started here would end with this seat, and take the user's other sessions with it.
    "ControlMaster=no",
];
const GREETING_WAIT: Duration = Duration::from_secs(60);
/// What a POSIX shell exits with when it finds no such program.
const NOT_FOUND: i32 = 127;
const SSH_FAILED: i32 = 255;

pub struct SshLink {
    host: String,
    child: Child,
    lines: Lines,
    exit_code: Option<i32>,
    /// The name of the host's ledger.
    pub ledger: String,
}

/// `ssh` can put the name into a shell line of the user's, such as a `ProxyCommand`.
pub fn check_name(host: &str) -> Result<(), Problem> {
    let is_plain =
        host.chars().all(|character| character.is_alphanumeric() || "-_.@:/[]".contains(character));
    if is_plain && !host.is_empty() && !host.starts_with('-') {
        return Ok(());
    }
    Err(Problem::new(format!("`{host}` is not a host name"))
        .help("write `host` as for ssh, such as devbox or me@devbox, and put options in ~/.ssh/config"))
}

impl SshLink {
    pub async fn open(host: &str, seating: &Seating) -> Result<Self, Problem> {
        let mut link = Self::spawn(host, PROGRAMS[0], seating)?;
        let mut greeted = link.greet().await;
        if link.exit_code == Some(NOT_FOUND) {
            link = Self::spawn(host, PROGRAMS[1], seating)?;
            greeted = link.greet().await;
        }
        greeted.map(|()| link)
    }

    fn spawn(host: &str, program: &str, seating: &Seating) -> Result<Self, Problem> {
        let mut command = process::command("ssh", seating.config.home.path())?;
        command
            .args(OPTIONS.iter().flat_map(|option| ["-o", option]))
            .args(["-T", "--", host, program, "remote"]);
        let child = Child::spawn(command, &seating.run)?;
        Ok(Self {
            host: host.into(),
            child,
            lines: Lines::new(LINE_BYTES),
            exit_code: None,
            ledger: String::new(),
        })
    }

    async fn greet(&mut self) -> Result<(), Problem> {
        let host = self.host.clone();
        let greeting = timeout(GREETING_WAIT, async {
            loop {
                // The host's shell may print something of its own first.
                if let Some((_, greeting)) = String::from_utf8_lossy(&self.line().await?).split_once(GREETING)
                {
                    return Ok::<_, Problem>(greeting.trim().to_owned());
                }
            }
        });
        let greeting = greeting.await.map_err(|_| {
            Problem::new(format!("relay on {host} did not answer"))
                .help(format!("try `ssh {host} relay --version`"))
        })??;
        let (version, ledger) = greeting.split_once(' ').unwrap_or((&greeting, ""));
        if version != VERSION {
            return Err(Problem::new(format!("{host} has relay {version}, and this is relay {VERSION}"))
                .help("install the same version on both machines"));
        }
        self.ledger = ledger.into();
        Ok(())
    }

    /// This link, unless it broke while it was idle.
    pub fn if_open(mut self) -> Option<Self> {
        loop {
            match self.line().now_or_never() {
                None => return Some(self),
                Some(Err(_)) => return None,
                Some(Ok(_about_an_earlier_turn)) => {}
            }
        }
    }

    /// Queues a message, which leaves during [`SshLink::receive`].
    pub fn send(&mut self, ask: &ToHost) {
        self.child.send(&wire::line(ask));
    }

    pub async fn receive(&mut self) -> Result<FromHost, Problem> {
        serde_json::from_slice(&self.line().await?).map_err(|error| {
            Problem::new(format!("cannot read what relay on {} sent: {error}", self.host))
                .help("install the same build on both machines")
        })
    }

    async fn line(&mut self) -> Result<Vec<u8>, Problem> {
        loop {
            if let Some(line) = self.lines.pop() {
                return Ok(line);
            }
            match self.child.read().await? {
                Event::Stdout(bytes) => self.lines.push(&bytes)?,
                Event::Stderr(_) => {}
                Event::Exited(status) => {
                    self.exit_code = status.code();
                    return Err(self.explain_end());
                }
            }
        }
    }

    fn explain_end(&self) -> Problem {
        let (host, said) = (&self.host, last_words(&self.child.stderr()));
        let (what, help) = match self.exit_code {
            _ if !self.ledger.is_empty() => {
                ("lost the connection to", "check the host and the network".into())
            }
            Some(SSH_FAILED) | None => (
                "ssh cannot log in to",
                format!("`ssh {host}` must work with no question asked: use a key or an agent"),
            ),
            Some(code) => (
                if code == NOT_FOUND { "relay is not installed on" } else { "cannot start relay on" },
                format!("install relay {VERSION} there, so that `ssh {host} relay --version` works"),
            ),
        };
        Problem::new(format!("{what} {host}{said}")).help(help)
    }
}
