//! Storing each text of a run once.
//!
//! A reply is quoted in other seats' prompts, and may also stand in a request, a summary or a plan. All of them hold
//! its id. In JSON, `{"$": id}` takes the place of any long string.

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::{DefaultHasher, Hasher},
    sync::Arc,
};

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::columns::{self, to_json, unreadable};
use crate::model::{Message, MessagePart, PartKind, SharedText};

/// A shorter string takes less room where it stands than a row of its own would.
const SHORTEST: usize = 64;

/// The ids of the texts in a run's prompts so far, so that one which many prompts quote is looked up once.
#[derive(Default)]
pub struct TextIds(HashMap<SharedText, i64>);

/// The texts of one run, for one read or write.
pub struct Texts<'a> {
    pub ledger: &'a Connection,
    pub run: &'a str,
    loaded: HashMap<i64, Arc<str>>,
}

impl<'a> Texts<'a> {
    pub fn new(ledger: &'a Connection, run: &'a str) -> Self {
        Self { ledger, run, loaded: HashMap::new() }
    }

    /// The id of `text`, which is stored if it is new.
    pub fn store(&self, text: &str) -> rusqlite::Result<i64> {
        // The hash only narrows the search, so one that changes with Rust's version costs at most a second copy.
        let mut hasher = DefaultHasher::new();
        hasher.write(text.as_bytes());
        let values = params![self.run, hasher.finish() as i32, text];
        let mut find =
            self.ledger.prepare_cached("SELECT id FROM texts WHERE run = ? AND hash = ? AND text = ?")?;
        match find.query_row(values, |row| row.get(0)).optional()? {
            Some(id) => Ok(id),
            None => self
                .ledger
                .prepare_cached("INSERT INTO texts (run, hash, text) VALUES (?, ?, ?)")?
                .insert(values),
        }
    }

    pub fn load(&mut self, id: i64) -> rusqlite::Result<Arc<str>> {
        if !self.loaded.contains_key(&id) {
            let mut find = self.ledger.prepare_cached("SELECT text FROM texts WHERE id = ?")?;
            self.loaded.insert(id, find.query_row([id], |row| row.get(0))?);
        }
        Ok(self.loaded[&id].clone())
    }

    /// The text whose id is in `column`, if one is.
    pub fn load_column(&mut self, row: &Row, column: &str) -> rusqlite::Result<Option<String>> {
        row.get::<_, Option<i64>>(column)?.map(|id| Ok(self.load(id)?.to_string())).transpose()
    }

    pub fn store_message(&self, message: &Message, known: &mut TextIds) -> rusqlite::Result<String> {
        let parts = message.parts.iter().map(|part| {
            let id = match known.0.entry(SharedText(part.text.clone())) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(self.store(&part.text)?),
            };
            Ok((part.kind, &part.before, id, &part.after))
        });
        to_json(&parts.collect::<rusqlite::Result<Vec<_>>>()?)
    }

    pub fn load_message(&mut self, row: &Row, column: &str) -> rusqlite::Result<Message> {
        let parts = columns::json::<Vec<(PartKind, String, i64, String)>>(row, column)?.into_iter();
        let parts = parts
            .map(|(kind, before, id, after)| Ok(MessagePart { kind, before, text: self.load(id)?, after }));
        Ok(Message { parts: parts.collect::<rusqlite::Result<_>>()? })
    }

    /// `value` as JSON, without its null fields, and with its long strings stored.
    pub fn store_json(&self, value: &impl Serialize) -> rusqlite::Result<String> {
        let mut value = serde_json::to_value(value).map_err(unreadable)?;
        self.take_strings(&mut value)?;
        to_json(&value)
    }

    pub fn load_json<T: DeserializeOwned>(&mut self, row: &Row, column: &str) -> rusqlite::Result<T> {
        // Most refer to no text, and are read in half the time without a tree of values in between.
        if !row.get_ref(column)?.as_str_or_null()?.is_some_and(|json| json.contains(r#"{"$":"#)) {
            return columns::json(row, column);
        }
        let mut value = columns::json(row, column)?;
        self.restore_strings(&mut value)?;
        serde_json::from_value(value).map_err(unreadable)
    }

    fn take_strings(&self, value: &mut Value) -> rusqlite::Result<()> {
        match value {
            Value::String(text) if text.len() >= SHORTEST => *value = json!({ "$": self.store(text)? }),
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.take_strings(item))?,
            Value::Object(fields) => {
                fields.retain(|_, field| !field.is_null());
                fields.values_mut().try_for_each(|field| self.take_strings(field))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn restore_strings(&mut self, value: &mut Value) -> rusqlite::Result<()> {
        match (value.get("$").and_then(Value::as_i64), value) {
            (Some(id), value) => *value = Value::from(&*self.load(id)?),
            (_, Value::Array(items)) => items.iter_mut().try_for_each(|item| self.restore_strings(item))?,
            (_, Value::Object(fields)) => {
                fields.values_mut().try_for_each(|field| self.restore_strings(field))?
            }
            _ => {}
        }
        Ok(())
    }
}
