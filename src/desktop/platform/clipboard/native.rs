//! The clipboard of Windows and macOS, where the system keeps what is copied.

use std::path::PathBuf;

#[cfg(target_os = "macos")]
use arboard::SetExtApple;
#[cfg(windows)]
use arboard::SetExtWindows;
use arboard::{Error, ImageData, Set};

pub struct SystemClipboard(arboard::Clipboard);

/// The richest form that can be put back.
pub enum ClipboardContent {
    Files(Vec<PathBuf>),
    Text { plain: String, html: Option<String> },
    Image(ImageData<'static>),
    Html(String),
    Nothing,
}

impl SystemClipboard {
    pub fn open() -> Result<Self, Error> {
        arboard::Clipboard::new().map(Self)
    }

    pub fn text(&mut self) -> Option<String> {
        self.0.get_text().ok()
    }

    pub fn put(&mut self, text: &str, html: Option<&str>) -> Result<(), Error> {
        match html {
            Some(html) => self.set().html(html, Some(text)),
            None => self.set().text(text),
        }
    }

    pub fn save(&mut self) -> ClipboardContent {
        if let Some(files) = self.0.get().file_list().ok().filter(|files| !files.is_empty()) {
            return ClipboardContent::Files(files);
        }
        let html = self.0.get().html().ok();
        // Office offers a picture of copied text as well, so text comes before an image.
        match self.text().filter(|plain| !plain.is_empty()) {
            Some(plain) => ClipboardContent::Text { plain, html },
            None => self
                .0
                .get_image()
                .ok()
                .map(ClipboardContent::Image)
                .or(html.map(ClipboardContent::Html))
                .unwrap_or(ClipboardContent::Nothing),
        }
    }

    pub fn restore(&mut self, content: ClipboardContent) -> Result<(), Error> {
        // Setting a file list does not remove the text.
        self.0.clear()?;
        match content {
            ClipboardContent::Files(files) => self.set().file_list(&files),
            ClipboardContent::Text { plain, html } => self.put(&plain, html.as_deref()),
            ClipboardContent::Image(image) => self.set().image(image),
            ClipboardContent::Html(html) => self.set().html(html, None),
            ClipboardContent::Nothing => Ok(()),
        }
    }

    /// What is put back is kept out of the history too: it is either there already, or a password that must not be.
    fn set(&mut self) -> Set<'_> {
        let set = self.0.set();
        #[cfg(windows)]
        let set = set.exclude_from_cloud();
        #[cfg(any(windows, target_os = "macos"))]
        let set = set.exclude_from_history();
        set
    }
}
