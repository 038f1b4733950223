//! Processes on Windows. A tree is a job object: nothing can leave it, and Windows ends it when relay's handle closes.

use std::{env, io, process::ExitStatus, sync::Once};

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::process::Command;
use windows::Win32::System::{
    JobObjects::IsProcessInJob,
    Threading::{CREATE_NO_WINDOW, GetCurrentProcess},
};

use super::Pipes;

/// Puts back the system's own variables, of which MCP clients pass on only a few. Without `PATHEXT` no program is
/// found by its name, and without `ProgramData` ssh exits in silence. The person's own variables stay away.
pub(super) fn complete_environment() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let given = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let drive = given("SystemDrive").unwrap_or("C:".into());
        let root = given("SystemRoot").unwrap_or(format!(r"{drive}\Windows"));
        let usual = [
            ("PATHEXT", ".COM;.EXE;.BAT;.CMD".into()),
            ("ComSpec", format!(r"{root}\System32\cmd.exe")),
            ("SystemRoot", root.clone()),
            ("windir", root),
            ("ProgramData", format!(r"{drive}\ProgramData")),
            ("ALLUSERSPROFILE", format!(r"{drive}\ProgramData")),
            ("ProgramFiles", format!(r"{drive}\Program Files")),
            ("ProgramFiles(x86)", format!(r"{drive}\Program Files (x86)")),
        ];
        for (name, value) in usual {
            // A PowerShell that was given no `PATHEXT` passes on `.CPL`.
            if given(name).is_none_or(|given| name == "PATHEXT" && given.eq_ignore_ascii_case(".CPL")) {
                // SAFETY: Windows locks the environment itself.
                unsafe { env::set_var(name, value) };
            }
        }
    });
}

/// Whether this process is in a job, which whoever made it can end, or have ended when it exits.
pub fn is_in_job() -> bool {
    let mut is_in_job = false.into();
    // SAFETY: it writes only to `is_in_job`.
    unsafe { IsProcessInJob(GetCurrentProcess(), None, &raw mut is_in_job) }.is_ok() && is_in_job.as_bool()
}

pub(super) struct ProcessTree(Box<dyn ChildWrapper>);

impl ProcessTree {
    pub(super) fn spawn(command: Command) -> io::Result<(Self, Pipes)> {
        let mut child = CommandWrap::from(command)
            .wrap(CreationFlags(CREATE_NO_WINDOW.0))
            .wrap(KillOnDrop)
            .wrap(JobObject)
            .spawn()?;
        let pipes = Pipes {
            stdin: child.stdin().take(),
            stdout: child.stdout().take(),
            stderr: child.stderr().take(),
        };
        Ok((Self(child), pipes))
    }

    /// Waits for the program alone; the job's own `wait` would wait for all that it left behind.
    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }

    pub(super) fn end(&mut self) {
        let _ = self.0.start_kill();
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.end();
    }
}
