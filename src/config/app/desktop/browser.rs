//! The `devtools` and `url` of a profile: which running browser to join, and which page to open in it.

use std::{fmt, net::IpAddr, path::Path};

use reqwest::Url;
use serde::{Deserialize, Serialize};

/// Each name, with its folder of profiles on Windows, macOS and Linux.
const INSTALLED: [(&str, [&str; 3]); 4] = [
    ("chrome", ["Google/Chrome/User Data", "Google/Chrome", "google-chrome"]),
    ("edge", ["Microsoft/Edge/User Data", "Microsoft Edge", "microsoft-edge"]),
    ("chromium", ["Chromium/User Data", "Chromium", "chromium"]),
    (
        "brave",
        [
            "BraveSoftware/Brave-Browser/User Data",
            "BraveSoftware/Brave-Browser",
            "BraveSoftware/Brave-Browser",
        ],
    ),
];

/// As it was written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Browser(String);

pub enum BrowserPlace<'a> {
    Installed([&'static str; 3]),
    Folder(&'a Path),
    /// A port of this machine. `localhost` has no one address.
    Port(Option<IpAddr>, u16),
}

impl Browser {
    pub fn chrome() -> Self {
        Self(INSTALLED[0].0.into())
    }

    /// What may be written.
    pub fn forms() -> String {
        let names = INSTALLED.map(|(name, _)| name).join(", ");
        format!(
            "a browser's name ({names}), its profile folder, or a loopback address such as 127.0.0.1:9222"
        )
    }

    pub fn place(&self) -> BrowserPlace<'_> {
        let installed = INSTALLED.iter().find(|(name, _)| name.eq_ignore_ascii_case(&self.0));
        match (installed, self.host_and_port()) {
            (Some((_, folders)), _) => BrowserPlace::Installed(*folders),
            (_, Some((host, port))) => BrowserPlace::Port(host.parse().ok(), port),
            _ => BrowserPlace::Folder(Path::new(&self.0)),
        }
    }

    fn host_and_port(&self) -> Option<(&str, u16)> {
        let address = self.0.strip_prefix("http://").unwrap_or(&self.0);
        let (host, port) = address.trim_end_matches('/').rsplit_once(':')?;
        Some((host.trim_matches(['[', ']']), port.parse().ok()?))
    }
}

impl TryFrom<String> for Browser {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let browser = Self(written.trim().into());
        let is_usable = match browser.host_and_port() {
            Some((host, _)) => {
                host.eq_ignore_ascii_case("localhost")
                    || host.parse().is_ok_and(|host: IpAddr| host.is_loopback())
            }
            None => !browser.0.is_empty() && !browser.0.contains("://"),
        };
        if is_usable { Ok(browser) } else { Err(format!("expected {}", Self::forms())) }
    }
}

impl fmt::Display for Browser {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PageUrl(pub Url);

impl TryFrom<String> for PageUrl {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or("expected an address such as https://chat.example.com/")
    }
}

impl From<PageUrl> for String {
    fn from(url: PageUrl) -> Self {
        url.0.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_can_be_named() {
        let read = |written: &str| Browser::try_from(written.to_owned());
        for written in ["127.0.0.1:9222", "localhost:9222", "[::1]:9222", "http://127.0.0.1:9222/"] {
            assert!(matches!(read(written).unwrap().place(), BrowserPlace::Port(_, 9222)), "{written}");
        }
        for written in
            ["192.0.2.1:9222", "chat.example:9222", "0.0.0.0:9222", "ws://127.0.0.1:9222/devtools", " "]
        {
            assert!(read(written).is_err(), "{written}");
        }
        for written in [r"C:\Users\私\chat profile", "~/chat-profile"] {
            assert!(matches!(read(written).unwrap().place(), BrowserPlace::Folder(_)), "{written}");
        }
        assert!(matches!(read("Chrome").unwrap().place(), BrowserPlace::Installed(_)));
    }
}
