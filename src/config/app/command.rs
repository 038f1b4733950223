use serde::Deserialize;

/// A program that takes the prompt on standard input and prints the reply.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandSettings {
    pub command: CommandLine,
    /// Whether the seat's earlier turns come before the prompt. They do, except for a verifier.
    pub history: Option<bool>,
    /// Whether it checks the seat's `dir`, so that its exit code is the answer and not a fault.
    #[serde(default)]
    pub verifier: bool,
}

/// A program and its arguments. No shell reads them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct CommandLine {
    pub program: String,
    pub arguments: Vec<String>,
}

impl TryFrom<serde_json::Value> for CommandLine {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        let words: Vec<String> = serde_json::from_value(value).unwrap_or_default();
        match words.split_first() {
            Some((program, arguments)) if !program.is_empty() => {
                Ok(Self { program: program.clone(), arguments: arguments.to_vec() })
            }
            _ => Err(r#"expected a program and its arguments as a list, such as ["python3", "bot.py"]"#),
        }
    }
}
