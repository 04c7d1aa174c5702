//! Assembles a policy, and checks it as a whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use tulip_core::Digest;

use super::{Classification, Compiled, ControlPolicy, Index, Rule, Ruling, Selector, Verdict};
use crate::Limit;
use crate::action::fold;

/// Assembles a [`ControlPolicy`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct PolicyBuilder {
    rules: Vec<Rule>,
    limits: Vec<Limit>,
    classes: Vec<Classification>,
    groups: BTreeMap<String, Vec<String>>,
    otherwise: Option<Verdict>,
    version: String,
}

/// A rule or a limit that cannot be used as it stands.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{name}` in the policy {problem}")]
#[non_exhaustive]
pub struct PolicyError {
    /// The name of the rule or limit.
    pub name: String,
    /// What is wrong with it.
    pub problem: String,
}

impl PolicyBuilder {
    /// Adds a rule.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    /// Adds a limit.
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limits.push(limit);
        self
    }

    /// Adds labels, a `once` key or secrets to some actions, before they are judged.
    pub fn classify(mut self, classification: Classification) -> Self {
        self.classes.push(classification);
        self
    }

    /// Names some people, so that rules can list them as approvers together.
    pub fn group(mut self, name: &str, people: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let people = people.into_iter().map(|person| fold(person.as_ref()));
        self.groups.entry(fold(name)).or_default().extend(people);
        self
    }

    /// Sets the verdict for an action that no rule matches. Without this it is held.
    pub fn otherwise(mut self, verdict: Verdict) -> Self {
        self.otherwise = Some(verdict);
        self
    }

    /// Mixes a version, such as a commit id, into the policy's digest. The digest covers everything
    /// else, but cannot see inside a closure.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.version = version.into();
        self
    }

    /// Checks the policy. Names must be unique, and each quorum must be possible to meet.
    pub fn build(self) -> Result<ControlPolicy, PolicyError> {
        self.compile().map(|compiled| ControlPolicy(Arc::new(compiled)))
    }

    pub(super) fn compile(self) -> Result<Compiled, PolicyError> {
        let Self { mut rules, mut limits, mut classes, groups, otherwise, version } = self;
        // By name, so that the digest does not depend on order.
        let mut parts = BTreeMap::new();
        let mut add = |selector: &Selector, ruling: &mut Ruling, own: Result<Digest, String>| {
            let name = ruling.name.to_string();
            let checked = selector.check().and(ruling.finish(&groups)).and(own).and_then(|own| {
                let part = Digest::builder("tulip.rule").bytes(own.as_bytes());
                let part = selector.digest(ruling.digest(part)).finish();
                let is_new = parts.insert(name.clone(), part).is_none();
                is_new.then_some(()).ok_or("is named twice".into())
            });
            checked.map_err(|problem| PolicyError { name, problem })
        };
        for Rule { selector, ruling } in &mut rules {
            add(selector, ruling, Ok(Digest::of(&[])))?;
        }
        for limit in &mut limits {
            let own = limit.checked_digest();
            add(&limit.selector, &mut limit.ruling, own)?;
        }

        classes.sort_by_cached_key(Classification::rank);
        for class in &classes {
            let name = class.pattern().into();
            class.selector.check().map_err(|problem| PolicyError { name, problem })?;
        }

        let mut otherwise = Ruling::new("default", otherwise.unwrap_or(Verdict::Hold));
        otherwise.reason = "No rule covers this action.".into();
        let digest =
            Digest::builder("tulip.policy").text(&version).text(otherwise.verdict.as_str());
        let digest = classes.iter().fold(digest, |all, class| class.digest(all));
        let digest = parts.values().fold(digest, |all, part| all.bytes(part.as_bytes())).finish();
        Ok(Compiled {
            rules: Index::new(rules),
            limits: Index::new(limits),
            classes: Index::new(classes),
            otherwise,
            digest,
            #[cfg(feature = "policy-file")]
            origin: None,
        })
    }
}
