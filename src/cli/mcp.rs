use super::{Exit, output, runtime::RuntimeThread};
use crate::{config::Home, mailbox::ClientName, mcp, notice, runner::throttle};

/// Serve MCP on standard input and output. An AI app starts this; `relay setup` tells it how
#[derive(clap::Args)]
#[command(after_help = "Example, as a client's server command:
  relay mcp --client desktop --sound")]
pub struct McpArguments {
    /// This client's name in the mailbox. You are notified when mail comes for it
    #[arg(long, value_name = "NAME")]
    client: Option<ClientName>,
    /// Play a sound with each notification: the system's usual one, or the one named
    #[arg(long, value_name = "SOUND", num_args = 0..=1, default_missing_value = notice::USUAL_SOUND)]
    sound: Option<String>,
    /// Serve nothing, but let MCP clients send again after `relay stop`
    #[arg(long, exclusive = true)]
    lift_halt: bool,
}

pub async fn run(McpArguments { client, sound, lift_halt }: McpArguments, home: &Home) -> Exit {
    if lift_halt {
        throttle::lift_halt(home)?;
        output::say("MCP clients can send again.");
    } else {
        let worker = RuntimeThread::start()?;
        mcp::serve(home.clone(), client, sound, worker.handle.clone()).await?;
    }
    Ok(0)
}
