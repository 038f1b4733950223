//! Finding the window that the person means, and naming it so that it is found again.

use super::{options::LearnOptions, recording::Recording};
use crate::{
    config::app::desktop::{AnyOf, Desktop, Patterns, Selectors, WindowSelector},
    desktop::{
        Chat, WindowResult,
        platform::{Backend, Window},
    },
    model::{Problem, TurnEvent, text},
};

/// Leases the window with the given title, or else the only one whose title contains it.
pub fn open(backend: Backend, options: &LearnOptions) -> WindowResult<Chat> {
    let Desktop { devtools, url, empty, .. } = options.known.clone();
    let blank = Desktop { empty, ..Desktop::default() };
    if options.known.has_own_tabs() {
        return Chat::open(backend, &options.name, &Desktop { devtools, url, ..blank }, None);
    }
    let mut open = backend.windows.windows()?;
    // A terminal's title may be the very command that names the window.
    open.retain(|window| !window.overlay && !window.title.is_empty() && !window.title.contains("--window"));
    let (whole, part) =
        (Patterns::from(options.title.clone()), Patterns::from(format!("*{}*", options.title)));
    let mut fitting: Vec<_> = open.iter().filter(|window| whole.allows(&window.title)).collect();
    if fitting.is_empty() {
        fitting.extend(open.iter().filter(|window| part.matches_path(&window.title)));
    }
    let list = |windows: &[&Window]| {
        windows
            .iter()
            .map(|window| format!("{:?}", text::excerpt(&window.title, 60)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let problem = match fitting.as_slice() {
        [] if open.is_empty() => Problem::new("no window is open").help("open the chat app first"),
        [] => Problem::new(format!("no window has {:?} in its title", options.title))
            .help(format!("the open windows are {}", list(&Vec::from_iter(&open)))),
        [only] => {
            let window = named(only, only.title.clone().into());
            return Chat::open(backend, &options.name, &Desktop { window, ..blank }, None);
        }
        several => Problem::new(format!("several windows fit {:?}: {}", options.title, list(several)))
            .help("give more of the title, or close the others"),
    };
    Err(problem.into())
}

fn named(window: &Window, title: Patterns) -> AnyOf<WindowSelector> {
    let process = Some(window.process().to_owned()).filter(|process| !process.is_empty());
    WindowSelector { title, process: AnyOf(Vec::from_iter(process)), ..WindowSelector::default() }.into()
}

/// A selector that fits the window under every title that it had.
pub fn selector(
    chat: &Chat,
    options: &LearnOptions,
    recordings: &[Recording],
    composer: &Selectors,
) -> AnyOf<WindowSelector> {
    let now = chat.window_now().map(|window| window.title).ok();
    let mut titles = vec![chat.window.title.as_str()];
    titles.extend(recordings.iter().map(|recording| recording.title.as_str()).chain(now.as_deref()));
    titles.dedup();
    let fits_all = |selectors: &[WindowSelector]| {
        let retitled = |title: &&str| Window { title: title.to_string(), ..chat.window.clone() };
        titles.iter().map(retitled).all(|window| selectors.iter().any(|selector| window.matches(selector)))
    };
    let patterns =
        patterns(&options.title, &titles).into_iter().map(|title| named(&chat.window, title.into()));
    if let Some(steady) =
        [options.known.window.clone()].into_iter().chain(patterns).find(|window| fits_all(window))
    {
        return steady;
    }
    chat.tell(TurnEvent::Note("The window's title follows the conversation, so check `window`.".into()));
    // Of a program's windows the driver takes the one that has the composer, which only a label makes safe.
    let is_labelled =
        composer.iter().all(|selector| !selector.name.is_empty() || !selector.placeholder.is_empty());
    let by_process = is_labelled && !chat.window.process().is_empty();
    named(&chat.window, AnyOf(titles.iter().filter(|_| !by_process).map(|title| title.to_string()).collect()))
}

/// Patterns made of what the person gave, narrowest first, and then of the title's own first and last parts.
fn patterns(given: &str, titles: &[&str]) -> Vec<String> {
    let start = titles[0].to_ascii_lowercase().find(&given.to_ascii_lowercase());
    let given = start.map_or(given, |start| &titles[0][start..start + given.len()]);
    let mut patterns = vec![given.into(), format!("{given}*"), format!("*{given}"), format!("*{given}*")];
    for separator in [" - ", " | ", " — ", " – ", " · "] {
        patterns.extend(titles[0].split_once(separator).map(|(_, end)| format!("*{separator}{end}")));
        patterns.extend(titles[0].split_once(separator).map(|(start, _)| format!("{start}{separator}*")));
    }
    patterns
}
