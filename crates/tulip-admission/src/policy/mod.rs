//! What may happen: rules, and the decision that they give.

mod builder;
mod classification;
mod decision;
#[cfg(feature = "policy-file")]
mod expression;
#[cfg(feature = "policy-file")]
mod file;
pub(crate) mod glob;
mod index;
mod replay;
mod rule;
mod selector;

use std::fmt;
use std::sync::Arc;

pub use builder::{PolicyBuilder, PolicyError};
pub use classification::Classification;
pub(crate) use decision::Judgement;
pub use decision::{Decision, Verdict};
#[cfg(feature = "policy-file")]
pub use file::{LoadError, Problem};
use index::Index;
pub use replay::{Missing, Replay, Replayed};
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
    /// The most specific first.
    classes: Index<Classification>,
    /// What stands in for a rule when none matches.
    otherwise: Ruling,
    digest: Digest,
    #[cfg(feature = "policy-file")]
    origin: Option<file::Origin>,
}

impl ControlPolicy {
    /// Starts a policy with no rules.
    pub fn builder() -> PolicyBuilder {
        PolicyBuilder::default()
    }

    /// What the rules say of an action, once the policy has classified it. Nothing runs and nothing
    /// is stored, so limits, which depend on what has already happened, are left to the gate.
    pub fn evaluate(&self, action: &Action) -> Decision {
        let classes = self.classes(action);
        if classes.is_empty() {
            return self.judge(action).decision;
        }
        self.judge(&Classification::apply(&classes, action.clone())).decision
    }

    /// The action with what the policy's [classifications](Classification) add to it. The gate
    /// does this itself.
    pub fn classify(&self, action: Action) -> Action {
        Classification::apply(&self.classes(&action), action)
    }

    /// How many rules it has.
    pub fn rule_count(&self) -> usize {
        self.0.rules.all().len()
    }

    /// How many limits it has.
    pub fn limit_count(&self) -> usize {
        self.0.limits.all().len()
    }

    /// Identifies the policy. It is recorded with each decision.
    pub fn digest(&self) -> Digest {
        self.0.digest
    }

    fn classes(&self, action: &Action) -> Vec<&Classification> {
        self.0.classes.candidates(action).filter(|it| it.selector.is_about(action)).collect()
    }

    /// Judges an action that is already classified.
    pub(crate) fn judge(&self, action: &Action) -> Judgement<'_> {
        self.judge_with(action, |judgement, ruling, error| judgement.failed(ruling, &error, action))
    }

    fn judge_with<'a>(
        &'a self,
        action: &Action,
        mut failed: impl FnMut(&mut Judgement<'a>, &'a Ruling, RuleError),
    ) -> Judgement<'a> {
        let mut judgement = Judgement::new(self.0.digest, &self.0.otherwise);
        for Rule { selector, ruling } in self.0.rules.candidates(action) {
            match selector.selects(action) {
                Ok(true) => judgement.matched(ruling),
                Ok(false) => {}
                Err(error) => failed(&mut judgement, ruling, error),
            }
        }
        action.fault.iter().for_each(|fault| judgement.deny(fault));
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
