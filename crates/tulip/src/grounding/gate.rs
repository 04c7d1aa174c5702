//! A finding as the justification of an action.

use serde_json::json;
use tulip_admission::{Action, RuleError};
use tulip_gsar::{Finding, Severity};

const FACT: &str = "finding";

/// Adds `.justified_by(&finding)` to an [`Action`].
pub trait JustifiedAction {
    /// Offers a finding as the reason for the action.
    ///
    /// Rules see it, as the fact `finding` with its `title`, `score`, `severity` and `asset`, only
    /// if it was grounded against evidence and is about exactly the action's asset.
    #[must_use]
    fn justified_by(self, finding: &Finding) -> Self;
}

impl JustifiedAction for Action {
    fn justified_by(self, finding: &Finding) -> Self {
        let Some(asset) = finding.verified_asset() else { return self };
        let (candidate, score) = (finding.candidate(), finding.score());
        let fact = json!({
            "title": candidate.title, "score": score, "severity": candidate.severity, "asset": asset,
        });
        self.fact_about(asset, FACT, fact)
    }
}

/// A condition for [`Rule::when`](tulip_admission::Rule::when): the action is
/// [justified by](JustifiedAction::justified_by) a finding of at least this score and severity.
///
/// ```
/// use tulip::gsar::Severity;
/// use tulip::prelude::*;
///
/// let rule = Rule::allow("proven").action("isolate_host").when(justified(0.9, Severity::High));
/// ```
pub fn justified(
    score: f64,
    severity: Severity,
) -> impl Fn(&Action) -> Result<bool, RuleError> + Clone {
    #[derive(serde::Deserialize)]
    struct Offered {
        score: f64,
        severity: Severity,
    }

    move |action| {
        let offered = action.known_fact::<Option<Offered>>(FACT)?;
        Ok(offered.is_some_and(|it| it.score >= score && it.severity >= severity))
    }
}
