//! The gate: from an action to an effect that has run at most once, on the record.

mod case;
mod entry;
mod permit;
mod step;
mod ticket;

use std::fmt;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use case::{Ask, Case, Redeeming};
pub(crate) use entry::Entry;
use futures_util::lock::Mutex;
pub use permit::Permit;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub(crate) use ticket::Ticket;
use tulip_core::group_commit::with_blocking;
use tulip_core::{AuditSink, CallError, Clock, MemoryStore, Store, SystemClock};

use crate::claim::Ending;
use crate::ledger::Ledger;
use crate::{Action, AdmissionError, Approvals, BookkeepingError, ControlPolicy, Decision};

/// Runs side effects that its policy allows or people approve, at most once, on the record.
///
/// It is cheap to clone. Gates in other processes that use the same store share its approvals,
/// claims and limits.
#[derive(Clone)]
pub struct Gate(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) policy: ControlPolicy,
    pub(crate) ledger: Ledger,
    /// Without one, the ledger's store is private, and only keeps identical calls apart.
    pub(crate) has_store: bool,
    lease: Duration,
    /// Calls that share a limit take turns here, instead of losing races for it in the store.
    turns: [Mutex<()>; 32],
}

/// The result of an effect that was admitted.
#[derive(Debug)]
#[non_exhaustive]
pub struct Admitted<T> {
    /// What the effect returned.
    pub value: T,
    /// Whether that is the stored result of an earlier effect with the same `once` key, so that
    /// nothing ran this time.
    pub replayed: bool,
    /// What the policy said.
    pub decision: Decision,
    /// The effect happened, but noting that failed. It may show as in doubt later.
    pub bookkeeping_error: Option<BookkeepingError>,
}

impl Gate {
    /// A gate with no trail and no store, which can allow and deny.
    pub fn new(policy: ControlPolicy) -> Self {
        Self::builder(policy).build()
    }

    /// Sets up a gate with a trail, a store, or both.
    pub fn builder(policy: ControlPolicy) -> GateBuilder {
        let (clock, lease) = (Arc::new(SystemClock), Duration::from_mins(5));
        GateBuilder { policy, store: None, trail: None, clock, lease }
    }

    /// Runs `effect` if `action` is allowed or has been approved.
    ///
    /// The effect is claimed and the decision is on the disk before it starts. If it returns any
    /// error but [`CallError::not_done`], or panics, or this future is dropped, it is left in doubt,
    /// and an identical action is refused until that is resolved.
    ///
    /// The result is stored only if the action has a `once` key, to be returned when it is asked
    /// for again.
    pub async fn admit<T, Fut>(
        &self,
        action: Action,
        effect: impl FnOnce(Permit) -> Fut,
    ) -> Result<Admitted<T>, AdmissionError>
    where
        T: Serialize + DeserializeOwned,
        Fut: Future<Output = Result<T, CallError>>,
    {
        let action = self.0.policy.classify(action);
        let ask = Ask { lease: self.0.lease, ..Ask::default() };
        let (mut ticket, decision) = match Case::new(self, &action, ask).enter().await? {
            Entry::Run(ticket, decision) => (ticket, decision),
            Entry::Replay(done, decision) => {
                let value = done.result.and_then(|json| serde_json::from_str(&json).ok());
                let value = value.ok_or(AdmissionError::AlreadyDone)?;
                return Ok(Admitted { value, replayed: true, decision, bookkeeping_error: None });
            }
            // The hold that it would spend is a tool's, and covers other arguments now.
            Entry::Edited(record) => return Err(AdmissionError::Held(Box::new(record.hold))),
            Entry::Stale => return Err(crate::ledger::too_many_races().into()),
        };
        match effect(Permit::new(action, ticket.start())).await {
            Ok(value) => {
                let result = ticket.keeps_result().then(|| serde_json::to_string(&value).ok());
                let bookkeeping_error = ticket.finish(Ending::Done(result.flatten())).await.err();
                Ok(Admitted { value, replayed: false, decision, bookkeeping_error })
            }
            Err(error) => Err(match ticket.fail(&error.to_string(), error.is_not_done()).await {
                Some(doubt) => AdmissionError::InDoubt(Box::new(doubt)),
                None => AdmissionError::Failed(error),
            }),
        }
    }

    /// [`admit`](Self::admit), for blocking code. It needs no async runtime.
    pub fn admit_sync<T: Serialize + DeserializeOwned>(
        &self,
        action: Action,
        effect: impl FnOnce(Permit) -> Result<T, CallError>,
    ) -> Result<Admitted<T>, AdmissionError> {
        // The effect may run an executor of its own, whose tasks must not block one another.
        let effect = |permit| ready(with_blocking(false, || effect(permit)));
        with_blocking(true, || pollster::block_on(self.admit(action, effect)))
    }

    /// The handle through which people decide this gate's holds and resolve its doubts.
    pub fn approvals(&self) -> Approvals {
        Approvals(self.0.ledger.clone())
    }

    /// The gate's policy.
    pub fn policy(&self) -> &ControlPolicy {
        &self.0.policy
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").field("policy", &self.0.policy).finish_non_exhaustive()
    }
}

/// Sets up a [`Gate`].
#[must_use]
pub struct GateBuilder {
    policy: ControlPolicy,
    store: Option<Arc<dyn Store>>,
    trail: Option<Arc<dyn AuditSink>>,
    clock: Arc<dyn Clock>,
    lease: Duration,
}

impl GateBuilder {
    /// Records every decision, vote and outcome here. While it cannot be written, nothing runs.
    pub fn trail(mut self, trail: impl AuditSink) -> Self {
        self.trail = Some(Arc::new(trail));
        self
    }

    /// Keeps holds, claims and totals here. Approvals, `once` keys and limits need it. Without it,
    /// a doubt is remembered only for the life of the gate.
    pub fn store(mut self, store: impl Store) -> Self {
        self.store = Some(Arc::new(store));
        self
    }

    /// Judges expiry, leases and windows by this clock.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.clock = Arc::new(clock);
        self
    }

    /// Sets how long an effect given to [`Gate::admit`] counts as running before it is in doubt.
    /// Without this, five minutes. A tool's lease is twice its deadline. On SQLite, the death of
    /// its process ends a lease at once.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// The gate.
    pub fn build(self) -> Gate {
        let Self { policy, store, trail, clock, lease } = self;
        let has_store = store.is_some();
        let store = store.unwrap_or_else(|| Arc::new(MemoryStore::new()));
        let ledger = Ledger { store, trail, clock };
        Gate(Arc::new(Shared { policy, ledger, has_store, lease, turns: Default::default() }))
    }
}

impl fmt::Debug for GateBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GateBuilder").field("policy", &self.policy).finish_non_exhaustive()
    }
}
