//! A language model as a judge, held to its quotations.

use std::fmt;
use std::sync::Arc;

use tulip_core::model::{Finish, ModelErrorKind, Request};
use tulip_core::{BoxFuture, Message, Model};

use super::prompt::{self, Ruling, Rulings, Support};
use crate::{Bucket, Case, EvidenceIndex, EvidenceType, Judge, JudgeOutput, Verdict};

/// Claims in one request. More would risk a reply that is cut off.
const BATCH: usize = 32;
/// The least evidence worth retrying with when the model's context overflows.
const LEAST_EVIDENCE: usize = 2 << 10;

/// Judges with any [`Model`], through structured output.
///
/// For each claim the model must quote the evidence that it relied on. If the quotation is not in
/// that evidence, the claim is ungrounded. If the model fails, or its reply is not the JSON asked
/// for, the judge abstains. A script for tests replies in this form, where claims count from 1:
///
/// ```json
/// {"claims": [{"id": 1, "verdict": "grounded", "type": "tool_match", "evidence": "e2", "quote": "shipped"}]}
/// ```
#[derive(Clone)]
#[must_use]
pub struct ModelJudge {
    model: Arc<dyn Model>,
    max_evidence_bytes: usize,
}

impl ModelJudge {
    /// A judge that asks `model`.
    pub fn new(model: impl Model) -> Self {
        Self { model: Arc::new(model), max_evidence_bytes: 64 << 10 }
    }

    /// How much evidence one request may carry: 64 KiB by default, and less if the model's context
    /// overflows. Beyond that, the records that bear on each claim are selected, and the result
    /// says so.
    pub fn max_evidence_bytes(self, max_evidence_bytes: usize) -> Self {
        Self { max_evidence_bytes, ..self }
    }

    async fn ask(&self, case: Case<'_>, output: &mut JudgeOutput) -> Result<Rulings, String> {
        let mut budget = self.max_evidence_bytes;
        let reply = loop {
            let (message, selected) = prompt::message(case, budget);
            output.evidence_selected |= selected;
            budget = budget.min(message.len()) / 2;
            let request = Request {
                system: Some(prompt::INSTRUCTIONS),
                messages: &[Message::user(message)],
                output_schema: Some(&prompt::SCHEMA),
                ..Request::default()
            };
            match self.model.complete(request).await {
                Ok(reply) => break reply,
                Err(e) if e.kind == ModelErrorKind::ContextOverflow && budget >= LEAST_EVIDENCE => {
                }
                Err(error) => return Err(error.to_string()),
            }
        };
        output.usage += reply.usage.unwrap_or_default();
        if reply.finish != Finish::Complete {
            return Err(format!("the model did not finish its reply ({:?})", reply.finish));
        }
        // Servers that ignore the schema tend to fence their JSON.
        let json = reply.message.text.trim().trim_start_matches("```json").trim_matches('`');
        match serde_json::from_str::<Rulings>(json) {
            Ok(rulings) if rulings.abstain => {
                output.gaps.extend(rulings.gaps);
                Err("the model said that it could not judge".to_owned())
            }
            Ok(rulings) => Ok(rulings),
            Err(error) => Err(format!("the model's reply is not the JSON asked for: {error}")),
        }
    }
}

impl Judge for ModelJudge {
    fn judge<'a>(&'a self, case: Case<'a>) -> BoxFuture<'a, JudgeOutput> {
        Box::pin(async move {
            let mut output = JudgeOutput::default();
            for claims in case.claims.chunks(BATCH) {
                match self.ask(Case { claims, ..case }, &mut output).await {
                    Ok(Rulings { claims, gaps, .. }) => {
                        output.gaps.extend(gaps);
                        let verdicts = claims.into_iter().map(|r| verify(r, case.evidence));
                        output.verdicts.extend(verdicts);
                    }
                    Err(reason) => return JudgeOutput { abstained: Some(reason), ..output },
                }
            }
            output
        })
    }
}

fn verify(ruling: Ruling, evidence: &EvidenceIndex) -> Verdict {
    let [id, quote, missing] =
        [ruling.evidence, ruling.quote, ruling.missing].map(Option::unwrap_or_default);
    let verdict = |bucket| {
        Verdict::new(ruling.id, bucket, ruling.evidence_type.unwrap_or(EvidenceType::Inference))
    };
    let doubt = |reason: &str| verdict(Bucket::Ungrounded).because(reason);
    let bucket = match ruling.verdict {
        Support::Ungrounded => return doubt("the evidence does not support it"),
        Support::Partial => {
            return doubt(&format!("only part of it is supported, not {missing:?}"));
        }
        Support::Grounded => Bucket::Grounded,
        Support::Complementary => Bucket::Complementary,
        Support::Contradicted => Bucket::Contradicted,
    };
    if evidence.has_quotation(&id, &quote) {
        verdict(bucket).because(format!("the evidence says {quote:?}")).cite(id)
    } else {
        doubt("the judge's quotation is not in the evidence that it cited")
    }
}

impl fmt::Debug for ModelJudge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelJudge")
            .field("model", &self.model.name())
            .field("max_evidence_bytes", &self.max_evidence_bytes)
            .finish()
    }
}
