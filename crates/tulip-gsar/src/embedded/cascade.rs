//! The embedded judge for what it is sure of, and another for the rest.

use std::fmt;
use std::sync::Arc;

use tulip_core::BoxFuture;

use crate::{Case, EmbeddedJudge, Judge, JudgeOutput};

/// Settles what it can in-process, and asks a second judge only about the other claims.
///
/// When the embedded judge is sure of every claim, the second is not asked and no evidence leaves
/// the process. If the second abstains, so does the cascade. If the embedded judge fails, the second
/// is asked about everything.
#[derive(Clone)]
pub struct Cascade {
    first: EmbeddedJudge,
    second: Arc<dyn Judge>,
}

impl Cascade {
    /// `second` is usually a [`ModelJudge`](crate::ModelJudge).
    pub fn new(first: EmbeddedJudge, second: impl Judge) -> Self {
        Self { first, second: Arc::new(second) }
    }
}

impl Judge for Cascade {
    fn judge<'a>(&'a self, case: Case<'a>) -> BoxFuture<'a, JudgeOutput> {
        Box::pin(async move {
            let Ok(weighed) = self.first.weigh(case).await else {
                return self.second.judge(case).await;
            };
            let cuts = &self.first.cuts;
            let (sure, open): (Vec<_>, Vec<_>) =
                case.claims.iter().zip(weighed).partition(|(_, weighed)| cuts.is_sure(weighed));
            let open: Vec<_> = open.into_iter().map(|(claim, _)| claim.clone()).collect();
            let mut output = match open.as_slice() {
                [] => JudgeOutput::default(),
                claims => self.second.judge(Case { claims, ..case }).await,
            };
            output.evidence_selected |= sure.iter().any(|(_, weighed)| !weighed.is_exact);
            output
                .verdicts
                .extend(sure.iter().map(|(claim, weighed)| weighed.verdict(claim.id, cuts)));
            output
        })
    }
}

impl fmt::Debug for Cascade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cascade").field("first", &self.first).finish_non_exhaustive()
    }
}
