//! Measuring a judge on claims whose truth is known.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Serialize, Serializer};
use tulip_core::Evidence;

use crate::{Answer, Bucket, GsarEvaluator, JudgedClaim};

/// How many claims are being judged at once.
pub(crate) const AT_ONCE: usize = 8;

/// A claim, and the verdict that it should get.
#[derive(Debug, Clone, PartialEq)]
pub struct LabelledClaim {
    /// What is asserted. It is judged as one claim, however many sentences it has.
    pub claim: String,
    /// What it is judged against.
    pub evidence: Evidence,
    /// The right verdict.
    pub label: Bucket,
}

/// How a judge did on labelled claims, once the exact checks had their say.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// The verdicts against the labels.
    pub confusion: Confusion,
    /// The verdict on each claim, in order.
    pub claims: Vec<JudgedClaim>,
}

/// A judge failed during a measurement. Counting that as a verdict would give a wrong figure.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("claim {place}: {reason}")]
pub struct Unjudged {
    /// The claim's place, from 1.
    pub place: usize,
    /// Why it was not judged.
    pub reason: String,
}

impl GsarEvaluator {
    /// Judges each claim, several at a time, and calls `on_claim` as each is done.
    pub async fn measure(
        &self,
        claims: &[LabelledClaim],
        mut on_claim: impl FnMut(),
    ) -> Result<Measurement, Unjudged> {
        let judge = |(place, LabelledClaim { claim, evidence, .. }): (usize, &LabelledClaim)| {
            let (claim, evidence) = (claim.clone(), evidence.clone());
            async move {
                let evaluation = self.evaluate(Ok(Answer::of_claims([&*claim])), &evidence).await;
                let judged = evaluation.claims().first().filter(|_| !evaluation.abstained());
                judged
                    .cloned()
                    .ok_or_else(|| Unjudged { place, reason: evaluation.reason().into() })
            }
        };
        let pending: Vec<_> = (1..).zip(claims).map(judge).collect();
        let judged = stream::iter(pending).buffered(AT_ONCE).inspect(|_| on_claim());
        let judged: Vec<JudgedClaim> = judged.try_collect().await?;
        let confusion = claims.iter().zip(&judged).map(|(c, j)| (c.label, j.verdict)).collect();
        Ok(Measurement { confusion, claims: judged })
    }
}

/// How often each label got each verdict. Collect one from `(label, verdict)` pairs.
///
/// It serialises as `{label: {verdict: count}}`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Confusion([[usize; 4]; 4]);

impl Confusion {
    /// How many claims with this label got this verdict.
    pub fn count(&self, label: Bucket, verdict: Bucket) -> usize {
        self.sum(|l, v| (l, v) == (label, verdict))
    }

    /// How many claims there are.
    pub fn total(&self) -> usize {
        self.sum(|_, _| true)
    }

    /// The mean of the shares of [supported](Bucket::is_supported) claims that passed and of the
    /// others that did not. Chance is 0.5. `None` unless there are claims of both kinds.
    pub fn balanced_accuracy(&self) -> Option<f64> {
        let passed = self.share(true, Bucket::is_supported)?;
        Some(f64::midpoint(passed, self.share(false, |verdict| !verdict.is_supported())?))
    }

    /// The share of supported claims that were called contradicted, which blocks a good answer.
    pub fn false_contradictions(&self) -> Option<f64> {
        self.share(true, |verdict| verdict == Bucket::Contradicted)
    }

    fn share(&self, is_supported: bool, counts: impl Fn(Bucket) -> bool) -> Option<f64> {
        let all = self.sum(|label, _| label.is_supported() == is_supported);
        let some =
            self.sum(|label, verdict| label.is_supported() == is_supported && counts(verdict));
        (all > 0).then(|| some as f64 / all as f64)
    }

    fn sum(&self, counts: impl Fn(Bucket, Bucket) -> bool) -> usize {
        let cells = Bucket::ALL.into_iter().zip(self.0).flat_map(|(label, row)| {
            Bucket::ALL.into_iter().zip(row).map(move |(verdict, count)| (label, verdict, count))
        });
        cells.filter(|&(label, verdict, _)| counts(label, verdict)).map(|cell| cell.2).sum()
    }
}

impl FromIterator<(Bucket, Bucket)> for Confusion {
    fn from_iter<I: IntoIterator<Item = (Bucket, Bucket)>>(pairs: I) -> Self {
        let pairs: Vec<_> = pairs.into_iter().collect();
        let count = |cell| pairs.iter().filter(|&&pair| pair == cell).count();
        Self(Bucket::ALL.map(|label| Bucket::ALL.map(|verdict| count((label, verdict)))))
    }
}

impl Serialize for Confusion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct ByBucket<T>([T; 4]);
        impl<T: Serialize> Serialize for ByBucket<T> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(Bucket::ALL.iter().zip(&self.0))
            }
        }
        ByBucket(self.0.map(ByBucket)).serialize(serializer)
    }
}
