//! Single keys and pasted text from the terminal, which is put back as it was when this is dropped.

use std::{
    convert::Infallible,
    io::{self, IsTerminal},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use crossterm::{
    event::{self, Event, KeyCode, KeyEventKind, KeyModifiers},
    terminal,
};
use tokio::sync::mpsc;
use unicode_normalization::UnicodeNormalization;

use crate::{
    cli::output::stderr::{self, ScreenUpdate},
    runner::KillSwitch,
};

/// Characters that come closer together than this were pasted, not typed.
const BURST: Duration = Duration::from_millis(15);
const IDLE: Duration = Duration::from_millis(100);

#[derive(Debug, PartialEq)]
pub enum KeyInput {
    /// One character, typed alone. Enter is `\n`.
    Key(char),
    /// A paste, or characters that arrived together, as pastes do on Windows. No letter in it is a command.
    Text(String),
    Backspace,
    /// Ctrl-D, or Ctrl-Z as on Windows.
    End,
}

impl KeyInput {
    /// The key, as a command. With a Japanese input method on it arrives full-width, and typed quickly it
    /// arrives together with Enter.
    pub fn command(&self) -> Option<char> {
        let key = match self {
            Self::Key(key) => *key,
            Self::Text(text) => text.trim().parse().ok()?,
            _ => return None,
        };
        Some(key.nfkc().next().unwrap_or(key).to_ascii_lowercase())
    }
}

pub struct Keyboard {
    inputs: mpsc::UnboundedReceiver<KeyInput>,
    is_done: Arc<AtomicBool>,
    switch: KillSwitch,
}

impl Keyboard {
    /// Takes the keyboard, if a person is at it. From now on, Esc and Ctrl-C use `switch`.
    pub fn take(switch: &KillSwitch) -> Option<Self> {
        if !(io::stdin().is_terminal() && io::stderr().is_terminal() && is_foreground()) {
            return None;
        }
        terminal::enable_raw_mode().ok()?;
        keep_line_breaks();
        // Without it, a paste still arrives as a burst.
        stderr::send(ScreenUpdate::BracketedPaste(true));
        #[cfg(unix)]
        tokio::spawn(replace_closed_terminal());
        let ((sender, inputs), is_done) = (mpsc::unbounded_channel(), Arc::new(AtomicBool::new(false)));
        let (done, stopper) = (is_done.clone(), switch.clone());
        std::thread::spawn(move || read(&done, &stopper, |input| drop(sender.send(input))));
        Some(Self { inputs, is_done, switch: switch.clone() })
    }

    pub async fn next(keyboard: &mut Option<Self>) -> Option<KeyInput> {
        keyboard.as_mut()?.inputs.recv().await
    }

    /// For work that asks nothing of the person, where `q` is the only other key.
    pub async fn stop_on_q(keyboard: &mut Option<Self>) -> Infallible {
        while let Some(Self { inputs, switch, .. }) = keyboard
            && let Some(input) = inputs.recv().await
        {
            if input.command() == Some('q') {
                switch.stop("the q key");
            }
        }
        std::future::pending().await
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.is_done.store(true, Ordering::Relaxed);
        stderr::send(ScreenUpdate::BracketedPaste(false));
        // A terminal that has gone needs nothing put back.
        let _ = terminal::disable_raw_mode();
    }
}

fn read(is_done: &AtomicBool, switch: &KillSwitch, send: impl Fn(KeyInput)) -> io::Result<()> {
    let mut burst = String::new();
    while !is_done.load(Ordering::Relaxed) {
        let is_ready = event::poll(if burst.is_empty() { IDLE } else { BURST })?;
        let input = match is_ready.then(event::read).transpose()? {
            Some(Event::Key(key)) if key.kind != KeyEventKind::Release => {
                // AltGr arrives as Ctrl and Alt together.
                match (key.code, key.modifiers == KeyModifiers::CONTROL) {
                    (KeyCode::Char('c'), true) | (KeyCode::Esc, _) => {
                        switch.stop(if key.code == KeyCode::Esc { "the Esc key" } else { "Ctrl-C" });
                        continue;
                    }
                    (KeyCode::Char('d' | 'z'), true) => KeyInput::End,
                    (KeyCode::Char('j'), true) => KeyInput::Key('\n'),
                    (KeyCode::Char(character), false) => KeyInput::Key(character),
                    (KeyCode::Enter, _) => KeyInput::Key('\r'),
                    (KeyCode::Tab, _) => KeyInput::Key('\t'),
                    (KeyCode::Backspace, _) => KeyInput::Backspace,
                    _ => continue,
                }
            }
            Some(Event::Paste(text)) => KeyInput::Text(with_line_feeds(&text)),
            Some(_) => continue,
            None => {
                flush(&mut burst, &send);
                continue;
            }
        };
        match input {
            KeyInput::Key(character) => burst.push(character),
            other => {
                flush(&mut burst, &send);
                send(other);
            }
        }
    }
    Ok(())
}

fn flush(burst: &mut String, send: &impl Fn(KeyInput)) {
    let text = with_line_feeds(&std::mem::take(burst));
    let mut characters = text.chars();
    match (characters.next(), characters.next()) {
        (None, _) => {}
        (Some(character), None) => send(KeyInput::Key(character)),
        _ => send(KeyInput::Text(text)),
    }
}

/// A terminal sends CR for a line break.
fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// crossterm reads a terminal that has closed again and again, at full speed, and never returns. A silent pipe
/// in the terminal's place puts it to sleep.
#[cfg(unix)]
async fn replace_closed_terminal() -> io::Result<()> {
    use std::os::fd::AsRawFd;

    while io::stdin().is_terminal() {
        tokio::time::sleep(IDLE).await;
    }
    let (silent, _open_end) = io::pipe()?;
    // SAFETY: the pipe is open, and standard input stays a valid descriptor.
    unsafe { libc::dup2(silent.as_raw_fd(), libc::STDIN_FILENO) };
    std::future::pending().await
}

/// A background job that touched the terminal would be suspended.
fn is_foreground() -> bool {
    #[cfg(unix)]
    {
        // SAFETY: neither call has a precondition. A terminal that is not this session's has no group, and no job control.
        unsafe { [libc::getpgrp(), -1].contains(&libc::tcgetpgrp(libc::STDIN_FILENO)) }
    }
    #[cfg(not(unix))]
    true
}

/// Raw mode also stops LF from returning the cursor, which every line of progress relies on.
fn keep_line_breaks() {
    #[cfg(unix)]
    // SAFETY: an all-zero `termios` is valid, and it is filled in before it is used.
    unsafe {
        let mut settings = std::mem::zeroed::<libc::termios>();
        if libc::tcgetattr(libc::STDIN_FILENO, &mut settings) == 0 {
            settings.c_oflag |= libc::OPOST;
            libc::tcsetattr(libc::STDIN_FILENO, libc::TCSANOW, &settings);
        }
    }
}
