use std::{fmt, path::PathBuf, str::FromStr};

use serde::Deserialize;

use crate::model::named_enum;

/// A person or an AI that reads requests in a folder and writes replies there.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HandoffSettings {
    pub dir: PathBuf,
    #[serde(default)]
    pub sync: FolderSync,
    /// Who reads the requests, if not a party with the app's name.
    pub to: Option<Party>,
    /// Who the replies go to, if not `relay`.
    pub from: Option<Party>,
    #[serde(default)]
    pub language: Language,
}

named_enum! {
    /// How a handoff folder's files reach other machines.
    #[derive(Default)]
    FolderSync {
        #[default]
        None = "none",
        Git = "git",
    }
}

named_enum! {
    /// The language of the keys and instructions that relay writes.
    #[derive(Default)]
    Language {
        #[default]
        English = "en",
        Japanese = "ja",
    }
}

/// A sender or recipient. Its name is safe in a path and in a heading.
#[derive(Clone, Debug, PartialEq, serde::Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Party(String);

impl Party {
    pub fn inbox(&self) -> String {
        format!("to_{}", self.0.to_lowercase())
    }
}

impl FromStr for Party {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let is_plain = name.chars().all(|character| character.is_alphanumeric() || "-_".contains(character));
        if is_plain && (1..=48).contains(&name.len()) {
            return Ok(Self(name.into()));
        }
        Err(format!("`{name}` cannot name a party: use a short name of letters, digits, `-` and `_`"))
    }
}

impl TryFrom<String> for Party {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for Party {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
