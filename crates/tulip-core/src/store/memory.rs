//! A store that lasts as long as the process.

use std::collections::BTreeMap;
use std::fmt;
use std::future::ready;
use std::ops::Bound;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Change, Durability, Record, Store, StoreError, StoreId, Version, Write};
use crate::BoxFuture;

/// A [`Store`] in memory, for tests and for work that need not outlive the process.
///
/// Approvals, `once` keys and runs kept in it are gone after a restart. Clones share their records.
#[derive(Clone)]
pub struct MemoryStore {
    id: StoreId,
    records: Arc<Mutex<Records>>,
}

type Records = BTreeMap<String, (Version, Vec<u8>)>;

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self { id: StoreId::random(), records: Arc::default() }
    }

    fn apply(&self, writes: Vec<Write>) -> Result<(), StoreError> {
        let mut records = self.records.lock();
        for Write { key, expected, .. } in &writes {
            if records.get(key).map(|(version, _)| *version) != *expected {
                return Err(StoreError::Conflict { key: key.clone() });
            }
        }
        for Write { key, change, .. } in writes {
            match change {
                Change::Put(version, value) => drop(records.insert(key, (version, value))),
                Change::Delete => drop(records.remove(&key)),
                Change::Check => {}
            }
        }
        Ok(())
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").field("records", &self.records.lock().len()).finish()
    }
}

impl Store for MemoryStore {
    fn id(&self) -> StoreId {
        self.id
    }

    fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<Record>, StoreError>> {
        let found = self.records.lock().get_key_value(key).map(record);
        Box::pin(ready(Ok(found)))
    }

    fn scan<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Record>, StoreError>> {
        let start = match after {
            Some(after) if after >= prefix => Bound::Excluded(after),
            _ => Bound::Included(prefix),
        };
        let found = (self.records.lock())
            .range::<str, _>((start, Bound::Unbounded))
            .take_while(|(key, _)| key.starts_with(prefix))
            .take(limit)
            .map(record)
            .collect();
        Box::pin(ready(Ok(found)))
    }

    fn commit(
        &self,
        writes: Vec<Write>,
        _: Durability,
    ) -> BoxFuture<'static, Result<(), StoreError>> {
        Box::pin(ready(self.apply(writes)))
    }
}

fn record((key, (version, value)): (&String, &(Version, Vec<u8>))) -> Record {
    Record { key: key.clone(), version: *version, value: value.clone() }
}
