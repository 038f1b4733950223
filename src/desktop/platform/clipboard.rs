//! The clipboard, borrowed from the person and given back.

#[cfg_attr(target_os = "linux", path = "clipboard/x11.rs")]
#[cfg_attr(not(target_os = "linux"), path = "clipboard/native.rs")]
mod system;

use std::time::{Duration, Instant};

use self::system::{ClipboardContent, SystemClipboard};
use super::lock::Lock;
use crate::model::Problem;

/// How long to wait for another relay process to finish a paste or a copy.
const PATIENCE: Duration = Duration::from_secs(3);

/// Puts back what the clipboard held when dropped, unless the person has copied something since.
///
/// Its calls block, briefly as a rule, but for seconds if the app that owns the clipboard hangs.
pub struct Clipboard {
    system: SystemClipboard,
    /// Whether the caller holds the desktop lock throughout. If not, each call takes it.
    is_locked: bool,
    loan: Option<ClipboardLoan>,
}

struct ClipboardLoan {
    theirs: ClipboardContent,
    ours: String,
}

impl Clipboard {
    /// It can be held for any length of time without holding up other relay processes.
    pub fn open() -> Result<Self, Problem> {
        Self::connect(false)
    }

    /// For a caller that keeps the desktop lock until this has been dropped.
    pub(super) fn under_lock() -> Result<Self, Problem> {
        Self::connect(true)
    }

    fn connect(is_locked: bool) -> Result<Self, Problem> {
        let system = SystemClipboard::open()
            .map_err(|error| Problem::new(format!("there is no clipboard: {error}")))?;
        Ok(Self { system, is_locked, loan: None })
    }

    /// Clipboard histories are asked to leave the text out.
    pub fn put(&mut self, text: &str) -> Result<(), Problem> {
        self.put_with_html(text, None)
    }

    pub(super) fn put_with_html(&mut self, text: &str, html: Option<&str>) -> Result<(), Problem> {
        let failed = |cause: &dyn std::fmt::Display| {
            Problem::new(format!("cannot use the clipboard: {cause}")).help("try again in a moment")
        };
        let _lock = self.lock(PATIENCE).ok_or_else(|| failed(&"another relay process is using it"))?;
        let theirs = self.end_loan().unwrap_or_else(|| self.system.save());
        self.loan = Some(ClipboardLoan { theirs, ours: text.into() });
        self.system.put(text, html).map_err(|error| failed(&error))
    }

    /// `None` also while another relay process is using it, whose text is not the person's.
    pub fn text(&mut self) -> Option<String> {
        let _lock = self.lock(Duration::ZERO)?;
        self.system.text()
    }

    /// Counts `text` as put there by relay, which made an app copy it.
    pub(super) fn claim(&mut self, text: &str) {
        if let Some(loan) = &mut self.loan {
            loan.ours = text.into();
        }
    }

    /// What the person had, unless they have replaced relay's text with something newer.
    fn end_loan(&mut self) -> Option<ClipboardContent> {
        let loan = self.loan.take()?;
        self.system.text().filter(|text| text.lines().eq(loan.ours.lines())).map(|_| loan.theirs)
    }

    fn lock(&self, patience: Duration) -> Option<Option<Lock>> {
        let start = Instant::now();
        if self.is_locked {
            return Some(None);
        }
        Lock::desktop(|| start.elapsed() >= patience).ok()?.map(Some)
    }
}

impl Drop for Clipboard {
    fn drop(&mut self) {
        let _lock = self.loan.is_some().then(|| self.lock(PATIENCE));
        if let Some(theirs) = self.end_loan() {
            // Nobody is left to tell, and nothing else could be tried.
            let _ = self.system.restore(theirs);
        }
    }
}

/// To be called first in `main`. On X11 copied content lives only as long as a process offers it, so relay starts
/// itself again to keep what it puts back. In that process this call does so, and never returns.
pub fn keep_if_asked() {
    #[cfg(target_os = "linux")]
    system::keeper::serve_if_asked();
}
