//! The program behind a window, and its rights.

use windows::{
    Win32::{
        Foundation::{E_ACCESSDENIED, HANDLE},
        Security::{GetTokenInformation, TOKEN_ELEVATION, TOKEN_QUERY, TokenElevation},
        Storage::FileSystem::{
            GetFileVersionInfoSizeW, GetFileVersionInfoW, VS_FIXEDFILEINFO, VerQueryValueW,
        },
        System::Threading::{
            OpenProcess, OpenProcessToken, PROCESS_NAME_WIN32, PROCESS_QUERY_LIMITED_INFORMATION,
            QueryFullProcessImageNameW,
        },
    },
    core::{HSTRING, Owned, PWSTR, Result, w},
};

/// The limited right is granted even for an elevated or packaged process.
fn open(pid: u32) -> Result<Owned<HANDLE>> {
    // SAFETY: the handle is new, so it is ours to close.
    unsafe { Ok(Owned::new(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, false, pid)?)) }
}

pub fn path(pid: u32) -> Result<String> {
    let process = open(pid)?;
    let mut buffer = vec![0; 32_768];
    let mut length = buffer.len() as u32;
    // SAFETY: `length` is the buffer's, and the handle is open.
    unsafe {
        QueryFullProcessImageNameW(*process, PROCESS_NAME_WIN32, PWSTR(buffer.as_mut_ptr()), &raw mut length)
    }?;
    Ok(String::from_utf16_lossy(&buffer[..length as usize]))
}

/// The version in a program's file.
pub fn version(path: &str) -> Option<String> {
    let (path, mut fixed, mut length) = (HSTRING::from(path), std::ptr::null_mut(), 0);
    // SAFETY: the block is as long as it is said to be, and `fixed` points into it while it lives.
    let fixed = unsafe {
        let mut block = vec![0u8; GetFileVersionInfoSizeW(&path, None) as usize];
        GetFileVersionInfoW(&path, None, block.len() as u32, block.as_mut_ptr().cast()).ok()?;
        VerQueryValueW(block.as_ptr().cast(), w!("\\"), &raw mut fixed, &raw mut length).ok().ok()?;
        (length as usize >= size_of::<VS_FIXEDFILEINFO>())
            .then(|| fixed.cast::<VS_FIXEDFILEINFO>().read_unaligned())?
    };
    let (high, low) = (fixed.dwFileVersionMS, fixed.dwFileVersionLS);
    Some(format!("{}.{}.{}.{}", high >> 16, high & 0xffff, low >> 16, low & 0xffff))
}

/// Whether the process runs as administrator while relay does not. Windows then drops relay's key presses and
/// reports no error.
pub fn outranks_relay(pid: u32) -> bool {
    let theirs = elevated(pid).unwrap_or_else(|error| error.code() == E_ACCESSDENIED);
    theirs && !elevated(std::process::id()).unwrap_or(false)
}

fn elevated(pid: u32) -> Result<bool> {
    let process = open(pid)?;
    let mut token = Owned::<HANDLE>::default();
    let (mut elevation, mut length) = (TOKEN_ELEVATION::default(), size_of::<TOKEN_ELEVATION>() as u32);
    // SAFETY: the handles are open, and `length` is the size of what is written to.
    unsafe {
        OpenProcessToken(*process, TOKEN_QUERY, &raw mut *token)?;
        GetTokenInformation(
            *token,
            TokenElevation,
            Some((&raw mut elevation).cast()),
            length,
            &raw mut length,
        )?;
    }
    Ok(elevation.TokenIsElevated != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_read_from_a_file_that_has_one() {
        assert_eq!(version("kernel32.dll").unwrap().split('.').count(), 4);
        assert_eq!(version("no such file.exe"), None);
    }

    #[test]
    fn a_process_is_known_by_its_path_and_does_not_outrank_itself() {
        let own = std::process::id();
        assert_eq!(
            std::path::Path::new(&path(own).unwrap()).file_name(),
            std::env::current_exe().unwrap().file_name()
        );
        assert!(elevated(own).is_ok());
        assert!(!outranks_relay(own));
    }
}
