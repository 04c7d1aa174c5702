//! What a caller is about to do.

use std::borrow::Cow;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tulip_core::redact::{REDACTED, SecretValues, Secrets};
use tulip_core::store::StoreId;
use tulip_core::{Arguments, Digest, Evidence, InvalidArguments};

use crate::{Missing, RuleError};

/// A side effect that has not happened yet, as a policy sees it.
///
/// It is built with the methods, and rules read the fields of the same names. `Debug` hides secrets.
#[derive(Clone)]
#[non_exhaustive]
#[must_use]
pub struct Action {
    /// What is being done, such as `refund`.
    pub name: String,
    /// The arguments that it will be done with.
    pub args: Arguments,
    /// What it is done to: an account, a host, a table.
    pub asset: Option<String>,
    /// Its environment, kind and tags.
    pub labels: Labels,
    /// How many things it touches.
    pub blast_radius: u64,
    /// What the application knows, and a model cannot make up.
    pub facts: Map<String, Value>,
    /// Who is acting: a program or an agent, never a person.
    pub principal: String,
    /// What an approval is confined to. Inside an agent it is the run.
    pub scope: Option<String>,
    /// Names the consequence, among actions of this name.
    pub once: Option<String>,
    /// Whether it only looks.
    pub read_only: bool,
    /// The conversation that led to it.
    pub evidence: Option<Evidence>,
    pub(crate) secrets: Secrets,
    /// The labels that it has only because the policy gave them.
    pub(crate) policy_labels: Labels,
    /// Why the policy could not classify it. It is denied.
    pub(crate) fault: Option<String>,
    /// Whether it was rebuilt from a trail, and so lacks its secrets.
    pub(crate) is_replayed: bool,
    /// Facts that hold for one asset only: that asset, the fact's name and its value.
    asset_facts: Vec<(String, String, Value)>,
}

