//! The stored total of one limit for one key.
//!
//! Beside the total there is a record for each use, in time order. A use is read once more, when it
//! leaves the window, so the cost of a call does not grow with history.

use serde::{Deserialize, Serialize};
use tulip_core::store::{Stored, Version, Write};
use tulip_core::{Digest, Store, StoreError, Timestamp};

use super::{Amount, Limit};

/// What one action would add to one total.
pub(crate) struct Charge<'a> {
    pub(crate) limit: &'a Limit,
    pub(crate) tally: Digest,
    pub(super) amount: Amount,
    pub(super) max: Amount,
}

/// A use that can be given back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Reservation {
    tally: Digest,
    number: u64,
    /// If this reservation lost its race, the winner has the same number.
    version: Option<Version>,
}

#[derive(Default, Serialize, Deserialize)]
struct Total {
    sum: u128,
    /// The number of the next use.
    next: u64,
    /// No use that is still counted is older than this.
    oldest: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
struct Use {
    at: Timestamp,
    amount: u128,
}

impl Stored for Total {
    const FORMAT: u32 = 1;
}

impl Stored for Use {
    const FORMAT: u32 = 1;
}

/// A total as it was read, with the changes made to it since.
pub(crate) struct Tally {
    id: Digest,
    version: Option<Version>,
    total: Total,
    writes: Vec<Write>,
}

impl Tally {
    async fn load(store: &dyn Store, id: Digest) -> Result<Self, StoreError> {
        let found = store.load::<Total>(&format!("limit/{id}")).await?;
        let version = found.as_ref().map(|found| found.version);
        let total = found.map(|found| found.value).unwrap_or_default();
        Ok(Self { id, version, total, writes: Vec::new() })
    }

    /// The total at `now`. Uses that have left the window are first removed from the store, a page
    /// at a time, so that no later call pays for them again.
    pub(crate) async fn current(
        store: &dyn Store,
        charge: &Charge<'_>,
        now: Timestamp,
    ) -> Result<Self, StoreError> {
        let has_left = |at| charge.has_left(at, now);
        let mut page = 4;
        loop {
            let mut tally = Self::load(store, charge.tally).await?;
            if !tally.total.oldest.is_some_and(has_left) {
                return Ok(tally);
            }
            tally.total.oldest = None;
            for record in store.scan(&format!("limit-use/{}/", tally.id), None, page).await? {
                let used = record.decode::<Use>()?;
                tally.total.oldest = Some(used.value.at);
                if !has_left(used.value.at) {
                    break;
                }
                tally.total.sum = tally.total.sum.saturating_sub(used.value.amount);
                tally.writes.push(Write::delete(used.key, used.version));
            }
            match store.commit(tally.into_writes()?, tulip_core::Durability::Written).await {
                Ok(()) | Err(StoreError::Conflict { .. }) => page = (page * 4).min(1024),
                Err(other) => return Err(other),
            }
        }
    }

    pub(crate) fn has_room_for(&self, charge: &Charge<'_>) -> bool {
        charge.fits(self.total.sum)
    }

    /// Adds to `writes` what reserves the charge.
    pub(crate) fn reserve(
        mut self,
        charge: &Charge<'_>,
        now: Timestamp,
        writes: &mut Vec<Write>,
    ) -> Result<Reservation, StoreError> {
        let mut reservation =
            Reservation { tally: self.id, number: self.total.next, version: None };
        self.total.next += 1;
        self.total.sum = self.total.sum.saturating_add(charge.amount.0);
        self.total.oldest.get_or_insert(now);
        let used = Use { at: now, amount: charge.amount.0 }.put(reservation.key(), None)?;
        reservation.version = used.version();
        writes.push(used);
        writes.extend(self.into_writes()?);
        Ok(reservation)
    }

    fn into_writes(mut self) -> Result<Vec<Write>, StoreError> {
        self.writes.push(self.total.put(format!("limit/{}", self.id), self.version)?);
        Ok(self.writes)
    }
}

impl Reservation {
    /// The writes that give the use back. There are none if it has left its window.
    pub(crate) async fn release(&self, store: &dyn Store) -> Result<Vec<Write>, StoreError> {
        let mut tally = Tally::load(store, self.tally).await?;
        let used = store.load::<Use>(&self.key()).await?;
        let Some(used) = used.filter(|used| Some(used.version) == self.version) else {
            return Ok(Vec::new());
        };
        tally.total.sum = tally.total.sum.saturating_sub(used.value.amount);
        tally.writes.push(Write::delete(used.key, used.version));
        tally.into_writes()
    }

    fn key(&self) -> String {
        format!("limit-use/{}/{:020}", self.tally, self.number)
    }
}
