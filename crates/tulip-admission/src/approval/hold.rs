//! A held action, as approvers see it.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use tulip_core::{Arguments, Timestamp};

use crate::{ActionSummary, Decision};

/// An action that waits, or waited, for people. It holds no secrets.
///
/// An approval covers this action, by this principal, in this scope, once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hold {
    /// What to decide it by. An edit changes it, so nobody approves arguments that they never saw.
    pub id: String,
    /// Where it stood when it was read.
    pub status: HoldStatus,
    /// What will run, after any edit.
    pub action: ActionSummary,
    /// Why it is held.
    pub decision: Decision,
    /// The start of what the user last said, if the action came from a conversation.
    pub prompt: Option<String>,
    /// Whose approvals it needs. All of them must be met.
    pub requirements: Vec<Requirement>,
    /// The approvals so far.
    pub approvals: Vec<Vote>,
    /// Who rejected it, and why.
    pub rejection: Option<Rejection>,
    /// Whether approvers may change its arguments. They may for tools, but a closure has already
    /// captured its own.
    pub editable: bool,
    /// The latest edit.
    pub edit: Option<Edit>,
    /// When it was opened.
    pub opened: Timestamp,
    /// When it can no longer be decided or redeemed.
    pub expires: Timestamp,
}

/// Where a [`Hold`] stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldStatus {
    /// It needs more approvals.
    Pending,
    /// It runs when it is next asked for, if the policy still permits.
    Approved,
    /// A person said no.
    Rejected,
    /// Its approval has been used.
    Spent,
    /// Its time ran out before it was spent or rejected.
    Expired,
    /// Nothing can come of it: it was edited into something invalid or denied, or its `once` key
    /// was used by another call.
    Void,
}

impl fmt::Display for HoldStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The approvals that one rule asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Requirement {
    /// The name of the rule or limit.
    pub rule: String,
    /// Who counts, in lower case. `None` means any named person but the requester.
    pub approvers: Option<BTreeSet<String>>,
    /// How many of them must approve.
    pub quorum: usize,
}

impl Requirement {
    pub(super) fn counts(&self, name: &str) -> bool {
        self.approvers.as_ref().is_none_or(|approvers| approvers.contains(name))
    }
}

/// One person's approval.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Vote {
    /// Who gave it.
    pub by: String,
    /// When.
    pub at: Timestamp,
}

/// One person's refusal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rejection {
    /// Who gave it.
    pub by: String,
    /// When.
    pub at: Timestamp,
    /// Why. The model is told this.
    pub reason: String,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "by {}: {}", self.by, self.reason)
    }
}

/// An approver's change to a held call's arguments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// Who made it.
    pub by: String,
    /// The arguments that the model asked for.
    pub original: Arguments,
}

impl Hold {
    /// Works out the status of an open hold from its votes.
    pub(super) fn recount(&mut self) {
        let is_met = |needed: &Requirement| {
            self.approvals.iter().filter(|vote| needed.counts(&vote.by)).count() >= needed.quorum
        };
        self.status = if self.rejection.is_some() {
            HoldStatus::Rejected
        } else if !self.approvals.is_empty() && self.requirements.iter().all(is_met) {
            HoldStatus::Approved
        } else {
            HoldStatus::Pending
        };
    }
}
