//! An action without its secrets.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use tulip_core::Arguments;
use tulip_core::redact::{SecretValues, Secrets};

use super::{Action, Labels};

/// An [`Action`] as the trail records it and approvers see it, with its secrets replaced.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ActionSummary {
    /// What is being done.
    pub name: String,
    /// Its arguments.
    pub args: Arguments,
    /// What it is done to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asset: Option<String>,
    /// Its labels.
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    /// Those of its labels that came from the policy's own classification.
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub policy_labels: Labels,
    /// How many things it touches.
    pub blast_radius: u64,
    /// What the application knew.
    #[serde(default, skip_serializing_if = "Arguments::is_empty")]
    pub facts: Arguments,
    /// Who is acting.
    pub principal: String,
    /// The run or other scope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// Its `once` key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub once: Option<String>,
}

impl Action {
    /// The action as it is recorded and shown.
    pub fn summary(&self) -> ActionSummary {
        self.shown().0
    }

    /// The summary, and the secrets that were left out of it.
    pub(crate) fn shown(&self) -> (ActionSummary, SecretValues) {
        let facts = self.checked_facts().unwrap_or_default();
        let secrets = self.secrets.find([self.args.as_value(), facts.as_value()]);
        let hidden = |args: &Arguments| match secrets.is_empty() {
            true => args.clone(),
            false => redacted(&self.secrets, args),
        };
        let summary = ActionSummary {
            name: self.name.clone(),
            args: hidden(&self.args),
            // A model chooses secrets too, so only an asset that is one is hidden from approvers.
            asset: self.asset.as_ref().map(|asset| secrets.hide_if_secret(asset).into()),
            labels: self.labels.clone(),
            policy_labels: self.policy_labels.clone(),
            blast_radius: self.blast_radius,
            facts: hidden(&facts),
            principal: self.principal.clone(),
            scope: self.scope.clone(),
            once: self.once.as_ref().map(|key| secrets.scrub(key).into()),
        };
        (summary, secrets)
    }

    /// An error about the action, as it may be recorded.
    pub(crate) fn recordable(&self, error: &str) -> String {
        self.shown().1.excerpt(error)
    }

    /// A recorded action as the application gave it, before any policy classified it.
    pub(crate) fn replayed(recorded: &ActionSummary) -> Self {
        let own = recorded.labels.iter().filter(|label| !recorded.policy_labels.contains(label));
        Self {
            args: recorded.args.clone(),
            asset: recorded.asset.clone(),
            blast_radius: recorded.blast_radius,
            facts: recorded.facts.as_value().as_object().cloned().unwrap_or_default(),
            principal: recorded.principal.clone(),
            scope: recorded.scope.clone(),
            is_replayed: true,
            ..own.fold(Self::new(&recorded.name), Self::label)
        }
    }
}

pub(crate) fn redacted(secrets: &Secrets, args: &Arguments) -> Arguments {
    match secrets.redact(args.as_value()) {
        Cow::Borrowed(_) => args.clone(),
        Cow::Owned(hidden) => hidden.try_into().unwrap_or_default(),
    }
}
