//! Locks that cover every relay process on a desktop: one for focus and clipboard, and a lease for each window.
//!
//! The desktop itself holds them, not a file. So no variable or folder can make two processes miss each other.

use std::{thread, time::Duration};

use self::held::SystemLock;
use super::WindowId;
use crate::model::Problem;

/// Released when dropped, or when the process ends in any way.
pub struct Lock {
    _held: SystemLock,
}

impl Lock {
    /// Waits for the sole use of focus and clipboard, until `give_up` says not to.
    pub fn desktop(mut give_up: impl FnMut() -> bool) -> Result<Option<Self>, Problem> {
        loop {
            match Self::take("desktop")? {
                None if !give_up() => thread::sleep(Duration::from_millis(10)),
                lock => return Ok(lock),
            }
        }
    }

    /// `None` if another seat has the window.
    pub fn lease(window: WindowId) -> Result<Option<Self>, Problem> {
        Self::take(&format!("window-{}", window.0))
    }

    fn take(name: &str) -> Result<Option<Self>, Problem> {
        let held = SystemLock::take(&format!("relay-lock-{name}")).map_err(|error| {
            Problem::new(format!("cannot lock the desktop: {error}"))
                .help("run relay in your own desktop session")
        })?;
        Ok(held.map(|_held| Self { _held }))
    }
}

/// An X11 selection, which the server takes from a client that disconnects.
#[cfg(target_os = "linux")]
mod held {
    use std::error::Error;

    use x11rb::{CURRENT_TIME, NONE, protocol::xproto::ConnectionExt, rust_connection::RustConnection};

    pub struct SystemLock {
        connection: RustConnection,
        window: u32,
    }

    impl SystemLock {
        pub fn take(name: &str) -> Result<Option<Self>, Box<dyn Error + Send + Sync>> {
            let (connection, window) = crate::desktop::platform::linux::hidden_window()?;
            let selection = connection.intern_atom(false, name.as_bytes())?.reply()?.atom;
            // No other client runs between the look and the taking.
            connection.grab_server()?;
            let is_free = connection.get_selection_owner(selection)?.reply()?.owner == NONE;
            if is_free {
                connection.set_selection_owner(window, selection, CURRENT_TIME)?;
            }
            connection.ungrab_server()?.check()?;
            Ok(is_free.then(|| Self { connection, window }))
        }
    }

    impl Drop for SystemLock {
        fn drop(&mut self) {
            // Disconnecting frees it too, but the next taker could be quicker than the server is to notice.
            let _ = self.connection.destroy_window(self.window).map(|request| request.check());
        }
    }
}

/// A named object of the login session, which exists for as long as a process has it open.
#[cfg(windows)]
mod held {
    use std::os::windows::io::{FromRawHandle, OwnedHandle};

    use windows::{
        Win32::{
            Foundation::{E_ACCESSDENIED, ERROR_ALREADY_EXISTS, GetLastError},
            System::Threading::CreateMutexW,
        },
        core::{HSTRING, Result},
    };

    pub struct SystemLock {
        _handle: OwnedHandle,
    }

    impl SystemLock {
        pub fn take(name: &str) -> Result<Option<Self>> {
            let name = HSTRING::from(format!(r"Local\{name}"));
            // SAFETY: the name outlives the call, and nothing else owns the new handle.
            unsafe {
                let handle = match CreateMutexW(None, false, &name) {
                    // A relay that runs as administrator has it.
                    Err(error) if error.code() == E_ACCESSDENIED => return Ok(None),
                    handle => handle?,
                };
                let is_new = GetLastError() != ERROR_ALREADY_EXISTS;
                Ok(is_new.then_some(Self { _handle: OwnedHandle::from_raw_handle(handle.0) }))
            }
        }
    }
}

/// Where relay drives no window, there is no paste or copy to wait for.
#[cfg(not(any(target_os = "linux", windows)))]
mod held {
    pub struct SystemLock;

    impl SystemLock {
        pub fn take(_name: &str) -> Result<Option<Self>, std::convert::Infallible> {
            Ok(Some(Self))
        }
    }
}
