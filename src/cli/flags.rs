//! The flags that several commands share.

#[derive(clap::Args)]
pub struct OutputFlags {
    /// Print the whole run as JSON instead of its summary
    #[arg(long)]
    pub json: bool,
    /// Print the run's id and leave it running
    #[arg(long)]
    pub detach: bool,
}

#[derive(clap::Args, Default, serde::Serialize, serde::Deserialize)]
pub struct SubmitFlags {
    /// Press Send, if the mode in safety.json allows it
    #[arg(long, help_heading = "Safety")]
    pub submit: bool,
    /// The token that the mode `token` asks for
    #[arg(long, value_name = "T", help_heading = "Safety")]
    #[serde(skip)]
    pub confirm_token: Option<String>,
}
