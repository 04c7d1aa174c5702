//! One named rule.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tulip_core::DigestBuilder;

use super::{Selector, Verdict, selector_methods};
use crate::Requirement;

/// Why a condition could not be evaluated. Any error or text converts to it, and it denies.
pub type RuleError = Box<dyn Error + Send + Sync>;

/// Gives a verdict on the actions that it selects by name, label and condition.
///
/// ```
/// use tulip_admission::Rule;
///
/// let rule = Rule::hold("large-refunds")
///     .action("refund")
///     .when(|action| Ok(action.arg::<f64>("amount")? > 100.0))
///     .reason("Refunds over $100 need finance.")
///     .approvers(["finance"])
///     .quorum(2);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Rule {
    pub(crate) selector: Selector,
    pub(crate) ruling: Ruling,
}

impl Rule {
    /// A rule that lets actions run, unless a stricter one matches too.
    pub fn allow(name: &str) -> Self {
        Self::new(name, Verdict::Allow)
    }

    /// A rule that makes actions wait for people. Each one that matches needs its own quorum.
    pub fn hold(name: &str) -> Self {
        Self::new(name, Verdict::Hold)
    }

    /// A rule that refuses actions, whatever else matches and whoever approves.
    pub fn deny(name: &str) -> Self {
        Self::new(name, Verdict::Deny)
    }

    /// A rule with this verdict.
    pub fn new(name: &str, verdict: Verdict) -> Self {
        Self { selector: Selector::default(), ruling: Ruling::new(name, verdict) }
    }

    selector_methods!();
}

impl AsRef<Selector> for Rule {
    fn as_ref(&self) -> &Selector {
        &self.selector
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rule").field(&self.ruling).finish()
    }
}

/// What follows when a rule matches, or a limit would be passed.
#[derive(Debug, Clone)]
pub(crate) struct Ruling {
    pub(crate) name: Arc<str>,
    pub(crate) is_limit: bool,
    pub(crate) verdict: Verdict,
    pub(crate) reason: Arc<str>,
    pub(crate) approvers: Option<BTreeSet<String>>,
    pub(crate) quorum: Option<usize>,
    pub(crate) expires: Option<Duration>,
}

impl Ruling {
    pub(crate) fn new(name: &str, verdict: Verdict) -> Self {
        Self {
            name: name.into(),
            is_limit: false,
            verdict,
            reason: "".into(),
            approvers: None,
            quorum: None,
            expires: None,
        }
    }

    pub(crate) fn requirement(&self) -> Requirement {
        Requirement {
            rule: self.name.to_string(),
            approvers: self.approvers.clone(),
            quorum: self.quorum.unwrap_or(1),
        }
    }

    pub(crate) fn lifetime(&self) -> Duration {
        self.expires.unwrap_or(Duration::from_hours(24))
    }

    /// Expands groups, supplies a reason, and says what is wrong if anything is.
    pub(super) fn finish(&mut self, groups: &BTreeMap<String, Vec<String>>) -> Result<(), String> {
        if self.name.trim().is_empty() {
            return Err("needs a name".into());
        }
        let is_for_people = self.approvers.is_some() || self.quorum.is_some();
        if self.verdict != Verdict::Hold && (is_for_people || self.expires.is_some()) {
            return Err("has approvers, a quorum or an expiry, which only a hold can have".into());
        }
        let quorum = self.quorum.unwrap_or(1);
        if quorum == 0 || self.lifetime().is_zero() {
            return Err("has a quorum or an expiry of zero".into());
        }
        if let Some(names) = &mut self.approvers {
            let members = |name| groups.get(name).map_or(std::slice::from_ref(name), Vec::as_slice);
            *names = names.iter().flat_map(members).filter(|n| !n.is_empty()).cloned().collect();
            if names.len() < quorum {
                return Err(format!("has a quorum of {quorum}, but {} approvers", names.len()));
            }
        }
        if self.reason.is_empty() {
            self.reason = match (self.is_limit, self.verdict) {
                (true, _) => format!("This would pass the {self}."),
                (false, Verdict::Allow) => format!("The {self} allows this."),
                (false, Verdict::Hold) => format!("The {self} asks for approval."),
                (false, Verdict::Deny) => format!("The {self} forbids this."),
            }
            .into();
        }
        Ok(())
    }

    pub(crate) fn digest(&self, digest: DigestBuilder) -> DigestBuilder {
        let Self { name, verdict, reason, approvers, quorum, expires, .. } = self;
        digest.json(&serde_json::json!([name, verdict, reason, approvers, quorum, expires]))
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", if self.is_limit { "limit" } else { "rule" }, self.name)
    }
}
