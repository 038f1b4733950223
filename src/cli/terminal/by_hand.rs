//! Handing a turn to the person, and watching the clipboard for the reply that they copy.

use crate::{
    cli::output::{bold, dim, say_styled},
    desktop::platform::clipboard::Clipboard,
    model::{Request, text},
};

/// The clipboard, while a reply may be copied to it.
pub struct ClipboardWatch {
    clipboard: Clipboard,
    /// What was there when the person was asked, which is never offered.
    before: Option<String>,
    /// What the person has copied since.
    pub offer: Option<String>,
}

impl ClipboardWatch {
    fn new(prompt: Option<&str>) -> Option<Self> {
        let mut watch = Self { clipboard: Clipboard::open().ok()?, before: None, offer: None };
        watch.before = match prompt {
            Some(prompt) => watch.clipboard.put(prompt).map(|()| Some(prompt.replace("\r\n", "\n"))).ok()?,
            None => watch.copied(),
        };
        Some(watch)
    }

    pub fn look(&mut self) {
        self.offer =
            self.copied().filter(|text| Some(text) != self.before.as_ref() && !text.trim().is_empty());
    }

    fn copied(&mut self) -> Option<String> {
        self.clipboard.text().map(|text| text.replace("\r\n", "\n"))
    }
}

/// Puts the prompt where the person can take it, and tells them which step is theirs.
pub fn hand_over(request: &Request) -> Option<ClipboardWatch> {
    let watch = ClipboardWatch::new(request.prompt.as_deref());
    if let Some(prompt) = &request.prompt {
        let rule = |title: &str| dim(&format!("──────── {title} ────────"));
        say_styled(&format!("\n{}\n{}\n{}", rule("prompt"), text::printable(prompt), rule("end of prompt")));
    }
    let seat = request.seat.as_deref().unwrap_or_default();
    say_styled(&bold(&format!("▶ Over to you for `{seat}`: {}", request.question.replace('\n', "\n  "))));
    say_styled(match (&request.prompt, &watch) {
        (Some(_), Some(_)) => "The prompt is on the clipboard. Paste it into the app, then copy the answer.",
        (Some(_), None) => "Give the prompt above to the app. Paste its answer here, then press Ctrl-D.",
        (None, Some(_)) => "Copy the app's whole answer.",
        (None, None) => "Paste the app's whole answer here, then press Ctrl-D.",
    });
    say_styled("To type the reply yourself, press Enter first.");
    watch
}
