//! Edits to Codex's `config.toml` that leave every other value, comment and space as it was.

use std::{collections::BTreeSet, env, path::Path};

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::{
    file::{FileChange, in_file, wrong_type},
    registration::{Registration, SERVER},
};
use crate::{
    config::{Home, SEAT_VARIABLES},
    model::{Place, Problem, RUN_VARIABLE},
};

const SERVERS: &str = "mcp_servers";

pub(super) fn server(path: &Path, entry: &Registration) -> Result<FileChange, Problem> {
    FileChange::plan(path, "the server `relay`", |before| {
        let source = before.unwrap_or_default();
        let mut document: DocumentMut = source.parse().map_err(|error: toml_edit::TomlError| {
            let place = Place::of_offset(
                &path.display().to_string(),
                source,
                error.span().map_or(0, |span| span.start),
            );
            Problem::new(format!("invalid TOML: {}", error.message()))
                .at(place)
                .help("correct it, then run this again")
        })?;
        let unedited = document.to_string();
        edit(&mut document, entry).map_err(|problem| in_file(path, problem))?;
        let edited = document.to_string();
        Ok(if edited == unedited { before.map(Into::into) } else { Some(edited) })
    })
}

fn edit(document: &mut DocumentMut, entry: &Registration) -> Result<(), Problem> {
    let existing = document.get(SERVERS).and_then(|servers| servers.get(SERVER)).cloned();
    let words = existing
        .as_ref()
        .map(|server| [strings(server.get("command")), strings(server.get("args"))].concat());
    if entry.remove {
        if words.is_some_and(|words| entry.is_ours(&words)) {
            let removed = table(document.as_table_mut(), SERVERS)?.remove(SERVER);
            keep_comment(document, removed.as_ref().and_then(Item::as_table));
        }
        return Ok(());
    }
    let arguments = entry.arguments(words.as_deref())?;
    let server = table(table(document.as_table_mut(), SERVERS)?, SERVER)?;
    set(server, "command", &[&entry.program], entry.program.as_str());
    set(server, "args", &arguments, Array::from_iter(arguments.iter().copied()));
    if let Some(passed) = server.entry("env_vars").or_insert(Array::new().into()).as_array_mut() {
        let mut missing = passed_variables(&entry.key_variables);
        missing.retain(|name| !passed.iter().any(|known| known.as_str() == Some(name)));
        missing.into_iter().for_each(|name| passed.push(name));
    }
    if let Some(home) = &entry.home {
        set(table(server, "env")?, Home::VARIABLE, &[home], home.as_str());
    }
    Ok(())
}

/// Codex gives a server only a few basic variables and those named in `env_vars`, and every seat inherits from the
/// server. So setup names all that its shell has, and those that a shell has only at times.
///
/// Only names are written. Codex passes the values that it has itself when it starts the server.
fn passed_variables(key_variables: &[String]) -> BTreeSet<String> {
    let is_plain = |name: &String| {
        name.chars().all(|character| character.is_ascii_alphanumeric() || "_()".contains(character))
    };
    let in_shell = env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_plain);
    let others = SEAT_VARIABLES.split_whitespace().chain([RUN_VARIABLE, "RELAY_LOG"]).map(String::from);
    in_shell.chain(others).chain(key_variables.iter().cloned()).collect()
}

/// The comments above a table's header count as part of it, though they may be about what comes before.
fn keep_comment(document: &mut DocumentMut, removed: Option<&Table>) {
    let above =
        removed.and_then(|table| table.decor().prefix()?.as_str()).filter(|above| above.contains('#'));
    if let Some(above) = above {
        let trailing = format!("{above}{}", document.trailing().as_str().unwrap_or_default());
        document.set_trailing(trailing);
    }
}

fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, Problem> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, table.into());
    }
    let table = parent.get_mut(key).and_then(Item::as_table_like_mut);
    table.ok_or_else(|| wrong_type(key, "a table"))
}

/// Sets `key` to `value`, which holds `wanted`, and keeps the comments around it.
fn set(table: &mut dyn TableLike, key: &str, wanted: &[&str], value: impl Into<Value>) {
    if strings(table.get(key)) == wanted {
        return;
    }
    let mut value = value.into();
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, value.into())),
    }
}

/// A string, or the strings of an array.
fn strings(item: Option<&Item>) -> Vec<&str> {
    match item.and_then(Item::as_array) {
        Some(array) => array.iter().filter_map(Value::as_str).collect(),
        None => item.and_then(Item::as_str).into_iter().collect(),
    }
}
