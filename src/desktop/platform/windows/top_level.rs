//! Listing and raising top-level windows.

use std::ffi::c_void;

use windows::{
    Win32::{
        Foundation::{HWND, LPARAM, RECT, WPARAM},
        Graphics::Dwm::{
            DWM_CLOAKED_SHELL, DWMWA_CLOAKED, DWMWA_EXTENDED_FRAME_BOUNDS, DWMWINDOWATTRIBUTE,
            DwmGetWindowAttribute,
        },
        System::DataExchange::GetClipboardOwner,
        UI::WindowsAndMessaging::{
            EnumChildWindows, EnumWindows, GA_ROOT, GUI_INMENUMODE, GUITHREADINFO, GW_OWNER, GWL_EXSTYLE,
            GetAncestor, GetClassNameW, GetForegroundWindow, GetGUIThreadInfo, GetWindow, GetWindowLongW,
            GetWindowRect, GetWindowTextW, GetWindowThreadProcessId, HWND_NOTOPMOST, HWND_TOP, HWND_TOPMOST,
            IsHungAppWindow, IsIconic, IsWindow, IsWindowVisible, SMTO_ABORTIFHUNG, SW_RESTORE,
            SWP_ASYNCWINDOWPOS, SWP_NOACTIVATE, SWP_NOMOVE, SWP_NOSIZE, SendMessageTimeoutW,
            SetForegroundWindow, SetWindowPos, ShowWindowAsync, WINDOW_EX_STYLE, WM_GETOBJECT,
            WS_EX_APPWINDOW, WS_EX_LAYERED, WS_EX_NOACTIVATE, WS_EX_TOOLWINDOW, WS_EX_TOPMOST,
            WS_EX_TRANSPARENT,
        },
    },
    core::BOOL,
};

use super::{Rect, Window, WindowError, WindowId, WindowResult, no_desktop, process};

pub fn handle(window: WindowId) -> HWND {
    HWND(window.0 as *mut c_void)
}

fn id(window: HWND) -> WindowId {
    WindowId(window.0 as u64)
}

/// Frontmost first.
pub fn list() -> WindowResult<Vec<Window>> {
    let mut all: Vec<HWND> = Vec::new();
    // SAFETY: `all` is the list that `collect` expects, and outlives the call.
    unsafe { EnumWindows(Some(collect), LPARAM(&raw mut all as isize)) }
        .map_err(|error| no_desktop("list the windows", error))?;
    Ok(all.into_iter().filter_map(describe).collect())
}

/// # Safety
/// `list` points to a `Vec<HWND>` that nothing else is using.
unsafe extern "system" fn collect(window: HWND, list: LPARAM) -> BOOL {
    // SAFETY: as the caller promised.
    unsafe { &mut *(list.0 as *mut Vec<HWND>) }.push(window);
    true.into()
}

/// `None` for a window that the person cannot see or reach.
fn describe(window: HWND) -> Option<Window> {
    let (mut pid, mut frame) = (0, RECT::default());
    // SAFETY: these calls fail harmlessly on a stale handle, and write only to the two locals.
    let (style, owned, iconic) = unsafe {
        IsWindowVisible(window).as_bool().then_some(())?;
        GetWindowThreadProcessId(window, Some(&raw mut pid));
        GetWindowRect(window, &raw mut frame).ok()?;
        let style = WINDOW_EX_STYLE(GetWindowLongW(window, GWL_EXSTYLE).cast_unsigned());
        (style, GetWindow(window, GW_OWNER).is_ok(), IsIconic(window).as_bool())
    };
    // The shell cloaks the windows of other virtual desktops. An app cloaks its own to hide them.
    let cloaked = composed::<u32>(window, DWMWA_CLOAKED).unwrap_or(0);
    // Game and recording overlays lie over the whole screen, yet clicks and sight pass through them.
    if cloaked & !DWM_CLOAKED_SHELL != 0 || style.contains(WS_EX_LAYERED | WS_EX_TRANSPARENT) {
        return None;
    }
    let RECT { left, top, right, bottom } = composed(window, DWMWA_EXTENDED_FRAME_BOUNDS).unwrap_or(frame);
    let auxiliary = owned || style.contains(WS_EX_TOOLWINDOW) || style.contains(WS_EX_NOACTIVATE);
    Some(Window {
        id: id(window),
        // SAFETY: it writes within the buffer. It does not wait for another process's window.
        title: text(|buffer| unsafe { GetWindowTextW(window, buffer) }),
        pid,
        path: process::path(pid).unwrap_or_default(),
        bounds: Rect { left, top, right, bottom },
        minimised: iconic || cloaked != 0,
        overlay: auxiliary && !style.contains(WS_EX_APPWINDOW),
        elevated: process::outranks_relay(pid),
        ..Window::default()
    })
}

/// What the compositor knows of a window. `T` is the plain integer or rectangle that the attribute has.
fn composed<T: Copy + Default>(window: HWND, attribute: DWMWINDOWATTRIBUTE) -> Option<T> {
    let mut value = T::default();
    // SAFETY: it writes at most the size that it is given.
    unsafe { DwmGetWindowAttribute(window, attribute, (&raw mut value).cast(), size_of::<T>() as u32) }
        .ok()?;
    Some(value)
}

