//! Checks a whole trail: its chain, its signatures and an anchor.

use std::io::BufRead;
use std::path::Path;

use crate::format::{Line, SIGNED, Seal};
use crate::medium::read_file;
use crate::read::{Chain, Link};
use crate::{Anchor, Fault, PublicKey, TrailError};

/// Verifies a trail in one pass and constant memory.
///
/// | Given | A pass proves |
/// |---|---|
/// | nothing | No record was changed, moved or removed, unless all after it were rebuilt or cut off |
/// | a [key](Self::key) | Also that only a holder of that key could have rebuilt it |
/// | an [anchor](Self::anchor) | Also that nothing up to the anchor was rebuilt or cut off |
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Verifier {
    key: Option<PublicKey>,
    anchor: Option<Anchor>,
}

/// What a trail that verified was shown to be.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified {
    /// How many records it has, counting the trail's own.
    pub records: u64,
    /// Its end, to keep as the next anchor.
    pub anchor: Anchor,
    /// The keys that signed it, oldest first; none if it is unsigned. Anyone can make a key, so
    /// these mean something only if the verifier was given one of them.
    pub keys: Vec<PublicKey>,
}

impl Verifier {
    /// A verifier of the chain, and of any signatures against the keys that the trail itself names.
    pub fn new() -> Self {
        Self::default()
    }

    /// Requires the whole trail to be signed with this key, or with keys that it handed over to. A
    /// later key will do too, because a signature covers all that came before.
    pub fn key(mut self, key: PublicKey) -> Self {
        self.key = Some(key);
        self
    }

    /// Requires the trail to hold everything that it held when this anchor was taken.
    pub fn anchor(mut self, anchor: Anchor) -> Self {
        self.anchor = Some(anchor);
        self
    }

    /// Verifies a trail's file, which other processes may be appending to.
    pub fn verify_file(&self, path: impl AsRef<Path>) -> Result<Verified, TrailError> {
        self.verify(read_file(path.as_ref())?)
    }

    /// Verifies anything that gives a trail's lines.
    pub fn verify(&self, reader: impl BufRead) -> Result<Verified, TrailError> {
        let mut chain = Chain::new(reader);
        let mut seals = Seals::default();
        while let Some(link) = chain.next()? {
            let (record, trail) = (link.line.seq, link.header.trail);
            match self.anchor {
                Some(anchor) if anchor.trail != trail => return broken(1, Fault::OtherTrail),
                Some(anchor) if anchor.length == record && anchor.head != link.line.hash => {
                    return broken(record, Fault::NotAsAnchored);
                }
                _ => seals.follow(&link)?,
            }
        }

        let (header, end) = chain.finish()?;
        if let Some(anchor) = self.anchor.filter(|anchor| anchor.length > end.length) {
            return broken(end.length + 1, Fault::CutOff(anchor.length));
        }
        if self.key.is_some_and(|key| !seals.keys.contains(&key)) {
            return broken(1, header.key.map_or(Fault::Unsigned, |_| Fault::OtherKey));
        }
        if header.key.is_some() {
            if seals.last_seq < end.length {
                return broken(seals.last_seq + 1, Fault::Unsigned);
            }
            // A handover with nothing after it leaves a key that has signed nothing.
            if seals.check_last(header.trail)?.is_some() {
                return broken(end.length, Fault::Unsigned);
            }
        }
        Ok(Verified { records: end.length, anchor: end, keys: seals.keys })
    }
}

/// Follows the signatures. Each covers all before it, so only handovers and the last are checked.
#[derive(Default)]
struct Seals {
    keys: Vec<PublicKey>,
    last: Vec<u8>,
    last_seq: u64,
    /// The key that must have made the last seal.
    last_key: Option<PublicKey>,
}

impl Seals {
    fn follow(&mut self, link: &Link<'_>) -> Result<(), TrailError> {
        if link.line.seq == 1 {
            self.keys.extend(link.header.key);
        }
        if let Some(data) = link.line.data_of(SIGNED) {
            link.bytes.clone_into(&mut self.last);
            (self.last_seq, self.last_key) = (link.line.seq, self.keys.last().copied());
            if Seal::may_rotate(data) {
                self.keys.extend(self.check_last(link.header.trail)?);
            }
        }
        Ok(())
    }

    /// Checks the last seal, and gives the key that it hands over to.
    fn check_last(&self, trail: tulip_core::Digest) -> Result<Option<PublicKey>, TrailError> {
        let valid = Line::parse(&self.last).ok().and_then(|line| {
            Seal::parse(&line)
                .filter(|seal| Some(seal.key) == self.last_key && seal.is_valid(&line, trail))
        });
        valid.map_or(broken(self.last_seq, Fault::BadSignature), |seal| Ok(seal.next))
    }
}

fn broken<T>(record: u64, fault: Fault) -> Result<T, TrailError> {
    Err(TrailError::Broken { record, fault })
}
