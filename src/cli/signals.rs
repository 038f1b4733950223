//! The kill switch as the operating system sends it.

use crate::{model::Problem, runner::KillSwitch};

/// From now on, a signal that would end the process throws `switch` instead.
pub fn stop_on_signal(switch: &KillSwitch) -> Result<(), Problem> {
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
        listen!("SIGHUP", signal(SignalKind::hangup()));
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
