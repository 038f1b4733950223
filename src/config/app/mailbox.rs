use std::{fmt, ops::Deref, str::FromStr};

use serde::Deserialize;

/// A live conversation that fetches its prompts as mail.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MailboxSettings {
    pub client: ClientName,
}

/// The name under which a client sends and fetches mail. ASCII letter case makes no difference.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ClientName(String);

impl ClientName {
    /// The sender of a run's prompts. No client can take this name.
    pub const ENGINE: &str = "relay";
}

impl FromStr for ClientName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let name = name.trim();
        let plain = |character: char| character.is_alphanumeric() || " -_.@/・".contains(character);
        if !(1..=64).contains(&name.chars().count()) || !name.chars().all(plain) {
            Err("a client's name is 1 to 64 letters, digits, spaces or any of -_.@/, such as `desktop`")
        } else if name.eq_ignore_ascii_case(Self::ENGINE) {
            Err(
                "the name `relay` is kept for runs; to answer a run's prompt, give its id as the one replied to",
            )
        } else {
            Ok(Self(name.into()))
        }
    }
}

impl TryFrom<String> for ClientName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse()
    }
}

impl Deref for ClientName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ClientName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
