//! Top-level windows and screen geometry.

use crate::config::app::desktop::{Patterns, WindowSelector};

/// The system's handle for a window. Unlike the title, it stays the same while the window is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct WindowId(pub u64);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Window {
    pub id: WindowId,
    pub title: String,
    pub pid: u32,
    /// The full path of the program, or nothing when it cannot be read.
    pub path: String,
    /// For a browser's tab, the site that relay works on. Empty for a window.
    pub site: String,
    pub bounds: Rect,
    /// Minimised, or on another virtual desktop.
    pub minimised: bool,
    /// Out of sight, which freezes its tree without any error. [`Window::find`] works this out.
    pub hidden: bool,
    /// A tool window, pop-up or overlay, as opposed to one that has its own place in the task bar.
    pub overlay: bool,
    /// It runs with more rights than relay, so the system drops relay's key presses.
    pub elevated: bool,
}

impl Window {
    /// The window `id` among `windows`, which are listed frontmost first.
    pub fn find(mut windows: Vec<Self>, id: WindowId) -> Option<Self> {
        let place = windows.iter().position(|window| window.id == id)?;
        let solid = windows[..place].iter().filter(|above| !above.minimised && !above.overlay);
        let above: Vec<Rect> = solid.map(|above| above.bounds).collect();
        let window = windows.swap_remove(place);
        // Borders and shadows differ between windows that look the same size.
        let Rect { left, top, right, bottom } = window.bounds;
        let inner = Rect { left: left + 10, top: top + 10, right: right - 10, bottom: bottom - 10 };
        let hidden = !window.is_tab() && (window.minimised || inner.is_covered_by(&above));
        Some(Self { hidden, ..window })
    }

    pub fn is_tab(&self) -> bool {
        !self.site.is_empty()
    }

    pub fn kind(&self) -> &'static str {
        if self.is_tab() { "tab" } else { "window" }
    }

    /// What finds it again, whatever its title has become.
    pub fn session(&self) -> String {
        match self.is_tab() {
            true => format!("tab {:#x} at {}", self.id.0, self.site),
            false => format!("window {:#x} of process {}", self.id.0, self.pid),
        }
    }

    /// The program's file name, without `.exe`.
    pub fn process(&self) -> &str {
        let file = self.path.rsplit(['/', '\\']).next().unwrap_or_default();
        file.rsplit_once('.')
            .filter(|(_, extension)| extension.eq_ignore_ascii_case("exe"))
            .map_or(file, |(stem, _)| stem)
    }

    pub fn matches(&self, selector: &WindowSelector) -> bool {
        let names_file = |patterns: &Patterns, spellings: &[&str]| {
            patterns.is_empty() || spellings.iter().any(|spelling| patterns.matches_path(spelling))
        };
        // A tab has no program of its own, so only its title can name it.
        if self.is_tab() {
            return !selector.title.is_empty() && selector.title.allows(&self.title);
        }
        selector.title.allows(&self.title)
            && names_file(&selector.process, &[self.process(), &format!("{}.exe", self.process())])
            && names_file(&selector.path, &[&self.path])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

/// Screen pixels. The right and bottom edges lie outside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl Rect {
    pub fn is_empty(self) -> bool {
        self.left >= self.right || self.top >= self.bottom
    }

    pub fn centre(self) -> Point {
        Point { x: self.left.midpoint(self.right), y: self.top.midpoint(self.bottom) }
    }

    pub fn intersection(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    /// Whether `others` together hide all of it.
    pub fn is_covered_by(self, others: &[Self]) -> bool {
        let Some((first, rest)) = others.split_first().filter(|_| !self.is_empty()) else {
            return self.is_empty();
        };
        let hidden = self.intersection(*first);
        if hidden.is_empty() {
            return self.is_covered_by(rest);
        }
        let remains = [
            Self { bottom: hidden.top, ..self },
            Self { top: hidden.bottom, ..self },
            Self { left: self.left, right: hidden.left, ..hidden },
            Self { left: hidden.right, right: self.right, ..hidden },
        ];
        remains.iter().all(|part| part.is_covered_by(rest))
    }
}
