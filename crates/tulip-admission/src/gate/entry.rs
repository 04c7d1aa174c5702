//! Takes a case from the policy's verdict to a claim, a hold or a refusal.
//!
//! The store is read, the next step is worked out from what was there, and the step is committed on
//! condition that none of that has changed. Whoever loses a race reads again.

use futures_util::future::{OptionFuture, try_join_all, try_join4};
use futures_util::lock::MutexGuard;
use tulip_core::store::{Stored, Versioned, Write};
use tulip_core::{Durability, StoreError, Timestamp, later};

use super::case::{Case, Particulars};
use super::step::{Known, Step};
use super::ticket::Ticket;
use crate::approval::HoldRecord;
use crate::claim::{Claim, Done, Ending, Mark};
use crate::ledger::{MAX_RACES, too_many_races};
use crate::limit::Tally;
use crate::policy::Judgement;
use crate::{AdmissionError, BookkeepingError, Decision, Hold, Verdict};

/// What a caller is to do next.
pub(crate) enum Entry {
    /// Run the effect. It is claimed, and its decision is on the record.
    Run(Ticket, Decision),
    /// Return the result of an earlier effect with the same `once` key.
    Replay(Done, Decision),
    /// Come back with the approver's edit in this hold.
    Edited(Box<HoldRecord>),
    /// Start again: the call has been claimed meanwhile, or the edit has changed.
    Stale,
}

impl<'a> Case<'a> {
    /// Decides the case, and records the decision.
    pub(crate) async fn enter(self) -> Result<Entry, AdmissionError> {
        let mut judgement = self.judgement.clone();
        match self.decide(&mut judgement).await {
            Ok((Entry::Run(ticket, decision), hold)) => {
                let ticket = self.release(ticket, "admitted", &decision, hold.as_deref()).await?;
                Ok(Entry::Run(ticket, decision))
            }
            Ok((Entry::Replay(done, decision), _)) => {
                self.record(&decision, Particulars::of("replayed", None)).await?;
                Ok(Entry::Replay(done, decision))
            }
            Ok((entry, _)) => Ok(entry),
            Err(refusal) => Err(self.refuse(&judgement.decision, refusal).await),
        }
    }

    /// Takes over a claim that is in doubt, to send its effect again under the same key. `None` if
    /// the policy has tightened since, or someone else got there first.
    pub(crate) async fn retry(
        self,
        doubted: Versioned<Claim>,
    ) -> Result<Option<Ticket>, BookkeepingError> {
        let (mut claim, decision) = (doubted.value, &self.judgement.decision);
        if decision.verdict > claim.spent.as_ref().map_or(Verdict::Allow, |_| Verdict::Hold) {
            return Ok(None);
        }
        let ledger = &self.gate.0.ledger;
        (claim.doubt, claim.holder) = (None, ledger.store.holder());
        claim.lease = later(ledger.clock.now(), self.ask.lease);
        let write = claim.put(doubted.key, Some(doubted.version))?;
        let ticket = Ticket::new(self.gate, claim, write.version(), self.secrets.clone(), true);
        match self.commit(ticket, vec![write]).await? {
            Some(ticket) => self.release(ticket, "retried", decision, None).await.map(Some),
            None => Ok(None),
        }
    }

    async fn decide(
        &self,
        judgement: &mut Judgement<'a>,
    ) -> Result<(Entry, Option<Box<Hold>>), AdmissionError> {
        let ledger = &self.gate.0.ledger;
        self.check_needs()?;
        let _turns = self.take_turns().await;
        // Most allowed effects are new, so the first try assumes that, and lets its commit check.
        let is_assumed = self.judgement.decision.verdict == Verdict::Allow
            && !self.is_read()
            && self.charges.is_empty()
            && self.ask.redeeming.is_none();
        for race in 0..MAX_RACES {
            let now = ledger.clock.now();
            let known = match race == 0 && is_assumed {
                true => Known::default(),
                false => self.read(now).await?,
            };
            if race > 0 {
                judgement.clone_from(&self.judgement);
            }
            let mut writes = Vec::with_capacity(4);
            match self.step(known, now, judgement, &mut writes)? {
                Step::Claim(claim, hold) => {
                    if let Some(ticket) = self.claim(*claim, writes).await? {
                        return Ok((Entry::Run(ticket, judgement.decision.clone()), hold));
                    }
                }
                _ if !writes.is_empty()
                    && !ledger.try_commit(writes, Durability::Synced).await? => {}
                Step::Go(entry) => return Ok((entry, None)),
                Step::Refuse(refusal) => return Err(refusal),
                Step::ReadAgain => {}
            }
        }
        Err(too_many_races().into())
    }

