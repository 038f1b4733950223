//! Locks that cover every relay process on a desktop: one for focus and clipboard, and a lease for each window.

use std::{
    env,
    fs::{File, TryLockError},
    path::PathBuf,
    thread,
    time::Duration,
};

use crate::{config::Home, desktop::platform::WindowId, model::Problem};

/// Released when dropped, or when the process ends in any way.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Waits for the sole use of focus and clipboard, until `give_up` says not to.
    pub fn desktop(home: &Home, mut give_up: impl FnMut() -> bool) -> Result<Option<Self>, Problem> {
        loop {
            match Self::take(home, "desktop")? {
                None if !give_up() => thread::sleep(Duration::from_millis(10)),
                lock => return Ok(lock),
            }
        }
    }

    /// `None` if another seat has the window.
    pub fn lease(home: &Home, window: WindowId) -> Result<Option<Self>, Problem> {
        Self::take(home, &format!("window-{}", window.0))
    }

    fn take(home: &Home, name: &str) -> Result<Option<Self>, Problem> {
        // Where the login has a folder of its own, the lock also covers processes with another RELAY_HOME.
        let login = env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).filter(|folder| folder.is_dir());
        let path = login.map_or_else(|| home.lock_path(name), |folder| folder.join("relay-locks").join(name));
        let file = home.file(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(Problem::new(format!("cannot lock {}: {error}", path.display()))
                    .help("set RELAY_HOME to a folder on a local disk"))
            }
        }
    }
}
