//! The keyboard and the pointer.

use std::{io, time::Duration};

use windows::Win32::{
    Foundation::POINT,
    System::SystemInformation::GetTickCount,
    UI::{
        Input::KeyboardAndMouse::{
            GetAsyncKeyState, GetLastInputInfo, INPUT, INPUT_0, INPUT_KEYBOARD, INPUT_MOUSE,
            KEYBD_EVENT_FLAGS, KEYBDINPUT, KEYEVENTF_KEYUP, LASTINPUTINFO, MAPVK_VK_TO_VSC, MapVirtualKeyW,
            SendInput, VIRTUAL_KEY, VK_A, VK_BACK, VK_CONTROL, VK_LWIN, VK_MENU, VK_RETURN, VK_RWIN,
            VK_SHIFT, VK_V,
        },
        WindowsAndMessaging::{GetCursorPos, SetCursorPos},
    },
};

use super::{Key, Point, WindowError, WindowResult, no_desktop, own_input};

/// Marks the keys that relay sends, which must not be held back with the person's.
pub const SENT_BY_RELAY: usize = 0x7265_6c79;

pub fn modifier_held() -> bool {
    // The sign bit says that the key is down now.
    // SAFETY: it takes no pointer.
    let is_down = |key: VIRTUAL_KEY| unsafe { GetAsyncKeyState(key.0.into()) } < 0;
    [VK_SHIFT, VK_CONTROL, VK_MENU, VK_LWIN, VK_RWIN].into_iter().any(is_down)
}

/// Sends the whole chord in one call, which Windows never interleaves with the person's own typing.
pub fn press(key: Key) -> WindowResult<()> {
    if modifier_held() {
        return Err(WindowError::new("Shift, Ctrl, Alt or the Windows key is held down", "let go of it"));
    }
    let chord: &[VIRTUAL_KEY] = match key {
        Key::Paste => &[VK_CONTROL, VK_V],
        Key::SelectAll => &[VK_CONTROL, VK_A],
        Key::Backspace => &[VK_BACK],
        Key::Enter => &[VK_RETURN],
        Key::CtrlEnter => &[VK_CONTROL, VK_RETURN],
    };
    let downs = chord.iter().map(|key| stroke(*key, KEYBD_EVENT_FLAGS::default()));
    let ups = chord.iter().rev().map(|key| stroke(*key, KEYEVENTF_KEYUP));
    let strokes: Vec<INPUT> = downs.chain(ups).collect();
    let sent = send(&strokes);
    if sent == strokes.len() {
        return Ok(());
    }
    let error = no_desktop("press a key", io::Error::last_os_error());
    if sent > 0 {
        // Ctrl must not stay down.
        send(&strokes[chord.len()..]);
    }
    Err(error)
}

fn stroke(key: VIRTUAL_KEY, flags: KEYBD_EVENT_FLAGS) -> INPUT {
    // Pages read a key's `code` from its scan code.
    // SAFETY: it takes no pointer.
    let scan = unsafe { MapVirtualKeyW(key.0.into(), MAPVK_VK_TO_VSC) } as u16;
    let ki = KEYBDINPUT { wVk: key, wScan: scan, dwFlags: flags, time: 0, dwExtraInfo: SENT_BY_RELAY };
    INPUT { r#type: INPUT_KEYBOARD, Anonymous: INPUT_0 { ki } }
}

fn send(inputs: &[INPUT]) -> usize {
    // SAFETY: the size is that of the slice's elements.
    let sent = unsafe { SendInput(inputs, size_of::<INPUT>() as i32) };
    own_input::note(true);
    sent as usize
}

/// Delivers keys that the person pressed earlier.
pub fn replay(keys: &[KEYBDINPUT]) {
    let inputs = keys.iter().map(|&ki| INPUT { r#type: INPUT_KEYBOARD, Anonymous: INPUT_0 { ki } });
    send(&inputs.collect::<Vec<_>>());
    own_input::note(false);
}

/// Sends a mouse event that neither moves nor clicks. The better-known tap on Alt would be a key press in a
/// window that relay has not confirmed.
pub fn claim_last_input() {
    send(&[INPUT { r#type: INPUT_MOUSE, ..Default::default() }]);
}

pub fn move_pointer(to: Point) -> WindowResult<Point> {
    let mut from = POINT::default();
    // SAFETY: it writes only to `from`.
    unsafe { GetCursorPos(&raw mut from).and_then(|()| SetCursorPos(to.x, to.y)) }
        .map_err(|error| no_desktop("move the pointer", error))?;
    own_input::note(true);
    Ok(Point { x: from.x, y: from.y })
}

pub fn idle() -> WindowResult<Duration> {
    let mut last = LASTINPUTINFO { cbSize: size_of::<LASTINPUTINFO>() as u32, dwTime: 0 };
    // SAFETY: the structure states its size.
    let now = unsafe { GetLastInputInfo(&raw mut last).ok().map(|()| GetTickCount()) };
    let now = now.map_err(|error| no_desktop("see the keyboard", error))?;
    // The count wraps after 49 days, and a program's input may carry a time slightly ahead of it.
    let milliseconds = now.wrapping_sub(last.dwTime).cast_signed();
    Ok(Duration::from_millis(u64::try_from(milliseconds).unwrap_or(0)))
}