fn text(read: impl FnOnce(&mut [u16]) -> i32) -> String {
    let mut buffer = [0; 1024];
    let length = usize::try_from(read(&mut buffer)).unwrap_or(0);
    String::from_utf16_lossy(&buffer[..length])
}

/// The foreground window, provided that key presses would reach its contents. They would not while one of its
/// menus is open, or when it has been raised without being given the keyboard.
pub fn focused() -> Option<WindowId> {
    let mut thread = GUITHREADINFO { cbSize: size_of::<GUITHREADINFO>() as u32, ..Default::default() };
    // SAFETY: the structure states its size, and the other calls fail harmlessly on a null or stale handle.
    unsafe {
        let front = GetForegroundWindow();
        GetGUIThreadInfo(0, &raw mut thread).ok()?;
        let has_keyboard = !front.is_invalid() && GetAncestor(thread.hwndFocus, GA_ROOT) == front;
        (has_keyboard && !thread.flags.contains(GUI_INMENUMODE) && !IsIconic(front).as_bool())
            .then(|| id(front))
    }
}

pub fn foreground() -> Option<WindowId> {
    // SAFETY: it takes no argument.
    Some(unsafe { GetForegroundWindow() }).filter(|window| !window.is_invalid()).map(id)
}

pub fn has_open_menu() -> bool {
    let mut thread = GUITHREADINFO { cbSize: size_of::<GUITHREADINFO>() as u32, ..Default::default() };
    // SAFETY: the structure states its size.
    unsafe { GetGUIThreadInfo(0, &raw mut thread) }.is_ok() && thread.flags.contains(GUI_INMENUMODE)
}

/// The process that last wrote to the clipboard.
pub fn clipboard_owner() -> Option<u32> {
    let mut pid = 0;
    // SAFETY: it writes only to `pid`.
    unsafe { GetWindowThreadProcessId(GetClipboardOwner().ok()?, Some(&raw mut pid)) };
    Some(pid)
}

/// Fails at once for a window that is closed or hung, where any other call would wait.
pub fn responding(window: WindowId) -> WindowResult<()> {
    // SAFETY: both accept any handle.
    match unsafe { (IsWindow(Some(handle(window))).as_bool(), IsHungAppWindow(handle(window)).as_bool()) } {
        (false, _) => Err(WindowError::Gone),
        (_, true) => Err(WindowError::Hung),
        _ => Ok(()),
    }
}

pub fn restore(window: WindowId) -> WindowResult<()> {
    responding(window)?;
    // Restoring a window that is not minimised would undo its being maximised.
    // SAFETY: both accept any handle.
    unsafe {
        if IsIconic(handle(window)).as_bool() {
            let _ = ShowWindowAsync(handle(window), SW_RESTORE);
        }
    }
    Ok(())
}

/// Whether Windows agreed. Attaching to the foreground thread's input would force it, but would also hang relay
/// whenever that thread hangs.
pub fn bring_forward(window: WindowId) -> bool {
    // SAFETY: it accepts any handle.
    let agreed = unsafe { SetForegroundWindow(handle(window)) }.as_bool();
    // A window that had the focus already is not raised by that.
    place(window, HWND_TOP);
    agreed
}

/// Keeps the window in sight while `action` gives the focus to another, which always raises that one.
pub fn keeping_on_top(window: WindowId, action: impl FnOnce()) {
    // SAFETY: it accepts any handle.
    let style = WINDOW_EX_STYLE(unsafe { GetWindowLongW(handle(window), GWL_EXSTYLE) }.cast_unsigned());
    place(window, HWND_TOPMOST);
    action();
    if !style.contains(WS_EX_TOPMOST) {
        place(window, HWND_NOTOPMOST);
    }
}

/// Changes the stacking order only, and does not wait for an app that may be hung.
fn place(window: WindowId, layer: HWND) {
    let only_order = SWP_NOMOVE | SWP_NOSIZE | SWP_NOACTIVATE | SWP_ASYNCWINDOWPOS;
    // SAFETY: it accepts any handle.
    let _ = unsafe { SetWindowPos(handle(window), Some(layer), 0, 0, 0, 0, only_order) };
}

/// Tells each Chromium page in the window that an assistive program is present, and returns the pages' windows.
pub fn greet_chromium(window: WindowId) -> Vec<WindowId> {
    /// Chromium takes a request for this object as the mark of a screen reader.
    const SCREEN_READER_OBJECT: LPARAM = LPARAM(1);
    let mut pages: Vec<HWND> = Vec::new();
    // SAFETY: `pages` is the list that `collect` expects, and outlives the call.
    let _ = unsafe { EnumChildWindows(Some(handle(window)), Some(collect), LPARAM(&raw mut pages as isize)) };
    // SAFETY: it writes within the buffer.
    let class = |page: HWND| text(|buffer| unsafe { GetClassNameW(page, buffer) });
    pages.retain(|page| class(*page) == "Chrome_RenderWidgetHostHWND");
    for page in &pages {
        // SAFETY: the message carries no pointer.
        unsafe {
            SendMessageTimeoutW(
                *page,
                WM_GETOBJECT,
                WPARAM(0),
                SCREEN_READER_OBJECT,
                SMTO_ABORTIFHUNG,
                1000,
                None,
            )
        };
    }
    pages.into_iter().map(id).collect()
}
