//! The flags that several commands share.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{output, stdin};
use crate::{
    model::{Access, Budget, Plan, Problem, text},
    runner,
};

#[derive(clap::Args)]
pub struct OutputFlags {
    /// Print the whole run as JSON instead of its summary
    #[arg(long)]
    pub json: bool,
    /// Print the run's id and leave it running
    #[arg(long)]
    pub detach: bool,
}

#[derive(clap::Args, Default, Serialize, Deserialize)]
pub struct SubmitFlags {
    /// Press Send, if the mode in safety.json allows it
    #[arg(long, help_heading = "Safety")]
    pub submit: bool,
    /// The token that the mode `token` asks for
    #[arg(long, value_name = "T", help_heading = "Safety")]
    #[serde(skip)]
    pub confirm_token: Option<String>,
}

/// What the seats are given besides the prompt.
#[derive(clap::Args, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ContextFlags {
    /// Give every seat a text file, an image, a PDF, or a folder's text files. `-` is standard input
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Give every seat the topic and the summary of an earlier run
    #[arg(long, value_name = "RUN")]
    recall: Vec<String>,
}

/// What `run` and `continue` share.
#[derive(clap::Args, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunFlags {
    #[command(flatten)]
    #[serde(flatten)]
    pub context: ContextFlags,
    /// Write the transcript in DIR [default: transcripts]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Lower the limit on rounds
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_rounds: Option<u32>,
    /// Lower the limit on minutes, which may be a fraction
    #[arg(long, value_name = "N", value_parser = amount, help_heading = "Limits")]
    max_minutes: Option<f64>,
    /// Lower the limit on tokens
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_tokens: Option<u64>,
    /// Lower the limit on cost
    #[arg(long, value_name = "USD", value_parser = amount, help_heading = "Limits")]
    max_cost: Option<f64>,
    /// Grant the seats that ask for it up to this access: none, read, edit or full
    #[arg(long, value_name = "LEVEL", default_value_t, help_heading = "Safety")]
    allow: Access,
    #[command(flatten)]
    submit: SubmitFlags,
    /// Mask a secret in a prompt instead of blocking it
    #[arg(long, help_heading = "Safety")]
    mask_secrets: bool,
    /// Record in FILE what relay sees and does in windows, without the conversation's words
    #[arg(long, value_name = "FILE", help_heading = "Testing")]
    trace: Option<PathBuf>,
}

impl ContextFlags {
    pub fn reads_standard_input(&self) -> bool {
        self.file.iter().any(|path| path.as_os_str() == "-")
    }

    pub fn apply(self, mut plan: Plan) -> Result<Plan, Problem> {
        for path in &self.file {
            if path.as_os_str() == "-" {
                let empty = || {
                    Problem::new("standard input is empty")
                        .help("pipe something to relay, or leave out --file -")
                };
                plan.files.push(stdin::read_file()?.ok_or_else(empty)?);
            } else if let left_out @ [_, ..] = &runner::add_files(&mut plan.files, path)?[..] {
                let (count, names) =
                    (text::count(left_out.len(), "file"), text::excerpt(&left_out.join(", "), 300));
                output::warn(&format!(
                    "only a folder's UTF-8 text files are sent, which leaves out {count}: {names}"
                ));
            }
        }
        Ok(Plan { recall: self.recall, ..plan })
    }
}

impl RunFlags {
    pub fn apply(self, plan: Plan) -> Result<Plan, Problem> {
        let Self { max_rounds: rounds, max_minutes: minutes, max_tokens: tokens, max_cost: cost, .. } = self;
        self.context.apply(Plan {
            budget: Budget { rounds, minutes, tokens, cost },
            allow: self.allow,
            submit: self.submit.submit,
            confirm_token: self.submit.confirm_token,
            mask_secrets: self.mask_secrets,
            out: self.out,
            trace: self.trace,
            ..plan
        })
    }
}

fn amount(argument: &str) -> Result<f64, String> {
    argument
        .parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
        .ok_or("expected a number, 0 or more".into())
}
