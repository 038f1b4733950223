use super::{Exit, output, runtime::RuntimeThread};
use crate::{
    config::Home,
    model::{Access, Problem},
    runner,
    ui::{self, PageSettings},
};

const EXAMPLES: &str = "\
Examples:
  relay ui                                             open the address that it prints
  relay ui --port 7171                                 then, elsewhere: ssh -L 7171:127.0.0.1:7171 THIS-PC
  relay ui --port 7171 --allow-host desk.example.net   behind a proxy on a private network";

/// Serve a page on this machine to watch, read, answer and start runs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct UiArguments {
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Also answer to this host name, under which a proxy serves the page
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// The most access that runs started from the page may give a seat: read, edit or full
    #[arg(long, value_name = "LEVEL", default_value_t, hide_default_value = true)]
    allow: Access,
}

pub async fn run(UiArguments { port, allow_host, allow }: UiArguments, home: &Home) -> Exit {
    runner::refuse_inside_a_run()?;
    let (folder, worker) = (super::working_folder()?, RuntimeThread::start()?);
    let server = ui::PageServer::bind(
        home,
        PageSettings { port, proxies: allow_host, allow, folder, worker: worker.handle.clone() },
    )
    .await?;
    output::print(&server.address)?;
    output::say("Open this address, and keep it to yourself. Ctrl-C closes the page; runs go on.");
    server.serve().await.map_err(|error| Problem::new(format!("the page has failed: {error}")))?;
    Ok(0)
}
