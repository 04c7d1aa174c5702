//! Works out what becomes of a case, from what the store holds. It does no I/O.

use tulip_core::store::{Stored, Versioned, Write};
use tulip_core::{StoreError, Timestamp, later};

use super::{Case, Entry};
use crate::approval::{HoldRecord, Spent};
use crate::claim::{Claim, Mark};
use crate::ledger::new_id;
use crate::limit::Tally;
use crate::policy::Judgement;
use crate::{AdmissionError, Hold, HoldStatus, Verdict};

/// What the store holds that bears on a case.
#[derive(Default)]
pub(super) struct Known {
    pub(super) hold: Option<Versioned<HoldRecord>>,
    pub(super) once: Option<Mark>,
    pub(super) claim: Option<Claim>,
    pub(super) is_call_claimed: bool,
    /// One for each of the case's charges.
    pub(super) tallies: Vec<Tally>,
}

pub(super) enum Step {
    /// Claim the effect, under this approval if it needed one.
    Claim(Box<Claim>, Option<Box<Hold>>),
    Go(Entry),
    Refuse(AdmissionError),
    ReadAgain,
}

impl<'a> Case<'a> {
    /// Works out the next step, and adds to `writes` what must be committed before it is taken.
    pub(super) fn step(
        &self,
        known: Known,
        now: Timestamp,
        judgement: &mut Judgement<'a>,
        writes: &mut Vec<Write>,
    ) -> Result<Step, StoreError> {
        let Known { mut hold, once, claim, is_call_claimed, tallies } = known;
        if let Some(expired) = hold.take_if(|open| open.value.hold.expires <= now) {
            writes.extend(HoldRecord::close(expired, HoldStatus::Expired)?);
            return Ok(Step::ReadAgain);
        }
        let record = hold.as_ref().map(|open| &open.value);
        let id = record.map(|record| record.hold.id.as_str());
        if is_call_claimed || self.ask.redeeming.is_some_and(|edit| Some(edit.id) != id) {
            return Ok(Step::Go(Entry::Stale));
        }
        match record {
            Some(record) if record.hold.rejection.is_some() => {
                return Ok(Step::Refuse(AdmissionError::Rejected(Box::new(record.hold.clone()))));
            }
            Some(record) if record.edited.is_some() && self.ask.redeeming.is_none() => {
                return Ok(Step::Go(Entry::Edited(Box::new(record.clone()))));
            }
            _ => {}
        }

        if !self.is_denied() {
            let is_used_up = once.as_ref().is_some_and(|once| once.done.is_some());
            if let Some(step) = self.earlier_effect(once, claim) {
                // Nobody is left to decide on what can no longer run.
                if let Some(open) = hold.filter(|_| is_used_up) {
                    writes.extend(HoldRecord::close(open, HoldStatus::Void)?);
                }
                return Ok(step);
            }
            for (charge, tally) in self.charges.iter().zip(&tallies) {
                if !tally.has_room_for(charge) {
                    judgement.matched(&charge.limit.ruling);
                }
            }
        }
        if judgement.decision.verdict == Verdict::Deny {
            if let Some(edited) = hold.filter(|_| self.ask.redeeming.is_some()) {
                writes.extend(HoldRecord::close(edited, HoldStatus::Void)?);
            }
            return Ok(Step::Refuse(AdmissionError::Denied(judgement.decision.clone())));
        }

        let key = HoldRecord::key_of(self.binding);
        if hold.is_none() && judgement.holds.is_empty() {
            writes.push(Write::check(key, None));
            return self.claiming(tallies, None, now, writes);
        }
        let mut record = match &hold {
            Some(open) => open.value.clone(),
            None => {
                let (ledger, editable) = (&self.gate.0.ledger, self.ask.editable);
                HoldRecord::open(ledger, self.binding, self.action, judgement, editable)
            }
        };
        record.require(&self.summary, judgement);
        let is_approved = record.hold.status == HoldStatus::Approved && now < record.hold.expires;
        match hold {
            Some(open) if is_approved => {
                self.claiming(tallies, Some(Versioned { value: record, ..open }), now, writes)
            }
            Some(open) if open.value == record => {
                Ok(Step::Refuse(AdmissionError::Held(Box::new(record.hold))))
            }
            open => {
                // Nobody is asked about an effect that has been claimed since it was looked for.
                writes.extend(self.once_mark().map(|once| Write::check(once, None)));
                writes.push(record.put(key, open.map(|open| open.version))?);
                Ok(match record.hold.expires <= now {
                    true => Step::ReadAgain,
                    false => Step::Refuse(AdmissionError::Held(Box::new(record.hold))),
                })
            }
        }
    }

    /// What follows if this effect has been claimed before.
    fn earlier_effect(&self, once: Option<Mark>, claim: Option<Claim>) -> Option<Step> {
        Some(match (once, claim) {
            (Some(once), _) if once.digest != self.digest => {
                Step::Refuse(AdmissionError::OnceKeyReused)
            }
            (Some(Mark { done: Some(done), .. }), _) => {
                Step::Go(Entry::Replay(done, self.judgement.decision.clone()))
            }
            (_, Some(claim)) => Step::Refuse(claim.refusal(&self.gate.0.ledger)),
            // It was settled between the two reads.
            (Some(_), None) => Step::ReadAgain,
            (None, None) => return None,
        })
    }

    /// Spends the approval, reserves against every limit and marks the effect, all in `writes`.
    fn claiming(
        &self,
        tallies: Vec<Tally>,
        approved: Option<Versioned<HoldRecord>>,
        now: Timestamp,
        writes: &mut Vec<Write>,
    ) -> Result<Step, StoreError> {
        let mut claim = Claim {
            id: new_id("c", self.digest),
            digest: self.digest,
            action: self.summary.clone(),
            key: self.idempotency_key(),
            started: now,
            lease: later(now, self.ask.lease),
            holder: self.gate.0.ledger.store.holder(),
            doubt: None,
            marks: Vec::new(),
            reservations: Vec::new(),
            spent: None,
            edit: None,
            audited: self.gate.0.ledger.trail.is_some(),
        };
        for (charge, tally) in self.charges.iter().zip(tallies) {
            claim.reservations.push(tally.reserve(charge, now, writes)?);
        }
        let call = self.ask.call.filter(|_| !self.is_read()).map(|(_, call)| Self::call_mark(call));
        for key in self.once_mark().into_iter().chain(call) {
            let write = Mark { digest: self.digest, done: None }.put(&key, None)?;
            claim.marks.push((key, write.version()));
            writes.push(write);
        }
        let hold = approved.as_ref().map(|open| Box::new(open.value.hold.clone()));
        if let Some(open) = approved {
            claim.edit = open.value.edited.clone().zip(self.ask.redeeming.map(|it| it.note.into()));
            claim.spent = Some(Spent::new(open, writes)?);
        }
        Ok(Step::Claim(Box::new(claim), hold))
    }
}