    /// Refuses what can be refused without the store.
    fn check_needs(&self) -> Result<(), AdmissionError> {
        let decision = || self.judgement.decision.clone();
        // A tool's hold may carry an edit, which is judged in the action's place.
        if self.is_denied() && !(self.ask.editable.is_some() && self.gate.0.has_store) {
            return Err(AdmissionError::Denied(decision()));
        }
        let needed_for = match self.gate.0.has_store {
            false if !self.judgement.holds.is_empty() => "holding an action for approval",
            false if self.action.once.is_some() => "a `once` key",
            false if !self.charges.is_empty() => "a limit",
            _ => return Ok(()),
        };
        Err(AdmissionError::NoStore { needed_for, decision: decision() })
    }

    async fn take_turns(&self) -> Vec<MutexGuard<'a, ()>> {
        let mut guards = Vec::new();
        let all = &self.gate.0.turns;
        for (place, turn) in all.iter().enumerate().filter(|_| !self.charges.is_empty()) {
            let places = self.charges.iter().map(|charge| usize::from(charge.tally.as_bytes()[0]));
            if { places }.any(|wanted| wanted % all.len() == place) {
                guards.push(turn.lock().await);
            }
        }
        guards
    }

    async fn read(&self, now: Timestamp) -> Result<Known, StoreError> {
        async fn load<T: Stored>(
            case: &Case<'_>,
            key: Option<String>,
        ) -> Result<Option<Versioned<T>>, StoreError> {
            let loading = key.as_ref().map(|key| case.gate.0.ledger.store.load(key));
            Ok(OptionFuture::from(loading).await.transpose()?.flatten())
        }

        let is_effect = !self.is_read();
        let call = self.ask.call.filter(|_| is_effect);
        let (hold, once, claim, call) = try_join4(
            load::<HoldRecord>(self, Some(HoldRecord::key_of(self.binding))),
            load::<Mark>(self, self.once_mark()),
            load::<Claim>(self, is_effect.then(|| Claim::key_of(self.digest))),
            load::<Mark>(self, call.map(|(_, call)| Self::call_mark(call))),
        )
        .await?;
        let store = &*self.gate.0.ledger.store;
        let tallies = self.charges.iter().map(|charge| Tally::current(store, charge, now));
        Ok(Known {
            hold,
            once: once.map(|once| once.value),
            claim: claim.map(|claim| claim.value),
            is_call_claimed: call.is_some(),
            tallies: try_join_all(tallies).await?,
        })
    }

    /// Commits a claim together with `writes`. `None` if it lost a race.
    async fn claim(
        &self,
        claim: Claim,
        mut writes: Vec<Write>,
    ) -> Result<Option<Ticket>, StoreError> {
        let mut version = None;
        if !self.is_read() {
            let write = claim.put(Claim::key_of(self.digest), None)?;
            version = write.version();
            writes.push(write);
        }
        let is_plain_read =
            self.is_read() && claim.spent.is_none() && claim.reservations.is_empty();
        let ticket = Ticket::new(self.gate, claim, version, self.secrets.clone(), false);
        if is_plain_read { Ok(Some(ticket)) } else { self.commit(ticket, writes).await }
    }

    /// The ticket exists before its commit, so that a caller who leaves meanwhile undoes it.
    async fn commit(
        &self,
        ticket: Ticket,
        writes: Vec<Write>,
    ) -> Result<Option<Ticket>, StoreError> {
        match self.gate.0.ledger.try_commit(writes, Durability::Synced).await {
            Ok(true) => Ok(Some(ticket)),
            Ok(false) => {
                ticket.discard();
                Ok(None)
            }
            Err(error) => {
                // The commit may have been made all the same.
                drop(ticket.finish(Ending::NotStarted(error.to_string())).await);
                Err(error)
            }
        }
    }

    /// Records the decision to run, and hands the ticket over only if that is on the disk.
    async fn release(
        &self,
        mut ticket: Ticket,
        result: &str,
        decision: &Decision,
        hold: Option<&Hold>,
    ) -> Result<Ticket, BookkeepingError> {
        let key = (!self.is_read()).then(|| ticket.key.as_str());
        let particulars =
            Particulars { id: Some(&ticket.id), key, ..Particulars::of(result, hold) };
        let recorded = self.record(decision, particulars).await;
        let error = match recorded.map(|seq| ticket.recorded_as(seq)) {
            // By now it may have been resolved as not done, and be running somewhere else.
            Ok(()) if ticket.has_lapsed() => {
                StoreError::Unavailable("the claim's lease ran out before it could be used".into())
                    .into()
            }
            Ok(()) => return Ok(ticket),
            Err(error) => error,
        };
        drop(ticket.finish(Ending::NotStarted(error.to_string())).await);
        Err(error)
    }
}
