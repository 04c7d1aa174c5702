//! The outer loop: judge, score, decide, and revise within a budget.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tulip_core::Evidence;
use tulip_core::model::Usage;

use crate::{Answer, AnswerTooLarge, Bar, Decision, Evaluation, Judge, Score};

/// Checks a text against evidence, and can have it revised until it passes.
#[derive(Clone)]
#[must_use]
pub struct GsarEvaluator {
    judge: Arc<dyn Judge>,
    settings: Settings,
}

/// What the evaluator and the agent's reviewer have in common.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Settings {
    pub bar: Bar,
    pub max_replans: u32,
    pub max_rewrites: u32,
    pub timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        let timeout = Duration::from_secs(300);
        Self { bar: Bar::default(), max_replans: 2, max_rewrites: 2, timeout }
    }
}

/// What follows an evaluation, given the budget that is left.
pub(crate) enum Step {
    Ship(String),
    Rewrite,
    Replan,
    GiveUp,
}

impl Settings {
    /// `rewrites` counts from the last replan.
    pub(crate) fn next(&self, evaluation: &Evaluation, rewrites: u32, replans: u32) -> Step {
        match (evaluation.report(), evaluation.decision()) {
            (Some(report), _) => Step::Ship(report.to_owned()),
            (None, Decision::Regenerate) if rewrites < self.max_rewrites => Step::Rewrite,
            (None, _) if replans < self.max_replans => Step::Replan,
            (None, _) => Step::GiveUp,
        }
    }
}

/// The builder methods of a type that has [`Settings`].
macro_rules! settings_methods {
    () => {
        /// Sets the [`Bar`](crate::Bar), or just its thresholds.
        pub fn bar(mut self, bar: impl Into<crate::Bar>) -> Self {
            self.settings.bar = bar.into();
            self
        }

        /// How many times more evidence may be gathered: 2 by default.
        pub fn max_replans(mut self, max_replans: u32) -> Self {
            self.settings.max_replans = max_replans;
            self
        }

        /// How many rewrites from the same evidence may come before a replan: 2 by default.
        pub fn max_rewrites(mut self, max_rewrites: u32) -> Self {
            self.settings.max_rewrites = max_rewrites;
            self
        }

        /// How long the judge may take over a draft before it has abstained: 5 minutes by default.
        pub fn timeout(mut self, timeout: std::time::Duration) -> Self {
            self.settings.timeout = timeout;
            self
        }
    };
}
pub(crate) use settings_methods;

impl GsarEvaluator {
    /// An evaluator with the default bar and budgets.
    pub fn new(judge: impl Judge) -> Self {
        Self { judge: Arc::new(judge), settings: Settings::default() }
    }

    settings_methods!();

    /// Evaluates a draft once. It may be prose, Markdown or JSON.
    pub async fn check(&self, draft: &str, evidence: &Evidence) -> Evaluation {
        self.evaluate(Answer::split(draft), evidence).await
    }

    /// Like [`check`](Self::check), and blocks this thread. A judge that calls a model over HTTP
    /// needs a Tokio runtime, so use `check` with that.
    pub fn check_sync(&self, draft: &str, evidence: &Evidence) -> Evaluation {
        pollster::block_on(self.check(draft, evidence))
    }

    pub(crate) async fn evaluate(
        &self,
        answer: Result<Answer<'_>, AnswerTooLarge>,
        evidence: &Evidence,
    ) -> Evaluation {
        let Settings { bar, timeout, .. } = self.settings;
        Evaluation::of(answer, false, evidence, &*self.judge, &bar, timeout).await
    }

