//! Edits to JSON settings that leave every other value, comment and space as it was.

use std::path::Path;

use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::{
    file::{FileChange, SETTINGS_BYTES, in_file, wrong_type},
    registration::{Registration, SERVER},
};
use crate::{
    config::{Document, Home, parse_options},
    model::Problem,
};

const SERVERS: &str = "mcpServers";
const EVENT: &str = "SessionStart";
/// The arguments that mark a hook as ours.
const PREVIEW: [&str; 3] = ["mail", "status", "--hook"];

pub(super) fn server(path: &Path, entry: &Registration) -> Result<FileChange, Problem> {
    change(path, "the server `relay`", |root| {
        let existing = root.object_value(SERVERS).and_then(|servers| servers.object_value(SERVER));
        let value = existing.as_ref().and_then(CstObject::to_serde_value).unwrap_or_default();
        let words = existing.as_ref().map(|_| [strings(&value["command"]), strings(&value["args"])].concat());
        if entry.remove {
            if words.is_some_and(|words| entry.is_ours(&words)) {
                remove(root.object_value(SERVERS).as_ref(), SERVER);
                prune(root, SERVERS);
            }
            return Ok(());
        }
        let arguments = entry.arguments(words.as_deref())?;
        let server = object(&object(root, SERVERS)?, SERVER)?;
        set(&server, "command", entry.program.as_str());
        set(&server, "args", arguments);
        if let Some(home) = &entry.home {
            set(&object(&server, "env")?, Home::VARIABLE, home.as_str());
        }
        if let Some(path) = entry.path.as_deref().filter(|_| value["env"]["PATH"].is_null()) {
            set(&object(&server, "env")?, "PATH", path);
        }
        Ok(())
    })
}

/// Claude Code's hook that previews unread mail. With `args` it runs without a shell, so no path needs quoting.
pub(super) fn preview(path: &Path, entry: &Registration) -> Result<FileChange, Problem> {
    change(path, "the start-up preview", |root| {
        let existing = our_hook(root);
        if entry.remove {
            existing.into_iter().for_each(|(group, hook)| remove_hook(root, group, hook));
            return Ok(());
        }
        let hook = match existing {
            Some((_, hook)) => hook,
            None => add_hook(root)?,
        };
        let home = entry.home.iter().flat_map(|home| ["--home", home]);
        let arguments: Vec<&str> =
            PREVIEW.into_iter().chain(["--client", entry.client]).chain(home).collect();
        set(&hook, "type", "command");
        set(&hook, "command", entry.program.as_str());
        // Like the server, the hook keeps the home that an earlier setup gave it.
        if entry.home.is_some() || hook.get("args").is_none() {
            set(&hook, "args", arguments);
        }
        Ok(())
    })
}

/// Our hook, and the group that holds it.
fn our_hook(root: &CstObject) -> Option<(CstObject, CstObject)> {
    let objects = |elements: Vec<CstNode>| elements.into_iter().filter_map(|element| element.as_object());
    objects(root.object_value("hooks")?.array_value(EVENT)?.elements()).find_map(|group| {
        let hook = objects(group.array_value("hooks")?.elements())
            .find(|hook| strings(&hook.to_serde_value().unwrap_or_default()["args"]).starts_with(&PREVIEW))?;
        Some((group, hook))
    })
}

fn add_hook(root: &CstObject) -> Result<CstObject, Problem> {
    let append_to = |parent: &CstObject, key: &str| {
        let object = parent.array_value_or_create(key).and_then(|list| {
            if list.elements().is_empty() {
                list.ensure_multiline();
            }
            list.append(CstInputValue::Object(Vec::new())).as_object()
        });
        object.ok_or_else(|| wrong_type(key, "a list"))
    };
    append_to(&append_to(&object(root, "hooks")?, EVENT)?, "hooks")
}

fn remove_hook(root: &CstObject, group: CstObject, hook: CstObject) {
    hook.remove();
    if group.array_value("hooks").is_some_and(|hooks| is_blank(&hooks.to_string())) {
        group.remove();
    }
    root.object_value("hooks").iter().for_each(|hooks| prune(hooks, EVENT));
    prune(root, "hooks");
}

/// Plans `edit` of the settings in `path`, which need not exist.
pub fn change(
    path: &Path,
    subject: &'static str,
    edit: impl FnOnce(&CstObject) -> Result<(), Problem>,
) -> Result<FileChange, Problem> {
    FileChange::plan(path, subject, |before| {
        // This says where a file is wrong, and refuses a key given twice, of which we might change the unused one.
        before.map(|_| Document::read(path, SETTINGS_BYTES)).transpose()?;
        let tree = CstRootNode::parse(before.unwrap_or_default(), &parse_options())
            .map_err(|error| Problem::new(format!("cannot parse {}: {error}", path.display())))?;
        let root = tree.object_value_or_set();
        let unedited = tree.to_string();
        edit(&root).map_err(|problem| in_file(path, problem))?;
        let edited = tree.to_string();
        Ok(if edited == unedited { before.map(Into::into) } else { Some(edited) })
    })
}

/// The object at `key`, made if there is none.
pub fn object(parent: &CstObject, key: &str) -> Result<CstObject, Problem> {
    if parent.get(key).and_then(|property| property.value()?.as_null_keyword()).is_some() {
        return Ok(parent.object_value_or_set(key));
    }
    parent.object_value_or_create(key).ok_or_else(|| wrong_type(key, "an object"))
}

/// Leaves a value that is right already in whatever way it was written.
fn set(object: &CstObject, key: &str, value: impl Clone + Into<Value> + Into<CstInputValue>) {
    match object.get(key) {
        Some(property) if property.to_serde_value() == Some(value.clone().into()) => {}
        Some(property) => property.set_value(value.into()),
        None => drop(object.append(key, value.into())),
    }
}

fn remove(object: Option<&CstObject>, key: &str) {
    object.and_then(|object| object.get(key)).into_iter().for_each(|property| property.remove());
}

/// Removes a list or an object that has nothing left in it, not even a comment.
fn prune(parent: &CstObject, key: &str) {
    if parent.get(key).and_then(|property| property.value()).is_some_and(|value| is_blank(&value.to_string()))
    {
        remove(Some(parent), key);
    }
}

fn is_blank(container: &str) -> bool {
    container.trim_matches(['{', '}', '[', ']']).trim().is_empty()
}

/// A string, or the strings of a list.
fn strings(value: &Value) -> Vec<&str> {
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().filter_map(Value::as_str).collect()
}
