//! One person's decisions.

use std::fmt;

use serde::Serialize;
use serde_json::Value;
use tulip_core::store::{Stored, Write};
use tulip_core::{Arguments, Durability, InvalidArguments, Resolution, redact};

use super::{ApprovalError, Edit, Hold, HoldRecord, HoldStatus, Rejection, Vote, find_claim};
use crate::action::{fold, redacted};
use crate::claim::Ending;
use crate::ledger::{Ledger, MAX_RACES, too_many_races};

/// Decides holds and resolves doubts as one person. It comes from
/// [`Approvals::approver`](super::Approvals::approver).
///
/// Each decision is on the trail before it counts, and one that is refused goes there too.
#[derive(Clone)]
pub struct Approver {
    ledger: Ledger,
    name: String,
    via: Option<String>,
}

const REVOKE: &str = "revoke";

/// The data of `vote`, `resolution` and their `.refused` events.
#[derive(Clone, Default, Serialize)]
struct Ballot<'a> {
    id: &'a str,
    by: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    via: Option<&'a str>,
    choice: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Arguments>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// The record of this same ballot, if it was written and then lost a race.
    #[serde(skip_serializing_if = "Option::is_none")]
    voids: Option<u64>,
}

/// What a ballot would change, and what the approver is then given.
struct Change<T> {
    writes: Vec<Write>,
    audited: bool,
    args: Option<Arguments>,
    result: T,
}

impl Approver {
    pub(super) fn new(ledger: Ledger, name: String) -> Self {
        Self { ledger, name, via: None }
    }

    /// Notes on the trail how this person was identified, such as an OS user or a session.
    #[must_use]
    pub fn via(mut self, how: impl Into<String>) -> Self {
        self.via = Some(how.into());
        self
    }

    /// Approves a hold, and gives it as it now stands. It is still pending if it needs others too.
    pub async fn approve(&self, id: &str) -> Result<Hold, ApprovalError> {
        self.vote(Ballot { id, choice: "approve", ..Ballot::default() }, &|record| {
            self.add_approval(&mut record.hold)
        })
        .await
    }

    /// Approves a held tool call with other arguments, which replace the old ones whole. Where they
    /// say `[redacted]`, the secret is kept.
    ///
    /// Earlier approvals lapse, and the hold gets a new id. When the call is next issued the edit is
    /// validated, classified and judged afresh, and the model is told what ran.
    pub async fn approve_edited(&self, id: &str, arguments: Value) -> Result<Hold, ApprovalError> {
        self.vote(Ballot { id, choice: "edit", ..Ballot::default() }, &|record| {
            if !record.hold.editable {
                return Err(ApprovalError::NotEditable);
            }
            let mut arguments = arguments.clone();
            if let Some(earlier) = &record.edited {
                redact::restore(&mut arguments, earlier.as_value());
            }
            let arguments = Arguments::new(&arguments)?;
            if let Some(name) = record.required.iter().find(|name| arguments.get(name).is_none()) {
                let cause = format!("an edit replaces them whole, and this one lacks {name:?}");
                return Err(InvalidArguments::new(cause).into());
            }
            let hold = &mut record.hold;
            let replaced =
                std::mem::replace(&mut hold.action.args, redacted(&record.secrets, &arguments));
            let original = hold.edit.take().map_or(replaced, |earlier| earlier.original);
            hold.edit = Some(Edit { by: self.name.clone(), original });
            hold.approvals.clear();
            (record.edited, record.is_judged) = (Some(arguments), false);
            record.next_id();
            self.add_approval(&mut record.hold)
        })
        .await
    }

    /// Rejects a hold. The same call is refused with this reason until the hold expires.
    pub async fn reject(&self, id: &str, reason: &str) -> Result<Hold, ApprovalError> {
        self.say_no(id, "reject", reason).await
    }

    /// [Rejects](Self::reject) a hold even if it has been approved, so long as that approval has not
    /// been spent.
    pub async fn revoke(&self, id: &str, reason: &str) -> Result<Hold, ApprovalError> {
        self.say_no(id, REVOKE, reason).await
    }

    async fn say_no(&self, id: &str, choice: &str, reason: &str) -> Result<Hold, ApprovalError> {
        let ballot = Ballot { id, choice, reason: Some(reason), ..Ballot::default() };
        self.vote(ballot, &|record| {
            let (by, at) = (self.name.clone(), self.ledger.clock.now());
            record.hold.rejection = Some(Rejection { by, at, reason: reason.into() });
            Ok(())
        })
        .await
    }

