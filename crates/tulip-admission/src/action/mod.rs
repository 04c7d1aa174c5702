//! What a caller is about to do.

mod labels;
mod summary;

use std::fmt;

pub use labels::Labels;
pub(crate) use labels::fold;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
pub use summary::ActionSummary;
pub(crate) use summary::redacted;
use tulip_core::redact::{REDACTED, Secrets};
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
    pub fn known_fact<T: DeserializeOwned>(&self, name: &str) -> Result<T, RuleError> {
        self.read("fact", name, self.facts.get(name))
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
