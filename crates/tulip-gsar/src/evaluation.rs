//! One pass over a text: split it, judge it, check the judge, and score it.

use std::fmt::Write;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::time::Duration;

use futures_timer::Delay;
use futures_util::FutureExt;
use futures_util::future::{Either, select};
use serde::Serialize;
use tulip_core::Evidence;
use tulip_core::model::Usage;
use tulip_core::review::GroundingEvent;

use crate::bar::check_references;
use crate::{
    Answer, AnswerTooLarge, Bar, Bucket, Case, Claim, Decision, EvidenceIndex, EvidenceType, Judge,
    JudgeOutput, Score, Statement, Verdict, exact,
};

/// How one draft stands against the evidence.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Evaluation {
    score: Option<Score>,
    decision: Decision,
    reason: String,
    claims: Vec<JudgedClaim>,
    gaps: Vec<String>,
    abstained: bool,
    evidence_selected: bool,
    usage: Usage,
    report: Option<String>,
}

/// A claim with its final verdict: the judge's, unless a check overruled it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct JudgedClaim {
    /// What is asserted.
    pub text: String,
    /// Where it stands.
    pub verdict: Bucket,
    /// What it rests on.
    #[serde(rename = "type")]
    pub evidence_type: EvidenceType,
    /// Why.
    pub reason: String,
    /// The ids of the evidence that decided it.
    pub refs: Vec<String>,
    /// Tells apart claims that have the same words and different headings.
    #[serde(skip)]
    pub(crate) subject: String,
}

impl Evaluation {
    /// The text to ship: the draft less its ungrounded claims. `None` unless the decision is
    /// [`Decision::Proceed`].
    pub fn report(&self) -> Option<&str> {
        self.report.as_deref()
    }

    /// Whether the draft may ship as it is. A draft can also proceed with claims cut from it, so
    /// ask this, and not for the decision, if it is the draft itself that you will publish.
    pub fn ships_whole(&self) -> bool {
        self.report.is_some() && self.claims.iter().all(|claim| claim.verdict.is_supported())
    }

    /// The score. `None` if the draft makes no claims, or the judge abstained.
    pub fn score(&self) -> Option<Score> {
        self.score
    }

    /// What to do with the draft.
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// Why, in a sentence.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Every claim, in the draft's order.
    pub fn claims(&self) -> &[JudgedClaim] {
        &self.claims
    }

    /// The text of each claim in one bucket.
    pub fn claims_in(&self, bucket: Bucket) -> impl Iterator<Item = &str> {
        self.claims.iter().filter(move |c| c.verdict == bucket).map(|c| c.text.as_str())
    }

    /// The evidence that the judge found wanting.
    pub fn gaps(&self) -> &[String] {
        &self.gaps
    }

    /// Whether the judge failed to rule, in which case no claim is grounded.
    pub fn abstained(&self) -> bool {
        self.abstained
    }

    /// Whether the judge read selected parts of the evidence. The exact checks always read it all.
    pub fn evidence_selected(&self) -> bool {
        self.evidence_selected
    }

    /// The tokens that judging used.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// What is wrong with the draft, worded for its author. Claims are quoted, as they are data.
    pub fn feedback(&self) -> String {
        let mut feedback = format!("The answer was not accepted: {}.", self.reason);
        let faults = self.claims.iter().filter(|c| !c.verdict.is_supported() && !self.abstained);
        for JudgedClaim { text, verdict, reason, .. } in faults {
            let _ = write!(feedback, "\n- {text:?} is {verdict}: {reason}");
        }
        for gap in &self.gaps {
            let _ = write!(feedback, "\n- Missing evidence: {gap:?}");
        }
        feedback
    }

    pub(crate) async fn of(
        answer: Result<Answer<'_>, AnswerTooLarge>,
        typed: bool,
        evidence: &Evidence,
        judge: &dyn Judge,
        bar: &Bar,
        timeout: Duration,
    ) -> Self {
        let answer = match answer {
            Ok(answer) => answer,
            Err(error) => return Self::unjudged(Decision::Regenerate, error.to_string(), None),
        };
        if !answer.has_claims() {
            let reason = "it makes no claims".to_owned();
            return Self::unjudged(Decision::Proceed, reason, answer.without_unsupported(&[]));
        }
        let index = EvidenceIndex::new(evidence);
        let statements = answer.check(&index);
        let mut output = ask(judge, Case { claims: &statements, evidence: &index }, timeout).await;
        let mut claims = account(&statements, &mut output);
        check_references(&mut claims, Some(evidence));
        exact::overrule(&mut claims, &statements, &index);

        let JudgeOutput { gaps, abstained, evidence_selected, usage, .. } = output;
        let mut evaluation = if let Some(reason) = &abstained {
            Self::unjudged(Decision::Replan, format!("the judge abstained: {reason}"), None)
        } else {
            Self::scored(&answer, typed, &claims, bar)
        };
        evaluation.abstained = abstained.is_some();
        Self { claims, gaps, evidence_selected, usage, ..evaluation }
    }