impl Action {
    /// An action with no arguments, a blast radius of 1, and the principal `app`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            args: Arguments::default(),
            asset: None,
            labels: Labels::default(),
            blast_radius: 1,
            facts: Map::new(),
            principal: "app".into(),
            scope: None,
            once: None,
            read_only: false,
            evidence: None,
            secrets: Secrets::default(),
            policy_labels: Labels::default(),
            fault: None,
            is_replayed: false,
            asset_facts: Vec::new(),
        }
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

    /// Sets the arguments from a struct or a map. Give everything that the effect depends on: an
    /// approval covers these and nothing else.
    pub fn args(self, args: &(impl Serialize + ?Sized)) -> Result<Self, InvalidArguments> {
        Ok(self.arguments(Arguments::new(args)?))
    }

    /// Sets arguments that are already checked.
    pub fn arguments(mut self, args: Arguments) -> Self {
        self.args = args;
        self
    }

    /// Says what the action is done to.
    pub fn asset(mut self, asset: impl Into<String>) -> Self {
        self.asset = Some(asset.into());
        self.with_asset_facts()
    }

    /// Adds a label, such as `production` or `payment`.
    pub fn label(mut self, label: impl AsRef<str>) -> Self {
        self.labels.insert(label.as_ref());
        self
    }

    /// Says how many things the action touches.
    pub fn blast_radius(mut self, count: u64) -> Self {
        self.blast_radius = count;
        self
    }

    /// Adds something that the application knows, such as an order's status.
    pub fn fact(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.facts.insert(name.into(), value.into());
        self
    }

    /// Adds a fact that rules see only if the action's [asset](Self::asset()) is this one.
    pub fn fact_about(mut self, asset: &str, name: &str, value: impl Into<Value>) -> Self {
        self.asset_facts.push((asset.into(), name.into(), value.into()));
        self.with_asset_facts()
    }

    /// Says who is acting. A principal can never approve its own action.
    pub fn principal(mut self, principal: impl Into<String>) -> Self {
        self.principal = principal.into();
        self
    }

    /// Confines approvals to one job, session or tenant.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.scope = Some(scope.into());
        self
    }

    /// Allows at most one effect of this name for `key`, across runs, restarts and processes.
    ///
    /// Asking again returns the first result. Asking with other arguments is refused.
    pub fn once(mut self, key: impl fmt::Display) -> Self {
        self.once = Some(key.to_string());
        self
    }

    /// Marks an action that changes nothing. It is still judged and recorded, but never claimed and
    /// never in doubt, unless it has a [`once`](Self::once()) key.
    pub fn read_only(mut self) -> Self {
        self.read_only = true;
        self
    }

    /// Hides an argument or a fact wherever the action is recorded or shown. Names such as
    /// `password` and `token` are [hidden already](tulip_core::redact).
    pub fn secret(mut self, name: &str) -> Self {
        self.secrets.mark(name);
        self
    }

    /// Gives the conversation that led to the action.
    pub fn evidence(mut self, evidence: Evidence) -> Self {
        self.evidence = Some(evidence);
        self
    }

    /// Reads an argument, for a rule. It is an error, and so a denial, if the argument is of
    /// another type, or is missing and `T` is not an `Option`.
    pub fn arg<T: DeserializeOwned>(&self, name: &str) -> Result<T, RuleError> {
        self.read("argument", name, self.args.get(name))
    }

    /// Reads a fact, for a rule, as [`arg`](Self::arg) reads an argument.
    pub fn known<T: DeserializeOwned>(&self, name: &str) -> Result<T, RuleError> {
        self.read("fact", name, self.facts.get(name))
    }

    /// The action as it is recorded and shown.
    pub fn summary(&self) -> ActionSummary {
        self.shown().0
    }

    /// The summary, and the secrets that were left out of it.
    pub(crate) fn shown(&self) -> (ActionSummary, SecretValues) {
        let secrets = self.secrets.find(self.args.as_value());
        let scrub = |text: &String| secrets.scrub(text).into_owned();
        let summary = ActionSummary {
            name: self.name.clone(),
            args: if secrets.is_empty() { self.args.clone() } else { self.hidden(&self.args) },
            // A model chooses secrets too, so only an asset that is one is hidden from approvers.
            asset: self.asset.as_ref().map(|asset| secrets.hide_if_secret(asset).into()),
            labels: self.labels.clone(),
            policy_labels: self.policy_labels.clone(),
            blast_radius: self.blast_radius,
            facts: self.hidden(&self.checked_facts().unwrap_or_default()),
            principal: self.principal.clone(),
            scope: self.scope.clone(),
            once: self.once.as_ref().map(scrub),
        };
        (summary, secrets)
    }

    /// Whether one of its values stands in for a secret that a trail left out.
    pub(crate) fn hides(&self, value: &Value) -> bool {
        self.is_replayed && value == REDACTED
    }

    fn read<T: DeserializeOwned>(
        &self,
        what: &str,
        name: &str,
        value: Option<&Value>,
    ) -> Result<T, RuleError> {
        if value.is_some_and(|value| self.hides(value)) {
            return Err(Missing::Secret.into());
        }
        T::deserialize(value.unwrap_or(&Value::Null)).map_err(|error| match value {
            Some(_) => format!("the {what} `{name}` is unusable: {error}").into(),
            None => format!("the {what} `{name}` is missing").into(),
        })
    }

    /// The facts, unless they are nested too deeply to be recorded.
    pub(crate) fn checked_facts(&self) -> Result<Arguments, InvalidArguments> {
        if self.facts.is_empty() { Ok(Arguments::default()) } else { Arguments::new(&self.facts) }
    }

    fn hidden(&self, args: &Arguments) -> Arguments {
        redacted(&self.secrets, args)
    }

    /// Identifies the effect. It is keyed, so that it gives no way to guess a secret argument.
    pub(crate) fn digest(&self, key: StoreId) -> Digest {
        let mut digest = Digest::builder("tulip.action")
            .bytes(key.0.as_bytes())
            .text(&self.name)
            .json(self.args.as_value())
            .number(self.blast_radius)
            .text(self.asset.as_deref().unwrap_or_default());
        // Relabelling in the policy must not shake off a rejection, a doubt or a `once` key.
        for label in self.labels.iter().filter(|label| !self.policy_labels.contains(label)) {
            digest = digest.text(label);
        }
        digest.finish()
    }

    fn with_asset_facts(mut self) -> Self {
        for (_, name, _) in &self.asset_facts {
            self.facts.remove(name);
        }
        for (asset, name, value) in &self.asset_facts {
            if self.asset.as_ref() == Some(asset) {
                self.facts.insert(name.clone(), value.clone());
            }
        }
        self
    }
}

impl fmt::Debug for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Action").field(&self.summary()).finish()
    }
}

pub(crate) fn redacted(secrets: &Secrets, args: &Arguments) -> Arguments {
    match secrets.redact(args.as_value()) {
        Cow::Borrowed(_) => args.clone(),
        Cow::Owned(hidden) => hidden.try_into().unwrap_or_default(),
    }
}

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

/// A set of labels, which compare without regard to case or surrounding space.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Labels(Vec<String>);

impl Labels {
    /// Whether `label` is among them.
    pub fn contains(&self, label: &str) -> bool {
        self.0.binary_search(&fold(label)).is_ok()
    }

    /// The labels in lower case, sorted.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn insert(&mut self, label: &str) {
        let label = fold(label);
        if let Err(place) = self.0.binary_search(&label) {
            self.0.insert(place, label);
        }
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|label| other.0.binary_search(label).is_ok())
    }
}

impl From<Vec<String>> for Labels {
    fn from(labels: Vec<String>) -> Self {
        let mut set = Self::default();
        labels.iter().for_each(|label| set.insert(label));
        set
    }
}

/// The form in which labels and people's names are compared.
pub(crate) fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}
