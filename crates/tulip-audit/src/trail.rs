//! The handle through which a trail is written.

use std::borrow::Cow;
use std::fmt;
use std::future::ready;
use std::io::{BufRead, Cursor};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use tulip_core::group_commit::GroupCommit;
use tulip_core::{
    AuditError, AuditEvent, AuditSink, BoxFuture, Clock, Durability, Store, SystemClock,
};

use crate::format::RESERVED;
use crate::medium::{FileMedium, Medium, Source, StoreMedium, Writer};
use crate::scribe::{Entry, Scribe};
use crate::{Anchor, PublicKey, Records, SigningKey, TrailError, Verified, Verifier};

/// An append-only, hash-chained record of what happened.
///
/// Clones share one trail, and several processes may open the same file or store. Appends that are
/// waiting together share one write and one sync. It needs no async runtime.
#[derive(Clone)]
pub struct AuditTrail(Arc<Inner>);

struct Inner {
    place: Place,
    /// The key that the trail was opened with.
    key: Option<PublicKey>,
}

enum Place {
    Memory(Mutex<(Scribe, Vec<u8>)>, Arc<dyn Clock>),
    Durable(GroupCommit<Writer>, Source),
}

impl AuditTrail {
    /// An unsigned trail that lasts as long as the process.
    pub fn in_memory() -> Self {
        Self::builder().in_memory()
    }

    /// Opens or starts an unsigned trail in a file. See [`TrailBuilder::open`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, TrailError> {
        Self::builder().open(path)
    }

    /// Sets up a trail with a signing key or another clock, or in a store.
    pub fn builder() -> TrailBuilder {
        TrailBuilder { key: None, clock: Arc::new(SystemClock) }
    }

    /// Records an event of the application's own, with its [secrets](tulip_core::redact) replaced,
    /// and gives its sequence number once it is on the disk.
    pub async fn record(
        &self,
        event: impl Into<Cow<'static, str>>,
        data: &(impl Serialize + ?Sized),
    ) -> Result<u64, AuditError> {
        self.append(AuditEvent::new(event, data)?, Durability::Synced).await
    }

    /// Syncs everything appended so far, and says where the trail ends.
    pub async fn anchor(&self) -> Result<Anchor, AuditError> {
        self.submit(Entry::Flush, Durability::Synced, |end| end).await
    }

    /// Hands the signing over to `next`, in a record that the current key signs.
    ///
    /// Save `next` first: from here on the trail opens with no other key, and writers that hold the
    /// old one fail until they are reopened.
    pub async fn rotate_key(&self, next: SigningKey) -> Result<(), AuditError> {
        if self.0.key.is_none() {
            return Err(AuditError::new("it is unsigned, so it has no key to rotate"));
        }
        self.submit(Entry::Rotate(Box::new(next)), Durability::Synced, drop).await
    }

    /// Verifies the whole trail, against its key if it has one. Blocks while it reads.
    pub fn verify(&self) -> Result<Verified, TrailError> {
        let verifier = self.0.key.into_iter().fold(Verifier::new(), Verifier::key);
        verifier.verify(self.export()?)
    }

    /// The records so far, oldest first. Blocks while it reads.
    pub fn records(&self) -> Result<Records, TrailError> {
        self.export().map(Records::new)
    }

    /// The trail so far as JSON Lines, wherever it is kept. Blocks while it reads.
    pub fn export(&self) -> Result<Box<dyn BufRead + Send>, TrailError> {
        self.read_near(0)
    }

    /// The trail's lines, from one at or before record `seq`.
    pub(crate) fn read_near(&self, seq: u64) -> Result<Box<dyn BufRead + Send>, TrailError> {
        match &self.0.place {
            Place::Memory(memory, _) => Ok(Box::new(Cursor::new(memory.lock().1.clone()))),
            Place::Durable(writer, source) => {
                // Waits for what is queued. A trail that can no longer be written can be read.
                drop(pollster::block_on(writer.submit((Entry::Flush, Durability::Written))));
                source(seq)
            }
        }
    }

    fn submit<T: Send + 'static>(
        &self,
        entry: Entry,
        durability: Durability,
        answer: fn(Anchor) -> T,
    ) -> BoxFuture<'static, Result<T, AuditError>> {
        let stopped = || AuditError::new("its writer has stopped");
        match &self.0.place {
            Place::Memory(memory, clock) => {
                let (scribe, lines) = &mut *memory.lock();
                let mut placed = None;
                scribe.write(&**clock, [&entry], lines, |end| placed = Some(answer(end)));
                Box::pin(ready(placed.ok_or_else(stopped)))
            }
            Place::Durable(writer, _) => {
                let placed = writer.submit((entry, durability));
                Box::pin(async move { placed.await.ok_or_else(stopped)?.map(answer) })
            }
        }
    }
}

