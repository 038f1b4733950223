//! Threads that drive timers, sockets and signals.
//!
//! A command runs on the main thread and may block there: on output, on SQLite, on the clipboard. A run's
//! deadlines and its kill switch are driven by another thread, so they work meanwhile.

use std::thread::{self, JoinHandle};

use tokio::{
    runtime::{Builder, Handle},
    sync::oneshot,
};

use crate::model::Problem;

pub struct RuntimeThread {
    pub handle: Handle,
    /// The thread ends when this is dropped.
    keep_alive: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl RuntimeThread {
    pub fn start() -> Result<Self, Problem> {
        let (keep_alive, dropped) = oneshot::channel();
        let started = Builder::new_current_thread().enable_all().build().and_then(|runtime| {
            let handle = runtime.handle().clone();
            let thread = thread::Builder::new().spawn(move || {
                let _ = runtime.block_on(dropped);
                // A thread that is blocked on a hung app or on standard input must not hold up the exit.
                runtime.shutdown_background();
            })?;
            Ok(Self { handle, keep_alive, thread })
        });
        started.map_err(|error| Problem::new(format!("cannot start: {error}")))
    }
}

/// Does a command's work on this thread, with a [`RuntimeThread`] beside it.
pub fn block_on<T>(work: impl Future<Output = Result<T, Problem>>) -> Result<T, Problem> {
    let RuntimeThread { handle, keep_alive, thread } = RuntimeThread::start()?;
    let result = handle.block_on(Box::pin(work));
    // The tasks that are left are dropped before relay exits, and with them their child processes.
    drop(keep_alive);
    let _ = thread.join();
    result
}
