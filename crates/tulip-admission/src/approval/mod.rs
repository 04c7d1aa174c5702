//! Holds, and the people who decide them.

mod approver;
mod error;
mod hold;
mod record;

use std::fmt;
use std::sync::Arc;

pub use approver::Approver;
pub use error::ApprovalError;
pub use hold::{Edit, Hold, HoldStatus, Rejection, Requirement, Vote};
pub(crate) use record::{HoldRecord, Spent};
use tulip_core::store::Versioned;
use tulip_core::{AuditSink, Clock, Durability, Store, StoreError, SystemClock};

use crate::Doubt;
use crate::action::fold;
use crate::claim::{Claim, EFFECTS};
use crate::ledger::Ledger;

/// What waits for people: holds to decide, and doubts to resolve.
///
/// Never let a model's tools reach this handle. It needs no policy, because each hold stores who
/// may decide it, so another process can open the same store and trail to use it.
#[derive(Clone)]
pub struct Approvals(pub(crate) Ledger);

impl Approvals {
    /// The holds and doubts in a store. [`Gate::approvals`](crate::Gate::approvals) gives a gate's.
    pub fn new(store: impl Store) -> Self {
        Self(Ledger { store: Arc::new(store), trail: None, clock: Arc::new(SystemClock) })
    }

    /// Records votes and resolutions here. It is required for those of a gate that has a trail.
    #[must_use]
    pub fn trail(mut self, trail: impl AuditSink) -> Self {
        self.0.trail = Some(Arc::new(trail));
        self
    }

    /// Judges expiry by this clock.
    #[must_use]
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.0.clock = Arc::new(clock);
        self
    }

    /// A handle that decides as the person called `name`. The application must have authenticated
    /// them. Names compare without regard to case or surrounding space.
    pub fn approver(&self, name: &str) -> Approver {
        Approver::new(self.0.clone(), fold(name))
    }

    /// The holds that wait for a decision, oldest first.
    pub async fn pending(&self) -> Result<Vec<Hold>, StoreError> {
        let now = self.0.clock.now();
        let mut pending = Vec::new();
        for record in self.0.store.load_all::<HoldRecord>(record::OPEN).await? {
            if record.value.hold.expires <= now {
                // Filed away so that the list costs no more than what is in it. Whoever wins a
                // race for the record does the same.
                let writes = HoldRecord::close(record, HoldStatus::Expired)?;
                drop(self.0.store.commit(writes.into(), Durability::Written));
            } else if record.value.hold.status == HoldStatus::Pending {
                pending.push(record.value.hold);
            }
        }
        pending.sort_by_cached_key(|hold| hold.opened);
        Ok(pending)
    }

    /// A hold in any state. The id that it had before an edit finds it too.
    pub async fn hold(&self, id: &str) -> Result<Option<Hold>, StoreError> {
        Ok(HoldRecord::find(&self.0, id).await?.map(|record| record.value.hold))
    }

    /// The effects that are in doubt, oldest first.
    pub async fn doubts(&self) -> Result<Vec<Doubt>, StoreError> {
        let claims = self.0.store.load_all::<Claim>(EFFECTS).await?;
        let mut doubts =
            Vec::from_iter(claims.iter().filter_map(|claim| claim.value.doubt(&self.0)));
        doubts.sort_by_key(|doubt| doubt.started);
        Ok(doubts)
    }

    /// One doubt, while it is unresolved.
    pub async fn doubt(&self, id: &str) -> Result<Option<Doubt>, StoreError> {
        let claim = find_claim(&self.0, id).await?;
        Ok(claim.and_then(|claim| claim.value.doubt(&self.0)))
    }
}

impl fmt::Debug for Approvals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approvals").finish_non_exhaustive()
    }
}

async fn find_claim(ledger: &Ledger, id: &str) -> Result<Option<Versioned<Claim>>, StoreError> {
    let id = fold(id);
    Ok(ledger.near::<Claim>(EFFECTS, &id).await?.into_iter().find(|claim| claim.value.id == id))
}
