//! A claim in the hands of whoever runs its effect. However they leave, it is closed.

use std::pin::pin;
use std::task::{Context, Waker};

use serde::Serialize;
use tulip_core::redact::SecretValues;
use tulip_core::store::Version;
use tulip_core::tool::IdempotencyKey;
use tulip_core::{Durability, StoreError};

use super::Gate;
use crate::claim::{Claim, Ending};
use crate::{BookkeepingError, Doubt};

pub(crate) struct Ticket {
    pub(crate) id: String,
    pub(super) key: IdempotencyKey,
    /// `None` once it is being closed.
    open: Option<Box<Open>>,
}

struct Open {
    gate: Gate,
    claim: Claim,
    /// The claim's version in the store. A read is not stored.
    version: Option<Version>,
    secrets: SecretValues,
    /// Where the decision stands on the trail.
    decision: Option<u64>,
    is_started: bool,
    /// An earlier attempt may have taken effect, whatever becomes of this one.
    is_retry: bool,
}

/// The data of an `outcome` event.
#[derive(Serialize)]
struct Outcome<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<u64>,
    outcome: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

impl Ticket {
    pub(super) fn new(
        gate: &Gate,
        claim: Claim,
        version: Option<Version>,
        secrets: SecretValues,
        is_retry: bool,
    ) -> Self {
        let (id, key, gate) = (claim.id.clone(), claim.key, gate.clone());
        let open =
            Open { gate, claim, version, secrets, decision: None, is_started: false, is_retry };
        Self { id, key, open: Some(Box::new(open)) }
    }

    /// Gives up a ticket whose claim was never made.
    pub(super) fn discard(mut self) {
        self.open = None;
    }

    pub(super) fn recorded_as(&mut self, decision: Option<u64>) {
        self.open.iter_mut().for_each(|open| open.decision = decision);
    }

    pub(super) fn has_lapsed(&self) -> bool {
        let has_lapsed = |open: &Open| open.claim.lease <= open.gate.0.ledger.clock.now();
        self.is_claimed() && self.open.as_deref().is_some_and(has_lapsed)
    }

    /// From here on the effect may have happened.
    pub(crate) fn start(&mut self) -> IdempotencyKey {
        self.open.iter_mut().for_each(|open| open.is_started = true);
        self.key
    }

    /// Whether the effect can end in doubt.
    pub(crate) fn is_claimed(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.version.is_some())
    }

    /// Whether anyone can ask for the result again.
    pub(crate) fn keeps_result(&self) -> bool {
        self.open.as_ref().is_some_and(|open| !open.claim.marks.is_empty())
    }

    /// Records the outcome and settles the claim. Neither waits for a sync: after a power cut the
    /// effect shows as in doubt, which is safe.
    pub(crate) async fn finish(mut self, ending: Ending) -> Result<(), BookkeepingError> {
        match self.open.take() {
            Some(open) => open.finish(ending).await,
            None => Ok(()),
        }
    }

    /// Finishes an effect that gave no result, and gives the doubt if that leaves one.
    pub(crate) async fn fail(mut self, error: &str, is_not_done: bool) -> Option<Doubt> {
        let open = self.open.take()?;
        let reason = open.secrets.excerpt(error);
        let is_unknown = open.version.is_some() && (open.is_retry || !is_not_done);
        let doubt = is_unknown.then(|| open.claim.doubt_because(reason.clone()));
        let ending = if is_unknown { Ending::Unknown(reason) } else { Ending::NotDone(reason) };
        // A claim that stays open is in doubt once its lease runs out, and `finish` has logged why.
        drop(open.finish(ending).await);
        doubt
    }
}

impl Open {
    /// For a doubt, both writes are queued on the first poll.
    async fn finish(self: Box<Self>, ending: Ending) -> Result<(), BookkeepingError> {
        let ending = match ending {
            Ending::NotStarted(reason) if self.is_retry => Ending::Unknown(reason),
            ending => ending,
        };
        let (outcome, reason) = match &ending {
            Ending::Done(_) => ("done", None),
            Ending::NotDone(reason) => ("failed", Some(reason.as_str())),
            Ending::NotStarted(reason) => ("not_started", Some(reason.as_str())),
            Ending::Unknown(reason) => ("in_doubt", Some(reason.as_str())),
        };
        let (ledger, id) = (&self.gate.0.ledger, self.claim.id.as_str());
        let outcome = Outcome { id, decision: self.decision, outcome, reason };
        let mut recording = pin!(ledger.record("outcome", &outcome, Durability::Written));
        // A crash between the two leaves a doubt, whose resolution is recorded. The other way round
        // it would leave a settled effect with no outcome on the trail. A doubt need not wait.
        let is_doubt = matches!(ending, Ending::Unknown(_));
        let recorded = if is_doubt { None } else { Some(recording.as_mut().await) };
        let closed = match self.claim.close(ledger, self.version, &ending).await {
            Ok(false) if self.is_started => Err(StoreError::Conflict { key: id.into() }),
            closed => closed.map(drop),
        };
        let recorded = match recorded {
            Some(recorded) => recorded,
            None => recording.await,
        };
        let result = recorded.and(closed.map_err(Into::into));
        result.inspect_err(|error| tracing::error!(id, %error, "an outcome was not fully noted"))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let Some(open) = self.open.take() else { return };
        let reason = match std::thread::panicking() {
            true => "it panicked".into(),
            false => "its caller stopped waiting for it".into(),
        };
        let ending = match (open.is_started, open.version) {
            (false, _) => Ending::NotStarted(reason),
            (true, None) => Ending::NotDone(reason),
            (true, Some(_)) => Ending::Unknown(reason),
        };
        let mut finishing = Box::pin(open.finish(ending));
        if finishing.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            // There may be no runtime here. If no thread can be had, the lease ends the claim.
            drop(std::thread::Builder::new().spawn(move || pollster::block_on(finishing)));
        }
    }
}
