//! A trail in a store, which processes on any number of machines share.
//!
//! Each batch of lines is one record, under the sequence number that it starts at. Two writers that
//! start from the same end therefore collide, and the loser chains its batch again.

use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;

use pollster::block_on;
use tulip_core::group_commit::MAX_BATCH;
use tulip_core::store::{Record, Version, Write};
use tulip_core::{Clock, Durability, Store, StoreError};

use super::{Medium, Source};
use crate::format::{Header, Line};
use crate::scribe::{Entry, Scribe};
use crate::{Anchor, SigningKey, TrailError};

const BATCHES: &str = "trail/";
/// Holds the trail's first line and its last, so that the end is found in one read.
const ENDS: &str = "trail-ends";
const KEY: &str = "trail-key";
const MAX_COLLISIONS: usize = 1000;

pub(crate) struct StoreMedium {
    store: Arc<dyn Store>,
    first_line: Vec<u8>,
    ends_version: Option<Version>,
}

impl StoreMedium {
    pub(crate) fn new(store: Arc<dyn Store>) -> Self {
        Self { store, first_line: Vec::new(), ends_version: None }
    }

    fn catch_up(&mut self, scribe: &mut Scribe) -> Result<(), TrailError> {
        let damaged = || TrailError::Damaged("the record of its ends is missing or unreadable");
        let Record { value, version, .. } = block_on(self.store.get(ENDS))?.ok_or_else(damaged)?;
        let (first, last) = ends_of(&value);
        scribe.resume(&Header::parse(first)?, &Line::parse(last).map_err(|_| damaged())?)?;
        self.first_line = first.to_vec();
        self.ends_version = Some(version);
        Ok(())
    }
}

impl Medium for StoreMedium {
    fn append(
        &mut self,
        scribe: &mut Scribe,
        clock: &dyn Clock,
        entries: &[Entry],
        durability: Durability,
    ) -> Result<Vec<Anchor>, TrailError> {
        for _ in 0..MAX_COLLISIONS {
            let (mut next, mut out, mut ends) = (scribe.clone(), Vec::new(), Vec::new());
            next.write(clock, entries, &mut out, |end| ends.push(end));
            let (first, last) = ends_of(&out);
            if scribe.end().is_none() {
                self.first_line = first.to_vec();
            }
            let writes = if out.is_empty() {
                vec![Write::check(ENDS, self.ends_version)]
            } else {
                let seq = scribe.end().map_or(0, |end| end.length) + 1;
                let both = [&self.first_line, &b"\n"[..], last].concat();
                let batch = Write::put(format!("{BATCHES}{seq:020}"), None, out);
                vec![Write::put(ENDS, self.ends_version, both), batch]
            };
            let version = writes.first().and_then(Write::version);
            match block_on(self.store.commit(writes, durability)) {
                Ok(()) => {
                    (*scribe, self.ends_version) = (next, version);
                    return Ok(ends);
                }
                Err(StoreError::Conflict { .. }) => self.catch_up(scribe)?,
                Err(other) => return Err(other.into()),
            }
        }
        Err(StoreError::Conflict { key: ENDS.into() }.into())
    }

    fn source(&self) -> Source {
        let store = self.store.clone();
        Box::new(move |seq| {
            // Each entry of a batch writes at most one line, and a header and a seal may join them.
            let before = seq.saturating_sub(MAX_BATCH as u64 + 2);
            let after = Some(format!("{BATCHES}{before:020}"));
            let pages = Pages { store: store.clone(), after, page: Cursor::default() };
            Ok(Box::new(BufReader::new(pages)))
        })
    }
}

impl SigningKey {
    /// The key that a store keeps for the trail in it, first making one if there is no trail yet.
    /// `None` if that trail was started with no key, or with one that is kept elsewhere. Processes
    /// that race all get the same key. Blocks until the store has answered.
    ///
    /// Whoever can read the store can read this key, so it protects only copies of the trail.
    pub fn kept_in(store: &dyn Store) -> Result<Option<Self>, TrailError> {
        if block_on(store.get(ENDS))?.is_none() {
            let write = Write::put(KEY, None, Self::generate().text().into());
            match block_on(store.commit(vec![write], Durability::Synced)) {
                Ok(()) | Err(StoreError::Conflict { .. }) => {}
                Err(other) => return Err(other.into()),
            }
        }
        let key = block_on(store.get(KEY))?.map(|key| String::from_utf8_lossy(&key.value).parse());
        key.transpose().or(Err(TrailError::Damaged("its stored signing key is unreadable")))
    }
}

/// The first and the last of some lines.
fn ends_of(lines: &[u8]) -> (&[u8], &[u8]) {
    let lines = || lines.trim_ascii_end().split(|byte| *byte == b'\n');
    (lines().next().unwrap_or_default(), lines().next_back().unwrap_or_default())
}

/// Reads the batches in order, a few at a time.
struct Pages {
    store: Arc<dyn Store>,
    after: Option<String>,
    page: Cursor<Vec<u8>>,
}

impl Read for Pages {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.page.position() == self.page.get_ref().len() as u64 {
            let scan = self.store.scan(BATCHES, self.after.as_deref(), 256);
            let mut page = Vec::new();
            for batch in block_on(scan).map_err(io::Error::other)? {
                page.extend(batch.value);
                self.after = Some(batch.key);
            }
            self.page = Cursor::new(page);
        }
        self.page.read(buffer)
    }
}
