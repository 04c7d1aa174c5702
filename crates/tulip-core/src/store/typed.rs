//! Records as typed values, each stamped with the version of its format.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::{Record, Store, StoreError, Version, Write};

/// A type that is kept in a [`Store`], as `{"format": FORMAT, "data": …}`.
pub trait Stored: Serialize + DeserializeOwned {
    /// The version of its format. A record in a later one is refused, never misread.
    const FORMAT: u32;

    /// A write that creates this record, or replaces the `expected` version of it.
    fn put(&self, key: impl Into<String>, expected: Option<Version>) -> Result<Write, StoreError> {
        let envelope = Envelope { format: Self::FORMAT, data: self };
        let mut bytes = Vec::with_capacity(512);
        serde_json::to_writer(&mut bytes, &envelope)
            .map_err(|error| StoreError::Unavailable(error.to_string()))?;
        Ok(Write::put(key, expected, bytes))
    }
}

/// A value that was read from a store, with what is needed to change it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Versioned<T> {
    /// Its key.
    pub key: String,
    /// The version that was read.
    pub version: Version,
    /// The value.
    pub value: T,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: u32,
    data: T,
}

impl Record {
    /// Reads the record as a `T`.
    pub fn decode<T: Stored>(self) -> Result<Versioned<T>, StoreError> {
        let what = || format!("the stored record {:?}", self.key);
        let unreadable = |error: serde_json::Error| StoreError::Unreadable {
            what: what(),
            cause: error.to_string(),
        };
        let read = serde_json::from_slice::<Envelope<T>>(&self.value);
        let found = match &read {
            Ok(envelope) => envelope.format,
            // Perhaps its data is no `T` because it is in a later format.
            Err(_) => {
                serde_json::from_slice::<Envelope<IgnoredAny>>(&self.value)
                    .map_err(unreadable)?
                    .format
            }
        };
        if found > T::FORMAT {
            return Err(StoreError::NewerFormat { what: what(), found, known: T::FORMAT });
        }
        let value = read.map_err(unreadable)?.data;
        Ok(Versioned { key: self.key, version: self.version, value })
    }
}

impl dyn Store {
    /// The `T` under `key`.
    pub async fn load<T: Stored>(&self, key: &str) -> Result<Option<Versioned<T>>, StoreError> {
        self.get(key).await?.map(Record::decode).transpose()
    }

    /// Every `T` whose key starts with `prefix`, in the order of their keys.
    pub async fn load_all<T: Stored>(&self, prefix: &str) -> Result<Vec<Versioned<T>>, StoreError> {
        const PAGE: usize = 1000;
        let mut all: Vec<Versioned<T>> = Vec::new();
        loop {
            let after = all.last().map(|last| last.key.clone());
            let page = self.scan(prefix, after.as_deref(), PAGE).await?;
            let is_last = page.len() < PAGE;
            for record in page {
                all.push(record.decode()?);
            }
            if is_last {
                return Ok(all);
            }
        }
    }
}