    /// Evaluates a draft, and has it revised until it passes or the budgets are spent.
    ///
    /// `rewrite` gives a new draft from the same evidence. `replan` gathers more, and gives a new
    /// draft with all the evidence so far. A hook that fails ends the loop as degraded.
    pub async fn run<Rewritten, Replanned>(
        &self,
        draft: impl Into<String>,
        mut evidence: Evidence,
        mut rewrite: impl FnMut(Revision) -> Rewritten,
        mut replan: impl FnMut(Revision) -> Replanned,
    ) -> GsarResult
    where
        Rewritten: Future<Output = Result<String, HookError>>,
        Replanned: Future<Output = Result<(String, Evidence), HookError>>,
    {
        let mut draft = draft.into();
        let (mut rewrites, mut recent_rewrites, mut replans) = (0, 0, 0);
        let (mut trajectory, mut usage) = (Vec::new(), Usage::default());
        loop {
            let evaluation = self.check(&draft, &evidence).await;
            usage += evaluation.usage();
            trajectory.push(evaluation.clone());
            let (score, decision) = (evaluation.score(), evaluation.decision());
            let step = self.settings.next(&evaluation, recent_rewrites, replans);
            let degraded =
                |reason| GsarOutcome::Degraded { ungrounded_draft: draft.clone(), reason };
            let reason = evaluation.reason().to_owned();
            let revision =
                Revision { draft: draft.clone(), evidence: evidence.clone(), evaluation };
            let revised = match step {
                Step::Ship(report) => Err(GsarOutcome::Passed { report }),
                Step::GiveUp => Err(degraded(reason)),
                Step::Rewrite => {
                    (rewrites, recent_rewrites) = (rewrites + 1, recent_rewrites + 1);
                    (rewrite(revision).await)
                        .map(|draft| (draft, evidence))
                        .map_err(|error| degraded(format!("the rewrite failed: {error}")))
                }
                Step::Replan => {
                    (replans, recent_rewrites) = (replans + 1, 0);
                    (replan(revision).await)
                        .map_err(|error| degraded(format!("the replan failed: {error}")))
                }
            };
            (draft, evidence) = match revised {
                Ok(revised) => revised,
                Err(outcome) => {
                    return GsarResult {
                        outcome,
                        score,
                        decision,
                        replans,
                        rewrites,
                        usage,
                        trajectory,
                    };
                }
            };
        }
    }
}

impl fmt::Debug for GsarEvaluator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GsarEvaluator").field("settings", &self.settings).finish_non_exhaustive()
    }
}

/// Why a hook of [`GsarEvaluator::run`] gave no draft.
pub type HookError = Box<dyn std::error::Error + Send + Sync>;

/// What a hook of [`GsarEvaluator::run`] is given.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Revision {
    /// The draft that did not pass.
    pub draft: String,
    /// The evidence so far.
    pub evidence: Evidence,
    /// What was wrong. [`Evaluation::feedback`] words it for a model.
    pub evaluation: Evaluation,
}

/// How [`GsarEvaluator::run`] went.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct GsarResult {
    /// The report, or why there is none.
    pub outcome: GsarOutcome,
    /// The last draft's score.
    pub score: Option<Score>,
    /// The decision on the last draft.
    pub decision: Decision,
    /// How many replans were used.
    pub replans: u32,
    /// How many rewrites were used, in all.
    pub rewrites: u32,
    /// The tokens that judging used, in all.
    pub usage: Usage,
    /// The evaluation of each draft, in order. The last lists the claims cut from the report.
    pub trajectory: Vec<Evaluation>,
}

impl GsarResult {
    /// The report, if it passed.
    pub fn report(&self) -> Option<&str> {
        match &self.outcome {
            GsarOutcome::Passed { report } => Some(report),
            GsarOutcome::Degraded { .. } => None,
        }
    }
}

/// How the outer loop ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum GsarOutcome {
    /// A draft cleared the bar.
    Passed {
        /// That draft, less its ungrounded claims.
        report: String,
    },
    /// No draft cleared the bar.
    Degraded {
        /// The last draft. It must not be presented as fact.
        ungrounded_draft: String,
        /// Why it did not pass.
        reason: String,
    },
}
