//! The store, trail and clock that a gate and its approvers share.

use std::sync::Arc;

use serde::Serialize;
use tulip_core::store::{Stored, Versioned, Write};
use tulip_core::{AuditEvent, AuditSink, Clock, Digest, Durability, Store, StoreError};

use crate::BookkeepingError;

#[derive(Clone)]
pub(crate) struct Ledger {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) trail: Option<Arc<dyn AuditSink>>,
    pub(crate) clock: Arc<dyn Clock>,
}

/// How often a change is worked out again after losing a race. Every loss is another's win, so
/// this is reached only under a load that the store cannot carry.
pub(crate) const MAX_RACES: usize = 10_000;

impl Ledger {
    /// Queues an event now, and gives its sequence number if there is a trail. `data` must hold no
    /// secrets.
    pub(crate) fn record<T: Serialize>(
        &self,
        event: &'static str,
        data: &T,
        durability: Durability,
    ) -> impl Future<Output = Result<Option<u64>, BookkeepingError>> + use<T> {
        let queued = self.trail.as_ref().map(|trail| {
            AuditEvent::already_redacted(event, data).map(|event| trail.append(event, durability))
        });
        async move {
            match queued {
                Some(queued) => Ok(Some(queued?.await?)),
                None => Ok(None),
            }
        }
    }

    /// Commits, and says whether it won. A lost race changes nothing.
    pub(crate) async fn try_commit(
        &self,
        writes: Vec<Write>,
        durability: Durability,
    ) -> Result<bool, StoreError> {
        match self.store.commit(writes, durability).await {
            Ok(()) => Ok(true),
            Err(StoreError::Conflict { .. }) => Ok(false),
            Err(other) => Err(other),
        }
    }

    /// The records of `table` that an id made by [`new_id`] can belong to.
    pub(crate) async fn near<T: Stored>(
        &self,
        table: &str,
        id: &str,
    ) -> Result<Vec<Versioned<T>>, StoreError> {
        match id.get(2..2 + ID_DIGITS) {
            Some(digits) => self.store.load_all(&format!("{table}{digits}")).await,
            None => Ok(Vec::new()),
        }
    }
}

pub(crate) fn too_many_races() -> StoreError {
    StoreError::Unavailable("other writers kept changing the same records".into())
}

const ID_DIGITS: usize = 10;

/// An id for the record that is filed under `digest`. Its start leads to the record with no index,
/// and its end is random, so that it never names a later record in the same place.
pub(crate) fn new_id(kind: &str, digest: Digest) -> String {
    let (digits, random) = (digest.hex(), Digest::random().hex());
    [kind, "-", digits.get(..ID_DIGITS).unwrap_or_default(), random.get(..8).unwrap_or_default()]
        .concat()
}
