//! The person's login session: whether its screen is locked, and keeping its display on.

use windows::{
    Win32::System::{
        Power::{
            ES_CONTINUOUS, ES_DISPLAY_REQUIRED, ES_SYSTEM_REQUIRED, EXECUTION_STATE, SetThreadExecutionState,
        },
        RemoteDesktop::{
            WTS_CURRENT_SESSION, WTS_SESSIONSTATE_LOCK, WTSDisconnected, WTSFreeMemory, WTSINFOEXW,
            WTSQuerySessionInformationW, WTSSessionInfoEx,
        },
    },
    core::PWSTR,
};

/// Keeps the display on and the machine awake until it is dropped, which must be on the same thread.
///
/// Chromium counts its windows as hidden while the display is off, and freezes their trees.
pub struct Awake(EXECUTION_STATE);

impl Awake {
    pub fn keep() -> Self {
        // SAFETY: it takes no pointer.
        Self(unsafe { SetThreadExecutionState(ES_CONTINUOUS | ES_DISPLAY_REQUIRED | ES_SYSTEM_REQUIRED) })
    }
}

impl Drop for Awake {
    fn drop(&mut self) {
        // SAFETY: it takes no pointer.
        unsafe { SetThreadExecutionState(ES_CONTINUOUS | self.0) };
    }
}

/// Also true once the Remote Desktop window that showed the session has been closed.
pub fn is_locked() -> bool {
    let (mut buffer, mut length) = (PWSTR::null(), 0);
    // SAFETY: on success the buffer is ours to free, and it is read only if it is as long as the structure.
    unsafe {
        if WTSQuerySessionInformationW(
            None,
            WTS_CURRENT_SESSION,
            WTSSessionInfoEx,
            &raw mut buffer,
            &raw mut length,
        )
        .is_err()
        {
            return false;
        }
        let is_whole = length as usize >= size_of::<WTSINFOEXW>();
        let session = is_whole.then(|| buffer.0.cast::<WTSINFOEXW>().read_unaligned().Data.WTSInfoExLevel1);
        WTSFreeMemory(buffer.0.cast());
        session.is_some_and(|session| {
            session.SessionFlags == WTS_SESSIONSTATE_LOCK.cast_signed()
                || session.SessionState == WTSDisconnected
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_display_is_required_until_the_last_guard_goes() {
        let is_required = || Awake::keep().0.contains(ES_DISPLAY_REQUIRED);
        // SAFETY: it takes no pointer.
        unsafe { SetThreadExecutionState(ES_CONTINUOUS) };
        let awake = Awake::keep();
        assert!(is_required() && is_required());
        drop(awake);
        assert!(!is_required());
    }
}
