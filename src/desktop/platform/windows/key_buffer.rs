//! Holding the person's keys back with a low-level hook, and delivering them afterwards.
//!
//! The keys stay in memory for that moment only. The hook exists only while relay has the focus.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use windows::Win32::{
    Foundation::{LPARAM, LRESULT, WPARAM},
    UI::{
        Input::KeyboardAndMouse::{
            KEYBDINPUT, KEYEVENTF_EXTENDEDKEY, KEYEVENTF_KEYUP, KEYEVENTF_UNICODE, VIRTUAL_KEY, VK_PACKET,
        },
        WindowsAndMessaging::{
            CallNextHookEx, HC_ACTION, HHOOK, KBDLLHOOKSTRUCT, LLKHF_EXTENDED, LLKHF_UP, SetWindowsHookExW,
            UnhookWindowsHookEx, WH_KEYBOARD_LL,
        },
    },
};

use super::{
    HeldKeys, WindowId, WindowResult,
    input::{self, SENT_BY_RELAY},
    no_desktop, own_input, pump_messages, top_level,
};

thread_local! {
    /// The callback has no argument of ours, and runs on the thread that set the hook.
    static KEYS: RefCell<Vec<KEYBDINPUT>> = RefCell::default();
}

pub struct KeyBuffer {
    hook: HHOOK,
    theirs: Option<WindowId>,
    /// The focus could not be returned, so the keys would reach the wrong window.
    is_stranded: bool,
}

impl KeyBuffer {
    pub fn take() -> WindowResult<Option<Self>> {
        if input::modifier_held() || top_level::has_open_menu() {
            return Ok(None);
        }
        // SAFETY: the callback has the required signature, and a low-level hook needs no module.
        let hook = unsafe { SetWindowsHookExW(WH_KEYBOARD_LL, Some(hold), None, 0) }
            .map_err(|error| no_desktop("hold back the keyboard", error))?;
        Ok(Some(Self { hook, theirs: top_level::foreground(), is_stranded: false }))
    }
}

impl HeldKeys for KeyBuffer {
    fn wait(&mut self, span: Duration) {
        pump_messages(span);
    }

    fn return_focus(&mut self) {
        let (Some(theirs), Some(ours)) = (self.theirs, top_level::foreground()) else { return };
        if theirs == ours {
            return;
        }
        top_level::keeping_on_top(ours, || {
            if !top_level::bring_forward(theirs) {
                input::claim_last_input();
                top_level::bring_forward(theirs);
            }
            let start = Instant::now();
            while top_level::focused() != Some(theirs) && start.elapsed() < Duration::from_secs(1) {
                pump_messages(Duration::from_millis(2));
            }
        });
        self.is_stranded = top_level::foreground() == Some(ours);
    }
}

impl Drop for KeyBuffer {
    fn drop(&mut self) {
        // The hook stays until none is left, so that a new key cannot overtake them.
        while let keys @ [_, ..] = &KEYS.take()[..] {
            if !self.is_stranded {
                input::replay(keys);
            }
            pump_messages(Duration::ZERO);
        }
        // SAFETY: this thread set the hook.
        let _ = unsafe { UnhookWindowsHookEx(self.hook) };
    }
}

/// # Safety
/// With `HC_ACTION`, `event` points to a `KBDLLHOOKSTRUCT`.
unsafe extern "system" fn hold(code: i32, message: WPARAM, event: LPARAM) -> LRESULT {
    // SAFETY: as the caller promised.
    let key = (code == HC_ACTION as i32).then(|| unsafe { *(event.0 as *const KBDLLHOOKSTRUCT) });
    let Some(key) = key.filter(|key| key.dwExtraInfo != SENT_BY_RELAY) else {
        // SAFETY: the arguments are passed on as they came.
        return unsafe { CallNextHookEx(None, code, message, event) };
    };
    let (virtual_key, scan) = (VIRTUAL_KEY(key.vkCode as u16), key.scanCode as u16);
    let mut input =
        KEYBDINPUT { wVk: virtual_key, wScan: scan, dwExtraInfo: SENT_BY_RELAY, ..Default::default() };
    if key.flags.contains(LLKHF_UP) {
        input.dwFlags |= KEYEVENTF_KEYUP;
    }
    if key.flags.contains(LLKHF_EXTENDED) {
        input.dwFlags |= KEYEVENTF_EXTENDEDKEY;
    }
    // The touch keyboard sends a character in place of the scan code.
    if virtual_key == VK_PACKET {
        (input.wVk, input.dwFlags) = (VIRTUAL_KEY(0), input.dwFlags | KEYEVENTF_UNICODE);
    }
    KEYS.with_borrow_mut(|keys| keys.push(input));
    own_input::note(false);
    LRESULT(1)
}
