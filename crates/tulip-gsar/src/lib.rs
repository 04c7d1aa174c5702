//! Decides what an agent may assert: an answer or a finding ships only if its claims are grounded
//! in evidence. The score is GSAR's (Kamelhar 2026, arXiv:2604.23366).
//!
//! | To | Use |
//! |---|---|
//! | Score a partition of claims | [`gsar_score`], [`decide`] |
//! | Turn a candidate into a [`Finding`] or an [`Abstention`] | [`ground_finding`], [`ground_finding_against`] |
//! | Check a text, or revise it until it passes | [`GsarEvaluator`] |
//! | Check an agent's answers | [`Grounding`] |
//! | Judge claims | [`EmbeddedJudge`], [`ModelJudge`], a [`Cascade`] of the two, [`ExactJudge`], or your own [`Judge`] |
//! | Measure a judge on labelled claims | [`GsarEvaluator::measure`], [`EmbeddedJudge::calibrate`] |
//!
//! ```
//! use tulip_gsar::{Bucket, Evidence, ExactJudge, GsarEvaluator, Source};
//!
//! let mut evidence = Evidence::new();
//! evidence.push(
//!     Source::tool("metrics"),
//!     r#"[{"host": "web-01", "cpu": 97}, {"host": "web-02", "cpu": 12}]"#,
//! );
//!
//! let evaluator = GsarEvaluator::new(ExactJudge);
//! let draft = "The CPU of web-01 is 97%. The CPU of web-02 is 97%.";
//! let evaluation = evaluator.check_sync(draft, &evidence);
//!
//! let verdicts: Vec<_> = evaluation.claims().iter().map(|claim| claim.verdict).collect();
//! assert_eq!(verdicts, [Bucket::Grounded, Bucket::Ungrounded]);
//! assert_eq!(evaluation.report(), None);
//! ```

mod answer;
mod bar;
mod claim;
mod embedded;
mod evaluation;
mod evaluator;
mod exact;
mod finding;
mod index;
mod judge;
mod measure;
mod reviewer;
mod score;
#[cfg(feature = "proptest")]
pub mod strategies;
mod text;

pub use answer::{Answer, AnswerTooLarge, Statement};
pub use bar::{Assessment, Bar};
pub use claim::{Bucket, Claim, EvidenceType, Partition};
pub use embedded::{Calibrated, Calibration, CalibrationError, Cascade, EmbeddedJudge};
pub use evaluation::{Evaluation, JudgedClaim};
pub use evaluator::{GsarEvaluator, GsarOutcome, GsarResult, HookError, Revision};
pub use exact::ExactCheck;
pub use finding::{
    Abstention, AtlasId, Candidate, Finding, Indicator, OwaspAsi, OwaspLlm, Severity,
    StoredFinding, Tag, UnknownTag, ground_finding, ground_finding_against,
};
pub use index::{EvidenceIndex, Excerpt};
pub use judge::{Case, ExactJudge, Judge, JudgeOutput, ModelJudge, Verdict};
pub use measure::{Confusion, LabelledClaim, Measurement, Unjudged};
pub use reviewer::Grounding;
pub use score::{Decision, GsarThresholds, InvalidSetting, Score, Weights, decide, gsar_score};
#[doc(no_inline)]
pub use tulip_core::{BoxFuture, Evidence, EvidenceItem, Source};
