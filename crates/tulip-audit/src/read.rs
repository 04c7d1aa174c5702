//! Reads a trail one record at a time, checking the chain on the way.

use std::fmt;
use std::io::{self, BufRead, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tulip_core::{Digest, Timestamp};

use crate::format::{self, Header, Line, MAX_LINE};
use crate::medium::read_file;
use crate::{Anchor, Fault, TrailError};

/// One record of a trail.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Its position, from 1.
    pub seq: u64,
    /// When it was written, by its writer's clock.
    pub time: Timestamp,
    /// What kind of thing happened.
    pub event: String,
    /// The details.
    pub data: Value,
    /// The hash of the record before it.
    pub prev: Digest,
    /// Its own hash.
    pub hash: Digest,
}

/// The records of a trail, oldest first, in constant memory.
///
/// It ends with an error at the first record that breaks the chain. Signatures and anchors are
/// checked by a [`Verifier`](crate::Verifier), not here.
pub struct Records<R = Box<dyn BufRead + Send>>(Option<Chain<R>>);

impl<R: BufRead> Records<R> {
    /// Reads from anything that gives a trail's lines.
    pub fn new(reader: R) -> Self {
        Self(Some(Chain::new(reader)))
    }
}

impl Records {
    /// Reads a trail's file, which other processes may be appending to.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, TrailError> {
        Ok(Self::new(Box::new(read_file(path.as_ref())?)))
    }
}

impl<R: BufRead> Iterator for Records<R> {
    type Item = Result<Record, TrailError>;

    fn next(&mut self) -> Option<Self::Item> {
        let record = self.0.as_mut()?.next().transpose()?.and_then(|link| {
            let broken = TrailError::Broken { record: link.line.seq, fault: Fault::Malformed };
            serde_json::from_slice(link.bytes).or(Err(broken))
        });
        if record.is_err() {
            self.0 = None;
        }
        Some(record)
    }
}

impl<R> fmt::Debug for Records<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Records").finish_non_exhaustive()
    }
}

/// Lines that are each known to follow from the one before.
pub(crate) struct Chain<R> {
    lines: Lines<R>,
    read: Option<(Header, Anchor)>,
}

pub(crate) struct Link<'a> {
    pub(crate) header: &'a Header,
    pub(crate) line: Line<'a>,
    pub(crate) bytes: &'a [u8],
}

impl<R: BufRead> Chain<R> {
    pub(crate) fn new(reader: R) -> Self {
        Self { lines: Lines::new(reader), read: None }
    }

    pub(crate) fn next(&mut self) -> Result<Option<Link<'_>>, TrailError> {
        let Some(bytes) = self.lines.next()? else { return Ok(None) };
        let (header, end) = match &mut self.read {
            Some(read) => read,
            unread => unread.insert(Header::parse(bytes).map(|header| (header, header.start()))?),
        };
        let broken = |fault| TrailError::Broken { record: end.length + 1, fault };
        let line = Line::parse(bytes).map_err(broken)?;
        line.follows(end).map_err(broken)?;
        *end = line.after(header.trail);
        Ok(Some(Link { header, line, bytes }))
    }

    /// The header, and the end of what has been read.
    pub(crate) fn finish(self) -> Result<(Header, Anchor), TrailError> {
        self.read.ok_or(TrailError::Empty)
    }
}

/// The lines that are not blank. One that is too long to be a record is cut short.
pub(crate) struct Lines<R> {
    reader: R,
    buffer: Vec<u8>,
    is_first: bool,
}

impl<R: BufRead> Lines<R> {
    pub(crate) fn new(reader: R) -> Self {
        Self { reader, buffer: Vec::new(), is_first: true }
    }

    pub(crate) fn next(&mut self) -> io::Result<Option<&[u8]>> {
        loop {
            self.buffer.clear();
            let mut limited = self.reader.by_ref().take(MAX_LINE as u64);
            if limited.read_until(b'\n', &mut self.buffer)? == 0 {
                return Ok(None);
            }
            let is_first = std::mem::take(&mut self.is_first);
            if format::content(&self.buffer, is_first).is_some() {
                return Ok(format::content(&self.buffer, is_first));
            }
        }
    }
}
