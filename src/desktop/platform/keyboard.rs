//! Holding back the person's keys while relay has the focus, so that they arrive where they were meant to.

use std::{
    sync::mpsc::{self, Sender, TryRecvError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crate::desktop::{WindowError, WindowResult};

/// After this long the person gets the focus and their keys back, even if relay is stuck in a call to a hung app.
const LIMIT: Duration = Duration::from_secs(3);

/// An operating system's way to hold keys back. Dropping it lets them through to the window that has the focus then.
pub trait HeldKeys {
    fn wait(&mut self, span: Duration);

    /// Gives the focus to the window that had it at the start, without raising that window where possible.
    fn return_focus(&mut self);
}

/// Holds the person's keys back until it is dropped, on a thread that no app can block.
pub struct KeyboardLoan {
    start: Instant,
    /// Takes whether to return the focus.
    end: Sender<bool>,
    thread: Option<JoinHandle<()>>,
}

impl KeyboardLoan {
    /// `None` if `hold` finds the keyboard busy.
    pub fn start<K: HeldKeys + 'static>(hold: fn() -> WindowResult<Option<K>>) -> WindowResult<Option<Self>> {
        let (start, (end, ended), (report, reported)) = (Instant::now(), mpsc::channel(), mpsc::channel());
        let thread = thread::spawn(move || {
            let keys = hold();
            let _ = report.send(keys.as_ref().map(Option::is_some).map_err(Clone::clone));
            let Ok(Some(mut keys)) = keys else { return };
            loop {
                match ended.try_recv() {
                    Err(TryRecvError::Empty) if start.elapsed() < LIMIT => {
                        keys.wait(Duration::from_millis(2))
                    }
                    Ok(false) => return,
                    _ => return keys.return_focus(),
                }
            }
        });
        let is_held = reported.recv().map_err(|_| WindowError::Gone)??;
        Ok(is_held.then(|| Self { start, end, thread: Some(thread) }))
    }

    pub fn age(&self) -> Duration {
        self.start.elapsed()
    }

    /// Whether there is still time to press a key.
    pub fn is_fresh(&self) -> bool {
        self.age() < LIMIT * 2 / 3
    }

    /// Ends the loan, and leaves the focus where it is now.
    pub fn leave_focus(self) {
        let _ = self.end.send(false);
    }
}

impl Drop for KeyboardLoan {
    fn drop(&mut self) {
        // Both fail only if the thread has ended, and with it the loan.
        let _ = self.end.send(true);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    static RETURNED: AtomicBool = AtomicBool::new(false);

    impl HeldKeys for () {
        fn wait(&mut self, span: Duration) {
            thread::sleep(span);
        }

        fn return_focus(&mut self) {
            RETURNED.store(true, Ordering::Relaxed);
        }
    }

    #[test]
    fn a_loan_that_relay_never_ends_ends_by_itself() {
        let mut loan = KeyboardLoan::start(|| Ok(Some(()))).unwrap().unwrap();
        loan.thread.take().unwrap().join().unwrap();
        assert!(RETURNED.load(Ordering::Relaxed) && !loan.is_fresh());
    }
}
