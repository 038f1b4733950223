//! A window's tree, with each element written as a selector that matches it.

use std::env;

use crate::{
    config::{
        Config, RouteSettings,
        app::desktop::{AnyOf, Desktop, Patterns, WindowSelector},
    },
    desktop::{
        Chat, WindowResult,
        platform::{self, Element, Role, Selector, Tree, Window},
        vocabulary::Vocabulary,
        window::chat::PATIENCE,
    },
    model::Problem,
};

/// What there is to show.
pub struct Inspection {
    pub lines: Vec<String>,
    /// Why the lines are the open windows, or only the app's window, and not its tree.
    pub problem: Option<Problem>,
}

/// Raises the app's window and describes it. Conversation text is left out unless `with_text`.
pub fn inspect(config: &Config, name: &str, profile: &Desktop, with_text: bool) -> WindowResult<Inspection> {
    let profiles = config.apps.values().filter_map(|app| match &app.settings {
        RouteSettings::Desktop(profile) => Some(&**profile),
        _ => None,
    });
    let printer = TreePrinter { profile, vocabulary: (!with_text).then(|| Vocabulary::new(profiles)) };
    let backend = platform::connect(profile, None, &|| false)?;
    let chat = match Chat::open(backend.clone(), name, profile, None) {
        Ok(chat) => chat,
        Err(error) => {
            let windows = backend.windows.windows()?;
            let listed = windows.iter().filter(|window| !window.overlay && !window.title.is_empty());
            let lines = listed.map(|window| printer.window(window)).collect();
            return Ok(Inspection { lines, problem: Some(error.into()) });
        }
    };
    let mut lines = vec![printer.window(&chat.window)];
    let Some(tree) = read(&chat)? else {
        let problem = Problem::new(format!("the window of `{name}` shows no accessibility tree"));
        return Ok(Inspection { lines, problem: Some(problem.help(format!("run `relay doctor {name}`"))) });
    };
    printer.tree(&tree, 0, &mut lines);
    Ok(Inspection { lines, problem: None })
}

fn read(chat: &Chat) -> WindowResult<Option<Tree>> {
    // A window that is out of sight has a stale tree, and a tree that was asleep takes a moment to grow.
    let _hold = chat.hold()?;
    chat.await_composer(PATIENCE / 2)?;
    let whole = || Ok(Some(chat.root()?.map(|root| chat.reader.tree(&root)).transpose()?));
    Ok(chat.until(PATIENCE, whole)?.flatten())
}

struct TreePrinter<'a> {
    profile: &'a Desktop,
    /// `None` to show all text.
    vocabulary: Option<Vocabulary>,
}

impl TreePrinter<'_> {
    fn window(&self, window: &Window) -> String {
        // The home folder's name is the person's.
        let home = env::home_dir().map(|home| home.display().to_string()).filter(|home| home.len() > 1);
        let below_home = home.and_then(|home| Some(format!("*{}", window.path.strip_prefix(&home)?)));
        let selector = WindowSelector {
            title: self.label(&window.title),
            process: pattern(window.process()),
            path: pattern(&below_home.unwrap_or_else(|| window.path.clone())),
        };
        format!("window {}{}", AnyOf::from(selector), if window.elevated { " (administrator)" } else { "" })
    }

    fn tree(&self, tree: &Tree, depth: usize, lines: &mut Vec<String>) {
        let element = &tree.element;
        let fits =
            self.profile.selectors().into_iter().filter(|(_, selectors)| element.matches_any(selectors));
        let fits: Vec<&str> = fits.map(|(key, _)| key).collect();
        let selector = self.selector(element);
        let is_wrapper = tree.children.len() < 2 && selector == Selector::roles(&[Role::Group]);
        let is_shown = !is_wrapper || !fits.is_empty();
        if is_shown {
            let states = [
                (element.disabled, " (disabled)"),
                (element.focused, " (focused)"),
                (element.busy, " (busy)"),
            ];
            let states: String = states.iter().filter(|(holds, _)| *holds).map(|(_, state)| *state).collect();
            let fits = if fits.is_empty() { String::new() } else { format!("  <- {}", fits.join(", ")) };
            lines.push(format!("{}{}{states}{fits}", "  ".repeat(depth), AnyOf::from(selector)));
        }
        for child in &tree.children {
            self.tree(child, depth + usize::from(is_shown), lines);
        }
    }

    fn selector(&self, element: &Element) -> Selector {
        let hides = self.vocabulary.is_some();
        Selector {
            role: element.role.into(),
            name: match element.role {
                // Even a known word is the conversation's when it stands in running text.
                Role::Text | Role::Paragraph | Role::Listitem | Role::Cell | Role::Row if hides => {
                    Patterns::default()
                }
                // What is typed into a box is its value, never its name.
                Role::Textbox => pattern(&element.name),
                _ => self.label(&element.name),
            },
            class: pattern(&element.class),
            // Markdown renderers make a heading's id out of its words.
            id: if hides && element.role == Role::Heading {
                Patterns::default()
            } else {
                pattern(&element.id)
            },
            placeholder: pattern(&element.placeholder),
        }
    }

    fn label(&self, name: &str) -> Patterns {
        pattern(&self.vocabulary.as_ref().map_or_else(|| name.into(), |vocabulary| vocabulary.mask(name)))
    }
}

fn pattern(text: &str) -> Patterns {
    if text.is_empty() { Patterns::default() } else { text.to_owned().into() }
}
