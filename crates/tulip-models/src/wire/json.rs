//! JSON that is passed along as text, so that signatures and long numbers keep every byte.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tulip_core::model::{ModelError, ModelErrorKind};

/// A value as it was written.
pub(crate) type Json = Box<RawValue>;

/// An object whose fields, known or not, stay as they were written.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Object(BTreeMap<String, Json>);

impl Object {
    /// The fields of a struct or a map.
    pub(crate) fn of(value: &impl Serialize) -> Result<Self, ModelError> {
        parse(json(value)?.get())
    }

    /// A field, unless it is absent or null.
    pub(crate) fn get(&self, name: &str) -> Option<&RawValue> {
        self.0.get(name).map(Box::as_ref).filter(|value| value.get() != "null")
    }

    /// A field's text, which is empty unless the field is a string.
    pub(crate) fn text(&self, name: &str) -> String {
        self.get(name).and_then(|value| parse(value.get()).ok()).unwrap_or_default()
    }

    pub(crate) fn set(&mut self, name: &str, value: &impl Serialize) -> Result<(), ModelError> {
        self.0.insert(name.to_owned(), json(value)?);
        Ok(())
    }

    /// Adds a field. Two objects under one name are joined, and what was there first wins.
    pub(crate) fn add(&mut self, name: &str, value: &Value) -> Result<(), ModelError> {
        let Some(present) = self.get(name) else { return self.set(name, value) };
        let (Ok(mut joined), Ok(present)) = (Self::of(value), parse::<Self>(present.get())) else {
            return Err(crate::misconfigured(format!("the field {name:?} is set twice")));
        };
        joined.0.extend(present.0);
        self.set(name, &joined)
    }

    /// A call's arguments, as text. Servers send either a string of JSON or the JSON itself.
    #[cfg(feature = "_async-openai")]
    pub(crate) fn arguments(&self, name: &str) -> Result<String, ModelError> {
        match self.get(name).map(RawValue::get) {
            Some(string) if string.starts_with('"') => parse(string),
            other => Ok(other.unwrap_or_default().to_owned()),
        }
    }
}

impl IntoIterator for Object {
    type Item = (String, Json);
    type IntoIter = std::collections::btree_map::IntoIter<String, Json>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

pub(crate) fn json(value: &impl Serialize) -> Result<Json, ModelError> {
    to_raw_value(value).map_err(malformed)
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, ModelError> {
    serde_json::from_str(text).map_err(malformed)
}

fn malformed(error: serde_json::Error) -> ModelError {
    ModelError::new(ModelErrorKind::InvalidResponse, format!("unexpected JSON: {error}"))
}
