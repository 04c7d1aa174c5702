//! Why a trail could not be opened, or did not verify.

use std::io;
use std::path::PathBuf;

use tulip_core::{AuditError, StoreError};

use crate::PublicKey;

/// Why a trail could not be opened or read, or did not verify.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrailError {
    /// There are no records, so nothing is proved.
    #[error("the trail is empty, so there is nothing to verify")]
    Empty,
    /// A record is bad. Those before it form a sound chain.
    #[error("the trail is broken at record {record}: {fault}")]
    Broken {
        /// The record's position, from 1. Blank lines are not counted.
        record: u64,
        /// What is wrong with it.
        fault: Fault,
    },
    /// The end of the trail is damaged in a way that a crash does not explain.
    #[error("the trail cannot be continued: {0}; verify it, keep it, and start a new one")]
    Damaged(&'static str),
    /// The writer's key is not the one that the trail is signed with.
    #[error("the trail is {}, but it was opened {}", signed(.trail), opened(.given))]
    WrongKey {
        /// The trail's current key.
        trail: Option<PublicKey>,
        /// The writer's key.
        given: Option<PublicKey>,
    },
    /// A later release wrote the trail.
    #[error("the trail is in format {0}, which this release cannot read; upgrade Tulip")]
    NewerFormat(u32),
    /// The trail's file could not be opened.
    #[error("cannot open the trail {}: {cause}", path.display())]
    Open {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The store that holds the trail failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Appending failed.
    #[error(transparent)]
    Append(#[from] AuditError),
}

impl TrailError {
    /// The position of the first bad record, if that is what went wrong.
    pub fn broken_at(&self) -> Option<u64> {
        match self {
            Self::Broken { record, .. } => Some(*record),
            _ => None,
        }
    }
}

fn signed(key: &Option<PublicKey>) -> String {
    key.map_or("unsigned".into(), |key| format!("signed with the key {key}"))
}

fn opened(key: &Option<PublicKey>) -> String {
    key.map_or("with no key".into(), |key| format!("with the key {key}"))
}

/// What is wrong with a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The line is not laid out as a record.
    #[error("it is not a whole record, in UTF-8 and spaced as it was written")]
    Malformed,
    /// The record's bytes do not give its hash.
    #[error("it was changed after it was written")]
    Changed,
    /// Another record stands in its place.
    #[error("record {0} stands in its place, so one was removed, moved or repeated")]
    OutOfPlace(u64),
    /// It names a different predecessor.
    #[error("it does not follow from the record before it")]
    Unlinked,
    /// No signature covers it.
    #[error("no signature covers it")]
    Unsigned,
    /// The signature in it is not valid.
    #[error("its signature does not match, so it or an earlier record was rewritten")]
    BadSignature,
    /// The trail was never signed with the expected key.
    #[error("the trail was not signed with the expected key")]
    OtherKey,
    /// The anchor belongs to a trail with another id.
    #[error("the anchor belongs to another trail")]
    OtherTrail,
    /// The anchor holds another hash for it.
    #[error("it differs from the anchor, so it or an earlier record was rewritten")]
    NotAsAnchored,
    /// The trail ends here, and the anchor says that it went on.
    #[error("it is missing, and the anchor shows that there were {0} records")]
    CutOff(u64),
}
