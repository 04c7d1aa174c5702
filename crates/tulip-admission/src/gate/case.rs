//! One action at the gate: what identifies it, what the policy says, and how that is recorded.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tulip_core::redact::SecretValues;
use tulip_core::tool::{CallId, IdempotencyKey};
use tulip_core::{Digest, Durability, Timestamp};

use super::Gate;
use crate::approval::HoldRecord;
use crate::limit::Charge;
use crate::policy::Judgement;
use crate::{Action, ActionSummary, AdmissionError, BookkeepingError, Decision, Hold, Verdict};

/// How an action is being asked for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ask<'a> {
    pub(crate) lease: Duration,
    /// The call's place in its run, and the digest of that.
    pub(crate) call: Option<(CallId, Digest)>,
    /// The schema of the arguments, if the caller can run others than those it came with.
    pub(crate) editable: Option<&'a Value>,
    /// The hold that the caller knows it waits on. Finding it still pending is no news.
    pub(crate) waiting_on: Option<&'a str>,
    pub(crate) redeeming: Option<Redeeming<'a>>,
    /// Why the action could not be validated or classified. It is denied.
    pub(crate) fault: Option<&'a str>,
}

/// Says that the action is an approver's edit of another, whose hold it is to spend.
#[derive(Clone, Copy)]
pub(crate) struct Redeeming<'a> {
    pub(crate) binding: Digest,
    pub(crate) id: &'a str,
    /// What the model is to be told.
    pub(crate) note: &'a str,
}

pub(crate) struct Case<'a> {
    pub(super) gate: &'a Gate,
    pub(super) action: &'a Action,
    pub(super) ask: Ask<'a>,
    pub(super) summary: ActionSummary,
    pub(super) secrets: SecretValues,
    pub(super) digest: Digest,
    /// What its hold is filed under.
    pub(crate) binding: Digest,
    pub(super) judgement: Judgement<'a>,
    pub(super) charges: Vec<Charge<'a>>,
    is_invalid: bool,
}

/// What a `decision` event says beyond the action and the policy's verdict.
#[derive(Serialize)]
pub(super) struct Particulars<'a> {
    pub(super) result: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) hold: Option<HoldNote<'a>>,
}

#[derive(Serialize)]
pub(super) struct HoldNote<'a> {
    id: &'a str,
    expires: Timestamp,
    approved_by: Vec<&'a str>,
}

impl<'a> Particulars<'a> {
    pub(super) fn of(result: &'a str, hold: Option<&'a Hold>) -> Self {
        let hold = hold.map(|hold| {
            let approved_by = hold.approvals.iter().map(|vote| vote.by.as_str()).collect();
            HoldNote { id: &hold.id, expires: hold.expires, approved_by }
        });
        Self { result, id: None, key: None, hold }
    }
}

#[derive(Serialize)]
struct Recorded<'a> {
    action: &'a ActionSummary,
    /// The turn and index of a call in a run.
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<[u64; 2]>,
    #[serde(flatten)]
    decision: &'a Decision,
    /// Whether it was denied as no valid action, whatever the policy says.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    invalid: bool,
    #[serde(flatten)]
    particulars: Particulars<'a>,
}

impl<'a> Case<'a> {
    pub(crate) fn new(gate: &'a Gate, action: &'a Action, ask: Ask<'a>) -> Self {
        let (policy, store) = (&gate.0.policy, gate.0.ledger.store.id());
        let mut judgement = policy.judge(action);
        if let Some(fault) = ask.fault {
            judgement.deny(fault);
        }
        let unrecordable = action.checked_facts().err();
        if let Some(error) = &unrecordable {
            judgement.deny(&format!("Its facts cannot be recorded: {}.", error.cause()));
        }
        let mut charges = Vec::new();
        for limit in policy.limits(action) {
            match limit.charge(action, store) {
                Ok(charge) => charges.extend(charge),
                Err(error) => judgement.failed(&limit.ruling, &error, action),
            }
        }
        let (summary, secrets) = action.shown();
        let digest = action.digest(store);
        let binding = match ask.redeeming {
            Some(edit) => edit.binding,
            None => HoldRecord::binding(action, digest),
        };
        let is_invalid = ask.fault.is_some() || unrecordable.is_some();
        Self {
            gate,
            action,
            ask,
            summary,
            secrets,
            digest,
            binding,
            judgement,
            charges,
            is_invalid,
        }
    }

    pub(super) fn is_denied(&self) -> bool {
        self.judgement.decision.verdict == Verdict::Deny
    }

    pub(super) fn is_read(&self) -> bool {
        self.action.read_only && self.action.once.is_none()
    }

    /// The key of the mark for the action's `once` key.
    pub(super) fn once_mark(&self) -> Option<String> {
        Some(["once/", &self.once_digest()?.hex()].concat())
    }

    /// The key of the mark for a call in a run.
    pub(crate) fn call_mark(call: Digest) -> String {
        ["call/", &call.hex()].concat()
    }

    pub(super) fn idempotency_key(&self) -> IdempotencyKey {
        let call = self.ask.call.map(|(_, digest)| digest);
        self.once_digest().or(call).map_or_else(IdempotencyKey::random, Into::into)
    }

    /// Keyed by the store, so that it gives no secret away, and so that two stores which share a
    /// downstream never send it one key for two effects.
    fn once_digest(&self) -> Option<Digest> {
        let once = self.action.once.as_ref()?;
        let digest = Digest::builder("tulip.once").text(&self.action.name).text(once);
        Some(digest.bytes(self.gate.0.ledger.store.id().0.as_bytes()).finish())
    }

    pub(super) async fn record(
        &self,
        decision: &Decision,
        particulars: Particulars<'_>,
    ) -> Result<Option<u64>, BookkeepingError> {
        let (action, result) = (&self.summary, particulars.result);
        tracing::debug!(action = action.name, verdict = %decision.verdict, result, "decided");
        let is_plain_read = self.is_read() && result == "admitted" && particulars.hold.is_none();
        let durability = if is_plain_read { Durability::Written } else { Durability::Synced };
        let call = self.ask.call.map(|(call, _)| [call.turn, call.index]);
        let recorded = Recorded { action, call, decision, invalid: self.is_invalid, particulars };
        self.gate.0.ledger.record("decision", &recorded, durability).await
    }

    /// Records a refusal, and gives the error to return.
    pub(super) async fn refuse(
        &self,
        decision: &Decision,
        error: AdmissionError,
    ) -> AdmissionError {
        let duplicate = |id| Particulars { id: Some(id), ..Particulars::of("duplicate", None) };
        let particulars = match &error {
            AdmissionError::Held(hold) if self.ask.waiting_on == Some(&hold.id) => return error,
            AdmissionError::Held(hold) => Particulars::of("held", Some(hold)),
            AdmissionError::Rejected(hold) => Particulars::of("rejected", Some(hold)),
            AdmissionError::Denied(_) => Particulars::of("denied", None),
            AdmissionError::AlreadyRunning { id } => duplicate(id),
            AdmissionError::InDoubt(doubt) => duplicate(&doubt.id),
            AdmissionError::OnceKeyReused => Particulars::of("key_reused", None),
            _ => Particulars::of("unavailable", None),
        };
        match self.record(decision, particulars).await {
            Ok(_) => error,
            Err(unrecorded) => unrecorded.into(),
        }
    }

    /// Records that the call is refused, because the hold that it waited on ended as it did.
    pub(crate) async fn lapse(self, hold: &Hold) -> Result<(), BookkeepingError> {
        let result = hold.status.to_string();
        self.record(&self.judgement.decision, Particulars::of(&result, Some(hold))).await.map(drop)
    }
}
