//! When the machine lets relay down: a clear message, no panic, and no prompt sent unrecorded.

mod nothing_lost;

use crate::{harness::Sandbox, model_server::ModelServer};

const TURNS: &str = r#"for i in 0..10 { a.respond("x"); b.respond("y"); }"#;

/// From now on, the process can write to no file beyond `bytes`.
#[cfg(target_os = "linux")]
pub fn limit_file_size(process: u32, bytes: u64) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
    // SAFETY: `limit` outlives the call. It fails only for a process that has ended.
    unsafe { libc::prlimit(process as i32, libc::RLIMIT_FSIZE, &limit, std::ptr::null_mut()) };
}

#[test]
fn a_corrupt_ledger_is_named_and_left_alone() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).pair(TURNS);
    let garbage = "not a database ".repeat(100);
    let path = sandbox.write(sandbox.home().join("relay.db"), &garbage);
    sandbox.run(&[]).exits(2).says("relay.db").says("corrupt");
    sandbox.relay(&["runs"]).exits(2).says("corrupt");
    assert_eq!((server.calls().len(), sandbox.read(path)), (0, garbage));
}

#[test]
fn a_transcript_folder_that_cannot_be_written_refuses_the_run() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).pair(TURNS);
    sandbox.write("taken", "a file");
    // Not even root can write in /proc.
    for folder in ["taken/x"].into_iter().chain(cfg!(target_os = "linux").then_some("/proc")) {
        let output =
            sandbox.run(&["--out", folder]).exits(2).says("cannot write the transcript").says("--out");
        assert!(!output.stderr.contains("test.rhai:"), "{output:?}");
    }
    assert!(server.calls().is_empty());
}

#[cfg(unix)]
mod unix {
    use std::{os::unix::process::CommandExt, process::Stdio};

    use super::*;
    use crate::{harness::Running, model_server::reply};

    #[test]
    fn closed_output_streams_lose_nothing() {
        let sandbox = Sandbox::new();
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        let mut command = sandbox.command(&["run", "debate", "t", "--rehearse"]);
        let output = command.stdout(closed()).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write to standard output"));
        assert_eq!(sandbox.last()["ending"], "finished");
        assert!(command.stdout(Stdio::null()).stderr(closed()).status().unwrap().success());
    }

    /// A limit on file size fails a write as a full disk does, and needs no privilege.
    #[test]
    fn a_disk_that_fills_up_ends_the_run_with_every_prompt_recorded() {
        for kibibytes in [8, 150, 300, 450, 600, 750] {
            let server = ModelServer::start(|call| reply(format!("{} ", call.number).repeat(20_000)));
            let sandbox = Sandbox::new().served_by(&server).pair(TURNS);
            let mut command = sandbox.command(&["run", "test.rhai"]);
            let limit = libc::rlimit { rlim_cur: kibibytes << 10, rlim_max: kibibytes << 10 };
            // SAFETY: both calls are async-signal-safe.
            unsafe {
                command.pre_exec(move || {
                    libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
                    libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
                    Ok(())
                });
            }
            let output = Running::start(&mut command).wait().says("free disk space");
            assert!(matches!(output.code, Some(1 | 2)) && !output.stderr.contains("panicked"), "{output:?}");
            let recorded = sandbox.last()["turns"].as_array().map_or(0, Vec::len);
            assert!(recorded >= server.calls().len(), "{kibibytes} KiB");
        }
    }
}
