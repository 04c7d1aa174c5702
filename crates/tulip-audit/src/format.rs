//! The bytes of a record, as `docs/trail.md` specifies them.
//!
//! ```text
//! {"seq":N,"time":"T","event":"E","data":D,"prev":"P","hash":"H"}
//! ```
//!
//! `H` is the SHA-256 of everything before `,"hash":`. The layout is fixed, so a chain is checked
//! without parsing any JSON.

use jiff::fmt::temporal::DateTimePrinter;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tulip_core::{AuditEvent, Digest, Timestamp};

use crate::{Anchor, Fault, PublicKey, SigningKey, TrailError};

const FORMAT: u32 = 1;
pub(crate) const OPENING: &[u8] = br#"{"seq":"#;
pub(crate) const MAX_LINE: usize = AuditEvent::MAX_BYTES + 4096;

/// Events whose names start like this are the trail's own.
pub(crate) const RESERVED: &str = "trail.";
pub(crate) const STARTED: &str = "trail.started";
pub(crate) const SIGNED: &str = "trail.signed";
pub(crate) const REPAIRED: &str = "trail.repaired";

const MICROSECONDS: DateTimePrinter = DateTimePrinter::new().precision(Some(6));

/// Appends a record to `out`, and moves `end` past it.
pub(crate) fn write(out: &mut Vec<u8>, end: &mut Anchor, time: Timestamp, event: &str, data: &str) {
    let start = out.len();
    out.reserve(event.len() + data.len() + 256);
    end.length += 1;
    out.extend(OPENING);
    out.extend(itoa::Buffer::new().format(end.length).as_bytes());
    out.extend(br#","time":""#);
    // Writing to a `Vec` cannot fail.
    drop(MICROSECONDS.print_timestamp(&time, &mut *out));
    out.extend(br#"","event":"#);
    drop(serde_json::to_writer(&mut *out, event));
    out.extend(br#","data":"#);
    out.extend(data.as_bytes());
    out.extend(br#","prev":""#);
    out.extend(end.head.hex().as_bytes());
    out.push(b'"');
    end.head = Digest::of(out.get(start..).unwrap_or_default());
    out.extend(br#","hash":""#);
    out.extend(end.head.hex().as_bytes());
    out.extend(b"\"}\n");
}

/// A line without its ending or a byte-order mark, or `None` if it is blank.
pub(crate) fn content(line: &[u8], is_first: bool) -> Option<&[u8]> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).filter(|_| is_first).unwrap_or(line);
    Some(line.trim_ascii_end()).filter(|line| !line.is_empty())
}

/// A line that is laid out as a record, and matches its own hash.
pub(crate) struct Line<'a> {
    pub(crate) seq: u64,
    pub(crate) hash: Digest,
    time: &'a [u8],
    prev: &'a [u8; 64],
    /// From the first letter of the event's name to the end of the data.
    event_and_data: &'a [u8],
}

impl<'a> Line<'a> {
    pub(crate) fn parse(line: &'a [u8]) -> Result<Self, Fault> {
        let (line, stated) = Self::split(line).ok_or(Fault::Malformed)?;
        if line.hash.hex().as_bytes() == stated { Ok(line) } else { Err(Fault::Changed) }
    }

    fn split(line: &'a [u8]) -> Option<(Self, &'a [u8; 64])> {
        let (rest, stated) = line.strip_suffix(b"\"}")?.split_last_chunk()?;
        let hashed = rest.strip_suffix(br#","hash":""#)?;
        let (rest, prev) = hashed.strip_suffix(b"\"")?.split_last_chunk()?;
        let rest = rest.strip_suffix(br#","prev":""#)?.strip_prefix(OPENING)?;
        let (seq, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
        let seq = str::from_utf8(seq).ok().filter(|it| !it.starts_with('0'))?.parse().ok()?;
        let rest = rest.strip_prefix(br#","time":""#)?;
        let (time, rest) = rest.split_at(memchr::memchr(b'"', rest)?);
        let event_and_data = rest.strip_prefix(br#"","event":""#)?;
        Some((Self { seq, hash: Digest::of(hashed), time, prev, event_and_data }, stated))
    }

    /// Checks that this is the record after the one that `end` describes.
    pub(crate) fn follows(&self, end: &Anchor) -> Result<(), Fault> {
        if Some(self.seq) != end.length.checked_add(1) {
            Err(Fault::OutOfPlace(self.seq))
        } else if end.head.hex().as_bytes() != self.prev {
            Err(Fault::Unlinked)
        } else {
            Ok(())
        }
    }

    /// The end of `trail` as it was just before this record.
    pub(crate) fn before(&self, trail: Digest) -> Option<Anchor> {
        let head = str::from_utf8(self.prev).ok()?.parse().ok()?;
        Some(Anchor { trail, length: self.seq.checked_sub(1)?, head })
    }

    /// The end of `trail` just after this record.
    pub(crate) fn after(&self, trail: Digest) -> Anchor {
        Anchor { trail, length: self.seq, head: self.hash }
    }

    /// The data, if the record is of this event.
    pub(crate) fn data_of(&self, event: &str) -> Option<&'a [u8]> {
        self.event_and_data.strip_prefix(event.as_bytes())?.strip_prefix(br#"","data":"#)
    }
}

fn decode<T: DeserializeOwned>(data: Option<&[u8]>) -> Option<T> {
    serde_json::from_slice(data?).ok()
}

/// The data of a trail's first record.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Header {
    format: u32,
    pub(crate) trail: Digest,
    /// The first signing key. A trail is signed from its start, or never.
    pub(crate) key: Option<PublicKey>,
}

impl Header {
    pub(crate) fn new(key: Option<PublicKey>) -> Self {
        Self { format: FORMAT, trail: Digest::random(), key }
    }

    pub(crate) fn parse(line: &[u8]) -> Result<Self, TrailError> {
        #[derive(Deserialize)]
        struct AnyFormat {
            format: u32,
        }

        let broken = |fault| TrailError::Broken { record: 1, fault };
        let line = Line::parse(line).map_err(broken)?;
        line.follows(&Self::new(None).start()).map_err(broken)?;
        match decode(line.data_of(STARTED)) {
            Some(AnyFormat { format }) if format > FORMAT => Err(TrailError::NewerFormat(format)),
            _ => decode(line.data_of(STARTED)).ok_or(broken(Fault::Malformed)),
        }
    }

    /// The end of the trail before it has any record.
    pub(crate) fn start(&self) -> Anchor {
        Anchor { trail: self.trail, length: 0, head: Digest::from([0; 32]) }
    }
}

/// The data of a record that signs everything before it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Seal {
    pub(crate) key: PublicKey,
    /// The key that signs from here on, if it changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) next: Option<PublicKey>,
    signature: String,
}

impl Seal {
    pub(crate) fn new(
        key: &SigningKey,
        end: &Anchor,
        time: Timestamp,
        next: Option<PublicKey>,
    ) -> Self {
        let message = message(end, &MICROSECONDS.timestamp_to_string(&time), next);
        Self { key: key.public(), next, signature: key.sign(&message) }
    }

    /// Nothing signs a trail's last seal, so it is taken only as [`new`](Self::new) would write it.
    pub(crate) fn parse(line: &Line<'_>) -> Option<Self> {
        let data = line.data_of(SIGNED);
        decode(data).filter(|seal: &Self| serde_json::to_vec(seal).ok().as_deref() == data)
    }

    /// Whether a seal's data may name a new key, without parsing it: only `next` holds an `x`.
    pub(crate) fn may_rotate(data: &[u8]) -> bool {
        memchr::memchr(b'x', data).is_some()
    }

    /// Whether this, the seal in `line`, truly signs `trail` up to there.
    pub(crate) fn is_valid(&self, line: &Line<'_>, trail: Digest) -> bool {
        let time = str::from_utf8(line.time).ok().filter(|time| !time.contains(' '));
        let signed = line.before(trail).zip(time);
        signed.is_some_and(|(end, time)| {
            self.key.signed(&message(&end, time, self.next), &self.signature)
        })
    }
}

fn message(Anchor { trail, length, head }: &Anchor, time: &str, next: Option<PublicKey>) -> String {
    let next = next.map(|key| format!(" {key}")).unwrap_or_default();
    format!("tulip-trail-1 {trail} {length} {head} {time}{next}")
}