    fn scored(answer: &Answer<'_>, typed: bool, claims: &[JudgedClaim], bar: &Bar) -> Self {
        let assessment = bar.weigh(claims);
        let must_cut = !assessment.partition.ungrounded.is_empty();
        let evaluation = match assessment.decision {
            Decision::Proceed if must_cut && (typed || answer.is_json()) => {
                let reason = "an ungrounded claim cannot be cut from a typed answer".to_owned();
                Self::unjudged(Decision::Regenerate, reason, None)
            }
            Decision::Proceed => match answer.without_unsupported(claims) {
                None => {
                    let reason = "an ungrounded heading cannot be cut from what is under it";
                    Self::unjudged(Decision::Regenerate, reason.to_owned(), None)
                }
                report => Self::unjudged(Decision::Proceed, assessment.reason, report),
            },
            decision => Self::unjudged(decision, assessment.reason, None),
        };
        Self { score: Some(assessment.score), ..evaluation }
    }

    fn unjudged(decision: Decision, reason: String, report: Option<String>) -> Self {
        Self {
            score: None,
            decision,
            reason,
            claims: Vec::new(),
            gaps: Vec::new(),
            abstained: false,
            evidence_selected: false,
            usage: Usage::default(),
            report,
        }
    }
}

impl From<&Evaluation> for GroundingEvent {
    fn from(evaluation: &Evaluation) -> Self {
        let texts = |bucket| evaluation.claims_in(bucket).map(str::to_owned).collect();
        Self {
            score: evaluation.score.map(Score::value),
            ungrounded_claims: texts(Bucket::Ungrounded),
            contradicted_claims: texts(Bucket::Contradicted),
            evidence_selected: evaluation.evidence_selected,
        }
    }
}

impl JudgedClaim {
    /// Makes a supported claim ungrounded. One that is already worse stays as it is.
    pub(crate) fn doubt(&mut self, reason: impl Into<String>) {
        if self.verdict.is_supported() {
            self.verdict = Bucket::Ungrounded;
            self.reason = reason.into();
        }
    }
}

impl From<(Bucket, &Claim)> for JudgedClaim {
    fn from((verdict, claim): (Bucket, &Claim)) -> Self {
        let Claim { text, evidence_type, refs } = claim.clone();
        Self { text, verdict, evidence_type, reason: String::new(), refs, subject: String::new() }
    }
}

async fn ask(judge: &dyn Judge, case: Case<'_>, timeout: Duration) -> JudgeOutput {
    let judging = pin!(AssertUnwindSafe(async { judge.judge(case).await }).catch_unwind());
    // The timer is only started if the judge does not answer at once.
    let deadline = pin!(async { Delay::new(timeout.min(Duration::from_secs(1 << 30))).await });
    match select(judging, deadline).await {
        Either::Left((Ok(output), _)) => output,
        Either::Left((Err(_), _)) => JudgeOutput::abstain("it panicked"),
        Either::Right(_) => JudgeOutput::abstain(format!("it took longer than {timeout:?}")),
    }
}

/// Gives every statement exactly one verdict.
fn account(statements: &[Statement], output: &mut JudgeOutput) -> Vec<JudgedClaim> {
    let harm = |verdict: &Verdict| match verdict.bucket {
        Bucket::Grounded | Bucket::Complementary => 0,
        Bucket::Ungrounded => 1,
        Bucket::Contradicted => 2,
    };
    let mut verdicts: Vec<Option<Verdict>> = vec![None; statements.len()];
    for verdict in output.verdicts.drain(..) {
        match verdicts.get_mut(verdict.claim.wrapping_sub(1)) {
            Some(Some(earlier)) if harm(earlier) >= harm(&verdict) => {}
            Some(slot) => *slot = Some(verdict),
            None => {
                let reason = format!("it ruled on claim {}, which does not exist", verdict.claim);
                output.abstained.get_or_insert(reason);
            }
        }
    }
    let judged = statements.iter().zip(verdicts).map(|(statement, verdict)| {
        let Verdict { bucket, evidence_type, refs, reason, .. } = verdict
            .filter(|_| output.abstained.is_none())
            .unwrap_or_else(|| Verdict::ungrounded(statement.id, "the judge did not rule on it"));
        let (text, subject) = (statement.text.clone(), statement.subject.clone());
        JudgedClaim { text, verdict: bucket, evidence_type, reason, refs, subject }
    });
    judged.collect()
}
