//! Turns events into the next records of a chain, wherever that is kept.

use std::sync::Arc;

use serde::Serialize;
use tulip_core::{AuditEvent, Clock};

use crate::format::{self, Header, Line, SIGNED, STARTED, Seal};
use crate::{Anchor, SigningKey, TrailError};

/// One caller's part of a batch.
pub(crate) enum Entry {
    Event(AuditEvent),
    /// Hands the signing over to this key.
    Rotate(Box<SigningKey>),
    /// Writes nothing. Its caller only waits for the batch.
    Flush,
}

/// What a writer needs in order to write the next record.
#[derive(Clone)]
pub(crate) struct Scribe {
    key: Option<Arc<SigningKey>>,
    /// The end of the trail, or `None` while it has no record.
    end: Option<Anchor>,
}

impl Scribe {
    pub(crate) fn new(key: Option<SigningKey>) -> Self {
        Self { key: key.map(Arc::new), end: None }
    }

    pub(crate) fn end(&self) -> Option<Anchor> {
        self.end
    }

    /// Carries on after `last`, which another writer or an earlier process wrote.
    ///
    /// A signer checks the signature there first. Otherwise its next signature would vouch for
    /// whatever had been put in the trail's place. A handover will not do, because anyone can hand
    /// a trail of their own over to a public key.
    pub(crate) fn resume(&mut self, header: &Header, last: &Line<'_>) -> Result<(), TrailError> {
        let current = match header.key {
            None => None,
            Some(_) => match Seal::parse(last).filter(|seal| seal.is_valid(last, header.trail)) {
                Some(seal) if seal.next.is_none() => Some(seal.key),
                _ => return Err(TrailError::Damaged("its last signature is not valid")),
            },
        };
        let given = self.key.as_ref().map(|key| key.public());
        if given != current {
            return Err(TrailError::WrongKey { trail: current, given });
        }
        let found = last.after(header.trail);
        let has_grown = |known: Anchor| known.trail == found.trail && known.length < found.length;
        if self.end.is_some_and(|known| known != found && !has_grown(known)) {
            return Err(TrailError::Damaged("it was cut or replaced while it was open"));
        }
        self.end = Some(found);
        Ok(())
    }

    /// Appends the entries' records to `out`. `placed` is told where the trail ends after each.
    pub(crate) fn write<'a>(
        &mut self,
        clock: &dyn Clock,
        entries: impl IntoIterator<Item = &'a Entry>,
        out: &mut Vec<u8>,
        mut placed: impl FnMut(Anchor),
    ) {
        let time = clock.now();
        let own = |out: &mut Vec<u8>, end: &mut Anchor, event, data: String| {
            format::write(out, end, time, event, &data);
        };
        let start = out.len();
        let end = self.end.get_or_insert_with(|| {
            let header = Header::new(self.key.as_ref().map(|key| key.public()));
            let mut end = header.start();
            own(out, &mut end, STARTED, json(&header));
            end
        });
        for entry in entries {
            match (entry, &mut self.key) {
                (Entry::Event(event), _) => {
                    format::write(out, end, time, event.name(), event.data());
                }
                (Entry::Rotate(next), Some(key)) => {
                    let seal = Seal::new(key, end, time, Some(next.public()));
                    own(out, end, SIGNED, json(&seal));
                    *key = Arc::new((**next).clone());
                }
                (Entry::Rotate(_), None) | (Entry::Flush, _) => {}
            }
            placed(*end);
        }
        if let Some(key) = self.key.as_ref().filter(|_| out.len() > start) {
            let seal = Seal::new(key, end, time, None);
            own(out, end, SIGNED, json(&seal));
        }
    }
}

/// The trail's own records hold only digests, keys and numbers, which always serialise.
fn json(data: &impl Serialize) -> String {
    serde_json::to_string(data).unwrap_or_default()
}
