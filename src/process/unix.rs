//! A tree is a session. Agents put their shell commands in sessions of their own, so a process also counts
//! when its parent does, or when it has inherited the tree's mark, an environment variable.

mod listing;
mod watchdog;

use std::{
    collections::BTreeSet,
    io,
    process::ExitStatus,
    thread,
    time::{Duration, Instant},
};

use libc::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM, c_int, pid_t};
use tokio::process::Command;

use super::Pipes;

/// The time between SIGTERM and SIGKILL: enough for git to remove its lock files.
const GRACE: Duration = Duration::from_millis(20);

pub(super) struct ProcessTree {
    child: tokio::process::Child,
    started: Instant,
    /// `None` once the tree has ended.
    root: Option<Root>,
}

/// What a tree's processes are recognised by.
#[derive(Clone, Copy)]
struct Root {
    mark: u64,
    /// The program's id, which is also that of its session and its process group.
    leader: Option<pid_t>,
}

impl ProcessTree {
    pub(super) fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        let mut root = Root { mark: getrandom::u64().map_err(io::Error::other)?, leader: None };
        command.env(root.variable(), "1");
        // SAFETY: `setsid` is async-signal-safe, and nothing else runs between fork and exec.
        unsafe {
            command.pre_exec(|| if libc::setsid() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) })
        };

        // The watchdog learns the mark first, so that there is no moment at which the child is unknown to it.
        watchdog::watch(root)?;
        let started = Instant::now();
        let mut child = command.spawn().inspect_err(|_| watchdog::forget(root))?;
        root.leader = child.id().and_then(|id| id.try_into().ok());
        let pipes =
            Pipes { stdin: child.stdin.take(), stdout: child.stdout.take(), stderr: child.stderr.take() };
        let tree = Self { child, started, root: Some(root) };
        watchdog::watch(root)?;
        Ok((tree, pipes))
    }

    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    pub(super) fn end(&mut self) {
        if let Some(root) = self.root.take() {
            root.end(self.started.elapsed());
            watchdog::forget(root);
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.end();
    }
}

/// Ends the trees that a dead relay left behind, given as its watchdog names them.
pub fn end_trees(words: &[String]) {
    words.iter().filter_map(|word| watchdog::parse(word)).for_each(|root| root.end(Duration::MAX));
}

impl Root {
    /// The mark is in the name, so that a tree inside a tree carries both.
    fn variable(self) -> String {
        format!("RELAY_TREE_{}", self.mark)
    }

    fn end(self, age: Duration) {
        let members = self.freeze(BTreeSet::new(), age);
        if !members.is_empty() {
            signal(&members, SIGTERM);
            signal(&members, SIGCONT);
            let asked = Instant::now();
            while asked.elapsed() < GRACE && members.iter().any(|id| listing::is_running(*id)) {
                thread::sleep(Duration::from_millis(1));
            }
            let survivors = members.into_iter().filter(|id| listing::is_running(*id)).collect();
            signal(&self.freeze(survivors, age), SIGKILL);
        }
        // The group is within reach even where processes cannot be listed.
        signal(&self.leader.map(|leader| -leader), SIGKILL);
    }

    /// Suspends `members` and every other process of the tree, so that none can start another unseen.
    fn freeze(self, mut members: BTreeSet<pid_t>, age: Duration) -> BTreeSet<pid_t> {
        signal(&members, SIGSTOP);
        loop {
            let known = members.len();
            for process in listing::since(self.leader, age, &self.variable()) {
                let belongs = process.is_marked
                    || Some(process.session) == self.leader
                    || members.contains(&process.parent);
                if belongs && members.insert(process.id) {
                    signal([&process.id], SIGSTOP);
                }
            }
            if members.len() == known {
                return members;
            }
        }
    }
}

fn signal<'a>(targets: impl IntoIterator<Item = &'a pid_t>, signal: c_int) {
    for target in targets {
        // SAFETY: `kill` touches no memory. It fails only for a process that is gone or is another user's.
        unsafe { libc::kill(*target, signal) };
    }
}
