//! What a policy says of one action.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tulip_core::Digest;

use super::{RuleError, Ruling};
use crate::Action;

/// What may happen to an action, from the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It may run.
    Allow,
    /// It may run once the right people approve.
    Hold,
    /// It may not run.
    Deny,
}

impl Verdict {
    /// `allow`, `hold` or `deny`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Hold => "hold",
            Self::Deny => "deny",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A verdict, and how it was reached.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// The strictest verdict among the rules and limits below.
    pub verdict: Verdict,
    /// Every rule that matched or failed to evaluate, in the policy's order.
    pub rules: Vec<Arc<str>>,
    /// Every limit that the action would pass, or that failed to evaluate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Arc<str>>,
    /// The reasons of those that gave the verdict.
    pub reason: Arc<str>,
    /// The [digest](super::ControlPolicy::digest) of the policy.
    pub policy: Digest,
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.verdict, self.reason)
    }
}

/// A decision being reached, with the rulings whose approvers it needs.
#[derive(Clone)]
pub(crate) struct Judgement<'a> {
    pub(crate) decision: Decision,
    pub(crate) holds: Vec<&'a Ruling>,
    is_blank: bool,
}

impl<'a> Judgement<'a> {
    pub(super) fn new(policy: Digest, otherwise: &Ruling) -> Self {
        let (verdict, reason) = (otherwise.verdict, otherwise.reason.clone());
        let decision = Decision { verdict, rules: Vec::new(), limits: Vec::new(), reason, policy };
        Self { decision, holds: Vec::new(), is_blank: true }
    }

    pub(super) fn or_otherwise(mut self, otherwise: &'a Ruling) -> Self {
        if self.is_blank {
            self.apply(otherwise);
        }
        self
    }

    /// Counts a rule that matched, or a limit that would be passed.
    pub(crate) fn matched(&mut self, ruling: &'a Ruling) {
        self.list(ruling);
        self.apply(ruling);
    }

    /// Counts a rule or a limit that could not be evaluated.
    pub(crate) fn failed(&mut self, ruling: &Ruling, error: &RuleError, action: &Action) {
        self.list(ruling);
        let error = action.recordable(&error.to_string());
        self.deny(&format!("The {ruling} could not be evaluated: {error}."));
    }

    /// Denies for a reason that is no rule's.
    pub(crate) fn deny(&mut self, reason: &str) {
        self.tighten(Verdict::Deny, &reason.into());
    }

    fn list(&mut self, ruling: &Ruling) {
        let Decision { rules, limits, .. } = &mut self.decision;
        if ruling.is_limit { limits } else { rules }.push(ruling.name.clone());
    }

    fn apply(&mut self, ruling: &'a Ruling) {
        self.tighten(ruling.verdict, &ruling.reason);
        if ruling.verdict == Verdict::Hold {
            self.holds.push(ruling);
        }
    }

    fn tighten(&mut self, verdict: Verdict, reason: &Arc<str>) {
        let decision = &mut self.decision;
        if std::mem::take(&mut self.is_blank) || verdict > decision.verdict {
            (decision.verdict, decision.reason) = (verdict, reason.clone());
        } else if verdict == decision.verdict && verdict != Verdict::Allow {
            decision.reason = format!("{} {reason}", decision.reason).into();
        }
    }
}
