//! Claims on effects, which make each happen at most once.
//!
//! | Key | Holds | Lasts |
//! |---|---|---|
//! | `effect/DIGEST` | the [`Claim`] of a running or doubtful effect | until it is settled |
//! | `once/DIGEST`, `call/DIGEST` | a [`Mark`] for a `once` key, or for a call in a run | for ever |

use serde::{Deserialize, Serialize};
use tulip_core::store::{Holder, Stored, Version, Versioned, Write};
use tulip_core::tool::IdempotencyKey;
use tulip_core::{Arguments, Digest, Durability, StoreError, Timestamp};

use crate::approval::Spent;
use crate::ledger::{Ledger, MAX_RACES, too_many_races};
use crate::limit::Reservation;
use crate::{ActionSummary, AdmissionError};

pub(crate) const EFFECTS: &str = "effect/";

/// An effect that started, and that nobody can say happened or not.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Doubt {
    /// What to [resolve](crate::Approver::resolve) it by.
    pub id: String,
    /// What was being done.
    pub action: ActionSummary,
    /// The key that the effect was given, to look for downstream.
    pub idempotency_key: IdempotencyKey,
    /// When it started.
    pub started: Timestamp,
    /// Why its outcome is unknown.
    pub reason: String,
}

/// The right to run one effect, with all that was set aside for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) id: String,
    pub(crate) digest: Digest,
    pub(crate) action: ActionSummary,
    pub(crate) key: IdempotencyKey,
    pub(crate) started: Timestamp,
    /// Until then it counts as running. Its passing starts nothing.
    pub(crate) lease: Timestamp,
    /// Who runs it. Once they are gone it is in doubt, however long its lease.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) holder: Option<Holder>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) doubt: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) marks: Vec<(String, Option<Version>)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) reservations: Vec<Reservation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) spent: Option<Spent>,
    /// What an approver changed the arguments to, and what the model is told of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) edit: Option<(Arguments, String)>,
    /// Whether it is on a trail, where its resolution must go too.
    pub(crate) audited: bool,
}

impl Stored for Claim {
    const FORMAT: u32 = 1;
}

/// What became of the effect that a `once` key or a call stands for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Mark {
    /// Leads to the claim, while there is one.
    pub(crate) digest: Digest,
    pub(crate) done: Option<Done>,
}

impl Stored for Mark {
    const FORMAT: u32 = 1;
}

/// An effect that happened.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Done {
    /// Its result as JSON text, if that is known.
    pub(crate) result: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
}

/// What is known of a claimed effect at its end.
pub(crate) enum Ending {
    /// It happened, with this result as JSON text.
    Done(Option<String>),
    /// It certainly did not happen, for this reason.
    NotDone(String),
    /// The gate never let it start, so even its approval is given back.
    NotStarted(String),
    Unknown(String),
}

impl Claim {
    /// The largest result that is kept to be returned again.
    const MAX_RESULT: usize = 16 << 20;

    pub(crate) fn key_of(digest: Digest) -> String {
        [EFFECTS, &digest.hex()].concat()
    }

    /// The doubt about it, unless it still counts as running.
    pub(crate) fn doubt(&self, ledger: &Ledger) -> Option<Doubt> {
        let reason = match &self.doubt {
            Some(reason) => reason,
            None if self.holder.is_some_and(|holder| ledger.store.is_gone(holder)) => {
                "its process ended before it reported back"
            }
            None if self.is_leased(ledger) => return None,
            None => "it did not report back before its lease ran out",
        };
        Some(self.doubt_because(reason.into()))
    }

    /// Whether it has not reported back, and its time to do so is not up.
    pub(crate) fn is_leased(&self, ledger: &Ledger) -> bool {
        self.doubt.is_none() && ledger.clock.now() < self.lease
    }

    pub(crate) fn doubt_because(&self, reason: String) -> Doubt {
        let (id, action) = (self.id.clone(), self.action.clone());
        Doubt { id, action, idempotency_key: self.key, started: self.started, reason }
    }

    /// Why an identical action cannot run while this claim stands.
    pub(crate) fn refusal(&self, ledger: &Ledger) -> AdmissionError {
        match self.doubt(ledger) {
            Some(doubt) => AdmissionError::InDoubt(Box::new(doubt)),
            None => AdmissionError::AlreadyRunning { id: self.id.clone() },
        }
    }

    /// The writes that end the claim. `version` is its own in the store; a read has none.
    pub(crate) async fn closing(
        &self,
        ledger: &Ledger,
        version: Option<Version>,
        ending: &Ending,
    ) -> Result<Vec<Write>, StoreError> {
        let mut writes = Vec::new();
        match ending {
            Ending::Unknown(reason) => {
                let doubted = Self { doubt: Some(reason.clone()), ..self.clone() };
                let put = version.map(|_| doubted.put(Self::key_of(self.digest), version));
                return put.into_iter().collect();
            }
            Ending::Done(result) => {
                for (key, version) in &self.marks {
                    writes.push(self.done(result.as_deref()).put(key, *version)?);
                }
            }
            Ending::NotDone(_) | Ending::NotStarted(_) => {
                let marks = self.marks.iter();
                writes.extend(marks.filter_map(|(key, at)| Some(Write::delete(key, (*at)?))));
                for reservation in &self.reservations {
                    writes.extend(reservation.release(&*ledger.store).await?);
                }
                if let (Ending::NotStarted(_), Some(spent)) = (ending, &self.spent) {
                    writes.extend(spent.give_back(ledger).await?);
                }
            }
        }
        writes.extend(version.map(|version| Write::delete(Self::key_of(self.digest), version)));
        Ok(writes)
    }

    /// Ends the claim on behalf of whoever ran the effect. `false` if it had been resolved first.
    pub(crate) async fn close(
        &self,
        ledger: &Ledger,
        mut version: Option<Version>,
        ending: &Ending,
    ) -> Result<bool, StoreError> {
        for _ in 0..MAX_RACES {
            let writes = self.closing(ledger, version, ending).await?;
            if writes.is_empty() || ledger.try_commit(writes, Durability::Written).await? {
                return Ok(true);
            }
            if version.is_some() {
                let stored = ledger.store.load::<Self>(&Self::key_of(self.digest)).await?;
                // If it is being retried under a new lease, only success still speaks for it.
                let is_ours = |stored: &Self| {
                    stored.id == self.id
                        && (stored.lease == self.lease || matches!(ending, Ending::Done(_)))
                };
                match stored.filter(|stored| is_ours(&stored.value)) {
                    Some(Versioned { version: current, .. }) => version = Some(current),
                    None => return self.close_late(ledger, ending).await.map(|()| false),
                }
            }
        }
        Err(too_many_races())
    }

    /// An effect that was resolved as not done, and then finished, must still not be repeated.
    async fn close_late(&self, ledger: &Ledger, ending: &Ending) -> Result<(), StoreError> {
        let Ending::Done(result) = ending else { return Ok(()) };
        for (key, _) in &self.marks {
            let write = self.done(result.as_deref()).put(key, None)?;
            ledger.try_commit(vec![write], Durability::Synced).await?;
        }
        Ok(())
    }

    fn done(&self, result: Option<&str>) -> Mark {
        let result = result.filter(|result| result.len() <= Self::MAX_RESULT).map(Into::into);
        let note = self.edit.as_ref().map(|(_, note)| note.clone());
        Mark { digest: self.digest, done: Some(Done { result, note }) }
    }
}