impl AuditSink for AuditTrail {
    fn append(
        &self,
        event: AuditEvent,
        durability: Durability,
    ) -> BoxFuture<'static, Result<u64, AuditError>> {
        if event.name().starts_with(RESERVED) {
            let error = AuditError::new("event names that start with `trail.` are its own");
            return Box::pin(ready(Err(error)));
        }
        self.submit(Entry::Event(event), durability, |end| end.length)
    }
}

impl fmt::Debug for AuditTrail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AuditTrail").field("key", &self.0.key).finish_non_exhaustive()
    }
}

/// Sets up an [`AuditTrail`].
#[must_use]
pub struct TrailBuilder {
    key: Option<SigningKey>,
    clock: Arc<dyn Clock>,
}

impl TrailBuilder {
    /// Ends every write with a signature. A trail is signed from its start or never, and a signed
    /// one opens only with its current key.
    pub fn key(mut self, key: SigningKey) -> Self {
        self.key = Some(key);
        self
    }

    /// Takes the records' times from this clock.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.clock = Arc::new(clock);
        self
    }

    /// A trail that lasts as long as the process.
    pub fn in_memory(self) -> AuditTrail {
        let key = self.key.as_ref().map(SigningKey::public);
        let (mut scribe, mut lines) = (Scribe::new(self.key), Vec::new());
        scribe.write(&*self.clock, [], &mut lines, drop);
        let place = Place::Memory(Mutex::new((scribe, lines)), self.clock);
        AuditTrail(Arc::new(Inner { place, key }))
    }

    /// Opens the trail in a file, or starts one there that only its owner can read.
    ///
    /// Only the two ends of the file are read, so this costs the same at any length. What a crash
    /// left unfinished is moved to `PATH.torn`, and the repair is recorded. Anything worse is
    /// refused, and the file is left as it is.
    pub fn open(self, path: impl AsRef<Path>) -> Result<AuditTrail, TrailError> {
        self.durable(FileMedium::open(path.as_ref())?)
    }

    /// Opens the trail in a store, or starts one there, so that many machines write one chain.
    /// Blocks until the store has answered.
    pub fn in_store(self, store: impl Store) -> Result<AuditTrail, TrailError> {
        self.durable(StoreMedium::new(Arc::new(store)))
    }

    fn durable(self, medium: impl Medium) -> Result<AuditTrail, TrailError> {
        let (key, source) = (self.key.as_ref().map(SigningKey::public), medium.source());
        let (medium, scribe) = (Box::new(medium), Scribe::new(self.key));
        let mut writer = Writer { medium, scribe, clock: self.clock };
        writer.append(&[], Durability::Synced)?;
        let place = Place::Durable(GroupCommit::spawn("tulip-audit", writer)?, source);
        Ok(AuditTrail(Arc::new(Inner { place, key })))
    }
}

impl fmt::Debug for TrailBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TrailBuilder").field("key", &self.key).finish_non_exhaustive()
    }
}
