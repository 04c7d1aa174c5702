//! Reads the later part of a trail without reading what comes before it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use tulip_core::Digest;

use crate::format::{Line, OPENING};
use crate::medium::read_file_near;
use crate::read::Lines;
use crate::{Anchor, AuditTrail, Fault, Record, Records, TrailError};

impl AuditTrail {
    /// The records after number `seq`, oldest first, at a cost that does not depend on how many
    /// come before. Blocks while it reads.
    ///
    /// To follow a trail, ask again with the last `seq` read. For its last records, count back from
    /// the length of its [anchor](Self::anchor).
    ///
    /// It ends with an error at the first record that does not follow from the one before. That
    /// says nothing of earlier records, or of signatures; [`verify`](Self::verify) does.
    pub fn records_after(
        &self,
        seq: u64,
    ) -> Result<impl Iterator<Item = Result<Record, TrailError>> + Send + use<>, TrailError> {
        Ok(after(self.read_near(seq)?, seq))
    }
}

impl Records {
    /// The last `count` records of a trail's file, oldest first, at a cost that does not depend on
    /// how many come before. Only the links among them are checked.
    pub fn last(
        path: impl AsRef<Path>,
        count: u64,
    ) -> Result<impl Iterator<Item = Result<Record, TrailError>> + Send, TrailError> {
        let mut lines = Lines::new(read_file_near(path.as_ref(), u64::MAX)?);
        let mut length = Some(0);
        while let Some(line) = lines.next()? {
            length = seq_of(line).or(length.filter(|length| *length > 0));
        }
        let length = length.ok_or(TrailError::Broken { record: 1, fault: Fault::Malformed })?;
        let seq = length.saturating_sub(count);
        Ok(after(read_file_near(path.as_ref(), seq)?, seq))
    }
}

/// The records after number `seq`, from lines that start at or before it.
fn after(reader: impl BufRead, seq: u64) -> impl Iterator<Item = Result<Record, TrailError>> {
    let mut later = Some(Later { lines: Lines::new(reader), seq, end: None });
    std::iter::from_fn(move || {
        let record = later.as_mut()?.next().transpose()?;
        later.take_if(|_| record.is_err());
        Some(record)
    })
}

struct Later<R> {
    lines: Lines<R>,
    /// The last record that is not wanted.
    seq: u64,
    /// The last record read, from that one on.
    end: Option<Anchor>,
}

impl<R: BufRead> Later<R> {
    fn next(&mut self) -> Result<Option<Record>, TrailError> {
        while let Some(bytes) = self.lines.next()? {
            if self.end.is_none() && seq_of(bytes).is_none_or(|seq| seq < self.seq) {
                continue;
            }
            let record = self.end.map_or(self.seq.max(1), |end| end.length.saturating_add(1));
            let broken = |fault| TrailError::Broken { record, fault };
            let line = Line::parse(bytes).map_err(broken)?;
            match self.end {
                Some(end) => line.follows(&end).map_err(broken)?,
                None if line.seq != record => return Err(broken(Fault::OutOfPlace(line.seq))),
                None => {}
            }
            // A link between records does not involve the trail's id.
            self.end = Some(line.after(Digest::from([0; 32])));
            if line.seq > self.seq {
                return serde_json::from_slice(bytes).or(Err(broken(Fault::Malformed)));
            }
        }
        Ok(None)
    }
}

/// Moves `file` to the start of a line that is at or shortly before record `seq`, and says where.
pub(crate) fn seek_near(mut file: &File, length: u64, seq: u64) -> io::Result<u64> {
    const NEAR: u64 = 1 << 14;

    let (mut low, mut high) = (0, length);
    while high.saturating_sub(low) > NEAR {
        let middle = low.midpoint(high);
        file.seek(SeekFrom::Start(middle))?;
        let mut rest = BufReader::new(file.take(high - middle));
        let start = middle + rest.skip_until(b'\n')? as u64;
        let mut opening = Vec::new();
        rest.take(32).read_to_end(&mut opening)?;
        match seq_of(&opening) {
            Some(found) if found <= seq => low = start,
            _ => high = middle,
        }
    }
    file.seek(SeekFrom::Start(low))
}

/// The number that a line starts with, unchecked.
fn seq_of(line: &[u8]) -> Option<u64> {
    let rest = line.strip_prefix(OPENING)?;
    str::from_utf8(rest.get(..memchr::memchr(b',', rest)?)?).ok()?.parse().ok()
}
