use std::time::{Duration, Instant};

use super::{Exit, output};
use crate::{config::Home, model::Problem, orders::Order, runner};

const POLL: Duration = Duration::from_millis(5);
const PATIENCE: Duration = Duration::from_secs(20);

/// Stop a run at once, or every live run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  relay stop                  every live run, now
  relay stop last --wrap-up   the newest, once it has been summed up")]
pub struct StopArguments {
    /// A run's id, the start of one, or `last` [default: every live run]
    run: Option<String>,
    /// Let the current turn finish, then go to the summary
    #[arg(long)]
    wrap_up: bool,
}

pub async fn run(StopArguments { run, wrap_up }: StopArguments, home: &Home) -> Exit {
    let start = Instant::now();
    let told = runner::stop(home, run.as_deref(), if wrap_up { Order::WrapUp } else { Order::Stop })?;
    if told.is_empty() {
        output::say(if run.is_some() { "That run has ended already." } else { "No run is live." });
    }
    let mut code = 0;
    for each in told {
        // Only a server's name has a hyphen.
        let run = format!("{}{}", if each.name.contains('-') { "" } else { "run " }, each.name);
        while !wrap_up && each.is_live() && start.elapsed() < PATIENCE {
            tokio::time::sleep(POLL).await;
        }
        if wrap_up {
            output::say(&format!("Told {run} to wrap up after its current turn."));
        } else if each.is_live() {
            let problem =
                Problem::new(format!("{run} will send nothing more, but its process has not ended"));
            output::error(&problem.help("it may be suspended; bring it to the foreground, or end it"));
            code = 1;
        } else {
            output::say(&format!("Stopped {run}."));
        }
    }
    if run.is_none() && runner::throttle::is_halted(home) {
        output::say("Sending over MCP is halted for an hour; `relay mcp --lift-halt` ends that.");
    }
    Ok(code)
}
