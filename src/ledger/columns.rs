//! Columns that hold JSON, a name or a time.

use rusqlite::{Row, types::Type};
use serde::{Serialize, de::DeserializeOwned};

pub fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(unreadable)
}

/// Reads a column of JSON. NULL reads as JSON's null.
pub fn json<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str_or_null()?.unwrap_or("null")).map_err(unreadable)
}

/// Reads a column that holds a name or a time.
pub fn named<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    serde_json::from_value(row.get::<_, Option<String>>(column)?.into()).map_err(unreadable)
}

pub fn unreadable(error: serde_json::Error) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into())
}
