//! The seam to durable state: versioned records under text keys.
//!
//! Approvals, claims and run journals are each written once, above [`Store`]. A back end knows
//! nothing of them.

mod memory;
mod typed;

use std::fmt;
use std::sync::Arc;

pub use memory::MemoryStore;
use serde::{Deserialize, Serialize};
pub use typed::{Stored, Versioned};

use crate::{BoxFuture, Digest};

/// Versioned records, changed by all-or-nothing commits.
///
/// An operation sees every commit that was begun before it on the same handle or a clone of it.
/// The futures are awaited from blocking code too, so they must not rely on the caller's runtime.
pub trait Store: Send + Sync + 'static {
    /// Names the data behind this handle.
    fn id(&self) -> StoreId;

    /// The record under `key`.
    fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<Record>, StoreError>>;

    /// Up to `limit` records whose keys start with `prefix` and sort after `after`, in the order of
    /// their keys' bytes.
    fn scan<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Record>, StoreError>>;

    /// Makes all the writes, or none of them if any finds a version that it did not expect. No
    /// key may appear twice.
    ///
    /// The commit is begun by the call itself, not by polling. A caller that cannot wait, such as
    /// a `Drop` implementation, drops the future and the commit still goes ahead.
    fn commit(
        &self,
        writes: Vec<Write>,
        durability: Durability,
    ) -> BoxFuture<'static, Result<(), StoreError>>;

    /// What to note beside a lease, so that others can ask whether its holder
    /// [is gone](Self::is_gone). `None` if the back end cannot tell.
    fn holder(&self) -> Option<Holder> {
        None
    }

    /// Whether that handle has certainly been closed, or its process has died. One that is only
    /// slow or out of reach is not gone.
    fn is_gone(&self, _holder: Holder) -> bool {
        false
    }
}

impl<S: Store + ?Sized> Store for Arc<S> {
    fn id(&self) -> StoreId {
        (**self).id()
    }

    fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<Record>, StoreError>> {
        (**self).get(key)
    }

    fn scan<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Record>, StoreError>> {
        (**self).scan(prefix, after, limit)
    }

    fn commit(
        &self,
        writes: Vec<Write>,
        durability: Durability,
    ) -> BoxFuture<'static, Result<(), StoreError>> {
        (**self).commit(writes, durability)
    }

    fn holder(&self) -> Option<Holder> {
        (**self).holder()
    }

    fn is_gone(&self, holder: Holder) -> bool {
        (**self).is_gone(holder)
    }
}

/// Names one open handle on a store, with its clones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder(pub u64);

impl Holder {
    /// A name that no other handle has.
    pub fn random() -> Self {
        Self(rand::random())
    }
}

/// How far a write must get before it is reported done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Durability {
    /// Far enough to survive the death of this process, but perhaps not a power cut.
    Written,
    /// To the disk, together with everything that was written before it.
    Synced,
}

/// A random value that a store is given when it is created, and keeps for life.
///
/// Two handles with one id share their data. The id also keys the digests of actions, so that no
/// digest seen outside the store helps to guess a secret argument. `Debug` therefore hides it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StoreId(pub Digest);

impl StoreId {
    /// An id for a new store.
    pub fn random() -> Self {
        Self(Digest::random())
    }
}

impl fmt::Debug for StoreId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("StoreId(..)")
    }
}

/// Marks one state of one record.
///
/// The writer draws it at random. So it is known before the commit, and a record that was deleted
/// and written again is never mistaken for the old one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version(pub i64);

/// A value, with its key and version.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// Its key.
    pub key: String,
    /// Its version.
    pub version: Version,
    /// Its bytes, exactly as written.
    pub value: Vec<u8>,
}

/// One part of a commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Write {
    /// The record's key.
    pub key: String,
    /// The version that the record must have, or `None` if it must not exist.
    pub expected: Option<Version>,
    /// What becomes of it.
    pub change: Change,
}

/// What a [`Write`] does to its record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// Stores these bytes under this version.
    Put(Version, Vec<u8>),
    /// Removes it.
    Delete,
    /// Leaves it alone. The commit still fails unless it is as expected.
    Check,
}

impl Write {
    /// Creates a record, or replaces the `expected` version of it.
    pub fn put(key: impl Into<String>, expected: Option<Version>, value: Vec<u8>) -> Self {
        Self { key: key.into(), expected, change: Change::Put(Version(rand::random()), value) }
    }

    /// Removes the `expected` version of a record.
    pub fn delete(key: impl Into<String>, expected: Version) -> Self {
        Self { key: key.into(), expected: Some(expected), change: Change::Delete }
    }

    /// Makes the commit depend on a record that it does not change.
    pub fn check(key: impl Into<String>, expected: Option<Version>) -> Self {
        Self { key: key.into(), expected, change: Change::Check }
    }

    /// The version that the record has once this is committed.
    pub fn version(&self) -> Option<Version> {
        match self.change {
            Change::Put(version, _) => Some(version),
            Change::Delete => None,
            Change::Check => self.expected,
        }
    }
}

/// Why a store did not do what it was asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// A record was not at the expected version, so nothing was written.
    #[error("someone else changed {key:?} in the store first; read it again and retry")]
    Conflict {
        /// The first such record.
        key: String,
    },
    /// The store failed. A commit that fails this way may or may not have been made.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// Something stored is damaged, or is not Tulip's.
    #[error("{what} cannot be read: {cause}")]
    Unreadable {
        /// The record or database.
        what: String,
        /// What is wrong with it.
        cause: String,
    },
    /// Something stored was written by a later release.
    #[error("{what} is in format {found}, and this release reads up to {known}; upgrade Tulip")]
    NewerFormat {
        /// The record or database.
        what: String,
        /// Its format version.
        found: u32,
        /// The latest that this release knows.
        known: u32,
    },
}
