//! Grounding as an agent's reviewer.

use std::fmt;
use std::sync::Arc;

use tulip_core::review::{Draft, Review, Ruling};
use tulip_core::{BoxFuture, Reviewer};

use crate::evaluator::{Settings, Step, settings_methods};
use crate::{Answer, Evaluation, Judge, ModelJudge};

/// A [`Reviewer`] that lets an answer ship only if its claims are grounded in the run's evidence.
///
/// By default the agent's own model is the judge. An answer that clears the bar ships less its
/// ungrounded claims. One that does not is sent back, and is withheld once the budgets are spent.
///
/// ```
/// use tulip_gsar::{Grounding, GsarThresholds};
///
/// // One rewrite, no further tool calls, and a higher bar.
/// let strict = Grounding::default()
///     .bar(GsarThresholds::new(0.95, 0.85)?)
///     .max_rewrites(1)
///     .max_replans(0);
/// # Ok::<(), tulip_gsar::InvalidSetting>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Grounding {
    judge: Option<Arc<dyn Judge>>,
    settings: Settings,
}

impl Grounding {
    /// Uses this judge, and not the agent's own model.
    pub fn judge(self, judge: impl Judge) -> Self {
        Self { judge: Some(Arc::new(judge)), ..self }
    }

    settings_methods!();
}

impl Reviewer for Grounding {
    fn review<'a>(&'a self, draft: Draft<'a>) -> BoxFuture<'a, Review> {
        Box::pin(async move {
            let own_model = ModelJudge::new(Arc::clone(draft.model));
            let judge = self.judge.as_deref().unwrap_or(&own_model);
            let Settings { bar, timeout, .. } = self.settings;
            let evaluation = Evaluation::of(
                Answer::split(draft.text),
                draft.typed,
                draft.evidence,
                judge,
                &bar,
                timeout,
            )
            .await;
            let feedback = |task| format!("{}\n{task}", evaluation.feedback());
            let ruling = match self.settings.next(&evaluation, draft.rewrites, draft.replans) {
                Step::Ship(answer) => Ruling::Accept { answer },
                Step::Rewrite => Ruling::Rewrite {
                    feedback: feedback("Write it again, stating only what the evidence shows."),
                },
                Step::Replan => Ruling::MoreWork {
                    feedback: feedback(
                        "Gather the evidence that is missing, then answer again. Do not repeat an \
                         action that was done or refused. Leave out what you cannot support.",
                    ),
                },
                Step::GiveUp => Ruling::Withhold { reason: evaluation.reason().to_owned() },
            };
            Review { ruling, grounding: Some((&evaluation).into()), usage: evaluation.usage() }
        })
    }
}

impl fmt::Debug for Grounding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grounding").field("settings", &self.settings).finish_non_exhaustive()
    }
}
