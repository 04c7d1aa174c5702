//! What may happen: rules, and the decision that they give.

mod builder;
mod decision;
mod glob;
mod index;
mod rule;
mod selector;

use std::fmt;
use std::sync::Arc;

pub use builder::{PolicyBuilder, PolicyError};
pub(crate) use decision::Judgement;
pub use decision::{Decision, Verdict};
use index::Index;
pub(crate) use rule::Ruling;
pub use rule::{Rule, RuleError};
pub(crate) use selector::{Reading, Selector, selector_methods};
use tulip_core::Digest;

use crate::{Action, Limit};

/// Named rules that allow, hold or deny actions, and limits on how much may be done.
///
/// The strictest rule that matches wins, so their order never matters. An action that no rule
/// matches is held, and a rule that fails to evaluate denies. It is cheap to clone.
///
/// ```
/// use tulip_admission::{Action, ControlPolicy, Rule, Verdict};
///
/// let policy = ControlPolicy::builder()
///     .rule(Rule::allow("restarts").action("restart_*"))
///     .rule(Rule::hold("production").label("production"))
///     .build()?;
///
/// let restart = Action::new("restart_service");
/// assert_eq!(policy.evaluate(&restart).verdict, Verdict::Allow);
/// assert_eq!(policy.evaluate(&restart.label("Production")).verdict, Verdict::Hold);
/// assert_eq!(policy.evaluate(&Action::new("drop_table")).verdict, Verdict::Hold);
/// # Ok::<(), tulip_admission::PolicyError>(())
/// ```
#[derive(Clone)]
pub struct ControlPolicy(Arc<Compiled>);

struct Compiled {
    rules: Index<Rule>,
    limits: Index<Limit>,
    /// What stands in for a rule when none matches.
    otherwise: Ruling,
    digest: Digest,
}

impl ControlPolicy {
    /// Starts a policy with no rules.
    pub fn builder() -> PolicyBuilder {
        PolicyBuilder::default()
    }

    /// What the rules say of an action. Nothing runs and nothing is stored, so limits, which
    /// depend on what has already happened, are left to the gate.
    pub fn evaluate(&self, action: &Action) -> Decision {
        self.judge(action).decision
    }

    /// Identifies the policy. It is recorded with each decision.
    pub fn digest(&self) -> Digest {
        self.0.digest
    }

    pub(crate) fn judge(&self, action: &Action) -> Judgement<'_> {
        let mut judgement = Judgement::new(self.0.digest, &self.0.otherwise);
        for Rule { selector, ruling } in self.0.rules.candidates(action) {
            match selector.selects(action) {
                Ok(true) => judgement.matched(ruling),
                Ok(false) => {}
                Err(error) => judgement.failed(ruling, &error, action),
            }
        }
        judgement.or_otherwise(&self.0.otherwise)
    }

    /// The limits that may apply to an action.
    pub(crate) fn limits(&self, action: &Action) -> impl Iterator<Item = &Limit> {
        self.0.limits.candidates(action)
    }
}

impl fmt::Debug for ControlPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ControlPolicy").field("digest", &self.0.digest).finish_non_exhaustive()
    }
}
