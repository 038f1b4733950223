use super::{Exit, output};
use crate::{
    config::Home,
    setup::{McpClient, SetupPlan},
};

/// Register relay's MCP server with an AI app
#[derive(clap::Args)]
#[command(
    after_help = "Every other setting and comment is kept, and each changed file is backed up beside itself.

Examples:
  relay setup claude-code --dry-run    see what would change
  relay setup claude-code              add the server, /get and a preview of unread mail
  relay setup claude-code --remove     take them out again"
)]
pub struct SetupArguments {
    client: McpClient,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove what setup added
    #[arg(long)]
    remove: bool,
}

pub fn run(SetupArguments { client, dry_run, remove }: SetupArguments, home: &Home) -> Exit {
    let SetupPlan { changes, warning, program } = SetupPlan::new(client, home, remove)?;
    warning.iter().for_each(|warning| output::warn(warning));
    let name = client.mailbox_name();
    let verb = match (dry_run, remove) {
        (true, true) => "Would remove",
        (true, false) => "Would set up",
        (false, true) => "Removed",
        (false, false) => "Set up",
    };
    for change in &changes {
        let backup = if dry_run { None } else { change.apply()? };
        let backup = backup.map(|path| format!("\n  backup: {}", path.display())).unwrap_or_default();
        output::print(&format!("{verb} {} in {}{backup}", change.subject, change.path.display()))?;
    }
    output::print(&match (changes.is_empty(), dry_run || remove) {
        (true, _) => "Nothing to change.".into(),
        (false, true) if remove => "The mail and the runs in RELAY_HOME stay.".into(),
        (false, true) => format!("The server would be {program}, and its client `{name}`."),
        (false, false) => {
            format!("Quit the app and start it again. Its name in the mailbox is `{name}`.")
        }
    })?;
    Ok(0)
}
