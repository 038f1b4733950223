use std::{fs, path::PathBuf, time::Duration};

use crate::{
    config::Home,
    runner::{self, KillSwitch},
};

/// How often an idle server looks for `relay stop`.
const STOP_POLL: Duration = Duration::from_millis(100);

/// Stops a server at a `relay stop` that names no run.
#[derive(Clone)]
pub struct StopWatch {
    pub switch: KillSwitch,
    file: PathBuf,
    before: Option<Vec<u8>>,
}

impl StopWatch {
    pub fn start(home: &Home, switch: KillSwitch) -> Self {
        let file = runner::stop_all_file(home);
        let watch = Self { switch, before: fs::read(&file).ok(), file };
        let polled = watch.clone();
        tokio::spawn(async move {
            while !polled.is_stopped() {
                tokio::time::sleep(STOP_POLL).await;
            }
        });
        watch
    }

    pub fn is_stopped(&self) -> bool {
        if fs::read(&self.file).ok() != self.before {
            self.switch.stop("`relay stop`");
        }
        self.switch.stopped_by().is_some()
    }
}
