//! `relay ui`: the export's view of every run, live, with forms that call the runner.
//!
//! The server renders all HTML. A page is a list of parts, and its address also serves a stream of the parts
//! that change, which `ui/page.js` lays over it.

mod actions;
mod admission;
mod advice;
mod apps;
mod live;
mod patch;
mod runs;
mod site;
mod uploads;

use std::{io, net::Ipv4Addr, sync::Arc};

use admission::Admission;
use axum::{
    Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{StatusCode, header},
    middleware::{self, Next},
    response::Response,
    routing::{get, post},
    serve::ListenerExt,
};
pub use site::PageSettings;
use site::{Site, SiteState};
use tokio::net::TcpListener;

use crate::{
    config::Home,
    ledger::Ledger,
    model::{Problem, text},
};

/// A form may spell each byte of an input with three, and spells each byte of a file with less than two.
const FORM_BYTES: usize = (3 * text::INPUT_BYTES + 2 * uploads::MOST_BYTES) as usize;

pub struct PageServer {
    /// With this launch's token.
    pub address: String,
    listener: TcpListener,
    site: Arc<Site>,
}

impl PageServer {
    pub async fn bind(home: &Home, settings: PageSettings) -> Result<Self, Problem> {
        let (admission, port) = (Admission::new(&settings.proxies)?, settings.port.unwrap_or(0));
        let unbound = |error: io::Error| {
            Problem::new(format!("cannot listen on 127.0.0.1:{port}: {error}"))
                .help("give another --port, or none to take any that is free")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(unbound)?;
        let site =
            Arc::new(Site { ledger: Ledger::open(home)?, admission, settings, resuming: Default::default() });
        let address = format!("http://{}{}", listener.local_addr().map_err(unbound)?, site.link("/"));
        Ok(Self { address, listener, site })
    }

    pub async fn serve(self) -> io::Result<()> {
        let script = ([(header::CONTENT_TYPE, "text/javascript; charset=utf-8")], include_str!("ui/page.js"));
        let router = Router::new()
            .route("/", get(runs::all))
            .route("/search", get(runs::search))
            .route("/runs/{run}", get(runs::one))
            .route("/runs/{run}/export", get(runs::export))
            .route("/runs/{run}/answer", post(actions::answer))
            .route("/runs/{run}/raise", post(actions::raise))
            .route("/runs/{run}/resume", post(actions::resume))
            .route("/runs/{run}/say", post(actions::say))
            .route("/runs/{run}/continue", post(actions::follow_up))
            .route("/new", get(apps::new_run).post(actions::start))
            .route("/apps", get(apps::all))
            .layer(middleware::from_fn_with_state(self.site.clone(), on_worker))
            .route("/runs/{run}/stop", post(actions::stop))
            .route("/stop", post(actions::stop_all))
            .route("/page.js", get(script))
            .layer(DefaultBodyLimit::max(FORM_BYTES))
            .layer(middleware::from_fn_with_state(self.site.admission.clone(), admission::guard))
            .with_state(self.site);
        // Updates are small, and would otherwise wait for the last one's acknowledgement.
        axum::serve(self.listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await
    }
}

async fn on_worker(State(site): SiteState, request: Request, next: Next) -> Result<Response, StatusCode> {
    // The query holds the token, and the words of a search.
    log::debug!("{} {}", request.method(), request.uri().path());
    site.settings.worker.spawn(next.run(request)).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}
