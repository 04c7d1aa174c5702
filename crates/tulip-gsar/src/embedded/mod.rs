//! The embedded judge: an entailment model, over the evidence chosen for each claim.
//!
//! - [`parts`] splits a claim into clauses, and [`query`] reads what each mentions;
//! - [`choose`] finds the records that bear on it, and [`field`], [`render`] and [`respell`] put
//!   them in words;
//! - [`table`], [`summary`] and [`sides`] compute facts that no one record states, and [`tally`]
//!   tests the claim against them;
//! - [`readout`] grounds notes that only read out a record, with no model;
//! - [`premise`] joins these, [`weigh`] asks the model, [`wording`] weighs its answers, and
//!   [`cuts`] gives the verdict.

mod calibration;
mod cascade;
mod choose;
mod cuts;
mod field;
mod parts;
mod premise;
mod query;
mod readout;
mod render;
mod respell;
mod sides;
mod summary;
mod table;
mod tally;
mod weigh;
mod wording;

use std::fmt;
use std::sync::Arc;

pub use calibration::{Calibrated, Calibration, CalibrationError};
pub use cascade::Cascade;
use cuts::Cuts;
use premise::Reader;
use tulip_core::entailment::EntailmentError;
use tulip_core::{BoxFuture, Entailment};
use weigh::{Inquiry, Weighed};

use crate::{Case, Judge, JudgeOutput};

/// How many claims are prepared between waits for the model.
const BATCH: usize = 32;

/// Judges in-process with an [`Entailment`] model, such as `tulip-nli`'s. It needs no key, and
/// sends nothing anywhere.
///
/// Each claim is read against the few records that bear on it, so the cost of the model does not
/// grow with the evidence. It says "contradicted" only when the model is sure, and never
/// "complementary". If the model fails, it abstains.
#[derive(Clone)]
#[must_use]
pub struct EmbeddedJudge {
    model: Arc<dyn Entailment>,
    cuts: Cuts,
}

impl EmbeddedJudge {
    /// A judge with the cuts that suit `tulip-nli`'s default model. For another model, or for your
    /// own kind of claim, [calibrate](Self::calibrate) it.
    pub fn new(model: impl Entailment) -> Self {
        Self { model: Arc::new(model), cuts: Cuts::DEFAULT }
    }

    /// One result for each claim, in order.
    async fn weigh(&self, case: Case<'_>) -> Result<Vec<Weighed>, EntailmentError> {
        let (mut reader, mut weighed) = (Reader::new(case.evidence), Vec::new());
        for claims in case.claims.chunks(BATCH) {
            let inquiries: Vec<_> = claims.iter().map(|it| Inquiry::new(it, &mut reader)).collect();
            let pairs: Vec<_> = inquiries.iter().flat_map(Inquiry::pairs).collect();
            let asked = pairs.len();
            let relations =
                if asked == 0 { Vec::new() } else { self.model.classify(pairs).await? };
            let mut all = relations.iter().flat_map(|it| [it.entailment, it.contradiction]);
            if relations.len() != asked || !all.all(|it| (0.0..=1.0).contains(&it)) {
                return Err(EntailmentError(
                    "the model did not give probabilities for each pair".into(),
                ));
            }
            let mut relations = relations.into_iter();
            weighed.extend(inquiries.into_iter().map(|inquiry| inquiry.weigh(&mut relations)));
        }
        Ok(weighed)
    }
}

impl Judge for EmbeddedJudge {
    fn judge<'a>(&'a self, case: Case<'a>) -> BoxFuture<'a, JudgeOutput> {
        Box::pin(async move {
            let weighed = match self.weigh(case).await {
                Ok(weighed) => weighed,
                Err(error) => return JudgeOutput::abstain(error.to_string()),
            };
            let verdicts = case.claims.iter().zip(&weighed);
            let verdicts = verdicts.map(|(claim, it)| it.verdict(claim.id, &self.cuts)).collect();
            let evidence_selected = weighed.iter().any(|it| !it.is_exact);
            JudgeOutput { verdicts, evidence_selected, ..JudgeOutput::default() }
        })
    }
}

impl fmt::Debug for EmbeddedJudge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("EmbeddedJudge");
        fields.field("model", &self.model.id()).field("cuts", &self.cuts).finish()
    }
}