    /// Ends a doubt, having found out what happened. Any named person but the requester may.
    ///
    /// [`NotDone`](Resolution::NotDone) frees the action's `once` key and its share of any limits,
    /// but not an approval that it used.
    pub async fn resolve(&self, id: &str, resolution: Resolution) -> Result<(), ApprovalError> {
        let (choice, ending) = match resolution {
            Resolution::Done(result) => ("done", Ending::Done(result.map(|it| it.to_string()))),
            Resolution::NotDone => ("not_done", Ending::NotDone(String::new())),
        };
        let change = || async {
            let found = find_claim(&self.ledger, id).await?.ok_or(ApprovalError::NotFound)?;
            let claim = found.value;
            self.check_name(&claim.action.principal)?;
            claim.doubt(&self.ledger).ok_or(ApprovalError::StillRunning)?;
            let writes = claim.closing(&self.ledger, Some(found.version), &ending).await?;
            Ok(Change { writes, audited: claim.audited, args: None, result: () })
        };
        let ballot = Ballot { id, choice, ..Ballot::default() };
        self.cast(["resolution", "resolution.refused"], ballot, change).await
    }

    async fn vote(&self, ballot: Ballot<'_>, apply: &Apply<'_>) -> Result<Hold, ApprovalError> {
        let Ballot { id, choice, .. } = ballot;
        let change = || async {
            let found = HoldRecord::find(&self.ledger, id).await?.ok_or(ApprovalError::NotFound)?;
            let mut record = found.value;
            let hold = &record.hold;
            self.check_name(&hold.action.principal)?;
            let is_revocable = choice == REVOKE && hold.status == HoldStatus::Approved;
            if hold.status != HoldStatus::Pending && !is_revocable {
                return Err(ApprovalError::Closed(hold.status));
            }
            if !hold.requirements.iter().any(|requirement| requirement.counts(&self.name)) {
                return Err(ApprovalError::NotAnApprover);
            }
            if hold.id != fold(id) {
                return Err(ApprovalError::Edited { current: hold.id.clone() });
            }
            let edits = record.edits;
            apply(&mut record)?;
            record.hold.recount();
            let writes = vec![record.put(found.key, Some(found.version))?];
            let args = (record.edits > edits).then(|| record.hold.action.args.clone());
            Ok(Change { writes, audited: record.audited, args, result: record.hold })
        };
        self.cast(["vote", "vote.refused"], ballot, change).await
    }

    /// Records a ballot and then makes its change, working that out again if it loses a race.
    async fn cast<T, F: Future<Output = Result<Change<T>, ApprovalError>>>(
        &self,
        [cast, refused]: [&'static str; 2],
        ballot: Ballot<'_>,
        change: impl Fn() -> F,
    ) -> Result<T, ApprovalError> {
        let mut ballot = Ballot { by: &self.name, via: self.via.as_deref(), ..ballot };
        let mut recorded = None;
        let counted = async {
            for _ in 0..MAX_RACES {
                let Change { writes, audited, args, result } = change().await?;
                if audited && self.ledger.trail.is_none() {
                    return Err(ApprovalError::NoTrail);
                }
                if recorded.is_none() {
                    ballot.args = args;
                    recorded = self.ledger.record(cast, &ballot, Durability::Synced).await?;
                }
                if self.ledger.try_commit(writes, Durability::Synced).await? {
                    return Ok(result);
                }
            }
            Err(too_many_races().into())
        }
        .await;
        if let Err(error) = &counted {
            (ballot.error, ballot.voids) = (Some(error.to_string()), recorded);
            self.ledger.record(refused, &ballot, Durability::Synced).await?;
        }
        counted
    }

    fn check_name(&self, requester: &str) -> Result<(), ApprovalError> {
        if self.name.is_empty() {
            Err(ApprovalError::Unnamed)
        } else if self.name == fold(requester) {
            Err(ApprovalError::Requester)
        } else {
            Ok(())
        }
    }

    fn add_approval(&self, hold: &mut Hold) -> Result<(), ApprovalError> {
        if hold.approvals.iter().any(|vote| vote.by == self.name) {
            return Err(ApprovalError::AlreadyApproved);
        }
        hold.approvals.push(Vote { by: self.name.clone(), at: self.ledger.clock.now() });
        Ok(())
    }
}

type Apply<'a> = dyn Fn(&mut HoldRecord) -> Result<(), ApprovalError> + Sync + 'a;

impl fmt::Debug for Approver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approver").field("name", &self.name).finish_non_exhaustive()
    }
}
