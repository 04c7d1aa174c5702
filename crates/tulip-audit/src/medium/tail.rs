//! Finds the last finished write in a trail's file, reading only the two ends of it.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use tulip_core::group_commit::MAX_BATCH;

use crate::TrailError;
use crate::format::{self, Header, Line, MAX_LINE, OPENING, SIGNED, Seal};
use crate::read::Lines;

/// The last record of the last write that was finished.
pub(super) struct Tail {
    pub(super) header: Header,
    pub(super) last: Vec<u8>,
    /// How many bytes of the file that accounts for. No caller was told that the rest was written.
    pub(super) whole: u64,
    pub(super) lacks_newline: bool,
}

impl Tail {
    /// Gives `None` if no write was ever finished.
    pub(super) fn find(mut file: &File, length: u64) -> Result<Option<Self>, TrailError> {
        let mut header = None;
        let mut end = length;
        // The unfinished write is at most one batch, with a header and a repair before it.
        let mut unsigned = 0;
        while end > 0 {
            let bytes = line_before(file, end)?;
            let start = end - bytes.len() as u64;
            let whole = std::mem::replace(&mut end, start);
            let Some(last) = format::content(&bytes, start == 0) else { continue };
            let lacks_newline = !bytes.ends_with(b"\n");
            let line = match Line::parse(last) {
                Ok(line) => line,
                Err(crate::Fault::Malformed) if lacks_newline && is_torn(last) => continue,
                Err(_) => return Err(TrailError::Damaged("it does not end in a sound record")),
            };
            let header = match header {
                Some(header) => header,
                None => {
                    file.rewind()?;
                    let mut lines = Lines::new(BufReader::new(file));
                    *header.insert(Header::parse(lines.next()?.ok_or(TrailError::Empty)?)?)
                }
            };
            // A write that hands over to a new key ends with a signature by that key.
            let ends_write = line.data_of(SIGNED).is_some_and(|seal| !Seal::may_rotate(seal));
            if header.key.is_none() || ends_write {
                return Ok(Some(Self { header, last: last.to_vec(), whole, lacks_newline }));
            }
            unsigned += 1;
            // The first write holds only the header and perhaps a repair, before its signature.
            if unsigned > MAX_BATCH + 1 || (line.seq == 1 && unsigned > 2) {
                return Err(TrailError::Damaged("its signatures are missing"));
            }
        }
        Ok(None)
    }
}

/// Whether a crash could have left these bytes: the start of a record, or blocks never filled.
fn is_torn(bytes: &[u8]) -> bool {
    bytes.iter().zip(OPENING).all(|(found, expected)| found == expected || *found == 0)
}

/// The line that ends at `end`, with its line ending if it has one.
fn line_before(mut file: &File, end: u64) -> Result<Vec<u8>, TrailError> {
    let mut window = 4096;
    loop {
        let start = end.saturating_sub(window);
        let mut bytes = vec![0; usize::try_from(end - start).map_err(io::Error::other)?];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes)?;
        let before_ending = bytes.split_last().map_or(&[][..], |(_, before)| before);
        match memchr::memrchr(b'\n', before_ending) {
            Some(newline) => return Ok(bytes.split_off(newline + 1)),
            None if start == 0 => return Ok(bytes),
            None if bytes.len() > MAX_LINE => {
                return Err(TrailError::Damaged("its last line is longer than any record"));
            }
            None => window *= 4,
        }
    }
}
