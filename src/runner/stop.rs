//! Both ends of a stop from outside. Neither waits for the ledger or for a lock.

use std::{
    fs::File,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, SystemTime},
};

use super::throttle;
use crate::{
    config::{Config, Home},
    desktop::hotkey::Hotkey,
    engine::KillSwitch,
    ledger::Ledger,
    model::Problem,
    orders::{self, Order, Orders},
};

const LOOK_EVERY: Duration = Duration::from_millis(20);

/// While this lives, `relay stop` and the hotkey throw a switch.
pub struct StopListener {
    pub orders: Orders,
    /// Why the hotkey does not work, if it does not.
    pub no_hotkey: Option<Problem>,
    _hotkey: Option<Hotkey>,
    _held: File,
    /// Dropping it ends the thread.
    watcher: Option<(mpsc::Sender<()>, thread::JoinHandle<()>)>,
}

impl StopListener {
    /// Listens for a process that is no run, such as a server. `what` names it in a few letters.
    pub fn for_process(config: &Config, what: &str, switch: &KillSwitch) -> Result<Self, Problem> {
        Self::start(config, &format!("{what}-{}", std::process::id()), switch, None)
    }

    /// Listens for the run `name`, and takes in any stop of every run since it was `asked_at`.
    pub(super) fn start(
        config: &Config,
        name: &str,
        switch: &KillSwitch,
        asked_at: Option<SystemTime>,
    ) -> Result<Self, Problem> {
        let orders = Orders::of(&config.home, name);
        let (held, (alive, dropped)) = (orders.open()?, mpsc::channel());
        if asked_at.is_some_and(|at| orders::were_all_stopped_since(&config.home, at)) {
            switch.stop("a stop of every run, while this one was getting ready");
        }
        let (watched, watched_switch) = (orders.clone(), switch.clone());
        let watcher = thread::spawn(move || {
            while dropped.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
                watched_switch.obey(&watched);
            }
        });
        let (home, switch) = (config.home.clone(), switch.clone());
        let hotkey = Hotkey::hold(&config.home, &config.safety.stop_hotkey, move || {
            switch.stop("the hotkey");
            // Nothing can be shown from here, and this process has stopped whatever happens.
            let _ = stop(&home, None, Order::Stop);
        });
        let no_hotkey = hotkey.as_ref().err().cloned();
        Ok(Self { orders, no_hotkey, _hotkey: hotkey.ok(), _held: held, watcher: Some((alive, watcher)) })
    }
}

impl Drop for StopListener {
    fn drop(&mut self) {
        // The thread ends first, or it would take the files' going for an order.
        if let Some((alive, watcher)) = self.watcher.take() {
            drop(alive);
            let _ = watcher.join();
        }
        self.orders.close();
    }
}

/// Tells `run`, or with none every run and server, to stop or wrap up. Gives those that were live.
pub fn stop(home: &Home, run: Option<&str>, order: Order) -> Result<Vec<Orders>, Problem> {
    let mut told = Vec::new();
    // Whether it is live is asked first, because it may end at once. One that is only starting is told all the same.
    let mut tell = |all: Vec<Orders>| {
        let given = all.into_iter().map(|each| {
            let (is_live, given) = (each.is_live(), each.give(order));
            if is_live && told.iter().all(|earlier: &Orders| earlier.name != each.name) {
                told.push(each);
            }
            given
        });
        // One failure must not keep the order from the rest.
        given.collect::<Vec<_>>().into_iter().collect::<Result<(), Problem>>()
    };
    let is_kill_switch = run.is_none() && order == Order::Stop;
    if is_kill_switch {
        // First, so that a run which the list below misses sees this.
        orders::note_stop_of_all(home);
    }
    let mut given = tell(run.map_or_else(|| Orders::all(home), |run| Ok(vec![find(home, run)?]))?);
    if is_kill_switch {
        throttle::halt(home);
        // A client may have started another run just before the halt.
        given = given.and(tell(Orders::all(home)?));
    }
    given.map(|()| told)
}

/// The ledger is asked only where the live runs' names do not settle it.
fn find(home: &Home, name: &str) -> Result<Orders, Problem> {
    let (start, mut live) = (name.trim().to_lowercase(), Orders::all(home)?);
    live.retain(|each| {
        each.is_live() && !start.is_empty() && (start == "last" || each.name.starts_with(&start))
    });
    if live.len() == 1 && start != "last" {
        return Ok(live.swap_remove(0));
    }
    match Ledger::open_briefly(home).map(|ledger| ledger.find_run(name)) {
        Ok(Ok(run)) => Ok(Orders::of(home, &run)),
        Ok(Err(problem)) | Err(problem) => live.pop().filter(|_| start == "last").ok_or(problem),
    }
}
