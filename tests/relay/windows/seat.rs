//! A Windows program to fill a seat under Wine, or to start relay as an MCP client would. `.ci/live/windows` compiles
//! it on its own.
//!
//! - `seat echo` prints its input, and `seat variables` its environment.
//! - `seat hang ADDRESS DEPTH` starts that many descendants. Each of them and itself connects to the address and
//!   waits, so that a closed connection shows a process that has ended.
//! - `seat client LIMITS PATH PROGRAM...` runs the program with that `PATH` and few other variables, in a job with
//!   these limit flags, which closes when the program has exited.

use std::{env, ffi::c_void, io, net::TcpStream, process::Command, ptr};

/// What the MCP SDK passes on to a server on Windows, and relay's home.
const KEPT: &str = "APPDATA HOMEDRIVE HOMEPATH LOCALAPPDATA PROCESSOR_ARCHITECTURE SYSTEMDRIVE SYSTEMROOT TEMP \
    USERNAME USERPROFILE PROGRAMFILES RELAY_HOME";

unsafe extern "system" {
    fn CreateJobObjectW(attributes: *const c_void, name: *const u16) -> *mut c_void;
    fn SetInformationJobObject(job: *mut c_void, class: i32, information: *const u64, length: u32) -> i32;
    fn AssignProcessToJobObject(job: *mut c_void, process: *mut c_void) -> i32;
    fn GetCurrentProcess() -> *mut c_void;
}

fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["hang", address, depth] => hang(address, depth),
        ["client", limits, path, program, arguments @ ..] => {
            enter_job(limits.parse().map_err(io::Error::other)?);
            let kept = KEPT.split(' ').filter_map(|name| Some((name, env::var_os(name)?)));
            Command::new(program).args(arguments).env_clear().envs(kept).env("PATH", path).status().map(drop)
        }
        ["variables"] => {
            env::vars().for_each(|(name, value)| println!("{}={value}", name.to_uppercase()));
            Ok(())
        }
        _ => io::copy(&mut io::stdin(), &mut io::stdout()).map(drop),
    }
}

fn hang(address: &str, depth: &str) -> io::Result<()> {
    if let Ok(depth @ 1..) = depth.parse::<u8>() {
        Command::new(env::current_exe()?).args(["hang", address, &(depth - 1).to_string()]).spawn()?;
    }
    io::copy(&mut TcpStream::connect(address)?, &mut io::sink()).map(drop)
}

fn enter_job(limits: u64) {
    const EXTENDED_LIMITS: i32 = 9;
    // `JOBOBJECT_EXTENDED_LIMIT_INFORMATION`, in which the flags follow two times.
    let mut information = [0; 18];
    information[2] = limits;
    // SAFETY: the length is that of the array, and the handles stay open.
    unsafe {
        let job = CreateJobObjectW(ptr::null(), ptr::null());
        assert_ne!(SetInformationJobObject(job, EXTENDED_LIMITS, information.as_ptr(), 144), 0);
        assert_ne!(AssignProcessToJobObject(job, GetCurrentProcess()), 0);
    }
}
