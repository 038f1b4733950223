//! The kill switch as the operating system sends it.

use super::output;
use crate::{model::Problem, runner::KillSwitch};

/// From now on, a signal that would end the process uses `switch` instead.
pub fn stop_on_signal(switch: &KillSwitch) -> Result<(), Problem> {
    output::stdout::give_up_at(switch);
    macro_rules! listen {
        ($name:literal, $listener:expr) => {
            let mut listener =
                $listener.map_err(|error| Problem::new(format!("cannot listen for {}: {error}", $name)))?;
            let switch = switch.clone();
            tokio::spawn(async move {
                while listener.recv().await.is_some() {
                    switch.stop($name);
                }
            });
        };
    }
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        listen!("Ctrl-C", signal(SignalKind::interrupt()));
        listen!("SIGTERM", signal(SignalKind::terminate()));
        if !is_hangup_ignored() {
            listen!("SIGHUP", signal(SignalKind::hangup()));
        }
    }
    #[cfg(windows)]
    {
        use tokio::signal::windows;
        listen!("Ctrl-C", windows::ctrl_c());
        listen!("Ctrl-Break", windows::ctrl_break());
        listen!("the closing of the console", windows::ctrl_close());
        listen!("a shutdown", windows::ctrl_shutdown());
    }
    Ok(())
}

/// Whether relay was started by `nohup`.
#[cfg(unix)]
fn is_hangup_ignored() -> bool {
    // SAFETY: an all-zero `sigaction` is valid, and with no new action the call only reads the present one.
    unsafe {
        let mut action = std::mem::zeroed::<libc::sigaction>();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
